"""How far predicted numbers are from the labels."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from rayrdd.ml import blocks, columns
from rayrdd.ml.entries import numbers_of
from rayrdd.ml.evaluation.base import Evaluator, metric_name
from rayrdd.ml.moments import Moments
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Declared
from rayrdd.ml.param.shared import HasLabelCol, HasPredictionCol, HasWeightCol
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame

_LABEL, _PREDICTION, _MISS = range(3)


@dataclass(frozen=True)
class Errors:
    """All the measures, from one pass. A prediction of NaN, as ALS may give, makes them NaN."""

    count: int
    #: Of the label, the prediction, and the distance between them.
    moments: Moments

    @classmethod
    def of(cls, df: DataFrame, label: str, prediction: str, weight: str | None) -> Self:
        inputs = [columns.numbers(df, label), columns.numbers(df, prediction)]
        rdd = blocks.batches(df, *inputs, columns.weights(df, weight))
        return cls(*blocks.total(rdd, partial(_measure, label, prediction, weight or "")))

    @property
    def mse(self) -> float:
        return self._mean_square(_MISS)

    @property
    def rmse(self) -> float:
        return float(np.sqrt(self.mse))

    @property
    def mae(self) -> float:
        return float(self.moments.mean[_MISS])

    @property
    def var(self) -> float:
        """The variance that the predictions explain."""
        return self._mean_square(_PREDICTION, self.moments.mean[_LABEL])

    def r2(self, through_origin: bool = False) -> float:
        baseline = self._mean_square(_LABEL, 0 if through_origin else self.moments.mean[_LABEL])
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(1 - np.float64(self.mse) / baseline)

    def _mean_square(self, column: int, centre: float = 0) -> float:
        mean, spread = self.moments.mean[column], self.moments.spread[column]
        return float(spread / self.moments.weight + (mean - centre) ** 2)


class RegressionEvaluator(Evaluator, HasLabelCol, HasPredictionCol, HasWeightCol, Storable):
    """The error of predicted numbers.

    >>> RegressionEvaluator(labelCol="rain", metricName="mae").evaluate(model.transform(test))
    """

    metricName = metric_name("rmse", "mse", "r2", "mae", "var")
    throughOrigin = Declared(
        "Whether r2 compares with zero, and not the mean.", TypeConverters.toBoolean, False
    )

    def isLargerBetter(self) -> bool:
        return self._get(self.metricName) in ("r2", "var")

    def _evaluate(self, dataset: DataFrame) -> float:
        names = self._get(self.labelCol), self._get(self.predictionCol)
        errors = Errors.of(dataset, *names, self._optional(self.weightCol))
        if (metric := self._get(self.metricName)) == "r2":
            return errors.r2(self._get(self.throughOrigin))
        return float(getattr(errors, metric))


def _measure(
    label: str, prediction: str, weight: str, batch: pa.RecordBatch
) -> tuple[int, Moments]:
    labels, predicted = numbers_of(batch[0], label), numbers_of(batch[1], prediction, finite=False)
    rows = np.column_stack([labels, predicted, np.abs(labels - predicted)])
    return len(batch), Moments.of(rows, blocks.weights_of(batch[2], weight))
