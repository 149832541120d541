"""Queries with a bound on their error or their time, against their exact answers."""

import pytest

from rayrdd.errors import AnalysisException, IllegalArgumentException, PySparkNotImplementedError
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F
from support import RAYRDD, ROOT, run

BOUND = "ERROR WITHIN 20% AT CONFIDENCE 99.9%"
TRIPS = """SELECT id, if(id < 12, 'Moss', concat('city', id % 3)) AS city, int(id % 10) AS stop,
    exp(randn(1) / 2) AS km, CAST(5 + 50 * rand(2) AS DECIMAL(8, 2)) AS fare,
    if(id % 4 = 0, NULL, id % 100) AS tip, if(id = 777, 1e12, exp(2 * randn(3))) AS fine
    FROM range(0, 40000, 1, 2)"""


@pytest.fixture
def spark(start, tmp_path):
    spark = SparkSession(start({"spark.sql.warehouse.dir": str(tmp_path)}))
    spark.sql(TRIPS).write.saveAsTable("trips")
    spark.sql("CREATE SAMPLE by_city ON trips STRATIFIED BY (city) FRACTION 0.3 SEED 1")
    stops = [(stop, "east" if stop < 4 else "west") for stop in range(9)]
    spark.createDataFrame(stops, "stop int, side string").createTempView("stops")
    return spark


def decision(spark, query):
    return spark.sql(f"EXPLAIN {query}").collect()[0][0].partition("== Physical")[0]


def compared(spark, query, bound=BOUND):
    """(low, estimate, high, truth) for each aggregate of each group. The rest must be equal."""
    exact, estimated = spark.sql(query), spark.sql(f"{query} {bound}")
    bounded = [name for name in exact.columns if f"{name}_low" in estimated.columns]
    keys = [name for name in exact.columns if name not in bounded]
    truths, rows = (
        {tuple(row[key] for key in keys): row for row in frame.collect()}
        for frame in (exact, estimated)
    )
    assert rows.keys() == truths.keys(), query
    assert set(exact.dtypes) <= set(estimated.dtypes)
    found = []
    for group, row in rows.items():
        for name in bounded:
            figures = row[f"{name}_low"], row[name], row[f"{name}_high"], truths[group][name]
            found += zip(*figures) if isinstance(row[name], list) else [figures]
    return found


def check_estimated(spark, query):
    figures = compared(spark, query)
    assert any(low < high for low, _, high, _ in figures), decision(spark, f"{query} {BOUND}")
    for low, estimate, high, truth in figures:
        assert low <= estimate <= high, query
        assert low <= truth <= high or truth == pytest.approx(low), query
        assert max(estimate - low, high - estimate) <= abs(estimate) / 5, query


def check_exact(spark, query, reason, bound=BOUND):
    for low, estimate, high, truth in compared(spark, query, bound):
        assert low == estimate == high == pytest.approx(truth), query
    told = decision(spark, f"{query} {bound}")
    assert "runs exactly" in told
    assert reason in told, query


@pytest.mark.parametrize("partitions", [None, 3])
def test_estimates_hold_the_truth(spark, partitions):
    if partitions:
        spark.conf.set("spark.rayrdd.sql.forcePartitions", partitions)
        spark.sql("REFRESH SAMPLE by_city")
    for query in (
        "SELECT city, count(*), sum(km), avg(fare), median(km) FROM trips GROUP BY city",
        "SELECT side, sum(tip), count(tip) FROM trips JOIN stops USING (stop) GROUP BY side",
    ):
        check_estimated(spark, query)


def test_shapes_that_are_estimated(spark):
    for query in (
        "SELECT avg(tip), count_if(km > 1), sum(fare) FILTER (WHERE stop < 5) FROM trips",
        "SELECT percentile(km, array(0.25, 0.75)), percentile_approx(fare, 0.9), "
        "percentile_disc(0.2) WITHIN GROUP (ORDER BY tip DESC) FROM trips WHERE city <> 'Moss'",
        "SELECT round(avg(km), 2), -2 * count(*), sum(fare) / sum(km) FROM trips",
        "SELECT upper(city) c, avg(km) FROM trips WHERE city < 'city2' AND km > 0.5 GROUP BY c",
        "SELECT city, sum(km) s FROM trips GROUP BY 1 HAVING count(*) > 50 ORDER BY s DESC LIMIT 3",
        "SELECT side, avg(km) FROM stops s RIGHT JOIN trips t ON s.stop = t.stop GROUP BY side",
        "SELECT count(*) FROM stops s, trips t WHERE s.stop = t.stop AND side = 'west'",
        "SELECT stop, avg(km) FROM trips WHERE stop IN (SELECT stop FROM stops) GROUP BY stop",
        "WITH far AS (SELECT km * 2 AS d FROM trips WHERE km > 1) SELECT sum(d) FROM far",
        # One row is nearly all of this sum, and the others have a heavy tail too.
        "SELECT sum(fine), avg(fine) FROM trips",
    ):
        check_estimated(spark, query)


