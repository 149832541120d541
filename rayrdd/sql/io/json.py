"""Reading JSON, a column at a time."""

import base64
import binascii
import itertools
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import pyarrow as pa

from rayrdd.core.context import SparkContext
from rayrdd.sql.io import text_values
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.records import Chunk, RecordReader, chunks, decoding, read_mode, survey
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.data.nesting import offsets_of, struct_array
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.types.atomic import MAX_PRECISION
from rayrdd_storage.documents import Document, Fraction, read_documents, verbatim
from rayrdd_storage.errors import FormatError
from rayrdd_storage.paths import File
from rayrdd_storage.splits import Split

_LONG_DIGITS = 20


class _Misfit(Exception):
    def __init__(self, line: int, value: object, field: T.StructField) -> None:
        super().__init__(
            f"line {line}, has {value!r:.80} where `{field.name}` needs "
            f"{field.dataType.simpleString()}. Give a schema in which that field is a string"
        )


class _NeedsText(Exception):
    """An object or array stands in a string column, which takes it as it was written."""


class JsonReader(RecordReader):
    format = "json"

    def __init__(
        self,
        context: SparkContext,
        files: Sequence[File],
        options: Options,
        given: T.StructType | None,
        zone: str,
    ) -> None:
        options.refuse_others("json", ["mode", "compression"])
        # The modes agree on well-formed records, and any other record stops the job.
        read_mode(options, given)
        self._decoding = decoding(options)
        self._multi_line = options.flag("multiLine")
        self._zone = zone
        if given is None:
            settled = _settled(survey(context, files, self._kinds, _wider, T.StructType()))
            given = settled if isinstance(settled, T.StructType) else T.StructType()
        self.schema = given

    def read(self, split: Split, columns: Sequence[int]) -> Iterator[Chunk]:
        fields = [self.schema[column] for column in columns]
        for documents in self._documents(split.file):
            try:
                yield self._chunk(split.file, documents, fields)
            except _NeedsText:
                reread = [one._replace(value=verbatim(one.text)[0]) for one in documents]
                yield self._chunk(split.file, reread, fields)

    def _documents(self, file: File) -> Iterator[list[Document]]:
        return chunks(read_documents(file, self._decoding, self._multi_line))

    def _kinds(self, file: File) -> Iterator[T.DataType]:
        return (_infer(_rows(file, documents)[0]) for documents in self._documents(file))

    def _chunk(self, file: File, documents: list[Document], fields: list[T.StructField]) -> Chunk:
        rows, lines = _rows(file, documents)
        try:
            return Chunk(len(rows), [self._member(rows, lines, field) for field in fields])
        except _Misfit as misfit:
            raise FormatError(f"{file.path}, {misfit}") from None

    def _member(self, objects: list[Any], lines: list[int], field: T.StructField) -> pa.Array:
        name = field.name
        return self._column([one.get(name) if one else None for one in objects], lines, field)

    def _column(self, values: list[Any], lines: list[int], field: T.StructField) -> pa.Array:
        """`lines` has the line of each value."""
        kind = field.dataType
        if isinstance(kind, T.StringType):
            return _texts(values)
        values = [None if value == "" and kind != T.BinaryType() else value for value in values]
        accepted = _accepted(kind)
        for value, line in zip(values, lines):
            if value is not None and not isinstance(value, accepted):
                raise _Misfit(line, value, field)
        if isinstance(kind, T.StructType | T.ArrayType | T.MapType):
            return self._nested(values, lines, field)
        if isinstance(kind, T.BinaryType):
            return pa.array([_bytes(*pair, field) for pair in zip(values, lines)], pa.binary())
        text_values.check_flat(field, "a JSON file")
        texts = _texts(values)
        parsed = text_values.parse(texts, kind, self._zone)
        if (lost := text_values.first_lost(texts, parsed)) is not None:
            raise _Misfit(lines[lost], values[lost], field)
        return parsed

    def _nested(self, values: list[Any], lines: list[int], field: T.StructField) -> pa.Array:
        kind, arrow = field.dataType, arrow_type(field.dataType)
        mask = pa.array([value is None for value in values], pa.bool_())
        if isinstance(kind, T.StructType):
            members = [self._member(values, lines, member) for member in kind]
            return struct_array(members, arrow, len(values), mask)
        offsets = offsets_of([len(value or ()) for value in values])
        items = [item for value in values for item in value or ()]
        lines = [line for value, line in zip(values, lines) for _ in value or ()]
        if isinstance(kind, T.ArrayType):
            elements = self._column(items, lines, T.StructField(field.name, kind.elementType))
            return pa.ListArray.from_arrays(offsets, elements, arrow, mask=mask)
        assert isinstance(kind, T.MapType)
        if kind.keyType != T.StringType():
            raise unsupported("maps in JSON files whose keys are not strings")
        mapped = [item for value in values if value for item in value.values()]
        column = self._column(mapped, lines, T.StructField(field.name, kind.valueType))
        return pa.MapArray.from_arrays(offsets, _texts(items), column, arrow, mask=mask)


