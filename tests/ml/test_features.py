"""What the feature stages refuse, and what they do where Spark's answers are no guide."""

from math import inf, nan

import numpy as np
import pytest

from rayrdd.errors import IllegalArgumentException, PySparkException
from rayrdd.ml import Estimator, Pipeline
from rayrdd.ml import feature as f
from rayrdd.ml.functions import array_to_vector
from rayrdd.ml.linalg import Vectors
from rayrdd.sql import functions as F

_WIDE = 1 << 18


@pytest.fixture(scope="module")
def spark(lasting_spark):
    return lasting_spark


@pytest.fixture(scope="module")
def table(spark):
    rows = [
        ("a", 1.0, None, nan, Vectors.dense(1, 2), Vectors.dense(1), Vectors.dense(1, 2)),
        (None, 0.5, 2, nan, Vectors.dense(3, 4), Vectors.dense(1, 2), None),
    ]
    return spark.createDataFrame(rows, ["word", "x", "gap", "nans", "v", "ragged", "holed"])


def _vectors(spark, *vectors):
    return spark.createDataFrame([(one,) for one in vectors], ["v"])


def _outputs(stage, frame):
    stage = stage.fit(frame) if isinstance(stage, Estimator) else stage
    return [row[-1] for row in stage.transform(frame).collect()]


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (f.StringIndexer(inputCol="word"), "`word` holds a null"),
        (f.StringIndexerModel.from_labels(["1.0"], "x"), "`x` holds the unseen label '0.5'"),
        (f.StringIndexer(inputCol="v"), "`v` must hold text or numbers"),
        (f.StringIndexer(inputCol="x", outputCol="word"), "word already exists"),
        (f.StringIndexer(inputCol="x", inputCols=["x"]), "one of inputCol and inputCols"),
        (f.StringIndexer(inputCols=["x", "word"], outputCols=["y"]), "outputCols for each"),
        (f.IndexToString(inputCol="x"), "`x` has no labels"),
        (f.IndexToString(inputCol="x", labels=["a"]), "`x` holds the index 1.0"),
        (f.OneHotEncoder(inputCol="x"), "`x` holds 0.5, which is not a whole number"),
        (f.VectorAssembler(inputCols=["x", "gap"]), "`gap` holds a null"),
        (f.VectorAssembler(inputCols=["x", "nans"]), "`nans` holds a NaN"),
        (f.VectorAssembler(inputCols=["holed"]), "`holed` holds a null"),
        (f.VectorAssembler(inputCols=["ragged"]), "`ragged` holds a vector of size 2"),
        (f.VectorAssembler(inputCols=["word"]), "`word` must hold numbers"),
        (f.VectorSizeHint(inputCol="v", size=3), "`v` holds a vector of size 2"),
        (f.Imputer(inputCol="nans"), "`nans` has only missing values"),
        (f.StandardScaler(inputCol="holed"), "`holed` holds a null"),
        (f.RobustScaler(inputCol="ragged"), "`ragged` holds a vector of size 2"),
        (f.MinMaxScaler(inputCol="v", min=1), "min < max"),
        (f.Binarizer(inputCol="x", thresholds=[1, 2]), "thresholds for 2"),
        (f.Bucketizer(inputCol="x", splits=[0, 2, 1]), "each above the one before"),
        (f.Bucketizer(inputCol="x", splits=[1, 2, 3]), "`x` holds 0.5, which is outside"),
        (f.Bucketizer(inputCol="nans", splits=[-inf, 0, inf]), "`nans` holds a NaN"),
        (f.QuantileDiscretizer(inputCol="nans"), "`nans` has too few finite numbers"),
        (f.PCA(inputCol="v", k=3), "fewer than k"),
        (f.VectorSlicer(inputCol="v", indices=[2]), "have no feature 2"),
        (f.VectorSlicer(inputCol="v", names=["x"]), "no feature named 'x'"),
        (f.Interaction(inputCols=["x", "gap"]), "`gap` holds a null"),
        (f.UnivariateFeatureSelector(featureType="categorical", labelType="continuous"), "no test"),
    ],
    ids=lambda one: one if isinstance(one, str) else type(one).__name__,
)
def test_bad_input_is_refused_by_name(table, stage, message):
    with pytest.raises(PySparkException, match=message):
        _outputs(stage, table)


def test_a_changed_stage_leaves_its_earlier_results_alone(table):
    normalizer = f.Normalizer(inputCol="v", outputCol="w", p=1)
    earlier = normalizer.transform(table)
    normalizer.setP(inf)
    assert earlier.first().w == Vectors.dense(1 / 3, 2 / 3)


def test_one_nan_does_not_wipe_out_a_standardised_feature(spark):
    frame = _vectors(spark, Vectors.dense(1), Vectors.dense(nan), Vectors.dense(3))
    scaler = f.StandardScaler(inputCol="v")
    with pytest.raises(PySparkException, match="`v` holds a NaN"):
        scaler.fit(frame)
    model = scaler.fit(_vectors(spark, *map(Vectors.dense, (0, 2, 4))))
    assert list(map(str, _outputs(model, frame))) == ["[0.5]", "[nan]", "[1.5]"]


def test_the_weights_of_terms_have_sparks_last_digit(spark):
    counts = (Vectors.dense(at < 29, at < 40, at < 37, at < 40) for at in range(60))
    model = f.IDF(inputCol="v").fit(_vectors(spark, *counts))
    rare, usual, between = 0.7096764825111558, 0.3973017974690034, 0.4732877044469256
    assert model.idf.tolist() == [rare, usual, between, usual]


