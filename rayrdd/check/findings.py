"""What a check has to say, and where."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from rayrdd.errors import PySparkException

Definition = tuple[Literal["function", "format", "attribute", "own attribute"], str]
"""A name that the code base supplies itself, perhaps in another file."""

_IGNORED = re.compile(r"(#|--)\s*rayrdd:\s*ignore\b")


class Place(NamedTuple):
    """Cells and lines count from 1, and 0 is none."""

    path: Path
    cell: int = 0
    line: int = 0

    def __str__(self) -> str:
        parts = (self.path, self.cell and f"cell {self.cell}", self.line)
        return ":".join(str(part) for part in parts if part)


@dataclass(frozen=True, eq=False)
class Unit:
    """A file, or a notebook's cell. One without a `tree` is SQL."""

    place: Place
    lines: Sequence[str]
    tree: ast.Module | None = None


class Span(NamedTuple):
    unit: Unit
    first: int
    last: int


class Finding(NamedTuple):
    place: Place
    message: str

    def __str__(self) -> str:
        # Names and quoted code may hold characters that a terminal would obey.
        text = f"{self.place}: {self.message}"
        return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)


class Report:
    def __init__(self) -> None:
        self.defined: set[Definition] = set()
        self._found: set[tuple[Finding, Definition | None]] = set()

    def add_at(self, place: Place, message: str, unless: Definition | None = None) -> None:
        self._found.add((Finding(place, message), unless))

    def add(
        self,
        spans: Sequence[Span],
        error: PySparkException,
        unless: Definition | None = None,
        pattern: str | None = None,
    ) -> None:
        """Note an error on each line of `spans` that has `pattern`, or else on the first."""
        lines = [
            (unit, number)
            for unit, first, last in spans
            for number in range(first, last + 1)
            if pattern and re.search(pattern, unit.lines[number - 1], re.IGNORECASE)
        ]
        message = str(error.args[0]).partition("\n")[0]
        for unit, number in lines or [spans[0][:2]]:
            if not _IGNORED.search(unit.lines[number - 1]):
                self.add_at(unit.place._replace(line=number), message, unless)

    def findings(self) -> list[Finding]:
        return sorted({finding for finding, unless in self._found if unless not in self.defined})
