"""Statistics of each feature, which are taken block by block and merged."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from rayrdd.ml.entries import Rows
from rayrdd.ml.linalg.values import Array


@dataclass(frozen=True)
class Moments:
    """Weighted means and spreads. `+` merges two, without the cancellation of summed squares."""

    weight: float
    squared_weight: float
    mean: Array
    #: The weighted sum of squared distances from the mean.
    spread: Array

    @classmethod
    def of(cls, rows: Rows, weights: Array) -> Self:
        weight, squared = float(weights.sum()), float(weights @ weights)
        if not sparse.issparse(rows):
            # Measured from a row that counts, so that a constant feature has exactly no spread.
            origin = rows[weights.argmax()]
            gaps = rows - origin
            shift = weights @ gaps / (weight or 1)
            gaps -= shift
            return cls(weight, squared, origin + shift, weights @ np.square(gaps, gaps))
        size, each = rows.shape[1], np.repeat(weights, np.diff(rows.indptr))
        origin = rows[[weights.argmax()]].toarray()[0]
        counted = np.bincount(rows.indices, each > 0, size)
        stored = np.bincount(rows.indices, each, size)
        zeros = np.where(counted == np.count_nonzero(weights), 0, weight - stored)
        shift = np.bincount(rows.indices, each * (rows.data - origin[rows.indices]), size)
        mean = origin + (shift - zeros * origin) / (weight or 1)
        spread = np.bincount(rows.indices, each * (rows.data - mean[rows.indices]) ** 2, size)
        return cls(weight, squared, mean, spread + zeros * mean**2)

    def __add__(self, other: Self) -> Self:
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight
        spread = self.spread + other.spread + gap**2 * self.weight * share
        squared_weight = self.squared_weight + other.squared_weight
        return type(self)(weight, squared_weight, self.mean + gap * share, spread)

    @property
    def variance(self) -> Array:
        """The unbiased estimate, which for equal weights divides by one row fewer."""
        divisor = self.weight - self.squared_weight / self.weight if self.weight else 0
        return self.spread / divisor if divisor > 0 else np.zeros_like(self.spread)

    @property
    def std(self) -> Array:
        return np.sqrt(self.variance)
