"""Restarting DStreams from a checkpoint."""

import fcntl
import json
import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import add, sub
from pathlib import Path

import pytest

from feed import Feed
from rayrdd import SparkConf, SparkContext
from rayrdd.errors import PySparkRuntimeError, SparkRuntimeException, StreamingQueryException
from rayrdd.streaming import StreamingContext
from support import RAYRDD, run, wait_until, write_script

STORED = Path(__file__).parent / "stored" / "dstreams-1"
STORED_PORT = 9471
TICK = 0.1


@pytest.fixture(scope="module")
def sc():
    conf = SparkConf().set("spark.shop.password", "opensesame")
    with SparkContext("local[2]", "restarts", conf=conf) as context:
        yield context


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    if active := StreamingContext.getActive():
        active.stop(stopSparkContext=False)


def never():
    pytest.fail("The stream should have come from its checkpoint.")


def total(new, old):
    return sum(new) + (old or 0)


def saved(pattern):
    """The sorted lines of each batch's folder, in order."""
    folders = sorted(Path().glob(pattern))
    parts = ("".join(part.read_text() for part in one.glob("part-*")) for one in folders)
    return [sorted(text.splitlines()) for text in parts]


def arrive(name, text):
    Path("inbox").mkdir(exist_ok=True)
    Path("inbox/.new").write_text(text)
    os.utime("inbox/.new", (0, 0))
    Path("inbox/.new").rename(f"inbox/{name}")


def test_a_failed_batch_is_run_again_and_nothing_is_lost_or_doubled(sc):
    def setup():
        ssc = StreamingContext(sc, TICK)
        weights = sc.broadcast({"a": 1, "b": 10})
        pairs = ssc.textFileStream("inbox").map(lambda word: (word, weights.value[word]))
        pairs.updateStateByKey(total, initialRDD=sc.parallelize([("a", 100)])).saveAsTextFiles("n")
        pairs.saveAsTextFiles("each")
        pairs.foreachRDD(lambda rdd: os.path.exists("mended") or 1 / (not rdd.lookup("b")))
        return ssc

    ssc = StreamingContext.getOrCreate("checkpoint", setup)
    ssc.start()
    arrive("1", "a\n")
    wait_until(lambda: len(saved("n-*")) > 12 and saved("n-*")[-1] == ["('a', 101)"])
    arrive("2", "a\nb\n")
    with pytest.raises(StreamingQueryException, match="ZeroDivisionError"):
        ssc.awaitTermination(60)
    stored = (one.read_bytes() for one in Path("checkpoint").rglob("*") if one.is_file())
    assert not any(b"opensesame" in data or b"rayrdd.core" in data for data in stored)

    Path("mended").touch()
    arrive("3", "b\n")
    ssc = StreamingContext.getOrCreate("checkpoint", never)
    ssc.start()
    wait_until(lambda: ["('b', 10)"] in saved("each-*"))
    ssc.stop(stopSparkContext=False)
    assert saved("n-*")[-1] == ["('a', 102)", "('b', 20)"]
    assert [batch for batch in saved("each-*") if batch] == [
        ["('a', 1)"],
        ["('a', 1)", "('b', 10)"],
        ["('b', 10)"],
    ]


def test_a_killed_driver_goes_on_with_what_it_had_received(tmp_path):
    script = """
        import os, signal, sys
        from pyspark import SparkContext
        from pyspark.streaming import StreamingContext

        def show(rdd):
            if counts := sorted(rdd.collect()):
                if not os.path.exists("killed"):
                    open("killed", "w").close()
                    os.kill(os.getpid(), signal.SIGKILL)
                print(rdd.context.appName, counts)
                StreamingContext.getActive().stop()

        def setup():
            print("new", flush=True)
            ssc = StreamingContext(SparkContext("local[1]", "words"), 0.5)
            words = ssc.socketTextStream("127.0.0.1", int(sys.argv[1])).flatMap(str.split)
            words.countByValue().foreachRDD(show)
            return ssc

        ssc = StreamingContext.getOrCreate("checkpoint", setup)
        ssc.start()
        ssc.awaitTermination()
    """
    with Feed() as feed, ThreadPoolExecutor() as pool:
        command = [*RAYRDD, "submit", write_script(tmp_path / "job.py", script), feed.address[1]]
        pool.submit(feed.send, b"to be or to\n")
        first = run(*command, check=False)
        assert (first.returncode, first.stdout) == (-signal.SIGKILL, "new\n")
        assert run(*command).stdout == "words [('be', 1), ('or', 1), ('to', 2)]\n"


