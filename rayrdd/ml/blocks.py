"""A DataFrame's rows as blocks of NumPy or SciPy, which estimators learn from on the workers."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.core.rdd import RDD
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.attributes import scalar_attribute
from rayrdd.ml.entries import Entries, Rows, invalid, numbers_of, wrong_size
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.moments import Moments
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_storage.codec import read_in_place

T = TypeVar("T")

#: The most classes that labels may imply. More is almost always a column of amounts.
MAX_CLASSES = 10_000
# About what a core's cache holds, so that a second product with a block need not go to memory.
_BLOCK_BYTES = 2 << 20
# A pass over less than this takes less time than another task's trip.
_LEAST_TASK_BYTES = 2 << 20
_MOST_TASK_BYTES = 512 << 20
# The driver merges this many tasks' results by itself. More go through a tree.
_MOST_MERGED_HERE = 16


@read_in_place
class Block(NamedTuple):
    features: Rows
    #: Zeros, where there is no column of labels.
    labels: Array
    weights: Array
    #: The same in every run over the same partitions.
    key: tuple[int, int]

    @property
    def nbytes(self) -> int:
        rows = self.features
        parts = (rows.data, rows.indices) if sparse.issparse(rows) else (rows,)
        return sum(one.nbytes for one in (*parts, self.labels, self.weights))

    def random(self, *seeds: int) -> np.random.Generator:
        """Draws that are this block's own, and that a task repeats when it is run again."""
        return np.random.default_rng([*self.key, *(seed % (1 << 64) for seed in seeds)])


def batches(df: DataFrame, *inputs: Column) -> RDD[pa.RecordBatch]:
    """These columns in Arrow batches of bounded size, none of them empty."""
    relation = df.select(*inputs)._relation
    rdd = df._session._executor.batches(relation.plan, relation.attributes, repeatable=True)
    return rdd.mapPartitions(_evened)


def total(
    rdd: RDD[Any], measure: Callable[[Any], T], merge: Callable[[T, T], T] | None = None
) -> T:
    """One pass: what `measure` gives for each record, merged, or by default `added`."""
    merge = merge or added
    partials = rdd.mapPartitions(partial(_measured, measure, merge))
    if partials.getNumPartitions() > _MOST_MERGED_HERE:
        joined = partial(_joined, merge)
        found = partials.map(lambda one: [one]).treeAggregate(list[T](), joined, joined)
    else:
        found = partials.collect()
    if not found:
        raise IllegalArgumentException("The DataFrame has no rows.")
    merged: T = reduce(merge, found)
    return merged


def blocks(
    df: DataFrame,
    features: str,
    label: str | None = None,
    weight: str | None = None,
    *,
    finite: bool = True,
) -> RDD[Block]:
    """For one pass. Each block is checked, but only `Examples` compares their sizes."""
    names = features, label, weight
    inputs = [columns.numbers(df, name) for name in names[1:] if name]
    rdd = batches(df, columns.vectors(df, features), *inputs)
    return rdd.mapPartitionsWithIndex(partial(_to_blocks, names, finite))


def total_of_blocks(
    rdd: RDD[Block],
    name: str,
    measure: Callable[[Block], T],
    merge: Callable[[T, T], T] | None = None,
) -> T:
    """As `total`, where the vectors of the column `name` must all be of one size."""

    def sized(block: Block) -> tuple[int, T]:
        return block.features.shape[1], measure(block)

    def merge_sized(one: tuple[int, T], other: tuple[int, T]) -> tuple[int, T]:
        if one[0] != other[0]:
            raise wrong_size(name, one[0], other[0])
        return one[0], (merge or added)(one[1], other[1])

    return total(rdd, sized, merge_sized)[1]


