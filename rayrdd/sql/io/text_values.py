"""Columns of text to typed values and back, by the same casts as queries use."""

import datetime
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.data.localtime import python_zone
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import ArrowFunction, Attribute, Call
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.kernel import connection, rendering
from rayrdd_dataframe.types.atomic import MAX_PRECISION

_NUMBER = r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_DATE = r"\d{4}-\d\d?-\d\d?"
_TIMESTAMP = rf"{_DATE}([ T]\d\d?:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)?)?"
# Casts accept more than a file's reader should: `5D` as a number, `1` as true, `2020` as a date.
_SPELLINGS: list[tuple[type[T.DataType] | tuple[type[T.DataType], ...], str]] = [
    (T.IntegralType, r"[+-]?\d+"),
    (T.DecimalType, rf"[+-]?{_NUMBER}"),
    (T.FractionalType, rf"[+-]?({_NUMBER}|NaN|Inf|Infinity)"),
    (T.BooleanType, r"(?i:true|false)"),
    ((T.DateType, T.TimestampType, T.TimestampNTZType), _TIMESTAMP),
]
_NUMBER_WIDTHS = (T.IntegerType, T.LongType, T.DecimalType, T.DoubleType)


def check_flat(field: T.StructField, place: str) -> None:
    """Raise unless the field's values can be read from text."""
    if not isinstance(field.dataType, T.StringType | T.NullType) and not _spelling(field.dataType):
        raise unsupported(f"the {field.dataType.simpleString()} column `{field.name}` in {place}")


def parse(texts: pa.Array, kind: T.DataType, zone: str) -> pa.Array:
    """Physical values, which are null where the text is no value of `kind`."""
    if isinstance(kind, T.StringType):
        return texts
    if not (spelling := _spelling(kind)):
        return pa.nulls(len(texts), arrow_type(kind))
    well_spelled = pc.if_else(_matches(texts, rf"\s*{spelling}\s*"), texts, None)
    return _cast(well_spelled, T.StringType(), kind, zone)


def first_lost(texts: pa.Array, values: pa.Array) -> int | None:
    """The position of the first text that `parse` could not read."""
    if values.null_count == texts.null_count:
        return None
    index: int = pc.index(pc.and_(texts.is_valid(), values.is_null()), True).as_py()
    return index


def infer(texts: pa.Array, zone: str) -> T.DataType:
    """The narrowest type that holds all these texts. Numbers with leading zeros are codes."""
    texts = texts.drop_null()
    if not len(texts):
        return T.NullType()
    candidates: list[T.DataType] = [T.TimestampType()]
    if _all_match(texts, "(?i:true|false)"):
        return T.BooleanType()
    if _all_match(texts, r"\d{4}-\d\d-\d\d"):
        candidates = [T.DateType()]
    elif _all_match(texts, rf"\s*{_spelling(T.DoubleType())}\s*"):
        if pc.any(_matches(texts, r"\s*[+-]?0\d.*")).as_py():
            return T.StringType()
        if not _all_match(texts, r"[+-]?\d+"):
            return T.DoubleType()
        digits = pc.max(pc.utf8_length(pc.utf8_ltrim(texts, "+-"))).as_py()
        candidates = [T.IntegerType(), T.LongType()]
        candidates += [T.DecimalType(digits, 0)] if digits <= MAX_PRECISION else []
    fitting = (kind for kind in candidates if not parse(texts, kind, zone).null_count)
    return next(fitting, T.StringType())


def wider(left: T.DataType, right: T.DataType) -> T.DataType:
    """The type that holds the texts of two inferred flat types."""
    if left == right or isinstance(right, T.NullType):
        return left
    if isinstance(left, T.NullType):
        return right
    kinds = {type(left), type(right)}
    if kinds == {T.DateType, T.TimestampType}:
        return T.TimestampType()
    if not kinds.issubset(_NUMBER_WIDTHS):
        return T.StringType()
    if T.DoubleType in kinds:
        return T.DoubleType()
    digits = [kind.precision for kind in (left, right) if isinstance(kind, T.DecimalType)]
    return T.DecimalType(max(digits), 0) if digits else T.LongType()


def as_text(values: pa.Array, kind: T.DataType, zone: str) -> pa.Array:
    """Values as a cast to string shows them."""
    return values if isinstance(kind, T.StringType) else _cast(values, kind, T.StringType(), zone)


def as_file_text(values: pa.Array, kind: T.DataType, zone: str) -> list[str | None]:
    """Values as CSV and JSON files spell them: timestamps in ISO 8601, with every digit."""
    if not isinstance(kind, T.TimestampType | T.TimestampNTZType):
        texts: list[str | None] = as_text(values, kind, zone).to_pylist()
        return texts
    moments = values.to_pylist()
    if isinstance(kind, T.TimestampType):
        clock = python_zone(zone)
        moments = [one and one.replace(tzinfo=datetime.UTC).astimezone(clock) for one in moments]
    return [one and _iso(one) for one in moments]


def _iso(moment: datetime.datetime) -> str:
    digits = "microseconds" if moment.microsecond % 1000 else "milliseconds"
    return moment.isoformat(timespec=digits).replace("+00:00", "Z")


def _spelling(kind: T.DataType) -> str | None:
    return next((pattern for family, pattern in _SPELLINGS if isinstance(kind, family)), None)


def _matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")


def _all_match(texts: pa.Array, pattern: str) -> bool:
    return all(pc.all(_matches(some, pattern)).as_py() for some in (texts[:1], texts))


def _cast(values: pa.Array, source: T.DataType, target: T.DataType, zone: str) -> pa.Array:
    if values.null_count == len(values):
        return pa.nulls(len(values), arrow_type(target))
    name, sql, functions = _compiled_cast(source, target, zone)
    for function in functions:
        connection.register(function)
    with connection.cursor() as cursor:
        cursor.register("uncast", pa.table({name: values}))
        result = cursor.sql(f"SELECT {sql} FROM uncast").to_arrow_table()
    return result.column(0).combine_chunks().cast(arrow_type(target))


@lru_cache(maxsize=256)
def _compiled_cast(
    source: T.DataType, target: T.DataType, zone: str
) -> tuple[str, str, list[ArrowFunction]]:
    """The name of the input column, the SQL, and the Python functions that the SQL calls."""
    value = Attribute("value", source)
    with settings.compiling(settings.Settings(time_zone=zone)):
        converted = cast(value, target, lenient=True)
        calls = (one for one in converted.walk() if isinstance(one, Call))
        functions = [function for one in calls for function in one.needs]
        return rendering.column(value), rendering.render(converted), functions
