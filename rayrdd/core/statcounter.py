"""Count, mean, variance and extremes in one pass."""

import copy
import math
from collections.abc import Iterable
from typing import Any, Self

from rayrdd_storage.batches import batches


class StatCounter:
    """Running statistics of numbers, or element by element of NumPy arrays.

    >>> StatCounter([2, 4, 9]).mean()
    5.0
    """

    # Pickle files name this class, so it must stay importable from there.
    __module__ = "rayrdd.statcounter"

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.n = 0
        self.mu: Any = 0.0
        #: The sum of squared distances from the mean.
        self.m2: Any = 0.0
        self.maxValue: Any = -math.inf
        self.minValue: Any = math.inf
        for batch in batches(() if values is None else values):
            self._add(batch)

    def merge(self, value: Any) -> Self:
        """Add one value."""
        self._add([value])
        return self

    def mergeStats(self, other: "StatCounter") -> Self:
        """Add all the values that another counter has seen."""
        if not isinstance(other, StatCounter):
            raise TypeError(f"A StatCounter cannot be merged with a {type(other).__name__}")
        if not self.n:
            vars(self).update(vars(other))
        elif other.n:
            ours, theirs, gap = self.n, other.n, other.mu - self.mu
            self.n = total = ours + theirs
            self.m2 = self.m2 + (other.m2 + gap * gap * ours * theirs / total)
            # Nudging the larger side's mean loses fewer digits than averaging the two.
            if ours > 10 * theirs:
                self.mu = self.mu + gap * theirs / total
            elif theirs > 10 * ours:
                self.mu = other.mu - gap * ours / total
            else:
                self.mu = (self.mu * ours + other.mu * theirs) / total
            self._widen(other.minValue, other.maxValue)
        return self

    def copy(self) -> Self:
        return copy.deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> Any:
        return self.mu

    def sum(self) -> Any:
        return self.mu * self.n

    def min(self) -> Any:
        return self.minValue

    def max(self) -> Any:
        return self.maxValue

    def variance(self) -> Any:
        """The population's variance, which divides by n."""
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> Any:
        """The variance that divides by n - 1."""
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> Any:
        return _numpy().sqrt(self.variance())

    def sampleStdev(self) -> Any:
        return _numpy().sqrt(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        """All the statistics. As in PySpark, the spread is the sample's unless `sample` is true."""
        spread = (self.stdev, self.variance) if sample else (self.sampleStdev, self.sampleVariance)
        figures = (self.count, self.mean, self.sum, self.min, self.max, *spread)
        names = ("count", "mean", "sum", "min", "max", "stdev", "variance")
        return {name: figure() for name, figure in zip(names, figures)}

    def __repr__(self) -> str:
        spread = f"stdev: {self.stdev()}, max: {self.maxValue}, min: {self.minValue}"
        return f"(count: {self.n}, mean: {self.mu}, {spread})"

    def _add(self, values: list[Any]) -> None:
        count, mean, squares = self.n, self.mu, self.m2
        for value in values:  # Welford's update.
            count += 1
            gap = value - mean
            mean = mean + gap / count
            squares = squares + gap * (value - mean)
        self.n, self.mu, self.m2 = count, mean, squares
        array = _numpy().asarray(values)
        self._widen(array.min(axis=0), array.max(axis=0))

    def _widen(self, low: Any, high: Any) -> None:
        self.minValue = _numpy().minimum(self.minValue, low)
        self.maxValue = _numpy().maximum(self.maxValue, high)


def _numpy() -> Any:
    import numpy  # Late: most programs never need it.

    return numpy
