"""Batches as lines of CSV or JSON, a column at a time.

That takes a fraction of the time of one statement for the whole record. A column that Arrow cannot
spell as Spark does is left to the record's writer, so the two give the same text.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data import json_text
from rayrdd_dataframe.data.nesting import split_lists
from rayrdd_dataframe.formats.columns import Computation
from rayrdd_dataframe.formats.csv_reading import separator_of
from rayrdd_dataframe.formats.csv_writing import CsvWriter
from rayrdd_dataframe.formats.json_writing import JsonWriter
from rayrdd_dataframe.formats.options import Options, Style
from rayrdd_dataframe.formats.plain_spelling import spelled
from rayrdd_dataframe.formats.spans import Marks, Text, overwrite, strings_at
from rayrdd_dataframe.formats.values import only_where

_QUOTING = "quote", "escape", "comment", "quoteAll"
_TRIMMING = "ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace"


class PlainCsvWriter:
    needs_statements = True

    def __init__(self, schema: T.StructType, options: Options, style: Style) -> None:
        self._style, self._separator = style, separator_of(options)
        self._null = options.text("nullValue", "")
        self._kinds = [field.dataType for field in schema]
        field = partial(CsvWriter(options, style).field, is_first=False)
        self._fields = {kind: Computation(kind, field, style.zone) for kind in set(self._kinds)}

    @staticmethod
    def suits(schema: T.StructType, options: Options) -> bool:
        is_usual = separator_of(options) in (",", ";", "\t", "|")
        return len(schema) > 1 and is_usual and options.get(*_QUOTING, *_TRIMMING) is None

    def lines(self, columns: list[pa.Array], line_end: str) -> pa.Array:
        texts = [self._field(column, kind) for column, kind in zip(columns, self._kinds)]
        texts = [one.fill_null(self._null) if one.null_count else one for one in texts]
        if len(line_end.encode()) > 1:
            return _joined([pc.binary_join_element_wise(*texts, self._separator), line_end])
        lines = pc.binary_join_element_wise(*texts, "", self._separator)
        overwrite(lines, Text(lines).stops - 1, line_end)
        return lines

    def _field(self, column: pa.Array, kind: T.DataType) -> pa.Array:
        if column.null_count == len(column):
            return pa.nulls(len(column), pa.string())
        is_text = isinstance(kind, T.StringType)
        plain = self._quoted(column) if is_text else spelled(column, kind, self._style)
        return self._fields[kind](column) if plain is None else plain

    def _quoted(self, texts: pa.Array) -> Any:
        """With quotes where there is a separator; None if some text needs more than that."""
        text = Text(texts)
        is_filled = text.starts < text.stops
        if np.count_nonzero(~is_filled) != texts.null_count or _has_escapes(text):
            return None
        if texts.null_count and (is_filled & texts.is_null().to_numpy(False)).any():
            return None
        if text.octets.take(text.starts[is_filled]).min() == ord(" "):
            return None
        if not (is_separator := text.octets == ord(self._separator)).any():
            return texts
        needs_quotes = Marks(is_separator).next(text.starts) < text.stops
        rows = np.flatnonzero(needs_quotes)
        places = np.column_stack([text.starts[rows], text.stops[rows]]).ravel()
        offsets = np.append(0, text.stops + 2 * np.cumsum(needs_quotes))
        quoted = strings_at(offsets, np.insert(text.octets, places, ord('"')))
        return pc.if_else(is_filled, quoted, None) if texts.null_count else quoted


class PlainJsonWriter:
    def __init__(self, schema: T.StructType, options: Options, style: Style) -> None:
        self._style, self._schema = style, schema
        self._omits_nulls = options.flag("ignoreNullFields", True)
        write, kinds = JsonWriter(options, style).write, set(_kinds_within(schema))
        self._values = {kind: Computation(kind, write, style.zone) for kind in kinds}
        spelled_here = (*JsonWriter.alike, T.StructType, T.ArrayType)
        self.needs_statements = not all(isinstance(kind, spelled_here) for kind in kinds)

    @staticmethod
    def suits(schema: T.StructType, options: Options) -> bool:
        respelling = "pretty", "sortKeys", "writeNonAsciiCharacterAsCodePoint"
        return bool(schema.fields) and not any(map(options.flag, respelling))

    def lines(self, columns: list[pa.Array], line_end: str) -> pa.Array:
        return self._objects(columns, self._schema, line_end)

    def _objects(self, columns: list[pa.Array], struct: T.StructType, ending: str) -> pa.Array:
        """Every member is written after a comma, and a text's first byte then becomes its brace."""
        pieces: list[Any] = []
        is_empty = np.full(len(columns[0]), self._omits_nulls)
        for column, field in zip(columns, struct):
            key = f",{json_text.compact(field.name)}:"
            texts, quote = self._value(column, field.dataType)
            if not texts.null_count:
                pieces += [key, quote, texts, quote]
            elif self._omits_nulls:
                pieces.append(_joined([key, quote, texts, quote]).fill_null(""))
            else:
                pieces += [key, _joined([quote, texts, quote]).fill_null("null")]
            is_empty &= texts.null_count > 0 and texts.is_null().to_numpy(False)
        if is_empty.any():
            pieces.append(pc.if_else(is_empty, ",", ""))
        objects = _joined([*pieces, "}", ending])
        overwrite(objects, Text(objects).starts, "{")
        return objects

    def _arrays(self, column: pa.Array, kind: T.ArrayType) -> pa.Array:
        offsets, elements = split_lists(column)
        texts, quote = self._value(elements, kind.elementType)
        items = pa.ListArray.from_arrays(offsets, _joined([quote, texts, quote]).fill_null("null"))
        return _joined(["[", pc.binary_join(items, ","), "]"])

    def _value(self, column: pa.Array, kind: T.DataType) -> tuple[pa.Array, str]:
        """The texts, and the quote that they still need."""
        if column.null_count == len(column):
            return pa.nulls(len(column), pa.string()), ""
        if isinstance(kind, T.StringType) and not _has_escapes(Text(column)):
            return column, '"'
        if isinstance(kind, T.StructType) and kind.fields:
            texts = self._objects(column.flatten(), kind, "")
        elif isinstance(kind, T.ArrayType):
            texts = self._arrays(column, kind)
        elif (plain := spelled(column, kind, self._style)) is not None:
            return plain, '"' * isinstance(kind, T.DateType | T.TimestampType)
        else:
            return self._values[kind](column), ""
        return only_where(column.is_valid(), texts) if column.null_count else texts, ""


def _kinds_within(kind: T.DataType) -> Iterator[T.DataType]:
    """The types of its fields or elements, at any depth."""
    parts = [kind.elementType] if isinstance(kind, T.ArrayType) else []
    for part in [field.dataType for field in kind] if isinstance(kind, T.StructType) else parts:
        yield part
        yield from _kinds_within(part)


def _has_escapes(text: Text) -> bool:
    """Whether it has a quote, a backslash or a control character."""
    octets = text.octets
    return bool(octets.min(initial=255) < ord(" ") or any((octets == one).any() for one in b'"\\'))


def _joined(pieces: list[Any]) -> pa.Array:
    """Each piece costs the same however short it is, so constants that meet are made one."""
    merged: list[Any] = [""]
    for piece in pieces:
        if isinstance(piece, str) and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    filled = (one for one in merged if not isinstance(one, str) or one)
    return pc.binary_join_element_wise(*filled, "")
