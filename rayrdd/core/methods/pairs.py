"""Operations on `(key, value)` pairs, and those that are built on a shuffle by key."""

import copy
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from rayrdd.core.hashing import portable_hash
from rayrdd.core.methods.actions import Actions, nothing
from rayrdd.core.methods.base import Base, T_co, checked_partitions
from rayrdd.core.operators import columns, grouping
from rayrdd.core.operators.aggregation import combine_fully, combine_partially
from rayrdd.core.operators.steps import Combiner, Gathering, Kind
from rayrdd.core.partitioner import Partitioner, PartitionFunc
from rayrdd.core.recipes import Aligned, Cartesian
from rayrdd.core.resultiterable import ResultIterable
from rayrdd.engine.lineage import Dataset, ancestry
from rayrdd.engine.shuffle import Shuffle

if TYPE_CHECKING:
    from rayrdd.core.rdd import RDD

K = TypeVar("K")
V = TypeVar("V")
U = TypeVar("U")

_PLENTY_OF_PARTITIONS = 200
_IMMUTABLE = (int, float, complex, bool, str, bytes, type(None))


class Pairs(Actions[T_co]):
    def keys(self: "Pairs[tuple[K, V]]") -> "RDD[K]":
        return self._then(Kind.KEYS)

    def values(self: "Pairs[tuple[K, V]]") -> "RDD[V]":
        return self._then(Kind.VALUES)

    def mapValues(self: "Pairs[tuple[K, V]]", f: Callable[[V], U]) -> "RDD[tuple[K, U]]":
        """`f` of each value, under the same key and partitioner."""
        return self._then(Kind.MAP_VALUES, f, keeps_keys=True)

    def flatMapValues(
        self: "Pairs[tuple[K, V]]", f: Callable[[V], Iterable[U]]
    ) -> "RDD[tuple[K, U]]":
        """Every item of `f` of each value, under the same key and partitioner."""
        return self._then(Kind.FLAT_MAP_VALUES, f, keeps_keys=True)

    def partitionBy(
        self: "Pairs[tuple[K, V]]",
        numPartitions: int | None,
        partitionFunc: PartitionFunc = portable_hash,
    ) -> "RDD[tuple[K, V]]":
        """Put each pair in partition `partitionFunc(key) % numPartitions`.

        Later operations by key with the same partitioner need no shuffle.
        """
        partitioner = self._partitioner_for(numPartitions, partitionFunc)
        if partitioner == self.partitioner:
            return self  # type: ignore[return-value]
        shuffle = _shuffle_pairs(self, partitioner)
        return self._made_by(Aligned("ShuffledRDD", columns.read_pairs, [shuffle]), partitioner)

    def reduceByKey(
        self: "Pairs[tuple[K, V]]",
        func: Callable[[V, V], V],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunc = portable_hash,
    ) -> "RDD[tuple[K, V]]":
        """Combine each key's values with an associative `func`, first within each partition.

        >>> sc.parallelize([("a", 1), ("a", 2)]).reduceByKey(lambda x, y: x + y).collect()
        [('a', 3)]
        """
        combiner = Combiner.of(merge=func)
        return self._combine(
            combiner, combiner, self._partitioner_for(numPartitions, partitionFunc)
        )

    def combineByKey(
        self: "Pairs[tuple[K, V]]",
        createCombiner: Callable[[V], U],
        mergeValue: Callable[[U, V], U],
        mergeCombiners: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunc = portable_hash,
    ) -> "RDD[tuple[K, U]]":
        """Build a combiner from each key's first value, add the others, and merge combiners."""
        return self._combine(
            Combiner.of(createCombiner, mergeValue),
            Combiner.of(merge=mergeCombiners),
            self._partitioner_for(numPartitions, partitionFunc),
        )

    def aggregateByKey(
        self: "Pairs[tuple[K, V]]",
        zeroValue: U,
        seqFunc: Callable[[U, V], U],
        combFunc: Callable[[U, U], U],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunc = portable_hash,
    ) -> "RDD[tuple[K, U]]":
        """As `aggregate`, for each key. Every key starts from its own copy of `zeroValue`."""
        create = (
            partial(seqFunc, zeroValue)
            if _is_immutable(zeroValue)
            else partial(_start_from_copy, seqFunc, zeroValue)
        )
        return self.combineByKey(create, seqFunc, combFunc, numPartitions, partitionFunc)

    def foldByKey(
        self: "Pairs[tuple[K, V]]",
        zeroValue: V,
        func: Callable[[V, V], V],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunc = portable_hash,
    ) -> "RDD[tuple[K, V]]":
        """As `fold`, for each key."""
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def distinct(self, numPartitions: int | None = None) -> "RDD[T_co]":
        """Each record once."""
        first, partitioner = Combiner.of(), self._partitioner_for(numPartitions, portable_hash)
        return self._paired_with(None)._combine(first, first, partitioner).keys()

    def groupByKey(
        self: "Pairs[tuple[K, V]]",
        numPartitions: int | None = None,
        partitionFunc: PartitionFunc = portable_hash,
    ) -> "RDD[tuple[K, ResultIterable[V]]]":
        """Each key with all of its values.

        >>> sc.parallelize([("a", 1), ("a", 2)]).groupByKey().mapValues(list).collect()
        [('a', [1, 2])]
        """
        return self._gather([], Gathering.GROUP, numPartitions, partitionFunc)

    def groupBy(
        self,
        f: Callable[[T_co], K],
        numPartitions: int | None = None,
        partitionFunc: PartitionFunc = portable_hash,
    ) -> "RDD[tuple[K, ResultIterable[T_co]]]":
        """Each value of `f` with the records that give it."""
        keyed: RDD[Any] = self.keyBy(f)
        return keyed.groupByKey(numPartitions, partitionFunc)

    def cogroup(
        self: "Pairs[tuple[K, V]]", other: "RDD[tuple[K, U]]", numPartitions: int | None = None
    ) -> "RDD[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]":
        """Each key of either RDD, with its values here and its values in `other`."""
        return self._gather([other], Gathering.COGROUP, numPartitions)

    def groupWith(
        self: "Pairs[tuple[K, Any]]", other: "RDD[tuple[K, Any]]", *others: "RDD[tuple[K, Any]]"
    ) -> "RDD[tuple[K, tuple[ResultIterable[Any], ...]]]":
        """`cogroup` for any number of RDDs."""
        return self._gather([other, *others], Gathering.COGROUP, None)

    def join(
        self: "Pairs[tuple[K, V]]", other: "RDD[tuple[K, U]]", numPartitions: int | None = None
    ) -> "RDD[tuple[K, tuple[V, U]]]":
        """`(key, (value, other value))` for every two pairs with equal keys.

        >>> sc.parallelize([("a", 1), ("b", 2)]).join(sc.parallelize([("a", "x")])).collect()
        [('a', (1, 'x'))]
        """
        return self._gather([other], Gathering.JOIN, numPartitions)

    def leftOuterJoin(
        self: "Pairs[tuple[K, V]]", other: "RDD[tuple[K, U]]", numPartitions: int | None = None
    ) -> "RDD[tuple[K, tuple[V, U | None]]]":
        """As `join`, and `(key, (value, None))` for the keys that `other` lacks."""
        return self._gather([other], Gathering.LEFT_JOIN, numPartitions)

    def rightOuterJoin(
        self: "Pairs[tuple[K, V]]", other: "RDD[tuple[K, U]]", numPartitions: int | None = None
    ) -> "RDD[tuple[K, tuple[V | None, U]]]":
        """As `join`, and `(key, (None, other value))` for the keys that only `other` has."""
        return self._gather([other], Gathering.RIGHT_JOIN, numPartitions)

    def fullOuterJoin(
        self: "Pairs[tuple[K, V]]", other: "RDD[tuple[K, U]]", numPartitions: int | None = None
    ) -> "RDD[tuple[K, tuple[V | None, U | None]]]":
        """As `join`, keeping the unmatched pairs of both sides."""
        return self._gather([other], Gathering.FULL_JOIN, numPartitions)

    def subtractByKey(
        self: "Pairs[tuple[K, V]]", other: "RDD[tuple[K, Any]]", numPartitions: int | None = None
    ) -> "RDD[tuple[K, V]]":
        """The pairs whose key `other` lacks."""
        self._check_combinable([other])
        return self._gather([other.mapValues(nothing)], Gathering.SUBTRACT, numPartitions)

    def subtract(self, other: "RDD[Any]", numPartitions: int | None = None) -> "RDD[T_co]":
        """The records that `other` lacks, repeats included."""
        self._check_combinable([other])
        return self._paired_with(None).subtractByKey(other._paired_with(None), numPartitions).keys()

    def intersection(self, other: "RDD[Any]") -> "RDD[T_co]":
        """The records that both RDDs have, each once."""
        self._check_combinable([other])
        common = self._paired_with(None)._gather(
            [other._paired_with(None)], Gathering.INTERSECT, None
        )
        common.partitioner = None
        return common

    def collectAsMap(self: "Pairs[tuple[K, V]]") -> dict[K, V]:
        """The pairs as a dict, in which a key's last value wins."""
        return dict(self.collect())

    def countByValue(self) -> dict[T_co, int]:
        """How often each record occurs."""
        return defaultdict(int, self._paired_with(1).reduceByKeyLocally(operator.add))

    def countByKey(self: "Pairs[tuple[K, V]]") -> dict[K, int]:
        """How many pairs each key has."""
        return self.keys().countByValue()

    def reduceByKeyLocally(self: "Pairs[tuple[K, V]]", func: Callable[[V, V], V]) -> dict[K, V]:
        """As `reduceByKey`, with no shuffle and the result as a dict on the driver."""
        table: dict[K, V] = {}
        for key, total in self._per_partition(partial(combine_partially, Combiner.of(merge=func))):
            table[key] = func(table[key], total) if key in table else total
        return table

    def lookup(self: "Pairs[tuple[K, V]]", key: K) -> list[V]:
        """The values of `key`. With a partitioner, only that key's partition is read."""
        found = self.filter(partial(_has_key, key)).values()
        if self.partitioner is None:
            return found.collect()
        # Asked of a worker: a user's function may call `hash`, which the driver seeds otherwise.
        return self.ctx._collect(
            found._dataset, self.ctx.parallelize([key], 1).map(self.partitioner).collect()
        )

    def _paired_with(self, constant: int | None) -> "RDD[Any]":
        return self._then(Kind.PAIR_WITH, constant)

    def _partitioner_for(
        self, count: int | None, function: PartitionFunc, others: Sequence[Base[Any]] = ()
    ) -> Partitioner:
        if count is not None:
            return Partitioner(checked_partitions(count), function)
        if self.ctx._conf.contains("spark.default.parallelism"):
            return Partitioner(self.ctx.defaultParallelism, function)
        # As many partitions as the inputs' union would have, as in PySpark.
        alike = self.partitioner and all(rdd.partitioner == self.partitioner for rdd in others)
        inputs = [self] if alike else [self, *others]
        count = max(sum(rdd.getNumPartitions() for rdd in inputs), 1)
        if count > (plenty := max(_PLENTY_OF_PARTITIONS, 2 * self.ctx.defaultParallelism)):
            count = min(count, max(plenty, _width_of_data(inputs)))
        return Partitioner(count, function)

    def _combine(
        self, combiner: Combiner, of_totals: Combiner, partitioner: Partitioner
    ) -> "RDD[Any]":
        if partitioner == self.partitioner:
            combine = partial(combine_fully, combiner, of_totals)
            return self._then(Kind.OPERATOR, combine, keeps_keys=True)
        partials = self._then(Kind.OPERATOR, partial(combine_partially, combiner))
        shuffled = partials.partitionBy(partitioner.numPartitions, partitioner.partitionFunc)
        return shuffled._combine(of_totals, of_totals, partitioner)

    def _gather(
        self,
        others: Sequence["RDD[Any]"],
        gathering: Gathering,
        count: int | None,
        function: PartitionFunc = portable_hash,
    ) -> "RDD[Any]":
        self._check_combinable(others)
        partitioner = self._partitioner_for(count, function, others)
        sides = [self, *others]
        in_place = [side.partitioner == partitioner for side in sides]
        if not all(in_place):
            # PySpark would shuffle every side here, and so forgive a mistaken claim.
            in_place = [ok and not rdd._partitioner_is_claimed for ok, rdd in zip(in_place, sides)]
        parents = [
            side._dataset if stays else _shuffle_pairs(side, partitioner, exact=not others)
            for side, stays in zip(sides, in_place)
        ]
        gather = partial(grouping.gather, gathering, [not stays for stays in in_place])
        kind = "CoGroupedRDD" if others else "MapPartitionsRDD" if in_place[0] else "ShuffledRDD"
        return self._made_by(Aligned(kind, gather, parents), partitioner)


