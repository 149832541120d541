"""Optimized and partitioned plans against plain ones, and what the planner chooses."""

import re
from collections import Counter
from decimal import Decimal
from functools import reduce

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayrdd.sql import SparkSession, Window, execution
from rayrdd.sql import functions as F
from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.builtin_sources import Range
from rayrdd_dataframe.expressions import Literal
from rayrdd_dataframe.kernel import hashing, sharing
from rayrdd_dataframe.optimizer import early_aggregation, optimize
from rayrdd_dataframe.optimizer.pruning import prune
from rayrdd_dataframe.plan import Filter, Join, Scan, scan
from support import kill_node, node_pid

FORCED = "spark.rayrdd.sql.forcePartitions"
cells = st.none() | st.integers(0, 3)
tables = st.lists(st.tuples(cells, cells), max_size=8)


def joined(how, condition):
    def step(df, other):
        result = df.alias("l").join(other.alias("r"), F.expr(condition), how)
        return result if how in ("semi", "anti") else result.select("l.a", "r.b")

    return step


# Each step takes two frames with the columns a and b, and gives another.
STEPS = {
    "filter": lambda df, _: df.filter("a > 0"),
    "filter nulls": lambda df, _: df.filter("b IS NULL OR a = b"),
    "filter or": lambda df, _: df.filter("(a = 1 AND b > 0) OR (a = 1 AND b IS NULL)"),
    "compute": lambda df, _: df.withColumn("b", F.coalesce("b", "a", F.lit(2))),
    "swap": lambda df, _: df.select(df.b.alias("a"), df.a.alias("b")),
    "group": lambda df, _: df.groupBy("a").agg(F.sum("b").alias("b")),
    "count distinct": lambda df, _: df.groupBy("a").agg(F.countDistinct("b").alias("b")),
    "rollup": lambda df, _: df.rollup("a").agg(F.max("b").alias("b")),
    "total": lambda df, _: df.agg(F.count("a").alias("a"), F.min("b").alias("b")),
    "distinct": lambda df, _: df.distinct(),
    "rank": lambda df, _: df.withColumn("b", F.rank().over(Window.partitionBy("a").orderBy("b"))),
    "top": lambda df, _: df.orderBy("a", F.desc("b")).offset(1).limit(3),
    "explode": lambda df, _: df.select("a", F.explode(F.array("a", "b")).alias("b")),
    "union": lambda df, other: df.union(other),
    "except all": lambda df, other: df.exceptAll(other),
    "intersect": lambda df, other: df.intersect(other),
} | {
    f"{how} on {condition}": joined(how, condition)
    for how in ("inner", "left", "right", "full", "semi", "anti")
    for condition in ("l.a = r.a", "l.a <=> r.b AND l.b > 0 AND r.a < 3", "l.a < r.a")
}


def only_prune(plan, wanted, _):
    return prune(plan, frozenset(wanted), {})


@given(tables, tables, st.lists(st.sampled_from(list(STEPS)), min_size=1, max_size=4))
def test_every_way_of_running_a_plan_gives_the_same_rows(sc, monkeypatch, left, right, steps):
    spark = SparkSession(sc)
    first, second = (spark.createDataFrame(rows, "a int, b int") for rows in (left, right))
    df = reduce(lambda df, step: STEPS[step](df, second), steps, first)
    with monkeypatch.context() as patch:
        patch.setattr(execution, "optimize", only_prune)
        plain = Counter(df.collect())
    assert Counter(df.collect()) == plain
    spark.conf.set(FORCED, 3)
    assert Counter(df.collect()) == plain


def as_values(spark, rows):
    cells = ", ".join(f"({a}, {b})".replace("None", "NULL") for a, b in [*rows, (0, 0)])
    return spark.sql(f"SELECT int(a) a, int(b) b FROM VALUES {cells} t(a, b)")


def totals_after_join(how):
    def step(df, other):
        both = df.alias("l").join(other.alias("r"), F.expr("l.a = r.a"), how)
        totals = both.groupBy("l.b").agg(F.sum("r.b").alias("s"), F.count("r.b").alias("n"))
        return totals.selectExpr("int(s) a", "int(n + b) b")

    return step


def by_subqueries(query):
    return lambda df, other: df.sparkSession.sql(query, l=df, r=other)


