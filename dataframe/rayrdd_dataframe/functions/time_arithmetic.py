"""`+ - * /` on dates, timestamps and intervals."""

import math
from collections.abc import Callable
from functools import partial

from rayrdd_dataframe import logic, settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions import decimals
from rayrdd_dataframe.functions.binding import attempted, required, shared
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.casts_of_numbers import as_decimal, is_floating
from rayrdd_dataframe.functions.civil_time import DAY, HOUR, MINUTE
from rayrdd_dataframe.functions.coercion import ensure, mismatch, wider
from rayrdd_dataframe.functions.zones import on_the_clock, session_zone

INTERVALS = T.AnsiIntervalType | T.CalendarIntervalType
TIMES = T.DateType | T.TimestampType | T.TimestampNTZType
_TEXT, _INT, _LONG, _DOUBLE = T.StringType(), T.IntegerType(), T.LongType(), T.DoubleType()
_DATE, _INSTANT, _CLOCK = T.DateType(), T.TimestampType(), T.TimestampNTZType()
_CALENDAR = T.CalendarIntervalType()
INTERVAL_OVERFLOW = logic.failure(
    "INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "The interval is too long."
)
OVERFLOW = logic.failure("ARITHMETIC_OVERFLOW", "The interval is too long.")
# Arrow counts this part of a calendar interval in nanoseconds, and DuckDB lets it wrap.
_MOST_MICROS = 2**63 // 1000
_TOO_MANY_HOURS = logic.failure(
    "NOT_IMPLEMENTED", "rayrdd does not support calendar intervals of over 292 years in hours."
)


def add_or_subtract(sign: str, left: Expr, right: Expr, *, lenient: bool = False) -> Expr | None:
    """The result, or None if neither operand is a time or an interval.

    An overflow is an error, or null if `lenient`.
    """
    if sign == "+" and _rank(right.type) > _rank(left.type):
        left, right = right, left
    start, step = left.type, right.type
    if isinstance(kind := wider(start, step), INTERVALS):
        return _sum_of_intervals(sign, cast(left, kind), cast(right, kind), lenient)
    if isinstance(start, T.StringType) and isinstance(
        step, T.DayTimeIntervalType | T.CalendarIntervalType
    ):
        moved = add_or_subtract(sign, cast(left, _INSTANT, lenient=lenient), right, lenient=lenient)
        return moved and cast(moved, start)
    if sign == "+" and isinstance(start, TIMES) and isinstance(step, T.NullType):
        return _shift(sign, left, cast(right, T.DayTimeIntervalType()))
    build: Callable[[Expr, Expr], Expr]
    if isinstance(start, TIMES) and isinstance(step, INTERVALS):
        if start == _DATE and step == _CALENDAR and (lenient or settings.current().ansi):
            right = _whole_days(right, lenient)
        build = partial(_shift, sign)
    elif sign == "-" and _is_difference(start, step):
        build, (left, right) = _difference, _comparable(left, right)
    elif start == _DATE and step != _TEXT:
        build, right = partial(plus_days, sign), day_count(right)
    else:
        return None
    return attempted(build, [left, right], None) if lenient else build(left, right)


def day_count(days: Expr) -> Expr:
    """The second argument of `date_add`, which is never narrowed to fit."""
    is_small = isinstance(days.type, T.ByteType | T.ShortType | T.IntegerType | T.NullType)
    is_readable = days.type == _TEXT and (settings.current().ansi or not days.varies)
    if not (is_small or is_readable):
        raise mismatch(f"days are counted by an INT, not by {T.sql_name(days.type)}.")
    return cast(days, _INT)


def plus_days(sign: str, day: Expr, days: Expr) -> Expr:
    return call(sign, f"({{0}} {sign} {{1}})", _DATE, day, days)


def plus_months(time: Expr, months: Expr) -> Expr:
    """The same day and time of another month, or that month's last day."""
    if time.type == _DATE:
        return call("+", "CAST({0} + to_months({1}) AS DATE)", _DATE, time, months)
    return on_the_clock(time, partial(call, "+", "({0} + to_months({1}))", _CLOCK), months)


def plus_micros(time: Expr, micros: Expr) -> Expr:
    """A later timestamp. Whole days follow the calendar, and the rest is time that passes."""
    is_under_a_day = isinstance(micros, Literal) and abs(micros.value or 0) < DAY
    if is_under_a_day or time.type == _CLOCK or session_zone().offset is not None:
        return _elapsed(time, micros)

    def in_two_steps(span: Expr, start: Expr) -> Expr:
        moved = on_the_clock(start, _elapsed, _long(f"({{0}} // {DAY} * {DAY})", span))
        return _elapsed(moved, _long(f"({{0}} % {DAY})", span))

    moved = shared(in_two_steps, micros, time)
    if isinstance(micros, Literal) and not time.children:
        # The operands stay in sight, for a join of streams to tell how long a match can take.
        return call("+", "{2}", moved.type, time, micros, moved)
    return moved


