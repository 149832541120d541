"""Delta tables in SQL and in the catalog."""

import deltalake
import pyarrow as pa
import pytest

from rayrdd.delta import DeltaTable
from rayrdd.errors import AnalysisException, PySparkException, PySparkNotImplementedError
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F


@pytest.fixture
def spark(start, tmp_path):
    return SparkSession(
        start({"spark.sql.session.timeZone": "Asia/Kolkata", "spark.sql.warehouse.dir": tmp_path})
    )


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "It's #1 of 100%")


@pytest.fixture(params=["path", "managed"])
def name(request, spark, path):
    name = f"delta.`{path}`" if request.param == "path" else "pay"
    columns = "id INT NOT NULL, team STRING, n LONG"
    spark.sql(f"CREATE TABLE {name} ({columns}) USING delta PARTITIONED BY (team)")
    spark.sql(f"INSERT INTO {name} VALUES (1, 'a', 10), (2, 'a', 20), (3, 'b', 30)")
    return name


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def test_rows_are_changed(spark, name):
    update = f"UPDATE {name} t SET t.n = n + :more WHERE team = :team AND id > 1"
    assert rows(spark.sql(update, {"more": 1, "team": "a"})) == [(1,)]
    gone = spark.range(3, 9)
    assert rows(spark.sql(f"DELETE FROM {name} WHERE id IN (TABLE {{gone}})", gone=gone)) == [(1,)]
    spark.sql(f"INSERT INTO {name} PARTITION (team = 'c') (id) VALUES (4), (5)")
    merged = spark.sql(f"""
        MERGE INTO {name} AS t
        USING (VALUES (1, 'z', 5), (2, 'a', 0), (6, 'c', 6), (7, 'c', -7)) s(id, team, n)
        ON t.id = s.id
        WHEN MATCHED AND s.n = 0 THEN DELETE
        WHEN MATCHED THEN UPDATE SET *
        WHEN NOT MATCHED AND n > 0 THEN INSERT *
        WHEN NOT MATCHED BY TARGET THEN INSERT (n, id) VALUES (-s.n, s.id)
        WHEN NOT MATCHED BY SOURCE AND id = 4 THEN UPDATE SET n = CASE WHEN id > 0 THEN 44 END
    """)
    assert rows(merged) == [(5, 2, 1, 2)]
    expected = [(1, "z", 5), (4, "c", 44), (5, "c", None), (6, "c", 6), (7, None, 7)]
    assert rows(spark.table(name)) == expected
    location = spark.sql(f"DESCRIBE DETAIL {name}").first().location.removeprefix("file:")
    assert pa.table(deltalake.DeltaTable(location).scan()).num_rows == 5
    history = spark.sql(f"DESCRIBE HISTORY {name} LIMIT 4").collect()
    assert [one.operation for one in history] == ["MERGE", "WRITE", "DELETE", "UPDATE"]
    with pytest.raises(PySparkException, match="not null"):
        spark.sql(f"INSERT INTO {name} (team) VALUES ('a')")


def test_overwrites_replace_only_what_they_name(spark, path):
    name = f"delta.`{path}`"
    spark.sql(
        f"CREATE TABLE {name} USING delta PARTITIONED BY (k) AS SELECT id % 3 k, id FROM range(6)"
    )
    spark.sql(f"INSERT OVERWRITE {name} PARTITION (k = ?) VALUES (9)", [0])
    spark.sql(f"INSERT INTO {name} REPLACE WHERE id < 2 VALUES (1, -1)")
    spark.sql("SELECT 55L id, 2L k").writeTo(name).overwrite(F.col("id") > 50)
    assert rows(spark.table(name)) == [(0, 9), (1, -1), (1, 4), (2, 2), (2, 5), (2, 55)]
    spark.sql("SELECT 7L id, 2L k").writeTo(name).overwritePartitions()
    assert rows(spark.table(name)) == [(0, 9), (1, -1), (1, 4), (2, 7)]
    spark.read.table(name).where("k = 0").write.insertInto(name, overwrite=True)
    assert rows(spark.table(name)) == [(0, 9)]
    spark.sql(f"CREATE OR REPLACE TABLE {name} USING delta AS SELECT 'new' AS word")
    assert rows(spark.table(name)) == [("new",)]
    assert spark.sql(f"SELECT * FROM {name} VERSION AS OF 0").count() == 6


