"""Structured Streaming: its sources, sinks and queries, and streamed against batch answers."""

import datetime
import json
import os
import random
import socket
import threading

import pandas as pd
import pytest
from stream_cases import FIRST, land, marked, run, stream

from rayrdd.errors import (
    AnalysisException,
    IllegalArgumentException,
    PySparkNotImplementedError,
    StreamingQueryException,
)
from rayrdd.sql import SparkSession
from rayrdd.sql import datasource as api
from rayrdd.sql import functions as F
from rayrdd.sql.streaming import StreamingQueryListener
from rayrdd.sql.streaming.datasource import ReadMaxRows, SupportsTriggerAvailableNow
from support import wait_until


@pytest.fixture
def session(start):
    with SparkSession(start({"spark.sql.session.timeZone": "UTC"})) as session:
        yield session


def drained(frame, mode="append", **options):
    """Each batch's rows, sorted."""
    batches = []
    writer = frame.writeStream.foreachBatch(lambda rows, _: batches.append(rows.collect()))
    writer.outputMode(mode).trigger(availableNow=True).start(**options).awaitTermination()
    return [sorted(map(tuple, rows), key=repr) for rows in batches]


def flat(lists):
    return [item for one in lists for item in one]


def _joined(kind):
    def query(a, b):
        other = marked(b, "30 seconds").toDF("u", "j", "w")
        near = F.expr("k = j AND u BETWEEN t - INTERVAL 3 SECONDS AND t + INTERVAL 8 SECONDS")
        return marked(a, "30 seconds").join(other, near, kind)

    return query


def _summaries(a, _):
    windows = marked(a, "30 seconds").groupBy(F.window("t", "20 seconds", "10 seconds"), "k")
    spread = F.round(F.variance("v"), 6), F.round(F.regr_slope("v", F.unix_seconds("t")), 6)
    return windows.agg(*spread, F.median("v"), F.countDistinct("v"), F.count_if(F.col("v") > 2))


def _sessions(a, _):
    distinct = marked(a, "30 seconds").distinct()
    return distinct.groupBy("k", F.session_window("t", "4 seconds")).agg(F.sum("v"), F.max("t"))


@pytest.mark.parametrize(
    ("seed", "query", "width"),
    [(0, _summaries, 3), (1, _sessions, 2), (2, _joined("full"), 2), (3, _joined("semi"), None)],
)
def test_a_stream_ends_with_the_batch_answer(session, tmp_path, seed, query, width):
    spark, chance = session, random.Random(seed)
    if width:
        spark.conf.set("spark.rayrdd.sql.forcePartitions", width)
    spark.conf.set("spark.sql.streaming.stateStore.minDeltasForSnapshot", 2)
    folders = [tmp_path / "a", tmp_path / "b"]
    out = tmp_path / "out"

    def row(number):
        values = [None, 1, 2, 3, 4]
        return 100 + 15 * number + chance.randrange(30), chance.choice("abc"), chance.choice(values)

    def named(frame):
        return frame.toDF(*(f"c{at}" for at in range(len(frame.columns))))

    for number in range(4):
        for folder in folders:
            rows = [row(number) for _ in range(12)] + [(110, None, 1)] * (number == 0)
            land(folder, number, rows if number < 3 else [(10_000, str(folder), 0)])
        if number == 3 or chance.random() < 0.5:
            writer = named(query(*(stream(spark, folder) for folder in folders))).writeStream
            writer.option("checkpointLocation", tmp_path / "checkpoint").trigger(availableNow=True)
            writer.start(out).awaitTermination()
            # As after a crash between the sink's write and the commit.
            max((tmp_path / "checkpoint/commits").iterdir(), key=lambda p: int(p.name)).unlink()

    tables = [spark.read.schema("t long, k string, v int").json(folder) for folder in folders]
    tables = [one.filter("t < 10000").withColumn("t", F.timestamp_seconds("t")) for one in tables]
    wanted = sorted(named(query(*tables)).collect(), key=repr)
    assert wanted
    assert sorted(spark.read.parquet(out).collect(), key=repr) == wanted