def test_a_rare_group_is_kept_whole(spark):
    query = "SELECT count(*), sum(fare), median(km), avg(tip) FROM trips WHERE city = 'Moss'"
    assert all(len(set(figures)) == 1 for figures in compared(spark, query))
    assert "estimated from the sample `default`.`by_city`" in decision(spark, f"{query} {BOUND}")
    spark.sql("CREATE OR REPLACE SAMPLE by_city ON trips FRACTION 0.02 SEED 1")
    check_estimated(spark, "SELECT avg(km) FROM trips")
    check_exact(spark, "SELECT city, avg(km) FROM trips GROUP BY city", "will not do")


def test_what_a_sample_cannot_answer_runs_exactly(spark):
    spark.sql("CREATE TEMP VIEW twice AS SELECT * FROM stops UNION ALL SELECT 3, 'north'")
    for query, reason in {
        "SELECT avg(km), max(km) FROM trips": "aggregate max",
        "SELECT count(DISTINCT stop) FROM trips": "DISTINCT",
        "SELECT sum(km) - sum(fare) FROM trips": "`-`",
        "SELECT count(*) FROM stops": "no table that it groups has a sample",
        "SELECT id % 2, count(*) FROM trips GROUP BY 1": "all the values of `id`",
        "SELECT city, count(*) FROM trips GROUP BY ROLLUP (city)": "ROLLUP",
        "SELECT count(*), avg(km) FROM trips WHERE id = 20001": "will not do",
        "SELECT avg(if(id = 20001, 100, 1)) FROM trips": "too alike",
        "SELECT sum(pow(fine, -2)) FROM trips": "uneven",
        "SELECT percentile(km, 1) FROM trips": "too few rows",
        "SELECT stop, count(*) FROM trips WHERE stop > 0 OR id = 20000 GROUP BY 1": "will not do",
        "SELECT stop, count(*) FROM trips GROUP BY 1 HAVING count(*) >= 4000": "HAVING",
        "SELECT count(*) FROM trips JOIN twice USING (stop)": "several rows",
        "SELECT count(*) FROM trips t, stops s WHERE EXISTS (SELECT 1 FROM range(99) "
        "WHERE id % 10 = t.stop AND id DIV 10 = s.stop)": "several rows",
        "SELECT count(*) FROM stops LEFT JOIN trips USING (stop)": "outer join",
        "SELECT count(*) FROM trips a JOIN trips b USING (id)": "twice",
        "SELECT avg(n) FROM (SELECT count(*) n FROM trips GROUP BY stop)": "another grouping",
        "SELECT count(_metadata.file_name) FROM trips": "lacks a column",
    }.items():
        check_exact(spark, query, reason)
    check_exact(spark, "SELECT avg(km) FROM trips", "at its largest size", "ERROR WITHIN 0.1%")


def test_groups_from_several_large_dimensions(spark):
    """The table has too many values of either key to list, and the two have 1.6 billion pairs."""
    spark.sql("CREATE TEMP VIEW riders AS SELECT id rider, id % 2 club FROM range(40000)")
    spark.sql("CREATE TEMP VIEW cars AS SELECT id car, id % 3 make FROM range(40000)")
    star = "FROM trips JOIN riders ON rider = id JOIN cars ON car = id DIV 2"
    check_estimated(spark, f"SELECT club, make, avg(fare) {star} WHERE club <> make GROUP BY ALL")
    query = f"EXPLAIN SELECT rider, car, avg(fare) {star} GROUP BY ALL {BOUND}"
    assert "too many combinations" in spark.sql(query).collect()[0][0]


