"""Classifying and regressing: their candidates, their labels, and the pipeline that comes out."""

import math
import time
from collections.abc import Sequence
from typing import Any

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import classification, columns, evaluation, feature, regression
from rayrdd.ml.auto.halving import Search, Trial
from rayrdd.ml.auto.preparing import FEATURES, PREFIX, preparation
from rayrdd.ml.base import Estimator
from rayrdd.ml.entries import invalid
from rayrdd.ml.pipeline import Pipeline, PipelineModel
from rayrdd.ml.tuning import held
from rayrdd.sql import functions as F
from rayrdd.sql.dataframe import DataFrame

_LABEL, _DRAW, _CLASS, _NAME = (PREFIX + one for one in ("label", "draw", "class", "name"))
_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 20_000
_MOST_SURVEYED = 100_000
_LEAST_ROWS = 10
_MOST_CLASSES = 100
_PENALTIES = [(0.001, 0.0), (0.1, 0.0), (0.01, 1.0)]
_BOARD = "model string, parameters string, rows long, metric string, score double, seconds double"


class BestPipeline(PipelineModel):
    """A fitted pipeline whose `leaderboard` has a row for each model that was tried, best first."""

    leaderboard: DataFrame


def classify(
    df: DataFrame,
    label: str,
    seconds: float = 60,
    *,
    features: Sequence[str] | None = None,
    metric: str = "accuracy",
    seed: int = 0,
) -> BestPipeline:
    """The best classifier that `seconds` can find, from `features` or else all the other columns.

    It adds `prediction`, of the label's type, and `probability`, in the labels' sorted order.
    `metric` is one of `MulticlassClassificationEvaluator`'s.
    """
    deadline, labels = time.monotonic() + seconds, columns.column(df, label)
    kind, texts = columns.field(df, label).dataType, labels.cast("string")
    found = df.select(labels, texts).toDF("label", "text").distinct().orderBy("label")
    classes = [row.text for row in found.limit(_MOST_CLASSES + 1).collect()]
    if None in classes or "NaN" in classes:
        raise invalid(label, "holds a null or a NaN")
    if not 2 <= len(classes) <= _MOST_CLASSES:
        raise invalid(label, f"must hold 2 to {_MOST_CLASSES} classes", "Use regress for amounts.")
    indexer = feature.StringIndexerModel.from_labels(classes, _CLASS, _LABEL)
    labelled = indexer.transform(df.withColumn(_CLASS, texts)).drop(_CLASS)
    boosted = classification.GBTClassifier if len(classes) == 2 else None
    candidates = _candidates(
        classification.LogisticRegression,
        classification.DecisionTreeClassifier,
        classification.RandomForestClassifier,
        boosted,
        {"predictionCol": _CLASS, "rawPredictionCol": "", "seed": seed},
    )
    evaluator = evaluation.MulticlassClassificationEvaluator(
        metricName=metric, labelCol=_LABEL, predictionCol=_CLASS
    )
    best = _best(
        labelled, _feature_names(df, label, features), candidates, evaluator, deadline, seed
    )
    best.stages.append(feature.IndexToString(inputCol=_CLASS, outputCol=_NAME, labels=classes))
    return _tidied(best, df, f"CAST({_NAME} AS {kind.simpleString()})")


def regress(
    df: DataFrame,
    label: str,
    seconds: float = 60,
    *,
    features: Sequence[str] | None = None,
    metric: str = "rmse",
    seed: int = 0,
) -> BestPipeline:
    """As `classify`, for a label that is an amount. `metric` is one of `RegressionEvaluator`'s."""
    deadline, labels = time.monotonic() + seconds, columns.numbers(df, label)
    if not df.where(labels.isNull() | ~(F.abs(labels) < float("inf"))).isEmpty():
        raise invalid(label, "holds a null, a NaN or an infinity")
    candidates = _candidates(
        regression.LinearRegression,
        regression.DecisionTreeRegressor,
        regression.RandomForestRegressor,
        regression.GBTRegressor,
        {"predictionCol": _CLASS, "seed": seed},
    )
    evaluator = evaluation.RegressionEvaluator(
        metricName=metric, labelCol=_LABEL, predictionCol=_CLASS
    )
    labelled, names = df.withColumn(_LABEL, labels), _feature_names(df, label, features)
    return _tidied(_best(labelled, names, candidates, evaluator, deadline, seed), df, _CLASS)


