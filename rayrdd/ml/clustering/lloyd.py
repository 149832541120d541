"""Lloyd's iteration: each centre moves to the mean of the rows that go to it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from rayrdd.ml.blocks import Block
from rayrdd.ml.distances import Centers, squared_lengths, sums_by_label
from rayrdd.ml.entries import Rows, dense
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.passes import Pass


class Assignment(Protocol):
    def nearest(self, rows: Rows) -> tuple[Array, Array]: ...


@dataclass(frozen=True)
class Lloyd:
    is_cosine: bool
    most_iterations: int
    #: Iterating ends when no centre moves further than this.
    tolerance: float = 0.0

    def run(
        self, over: Pass, centers: Array, assignment: Callable[[Array], Assignment] = Centers
    ) -> tuple[Array, int]:
        """The last centres, and the number of iterations."""
        least_square = 2 * self.tolerance if self.is_cosine else self.tolerance**2
        for done in range(1, self.most_iterations + 1):
            weights, sums = over(partial(_sums, assignment(centers), len(centers)))
            before, centers = centers, self.means(weights, dense(sums), centers)
            if squared_lengths(centers - before).max() <= least_square:
                return centers, done
        return centers, self.most_iterations

    def means(self, weights: Array, sums: Array, before: Array) -> Array:
        """A centre that has no mean stays where it was."""
        divisors = (np.sqrt(squared_lengths(sums)) if self.is_cosine else weights)[:, None]
        return np.asarray(np.divide(sums, divisors, out=before.copy(), where=divisors > 0))


def _sums(assignment: Assignment, count: int, block: Block) -> tuple[Array, Rows]:
    return sums_by_label(block, assignment.nearest(block.features)[0], count)
