"""Trees, apart from the cases that compare them with Spark's recorded answers."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import tree

from rayrdd.errors import IllegalArgumentException, PythonException
from rayrdd.ml.classification import DecisionTreeClassifier, GBTClassifier, RandomForestClassifier
from rayrdd.ml.linalg import DenseVector, SparseVector
from rayrdd.ml.regression import DecisionTreeRegressor, GBTRegressor, RandomForestRegressor
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F
from support import fetch, kill_node, node_pid, wait_until

HASHED = 1 << 18


def frame(spark, features, **others):
    columns = {"id": np.arange(len(features)), "features": list(features), **others}
    return spark.createDataFrame(pd.DataFrame(columns))


def scores(model, df, name="prediction"):
    return model.transform(df).select("id", name).toPandas().sort_values("id")[name].to_numpy()


def shape(model):
    return model.toDebugString.partition("\n")[2]


def wide_rows():
    """Too many for one task. Each feature has so few values that every threshold is tried."""
    random = np.random.default_rng(0)
    features = random.integers(-3, 4, (43_000, 100)) * 1.0
    labels = np.sin(features[:, :20]) @ random.normal(size=20) + random.normal(size=len(features))
    return features, labels


class TestOnOneNode:
    @pytest.fixture(scope="class")
    @classmethod
    def spark(cls):
        session = SparkSession.builder.master("local[2]").getOrCreate()
        yield session
        session.stop()

    @pytest.fixture(scope="class")
    @classmethod
    def few(cls, spark):
        rows = [(at, at % 2, at % 3, DenseVector([at, at % 4])) for at in range(12)]
        return spark.createDataFrame(rows, ["id", "label", "kind", "features"]).cache()

    def test_a_tree_over_several_tasks_and_passes_is_the_greedy_one(self, spark):
        features, labels = wide_rows()
        weights = 1.0 + np.arange(len(labels)) % 3
        df = frame(spark, features, label=labels, weight=weights)
        model = DecisionTreeRegressor(maxDepth=6, maxMemoryInMB=1, weightCol="weight").fit(df)
        expected = tree.DecisionTreeRegressor(max_depth=6).fit(features, labels, weights)
        np.testing.assert_allclose(scores(model, df), expected.predict(features))
        np.testing.assert_allclose(model.featureImportances, expected.feature_importances_)

    def test_every_value_lands_on_the_side_that_its_threshold_says(self, spark):
        random = np.random.default_rng(1)
        skewed, narrow = np.exp(9 * random.normal(size=12_000)), 1e9 + random.random(12_000)
        features = np.column_stack([skewed, -skewed[::-1], narrow, narrow.round(1) * 1e99])
        labels = random.normal(size=len(features))
        df = frame(spark, features, label=labels)
        learner = DecisionTreeRegressor(maxDepth=9, maxBins=300, leafCol="leaf", varianceCol="v")
        scored = learner.fit(df).transform(df).drop("features").toPandas()
        by_leaf = scored.groupby("leaf").label
        assert by_leaf.ngroups > 30
        np.testing.assert_allclose(scored.prediction, by_leaf.transform("mean"), atol=1e-9)
        np.testing.assert_allclose(scored.v, by_leaf.transform("var", ddof=0), atol=1e-9)

    def test_hashed_features_give_the_greedy_tree_and_a_forest(self, spark):
        random = np.random.default_rng(2)
        rates = np.where(np.arange(2_500) < 12, 0.4, 0.01)
        counts = (random.random((2_500, 2_500)) < rates) * random.integers(-2, 3, (2_500, 2_500))
        labels = counts[:, :12] @ random.normal(size=12) + random.normal(size=len(counts)) / 9
        places = np.sort(random.choice(HASHED, counts.shape[1], replace=False))
        vectors = [SparseVector(HASHED, places[one != 0], one[one != 0]) for one in counts]
        rows = zip(range(len(labels)), vectors, labels.tolist(), (labels > 0).tolist())
        df = spark.createDataFrame(rows, ["id", "features", "label", "side"]).cache()
        model = DecisionTreeRegressor(maxDepth=4).fit(df)
        expected = tree.DecisionTreeRegressor(max_depth=4).fit(sparse.csr_matrix(counts), labels)
        np.testing.assert_allclose(scores(model, df), expected.predict(counts))
        assert model.predict(vectors[0]) == pytest.approx(expected.predict(counts[:1])[0])

        forest = RandomForestClassifier(numTrees=5, featureSubsetStrategy="0.5", bootstrap=False)
        model = forest.fit(df := df.withColumn("label", F.col("side").cast("int")))
        assert np.mean(scores(model, df) == (labels > 0)) > 0.8
        scored = model.trees[-1].setLeafCol("leaf").transform(df).drop("features").toPandas()
        by_leaf = scored.groupby("leaf").label
        assert [raw[1] for raw in scored.rawPrediction] == list(by_leaf.transform("sum"))

    @pytest.mark.parametrize(("bootstrap", "rate"), [(True, 1), (True, 0.3), (False, 0.3)])
    def test_each_tree_draws_its_share_of_the_rows(self, spark, bootstrap, rate):
        df = frame(spark, np.ones((1_000, 1)), label=0)
        model = RandomForestClassifier(numTrees=200, bootstrap=bootstrap, subsamplingRate=rate).fit(
            df
        )
        drawn = [one.predictRaw([1])[0] / 1_000 for one in model.trees]
        assert np.mean(drawn) == pytest.approx(rate, abs=0.01)
        assert 1_000 * np.var(drawn) == pytest.approx(rate if bootstrap else rate * (1 - rate), 0.3)

    def test_only_the_seed_changes_a_forest(self, few):
        forest = RandomForestClassifier(labelCol="kind", seed=-5)
        changes = {}, {forest.maxMemoryInMB: 0}, {forest.seed: 6}
        usual, in_passes, other = map(shape, forest.fit(few, changes))
        assert usual == in_passes != other

    @pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1), (0, 1e-12)])
    def test_labels_may_be_of_any_scale(self, few, origin, unit):
        df = few.withColumn("label", origin + unit * F.col("id"))
        predictions = scores(DecisionTreeRegressor().fit(df), df)
        np.testing.assert_allclose((predictions - origin) / unit, range(12), atol=1e-6)

    def test_a_tree_that_drew_no_row_predicts_the_mean(self, spark):
        model = RandomForestRegressor().fit(frame(spark, np.ones((1, 2)), label=7.0))
        assert model.predict([0, 0]) == 7

    def test_an_ensemble_is_the_sum_of_its_trees_also_once_loaded(self, few, tmp_path):
        described = {"attrs": {"nominal": [{"idx": 1, "num_vals": 4}]}, "num_attrs": 2}
        df = few.withMetadata("features", {"ml_attr": described})
        model = GBTClassifier(maxIter=3).fit(df)
        model.save(tmp_path / "model")
        loaded = type(model).load(tmp_path / "model")
        assert loaded.toDebugString == model.toDebugString
        margins = np.dot(loaded.treeWeights, [scores(one, df) for one in loaded.trees])
        np.testing.assert_allclose([raw[1] for raw in scores(model, df, "rawPrediction")], margins)

    def test_a_forest_has_summaries(self, few):
        model = RandomForestClassifier(bootstrap=False, maxDepth=12).fit(few)
        assert model.summary.areaUnderROC == model.evaluate(few).accuracy == 1

    def test_mistakes_are_named(self, few):
        def with_arity(**arity):
            described = {"attrs": {"nominal": [{"idx": 1, **arity}]}, "num_attrs": 2}
            return few.withMetadata("features", {"ml_attr": described})

        validating = GBTRegressor(validationIndicatorCol="held")
        for estimator, df, message in [
            (DecisionTreeClassifier(), with_arity(num_vals=3), "`features` holds 3.0 as feature 1"),
            (DecisionTreeClassifier(), with_arity(num_vals=40), "Raise maxBins from 32 to 40"),
            (DecisionTreeClassifier(), with_arity(), "how many categories feature 1 has"),
            (
                DecisionTreeClassifier(),
                few.withColumn("features", F.array_repeat("id", 0)),
                "without",
            ),
            (DecisionTreeClassifier(maxDepth=31), few, "maxDepth"),
            (RandomForestRegressor(featureSubsetStrategy="1.5"), few, "featureSubsetStrategy"),
            (GBTClassifier(labelCol="kind"), few, "`kind` holds a label that is neither 0 nor 1"),
            (validating, few.withColumn("held", F.lit(False)), "`held` must be true for some"),
            (validating, few.withColumn("held", F.when(few.id > 3, True)), "`held` holds a null"),
        ]:
            with pytest.raises((IllegalArgumentException, PythonException), match=message):
                estimator.fit(df)


def test_boosting_survives_the_loss_of_a_node(start):
    sc = start({}, "local-cluster[2,1,1024]")
    features, labels = wide_rows()
    df = frame(SparkSession(sc), features, label=labels, held=np.arange(len(labels)) % 20 == 0)
    victim = sc.range(1, numSlices=1).map(lambda _: node_pid()).first()
    booster = GBTRegressor(maxIter=22, maxDepth=1, validationIndicatorCol="held", validationTol=0)
    with ThreadPoolExecutor() as pool:
        fitting = pool.submit(booster.fit, df)
        wait_until(lambda: fitting.done() or len(sc.statusTracker().getJobIdsForGroup()) > 20, 120)
        assert not fitting.done()
        kill_node(victim)
    model = fitting.result()
    cached = f"/api/v1/applications/{sc.applicationId}/storage/rdd"
    wait_until(lambda: json.loads(fetch(sc, cached)) == [])

    features, labels = (np.delete(one, np.s_[::20], axis=0) for one in (features, labels))
    features, margins = features[:, :20].copy(), 0  # The other features are noise.
    for number, grown in enumerate(model.trees):
        targets = 2 * (labels - margins) if number else labels
        expected = tree.DecisionTreeRegressor(max_depth=1).fit(features, targets).predict(features)
        assert grown.predict(np.pad(features[0], (0, 80))) == pytest.approx(expected[0])
        margins += expected * model.treeWeights[number]
    assert model.getNumTrees == 22
