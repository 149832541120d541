"""Columns of text as typed values. A text that is no value of the type gives null."""

import contextlib
import decimal
import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.formats.columns import Computation
from rayrdd_dataframe.formats.options import Style
from rayrdd_dataframe.functions import java_time
from rayrdd_dataframe.functions.casts import cast

#: What Java's `trim` removes.
BLANKS = "".join(map(chr, range(33)))
NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
PLAIN_DATE = r"\d{4}-\d\d-\d\d"
TIMES = T.DateType | T.TimestampType | T.TimestampNTZType
UTC = "UTC", "Etc/UTC"

_PLAIN_NUMBER = r"-?\d+(\.\d+)?"
_PLAIN_CLOCK = rf"{PLAIN_DATE}[ T]\d\d:\d\d:\d\d(\.\d{{1,6}})?"
# A cast would also take `2020` for a date.
_CAREFUL_TIME = r"\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)?)?"
_ZONED = r".*:\d\d?(\.\d*)?\s*[A-Za-z+-].*"
_HEXADECIMAL = r"[+-]?0[xX](?:[0-9a-fA-F]+\.?[0-9a-fA-F]*|\.[0-9a-fA-F]+)[pP][+-]?[0-9]{1,9}"
_TRIED_FIRST = 64
_LONGEST_WHOLE_NUMBER = 4000  # Python refuses to convert much longer ones.


def parse(texts: pa.Array, kind: T.DataType, style: Style) -> pa.Array:
    """Physical values of a type that holds no others."""
    match kind:
        case T.StringType() | T.BinaryType():
            return texts.cast(arrow_type(kind))
        case T.NullType():
            return pa.nulls(len(texts), arrow_type(kind))
    if style.careful:
        if (plain := plainly(texts, kind, style)) is not None:
            return plain
        texts = pc.ascii_trim_whitespace(texts)
    match kind:
        case T.BooleanType():
            return pc.index_in(pc.ascii_lower(texts), pa.array(["false", "true"])).cast(pa.bool_())
        case T.IntegralType():
            bits = arrow_type(kind).bit_width
            return _numbers(texts, kind, r"-?\d+", partial(_whole_number, bits))
        case T.DecimalType():
            return _numbers(texts, kind, _PLAIN_NUMBER, partial(_decimal, kind, style))
        case T.FractionalType():
            usual = "0" if _names_a_number(style) else NUMBER
            return _numbers(texts, kind, usual, partial(_floating, style))
        case T.DateType() | T.TimestampType() | T.TimestampNTZType():
            return _times(texts, kind, style)
        case T.AnsiIntervalType():
            return _reading(kind, style)(texts)
    raise unsupported(f"reading {T.sql_name(kind)} from text")


def plainly(texts: pa.Array, kind: T.DataType, style: Style) -> Any:
    """The values, if one cast in Arrow reads every text as `parse` would; or else None."""
    try:
        # A cast that fails is slow, so a few texts are tried first.
        if len(texts) > _TRIED_FIRST and _cast(texts[:_TRIED_FIRST], kind, style) is None:
            return None
        return _cast(texts, kind, style)
    except pa.ArrowInvalid:
        return None


def _cast(texts: pa.Array, kind: T.DataType, style: Style) -> Any:
    layout = arrow_type(kind)
    if texts.null_count == len(texts):
        return pa.nulls(len(texts), layout)
    if pattern_for(kind, style) is not None:
        return None
    match kind:
        case T.BooleanType():
            found = pc.index_in(texts, pa.array(["false", "true"]))
            return found.cast(layout) if found.null_count == texts.null_count else None
        case T.IntegralType():
            written = bytes(characters(texts))
            return None if b"x" in written or b"X" in written else texts.cast(layout)
        case T.FloatType() | T.DoubleType() if not _names_a_number(style):
            numbers = texts.cast(layout)
            return numbers if pc.all(pc.is_finite(numbers)).as_py() else None
        case T.DateType():
            return texts.cast(layout)
        case T.TimestampType() | T.TimestampNTZType():
            # Arrow also takes an hour with no minutes.
            if pc.min(pc.binary_length(texts)).as_py() < len("2020-01-02 03:04"):
                return None
            if isinstance(kind, T.TimestampNTZType):
                return texts.cast(layout)
            if re.fullmatch(_ZONED, texts.drop_null()[0].as_py()):
                return texts.cast(pa.timestamp("us", "UTC")).cast(layout)
            return _instants(texts.cast(layout), style.zone)
    return None


def _instants(clocks: pa.Array, zone: str) -> Any:
    if zone in UTC:
        return clocks
    # Arrow's rules for a zone end in 2037, and it reads `EST` or `GMT+5` in its own way.
    first, last = (pc.year(one).as_py() for one in pc.min_max(clocks).values())
    if "/" not in zone or first < 1970 or last > 2036:
        return None
    return pc.assume_timezone(clocks, zone, ambiguous="earliest").cast(clocks.type)


def characters(texts: pa.Array) -> Any:
    """The buffer that holds the texts, one after another."""
    _, offsets, data = texts.buffers()
    bounds = memoryview(offsets).cast("B").cast("i")
    return data[bounds[texts.offset] : bounds[texts.offset + len(texts)]] if data else b""


