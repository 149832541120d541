"""Tests, correlations and summaries of vector columns."""

import importlib

from model_cases import exact, within

_METRICS = "mean sum variance std count numNonZeros max min normL2 normL1"


def _mixed(engine, count=40):
    """Dense and sparse vectors, with ties, negative numbers, stored zeros and a constant."""
    rows = []
    for at in range(count):
        numbers = [at % 3 - 1, at * at % 7, 0, (at % 5 == 0) * (at - 20), -1 - at % 2, 2.5]
        vector = engine.linalg.DenseVector(numbers if at != 7 else [0, 0, 0, 0, 0, 2.5])
        if at % 2:
            stored = {place: one for place, one in enumerate(vector) if one or place == at % 6}
            vector = engine.linalg.SparseVector(6, stored)
        rows.append((at, vector, at % 4 * 1.5, at % 5 / 2))
    frame = engine.frame(rows, ["id", "features", "label", "weight"])
    return frame.repartition(engine.partitions)


def _described(frame):
    return frame.collect(), frame.schema.json()


@within(1e-9, partitions=(1, 3))
def chi_square(engine):
    frame, test = _mixed(engine), engine.stat.ChiSquareTest.test
    flat = test(frame, "features", "label", flatten=True).orderBy("featureIndex")
    return _described(test(frame, "features", "label")), _described(flat)


@within(1e-9, partitions=(1, 3))
def correlations(engine):
    frame, corr = _mixed(engine), engine.stat.Correlation.corr
    return [_described(corr(frame, "features", method)) for method in ("pearson", "spearman")]


@within(1e-6)
def kolmogorov_smirnov(engine):
    numbers = engine.spark.range(500, numPartitions=3).selectExpr("id", "sin(id) * 1.5 x")
    test = engine.stat.KolmogorovSmirnovTest.test
    few = numbers.where("id < 9")
    return [
        _described(test(few, "x", "norm")),
        test(few, "id", "norm", 3.0, 2.0).collect(),
        test(numbers, "x", "norm", 0.0, 1.25).collect(),
    ]


@within(1e-9, partitions=(1, 3))
def summaries(engine):
    frame, summarizer = _mixed(engine), engine.stat.Summarizer
    every = summarizer.metrics(*_METRICS.split())
    whole = frame.select(
        every.summary(frame.features), summarizer.mean(frame.features, frame.weight)
    )
    grouped = frame.groupBy("label").agg(every.summary(frame.features, frame.weight))
    return _described(whole), _described(grouped.orderBy("label"))


@exact
def summaries_among_other_aggregates(engine):
    frame, summarizer = _mixed(engine, 12), engine.stat.Summarizer
    frame = frame.selectExpr("*", "array(id, -id) pair")
    pair = engine.functions.array_to_vector(frame.pair)
    columns = [
        summarizer.max(frame.features),
        summarizer.variance(pair).alias("spread"),
        summarizer.count(frame.features, frame.weight),
    ]
    sql = importlib.import_module(type(frame).__module__.split(".")[0] + ".sql.functions")
    columns += [sql.count("*"), sql.countDistinct("weight"), sql.stddev("id")]
    nothing = frame.where("id < 0").agg(summarizer.count(frame.features), sql.count("*"))
    return frame.rollup("label").agg(*columns).orderBy("label").collect(), nothing.collect()
