"""Megabytes of JSON Lines of any shape, by DuckDB's reader.

It is lenient, so the text must first be free of all that `json_native` has doubts about. A key that
occurs twice, and a value that should be an object and is not, the reader refuses by itself.
"""

import io
from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import types as T
from rayrdd_dataframe.formats import json_native, values
from rayrdd_dataframe.formats.columns import kernel_cursor
from rayrdd_dataframe.formats.spans import are_lines, in_runs

#: For less, the statement takes longer to start than it saves.
_LEAST_BYTES = 2 << 20


class _Unsuited(Exception):
    pass


def read_lines(texts: pa.Array, kind: T.DataType, layout: pa.DataType) -> Any:
    """Structs in which times are still text, or None."""
    if texts.nbytes < _LEAST_BYTES or not isinstance(kind, T.StructType) or not are_lines(texts):
        return None
    try:
        pattern = json_native.any_doubt("(?m:^[^{])", *_doubts(kind))
        if pc.match_substring_regex(in_runs(texts), pattern).true_count:
            return None
        columns = {field.name: _sql_type(field.dataType) for field in kind}
        with kernel_cursor() as cursor:
            data = io.BytesIO(values.characters(texts))
            table = cursor.read_json(
                data, columns=columns, format="nd", records="true"
            ).to_arrow_table()
    except (_Unsuited, duckdb.Error, pa.ArrowInvalid):
        return None
    read = table.to_struct_array().combine_chunks()
    return read.cast(layout) if len(read) == len(texts) else None


def _doubts(struct: T.StructType) -> Iterator[str]:
    if not struct.fields or not json_native.has_plain_names(struct.fields):
        raise _Unsuited
    for field in struct:
        kind = field.dataType
        if isinstance(inner := getattr(kind, "elementType", kind), T.StructType):
            yield from _doubts(inner)
        elif doubt := json_native.doubt_of(field):
            yield doubt
        else:
            raise _Unsuited


def _sql_type(kind: T.DataType) -> str:
    if isinstance(kind, T.StructType):
        return f"""STRUCT({", ".join(f'"{one.name}" {_sql_type(one.dataType)}' for one in kind)})"""
    if isinstance(kind, T.ArrayType):
        return f"{_sql_type(kind.elementType)}[]"
    return str(json_native.structure(kind))