def test_a_large_state_is_stored_by_its_changes(session, tmp_path):
    def update(first, last):
        session.range(first, last).write.mode("append").parquet(tmp_path / "in")
        counts = session.readStream.schema("id long").parquet(tmp_path / "in").groupBy("id").count()
        writer = counts.filter("count > 1").writeStream.outputMode("update").format("noop")
        query = writer.trigger(once=True).start(checkpointLocation=tmp_path / "c")
        query.awaitTermination()
        progress = query.lastProgress
        return (
            progress.numInputRows,
            progress.stateOperators[0].numRowsTotal,
            progress.sink.numOutputRows,
        )

    assert update(0, 150_000) == (150_000, 150_000, 0)
    assert update(149_998, 150_001) == (3, 150_001, 2)
    session.conf.set("spark.sql.streaming.stateStore.minDeltasForSnapshot", 2)
    assert update(150_001, 150_003) == (2, 150_003, 0)
    assert update(150_000, 150_004) == (4, 150_004, 3)
    assert sum(file.stat().st_size for file in (tmp_path / "c/state/0").glob("[1-3]-*")) < 12_000


def test_aggregates_see_batches_in_order(spark, tmp_path):
    for number in range(3):
        land(tmp_path, number, [(1, "a", number)])
    picks = stream(spark, tmp_path).groupBy("k").agg(F.first("v"), F.last("v"), F.collect_list("v"))
    assert drained(picks, "complete")[-1] == [("a", 0, 2, [0, 1, 2])]


def test_no_row_is_late_by_a_dropped_time_or_for_being_before_1970(session, tmp_path):
    for number, rows in enumerate([[(-50, "a", 1)], [(900, "b", 1)], [], [(1, "c", 1)]]):
        land(tmp_path, number, rows)
    rows = marked(stream(session, tmp_path))
    assert flat(drained(rows.select("k").distinct())) == [("a",), ("b",), ("c",)]
    assert flat(drained(rows.groupBy("t").count().select("count"))) == [(1,)]


def test_a_watermark_that_has_moved_gives_a_batch_even_if_no_group_closes(session, tmp_path):
    land(tmp_path, 0, [(100, "a", 1)])
    counts = marked(stream(session, tmp_path)).groupBy("k").count()
    assert drained(counts, "update") == [[("a", 1)], []]


def test_a_join_within_days_is_bounded_in_any_zone(session, tmp_path):
    session.conf.set("spark.sql.session.timeZone", "Europe/Oslo")
    day = 86_400
    for side, files in (
        ("a", [[(day, "a", 1)], [(9 * day, "b", 1)]]),
        ("b", [[(9 * day, "c", 1)]]),
    ):
        for number, rows in enumerate(files):
            land(tmp_path / side, number, rows)

    def query(a, b):
        pairs = marked(a).join(
            marked(b).toDF("u", "j", "w"), F.expr("k = j AND u < t + INTERVAL 2 DAYS"), "left"
        )
        return pairs.select("k", "j")

    assert [one["rows"] for one in run(session, tmp_path, "append", query)] == [[], [], ["a|None"]]


def test_each_batch_has_its_own_draws_and_one_time(session, tmp_path):
    for number in range(2):
        land(tmp_path / "in", number, [(1, "a", 1)])
    rows = stream(session, tmp_path / "in").select(F.expr("uuid()"), F.current_timestamp())
    ((first, _),), ((second, time),) = drained(rows, checkpointLocation=tmp_path / "c")
    assert first != second
    (tmp_path / "c/commits/1").unlink()
    assert drained(rows, checkpointLocation=tmp_path / "c") == [[(second, time)]]


