"""DStreams while they run. Unless a test says otherwise, its batches are those of PySpark."""

import contextlib
import sys
import threading
from collections import Counter
from operator import add, sub

import pytest

from feed import Feed
from rayrdd import SparkContext
from rayrdd.errors import IllegalArgumentException, PySparkRuntimeError, StreamingQueryException
from rayrdd.streaming import StreamingContext, StreamingListener
from support import api, run, wait_until, write_script

TICK = 0.02


@pytest.fixture(scope="module")
def sc():
    with SparkContext("local[2]", "dstreams") as context:
        yield context


@pytest.fixture
def ssc(sc):
    yield (context := StreamingContext(sc, TICK))
    context.stop(stopSparkContext=False)


@pytest.fixture
def feed():
    with Feed() as server:
        yield server


def collected(stream):
    batches = []
    stream.foreachRDD(lambda rdd: batches.append(rdd.collect()))
    return batches


def records(batches):
    return [record for batch in list(batches) for record in batch]


def first_batches(ssc, count, /, **streams):
    """Runs `count` ticks, and gives each stream's sorted batches."""
    found = {name: collected(stream) for name, stream in streams.items()}
    last = ssc.queueStream([[]] * (count - 1) + [["stop"]])
    last.foreachRDD(lambda rdd: rdd.count() and ssc.stop(stopSparkContext=False))
    ssc.start()
    assert ssc.awaitTerminationOrTimeout(120)
    return {name: [sorted(batch) for batch in batches] for name, batches in found.items()}


def test_transformations_apply_to_each_batch(ssc):
    words = ssc.queueStream([["a", "b", "a"], ["b"]])
    pairs, others = words.map(lambda w: (w, 1)), ssc.queueStream([[("a", "x"), ("c", "y")]])
    assert first_batches(
        ssc,
        3,
        count=words.count(),
        by_value=words.countByValue(),
        reduced=words.filter(lambda w: w == "a").flatMap(lambda w: [w, w]).reduce(add),
        grouped=pairs.groupByKey().mapValues(list),
        combined=pairs.combineByKey(str, lambda text, n: f"{text}{n}", add),
        joined=pairs.reduceByKey(add).fullOuterJoin(others),
        union=words.union(ssc.queueStream([["p"], ["q"]], oneAtATime=False, default=["r"])),
        sizes=words.repartition(3).glom().count(),
        several=ssc.transform([words, words], lambda rdds: rdds[0].zip(rdds[1])),
        none=words.transform(lambda rdd: None).map(str),
    ) == {
        "count": [[3], [1], [0]],
        "by_value": [[("a", 2), ("b", 1)], [("b", 1)], []],
        "reduced": [["aaaa"], [], []],
        "grouped": [[("a", [1, 1]), ("b", [1])], [("b", [1])], []],
        "combined": [[("a", "11"), ("b", "1")], [("b", "1")], []],
        "joined": [[("a", (2, "x")), ("b", (1, None)), ("c", (None, "y"))], [("b", (1, None))], []],
        "union": [["a", "a", "b", "p", "q"], ["b", "r"], ["r"]],
        "sizes": [[3], [3], [3]],
        "several": [[("a", "a"), ("a", "a"), ("b", "b")], [("b", "b")], []],
        "none": [],
    }


def test_windows_and_state(ssc, tmp_path):
    ssc.checkpoint(tmp_path)
    words = ssc.queueStream([["a", "b", "a"], ["b"]])
    pairs = words.map(lambda word: (word, 1))
    assert first_batches(
        ssc,
        4,
        count=words.countByWindow(2 * TICK, TICK),
        by_value=words.countByValueAndWindow(2 * TICK, TICK),
        sparse=words.window(TICK, 2 * TICK),
        grouped=pairs.groupByKeyAndWindow(4 * TICK, 4 * TICK).mapValues(list),
        state=pairs.updateStateByKey(
            lambda new, old: None if old == 2 else sum(new) + (old or 0), initialRDD=[("z", 5)]
        ),
    ) == {
        "count": [[3], [4], [1], []],
        "by_value": [[("a", 2), ("b", 1)], [("a", 2), ("b", 2)], [("b", 1)], []],
        "sparse": [["b"], []],
        "grouped": [[("a", [1, 1]), ("b", [1, 1])]],
        "state": [[("a", 2), ("b", 1), ("z", 5)], [("b", 2), ("z", 5)], [("z", 5)], [("z", 5)]],
    }


