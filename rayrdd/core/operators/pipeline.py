"""Fusing a chain of narrow steps into as few loops as possible."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

from rayrdd.engine.lineage import Opener
from rayrdd.engine.tracebacks import GENERATED_FILE
from rayrdd_storage.codec import Encoded

# Python allows twenty nested loops in a function.
_MAX_NESTED_LOOPS = 16
_MAX_FUSED_STEPS = 256
_MAX_LAYERS = 32


class Kind(Enum):
    """What a step does to the record `x` with its function `{f}`, as lines of a loop's body."""

    MAP = ("x = {f}(x)",)
    FILTER = ("if not {f}(x): continue",)
    FLAT_MAP = ("for x in {f}(x):",)
    MAP_VALUES = ("x = (x[0], {f}(x[1]))",)
    FLAT_MAP_VALUES = ("{f}_key = x[0]", "for x in {f}(x[1]):", "x = ({f}_key, x)")
    KEY_BY = ("x = ({f}(x), x)",)
    KEYS = ("x = x[0]",)
    VALUES = ("x = x[1]",)
    # The rest take a whole partition: ours as it comes, a user's as an ordinary iterable.
    OPERATOR = "operator"
    PARTITION = "partition"
    INDEXED_PARTITION = "indexed partition"

    @property
    def is_per_record(self) -> bool:
        return isinstance(self.value, tuple)


class Step(NamedTuple):
    kind: Kind
    function: Callable[..., Any] | None = None


Layer = tuple[Step, ...]
"""Steps that run as one iterator: several per-record steps, or one for the whole partition."""


def segments(steps: Sequence[Step]) -> list[list[Layer]]:
    """The steps as layers, in groups that are each shallow enough for one operator."""
    layers: list[list[Step]] = []
    loops = 0
    for step in steps:
        has_room = layers and len(layers[-1]) < _MAX_FUSED_STEPS and loops < _MAX_NESTED_LOOPS
        if not (has_room and step.kind.is_per_record and layers[-1][-1].kind.is_per_record):
            layers.append([])
            loops = 0
        layers[-1].append(step)
        loops += step.kind in (Kind.FLAT_MAP, Kind.FLAT_MAP_VALUES)
    starts = range(0, len(layers), _MAX_LAYERS)
    return [list(map(tuple, layers[start : start + _MAX_LAYERS])) for start in starts]


def run_layers(layers: Sequence[Layer], index: int, parent: Opener) -> Iterable[Any]:
    records = parent()
    for layer in layers:
        kind, function = layer[0]
        if kind.is_per_record:
            kinds, functions = zip(*layer)
            records = _fused_loop(kinds)(records, *functions)
            continue
        assert function
        if kind is Kind.OPERATOR:
            records = function(records)
            continue
        if isinstance(records, Encoded):
            records = iter(records)
        records = function(index, records) if kind is Kind.INDEXED_PARTITION else function(records)
        if records is None:
            name = getattr(function, "__name__", function)
            raise TypeError(f"{name} returned None, but mapPartitions needs an iterable")
    return records


@lru_cache(maxsize=1024)
def _fused_loop(kinds: tuple[Kind, ...]) -> Callable[..., Iterator[Any]]:
    """One generator for the whole chain, from the fixed lines of `Kind` and no user's text.

    Besides being quick, a generator turns a `StopIteration` that escapes a user's function into
    an error, where `map` would take it for the end of the data.
    """
    names = [f"f{number}" for number in range(len(kinds))]
    body = itertools.chain(
        ["for x in records:"],
        (line.format(f=name) for kind, name in zip(kinds, names) for line in kind.value),
        ["yield x"],
    )
    lines = [f"def fused(records, {', '.join(names)}):"]
    depth = 1
    for line in body:
        lines.append(" " * depth + line)
        depth += line.endswith(":")
    scope: dict[str, Callable[..., Iterator[Any]]] = {}
    exec(compile("\n".join(lines), GENERATED_FILE, "exec"), scope)
    return scope["fused"]