def test_a_key_times_out_by_the_clock(session, tmp_path):
    def follow(key, frames, state):
        if state.hasTimedOut:
            yield pd.DataFrame({"k": key, "last": state.get})
            state.remove()
        else:
            state.update((max(one.t.max() for one in frames),))
            state.setTimeoutDuration(1)

    land(tmp_path, 0, [(5, "a", 1), (7, "a", 1)])
    idle = (
        stream(session, tmp_path)
        .groupBy("k")
        .applyInPandasWithState(
            follow, "k string, last timestamp", "last timestamp", "append", "ProcessingTimeTimeout"
        )
    )
    query = idle.writeStream.format("memory").queryName("idle").start()
    wait_until(lambda: query.exception() or session.table("idle").count())
    query.processAllAvailable()
    assert session.sql("SELECT k, unix_seconds(last) FROM idle").collect() == [("a", 7)]
    assert query.lastProgress.stateOperators[0].numRowsTotal == 0


def test_files_with_partitions_origins_and_cleaning(session, tmp_path):
    def put(name, text):
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def read():
        return flat(drained(rows, checkpointLocation=tmp_path / "c"))

    (tmp_path / "in").mkdir()
    reader = session.readStream.options(cleanSource="archive", sourceArchiveDir=tmp_path / "old")
    rows = reader.csv(tmp_path / "in", "day int, n int").select("*", "_metadata.file_name")
    put("day=1/x.csv", "5\n")
    assert read() == [(1, 5, "x.csv")]
    put("day=2/[y].csv", "6\n")
    assert read() == [(2, 6, "%5By%5D.csv")]
    assert [path.read_text() for path in (tmp_path / "old").rglob("*.csv")] == ["5\n"]
    put("day=1/x.csv", "7\n")
    assert read() == [(1, 7, "x.csv")]
    assert read() == []


def test_files_stay_taken_once_their_log_is_summed_up(session, tmp_path):
    def read(first, last):
        for number in range(first, last):
            land(tmp_path / "in", number, [(1, "a", number)])
        query = writer.start(checkpointLocation=tmp_path / "c")
        query.awaitTermination()
        return query.lastProgress.numInputRows

    writer = stream(session, tmp_path / "in").writeStream.format("noop").trigger(once=True)
    assert [read(0, 101), read(101, 102), read(102, 104), read(0, 0)] == [101, 1, 2, 0]
    assert len(list((tmp_path / "c/sources/0").iterdir())) == 3


def test_files_far_older_than_the_newest_taken_are_passed_over(session, tmp_path):
    def read(*hours):
        for hour in hours:
            (path := tmp_path / "in" / str(hour)).write_text(str(hour))
            os.utime(path, (3600 * hour,) * 2)
        rows = session.readStream.option("maxFileAge", "2h").text(tmp_path / "in")
        return [int(value) for (value,) in flat(drained(rows, checkpointLocation=tmp_path / "c"))]

    (tmp_path / "in").mkdir()
    assert [read(1, 5), read(2, 4), read(6, 9), read(3)] == [[1, 5], [4], [6, 9], []]


def test_each_query_has_views_of_its_own(session, tmp_path):
    both, seen = threading.Barrier(2, timeout=60), {}

    def start(name):
        def merge(rows, _):
            rows.createOrReplaceTempView("updates")
            both.wait()
            seen[name] = rows.sparkSession.sql("SELECT k, id FROM updates, known").collect()

        land(tmp_path / name, 0, [(1, name, 1)])
        writer = stream(session, tmp_path / name).writeStream.foreachBatch(merge)
        return writer.trigger(availableNow=True).start()

    session.range(1).createTempView("known")
    for query in [start("a"), start("b")]:
        query.awaitTermination()
    assert seen == {"a": [("a", 0)], "b": [("b", 0)]}
    assert not session.catalog.tableExists("updates")


def test_progress_has_offsets_as_text_and_observed_metrics(session, tmp_path):
    for number in range(2):
        land(tmp_path, number, [(1, "a", number), (1, "b", 5)])
    rows = stream(session, tmp_path)
    rows = rows.observe("seen", F.sum(rows.v).alias("total")).filter("k = 'a'").select("k")
    query = rows.writeStream.format("noop").trigger(availableNow=True).start()
    query.awaitTermination()
    first, last = query.recentProgress
    assert [one.observedMetrics["seen"].total for one in (first, last)] == [5, 6]
    assert (last.sink.numOutputRows, last.sources[0].endOffset) == (1, '{"logOffset": 1}')
    assert {"queryPlanning", "walCommit"} < last.durationMs.keys()
    plain = json.loads(last.json)
    assert plain["sources"][0]["endOffset"] == {"logOffset": 1}
    assert plain["observedMetrics"] == {"seen": {"total": 6}}


