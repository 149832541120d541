"""Actions: the calls that run a job and bring an answer to the driver."""

import copy
import heapq
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar
from warnings import warn

from rayrdd.core.methods.base import T_co
from rayrdd.core.methods.transformations import Transformations
from rayrdd.core.operators.partitions import count_records
from rayrdd.core.operators.steps import Kind
from rayrdd.engine.job import Job
from rayrdd.errors import PySparkValueError

if TYPE_CHECKING:
    from rayrdd.core.rdd import RDD

T = TypeVar("T")
U = TypeVar("U")
KeyFunc = Callable[[Any], Any]

_SCAN_GROWTH = 4


class Actions(Transformations[T_co]):
    def collect(self) -> list[T_co]:
        """All the records, in order. They must fit under `spark.driver.maxResultSize`."""
        return self.ctx._collect(self._dataset)

    def collectWithJobGroup(
        self, groupId: str, description: str, interruptOnCancel: bool = False
    ) -> list[T_co]:
        """`setJobGroup`, then `collect`."""
        warn("Use setJobGroup and collect, not collectWithJobGroup", FutureWarning, stacklevel=2)
        self.ctx.setJobGroup(groupId, description, interruptOnCancel)
        return self.collect()

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[T_co]:
        """The records in order. The driver holds one partition at a time, two if prefetching."""
        return chain.from_iterable(_stream(self.ctx._job(self._dataset), prefetchPartitions))

    def count(self) -> int:
        return sum(self._per_partition(count_records))

    def take(self, num: int) -> list[T_co]:
        """The first `num` records, from as few partitions as it takes."""
        if num <= 0:
            return []
        total = self.getNumPartitions()
        found: list[T_co] = []
        scanned = 0
        with self.ctx._job(self._then(Kind.OPERATOR, partial(_head, num))._dataset) as job:
            while len(found) < num and scanned < total:
                # Half as many again as the yield so far suggests, but never a leap.
                likely = math.ceil(1.5 * scanned * num / len(found)) if found else total
                scanned = min(max(likely, scanned + 1), scanned * (_SCAN_GROWTH + 1) or 1, total)
                found = list(islice(chain.from_iterable(job.gather(range(scanned))), num))
        return found

    def first(self) -> T_co:
        """The first record. Raises `ValueError` if there is none."""
        for record in self.take(1):
            return record
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not self.map(nothing).take(1)

    def foreach(self, f: Callable[[T_co], object]) -> None:
        """Call `f` on each record, on the workers."""
        self.map(f).count()

    def foreachPartition(self, f: Callable[[Iterable[T_co]], object]) -> None:
        """Call `f` on each partition, on the workers. A generator is run to its end."""
        self.mapPartitions(partial(_for_effect, f)).count()

    def reduce(self, f: Callable[[T_co, T_co], T_co]) -> T_co:
        """Combine the records with an associative `f`. Raises `ValueError` if there are none.

        >>> sc.parallelize([3, 4, 5]).reduce(lambda a, b: a * b)
        60
        """
        partials: list[T_co] = self._per_partition(partial(_reduce, f))
        if not partials:
            raise ValueError("Can not reduce() empty RDD")
        return reduce(f, partials)

    def fold(self: "Actions[T]", zeroValue: T, op: Callable[[T, T], T]) -> T:
        """As `reduce`, starting each partition, and the final merge, from a copy of `zeroValue`."""
        return self.aggregate(zeroValue, op, op)

    def aggregate(
        self, zeroValue: U, seqOp: Callable[[U, T_co], U], combOp: Callable[[U, U], U]
    ) -> U:
        """Fold each partition with `seqOp`, and the results with `combOp`.

        >>> sc.parallelize(["ab", "c"]).aggregate(0, lambda n, s: n + len(s), lambda a, b: a + b)
        3
        """
        partials = self._per_partition(partial(_fold, seqOp, zeroValue))
        return reduce(combOp, partials, copy.deepcopy(zeroValue))

    def treeReduce(self, f: Callable[[T_co, T_co], T_co], depth: int = 2) -> T_co:
        """As `reduce`, with the partitions' results merged on the workers, in `depth` levels."""
        partials: RDD[T_co] = self._then(Kind.OPERATOR, partial(_reduce, f))
        return _merge_in_tree(partials, f, depth).reduce(f)

    def treeAggregate(
        self,
        zeroValue: U,
        seqOp: Callable[[U, T_co], U],
        combOp: Callable[[U, U], U],
        depth: int = 2,
    ) -> U:
        """As `aggregate`, with the partitions' results merged on the workers, in `depth` levels."""
        partials = self._then(Kind.OPERATOR, partial(_fold, seqOp, zeroValue))
        merged = _merge_in_tree(partials, combOp, depth)
        return merged.reduce(combOp) if self.getNumPartitions() else zeroValue

    def max(self, key: KeyFunc | None = None) -> T_co:
        """The first of the largest records."""
        return self._extreme(max, key)

    def min(self, key: KeyFunc | None = None) -> T_co:
        """The first of the smallest records."""
        return self._extreme(min, key)

    def top(self, num: int, key: KeyFunc | None = None) -> list[T_co]:
        """The `num` largest records, largest first."""
        largest: Callable[[Iterable[Any]], list[Any]] = partial(heapq.nlargest, num, key=key)
        return largest(self._per_partition(largest))

    def takeOrdered(self, num: int, key: KeyFunc | None = None) -> list[T_co]:
        """The `num` smallest records, smallest first.

        >>> sc.parallelize(["ccc", "a", "bb"]).takeOrdered(2, key=len)
        ['a', 'bb']
        """
        if num < 0:
            raise PySparkValueError(f"takeOrdered cannot take a negative number of records: {num}")
        smallest: Callable[[Iterable[Any]], list[Any]] = partial(heapq.nsmallest, num, key=key)
        return smallest(self._per_partition(smallest)) if num else []

    def _extreme(self, choose: Callable[..., T_co], key: KeyFunc | None) -> T_co:
        candidates = self._per_partition(partial(_choose, choose, key))
        if not candidates:
            raise ValueError("Can not reduce() empty RDD")
        return choose(candidates, key=key)


