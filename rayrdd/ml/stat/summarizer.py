"""Aggregates of a vector column, feature by feature."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rayrdd.errors import IllegalArgumentException, PySparkTypeError
from rayrdd.ml import columns
from rayrdd.ml.entries import Entries, invalid, wrong_size
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.stat.stored import Stored
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.udf import call_of
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.by_place import Statistic, by_place
from rayrdd_dataframe.analyzer.python_steps import Routine
from rayrdd_dataframe.data.nesting import offsets_of, split_lists
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions.registry import apply

# What the kernel computes for each feature, over the values that the vectors store.


def _times(one: Expr, other: Expr) -> Expr:
    return call("*", "({0} * {1})", columns.DOUBLE, one, other)


def _sum(value: Expr, weight: Expr) -> Expr:
    return apply("sum", _times(weight, value))


def _sum_of_sizes(value: Expr, weight: Expr) -> Expr:
    return _sum(apply("abs", value), weight)


def _sum_of_squares(value: Expr, weight: Expr) -> Expr:
    return _sum(_times(value, value), weight)


def _stored(value: Expr, _: Expr) -> Expr:
    return apply("count", value)


def _stored_weight(_: Expr, weight: Expr) -> Expr:
    return apply("sum", weight)


def _nonzeros(value: Expr, _: Expr) -> Expr:
    return apply("count_if", call("nonzero", "({0} <> 0)", T.BooleanType(), value))


def _least(value: Expr, _: Expr) -> Expr:
    return apply("min", value)


def _greatest(value: Expr, _: Expr) -> Expr:
    """A NaN is passed over, as it is by `_least`."""
    return apply("max", apply("nanvl", value, Literal(-np.inf, columns.DOUBLE)))


def _spread(value: Expr, weight: Expr) -> Expr:
    """The weighted sum of squared distances from the mean.

    The kernel has no weighted variance, and summed squares lose every digit far from zero. Its
    covariances do not, and this is n (cov(wx, x) - mean cov(w, x)).
    """
    covariances = (apply("covar_pop", one, value) for one in (_times(weight, value), weight))
    totals = _stored(value, weight), _sum(value, weight), _stored_weight(value, weight)
    template = "({2} * ({0} - {3} / {4} * {1}))"
    return call("spread", template, columns.DOUBLE, *covariances, *totals)


class _Rows(NamedTuple):
    """Of each group's rows that weigh something, repeated for each of its features."""

    number: Array
    weight: Array
    squared_weight: Array


def _variance(rows: _Rows, spread: Array, total: Array, stored: Array, weight: Array) -> Array:
    of_zeros = np.where(stored < rows.number, rows.weight - weight, 0)
    spread = spread + total**2 / np.where(stored, weight, 1) * of_zeros / rows.weight
    divisor = rows.weight - rows.squared_weight / rows.weight
    is_defined = (rows.number > 1) & (divisor > 0)
    return np.asarray(np.maximum(spread, 0) / np.where(is_defined, divisor, np.inf))


def _extreme(pick: np.ufunc, rows: _Rows, found: Array, stored: Array) -> Array:
    return np.where(stored < rows.number, pick(found, 0), found)


_OF_VARIANCE = _spread, _sum, _stored, _stored_weight
#: Each metric from the rows and from these statistics. "count" needs none.
_METRICS: dict[str, tuple[Callable[..., Array], Sequence[Statistic]]] = {
    "max": (partial(_extreme, np.maximum), [_greatest, _stored]),
    "mean": (lambda rows, total: total / rows.weight, [_sum]),
    "min": (partial(_extreme, np.minimum), [_least, _stored]),
    "normL1": (lambda _, total: total, [_sum_of_sizes]),
    "normL2": (lambda _, total: np.sqrt(total), [_sum_of_squares]),
    "numNonZeros": (lambda _, count: count, [_nonzeros]),
    "std": (lambda *parts: np.sqrt(_variance(*parts)), _OF_VARIANCE),
    "sum": (lambda _, total: total, [_sum]),
    "variance": (_variance, _OF_VARIANCE),
}


