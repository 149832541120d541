"""Transformations of any records."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import accumulate, count
from typing import TYPE_CHECKING, Any, TypeVar
from warnings import warn

from rayrdd.core.methods.base import Base, T_co, checked_partitions
from rayrdd.core.operators import partitions
from rayrdd.core.operators.pipe import through_command
from rayrdd.core.operators.steps import Kind
from rayrdd.core.recipes import Aligned, Cartesian, Coalesced, Union
from rayrdd.errors import PySparkValueError

if TYPE_CHECKING:
    from rayrdd.core.rdd import RDD

K = TypeVar("K")
U = TypeVar("U")


class Transformations(Base[T_co]):
    def map(self, f: Callable[[T_co], U], preservesPartitioning: bool = False) -> "RDD[U]":
        """`f` of each record.

        >>> sc.parallelize([1, 2]).map(lambda n: n * 10).collect()
        [10, 20]
        """
        return self._then(Kind.MAP, f, claims_keys=preservesPartitioning)

    def flatMap(
        self, f: Callable[[T_co], Iterable[U]], preservesPartitioning: bool = False
    ) -> "RDD[U]":
        """Every item of `f` of each record.

        >>> sc.parallelize(["to be", "or"]).flatMap(str.split).collect()
        ['to', 'be', 'or']
        """
        return self._then(Kind.FLAT_MAP, f, claims_keys=preservesPartitioning)

    def filter(self, f: Callable[[T_co], object]) -> "RDD[T_co]":
        """The records for which `f` is true."""
        return self._then(Kind.FILTER, f, keeps_keys=True)

    def keyBy(self, f: Callable[[T_co], K]) -> "RDD[tuple[K, T_co]]":
        """The pairs `(f(record), record)`."""
        return self._then(Kind.KEY_BY, f)

    def mapPartitions(
        self, f: Callable[[Iterable[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> "RDD[U]":
        """What `f` makes of each partition's records, taken together."""
        return self._then(Kind.PARTITION, f, claims_keys=preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterable[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> "RDD[U]":
        """As `mapPartitions`, with the partition's index as the first argument."""
        return self._then(Kind.INDEXED_PARTITION, f, claims_keys=preservesPartitioning)

    def mapPartitionsWithSplit(
        self, f: Callable[[int, Iterable[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> "RDD[U]":
        """The former name of `mapPartitionsWithIndex`."""
        warn("Use mapPartitionsWithIndex, not mapPartitionsWithSplit", FutureWarning, stacklevel=2)
        return self.mapPartitionsWithIndex(f, preservesPartitioning)

    def glom(self) -> "RDD[list[T_co]]":
        """Each partition as one list."""
        return self._then(Kind.OPERATOR, _as_one_list)

    def pipe(
        self, command: str, env: dict[str, str] | None = None, checkCode: bool = False
    ) -> "RDD[str]":
        """The lines that `command` prints when it is fed a partition, one record a line.

        No shell is involved, and `env` is the command's whole environment.

        >>> sc.parallelize(["quiet"]).pipe("tr a-z A-Z").collect()
        ['QUIET']
        """
        return self._then(Kind.OPERATOR, partial(through_command, command, env or {}, checkCode))

    def union(self, other: "RDD[U]") -> "RDD[T_co | U]":
        """The records of both RDDs, repeats included."""
        return self._union([other])

    def __add__(self, other: "RDD[U]") -> "RDD[T_co | U]":
        return self.union(other)

    def cartesian(self, other: "RDD[U]") -> "RDD[tuple[T_co, U]]":
        """Every pairing of a record from here with one from `other`."""
        return self._made_by(Cartesian(*self._datasets_with([other])))

    def zip(self, other: "RDD[U]") -> "RDD[tuple[T_co, U]]":
        """Pair records by position. The partitions must match in number and in size."""
        both = self._datasets_with([other])
        if self.getNumPartitions() != other.getNumPartitions():
            raise PySparkValueError("Can only zip RDDs with the same number of partitions.")
        return self._made_by(Aligned("ZippedPartitionsRDD", partitions.zip_records, both))

    def zipWithIndex(self) -> "RDD[tuple[T_co, int]]":
        """Pair each record with its position. With several partitions, this counts them now."""
        counted = self.getNumPartitions() > 1
        sizes = self._per_partition(partitions.count_records) if counted else []
        numbering = partial(partitions.number, [0, *accumulate(sizes)], counted)
        return self._then(Kind.INDEXED_PARTITION, numbering)

    def zipWithUniqueId(self) -> "RDD[tuple[T_co, int]]":
        """Pair each record with a number of its own, with no job: `k`, `n + k`, `2n + k`, ..."""
        return self._then(Kind.INDEXED_PARTITION, partial(_interleave, self.getNumPartitions()))

    def repartition(self, numPartitions: int) -> "RDD[T_co]":
        """Deal the records evenly into `numPartitions` partitions, by a shuffle."""
        return self.coalesce(numPartitions, shuffle=True)

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> "RDD[T_co]":
        """At most `numPartitions` partitions, made by joining neighbours unless `shuffle`."""
        wanted = checked_partitions(numPartitions)
        if not shuffle:
            return self._made_by(Coalesced(self._dataset, wanted))
        dealt = self._shuffle(Kind.INDEXED_OPERATOR, partial(partitions.deal, wanted), wanted)
        return self._made_by(Aligned("ShuffledRDD", partitions.concatenate, [dealt]))

    def _union(self, others: Sequence["RDD[Any]"]) -> "RDD[Any]":
        datasets = self._datasets_with(others)
        if not self.partitioner or any(rdd.partitioner != self.partitioner for rdd in others):
            return self._made_by(Union(datasets))
        recipe = Aligned("PartitionerAwareUnionRDD", partitions.concatenate, datasets)
        result = self._made_by(recipe, self.partitioner)
        result._partitioner_is_claimed = any(rdd._partitioner_is_claimed for rdd in (self, *others))
        return result


def _as_one_list(records: Iterable[U]) -> Iterable[list[U]]:
    yield list(records)


def _interleave(step: int, index: int, records: Iterable[U]) -> Iterable[tuple[U, int]]:
    return zip(records, count(index, step))
