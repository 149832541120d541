"""One stream into files, whose workers, nodes and driver are killed at seeded points.

Run as a script, this file is one life of the driver: streams.py FOLDER SEED LIFE. Every file of a
checkpoint or a sink gets its name by a rename, which an audit hook sees just before it happens.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import pyarrow.parquet

import kills
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F
from support import kill_node

SCHEMA = "id long, second long, gate string"
#: Where the driver dies, by the name that a file was about to get.
POINTS = {
    "/commits/": "between the sink's write and the commit",
    "/_spark_metadata/": "between the sink's files and its log",
    "/offsets/": "before the offsets were logged",
    "/out/part-": "with the sink's files staged",
    "/sources/": "before the new file was logged",
}
_KILLS_PER_LIFE = 3
_ROWS_PER_FILE = 2000
_LAST = -1


def run(seed, points):
    lives, started = -(-points // _KILLS_PER_LIFE), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        _land_files(Path(folder, "in"), random.Random(seed), 4 * lives + 2)
        killed = []
        for life in [*range(lives), _LAST]:
            command = [sys.executable, __file__, folder, str(seed), str(life)]
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=600)
            assert done.returncode == (0 if life == _LAST else -signal.SIGKILL), f"life {life}"
            print(done.stdout, end="", flush=True)
            killed += [line.split()[2] for line in done.stdout.splitlines() if "killed" in line]
    counts = ", ".join(f"{count} {what}s" for what, count in Counter(killed).items())
    assert len(killed) >= points, counts
    print(f"stream, seed {seed}: exact in {time.monotonic() - started:.0f} s; killed {counts}")


def _land_files(folder, chance, count):
    """Rows are out of order and repeated, but never late. The last one closes every window."""
    folder.mkdir()
    rows = []
    for number in range(count):
        ids = range(number * _ROWS_PER_FILE, (number + 1) * _ROWS_PER_FILE)
        new = [(n, 100 + 10 * number + chance.randrange(15), f"g{n % 300}") for n in ids]
        repeated, rows = rows[:100], new
        final = [(-1, 10**6, "last")] if number == count - 1 else []
        lines = (dict(zip(("id", "second", "gate"), row)) for row in new + repeated + final)
        (path := folder / f"{number}.json").write_text("\n".join(map(json.dumps, lines)))
        os.utime(path, (1_700_000_000 + number,) * 2)


def _totals(rows):
    timed = rows.withColumn("at", F.timestamp_seconds("second")).withWatermark("at", "20 seconds")
    windows = timed.dropDuplicates(["id", "at"]).groupBy(F.window("at", "10 seconds"), "gate")
    return windows.agg(F.count("*").alias("rows"), F.sum("id").alias("ids"))


class _Killer:
    """A worker dies during the life's first batch, a node during its second, and then it does."""

    def __init__(self, chance, point):
        self._chance, self._point = chance, point
        self._commits = 0
        self._victims = ["worker", "node"]
        self._timer = None

    def __call__(self, event, arguments):
        if event != "os.rename":
            return
        name = os.fspath(arguments[1])
        if "/commits/" in name and self._timer:
            self._timer.join()
        if self._timer and not self._victims and self._commits > 2 and self._point in name:
            print(f"killed the driver {POINTS[self._point]}", flush=True)
            os.kill(os.getpid(), signal.SIGKILL)
        if "/commits/" in name:
            self._commits += 1
        # Not in the first batch, before which the workers hold no state.
        if "/offsets/" in name and self._commits and self._victims:
            arguments = self._victims.pop(0), os.path.basename(name)
            self._timer = threading.Timer(self._chance.uniform(0, 0.15), self._kill, arguments)
            self._timer.start()

    def _kill(self, victim, batch):
        nodes = kills.worker_nodes()
        workers = [w for one in nodes for w in one.children() if w.name().startswith(kills.WORKERS)]
        # One that is running a task, if there is one.
        worker = self._chance.choice([w for w in workers if "IDLE" not in w.name()] or workers)
        kill_node(worker.ppid()) if victim == "node" else worker.kill()
        print(f"killed a {victim} in batch {batch}", flush=True)


def live(folder, seed, life):
    builder = SparkSession.builder.master("local-cluster[2,1,1024]")
    spark = builder.config("spark.log.level", "ERROR").getOrCreate()
    chance = random.Random(f"{seed} {life}")
    spark.conf.set("spark.sql.streaming.stateStore.minDeltasForSnapshot", 3)
    if chance.random() < 0.5:
        spark.conf.set("spark.rayrdd.sql.forcePartitions", chance.randint(2, 3))
    if life != _LAST:
        sys.addaudithook(_Killer(chance, list(POINTS)[(seed + life) % len(POINTS)]))
    rows = spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1).json(f"{folder}/in")
    writer = _totals(rows).writeStream.option("checkpointLocation", f"{folder}/checkpoint")
    writer.trigger(availableNow=True).start(f"{folder}/out").awaitTermination()

    wanted = _totals(spark.read.schema(SCHEMA).json(f"{folder}/in")).filter("gate != 'last'")
    wanted, found = sorted(wanted.collect()), sorted(spark.read.parquet(f"{folder}/out").collect())
    assert found == wanted, f"{len(found)} rows, where the batch query has {len(wanted)}"
    # Nothing is left over for a reader that ignores the log.
    files = Path(folder, "out").rglob("*.parquet")
    assert sum(pyarrow.parquet.read_metadata(one).num_rows for one in files) == len(wanted)


if __name__ == "__main__":
    live(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