def _stream(job: Job, prefetch: bool) -> Iterator[Iterable[Any]]:
    with job:
        yield from job.stream(prefetch)


def _merge_in_tree(partials: "RDD[U]", merge: Callable[[U, U], U], depth: int) -> "RDD[U]":
    if depth < 1:
        raise PySparkValueError(f"A tree needs a depth of at least 1, not {depth}.")
    width = partials.getNumPartitions()
    fan_in = max(math.ceil(width ** (1 / depth)), 2)
    # A level is worth its shuffle only while it spares the driver more than it merges.
    while width > fan_in + width / fan_in:
        width //= fan_in
        keyed = partials.mapPartitionsWithIndex(partial(_key_by_partition, width))
        partials = keyed.reduceByKey(merge, width).values()
    return partials


def _key_by_partition(width: int, index: int, values: Iterable[U]) -> Iterator[tuple[int, U]]:
    return ((index % width, value) for value in values)


def _head(num: int, records: Iterable[T]) -> Iterable[T]:
    return islice(records, min(num, 1 << 62))


def nothing(_: object) -> None:
    return None


def _for_effect(f: Callable[[Iterable[T]], object], records: Iterable[T]) -> Iterable[None]:
    if isinstance(outcome := f(records), Iterator):
        deque(outcome, maxlen=0)
    return ()


def _reduce(f: Callable[[T, T], T], records: Iterable[T]) -> Iterator[T]:
    remaining = iter(records)
    for first in remaining:
        yield reduce(f, remaining, first)


def _fold(f: Callable[[U, T], U], zero: U, records: Iterable[T]) -> Iterator[U]:
    yield reduce(f, records, zero)


def _choose(choose: Callable[..., T], key: KeyFunc | None, records: Iterable[T]) -> Iterator[T]:
    remaining = iter(records)
    for first in remaining:
        yield choose(chain([first], remaining), key=key)
