"""Functions that take dates and timestamps apart, move them and round them."""

from collections.abc import Mapping

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.expressions import NOW, TRUE, Expr, Literal, call
from rayrdd_dataframe.functions import time_conversions  # noqa: F401
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.registry import apply, function, scalar
from rayrdd_dataframe.functions.zones import from_local, to_local

_TEXT, _INT, _DOUBLE = T.StringType(), T.IntegerType(), T.DoubleType()
_DATE, _TIMESTAMP, _WALL_CLOCK = T.DateType(), T.TimestampType(), T.TimestampNTZType()
_INTERVALS = (T.DayTimeIntervalType, T.YearMonthIntervalType)
_SECONDS = T.DecimalType(8, 6)
_SECONDS_FROM_MICROS = "(({})::INTEGER * 0.000001)::DECIMAL(8,6)"


def _by_spelling(meanings: Mapping[str, str]) -> dict[str, str]:
    return {name: meaning for names, meaning in meanings.items() for name in names.split()}


_FIELDS = _by_spelling(
    {
        "year y years yr yrs": "year",
        "yearofweek": "isoyear",
        "quarter qtr": "quarter",
        "month mon mons months": "month",
        "week w weeks": "week",
        "day d days": "day",
        "dayofweek dow": "dayofweek",
        "dayofweek_iso dow_iso": "isodow",
        "doy": "dayofyear",
        "hour h hours hr hrs": "hour",
        "minute m min mins minutes": "minute",
        "second s sec seconds secs": "second",
    }
)
_INTERVAL_FIELDS: dict[str, tuple[str, T.DataType]] = {
    "year": ("({0} // 12)", _INT),
    "month": ("({0} % 12)::TINYINT", T.ByteType()),
    "day": ("({0} // 86400000000)::INTEGER", _INT),
    "hour": ("({0} // 3600000000 % 24)::TINYINT", T.ByteType()),
    "minute": ("({0} // 60000000 % 60)::TINYINT", T.ByteType()),
    "second": (_SECONDS_FROM_MICROS.format("{0} % 60000000"), _SECONDS),
}
_DATE_UNITS = _by_spelling(
    {"year yyyy yy": "year", "quarter": "quarter", "month mon mm": "month", "week": "week"}
)
_CLOCK_UNITS = ("hour", "minute", "second", "millisecond", "microsecond")
_TIMESTAMP_UNITS = _DATE_UNITS | {"day": "day", "dd": "day"} | {one: one for one in _CLOCK_UNITS}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _wall_clock(value: Expr) -> Expr:
    return value if value.type == _WALL_CLOCK else to_local(ensure(value, _TIMESTAMP))


def _field(name: str, value: Expr) -> Expr:
    value = _wall_clock(value) if name in _CLOCK_UNITS else ensure(value, _DATE)
    # DuckDB's Sunday is 0.
    template = "(dayofweek({0}) + 1)" if name == "dayofweek" else f"{name}({{0}})"
    return call(name, f"{template}::INTEGER", _INT, value)


def _register_field(name: str, field: str) -> None:
    function(name)(lambda value: _field(field, value))


for _name in ("year", "quarter", "month", "day", "dayofweek", "dayofyear", *_CLOCK_UNITS[:3]):
    _register_field(_name, _name)
_register_field("dayofmonth", "day")
_register_field("weekofyear", "week")
scalar("weekday", [_DATE], _INT, "(isodow({0}) - 1)::INTEGER")


@function("extract", display=lambda field, source: f"extract({field} FROM {source})")
@function("datepart", display=lambda field, source: f"datepart({field} FROM {source})")
@function("date_part")
def _extract(field: Expr, source: Expr) -> Expr:
    if not isinstance(field, Literal):
        raise mismatch("the field must be a constant.", "NON_FOLDABLE_INPUT")
    if field.value is None:
        return Literal(None, _DOUBLE)
    name = _FIELDS.get(str(field.value).lower())
    kind = source.type
    units = kind.UNITS[kind.startField : kind.endField + 1] if isinstance(kind, _INTERVALS) else ()
    if name is None or (units and name not in units):
        raise AnalysisException(
            f"{T.sql_name(kind)} has no field `{field.value}`.", "INVALID_EXTRACT_FIELD"
        )
    if units:
        return call("extract", *_INTERVAL_FIELDS[name], source)
    if name == "second":
        template = _SECONDS_FROM_MICROS.format("microsecond({0})")
        return call("extract", template, _SECONDS, _wall_clock(source))
    return _field(name, source)


def _shift(name: str, sign: str, start: Expr, days: Expr) -> Expr:
    if isinstance(days.type, T.NumericType) and days.type not in (
        T.ByteType(),
        T.ShortType(),
        _INT,
    ):
        raise mismatch(f"the number of days must be an INT, but is {T.sql_name(days.type)}.")
    return call(name, f"({{0}} {sign} {{1}})", _DATE, ensure(start, _DATE), ensure(days, _INT))


@function("date_add", "dateadd", display=with_defaults("date_add"))
def _date_add(start: Expr, days: Expr) -> Expr:
    return _shift("date_add", "+", start, days)


@function("date_sub")
def _date_sub(start: Expr, days: Expr) -> Expr:
    return _shift("date_sub", "-", start, days)


