"""The linear support vector machine."""

from typing import Any

import numpy as np

from rayrdd.ml.classification.summaries import LinearSVCSummary, LinearSVCTrainingSummary
from rayrdd.ml.entries import Rows, compressed_vector, invalid
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linear import losses
from rayrdd.ml.linear.descent import descend
from rayrdd.ml.linear.models import LinearModel
from rayrdd.ml.linear.settings import DescentParams
from rayrdd.ml.param.shared import HasThreshold
from rayrdd.ml.scoring import ClassificationModel, Classifier
from rayrdd.ml.util import HasTrainingSummary
from rayrdd.sql.dataframe import DataFrame


class _SVCParams(DescentParams, HasThreshold):
    threshold = HasThreshold.threshold.having(0.0)


class LinearSVCModel(
    LinearModel, ClassificationModel, _SVCParams, HasTrainingSummary[LinearSVCTrainingSummary]
):
    """Predicts the second class where the margin is above `threshold`."""

    @property
    def numClasses(self) -> int:
        return 2

    def summary(self) -> LinearSVCTrainingSummary:  # type: ignore[override]
        """How the training went. In PySpark too, only this model's is a method."""
        return super().summary

    def evaluate(self, dataset: DataFrame) -> LinearSVCSummary:
        """The measures of `summary()`, for other rows."""
        return LinearSVCSummary(self, dataset)

    def _raw(self, features: Rows) -> Array:
        return np.outer(self._margins(features), [-1, 1])

    def _classes(self, raw: Array) -> Array:
        return np.asarray(raw[:, 1] > self._get(self.threshold), np.float64)

    def _details(self) -> dict[str, Any]:
        return {"numClasses": self.numClasses} | super()._details()


class LinearSVC(Classifier[LinearSVCModel], _SVCParams):
    """Separates two classes by a plane, with the hinge loss and an L2 penalty.

    >>> LinearSVC(labelCol="is_spam", regParam=0.1).fit(mail).coefficients
    """

    def _fit(self, dataset: DataFrame) -> LinearSVCModel:
        with self._examples(dataset) as examples:
            if (count := len(examples.class_weights())) != 2:
                fault = f"must hold two classes for LinearSVC, not {count}"
                raise invalid(
                    self._get(self.labelCol), fault, "OneVsRest takes more." * (count > 2)
                )
            (coefficients,), (intercept,), history = descend(
                examples, losses.hinge, self._settings(), np.zeros(1), backtracks=True
            )
        model = self._fitted(LinearSVCModel(compressed_vector(coefficients), float(intercept)))
        model._summary = LinearSVCTrainingSummary(model, dataset, history)
        return model
