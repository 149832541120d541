"""Fitting models to cached rows, under either engine: model_jobs.py MASTER FOLDER."""

import sys
from functools import cache, partial

from pyspark.ml import Pipeline
from pyspark.ml.classification import (
    GBTClassifier,
    LogisticRegression,
    NaiveBayes,
    RandomForestClassifier,
)
from pyspark.ml.clustering import KMeans
from pyspark.ml.evaluation import MulticlassClassificationEvaluator, RegressionEvaluator
from pyspark.ml.feature import (
    IDF,
    HashingTF,
    StandardScaler,
    StopWordsRemover,
    Tokenizer,
    VectorAssembler,
)
from pyspark.ml.functions import array_to_vector
from pyspark.ml.recommendation import ALS
from pyspark.ml.regression import LinearRegression
from pyspark.sql import SparkSession

from serving import serve

master, folder = sys.argv[1:]
spark = (
    SparkSession.builder.master(master)
    .config("spark.driver.memory", "8g")
    .config("spark.log.level", "ERROR")
    .config("spark.ui.showConsoleProgress", "false")
    .getOrCreate()
)
spark.conf.set("spark.sql.shuffle.partitions", 2 * spark.sparkContext.defaultParallelism)
NAMES = [f"x{at}" for at in range(100)]
models = {}


@cache
def table(name, size):
    df = spark.read.parquet(f"{folder}/{size}/{name if name in ('ratings', 'texts') else 'rows'}")
    if name == "vectors":
        df = df.selectExpr("label", "amount", f"array({', '.join(NAMES)}) AS x")
        df = df.select("label", "amount", array_to_vector("x").alias("features"))
    df.cache().count()
    return df


def errors(model, df):
    evaluator = MulticlassClassificationEvaluator(metricName="hammingLoss")
    return evaluator.evaluate(model.transform(df))


def rmse(label, model, df):
    return RegressionEvaluator(labelCol=label).evaluate(model.transform(df))


prepared = [
    VectorAssembler(inputCols=NAMES, outputCol="raw"),
    StandardScaler(inputCol="raw", outputCol="features"),
]
of_text = [
    Tokenizer(inputCol="text", outputCol="words"),
    StopWordsRemover(inputCol="words", outputCol="terms"),
    HashingTF(inputCol="terms", outputCol="counts"),
    IDF(inputCol="counts", outputCol="features"),
]
# The estimator, its table, and a loss of its model on that table.
FITS = {
    "logistic": (LogisticRegression(), "vectors", lambda one, _: one.summary.objectiveHistory[-1]),
    "kmeans": (KMeans(k=10, seed=1), "vectors", lambda one, _: one.summary.trainingCost),
    "forest": (RandomForestClassifier(seed=1), "vectors", errors),
    "als": (ALS(seed=1), "ratings", partial(rmse, "rating")),
    "linear": (LinearRegression(labelCol="amount"), "vectors", partial(rmse, "amount")),
    "boosted": (GBTClassifier(maxIter=5, seed=1), "vectors", errors),
    "pipeline": (Pipeline(stages=[*prepared, LogisticRegression(maxIter=5)]), "columns", errors),
    "text": (Pipeline(stages=[*of_text, NaiveBayes()]), "texts", errors),
}


def load(job, size):
    table(FITS[job][1], size)


def fit(job, size):
    models[job] = FITS[job][0].fit(table(FITS[job][1], size))


def predict(job, size):
    return models[job].transform(table(FITS[job][1], size)).agg({"prediction": "avg"}).first()[0]


def loss(job, size):
    return FITS[job][2](models[job], table(FITS[job][1], size))


serve(
    {
        f"{step.__name__} {job} {size}": partial(step, job, size)
        for step in (load, fit, predict, loss)
        for job in FITS
        for size in ("small", "tenth", "full")
    }
)
spark.stop()
