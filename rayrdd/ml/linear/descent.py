"""Fitting a linear model by following the gradient of its loss.

A model is a table with a row for each output: its coefficients, and then its intercept. The
optimiser sees the table for centred features of unit variance, where it converges soonest. That is
turned into the table for the given features before each pass, so the data is never rewritten.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rayrdd.ml.blocks import Block, Examples
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linear.losses import Loss
from rayrdd.ml.linear.optimiser import Minimum, minimise, minimise_within
from rayrdd.ml.linear.settings import Settings, scale_of
from rayrdd.ml.passes import Pass, iterate


class Solution(NamedTuple):
    coefficients: Array
    intercepts: Array
    history: list[float]


def descend(
    examples: Examples,
    loss: Loss,
    settings: Settings,
    intercepts: Array,
    *,
    label_unit: float = 1,
    holds_intercepts: bool = False,
    backtracks: bool = False,
) -> Solution:
    """From zero coefficients and these `intercepts`, which are for centred features.

    `backtracks` asks for the line search of an L1 penalty, which also suits a loss with corners.
    """
    blocks, kept = examples.rdd, np.flatnonzero(examples.moments.spread)
    if 2 * len(kept) < examples.size:
        # Hashing leaves most features unused, and each would cost every block and step its time.
        blocks = examples.cache(blocks.map(partial(_narrowed, kept)))
    else:
        kept = np.arange(examples.size)
    scale = scale_of(examples.moments.std[kept])
    l1, l2 = settings.penalties(scale, label_unit)
    is_centred = np.full(len(intercepts), settings.has_intercept)
    moves_intercepts = settings.has_intercept and not holds_intercepts
    mean, weight = examples.moments.mean[kept], examples.moments.weight
    problem = _Problem(loss, weight, mean, scale, l2, is_centred, moves_intercepts)
    corners = np.tile(np.append(l1, 0), len(intercepts)) if settings.has_l1 or backtracks else None

    def solve(one_pass: Pass) -> Minimum:
        objective, start = partial(problem.objective, one_pass), problem.start(intercepts)
        return minimise(objective, start, settings.max_iter, settings.tol, corners)

    x, history = iterate(examples, solve, blocks)
    coefficients = np.zeros((len(intercepts), examples.size))
    coefficients[:, kept], found_intercepts = problem.unscaled(x)
    return Solution(coefficients, found_intercepts, history)


def descend_within(
    examples: Examples,
    loss: Loss,
    settings: Settings,
    intercepts: Array,
    lower: Array,
    upper: Array,
) -> Solution:
    """As `descend`, between two tables of bounds. They alone say which intercepts are fitted."""
    moments = examples.moments
    std = np.where(moments.spread > 0, moments.std, 1)
    is_constant = np.append(moments.spread == 0, False)
    nearest_zero = np.clip(0, lower, upper)
    lowest, highest = (
        (np.where(is_constant, nearest_zero, one) * np.append(std, 1)).ravel()
        for one in (lower, upper)
    )
    # Centring shifts an intercept, which a bound on it would have to follow.
    is_centred = np.isinf(lower[:, -1]) & np.isinf(upper[:, -1])
    _, l2 = settings.penalties(1 / std)
    problem = _Problem(loss, moments.weight, moments.mean, 1 / std, l2, is_centred, True)

    def solve(one_pass: Pass) -> Minimum:
        objective, start = partial(problem.objective, one_pass), problem.start(intercepts)
        return minimise_within(objective, start, settings.max_iter, settings.tol, lowest, highest)

    x, history = iterate(examples, solve)
    coefficients, found_intercepts = problem.unscaled(x)
    return Solution(np.clip(coefficients, lower[:, :-1], upper[:, :-1]), found_intercepts, history)


@dataclass(frozen=True)
class _Problem:
    loss: Loss
    weight: float
    mean: Array
    scale: Array
    l2: Array
    #: For each output.
    is_centred: Array
    moves_intercepts: bool

    def start(self, intercepts: Array) -> Array:
        return np.column_stack([np.zeros((len(intercepts), len(self.scale))), intercepts]).ravel()

    def unscaled(self, x: Array) -> tuple[Array, Array]:
        """The coefficients and the intercepts for the features as they were given."""
        table = x.reshape(len(self.is_centred), -1)
        # Column by column is how a product with sparse rows reads them.
        coefficients = np.multiply(table[:, :-1], self.scale, order="F")
        return coefficients, table[:, -1] - self.is_centred * (coefficients @ self.mean)

    def objective(self, one_pass: Pass, x: Array) -> tuple[float, Array]:
        sums = one_pass(partial(_measure, self.loss, *self.unscaled(x))) / self.weight
        gradient = sums[:-1].reshape(len(self.is_centred), -1)
        coefficients = x.reshape(gradient.shape)[:, :-1]
        penalty = self.l2 * coefficients
        centring = np.outer(self.is_centred * gradient[:, -1], self.mean)
        gradient[:, :-1] = (gradient[:, :-1] - centring) * self.scale + penalty
        gradient[:, -1] *= self.moves_intercepts
        return float(sums[-1] + (penalty * coefficients).sum() / 2), gradient.ravel()


def _measure(loss: Loss, coefficients: Array, intercepts: Array, block: Block) -> Array:
    """The table of the loss's derivatives, row after row, and then the loss."""
    margins = coefficients @ block.features.T + intercepts[:, None]
    value, slopes = loss(margins, block.labels, block.weights)
    return np.append(np.column_stack([slopes @ block.features, slopes.sum(axis=1)]), value)


def _narrowed(kept: Array, block: Block) -> Block:
    return block._replace(features=block.features[:, kept])
