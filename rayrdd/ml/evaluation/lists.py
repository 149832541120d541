"""Measures of predictions that are lists: of labels in any order, or of items in rank order."""

import math

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.entries import invalid
from rayrdd.ml.evaluation.base import Evaluator, metric_name
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, POSITIVE, Declared
from rayrdd.ml.param.shared import HasLabelCol, HasPredictionCol
from rayrdd.ml.util import Storable
from rayrdd.sql import functions as F
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T


def _ratio(part: str, whole: str, otherwise: str = "double('nan')") -> str:
    return f"coalesce(try_divide({part}, {whole}), {otherwise})"


def _sum_over(items: str, term: str) -> str:
    return f"aggregate(transform({items}, (place, before) -> {term}), 0D, (a, b) -> a + b)"


# Of the sizes of the two lists, and of what they have in common.
_OF_LABELS = {
    "f1Measure": f"avg({_ratio('2 * common', 'given + wanted')})",
    "subsetAccuracy": "avg(double(prediction = label))",
    "accuracy": f"avg({_ratio('common', 'given + wanted - common')})",
    "hammingLoss": "avg(given + wanted - 2 * common)",
    "precision": f"avg({_ratio('common', 'given', '0')})",
    "recall": f"avg({_ratio('common', 'wanted')})",
    "precisionByLabel": _ratio("sum(common)", "sum(given)", "0"),
    "recallByLabel": _ratio("sum(common)", "sum(wanted)", "0"),
    "f1MeasureByLabel": _ratio("2 * sum(common)", "sum(given + wanted)", "0"),
    "microPrecision": _ratio("sum(common)", "sum(given)"),
    "microRecall": _ratio("sum(common)", "sum(wanted)"),
    "microF1Measure": _ratio("2 * sum(common)", "sum(given + wanted)"),
}
# For one row, of the places among the first k that hold a wanted item.
_AVERAGE_PRECISION = _ratio(_sum_over("hits", "(before + 1) / place"), "least(wanted, k)", "0")
_GAIN = "1 / ln(place + 1)"
_IDEAL_HITS = "sequence(1, greatest(least(wanted, k), 1))"
_OF_RANKS = {
    "meanAveragePrecision": _AVERAGE_PRECISION,
    "meanAveragePrecisionAtK": _AVERAGE_PRECISION,
    "precisionAtK": "size(hits) / k",
    "ndcgAtK": _ratio(_sum_over("hits", _GAIN), _sum_over(_IDEAL_HITS, _GAIN)),
    "recallAtK": _ratio("size(hits)", "wanted", "0"),
}


class _ListEvaluator(Evaluator, HasLabelCol, HasPredictionCol, Storable):
    def _lists(self, df: DataFrame) -> DataFrame:
        def holds_lists(kind: T.DataType) -> bool:
            return isinstance(kind, T.ArrayType) and isinstance(kind.elementType, T.NumericType)

        names = self._get(self.labelCol), self._get(self.predictionCol)
        lists = (columns.typed(df, name, "arrays of numbers", holds_lists) for name in names)
        return df.select(*(one.cast("array<double>") for one in lists)).toDF("label", "prediction")

    def _measured(self, lists: DataFrame, measure: str) -> float:
        counts = "count(*)", "count(label)", "count(prediction)"
        value, rows, *present = lists.selectExpr(measure, *counts).collect()[0]
        for param, count in zip((self.labelCol, self.predictionCol), present):
            if count < rows:
                raise invalid(self._get(param), "holds a null")
        if not rows:
            raise IllegalArgumentException("The DataFrame has no rows.")
        return float(value)


class MultilabelClassificationEvaluator(_ListEvaluator):
    """The quality of predictions where a row has several labels."""

    metricName = metric_name(*_OF_LABELS)
    metricLabel = Declared(
        "The class of a ByLabel metric.", TypeConverters.toFloat, 0.0, NOT_NEGATIVE
    )

    def isLargerBetter(self) -> bool:
        return self._get(self.metricName) != "hammingLoss"

    def _evaluate(self, dataset: DataFrame) -> float:
        metric, lists = self._get(self.metricName), self._lists(dataset)
        if metric.endswith("ByLabel"):
            only = F.array(F.lit(self._get(self.metricLabel)))
            lists = lists.select(
                *(F.array_intersect(one, only).alias(one) for one in lists.columns)
            )
        sizes = lists.selectExpr(
            "*",
            "size(label) AS wanted",
            "size(prediction) AS given",
            "size(array_intersect(label, prediction)) AS common",
        )
        value = self._measured(sizes, _OF_LABELS[metric])
        if metric != "hammingLoss":
            return value
        classes = lists.select(F.explode("label")).distinct().count()
        return value / classes if classes else math.nan


class RankingEvaluator(_ListEvaluator):
    """How early each row's prediction lists the items of its label."""

    metricName = metric_name(*_OF_RANKS)
    k = Declared("How many places an AtK metric looks at.", TypeConverters.toInt, 10, POSITIVE)

    def _evaluate(self, dataset: DataFrame) -> float:
        metric = self._get(self.metricName)
        k = self._get(self.k) if metric.endswith("AtK") else (1 << 31) - 1
        places = "transform(prediction, (item, at) -> if(array_contains(label, item), at + 1, 0))"
        ranks = self._lists(dataset).selectExpr(
            "*",
            f"{k:d} AS k",
            "size(array_distinct(label)) AS wanted",
            f"filter({places}, place -> place BETWEEN 1 AND {k:d}) AS hits",
        )
        return self._measured(ranks, f"avg({_OF_RANKS[metric]})")
