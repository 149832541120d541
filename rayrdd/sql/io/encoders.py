"""How each format turns physical rows into a file."""

import base64
import io
import itertools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Protocol

import pyarrow as pa

from rayrdd.errors import AnalysisException, IllegalArgumentException
from rayrdd.sql.io import csv, text, text_values
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.parquet_types import SPARK_SCHEMA_KEY
from rayrdd.sql.io.records import decoding
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.arrow_types import public_schema
from rayrdd_dataframe.data.interop import to_public
from rayrdd_dataframe.data.nesting import split_lists
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage import compression
from rayrdd_storage.parquet import ParquetSink

_PARQUET_CODECS = ("none", "uncompressed", "snappy", "gzip", "zstd", "brotli", "lz4", "lz4_raw")
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
_ENCODED_ROWS = 8192


class Sink(Protocol):
    def write(self, table: pa.Table) -> None: ...
    def close(self) -> None: ...


class Encoder(ABC):
    """Writes one format's files. It travels to the tasks."""

    suffix: str

    @abstractmethod
    def open(self, path: str) -> Sink: ...

    def prepare(self, table: pa.Table) -> pa.Table:
        """Physical rows as the sink takes them."""
        return table


class ParquetEncoder(Encoder):
    def __init__(self, schema: T.StructType, options: Options, zone: str) -> None:
        options.refuse_others("parquet")
        codec = (options.get("compression") or "snappy").lower()
        if codec not in _PARQUET_CODECS:
            raise IllegalArgumentException(
                f"Parquet's codecs are {', '.join(_PARQUET_CODECS)}; not {codec}.",
                "CODEC_NOT_AVAILABLE.WITH_AVAILABLE_CODECS_SUGGESTION",
            )
        self._codec = {"uncompressed": "none", "lz4_raw": "lz4"}.get(codec, codec)
        label = {"none": "", "gzip": ".gz", "lz4": ".lz4raw"}.get(self._codec, f".{codec}")
        self.suffix = f"{label}.parquet"
        self._properties = {SPARK_SCHEMA_KEY: schema.toNullable().json().encode()}
        self._stored: T.StructType = _storable(schema)
        self._arrow = public_schema(self._stored)
        self._zone = zone

    def open(self, path: str) -> Sink:
        return ParquetSink(path, self._arrow, self._codec, self._properties)

    def prepare(self, table: pa.Table) -> pa.Table:
        return to_public(table, self._stored, self._zone)


class _LineEncoder(Encoder):
    def __init__(self, extension: str, schema: T.StructType, options: Options, zone: str) -> None:
        codec = (options.get("compression", "codec") or "none").lower()
        plain = codec in ("none", "uncompressed")
        self.suffix = extension + compression.suffix_for(None if plain else codec)
        self.header: list[str] = []
        self.line_end = text.line_separator(options) or "\n"
        self.encoding = decoding(options).encoding
        self._schema = schema
        self._zone = zone

    def open(self, path: str) -> Sink:
        return _LineSink(path, self)

    @abstractmethod
    def lines(self, batch: pa.RecordBatch) -> Iterable[str]: ...


class _LineSink:
    def __init__(self, path: str, encoder: _LineEncoder) -> None:
        self._encoder = encoder
        self._file = io.TextIOWrapper(
            compression.open_for_writing(path), encoder.encoding, newline=""
        )
        self._write_lines(encoder.header)

    def write(self, table: pa.Table) -> None:
        for batch in table.to_batches(_ENCODED_ROWS):
            self._write_lines(self._encoder.lines(batch))

    def close(self) -> None:
        self._file.close()

    def _write_lines(self, lines: Iterable[str]) -> None:
        self._file.write(self._encoder.line_end.join([*lines, ""]))


class TextEncoder(_LineEncoder):
    def __init__(self, schema: T.StructType, options: Options, zone: str) -> None:
        options.refuse_others("text")
        text.check_one_string(schema)
        super().__init__(".txt", schema, options, zone)

    def lines(self, batch: pa.RecordBatch) -> Iterable[str]:
        return (line or "" for line in batch.column(0).to_pylist())


