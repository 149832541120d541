"""Every metric of the evaluators, on made-up predictions."""

import random

from model_cases import exact, within


def _metrics(evaluator, frame, names, **values):
    chosen = [evaluator(metricName=name, **values) for name in names.split()]
    return {one.getMetricName(): (one.evaluate(frame), one.isLargerBetter()) for one in chosen}


def _scored(engine, rows, levels):
    draw = random.Random(rows)
    labels = [draw.randrange(2) for _ in range(rows)]
    scores = [round(draw.gauss(label, 1) * levels) / levels for label in labels]
    dense = engine.linalg.DenseVector
    return engine.frame(
        [(*one, dense([-one[1], one[1]]), draw.random()) for one in zip(labels, scores)],
        ["label", "score", "rawPrediction", "weight"],
    )


@exact
def regression(engine):
    frame = _scored(engine, 50, 100).withColumnRenamed("score", "prediction")
    evaluator, names = engine.evaluation.RegressionEvaluator, "rmse mse r2 mae var"
    weighted = _metrics(evaluator, frame, names, weightCol="weight", throughOrigin=True)
    return _metrics(evaluator, frame, names), weighted


@exact
def binary(engine):
    frame, names = _scored(engine, 80, 4), "areaUnderROC areaUnderPR"
    evaluator = engine.evaluation.BinaryClassificationEvaluator
    return [
        _metrics(evaluator, frame, names),
        _metrics(evaluator, frame, names, rawPredictionCol="score", weightCol="weight"),
        _metrics(evaluator, frame.coalesce(1), names, numBins=5),
        _metrics(evaluator, frame.where("label = 0"), names),
        _metrics(evaluator, frame.where("label = 1"), names),
    ]


# Spark's bins end where its partitions do.
@within(1e-4)
def binary_in_bins(engine):
    evaluator = engine.evaluation.BinaryClassificationEvaluator
    return _metrics(evaluator, _scored(engine, 5000, 1e6), "areaUnderROC")


@exact
def multiclass(engine):
    draw, dense = random.Random(3), engine.linalg.DenseVector
    rows = [
        (
            draw.randrange(3),
            float(draw.choice([0, 1, 3])),
            dense(draw.sample([0, 0.3, 0.7], 3)),
            at + 1,
        )
        for at in range(40)
    ]
    frame = engine.frame(rows, ["label", "prediction", "probability", "weight"])
    names = (
        "f1 accuracy weightedPrecision weightedRecall weightedTruePositiveRate weightedFMeasure "
        "weightedFalsePositiveRate truePositiveRateByLabel falsePositiveRateByLabel logLoss "
        "precisionByLabel recallByLabel fMeasureByLabel hammingLoss"
    )
    evaluator = engine.evaluation.MulticlassClassificationEvaluator
    weighted = _metrics(evaluator, frame, names, weightCol="weight", beta=2, metricLabel=1)
    return _metrics(evaluator, frame, names, metricLabel=2), weighted


def _lists(engine, least):
    draw, items = random.Random(5), [float(one) for one in range(7)]
    rows = [
        (draw.sample(items, draw.randint(least, 5)), draw.sample(items, draw.randint(0, 6)))
        for _ in range(30)
    ]
    return engine.frame([*rows, ([1.0], [1.0])], "label array<double>, prediction array<double>")


@exact
def multilabel(engine):
    names = (
        "subsetAccuracy accuracy hammingLoss precision recall f1Measure precisionByLabel "
        "recallByLabel f1MeasureByLabel microPrecision microRecall microF1Measure"
    )
    evaluator = engine.evaluation.MultilabelClassificationEvaluator
    return _metrics(evaluator, _lists(engine, 1), names, metricLabel=2)


@exact
def ranking(engine):
    names = "meanAveragePrecision meanAveragePrecisionAtK precisionAtK ndcgAtK recallAtK"
    return _metrics(engine.evaluation.RankingEvaluator, _lists(engine, 0), names, k=3)
