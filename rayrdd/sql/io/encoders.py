"""How each format turns physical rows into a file."""

import codecs
import contextlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.io import csv, libsvm, text, xml
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.records import decoding
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.data.nesting import struct_array
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.formats import values
from rayrdd_dataframe.formats.columns import Computation
from rayrdd_dataframe.formats.csv_writing import CsvWriter
from rayrdd_dataframe.formats.json_writing import JsonWriter
from rayrdd_dataframe.formats.options import Style
from rayrdd_dataframe.formats.plain_writing import PlainCsvWriter, PlainJsonWriter
from rayrdd_dataframe.formats.xml_writing import XmlWriter
from rayrdd_dataframe.functions.casts import cast
from rayrdd_storage import compression
from rayrdd_storage.errors import FormatError

_ENCODED_ROWS = 32_768
#: With fewer, a statement for each column costs more than it saves.
_LEAST_PLAIN_ROWS = 4096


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


class _LineEncoder(Encoder):
    def __init__(self, extension: str, options: Options) -> None:
        codec = (options.get("compression", "codec") or "none").lower()
        plain = codec in ("none", "uncompressed")
        self.suffix = extension + compression.suffix_for(None if plain else codec)
        #: What stands before a file's first line, and after its last.
        self.opening = self.closing = ""
        self.line_end = text.line_separator(options) or "\n"
        self.encoding = decoding(options).encoding

    def open(self, path: str) -> Sink:
        return _LineSink(path, self)

    @abstractmethod
    def lines(self, batch: pa.RecordBatch) -> pa.Array:
        """With their endings."""


class _LineSink:
    def __init__(self, path: str, encoder: _LineEncoder) -> None:
        self._encoder = encoder
        self._encode = codecs.getincrementalencoder(encoder.encoding)().encode
        self._is_utf8 = codecs.lookup(encoder.encoding).name == "utf-8"
        self._opened = contextlib.ExitStack()
        self._file = self._opened.enter_context(compression.open_for_writing(path))
        self._write_text(encoder.opening)

    def write(self, table: pa.Table) -> None:
        for batch in table.to_batches(_ENCODED_ROWS):
            data = values.characters(self._encoder.lines(batch))
            if self._is_utf8:
                self._file.write(data)
            else:
                self._write_text(bytes(data).decode())

    def close(self) -> None:
        with self._opened:
            self._write_text(self._encoder.closing)

    def _write_text(self, text: str) -> None:
        try:
            self._file.write(self._encode(text))
        except UnicodeEncodeError as error:
            raise FormatError(
                f"The encoding {self._encoder.encoding} has no {text[error.start]!r}. Set the "
                "option encoding to one that has, such as UTF-8"
            ) from None


class TextEncoder(_LineEncoder):
    def __init__(self, schema: T.StructType, options: Options, zone: str) -> None:
        text.check_one_string(schema)
        super().__init__(".txt", options)

    def lines(self, batch: pa.RecordBatch) -> pa.Array:
        return pc.binary_join_element_wise(batch.column(0).fill_null(""), self.line_end, "")


class LibsvmEncoder(_LineEncoder):
    def __init__(self, schema: T.StructType, options: Options, zone: str) -> None:
        libsvm.check_columns(schema)
        super().__init__(".libsvm", options)
        self._spell = Computation(T.DoubleType(), lambda one: cast(one, T.StringType()), zone)

    def lines(self, batch: pa.RecordBatch) -> pa.Array:
        lines = libsvm.lines(batch.column(0), batch.column(1), self._spell)
        return pc.binary_join_element_wise(lines, self.line_end, "")


class _RecordEncoder(_LineEncoder):
    """Each row is the text that an expression makes of it, as a struct."""

    #: A faster way to the same lines.
    _plain: PlainCsvWriter | PlainJsonWriter | None = None

    def __init__(
        self,
        extension: str,
        schema: T.StructType,
        options: Options,
        write: Callable[[Expr], Expr],
        zone: str,
    ) -> None:
        super().__init__(extension, options)
        self._layout = arrow_type(schema)
        self._write = Computation(schema, write, zone)

    def lines(self, batch: pa.RecordBatch) -> pa.Array:
        if self._plain and batch.num_rows >= _LEAST_PLAIN_ROWS * self._plain.needs_statements:
            return self._plain.lines(batch.columns, self.line_end)
        rows = struct_array(batch.columns[: len(self._layout)], self._layout, batch.num_rows)
        return pc.binary_join_element_wise(self._write(rows), self.line_end, "")


class CsvEncoder(_RecordEncoder):
    def __init__(self, schema: T.StructType, options: Options, zone: str) -> None:
        csv.check_columns(schema)
        if any(isinstance(field.dataType, T.BinaryType) for field in schema):
            raise unsupported("writing a binary column as CSV", "Convert it with base64 or hex.")
        if not re.fullmatch("[A-Za-z]+", extension := options.text("extension", "csv")):
            raise IllegalArgumentException(f"The option extension is letters, not {extension!r}.")
        style = Style.of(options, zone, careful=True)
        write = CsvWriter(options, style).write
        if PlainCsvWriter.suits(schema, options):
            self._plain = PlainCsvWriter(schema, options, style)
        super().__init__(f".{extension}", schema, options, write, zone)
        if options.flag("header"):
            titles = T.StructType(T.StructField(name, T.StringType()) for name in schema.names)
            names = pa.array([tuple(schema.names)], arrow_type(titles))
            self.opening = Computation(titles, write, zone)(names)[0].as_py() + self.line_end


class JsonEncoder(_RecordEncoder):
    def __init__(self, schema: T.StructType, options: Options, zone: str) -> None:
        style = Style.of(options, zone, careful=True)
        super().__init__(".json", schema, options, JsonWriter(options, style).write, zone)
        if PlainJsonWriter.suits(schema, options):
            self._plain = PlainJsonWriter(schema, options, style)


class XmlEncoder(_RecordEncoder):
    def __init__(self, schema: T.StructType, options: Options, zone: str) -> None:
        xml.row_tag(options)
        writer = XmlWriter(options, Style.of(options, zone, careful=True))
        super().__init__(".xml", schema, options, partial(writer.write, depth=1), zone)
        self.line_end = "\n" if writer.indent else ""
        standard = f'version="1.0" encoding="{options.text("encoding", "UTF-8")}" standalone="yes"'
        declaration, root = options.text("declaration", standard), options.text("rootTag", "ROWS")
        if not root.strip() or "<" in root + declaration or ">" in root + declaration:
            raise IllegalArgumentException(
                "The options rootTag and declaration take no angle brackets, and rootTag a name."
            )
        self.opening = f"<?xml {declaration}?>{self.line_end}" * bool(declaration)
        self.opening += f"<{root}>{self.line_end}"
        self.closing = f"</{root.split()[0]}>"