def _rows(file: File, documents: list[Document]) -> tuple[list[Any], list[int]]:
    """The objects in these documents, and their lines. An array holds a row for each element."""
    rows, lines = [], []
    for line, _, value in documents:
        for row in value if isinstance(value, list) else [value]:
            if not isinstance(row, dict):
                raise FormatError(f"{file.path}, line {line}, has {row!r:.80} and not an object")
            rows.append(row)
            lines.append(line)
    return rows, lines


def _accepted(kind: T.DataType) -> type | tuple[type, ...]:
    if isinstance(kind, T.StructType | T.MapType):
        return dict
    if isinstance(kind, T.ArrayType):
        return list
    return str if isinstance(kind, T.BinaryType) else (str, int)


def _texts(values: list[Any]) -> pa.Array:
    texts = [one if one is None or isinstance(one, str) else _text(one) for one in values]
    return pa.array(texts, pa.string())


def _text(value: Any) -> str:
    if isinstance(value, int):
        return str(value).lower()
    if not hasattr(value, "text"):
        raise _NeedsText
    return str(value.text)


def _bytes(text: str | None, line: int, field: T.StructField) -> bytes | None:
    try:
        return None if text is None else base64.b64decode(text, validate=True)
    except binascii.Error:
        raise _Misfit(line, text, field) from None


def _infer(values: list[Any]) -> T.DataType:
    by_class: dict[type, list[Any]] = {}
    for value in values:
        if value is not None and value != "":
            by_class.setdefault(type(value), []).append(value)
    kinds = list(itertools.starmap(_infer_alike, by_class.items()))
    return reduce(_wider, kinds) if kinds else T.NullType()


def _infer_alike(kind: type, values: list[Any]) -> T.DataType:
    if kind is dict:
        members: dict[str, list[Any]] = {}
        for value in values:
            for name, member in value.items():
                members.setdefault(name, []).append(member)
        return T.StructType(T.StructField(name, _infer(found)) for name, found in members.items())
    if kind is list:
        return T.ArrayType(_infer([item for value in values for item in value]))
    if kind is int:
        low, high = min(values), max(values)
        if max(~low, high) < 1 << 63:
            return T.LongType()
        digits = max(len(str(max(-low, high))), _LONG_DIGITS)
        return T.DecimalType(digits, 0) if digits <= MAX_PRECISION else T.DoubleType()
    return {bool: T.BooleanType(), Fraction: T.DoubleType()}.get(kind, T.StringType())


def _wider(left: T.DataType, right: T.DataType) -> T.DataType:
    match left, right:
        case T.StructType(), T.StructType():
            kinds = {field.name: field.dataType for field in left}
            for field in right:
                kinds[field.name] = _wider(kinds.get(field.name, T.NullType()), field.dataType)
            return T.StructType(itertools.starmap(T.StructField, kinds.items()))
        case T.ArrayType(), T.ArrayType():
            return T.ArrayType(_wider(left.elementType, right.elementType))
    return text_values.wider(left, right)


def _settled(kind: T.DataType) -> T.DataType | None:
    """With fields in order of name, unknown types as strings, and no struct that has no fields."""
    if isinstance(kind, T.StructType):
        members = ((field.name, _settled(field.dataType)) for field in kind)
        fields = [T.StructField(name, member) for name, member in members if member is not None]
        return T.StructType(sorted(fields, key=lambda field: field.name)) if fields else None
    if isinstance(kind, T.ArrayType):
        element = _settled(kind.elementType)
        return None if element is None else T.ArrayType(element)
    return T.StringType() if isinstance(kind, T.NullType) else kind
