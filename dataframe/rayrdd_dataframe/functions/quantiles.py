"""Medians and percentiles."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.expressions import Aggregate, Expr, Literal, SortKey, call
from rayrdd_dataframe.functions import options, within_group
from rayrdd_dataframe.functions.arrays import make_array
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.casts_of_numbers import saturated
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.collectors import values_of
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import WithinGroup, function
from rayrdd_dataframe.functions.structs import field_sql, make_struct
from rayrdd_dataframe.functions.templates import native
from rayrdd_dataframe.functions.totals import count, whole

_DOUBLE, _LONG = T.DoubleType(), T.LongType()
_DOUBLES = T.ArrayType(_DOUBLE, containsNull=False)
_INTERVALS = (T.DayTimeIntervalType, T.YearMonthIntervalType)
#: Whatever lies on a line: numbers, times and intervals.
MEASURABLE = (T.NumericType, T.DateType, T.TimestampType, T.TimestampNTZType, *_INTERVALS)
_ONCE = Literal(1, T.IntegerType())
_DEFAULT_ACCURACY = Literal(10_000, T.IntegerType())


@function("median")
def _median(value: Expr) -> Expr:
    return _percentile(value, Literal(0.5, _DOUBLE))


@function("percentile", display=lambda value, at, times="1": f"percentile({value}, {at}, {times})")
def _percentile(value: Expr, percentage: Expr, frequency: Expr = _ONCE) -> Expr:
    frequency = whole(frequency)
    if frequency == _ONCE:
        return _among_doubles(value, lambda one: _quantile("quantile_cont", one, percentage))
    return _among_doubles(value, lambda one: _weighted(one, cast(frequency, _LONG), percentage))


def _register_inverse(name: str, primitive: str) -> None:
    def ordered(keys: Sequence[SortKey], distinct: bool, *arguments: Expr) -> Expr:
        if len(arguments) != 1:
            raise AnalysisException(
                f"`{name}` takes one percentage.", "WRONG_NUM_ARGS.WITHOUT_SUGGESTION"
            )

        value, ascending = within_group.only_key(name, keys, distinct)
        return _among_doubles(value, lambda one: _quantile(primitive, one, arguments[0], ascending))

    def display(_: str, keys: Sequence[str], *arguments: str) -> str:
        clause = within_group.clause(*within_group.read_key(keys[0]))
        return f"{name}({', '.join(arguments)}) {clause}"

    @function(name, ordered=WithinGroup(ordered, display))
    def unordered(_percentage: Expr) -> Expr:
        raise within_group.missing(name)


_register_inverse("percentile_cont", "quantile_cont")
_register_inverse("percentile_disc", "quantile_disc")


def _register_nearest_rank(name: str) -> None:
    @function(
        name, display=lambda value, at, accuracy="10000": f"{name}({value}, {at}, {accuracy})"
    )
    def nearest_rank(value: Expr, percentage: Expr, accuracy: Expr = _DEFAULT_ACCURACY) -> Expr:
        # An exact answer meets any.
        options.whole_number(accuracy, "accuracy", least=1, most=2**31 - 1)
        return _quantile("quantile_disc", ensure(value, MEASURABLE), percentage)


_register_nearest_rank("percentile_approx")
_register_nearest_rank("approx_percentile")


def _among_doubles(value: Expr, find: Callable[[Expr], Expr]) -> Expr:
    """What `find` picks from the values as doubles. Intervals then become intervals again."""
    value = ensure(value, (T.NumericType, *_INTERVALS))
    if not isinstance(value.type, _INTERVALS):
        return find(cast(value, _DOUBLE))
    unit = _LONG if isinstance(value.type, T.DayTimeIntervalType) else T.IntegerType()
    found = find(native(value, _DOUBLE))
    kind: T.DataType = value.type
    template = saturated("trunc({0})", unit)
    if isinstance(found.type, T.ArrayType):
        template = f"list_transform({{0}}, lambda item: {template.format('item')})"
        kind = T.ArrayType(kind, containsNull=False)
    return call("cast", template, kind, found)


def _fractions(percentage: Expr) -> list[float]:
    if not isinstance(percentage.type, T.ArrayType):
        return [options.fraction(ensure(percentage, _DOUBLE), "percentage")]
    if percentage.type.containsNull:
        raise mismatch("the array of percentages cannot hold nulls.")
    listed = options.constant(ensure(percentage, _DOUBLES), "percentage")
    return [options.fraction(Literal(one, _DOUBLE), "percentage") for one in listed]


def _quantile(primitive: str, value: Expr, percentage: Expr, ascending: bool = True) -> Expr:
    fractions = _fractions(percentage)
    if not ascending:  # DuckDB counts from the top if any fraction is negative.
        fractions = [-one for one in fractions] if any(fractions) else [1.0] * len(fractions)
    # Adding zero drops the sign of -0.0, which the kernel would be given as a column.
    points = [Literal(one + 0.0, _DOUBLE) for one in fractions]
    if not isinstance(percentage.type, T.ArrayType):
        return Aggregate(primitive, (value, *points), value.type)
    kind = T.ArrayType(value.type, containsNull=False)
    if points:
        return Aggregate(primitive, (value, make_array(points)), kind)
    # No percentages give null, which must still be an aggregate.
    return call(
        "null", f"if({{0}} < 0, []::{duckdb_type(kind)}, NULL)", kind, count(value), nullable=True
    )


def _weighted(value: Expr, weight: Expr, percentage: Expr) -> Expr:
    pair = make_struct(["value", "weight"], [value, weight])
    counts = call("counts", "({0} IS NOT NULL AND {1} <> 0)", T.BooleanType(), value, weight)
    pairs = replace(values_of(pair), filter=counts)
    columns = [
        call(
            "column",
            f"list_transform(list_sort({{0}}), lambda pair: {field_sql('pair', at)})",
            T.ArrayType(one.type),
            pairs,
        )
        for at, one in enumerate((value, weight))
    ]
    points = cast(make_array([Literal(one, _DOUBLE) for one in _fractions(percentage)]), _DOUBLES)
    found = per_row(_weighted_percentiles, _DOUBLES, *columns, points, raises=True)
    is_array = isinstance(percentage.type, T.ArrayType)
    return found if is_array else call("only", "({0})[1]", _DOUBLE, found)


def _weighted_percentiles(
    values: list[float], weights: list[int], fractions: list[float]
) -> list[float] | None:
    if min(weights) < 0:
        raise ValueError(
            f"[NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION] A frequency is {min(weights)}."
        )
    ends, found = list(accumulate(weights)), []
    for fraction in fractions:
        place = (ends[-1] - 1) * fraction
        below, above = math.floor(place), math.ceil(place)
        low, high = (values[bisect_right(ends, at, hi=len(ends) - 1)] for at in (below, above))
        found.append(low if low == high else low + (place - below) * (high - low))
    return found or None
