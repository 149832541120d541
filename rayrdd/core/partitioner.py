"""Which partition a key belongs to."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import index
from typing import Any

from rayrdd.core.hashing import portable_hash, portable_hashes

PartitionFunc = Callable[[Any], int]


@dataclass(frozen=True, eq=False)
class KeyRanges:
    """A partition function that keeps keys in order: each range ends at one of `bounds`."""

    bounds: Sequence[Any]
    ascending: bool
    keyfunc: Callable[[Any], Any] | None

    def __call__(self, key: Any) -> int:
        return next(iter(self.of([key])))

    def of(self, keys: Iterable[Any]) -> Iterable[int]:
        if self.keyfunc:
            keys = [self.keyfunc(key) for key in keys]
        ranks = map(bisect_left, repeat(self.bounds), keys)
        last = len(self.bounds)
        return ranks if self.ascending else [last - rank for rank in ranks]


@dataclass(frozen=True)
class Partitioner:
    """Two RDDs with equal partitioners hold each key at the same index, and join unshuffled."""

    numPartitions: int
    partitionFunc: PartitionFunc

    def __call__(self, k: Any) -> int:
        return self.partitionFunc(k) % self.numPartitions

    def of(self, keys: Sequence[Any]) -> Iterable[int]:
        """The partition of each key."""
        function, count = self.partitionFunc, self.numPartitions
        if isinstance(function, KeyRanges):
            return function.of(keys)
        if function is portable_hash:
            return [number % count for number in portable_hashes(keys)]
        return [index(function(key)) % count for key in keys]
