"""Sorting. It is stable: records with equal keys keep their order."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

from rayrdd.core.hashing import portable_hash
from rayrdd.core.methods.base import Base, T_co
from rayrdd.core.methods.pairs import Pairs
from rayrdd.core.operators import sorting
from rayrdd.core.operators.sorting import KeyFunc
from rayrdd.core.operators.steps import Kind
from rayrdd.core.partitioner import KeyRanges, PartitionFunc

if TYPE_CHECKING:
    from rayrdd.core.rdd import RDD

K = TypeVar("K")
V = TypeVar("V")

_SAMPLES_PER_RANGE = 200
_MAX_SAMPLES = 1_000_000


class Ordering(Pairs[T_co]):
    def sortByKey(
        self: "Ordering[tuple[K, V]]",
        ascending: bool = True,
        numPartitions: int | None = None,
        keyfunc: Callable[[K], Any] | None = None,
    ) -> "RDD[tuple[K, V]]":
        """The pairs in the order of their keys, or of `keyfunc` of them. Samples the keys now."""
        sample_key = partial(_key_of_pair, keyfunc) if keyfunc else itemgetter(0)
        return self._sort(self, sample_key, ascending, numPartitions, keyfunc)

    def sortBy(
        self,
        keyfunc: Callable[[T_co], Any],
        ascending: bool = True,
        numPartitions: int | None = None,
    ) -> "RDD[T_co]":
        """The records in the order of `keyfunc`. Samples them now.

        >>> sc.parallelize(["pear", "fig"]).sortBy(len).collect()
        ['fig', 'pear']
        """
        keyed: RDD[Any] = self.keyBy(keyfunc)
        return keyed._sort(self, keyfunc, ascending, numPartitions, None).values()

    def repartitionAndSortWithinPartitions(
        self: "Ordering[tuple[K, V]]",
        numPartitions: int | None = None,
        partitionFunc: PartitionFunc = portable_hash,
        ascending: bool = True,
        keyfunc: Callable[[K], Any] | None = None,
    ) -> "RDD[tuple[K, V]]":
        """`partitionBy`, with each partition sorted by key."""
        return _sort_within(self.partitionBy(numPartitions, partitionFunc), keyfunc, ascending)

    def _sort(
        self: "Ordering[tuple[K, V]]",
        sampled: Base[Any],
        sample_key: KeyFunc,
        ascending: bool,
        count: int | None,
        keyfunc: KeyFunc | None,
    ) -> "RDD[tuple[K, V]]":
        """Sort into ranges that are chosen from `sample_key` of a few records of `sampled`."""
        ranges = self._partitioner_for(count, portable_hash).numPartitions
        if ranges == 1:
            return _sort_within(
                self if self.getNumPartitions() == 1 else self.coalesce(1), keyfunc, ascending
            )
        total = min(_SAMPLES_PER_RANGE * ranges, _MAX_SAMPLES)
        wanted = max(total // max(self.getNumPartitions(), 1), 10)
        sample = partial(sorting.sample_keys, sample_key, wanted)
        bounds = sorting.range_bounds(
            sampled._then(Kind.INDEXED_OPERATOR, sample).collect(), ranges
        )
        ranged = self.partitionBy(ranges, KeyRanges(bounds, bool(ascending), keyfunc))
        return _sort_within(ranged, keyfunc, ascending)


def _sort_within(pairs: Base[Any], keyfunc: KeyFunc | None, ascending: bool) -> "RDD[Any]":
    sort = partial(sorting.sort_pairs, keyfunc, ascending)
    return pairs._then(Kind.OPERATOR, sort, keeps_keys=True)


def _key_of_pair(keyfunc: KeyFunc, pair: tuple[Any, Any]) -> Any:
    return keyfunc(pair[0])
