"""Functions between times and their other forms: text in a pattern, and counts since 1970."""

from rayrdd_dataframe import logic, settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import NOW, Expr, Literal, call
from rayrdd_dataframe.functions import options, time_reading, time_writing
from rayrdd_dataframe.functions.binding import required, shared
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.civil_time import SECOND
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.registry import function, scalar
from rayrdd_dataframe.functions.templates import maybe_null
from rayrdd_dataframe.functions.time_patterns import Rules
from rayrdd_dataframe.functions.zones import retyped

_TEXT, _INT, _LONG = T.StringType(), T.IntegerType(), T.LongType()
_DATE, _INSTANT, _CLOCK = T.DateType(), T.TimestampType(), T.TimestampNTZType()
_TEXT_OR_TIME = (_TEXT, _DATE, _INSTANT, _CLOCK)
_USUAL_PATTERN = Literal("yyyy-MM-dd HH:mm:ss", _TEXT)
TIME_OVERFLOW = logic.failure("DATETIME_OVERFLOW", "No timestamp reaches that far.")
_UNFIT = (
    "error('[CANNOT_PARSE_TIMESTAMP] The text ''' || {1} || ''' does not fit the pattern ''' || {2}"
    " || '''. Use try_to_timestamp or try_to_date to get NULL instead.')"
)


def computed_text(text: Expr) -> Expr:
    """A text argument, as a `Literal` if it is the same for every row."""
    text = ensure(text, _TEXT)
    return Literal(options.value_of(text), _TEXT) if options.is_constant(text) else text


def _exactly(value: Expr, *kinds: T.DataType) -> Expr:
    """For the few functions that allow no implicit cast."""
    if value.type not in (*kinds, T.NullType()):
        expected = " or ".join(map(T.sql_name, kinds))
        raise mismatch(f"expected {expected}, but got {T.sql_name(value.type)}.")
    return ensure(value, kinds)


def _rules() -> Rules:
    return Rules.LEGACY if settings.current().legacy_times else Rules.CURRENT


def _is_null(value: Expr) -> bool:
    return isinstance(value, Literal) and value.value is None


def _parsed(value: Expr, pattern: Expr, kind: T.DataType, lenient: bool = False) -> Expr:
    value, pattern = ensure(value, _TEXT_OR_TIME), computed_text(pattern)
    if value.type != _TEXT:
        # Given a pattern, Spark takes the count of microseconds as it is, whatever it counts from.
        instant = cast(value, _INSTANT) if value.type == _DATE else value
        return cast(retyped(instant, _CLOCK if kind == _CLOCK else _INSTANT), kind)
    if _is_null(pattern):
        return Literal(None, kind)
    failure = _UNFIT if settings.current().ansi and not lenient else None

    def read(text: Expr, layout: Expr) -> Expr:
        return required(time_reading.read(text, layout, kind, _rules()), [text, layout], failure)

    return shared(read, value, pattern)


def _register_conversion(name: str, kind: T.DataType, lenient: bool = False) -> None:
    accepted = (*_TEXT_OR_TIME, T.NumericType) if kind == _INSTANT else _TEXT_OR_TIME

    @function(name)
    def convert(value: Expr, pattern: Expr | None = None) -> Expr:
        if pattern is not None:
            return _parsed(value, pattern, kind, lenient)
        return cast(ensure(value, accepted), kind, lenient=lenient)


_register_conversion("to_timestamp", _INSTANT)
_register_conversion("to_timestamp_ltz", _INSTANT)
_register_conversion("to_timestamp_ntz", _CLOCK)
_register_conversion("to_date", _DATE)
_register_conversion("try_to_timestamp", _INSTANT, lenient=True)
_register_conversion("try_to_date", _DATE, lenient=True)


@function("date_format")
def _date_format(value: Expr, pattern: Expr) -> Expr:
    time, pattern = ensure(value, (_INSTANT, _DATE)), computed_text(pattern)
    if _is_null(pattern):
        return Literal(None, _TEXT)
    return time_writing.write(time, pattern, _rules())