@pytest.mark.parametrize(("length", "slide"), [(5, 1), (11, 2)])
def test_an_inverse_function_changes_no_window(ssc, length, slide):
    """PySpark would keep the keys that have left, and lose count of those that it filters out."""
    batches = [[(key, n) for key in range(6) if n % (2 * key + 1) == 0] for n in range(24)]
    pairs, expected = ssc.queueStream(batches), []
    for end in range(slide, 25, slide):
        totals = Counter()
        for key, n in records(batches[max(end - length, 0) : end]):
            totals[key] += n
        expected.append(sorted(pair for pair in totals.items() if pair[1] % 3 != 1))
    totals = pairs.reduceByKeyAndWindow(
        add, sub, length * TICK, slide * TICK, filterFunc=lambda pair: pair[1] % 3 != 1
    )
    assert first_batches(ssc, 24, totals=totals)["totals"] == expected


def test_lineage_cache_and_checkpoint_stay_bounded(sc, ssc, tmp_path):
    ssc.checkpoint(tmp_path)
    ones = ssc.queueStream([], default=[("n", 1)])
    state = ones.updateStateByKey(lambda new, old: sum(new) + (old or 0), 1)
    totals = state.reduceByKeyAndWindow(add, sub, 5 * TICK, numPartitions=1)
    sizes = []

    def measure(rdd):
        lineage = rdd.toDebugString().count(b"\n")
        sizes.append((lineage, len(api(sc, "storage/rdd")), len(list(tmp_path.rglob("*")))))

    totals.window(TICK, 10 * TICK).foreachRDD(measure)
    assert first_batches(ssc, 50, totals=totals)["totals"][-1] == [("n", sum(range(46, 51)))]
    assert all(late <= early for early, late in zip(sizes[2], sizes[4]))


def test_a_socket_gives_whole_lines_across_connections(ssc, feed):
    batches = collected(ssc.socketTextStream(*feed.address))
    ssc.start()
    feed.send(b"one\r\n\ntw\xc3")
    wait_until(lambda: records(batches) == ["one", ""])
    feed.send(b"\xb6\rthree\r")
    wait_until(lambda: len(records(batches)) == 3)
    feed.send(b"\nlast")
    feed.hang_up()
    feed.send(b"again\n")
    wait_until(lambda: records(batches) == ["one", "", "twö", "three", "last", "again"])


