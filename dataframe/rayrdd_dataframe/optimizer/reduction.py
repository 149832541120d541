"""Sparing an aggregate the groups that a join would drop anyway."""

from collections.abc import Sequence
from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe.expressions import Attribute, Call, Expr
from rayrdd_dataframe.optimizer.estimates import equalities, origin, rows
from rayrdd_dataframe.plan import Filter, GroupBy, Join, Plan, Project, Scan
from rayrdd_dataframe.sources import KernelSource

_SELECTIVE = 0.2
_CHEAP = 0.25


def reduce_aggregates(tables: Sequence[Plan], conditions: Sequence[Expr]) -> list[Plan]:
    """Where a table with few keys meets a grouping by that key, filter the grouping's input by it.

    That reads the table twice, so it must be small beside what is grouped.
    """
    condition = logic.all_of(one for one in conditions if isinstance(one, Call) and one.name == "=")
    reduced = list(tables)
    for at, grouped in enumerate(tables):
        for other in tables if any(isinstance(one, GroupBy) for one in grouped.walk()) else ():
            pairs = equalities(condition, grouped, other) if other is not grouped else []
            if pairs and _is_worth_reading(other, pairs[0][1], grouped):
                reduced[at] = _restricted(reduced[at], pairs, other)
    return reduced


def _is_worth_reading(table: Plan, key: Expr, grouped: Plan) -> bool:
    source = origin(key, table)
    # A limit or a user's code might give other rows the second time, and a grouping costs too much.
    is_plain = all(
        isinstance(one.source, KernelSource)
        if isinstance(one, Scan)
        else isinstance(one, Filter | Project | Join)
        for one in table.walk()
    )
    is_selective = source is not None and rows(table) < _SELECTIVE * source.scan.source.rows
    return is_plain and is_selective and _scanned(table) < _CHEAP * _scanned(grouped)


def _scanned(plan: Plan) -> float:
    return sum(one.source.rows for one in plan.walk() if isinstance(one, Scan))


def _restricted(plan: Plan, pairs: Sequence[tuple[Expr, Expr]], table: Plan) -> Plan:
    if isinstance(plan, Filter):
        return replace(plan, child=_restricted(plan.child, pairs, table))
    if not isinstance(plan, Project | GroupBy):
        return plan
    values: dict[Attribute, Expr] = dict(plan.keys if isinstance(plan, GroupBy) else plan.items)
    below = [
        (key.substitute(values), theirs) for key, theirs in pairs if key.references <= values.keys()
    ]
    if not below or not plan.child.provides.isdisjoint(table.provides):
        return plan
    if isinstance(plan, Project):
        return replace(plan, child=_restricted(plan.child, below, table))
    return replace(
        plan,
        child=Join(plan.child, table, "semi", logic.all_of(logic.equal(*pair) for pair in below)),
    )
