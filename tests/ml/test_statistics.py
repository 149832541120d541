"""The statistics of vector columns: what Spark's recorded answers do not cover."""

import numpy as np
import pytest
from scipy import stats

from rayrdd.errors import PySparkException
from rayrdd.ml.functions import array_to_vector
from rayrdd.ml.linalg import Vectors
from rayrdd.ml.stat import ChiSquareTest, Correlation, KolmogorovSmirnovTest, Summarizer
from rayrdd.sql import functions as F


@pytest.fixture
def spark(spark):
    spark.conf.set("spark.rayrdd.sql.forcePartitions", 2)
    return spark


def test_a_weighted_variance_keeps_its_digits_far_from_zero(spark):
    ids = np.arange(1000)
    frame = spark.range(1000).selectExpr("array(1e9 + id % 7, 0.1D) x", "1 + id % 3 weight")
    found = frame.select(Summarizer.variance(array_to_vector(frame.x), frame.weight)).first()[0]
    assert found[0] == pytest.approx(float(np.cov(ids % 7, aweights=1 + ids % 3)), rel=1e-6)
    assert found[1] == 0


def test_groups_have_sizes_of_their_own_and_can_be_pivoted(spark):
    rows = [("a", 1, Vectors.dense(1)), ("a", 2, Vectors.dense(3)), ("a", 2, Vectors.dense(4))]
    rows += [("b", 1, Vectors.sparse(3, {})), ("b", 2, Vectors.sparse(3, {2: -2}))]
    frame = spark.createDataFrame(rows, ["site", "day", "x"])
    sites = frame.groupBy("site")
    least = sites.agg(Summarizer.min(frame.x), F.sum("day")).orderBy("site")
    assert least.collect() == [("a", Vectors.dense(1), 5), ("b", Vectors.dense(0, 0, -2), 3)]
    assert sites.agg(F.isnull(Summarizer.min(frame.x))).columns[1] == "(min(x) IS NULL)"
    by_day = sites.pivot("day", [1, 2]).agg(Summarizer.sum(frame.x)).orderBy("site")
    assert by_day.first() == ("a", Vectors.dense(1), Vectors.dense(7))


def test_a_summary_names_the_column_at_fault(spark):
    rows = [
        (0, Vectors.dense(1), 1),
        (1, None, 1),
        (2, Vectors.dense(1, 2), 1),
        (3, Vectors.dense(1), -1),
    ]
    frame = spark.createDataFrame(rows, ["id", "x", "weight"])
    faults = {
        1: "`x` holds a null",
        2: "`x` holds a vector of size 2",
        3: "`weight` holds a weight",
    }
    for row, fault in faults.items():
        with pytest.raises(PySparkException, match=fault):
            frame.where(frame.id.isin(0, row)).agg(Summarizer.mean(frame.x, frame.weight)).collect()


def test_ranks_of_rows_that_store_nothing(spark):
    values = np.random.default_rng(1).integers(-1, 3, (60, 2)) * np.array([1, 2.5])
    rows = [(Vectors.sparse(2, {at: one for at, one in enumerate(row) if one}),) for row in values]
    found = Correlation.corr(spark.createDataFrame(rows, ["x"]), "x", "spearman").first()[0]
    assert found[0, 1] == pytest.approx(stats.spearmanr(values).statistic)


def test_a_sample_in_several_sorted_runs(spark):
    sample = spark.range(3000).selectExpr("sin(id) x")
    found = KolmogorovSmirnovTest.test(sample, "x", "norm", 0.01, 0.8).first()
    expected = stats.kstest(np.sin(np.arange(3000)), stats.norm(0.01, 0.8).cdf)
    assert found == pytest.approx((expected.pvalue, expected.statistic))


def test_chi_square_refuses_amounts(spark):
    frame = spark.range(11_000).select(
        array_to_vector(F.array(F.lit(1), "id")).alias("x"), F.lit(0).alias("y")
    )
    with pytest.raises(PySparkException, match="`x` has over 10000 distinct values in feature 1"):
        ChiSquareTest.test(frame, "x", "y")
