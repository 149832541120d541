"""Choosing the order of joins."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product

from rayrdd_dataframe import logic
from rayrdd_dataframe.expressions import Call, Expr
from rayrdd_dataframe.optimizer.estimates import FEW_ROWS, equalities, rows, table_size
from rayrdd_dataframe.plan import Join, Plan, filtered

# Beyond this the search, which is cubic, takes longer than it could save, so one part just grows.
_MAX_REORDERED = 24
_SELECTIVE = 0.1


def order_joins(tables: Sequence[Plan], conditions: Sequence[Expr]) -> Plan:
    """Join greedily, always the two parts with the smallest result, with the smaller on the right.

    A condition that can fail waits for the end, unless two parts have nothing else in common.
    """
    parts = list(tables)
    groups, left_over = _equal_columns(tables, conditions)
    options: dict[tuple[Plan, Plan], Join] = {}
    while len(parts) > 1:
        pairs = (
            combinations(parts, 2)
            if len(parts) <= _MAX_REORDERED
            else product(parts[:1], parts[1:])
        )
        options = {pair: options.get(pair) or _join(*pair, groups, left_over) for pair in pairs}
        keyed = [one for one in options.values() if equalities(one.condition, one.left, one.right)]
        best = min(keyed or options.values(), key=table_size)
        used = set(logic.conjuncts(best.condition))
        left_over = [one for one in left_over if one not in used]
        parts = [best, *(part for part in parts if part not in best.children)]
    return filtered(parts[0], logic.all_of(left_over))


def _equal_columns(
    tables: Sequence[Plan], conditions: Sequence[Expr]
) -> tuple[list[list[Expr]], list[Expr]]:
    """Groups of columns that are all equal, so that any two may be joined on, and the rest.

    A group has at most one column of each table, with those of the largest tables first.
    """
    homes: dict[Expr, Plan] = {column: table for table in tables for column in table.output}
    groups: dict[Expr, list[Expr]] = {}
    others = []
    for condition in conditions:
        match condition:
            case Call("=", (a, b)) if a in homes and b in homes and condition == logic.equal(a, b):
                merged = list(dict.fromkeys([*groups.get(a, [a]), *groups.get(b, [b])]))
                if a.type == b.type and len({homes[one] for one in merged}) == len(merged) > 1:
                    merged.sort(key=lambda column: -rows(homes[column]))
                    groups |= dict.fromkeys(merged, merged)
                    continue
        others.append(condition)
    return [group for column, group in groups.items() if column == group[0]], others


def place_semi_join(plan: Join) -> Plan:
    """Move a semi join with few rows on its right beneath the inner joins on its left."""
    inner = plan.left
    if isinstance(inner, Join) and inner.kind == "inner" and not plan.condition.can_fail:
        needed = plan.condition.references - plan.right.provides
        for side in inner.children:
            is_selective = rows(plan.right) < _SELECTIVE * rows(side) or rows(side) <= rows(inner)
            if needed <= side.provides and is_selective:
                moved = place_semi_join(replace(plan, left=side))
                return inner.with_children(
                    [moved if one is side else one for one in inner.children]
                )
    return plan


def _join(a: Plan, b: Plan, groups: Sequence[Sequence[Expr]], conditions: Sequence[Expr]) -> Join:
    both = a.provides | b.provides
    within = [one for one in conditions if one.references <= both]
    members = (
        [[column for column in group if column in side.provides] for side in (a, b)]
        for group in groups
    )
    usable = [logic.equal(ours[0], theirs[0]) for ours, theirs in members if ours and theirs]
    usable += [one for one in within if not one.can_fail]
    if not equalities(logic.all_of(usable), a, b):
        usable += [one for one in within if one.can_fail and equalities(one, a, b)]
    left, right = (b, a) if rows(b) > max(rows(a), FEW_ROWS) else (a, b)
    return Join(left, right, "inner", logic.all_of(usable))
