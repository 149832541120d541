"""The distributions and the links of generalised linear models."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from rayrdd.errors import UnsupportedOperationException
from rayrdd.ml.linalg.values import Array

_TINY, _HUGE = 1e-16, np.finfo(np.float64).max
# Where a count's mean starts, in place of zero, which has no logarithm.
_SMALL_COUNT = 0.1


class Link(NamedTuple):
    """From the mean to the linear predictor."""

    apply: Callable[[Array], Array]
    #: At a mean.
    slope: Callable[[Array], Array]
    invert: Callable[[Array], Array]
    power: float | None = None


def power_link(power: float) -> Link:
    """The power 0 stands for the logarithm."""
    if not power:
        return Link(np.log, np.reciprocal, np.exp, power)
    return Link(
        lambda mean: mean**power,
        lambda mean: power * mean ** (power - 1),
        lambda margin: margin ** (1 / power),
        power,
    )


LINKS = {
    "identity": power_link(1),
    "log": power_link(0),
    "inverse": power_link(-1),
    "sqrt": power_link(0.5),
    "logit": Link(special.logit, lambda mean: 1 / (mean * (1 - mean)), special.expit),
    "probit": Link(
        special.ndtri,
        lambda mean: np.sqrt(2 * np.pi) * np.exp(special.ndtri(mean) ** 2 / 2),
        special.ndtr,
    ),
    "cloglog": Link(
        lambda mean: np.log(-np.log1p(-mean)),
        lambda mean: 1 / ((mean - 1) * np.log1p(-mean)),
        lambda margin: -np.expm1(-np.exp(margin)),
    ),
}


class Family(ABC):
    #: The names of the links that suit it. The first is the default.
    links: tuple[str, ...] = ()
    mean_range: tuple[float, float] = _TINY, _HUGE

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @abstractmethod
    def admits(self, labels: Array) -> Array: ...

    @abstractmethod
    def first_means(self, labels: Array, weights: Array) -> Array: ...

    @abstractmethod
    def variance(self, means: Array) -> Array: ...

    @abstractmethod
    def deviance(self, labels: Array, means: Array) -> Array:
        """Of each row, were its weight 1."""

    def aic(self, labels: Array, means: Array, weights: Array, fit: "Totals") -> Array:
        """Each row's share of Akaike's criterion, but for the coefficients' part."""
        raise UnsupportedOperationException(f"The {self.name} family has no AIC.")


class Totals(NamedTuple):
    rows: int
    weight: float
    deviance: float


class Binomial(Family):
    """A label is a share of successes, and its weight the number of trials."""

    links = "logit", "probit", "cloglog"
    mean_range = _TINY, 1 - _TINY

    def admits(self, labels: Array) -> Array:
        return (labels >= 0) & (labels <= 1)

    def first_means(self, labels: Array, weights: Array) -> Array:
        return np.asarray((weights * labels + 0.5) / (weights + 1))

    def variance(self, means: Array) -> Array:
        return np.asarray(means * (1 - means))

    def deviance(self, labels: Array, means: Array) -> Array:
        both = special.rel_entr(labels, means) + special.rel_entr(1 - labels, 1 - means)
        return np.asarray(2 * both)

    def aic(self, labels: Array, means: Array, weights: Array, fit: Totals) -> Array:
        trials, hits = np.floor(weights + 0.5), np.floor(weights * labels + 0.5)
        orders = -np.log1p(trials) - special.betaln(hits + 1, trials - hits + 1)
        chance = special.xlogy(hits, means) + special.xlog1py(trials - hits, -means)
        return np.asarray(-2 * (orders + chance))


@dataclass(frozen=True)
class Tweedie(Family):
    """The variance is a power of the mean."""

    power: float

    def admits(self, labels: Array) -> Array:
        return labels > 0 if self.power >= 2 else (labels >= 0) | (not self.power)

    def first_means(self, labels: Array, weights: Array) -> Array:
        return np.where(labels == 0, _SMALL_COUNT, labels)

    def variance(self, means: Array) -> Array:
        return means**self.power

    def deviance(self, labels: Array, means: Array) -> Array:
        def integral(power: float, upper: Array) -> Array:
            return (upper**power - means**power) / power if power else np.log(upper / means)

        first = labels * integral(1 - self.power, np.where(labels == 0, 1, labels))
        return np.asarray(2 * (first - integral(2 - self.power, labels)))


class Gaussian(Tweedie):
    links = "identity", "log", "inverse"
    mean_range = -_HUGE, _HUGE

    def first_means(self, labels: Array, weights: Array) -> Array:
        return labels

    def deviance(self, labels: Array, means: Array) -> Array:
        return np.asarray((labels - means) ** 2)

    def aic(self, labels: Array, means: Array, weights: Array, fit: Totals) -> Array:
        each = np.log(2 * np.pi * fit.deviance / fit.rows) + 1 + 2 / fit.rows
        return np.asarray(each - np.log(weights))


class Poisson(Tweedie):
    links = "log", "identity", "sqrt"

    def first_means(self, labels: Array, weights: Array) -> Array:
        return np.maximum(labels, _SMALL_COUNT)

    def aic(self, labels: Array, means: Array, weights: Array, fit: Totals) -> Array:
        counts = np.trunc(labels)
        chance = special.xlogy(counts, means) - means - special.gammaln(counts + 1)
        return np.asarray(-2 * weights * chance)


class Gamma(Tweedie):
    links = "inverse", "identity", "log"

    def aic(self, labels: Array, means: Array, weights: Array, fit: Totals) -> Array:
        scaled = (shape := fit.weight / fit.deviance) * labels / means
        density = shape * np.log(scaled) - scaled - np.log(labels) - special.gammaln(shape)
        return np.asarray(2 / fit.rows - 2 * weights * density)


FAMILIES = {one.name: one for one in (Gaussian(0), Binomial(), Poisson(1), Gamma(2))}


def tweedie(power: float) -> Family:
    """By its own name, where it has one."""
    named = (one for one in FAMILIES.values() if isinstance(one, Tweedie) and one.power == power)
    return next(named, Tweedie(power))
