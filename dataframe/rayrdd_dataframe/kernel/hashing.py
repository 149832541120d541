"""What the kernel keeps in its hash tables. These choices change its speed, and never a row."""

from rayrdd_dataframe import logic
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.optimizer.estimates import equalities, origin, rows, table_size
from rayrdd_dataframe.plan import GroupBy, Join, Plan

MANY_ROWS = 10_000
_BYTES_PER_STATE = 32


def key_conditions(join: Join) -> list[Expr]:
    parts = logic.conjuncts(join.condition)
    return [part for part in parts if equalities(part, join.left, join.right)]


def probed_and_hashed(join: Join) -> tuple[Plan, Plan]:
    """The smaller side is hashed. Small joins stay as they are, and so keep their order."""
    is_larger = rows(join.right) > MANY_ROWS and table_size(join.right) > table_size(join.left)
    is_mirrored = is_larger and join.kind != "mark" and key_conditions(join)
    return (join.right, join.left) if is_mirrored else (join.left, join.right)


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