def test_names_are_taken_literally(spark):
    frame = spark.createDataFrame([("a", None), ("b", 2.0)], ["x.y", "it`s"])
    stages = [
        f.StringIndexer(inputCol="x.y", outputCol="x.k", handleInvalid="skip"),
        f.Imputer(inputCol="it`s", outputCol="a.b"),
        f.VectorAssembler(inputCols=["x.k", "a.b"], outputCol="all.of", handleInvalid="skip"),
    ]
    assert _outputs(Pipeline(stages=stages), frame) == [Vectors.dense(0, 2), Vectors.dense(1, 2)]


def test_imputing_keeps_every_digit_of_a_long(spark):
    frame = spark.createDataFrame([(2**53 + 1,), (3,), (3,), (None,)], "n long")
    assert _outputs(f.Imputer(inputCol="n", strategy="mode"), frame) == [2**53 + 1, 3, 3, 3]


def test_a_query_changes_no_text_and_leaves_no_view(spark, table):
    stage = f.SQLTransformer(statement="WITH t AS (TABLE __THIS__) SELECT '__THIS__ {0}' FROM t;")
    assert _outputs(stage, table) == ["__THIS__ {0}"] * 2
    assert spark.catalog.listTables() == []


def test_an_unseen_zero_is_unseen_in_a_sparse_vector_too(spark):
    seen = _vectors(spark, Vectors.dense(5, 0), Vectors.dense(6, -1))
    model = f.VectorIndexer(inputCol="v").fit(seen)
    frame = _vectors(spark, Vectors.sparse(2, {1: -1}), Vectors.sparse(2, {0: 6}))
    with pytest.raises(PySparkException, match=r"unseen category 0\.0 in feature 0"):
        _outputs(model, frame)
    assert _outputs(model.setHandleInvalid("keep"), frame) == [
        Vectors.dense(2, 1),
        Vectors.dense(1, 0),
    ]
    assert _outputs(model.setHandleInvalid("skip"), frame) == [Vectors.dense(1, 0)]
    described = model.transform(seen).schema[-1].metadata["ml_attr"]["attrs"]["binary"]
    assert described[1]["vals"] == ["0.0", "-1.0"]


def test_wide_vectors_stay_sparse_or_are_refused(spark):
    frame = _vectors(spark, Vectors.sparse(_WIDE, {7: 4}), Vectors.sparse(_WIDE, {7: 2, 9: -1}))
    scaled = _outputs(f.MaxAbsScaler(inputCol="v"), frame)
    assert [one.values.tolist() for one in scaled] == [[1], [0.5, -1]]
    with pytest.raises(PySparkException, match="limited to 10000"):
        f.PCA(inputCol="v", k=1).fit(frame)
    with pytest.raises(PySparkException, match="more than a vector holds"):
        _outputs(f.PolynomialExpansion(inputCol="v"), frame)
    with pytest.raises(PySparkException, match="dense numbers in one batch"):
        _outputs(f.DCT(inputCol="v"), _vectors(spark, Vectors.sparse(1 << 30, {})))


def test_scaling_to_a_range_that_keeps_zeros_keeps_vectors_sparse(spark):
    frame = _vectors(spark, *(Vectors.sparse(6, {at: at + 2}) for at in range(6)))
    scaled = _outputs(f.MinMaxScaler(inputCol="v", max=3), frame)
    assert [(list(one.indices), list(one.values)) for one in scaled] == [
        ([at], [3]) for at in range(6)
    ]


@pytest.mark.parametrize("share", [0.1, 1])
def test_statistics_are_merged_across_partitions(spark, share):
    random = np.random.default_rng(0)
    data = random.normal(size=(90, 12)) * (random.random((90, 12)) < share)
    data[:, 0] = 1e8 + random.normal(size=90)
    rows = [(Vectors.sparse(12, np.flatnonzero(one), one[one != 0]),) for one in data]
    frame = spark.createDataFrame(rows, ["v"]).repartition(3)
    variances = np.linalg.eigvalsh(np.cov(data.T))[::-1]
    shares = f.PCA(inputCol="v", k=4).fit(frame).explainedVariance
    np.testing.assert_allclose(shares, variances[:4] / variances.sum(), rtol=1e-6)
    robust = f.RobustScaler(inputCol="v", lower=0.02, upper=0.97).fit(frame)
    low, median, high = np.quantile(data, [0.02, 0.5, 0.97], axis=0, method="inverted_cdf")
    assert (robust.median, robust.range) == (Vectors.dense(median), Vectors.dense(high - low))


def test_the_strongest_feature_wins_where_p_values_round_to_zero(spark):
    noisy = [F.col("id") + F.col("id") % width for width in (90, 3, 30)]
    features = array_to_vector(F.array(*noisy)).alias("features")
    frame = spark.range(3000).select(features, F.col("id").alias("label"))
    selector = f.UnivariateFeatureSelector(featureType="continuous", labelType="continuous")
    assert selector.setSelectionThreshold(2).fit(frame).selectedFeatures == [1, 2]


def test_a_stream_is_assembled_once_its_sizes_are_stated(spark, table, tmp_path):
    table.select("x", "v").write.parquet(path := str(tmp_path / "rows"))
    stream = spark.readStream.schema(table.select("x", "v").schema).parquet(path)
    assembler = f.VectorAssembler(inputCols=["x", "v"], outputCol="w")
    with pytest.raises(IllegalArgumentException, match="VectorSizeHint"):
        assembler.transform(stream)
    result = assembler.transform(f.VectorSizeHint(inputCol="v", size=2).transform(stream))
    found = []
    writer = result.writeStream.foreachBatch(lambda batch, _: found.extend(batch.collect()))
    writer.trigger(availableNow=True).start().awaitTermination()
    assert {row.w for row in found} == {Vectors.dense(1, 1, 2), Vectors.dense(0.5, 3, 4)}
