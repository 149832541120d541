"""How features vary together, taken block by block and merged."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse

from rayrdd.core.rdd import RDD
from rayrdd.errors import IllegalArgumentException
from rayrdd.ml.blocks import Block, total_of_blocks
from rayrdd.ml.entries import Rows, dense, invalid
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.moments import Moments

#: Every task holds a few square matrices, which at this size take 800 MB each.
MAX_FEATURES = 10_000


def covariance(rdd: RDD[Block], name: str) -> Array:
    """The sample covariances of the vector column `name`. A constant feature's are exactly 0."""
    found = total_of_blocks(rdd, name, partial(_measure, name))
    if found.count < 2:
        raise IllegalArgumentException(f"The covariance of `{name}` needs at least two rows.")
    return found.products / (found.count - 1)


@dataclass(frozen=True)
class _Comoments:
    count: int
    mean: Array
    #: For each pair of features, the sum of the products of their distances from the mean.
    products: Array

    @classmethod
    def of(cls, rows: Rows) -> Self:
        count, size = rows.shape
        origin = mean = Moments.of(rows, np.ones(count)).mean
        if sparse.issparse(rows):
            # Centring would fill the matrix. Only a feature that is mostly stored needs it, since
            # only there can the mean dwarf the spread.
            origin = np.where(2 * np.bincount(rows.indices, minlength=size) > count, mean, 0)
            gaps = rows - sparse.csr_array(np.ones((count, 1))) @ sparse.csr_array(origin[None])
        else:
            gaps = rows - origin
        rest = mean - origin
        return cls(count, mean, dense(gaps.T @ gaps) - count * np.outer(rest, rest))

    def __add__(self, other: Self) -> Self:
        count, gap = self.count + other.count, other.mean - self.mean
        products = np.outer(gap, gap)
        products *= self.count * other.count / count
        products += self.products
        products += other.products
        return type(self)(count, self.mean + gap * (other.count / count), products)


def _measure(name: str, block: Block) -> _Comoments:
    if (size := block.features.shape[1]) > MAX_FEATURES:
        fault = f"has {size} features, and a matrix of their pairs is limited to {MAX_FEATURES}"
        raise invalid(name, fault, "Select some of them first.")
    return _Comoments.of(block.features)
