"""Arrow columns to the Python values that `collect` gives."""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data import variant_text
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.data.localtime import process_is_in_utc
from rayrdd_dataframe.data.nesting import split_lists
from rayrdd_dataframe.errors import PySparkValueError, unsupported
from rayrdd_dataframe.row import Row, named_rows


def decode_rows(columns: Sequence[pa.Array], struct: T.StructType, length: int) -> list[Row]:
    """The rows whose fields are `columns`, by position."""
    values = [decode(c, field.dataType) for c, field in zip(columns, struct, strict=True)]
    return named_rows(struct.fieldNames(), zip(*values) if values else repeat((), length))


def decode(column: pa.Array, data_type: T.DataType) -> list[Any]:
    """The values of one column in the engine's layout, or in a large or view variant of it."""
    if column.null_count == len(column):
        return [None] * len(column)
    match data_type:
        case T.UserDefinedType():
            stored = decode(column, data_type.sqlType())
            return [None if one is None else data_type.deserialize(one) for one in stored]
        case T.StructType():
            return _with_nulls(decode_rows(column.flatten(), data_type, len(column)), column)
        case T.ArrayType():
            offsets, elements = split_lists(column)
            return _with_nulls(_cut(decode(elements, data_type.elementType), offsets), column)
        case T.MapType():
            offsets, entries = split_lists(column)
            keys, items = map(decode, entries.flatten(), (data_type.keyType, data_type.valueType))
            maps = map(dict, map(zip, _cut(keys, offsets), _cut(items, offsets)))
            return _with_nulls(list(maps), column)
        case T.VariantType():
            return [held and variant_text.wrapped(held) for held in column.to_pylist()]
        case T.YearMonthIntervalType() | T.CalendarIntervalType():
            raise unsupported(
                f"{T.sql_name(data_type)} values in Python", "Cast them to a string or a number."
            )
    return _decode_flat(column, data_type)


def _decode_flat(column: pa.Array, data_type: T.DataType) -> list[Any]:
    layout = arrow_type(data_type)
    if column.type != layout and not isinstance(data_type, T.StringType | T.BinaryType):
        column = column.cast(layout)
    values: list[Any]
    match data_type:
        case T.TimestampType() if not process_is_in_utc():
            values = list(map(_local_datetime, column.view(pa.int64()).fill_null(0).to_pylist()))
            return _with_nulls(values, column)
        case T.DateType() | T.TimestampType() | T.TimestampNTZType():
            _check_years(column)
            values = column.to_numpy(zero_copy_only=False).tolist()
        case T.DecimalType():
            # Twice as fast as Arrow's own conversion.
            texts = column.cast(pa.string()).fill_null("0").to_pylist()
            return _with_nulls(list(map(Decimal, texts)), column)
        case T.DayTimeIntervalType():
            values = column.view(pa.duration("us")).to_pylist()
        case _:
            values = column.to_pylist()
    return values


def _local_datetime(microseconds: int) -> datetime:
    seconds, fraction = divmod(microseconds, 1_000_000)
    return datetime.fromtimestamp(seconds).replace(microsecond=fraction)


def _check_years(column: pa.Array) -> None:
    # NumPy hands out a bare integer for a year that Python's classes cannot hold.
    extremes = pa.array([pc.min(column), pc.max(column)]).to_numpy(zero_copy_only=False)
    for extreme in extremes:
        if not isinstance(extreme.item(), date):
            raise PySparkValueError(
                f"Python holds the years 1 to 9999, so not {extreme}.", "VALUE_OUT_OF_BOUNDS"
            )


def _cut(values: list[Any], offsets: pa.Array) -> list[list[Any]]:
    bounds = offsets.to_numpy().tolist()
    return list(map(values.__getitem__, map(slice, bounds, bounds[1:])))


def _with_nulls(values: list[Any], column: pa.Array) -> list[Any]:
    if column.null_count:
        for index in np.flatnonzero(column.is_null().to_numpy(zero_copy_only=False)).tolist():
            values[index] = None
    return values