def test_a_socket_into_the_console(session, capsys):
    with socket.create_server(("127.0.0.1", 0)) as server:
        lines = session.readStream.load(
            format="socket", host="127.0.0.1", port=server.getsockname()[1]
        )
        lines.createTempView("lines")
        counts = session.sql("SELECT value, count(*) n FROM lines GROUP BY 1 ORDER BY 1")
        query = counts.writeStream.outputMode("complete").format("console").start()
        with server.accept()[0] as peer:
            peer.sendall("b\r\nå\nb\nunfinis".encode())
            wait_until(lambda: query.lastProgress and query.lastProgress.numInputRows)
            query.stop()
    rule, border = "-" * 43, "+-----+---+"
    assert capsys.readouterr().out.splitlines() == [
        *(rule, "Batch: 0", rule),
        *(border, "|value|  n|", border, "|    b|  2|", "|    å|  1|", border, ""),
    ]


def test_rates(session, tmp_path):
    steps = session.readStream.load(format="rate-micro-batch", rowsPerBatch=2, startTimestamp=5000)
    steps = steps.select(F.unix_millis("timestamp"), "value")
    assert drained(steps, checkpointLocation=tmp_path) == [[(5000, 0), (5000, 1)]]
    assert drained(steps, checkpointLocation=tmp_path) == [[(6000, 2), (6000, 3)]]

    ticks = session.readStream.format("rate").option("rowsPerSecond", 4).load().writeStream
    ticks.format("memory").queryName("ticks").trigger(processingTime="100 milliseconds").start()
    wait_until(session.table("ticks").count)
    first, second, *_ = session.table("ticks").sort("value").collect()
    assert (first.value, second.value) == (0, 1)
    assert second.timestamp - first.timestamp == datetime.timedelta(milliseconds=250)


def test_foreach_opens_and_closes_each_partition(session, tmp_path, tally):
    class Writer:
        def open(self, partition, batch):
            return batch == 0

        def process(self, row):
            tally.note("row", row.v)

        def close(self, error):
            tally.note("closed", int(error is None))

    for number in range(2):
        land(tmp_path / "in", number, [(1, "a", number + 7)])
    writer = stream(session, tmp_path / "in").writeStream.foreach(Writer())
    writer.trigger(availableNow=True).start().awaitTermination()
    assert (tally.runs("row"), tally.runs("closed")) == ({7: 1}, {1: 2})


def test_python_data_sources(session, tmp_path):
    committed = tmp_path / "committed"

    class Reader(api.DataSourceStreamReader, SupportsTriggerAvailableNow):
        def initialOffset(self):
            return {"n": 0}

        def prepareForTriggerAvailableNow(self):
            self.end = 3

        def getDefaultReadLimit(self):
            return ReadMaxRows(2)

        def latestOffset(self, start, limit):
            return {"n": min(start["n"] + limit.max_rows, self.end)}

        def partitions(self, start, end):
            return list(map(api.InputPartition, range(start["n"], end["n"])))

        def read(self, partition):
            yield (partition.value,)

    class SimpleReader(api.SimpleDataSourceStreamReader):
        def initialOffset(self):
            return {"n": 0}

        def read(self, start):
            return iter([(start["n"],)]), {"n": start["n"] + 1}

        def readBetweenOffsets(self, start, end):
            return ((n,) for n in range(start["n"], end["n"]))

    class Writer(api.DataSourceStreamWriter):
        def write(self, iterator):
            return [row.n for row in iterator]

        def commit(self, messages, batchId):
            with committed.open("a") as file:
                print(batchId, [n for one in messages for n in one], file=file)

    class Counting(api.DataSource):
        def streamReader(self, schema):
            return super().streamReader(schema) if "simple" in self.options else Reader()

        def simpleStreamReader(self, schema):
            return SimpleReader()

        def streamWriter(self, schema, overwrite):
            return Writer()

    session.dataSource.register(Counting)
    writer = session.readStream.load(None, "counting", "n int").writeStream.format("counting")
    writer.trigger(availableNow=True).start(checkpointLocation=tmp_path / "a").awaitTermination()
    assert committed.read_text() == "0 [0, 1]\n1 [2]\n"

    simple = session.readStream.load(None, "counting", "n int", simple=True)
    assert drained(simple, checkpointLocation=tmp_path / "b") == [[(0,)]]
    (tmp_path / "b/commits/0").unlink()
    assert drained(simple, checkpointLocation=tmp_path / "b") == [[(0,)], [(1,)]]


