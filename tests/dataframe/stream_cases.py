"""Streaming queries whose batch-by-batch answers were recorded from real Spark.

To record them again, run this file with PySpark's own interpreter. It rewrites `ANSWERS`.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

if __name__ == "__main__":
    from pyspark.sql import SparkSession, Window
    from pyspark.sql import functions as F
else:
    from rayrdd.sql import SparkSession, Window
    from rayrdd.sql import functions as F

ANSWERS = Path(__file__).with_name("stream_answers.json")
SCHEMA = "t timestamp, k string, v int"
#: A file for each batch, of (second, key, value).
FIRST = [
    [(1, "a", 1), (4, "b", 2), (10, "a", 3), (25, "a", 4), (4, "b", 2)],
    [(3, "a", 5), (27, "b", 6), (20, "c", 7), (None, "n", 0), (26, None, 1)],
    [(2, "b", 8), (20, "c", 9), (21, "a", 10), (45, "b", 11), (25, "a", 4), (26, None, 1)],
    [(22, "a", 12), (46, "c", 13), (33, "a", 14), (70, "b", 15)],
]
SECOND = [
    [(2, "a", 1), (12, "b", 2)],
    [(28, "a", 3), (30, "d", 4), (26, None, 5)],
    [(5, "a", 6), (47, "b", 7), (20, "c", 8)],
    [(80, "c", 9)],
]
_STATE = ("operatorName", "numRowsTotal", "numRowsUpdated", "numRowsRemoved")


def marked(rows, delay="5 seconds"):
    return rows.withWatermark("t", delay)


def by_window(rows, *spans):
    return rows.groupBy(F.window("t", "10 seconds", *spans), "k")


def other(rows):
    return marked(rows).toDF("u", "j", "w")


def within(kind):
    """Without nulls, which Spark's outer joins of streams lose, or match with one another."""
    condition = "k = j AND u >= t AND u <= t + INTERVAL 5 SECONDS"
    return lambda a, b: marked(a.dropna()).join(other(b.dropna()), F.expr(condition), kind)


def static(rows):
    return rows.sparkSession.createDataFrame([("a", "x"), ("b", "y")], "k string, label string")


def totals(timeout, mode="update"):
    def follow(key, frames, state):
        total = (state.get[0] if state.exists else 0) + sum(int(one.v.sum()) for one in frames)
        mark = -1 if timeout == "NoTimeout" else state.getCurrentWatermarkMs()
        if state.hasTimedOut or total == 16:
            state.remove()
        else:
            state.update((total,))
            if timeout == "EventTimeTimeout" and key[0] != "c":
                state.setTimeoutTimestamp(mark + 21_000)
        row = [key[0], total, state.hasTimedOut, mark]
        yield pd.DataFrame([row], columns=["k", "total", "timed_out", "mark"])

    def query(a, _):
        rows = a if timeout == "NoTimeout" else marked(a)
        result = "k string, total long, timed_out boolean, mark long"
        return rows.groupBy("k").applyInPandasWithState(follow, result, "n long", mode, timeout)

    return query


def _windows(a, _):
    return by_window(marked(a)).agg(F.count("*"), F.sum("v"))


def _sessions(a, _):
    return marked(a).groupBy(F.session_window("t", "6 seconds"), "k").agg(F.sum("v"))


def _many(a, _):
    return a.groupBy("k").agg(
        F.avg("v"),
        F.round(F.stddev("v"), 6),
        F.max_by("t", "v"),
        F.sort_array(F.collect_set("v")),
        F.sort_array(F.collect_list("v")),
        F.percentile_approx("v", 0.5),
        F.approx_count_distinct("v"),
        F.min("t"),
    )


def _twice(a, _):
    small = by_window(marked(a)).count()
    return small.groupBy(F.window("window", "20 seconds")).agg(F.sum("count"))


