"""Applying a model of features, a batch at a time. A model supplies only the arithmetic."""

from abc import abstractmethod
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, scalar_metadata, vector_metadata
from rayrdd.ml.base import Fitted, PredictionModel, Predictor
from rayrdd.ml.blocks import Examples
from rayrdd.ml.entries import Entries, Rows, one_row
from rayrdd.ml.linalg import DenseVector, Vector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param.shared import (
    HasFeaturesCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasThresholds,
    HasWeightCol,
)
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

S = TypeVar("S", bound="Scorer")


def prediction_field(name: str, nullable: bool = False) -> T.StructField:
    """For predicted numbers."""
    return T.StructField(name, columns.DOUBLE, nullable, scalar_metadata(Attribute()))


class FeaturesModel(Fitted, HasFeaturesCol):
    """`_outputs` and `_scores` are lists of one length, to which a subclass may add."""

    @property
    @abstractmethod
    def numFeatures(self) -> int: ...

    @abstractmethod
    def _outputs(self) -> list[T.StructField]: ...

    @abstractmethod
    def _scores(self, features: Rows) -> list[Any]: ...

    def _transform(self, dataset: DataFrame) -> DataFrame:
        features = columns.vectors(dataset, self._get(self.featuresCol))
        return columns.compute(dataset, self._outputs(), self._score_batch, features)

    def _score_batch(self, column: pa.Array) -> list[Any]:
        return self._scores(Entries.of(column, self._get(self.featuresCol)).rows(self.numFeatures))

    def _row(self, value: Any) -> Rows:
        return one_row(value, self._get(self.featuresCol), self.numFeatures)


class Scorer(FeaturesModel, PredictionModel[Vector], HasWeightCol):
    """A built-in model of labels."""

    def predict(self, value: Any) -> float:
        return float(self._predictions(self._row(value))[0])

    @abstractmethod
    def _predictions(self, features: Rows) -> Array: ...

    def _outputs(self) -> list[T.StructField]:
        return [prediction_field(self._get(self.predictionCol))]

    def _scores(self, features: Rows) -> list[Any]:
        return [self._predictions(features)]


class RegressionModel(Scorer):
    """A model that predicts a number."""


class ClassificationModel(Scorer, HasRawPredictionCol):
    """A model that gives each class a score, and predicts a class from those."""

    @property
    @abstractmethod
    def numClasses(self) -> int: ...

    def predictRaw(self, value: Any) -> DenseVector:
        return DenseVector(self._raw(self._row(value))[0])

    @abstractmethod
    def _raw(self, features: Rows) -> Array:
        """A row of scores for each row of features."""

    def _classes(self, raw: Array) -> Array:
        return np.asarray(raw.argmax(axis=1), np.float64)

    def _predictions(self, features: Rows) -> Array:
        return self._classes(self._raw(features))

    def _outputs(self) -> list[T.StructField]:
        classes = scalar_metadata(Attribute("nominal", value_count=self.numClasses))
        prediction = T.StructField(self._get(self.predictionCol), columns.DOUBLE, False, classes)
        return [self._by_class(self._get(self.rawPredictionCol)), prediction]

    def _scores(self, features: Rows) -> list[Any]:
        return [raw := self._raw(features), self._classes(raw)]

    def _by_class(self, name: str) -> T.StructField:
        return T.StructField(name, columns.VECTOR, metadata=vector_metadata(self.numClasses))


class ProbabilisticClassificationModel(ClassificationModel, HasProbabilityCol, HasThresholds):
    """A classifier whose scores can be turned into probabilities."""

    def predictProbability(self, value: Any) -> DenseVector:
        return DenseVector(self._probabilities(self._raw(self._row(value)))[0])

    @abstractmethod
    def _probabilities(self, raw: Array) -> Array: ...

    def _classes(self, raw: Array) -> Array:
        if (thresholds := self._thresholds()) is None:
            return super()._classes(raw)
        with np.errstate(divide="ignore", invalid="ignore"):
            return super()._classes(self._probabilities(raw) / thresholds)

    def _thresholds(self) -> list[float] | None:
        thresholds = self._optional(self.thresholds)
        if thresholds and (len(thresholds) != self.numClasses or thresholds.count(0) > 1):
            raise IllegalArgumentException(
                f"{self.uid} needs {self.numClasses} thresholds, of which one at most is 0, but "
                f"has {thresholds}."
            )
        return thresholds

    def _outputs(self) -> list[T.StructField]:
        self._thresholds()  # A mistake raises now, and not in a task.
        raw, prediction = super()._outputs()
        return [raw, self._by_class(self._get(self.probabilityCol)), prediction]

    def _scores(self, features: Rows) -> list[Any]:
        raw, classes = super()._scores(features)
        return [raw, self._probabilities(raw), classes]


class Learner(Predictor[S], HasWeightCol, Storable):
    """A built-in estimator of labels."""

    def _examples(self, dataset: DataFrame) -> Examples:
        names = self._get(self.featuresCol), self._get(self.labelCol)
        return Examples(dataset, *names, self._optional(self.weightCol))


class Regressor(Learner[S]):
    """An estimator of numbers."""


class Classifier(Learner[S], HasRawPredictionCol):
    """An estimator of classes."""


class ProbabilisticClassifier(Classifier[S], HasProbabilityCol, HasThresholds):
    """An estimator of classes and their probabilities."""
