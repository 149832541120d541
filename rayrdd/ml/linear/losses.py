"""Losses. Each takes a row of margins for each of a model's outputs, the labels and the weights,
and gives the weighted sum of the loss with its derivative by each margin."""

from collections.abc import Callable

import numpy as np

from rayrdd.ml.linalg.values import Array

Loss = Callable[[Array, Array, Array], tuple[float, Array]]


def logistic(margins: Array, labels: Array, weights: Array) -> tuple[float, Array]:
    odds = np.exp(-np.abs(margins))  # Of the less likely class, so that nothing overflows.
    losses = np.log1p(odds) + (np.maximum(margins, 0) - labels * margins)
    chances = np.where(margins > 0, 1, odds) / (1 + odds)
    return losses[0] @ weights, (chances - labels) * weights


def multinomial(margins: Array, labels: Array, weights: Array) -> tuple[float, Array]:
    true = labels.astype(np.intp), np.arange(len(labels))
    margins = margins - margins.max(axis=0)
    slopes = np.exp(margins)
    sums = slopes.sum(axis=0)
    slopes *= weights / sums
    slopes[true] -= weights
    return (np.log(sums) - margins[true]) @ weights, slopes


def hinge(margins: Array, labels: Array, weights: Array) -> tuple[float, Array]:
    sides = 2 * labels - 1
    losses = np.maximum(1 - sides * margins, 0)
    return losses[0] @ weights, np.where(losses > 0, -sides * weights, 0)


def squared(unit: float, margins: Array, labels: Array, weights: Array) -> tuple[float, Array]:
    """The margins are in multiples of `unit`."""
    errors = margins - labels / unit
    slopes = errors * weights
    return errors[0] @ slopes[0] / 2, slopes


def huber(epsilon: float, margins: Array, labels: Array, weights: Array) -> tuple[float, Array]:
    """The second output is the scale of the errors, which is learned too (Owen, 2007)."""
    errors, scale = margins[0] - labels, margins[1]
    pull = np.clip(errors / scale, -epsilon, epsilon)
    by_scale = (1 - pull**2) / 2
    return (pull * errors + scale * by_scale) @ weights, np.array([pull, by_scale]) * weights