class CsvEncoder(_LineEncoder):
    def __init__(self, schema: T.StructType, options: Options, zone: str) -> None:
        idle = [name for name in csv.TRIMMING if not options.flag(name)]
        handled = ["compression", "lineSep", "quoteAll", *idle]
        options.refuse_others("csv", handled)
        for field in schema:
            text_values.check_flat(field, "a CSV file")
        super().__init__(".csv", schema, options, zone)
        self._dialect = dialect = csv.dialect(options)
        if not dialect.quote or dialect.escape == "":
            raise unsupported("writing CSV without a quote or an escape character")
        self._null = options.get("nullValue") or ""
        special = re.escape(dialect.separator + dialect.quote)
        # A blank field is quoted too, since a line of nothing else would be passed over.
        self._needs_quotes = re.compile(
            "" if options.flag("quoteAll") else rf"[{special}\r\n]|^ *$"
        )
        self.header = [self._line(schema.names)] if options.flag("header") else []

    def lines(self, batch: pa.RecordBatch) -> Iterable[str]:
        columns = [
            text_values.as_file_text(column, field.dataType, self._zone)
            for column, field in zip(batch.columns, self._schema)
        ]
        return map(self._line, zip(*columns))

    def _line(self, values: Iterable[str | None]) -> str:
        return self._dialect.separator.join(map(self._field, values)) or self._dialect.quoted("")

    def _field(self, value: str | None) -> str:
        if value is None:
            return self._null
        return self._dialect.quoted(value) if self._needs_quotes.search(value) else value


class JsonEncoder(_LineEncoder):
    def __init__(self, schema: T.StructType, options: Options, zone: str) -> None:
        handled = ["compression", "lineSep", "ignoreNullFields"]
        options.refuse_others("json", handled)
        super().__init__(".json", schema, options, zone)
        self._omits_nulls = options.flag("ignoreNullFields", True)

    def lines(self, batch: pa.RecordBatch) -> Iterable[str]:
        return self._objects(batch.columns, self._schema, batch.num_rows)

    def _objects(self, columns: list[pa.Array], struct: T.StructType, length: int) -> list[str]:
        members = []
        for column, field in zip(columns, struct):
            key = _json_string(field.name)
            members.append(
                [
                    None if value == "null" and self._omits_nulls else f"{key}:{value}"
                    for value in self._values(column, field.dataType)
                ]
            )
        rows = zip(*members) if members else [()] * length
        return ["{" + ",".join(filter(None, row)) + "}" for row in rows]

    def _values(self, column: pa.Array, kind: T.DataType) -> list[str]:
        if isinstance(kind, T.StructType):
            texts = self._objects(column.flatten(), kind, len(column))
        elif isinstance(kind, T.ArrayType | T.MapType):
            texts = self._collections(column, kind)
        elif isinstance(kind, T.BinaryType):
            texts = [
                _json_string(base64.b64encode(one or b"").decode()) for one in column.to_pylist()
            ]
        else:
            bare = isinstance(kind, T.NumericType | T.BooleanType)
            texts = [
                one if one and bare and one not in _NOT_FINITE else _json_string(one or "")
                for one in text_values.as_file_text(column, kind, self._zone)
            ]
        return [
            one if valid else "null" for one, valid in zip(texts, column.is_valid().to_pylist())
        ]

    def _collections(self, column: pa.Array, kind: T.ArrayType | T.MapType) -> list[str]:
        offsets, elements = split_lists(column)
        if isinstance(kind, T.ArrayType):
            items, brackets = self._values(elements, kind.elementType), "[]"
        else:
            keys = text_values.as_text(elements.field(0), kind.keyType, self._zone).to_pylist()
            values = self._values(elements.field(1), kind.valueType)
            items, brackets = [f"{_json_string(k)}:{v}" for k, v in zip(keys, values)], "{}"
        spans = itertools.pairwise(offsets.to_pylist())
        return [brackets[0] + ",".join(items[start:stop]) + brackets[1] for start, stop in spans]


_json_string = json.JSONEncoder(ensure_ascii=False).encode


def _storable(kind: T.DataType) -> Any:
    """The type as Parquet holds it: intervals are integers, and anything may be null."""
    match kind:
        case T.StructType() if kind.fields:
            return T.StructType(T.StructField(one.name, _storable(one.dataType)) for one in kind)
        case T.ArrayType():
            return T.ArrayType(_storable(kind.elementType))
        case T.MapType():
            return T.MapType(_storable(kind.keyType), _storable(kind.valueType))
        case T.DayTimeIntervalType():
            return T.LongType()
        case T.YearMonthIntervalType():
            return T.IntegerType()
        case T.StructType() | T.CalendarIntervalType():
            raise AnalysisException(
                f"A Parquet file cannot hold {kind.simpleString()}.",
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
            )
    return kind
