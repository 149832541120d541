"""Where an algorithm of many passes runs."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, TypeVar

from rayrdd.core.rdd import RDD
from rayrdd.ml.blocks import Block, total

T = TypeVar("T")

Pass = Callable[[Callable[[Block], Any]], Any]
"""Sums, over all the blocks, the array that a function gives for each."""


def iterate(blocks: RDD[Block], algorithm: Callable[[Pass], T]) -> T:
    """On the driver, with a job for each pass; but beside the data, if it is one partition.

    A pass over so little takes much less time than a task's trip.
    """
    if blocks.getNumPartitions() > 1:
        return algorithm(partial(total, blocks))
    return blocks.glom().map(lambda held: algorithm(partial(_total_of, held))).collect()[0]


def _total_of(held: list[Block], measure: Callable[[Block], Any]) -> Any:
    return reduce(lambda so_far, block: so_far + measure(block), held[1:], measure(held[0]))
