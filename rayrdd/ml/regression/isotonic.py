"""Isotonic regression: the closest function of one feature that never falls, or never rises."""

from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.ml import blocks, columns
from rayrdd.ml.base import Estimator, Fitted
from rayrdd.ml.entries import Entries, dense, invalid, numbers_of, require_finite
from rayrdd.ml.linalg import DenseVector, Vector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, Declared
from rayrdd.ml.param.shared import HasFeaturesCol, HasLabelCol, HasPredictionCol, HasWeightCol
from rayrdd.ml.scoring import prediction_field
from rayrdd.ml.util import Storable
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T


class _IsotonicParams(HasFeaturesCol, HasLabelCol, HasPredictionCol, HasWeightCol):
    isotonic = Declared(
        "Whether the function rises, and not falls.", TypeConverters.toBoolean, True
    )
    featureIndex = Declared(
        "Which feature is used, if the column holds vectors.", TypeConverters.toInt, 0, NOT_NEGATIVE
    )

    def _feature(self, df: DataFrame) -> Column:
        name = self._get(self.featuresCol)
        is_number = isinstance(columns.field(df, name).dataType, T.NumericType)
        return (columns.numbers if is_number else columns.vectors)(df, name)

    def _feature_values(self, features: pa.Array) -> Array:
        name, index = self._get(self.featuresCol), self._get(self.featureIndex)
        if pa.types.is_floating(features.type):
            return numbers_of(features, name)
        if index >= (rows := Entries.of(features, name).rows(finite=False)).shape[1]:
            raise invalid(name, f"holds vectors of size {rows.shape[1]}, with no feature {index}")
        require_finite(values := dense(rows[:, [index]])[:, 0], name)
        return values


class IsotonicRegressionModel(Fitted, _IsotonicParams):
    """Straight lines between the `boundaries`, and level beyond the first and the last."""

    boundaries: Vector
    predictions: Vector

    @property
    def numFeatures(self) -> int:
        return 1

    def predict(self, value: float) -> float:
        return float(self._interpolate(value))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        given = columns.field(dataset, self._get(self.featuresCol))
        nullable = given.nullable and isinstance(given.dataType, T.NumericType)
        outputs = [prediction_field(self._get(self.predictionCol), nullable)]
        return columns.compute(dataset, outputs, self._score_batch, self._feature(dataset))

    def _score_batch(self, features: pa.Array) -> list[Array]:
        return [self._interpolate(self._feature_values(features))]

    def _interpolate(self, values: Any) -> Any:
        return np.interp(values, self.boundaries.toArray(), self.predictions.toArray())

    def _details(self) -> dict[str, Any]:
        return {"numFeatures": self.numFeatures}


class IsotonicRegression(Estimator[IsotonicRegressionModel], _IsotonicParams, Storable):
    """Pools neighbouring rows that are out of order, first on the workers, and then the pools.

    >>> IsotonicRegression(featuresCol="score", labelCol="clicked").fit(shown).predict(0.3)
    """

    def _fit(self, dataset: DataFrame) -> IsotonicRegressionModel:
        weight, rises = self._optional(self.weightCol), self._get(self.isotonic)
        labels = columns.numbers(dataset, self._get(self.labelCol))
        inputs = dataset.select(
            self._feature(dataset).alias("features"),
            labels.alias("labels"),
            columns.weights(dataset, weight).alias("weights"),
        )
        outputs = [T.StructField(name, columns.DOUBLE) for name in ("x", "y", "w")]
        rows = columns.compute(inputs, outputs, self._read, *map(F.col, inputs.columns))
        sums = F.sum(rows.y * rows.w).alias("y"), F.sum("w").alias("w")
        points = rows.where("w > 0").groupBy("x").agg(*sums).orderBy("x")
        rdd = blocks.batches(points, points.x, points.x, points.y / points.w, points.w)
        found = rdd.map(lambda batch: _pooled(rises, np.array(batch.columns))).collect()
        if not found:
            raise invalid(self._get(self.labelCol), "has no rows that weigh anything")
        first, last, means, _ = _pooled(rises, np.hstack(sorted(found, key=lambda one: one[0, 0])))
        boundaries, places = np.unique(np.append(first, last), return_index=True)
        learned = DenseVector(boundaries), DenseVector(np.tile(means, 2)[places])
        return self._fitted(IsotonicRegressionModel(*learned))

    def _read(self, features: pa.Array, labels: pa.Array, weights: pa.Array) -> list[Array]:
        return [
            self._feature_values(features),
            numbers_of(labels, self._get(self.labelCol)),
            blocks.weights_of(weights, self._optional(self.weightCol) or ""),
        ]


def _pooled(rises: bool, pools: Array) -> Array:
    """Each column is a pool: its first and last feature values, its mean label and its weight."""
    from scipy.optimize import isotonic_regression  # Slow to import.

    first, last, means, weights = pools
    found = isotonic_regression(means, weights=weights, increasing=rises)
    starts, ends = found.blocks[:-1], found.blocks[1:]
    return np.array([first[starts], last[ends - 1], found.x[starts], found.weights])
