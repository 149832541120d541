"""Squared distances from rows to a few centres, for clustering and for judging it.

Cosine distances are half of these, between rows of length 1.
"""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from rayrdd.core.rdd import RDD
from rayrdd.ml.blocks import Block
from rayrdd.ml.entries import Rows, dense, invalid
from rayrdd.ml.linalg.values import Array

_MOST_PAIRS_AT_ONCE = 1 << 18
# With fewer products than this, plain differences are the quicker way.
_FEW_PRODUCTS = 1 << 15
# A square that is this small a share of the row's own has lost six digits to cancellation.
_DOUBTFUL, _NOISE = 1e-6, 1e-13
_LARGE_FEATURES = 16


class Centers:
    """Distances come from a matrix product, except where that would cancel: far from the origin."""

    def __init__(self, points: Rows) -> None:
        self.points = points

    def nearest(self, rows: Rows) -> tuple[Array, Array]:
        """Each row's nearest centre, the first of equals, and the squared distance to it."""
        labels, least = np.empty(rows.shape[0], np.int32), np.empty(rows.shape[0])
        for cut, squares in self.in_slices(rows):
            labels[cut] = squares.argmin(axis=1)
            least[cut] = squares[np.arange(len(squares)), labels[cut]]
        return labels, least

    def in_slices(self, rows: Rows) -> Iterator[tuple[slice, Array]]:
        """As `squares`, in bounded memory."""
        count, step = rows.shape[0], max(1, _MOST_PAIRS_AT_ONCE // self.points.shape[0])
        for start in range(0, count, step):
            cut = slice(start, start + step)
            yield cut, self.squares(rows if count <= step else rows[cut])

    def squares(self, rows: Rows) -> Array:
        """A row for each row, and a column for each centre."""
        if sparse.issparse(rows) or sparse.issparse(self.points):
            return self._sparse_squares(rows)
        if len(rows) * self.points.size <= _FEW_PRODUCTS:
            return _by_differences(rows, self.points)
        lengths, (factors, own_lengths) = squared_lengths(rows), self._expansion
        squares: Array = factors @ rows.T
        squares += own_lengths[:, None]
        squares += lengths
        doubtful = np.flatnonzero(squares.min(axis=0) <= _DOUBTFUL * lengths)
        squares[:, doubtful] = _by_differences(self.points, rows[doubtful])
        return squares.T

    def _sparse_squares(self, rows: Rows) -> Array:
        """Differences would make the rows dense, so only the largest features get them."""
        large, is_small, factors, own_lengths = self._sparse_expansion
        lengths = (rows**2 @ is_small)[:, None]
        squares: Array = dense(rows @ factors) + own_lengths + lengths
        squares[squares <= _NOISE * lengths] = 0
        squares += _by_differences(rows[:, large], self.points[:, large])
        return squares

    @cached_property
    def _expansion(self) -> tuple[Array, Array]:
        return -2 * self.points, squared_lengths(self.points)

    @cached_property
    def _sparse_expansion(self) -> tuple[Array, Array, Rows, Array]:
        sizes = abs(self.points).sum(axis=0)
        used = np.flatnonzero(sizes)
        large = used[np.argsort(sizes[used])[-_LARGE_FEATURES:]]
        is_small = np.ones(len(sizes))
        is_small[large] = 0
        small = self.points * is_small
        factors = -2 * small.T
        by_feature = factors.tocsr() if sparse.issparse(small) else np.ascontiguousarray(factors)
        return large, is_small, by_feature, squared_lengths(small)


def sums_by_label(block: Block, labels: Array, count: int) -> tuple[Array, Rows]:
    """The weight of each of `count` groups, and the weighted sum of its rows."""
    starts = np.arange(len(labels) + 1, dtype=np.int32)
    members = sparse.csc_array((block.weights, labels, starts), (count, len(labels)))
    members = members.tocsr() if sparse.issparse(block.features) else members
    return np.bincount(labels, block.weights, count), members @ block.features


def squared_lengths(rows: Rows) -> Array:
    return np.asarray((rows**2).sum(axis=1) if sparse.issparse(rows) else np.vecdot(rows, rows))


def directions(rows: Rows, name: str) -> Rows:
    """The rows of the column `name`, each scaled to length 1."""
    lengths = np.sqrt(squared_lengths(rows))
    if not lengths.all():
        raise invalid(name, "holds a vector of zeros, which has no cosine distance")
    scaled = rows / lengths[:, None]
    return scaled.tocsr() if sparse.issparse(scaled) else scaled


def in_measure(rdd: RDD[Block], name: str, measure: str) -> RDD[Block]:
    """Blocks whose squared distances are in proportion to this measure."""
    return rdd.map(partial(_as_directions, name)) if measure == "cosine" else rdd


def _as_directions(name: str, block: Block) -> Block:
    return block._replace(features=directions(block.features, name))


def _by_differences(rows: Rows, others: Rows) -> Array:
    return np.asarray(cdist(dense(rows), dense(others), "sqeuclidean"))
