"""One pass over binned rows, which sums them by node, feature and bin.

NumPy has no quick way to add several numbers of a row to scattered places. The product with a
sparse matrix of ones is just that, so each batch of rows becomes such a matrix.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from rayrdd.ml.blocks import Block
from rayrdd.ml.entries import Rows
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.trees.forest import Branches
from rayrdd.ml.trees.rules import Rules

# These three were found by timing. Less is lost to calls, and more to a core's cache.
_BATCH_ENTRIES = 1 << 18
_MOST_UNSORTED_BYTES = 1 << 19
_PIECE_BYTES = 1 << 20
# Small blocks go through several trees at once, up to this many rows in all.
_GROUP_ROWS = 1 << 16


@dataclass(frozen=True)
class Search:
    """Some nodes of one level, whose splits are wanted. A node's place among them is its slot.

    A histogram's axes are the channel, the cell and the amount. Its cells are the bins of one
    node's columns after another's.
    """

    rules: Rules
    branches: Branches
    nodes: Array
    #: The tree of each node, in order.
    trees: Array
    #: The columns that each node tries, in order, or None for all.
    subsets: Array | None
    #: Each node's sums. Those of roots are not known yet.
    sums: Array | None

    @cached_property
    def columns(self) -> Array:
        if self.subsets is not None:
            return self.subsets
        size = len(self.rules.binning.widths)
        return np.broadcast_to(np.arange(size), (len(self.nodes), size))

    @cached_property
    def starts(self) -> Array:
        """The first cell of each node's each column."""
        widths = self.rules.binning.widths[self.columns]
        return np.asarray(widths.cumsum().reshape(widths.shape) - widths, np.int32)

    @cached_property
    def origins(self) -> Array:
        """The cell of zero, for each node's each column."""
        return np.asarray(self.starts + self.rules.binning.zeros[self.columns], np.int32)

    @cached_property
    def bounds(self) -> Array:
        """Where each node's cells start, and where the last one's end."""
        end = self.starts[-1, -1] + self.rules.binning.widths[self.columns[-1, -1]]
        return np.append(self.starts[:, 0], end)

    @cached_property
    def pieces(self) -> list[slice]:
        """The runs of slots whose histograms are merged and searched together."""
        numbers = self.bounds[:-1].astype(np.intp) * self.rules.bin_bytes // _PIECE_BYTES
        cuts = np.flatnonzero(np.diff(numbers, prepend=-1, append=-1)).tolist()
        return [slice(*pair) for pair in pairwise(cuts)]

    def histograms(self, blocks: Iterable[Block]) -> Iterator[tuple[int, Array]]:
        """Each piece's number and histogram."""
        whole = np.zeros((self.rules.impurity.channels, self.bounds[-1], self.rules.amount_count))
        for block in blocks:
            step, end = max(1, _GROUP_ROWS // len(block.labels)), self.trees[-1] + 1
            for first in range(self.trees[0], end, step):
                self._add_trees(whole, block, range(first, min(first + step, end)))
        for number, piece in enumerate(self.pieces):
            yield number, whole[:, self.bounds[piece.start] : self.bounds[piece.stop]]

    @cached_property
    def _slots(self) -> Array:
        """Each node's slot. Nodes that are not searched have the one after the last."""
        count = len(self.nodes)
        slots = np.full(len(self.branches.children), count, np.min_scalar_type(count))
        slots[self.nodes] = np.arange(count)
        return slots

    def _add_trees(self, whole: Array, block: Block, trees: range) -> None:
        rules, bins, count = self.rules, block.features, len(block.labels)
        first, end = self.trees.searchsorted([trees.start, trees.stop])
        if first == end:
            return
        leaves = self.branches.leaves(bins, slice(trees.start, trees.stop))
        slots = np.hstack([self._slots.take(run) for run in leaves]).ravel()
        times = slots < len(self.nodes)
        if not rules.sampling.takes_all:
            times = times * np.hstack([rules.sampling.times(block, rules.seed, t) for t in trees])
        taken = np.flatnonzero(times > 0)
        if int(self.bounds[end] - self.bounds[first]) * rules.bin_bytes > _MOST_UNSORTED_BYTES:
            # In the order of their nodes, the rows of a batch touch few cells.
            taken = taken.take(slots.take(taken).argsort(kind="stable"))
        entries = bins.nnz // count + 1 if rules.binning.is_sparse else self.columns.shape[1]
        step = max(1, _BATCH_ENTRIES // entries)
        for start in range(0, len(taken), step):
            some = taken[start : start + step]
            rows = some - some // count * count if len(trees) > 1 else some
            labels = block.labels.take(rows)
            amounts = rules.amounts(labels, block.weights.take(rows), times.take(some))
            channels = labels.astype(np.intp) if len(whole) > 1 else np.zeros(len(rows), np.intp)
            self._add_rows(whole, bins, rows, slots.take(some).astype(np.intp), channels, amounts)

    def _add_rows(
        self, whole: Array, bins: Rows, rows: Array, slots: Array, channels: Array, amounts: Array
    ) -> None:
        first, end = int(slots.min()), int(slots.max()) + 1
        part = whole[:, self.bounds[first] : self.bounds[end]]
        # What turns a cell of the whole into one of this part, for each channel.
        shifts = (np.arange(len(part)) * part.shape[1] - self.bounds[first]).astype(np.int32)
        if self.rules.binning.is_sparse:
            cells, ends = self._stored_cells(bins[rows], slots, first, end)
            _scatter(part, cells + shifts[channels].repeat(np.diff(ends)), ends, amounts)
            # The blank column gets every row, and so tells what the others' zeros add up to.
            cells = self.starts[slots, -1] + shifts[channels]
        else:
            origins = np.concatenate(self.origins[first:end] + shifts[:, None, None])
            cells = origins.take(channels * (end - first) + (slots - first), axis=0)
            if self.subsets is None:
                cells += bins.take(rows, axis=0)
            else:
                places = self.subsets.take(slots, axis=0)
                places += (rows * bins.shape[1])[:, None]
                cells += bins.take(places, mode="clip")
        ends = np.arange(0, cells.size + 1, cells.size // len(rows), dtype=np.int32)
        _scatter(part, cells.ravel(), ends, amounts)

    def _stored_cells(self, bins: Rows, slots: Array, first: int, end: int) -> tuple[Array, Array]:
        """The cells of the bins that sparse rows store, and where each row's end."""
        size, kept = bins.shape[1], np.arange(bins.nnz)
        places = (slots * size).repeat(np.diff(bins.indptr)) + bins.indices
        if self.subsets is not None:
            is_tried = np.zeros(size, bool)
            is_tried[self.subsets[first:end]] = True
            kept = np.flatnonzero(is_tried.take(bins.indices))
            tried = (self.subsets[first:end] + np.arange(first, end)[:, None] * size).ravel()
            found = tried.searchsorted(places[kept])
            is_own = tried[found] == places[kept]
            kept, places = kept[is_own], found[is_own] + first * self.subsets.shape[1]
        return self.origins.take(places) + bins.data[kept], kept.searchsorted(bins.indptr)


def _scatter(histogram: Array, cells: Array, ends: Array, amounts: Array) -> None:
    """Add each row of `amounts` to the cells that `ends` gives it."""
    shape = histogram.shape[0] * histogram.shape[1], len(amounts)
    ones = sparse.csc_array((np.ones(len(cells)), cells, ends), shape)
    histogram += (ones @ amounts).reshape(histogram.shape)
