"""Aggregating one side of a join before it, where that leaves the join far fewer rows."""

from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Aggregate, Attribute, Expr, Literal, references_of
from rayrdd_dataframe.optimizer.estimates import rows
from rayrdd_dataframe.plan import GroupBy, Join, Plan, Project, named, passing

# A table of fewer rows fits the processor's cache, and looking keys up in it costs little.
_MANY_ROWS = 100_000
_LEAST_GROUP_SIZE = 4
_SAFE_DIGITS = 28
_COUNTS = ("count", "count_star")
# Values of these are the same wherever they are equal, unlike 0.0 and -0.0.
_KEY_TYPES = (T.IntegralType, T.DateType, T.StringType)


def aggregate_early(plan: Plan) -> Plan:
    plan = plan.map_children(aggregate_early)
    if not isinstance(plan, GroupBy) or not (plan.keys and plan.aggregates):
        return plan
    grouping = plan
    while isinstance(below := grouping.child, Project) and below.provides <= below.child.provides:
        grouping = replace(grouping, child=below.child)
    join = grouping.child
    if not isinstance(join, Join) or min(map(rows, join.children)) < _MANY_ROWS:
        return plan
    sides = {"inner": join.children, "left": (join.right,), "right": (join.left,)}
    options = (_beneath(grouping, join, side) for side in sides.get(join.kind, ()))
    return next(filter(None, options), plan)


def _beneath(plan: GroupBy, join: Join, side: Plan) -> GroupBy | None:
    aggregates = [one for _, one in plan.aggregates if _can_split(one, side, join.kind != "inner")]
    needed = references_of([join.condition, *(key for _, key in plan.keys)])
    keys = [column for column in side.output if column in needed]
    if len(aggregates) < len(plan.aggregates) or not keys:
        return None
    partials = tuple(map(named, aggregates))
    grouped = GroupBy(side, passing(keys), partials)
    is_worth_it = rows(grouped) * _LEAST_GROUP_SIZE <= rows(side) <= 2 * rows(join)
    if not is_worth_it or not all(isinstance(key.type, _KEY_TYPES) for key in keys):
        return None
    joined = join.with_children([grouped if one is side else one for one in join.children])
    totals = [_total(one, column) for column, one in partials]
    return GroupBy(joined, plan.keys, tuple(zip(dict(plan.aggregates), totals)))


def _can_split(aggregate: Expr, side: Plan, is_padded: bool) -> bool:
    if not isinstance(aggregate, Aggregate) or aggregate.distinct or aggregate.filter:
        return False
    # A padded row must count for nothing, as a null does.
    skips_padding = [type(one) for one in aggregate.arguments] == [Attribute]
    # A sum with no digits to spare could overflow in a group that the join would have dropped.
    may_overflow = any(
        getattr(one.type, "precision", 0) > _SAFE_DIGITS for one in aggregate.arguments
    )
    return (
        aggregate.function in ("sum", "min", "max", *_COUNTS)
        and len(aggregate.children) <= 1
        and aggregate.references <= side.provides
        and not (aggregate.can_fail or (may_overflow and aggregate.function == "sum"))
        and (skips_padding or not is_padded)
    )


def _total(aggregate: Expr, partial: Attribute) -> Expr:
    assert isinstance(aggregate, Aggregate)
    if aggregate.function not in _COUNTS:
        return replace(aggregate, arguments=(partial,))
    count = logic.coalesce(partial, Literal(0, partial.type))
    return replace(aggregate, function="sum", arguments=(count,))
