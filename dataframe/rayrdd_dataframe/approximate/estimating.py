"""The query that a question becomes on a sample, and the estimates that are made of its result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.approximate import intervals
from rayrdd_dataframe.approximate.intervals import Intervals, Numbers, Standard
from rayrdd_dataframe.approximate.nodes import Measure, Question
from rayrdd_dataframe.builtin_sources import Values
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.expressions import Attribute, Expr, Literal, call
from rayrdd_dataframe.functions.arrays import make_array
from rayrdd_dataframe.functions.collectors import values_of
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.functions.structs import make_struct
from rayrdd_dataframe.functions.templates import checked
from rayrdd_dataframe.plan import Extend, GroupBy, Item, Plan, Project, named, passing, scan
from rayrdd_dataframe.sources import Source

Run = Callable[[Plan, Sequence[Attribute]], Any]
"""Gives those columns of a plan as a physical Arrow table."""
Hold = Callable[[Any, T.StructType], Source]
"""Gives a source of a physical Arrow table."""

_DOUBLE = T.DoubleType()
# The sums of a measure, each as the power of w(w - 1) in it, with 0 for w alone, and that of x.
_POWERS = {
    "count": [(0, 0), (1, 0), (2, 0)],
    "sum": [(0, 0), (0, 1), (1, 2), (2, 4)],
    "avg": [(0, 0), (0, 1), *((1, k) for k in range(3)), *((2, k) for k in range(5))],
}
_MOST_WRITTEN_CELLS = 500
_WRITTEN_TYPES = (T.NumericType, T.StringType, T.BooleanType)


class _Factors(NamedTuple):
    """x, w and w(w - 1). All are null for a row that does not count."""

    value: Attribute
    weight: Attribute
    excess: Attribute


class Estimates:
    """A question's answer from `rows`, which stand for the grouping's input with a `weight` each.

    A group is open if it has a row that was drawn by chance. With `has_whole_strata`, the others'
    exact aggregates are computed too, since the sample may turn out to hold all of their rows.
    """

    def __init__(
        self,
        question: Question,
        rows: Plan,
        weight: Attribute,
        has_whole_strata: bool,
        standards: Sequence[Standard],
        run: Run,
    ) -> None:
        self._question = question
        grouping, measures = question.grouping, question.measures
        factors: dict[Expr, _Factors] = {}
        for value in dict.fromkeys(one.value for one in measures):
            rows, factors[value] = _with_factors(rows, value, weight)
        parts = [_parts(one, factors[one.value]) for one in measures]
        sums = {one: named(one) for own in parts for one in own}
        heaviest = named(apply("max", weight))
        grouped = GroupBy(rows, grouping.keys, (*grouping.aggregates, heaviest, *sums.values()))
        self._keys = [column for column, _ in grouping.keys]
        exact = [named(one.exact) for one in measures if has_whole_strata]
        self._exact = [column for column, _ in exact]
        wanted = [*self._keys, *self._exact, heaviest[0], *(one for one, _ in sums.values())]
        self._columns = dict(zip(wanted, run(Extend(grouped, tuple(exact)), wanted).columns))

        self._is_open = _numbers(self._columns[heaviest[0]]) > 1
        self._intervals: list[list[Intervals]] = []
        self._is_null = []
        for measure, own, standard in zip(measures, parts, standards):
            columns = [self._columns[sums[one][0]] for one in own]
            found = _intervals(measure, columns, standard)
            if question.is_compound:  # Around zero, a quotient's ends are not at its operands'.
                found = [one.only(one.low * one.high > 0) for one in found]
            self._intervals.append(found)
            self._is_null.append(columns[0].is_null().to_numpy() & (measure.kind != "count"))

    @property
    def open_groups(self) -> int:
        return int(self._is_open.sum())

    @property
    def closed_groups(self) -> int:
        return len(self._is_open) - self.open_groups

    @property
    def knows_closed_groups(self) -> bool:
        return bool(self._exact) or not self.closed_groups

    @property
    def largest_error(self) -> float:
        """Among the open groups, relative to the estimate. NaN if one of them has no interval."""
        errors = [one.relative_errors()[self._is_open] for own in self._intervals for one in own]
        return float(np.max(errors, initial=0))

    def plan(self, closed_are_whole: bool, hold: Hold) -> Plan:
        """What takes the place of the `Estimate` node."""
        columns = {key: self._columns[key] for key in self._keys}

        def added(values: Any, kind: T.DataType) -> Attribute:
            columns[column := Attribute("estimated", kind)] = values
            return column

        items: list[Item] = []
        for measure, found, is_null in zip(self._question.measures, self._intervals, self._is_null):
            for at, column in enumerate(measure.columns):
                masks = [np.isnan(one[at]) if at else is_null for one in found]
                arrays = [pa.array(one[at], mask=mask) for one, mask in zip(found, masks)]
                items.append((column, _typed([added(one, _DOUBLE) for one in arrays], column.type)))
        if closed_are_whole and self.closed_groups:
            is_open = added(pa.array(self._is_open), T.BooleanType())
            exact = [added(self._columns[one], one.type) for one in self._exact]
            items = [
                (column, logic.case([(is_open, value)], exact[at // 3]))
                for at, (column, value) in enumerate(items)
            ]
        stored = replace(scan(_source(columns, hold)), attributes=tuple(columns))
        return Project(stored, (*passing(self._keys), *items))


def _with_factors(rows: Plan, value: Expr, weight: Expr) -> tuple[Plan, _Factors]:
    column = named(value)
    own = named(logic.case([(logic.is_not_null(column[0]), weight)]) if value.nullable else weight)
    excess = named(call("*", "({0} * ({1} - 1))", _DOUBLE, own[0], weight))
    for item in column, own, excess:
        rows = Extend(rows, (item,))
    return rows, _Factors(column[0], own[0], excess[0])


def _parts(measure: Measure, factors: _Factors) -> list[Expr]:
    """The aggregates that the measure's intervals are made from. The first is null for no rows."""
    value, weight, excess = factors
    if measure.kind == "quantile":
        pairs = values_of(make_struct(["value", "weight"], [value, weight]))
        return [replace(pairs, filter=logic.is_not_null(value))]
    terms = (([excess] * j or [weight]) + [value] * k for j, k in _POWERS[measure.kind])
    return [
        apply("sum", call("*", f"({logic.placeholders(len(term), ' * ')})", _DOUBLE, *term))
        for term in terms
    ]


