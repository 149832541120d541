"""A stream of many small batches, whose memory and checkpoint must not grow.

    python scripts/benchmarks/soak.py [BATCHES]

Each batch is a file, which is deleted once it is read, into a windowed aggregate with a watermark.
"""

import json
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F

_ROWS, _KEYS, _SAMPLES = 200, 50, 10
#: How much the second half of the run may add. The first fills the job page's bounded history.
_MEMORY_GROWTH, _DISK_GROWTH = 1.1, 1.5


def land(inbox, number):
    rows = ({"second": 100 + number, "key": row % _KEYS} for row in range(_ROWS))
    (inbox / ".draft").write_text("\n".join(map(json.dumps, rows)))
    (inbox / ".draft").rename(inbox / f"{number}.json")


def measure(folder):
    """The megabytes of the driver and of Ray's processes, and the folder's kilobytes and files."""
    driver = psutil.Process()
    others = sum(one.memory_full_info().uss for one in driver.children(recursive=True))
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    return driver.memory_full_info().uss >> 20, others >> 20, sum(sizes) >> 10, len(sizes)


def soak(spark, folder, batches):
    (inbox := folder / "inbox").mkdir()
    samples, counted, done, started = [], [0], threading.Event(), time.monotonic()

    def take(rows, batch):
        counted[0] += sum(row["count"] for row in rows.collect())
        if (batch + 1) % (batches // _SAMPLES) == 0:
            samples.append(measure(folder))
            print(batch + 1, round(time.monotonic() - started), *samples[-1], sep="\t", flush=True)
        land(inbox, batch + 1) if batch + 1 < batches else done.set()

    print("batches\tseconds\tdriver MB\tRay MB\tdisk KB\tfiles")
    land(inbox, 0)
    rows = spark.readStream.schema("second long, key int").json(inbox, cleanSource="delete")
    timed = rows.withColumn("at", F.timestamp_seconds("second")).withWatermark("at", "2 seconds")
    counts = timed.groupBy(F.window("at", "1 second"), "key").count()
    query = counts.writeStream.foreachBatch(take).start(checkpointLocation=folder / "checkpoint")
    while not done.is_set():
        query.awaitTermination(1)
    query.processAllAvailable()
    query.stop()
    assert counted[0] == _ROWS * (batches - 3), "all but the last three windows are closed"
    middle, last = samples[_SAMPLES // 2 - 1], samples[_SAMPLES - 1]
    limits = (_MEMORY_GROWTH, _MEMORY_GROWTH, _DISK_GROWTH, _DISK_GROWTH)
    assert all(new <= limit * old for new, old, limit in zip(last, middle, limits)), "it grew"


if __name__ == "__main__":
    with (
        SparkSession.builder.master("local[2]").getOrCreate() as session,
        tempfile.TemporaryDirectory() as scratch,
    ):
        soak(session, Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5000)
