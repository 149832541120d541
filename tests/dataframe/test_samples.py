"""Samples in the catalog and on disk, and what happens when their tables change."""

import json
import os
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rayrdd.errors import AnalysisException, PySparkException, PySparkNotImplementedError
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F
from support import RAYRDD, ROOT, run, write_script

ROWS = "SELECT id, int(id % 2) AS kind, id % 97 + 1 AS amount FROM range(4000)"


@pytest.fixture
def house(tmp_path):
    return tmp_path / "house"


@pytest.fixture
def spark(start, house):
    return SparkSession(start({"spark.sql.warehouse.dir": str(house)}))


def counted(spark, table):
    return spark.sql(f"SELECT count(*) FROM {table} ERROR WITHIN 30%").collect()[0]


def is_estimated(spark, table):
    _, low, high = counted(spark, table)
    return low < high


def statuses(spark, clause=""):
    return {row.sampleName: row.status for row in spark.sql(f"SHOW SAMPLES {clause}").collect()}


def folders(house):
    return sorted((house / ".rayrdd/samples").iterdir())


def test_statements(spark, house):
    spark.sql("CREATE DATABASE shop")
    spark.sql(f"CREATE TABLE shop.sales AS {ROWS}")
    spark.sql("CREATE SAMPLE shop.few ON shop.sales STRATIFIED BY (KIND) FRACTION 0.25 SEED 3")
    first = counted(spark, "shop.sales")
    (row,) = spark.sql("SHOW SAMPLES IN shop LIKE 'f*'").collect()
    assert row[:5] == ("shop", "few", "sales", ["kind"], 0.25)
    assert row[5:] == (pytest.approx(1000, rel=0.1), 4000, "current", False)
    assert statuses(spark) == {}
    spark.sql("CREATE SAMPLE IF NOT EXISTS shop.few ON TABLE shop.sales")
    spark.sql("REFRESH SAMPLE shop.few")
    assert counted(spark, "shop.sales") == first
    for mistake, complaint in {
        "CREATE SAMPLE shop.few ON shop.sales": "exists already",
        "CREATE SAMPLE s ON nowhere": "no table",
        "CREATE SAMPLE s ON shop.sales STRATIFIED BY (nothing)": "not among the columns",
        "CREATE SAMPLE `../s` ON shop.sales": "only letters",
        "REFRESH SAMPLE s": "no sample s",
        "DROP SAMPLE s": "no sample s",
    }.items():
        with pytest.raises(AnalysisException, match=complaint):
            spark.sql(mistake)
    assert len(folders(house)) == 1
    spark.sql("DROP SAMPLE shop.few")
    spark.sql("DROP SAMPLE IF EXISTS shop.few")
    assert (folders(house), counted(spark, "shop.sales")) == ([], (4000,) * 3)
    spark.sql("CREATE SAMPLE elsewhere ON shop.sales")
    spark.sql("DROP DATABASE shop CASCADE")
    assert (folders(house), statuses(spark)) == ([], {})


@pytest.mark.parametrize("storage", ["USING csv PARTITIONED BY (kind)", "USING delta"])
def test_a_changed_table_is_not_estimated_until_a_refresh(spark, house, storage, caplog):
    spark.sql(f"CREATE TABLE sales {storage} AS {ROWS}")
    spark.sql("CREATE SAMPLE few ON sales")
    query = spark.sql("SELECT count(*) FROM sales ERROR WITHIN 30%")
    assert is_estimated(spark, "sales")
    spark.sql("INSERT INTO sales (id, kind, amount) VALUES (1, 1, 1)")
    assert (query.collect(), statuses(spark)) == ([(4001,) * 3], {"few": "stale"})
    assert "is stale" in caplog.text
    spark.sql(ROWS).limit(3000).write.mode("overwrite").saveAsTable("sales")
    assert counted(spark, "sales") == (3000,) * 3
    spark.sql("REFRESH SAMPLE few")
    assert is_estimated(spark, "sales")
    spark.sql("DROP TABLE sales")
    assert (folders(house), statuses(spark)) == ([], {})


def test_a_sample_follows_a_renamed_table_and_notices_other_programs(spark, tmp_path):
    path = tmp_path / "amounts.parquet"
    pq.write_table(pa.table({"amount": range(4000)}), path)
    spark.sql("CREATE TABLE sales USING parquet LOCATION :path", {"path": str(path)})
    spark.sql("CREATE SAMPLE few ON sales")
    spark.sql("ALTER TABLE sales RENAME TO old")
    spark.sql(f"CREATE TABLE sales AS {ROWS}")
    assert (is_estimated(spark, "old"), is_estimated(spark, "sales")) == (True, False)
    pq.write_table(pa.table({"amount": range(1, 4001)}), path)
    assert not is_estimated(spark, "old")


def test_samples_of_views(spark, house, tmp_path):
    spark.sql(ROWS).write.parquet(path := str(tmp_path / "files"))
    local = spark.createDataFrame(spark.sql(ROWS).toArrow())
    for frame in local, spark.read.parquet(path):
        frame.createOrReplaceTempView("sales")
        assert not is_estimated(spark, "sales")
        spark.sql("CREATE OR REPLACE SAMPLE few ON sales")
        count, low, high = frame.groupBy().count().approximate(0.3).collect()[0]
        assert low < count < high
    spark.sql("ALTER VIEW sales RENAME TO bought")
    assert (is_estimated(spark, "bought"), len(folders(house))) == (True, 1)
    assert statuses(spark.newSession()) == {}
    spark.catalog.dropTempView("bought")
    assert (folders(house), statuses(spark)) == ([], {})

    for kind in "TEMP VIEW drawn", "VIEW lasting":
        view = f"CREATE OR REPLACE {kind} AS SELECT rand(1) x FROM parquet.`{path}` WHERE id > "
        name = kind.split()[-1]
        spark.sql(f"{view} 5")
        spark.sql(f"CREATE SAMPLE {name} ON {name}")
        assert is_estimated(spark, name)
        spark.sql(f"{view} 6")
        assert not is_estimated(spark, name)
    spark.stop()
    assert len(folders(house)) == 1