def test_time_travel_and_vacuum(spark, name):
    spark.sql(f"DELETE FROM {name}")
    made = spark.sql(f"DESCRIBE HISTORY {name}").selectExpr("string(timestamp)").collect()[1][0]
    for past in (
        spark.sql(f"SELECT * FROM {name} VERSION AS OF 1"),
        spark.sql(f"SELECT old.* FROM {name} FOR SYSTEM_TIME AS OF :made AS old", {"made": made}),
        spark.read.option("versionAsOf", 1).table(name),
    ):
        assert past.count() == 3
    with pytest.raises(AnalysisException, match="EARLIER_THAN_COMMIT"):
        spark.sql(f"SELECT * FROM {name} TIMESTAMP AS OF current_timestamp() - INTERVAL 1 DAY")
    spark.sql("SET spark.databricks.delta.retentionDurationCheck.enabled = false")
    spark.sql(f"VACUUM {name} RETAIN 0 HOURS")
    with pytest.raises(PySparkException, match=r"\.parquet"):
        past.collect()


def test_a_table_of_the_catalog_follows_its_log(spark, tmp_path):
    one = spark.sql("SELECT 1 AS id, 'a' AS k")
    one.write.saveAsTable("t", "delta", "append", partitionBy="k")
    one.write.saveAsTable("t", "delta", "ignore")
    with pytest.raises(AnalysisException, match="exists already"):
        one.write.saveAsTable("t", "delta")
    spark.sql("CACHE TABLE t")
    one.write.saveAsTable("t", mode="append")
    assert spark.table("t").count() == 2
    one.withColumn("more", F.lit(2)).write.saveAsTable("t", "delta", "overwrite", mergeSchema=True)
    columns = [(one.name, one.isPartition) for one in spark.catalog.listColumns("t")]
    assert columns == [("id", False), ("k", True), ("more", False)]
    spark.sql("ALTER TABLE t RENAME TO u")
    DeltaTable.forName(spark, "u").update(set={"id": "u.more + 1"})
    spark.sql(f"CREATE TABLE outside USING delta LOCATION '{tmp_path}/u'")
    assert rows(spark.table("outside")) == [(3, "a", 2)]
    with pytest.raises(AnalysisException, match="DIFFERENT_SCHEMA"):
        spark.sql(f"CREATE TABLE wrong (id INT) USING delta LOCATION '{tmp_path}/u'")
    spark.sql("DROP TABLE outside")
    assert spark.catalog.tableExists(f"delta.`{tmp_path}/u`")
    spark.sql("DROP TABLE u")
    assert not spark.catalog.tableExists(f"delta.`{tmp_path}/u`")


def test_plain_files_and_delta_tables_are_not_mixed(spark, path, tmp_path):
    one = spark.range(1)
    one.write.save(path, "delta")
    one.write.saveAsTable("plain")
    for mistake, complaint in {
        lambda: spark.read.parquet(path): "is a Delta table",
        lambda: one.write.parquet(path, "append"): "is a Delta table",
        lambda: one.write.save(tmp_path / "plain", "delta", "append"): "no Delta log",
        lambda: one.write.saveAsTable("plain", "delta", "overwrite"): "not a Delta table",
        lambda: one.write.option("path", path).parquet(tmp_path / "other"): "given both",
        lambda: spark.sql("DELETE FROM plain"): "DELETE needs a Delta table",
        lambda: spark.sql("SELECT * FROM plain VERSION AS OF 0"): "TIME_TRAVEL",
        lambda: spark.read.option("versionAsOf", 0).table("plain"): "TIME_TRAVEL",
    }.items():
        with pytest.raises(AnalysisException, match=complaint):
            mistake()
    assert spark.read.option("pathGlobFilter", "*.csv").table("plain").count() == 0
    for statement, feature in {
        "OPTIMIZE {}": "OPTIMIZE",
        "RESTORE TABLE {} TO VERSION AS OF 0": "RESTORE",
        "VACUUM {} DRY RUN": "DRY RUN",
        "TRUNCATE TABLE {}": "TRUNCATE",
        "ALTER TABLE {} ADD COLUMN more INT": "ALTER TABLE",
        "ALTER TABLE {} SET TBLPROPERTIES (delta.appendOnly = true)": "properties",
        "CREATE TABLE remote (id INT) USING delta LOCATION 'ftp://127.0.0.1:1/t'": "on ftp",
        "INSERT INTO plain REPLACE WHERE id = 0 VALUES (0)": "by a condition",
    }.items():
        with pytest.raises(PySparkNotImplementedError, match=feature):
            spark.sql(statement.format(f"delta.`{path}`"))
