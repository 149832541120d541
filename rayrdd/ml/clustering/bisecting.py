"""Bisecting k-means: clusters are halved by 2-means, a level of the tree at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from rayrdd.ml.blocks import Block, blocks
from rayrdd.ml.clustering.base import CentersModel, Clusterer, ClusteringSummary, ClusterParams
from rayrdd.ml.clustering.lloyd import Lloyd
from rayrdd.ml.distances import Centers, in_measure
from rayrdd.ml.entries import Rows, dense, wrong_size
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import POSITIVE, Declared
from rayrdd.ml.param.shared import HasDistanceMeasure, HasMaxIter
from rayrdd.ml.passes import Pass, iterate
from rayrdd.ml.util import HasTrainingSummary
from rayrdd.sql.dataframe import DataFrame

_NUDGE = 1e-4


class _Tree:
    """Node 0 is the root. A node's halves are `halves[node]` and the next; a leaf has 0 there."""

    def __init__(self, halves: Array, centers: Array) -> None:
        self.halves, self.centers = halves, centers

    @cached_property
    def leaves(self) -> list[int]:
        """From left to right."""
        found, waiting = [], [0]
        while waiting:
            if first := self.halves[node := waiting.pop()]:
                waiting += [first + 1, first]
            else:
                found.append(node)
        return found

    def nearest(self, rows: Rows) -> tuple[Array, Array]:
        """The leaf that each row reaches by taking the nearer half, and the squared distance."""
        if not self._forks:
            return Centers(self.centers[:1]).nearest(rows)
        nodes, squares = np.zeros(rows.shape[0], np.int32), np.empty(rows.shape[0])
        for node, fork in self._forks.items():
            here = np.flatnonzero(nodes == node)
            sides, squares[here] = fork.nearest(rows[here] if node else rows)
            nodes[here] = self.halves[node] + sides
        return nodes, squares

    @cached_property
    def _forks(self) -> dict[int, Centers]:
        pairs = enumerate(self.halves)
        return {node: Centers(self.centers[first : first + 2]) for node, first in pairs if first}


class _BisectingParams(ClusterParams, HasDistanceMeasure):
    k = ClusterParams.k.having(4)
    maxIter = HasMaxIter.maxIter.having(20, POSITIVE)
    minDivisibleClusterSize = Declared(
        "The fewest rows of a cluster that is halved. Below 1, it is a share of all the rows.",
        TypeConverters.toFloat,
        1.0,
        POSITIVE,
    )


@dataclass(frozen=True, eq=False, repr=False)
class BisectingKMeansSummary(ClusteringSummary):
    #: The weighted sum of squared distances to the centres, or of cosine distances.
    trainingCost: float


class BisectingKMeansModel(
    HasTrainingSummary[BisectingKMeansSummary], CentersModel, _BisectingParams
):
    """Leads each vector down a tree of centres, to the nearer of two at each step."""

    halves: Array
    centers: Array

    def computeCost(self, dataset: DataFrame) -> float:
        """The sum of squared distances to the centres, or of cosine distances, without weights."""
        name = self._get(self.featuresCol)
        rdd = blocks(dataset, name).map(partial(_of_size, name, self.numFeatures))
        return self._cost(in_measure(rdd, name, self._get(self.distanceMeasure)))

    @cached_property
    def _tree(self) -> _Tree:
        return _Tree(self.halves, self.centers)

    @cached_property
    def _centers(self) -> Array:
        return self.centers[self._tree.leaves]

    def _assigned(self, rows: Rows) -> tuple[Array, Array]:
        numbers = np.zeros(len(self.halves), np.int32)
        numbers[self._tree.leaves] = np.arange(len(self._tree.leaves))
        nodes, squares = self._tree.nearest(rows)
        return numbers[nodes], squares