def _feature_names(df: DataFrame, label: str, features: Sequence[str] | None) -> list[str]:
    for name in df.columns:
        if name.lower() in ("prediction", "probability"):
            raise invalid(name, "has a name that the model's output needs", "Rename it.")
    names = df.columns if features is None else features
    return [name for name in names if name.lower() != label.lower()]


def _candidates(
    linear: Any, tree: Any, forest: Any, boosted: Any, shared: dict[str, Any]
) -> list[Estimator[Any]]:
    """One of each kind first, and the cheap before the dear, since time may run out."""
    first, *linears = (linear(regParam=one, elasticNetParam=mix) for one, mix in _PENALTIES)
    forests = [forest(numTrees=30, maxDepth=8), forest(numTrees=60, maxDepth=14)]
    boosts = [boosted(maxIter=30, maxDepth=4, stepSize=0.2)] if boosted else []
    boosts += [boosted(maxIter=100, maxDepth=5)] if boosted else []
    ordered = [first, tree(maxDepth=5), forests[0], *boosts[:1], *linears]
    ordered += [tree(maxDepth=10, minInstancesPerNode=10), forests[1], *boosts[1:]]
    shared = shared | {"featuresCol": FEATURES, "labelCol": _LABEL}
    return [
        one.setParams(**{name: value for name, value in shared.items() if one.hasParam(name)})
        for one in ordered
    ]


def _best(
    labelled: DataFrame,
    names: Sequence[str],
    candidates: Sequence[Estimator[Any]],
    evaluator: Any,
    deadline: float,
    seed: int,
) -> BestPipeline:
    """The preparation and the best model, which adds `_CLASS`."""
    evaluator._checked(None)
    with held(labelled.withColumn(_DRAW, F.rand(seed))) as drawn:
        if (rows := drawn.count()) < _LEAST_ROWS:
            raise IllegalArgumentException(f"A search needs {_LEAST_ROWS} rows, but has {rows}.")
        learned = rows - math.ceil(min(_HELD_OUT_SHARE * rows, _MOST_HELD_OUT))
        # Cut by rank and not by chance, so that a small table has rows on both sides.
        (cut,) = drawn.approxQuantile(_DRAW, [learned / rows], 0)

        def some(count: float) -> DataFrame:
            return drawn.where(F.col(_DRAW) <= cut * min(count / learned, 1))

        # It learns nothing from the rows that are held out, which keeps their scores honest.
        surveyed = some(_MOST_SURVEYED)
        prepare = Pipeline(stages=preparation(surveyed, names)).fit(surveyed)

        def ready(df: DataFrame) -> DataFrame:
            return prepare.transform(df).select(FEATURES, _LABEL)

        with held(ready(drawn.where(F.col(_DRAW) > cut))) as test:
            search = Search(lambda count: ready(some(count)), learned, test, evaluator, deadline)
            trials = search.run(candidates)
        model = search.refitted(trials[0], ready(drawn), rows)
    board = [_row_of(one, evaluator.getMetricName()) for one in trials]
    leaderboard = labelled.sparkSession.createDataFrame(board, _BOARD)
    return BestPipeline([*prepare.stages, model], leaderboard)


def _tidied(best: BestPipeline, df: DataFrame, prediction: str) -> BestPipeline:
    """With a last stage that leaves only the user's columns and the predictions."""
    own = [name for name in best.transform(df).columns if name.startswith(PREFIX)]
    statement = f"SELECT * EXCEPT ({', '.join(own)}), {prediction} AS prediction FROM __THIS__"
    best.stages.append(feature.SQLTransformer(statement=statement))
    return best


def _row_of(trial: Trial, metric: str) -> tuple[Any, ...]:
    values = ((param.name, value) for param, value in trial.estimator._paramMap.items())
    tuned = [f"{name}={one}" for name, one in values if not name.endswith(("Col", "seed"))]
    name = type(trial.estimator).__name__
    return name, ", ".join(tuned), trial.rows, metric, trial.score, round(trial.seconds, 2)
