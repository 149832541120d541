"""How the trees of one fit are grown, in plain values that travel to tasks."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rayrdd.ml.blocks import Block
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.trees.binning import Binning
from rayrdd.ml.trees.impurities import Impurity

_DRAWS = 1 << 32
# A row is drawn this often less than once in `_DRAWS`.
_MOST_TIMES = 13


@dataclass(frozen=True)
class Sampling:
    """Which rows each tree sees."""

    rate: float = 1.0
    with_replacement: bool = False

    @property
    def takes_all(self) -> bool:
        return self.rate == 1 and not self.with_replacement

    def times(self, block: Block, seed: int, tree: int) -> Array:
        """How often each row is drawn. It is the same in every pass, and so is not stored."""
        draws = block.random(seed, tree + 1).integers(_DRAWS, size=len(block.labels), dtype="u4")
        times = np.zeros(len(draws), np.uint8)
        for bound in self._bounds[self._bounds <= draws.max()]:
            times += (draws >= bound).view(np.uint8)
        return times

    @cached_property
    def _bounds(self) -> Array:
        """The distribution's quantiles. With them a Poisson draw takes a fifth of NumPy's time."""
        chances = [1 - self.rate]
        if self.with_replacement:
            none = math.exp(-self.rate)
            chances = [none * self.rate**n / math.factorial(n) for n in range(_MOST_TIMES)]
        bounds = np.cumsum(chances) * _DRAWS
        return np.asarray(bounds[bounds < _DRAWS], np.uint32)


@dataclass(frozen=True)
class Rules:
    binning: Binning
    impurity: Impurity
    trees: int
    sampling: Sampling
    #: Each node tries `subset` features, drawn from all `size` of them.
    subset: int
    size: int
    #: Categories with up to this many values are split in every possible way.
    most_unordered: int
    max_depth: int
    min_rows: int
    min_weight: float
    min_gain: float
    prunes: bool
    #: Whether rows are counted apart from their weights.
    is_weighted: bool
    #: What the histograms of one pass may take.
    pass_bytes: int
    seed: int

    def amounts(self, labels: Array, weights: Array, times: Array) -> Array:
        """A row for each row, of what it adds to a histogram. The first column counts it."""
        if not self.is_weighted:
            return np.column_stack(self.impurity.amounts(labels, times.astype(float)))
        return np.column_stack([times, *self.impurity.amounts(labels, times * weights)])

    @cached_property
    def amount_count(self) -> int:
        return int(self.amounts(*np.zeros((3, 1))).shape[1])

    @property
    def bin_bytes(self) -> int:
        return 8 * self.impurity.channels * self.amount_count

    @cached_property
    def node_bytes(self) -> int:
        """The most that the histogram of one node can take."""
        return (int(np.sort(self.binning.widths)[-self.subset :].sum()) + 1) * self.bin_bytes
