"""`window` and `session_window`: the spans of time that a row belongs to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException, unsupported
from rayrdd_dataframe.expressions import Aggregate, Expr, Frame, Literal, SortKey, Windowed, call
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import apply, function
from rayrdd_dataframe.functions.structs import field_of, make_struct
from rayrdd_dataframe.functions.templates import maybe_null
from rayrdd_dataframe.parser import intervals
from rayrdd_dataframe.parser.literals import LiteralError

NAMES = ("window", "session_window")
MAX_OVERLAP = 1_000_000
_TIMESTAMPS = (T.TimestampType(), T.TimestampNTZType())


@dataclass(frozen=True, eq=False)
class TimeWindow(Expr):
    """Rows for which `keeps` does not hold have no window, and the analyzer drops them."""

    #: The row's window, or an array of them, each of which then gets a copy of the row.
    spans: Expr
    keeps: Expr
    is_session: bool = False

    @property
    def type(self) -> T.DataType:  # type: ignore[override]
        kind = self.spans.type
        return kind.elementType if isinstance(kind, T.ArrayType) else kind

    @property
    def nullable(self) -> bool:  # type: ignore[override]
        return isinstance(self.spans.type, T.ArrayType)

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.spans, self.keeps

    def with_children(self, children: tuple[Expr, ...]) -> Self:
        return replace(self, spans=children[0], keeps=children[1])

    def _identity(self) -> object:
        return self.is_session

    def __str__(self) -> str:
        return NAMES[self.is_session]

    def among(self, keys: Sequence[Expr]) -> "TimeWindow":
        """As a grouping key beside `keys`, where sessions that touch become one."""
        if not self.is_session:
            return self
        start, end = field_of(self.spans, 0), field_of(self.spans, 1)

        def latest(time: Expr, partition: Sequence[Expr], frame: Frame | None) -> Expr:
            order = (SortKey(start),) if frame else ()
            return Windowed(Aggregate("max", (time,), time.type), tuple(partition), order, frame)

        is_continued = logic.compare("<=", start, latest(end, keys, Frame("rows", None, -1)))
        opening = logic.case([(is_continued, Literal(None, start.type))], start)
        first = latest(opening, keys, Frame("range", None, 0))
        merged = _span(first, latest(end, [*keys, first], None))
        return replace(self, spans=_labelled("sessions", merged, self.spans))


@function("window", display=lambda *_: "window")
def _window(
    time_column: Expr,
    window_duration: Expr,
    slide_duration: Expr | None = None,
    start_time: Expr | None = None,
) -> Expr:
    time = _time(time_column)
    length = _duration(window_duration, "windowDuration")
    slide = _duration(slide_duration, "slideDuration") if slide_duration else length
    shift = _duration(start_time, "startTime") if start_time else 0
    if min(length, slide) <= 0:
        raise mismatch("a window's length and slide must be positive.", "VALUE_OUT_OF_RANGE")
    if not abs(shift) < slide <= length or length > MAX_OVERLAP * slide:
        raise mismatch(
            f"the slide must be longer than the start time, no longer than the window, and at "
            f"least a {MAX_OVERLAP:,}th of it.",
            "PARAMETER_CONSTRAINT_VIOLATION",
        )
    now = call("micros", "epoch_us({0})", T.LongType(), time)
    past = f"((({{0}} - ({shift})) % {slide} + {slide}) % {slide})"

    def span(start: str) -> str:
        end = f"{start} + {length}"
        return f"struct_pack(f0 := make_timestamp({start}), f1 := make_timestamp({end}))"

    kind, start = _span(time, time).type, call("start", f"({{0}} - {past})", now.type, now)
    origin = time, *(Literal(one, T.LongType()) for one in (length, slide, shift))
    if slide == length:
        only = call("span", span("{0}"), kind, start, nullable=False, strict=False)
        return TimeWindow(_labelled("window", only, *origin), logic.is_not_null(time))
    steps = f"range({math.ceil(length / slide)})"
    steps = f"list_filter({steps}, lambda back: {past} + back * {slide} < {length})"
    each = span(f"{{0}} - {past} - back * {slide}")
    spans = call("windows", f"list_transform({steps}, lambda back: {each})", T.ArrayType(kind), now)
    return TimeWindow(_labelled("window", spans, *origin), logic.is_not_null(time))


@function("session_window", display=lambda *_: "session_window")
def _session_window(time_column: Expr, gap_duration: Expr) -> Expr:
    time, gap = _time(time_column), gap_duration
    if isinstance(gap.type, T.StringType):
        kind = T.DayTimeIntervalType()
        is_fixed = options.is_constant(gap)
        gap = (
            Literal(_duration(gap, "gapDuration"), kind)
            if is_fixed
            else per_row(_micros, kind, gap)
        )
    end = apply("+", time, ensure(gap, (T.DayTimeIntervalType, T.CalendarIntervalType)))
    span = _labelled("session_window", _span(time, end), time, gap)
    return TimeWindow(span, logic.compare("<", time, end), is_session=True)


@function("window_time")
def _window_time(window_column: Expr) -> Expr:
    """The last instant in a window."""
    kind = window_column.type
    if not isinstance(kind, T.StructType) or kind.names != ["start", "end"]:
        raise mismatch(f"expected a window, but got {T.sql_name(kind)}.")
    end = ensure(field_of(window_column, 1), _TIMESTAMPS)
    return call("window_time", "make_timestamp(epoch_us({0}) - 1)", end.type, end, nullable=True)


def _time(value: Expr) -> Expr:
    is_window = isinstance(value.type, T.StructType)
    return _window_time(value) if is_window else ensure(value, _TIMESTAMPS)


def _span(start: Expr, end: Expr) -> Expr:
    return make_struct(["start", "end"], [maybe_null(start), maybe_null(end)])


def _labelled(name: str, value: Expr, *origin: Expr) -> Expr:
    """`value`, with what it was made from, so that a stream can tell which time it follows."""
    return call(name, "{0}", value.type, value, *origin, nullable=value.nullable, strict=False)


def _duration(option: Expr, name: str) -> int:
    if isinstance(option.type, T.IntegralType):
        return options.whole_number(option, name)
    return _micros(options.text(option, name))


@lru_cache(maxsize=1024)
def _micros(text: str) -> int:
    try:
        span = intervals.from_text(text)
    except LiteralError:
        raise AnalysisException(
            f"{text!r} is no duration, such as '10 minutes'.", "CANNOT_PARSE_INTERVAL"
        ) from None
    if not isinstance(span.type, T.DayTimeIntervalType):
        raise unsupported("a time window measured in months", "Group by date_trunc.")
    return int(span.value)
