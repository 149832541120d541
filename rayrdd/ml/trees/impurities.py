"""What is summed of the labels, and how mixed those sums say that the labels are.

`sums` has a statistic in each row. The arithmetic is in Spark's order, since rounding is what
decides between splits that are equally good.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from rayrdd.ml.linalg.values import Array
from rayrdd.ml.moments import Moments

_EPSILON = float(np.finfo(float).eps)
# Squares of labels that lie this many deviations from zero have lost half of their digits.
_FAR = 1e4
_LEAST_USUAL_VARIANCE = 1e-6


class Impurity(ABC):
    #: Each class is summed in a histogram of its own. Numbers have one.
    channels = 1
    #: A node with less impurity than this is not split.
    pure = _EPSILON

    @abstractmethod
    def amounts(self, labels: Array, weights: Array) -> list[Array]:
        """What each row adds to its channel, beginning with its weight."""

    @abstractmethod
    def weight(self, sums: Array) -> Array: ...

    @abstractmethod
    def of(self, sums: Array) -> Array: ...

    @abstractmethod
    def prediction(self, sums: Array) -> Array: ...

    @abstractmethod
    def rank(self, sums: Array) -> Array:
        """What categories are put in order by, to be split as numbers are."""

    def class_weights(self, sums: Array) -> Array:
        return sums[:0]


@dataclass(frozen=True)
class Gini(Impurity):
    channels: int

    def amounts(self, labels: Array, weights: Array) -> list[Array]:
        return [weights]

    def weight(self, sums: Array) -> Array:
        return np.asarray(sums.sum(axis=0))

    def of(self, sums: Array) -> Array:
        return np.where((weight := self.weight(sums)) != 0, self._of(ratio(sums, weight)), 0)

    def prediction(self, sums: Array) -> Array:
        return np.asarray(sums.argmax(axis=0), float)

    def rank(self, sums: Array) -> Array:
        return sums[1] if self.channels == 2 else self.of(sums)

    def class_weights(self, sums: Array) -> Array:
        return sums

    def _of(self, shares: Array) -> Array:
        return np.asarray(np.subtract.reduce(shares * shares, initial=1.0))


class Entropy(Gini):
    def _of(self, shares: Array) -> Array:
        bits = np.log(np.where(shares > 0, shares, 1)) / math.log(2)
        return np.asarray(np.subtract.reduce(shares * bits, initial=0.0))


@dataclass(frozen=True)
class Variance(Impurity):
    #: What a tree predicts whose sample has no rows.
    mean: float = 0.0
    #: What labels are measured from.
    origin: float = 0.0
    pure: float = _EPSILON

    @classmethod
    def suiting(cls, labels: Moments) -> Self:
        """Spark's sums, unless the labels are too far from zero, or too close together."""
        mean, variance = float(labels.mean[0]), float(labels.spread[0]) / labels.weight
        origin = mean if abs(mean) > _FAR * math.sqrt(variance) else 0.0
        return cls(mean, origin, _EPSILON * min(1, variance / _LEAST_USUAL_VARIANCE))

    def amounts(self, labels: Array, weights: Array) -> list[Array]:
        labels = labels - self.origin
        return [weights, weighted := weights * labels, weighted * labels]

    def weight(self, sums: Array) -> Array:
        return np.asarray(sums[0])

    def of(self, sums: Array) -> Array:
        weight, total, squares = sums
        return ratio(squares - ratio(total * total, weight), weight)

    def prediction(self, sums: Array) -> Array:
        return np.where(sums[0] != 0, self.rank(sums) + self.origin, self.mean)

    def rank(self, sums: Array) -> Array:
        return ratio(sums[1], sums[0])


def ratio(amounts: Array, weights: Array) -> Array:
    """0 where there is no weight."""
    return np.asarray(amounts / np.where(weights != 0, weights, np.inf))
