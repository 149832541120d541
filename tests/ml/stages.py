"""One of every built-in stage, and a table that they can all be fitted to.

`python tests/ml/stages.py FILE.zip` stores them, with what they give, for later releases to open.
"""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from rayrdd.ml import Estimator, Pipeline, classification, clustering, feature, regression
from rayrdd.ml.evaluation import RegressionEvaluator
from rayrdd.ml.linalg import Vectors
from rayrdd.ml.recommendation import ALS
from rayrdd.ml.tuning import CrossValidator, ParamGridBuilder, TrainValidationSplit
from rayrdd.sql import SparkSession


def table(spark):
    draw, rows = random.Random(4), []
    for at in range(24):
        x, words = draw.uniform(1, 9), draw.choices(["ebb", "flow", "the", "tide"], k=3)
        features = Vectors.dense(at % 3, round(x), draw.uniform(0, 1))
        rows.append((at, at % 4, at % 5, x, words[0], " ".join(words), words, features, int(x > 5)))
    names = ["id", "user", "item", "x", "word", "text", "words", "features", "label"]
    return spark.createDataFrame(rows, names)


def every_stage():
    def of(column, *kinds, **values):
        return [kind(inputCol=column, outputCol="out", **values) for kind in kinds]

    line = regression.LinearRegression()
    search = {
        "estimator": Pipeline(stages=[line]),
        "estimatorParamMaps": ParamGridBuilder().addGrid(line.regParam, [0, 9]).build(),
        "evaluator": RegressionEvaluator(),
        "collectSubModels": True,
    }
    several = {"inputCols": ["x", "user"], "outputCol": "out"}
    selector = feature.UnivariateFeatureSelector(outputCol="out", selectionMode="percentile")
    return [
        *of("text", feature.Tokenizer, feature.RegexTokenizer),
        *of("words", feature.StopWordsRemover, feature.NGram, feature.CountVectorizer),
        *of("words", feature.HashingTF, numFeatures=8),
        *of("word", feature.StringIndexer),
        *of("user", feature.IndexToString, labels=list("abcd")),
        *of("user", feature.OneHotEncoder),
        *of("x", feature.Imputer, feature.Binarizer, feature.QuantileDiscretizer),
        *of("x", feature.Bucketizer, splits=[-float("inf"), 4, float("inf")]),
        *of("features", feature.StandardScaler, feature.MinMaxScaler, feature.MaxAbsScaler),
        *of("features", feature.RobustScaler, feature.Normalizer, feature.IDF, feature.DCT),
        *of("features", feature.VectorIndexer, feature.PolynomialExpansion),
        *of("features", feature.PCA, k=2),
        *of("features", feature.VectorSlicer, indices=[1]),
        *of("features", feature.ElementwiseProduct, scalingVec=[1, 2, 3]),
        feature.VectorSizeHint(inputCol="features", size=3),
        feature.VectorAssembler(**several),
        feature.Interaction(**several),
        feature.FeatureHasher(**several, numFeatures=8),
        feature.SQLTransformer(statement="SELECT *, x + 1 AS out FROM __THIS__"),
        feature.ChiSqSelector(outputCol="out", numTopFeatures=1),
        feature.VarianceThresholdSelector(outputCol="out", varianceThreshold=0.5),
        selector.setFeatureType("continuous")
        .setLabelType("categorical")
        .setSelectionThreshold(0.7),
        classification.LogisticRegression(regParam=0.1),
        classification.LinearSVC(maxIter=5),
        classification.NaiveBayes(modelType="gaussian"),
        classification.OneVsRest(classifier=classification.LogisticRegression(regParam=0.1)),
        classification.DecisionTreeClassifier(),
        classification.RandomForestClassifier(numTrees=2),
        classification.GBTClassifier(maxIter=2),
        regression.LinearRegression(),
        regression.GeneralizedLinearRegression(family="poisson"),
        regression.IsotonicRegression(featureIndex=1),
        regression.DecisionTreeRegressor(varianceCol="variance"),
        regression.RandomForestRegressor(numTrees=2),
        regression.GBTRegressor(maxIter=2),
        clustering.KMeans(),
        clustering.BisectingKMeans(),
        clustering.GaussianMixture(maxIter=3),
        ALS(ratingCol="x", rank=2, maxIter=2),
        Pipeline(stages=[line]),
        CrossValidator(**search, numFolds=2),
        TrainValidationSplit(**search),
    ]


def fitted(stage, df):
    return stage.fit(df) if isinstance(stage, Estimator) else stage


def outputs(model, df):
    """What a model adds to a few of the rows."""
    rows = model.transform(df.where("id < 3")).orderBy("id").drop(*df.columns[1:]).collect()
    return [row.asDict() for row in rows]


def _store(archive):
    sys.path.append(str(Path(__file__).parents[2] / "scripts" / "comparison"))
    from model_cases import plain

    df, given = table(SparkSession.builder.getOrCreate()), {}
    with tempfile.TemporaryDirectory() as folder:
        for stage in every_stage():
            model, name = fitted(stage, df), type(stage).__name__
            model.save(f"{folder}/{name}")
            given[name] = plain(outputs(model, df))
        Path(folder, "outputs.json").write_text(json.dumps(given))
        shutil.make_archive(archive.removesuffix(".zip"), "zip", folder)


if __name__ == "__main__":
    _store(sys.argv[1])
