"""Exactly once: checkpoints, and the file sink's log."""

import json
import shutil
from functools import reduce

import pytest
import stream_cases as cases
from stream_cases import FIRST, SECOND, land, stream

from rayrdd.errors import AnalysisException
from rayrdd.sql import DataFrame, SparkSession
from rayrdd.sql import functions as F
from support import ROOT

STORED = ROOT / "tests/stored/stream-1"
#: What the stored files have in the place of the folder that they were made in.
FOLDER = "/folder"


@pytest.fixture
def spark(start, tmp_path):
    settings = {"spark.sql.session.timeZone": "UTC", "spark.sql.warehouse.dir": tmp_path / "tables"}
    with SparkSession(start(settings)) as session:
        yield session


def write(rows, folder, out="out", checkpoint="checkpoint", **options):
    writer = rows.writeStream.option("checkpointLocation", folder / checkpoint)
    writer.trigger(availableNow=True).start(folder / out, **options).awaitTermination()


def every_operator(spark, folder):
    """The query of the stored checkpoint, which must not change."""
    a, b = stream(spark, folder / "a"), stream(spark, folder / "b")
    rows = cases.marked(a)
    totals = F.count("*"), F.avg("v"), F.round(F.stddev("v"), 6), F.median("v"), F.max_by("v", "t")
    parts = [
        cases.by_window(rows).agg(*totals),
        rows.groupBy(F.session_window("t", "6 seconds"), "k").agg(F.sum("v")),
        rows.dropDuplicatesWithinWatermark(["k"]),
        cases.within("left")(a, b),
        cases.totals("EventTimeTimeout", "append")(a, b),
        a.select(F.lit(1)).limit(12),
    ]
    return reduce(
        DataFrame.union, (one.select(F.struct("*").cast("string").alias("row")) for one in parts)
    )


def land_all(folder, numbers):
    for number in numbers:
        land(folder / "a", number, FIRST[number])
        land(folder / "b", number, SECOND[number])


def test_a_checkpoint_of_version_1_is_gone_on_from(spark, tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    for path in [tmp_path / "checkpoint/metadata", *tmp_path.glob("checkpoint/sources/*/*")]:
        path.write_text(path.read_text().replace(FOLDER, str(tmp_path)))
    land_all(tmp_path, range(4))
    write(every_operator(spark, tmp_path), tmp_path, format="text")
    found = sorted(row.value for row in spark.read.text(tmp_path / "out").collect())
    assert found == (STORED / "uninterrupted.txt").read_text().splitlines()


def test_another_checkpoint_is_refused(spark, tmp_path):
    def counts(folder="a", length="10 seconds", total=F.sum("v")):  # noqa: B008
        return (
            cases.marked(stream(spark, tmp_path / folder)).groupBy(F.window("t", length)).agg(total)
        )

    def refused(rows, reason):
        with pytest.raises(AnalysisException, match=reason):
            write(rows, tmp_path)

    land_all(tmp_path, [0])
    running = counts().writeStream.start(
        tmp_path / "out", checkpointLocation=tmp_path / "checkpoint"
    )
    refused(counts(folder="b"), "held by a running query")
    assert running.isActive
    write(counts(), tmp_path)  # The same query takes the place of its earlier run.
    assert not running.isActive
    refused(counts(folder="b"), "another query. Its sources: json files in .*/a")
    refused(counts(length="1 minute"), "another query. Its state")
    refused(counts(total=F.max("v")), r"sum\(v\).*max\(v\)")
    write(counts().filter("true"), tmp_path)

    metadata = tmp_path / "checkpoint/metadata"
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"version": 2}))
    refused(counts(), "has version 2")
    metadata.write_text('{"id":"0da70eb0-2a4a-48b6-9d99-21c5b2a1f3e4"}')
    refused(counts(), "written by Spark")


