"""Logistic regression, of two classes or of many."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from rayrdd.errors import IllegalArgumentException, PySparkRuntimeError
from rayrdd.ml.blocks import Examples
from rayrdd.ml.classification import summaries
from rayrdd.ml.entries import Rows, compressed_matrix, compressed_vector, invalid
from rayrdd.ml.linalg import DenseVector, Matrix, SparseMatrix, SparseVector, Vector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linear import losses
from rayrdd.ml.linear.descent import Solution, descend, descend_within
from rayrdd.ml.linear.settings import ElasticNetParams
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import SHARE, Declared, OneOf
from rayrdd.ml.param.shared import HasThreshold, HasThresholds
from rayrdd.ml.scoring import ProbabilisticClassificationModel, ProbabilisticClassifier
from rayrdd.ml.util import HasTrainingSummary
from rayrdd.sql.dataframe import DataFrame


class _LogisticParams(ElasticNetParams, HasThreshold, HasThresholds):
    """`threshold` and `thresholds` say one thing in two ways, so setting one clears the other."""

    threshold = HasThreshold.threshold.having(check=SHARE)
    family = Declared(
        "Whether each class has coefficients of its own. By default, if there are more than two.",
        TypeConverters.toString,
        "auto",
        OneOf("auto", "binomial", "multinomial"),
    )
    lowerBoundsOnCoefficients = Declared(
        "The least that each entry of coefficientMatrix may be.", TypeConverters.toMatrix
    )
    upperBoundsOnCoefficients = Declared(
        "The most that each entry of coefficientMatrix may be.", TypeConverters.toMatrix
    )
    lowerBoundsOnIntercepts = Declared(
        "The least that each entry of interceptVector may be.", TypeConverters.toVector
    )
    upperBoundsOnIntercepts = Declared(
        "The most that each entry of interceptVector may be.", TypeConverters.toVector
    )

    def setThreshold(self, value: float) -> Self:
        return self.setParams(threshold=value, thresholds=None)

    def setThresholds(self, value: list[float]) -> Self:
        return self.setParams(thresholds=value, threshold=None)

    def getThreshold(self) -> float:
        """The probability above which the second of two classes is predicted."""
        stated = self._get(self.threshold)
        if not (each := self._optional(self.thresholds)):
            return stated
        if len(each) != 2 or not sum(each):
            raise ValueError(f"The thresholds {each} do not amount to one for two classes.")
        implied = float(each[1] / sum(each))
        if self.isSet(self.threshold) and abs(implied - stated) >= 1e-5:
            raise ValueError(f"The threshold {stated} and the thresholds {each} disagree.")
        return implied

    def getThresholds(self) -> list[float]:
        if self.isSet(self.threshold):
            return self._optional(self.thresholds) or [1 - (one := self.getThreshold()), one]
        return list(self.getOrDefault(self.thresholds))


class LogisticRegressionModel(
    ProbabilisticClassificationModel,
    _LogisticParams,
    HasTrainingSummary[summaries.LogisticRegressionTrainingSummary],
):
    """A binomial model has one row of coefficients, and a multinomial one a row for each class."""

    coefficientMatrix: Matrix
    interceptVector: Vector
    class_count: int
    is_multinomial: bool

    @property
    def numClasses(self) -> int:
        return self.class_count

    @property
    def numFeatures(self) -> int:
        return self.coefficientMatrix.numCols

    @property
    def coefficients(self) -> Vector:
        self._require_binomial("coefficientMatrix")
        if isinstance(matrix := self.coefficientMatrix, SparseMatrix):
            kept = np.flatnonzero(self._table)
            return SparseVector(matrix.numCols, kept, self._table[kept, 0])
        return DenseVector(self._table[:, 0])

    @property
    def intercept(self) -> float:
        self._require_binomial("interceptVector")
        return float(self.interceptVector.toArray()[0])

    def evaluate(self, dataset: DataFrame) -> summaries.LogisticRegressionSummary:
        """The measures of `summary`, for other rows."""
        if self.numClasses > 2:
            return summaries.LogisticRegressionSummary(self, dataset)
        return summaries.BinaryLogisticRegressionSummary(self, dataset)

    @cached_property
    def _table(self) -> Array:
        """A row for each feature, which is how a product with sparse rows reads it."""
        return np.ascontiguousarray(self.coefficientMatrix.toArray().T)

    def _raw(self, features: Rows) -> Array:
        margins: Array = features @ self._table + self.interceptVector.toArray()
        return margins if self.is_multinomial else margins * [-1, 1]

    def _probabilities(self, raw: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            if not self.is_multinomial:
                first = 1 / (1 + np.exp(-raw[:, 0]))
                return np.column_stack([first, 1 - first])
            # The only class that training saw has an infinite margin.
            odds = np.where(raw == np.inf, 1, np.exp(raw - raw.max(axis=1, keepdims=True)))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def _classes(self, raw: Array) -> Array:
        if self.is_multinomial:
            return super()._classes(raw)
        threshold = np.float64(self.getThreshold())
        with np.errstate(divide="ignore"):
            return np.asarray(raw[:, 1] > np.log(threshold / (1 - threshold)), np.float64)

    def _require_binomial(self, instead: str) -> None:
        if self.is_multinomial:
            raise PySparkRuntimeError(f"This model is multinomial, so use {instead}.")

    def _details(self) -> dict[str, Any]:
        return {"numClasses": self.numClasses, "numFeatures": self.numFeatures}


class LogisticRegression(ProbabilisticClassifier[LogisticRegressionModel], _LogisticParams):
    """Learns each class's probability from a weighted sum of the features.

    >>> model = LogisticRegression(labelCol="churned", regParam=0.01).fit(customers)
    >>> model.summary.areaUnderROC
    """

    def __init__(self, **values: Any) -> None:
        super().__init__()
        self.setParams(**values)

    def setParams(self, **values: Any) -> Self:
        super().setParams(**values)
        if self.isSet(self.threshold) and self.isSet(self.thresholds):
            self.getThreshold()  # They must agree.
        return self

    def _fit(self, dataset: DataFrame) -> LogisticRegressionModel:
        with self._examples(dataset) as examples:
            class_weights = examples.class_weights()
            count, family = len(class_weights), self._get(self.family)
            if family == "binomial" and count > 2:
                fault = f"holds {count} classes, but the binomial family takes two at most"
                raise invalid(self._get(self.labelCol), fault)
            is_multinomial = family == "multinomial" or count > 2
            found = self._solve(examples, class_weights, is_multinomial)
        intercepts = compressed_vector(found.intercepts)
        if is_multinomial and len(only := np.flatnonzero(found.intercepts == np.inf)):
            intercepts = SparseVector(count, only, [np.inf])
        learned = compressed_matrix(found.coefficients), intercepts
        model = self._fitted(LogisticRegressionModel(*learned, count, is_multinomial))
        model._thresholds()  # A mistake raises now, and not at the first use.
        if count > 2:
            model._summary = summaries.LogisticRegressionTrainingSummary(
                model, dataset, found.history
            )
        else:
            model._summary = summaries.BinaryLogisticRegressionTrainingSummary(
                model, dataset, found.history
            )
        return model

    def _solve(self, examples: Examples, class_weights: Array, is_multinomial: bool) -> Solution:
        settings, outputs = self._settings(), len(class_weights) if is_multinomial else 1
        loss = losses.multinomial if is_multinomial else losses.logistic
        is_one_class = np.count_nonzero(class_weights) == 1
        start = np.zeros(outputs)
        if settings.has_intercept and is_multinomial:
            start = np.log1p(class_weights) - np.log1p(class_weights).mean()
        elif settings.has_intercept and not is_one_class:
            start = np.log(class_weights[1:] / class_weights[0])
        if bounds := self._bounds(outputs, examples.size):
            return descend_within(examples, loss, settings, start, *bounds)
        if settings.has_intercept and is_one_class:
            certain = np.where(class_weights > 0, np.inf, 0)
            if not is_multinomial:
                certain = np.array([-np.inf if class_weights[0] else np.inf])
            return Solution(np.zeros((outputs, examples.size)), certain, [0.0])
        coefficients, intercepts, history = descend(examples, loss, settings, start)
        if is_multinomial:
            # Adding the same to every class changes no probability, so the mean is set to zero.
            intercepts -= intercepts.mean()
            if not settings.strength:
                coefficients -= coefficients.mean(axis=0)
        return Solution(coefficients, intercepts, history)

    def _bounds(self, outputs: int, size: int) -> tuple[Array, Array] | None:
        """The lower and the upper, each with the intercepts' as its last column."""
        lower, upper = (np.full((outputs, size + 1), one) for one in (-np.inf, np.inf))
        places: dict[Declared[Any], Array] = {
            self.lowerBoundsOnCoefficients: lower[:, :-1],
            self.upperBoundsOnCoefficients: upper[:, :-1],
            self.lowerBoundsOnIntercepts: lower[:, -1],
            self.upperBoundsOnIntercepts: upper[:, -1],
        }
        given = {param: one for param, one in places.items() if self._optional(param) is not None}
        if not given:
            return None
        settings = self._settings()
        if settings.l1_share:
            raise IllegalArgumentException("With bounds, elasticNetParam must be 0.")
        for param, place in given.items():
            if (values := self._get(param).toArray()).shape != place.shape:
                raise IllegalArgumentException(
                    f"{param.name} must have the shape {place.shape}, not {values.shape}."
                )
            if place.ndim == 1 and not settings.has_intercept:
                raise IllegalArgumentException(f"{param.name} needs fitIntercept.")
            place[...] = values
        if not (lower <= upper).all():
            raise IllegalArgumentException("Each lower bound must be at most its upper bound.")
        if not settings.has_intercept:
            lower[:, -1] = upper[:, -1] = 0
        return lower, upper
