"""Doing a statement's work once, and telling its scans early which keys are wanted.

These rewrites put one node in several places. The statement computes such a node once.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from rayrdd_dataframe import logic
from rayrdd_dataframe.expressions import Attribute, Expr
from rayrdd_dataframe.kernel.hashing import MANY_ROWS, key_conditions, probed_and_hashed
from rayrdd_dataframe.optimizer.estimates import (
    equalities,
    key_sources,
    matched_share,
    origin,
    rows,
)
from rayrdd_dataframe.plan import Filter, GroupBy, Join, Plan, Project, Scan
from rayrdd_dataframe.sources import KernelSource

_LARGE_SCAN = 1_000_000
_SELECTIVE = 0.3

Rebuild = Callable[[Plan], Plan]
Replacements = Mapping[Plan, Callable[[Rebuild], Plan]]


class _KeyedScan(NamedTuple):
    """A scan of which a join keeps only the rows whose `column` has a `key` of `keys`."""

    scan: Scan
    column: int
    keys: Plan
    key: Expr


def share_work(plan: Plan, text_of: Callable[[Plan], str]) -> Plan:
    """`text_of` is equal for plans that give the same rows."""
    nodes = list(plan.walk())
    replacements = {**_repeated_groupings(nodes, text_of), **_repeated_scans(nodes)}

    @cache
    def rebuilt(node: Plan) -> Plan:
        if node in replacements:
            return replacements[node](rebuilt)
        new = node.map_children(rebuilt)
        return _sieved(new) if isinstance(new, Join) else new

    return rebuilt(plan)


def shared_nodes(plan: Plan) -> set[Plan]:
    uses, stack = Counter[Plan](), [plan]
    while stack:
        uses[node := stack.pop()] += 1
        stack += node.children if uses[node] == 1 else ()
    return {node for node, count in uses.items() if count > 1}


def _repeated_groupings(nodes: list[Plan], text_of: Callable[[Plan], str]) -> Replacements:
    """Of a view that is read twice, say."""
    alike: dict[object, list[Plan]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, GroupBy) and rows(node.child) > MANY_ROWS:
            sources = tuple(one.source for one in node.walk() if isinstance(one, Scan))
            if all(isinstance(one, KernelSource) for one in sources):
                alike[sources, len(node.keys), len(node.aggregates)].append(node)
    firsts: dict[str, Plan] = {}
    return {
        node: _renaming(first, node, first.output)
        for group in alike.values()
        for node in (group if len(group) > 1 else ())
        if (first := firsts.setdefault(text_of(node), node)) is not node
    }


def _repeated_scans(nodes: list[Plan]) -> Replacements:
    """Two scans of a table for the same few keys, as a correlated subquery makes, become one."""
    found = [one for node in nodes if isinstance(node, Join) for one in _keyed_scans(node)]
    replacements: dict[Plan, Callable[[Rebuild], Plan]] = {}
    for wider in found:
        covered = [
            one.scan
            for one in found
            if (one.scan.source, one.column) == (wider.scan.source, wider.column)
            and (wider.keys, wider.key) in key_sources(one.key, one.keys)
        ]
        if len(covered) > 1 and replacements.keys().isdisjoint(covered):
            columns = {
                at: one.renewed() for scan in covered for one, at in zip(scan.output, scan.columns)
            }
            whole = Scan(wider.scan.source, tuple(columns.values()), tuple(columns))
            kept = Join(whole, wider.keys, "semi", logic.equal(columns[wider.column], wider.key))
            for scan in covered:
                replacements[scan] = _renaming(
                    kept, scan, tuple(map(columns.__getitem__, scan.columns))
                )
    return replacements


def _renaming(
    shared: Plan, like: Plan, columns: tuple[Attribute, ...]
) -> Callable[[Rebuild], Plan]:
    return lambda rebuilt: Project(rebuilt(shared), tuple(zip(like.output, columns)))


def _keyed_scans(join: Join) -> Iterator[_KeyedScan]:
    probed, hashed = probed_and_hashed(join)
    scan = probed
    while isinstance(scan, Project | Filter):
        scan = scan.child
    # A scan with a strong filter of its own may skip more by itself than it could in company.
    if not isinstance(scan, Scan) or rows(probed) < rows(scan) / 4:
        return
    for condition, _ in _selective_keys(join, probed, hashed):
        ours, theirs = equalities(condition, probed, hashed)[0]
        columns = (one for node, one in key_sources(ours, probed) if node is scan)
        if isinstance(column := next(columns, None), Attribute) and condition == logic.equal(
            *condition.children
        ):
            yield _KeyedScan(scan, scan.columns[scan.output.index(column)], hashed, theirs)


def _sieved(join: Join) -> Join:
    """DuckDB tells a scan which keys are wanted, but not for an anti join or for several keys.

    So a semi join on the most selective key goes first.
    """
    if len(key_conditions(join)) < 2 and join.kind != "anti":
        return join
    probed, hashed = probed_and_hashed(join)
    if not (keys := dict(_selective_keys(join, probed, hashed))):
        return join
    sieved = Join(probed, hashed, "semi", min(keys, key=keys.__getitem__))
    return join.with_children([sieved if one is probed else one for one in join.children])


def _selective_keys(join: Join, probed: Plan, hashed: Plan) -> Iterator[tuple[Expr, float]]:
    """The equalities on a stored column that few of many rows pass, and the share that does."""
    drops_unmatched = join.kind in ("inner", "semi") or (
        join.kind == "right" if probed is join.left else join.kind in ("left", "anti")
    )
    for key in key_conditions(join) if drops_unmatched and rows(probed) > _LARGE_SCAN else ():
        pair = equalities(key, probed, hashed)[0]
        found = origin(pair[0], probed)
        is_stored = found and isinstance(found.scan.source, KernelSource) and not key.can_fail
        if is_stored and (share := matched_share(probed, hashed, [pair])) < _SELECTIVE:
            yield key, share
