"""`+ - * /` on dates, timestamps and intervals."""

from rayrdd_dataframe import settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.expressions import Expr, call
from rayrdd_dataframe.functions import decimals
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.casts_of_numbers import DAY, as_decimal, is_floating
from rayrdd_dataframe.functions.coercion import mismatch, unify
from rayrdd_dataframe.functions.templates import inlined, variable
from rayrdd_dataframe.functions.zones import fixed_offset, from_local, to_local

INTERVALS = T.AnsiIntervalType | T.CalendarIntervalType
TIMES = T.DateType | T.TimestampType | T.TimestampNTZType
_CLOCK = T.TimestampNTZType()


def add_or_subtract(sign: str, left: Expr, right: Expr) -> Expr | None:
    """The result, or None if this is not a step in time or the distance between two times."""
    if sign == "+" and _rank(right.type) > _rank(left.type):
        left, right = right, left
    start, step = left.type, right.type
    if sign == "+" and isinstance(start, TIMES) and isinstance(step, T.NullType):
        return _shift(sign, left, cast(right, T.DayTimeIntervalType()))
    if isinstance(start, TIMES) and isinstance(step, INTERVALS):
        return _shift(sign, left, right)
    if isinstance(start, T.StringType) and isinstance(
        step, T.DayTimeIntervalType | T.CalendarIntervalType
    ):
        return cast(_shift(sign, cast(left, T.TimestampType()), right), start)
    if isinstance(start, T.DateType) and isinstance(step, T.NumericType):
        if not isinstance(step, T.ByteType | T.ShortType | T.IntegerType):
            raise mismatch(f"days are counted by an INT, not by {T.sql_name(step)}.")
        return call(sign, f"({{0}} {sign} {{1}}::INTEGER)", start, left, right)
    if sign == "-" and (isinstance(start, TIMES) or isinstance(step, TIMES)):
        return _difference(*unify([left, right]))
    return None


def scale(operator: str, span: Expr, factor: Expr) -> Expr:
    """An interval multiplied or divided by a number, rounded half up to its smallest unit."""
    result = type(span.type)()
    physical = duckdb_type(result)
    if is_floating(factor.type):
        template = f"CAST(round({{0}} {operator} {{1}}::DOUBLE) AS {physical})"
        return call(operator, template, result, span, factor)
    if operator == "*" and isinstance(factor.type, T.IntegralType):
        return call(operator, f"CAST({{0}}::BIGINT * {{1}} AS {physical})", result, span, factor)
    amount = call("cast", "CAST({0} AS DECIMAL(19,0))", T.DecimalType(19, 0), span)
    if operator == "*":
        exact: Expr = decimals.operate(operator, amount, cast(factor, as_decimal(factor.type)))
    else:
        exact = decimals.divide_decimals(amount, factor, T.DecimalType(19, 0))
    nullable = span.nullable or factor.nullable
    return call("cast", f"CAST({{0}} AS {physical})", result, exact, nullable=nullable)


def _rank(kind: T.DataType) -> int:
    """Of two operands of `+`, the one that ranks higher is moved by the other."""
    return 2 if isinstance(kind, TIMES) else 1 if isinstance(kind, T.StringType) else 0


def _difference(left: Expr, right: Expr) -> Expr:
    if isinstance(left.type, T.DateType):
        days = T.DayTimeIntervalType(T.DayTimeIntervalType.DAY)
        return call("-", f"(({{0}} - {{1}}) * {DAY})", days, left, right)
    # Spark compares wall clocks, so a day over a change of the clocks is still one day.
    clocks = cast(left, _CLOCK), cast(right, _CLOCK)
    return call("-", "(epoch_us({0}) - epoch_us({1}))", T.DayTimeIntervalType(), *clocks)


def _shift(sign: str, start: Expr, span: Expr) -> Expr:
    kind = span.type
    # The whole step, and its months and days, which follow the calendar rather than the clock.
    if isinstance(kind, T.YearMonthIntervalType):
        step = calendar = "to_months({1})"
    elif isinstance(kind, T.DayTimeIntervalType):
        step, calendar = "to_microseconds({1})", f"to_microseconds({{1}} // {DAY} * {DAY})"
    else:
        step, calendar = (
            "{1}",
            "(to_months((year({1}) * 12 + month({1}))::INTEGER) + to_days(day({1})::INTEGER))",
        )
    if isinstance(start.type, T.DateType):
        if not isinstance(kind, T.DayTimeIntervalType):
            return call(sign, f"CAST({{0}} {sign} {step} AS DATE)", start.type, start, span)
        if kind.endField == T.DayTimeIntervalType.DAY:
            return call(sign, f"({{0}} {sign} ({{1}} // {DAY})::INTEGER)", start.type, start, span)
        start = cast(start, T.TimestampType())
    if start.type == _CLOCK or fixed_offset(settings.current().time_zone) == 0:
        return call(sign, f"({{0}} {sign} {step})", start.type, start, span)
    return _shift_in_zone(sign, start, span, step, calendar)


def _shift_in_zone(sign: str, start: Expr, span: Expr, step: str, calendar: str) -> Expr:
    clock = to_local(variable("instant", start.type))
    moved = from_local(call(sign, f"({{0}} {sign} days)", _CLOCK, clock))
    inner = inlined(moved)
    # With no days to add, a time that occurs twice must not pass through the wall clock.
    body = f"if(days = INTERVAL 0 DAY, instant, {inner}) {sign} (step - days)"
    template = f"invoke(lambda instant, step, days: {body}, {{0}}, {step}, {calendar})"
    return call(sign, template, start.type, start, span)
