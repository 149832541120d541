"""Confidence intervals from rows that were drawn independently, each with a chance of 1 / weight.

A total is estimated by the weighted sum (Horvitz and Thompson). A row of weight w and value x adds
w(w - 1)x² to its variance, so a row that was certain to be drawn adds nothing.

Where a sample is no ground for an interval, its ends are NaN.
"""

from collections.abc import Sequence
from math import comb
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

Numbers = npt.NDArray[np.float64]

# A query stops at the first size whose intervals are narrow enough, which favours a sample that
# understates its spread. This share of the allowed misses is set aside for that.
_STOPPING_RESERVE = 0.2
# A variance that rests on fewer equal rows says too little about those that were not drawn.
LEAST_SUPPORT = 20
# Where the drawing has not favoured outliers, a sample that has missed them all looks well-behaved.
LEAST_UNGUARDED_SUPPORT = 100
_LEAST_ROWS_BEYOND = 10
# How much of a sum of fourth powers may be rounding, once the mean has been taken out of it.
_ROUNDING = 1e-11


class Intervals(NamedTuple):
    estimate: Numbers
    low: Numbers
    high: Numbers

    def relative_errors(self) -> Numbers:
        """NaN where there is no interval."""
        reach = np.maximum(self.estimate - self.low, self.high - self.estimate)
        with np.errstate(all="ignore"):
            return np.where(reach == 0, 0, reach / np.abs(self.estimate))

    def in_steps_of(self, step: float) -> "Intervals":
        return Intervals(
            np.round(self.estimate / step) * step,
            np.floor(self.low / step) * step,
            np.ceil(self.high / step) * step,
        )

    def only(self, is_kept: npt.NDArray[np.bool_]) -> "Intervals":
        """The same estimates, with no interval where `is_kept` is false."""
        low, high = (np.where(is_kept, end, np.nan) for end in (self.low, self.high))
        return Intervals(self.estimate, low, high)


class Standard(NamedTuple):
    """What an interval must live up to."""

    #: Its reach in standard errors, were the estimate's distribution normal.
    critical: float
    least_support: int = LEAST_SUPPORT


def critical_value(confidence: float, together: int = 1) -> float:
    """How many standard errors make `together` intervals all hold with this confidence."""
    misses = (1 - confidence) * (1 - _STOPPING_RESERVE) / together
    return -NormalDist().inv_cdf(misses / 2)


def around(estimate: Numbers, variance: Numbers, squares: Numbers, standard: Standard) -> Intervals:
    """`variance` is the sum of the rows' parts in it, and `squares` the sum of their squares."""
    critical, least_support = standard
    with np.errstate(all="ignore"):
        # As many equal rows would make the variance as sure. One outlier brings it near to 1.
        support = variance**2 / squares
        # The estimate's skewness is at most 1 / sqrt(support). The Cornish-Fisher term for that
        # goes on both sides, and Student's term allows for the doubt about the variance.
        skew = (2 * critical**2 + 1) / (6 * np.sqrt(support))
        student = (critical**3 + critical) / (8 * support)
        reach = (critical + skew + student) * np.sqrt(variance)
        found = Intervals(estimate, estimate - reach, estimate + reach)
    return found.only((support >= least_support) & np.isfinite(reach + np.abs(estimate)))


def of_mean(
    count: Numbers,
    total: Numbers,
    seconds: Sequence[Numbers],
    fourths: Sequence[Numbers],
    standard: Standard,
) -> Intervals:
    """`seconds[k]` is the sum of w(w - 1)x^k up to k = 2, and `fourths[k]` of (w(w - 1))²x^k."""

    def about_mean(sums: Sequence[Numbers]) -> Numbers:
        power = len(sums) - 1
        terms = [comb(power, k) * (-mean) ** (power - k) * one for k, one in enumerate(sums)]
        return np.asarray(np.maximum(np.add.reduce(terms), 0))

    with np.errstate(all="ignore"):
        mean = total / count
        variance = about_mean(seconds) / count**2
        squares = (about_mean(fourths) + _ROUNDING * fourths[4]) / count**4
    return around(mean, variance, squares, standard)


def of_quantile(
    values: Numbers, weights: Numbers, fraction: float, critical: float
) -> tuple[float, float, float]:
    """The estimate and its ends, from `values` in ascending order.

    The interval has every value below which the estimated share of the rows is not significantly
    other than `fraction`. So it assumes nothing about the distribution, and ties do no harm.
    """
    if not len(values):
        return np.nan, np.nan, np.nan
    below, excess = np.cumsum(weights), np.cumsum(weights * (weights - 1))
    gap = below - fraction * below[-1]
    variance = (1 - fraction) ** 2 * excess + fraction**2 * (excess[-1] - excess)
    middle = min(int(np.searchsorted(gap, 0)), len(values) - 1)
    plausible = [middle, *np.flatnonzero(gap**2 <= critical**2 * variance)]
    first, last = min(plausible), max(plausible) + 1
    is_inside = _LEAST_ROWS_BEYOND <= middle < len(values) - _LEAST_ROWS_BEYOND
    has_support = np.count_nonzero(weights > 1) >= LEAST_SUPPORT
    if not (is_inside and has_support and first > 0 and last < len(values)):
        return values[middle], np.nan, np.nan
    return values[middle], values[first - 1], values[last]
