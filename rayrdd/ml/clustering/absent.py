"""The ways of clustering that PySpark has and rayrdd lacks."""

from rayrdd.ml.absent import Absent


class LDA(Absent):
    """Group the documents with KMeans, by the cosine distance of their IDF vectors."""


class LDAModel(LDA): ...


class LocalLDAModel(LDA): ...


class DistributedLDAModel(LDA): ...


class PowerIterationClustering(Absent):
    """Use a GraphFrame's labelPropagation."""
