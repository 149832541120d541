"""The operations on one relation that DataFrame calls and SQL clauses share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from rayrdd_dataframe import syntax
from rayrdd_dataframe.analyzer import selection
from rayrdd_dataframe.analyzer.python_steps import are_in_python
from rayrdd_dataframe.analyzer.relation import Aggregation, Field, Relation
from rayrdd_dataframe.analyzer.resolver import (
    Context,
    Resolver,
    Selected,
    aggregates_in,
    sort_key_of,
)
from rayrdd_dataframe.errors import AnalysisException, unsupported
from rayrdd_dataframe.expressions import Aggregate, Expr, SortKey, references_of
from rayrdd_dataframe.functions.generators import Generator
from rayrdd_dataframe.plan import (
    GroupBy,
    Item,
    Limit,
    Plan,
    Repartition,
    Sort,
    Unary,
    extended,
    named,
    passing,
)
from rayrdd_dataframe.streaming.nodes import is_streaming


def select(relation: Relation, nodes: Sequence[syntax.Node], context: Context) -> Relation:
    return selected(relation, Resolver(relation, context).select(nodes))


def selected(relation: Relation, items: Sequence[Selected]) -> Relation:
    expressions = [item.expression for item in items]
    if selection.is_aggregating(expressions):
        return grouped(relation, [], None, items)
    plan, lowered = selection.lower(relation.plan, expressions)
    return relation.then(*selection.project(plan, selection.with_expressions(items, lowered)))


def with_columns(
    relation: Relation, columns: Mapping[str, syntax.Node], context: Context
) -> Relation:
    """Replace the columns of these names where they stand, and add the others at the end."""
    aliases = [syntax.Alias(node, (name,), _metadata(node)) for name, node in columns.items()]
    items = Resolver(relation, context).select(aliases)
    if selection.is_aggregating(item.expression for item in items) and relation.fields:
        raise AnalysisException("An aggregate needs groupBy, or a window.", "MISSING_GROUP_BY")
    computed = selected(relation, items)
    new = {one.name.lower(): one for one in computed.fields}
    if len(new) < len(columns):
        raise AnalysisException("A column's name is given twice.", "COLUMN_ALREADY_EXISTS")
    old = [one.attribute.name.lower() for one in relation.fields]
    fields = [new.get(name, one) for name, one in zip(old, relation.fields)]
    fields += [one for name, one in new.items() if name not in old]
    return relation.then(computed.plan, fields, hidden=relation.hidden)


def renamed(relation: Relation, names: Sequence[str | None]) -> Relation:
    """Give the columns new names, by position. None keeps one."""
    if len(names) != len(relation.fields):
        raise AnalysisException(
            f"There are {len(relation.fields)} columns, but {len(names)} names.",
            "ASSIGNMENT_ARITY_MISMATCH",
        )
    items = [
        Selected(
            one.attribute,
            (one.name if name is None else name,),
            None if name is not None else one,
            one.metadata,
        )
        for one, name in zip(relation.fields, names)
    ]
    return selected(relation, items)


def grouped(
    relation: Relation,
    keys: Sequence[Expr],
    sets: selection.GroupingSets | None,
    items: Sequence[Selected],
) -> Relation:
    outputs = [item.expression for item in items]
    plan, outputs, columns = selection.aggregate(relation.plan, keys, sets, outputs)
    plan, outputs = selection.lower(plan, outputs)
    plan, fields = selection.project(plan, selection.with_expressions(items, outputs))
    fields = _as_stored(plan, fields)
    return relation.then(plan, fields, earlier=None, aggregation=Aggregation(relation, columns))


def filter_rows(relation: Relation, node: syntax.Node, context: Context) -> Relation:
    relation, condition = _resolve_reaching_back(relation, node, context, Resolver.condition)
    return relation.then(selection.where(relation.plan, condition))


def sort(
    relation: Relation, nodes: Sequence[syntax.Node], within_partitions: bool, context: Context
) -> Relation:
    return sorted_by(*_sort_keys(relation, nodes, context), within_partitions)


def sorted_by(relation: Relation, keys: Sequence[SortKey], within_partitions: bool) -> Relation:
    plan, lowered = selection.scalars(relation.plan, [key.expression for key in keys])
    # A constant orders nothing, and DuckDB would take a number for a column's position.
    varying = tuple(key.on(one) for key, one in zip(keys, lowered) if one.references)
    return relation.then(Sort(plan, varying, within_partitions) if varying else plan)


def repartition(
    relation: Relation, kind: Any, count: int | None, nodes: Sequence[syntax.Node], context: Context
) -> Relation:
    relation, keys = _sort_keys(relation, nodes, context)
    plan, lowered = selection.scalars(relation.plan, [key.expression for key in keys])
    return relation.then(Repartition(plan, kind, count, tuple(map(SortKey.on, keys, lowered))))


def limit(relation: Relation, count: int | None, offset: int = 0) -> Relation:
    if (count or 0) < 0 or offset < 0:
        raise AnalysisException(
            "A limit or an offset cannot be negative.", "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE"
        )
    return relation.then(Limit(relation.plan, count, offset))


def distinct(
    relation: Relation, subset: Sequence[Field] | None = None, *, keeps_dropped: bool = False
) -> Relation:
    """One row for each value of `subset`, or of all the columns.

    With `keeps_dropped`, a later filter or sort can still name that row's dropped columns.
    """
    # A stream would drop rows as late by an event time that it no longer shows.
    keeps_dropped = keeps_dropped and not is_streaming(relation.plan)
    shown = list(dict.fromkeys(relation.attributes))
    keys = shown if subset is None else list(dict.fromkeys(one.attribute for one in subset))
    if not keys:
        return limit(relation, 1)
    reachable = relation.with_earlier() if keeps_dropped else [relation]
    kept = dict.fromkeys(one for step in reachable for one in step.attributes)
    wanted = relation.plan.provides.difference(keys)
    others = [
        (one, Aggregate("first", (one,), one.type, merge="first({0})", depends_on_order=True))
        for one in kept
        if one in wanted
    ]
    plan = GroupBy(relation.plan, passing(keys), tuple(others))
    earlier = relation.earlier if keeps_dropped else None
    return relation.then(plan, _as_stored(plan, relation.fields), earlier=earlier, aggregation=None)


def lateral_view(
    relation: Relation, generator: Expr, names: Sequence[str], *qualifier: str
) -> Relation:
    """`relation` with the generator's columns after its own."""
    if not isinstance(generator, Generator):
        raise AnalysisException(
            "This function gives no rows.", "UNSUPPORTED_GENERATOR.NOT_GENERATOR"
        )
    plan, generated = selection.generate(relation.plan, generator)
    items = generated.items(names)
    fields = [*relation.fields, *(Field(column, qualifier) for column, _ in items)]
    return relation.then(extended(plan, items), fields)


