"""A query with a tolerance: its columns of bounds, and the question that it puts to a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Field, Relation
from rayrdd_dataframe.approximate.measures import Measures
from rayrdd_dataframe.approximate.nodes import Estimate, Inestimable, Measure, Question
from rayrdd_dataframe.errors import AnalysisException, unsupported
from rayrdd_dataframe.expressions import FALSE, Attribute, Call, Expr, Literal
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.plan import (
    Broadcast,
    Computing,
    Extend,
    Filter,
    GroupBy,
    Item,
    Limit,
    Plan,
    Project,
    Repartition,
    Sort,
    Unary,
    Union,
    extended,
    passing,
)
from rayrdd_dataframe.queries import Tolerance
from rayrdd_dataframe.streaming.nodes import is_streaming

Bounds = Mapping[Attribute, tuple[Attribute, Attribute]]

# These keep the order of their first argument's values, and its relative error but for rounding.
_ROUNDINGS = {"cast", "wrapped", "round", "bround", "floor", "ceil", "negative", "coalesce"}
# Bounds are found by trying each combination of the measures' ends.
_MOST_FACTORS = 4


def approximated(relation: Relation, tolerance: Tolerance) -> Relation:
    """`relation` with `x_low` and `x_high` after each aggregate `x`."""
    if is_streaming(relation.plan) or relation.plan.outer_references:
        raise unsupported("an error or time bound on a stream or a correlated subquery")
    aggregated, taken = _aggregated(relation.plan), {name.lower() for name in relation.names}
    fields: list[Field] = []
    bounds: dict[Attribute, tuple[Attribute, Attribute]] = {}
    for field in relation.fields:
        fields.append(field)
        if (column := field.attribute) in aggregated:
            ends = Attribute("low", column.type), Attribute("high", column.type)
            for end in bounds.setdefault(column, ends):
                if (name := f"{field.name}_{end.name}").lower() in taken:
                    raise AnalysisException(
                        f"A bound of `{field.name}` is to be called `{name}`, as another column "
                        "is. Rename that one.",
                        "COLUMN_ALREADY_EXISTS",
                    )
                fields.append(Field(end, field.qualifier).changed(name=name))
    try:
        plan = _around_estimate(relation, tolerance, bounds)
    except Inestimable as obstacle:
        copies = [(end, column) for column, ends in bounds.items() for end in ends]
        plan = Estimate(extended(relation.plan, copies), tolerance, str(obstacle))
    return relation.then(plan, fields, earlier=None, aggregation=None)


def _aggregated(plan: Plan) -> set[Attribute]:
    """The columns that are computed from the aggregates of a last grouping."""
    if isinstance(plan, GroupBy) and plan.aggregates:
        return {column for column, _ in plan.aggregates}
    found = set[Attribute]().union(*map(_aggregated, plan.children))
    items: Sequence[Item] = ()
    if isinstance(plan, Union):
        items = [item for one in plan.inputs for item in zip(plan.output, one.output)]
    elif isinstance(plan, Computing | GroupBy):
        items = plan.keys if isinstance(plan, GroupBy) else plan.items
    return found | {column for column, value in items if value.references & found}


def _around_estimate(relation: Relation, tolerance: Tolerance, bounds: Bounds) -> Plan:
    """The same steps after the grouping, with an `Estimate` beneath them."""
    if not bounds:
        raise Inestimable("it has no aggregate")
    steps: list[Unary] = []
    grouping = relation.plan
    while isinstance(grouping, Extend | Project | Filter | Sort | Limit | Repartition | Broadcast):
        steps.append(grouping)
        grouping = grouping.child
    if not isinstance(grouping, GroupBy) or not grouping.aggregates:
        raise Inestimable("its aggregates go on into a join, a window, a set or a Python function")

    measures = Measures(grouping)
    definitions: dict[Attribute, Expr] = {}

    def measured(value: Expr) -> Expr:
        return measures.put_into(value.substitute(definitions))

    kept: list[Unary] = []
    for step in reversed(steps):
        if isinstance(step, Computing):
            definitions |= {column: value.substitute(definitions) for column, value in step.items}
        elif isinstance(step, Filter):
            kept.append(replace(step, condition=measured(step.condition)))
        elif isinstance(step, Sort | Repartition):
            keys = tuple(key.on(measured(key.expression)) for key in step.keys)
            kept.append(replace(step, keys=keys))
        else:
            kept.append(step)
    values = {column: measured(column) for column in relation.attributes}

    ranges = _Ranges({one.estimate: one for one in measures.found})
    items = [item for item in values.items() if item[0] != item[1]]
    for column, ends in bounds.items():
        items += zip(ends, ranges.ends(values[column]))
    undecided = [ranges.undecided(one.condition) for one in kept if isinstance(one, Filter)]
    question = Question(
        grouping, measures.found, ranges.factors, ranges.divides, logic.any_of(undecided)
    )
    exact = [(column, one.exact) for one in measures.found for column in one.columns]
    groups = passing([column for column, _ in grouping.keys])
    plan: Plan = Estimate(Project(grouping, (*groups, *exact)), tolerance, question)
    for step in kept:
        plan = step.with_children([plan])
    return extended(plan, items)


class _Ranges:
    """How far expressions can move while their measures stay within their intervals."""

    def __init__(self, measures: Mapping[Attribute, Measure]) -> None:
        self._measures = measures
        self.factors = 1
        self.divides = False

    def ends(self, value: Expr) -> Sequence[Expr]:
        if isinstance(value, Attribute):
            return self._measures[value].columns[1:]
        used = self._used(self._factors_of(value))
        # `coalesce` would make a number of a bound that is not known.
        is_known = logic.all_of(
            logic.same(logic.is_null(one.low), logic.is_null(one.estimate)) for one in used
        )
        corners = _corners(value, used)
        return [logic.case([(is_known, apply(end, *corners))]) for end in ("least", "greatest")]

    def undecided(self, condition: Expr) -> Expr:
        if condition.references.isdisjoint(self._measures):
            return FALSE
        match condition:
            case Call("and" | "or" | "not", parts):
                return logic.any_of(map(self.undecided, parts))
            case Call("isnull" | "isnotnull", (Attribute(),)):
                return FALSE
            case Call("<" | "<=" | ">" | ">=", (left, right)):
                used = self._used(self._factors_of(left) + self._factors_of(right))
                first, *others = _corners(condition, used)
                return logic.any_of(logic.negate(logic.same(first, one)) for one in others)
        raise Inestimable("its aggregates are filtered by something other than < and >")

    def _used(self, factors: Sequence[Attribute]) -> list[Measure]:
        if len(factors) > _MOST_FACTORS:
            raise Inestimable(f"an expression has more than {_MOST_FACTORS} aggregates")
        self.factors = max(self.factors, len(factors))
        return [self._measures[one] for one in dict.fromkeys(factors)]

    def _factors_of(self, value: Expr) -> list[Attribute]:
        """Only products and quotients will do: a difference may have any relative error."""
        if value.references.isdisjoint(self._measures):
            return []
        if not isinstance(value.type, T.NumericType):
            raise Inestimable(f"an aggregate is used as {T.sql_name(value.type)}")
        match value:
            case Attribute():
                return [value]
            case Call("*" | "/" as name, (left, right)):
                others = self._factors_of(right)
                self.divides |= name == "/" and bool(others)
                return self._factors_of(left) + others
            case Call("nullif", (inner,) | (inner, Literal(0))):
                return self._factors_of(inner)
            case Call(name, (inner, *rest)) if name in _ROUNDINGS:
                if not any(one.varies for one in rest):
                    return self._factors_of(inner)
        assert isinstance(value, Call)
        raise Inestimable(f"the error of `{value.name}` of an aggregate cannot be bounded")


def _corners(value: Expr, measures: Sequence[Measure]) -> list[Expr]:
    estimates = [one.estimate for one in measures]
    choices = product(*((one.low, one.high) for one in measures))
    return [value.substitute(dict(zip(estimates, choice))) for choice in choices]