CASES = {
    "plain rows": ("append", lambda a, _: a.filter("v > 2").select("k", F.col("v") * 2)),
    "a filter above the watermark": ("append", lambda a, _: marked(a).filter("k = 'c'")),
    "a watermark alone": ("append", lambda a, _: marked(a)),
    "windows, append": ("append", _windows),
    "windows, update": ("update", _windows),
    "windows, complete": ("complete", _windows),
    "sliding windows": ("append", lambda a, _: by_window(marked(a), "5 seconds").count()),
    "by the time itself": ("append", lambda a, _: marked(a).groupBy("t").count()),
    "many aggregates": ("update", _many),
    "no keys": ("update", lambda a, _: a.filter("v > 7").agg(F.count("*"), F.max("v"))),
    "top two": ("complete", lambda a, _: a.groupBy("k").sum("v").sort(F.desc("sum(v)")).limit(2)),
    "windows of windows": ("append", _twice),
    "sessions, append": ("append", _sessions),
    "sessions, complete": ("complete", _sessions),
    "distinct": ("append", lambda a, _: a.select("k").distinct()),
    "duplicates by time": ("append", lambda a, _: marked(a).dropDuplicates(["t", "k"])),
    "duplicates by key": ("append", lambda a, _: marked(a).dropDuplicates(["k"])),
    "duplicates within": (
        "append",
        lambda a, _: marked(a.filter("t IS NOT NULL")).dropDuplicatesWithinWatermark(["k"]),
    ),
    "a limit": ("append", lambda a, _: a.select(F.lit(1)).limit(7)),
    "union": ("append", lambda a, b: by_window(marked(a).union(marked(b, "1 second"))).count()),
    "static join": ("append", lambda a, _: a.join(static(a), "k", "left")),
    "join without watermarks": ("append", lambda a, b: a.join(b.toDF("u", "k", "w"), "k")),
    "inner join": ("append", within("inner")),
    "left join": ("append", within("left")),
    "full join": ("append", within("full")),
    "semi join": ("append", within("semi")),
    "join on the time": ("append", lambda a, b: marked(a).join(marked(b), ["t", "k"], "right")),
    "join, then windows": (
        "append",
        lambda a, b: by_window(within("inner")(a, b).drop("u")).count(),
    ),
    "state": ("update", totals("NoTimeout")),
    "state with timeouts": ("update", totals("EventTimeTimeout")),
}

#: Queries that are only started, or refused.
STARTS = {
    "append without a watermark": ("append", lambda a, _: a.groupBy("k").count()),
    "append by another key": ("append", lambda a, _: marked(a).groupBy("k").count()),
    "append by a computed time": (
        "append",
        lambda a, _: marked(a).groupBy(F.date_trunc("hour", "t")).count(),
    ),
    "append by the window's start": (
        "append",
        lambda a, _: marked(a).groupBy(F.window("t", "1 minute").start).count(),
    ),
    "complete without an aggregate": ("complete", lambda a, _: a),
    "complete of distinct": ("complete", lambda a, _: a.distinct()),
    "sort": ("append", lambda a, _: a.sort("k")),
    "sort within partitions": ("append", lambda a, _: a.sortWithinPartitions("k")),
    "sort in update": ("update", lambda a, _: a.groupBy("k").count().sort("k")),
    "limit in update": ("update", lambda a, _: a.limit(1)),
    "offset": ("append", lambda a, _: a.offset(1)),
    "count distinct": ("update", lambda a, _: a.agg(F.countDistinct("k"))),
    "two aggregates": ("update", lambda a, _: a.groupBy("k").count().groupBy("count").count()),
    "two aggregates, complete": (
        "complete",
        lambda a, _: a.groupBy("k").count().groupBy("count").count(),
    ),
    "distinct, then aggregate": ("update", lambda a, _: a.distinct().groupBy("k").count()),
    "aggregate, then distinct": ("complete", lambda a, _: a.groupBy("k").count().distinct()),
    "a window function": (
        "append",
        lambda a, _: a.select(F.rank().over(Window.partitionBy("k").orderBy("t"))),
    ),
    "a window function, complete": (
        "complete",
        lambda a, _: a.groupBy("k").count().select(F.rank().over(Window.orderBy("count"))),
    ),
    "static on the outside": ("append", lambda a, _: static(a).join(a, "k", "left")),
    "static anti": ("append", lambda a, _: a.join(static(a), "k", "anti")),
    "static full": ("append", lambda a, _: a.join(static(a), "k", "full")),
    "static union": ("append", lambda a, _: a.select("k").union(static(a).select("k"))),
    "outer without watermarks": ("append", lambda a, b: a.join(b.select("k"), "k", "left")),
    "outer without a range": (
        "append",
        lambda a, b: marked(a).join(other(b), F.expr("k=j"), "left"),
    ),
    "semi without watermarks": ("append", lambda a, b: a.join(b, "k", "semi")),
    "anti of streams": ("append", within("anti")),
    "join in update": ("update", within("inner")),
    "outer join in update": ("update", within("left")),
    "cross join": ("append", lambda a, b: a.crossJoin(b.toDF("u", "j", "w"))),
    "intersect": ("append", lambda a, b: a.intersect(b)),
    "sessions in update": ("update", _sessions),
    "sessions without keys": (
        "append",
        lambda a, _: marked(a).groupBy(F.session_window("t", "6 seconds")).count(),
    ),
    "within no watermark": ("append", lambda a, _: a.dropDuplicatesWithinWatermark(["k"])),
    "state in another mode": ("append", totals("NoTimeout")),
    "state in append": ("append", totals("NoTimeout", "append")),
    "a watermark on text": ("append", lambda a, _: a.withWatermark("k", "1 second")),
    "a negative delay": ("append", lambda a, _: marked(a, "-1 second")),
    "a delay that is none": ("append", lambda a, _: marked(a, "soon")),
    "a delay in months": ("append", lambda a, _: marked(a, "1 month")),
    "two watermarks in a row": ("append", lambda a, _: by_window(marked(marked(a))).count()),
    "increasing ids": ("append", lambda a, _: a.select(F.monotonically_increasing_id())),
    "applyInPandas": ("append", lambda a, _: a.groupBy("k").applyInPandas(lambda x: x, SCHEMA)),
    "an unknown mode": ("sideways", lambda a, _: a),
}


