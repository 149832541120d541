"""Fitting a generalised linear model, by iteratively reweighted least squares."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml.blocks import Block, Examples
from rayrdd.ml.entries import dense, invalid
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linear import normal
from rayrdd.ml.linear.families import Family, Gaussian, Link
from rayrdd.ml.linear.normal import LeastSquares
from rayrdd.ml.linear.settings import Settings
from rayrdd.ml.passes import Pass, iterate

_Preparation = Callable[[Block, Array], Block]


@dataclass(frozen=True)
class Distribution:
    """How the labels depend on the margins."""

    family: Family
    link: Link
    #: The column of labels, for errors.
    label: str

    @property
    def is_least_squares(self) -> bool:
        return isinstance(self.family, Gaussian) and self.link.power == 1

    def means(self, margins: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.clip(self.link.invert(margins), *self.family.mean_range)

    def first_guess(self, block: Block, offsets: Array) -> Block:
        """With the margins that would fit each row by itself as the labels."""
        if not self.family.admits(block.labels).all():
            raise invalid(self.label, f"holds a value that the {self.family.name} family rules out")
        margins = self.link.apply(self.family.first_means(block.labels, block.weights))
        if not np.isfinite(margins).all():
            raise invalid(self.label, "holds a value for which the link is not defined")
        return block._replace(labels=margins - offsets)

    def linearised(self, around: LeastSquares, block: Block, offsets: Array) -> Block:
        """With the labels and the weights for which least squares takes one Newton step."""
        margins = block.features @ around.coefficients + around.intercept
        means = self.means(margins + offsets)
        slopes = self.link.slope(means)
        weights = block.weights / (slopes**2 * self.family.variance(means))
        return block._replace(labels=margins + (block.labels - means) * slopes, weights=weights)


def fit_reweighted(
    examples: Examples, distribution: Distribution, settings: Settings, *, has_offsets: bool
) -> tuple[LeastSquares, int]:
    """Also gives the number of iterations. Any offsets come as the last feature."""
    origin = normal.origin_of(examples, examples.size - has_offsets)
    if not distribution.is_least_squares:
        origin = origin._replace(label=0)
    return iterate(examples, partial(_reweight, origin, distribution, settings))


def _reweight(
    origin: normal.Origin, distribution: Distribution, settings: Settings, one_pass: Pass
) -> tuple[LeastSquares, int]:
    def step(prepare: _Preparation, *, is_first: bool) -> LeastSquares:
        products = one_pass(partial(_products, origin, prepare))
        if not (np.isfinite(products).all() and products[-1, -1]):
            raise IllegalArgumentException(
                "The fit diverged. Try another link, or a regParam above 0."
            )
        # Spark's penalty is on scaled data in the first step alone. `maxIter` counts the others.
        each = Settings(settings.has_intercept, settings.strength, is_standardised=is_first)
        return normal.solve(products, origin, each, scales_penalty=is_first)

    found, count = step(distribution.first_guess, is_first=True), 0
    if distribution.is_least_squares:
        return found, 1
    for count in range(1, settings.max_iter + 1):
        last, found = found, step(partial(distribution.linearised, found), is_first=False)
        change = np.append(found.coefficients - last.coefficients, found.intercept - last.intercept)
        if np.abs(change).max() < settings.tol:
            return found, count
    return found, count


def _products(origin: normal.Origin, prepare: _Preparation, block: Block) -> Array:
    rows, offsets = block.features, np.zeros(1)
    if rows.shape[1] > len(origin.features):
        rows, offsets = rows[:, :-1], dense(rows[:, -1:])[:, 0]
    with np.errstate(all="ignore"):
        return origin.products(prepare(block._replace(features=rows), offsets))
