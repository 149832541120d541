"""Streams of log files, under either engine. Each job looks for the batch that takes one second,
and reports its best rate in a batch that took little more.
"""

import hashlib
import json
import os
import queue
import statistics
import sys
import time
from operator import add
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.streaming import StreamingContext

master, folder, scale = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3])

COMPARED_LINES = int(200_000 * scale)
SMALL_LINES = 100
SMALL_BATCHES = 5
LARGE_BATCHES = 6
MOST_LINES = int(10_000_000 * scale)
MOST_GROWTH = 20
MOST_SECONDS = 1.2

corpus = (folder / "corpus").read_bytes()
corpus_lines = corpus.splitlines(keepends=True)
spark = (
    SparkSession.builder.master(master)
    .config("spark.ui.showConsoleProgress", "false")
    .config("spark.log.level", "ERROR")
    .config("spark.driver.memory", "2g")
    .getOrCreate()
)
cores = spark.sparkContext.defaultParallelism
spark.conf.set("spark.sql.shuffle.partitions", cores)


def write(path, lines):
    whole, rest = divmod(lines, len(corpus_lines))
    with open(path, "wb") as file:
        file.writelines([corpus] * whole + [b"".join(corpus_lines[:rest])])
        os.fsync(file.fileno())  # Or the system would write it out during later batches.


def user_and_bytes(line):
    fields = line.split(" ")
    return fields[2], int(fields[3])


class DStreams:
    """A batch's time runs from its closing to the end of its output."""

    @staticmethod
    def grep(lines):
        return lines.filter(lambda line: "ERROR" in line).count()

    @staticmethod
    def word_count(lines):
        return lines.flatMap(lambda line: line.split(" ")).map(lambda w: (w, 1)).reduceByKey(add)

    @staticmethod
    def window(lines):
        return lines.map(user_and_bytes).reduceByKeyAndWindow(add, None, 5, 1)

    def __init__(self, job, inbox):
        self._inbox, self._results, self._has_files = inbox, queue.Queue(), False
        self._context = StreamingContext(spark.sparkContext, 1)
        lines = self._context.textFileStream(str(inbox))
        lines.foreachRDD(lambda rdd: setattr(self, "_has_files", rdd.getNumPartitions() > 0))
        getattr(self, job)(lines).foreachRDD(lambda closed, rdd: self._output(closed, rdd))
        self._context.start()

    def _output(self, closed, rdd):
        rows = rdd.collect()
        if self._has_files:
            self._results.put((time.time() - closed.timestamp(), rows))

    def batch(self, name, lines):
        drafts = [self._inbox / f".{name}-{part}" for part in range(cores)]
        for draft in drafts:
            write(draft, lines // cores)
        # Well inside an interval, so that one batch gets all of the files.
        while not 0.1 < time.time() % 1 < 0.9:
            time.sleep(0.02)
        for draft in drafts:
            os.utime(draft)
            draft.rename(self._inbox / draft.name[1:])
        return self._results.get(timeout=120)

    def stop(self):
        self._context.stop(stopSparkContext=False)


class Structured:
    """A batch's time is that of its trigger, with the listing and the checkpoint."""

    @staticmethod
    def grep(lines):
        return lines.where(F.col("value").contains("ERROR")), "append"

    @staticmethod
    def word_count(lines):
        words = lines.select(F.explode(F.split("value", " ")).alias("word"))
        return words.groupBy("word").count(), "update"

    @staticmethod
    def window(lines):
        fields = F.split("value", " ")
        events = lines.select(
            fields[0].cast("timestamp").alias("time"),
            fields[2].alias("user"),
            fields[3].cast("int").alias("bytes"),
        )
        grouped = events.withWatermark("time", "1 hour").groupBy(
            F.window("time", "20 seconds"), "user"
        )
        return grouped.sum("bytes"), "update"

    def __init__(self, job, inbox):
        self._inbox, self._rows = inbox, []
        result, mode = getattr(self, job)(spark.readStream.text(str(inbox)))
        self._counts = mode == "append"
        writer = result.writeStream.outputMode(mode).foreachBatch(self._output)
        self._query = writer.option("checkpointLocation", f"{inbox}-checkpoint").start()

    def _output(self, frame, _):
        self._rows += [frame.count()] if self._counts else frame.collect()

    def batch(self, name, lines):
        write(draft := self._inbox / f".{name}", lines)
        self._rows = []
        draft.rename(self._inbox / name)
        while not self._rows:
            self._query.processAllAvailable()
        self._query.processAllAvailable()
        *_, last = (one for one in self._query.recentProgress if one["numInputRows"])
        return last["durationMs"]["triggerExecution"] / 1000, self._rows

    def stop(self):
        self._query.stop()


def small_batch_seconds(stream, name, count):
    return statistics.median(stream.batch(f"{name}{n}", SMALL_LINES)[0] for n in range(count))


def measure(stream):
    _, rows = stream.batch("compared", COMPARED_LINES)
    answer = hashlib.sha256("\n".join(sorted(map(repr, rows))).encode()).hexdigest()
    # A batch's time is taken to be a small one's, and as much again for every line.
    fixed = min(small_batch_seconds(stream, "early", 2), 0.8)
    lines, runs = COMPARED_LINES, []
    for number in range(LARGE_BATCHES):
        seconds, _ = stream.batch(f"large{number}", lines)
        runs.append((lines, seconds))
        growth = (1 - fixed) / max(seconds - fixed, 1 / MOST_GROWTH)
        lines = min(max(int(lines * growth), SMALL_LINES), MOST_LINES)
    in_time = [run for run in runs if run[1] <= MOST_SECONDS] or [min(runs, key=lambda r: r[1])]
    lines, seconds = max(in_time, key=lambda run: run[0] / run[1])
    # Last, so that a JVM has had time to compile.
    small = small_batch_seconds(stream, "small", SMALL_BATCHES)
    return {"answer": [len(rows), answer], "small": small, "lines": lines, "seconds": seconds}


for request in sys.stdin:
    kind, job = request.split()
    (inbox := folder / f"{os.getpid()}-{kind}-{job}").mkdir()
    stream = {"dstreams": DStreams, "structured": Structured}[kind](job, inbox)
    result = measure(stream)
    stream.stop()
    for file in inbox.iterdir():
        file.unlink()
    print(json.dumps(result), flush=True)
spark.stop()