def calendar_parts(span: Expr) -> tuple[Expr, Expr, Expr]:
    """The months, days and microseconds of a calendar interval."""
    micros = f"(hour({{0}}) * {HOUR} + minute({{0}}) * {MINUTE} + microsecond({{0}}))"
    months = call("months", "(year({0}) * 12 + month({0}))::INTEGER", _INT, span)
    return months, call("days", "day({0})::INTEGER", _INT, span), _long(micros, span)


def calendar_interval(months: Expr, days: Expr, micros: Expr) -> Expr:
    """The interval with these parts. It must pass through `within_reach` before it is kept."""
    template = "(to_months({0}::INTEGER) + to_days({1}::INTEGER) + to_microseconds({2}::BIGINT))"
    return call("make_interval", template, _CALENDAR, months, days, micros)


def within_reach(span: Expr) -> Expr:
    template = f"CASE WHEN abs(hour({{0}})) >= {_MOST_MICROS // HOUR} THEN {_TOO_MANY_HOURS} "
    return call("interval", template + "ELSE {0} END", _CALENDAR, span, raises=True)


def scale(operator: str, span: Expr, factor: Expr, *, lenient: bool = False) -> Expr:
    """An interval multiplied or divided by a number, rounded half up to its smallest unit."""
    factor = ensure(factor, _DOUBLE if span.type == _CALENDAR else T.NumericType)
    if operator == "/" and not (isinstance(factor, Literal) and factor.value):
        return shared(partial(_divided, lenient), span, factor)
    return _scaled(operator, span, factor, lenient)


def _divided(lenient: bool, span: Expr, divisor: Expr) -> Expr:
    failure = logic.failure("INTERVAL_DIVIDED_BY_ZERO", "Use try_divide to get NULL instead.")
    is_null = lenient or (span.type == _CALENDAR and not settings.current().ansi)
    zero = "NULL" if is_null else f"CASE WHEN {{0}} IS NOT NULL THEN {failure} END"
    template = f"CASE WHEN {{1}} = 0 THEN {zero} ELSE {{2}} END"
    quotient = _scaled("/", span, divisor, lenient)
    return call("/", template, quotient.type, span, divisor, quotient, raises=not lenient)


def _scaled(operator: str, span: Expr, factor: Expr, lenient: bool) -> Expr:
    failure = None if lenient else OVERFLOW
    if span.type == _CALENDAR:
        most = math.inf if lenient or settings.current().ansi else 2**31 - 1
        build = partial(_scaled_parts, operator, most)
        return within_reach(attempted(build, [span, factor], failure))
    kind = type(span.type)()
    physical = duckdb_type(kind)
    if is_floating(factor.type):
        template = f"TRY_CAST(round({{0}} {operator} {{1}}::DOUBLE) AS {physical})"
    elif isinstance(factor.type, T.IntegralType):
        rounded = "({0}::HUGEINT + sign({0}) * abs({1} // 2)) // {1}"
        exact = "{0}::HUGEINT * {1}" if operator == "*" else rounded
        template = f"TRY_CAST({exact} AS {physical})"
    else:
        return shared(partial(_scaled_by_decimal, operator, kind, failure), span, factor)
    return attempted(partial(call, operator, template, kind), [span, factor], failure)


def _scaled_by_decimal(
    operator: str, kind: T.DataType, failure: str | None, span: Expr, factor: Expr
) -> Expr:
    whole = as_decimal(_LONG)
    amount = call("cast", f"CAST({{0}} AS {duckdb_type(whole)})", whole, span)
    if operator == "*":
        exact: Expr = decimals.operate(operator, amount, factor, lenient=True)
    else:
        exact = decimals.divide_decimals(amount, factor, T.DecimalType(38, 0))
    template = f"TRY_CAST({{0}} AS {duckdb_type(kind)})"
    return required(call(operator, template, kind, exact, nullable=True), [span, factor], failure)


def _scaled_parts(operator: str, most: float, span: Expr, factor: Expr) -> Expr:
    """A fraction of a month is dropped, and a fraction of a day becomes hours."""
    months, days, micros = (
        call(operator, f"({{0}}::DOUBLE {operator} {{1}})", _DOUBLE, part, factor)
        for part in calendar_parts(span)
    )
    whole = [_as_in_java(one, most) for one in (months, days)]
    template = f"floor({{1}} + {DAY} * ({{0}} - {{2}}) + 0.5)"
    rest = call("round", template, _DOUBLE, days, micros, whole[1])
    return calendar_interval(whole[0], whole[1], _as_in_java(rest, 2**62))


