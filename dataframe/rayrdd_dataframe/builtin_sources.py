"""Sources that are written out in SQL: ranges and VALUES."""

from collections.abc import Sequence
from typing import Any

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.kernel.rendering import render
from rayrdd_dataframe.sources import KernelSource


def share(total: int, part: int, parts: int) -> slice:
    return slice(part * total // parts, (part + 1) * total // parts)


class Range(KernelSource):
    def __init__(self, numbers: range, partitions: int) -> None:
        self.schema = T.StructType([T.StructField("id", T.LongType(), nullable=False)])
        self._numbers = numbers
        self._partitions = partitions

    @property
    def description(self) -> str:
        return repr(self._numbers)

    @property
    def rows(self) -> float:
        return len(self._numbers)

    @property
    def size(self) -> float:
        return 8 * self.rows

    @property
    def partitions(self) -> int:
        return self._partitions

    def value_range(self, column: int) -> tuple[Any, Any] | None:
        ends = (self._numbers.start, self._numbers.stop)
        return min(ends), max(ends)

    def select(self, columns: Sequence[int], part: int, parts: int) -> str:
        own = self._numbers[share(len(self._numbers), part, parts)]
        stop = max(min(own.stop, self._numbers.stop), own.start) if own.step > 0 else own.stop
        return f"SELECT range FROM range({own.start}, {stop}, {own.step})"


class Values(KernelSource):
    """Rows of expressions that refer to no column."""

    def __init__(self, schema: T.StructType, cells: Sequence[Sequence[Expr]]) -> None:
        self.schema = schema
        self.cells = cells

    @property
    def description(self) -> str:
        return "values"

    @property
    def rows(self) -> float:
        return len(self.cells)

    @property
    def size(self) -> float:
        return 16 * self.rows * len(self.schema)

    @property
    def partitions(self) -> int:
        return 1

    def select(self, columns: Sequence[int], part: int, parts: int) -> str:
        own = self.cells[share(len(self.cells), part, parts)]
        rows = (
            ", ".join(render(row[at]) for at in columns) or "0" for row in own or self.cells[:1]
        )
        return f"SELECT * FROM (VALUES ({'), ('.join(rows)})) WHERE {bool(own)}"