def test_few_rows_are_not_believed_where_an_outlier_may_hide_among_larger_values(spark):
    """One row is most of the odd half's sum, but no outlier of the table, and so not favoured."""
    spark.sql(
        """CREATE TEMP VIEW mixed AS SELECT id % 2 AS half, CASE WHEN id % 2 = 0 THEN 2e4
        WHEN id = 1001 THEN 1e4 ELSE rand(1) END AS x FROM range(0, 2000, 1, 2)"""
    )
    spark.sql("CREATE SAMPLE few ON mixed FRACTION 0.1 SEED 1")
    for query in "avg(x) FROM mixed WHERE half = 1", "sum(x) FILTER (WHERE half = 1) FROM mixed":
        check_exact(spark, f"SELECT {query}", "uneven", "ERROR WITHIN 30%")


def test_a_tighter_bound_reads_more_and_no_bound_reads_all(spark):
    query = "SELECT avg(km) AS km FROM trips"
    assert "size 1 of" in decision(spark, f"{query} ERROR WITHIN 10%")
    assert "size 2 of" in decision(spark, f"{query} ERROR WITHIN 1.5%")
    assert decision(spark, query) == ""
    assert spark.sql("SELECT count(*) FROM trips").collect() == [(40_000,)]


def test_time_bounds(spark):
    query = "SELECT city, count(*), avg(km) FROM trips GROUP BY city"
    check_exact(spark, query, "there is time", "WITHIN 10 MINUTES")
    hurried = "WITHIN 0.000001 SECONDS AT CONFIDENCE 99.9%"
    figures = compared(spark, query, hurried)
    assert sum(low < truth < high for low, _, high, truth in figures) == 6
    few = f"SELECT count(*), coalesce(sum(km), 0) FROM trips WHERE id BETWEEN 100 AND 130 {hurried}"
    (row,) = spark.sql(few).collect()
    assert [figure is None for figure in row] == [False, True, True] * 2


def test_dataframes(spark, capsys):
    means = spark.table("trips").filter("stop < 8").groupBy("city").agg(F.avg("km").alias("km"))
    estimated = means.approximate(0.1)
    assert estimated.columns == ["city", "km", "km_low", "km_high"]
    query = "SELECT city, avg(km) km FROM trips WHERE stop < 8 GROUP BY city ERROR WITHIN 10%"
    rows = sorted(estimated.collect())
    assert [one[1:] for one in sorted(spark.sql(query).collect())] == [
        pytest.approx(one[1:]) for one in rows
    ]
    assert estimated.join(estimated.toDF("city", *"abc"), "city").filter("b < km").count() == 3
    assert estimated.cache().filter("km_low < km_high").count() == 3
    assert means.approximate(seconds=600).schema == estimated.schema
    means.approximate(0.1, confidence=0.9).explain("analyze")
    assert "AT CONFIDENCE 90%: estimated from" in capsys.readouterr().out
    for wrong in {}, {"error": 5}, {"error": 0.1, "seconds": 1}, {"seconds": 1, "confidence": 95}:
        with pytest.raises(IllegalArgumentException):
            means.approximate(**wrong)
    with pytest.raises(AnalysisException, match="km_low"):
        means.withColumn("km_low", F.lit(0)).approximate(0.1)
    with pytest.raises(PySparkNotImplementedError, match="stream"):
        spark.readStream.format("rate").load().groupBy().count().approximate(0.1)


def test_the_example():
    printed = run(*RAYRDD, "submit", ROOT / "examples/approximate_fares.py").stdout
    assert "estimated from the sample" in printed
    assert "runs exactly" in printed


def test_intervals_hold_over_many_samples(spark):
    """Each stratum is drawn by itself, so these are 200 trials. The benchmarks run more."""
    spark.sql(
        """CREATE TABLE trials AS SELECT id % 200 AS trial, rand(1) AS uniform,
        exp(randn(2)) AS skewed, pow(rand(3), -1 / 1.2) AS heavy FROM range(0, 600000, 1, 2)"""
    )
    spark.sql("CREATE SAMPLE each ON trials STRATIFIED BY (trial) FRACTION 0.25 SEED 1")
    names = ["uniform", "skewed", "heavy"]
    items = ["count(*)", *(f"{f}({name})" for f in ("sum", "avg", "median") for name in names)]
    query = f"SELECT trial, {', '.join(items)} FROM trials GROUP BY trial"
    figures = compared(spark, query, "ERROR WITHIN 25% AT CONFIDENCE 95%")
    assert all(low < high for low, _, high, _ in figures)
    held = [low <= truth <= high for low, _, high, truth in figures]
    assert min(sum(held[at :: len(items)]) for at in range(len(items))) >= 0.93 * 200