def _as_in_java(number: Expr, most: float) -> Expr:
    """The whole part of a double. NaN counts as 0, and what is too large as the nearest end."""
    ends = f"WHEN {{0}} > {most} THEN {most} WHEN {{0}} < {-most - 1} THEN {-most - 1}"
    template = (
        f"CASE WHEN isnan({{0}}) THEN 0 {ends if most < math.inf else ''} ELSE trunc({{0}}) END"
    )
    return call("trunc", template, _DOUBLE, number)


def _sum_of_intervals(sign: str, left: Expr, right: Expr, lenient: bool) -> Expr:
    kind = left.type
    build = partial(call, sign, f"CAST({{0}} {sign} {{1}} AS {duckdb_type(kind)})", kind)
    if kind == _CALENDAR:
        return within_reach(attempted(build, [left, right], None if lenient else OVERFLOW))
    return attempted(build, [left, right], None if lenient else INTERVAL_OVERFLOW)


def _long(template: str, *arguments: Expr) -> Expr:
    return call("micros", template, _LONG, *arguments)


def _elapsed(time: Expr, micros: Expr) -> Expr:
    return call("+", "make_timestamp(epoch_us({0}) + {1})", time.type, time, micros)


def _is_difference(left: T.DataType, right: T.DataType) -> bool:
    if _TEXT in (left, right) and not settings.current().ansi:
        return right == _DATE
    if left == _DATE:
        return isinstance(right, TIMES | T.StringType | T.NullType)
    return isinstance(left, TIMES) or isinstance(right, TIMES)


def _rank(kind: T.DataType) -> int:
    """Of two operands of `+`, the one that ranks higher is moved by the other."""
    return 2 if isinstance(kind, TIMES) else 1 if isinstance(kind, T.StringType) else 0


def _comparable(left: Expr, right: Expr) -> list[Expr]:
    """The operands of a difference, as times of one type."""
    kinds = [one.type for one in (left, right) if isinstance(one.type, TIMES)]
    kind = max(kinds, key=(_DATE, _INSTANT, _CLOCK).index)
    return [ensure(one, kind) for one in (left, right)]


def _difference(left: Expr, right: Expr) -> Expr:
    if left.type == _DATE:
        days = T.DayTimeIntervalType(T.DayTimeIntervalType.DAY)
        return call("-", f"(({{0}} - {{1}}) * {DAY})", days, left, right)
    # Spark compares wall clocks, so a day over a change of the clocks is still one day.
    clocks = cast(left, _CLOCK), cast(right, _CLOCK)
    return call("-", "(epoch_us({0}) - epoch_us({1}))", T.DayTimeIntervalType(), *clocks)


def _whole_days(span: Expr, lenient: bool) -> Expr:
    failure = logic.failure(
        "INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
        "Hours, minutes and seconds cannot be added to a date. Cast it to a timestamp first.",
    )
    template = f"CASE WHEN {{1}} <> 0 THEN {'NULL' if lenient else failure} ELSE {{0}} END"
    return shared(
        lambda one: call("days", template, _CALENDAR, one, calendar_parts(one)[2], raises=True),
        span,
    )


def _shift(sign: str, start: Expr, span: Expr) -> Expr:
    kind = span.type
    if sign == "-":
        span = _negated(span)
    if isinstance(kind, T.YearMonthIntervalType):
        return plus_months(start, span)
    if not isinstance(kind, T.DayTimeIntervalType):
        return shared(_plus_calendar_interval, start, span)
    if start.type == _DATE and kind.endField == T.DayTimeIntervalType.DAY:
        return plus_days("+", start, call("days", f"({{0}} // {DAY})::INTEGER", _INT, span))
    return plus_micros(cast(start, _INSTANT) if start.type == _DATE else start, span)


def _negated(span: Expr) -> Expr:
    if isinstance(span, Literal) and isinstance(span.value, int):
        return Literal(-span.value, span.type)
    return call("negative", "(- {0})", span.type, span)


def _plus_calendar_interval(start: Expr, span: Expr) -> Expr:
    months, days, micros = calendar_parts(span)
    moved = plus_months(cast(start, _INSTANT) if start.type == _DATE else start, months)
    moved = plus_micros(moved, _long(f"({{0}}::BIGINT * {DAY})", days))
    return cast(_elapsed(moved, micros), start.type)
