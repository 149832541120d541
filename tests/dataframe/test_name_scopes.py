"""Which columns a name can reach. The answers are Spark's."""

import pytest

from rayrdd.errors import AnalysisException, PySparkNotImplementedError
from rayrdd.sql import DataFrame, SparkSession
from rayrdd.sql import functions as F


@pytest.fixture
def d(spark: SparkSession) -> DataFrame:
    df = spark.sql("VALUES (1, 'a', 10), (1, 'a', 20), (2, 'b', 30), (2, 'c', 30) d(k, s, v)")
    df.createOrReplaceTempView("d")
    return df


def test_a_filter_or_a_sort_reaches_back_past_distinct(spark: SparkSession, d: DataFrame) -> None:
    keys = d.select("k").distinct()
    assert keys.filter(d.v > 20).collect() == [(2,)]
    assert keys.orderBy(F.desc("v")).collect() == [(2,), (1,)]
    assert d.drop("v").dropDuplicates(["s"]).filter("v < 30").collect() == [(1, "a")]
    assert spark.sql("SELECT k FROM d").distinct().filter("v > 20").collect() == [(2,)]
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        keys.select("v")
    with pytest.raises(AnalysisException, match="UNRESOLVED_COLUMN"):
        spark.sql("SELECT DISTINCT k FROM d").filter("v > 20")


def test_a_subquery_in_having_takes_outer_aggregates(spark: SparkSession, d: DataFrame) -> None:
    for condition, key in [
        ("EXISTS (SELECT 1 FROM d e WHERE e.k = d.k AND e.v > avg(d.v))", 1),
        ("k IN (SELECT e.k FROM d e WHERE e.v < max(d.v))", 1),
        ("(SELECT count(*) FROM d e WHERE e.v < total) > 2", 2),
    ]:
        rows = spark.sql(f"SELECT k, sum(v) total FROM d GROUP BY k HAVING {condition}")
        assert [row.k for row in rows.collect()] == [key]
    with pytest.raises(AnalysisException, match="CORRELATED_REFERENCE"):
        spark.sql("SELECT (SELECT max(d.v) FROM d e) FROM d")


def test_a_select_can_use_its_generators_columns(spark: SparkSession) -> None:
    for items, rows in [
        ("x + 1, explode(array(1, 2)) x", [(2, 1), (3, 2)]),
        ("posexplode(array(5, 6)) AS (p, x), p + x", [(0, 5, 5), (1, 6, 7)]),
        ("explode(map('a', 1)), concat(key, value)", [("a", 1, "a1")]),
        ("explode(array(array(1), array(3))) x, explode(x)", [([1], 1), ([3], 3)]),
        ("explode(array(named_struct('a', 1))) x, x.a", [((1,), 1)]),
    ]:
        assert sorted(spark.sql(f"SELECT {items}").collect()) == rows


def test_a_string_cast_from_bad_bytes_is_known_by_them(spark: SparkSession) -> None:
    data = spark.sql("VALUES (X'61FF62'), (X'EFBFBD'), (NULL) t(b)")
    df = data.withColumn("s", F.col("b").cast("string"))
    checked = df.select(F.is_valid_utf8("s"), F.try_validate_utf8("s"), F.hex("s"))
    assert checked.collect() == [(False, None, "61FF62"), (True, "\ufffd", "EFBFBD"), (None,) * 3]
    assert df.select("s").filter(~F.is_valid_utf8("s")).collect() == [("a\ufffdb",)]
    for lost in df.select(F.md5(F.upper("s"))), df.groupBy("s").agg(F.is_valid_utf8("s")):
        with pytest.raises(PySparkNotImplementedError, match="invalid UTF-8"):
            lost.collect()