def test_a_failure_reaches_whoever_waits_or_listens(session, tmp_path):
    events = []

    class Listener(StreamingQueryListener):
        onQueryStarted = onQueryProgress = onQueryTerminated = staticmethod(events.append)

    session.streams.addListener(Listener())
    land(tmp_path, 0, [(1, "a", 1)])
    writer = stream(session, tmp_path).selectExpr("1 / v").writeStream.format("noop")
    query = writer.queryName("shares").start()
    query.processAllAvailable()
    assert session.streams.active == [session.streams.get(query.id)] == [query]
    assert query.awaitTermination(0.01) is False
    with pytest.raises(IllegalArgumentException, match="running already"):
        writer.start()
    (tmp_path / ".draft").write_text('{"v": 0}')
    (tmp_path / ".draft").rename(tmp_path / "1.json")
    for wait in (session.streams.awaitAnyTermination, query.awaitTermination):
        with pytest.raises(StreamingQueryException, match="DIVIDE_BY_ZERO"):
            wait()
    started, progressed, ended = events
    assert (started.name, progressed.progress["numInputRows"]) == ("shares", 1)
    assert ended.errorClassOnException == "DIVIDE_BY_ZERO"
    assert (query.isActive, session.streams.active) == (False, [])


def test_a_stopped_batch_is_cancelled_and_not_committed(session, tmp_path, tally):
    def write(rows, _):
        with pytest.raises(Exception, match="ancel"):
            rows.foreach(lambda _: tally.note("began", 0) or threading.Event().wait())

    land(tmp_path / "in", 0, FIRST[0][:1])
    rows = stream(session, tmp_path / "in").select("k")
    query = rows.writeStream.foreachBatch(write).start(checkpointLocation=tmp_path / "c")
    wait_until(lambda: tally.total("began"))
    query.stop()
    assert (query.exception(), query.status["message"]) == (None, "Stopped")
    assert drained(rows, checkpointLocation=tmp_path / "c") == [[("a",)]]


def test_what_is_not_for_streams_says_so(session, tmp_path):
    rows = stream(session, tmp_path / "in")
    for action in (rows.collect, rows.show, rows.cache, lambda: rows.write.json(tmp_path / "out")):
        with pytest.raises(AnalysisException, match="writeStream"):
            action()
    session.conf.set("spark.sql.repl.eagerEval.enabled", True)
    assert repr(rows) == "DataFrame[t: timestamp, k: string, v: int]"
    with pytest.raises(AnalysisException, match="checkpointLocation"):
        rows.writeStream.start(tmp_path / "out")
    with pytest.raises(AnalysisException, match="WRITE_STREAM_NOT_ALLOWED"):
        session.range(1).writeStream.start()
    with pytest.raises(PySparkNotImplementedError, match="jdbc"):
        rows.writeStream.start(format="jdbc")
    with pytest.raises(PySparkNotImplementedError, match="continuous"):
        rows.writeStream.trigger(continuous="1 second")
    with pytest.raises(IllegalArgumentException, match="schema"):
        session.readStream.json(tmp_path)