@function("from_unixtime", display=with_defaults("from_unixtime", None, _USUAL_PATTERN.value))
def _from_unixtime(seconds: Expr, pattern: Expr = _USUAL_PATTERN) -> Expr:
    return maybe_null(_date_format(_timestamp_seconds(ensure(seconds, _LONG)), pattern))


@function(
    "to_unix_timestamp", display=with_defaults("to_unix_timestamp", None, _USUAL_PATTERN.value)
)
def _to_unix_timestamp(value: Expr, pattern: Expr = _USUAL_PATTERN) -> Expr:
    time = _parsed(_exactly(value, *_TEXT_OR_TIME), pattern, _INSTANT)
    # Unlike `unix_seconds`, this rounds towards 1970.
    return call("unix_timestamp", f"(epoch_us({{0}}) // {SECOND})", _LONG, time)


@function(
    "unix_timestamp",
    display=with_defaults("unix_timestamp", "current_timestamp()", _USUAL_PATTERN.value),
)
def _unix_timestamp(value: Expr = NOW, pattern: Expr = _USUAL_PATTERN) -> Expr:
    return _to_unix_timestamp(value, pattern)


def _register_count(name: str, unit: str, micros: int) -> None:
    template = f"(epoch_us(date_trunc('{unit}', {{0}})) // {micros})"

    @function(name)
    def count(time: Expr) -> Expr:
        return call(name, template, _LONG, _exactly(time, _INSTANT, _CLOCK))


_register_count("unix_seconds", "second", SECOND)
_register_count("unix_millis", "millisecond", 1000)
_register_count("unix_micros", "microsecond", 1)
scalar("date_from_unix_date", [_INT], _DATE, "(DATE '1970-01-01' + {0})")


@function("unix_date")
def _unix_date(day: Expr) -> Expr:
    return call("unix_date", "({0} - DATE '1970-01-01')::INTEGER", _INT, _exactly(day, _DATE))


def _count(value: Expr, kind: type[T.DataType]) -> Expr:
    if value.type == _TEXT:
        raise mismatch("expected a number, but got STRING.")
    return ensure(value, kind)


def _after_1970(micros: str, count: Expr, unit: int, nullable: bool | None = None) -> Expr:
    """`micros` is SQL for the microseconds in `count`, each of which has `unit` of them."""
    most = (2**63 - 2) // unit
    is_too_far = f"isfinite({{0}}::DOUBLE) AND {{0}} NOT BETWEEN -{most} AND {most}"
    template = f"CASE WHEN {is_too_far} THEN {TIME_OVERFLOW} ELSE make_timestamp({micros}) END"
    return call("timestamp", template, _INSTANT, count, nullable=nullable, raises=True)


@function("timestamp_seconds")
def _timestamp_seconds(seconds: Expr) -> Expr:
    seconds = _count(seconds, T.NumericType)
    micros, nullable = f"{{0}}::BIGINT * {SECOND}", None
    if isinstance(seconds.type, T.FloatType | T.DoubleType):
        micros, nullable = "if(isfinite({0}), trunc({0}::DOUBLE * 1e6), NULL)::BIGINT", True
    elif isinstance(seconds.type, T.DecimalType):
        fail = logic.failure("ARITHMETIC_OVERFLOW", "A timestamp has no unit under microseconds.")
        micros = f"if({{0}} <> trunc({{0}}, 6), {fail}, ({{0}}::DECIMAL(28,6) * {SECOND})::BIGINT)"
    return _after_1970(micros, seconds, SECOND, nullable)


@function("timestamp_millis")
def _timestamp_millis(millis: Expr) -> Expr:
    return _after_1970("{0}::BIGINT * 1000", _count(millis, T.IntegralType), 1000)


@function("timestamp_micros")
def _timestamp_micros(micros: Expr) -> Expr:
    return _after_1970("{0}::BIGINT", _count(micros, T.IntegralType), 1)
