"""The first centres of k-means.

The workers draw a weighted sample of bounded size, in the rounds of k-means||. They cluster that
from several starts, and the best is kept, so the result depends little on the seed.
"""

import math
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rayrdd.core.rdd import RDD
from rayrdd.ml.blocks import Block, Examples, total
from rayrdd.ml.clustering.lloyd import Lloyd
from rayrdd.ml.distances import Centers
from rayrdd.ml.entries import Rows, dense, stacked
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.passes import total_of

_SAMPLE_ROWS, _SAMPLE_BYTES, _LEAST_ROWS_PER_CENTER = 4096, 16 << 20, 8
_MOST_TRIALS, _TRIAL_ITERATIONS = 32, 30
# The products of one iteration of all the trials. With more, there are fewer trials.
_TRIAL_PRODUCTS = 1 << 25
# A row that lies on a candidate is drawn only when no other is left.
_LEAST_SQUARE = 1e-200


class _Draw(NamedTuple):
    """Priority sampling: the rows whose importance, over a uniform number, is the highest."""

    rows: Rows
    weights: Array
    #: Each row's nearest candidate.
    cells: Array
    importance: Array
    priority: Array
    #: The weight of all the rows, drawn or not, that are nearest to each candidate.
    cell_weights: Array
    #: The highest priority of a row that was left out.
    bar: float = 0.0

    def above(self, bar: float) -> "_Draw":
        kept = np.flatnonzero(self.priority > bar)
        return _Draw._make([*(one[kept] for one in self[:5]), self.cell_weights, bar])


def first_centers(
    examples: Examples, rdd: RDD[Block], k: int, seed: int, *, rounds: int, is_cosine: bool = False
) -> Array:
    """At most `k` distinct ones. With no `rounds`, rows are drawn without regard to distance."""
    fitting = _SAMPLE_BYTES * examples.count // examples.nbytes
    size = max(min(_SAMPLE_ROWS, fitting), _LEAST_ROWS_PER_CENTER * k)
    candidates = None
    for number in range(rounds if examples.count > size else 0):
        drawn = _drawn(rdd, candidates, 2 * k, seed, number).rows
        candidates = drawn if candidates is None else stacked([candidates, drawn])
    rows, weights = _standing_for_all(_drawn(rdd, candidates, size, seed, rounds), candidates)
    used = np.unique(rows.indices) if sparse.issparse(rows) else np.arange(examples.size)
    rows = rows[:, used] if sparse.issparse(rows) else rows
    trial = partial(_trial, Block(rows, weights, weights, (0, 0)), k, seed, bool(rounds), is_cosine)
    count = min(_MOST_TRIALS, 1 + _TRIAL_PRODUCTS // (k * (rows.size + sum(rows.shape))))
    trials = rdd.context.parallelize(range(count), min(count, rdd.context.defaultParallelism))
    _, found = total(trials, trial, partial(min, key=itemgetter(0)))
    centers = np.zeros((len(found), examples.size))
    centers[:, used] = found
    return centers


def _drawn(rdd: RDD[Block], candidates: Rows | None, size: int, *seeds: int) -> _Draw:
    centers = None if candidates is None else Centers(candidates)
    merged = total(rdd, partial(_ranked, centers, seeds), partial(_highest, size))
    return _highest(size, merged)


def _ranked(centers: Centers | None, seeds: tuple[int, ...], block: Block) -> _Draw:
    rows, _, weights, _ = block
    cells, importance, count = np.zeros(len(weights), np.int32), weights, 1
    if centers:
        cells, squares = centers.nearest(rows)
        importance, count = weights * (squares + _LEAST_SQUARE), centers.points.shape[0]
    priority = importance / (1 - block.random(*seeds).random(len(weights)))
    return _Draw(rows, weights, cells, importance, priority, np.bincount(cells, weights, count))


def _highest(size: int, *draws: _Draw) -> _Draw:
    priority, bar = np.concatenate([one.priority for one in draws]), max(one.bar for one in draws)
    if len(priority) > size:
        bar = max(bar, np.partition(priority, -size - 1)[-size - 1])
    rows, *of_rows, cell_weights, _ = zip(*(one.above(bar) for one in draws))
    return _Draw._make([stacked(rows), *map(np.concatenate, of_rows), sum(cell_weights), bar])


def _standing_for_all(draw: _Draw, candidates: Rows | None) -> tuple[Rows, Array]:
    """Rows and their weights. A candidate stands for what its cell's drawn rows leave over."""
    weights = draw.weights * np.maximum(1, draw.bar / draw.importance)
    if candidates is None:
        return draw.rows, weights
    covered = np.bincount(draw.cells, weights, len(draw.cell_weights))
    weights *= np.minimum(1, draw.cell_weights[draw.cells] / covered[draw.cells])
    left_over = np.maximum(0, draw.cell_weights - covered)
    return stacked([draw.rows, candidates]), np.concatenate([weights, left_over])


def _trial(
    sample: Block, k: int, seed: int, by_distance: bool, is_cosine: bool, number: int
) -> tuple[float, Array]:
    """A cost, and centres in the order of their first rows, so that seeds number them alike."""
    rows, picked = sample.features, _picked(sample, k, sample.random(seed, number), by_distance)
    lloyd = Lloyd(is_cosine, _TRIAL_ITERATIONS)
    centers, _ = lloyd.run(partial(total_of, [sample]), dense(rows[picked]))
    labels, squares = Centers(centers).nearest(rows)
    first_rows = np.full(len(centers), len(labels))
    np.minimum.at(first_rows, labels, np.arange(len(labels)))
    return float(sample.weights @ squares), centers[first_rows.argsort()]


def _picked(sample: Block, k: int, random: np.random.Generator, by_distance: bool) -> list[int]:
    """Distinct rows. By distance, it is k-means++ that keeps the best of a few draws each time."""
    rows, _, weights, _ = sample
    picked, chances, least = list[int](), weights, np.full(len(weights), math.inf)
    while len(picked) < k and (ends := np.cumsum(chances))[-1] > 0:
        tries = 2 + int(math.log(k)) if by_distance and picked else 1
        drawn = np.searchsorted(ends, (1 - random.random(tries)) * ends[-1])
        after = np.minimum(Centers(rows[drawn]).squares(rows), least[:, None])
        best = (weights @ after).argmin()
        picked.append(drawn[best])
        least = after[:, best]
        chances = weights * (least if by_distance else least > 0)
    return picked
