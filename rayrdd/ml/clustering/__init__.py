"""Estimators of groups, from data without labels."""

from rayrdd.ml.clustering.absent import (
    LDA,
    DistributedLDAModel,
    LDAModel,
    LocalLDAModel,
    PowerIterationClustering,
)
from rayrdd.ml.clustering.base import ClusteringSummary
from rayrdd.ml.clustering.bisecting import (
    BisectingKMeans,
    BisectingKMeansModel,
    BisectingKMeansSummary,
)
from rayrdd.ml.clustering.kmeans import KMeans, KMeansModel, KMeansSummary
from rayrdd.ml.clustering.mixture import (
    GaussianMixture,
    GaussianMixtureModel,
    GaussianMixtureSummary,
)

__all__ = [
    "LDA",
    "BisectingKMeans",
    "BisectingKMeansModel",
    "BisectingKMeansSummary",
    "ClusteringSummary",
    "DistributedLDAModel",
    "GaussianMixture",
    "GaussianMixtureModel",
    "GaussianMixtureSummary",
    "KMeans",
    "KMeansModel",
    "KMeansSummary",
    "LDAModel",
    "LocalLDAModel",
    "PowerIterationClustering",
]