def _intervals(measure: Measure, parts: Sequence[Any], standard: Standard) -> list[Intervals]:
    if measure.kind == "quantile":
        return _quantiles(parts[0].combine_chunks(), measure.fractions, standard.critical)
    count, *sums = map(_numbers, parts)
    if measure.kind == "avg":
        found = intervals.of_mean(count, sums[0], sums[1:4], sums[4:], standard)
    else:
        total = np.nan_to_num(count) if measure.kind == "count" else sums[0]
        found = intervals.around(total, sums[-2], sums[-1], standard)
    kind = measure.estimate.type
    if isinstance(kind, T.DecimalType):
        return [found.in_steps_of(10.0**-kind.scale)]
    return [found.in_steps_of(1) if isinstance(kind, T.IntegralType) else found]


def _quantiles(groups: Any, fractions: Sequence[float], critical: float) -> list[Intervals]:
    found = np.full((len(fractions), 3, len(groups)), np.nan)
    for at, group in enumerate(groups):
        if group.is_valid:
            values, weights = (one.to_numpy() for one in group.values.flatten())
            order = np.argsort(values)
            for ends, fraction in zip(found, fractions):
                ends[:, at] = intervals.of_quantile(
                    values[order], weights[order], fraction, critical
                )
    return [Intervals(*ends).only(np.isfinite(ends).all(axis=0)) for ends in found]


def _numbers(column: Any) -> Numbers:
    """With NaN for null."""
    return np.asarray(column.to_numpy(), np.float64)


def _typed(doubles: Sequence[Attribute], kind: T.DataType) -> Expr:
    if not isinstance(kind, T.ArrayType):
        # They are rounded already, and Spark's own cast takes longer to plan than a sample to read.
        return checked(doubles[0], f"TRY_CAST({{0}} AS {duckdb_type(kind)})", kind, None)
    elements = make_array([_typed([one], kind.elementType) for one in doubles])
    return logic.case([(logic.all_of(map(logic.is_not_null, doubles)), elements)])


def _source(columns: dict[Attribute, Any], hold: Hold) -> Source:
    """A few values are written out, so that the rest of the query needs no second task."""
    schema = T.StructType([T.StructField(one.name, one.type) for one in columns])
    table = pa.table(list(columns.values()), names=[f"c{at}" for at in range(len(columns))])
    is_small = 0 < table.num_rows * len(columns) <= _MOST_WRITTEN_CELLS
    if not is_small or not all(isinstance(one.type, _WRITTEN_TYPES) for one in columns):
        return hold(table, schema)
    cells = [[Literal(v, one.type) for v in values.to_pylist()] for one, values in columns.items()]
    return Values(schema, list(zip(*cells)))
