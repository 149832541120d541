"""Aggregates that describe a distribution by its moments: spread, shape and regression."""

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Aggregate, Expr, call
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.collectors import values_of
from rayrdd_dataframe.functions.registry import apply, function

_DOUBLE = T.DoubleType()

# A partial result is a count, two means, and the sum of the products of the deviations from them.
# Sums of raw powers would be simpler to merge, but they lose every digit far from zero.
_POOLED = (
    "list_reduce(list({0}) FILTER (WHERE {0}[1] > 0), lambda a, b: ["
    "a[1] + b[1], "
    "a[2] + (b[2] - a[2]) * b[1] / (a[1] + b[1]), "
    "a[3] + (b[3] - a[3]) * b[1] / (a[1] + b[1]), "
    "a[4] + b[4] + (b[2] - a[2]) * (b[3] - a[3]) * a[1] * b[1] / (a[1] + b[1])])"
)
# DuckDB's names for those four numbers.
_OF_ONE = ("count", "mean", "mean", "dsquared")
_OF_TWO = ("count", "meanx", "meany", "co_moment")
_SAMPLE, _POPULATION, _WHOLE = "nullif(pooled[1] - 1, 0)", "pooled[1]", "1"
#: For each primitive: the field that holds those numbers, if any; their names; and the divisor.
_PRIMITIVES = {
    "var_samp": (None, _OF_ONE, _SAMPLE),
    "var_pop": (None, _OF_ONE, _POPULATION),
    "covar_samp": (None, _OF_TWO, _SAMPLE),
    "covar_pop": (None, _OF_TWO, _POPULATION),
    "regr_sxx": ("var_pop", _OF_ONE, _WHOLE),
    "regr_syy": ("var_pop", _OF_ONE, _WHOLE),
    "regr_sxy": ("cov_pop", _OF_TWO, _WHOLE),
}


def _state(names: tuple[str, ...], holder: str | None = None) -> str:
    """SQL for these numbers of the running state `{0}`, as an array."""
    kind = f"STRUCT({', '.join(f'{name} DOUBLE' for name in dict.fromkeys(names))})"
    fields = f"CAST({{0}} AS STRUCT({holder} {kind})).{holder}" if holder else f"{{0}}::{kind}"
    return f"invoke(lambda state: [{', '.join(f'state.{name}' for name in names)}], {fields})"


def _moment(primitive: str, *values: Expr) -> Aggregate:
    holder, names, divisor = _PRIMITIVES[primitive]
    merge = f"invoke(lambda pooled: pooled[4] / {divisor}, {_POOLED})"
    state = _state(names, holder)
    return Aggregate(primitive, _doubles(*values), _DOUBLE, merge=merge, state=state, pool=_POOLED)


def _mean(primitive: str, y: Expr, x: Expr) -> Aggregate:
    merge = "sum({0}[1]) / nullif(sum({0}[2]), 0)"
    state, pool = _state(("sum", "count")), "[sum({0}[1]), sum({0}[2])]"
    return Aggregate(primitive, _doubles(y, x), _DOUBLE, merge=merge, state=state, pool=pool)


def _doubles(*values: Expr) -> tuple[Expr, ...]:
    return tuple(ensure(value, _DOUBLE) for value in values)


def _unless_infinite(spread: Expr, value: Expr) -> Expr:
    """DuckDB gives a lone NaN or infinity a spread of zero, where Spark gives NaN."""
    greatest = apply("max", ensure(value, _DOUBLE))
    return call("spread", "({0} + 0 * {1})", _DOUBLE, spread, greatest)


def _root(value: Expr) -> Expr:
    return call("sqrt", "sqrt({0})", _DOUBLE, value)


@function("var_pop")
def _var_pop(value: Expr) -> Expr:
    return _unless_infinite(_moment("var_pop", value), value)