def land(folder, number, rows):
    """A file that is newer than those with lower numbers."""
    path = Path(folder, f"{number}.json")
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(dict(zip("tkv", row))) + "\n" for row in rows))
    os.utime(path, (1_700_000_000 + number,) * 2)


def stream(spark, folder):
    Path(folder).mkdir(exist_ok=True)
    rows = spark.readStream.schema("t long, k string, v int").option("maxFilesPerTrigger", 1)
    return rows.json(str(folder)).withColumn("t", F.timestamp_seconds("t"))


def run(spark, folder, mode, query):
    """Each new batch's rows, and the parts of its progress that do not depend on the clock."""
    written = {}

    def keep(rows, batch):
        texts = rows.toDF(*map(str, range(len(rows.columns))))
        texts = texts.select([F.col(name).cast("string") for name in texts.columns])
        written[batch] = sorted(
            "|".join(map(str, row)).replace("1970-01-01 00:", "") for row in texts.collect()
        )

    writer = query(stream(spark, f"{folder}/a"), stream(spark, f"{folder}/b")).writeStream
    writer = writer.outputMode(mode).option("checkpointLocation", f"{folder}/checkpoint")
    running = writer.foreachBatch(keep).trigger(availableNow=True).start()
    running.awaitTermination()
    return [
        {
            "rows": written[one["batchId"]],
            "read": one["numInputRows"],
            "time": {key: text[14:23] for key, text in sorted(one["eventTime"].items())},
            "state": [[state[key] for key in _STATE] for state in one["stateOperators"]],
            "late": [state["numRowsDroppedByWatermark"] for state in one["stateOperators"]],
        }
        for one in running.recentProgress
        if one["batchId"] in written
    ]


def answer(spark, folder, name):
    for side, files in (("a", FIRST), ("b", SECOND)):
        for number, rows in enumerate(files):
            land(f"{folder}/{side}", number, rows)
    return run(spark, folder, *CASES[name])


def verdict(spark, folder, name):
    """Whether the query runs. A query of no rows does no batch, so there is one row."""
    land(f"{folder}/a", 0, FIRST[0][:1])
    try:
        run(spark, folder, *STARTS[name])
    except Exception as error:
        print(name, "->", type(error).__name__, str(error)[:200], file=sys.stderr)
        return "refused"
    return "runs"


def record():
    settings = {"spark.sql.shuffle.partitions": 1, "spark.sql.session.timeZone": "UTC"}
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    lines = []
    for ask, names in ((answer, CASES), (verdict, STARTS)):
        for name in names:
            with tempfile.TemporaryDirectory() as folder:
                lines.append(f"{json.dumps(name)}: {json.dumps(ask(spark, folder, name))}")
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record()