def test_only_logged_files_are_read_and_others_are_cleared(spark, tmp_path):
    land_all(tmp_path, [0, 1])
    rows, out = stream(spark, tmp_path / "a").dropna().select("k", "v"), tmp_path / "out"
    write(rows, tmp_path, format="json", partitionBy="k")
    # As after a crash between the sink's files and its log.
    (out / "_spark_metadata/1").unlink()
    (tmp_path / "checkpoint/commits/1").unlink()
    assert spark.read.json(out).count() == 5
    assert (
        spark.read.json(out / "k=a").count()
        == spark.sparkContext.textFile(out / "k=a").count()
        == 3
    )
    write(rows, tmp_path, format="json", partitionBy="k")
    on_disk = sum(len(file.read_text().splitlines()) for file in out.rglob("*.json"))
    assert spark.read.json(out).count() == on_disk == 8

    with pytest.raises(AnalysisException, match="another checkpoint"):
        write(rows, tmp_path, checkpoint="other")
    with pytest.raises(AnalysisException, match="holds other files"):
        write(rows, tmp_path, out="b")
    with pytest.raises(AnalysisException, match="written by a stream"):
        spark.range(1).write.mode("append").json(out)


@pytest.mark.parametrize("checkpoint", ["out", "out/checkpoint"])
def test_the_checkpoint_may_lie_in_the_output(spark, tmp_path, checkpoint):
    for number in range(2):
        land(tmp_path / "a", number, [(1, "a", number)])
        write(stream(spark, tmp_path / "a").select("v"), tmp_path, checkpoint=checkpoint)
    assert sorted(spark.read.parquet(tmp_path / "out").collect()) == [(0,), (1,)]


def to_table(rows, folder, name, **options):
    writer = rows.writeStream.option("checkpointLocation", folder / f"checkpoint-{name}")
    writer.trigger(availableNow=True).toTable(name, **options).awaitTermination()


def test_streams_to_and_from_tables(spark, tmp_path):
    spark.sql("CREATE TABLE copy (v BIGINT, k STRING) USING json")
    rows = stream(spark, tmp_path / "a").select("k", "v")
    for number, key in enumerate("ab"):
        land(tmp_path / "a", number, [(1, key, number), (1, None, 7)])
        to_table(rows, tmp_path, "made", format="csv", partitionBy="k", header=True, sep="|")
        (tmp_path / f"checkpoint-made/commits/{number}").unlink()
        to_table(spark.readStream.table("made").select("made.k", "V"), tmp_path, "copy")
    for name in ("made", "copy"):
        found = sorted(spark.table(name).collect(), key=tuple)
        assert found == [(0, "a"), (1, "b"), (7, None), (7, None)]
    assert spark.sql("SHOW PARTITIONS made").count() == 3

    to_table(rows, tmp_path, "versions", format="delta", path=tmp_path / "versions")
    assert spark.table("versions").count() == 4
    with pytest.raises(AnalysisException, match="another format"):
        to_table(rows, tmp_path, "copy", format="orc")
    with pytest.raises(AnalysisException, match="another set of columns"):
        to_table(rows.drop("k"), tmp_path, "copy")
    with pytest.raises(AnalysisException, match="written by a stream"):
        spark.sql("INSERT INTO copy VALUES (1, 'z')")
    with pytest.raises(AnalysisException, match="written by a stream"):
        spark.sql("INSERT INTO made VALUES (1, 'z')")


def test_a_repeated_batch_reaches_a_delta_table_once(spark, tmp_path):
    land_all(tmp_path, [0])
    for _ in range(2):
        write(stream(spark, tmp_path / "a"), tmp_path, format="delta")
        (tmp_path / "checkpoint/commits/0").unlink()
    assert spark.read.load(tmp_path / "out", "delta").count() == len(FIRST[0])


def test_logs_and_state_stay_bounded(spark, tmp_path):
    spark.conf.set("spark.sql.streaming.stateStore.minDeltasForSnapshot", 3)
    for number in range(22):
        land(tmp_path / "a", number, [(100 + 10 * number, "a", 1)])
    write(cases.by_window(cases.marked(stream(spark, tmp_path / "a"))).count(), tmp_path)

    def names(folder):
        return {path.name for path in (tmp_path / folder).iterdir()}

    assert spark.read.parquet(tmp_path / "out").count() == 20
    assert names("checkpoint/offsets") == names("checkpoint/commits") == {"21", "22"}
    assert len(names("checkpoint/state/0")) <= 5
    assert {"0", "8"}.isdisjoint(names("out/_spark_metadata"))
