"""Principal components."""

from typing import Any

import numpy as np
from scipy import linalg

from rayrdd.ml.attributes import vector_metadata
from rayrdd.ml.base import Estimator, Fitted
from rayrdd.ml.blocks import blocks
from rayrdd.ml.covariance import covariance
from rayrdd.ml.entries import Entries, Rows, as_matrix, invalid
from rayrdd.ml.feature.vector_stage import VectorStage
from rayrdd.ml.linalg import DenseMatrix, DenseVector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import POSITIVE, Declared
from rayrdd.ml.param.shared import HasInputCol, HasOutputCol
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

# A component's sign is arbitrary. The whole decomposition, by the LAPACK routine that Spark calls,
# often gives Spark's. Past this size it takes too long, and only the wanted components are found.
_MOST_DECOMPOSED_WHOLE = 2048


class _PCAParams(HasInputCol, HasOutputCol):
    k = Declared("How many components are kept.", TypeConverters.toInt, check=POSITIVE)


class PCAModel(Fitted, VectorStage, _PCAParams):
    """Projects each vector, without centring it, on the columns of `pc`."""

    pc: DenseMatrix
    #: Each component's share of the variance.
    explainedVariance: DenseVector

    def _details(self) -> dict[str, Any]:
        return self._values("k")

    def _metadata(self, source: T.StructField) -> dict[str, Any]:
        return vector_metadata(self.pc.numCols)

    def _mapped(self, entries: Entries) -> Rows:
        return entries.rows(self.pc.numRows, finite=False) @ self.pc.toArray()


class PCA(Estimator[PCAModel], _PCAParams, Storable):
    """Finds the `k` directions in which vectors vary most.

    >>> PCA(k=2, inputCol="features", outputCol="plane").fit(df).explainedVariance
    DenseVector([0.9246, 0.0531])
    """

    def _fit(self, dataset: DataFrame) -> PCAModel:
        name, k = self._get(self.inputCol), self._get(self.k)
        matrix = covariance(blocks(dataset, name), name)
        if k > len(matrix):
            raise invalid(name, f"has {len(matrix)} features, which is fewer than k, {k}")
        components, variances = _leading(matrix, k)
        with np.errstate(invalid="ignore"):
            shares = variances / matrix.trace()
        return self._fitted(PCAModel(as_matrix(components), DenseVector(shares)))


def _leading(matrix: Array, k: int) -> tuple[Array, Array]:
    if (size := len(matrix)) <= _MOST_DECOMPOSED_WHOLE:
        components, variances, _ = np.linalg.svd(matrix)
        return components[:, :k], variances[:k]
    variances, components = linalg.eigh(matrix, subset_by_index=(size - k, size - 1))
    return components[:, ::-1], np.abs(variances[::-1])
