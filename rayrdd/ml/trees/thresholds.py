"""The thresholds that each feature is tried at: Spark's choice, from a sample of bounded size."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rayrdd.ml.blocks import Block, Examples
from rayrdd.ml.linalg.values import Array

_LEAST_SAMPLE = 10_000
_MOST_TASKS = 64

_Sample = tuple[Any, Array]


class Thresholds(NamedTuple):
    #: Those of one feature after another, each feature's in order.
    values: Array
    #: How many each feature has.
    counts: Array
    #: The share of the sampled rows in which each feature is not zero.
    densities: Array


def find_thresholds(examples: Examples, max_bins: int, seed: int) -> Thresholds:
    """The sample stays on the workers, each of which takes a range of the features."""
    share = max(max_bins**2, _LEAST_SAMPLE) / examples.count
    tasks = min(examples.rdd.getNumPartitions(), examples.size, _MOST_TASKS)
    bounds = np.linspace(0, examples.size, tasks + 1).astype(np.intp)
    samples = examples.rdd.mapPartitions(partial(_sampled, share, seed, bounds))
    choose = partial(_of_sample, min(max_bins, examples.count) - 1)
    found = dict(samples.groupByKey(tasks, int).mapValues(choose).collect())
    return Thresholds(*map(np.concatenate, zip(*(found[at] for at in range(tasks)))))


def _sampled(
    share: float, seed: int, bounds: Array, blocks: Iterable[Block]
) -> Iterator[tuple[int, _Sample]]:
    rows, weights = [], []
    for block in blocks:
        taken = np.flatnonzero(block.random(seed).random(len(block.labels)) < share)
        rows.append(sparse.csr_array(block.features[taken]))
        weights.append(block.weights[taken])
    if rows:
        sample = sparse.vstack(rows, "csr")
        for at in range(len(bounds) - 1):
            yield at, (sample[:, bounds[at] : bounds[at + 1]], np.concatenate(weights))


def _of_sample(most: int, parts: Iterable[_Sample]) -> Thresholds:
    rows, row_weights = zip(*parts)
    sample, of_rows = sparse.vstack(rows, "coo"), np.concatenate(row_weights)
    sample.eliminate_zeros()
    count, size = sample.shape
    features, values, weights = _distinct(sample, of_rows)
    # A threshold can lie after any value but a feature's last.
    is_chosen = np.append(features[1:] == features[:-1], False)[: len(features)]
    starts = np.searchsorted(features, np.arange(size + 1))
    for feature in np.flatnonzero(np.diff(starts) > most + 1):
        own = slice(starts[feature], starts[feature + 1])
        is_chosen[own] = _at_even_weights(weights[own], most)
    before = np.flatnonzero(is_chosen)
    return Thresholds(
        values[before] / 2 + values[before + 1] / 2,
        np.bincount(features[before], minlength=size),
        np.bincount(sample.col, minlength=size) / max(count, 1),
    )


def _distinct(sample: Any, of_rows: Array) -> tuple[Array, Array, Array]:
    """Each feature's distinct values in order, as their features, values and total weights."""
    size, weights = sample.shape[1], of_rows[sample.row]
    stored = np.bincount(sample.col, weights > 0, size)
    with_zeros = np.flatnonzero(stored < np.count_nonzero(of_rows))
    of_zeros = of_rows.sum() - np.bincount(sample.col, weights, size)[with_zeros]
    features = np.append(sample.col, with_zeros).astype(np.min_scalar_type(size))
    values = np.append(sample.data, np.zeros(len(with_zeros)))
    # Two sorts take a third of the time of `lexsort`.
    order = values.argsort()
    order = order[features[order].argsort(kind="stable")]
    features, values, weights = features[order], values[order], np.append(weights, of_zeros)[order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = (features[1:] != features[:-1]) | (values[1:] != values[:-1])
    return features[is_first], values[is_first], np.bincount(is_first.cumsum() - 1, weights)


def _at_even_weights(weights: Array, most: int) -> Array:
    """Marks the values at which the running weight comes nearest to each of `most` even steps."""
    running = weights.cumsum()
    goals = np.full(most, running[-1] / (most + 1)).cumsum()
    possible = np.flatnonzero(weights[1:] > 0)
    halfway = (running[possible] + running[possible + 1]) / 2
    # A heavy value can be the nearest to several goals, which then take the values after it.
    steps = np.arange(most)
    chosen = np.maximum.accumulate(halfway.searchsorted(goals, "right") - steps) + steps
    is_chosen = np.zeros(len(weights), bool)
    is_chosen[possible[chosen[chosen < len(possible)]]] = True
    return is_chosen