EAGER_LIMITS = [
    (hashing, "MANY_ROWS", 0),
    (sharing, "MANY_ROWS", 0),
    (sharing, "_LARGE_SCAN", 0),
    (sharing, "_SELECTIVE", 99),
    (early_aggregation, "_MANY_ROWS", 0),
    (early_aggregation, "_LEAST_GROUP_SIZE", 0),
]
LARGE_STEPS = STEPS | {
    **{f"totals after {how}": totals_after_join(how) for how in ("inner", "left", "right")},
    **{
        f"{how} on both": joined(how, "l.a = r.a AND l.b <=> r.b")
        for how in ("inner", "left", "right", "full", "semi", "anti")
    },
    "some and none": by_subqueries(
        "SELECT * FROM {l} l WHERE EXISTS (SELECT 1 FROM {r} x WHERE x.a = l.a AND x.b <> l.b) "
        "AND NOT EXISTS (SELECT 1 FROM {r} y WHERE y.a = l.a AND y.b > l.b)"
    ),
    "above its least": by_subqueries(
        "SELECT l.a, r.b FROM {l} l JOIN {r} r ON l.a = r.a "
        "WHERE r.b > (SELECT min(b) FROM {r} x WHERE x.a = l.a)"
    ),
    "twice": lambda df, _: STEPS["group"](df, _).union(STEPS["group"](df, _)),
    "three tables": lambda df, other: (
        df.alias("x")
        .crossJoin(other.alias("y"))
        .crossJoin(other.alias("z"))
        .where("x.a = y.a AND y.a = z.b AND z.b = x.a AND x.b = z.a AND x.b = y.b")
        .select("x.b", "z.a")
        .toDF("a", "b")
    ),
}


@given(tables, tables, st.lists(st.sampled_from(list(LARGE_STEPS)), min_size=1, max_size=3))
@settings(max_examples=150)
def test_the_choices_for_large_tables_give_the_same_rows(sc, monkeypatch, left, right, steps):
    spark = SparkSession(sc)
    first, second = as_values(spark, left), as_values(spark, right)
    df = reduce(lambda df, step: LARGE_STEPS[step](df, second), steps, first)
    with monkeypatch.context() as patch:
        patch.setattr(execution, "optimize", only_prune)
        plain = Counter(df.collect())
    with monkeypatch.context() as patch:
        for module, name, limit in EAGER_LIMITS:
            patch.setattr(module, name, limit)
        assert Counter(df.collect()) == plain