def stored_stream(sc, port, window=6):
    """What wrote the stored checkpoint: it was sent "N N" for each of its batches, N being the
    batch's number modulo 3, and failed in the 24th. Now it stops after one batch.
    """
    ssc = StreamingContext(sc, 0.5)
    pairs = ssc.socketTextStream("127.0.0.1", port).flatMap(str.split).map(lambda word: (word, 1))
    counts = pairs.updateStateByKey(lambda new, old: sum(new) + (old or 0), 1, [("first", 7)])
    recent = pairs.reduceByKeyAndWindow(add, sub, window * 0.5, numPartitions=1)
    counts.leftOuterJoin(recent, 1).saveAsTextFiles("counts")
    counts.foreachRDD(lambda rdd: os.path.exists("endless") or ssc.stop(stopSparkContext=False))
    return ssc


@pytest.mark.parametrize("rebuild", [True, False])
def test_a_checkpoint_of_version_1_is_opened(sc, rebuild):
    shutil.copytree(STORED, "checkpoint")
    if not rebuild and sys.version_info[:2] != (3, 11):
        with pytest.raises(SparkRuntimeException, match=r"Python 3\.11's.*rebuild=True"):
            StreamingContext.getOrCreate("checkpoint", never)
        return
    with Feed(0 if rebuild else STORED_PORT) as feed:
        setup = partial(stored_stream, sc, feed.address[1]) if rebuild else never
        ssc = StreamingContext.getOrCreate("checkpoint", setup, rebuild=rebuild)
        ssc.start()
        assert ssc.awaitTerminationOrTimeout(60)
    assert saved("counts-*") == [
        ["('0', (16, 4))", "('1', (16, 4))", "('2', (16, 4))", "('first', (7, None))"]
    ]


def test_a_checkpoint_that_does_not_fit_is_refused(sc):
    shutil.copytree(STORED, "checkpoint")
    manifest = json.loads((STORED / "dstreams.json").read_text())

    def other():
        (ssc := StreamingContext(sc, 0.5)).textFileStream("inbox").pprint()
        return ssc

    with pytest.raises(SparkRuntimeException, match=r"of a stream with.*socket"):
        StreamingContext.getOrCreate("checkpoint", other, rebuild=True).start()
    with Feed() as feed, pytest.raises(SparkRuntimeException, match="longer window"):
        longer = partial(stored_stream, sc, feed.address[1], window=60)
        StreamingContext.getOrCreate("checkpoint", longer, rebuild=True).start()
    with Feed() as feed, open(f"checkpoint/{manifest['run']}/lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        same = partial(stored_stream, sc, feed.address[1])
        with pytest.raises(SparkRuntimeException, match="another program"):
            StreamingContext.getOrCreate("checkpoint", same, rebuild=True).start()
    for change, reason in [
        ({"version": 2}, "version 2"),
        ({"python": "2.7"}, "rebuild=True"),
        ({"run": "../elsewhere"}, "damaged"),
    ]:
        Path("checkpoint/dstreams.json").write_text(json.dumps(manifest | change))
        with pytest.raises(SparkRuntimeException, match=reason):
            StreamingContext.getOrCreate("checkpoint", never)
    Path("checkpoint/dstreams.json").rename("checkpoint/checkpoint-1798899395000")
    with pytest.raises(SparkRuntimeException, match="Apache Spark"):
        StreamingContext.getOrCreate("checkpoint", never)


def test_functions_that_hold_an_rdd_need_rebuild(sc):
    def setup():
        ssc, table = StreamingContext(sc, TICK), sc.parallelize([(1, 2)])
        ssc.textFileStream("inbox").transform(lambda rdd: rdd.join(table)).foreachRDD(id)
        return ssc

    with pytest.raises(PySparkRuntimeError, match="rebuild=True"):
        StreamingContext.getOrCreate("checkpoint", setup).start()
    for _ in range(2):
        (ssc := setup()).checkpoint("checkpoint")
        ssc.start()
        ssc.stop(stopSparkContext=False, stopGraceFully=True)
    assert len(list(Path("checkpoint").glob("run-*"))) == 1
    with pytest.raises(SparkRuntimeException, match="could not be pickled"):
        StreamingContext.getOrCreate("checkpoint", never)
