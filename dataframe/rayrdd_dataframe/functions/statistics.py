"""Aggregates that describe a distribution: spread, shape, correlation and quantiles."""

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import FALSE, Aggregate, Call, Expr, Literal, call
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.arrays import make_array
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.nested_order import ordering_key_sql
from rayrdd_dataframe.functions.registry import function
from rayrdd_dataframe.functions.summaries import values_of

_DOUBLE = T.DoubleType()
_INTERVALS = (T.DayTimeIntervalType, T.YearMonthIntervalType)
_RANKABLE = (T.NumericType, T.DateType, T.TimestampType, T.TimestampNTZType, *_INTERVALS)
_ONCE = Literal(1, T.IntegerType())
_DEFAULT_ACCURACY = Literal(10_000, T.IntegerType())


def _moment(primitive: str, *values: Expr) -> Aggregate:
    """These have no merge: sums of powers would merge, but they lose every digit far from zero."""
    return Aggregate(primitive, tuple(ensure(value, _DOUBLE) for value in values), _DOUBLE)


def _register_spread(variances: str, deviations: str, primitive: str) -> None:
    function(*variances.split())(lambda value: _moment(primitive, value))
    function(*deviations.split())(
        lambda value: call("sqrt", "sqrt({0})", _DOUBLE, _moment(primitive, value))
    )


_register_spread("variance var_samp", "stddev stddev_samp std", "var_samp")
_register_spread("var_pop", "stddev_pop", "var_pop")


@function("covar_samp")
def _covar_samp(left: Expr, right: Expr) -> Expr:
    return _moment("covar_samp", left, right)


@function("covar_pop")
def _covar_pop(left: Expr, right: Expr) -> Expr:
    return _moment("covar_pop", left, right)


@function("corr")
def _corr(left: Expr, right: Expr) -> Expr:
    # Where a column does not vary, DuckDB's own `corr` is NaN and Spark's is null.
    sums = [_moment(name, left, right) for name in ("regr_sxy", "regr_sxx", "regr_syy")]
    return call("corr", "({0} / nullif(sqrt({1} * {2}), 0))", _DOUBLE, *sums)


@function("skewness")
def _skewness(value: Expr) -> Expr:
    return _shape("skewness", value, 3, "sqrt(len({0})) * higher / sqrt(m2 * m2 * m2)")


@function("kurtosis")
def _kurtosis(value: Expr) -> Expr:
    return _shape("kurtosis", value, 4, "len({0}) * higher / (m2 * m2) - 3")


def _shape(name: str, value: Expr, order: int, formula: str) -> Expr:
    """`formula`, of the sums of the deviations' squares, `m2`, and `order`th powers, `higher`.

    DuckDB's own functions use sums of raw powers, which cancel, so this centres the values first.
    """
    # Measured from one of the values, equal values deviate by exactly zero.
    shifted = "list_transform({0}, lambda item: item - list_extract({0}, 1))"
    deviations = call("shift", shifted, T.ArrayType(_DOUBLE), values_of(ensure(value, _DOUBLE)))
    m2, higher = (
        f"list_sum(list_transform({{0}}, lambda item: pow(item - centre, {power})))"
        for power in (2, order)
    )
    result = f"invoke(lambda m2, higher: CASE WHEN m2 <> 0 THEN {formula} END, {m2}, {higher})"
    return call(name, f"invoke(lambda centre: {result}, list_avg({{0}}))", _DOUBLE, deviations)


@function("median")
def _median(value: Expr) -> Expr:
    return _percentile(value, Literal(0.5, _DOUBLE))


@function("percentile", display=lambda value, at, times="1": f"percentile({value}, {at}, {times})")
def _percentile(value: Expr, percentage: Expr, frequency: Expr = _ONCE) -> Expr:
    if frequency.references or options.whole_number(frequency, "frequency") != 1:
        raise unsupported("A frequency in `percentile`", "Repeat the rows instead.")
    if isinstance(value.type, _INTERVALS):
        raise unsupported("An interpolated percentile of intervals", "Use `percentile_approx`.")
    return _quantile("quantile_cont", cast(ensure(value, T.NumericType), _DOUBLE), percentage)


def _register_nearest_rank(name: str) -> None:
    @function(
        name, display=lambda value, at, accuracy="10000": f"{name}({value}, {at}, {accuracy})"
    )
    def nearest_rank(value: Expr, percentage: Expr, accuracy: Expr = _DEFAULT_ACCURACY) -> Expr:
        options.whole_number(accuracy, "accuracy", least=1)  # An exact answer meets any.
        return _quantile("quantile_disc", ensure(value, _RANKABLE), percentage)


_register_nearest_rank("percentile_approx")
_register_nearest_rank("approx_percentile")


def _quantile(primitive: str, value: Expr, percentage: Expr) -> Expr:
    def point(one: Expr) -> Expr:
        return Literal(options.fraction(one, "percentage"), _DOUBLE)

    if not isinstance(percentage, Call) or percentage.name != "array":
        return Aggregate(primitive, (value, point(percentage)), value.type)
    if not percentage.arguments:
        raise unsupported("An empty array of percentages")
    points = make_array([point(one) for one in percentage.arguments])
    return Aggregate(primitive, (value, points), T.ArrayType(value.type, containsNull=False))


def _mode_name(value: str, deterministic: str = "false") -> str:
    ordered = f"mode() WITHIN GROUP (ORDER BY {value} DESC)"
    return ordered if deterministic == "true" else f"mode({value})"


@function("mode", display=_mode_name)
def _mode(value: Expr, deterministic: Expr = FALSE) -> Expr:
    if not options.flag(deterministic, "deterministic"):
        return Aggregate("mode", (value,), value.type)
    if ordering_key_sql("item", value.type) != "item":
        raise unsupported("A deterministic `mode` of nested values that may hold nulls")
    # Of equally frequent values DuckDB takes the first, which sorting makes the least.
    return call("mode", "list_mode(list_sort({0}))", value.type, values_of(value))
