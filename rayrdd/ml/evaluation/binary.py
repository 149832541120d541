"""How well scores rank two classes: the curves that a falling threshold draws."""

from functools import partial
from typing import Any

import pyarrow as pa

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import blocks, columns
from rayrdd.ml.entries import Entries, dense, invalid, numbers_of
from rayrdd.ml.evaluation.base import Evaluator, metric_name
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, Declared
from rayrdd.ml.param.shared import HasLabelCol, HasRawPredictionCol, HasWeightCol
from rayrdd.ml.util import Storable
from rayrdd.sql import functions as F
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

DEFAULT_BINS = 1000
_ABOVE = "OVER (ORDER BY threshold DESC ROWS UNBOUNDED PRECEDING)"


class Curves:
    """A point for each distinct score; of over twice `bins` scores, for evenly spaced ones."""

    def __init__(
        self, df: DataFrame, score: str, label: str, weight: str | None, bins: int = DEFAULT_BINS
    ) -> None:
        is_vector = columns.field(df, score).dataType == columns.VECTOR
        scores = columns.vectors(df, score) if is_vector else columns.numbers(df, score)
        weigh = columns.batched(
            partial(_weighed, score, label, weight or ""),
            T.parse_type("threshold double, positive double, negative double"),
        )
        rows = df.select(
            weigh(scores, columns.numbers(df, label), columns.weights(df, weight)).alias("row")
        )
        totals = (
            rows.select("row.*")
            .groupBy("threshold")
            .agg(F.sum("positive").alias("positive"), F.sum("negative").alias("negative"))
        )
        counted = totals.selectExpr(
            "threshold",
            f"sum(positive) {_ABOVE} AS hits",
            f"sum(negative) {_ABOVE} AS alarms",
            f"count(*) {_ABOVE} AS place",
            "sum(positive) OVER () AS positives",
            "sum(negative) OVER () AS negatives",
            "count(*) OVER () AS places",
        )
        if bins:
            counted = counted.where(
                f"place % greatest(places div {bins:d}, 1) = 0 OR place = places"
            )
        self._points = counted.selectExpr(
            "coalesce(threshold, 0) AS threshold",
            "place",
            "coalesce(try_divide(alarms, negatives), 0) AS FPR",
            "coalesce(try_divide(hits, positives), 0) AS recall",
            "coalesce(try_divide(hits, hits + alarms), 1) AS precision",
            "coalesce(try_divide(2 * hits, hits + alarms + positives), 0) AS `F-Measure`",
        )

    def by_threshold(self, measure: str) -> DataFrame:
        return self._points.orderBy("place").select("threshold", measure)

    def roc(self) -> DataFrame:
        ends = self._points.sparkSession.sql("VALUES (0D, 0D, 0L), (1D, 1D, NULL)")
        points = self._points.selectExpr("FPR", "recall AS TPR", "place").union(ends)
        return points.orderBy(F.asc_nulls_last("place")).drop("place")

    def pr(self) -> DataFrame:
        first = self._points.orderBy("place").limit(1).selectExpr("0D", "precision", "0L")
        points = self._points.select("recall", "precision", "place").union(first)
        return points.orderBy("place").drop("place")

    def area_under_roc(self) -> float:
        # Without negatives the points stay at the left edge, and the curve goes on to its corner.
        return self._area("FPR", "recall", "0", "(1 - max(FPR)) * (1 + max(recall)) / 2")

    def area_under_pr(self) -> float:
        return self._area("recall", "precision", "precision", "0")

    def _area(self, x: str, y: str, first_y: str, rest: str) -> float:
        earlier = "coalesce(lag({}) OVER (ORDER BY place), {})".format
        strip = f"({x} - {earlier(x, 0)}) * ({y} + {earlier(y, first_y)}) / 2 AS strip"
        area = (
            self._points.selectExpr(x, y, strip).selectExpr(f"sum(strip) + {rest}").collect()[0][0]
        )
        if area is None:
            raise IllegalArgumentException("The DataFrame has no rows.")
        return float(area)


class BinaryClassificationEvaluator(
    Evaluator, HasLabelCol, HasRawPredictionCol, HasWeightCol, Storable
):
    """The area under a curve. A score is a number, or the second of a vector's two.

    >>> BinaryClassificationEvaluator(metricName="areaUnderPR").evaluate(model.transform(test))
    """

    metricName = metric_name("areaUnderROC", "areaUnderPR")
    numBins = Declared(
        "About how many points the curve keeps; 0 keeps all.",
        TypeConverters.toInt,
        DEFAULT_BINS,
        NOT_NEGATIVE,
    )

    def _evaluate(self, dataset: DataFrame) -> float:
        names = self._get(self.rawPredictionCol), self._get(self.labelCol)
        curves = Curves(dataset, *names, self._optional(self.weightCol), self._get(self.numBins))
        is_roc = self._get(self.metricName) == "areaUnderROC"
        return curves.area_under_roc() if is_roc else curves.area_under_pr()


def _weighed(score: str, label: str, weight: str, *arrays: pa.Array) -> pa.Array:
    scores: Any = arrays[0]
    if pa.types.is_struct(scores.type):
        scores = pa.array(dense(Entries.of(scores, score).rows(2, finite=False))[:, 1])
    if scores.null_count or scores.is_nan().true_count:
        raise invalid(score, "holds a null or a NaN")
    is_positive, weights = numbers_of(arrays[1], label) > 0.5, blocks.weights_of(arrays[2], weight)
    fields = [scores, pa.array(weights * is_positive), pa.array(weights * ~is_positive)]
    return pa.StructArray.from_arrays(fields, ["threshold", "positive", "negative"])