def _names_a_number(style: Style) -> bool:
    names = style.not_a_number, style.infinity, style.negative_infinity
    return any(re.fullmatch(NUMBER, name) for name in names)


def failures(texts: pa.Array, values: pa.Array) -> list[int]:
    """The positions of the texts that `parse` could not read."""
    if values.null_count == texts.null_count:
        return []
    positions: list[int] = pc.indices_nonzero(
        pc.and_(texts.is_valid(), values.is_null())
    ).to_pylist()
    return positions


def pattern_for(kind: T.DataType, style: Style) -> str | None:
    if isinstance(kind, T.DateType):
        return style.date_pattern
    if isinstance(kind, T.TimestampType):
        return style.timestamp_pattern
    return style.ntz_pattern if isinstance(kind, T.TimestampNTZType) else None


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")


def only_where(condition: pa.Array, values: pa.Array) -> pa.Array:
    return pc.if_else(condition, values, None)


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.all(matches(texts, pattern), min_count=0).as_py())


def _numbers(
    texts: pa.Array, kind: T.DataType, usual: str, read: Callable[[str], object]
) -> pa.Array:
    """Arrow converts the usual spelling, and `read` whatever is left."""
    layout = arrow_type(kind)
    try:
        values = only_where(matches(texts, usual), texts).cast(layout)
    except pa.ArrowInvalid:
        values = pa.nulls(len(texts), layout)
    if values.null_count == texts.null_count:
        return values
    left = pc.and_(texts.is_valid(), values.is_null())
    others = pa.array(list(map(read, texts.filter(left).to_pylist())), layout)
    return pc.replace_with_mask(values, left, others)


def _whole_number(bits: int, text: str) -> int | None:
    if len(text) > _LONGEST_WHOLE_NUMBER or not re.fullmatch(r"[+-]?\d+", text):
        return None
    number = int(text)
    return number if max(number, ~number) < 1 << bits - 1 else None


def _decimal(kind: T.DecimalType, style: Style, text: str) -> Decimal | None:
    text = text if style.careful else text.replace(",", "")
    if not re.fullmatch(NUMBER.replace("[0-9]", r"\d"), text):
        return None
    context = decimal.Context(kind.precision, decimal.ROUND_HALF_UP)
    try:
        return Decimal(text).quantize(Decimal(1).scaleb(-kind.scale), context=context)
    except decimal.InvalidOperation:
        return None


def _floating(style: Style, text: str) -> float | None:
    named = {style.not_a_number: math.nan, style.infinity: math.inf}
    if (found := {**named, style.negative_infinity: -math.inf}.get(text)) is not None:
        return found
    text = text.strip(BLANKS)
    if re.fullmatch("[+-]?(NaN|Infinity)", text):
        return float(text)
    if not style.careful and text.endswith(("d", "D", "f", "F")):
        text = text[:-1]
    if not style.careful and re.fullmatch(_HEXADECIMAL, text):
        with contextlib.suppress(OverflowError):
            return float.fromhex(text)
    return float(text) if re.fullmatch(NUMBER, text) else None


def _times(texts: pa.Array, kind: T.DataType, style: Style) -> pa.Array:
    if pattern_for(kind, style) is None:
        with contextlib.suppress(pa.ArrowInvalid):
            if (usual := _usual_times(texts, kind, style.zone)) is not None:
                return usual
        if style.careful:
            texts = only_where(matches(texts, _CAREFUL_TIME), texts)
        elif isinstance(kind, T.TimestampNTZType):
            texts = only_where(pc.invert(matches(texts, _ZONED)), texts)
    return _reading(kind, style)(texts)


def _usual_times(texts: pa.Array, kind: T.DataType, zone: str) -> Any:
    """ISO 8601 throughout needs no statement in the kernel, whose start costs milliseconds."""
    layout = arrow_type(kind)
    if isinstance(kind, T.DateType):
        return texts.cast(layout) if _all_match(texts, PLAIN_DATE) else None
    is_instant = isinstance(kind, T.TimestampType)
    if is_instant and _all_match(texts, rf"{_PLAIN_CLOCK}(Z|[+-](0\d|1[0-7]):[0-5]\d)"):
        return texts.cast(pa.timestamp("us", "UTC")).cast(layout)
    is_wall_clock = not is_instant or zone in UTC
    return texts.cast(layout) if is_wall_clock and _all_match(texts, _PLAIN_CLOCK) else None


def time_from(text: Expr, kind: T.DataType, style: Style) -> Expr:
    """A date, a timestamp or an interval, by its pattern or else as a cast reads it."""
    as_cast = cast(text, kind, lenient=True)
    if (pattern := pattern_for(kind, style)) is None:
        return as_cast
    value = java_time.read(text, pattern, kind, style.legacy)
    return logic.coalesce(value, as_cast) if style.falls_back else value


@lru_cache(maxsize=256)
def _reading(kind: T.DataType, style: Style) -> Computation:
    return Computation(T.StringType(), partial(time_from, kind=kind, style=style), style.zone)
