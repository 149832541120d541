"""How users and items are dealt to partitions, and how arrays move between those."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from rayrdd.core.rdd import RDD
from rayrdd.core.recipes import Aligned
from rayrdd.ml.linalg.values import Array

Arrays = tuple[Array, ...]
"""Columns of one length."""

_GOLDEN_RATIO = np.uint32(0x9E3779B1)


def part_of(ids: Array, parts: int) -> Array:
    """Hashed, so that ids which are all even, say, still reach every partition."""
    return (ids.view(np.uint32) * _GOLDEN_RATIO).astype(np.int64) * parts >> 32


def dealt(targets: Array, *columns: Array) -> Iterator[tuple[int, Arrays]]:
    """Each target that occurs, with its rows in their order."""
    # The narrowest type sorts by radix.
    order = targets.astype(np.min_scalar_type(targets.max(initial=0))).argsort(kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(targets[order])) + 1):
        if len(rows):
            yield int(targets[rows[0]]), tuple(column[rows] for column in columns)


def delivered(addressed: RDD[tuple[int, Any]], parts: int) -> RDD[Any]:
    """Each value in the partition that its key names, in the order of the senders."""
    return addressed.partitionBy(parts, int).values()


def gathered(pieces: Iterable[Arrays]) -> Arrays:
    """Joined end to end. There are no columns if there were no pieces."""
    return tuple(map(np.concatenate, zip(*pieces)))


def zipped(operator: Callable[..., Iterable[Any]], *inputs: RDD[Any]) -> RDD[Any]:
    """What `operator` makes of a partition's index, and of an opener for it in each input."""
    return inputs[0]._made_by(Aligned("ALSRDD", operator, [one._dataset for one in inputs]))
