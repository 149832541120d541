"""What the estimators of clusters, their models and their summaries share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from rayrdd.core.rdd import RDD
from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, scalar_metadata
from rayrdd.ml.base import Estimator
from rayrdd.ml.blocks import Block, Examples, total
from rayrdd.ml.distances import directions
from rayrdd.ml.entries import Rows
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Between, Declared
from rayrdd.ml.param.shared import (
    HasDistanceMeasure,
    HasFeaturesCol,
    HasMaxIter,
    HasPredictionCol,
    HasSeed,
    HasWeightCol,
)
from rayrdd.ml.scoring import FeaturesModel
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

M = TypeVar("M", bound="ClusterModel")


class ClusterParams(HasFeaturesCol, HasPredictionCol, HasWeightCol, HasMaxIter, HasSeed):
    k = Declared("How many clusters to look for.", TypeConverters.toInt, 2, Between(2))
    maxIter = HasMaxIter.maxIter.having(20)


@dataclass(frozen=True, eq=False, repr=False)
class ClusteringSummary:
    """How a fit went."""

    predictions: DataFrame
    predictionCol: str
    featuresCol: str
    k: int
    numIter: int

    @property
    def cluster(self) -> DataFrame:
        """The cluster of each row that was learned from."""
        return self.predictions.select(columns.column(self.predictions, self.predictionCol))

    @cached_property
    def clusterSizes(self) -> list[int]:
        """How many rows each cluster has, whatever their weights."""
        counted = self.cluster.toDF("cluster").groupBy("cluster").count()
        sizes = {row[0]: row[1] for row in counted.collect()}
        return [sizes.get(cluster, 0) for cluster in range(self.k)]


class ClusterModel(FeaturesModel, ClusterParams):
    """`_outputs` and `_scores` end with the prediction."""

    @property
    def numFeatures(self) -> int:
        return int(self._centers.shape[1])

    def predict(self, value: Any) -> int:
        """The number of one vector's cluster."""
        return int(self._scores(self._row(value))[-1][0])

    @property
    @abstractmethod
    def _centers(self) -> Array:
        """A row for each cluster."""

    def _outputs(self) -> list[T.StructField]:
        clusters = scalar_metadata(Attribute("nominal", value_count=len(self._centers)))
        return [T.StructField(self._get(self.predictionCol), T.IntegerType(), False, clusters)]

    def _overview(self, dataset: DataFrame) -> tuple[DataFrame, str, str, int]:
        """The first fields of a summary."""
        names = self._get(self.predictionCol), self._get(self.featuresCol)
        return self.copy().transform(dataset), *names, self._get(self.k)


class CentersModel(ClusterModel, HasDistanceMeasure):
    """A model that goes by distances to centres."""

    def clusterCenters(self) -> list[Array]:
        return list(self._centers.copy())

    @abstractmethod
    def _assigned(self, rows: Rows) -> tuple[Array, Array]:
        """Each row's cluster, and its squared distance from the centre."""

    def _scores(self, features: Rows) -> list[Array]:
        rows = directions(features, self._get(self.featuresCol)) if self._is_cosine else features
        return [self._assigned(rows)[0]]

    def _cost(self, measured: RDD[Block]) -> float:
        squares = total(measured, partial(_weighted_squares, self))
        return squares / 2 if self._is_cosine else squares

    @property
    def _is_cosine(self) -> bool:
        return self._get(self.distanceMeasure) == "cosine"

    def _details(self) -> dict[str, Any]:
        return {
            "k": len(self._centers),
            "distanceMeasure": self._get(self.distanceMeasure),
            "numFeatures": self.numFeatures,
        }


class Clusterer(Estimator[M], ClusterParams, Storable):
    """A built-in estimator of clusters."""

    def _examples(self, dataset: DataFrame) -> Examples:
        return Examples(dataset, self._get(self.featuresCol), None, self._optional(self.weightCol))


def _weighted_squares(model: CentersModel, block: Block) -> float:
    return float(np.dot(block.weights, model._assigned(block.features)[1]))