def test_a_slow_output_holds_back_the_sender_and_loses_nothing(ssc, feed):
    gate, counts = threading.Event(), []
    lines = ssc.socketTextStream(*feed.address).filter(lambda line: "x" in line)
    lines.foreachRDD(lambda rdd: gate.wait() and counts.append(rdd.count()))
    ssc.start()
    feed.connection.settimeout(1)
    megabyte, sent = (b"x" * 1023 + b"\n") * 1024, 0
    with pytest.raises(TimeoutError):
        while sent < 200 << 20:
            sent += feed.connection.send(megabyte[sent % 1024 :])
    gate.set()
    wait_until(lambda: sum(counts) == sent // 1024)


def test_a_graceful_stop_shows_all_that_was_received(ssc, feed):
    lines = ssc.socketTextStream(*feed.address)
    seen, windows = collected(lines), collected(lines.window(500 * TICK, 500 * TICK))
    ssc.start()
    assert StreamingContext.getActive() is ssc
    feed.send(b"early\n")
    wait_until(lambda: records(seen))
    ssc.stop(stopSparkContext=False, stopGraceFully=True)
    assert records(windows) == ["early"]
    assert StreamingContext.getActive() is None


def test_bad_bytes_end_the_stream_unless_they_are_to_be_replaced(ssc, feed):
    with Feed() as other:
        replaced = collected(ssc.socketTextStream(*other.address, errors="replace"))
        collected(ssc.socketTextStream(*feed.address))
        ssc.start()
        other.send(b"caf\xe9\n")
        wait_until(lambda: records(replaced) == ["caf\ufffd"])
        feed.send(b"caf\xe9\n")
        with pytest.raises(StreamingQueryException, match="not valid utf-8"):
            ssc.awaitTermination(60)


def test_an_endless_line_is_refused(ssc, feed):
    collected(ssc.socketTextStream(*feed.address))
    ssc.start()
    with contextlib.suppress(ConnectionError):
        feed.send(b"x" * (66 << 20))
    with pytest.raises(StreamingQueryException, match="a line of over 64 MB"):
        ssc.awaitTermination(60)


def test_files_are_read_once_as_they_arrive(ssc, tmp_path):
    (inbox := tmp_path / "in[1]").mkdir()
    (inbox / "before").write_text("before\n")
    (inbox / ".old").write_text("ab\n")
    lines = collected(ssc.textFileStream(inbox))
    pieces = collected(ssc.binaryRecordsStream(inbox, 3))
    ssc.start()
    (inbox / ".old").rename(inbox / "a,b")
    wait_until(lambda: records(pieces))
    with open(inbox / "a,b", "a") as file:
        file.write("cd\n")
    with pytest.raises(StreamingQueryException, match="a,b changed after"):
        ssc.awaitTermination(60)
    assert (records(lines), records(pieces)) == (["ab"], [b"ab\n"])


def test_outputs_slices_and_listeners(ssc, tmp_path, capsys):
    times, completed = [], []

    class Listener(StreamingListener):
        def onBatchCompleted(self, batchCompleted):
            completed.append(batchCompleted.batchInfo().batchTime().milliseconds())

    ssc.addStreamingListener(Listener())
    ssc.remember(TICK)
    numbers = ssc.queueStream([[1, 2, 3], [4], [5]])
    numbers.pprint(2)
    numbers.saveAsTextFiles(tmp_path / "out", "txt")
    numbers.foreachRDD(lambda time, rdd: times.append(time))
    first_batches(ssc, 3)
    rule = "-" * 43
    assert capsys.readouterr().out.startswith(f"{rule}\nTime: {times[0]}\n{rule}\n1\n2\n...\n\n")
    assert completed == [round(time.timestamp() * 1000) for time in times]
    assert ssc.sparkContext.textFile(tmp_path / f"out-{completed[1]}.txt").collect() == ["4"]
    assert [rdd.collect() for rdd in numbers.slice(times[1], times[2])] == [[4], [5]]
    with pytest.raises(ValueError, match="forgotten"):
        numbers.slice(times[0], times[2])


def test_a_failed_batch_ends_the_stream_and_is_on_the_page(sc, ssc):
    batches = collected(ssc.queueStream([[1], [0], [2]]).map(lambda n: 1 // n))
    ssc.start()
    with pytest.raises(StreamingQueryException, match="ZeroDivisionError"):
        ssc.awaitTermination(60)
    assert batches == [[1]]
    shown = api(sc, "streams")[0]
    assert (shown["status"], shown["numBatches"]) == ("FAILED", 1)
    assert "ZeroDivisionError" in shown["failureReason"]
    assert f"(map at {__file__}:" in shown["failureReason"]


def test_mistakes_are_refused(sc, ssc):
    pairs = ssc.queueStream([[(1, 1)]])
    with pytest.raises(ValueError, match="windowDuration must be a positive multiple"):
        pairs.window(1.5 * TICK)
    with pytest.raises(ValueError, match="same slide duration"):
        pairs.union(pairs.window(2 * TICK, 2 * TICK))
    with pytest.raises(IllegalArgumentException, match="No stream has an output"):
        ssc.start()
    pairs.foreachRDD(id)
    ssc.start()
    with pytest.raises(PySparkRuntimeError, match="has been started"):
        pairs.map(str)
    second = StreamingContext(sc, 1)
    second.queueStream([]).updateStateByKey(max).pprint()
    with pytest.raises(PySparkRuntimeError, match="Only one"):
        second.start()
    ssc.stop(stopSparkContext=False)
    with pytest.raises(IllegalArgumentException, match="needs a folder"):
        second.start()


def test_streaming_loads_no_query_engine(tmp_path):
    script = """
        import sys
        import rayrdd.streaming
        print(sorted({"duckdb", "pandas", "sqlglot"} & sys.modules.keys()))
    """
    assert run(sys.executable, write_script(tmp_path / "job.py", script)).stdout == "[]\n"