class Examples:
    """Blocks that are cached for many passes, until the `with` ends. Making them is the first.

    >>> with Examples(df, "features", "label") as examples:
    ...     examples.total(lambda block: block.labels @ block.features) / examples.count
    """

    def __init__(
        self, df: DataFrame, features: str, label: str | None = None, weight: str | None = None
    ) -> None:
        self._df, self._label = df, label or ""
        self._cached: list[RDD[Any]] = []
        try:
            self.rdd = self.cache(blocks(df, features, label, weight))
            survey = total_of_blocks(self.rdd, features, _survey, _merge_surveys)
            self.count, self.nbytes, self.moments, self.label_moments, self._class_weights = survey
            if not self.moments.weight:
                raise invalid(weight or "", "holds nothing but zeros")
            self._balance(self.nbytes)
        except BaseException:
            self.__exit__()
            raise

    @property
    def size(self) -> int:
        """The number of features."""
        return len(self.moments.mean)

    def class_weights(self) -> Array:
        """Each class's total weight. The labels must be whole numbers from 0."""
        if self._class_weights is None:
            fault = f"holds a label that is not a whole number from 0 to {MAX_CLASSES - 1}"
            raise invalid(self._label, fault, "StringIndexer numbers classes.")
        seen = len(self._class_weights)
        stated = scalar_attribute(columns.field(self._df, self._label)).arity or seen
        if seen > stated:
            raise invalid(self._label, f"holds the label {seen - 1}, but has {stated} classes")
        return np.pad(self._class_weights, (0, stated - seen))

    def total(self, measure: Callable[[Block], T], merge: Callable[[T, T], T] | None = None) -> T:
        return total(self.rdd, measure, merge)

    def cache(self, rdd: RDD[T]) -> RDD[T]:
        """Keep another RDD for as long as these blocks."""
        self._cached.append(rdd.persist(StorageLevel.MEMORY_AND_DISK))
        return rdd

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for rdd in self._cached:
            rdd.unpersist()

    def _balance(self, size: int) -> None:
        """Have as many partitions as repay their tasks, whatever the DataFrame had."""
        slots, have = self.rdd.context.defaultParallelism, self.rdd.getNumPartitions()
        wanted = task_count(size, _LEAST_TASK_BYTES, _MOST_TASK_BYTES, slots)
        if have >= 2 * wanted:
            self.rdd = self.rdd.coalesce(wanted)
        elif have < (busy := min(slots, wanted)):
            keyed = self.rdd.keyBy(lambda block: block.key[0] * busy // have + block.key[1])
            self.rdd = self.cache(keyed.partitionBy(busy, int).values())


def task_count(size: int, least: int, most: int, slots: int) -> int:
    """Whole waves of tasks, on as many slots as can each have the `least` that repays one."""
    busy = min(slots, math.ceil(size / least))
    return busy * math.ceil(size / busy / most)


_Survey = tuple[int, int, Moments, Moments, Array | None]


def _survey(block: Block) -> _Survey:
    features, labels, weights, _ = block
    classes = np.clip(labels, 0, MAX_CLASSES - 1).astype(np.intp)
    by_class = np.bincount(classes, weights) if (classes == labels).all() else None
    moments = Moments.of(features, weights), Moments.of(labels[:, None], weights)
    return len(labels), block.nbytes, *moments, by_class


def _merge_surveys(one: _Survey, other: _Survey) -> _Survey:
    by_class = None
    if one[4] is not None and other[4] is not None:
        short, by_class = sorted((one[4], other[4]), key=len)
        by_class = by_class + np.pad(short, (0, len(by_class) - len(short)))
    count, size, features, labels = added(one[:4], other[:4])
    return count, size, features, labels, by_class


def _evened(arriving: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in arriving:
        step = max(1, batch.num_rows * _BLOCK_BYTES // max(batch.nbytes, 1))
        for start in range(0, batch.num_rows, step):
            held.append(batch.slice(start, step))
            if (size := size + held[-1].nbytes) >= _BLOCK_BYTES // 2:
                yield pa.concat_batches(held) if len(held) > 1 else held[0]
                held, size = [], 0
    if held:
        yield pa.concat_batches(held)


def _to_blocks(
    names: tuple[str, str | None, str | None],
    finite: bool,
    partition: int,
    arriving: Iterable[pa.RecordBatch],
) -> Iterator[Block]:
    features, label, weight = names
    for number, batch in enumerate(arriving):
        rows = Entries.of(batch[0], features).rows(finite=finite)
        if not sparse.issparse(rows):
            rows.flags.writeable = False  # Which lets every pass read it without a copy.
        labels = numbers_of(batch[1], label) if label else np.zeros(len(batch))
        weights = weights_of(batch.columns[-1], weight) if weight else np.ones(len(batch))
        yield Block(rows, labels, weights, (partition, number))


def weights_of(column: pa.Array, name: str) -> Array:
    if ((weights := numbers_of(column, name)) < 0).any():
        raise invalid(name, "holds a negative weight")
    return weights


def _measured(
    measure: Callable[[Any], T], merge: Callable[[T, T], T], records: Iterable[Any]
) -> Iterator[T]:
    values = map(measure, records)
    for first in values:
        yield reduce(merge, values, first)


def _joined(merge: Callable[[T, T], T], one: list[T], other: list[T]) -> list[T]:
    return [merge(one[0], other[0])] if one and other else one or other


def added(one: Any, other: Any) -> Any:
    """Tuples are added field by field."""
    return tuple(map(added, one, other)) if isinstance(one, tuple) else operator.add(one, other)
