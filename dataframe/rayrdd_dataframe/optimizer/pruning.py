"""Dropping the columns that nothing needs, reading from caches, and merging projections."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rayrdd_dataframe.approximate.nodes import Estimate
from rayrdd_dataframe.expressions import Attribute, Expr, references_of
from rayrdd_dataframe.plan import (
    Computing,
    Extend,
    Generate,
    GroupBy,
    Item,
    Join,
    Numbered,
    Plan,
    Project,
    Scan,
    Union,
    passing,
)

Caches = Mapping[Plan, Sequence[Plan]]
"""For a plan, the caches or estimates that give some of its columns, as the same attributes."""

# Inlining a larger definition could make expressions grow without bound.
_MAX_INLINED = 24


def prune(plan: Plan, wanted: frozenset[Attribute], caches: Caches) -> Plan:
    """A plan that gives the `wanted` columns of `plan`, and perhaps a few more."""
    for cached in caches.get(plan, ()):
        if wanted <= cached.provides:
            return prune(cached, wanted, {})
    match plan:
        case Scan(source, attributes, columns):
            kept = [at for at, attribute in enumerate(attributes) if attribute in wanted]
            if any(columns[at] >= len(source.schema) for at in kept):
                source = source.with_origins()
            return Scan(
                source, tuple(attributes[at] for at in kept), tuple(columns[at] for at in kept)
            )
        case Estimate(exact):
            return prune(exact, wanted, caches)
        case Extend() | Project():
            return _prune_projections(plan, wanted, caches)
        case Union(inputs, attributes):
            kept = [at for at, attribute in enumerate(attributes) if attribute in wanted]
            branches = [_exactly(one, [one.output[at] for at in kept], caches) for one in inputs]
            return Union(tuple(branches), tuple(attributes[at] for at in kept))
        case GroupBy(child, keys, aggregates):
            # With no keys, it is an aggregate that makes the one row.
            plan = GroupBy(child, keys, _needed(aggregates, wanted) or aggregates[: not keys])
            wanted = frozenset()
        case Computing(child, items) if not isinstance(plan, Generate):
            if not (items := _needed(items, wanted)):
                return prune(child, wanted, caches)
            plan = replace(plan, items=items)
        case Numbered(child) if wanted.isdisjoint(plan.added):
            return prune(child, wanted, caches)
        case Join(left, _, "mark", _, mark) if mark not in wanted:
            return prune(left, wanted, caches)
    added = plan.added if isinstance(plan, Computing | Numbered) else ()
    needed = wanted.difference(added) | references_of(plan.expressions)
    return plan.map_children(lambda child: prune(child, needed & child.provides, caches))


def _needed(
    items: Sequence[Item], wanted: frozenset[Attribute] | set[Attribute]
) -> tuple[Item, ...]:
    return tuple([item for item in items if item[0] in wanted])


def _exactly(plan: Plan, columns: Sequence[Attribute], caches: Caches) -> Project:
    pruned = prune(plan, frozenset(columns), caches)
    if isinstance(pruned, Project):
        values = dict(pruned.items)
        return Project(pruned.child, tuple((column, values[column]) for column in columns))
    return Project(pruned, passing(columns))


def _prune_projections(plan: Plan, wanted: frozenset[Attribute], caches: Caches) -> Plan:
    """A run of projections, as few as can hold the definitions that are still needed."""
    needed = set(wanted)
    steps: list[tuple[tuple[Item, ...], frozenset[Attribute]]] = []
    while isinstance(plan, Extend | Project):
        items = tuple([item for item in _needed(plan.items, needed) if item[0] != item[1]])
        needed.difference_update([attribute for attribute, _ in items])
        needed.update(*[expression.references for _, expression in items])
        steps.append((items, frozenset(needed)))
        plan = plan.child
        if plan in caches:
            break
    result = prune(plan, frozenset(needed), caches)
    definitions: dict[Attribute, Expr] = {}
    for items, inputs in reversed(steps):
        used = references_of(expression for _, expression in items)
        if any(definitions[one].size > _MAX_INLINED for one in used if one in definitions):
            result, definitions = _project(result, inputs, definitions), {}
        definitions |= {column: value.substitute(definitions) for column, value in items}
    return _project(result, wanted, definitions) if definitions else result


def _project(
    plan: Plan, columns: frozenset[Attribute], definitions: Mapping[Attribute, Expr]
) -> Plan:
    ordered = sorted(columns, key=lambda column: column.id)
    return Project(plan, tuple([(column, definitions.get(column, column)) for column in ordered]))
