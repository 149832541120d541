"""How often predicted classes are right, from the table of labels against predictions."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pyarrow as pa

from rayrdd.ml import blocks, columns
from rayrdd.ml.entries import Entries, invalid, numbers_of
from rayrdd.ml.evaluation.base import Evaluator, metric_name
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, POSITIVE, Between, Declared
from rayrdd.ml.param.shared import HasLabelCol, HasPredictionCol, HasProbabilityCol, HasWeightCol
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame

_RATES = ("truePositiveRate", "falsePositiveRate", "precision", "recall", "fMeasure")
_BY_LABEL = {f"{rate}ByLabel": rate for rate in _RATES}
_WEIGHTED = {f"weighted{rate[0].upper()}{rate[1:]}": rate for rate in _RATES}


@dataclass(frozen=True)
class Confusion:
    """For each label that occurs, in order, the weight of some rows."""

    labels: Array
    actual: Array
    predicted: Array
    right: Array

    @classmethod
    def of(cls, df: DataFrame, label: str, prediction: str, weight: str | None) -> Self:
        inputs = [columns.numbers(df, label), columns.numbers(df, prediction)]
        rdd = blocks.batches(df, *inputs, columns.weights(df, weight))
        tallies = blocks.total(rdd, partial(_tally, label, prediction, weight or ""))
        labels = sorted(tallies[0])
        return cls(
            np.array(labels), *(np.array([one[at] for at in labels], float) for one in tallies)
        )

    @property
    def accuracy(self) -> float:
        return float(self.right.sum() / self.actual.sum())

    def by_label(self, rate: str, beta: float = 1) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            recall = self.right / self.actual
            precision = np.nan_to_num(self.right / self.predicted)
            rates: dict[str, Array] = {
                "truePositiveRate": recall,
                "falsePositiveRate": (self.predicted - self.right)
                / (self.actual.sum() - self.actual),
                "precision": precision,
                "recall": recall,
                "fMeasure": np.nan_to_num(
                    (1 + beta**2) * precision * recall / (beta**2 * precision + recall)
                ),
            }
        return rates[rate]

    def weighted(self, rate: str, beta: float = 1) -> float:
        return float(self.by_label(rate, beta) @ self.actual / self.actual.sum())


class MulticlassClassificationEvaluator(
    Evaluator, HasLabelCol, HasPredictionCol, HasProbabilityCol, HasWeightCol, Storable
):
    """The quality of predicted classes.

    >>> MulticlassClassificationEvaluator(metricName="accuracy").evaluate(model.transform(test))
    """

    metricName = metric_name("f1", "accuracy", *_WEIGHTED, *_BY_LABEL, "logLoss", "hammingLoss")
    metricLabel = Declared(
        "The class of a ByLabel metric.", TypeConverters.toFloat, 0.0, NOT_NEGATIVE
    )
    beta = Declared(
        "How much more an fMeasure minds recall.", TypeConverters.toFloat, 1.0, POSITIVE
    )
    eps = Declared(
        "How near logLoss lets a probability come to 0 or 1.",
        TypeConverters.toFloat,
        1e-15,
        Between(0, 0.5, "()"),
    )

    def isLargerBetter(self) -> bool:
        metric = self._get(self.metricName).lower()
        return "loss" not in metric and "falsepositive" not in metric

    def _evaluate(self, dataset: DataFrame) -> float:
        metric, beta = self._get(self.metricName), self._get(self.beta)
        label, weight = self._get(self.labelCol), self._optional(self.weightCol)
        if metric == "logLoss":
            return self._log_loss(dataset, label, weight)
        table = Confusion.of(dataset, label, self._get(self.predictionCol), weight)
        if metric in _BY_LABEL:
            found = table.by_label(_BY_LABEL[metric], beta)[
                table.labels == self._get(self.metricLabel)
            ]
            if not len(found):
                raise invalid(label, f"never holds the metricLabel {self._get(self.metricLabel)}")
            return float(found[0])
        if metric in _WEIGHTED:
            return table.weighted(_WEIGHTED[metric], beta)
        if metric == "f1":
            return table.weighted("fMeasure")
        return table.accuracy if metric == "accuracy" else 1 - table.accuracy

    def _log_loss(self, df: DataFrame, label: str, weight: str | None) -> float:
        name, eps = self._get(self.probabilityCol), self._get(self.eps)

        def measure(batch: pa.RecordBatch) -> tuple[float, float]:
            labels, rows = numbers_of(batch[0], label), Entries.of(batch[1], name).rows()
            if not np.isin(labels, np.arange(rows.shape[1])).all():
                raise invalid(label, f"holds a label for which `{name}` has no probability")
            given = rows[np.arange(len(labels)), labels.astype(int)]
            weights = blocks.weights_of(batch[2], weight or "")
            return -weights @ np.log(np.clip(given, eps, 1 - eps)), weights.sum()

        inputs = columns.numbers(df, label), columns.vectors(df, name), columns.weights(df, weight)
        loss, total_weight = blocks.total(blocks.batches(df, *inputs), measure)
        return float(loss / total_weight)


def _tally(
    label: str, prediction: str, weight: str, batch: pa.RecordBatch
) -> tuple[Counter[float], ...]:
    labels, predicted = numbers_of(batch[0], label), numbers_of(batch[1], prediction)
    weights = blocks.weights_of(batch[2], weight)

    def by_class(name: str, values: Array, amounts: Array) -> Counter[float]:
        classes, places = np.unique(values, return_inverse=True)
        if len(classes) > blocks.MAX_CLASSES:
            raise invalid(name, f"holds over {blocks.MAX_CLASSES} classes")
        # Only `+` drops the classes that weigh nothing, and a lone batch is never added.
        return +Counter(dict(zip(classes.tolist(), np.bincount(places, amounts).tolist())))

    right = by_class(label, labels, weights * (labels == predicted))
    return by_class(label, labels, weights), by_class(prediction, predicted, weights), right
