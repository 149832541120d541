"""Whole columns of standard JSON that fits its type, read without a Python object for any value.

Three parsers are tried, from the fastest to the most general: `json_uniform`, `json_lines` and
Arrow's. Each refuses all that Spark would read in another way, which is left to `json_reading`.
"""

from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.data.nesting import null_mask, split_lists, struct_array
from rayrdd_dataframe.formats import values
from rayrdd_dataframe.formats.json_lines import read_lines
from rayrdd_dataframe.formats.json_uniform import read_uniform
from rayrdd_dataframe.formats.options import Style

_SYNTAX = msgspec.json.Decoder(msgspec.Raw)


class _Irregular(Exception):
    pass


def read_regular(texts: pa.Array, kind: T.DataType, style: Style) -> Any:
    """The array of values, or None if any text needs a closer look."""
    try:
        layout = _as_written(kind)
        read = read_uniform(texts, layout)
        read = read_lines(texts, kind, layout) if read is None else read
        return _finished(_read(texts, layout) if read is None else read, kind, style)
    except (_Irregular, pa.ArrowInvalid, msgspec.DecodeError, RecursionError):
        return None


def _read(texts: pa.Array, layout: pa.DataType) -> pa.Array:
    if not len(texts):
        raise _Irregular
    # No text can run on into the next, since `}` and `{` meet only between documents.
    data = values.characters(pc.binary_join_element_wise('{"v":[', texts, "]}\n", ""))
    # Arrow has more words for numbers than Spark, and does not check the members that it ignores.
    _SYNTAX.decode_lines(data)
    table = pyarrow.json.read_json(
        pa.BufferReader(data),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        pyarrow.json.ParseOptions(
            pa.schema([("v", pa.list_(layout))]), unexpected_field_behavior="ignore"
        ),
    )
    lists = table.column(0).combine_chunks()
    documents = lists.flatten()
    is_one_each = pc.all(pc.equal(pc.list_value_length(lists), 1)).as_py()
    if len(lists) != len(texts) or not is_one_each or documents.null_count:
        raise _Irregular
    return documents


def _as_written(kind: T.DataType) -> pa.DataType:
    match kind:
        case T.StructType() if len(kind) == len(set(kind.names)):
            return pa.struct((field.name, _as_written(field.dataType)) for field in kind)
        case T.ArrayType():
            return pa.list_(_as_written(kind.elementType))
        case T.StringType() | T.BooleanType() | T.NumericType():
            return arrow_type(kind)
        case T.DateType() | T.TimestampType() | T.TimestampNTZType():
            return pa.string()
    raise _Irregular


def _finished(read: pa.Array, kind: T.DataType, style: Style) -> pa.Array:
    if isinstance(kind, T.StructType):
        members = [_finished(one, f.dataType, style) for one, f in zip(read.flatten(), kind)]
        return struct_array(members, arrow_type(kind), len(read), null_mask(read))
    if isinstance(kind, T.ArrayType):
        offsets, elements = split_lists(read)
        elements = _finished(elements, kind.elementType, style)
        return pa.ListArray.from_arrays(offsets, elements, arrow_type(kind), mask=null_mask(read))
    if isinstance(kind, T.DecimalType):
        read.validate(full=True)
    if isinstance(kind, T.FloatType | T.DoubleType):
        numbers = read.drop_null().to_numpy()
        if np.signbit(numbers[numbers == 0]).any():  # It may have been the integer `-0`.
            raise _Irregular
    if not isinstance(kind, values.TIMES):
        return read
    times = values.parse(read, kind, style)
    if times.null_count > read.null_count:
        raise _Irregular
    return times
