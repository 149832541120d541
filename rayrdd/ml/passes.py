"""Where an algorithm of many passes runs."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeVar

from rayrdd.core.rdd import RDD
from rayrdd.ml.blocks import Block, Examples, added, total

T = TypeVar("T")

Pass = Callable[[Callable[[Block], Any]], Any]
"""Adds up, as `total` does, what a function gives for each block."""

# With one core, a lone partition can be of any size, and a job reads it a block at a time.
_MOST_HELD_BYTES = 64 << 20


def iterate(
    examples: Examples, algorithm: Callable[[Pass], T], blocks: RDD[Block] | None = None
) -> T:
    """On the driver, with a job for each pass; but beside the data, if it is one small partition.

    A pass over so little takes less time than a task's trip. `blocks` are made from the examples'.
    """
    blocks = examples.rdd if blocks is None else blocks
    if blocks.getNumPartitions() > 1 or examples.nbytes > _MOST_HELD_BYTES:
        return algorithm(partial(total, blocks))
    return blocks.glom().map(lambda held: algorithm(partial(total_of, held))).collect()[0]


def total_of(held: list[Block], measure: Callable[[Block], Any]) -> Any:
    """A pass over blocks that are at hand."""
    return reduce(added, map(measure, held))
