"""How well clusters are separated."""

from functools import partial

import numpy as np

from rayrdd.ml.blocks import Block, Examples, total
from rayrdd.ml.distances import Centers, in_measure, sums_by_label
from rayrdd.ml.entries import Rows, dense, invalid
from rayrdd.ml.evaluation.base import Evaluator, metric_name
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param.declaring import OneOf
from rayrdd.ml.param.shared import (
    HasDistanceMeasure,
    HasFeaturesCol,
    HasPredictionCol,
    HasWeightCol,
)
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame

_MOST_CLUSTERS = 100_000


class ClusteringEvaluator(
    Evaluator, HasFeaturesCol, HasPredictionCol, HasWeightCol, HasDistanceMeasure, Storable
):
    """The mean silhouette: from -1 to 1, as rows are nearer to their own cluster than to the next.

    No two rows are compared. The mean squared distance to a cluster's rows is that to its mean,
    plus its variance.

    >>> ClusteringEvaluator().evaluate(KMeans(k=3).fit(stops).transform(stops))
    """

    metricName = metric_name("silhouette")
    distanceMeasure = HasDistanceMeasure.distanceMeasure.having(
        "squaredEuclidean", OneOf("squaredEuclidean", "cosine")
    )

    def _evaluate(self, dataset: DataFrame) -> float:
        features, prediction = self._get(self.featuresCol), self._get(self.predictionCol)
        with Examples(dataset, features, prediction, self._optional(self.weightCol)) as examples:
            rdd = in_measure(examples.rdd, features, self._get(self.distanceMeasure))
            names = total(examples.rdd, _names, partial(_merged_names, prediction))
            _check_count(names, prediction, least=2)
            rdd = rdd.map(partial(_numbered, names))
            weights, sums = total(rdd, partial(_sums, len(names)))
            means = Centers(dense(sums) / weights[:, None])
            variances = total(rdd, partial(_spreads, means)) / weights
            return float(total(rdd, partial(_scores, means, weights, variances)) / weights.sum())


def _names(block: Block) -> Array:
    return np.unique(block.labels[block.weights > 0])


def _merged_names(column: str, one: Array, other: Array) -> Array:
    _check_count(names := np.union1d(one, other), column, least=0)
    return names


def _check_count(names: Array, column: str, least: int) -> None:
    if not least <= len(names) <= _MOST_CLUSTERS:
        raise invalid(column, f"must hold from 2 to {_MOST_CLUSTERS:,} clusters")


def _numbered(names: Array, block: Block) -> Block:
    """A cluster without weight has no number, and it makes no difference where its rows go."""
    return block._replace(labels=np.searchsorted(names[:-1], block.labels))


def _sums(count: int, block: Block) -> tuple[Array, Rows]:
    return sums_by_label(block, block.labels, count)


def _spreads(means: Centers, block: Block) -> Array:
    own = np.empty(len(block.labels))
    for cut, squares in means.in_slices(block.features):
        own[cut] = squares[np.arange(len(squares)), block.labels[cut]]
    return np.bincount(block.labels, block.weights * own, len(means.points))


def _scores(means: Centers, weights: Array, variances: Array, block: Block) -> float:
    inside, outside = np.empty((2, len(block.labels)))
    for cut, squares in means.in_slices(block.features):
        squares += variances
        own = np.arange(len(squares)), block.labels[cut]
        inside[cut], squares[own] = squares[own], np.inf
        outside[cut] = squares.min(axis=1)
    # A row is not compared with itself, and one that is alone scores 0.
    others = weights[block.labels] - block.weights
    inside = np.divide(inside * weights[block.labels], others, outside.copy(), where=others > 0)
    larger = np.maximum(inside, outside)
    return float(block.weights @ ((outside - inside) / np.where(larger, larger, 1)))