def _shuffle_pairs(pairs: Base[Any], partitioner: Partitioner, exact: bool = True) -> Shuffle:
    write = partial(columns.write_shuffle, partitioner, exact)
    return pairs._shuffle(Kind.OPERATOR, write, partitioner.numPartitions)


def _width_of_data(rdds: Sequence[Base[Any]]) -> int:
    """The partitions that the sources or the user call for, with each source counted once.

    A loop that joins or unions an RDD with its own descendants doubles PySpark's default count
    every time round, to tens of thousands of empty partitions.
    """
    sources = widest = 0
    for vertex in ancestry(rdd._shape for rdd in rdds):
        if isinstance(vertex, Shuffle):
            widest = max(widest, vertex.reducers)
        elif isinstance(vertex, Dataset) and isinstance(vertex.recipe, Cartesian):
            widest = max(widest, vertex.num_partitions)
        elif isinstance(vertex, Dataset) and not vertex.parents:
            sources += vertex.num_partitions
    return max(sources, widest)


def _is_immutable(value: object) -> bool:
    return all(map(_is_immutable, value)) if type(value) is tuple else type(value) in _IMMUTABLE


def _start_from_copy(add: Callable[[U, V], U], zero: U, value: V) -> U:
    return add(copy.deepcopy(zero), value)


def _has_key(key: object, pair: tuple[Any, Any]) -> bool:
    return bool(pair[0] == key)
