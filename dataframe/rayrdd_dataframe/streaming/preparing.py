"""Rewriting a stream's plan: once, into the form that is analyzed, and again for each batch."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe.expressions import NOW, Aggregate, Attribute, Call, Expr, Literal
from rayrdd_dataframe.optimizer.pruning import prune
from rayrdd_dataframe.plan import (
    Computing,
    Extend,
    Filter,
    GroupBy,
    Item,
    Join,
    Numbered,
    Plan,
    Repartition,
    Sort,
    Transform,
    filtered,
)
from rayrdd_dataframe.streaming.event_time import event_times
from rayrdd_dataframe.streaming.nodes import Deduplication, Mode, Static, Watermark, is_streaming

_EPOCH = datetime.datetime(1970, 1, 1)
# A draw adds its partition's number to the seed, and no batch has this many partitions.
_SEEDS_PER_BATCH = 1 << 24
_LARGEST_MOVED = 500


def prepared(plan: Plan, wanted: Sequence[Attribute], mode: Mode) -> Plan:
    """With its static parts set aside, its deduplications marked, and no needless column."""
    groupings = [one for one in plan.walk() if isinstance(one, GroupBy) and is_streaming(one)]
    # Complete mode needs an aggregate, and one without functions will do.
    marks = mode != "complete" or not all(map(_keeps_first_rows, groupings))

    def visit(node: Plan) -> Plan:
        if not is_streaming(node):
            return Static(node)
        if isinstance(node, Deduplication):
            return _marked(node.child.map_children(visit), node.within_watermark)
        match node := node.map_children(visit):
            case Filter(child, condition):
                return _filtered_early(child, logic.conjuncts(condition))
            case GroupBy() if marks and _keeps_first_rows(node):
                return _marked(node, within_watermark=False)
            case GroupBy(keys=keys):
                return replace(node, keys=tuple((column, _unmerged(key)) for column, key in keys))
        return node

    return prune(visit(plan), frozenset(wanted), {})


def at_batch(plan: Plan, number: int, time: int) -> Plan:
    """With the batch's time as the current one, and draws of its own. Else the same object."""
    now = Literal(_EPOCH + datetime.timedelta(milliseconds=time), NOW.type)
    partitions = {node.partition for node in plan.walk() if isinstance(node, Numbered)}

    def rule(value: Expr) -> Expr | None:
        match value:
            case Call(arguments=(Literal(int(seed), kind), place, *rest), needs=(_, *_)) if (
                place in partitions
            ):
                own = Literal((seed + number * _SEEDS_PER_BATCH) % 2**62 if number else seed, kind)
                return value.with_children((own, place, *rest))
        return now if value == NOW else None

    def visit(node: Plan) -> Plan:
        node = node.map_children(visit)
        changed = {one: one.rewrite(rule) for one in node.expressions}
        is_same = all(new is old for old, new in changed.items())
        return node if is_same else _with_expressions(node, changed.__getitem__)

    return visit(plan)


def _keeps_first_rows(plan: GroupBy) -> bool:
    firsts = (
        isinstance(one, Aggregate) and one.arguments == (own,) for own, one in plan.aggregates
    )
    return bool(plan.keys) and all(column == key for column, key in plan.keys) and all(firsts)


def _marked(grouping: Plan, within_watermark: bool) -> Plan:
    return Deduplication(grouping, tuple(event_times(grouping)), within_watermark)


def _unmerged(key: Expr) -> Expr:
    """For a session, the row's own span. Pruning then drops the windows that merged them."""
    return key.arguments[1] if isinstance(key, Call) and key.name == "sessions" else key


def _filtered_early(plan: Plan, conditions: Sequence[Expr]) -> Plan:
    """A join needs all of its conditions, and Spark's watermark sees only the rows that pass."""
    if isinstance(plan, Join) and plan.kind == "inner":
        return replace(plan, condition=logic.all_of([plan.condition, *conditions]))
    if isinstance(plan, Filter):
        return _filtered_early(plan.child, [*logic.conjuncts(plan.condition), *conditions])
    if not (conditions and isinstance(plan, Extend | Watermark)):
        return filtered(plan, logic.all_of(conditions))
    above: list[Expr] = []
    below: list[Expr] = []
    for condition in conditions:
        moved = condition.substitute(dict(plan.items)) if isinstance(plan, Extend) else condition
        is_on_time = isinstance(plan, Watermark) and plan.time in condition.references
        if is_on_time or (above and condition.can_fail) or moved.size > _LARGEST_MOVED:
            above.append(condition)
        else:
            below.append(moved)
    return filtered(replace(plan, child=_filtered_early(plan.child, below)), logic.all_of(above))


def _with_expressions(plan: Plan, change: Callable[[Expr], Expr]) -> Plan:
    def items(old: Sequence[Item]) -> tuple[Item, ...]:
        return tuple((column, change(value)) for column, value in old)

    match plan:
        case Computing():
            return replace(plan, items=items(plan.items))
        case Filter() | Join():
            return replace(plan, condition=change(plan.condition))
        case GroupBy():
            return replace(plan, keys=items(plan.keys), aggregates=items(plan.aggregates))
        case Sort() | Repartition():
            return replace(plan, keys=tuple(key.on(change(key.expression)) for key in plan.keys))
    assert isinstance(plan, Transform)
    inputs = (one._replace(keys=one.keys and tuple(map(change, one.keys))) for one in plan.inputs)
    return replace(plan, inputs=tuple(inputs))
