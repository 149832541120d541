"""The least-squares problems of a tile's members, all at once."""

from dataclasses import dataclass

import numpy as np

from rayrdd.ml.linalg.values import Array
from rayrdd.ml.recommendation.layout import PADDING, TILE_NUMBERS, Tile

# Without a penalty a system can be singular. This share of its trace picks the shortest solution.
_LEAST_RIDGE = 1e-12
_SLACK = 1e-12
_BOLD_SWAPS, _MOST_SWAPS_PER_FACTOR = 3, 50


@dataclass(frozen=True)
class Solver:
    rank: int
    penalty: float
    #: The confidence that a unit of implicit feedback adds. None stands for explicit ratings.
    alpha: float | None
    is_nonnegative: bool

    def solve(self, tile: Tile, factors: Array, gram: Array) -> Array:
        """The members' factors from the partners'. Implicit feedback needs the `gram` of all."""
        height, width = tile.partners.shape
        left, right = self._equations(tile, factors, slice(step := TILE_NUMBERS // self.rank))
        for start in range(step, width, step):
            more = self._equations(tile, factors, slice(start, start + step))
            left, right = left + more[0], right + more[1]
        if self.alpha is not None:
            left += gram
        counted = tile.partners != PADDING if self.alpha is None else tile.ratings > 0
        diagonal = left.reshape(height, -1)[:, :: self.rank + 1]
        ridge = np.maximum(self.penalty * counted.sum(axis=1), _LEAST_RIDGE * diagonal.sum(axis=1))
        diagonal += np.where(ridge, ridge, 1)[:, None]
        return _nonnegative(left, right) if self.is_nonnegative else _solved(left, right)

    def _equations(self, tile: Tile, factors: Array, cut: slice) -> tuple[Array, Array]:
        taken = factors.take(tile.partners[:, cut], axis=0)
        weighted, targets = taken, tile.ratings[:, cut].astype(np.float64)
        if self.alpha is not None:
            confidence = self.alpha * np.abs(targets)
            weighted, targets = taken * confidence[..., None], (targets > 0) * (1 + confidence)
        return weighted.transpose(0, 2, 1) @ taken, (targets[:, None] @ taken)[:, 0]


def _solved(left: Array, right: Array) -> Array:
    return np.linalg.solve(left, right[..., None])[..., 0]


def _nonnegative(left: Array, right: Array) -> Array:
    """By block principal pivoting: guess which factors are not 0, and swap the wrong guesses.

    Swapping them all can go in circles, so a system that stops improving swaps only its last.
    """
    count, rank = right.shape
    solutions, unsolved, is_free = np.zeros_like(right), np.arange(count), right > 0
    fewest, patience = np.full(count, rank + 1), np.full(count, _BOLD_SWAPS)
    for _ in range(_MOST_SWAPS_PER_FACTOR * rank):
        reduced = np.where(is_free[:, :, None] & is_free[:, None], left, np.eye(rank))
        solutions[unsolved] = found = _solved(reduced, right * is_free)
        slopes = (left @ found[..., None])[..., 0] - right
        slack = _SLACK * np.abs(right).max(axis=1, keepdims=True)
        is_wrong = np.where(is_free, found < 0, slopes < -slack)
        if not (wrong := is_wrong.sum(axis=1)).any():
            break
        patience = np.where(wrong < fewest, _BOLD_SWAPS, patience - 1)
        is_last = is_wrong.cumsum(axis=1) == wrong[:, None]
        is_free ^= is_wrong & (is_last | (patience >= 0)[:, None])
        state = unsolved, left, right, is_free, np.minimum(fewest, wrong), patience
        unsolved, left, right, is_free, fewest, patience = (one[wrong > 0] for one in state)
    return np.maximum(solutions, 0)
