"""How closely each pair of features goes together."""

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.blocks import blocks, total_of_blocks
from rayrdd.ml.covariance import MAX_FEATURES, covariance
from rayrdd.ml.entries import as_matrix, vector_column
from rayrdd.ml.linalg import MatrixUDT
from rayrdd.ml.stat.stored import Stored
from rayrdd.sql import functions as F
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.window import Window
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.nesting import split_lists


class Correlation:
    """The matrix of correlations of a vector column."""

    @staticmethod
    def corr(dataset: DataFrame, column: str, method: str = "pearson") -> DataFrame:
        """One row that holds the matrix. "spearman" correlates the ranks, and not the values.

        A constant feature's correlations with the others are NaN.
        """
        if method not in ("pearson", "spearman"):
            raise IllegalArgumentException(f"The method is pearson or spearman, not {method!r}.")
        vectors = dataset if method == "pearson" else _ranked(dataset, column)
        matrix = covariance(blocks(vectors, column), column)
        deviations = np.sqrt(matrix.diagonal())
        with np.errstate(invalid="ignore"):
            matrix /= np.outer(deviations, deviations)
        np.fill_diagonal(matrix, 1)
        schema = T.StructType().add(f"{method}({column})", MatrixUDT(), False)
        return dataset.sparkSession.createDataFrame([(as_matrix(matrix.clip(-1, 1)),)], schema)


def _ranked(df: DataFrame, name: str) -> DataFrame:
    """Each value as its mean rank less that of zero, which keeps sparse vectors sparse."""
    count, size = total_of_blocks(blocks(df, name), name, lambda one: one.features.shape, _stacked)
    if size > MAX_FEATURES:
        return df  # `covariance` refuses it, and nobody should wait for the ranks first.
    stored = Stored.of(columns.column(df, name))
    pairs = F.arrays_zip(stored.places.alias("place"), stored.values.alias("value"))
    nonzeros = F.filter(pairs, lambda pair: pair["value"] != 0)
    rows = df.select(F.monotonically_increasing_id().alias("row"), nonzeros.alias("pairs"))
    elements = rows.select("row", F.inline_outer("pairs"))
    feature, sign = Window.partitionBy("place"), F.signum("value")
    # Counted outwards from zero: half of the zeros, the smaller values, and half of the ties.
    outwards = Window.partitionBy("place", sign).orderBy(F.abs("value"))
    zeros = count - F.count("value").over(feature)
    rank = sign * (zeros + F.rank().over(outwards) + F.count("value").over(outwards) - 1) / 2
    ranks = elements.select("row", F.when(sign != 0, F.struct("place", rank)).alias("pair"))
    regrouped = ranks.groupBy("row").agg(F.collect_list("pair").alias("pairs"))

    def as_vectors(lists: pa.Array) -> pa.Array:
        offsets, pairs = split_lists(lists)
        places, values = (np.array(one) for one in pairs.flatten())
        return vector_column(
            sparse.csr_array((values, places, np.array(offsets)), (len(lists), size))
        )

    vectors = columns.batched(as_vectors, columns.VECTOR)
    return regrouped.select(vectors("pairs").alias(name))


def _stacked(one: tuple[int, int], other: tuple[int, int]) -> tuple[int, int]:
    return one[0] + other[0], one[1]
