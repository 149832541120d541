"""Grouping a table that is stored in the order of a key, one range of that key at a time.

Each task then has whole groups, so no exchange is needed, and its table of them is small.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.kernel.rendering import literal
from rayrdd_dataframe.plan import Filter, Plan, Project, Scan
from rayrdd_dataframe.sources import KernelSource


class KeyRanges(KernelSource):
    """`source`, shared out by the value of a column. Any `cuts` give the right rows."""

    def __init__(self, source: KernelSource, column: int, cuts: Sequence[Any]) -> None:
        self.schema = source.schema
        self.sorted_by = column
        self._source = source
        self._key = source.schema[column]
        self._cuts = [literal(cut, self._key.dataType) for cut in cuts]

    @property
    def description(self) -> str:
        return f"{self._source.description} by ranges of {self._key.name}"

    @property
    def rows(self) -> float:
        return self._source.rows

    @property
    def size(self) -> float:
        return self._source.size

    @property
    def partitions(self) -> int:
        return len(self._cuts) + 1

    def select(self, columns: Sequence[int], part: int, parts: int) -> str:
        names = ", ".join("key" if column == self.sorted_by else f"r{column}" for column in columns)
        rows = f"FROM ({self._source.select(columns, 0, 1)}) ranged({names})"
        if parts == 1:
            return rows
        if part == 0:
            return f"{rows} WHERE key < {self._cuts[0]} UNION ALL {rows} WHERE key IS NULL"
        below = f" AND key < {self._cuts[part]}" if part < len(self._cuts) else ""
        return f"{rows} WHERE key >= {self._cuts[part - 1]}{below}"


def by_key_ranges(plan: Plan, keys: Sequence[Expr], parts: int) -> Plan | None:
    """A plain scan in `parts` shares, each with all the rows of its keys, if that is cheap."""
    match plan:
        case Filter(child):
            inner = by_key_ranges(child, keys, parts)
        case Project(child, items):
            inner = by_key_ranges(child, [value for name, value in items if name in keys], parts)
        case Scan(KernelSource() as source, attributes, columns):
            for column in (at for one, at in zip(attributes, columns) if one in keys):
                if cuts := _cuts(sorted(source.stored_ranges(column)), parts):
                    return replace(plan, source=KeyRanges(source, column, cuts))
            return None
        case _:
            return None
    return inner and plan.with_children([inner])


def _cuts(blocks: Sequence[tuple[Any, Any]], parts: int) -> list[Any]:
    """Keys that part the blocks evenly, unless they overlap, so that each would be read often."""
    if len(blocks) < 2 * parts or any(earlier[1] > later[0] for earlier, later in pairwise(blocks)):
        return []
    return [blocks[len(blocks) * part // parts][0] for part in range(1, parts)]