class SummaryBuilder:
    """Some metrics, as `Summarizer.metrics` gives them."""

    def __init__(self, metrics: Sequence[str]) -> None:
        if not metrics or not set(metrics) <= {"count", *_METRICS}:
            raise IllegalArgumentException(
                f"The metrics are count, {', '.join(_METRICS)}; not {list(metrics)}."
            )
        self._metrics = list(metrics)

    def summary(self, featuresCol: Column, weightCol: Column | None = None) -> Column:
        """An aggregate that gives a struct of the metrics. A row of no weight is left out."""
        weights = F.lit(1.0) if weightCol is None else weightCol
        if not (isinstance(featuresCol, Column) and isinstance(weights, Column)):
            raise PySparkTypeError("A summary takes Columns, not their names.")
        names = columns.name_of(featuresCol), columns.name_of(weights)
        vectors, weights = Stored.of(featuresCol), weights.cast(columns.DOUBLE)
        size, places, values, weight = (F.when(weights > 0, one) for one in (*vectors, weights))
        of_rows = F.struct(
            *(F.count(weight), F.sum(weight), F.sum(weight * weight), F.count(size)),
            *(F.min(size), F.max(size), F.min(weights)),
        )
        of_places = [
            _built("by_place", partial(by_place, one), places, values, weight)
            for one in _statistics_of(self._metrics)
        ]
        kind = T.StructType(
            T.StructField(one, T.LongType() if one == "count" else columns.VECTOR, False)
            for one in self._metrics
        )
        finish = columns.batched(partial(_finished, names, self._metrics), kind)
        name = f"aggregate_metrics({', '.join(names)})"
        return _built(name, _never_null, finish(of_rows, *of_places))


def _alone(metric: str, meaning: str) -> "staticmethod[..., Column]":
    def aggregate(col: Column, weightCol: Column | None = None) -> Column:
        summary = SummaryBuilder([metric]).summary(col, weightCol)
        return _built(f"{metric}({columns.name_of(col)})", _never_null, summary[metric])

    aggregate.__name__, aggregate.__doc__ = metric, meaning
    return staticmethod(aggregate)


class Summarizer:
    """Aggregates of vectors, for `select`, `agg` and `groupBy`. Each takes a column of weights too.

    >>> df.groupBy("site").agg(Summarizer.metrics("mean", "max").summary(df.readings))
    """

    count = _alone("count", "The number of rows.")
    max = _alone("max", "Each feature's greatest value.")
    mean = _alone("mean", "Each feature's mean.")
    min = _alone("min", "Each feature's least value.")
    normL1 = _alone("normL1", "Each feature's sum of absolute values.")
    normL2 = _alone("normL2", "The root of each feature's sum of squares.")
    numNonZeros = _alone("numNonZeros", "In how many rows each feature is not zero.")
    std = _alone("std", "The root of each feature's variance.")
    sum = _alone("sum", "Each feature's sum.")
    variance = _alone("variance", "The unbiased estimate of each feature's variance.")

    @staticmethod
    def metrics(*metrics: str) -> SummaryBuilder:
        """Several of the metrics, which have the names of the other methods."""
        return SummaryBuilder(metrics)


def _statistics_of(metrics: Sequence[str]) -> list[Statistic]:
    needed = (one for name in metrics if name != "count" for one in _METRICS[name][1])
    return list(dict.fromkeys(needed))


def _built(name: str, build: Callable[..., Expr], *inputs: Column) -> Column:
    """The column that `build` makes of typed expressions. `name` shows wherever it is used."""
    function = Routine("summary", lambda arguments, _: build(*arguments), 0, None, lambda: name)
    return call_of(function, [one._node for one in inputs], {})


def _never_null(value: Expr) -> Expr:
    return call("never_null", "{0}", value.type, value, nullable=False)


def _finished(
    names: tuple[str, str], metrics: list[str], of_rows: pa.Array, *of_places: pa.Array
) -> pa.Array:
    fields = (one.fill_null(0).to_numpy() for one in of_rows.flatten())
    count, weight, squared_weight, present, sizes, largest, lightest = fields
    if not np.isfinite(weight).all() or (lightest < 0).any():
        raise invalid(names[1], "holds a weight that is negative or not finite")
    if (present < count).any():
        raise invalid(names[0], "holds a null")
    for at in np.flatnonzero(sizes != largest)[:1]:
        raise wrong_size(names[0], sizes[at], largest[at])
    if of_places and not count.all():
        raise invalid(names[0], "has no row that weighs anything, in one group or in all")
    offsets = offsets_of(sizes).to_numpy()
    rows = _Rows(*(np.repeat(one, sizes) for one in (count, weight, squared_weight)))
    found = dict(zip(_statistics_of(metrics), (_in_place(one, offsets) for one in of_places)))

    def column(metric: str) -> pa.Array:
        if metric == "count":
            return pa.array(count)
        formula, statistics = _METRICS[metric]
        with np.errstate(invalid="ignore"):
            values = formula(rows, *(found[one] for one in statistics))
        return Entries("", np.ones(len(sizes), bool), sizes, offsets, values, sizes[:0]).column()

    return pa.StructArray.from_arrays(list(map(column, metrics)), metrics)


def _in_place(groups: pa.Array, offsets: Array) -> Array:
    """Every group's statistic of every feature, end to end. It is 0 where nothing was stored."""
    ends, pairs = split_lists(groups)
    places, numbers = pairs.flatten().to_numpy().reshape(-1, 2).T
    values = np.zeros(offsets[-1])
    values[np.repeat(offsets[:-1], np.diff(ends)) + places.astype(np.intp)] = numbers
    return values
