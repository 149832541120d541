"""Weighing terms by how few documents have them."""

import numpy as np
import pyarrow as pa

from rayrdd.ml import columns
from rayrdd.ml.attributes import vector_metadata
from rayrdd.ml.base import Estimator, Fitted
from rayrdd.ml.blocks import Block, blocks, total_of_blocks
from rayrdd.ml.entries import Entries, require_finite
from rayrdd.ml.linalg import DenseVector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param.converters import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, Declared
from rayrdd.ml.param.shared import HasInputCol, HasOutputCol
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.session import SparkSession
from rayrdd_dataframe import types as T


class _IDFParams(HasInputCol, HasOutputCol):
    minDocFreq = Declared(
        "A term that is in fewer documents weighs 0.", TypeConverters.toInt, 0, NOT_NEGATIVE
    )


class IDFModel(Fitted, _IDFParams):
    """Multiplies each count by its term's weight in `idf`."""

    idf: DenseVector
    #: How many documents had each term, or 0 if that was below `minDocFreq`.
    docFreq: list[int]
    numDocs: int

    def _details(self) -> dict[str, int]:
        return {"numDocs": self.numDocs, "numFeatures": len(self.idf)}

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, weights = self._get(self.inputCol), self.idf.values
        metadata = vector_metadata(len(weights))
        output = T.StructField(self._get(self.outputCol), columns.VECTOR, metadata=metadata)

        def weighed(column: pa.Array) -> list[pa.Array]:
            counts = Entries.of(column, name)
            counts.checked_size(len(weights))
            require_finite(counts.values, name)
            return [counts.with_values(counts.values * weights[counts.indices])]

        return columns.compute(dataset, [output], weighed, columns.vectors(dataset, name))


class IDF(Estimator[IDFModel], _IDFParams, Storable):
    """Learns each term's weight, which is log((documents + 1) / (documents with it + 1))."""

    def _fit(self, dataset: DataFrame) -> IDFModel:
        name = self._get(self.inputCol)
        count, having = total_of_blocks(blocks(dataset, name), name, _document_counts)
        is_kept = having >= self._get(self.minDocFreq)
        weights = _logarithms(dataset.sparkSession, (count + 1) / (having + 1)) * is_kept
        return self._fitted(IDFModel(DenseVector(weights), (having * is_kept).tolist(), count))


def _logarithms(session: SparkSession, values: Array) -> Array:
    """By SQL's `ln`, which has Spark's last digit. Programs often print these weights whole."""
    distinct, places = np.unique(values, return_inverse=True)
    found = session.createDataFrame(pa.table({"x": distinct})).selectExpr("ln(x)").toArrow()
    return np.asarray(found[0].to_numpy()[places])


def _document_counts(block: Block) -> tuple[int, Array]:
    return len(block.labels), (block.features > 0).sum(axis=0, dtype=np.int64)