scalar("datediff date_diff", [_DATE, _DATE], _INT, "({0} - {1})::INTEGER")
scalar("add_months", [_DATE, _INT], _DATE, "({0} + to_months({1}))::DATE")
scalar("last_day", [_DATE], _DATE, "last_day({0})")
scalar(
    "make_date",
    [_INT, _INT, _INT],
    _DATE,
    # The lambda keeps the arguments' own errors out of TRY.
    "invoke(lambda y, m, d: CASE WHEN y IS NOT NULL AND m IS NOT NULL AND d IS NOT NULL THEN "
    "coalesce(TRY(make_date(y, m, d)), "
    + logic.failure("DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION", "There is no such date.")
    + ") END, {0}, {1}, {2})",
    raises=True,
)


def _since_midnight(instant: Expr, day: Expr) -> Expr:
    """Seconds that have passed, which is not what the clock shows on a day when it is reset."""
    template = "((epoch_us({0}) - epoch_us({1})) // 1000000)"
    return call("since_midnight", template, T.LongType(), instant, cast(day, _TIMESTAMP))


@function("months_between", display=with_defaults("months_between", None, None, "true"))
def _months_between(end: Expr, start: Expr, rounded: Expr = TRUE) -> Expr:
    instants = ensure(end, _TIMESTAMP), ensure(start, _TIMESTAMP)
    days = [cast(instant, _DATE) for instant in instants]
    # Every month counts as 31 days.
    template = (
        "((year({0}) - year({1})) * 12 + month({0}) - month({1}) + CASE"
        " WHEN day({0}) = day({1}) OR ({0} = last_day({0}) AND {1} = last_day({1})) THEN 0"
        " ELSE ((day({0}) - day({1})) * 86400 + {2} - {3})::DOUBLE / (31 * 86400) END)"
    )
    months = call("months_between", template, _DOUBLE, *days, *map(_since_midnight, instants, days))
    template = "CASE {1} WHEN true THEN floor({0} * 1e8 + 0.5) / 1e8 WHEN false THEN {0} END"
    return call("round", template, _DOUBLE, months, ensure(rounded, T.BooleanType()))


@function("next_day")
def _next_day(start: Expr, weekday: Expr) -> Expr:
    numbers = " ".join(
        f"WHEN upper({{1}}) IN {(name[:2].upper(), name[:3].upper(), name.upper())} THEN {number}"
        for number, name in enumerate(_WEEKDAYS, start=1)
    )
    unknown = logic.failure("ILLEGAL_DAY_OF_WEEK", "Name a day as in Mo, Mon or Monday.")
    wanted = f"CASE WHEN {{0}} IS NULL OR {{1}} IS NULL THEN NULL {numbers} ELSE {unknown} END"
    template = f"({{0}} + (({wanted} - isodow({{0}}) + 6) % 7 + 1)::INTEGER)"
    arguments = ensure(start, _DATE), ensure(weekday, _TEXT)
    return call("next_day", template, _DATE, *arguments, nullable=True, raises=True)


def _truncated(value: Expr, unit: str) -> Expr:
    down = f"date_trunc('{unit}', {{0}})"
    if value.type == _DATE:
        return call("trunc", f"{down}::DATE", _DATE, value)
    if unit not in _CLOCK_UNITS:
        return from_local(call("date_trunc", down, _WALL_CLOCK, to_local(value)))
    # Going back from the instant keeps apart the two hours that a clock shows twice.
    template = f"make_timestamp(epoch_us({{1}}) - epoch_us({{0}}) + epoch_us({down}))"
    return call("date_trunc", template, _TIMESTAMP, to_local(value), value)


def _truncated_by_name(value: Expr, name: Expr, units: Mapping[str, str]) -> Expr:
    """Null for a name that is not among `units`."""
    name = apply("lower", name)
    if isinstance(name, Literal):
        if name.value not in units:
            return Literal(None, value.type)
        return call(
            "nullable", "{0}", value.type, _truncated(value, units[name.value]), nullable=True
        )
    return logic.case(
        [
            (logic.equal(name, Literal(spelling, _TEXT)), _truncated(value, unit))
            for spelling, unit in units.items()
        ]
    )


@function("trunc")
def _trunc(day: Expr, unit: Expr) -> Expr:
    return _truncated_by_name(ensure(day, _DATE), unit, _DATE_UNITS)


@function("date_trunc")
def _date_trunc(unit: Expr, instant: Expr) -> Expr:
    return _truncated_by_name(ensure(instant, _TIMESTAMP), unit, _TIMESTAMP_UNITS)


def _zone(name: Expr) -> Expr:
    name = ensure(name, _TEXT)
    if isinstance(name, Literal):
        return name
    # DuckDB refuses `+05:30`, and drops the minutes of `UTC+05:30`.
    return call("zone", r"regexp_replace({0}, '^(?:UTC?)?([+-])', 'GMT\1')", _TEXT, name)


@function("from_utc_timestamp")
def _from_utc_timestamp(instant: Expr, zone: Expr) -> Expr:
    shifted = to_local(ensure(instant, _TIMESTAMP), _zone(zone))
    return call("from_utc_timestamp", "{0}", _TIMESTAMP, shifted)


@function("to_utc_timestamp")
def _to_utc_timestamp(instant: Expr, zone: Expr) -> Expr:
    as_shown = call("to_utc_timestamp", "{0}", _WALL_CLOCK, ensure(instant, _TIMESTAMP))
    return from_local(as_shown, _zone(zone))


@function("current_timestamp", "now")
def _current_timestamp() -> Expr:
    return NOW


@function("current_date", "curdate", display=with_defaults("current_date"))
def _current_date() -> Expr:
    return cast(_current_timestamp(), _DATE)
