"""The linear models, apart from the cases that compare them with Spark's recorded answers."""

import math
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn import isotonic, linear_model

from rayrdd.errors import (
    IllegalArgumentException,
    PySparkException,
    PySparkRuntimeError,
    UnsupportedOperationException,
)
from rayrdd.ml.classification import LinearSVC, LogisticRegression, OneVsRest
from rayrdd.ml.linalg import DenseMatrix, DenseVector, SparseVector
from rayrdd.ml.regression import GeneralizedLinearRegression, IsotonicRegression, LinearRegression
from rayrdd.sql import functions as F


@pytest.fixture(scope="module")
def spark(lasting_spark):
    return lasting_spark


@pytest.fixture(scope="module")
def few(spark):
    rows = [(at % 2, at % 3, at - 2.0, DenseVector([at, at**2 % 5])) for at in range(9)]
    return spark.createDataFrame(rows, ["label", "kind", "amount", "features"]).cache()


def frame(spark, features, **others):
    return spark.createDataFrame(pd.DataFrame({"features": list(features), **others}))


def test_a_fit_over_several_tasks_finds_the_optimum(spark):
    random = np.random.default_rng(0)
    features = random.normal(1, 1, (12_000, 40))
    margins = (features - 1) @ random.normal(0, 0.1, 40)
    sides, counts = 1.0 * (random.logistic(margins) > 0), random.poisson(np.exp(margins))
    df = frame(spark, features, label=sides, count=counts).repartition(3).cache()
    for ours, theirs, labels in (
        (LogisticRegression(), linear_model.LogisticRegression(C=np.inf, tol=1e-9), sides),
        (LinearRegression(), linear_model.LinearRegression(), sides),
        (
            GeneralizedLinearRegression(family="poisson", labelCol="count"),
            linear_model.PoissonRegressor(alpha=0, tol=1e-9),
            counts,
        ),
    ):
        model = ours.fit(df)
        theirs.fit(features, labels)
        np.testing.assert_allclose(model.coefficients, theirs.coef_.ravel(), atol=1e-4)
        np.testing.assert_allclose(model.intercept, theirs.intercept_, atol=1e-4)
    df.unpersist()


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(regParam=0.1),
        LinearRegression(loss="huber", regParam=0.1),
        LogisticRegression(regParam=0.1, family="multinomial"),
        GeneralizedLinearRegression(family="poisson", offsetCol="offset", regParam=0.1),
    ],
    ids=["normal", "huber", "multinomial", "poisson"],
)
def test_sparse_and_dense_vectors_give_one_model(spark, estimator):
    vectors = [SparseVector(12, {at % 5: 1 + at % 3, 5 + at % 4: 2, 11: 7}) for at in range(40)]
    rows = [
        (at % 7 % 3, at / 40, one, DenseVector(one.toArray())) for at, one in enumerate(vectors)
    ]
    df = spark.createDataFrame(rows, ["label", "offset", "sparse", "dense"])
    models = [estimator.fit(df, {estimator.featuresCol: one}) for one in ("sparse", "dense")]
    name = "coefficientMatrix" if isinstance(estimator, LogisticRegression) else "coefficients"
    np.testing.assert_allclose(*(getattr(one, name).toArray() for one in models), atol=1e-4)


def test_large_means_cost_the_normal_equations_no_digits(spark):
    seconds = 1.7e9 + np.arange(20.0)
    model = LinearRegression().fit(frame(spark, seconds[:, None], label=3 * (seconds - 1.7e9)))
    assert model.coefficients[0] == pytest.approx(3, abs=1e-9)


def test_features_that_repeat_share_their_coefficient(spark):
    x = np.arange(8) / 7
    model = LinearRegression().fit(frame(spark, np.column_stack([x, x / 3]), label=2 * x + 1))
    np.testing.assert_allclose([*model.coefficients, model.intercept], [1, 3, 1], atol=1e-6)
    with pytest.raises(UnsupportedOperationException, match="implied by the others"):
        _ = model.summary.pValues


def test_the_only_class_seen_is_predicted_though_the_metadata_has_two(few):
    zeros = F.lit(0.0).alias("label", metadata={"ml_attr": {"type": "nominal", "num_vals": 2}})
    model = LogisticRegression().fit(few.select("features", zeros))
    assert (model.numClasses, model.intercept, model.predict([1, 1])) == (2, -math.inf, 0)


def test_a_constant_feature_keeps_within_its_bounds(spark):
    df = frame(spark, [[3.0, at % 4] for at in range(9)], label=[0, 0, 1, 1, 0, 1, 0, 1, 1])
    bound = DenseMatrix(1, 2, [0.5, -math.inf])
    free, held = (
        LogisticRegression(lowerBoundsOnCoefficients=one).fit(df) for one in (None, bound)
    )
    assert (free.coefficients[0], held.coefficients[0]) == (0, 0.5)
    np.testing.assert_allclose(held.predictRaw([3, 1]), free.predictRaw([3, 1]), atol=1e-4)


