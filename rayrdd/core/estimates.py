"""Estimates from some of the partitions, or from sketches of all of them."""

import math
import random
from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import Any, Self

from rayrdd.core.hashing import portable_hashes
from rayrdd_storage.batches import batches

_HASHES = 2**64


class BoundedFloat(float):
    """An estimate. The truth lies from `low` to `high` with probability `confidence`."""

    confidence: float
    low: float
    high: float

    def __new__(cls, mean: float, confidence: float, low: float, high: float) -> Self:
        estimate = super().__new__(cls, mean)
        vars(estimate).update(confidence=confidence, low=low, high=high)
        return estimate

    def __getnewargs__(self) -> tuple[float, ...]:  # type: ignore[override]
        return float(self), self.confidence, self.low, self.high


def scattered(partitions: int) -> list[int]:
    """An order to run partitions in, so that those that finish in time are a random sample."""
    return random.Random(partitions).sample(range(partitions), partitions)


def total(seen: Sequence[float], partitions: int, confidence: float) -> BoundedFloat:
    """The sum over all partitions, from the sums of some."""
    if len(seen) == partitions:
        return _exactly(math.fsum(seen))
    estimate = fmean(seen) * partitions if seen else 0.0
    return _around(estimate, [value * partitions for value in seen], partitions, confidence)


def ratio(seen: Sequence[tuple[float, int]], partitions: int, confidence: float) -> BoundedFloat:
    """The mean over all partitions, from the sums and counts of some."""
    rows = sum(count for _, count in seen)
    mean = math.fsum(value for value, _ in seen) / rows if rows else 0.0
    if len(seen) == partitions:
        return _exactly(mean)
    errors = [(value - mean * count) * len(seen) / rows for value, count in seen] if rows else []
    return _around(mean, errors, partitions, confidence)


def sketch_size(relative_error: float) -> int:
    # The error of k minimum values is 1 / sqrt(k), so this leaves a margin of two.
    return math.ceil(4 / relative_error**2) + 2


def sketch(kept: int, records: Iterable[Any]) -> list[Any]:
    """The smallest `kept` distinct hashes of the records, as one array."""
    import numpy

    smallest = [numpy.empty(0, numpy.uint64)]
    for batch in batches(records):
        hashes = numpy.fromiter(portable_hashes(batch), numpy.int64).view(numpy.uint64)
        # SplitMix64, because Python's hash of a small integer is the integer.
        hashes += numpy.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            hashes = (hashes ^ (hashes >> numpy.uint64(shift))) * numpy.uint64(factor)
        smallest.append(hashes[hashes < smallest[0][-1]] if len(smallest[0]) == kept else hashes)
        if sum(map(len, smallest)) > 2 * kept:
            smallest = [_smallest(smallest, kept)]
    return [_smallest(smallest, kept)]


def distinct(sketches: Sequence[Any], kept: int) -> int:
    smallest: Any = _smallest(sketches, kept) if sketches else ()
    return len(smallest) if len(smallest) < kept else (kept - 1) * _HASHES // int(smallest[-1])


def _smallest(arrays: Sequence[Any], kept: int) -> Any:
    import numpy

    return numpy.unique(numpy.concatenate(arrays))[:kept]


def _exactly(value: float) -> BoundedFloat:
    return BoundedFloat(value, 1.0, value, value)


def _around(estimate: float, draws: Sequence[float], of: int, confidence: float) -> BoundedFloat:
    """Bounds from the spread of `draws`, one for each partition that was seen `of` so many."""
    seen = len(draws)
    if seen < 2 or confidence == 1:
        return BoundedFloat(estimate, confidence if seen else 0.0, -math.inf, math.inf)
    margin = _student(confidence, seen - 1) * stdev(draws) * math.sqrt((1 - seen / of) / seen)
    return BoundedFloat(estimate, confidence, estimate - margin, estimate + margin)


def _student(confidence: float, freedom: int) -> float:
    """The two-sided quantile of Student's t.

    With t = sqrt(freedom) * tan(angle), the density is proportional to a power of the angle's
    cosine, which a short sum integrates.
    """
    steps = 20_000
    angles = [(step + 0.5) * math.pi / 2 / steps for step in range(steps)]
    weights = [math.cos(angle) ** (freedom - 1) for angle in angles]
    left = confidence * math.fsum(weights)
    for angle, weight in zip(angles, weights):
        if (left := left - weight) <= 0:
            return math.sqrt(freedom) * math.tan(angle)
    return math.inf