function("stddev_pop")(lambda value: _root(_var_pop(value)))
function("var_samp", "variance")(lambda value: _moment("var_samp", value))
function("stddev_samp", "stddev", "std")(lambda value: _root(_moment("var_samp", value)))
function("covar_samp")(lambda left, right: _moment("covar_samp", left, right))
function("covar_pop")(lambda left, right: _moment("covar_pop", left, right))


@function("corr")
def _corr(left: Expr, right: Expr) -> Expr:
    # Where a column does not vary, DuckDB's own `corr` is NaN.
    sums = [_moment(name, left, right) for name in ("regr_sxy", "regr_sxx", "regr_syy")]
    return call("corr", "({0} / nullif(sqrt({1} * {2}), 0))", _DOUBLE, *sums)


def _paired(value: Expr, other: Expr) -> Expr:
    """`value` as a number, in the rows where `other` is one too."""
    value, other = ensure(value, T.NumericType), ensure(other, T.NumericType)
    return logic.case([(logic.is_not_null(other), value)])


def _sum_of_squares(value: Expr) -> Expr:
    return _unless_infinite(_moment("regr_sxx", value, value), value)


function("regr_count")(lambda y, x: apply("count", *(ensure(v, T.NumericType) for v in (y, x))))
function("regr_avgx")(lambda y, x: apply("avg", _paired(x, y)))
function("regr_avgy")(lambda y, x: apply("avg", _paired(y, x)))
function("regr_sxx")(lambda y, x: _sum_of_squares(_paired(*_doubles(x, y))))
function("regr_syy")(lambda y, x: _sum_of_squares(_paired(*_doubles(y, x))))
function("regr_sxy")(lambda y, x: _moment("regr_sxy", y, x))


def _sums_of_products(y: Expr, x: Expr) -> tuple[Expr, Expr, Expr]:
    """Of the deviations: `x` by `y`, `x` by `x`, and `y` by `y`."""
    y, x = _doubles(y, x)
    across = _unless_infinite(_moment("regr_sxx", y, x), _paired(x, y))
    return (
        _moment("regr_sxy", y, x),
        across,
        _unless_infinite(_moment("regr_syy", y, x), _paired(y, x)),
    )


@function("regr_slope")
def _regr_slope(y: Expr, x: Expr) -> Expr:
    products, squares, _ = _sums_of_products(y, x)
    return call("regr_slope", "({0} / nullif({1}, 0))", _DOUBLE, products, squares)


@function("regr_intercept")
def _regr_intercept(y: Expr, x: Expr) -> Expr:
    parts = _mean("regr_avgy", y, x), _regr_slope(y, x), _mean("regr_avgx", y, x)
    return call("regr_intercept", "({0} - {1} * {2})", _DOUBLE, *parts)


@function("regr_r2")
def _regr_r2(y: Expr, x: Expr) -> Expr:
    explained = "pow({0} / sqrt({1} * {2}), 2)"
    template = f"CASE WHEN {{1}} = 0 THEN NULL WHEN {{2}} = 0 THEN 1 ELSE {explained} END"
    return call("regr_r2", template, _DOUBLE, *_sums_of_products(y, x))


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
    kind, values = T.ArrayType(_DOUBLE), values_of(ensure(value, _DOUBLE))
    # Measured from one of the values, equal values deviate by exactly zero.
    shift = "invoke(lambda origin: list_transform({0}, lambda item: item - origin), {0}[1])"
    # The result does not depend on scale, and without a division whole numbers stay exact.
    centred = "list_transform({0}, lambda item: item * size - total)"
    centre = f"invoke(lambda size, total: {centred}, len({{0}}), list_sum({{0}}))"
    deviations = call("centre", centre, kind, call("shift", shift, kind, values))
    m2, higher = (
        f"list_sum(list_transform({{0}}, lambda item: {' * '.join(['item'] * power)}))"
        for power in (2, order)
    )
    result = f"invoke(lambda m2, higher: CASE WHEN m2 <> 0 THEN {formula} END, {m2}, {higher})"
    return call(name, result, _DOUBLE, deviations)