def test_rows_whose_changes_cannot_be_seen_are_refused(spark, house):
    spark.sql("CREATE TEMP VIEW ages AS SELECT current_date() AS day")
    with pytest.raises(PySparkNotImplementedError, match="depend on the time"):
        spark.sql("CREATE SAMPLE few ON ages")
    spark.sql("CREATE TEMP VIEW dice AS SELECT rand() AS x FROM range(9)")
    with pytest.raises(AnalysisException, match="other rows at each mention"):
        spark.sql("CREATE SAMPLE few ON dice")
    assert folders(house) == []


def test_tiny_tables_and_every_type(spark):
    spark.sql(
        """CREATE TEMP VIEW odd AS SELECT id, id AS again, NULL AS nothing, array(id) AS ids,
        map(1, id) AS pairs, timestamp'2024-05-01 10:00:00' AS at, date'2024-05-01' AS day,
        INTERVAL 1 DAY AS wait, x'00' AS raw, if(id = 0, double('nan'), id) AS x,
        nullif(id % 2, 1) AS `it's` FROM range(5)"""
    )
    spark.sql("CREATE TEMP VIEW none AS SELECT * FROM range(0)")
    spark.sql("CREATE SAMPLE odd ON odd STRATIFIED BY (`it's`, at)")
    spark.sql("CREATE SAMPLE none ON none")
    query = "SELECT `it's`, at, day, wait, raw, sum(again) s, count(ids) c FROM odd GROUP BY ALL"
    estimated = spark.sql(f"{query} ORDER BY 1 ERROR WITHIN 1%")
    rows = estimated.drop("s", "s_high", "c", "c_low").collect()
    assert rows == spark.sql(f"{query} ORDER BY 1").collect()
    assert "estimated from" in spark.sql(f"EXPLAIN {query} ERROR WITHIN 1%").collect()[0][0]
    assert (
        str(spark.sql("SELECT avg(x) FROM odd ERROR WITHIN 1%").collect()[0][:])
        == "(nan, nan, nan)"
    )
    assert counted(spark, "none") == (0, 0, 0)


def test_a_refresh_that_fails_or_is_killed_leaves_the_old_sample(spark, house, tmp_path):
    spark.sql(f"CREATE TABLE sales AS {ROWS}")
    spark.sql("CREATE SAMPLE few ON sales")
    before = counted(spark, "sales"), folders(house)
    spark.sql("CREATE VIEW broken AS SELECT 1 / (id - 3999) AS x FROM sales")
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.sql("CREATE OR REPLACE SAMPLE few ON broken")
    assert (counted(spark, "sales"), folders(house)) == before
    script = write_script(
        tmp_path / "killed.py",
        """
        import os, sys
        from rayrdd.sql import SparkSession

        def die_before_the_commit(event, arguments):
            if event == "open" and str(arguments[0]).endswith("catalog.json.new"):
                os.kill(os.getpid(), 9)

        spark = SparkSession.builder.getOrCreate()
        print(*spark.sql("SELECT count(*) FROM sales ERROR WITHIN 30%").first(), flush=True)
        sys.addaudithook(die_before_the_commit)
        spark.sql("REFRESH SAMPLE few")
        """,
    )
    later = run(
        *RAYRDD, "submit", "--conf", f"spark.sql.warehouse.dir={house}", script, check=False
    )
    assert tuple(map(int, later.stdout.split())) == before[0] == counted(spark, "sales")
    assert len(folders(house)) == 2
    spark.sql("DROP VIEW broken")
    assert folders(house) == before[1]


def test_a_sample_that_goes_while_a_query_reads_it_is_passed_over(spark, house):
    spark.sql(f"CREATE TABLE sales AS {ROWS}")
    spark.sql("CREATE SAMPLE few ON sales")
    (folder,) = folders(house)

    @F.udf("int")
    def dropping(kind):
        shutil.rmtree(folder, ignore_errors=True)
        return kind

    # The keys of a joined table are checked between the opening of a sample and its reading.
    kinds = spark.range(2).select(dropping("id").alias("kind"))
    count = spark.table("sales").join(kinds, "kind").groupBy().count()
    assert count.approximate(0.3).collect() == [(4000,) * 3]


def test_a_sample_of_version_1_opens(spark, house):
    shutil.copytree(ROOT / "tests/stored/samples-1", house)
    # A checkout does not keep the time at which the table's file was written.
    os.utime(next((house / "sales").glob("part-*")), (0, 0))
    query = "SELECT kind, count(*) FROM sales GROUP BY kind ORDER BY kind ERROR WITHIN 30%"
    assert spark.sql(query).collect() == [("rare", 5, 5, 5), ("usual", 985, 846, 1123)]

    (folder,) = folders(house)
    (folder / "strata.parquet").unlink()
    assert (statuses(spark), counted(spark, "sales")) == ({"few": "unreadable"}, (1005,) * 3)


def test_a_sample_of_a_later_version_is_left_alone(spark, house):
    shutil.copytree(ROOT / "tests/stored/samples-1", house)
    (folder,) = folders(house)
    (folder / "sample.json").write_text(json.dumps({"version": 2}))
    spark.sql("CREATE TABLE other (a INT)")
    told = spark.sql("EXPLAIN SELECT count(*) FROM sales ERROR WITHIN 30%").collect()[0][0]
    assert ("format version 2" in told, folders(house)) == (True, [folder])