def _as_stored(plan: Plan, fields: Sequence[Field]) -> list[Field]:
    """Spark declares whatever comes from a stream's state nullable."""
    return [one.changed(nullable=True) for one in fields] if is_streaming(plan) else list(fields)


def _metadata(node: syntax.Node) -> Mapping[str, Any] | None:
    return node.metadata if isinstance(node, syntax.Alias) else None


def _sort_keys(
    relation: Relation, nodes: Sequence[syntax.Node], context: Context
) -> tuple[Relation, list[SortKey]]:
    keys = []
    for node in Resolver(relation, context).expand(nodes):
        order = node if isinstance(node, syntax.Order) else syntax.Order(node)
        relation, value = _resolve_reaching_back(relation, order.child, context, Resolver.resolve)
        keys.append(sort_key_of(value, order))
    return relation, keys


def _resolve_reaching_back(
    relation: Relation,
    node: syntax.Node,
    context: Context,
    how: Callable[[Resolver, syntax.Node], Expr],
) -> tuple[Relation, Expr]:
    """After a grouping, a filter or sort may repeat its keys, and may aggregate its input."""
    problem: AnalysisException | None = None
    try:
        resolved: Expr = how(Resolver(relation, context, reaches_back=True), node)
        if not resolved.has_aggregate or not relation.aggregation:
            return relation, resolved
    except AnalysisException as error:
        if not relation.aggregation:
            raise
        problem = error
    source, columns = relation.aggregation
    names: dict[str, list[Expr]] = {one.name.lower(): [one.attribute] for one in relation.fields}
    try:
        resolver = Resolver(source, context, aliases=names, prefers_aliases=True)
        resolved = how(resolver, node).substitute(columns)
    except AnalysisException as error:
        raise problem or error from None
    if problem and not resolved.has_aggregate and resolved.references - relation.plan.provides:
        raise problem
    new = {one: named(one) for one in aggregates_in([resolved])}
    plan = _also_aggregating(relation.plan, tuple(new.values())) if new else relation.plan
    resolved = resolved.substitute({one: column for one, (column, _) in new.items()})
    if resolved.references - plan.provides:
        raise AnalysisException(
            "Only the grouping's keys and aggregates can be used here.",
            "UNSUPPORTED_EXPR_FOR_OPERATOR",
        )
    return relation.then(plan), resolved


def _also_aggregating(plan: Plan, items: tuple[Item, ...]) -> Plan:
    """`plan` with more aggregates in its last grouping."""
    parts = [part for _, one in items for part in one.children]
    if isinstance(plan, GroupBy) and all(part.is_scalar for part in parts):
        are_in_python([one for _, one in plan.aggregates + items if isinstance(one, Aggregate)])
        if references_of(parts) <= plan.child.provides:
            return replace(plan, aggregates=plan.aggregates + items)
    if isinstance(plan, GroupBy) or not isinstance(plan, Unary):
        raise unsupported("this aggregate in a filter or sort", "Compute it in agg().")
    return replace(plan, child=_also_aggregating(plan.child, items))
