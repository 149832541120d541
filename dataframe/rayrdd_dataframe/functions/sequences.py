"""`sequence`: evenly spaced whole numbers or dates, with both ends included."""

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Expr, call
from rayrdd_dataframe.functions.coercion import mismatch, unify
from rayrdd_dataframe.functions.registry import function

_MICROSECONDS_A_DAY = 86_400_000_000
_NEVER_ARRIVES = logic.failure("ILLEGAL_SEQUENCE_BOUNDARIES", "The step never reaches the end.")
_PART_OF_A_DAY = logic.failure("INVALID_SEQUENCE_STEP", "Dates take a step of whole days.")


@function("sequence")
def _sequence(start: Expr, stop: Expr, step: Expr | None = None) -> Expr:
    start, stop = unify([start, stop])
    if isinstance(start.type, T.DateType):
        return _dates(start, stop, _towards_stop(start, stop) if step is None else step)
    if isinstance(start.type, T.TimestampType | T.TimestampNTZType):
        raise unsupported("A `sequence` of timestamps", "Make one of seconds, and convert them.")
    arguments = unify([start, stop, _towards_stop(start, stop) if step is None else step])
    if not isinstance(arguments[0].type, T.IntegralType):
        raise mismatch("expected whole numbers or dates.", "SEQUENCE_WRONG_INPUT_TYPES")
    series = f"generate_series({{0}}, {{1}}, {{2}})::{duckdb_type(arguments[0].type)}[]"
    return _checked(series, *arguments)


def _towards_stop(start: Expr, stop: Expr) -> Expr:
    kind = T.DayTimeIntervalType() if isinstance(start.type, T.DateType) else T.ByteType()
    unit = _MICROSECONDS_A_DAY if isinstance(start.type, T.DateType) else 1
    template = f"if({{0}} <= {{1}}, {unit}, -{unit})::{duckdb_type(kind)}"
    return call("direction", template, kind, start, stop, strict=False)


def _dates(start: Expr, stop: Expr, step: Expr) -> Expr:
    if isinstance(step.type, T.DayTimeIntervalType):
        offsets = f"generate_series(0, {{1}} - {{0}}, {{2}} // {_MICROSECONDS_A_DAY})"
        days = f"list_transform({offsets}, lambda item: {{0}} + item::INTEGER)"
        series = (
            f"CASE WHEN {{2}} % {_MICROSECONDS_A_DAY} = 0 THEN {days} ELSE {_PART_OF_A_DAY} END"
        )
    elif isinstance(step.type, T.YearMonthIntervalType):
        # Each date is counted from the start. DuckDB's own series would stay on the 29th after
        # passing from January 31st through February.
        offsets = "generate_series(0, date_diff('month', {0}, {1}), {2})"
        months = f"list_transform({offsets}, lambda item: ({{0}} + to_months(item::INTEGER))::DATE)"
        series = f"list_filter({months}, lambda item: if({{2}} > 0, item <= {{1}}, item >= {{1}}))"
    elif isinstance(step.type, T.CalendarIntervalType):
        raise unsupported("A `sequence` with a calendar interval", "Step by days or by months.")
    else:
        raise mismatch("dates take an interval as their step.", "SEQUENCE_WRONG_INPUT_TYPES")
    return _checked(series, start, stop, step)


def _checked(series: str, start: Expr, stop: Expr, step: Expr) -> Expr:
    """Where the step leads away from the end, DuckDB's series is empty and Spark raises."""
    template = (
        "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL WHEN {0} = {1} THEN [{0}] "
        f"WHEN {{2}} = 0 OR ({{2}} > 0) <> ({{0}} < {{1}}) THEN {_NEVER_ARRIVES} ELSE {series} END"
    )
    kind = T.ArrayType(start.type, containsNull=False)
    return call("sequence", template, kind, start, stop, step, raises=True)
