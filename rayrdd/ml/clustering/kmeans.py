"""K-means."""

from dataclasses import dataclass
from functools import cached_property, partial

from rayrdd.ml.clustering.base import CentersModel, Clusterer, ClusteringSummary, ClusterParams
from rayrdd.ml.clustering.lloyd import Lloyd
from rayrdd.ml.clustering.start import first_centers
from rayrdd.ml.distances import Centers, in_measure
from rayrdd.ml.entries import Rows
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import POSITIVE, Declared, OneOf
from rayrdd.ml.param.shared import (
    UNUSED,
    HasDistanceMeasure,
    HasIntermediateStorageLevel,
    HasMaxBlockSizeInMB,
    HasTol,
)
from rayrdd.ml.passes import iterate
from rayrdd.ml.util import HasTrainingSummary
from rayrdd.sql.dataframe import DataFrame


class _KMeansParams(
    ClusterParams, HasDistanceMeasure, HasTol, HasMaxBlockSizeInMB, HasIntermediateStorageLevel
):
    initMode = Declared(
        "Whether the first centres are drawn far from each other (k-means||) or at random.",
        TypeConverters.toString,
        "k-means||",
        OneOf("k-means||", "random"),
    )
    initSteps = Declared("The rounds of k-means||.", TypeConverters.toInt, 2, POSITIVE)
    tol = HasTol.tol.having(1e-4)
    solver = Declared(UNUSED, TypeConverters.toString, "auto", OneOf("auto", "row", "block"))


@dataclass(frozen=True, eq=False, repr=False)
class KMeansSummary(ClusteringSummary):
    #: The weighted sum of squared distances to the centres, or of cosine distances.
    trainingCost: float


class KMeansModel(HasTrainingSummary[KMeansSummary], CentersModel, _KMeansParams):
    """Gives each vector the number of its nearest centre."""

    centers: Array

    @property
    def _centers(self) -> Array:
        return self.centers

    @cached_property
    def _distances(self) -> Centers:
        return Centers(self.centers)

    def _assigned(self, rows: Rows) -> tuple[Array, Array]:
        return self._distances.nearest(rows)


class KMeans(Clusterer[KMeansModel], _KMeansParams):
    """Finds `k` centres that the rows are near to, or one for each distinct row if they are fewer.

    >>> model = KMeans(k=3, featuresCol="place").fit(stops)
    >>> model.clusterCenters(), model.summary.clusterSizes
    """

    def _fit(self, dataset: DataFrame) -> KMeansModel:
        measure = self._get(self.distanceMeasure)
        lloyd = Lloyd(measure == "cosine", self._get(self.maxIter), self._get(self.tol))
        rounds = 0 if self._get(self.initMode) == "random" else self._get(self.initSteps)
        k, seed = self._get(self.k), self._get(self.seed)
        with self._examples(dataset) as examples:
            rdd = in_measure(examples.rdd, self._get(self.featuresCol), measure)
            start = first_centers(examples, rdd, k, seed, rounds=rounds, is_cosine=lloyd.is_cosine)
            centers, iterations = iterate(examples, partial(lloyd.run, centers=start), rdd)
            model = self._fitted(KMeansModel(centers))
            model._summary = KMeansSummary(*model._overview(dataset), iterations, model._cost(rdd))
        return model
