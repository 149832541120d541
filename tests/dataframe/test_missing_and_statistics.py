"""`na`, `stat` and reshaping. The expected values are real Spark's."""

import math
from decimal import Decimal

import pytest

from rayrdd.errors import PySparkException
from rayrdd.sql import functions as F
from rayrdd.sql.types import StructType

ddl = StructType.fromDDL


@pytest.fixture
def gaps(spark):
    return spark.sql(
        "SELECT * FROM VALUES (1, 1.5d, 'a', true, 1.5bd), (NULL, double('nan'), NULL, NULL, NULL),"
        " (3, NULL, '2', false, 2.5bd) t(i, d, s, b, m)"
    )


@pytest.fixture
def keyed(spark):
    return spark.sql(
        "SELECT * FROM VALUES ('b', 1, 2.5d), ('a', 3, NULL), (NULL, 5, 6d) t(k, p, q)"
    )


def rows(df):
    return [tuple(row) for row in df.collect()]


def test_dropna_counts_nan_as_missing(gaps):
    assert rows(gaps.dropna(subset="d").select("i")) == [(1,)]
    assert rows(gaps.select("i", "d").na.drop(thresh=1)) == [(1, 1.5), (3, None)]
    assert gaps.dropna("all", subset=[]).count() == 0
    assert gaps.dropna(subset=[]).count() == 3


def test_fillna_fills_the_columns_of_the_values_kind(gaps):
    assert rows(gaps.fillna(2.7))[1] == (2, 2.7, None, None, Decimal("2.7"))
    assert rows(gaps.na.fill("z", ["s", "i"]).select("i", "s"))[1] == (None, "z")
    filled = gaps.fillna({"I": "7", "d": "4", "s": 5, "b": 1, "m": 3})
    assert rows(filled)[1] == (7, 4.0, "5", True, Decimal("3.0"))


@pytest.mark.xfail(strict=True, reason="A constant that is cast is never nullable here.")
def test_fillna_keeps_nullable_what_a_cast_might_not_fit(gaps):
    assert [one.nullable for one in gaps.fillna(2.7).schema] == [True, False, True, True, True]


def test_fillna_takes_awkward_names(spark, gaps):
    twice = gaps.select("i", F.col("d").alias("i"))
    assert rows(twice.fillna(0)) == [(1, 1.5), (0, 0.0), (3, 0.0)]
    assert rows(spark.sql("SELECT int(NULL) `p.q`").fillna(1, ["`p.q`"])) == [(1,)]


def test_replace_casts_to_each_column(gaps):
    assert rows(gaps.replace(1, 7.9))[0] == (7, 1.5, "a", True, Decimal("1.5"))
    assert rows(gaps.replace(1.5, None))[0] == (1, None, "a", True, None)
    assert rows(gaps.replace(math.nan, 9.0).select("d")) == [(1.5,), (9.0,), (None,)]
    assert rows(gaps.na.replace({"a": "b", "2": None}).select("s")) == [("b",), (None,), (None,)]


def test_summary_covers_numbers_and_text(gaps):
    summary = gaps.drop("d").summary()
    assert summary.schema == ddl("summary string, i string, s string, m string")
    assert rows(summary) == [
        ("count", "2", "2", "2"),
        ("mean", "2.0", "2.0", "2.00000"),
        ("stddev", "1.4142135623730951", None, "0.7071067811865476"),
        ("min", "1", "2", "1.5"),
        ("25%", "1", "2.0", "1.5"),
        ("50%", "1", "2.0", "1.5"),
        ("75%", "3", "2.0", "2.5"),
        ("max", "3", "a", "2.5"),
    ]
    assert rows(gaps.describe("b")) == [("count",), ("mean",), ("stddev",), ("min",), ("max",)]


def test_quantiles_are_values_of_the_column(spark, gaps):
    found = spark.range(1, 11).approxQuantile("id", [0.0, 0.1, 0.15, 0.3, 0.7, 0.91], 0.0)
    assert found == [1.0, 1.0, 2.0, 3.0, 7.0, 10.0]
    assert gaps.stat.approxQuantile(["i", "d"], [0.5, 1.0], 0) == [[1.0, 3.0], [1.5, 1.5]]
    assert gaps.limit(0).approxQuantile("i", [0.5], 0) == []


