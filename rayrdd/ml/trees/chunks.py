"""The binned rows that trees learn from: spread over a cluster or, if few, held by one task."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from rayrdd.core.rdd import RDD
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.ml.blocks import Block, total
from rayrdd.ml.entries import stacked
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.trees.binning import Binning
from rayrdd.ml.trees.forest import Forest
from rayrdd.ml.trees.histograms import Search
from rayrdd.ml.trees.splits import Splits, best_splits

_CHUNK_BYTES = 8 << 20
# Spark sums each partition apart. Doing so for the first few gives its rounding, and so its choice
# among equally good splits, on small data.
_PARTITIONS_APART = 8
# After this many trees, margins are summed afresh, which ends the lineage of those before.
_LONGEST_LINEAGE = 20


class Chunk(NamedTuple):
    #: Its features are bins.
    block: Block
    is_held_out: bool
    #: What the trees so far predict for each row, in boosting.
    margins: Array | float = 0.0

    def advanced(self, trees: Forest) -> Self:
        margins = self.margins + trees.summed(self.block.features, trees.predictions)
        return self._replace(margins=margins)


Targets = Callable[[Chunk], Array]
"""Gives what a tree should predict for each row."""


def binned(binning: Binning, is_held_out: bool, blocks: Iterable[Block]) -> Iterator[Chunk]:
    for _, group in groupby(blocks, lambda block: min(block.key[0], _PARTITIONS_APART)):
        held, size = [], 0
        for block in group:
            held.append(block._replace(features=binning.bins(block.features)))
            if (size := size + held[-1].nbytes) >= _CHUNK_BYTES:
                yield Chunk(_joined(held), is_held_out)
                held, size = [], 0
        if held:
            yield Chunk(_joined(held), is_held_out)


class Chunks(ABC):
    @abstractmethod
    def splits(self, search: Search, targets: Targets) -> list[Splits]:
        """One pass, which gives the splits of each of the search's pieces."""

    @abstractmethod
    def total(self, measure: Callable[[Chunk], Array]) -> Array: ...

    @abstractmethod
    def advance(self, tree: Forest) -> None:
        """Add a tree's predictions to the margins."""


class Held(Chunks):
    """Within a task, where a pass costs no trips."""

    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self._chunks = list(chunks)

    def splits(self, search: Search, targets: Targets) -> list[Splits]:
        return [_searched(search, one)[1] for one in _histograms(search, targets, self._chunks)]

    def total(self, measure: Callable[[Chunk], Array]) -> Array:
        return reduce(np.add, map(measure, self._chunks))

    def advance(self, tree: Forest) -> None:
        self._chunks = [chunk.advanced(tree) for chunk in self._chunks]


class Spread(Chunks):
    """Cached until the `with` ends. Whatever is lost follows again from the rows and the trees."""

    def __init__(self, rdd: RDD[Chunk]) -> None:
        self._start = self._rdd = rdd.persist(StorageLevel.MEMORY_AND_DISK)
        self._trees: list[Forest] = []
        #: The latest margins, after those that they are still to be made from.
        self._margins: list[RDD[Array | float]] = []

    def splits(self, search: Search, targets: Targets) -> list[Splits]:
        # Asked of a copy, so that the arrays behind the answer do not travel with the search.
        tasks = min(len(replace(search).pieces), self._rdd.context.defaultParallelism)
        histograms = self._rdd.mapPartitions(partial(_histograms, search, targets))
        merged = histograms.reduceByKey(operator.add, tasks, int)
        found = dict(merged.map(partial(_searched, search)).collect())
        return [found[number] for number in range(len(found))]

    def total(self, measure: Callable[[Chunk], Array]) -> Array:
        return total(self._rdd, measure)

    def advance(self, tree: Forest) -> None:
        self._trees.append(tree)
        source, trees = self._rdd, tree
        if len(self._trees) % _LONGEST_LINEAGE == 0:
            source, trees = self._start, Forest.joined(self._trees)
        margins = source.map(lambda chunk: chunk.advanced(trees).margins)
        self._margins.append(margins.persist(StorageLevel.MEMORY_AND_DISK))
        if len(self._margins) > 2:
            self._margins.pop(0).unpersist()
        self._rdd = self._start.zip(margins).map(lambda pair: pair[0]._replace(margins=pair[1]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for rdd in (self._start, *self._margins):
            rdd.unpersist()


def _joined(blocks: list[Block]) -> Block:
    bins, labels, weights, keys = zip(*blocks)
    return Block(stacked(bins), np.concatenate(labels), np.concatenate(weights), keys[0])


def _histograms(
    search: Search, targets: Targets, chunks: Iterable[Chunk]
) -> Iterator[tuple[int, Array]]:
    return search.histograms(
        chunk.block._replace(labels=targets(chunk)) for chunk in chunks if not chunk.is_held_out
    )


def _searched(search: Search, histogram: tuple[int, Array]) -> tuple[int, Splits]:
    return histogram[0], best_splits(search, search.pieces[histogram[0]], histogram[1])
