"""Gradient boosting: each tree is grown on the slope of the loss that those before it leave."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rayrdd.ml.linalg.values import Array
from rayrdd.ml.trees.chunks import Chunk, Chunks
from rayrdd.ml.trees.forest import Forest
from rayrdd.ml.trees.growing import grow
from rayrdd.ml.trees.impurities import Variance
from rayrdd.ml.trees.rules import Rules

# Below this loss, the validation's tolerance is absolute and not relative.
_SMALL_LOSS = 0.01


class Loss(NamedTuple):
    """`of` and `descent`, its negative slope, take targets and margins."""

    of: Callable[[Array, Array], Array]
    descent: Callable[[Array, Array], Array]
    #: From labels to targets.
    targets: Callable[[Array], Array] = np.asarray

    def sums(self, labels: Array, weights: Array, margins: Array) -> Array:
        """The weighted loss of each row of margins, and then the weight."""
        losses = self.of(self.targets(labels), margins)
        return np.append(losses @ weights, weights.sum())


def _logistic_descent(signs: Array, margins: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(4 * signs / (1 + np.exp(2 * signs * margins)))


LOSSES = {
    "squared": Loss(
        lambda targets, margins: (targets - margins) ** 2,
        lambda targets, margins: 2 * (targets - margins),
    ),
    "absolute": Loss(
        lambda targets, margins: np.abs(targets - margins),
        lambda targets, margins: np.where(targets < margins, -1.0, 1.0),
    ),
    "logistic": Loss(
        lambda signs, margins: 2 * np.logaddexp(0, -2 * signs * margins),
        _logistic_descent,
        lambda labels: 2 * labels - 1,
    ),
}


@dataclass(frozen=True)
class Boosting:
    loss: str
    rounds: int
    step: float
    #: How much a tree must lower the held-out loss. Without it, no rows are held out.
    tolerance: float | None

    def grow(self, rules: Rules, chunks: Chunks) -> Forest:
        trees: list[Forest] = []
        least, kept = np.inf, self.rounds
        later = Variance(pure=rules.impurity.pure)
        for number, weight in enumerate(self.weights(self.rounds)):
            impurity = later if trees else rules.impurity
            own = replace(rules, impurity=impurity, seed=rules.seed + number)
            tree = grow(own, chunks, partial(self._targets, not trees))
            chunks.advance(replace(tree, predictions=tree.predictions * weight))
            if self.tolerance is not None:
                loss = np.divide(*chunks.total(self._held_out_loss))
                if least - loss < self.tolerance * max(loss, _SMALL_LOSS):
                    break
                if loss < least:
                    least, kept = loss, number + 1
            trees.append(tree)
        return Forest.joined(trees[:kept])

    def weights(self, count: int) -> list[float]:
        return [1.0] + [self.step] * (count - 1)

    def _targets(self, is_first: bool, chunk: Chunk) -> Array:
        targets = LOSSES[self.loss].targets(chunk.block.labels)
        return (
            targets if is_first else LOSSES[self.loss].descent(targets, np.asarray(chunk.margins))
        )

    def _held_out_loss(self, chunk: Chunk) -> Array:
        if not chunk.is_held_out:
            return np.zeros(2)
        return LOSSES[self.loss].sums(
            chunk.block.labels, chunk.block.weights, np.asarray(chunk.margins)
        )
