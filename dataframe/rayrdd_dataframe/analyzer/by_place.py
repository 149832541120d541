"""Aggregates over each place of a group's arrays, which the kernel has no function for.

Each row is unrolled into itself and its elements. One grouping, by the keys and the place, computes
these and the ordinary aggregates, and a second brings each group's places together. So the state is
a few numbers for each place, however many rows there are, and it merges and spills like any other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import TRUE, Aggregate, Attribute, Expr, Literal
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.collectors import values_of
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.plan import Generate, GroupBy, Item, Plan, extended, named, passing

Statistic = Callable[[Expr, Expr], Expr]
"""An expression over ordinary aggregates, of an element and of its row's weight."""

_INT, _DOUBLE = T.IntegerType(), T.DoubleType()
_WHOLE_ROW = Literal(0, _INT)


@dataclass(frozen=True, eq=False, kw_only=True)
class ByPlace(Aggregate):
    """Its arguments are an array of places, an array of the doubles at those, and a weight.

    It gives a `[place, statistic]` for each place that occurs, in no order; or null if none does.
    """

    statistic: Statistic

    def _identity(self) -> object:
        return super()._identity(), self.statistic


def by_place(statistic: Statistic, places: Expr, values: Expr, weight: Expr) -> ByPlace:
    pairs = T.ArrayType(T.ArrayType(_DOUBLE))
    return ByPlace("by_place", (places, values, weight), pairs, statistic=statistic)


def group_by(plan: Plan, keys: Sequence[Item], aggregates: Sequence[Item]) -> Plan:
    """A `GroupBy` or, if an aggregate is `ByPlace`, a plan that has the same columns."""
    if not any(isinstance(one, ByPlace) for _, one in aggregates):
        return GroupBy(plan, tuple(keys), tuple(aggregates))
    plan, simple = _with_inputs(
        extended(plan, [one for one in keys if one[0] != one[1]]), aggregates
    )
    sources = list(dict.fromkeys(one.children for one in simple if isinstance(one, ByPlace)))
    plan, source, place, value = _unrolled(plan, sources)
    inner: dict[Expr, Item] = {}

    def computed(is_own: Expr, one: Expr) -> Expr | None:
        if not isinstance(one, Aggregate):
            return None
        own = replace(one, filter=logic.all_of([is_own, one.filter or TRUE]))
        return inner.setdefault(own, named(own))[0]

    def gathered(one: Aggregate) -> Aggregate:
        if not isinstance(one, ByPlace):
            is_own = logic.equal(source, _WHOLE_ROW)
            only = logic.case([(is_own, one.rewrite(partial(computed, is_own)))])
            return Aggregate("any_value", (only,), one.type, merge="any_value({0})")
        is_own = logic.equal(source, Literal(sources.index(one.children) + 1, _INT))
        result = one.statistic(value, one.arguments[2]).rewrite(partial(computed, is_own))
        pair = apply("array", cast(place, _DOUBLE), cast(result, _DOUBLE))
        return replace(values_of(pair), filter=is_own)

    outer = [named(gathered(one)) for one in simple]
    groups = [column for column, _ in keys]
    plan = GroupBy(plan, passing([*groups, source, place]), tuple(inner.values()))
    results = [
        (column, logic.coalesce(found, one.empty) if one.empty else found)
        for (column, _), (found, _), one in zip(aggregates, outer, simple)
    ]
    return extended(GroupBy(plan, passing(groups), tuple(outer)), results)


def _with_inputs(plan: Plan, items: Sequence[Item]) -> tuple[Plan, list[Aggregate]]:
    """The aggregates over columns, so that no whole array has to travel with its elements."""
    aggregates = [one for _, one in items if isinstance(one, Aggregate)]
    inputs = {
        part: named(part)
        for one in aggregates
        for part in one.children
        if part.references and not (one.filter and part.can_fail)
    }
    columns = {part: column for part, (column, _) in inputs.items()}
    simple = [
        one.with_children(tuple(columns.get(c, c) for c in one.children)) for one in aggregates
    ]
    return extended(plan, list(inputs.values())), simple


def _unrolled(
    plan: Plan, sources: Sequence[Sequence[Expr]]
) -> tuple[Plan, Attribute, Attribute, Attribute]:
    """With the columns that say which source an element is from, its place, and its value."""
    source, place = Attribute("source", _INT, nullable=False), Attribute("place", _INT)
    value = Attribute("value", _DOUBLE)
    numbers = [Literal(number + 1, _INT) for number in range(len(sources))]
    plan = Generate(plan, ((source, apply("array", _WHOLE_ROW, *numbers)),))
    # A source's fourth part, if it has one, is its filter.
    chosen = [logic.all_of([logic.equal(source, n), *one[3:]]) for n, one in zip(numbers, sources)]
    whole_row = logic.equal(source, _WHOLE_ROW), apply("array", Literal(None, _INT))
    places = logic.case([whole_row, *zip(chosen, (one[0] for one in sources))])
    values = logic.case(list(zip(chosen, (one[1] for one in sources))))
    return Generate(plan, ((place, places), (value, values))), source, place, value
