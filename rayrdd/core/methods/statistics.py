"""Sums, moments and histograms of numbers, exactly or within a time limit."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

from rayrdd.core import estimates
from rayrdd.core.estimates import BoundedFloat
from rayrdd.core.methods.actions import Actions
from rayrdd.core.methods.base import MAX_PARTITIONS, T_co
from rayrdd.core.operators.partitions import count_records
from rayrdd.core.operators.steps import Kind
from rayrdd.core.statcounter import StatCounter
from rayrdd.errors import PySparkTypeError, PySparkValueError
from rayrdd_storage.batches import batches

_MAX_BUCKETS = 10 * MAX_PARTITIONS


class Statistics(Actions[T_co]):
    def sum(self) -> Any:
        return sum(self._per_partition(_total))

    def stats(self) -> StatCounter:
        """Count, mean, variance, minimum and maximum, in one pass."""
        return reduce(StatCounter.mergeStats, self._per_partition(_counter), StatCounter())

    def mean(self) -> Any:
        return self.stats().mean()

    def variance(self) -> Any:
        """The population's variance, which divides by n."""
        return self.stats().variance()

    def stdev(self) -> Any:
        """The population's standard deviation."""
        return self.stats().stdev()

    def sampleVariance(self) -> Any:
        """The variance that divides by n - 1."""
        return self.stats().sampleVariance()

    def sampleStdev(self) -> Any:
        """The standard deviation that divides by n - 1."""
        return self.stats().sampleStdev()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        """The edges and counts of so many even buckets, or of buckets with the given edges.

        A bucket holds its lower edge, and the last one its upper edge too. None and NaN are
        left out.

        >>> sc.parallelize([1, 2, 2, 5]).histogram(2)
        ([1, 3, 5], [3, 1])
        """
        values = self.filter(_is_present)
        edges: Sequence[Any]
        if isinstance(buckets, int):
            edges = _even_edges(values._per_partition(_extremes), buckets)
        elif isinstance(buckets, list | tuple):
            edges = _checked_edges(buckets)
        else:
            raise PySparkTypeError("buckets must be a number, or a list or tuple of edges.")
        rows = values._per_partition(partial(_bucket_counts, edges))
        return edges, [sum(column) for column in zip([0] * (len(edges) - 1), *rows)]

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        """The count, or an estimate from the partitions that finish in `timeout` milliseconds."""
        counts = self._within(timeout, confidence, count_records)
        return round(estimates.total(counts, self.getNumPartitions(), confidence))

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        """The sum, or an estimate with bounds `low` and `high` after `timeout` milliseconds."""
        sums = self._within(timeout, confidence, _total)
        return estimates.total(list(map(float, sums)), self.getNumPartitions(), confidence)

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        """The mean, or an estimate with bounds `low` and `high` after `timeout` milliseconds."""
        parts = self._within(timeout, confidence, _total_and_count)
        return estimates.ratio(parts, self.getNumPartitions(), confidence)

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        """About how many distinct records there are, with no shuffle. Few are counted exactly."""
        if relativeSD < 0.000017:
            raise PySparkValueError(f"relativeSD must be at least 0.000017, not {relativeSD}.")
        kept = estimates.sketch_size(relativeSD)
        return estimates.distinct(self._per_partition(partial(estimates.sketch, kept)), kept)

    def _within(self, milliseconds: int, confidence: float, summarize: Any) -> list[Any]:
        if not 0 <= confidence <= 1:
            raise PySparkValueError(f"confidence must be between 0 and 1, not {confidence}.")
        with self.ctx._job(self._then(Kind.OPERATOR, summarize)._dataset) as job:
            order = estimates.scattered(self.getNumPartitions())
            return [summary for (summary,) in job.gather(order, milliseconds / 1000)]


def _total(values: Iterable[Any]) -> list[Any]:
    return [sum(values)]


def _total_and_count(values: Iterable[Any]) -> list[tuple[float, int]]:
    parts = [(sum(map(float, batch)), len(batch)) for batch in batches(values)]
    return [(sum(total for total, _ in parts), sum(count for _, count in parts))]


def _counter(values: Iterable[Any]) -> list[StatCounter]:
    return [StatCounter(values)]


def _is_present(value: Any) -> bool:
    return value is not None and bool(value == value)


def _extremes(values: Iterable[Any]) -> Iterator[Any]:
    found: list[Any] = []
    for batch in batches(values):
        found = [min(found + batch), max(found + batch)]
    yield from found


def _even_edges(extremes: list[Any], count: int) -> list[Any]:
    if not 1 <= count <= _MAX_BUCKETS:
        raise PySparkValueError(f"The number of buckets must be from 1 to {_MAX_BUCKETS:,}.")
    if not extremes:
        raise PySparkValueError("An empty RDD has no range to make buckets from.")
    low, high = min(extremes), max(extremes)
    if low == high or count == 1:
        return [low, high]
    try:
        width = (high - low) / count
        is_finite = math.isfinite(width)
    except TypeError:
        raise PySparkTypeError("Even buckets need numbers; give a list of edges.") from None
    if not is_finite:
        raise PySparkValueError("Even buckets cannot span an infinite range.")
    if int(width) * count == high - low:
        width = int(width)  # Whole numbers get whole edges.
    return [*(low + step * width for step in range(count)), high]


def _checked_edges(edges: Sequence[Any]) -> Sequence[Any]:
    if len(edges) < 2 or not all(map(_is_present, edges)):
        raise PySparkValueError("buckets needs at least two edges, and none that is None or NaN.")
    if any(left >= right for left, right in pairwise(edges)):
        raise PySparkValueError("The edges in buckets must be sorted, with no repeats.")
    return edges


def _bucket_counts(edges: Sequence[Any], values: Iterable[Any]) -> list[list[int]]:
    low, high, inner = edges[0], edges[-1], edges[1:-1]
    counts = [0] * (len(edges) - 1)
    for value in values:
        if low <= value <= high:
            counts[bisect_right(inner, value)] += 1
    return [counts]