class BisectingKMeans(Clusterer[BisectingKMeansModel], _BisectingParams):
    """Halves all the clusters, the largest first, until there are `k` or none can be halved.

    >>> BisectingKMeans(k=8, minDivisibleClusterSize=20).fit(stops).clusterCenters()
    """

    def _fit(self, dataset: DataFrame) -> BisectingKMeansModel:
        measure, least = self._get(self.distanceMeasure), self._get(self.minDivisibleClusterSize)
        lloyd = Lloyd(measure == "cosine", self._get(self.maxIter))
        with self._examples(dataset) as examples:
            rdd = in_measure(examples.rdd, self._get(self.featuresCol), measure)
            least *= examples.count if least < 1 else 1
            k, seed = self._get(self.k), self._get(self.seed)
            grow = partial(_grown, lloyd, examples.moments.mean, k, least, seed)
            tree = iterate(examples, grow, rdd)
            model = self._fitted(BisectingKMeansModel(tree.halves, tree.centers))
            results = lloyd.most_iterations, model._cost(rdd)
            model._summary = BisectingKMeansSummary(*model._overview(dataset), *results)
        return model


def _grown(lloyd: Lloyd, mean: Array, k: int, least: float, seed: int, over: Pass) -> _Tree:
    root, _ = lloyd.run(over, mean[None])
    tree, first, draws = _Tree(np.zeros(1, np.int32), root), 0, _java_draws(seed)
    while True:
        sizes, costs = over(partial(_sizes_and_costs, tree))
        is_split = (tree.halves > 0) & (tree.halves >= first)
        for node in np.flatnonzero(is_split).tolist():
            if not sizes[tree.halves[node] :][:2].all():  # The rows all went one way.
                tree = _Tree(np.where(np.arange(len(sizes)) == node, 0, tree.halves), tree.centers)
        newest = (node for node in tree.leaves if node >= first)
        nodes = [node for node in newest if sizes[node] >= least and costs[node]]
        if len(nodes) > (wanted := k - len(tree.leaves)):
            nodes = sorted(nodes, key=lambda node: -sizes[node])[:wanted]
        if not nodes:
            return tree
        first, halves, centers = len(sizes), np.pad(tree.halves, (0, 2 * len(nodes))), tree.centers
        halves[nodes] = range(first, len(halves), 2)
        for node in nodes:
            # A centre at the origin has no length to take a share of, but its cluster has a radius.
            scale = max(float(np.linalg.norm(centers[node])), math.sqrt(costs[node] / sizes[node]))
            nudge = _NUDGE * scale * np.fromiter(draws, float, centers.shape[1])
            centers = np.vstack([centers, centers[node] - nudge, centers[node] + nudge])
        centers, _ = lloyd.run(partial(_sums_from, over, first), centers, partial(_Tree, halves))
        tree = _Tree(halves, centers)


def _sums_from(over: Pass, first: int, measure: Callable[[Block], Any]) -> tuple[Array, Array]:
    """Nothing for the nodes before `first`, which therefore stay where they are."""
    weights, sums = over(measure)
    is_new = np.arange(len(weights)) >= first
    return weights * is_new, dense(sums) * is_new[:, None]


def _sizes_and_costs(tree: _Tree, block: Block) -> tuple[Array, Array]:
    (nodes, squares), count = tree.nearest(block.features), len(tree.halves)
    return np.bincount(nodes, minlength=count), np.bincount(nodes, block.weights * squares, count)


def _java_draws(seed: int) -> Iterator[float]:
    """The doubles of `java.util.Random`, with which Spark parts a centre into two."""
    multiplier, modulus = 0x5DEECE66D, 1 << 48
    state = seed ^ multiplier
    while True:
        high = (state * multiplier + 11) % modulus
        state = (high * multiplier + 11) % modulus
        yield (high >> 22 << 27 | state >> 21) / (1 << 53)


def _of_size(name: str, size: int, block: Block) -> Block:
    if (found := block.features.shape[1]) != size:
        raise wrong_size(name, size, found)
    return block
