"""What `spelling.flat` writes for the usual values of the usual types, by Arrow and NumPy."""

import datetime
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import types as T
from rayrdd_dataframe.formats import values
from rayrdd_dataframe.formats.options import Style
from rayrdd_dataframe.formats.spans import Positions, Text, overwrite, rows_as_strings

_SCALE = 1000
_SECONDS_IN_DAY = 86_400
#: Other years are not written with four digits.
_FIRST_DAY, _LAST_DAY = (
    (one - datetime.date(1970, 1, 1)).days for one in (datetime.date(1000, 1, 1), datetime.date.max)
)


def spelled(column: pa.Array, kind: T.DataType, style: Style) -> Any:
    """The texts of a column that is not all null, or None if it needs `spelling.flat`."""
    if values.pattern_for(kind, style) is not None:
        return None
    write: Callable[[Any], Any]
    match kind:
        case T.IntegralType() | T.BooleanType():
            return column.cast(pa.string())
        case T.DoubleType():
            write = _short_fractions
        case T.DateType():
            write, column = _dates, column.view(pa.int32())
        case T.TimestampType() if style.zone in values.UTC:
            write, column = _instants, column.view(pa.int64())
        case _:
            return None
    if not column.null_count:
        return write(column.to_numpy())
    texts = write(column.fill_null(pc.min(column)).to_numpy())
    return None if texts is None else values.only_where(column.is_valid(), texts)


def _short_fractions(numbers: Any) -> Any:
    """Prices and measures have few places, which need no search for the shortest digits."""
    sizes = np.abs(numbers)
    if not (sizes < 1e7).all():  # Larger ones are written with an exponent.
        return None
    scaled = np.rint(sizes * _SCALE)
    if (scaled / _SCALE != sizes).any():
        return None
    wholes, fractions = _divided(scaled.astype(np.int64), _SCALE)
    digits, places, shifts = (table.take(fractions) for table in _fractions())
    # One cast is cheaper than a join: -0.25 is cast as -1025, and two digits are then replaced.
    stand_ins = np.maximum(wholes, 1) * shifts + digits
    texts = pa.array(np.where(np.signbit(numbers), -stand_ins, stand_ins)).cast(pa.string())
    points = Text(texts).stops - places - 1
    overwrite(texts, points, ".")
    overwrite(texts, points[wholes == 0] - 1, "0")
    return texts


def _dates(days: Any) -> Any:
    return None if (written := _days(days)) is None else rows_as_strings(written)


def _instants(micros: Any) -> Any:
    millis, micros = _divided(micros, 1000)
    seconds, millis = _divided(millis, 1000)
    days, seconds = _divided(seconds, _SECONDS_IN_DAY)
    if (dates := _days(days)) is None:
        return None
    parts = dates, _clocks().take(seconds), _thousandths().take(millis)
    has_micros = micros.any()
    parts += () if has_micros else (np.array(b"Z"),)
    written = np.empty(len(days), [("", part.dtype) for part in parts])
    for name, part in zip(written.dtype.names or (), parts):
        written[name] = part
    if not has_micros:
        return rows_as_strings(written)
    endings = pa.array([f"{part:03}Z" if part else "Z" for part in range(1000)])
    return pc.binary_join_element_wise(rows_as_strings(written), endings.take(micros), "")


def _days(days: Any) -> Any:
    """Each as ten bytes. A column has fewer days than rows, as a rule, so each is spelled once."""
    first, last = days.min(), days.max()
    if first < _FIRST_DAY or last > _LAST_DAY:
        return None
    is_dense = last - first < len(days)
    dates = pa.array(np.arange(first, last + 1) if is_dense else days, pa.int32()).view(pa.date32())
    written = np.frombuffer(values.characters(dates.cast(pa.string())), "S10")
    return written.take(days - first) if is_dense else written


def _divided(numbers: Positions, divisor: int) -> tuple[Positions, Positions]:
    """NumPy's `divmod` takes several times as long."""
    quotients = numbers // divisor
    return quotients, numbers - quotients * divisor


@cache
def _fractions() -> tuple[Positions, Positions, Positions]:
    """For each, its digits, how many they are, and the factor that makes room for a point too."""
    texts = [str(part / _SCALE).removeprefix("0.") for part in range(_SCALE)]
    places = np.array(list(map(len, texts)))
    return np.array(list(map(int, texts))), places, 10 ** (places + 1)


@cache
def _clocks() -> Any:
    """For each second of a day."""
    times = pa.array(np.arange(_SECONDS_IN_DAY, dtype=np.int32), pa.time32("s")).cast(pa.string())
    return np.frombuffer(values.characters(pc.binary_join_element_wise("T", times, ".", "")), "S10")


@cache
def _thousandths() -> Any:
    return np.array([b"%03d" % part for part in range(1000)])
