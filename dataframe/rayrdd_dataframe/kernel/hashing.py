"""What the kernel keeps in its hash tables. These choices change its speed, and never a row."""

from rayrdd_dataframe import logic
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.optimizer.estimates import equalities, matched_share, origin, rows, table_size
from rayrdd_dataframe.plan import GroupBy, Join, Plan
from rayrdd_dataframe.sources import KernelSource

MANY_ROWS = 10_000
_WORTH_A_SIEVE = 1_000_000
_SELECTIVE = 0.3
_BYTES_PER_STATE = 32


def key_conditions(join: Join) -> list[Expr]:
    parts = logic.conjuncts(join.condition)
    return [part for part in parts if equalities(part, join.left, join.right)]


def should_hash_left(join: Join) -> bool:
    is_larger = rows(join.right) > MANY_ROWS and table_size(join.right) > table_size(join.left)
    return is_larger and bool(key_conditions(join))


def sieve(join: Join, probed: Plan, hashed: Plan) -> Expr | None:
    """One equality to apply beforehand, as a semi join, if that would spare a scan most rows.

    DuckDB tells a scan which keys are wanted, but not for an anti join or for several keys.
    """
    keys = key_conditions(join)
    drops_unmatched = join.kind in ("inner", "semi") or (
        join.kind == "right" if probed is join.left else join.kind in ("left", "anti")
    )
    if not drops_unmatched or (len(keys) < 2 and join.kind != "anti"):
        return None
    shares = {}
    for key in keys:
        pair = equalities(key, probed, hashed)[0]
        found = origin(pair[0], probed)
        is_stored = found and isinstance(found.scan.source, KernelSource)
        if is_stored and not key.can_fail and rows(probed) > _WORTH_A_SIEVE:
            shares[key] = matched_share(probed, hashed, [pair])
    return min(
        (key for key in shares if shares[key] < _SELECTIVE), key=shares.__getitem__, default=None
    )


def largest_grouping(plan: Plan) -> tuple[int, int]:
    """How many slots an array of groups would be worth, and the most bytes that a slot takes."""
    groupings = [node for node in plan.walk() if isinstance(node, GroupBy) and node.keys]
    slots = max((rows(one.child) * _slots_per_row(one) for one in groupings), default=0)
    most_states = max((len(one.aggregates) for one in groupings), default=0)
    return int(min(slots, 1 << 40)), _BYTES_PER_STATE * (most_states + 1)


def _slots_per_row(grouping: GroupBy) -> float:
    """Keys that come in order fill an array from end to end, so that a sparse one still pays."""
    found = (origin(key, grouping.child) for _, key in grouping.keys)
    is_sorted = any(
        one and getattr(one.scan.source, "sorted_by", None) == one.column for one in found
    )
    return 4 if is_sorted else 0.25