def test_isotonic_pools_reach_across_batches(spark):
    random = np.random.default_rng(1)
    x = random.permutation(150_000) / 1e3
    labels = x + 40 * np.sin(x / 10) + random.normal(0, 5, len(x))
    model = IsotonicRegression().fit(
        spark.createDataFrame(pd.DataFrame({"features": x, "label": labels}))
    )
    expected = isotonic.IsotonicRegression().fit(x, labels)
    np.testing.assert_allclose(model.boundaries, expected.X_thresholds_)
    np.testing.assert_allclose(model.predictions, expected.y_thresholds_)


def test_a_summary_needs_no_prediction_column(few):
    named, unnamed = (LinearRegression(predictionCol=one).fit(few) for one in ("guess", ""))
    assert unnamed.transform(few).columns == few.columns
    assert unnamed.summary.r2 == pytest.approx(named.summary.r2)


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (LogisticRegression(), 1),
        (LinearSVC(), 1),
        (LinearRegression(), 0.75),
        (LinearRegression(solver="l-bfgs"), 0.75),
        (GeneralizedLinearRegression(family="binomial"), 0.75),
    ],
    ids=["logistic", "svc", "normal", "l-bfgs", "binomial"],
)
def test_constant_features_leave_only_the_intercept(spark, estimator, expected):
    model = estimator.fit(frame(spark, [[2.0, 0.0]] * 4, label=[1, 1, 0, 1]))
    assert model.coefficients.numNonzeros() == 0
    assert model.predict([5, 5]) == pytest.approx(expected)


def test_pmml_holds_the_coefficients(few, tmp_path):
    model = LinearRegression().fit(few)
    model.write().format("pmml").save(tmp_path / "model")
    table = ElementTree.parse(tmp_path / "model" / "part-00000").find(".//{*}RegressionTable")
    assert float(table.get("intercept")) == model.intercept
    assert [float(one.get("coefficient")) for one in table] == list(model.coefficients)


def test_one_vs_rest_leaves_caches_as_it_found_them(few):
    estimator, uncached = OneVsRest(classifier=LinearSVC(), labelCol="kind"), few.drop("amount")
    assert [len(estimator.fit(one).models) for one in (few, uncached)] == [3, 3]
    assert (few.storageLevel.useMemory, uncached.storageLevel.useMemory) == (True, False)


def test_threshold_and_thresholds_are_one_setting(few):
    estimator = LogisticRegression(threshold=0.2).setThresholds([1, 3])
    assert (estimator.isSet("threshold"), estimator.getThreshold()) == (False, 0.75)
    model = estimator.fit(few)
    assert [model.setThreshold(one).predict([1, 1]) for one in (0, 1)] == [1, 0]
    with pytest.raises(ValueError, match="disagree"):
        LogisticRegression(threshold=0.2, thresholds=[1, 3])


def test_what_a_model_lacks_is_an_error(few):
    with pytest.raises(PySparkRuntimeError, match="use coefficientMatrix"):
        _ = LogisticRegression(labelCol="kind").fit(few).coefficients
    summary = GeneralizedLinearRegression(family="tweedie", variancePower=1.5).fit(few).summary
    with pytest.raises(UnsupportedOperationException, match="tweedie family has no AIC"):
        _ = summary.aic
    with pytest.raises(UnsupportedOperationException, match="not partial"):
        summary.residuals("partial")


_ZEROS = DenseMatrix(1, 2, [0, 0])


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LogisticRegression(labelCol="amount"), "`amount` holds a label that is not"),
        (LogisticRegression(labelCol="kind", family="binomial"), "`kind` holds 3 classes"),
        (LogisticRegression(thresholds=[1, 1, 1]), "needs 2 thresholds"),
        (LogisticRegression(lowerBoundsOnIntercepts=[0, 0]), r"shape \(1,\), not \(2,\)"),
        (LogisticRegression(lowerBoundsOnIntercepts=[0], fitIntercept=False), "needs fitIntercept"),
        (LogisticRegression(lowerBoundsOnIntercepts=[1], upperBoundsOnIntercepts=[0]), "at most"),
        (LogisticRegression(upperBoundsOnCoefficients=_ZEROS, elasticNetParam=1), "must be 0"),
        (LinearSVC(labelCol="kind"), "`kind` must hold two classes"),
        (LinearRegression(loss="huber", solver="normal"), "huber loss takes neither"),
        (GeneralizedLinearRegression(family="gamma"), "`label` holds a value that the gamma"),
        (GeneralizedLinearRegression(link="log"), "`label` holds a value for which the link"),
        (GeneralizedLinearRegression(link="logit"), "takes the links identity, log, inverse"),
        (GeneralizedLinearRegression(variancePower=0.5), "0, or at least 1"),
        (IsotonicRegression(featureIndex=2), "`features` holds vectors of size 2"),
        (IsotonicRegression(weightCol="amount"), "`amount` holds a negative weight"),
        (OneVsRest(classifier=LinearRegression()), "is no classifier"),
    ],
    ids=lambda one: one if isinstance(one, str) else type(one).__name__,
)
def test_a_fit_that_makes_no_sense_is_refused(few, estimator, message):
    with pytest.raises(PySparkException, match=message):
        estimator.fit(few)


def test_the_normal_equations_refuse_wide_vectors(spark):
    df = spark.createDataFrame([(1.0, SparseVector(5000, {1: 1}))], ["label", "features"])
    with pytest.raises(IllegalArgumentException, match="at most 4096 features, not 5000"):
        LinearRegression(solver="normal").fit(df)
