"""Reading CSV: strictly, as text, and only then as typed values."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.core.context import SparkContext
from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.io import text_values
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.records import Chunk, RecordReader, chunks, decoding, read_mode, survey
from rayrdd_dataframe import types as T
from rayrdd_storage import delimited
from rayrdd_storage.delimited import Dialect, Record
from rayrdd_storage.errors import FormatError
from rayrdd_storage.paths import File
from rayrdd_storage.splits import Split

TRIMMING = ("ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace")


class CsvReader(RecordReader):
    format = "csv"

    def __init__(
        self,
        context: SparkContext,
        files: Sequence[File],
        options: Options,
        given: T.StructType | None,
        zone: str,
    ) -> None:
        idle = [name for name in TRIMMING if not options.flag(name)]
        options.refuse_others("csv", ["mode", "comment", "compression", *idle])
        self._dialect = dialect(options)
        self._separator_is_stated = options.get("sep", "delimiter") is not None
        self._has_header = options.flag("header")
        self._null = options.get("nullValue") or ""
        self._mode = read_mode(options, given)
        self._zone = zone
        starts = (record for file in files for record in self._records(file, limit=1))
        first = next(starts, Record(1, [])).fields
        self._first_names = self._names(first)
        if given is not None:
            for field in given:
                text_values.check_flat(field, "a CSV file")
            self.schema = given
            return
        if self._has_header and len(first) > 2 and first[0] and not any(first[1:]):
            raise FormatError(
                f"{files[0].path} starts with a title ({first[0]!r}) and not with a header. Remove "
                "that line, or set the option comment to its first character"
            )
        self.schema = T.StructType(
            T.StructField(name, T.StringType()) for name in self._first_names
        )
        if options.flag("inferSchema"):
            kinds = survey(context, files, self._kinds, _wider, [T.NullType()] * len(first))
            self.schema = T.StructType(
                T.StructField(name, T.StringType() if isinstance(kind, T.NullType) else kind)
                for name, kind in zip(self._first_names, kinds)
            )

    def read(self, split: Split, columns: Sequence[int]) -> Iterator[Chunk]:
        for records, texts in self._texts(split.file, columns):
            arrays = []
            for column, text in zip(columns, texts):
                field = self.schema[column]
                arrays.append(text_values.parse(text, field.dataType, self._zone))
                lost = text_values.first_lost(text, arrays[-1])
                if lost is not None and self._mode != "PERMISSIVE":
                    raise FormatError(
                        f"{split.file.path}, line {records[lost].line}, has {text[lost].as_py()!r} "
                        f"in the {field.dataType.simpleString()} column `{field.name}`. Check the "
                        "options header and nullValue, or set mode='PERMISSIVE' to read it as null"
                    )
            yield Chunk(len(records), arrays)

    def _kinds(self, file: File) -> Iterator[list[T.DataType]]:
        for _, texts in self._texts(file, range(len(self.schema))):
            yield [text_values.infer(text, self._zone) for text in texts]

    def _records(self, file: File, limit: int | None = None) -> Iterator[Record]:
        if not self._separator_is_stated:
            delimited.refuse_other_separator(file, self._dialect)
        return delimited.read_records(file, self._dialect, limit)

    def _texts(
        self, file: File, columns: Sequence[int]
    ) -> Iterator[tuple[list[Record], list[pa.Array]]]:
        records = self._records(file)
        places: Sequence[int] = range(len(self.schema))
        if self._has_header and (header := next(records, None)):
            places = self._places(file, header)
        width = max(places, default=-1) + 1
        for chunk in chunks(records):
            for record in chunk:
                if len(record.fields) != width:
                    self._mend(file, record, width)
            by_place = ([record.fields[places[column]] for record in chunk] for column in columns)
            texts = (pa.array(fields, pa.string()) for fields in by_place)
            yield chunk, [pc.if_else(pc.equal(text, self._null), None, text) for text in texts]

    def _mend(self, file: File, record: Record, width: int) -> None:
        found = len(record.fields)
        if self._mode == "FAILFAST" or (found > width and self._mode is None):
            raise FormatError(
                f"{file.path}, line {record.line}, has {found} fields and not {width}. Check the "
                "options sep and quote, and that no title stands above the table; "
                "mode='PERMISSIVE' drops the extra fields"
            )
        record.fields.extend([None] * (width - found))

    def _places(self, file: File, header: Record) -> Sequence[int]:
        """Where this file has each column: by name, or else where the first file's name is."""
        names = [name.lower() for name in self._names(header.fields)]
        wanted = [name.lower() for name in self.schema.names]
        first = [name.lower() for name in self._first_names]
        if sorted(names) == sorted(wanted):
            return [names.index(name) for name in wanted]
        if names == first:
            return range(len(wanted))
        if sorted(names) == sorted(first) and len(first) == len(wanted):
            return [names.index(name) for name in first]
        raise FormatError(
            f"{file.path}, line {header.line}, names the columns {names}, but the first file's "
            f"header has {first}. Read such files separately, and join them with unionByName"
        )

    def _names(self, first: list[str | None]) -> list[str]:
        if not self._has_header:
            return [f"_c{index}" for index in range(len(first))]
        uses = Counter(name.lower() for name in first if name)
        return [
            f"_c{index}"
            if not name or name == self._null
            else (f"{name}{index}" if uses[name.lower()] > 1 else name)
            for index, name in enumerate(first)
        ]


def dialect(options: Options) -> Dialect:
    separator = options.get("sep", "delimiter")
    if separator == "":
        raise IllegalArgumentException("The option sep cannot be empty.")
    quote = _character(options, "quote")
    return Dialect(
        separator=(separator or ",").replace("\\t", "\t").replace("\\u0001", "\x01"),
        quote='"' if quote is None else quote,
        escape=_character(options, "escape"),
        comment=_character(options, "comment") or "",
        decoding=decoding(options),
        uniform_breaks=options.flag("multiLine"),
    )


def _character(options: Options, name: str) -> str | None:
    value = options.get(name)
    if value and len(value) > 1:
        raise IllegalArgumentException(f"The option {name} is one character, not {value!r}.")
    return "" if value == "\0" else value


def _wider(left: list[T.DataType], right: list[T.DataType]) -> list[T.DataType]:
    return list(map(text_values.wider, left, right))