def test_corr_and_cov_take_null_for_zero(keyed):
    assert keyed.stat.corr("p", "q") == pytest.approx(0.5806513267897976)
    assert keyed.stat.cov("p", "q") == pytest.approx(3.5)
    assert math.isnan(keyed.limit(1).corr("p", "q"))
    assert keyed.limit(1).cov("p", "q") == 0.0


def test_crosstab(keyed):
    table = keyed.stat.crosstab("k", "q")
    assert table.columns == ["k_q", "2.5", "6.0", "null"]
    assert sorted(rows(table)) == [("a", 0, 0, 1), ("b", 1, 0, 0), ("null", 0, 1, 0)]


def test_frequent_items(spark, keyed):
    found = keyed.stat.freqItems(["k", "q"]).first()
    assert set(found.k_freqItems) == {None, "a", "b"}
    assert set(found.q_freqItems) == {None, 2.5, 6.0}
    skewed = spark.range(100).selectExpr("if(id % 5 < 3, -1, id) AS n")
    assert -1 in skewed.freqItems(["n"], 0.5).first()[0]


def test_transpose(keyed):
    turned = keyed.transpose()
    assert turned.schema == ddl("key string not null, a double, b double")
    assert rows(turned) == [("p", 3.0, 1.0), ("q", None, 2.5)]
    assert rows(keyed.limit(0).transpose()) == [("p",), ("q",)]


def test_to_finds_columns_and_fields_by_name(spark, keyed):
    wanted = ddl("Q string, z int, p long")
    assert rows(keyed.to(wanted)) == [("2.5", None, 1), (None, None, 3), ("6.0", None, 5)]
    nested = spark.sql("SELECT named_struct('x', int(NULL), 'y', 'k') st, array(1) ar")
    fitted = nested.to(ddl("st struct<Y: string, x: long, w: int>, ar array<string>"))
    assert rows(fitted) == [(("k", None, None), ["1"])]


def test_same_semantics_ignores_names_alone(spark):
    def doubled(name, rows=3, factor=2):
        return spark.range(rows).withColumn(name, F.col("id") * factor)

    assert doubled("a").sameSemantics(doubled("b"))
    assert doubled("a").semanticHash() == doubled("b").semanticHash()
    assert not doubled("a").sameSemantics(doubled("a", rows=4))
    assert not doubled("a").sameSemantics(doubled("a", factor=3))
    assert not doubled("a").sameSemantics(doubled("a").select("a", "id"))
    assert not spark.sql("VALUES (1)").sameSemantics(spark.sql("VALUES (2)"))


def test_is_local(spark):
    assert spark.sql("VALUES (1)").isLocal()
    assert not spark.range(1).isLocal()


def test_mistakes_have_sparks_conditions(keyed):
    mistakes = {
        "VALUE_NOT_ALLOWED": lambda: keyed.dropna("some"),
        "UNRESOLVED_COLUMN.WITH_SUGGESTION": lambda: keyed.fillna(1, ["nope"]),
        "MIXED_TYPE_REPLACEMENT": lambda: keyed.replace(1, "a"),
        "LENGTH_SHOULD_BE_THE_SAME": lambda: keyed.replace([1, 2], [1]),
        "UNRECOGNIZED_STATISTIC": lambda: keyed.summary("a%"),
        "TRANSPOSE_NO_LEAST_COMMON_TYPE": lambda: keyed.transpose("p"),
        "TRANSPOSE_INVALID_INDEX_COLUMN": lambda: keyed.transpose(F.upper("k")),
        "INVALID_COLUMN_OR_FIELD_DATA_TYPE": lambda: keyed.to(ddl("k int")),
        "NULLABLE_COLUMN_OR_FIELD": lambda: keyed.to(ddl("q int not null")),
    }
    for condition, mistake in mistakes.items():
        with pytest.raises(PySparkException) as raised:
            mistake()
        assert raised.value.getCondition() == condition