def test_a_file_in_the_order_of_its_key_is_grouped_with_no_exchange(sc, tmp_path, capsys):
    keys = [None if n % 7 == 0 else n // 3 for n in range(200)]
    pq.write_table(
        pa.table({"k": keys, "v": range(200)}), tmp_path / "t.parquet", row_group_size=10
    )
    spark = SparkSession(sc)
    spark.conf.set(FORCED, 4)
    counts = spark.read.parquet(tmp_path / "t.parquet").where("v > 0").groupBy("k").count()
    assert "Exchange" not in explained(counts, capsys)
    assert sorted(map(tuple, counts.collect()), key=str) == sorted(
        Counter(keys[1:]).items(), key=str
    )


@pytest.mark.parametrize("price", ["19.99", "9999999999999.99"])
def test_a_sum_of_products_is_exact_whatever_the_statistics_show(sc, tmp_path, price):
    rows, kind = 1_100_000, pa.decimal128(15, 2)
    columns = {
        name: pa.repeat(pa.scalar(Decimal(one), kind), rows)
        for name, one in [("p", price), ("d", "-0.07")]
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    total = (
        SparkSession(sc)
        .read.parquet(tmp_path / "t.parquet")
        .selectExpr("sum(p * (1 - d) * (1 + d))")
    )
    assert total.dtypes[0][1] == "decimal(38,6)"
    assert total.first()[0] == Decimal(price) * Decimal("1.07") * Decimal("0.93") * rows


def test_a_sum_does_not_overflow_in_a_group_that_the_join_drops(sc, monkeypatch):
    for limit in EAGER_LIMITS:
        monkeypatch.setattr(*limit)
    query = """
        SELECT g, sum(m) FROM VALUES (1, 2BD), (2, 9e37BD), (2, 9e37BD) f(k, m)
        JOIN VALUES (1, 'a'), (3, 'b'), (4, 'c') d(k, g) USING (k) GROUP BY g"""
    assert SparkSession(sc).sql(query).collect() == [("a", 2)]


def test_joins_keep_their_keys_among_many_tables_and_beside_a_random_test(sc, capsys):
    spark = SparkSession(sc)
    tables = ", ".join(f"range(300) t{n}" for n in range(30))
    keys = " AND ".join(f"hub.id + {n} = t{n}.id" for n in range(30))
    star = spark.sql(f"SELECT hub.id FROM {tables}, range(300) hub WHERE {keys}")
    sampled = spark.sql("FROM range(9) a JOIN range(9) b ON rand(1) < 2 AND a.id = b.id SELECT *")
    for df, joins in ((star, 30), (sampled, 1)):
        assert len(re.findall(r"Join inner on .* = ", explained(df, capsys))) == joins
    assert (star.count(), sampled.count()) == (271, 9)


def test_the_optimizer_filters_first_and_joins_the_smallest_first():
    large, medium, small = (scan(Range(range(rows), 1)) for rows in (10**7, 10**5, 10**4))
    ids = [table.output[0] for table in (large, medium, small)]
    is_low = logic.compare("<", ids[2], Literal(50, T.LongType()))
    condition = logic.all_of([logic.equal(ids[0], ids[1]), logic.equal(ids[1], ids[2]), is_low])
    plan = optimize(Filter(Join(Join(large, medium), small), condition), ids[:1], {})
    assert (plan.left.output, plan.right.left.output) == (large.output, medium.output)
    assert (plan.right.right.condition, type(plan.right.right.child)) == (is_low, Scan)


def explained(df, capsys):
    df.explain()
    return capsys.readouterr().out


def test_one_node_needs_no_exchange_and_a_forced_plan_has_them(sc, capsys):
    spark = SparkSession(sc)
    facts, names = spark.range(10**6), spark.range(10).withColumn("name", F.lit("x"))
    query = facts.join(names, "id").groupBy("name").count()
    assert "Exchange" not in explained(query, capsys)
    spark.conf.set(FORCED, 4)
    assert explained(query, capsys).count("to Exchange hash") == 3
    assert "to Exchange broadcast" in explained(facts.join(F.broadcast(names), "id"), capsys)
    by_key = facts.join(names, "id").groupBy("id").count()
    assert explained(by_key, capsys).count("to Exchange hash") == 2


def test_a_filter_on_partition_folders_reads_only_those(spark, tmp_path):
    spark.range(9).withColumn("k", F.col("id") % 3).write.partitionBy("k").parquet(tmp_path / "t")
    df = spark.read.parquet(tmp_path / "t")
    assert df.count() == 9
    for path in (tmp_path / "t" / "k=2").glob("*.parquet"):
        path.write_bytes(b"ruined")
    assert df.filter("k < 2 AND id > 0").count() == 5


@pytest.fixture
def cluster(start):
    small = {"spark.sql.adaptive.advisoryPartitionSizeInBytes": "256k"}
    return SparkSession(start(small, "local-cluster[3,1,1024]"))


def test_sizes_seen_at_an_exchange_choose_a_broadcast_or_split_a_hot_key(cluster):
    facts = cluster.range(400_000).selectExpr("if(id % 2 = 0, 7, id % 1000) AS k", "id AS v")
    keys = cluster.range(200_000).selectExpr("id AS k", "id * 2 AS w")
    expected = sum(2 * (7 if n % 2 == 0 else n % 1000) for n in range(400_000))
    joined = facts.join(keys, "k")
    assert joined.agg(F.sum("w")).first()[0] == expected
    cluster.conf.set("spark.sql.autoBroadcastJoinThreshold", -1)
    assert joined.agg(F.sum("w")).first()[0] == expected
    hot = joined.filter("k = 7 OR v < w - w").rdd.glom().map(len).collect()
    assert sum(size > 0 for size in hot) > 1


def test_a_cached_frame_and_its_exchanges_survive_a_node(cluster):
    totals = cluster.range(600_000).groupBy((F.col("id") % 50_000).alias("k")).count().cache()
    assert totals.agg(F.sum("count")).first()[0] == 600_000
    kill_node(totals.rdd.map(lambda _: node_pid()).first())
    assert totals.orderBy("k").tail(1) == [(49_999, 12)]
    assert totals.agg(F.sum("count")).first()[0] == 600_000


def test_a_function_that_loops_in_python_gets_a_process_for_each_core(start, capsys):
    spark = SparkSession(start())
    rows = spark.range(50_000).withColumn("text", F.col("id").cast("string"))
    joined = rows.join(spark.range(10).withColumnRenamed("id", "other"), F.expr("id % 10 = other"))
    for source in rows, joined:
        for function, is_spread in (F.soundex, True), (F.upper, False):
            greatest = source.agg(F.max(function("text")))
            greatest.explain()
            assert ("Exchange" in capsys.readouterr().out) == is_spread
            assert greatest.collect() == [("9999",)]
