"""Functions between timestamps and their other forms: text in a pattern, and seconds since 1970."""

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions import java_time
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.registry import apply, function
from rayrdd_dataframe.logic import failure

_TEXT, _LONG, _DATE, _TIMESTAMP = T.StringType(), T.LongType(), T.DateType(), T.TimestampType()
_TIMES = (T.DateType, T.TimestampType, T.TimestampNTZType)
_USUAL_PATTERN = Literal("yyyy-MM-dd HH:mm:ss", _TEXT)


def _pattern_text(pattern: Expr) -> str | None:
    if not isinstance(pattern, Literal):
        raise unsupported("a date pattern that is not a constant")
    return None if pattern.value is None else str(pattern.value)


def _parsed(value: Expr, pattern: Expr, *, lenient: bool = False) -> Expr:
    if isinstance(value.type, _TIMES):
        return cast(value, _TIMESTAMP)
    if (written := _pattern_text(pattern)) is None:
        return Literal(None, _TIMESTAMP)
    text = ensure(value, _TEXT)
    instant = java_time.read(text, written)
    if lenient:
        return instant
    fail = failure("CANNOT_PARSE_TIMESTAMP", "A text does not fit the date pattern.")
    template = f"CASE WHEN {{0}} IS NOT NULL THEN coalesce({{1}}, {fail}) END"
    return call("parsed", template, _TIMESTAMP, text, instant, nullable=text.nullable, raises=True)


@function("to_timestamp")
def _to_timestamp(value: Expr, pattern: Expr | None = None) -> Expr:
    return cast(value, _TIMESTAMP) if pattern is None else _parsed(value, pattern)


@function("try_to_timestamp")
def _try_to_timestamp(value: Expr, pattern: Expr | None = None) -> Expr:
    if pattern is not None:
        return _parsed(value, pattern, lenient=True)
    return value if value.type == _TIMESTAMP else cast(value, _TIMESTAMP, lenient=True)


@function("to_date")
def _to_date(value: Expr, pattern: Expr | None = None) -> Expr:
    if pattern is not None:
        return cast(_parsed(value, pattern), _DATE)
    return cast(ensure(value, (*_TIMES, _TEXT)), _DATE)


@function("date_format")
def _date_format(value: Expr, pattern: Expr) -> Expr:
    instant, written = ensure(value, _TIMESTAMP), _pattern_text(pattern)
    return Literal(None, _TEXT) if written is None else java_time.write(instant, written)


@function("unix_seconds")
def _unix_seconds(instant: Expr) -> Expr:
    if instant.type == _DATE or isinstance(instant.type, T.StringType):
        raise mismatch(f"expected TIMESTAMP, but got {T.sql_name(instant.type)}.")
    template = "(epoch_us(date_trunc('second', {0})) // 1000000)"
    return call("unix_seconds", template, _LONG, ensure(instant, _TIMESTAMP))


@function(
    "unix_timestamp",
    display=with_defaults("unix_timestamp", "current_timestamp()", _USUAL_PATTERN.value),
)
def _unix_timestamp(value: Expr | None = None, pattern: Expr = _USUAL_PATTERN) -> Expr:
    instant = apply("current_timestamp") if value is None else _parsed(value, pattern)
    # Unlike `unix_seconds`, this rounds towards 1970.
    return call("unix_timestamp", "(epoch_us({0}) // 1000000)", _LONG, instant)


@function("timestamp_seconds")
def _timestamp_seconds(seconds: Expr) -> Expr:
    if isinstance(seconds.type, T.StringType):
        raise mismatch("expected NUMERIC, but got STRING.")
    seconds = ensure(seconds, T.NumericType)
    micros, nullable = "{0}::BIGINT * 1000000", seconds.nullable
    if isinstance(seconds.type, T.FloatType | T.DoubleType):
        micros, nullable = "if(isfinite({0}), trunc({0}::DOUBLE * 1e6), NULL)::BIGINT", True
    elif isinstance(seconds.type, T.DecimalType):
        fail = failure("ARITHMETIC_OVERFLOW", "A timestamp has nothing finer than microseconds.")
        micros = f"if({{0}} <> trunc({{0}}, 6), {fail}, ({{0}}::DECIMAL(28,6) * 1000000)::BIGINT)"
    template = f"make_timestamp({micros})"
    return call("timestamp_seconds", template, _TIMESTAMP, seconds, nullable=nullable, raises=True)


@function("from_unixtime", display=with_defaults("from_unixtime", None, _USUAL_PATTERN.value))
def _from_unixtime(seconds: Expr, pattern: Expr = _USUAL_PATTERN) -> Expr:
    text = _date_format(_timestamp_seconds(ensure(seconds, _LONG)), pattern)
    return call("from_unixtime", "{0}", _TEXT, text, nullable=True)
