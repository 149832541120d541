"""Workers and nodes are killed for real. Tallies show that only lost work runs again."""

import os
import random
import time
from collections import Counter
from dataclasses import dataclass
from operator import add

import pytest
import ray

from feed import Feed
from rayrdd import RDD, BarrierTaskContext, StorageLevel, TaskContext
from rayrdd.errors import PythonException, SparkRuntimeException
from rayrdd.ml.recommendation import ALS
from rayrdd.sql import SparkSession
from rayrdd.streaming import StreamingContext
from support import cached_partitions, kill_node, kill_worker, node_pid, partition, wait_until

ROWS, WIDTH = 24_000, 6
ONCE_EACH = Counter(range(WIDTH))


@pytest.fixture
def cluster(start):
    """Three nodes, started anew if the last test killed one."""
    sc = start({"spark.locality.wait": "60s"}, "local-cluster[3,1,1024]")
    sc.range(3, numSlices=3).count()
    return sc


def rows(sc):
    """Large enough that no block is small enough to travel inside a message."""
    return sc.range(ROWS, numSlices=WIDTH).map(lambda n: (n % 600, f"{n:0200}"))


def checksum(pairs):
    return pairs.map(lambda pair: int(pair[1])).sum()


TOTAL = sum(range(ROWS))


def dying(rdd, tally, how, at):
    """Kills the worker or the node in the middle of partition `at`, once."""

    def step(index, records):
        for count, record in enumerate(records):
            if count == 50 and index == at and tally.first_time("death"):
                tally.note("death", index)
                time.sleep(0.3)  # The driver must have heard of this node's earlier tasks.
                kill_worker() if how == "worker" else kill_node(node_pid())
            yield record

    return rdd.mapPartitionsWithIndex(step, preservesPartitioning=True)


def kill_and_await_the_news(node):
    def alive():
        return sum(one["Alive"] for one in ray.nodes())

    before = alive()
    kill_node(node)
    wait_until(lambda: alive() < before)
    time.sleep(0.6)  # The scheduler looks twice a second.


def held_by_victim(tally, label, how):
    """The partitions whose first run of `label` was on the node that was killed."""
    ((_, node, _),) = tally.entries("death")
    return Counter(tally.on_node(label, node) if how == "node" else ())


@pytest.mark.parametrize("how", ["worker", "node"])
def test_death_during_a_map(cluster, tally, how):
    seen = cluster.accumulator(0)
    counted = rows(cluster).filter(lambda _: seen.add(1) or True)
    assert checksum(dying(tally.through(counted, "map"), tally, how, at=4)) == TOTAL
    assert tally.runs("map") == ONCE_EACH + Counter([4])
    assert seen.value == ROWS


@pytest.mark.parametrize("how", ["worker", "node"])
def test_death_during_a_shuffle(cluster, tally, how):
    seen = cluster.accumulator(0)
    mapped = tally.through(rows(cluster).filter(lambda _: seen.add(1) or True), "map")
    reduced = tally.through(mapped.partitionBy(WIDTH), "reduce")
    assert checksum(dying(reduced, tally, how, at=5)) == TOTAL
    lost = held_by_victim(tally, "map", how)
    assert (tally.runs("map") - ONCE_EACH) <= lost
    assert len(lost) < WIDTH
    assert tally.runs("reduce")[0] == 1
    assert tally.runs("reduce")[5] >= 2
    assert seen.value == ROWS


@pytest.mark.parametrize("how", ["worker", "node"])
def test_death_during_a_cached_iteration(cluster, tally, how):
    cached = tally.through(rows(cluster), "make").cache()
    for turn in range(4):
        assert checksum(dying(cached, tally, how, at=2) if turn == 1 else cached) == TOTAL
    assert tally.runs("make") == ONCE_EACH + held_by_victim(tally, "make", how)


@pytest.mark.parametrize("how", ["worker", "node"])
def test_death_during_a_write(cluster, tally, tmp_path, how):
    out = tmp_path / "results" / "out"
    dying(tally.through(rows(cluster), "write"), tally, how, at=4).values().saveAsTextFile(out)
    assert tally.runs("write") == ONCE_EACH + Counter([4])
    assert os.listdir(out.parent) == ["out"]
    assert len(os.listdir(out)) == WIDTH + 1
    assert cluster.textFile(out).map(int).collect() == list(range(ROWS))


def test_recovery_reaches_back_through_several_shuffles(cluster, tally):
    rdd = rows(cluster)
    for level in range(3):
        rdd = tally.through(rdd, f"level{level}").map(lambda pair: (pair[0] + 1, pair[1]))
        rdd = rdd.partitionBy(WIDTH)
    assert checksum(rdd) == TOTAL
    labels = [f"level{level}" for level in range(3)]
    nodes = set.intersection(*({node for _, node, _ in tally.entries(label)} for label in labels))
    victim = nodes.pop()
    lost = [Counter(tally.on_node(label, victim)) for label in labels]
    kill_and_await_the_news(victim)
    assert checksum(rdd) == TOTAL
    assert [tally.runs(label) - ONCE_EACH for label in labels] == lost


def random_keys(sc):
    return rows(sc).map(lambda pair: (random.randrange(600), pair[1]))


@pytest.mark.parametrize("reducers", [WIDTH, 700], ids=["direct", "merged"])
def test_random_keys_lose_and_repeat_no_row(cluster, tally, reducers):
    seen = cluster.accumulator(0)
    shuffled = random_keys(cluster).partitionBy(reducers).coalesce(WIDTH).cache()
    counted = shuffled.filter(lambda _: seen.add(1) or True)
    values = dying(counted, tally, "node", at=4).repartition(3).values()
    assert sorted(values.map(int).collect()) == list(range(ROWS))
    assert seen.value == ROWS
    assert checksum(shuffled) == TOTAL


def test_an_iterator_fails_rather_than_mix_two_random_shuffles(cluster, tally):
    records = tally.through(random_keys(cluster), "map").partitionBy(WIDTH).toLocalIterator()
    next(records)
    kill_and_await_the_news(tally.entries("map")[0][1])
    with pytest.raises(SparkRuntimeException, match="not deterministic"):
        list(records)


def test_an_iterator_goes_on_after_a_loss(cluster, tally):
    @dataclass
    class Boxed:
        value: str

    boxed = tally.through(rows(cluster), "map").mapValues(Boxed)
    records = boxed.groupByKey().flatMapValues(lambda g: [b.value for b in g]).toLocalIterator()
    first = next(records)
    kill_and_await_the_news(tally.entries("map")[0][1])
    assert sum(int(value) for _, value in [first, *records]) == TOTAL


@pytest.mark.parametrize("level", ["MEMORY_ONLY_2", "DISK_ONLY_2", "localCheckpoint"])
def test_replicas_survive_one_node_after_another(cluster, tally, level):
    kept = tally.through(rows(cluster), "make")
    kept.localCheckpoint() if level == "localCheckpoint" else kept.persist(
        getattr(StorageLevel, level)
    )
    assert checksum(kept) == TOTAL
    for victim in list({node for _, node, _ in tally.entries("make")})[:2]:
        kill_and_await_the_news(victim)
        assert checksum(kept) == TOTAL
    assert tally.runs("make") == ONCE_EACH


def test_tasks_go_to_the_node_that_holds_their_input(cluster, tally):
    cached = tally.through(rows(cluster), "make").persist(StorageLevel.DISK_ONLY)
    cached.count()
    cluster.runJob(tally.through(cached, "read"), lambda _: [], [5, 3, 1, 0, 2, 4])
    places = [{entry[:2] for entry in tally.entries(label)} for label in ("make", "read")]
    assert places[0] == places[1]
    assert checksum(cached.coalesce(1)) == TOTAL  # This one has to read other nodes' files.
    assert (tally.runs("make"), cached_partitions(cached)[0]) == (ONCE_EACH, WIDTH)


def test_a_published_rdd_needs_a_path_to_survive_a_node(cluster, tally, tmp_path):
    tally.through(rows(cluster), "backed").publish("backed", tmp_path / "backing")
    tally.through(rows(cluster), "bare").publish("bare")
    opened_before = cluster.sharedRDD("backed")
    kill_and_await_the_news(tally.entries("bare")[0][1])
    assert checksum(opened_before) == checksum(cluster.sharedRDD("backed")) == TOTAL
    assert tally.runs("backed") == ONCE_EACH
    with pytest.raises(PythonException, match="published without a path"):
        checksum(cluster.sharedRDD("bare"))


def test_a_barrier_stage_is_retried_as_a_whole(cluster, tally):
    def together(index, _):
        tally.note("task", index)
        context = BarrierTaskContext.get()
        context.barrier()
        if index == 1 and tally.first_time("death"):
            kill_worker()
        yield context.allGather(str(context.attemptNumber()))

    gathered = cluster.range(3, numSlices=3).barrier().mapPartitionsWithIndex(together).collect()
    assert gathered == [["1", "1", "1"]] * 3
    assert tally.runs("task") == {0: 2, 1: 2, 2: 2}


def test_a_barrier_stage_that_has_lost_its_seats_fails(cluster, tally):
    upstream = dying(rows(cluster), tally, "node", at=0).repartition(3)
    with pytest.raises(SparkRuntimeException, match="needs 3 tasks at once"):
        upstream.barrier().mapPartitions(list).count()
    assert cluster.range(3).count() == 3


def test_a_cluster_retries_exceptions_by_default(cluster, tally):
    with pytest.raises(PythonException, match="on all 4 attempts"):
        tally.through(cluster.range(1, numSlices=1), "try").map(lambda n: 1 / n).count()
    assert tally.total("try") == 4


def test_losing_every_node_is_an_error(cluster):
    with pytest.raises(SparkRuntimeException, match=r"Every node|crashed"):
        cluster.range(3, numSlices=3).foreach(lambda _: kill_node(node_pid()))


@pytest.mark.parametrize(
    ("conf", "master", "tries"),
    [({}, "local[2]", 1), ({}, "local[2,3]", 3), ({"spark.task.maxFailures": 2}, "local[2]", 2)],
)
def test_max_failures(start, tally, conf, master, tries):
    sc = start(conf, master)
    last_try = sc.range(1).map(lambda _: 1 / (TaskContext.get().attemptNumber() == tries - 1))
    assert last_try.sum() == 1
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        tally.through(sc.range(1, numSlices=1), "try").map(lambda n: 1 / n).count()
    assert tally.total("try") == tries


def test_a_crash_is_retried_locally_and_then_reported(sc, tally):
    assert checksum(dying(rows(sc), tally, "worker", at=1)) == TOTAL
    with pytest.raises(SparkRuntimeException, match=r"crashed or was killed.*all 4 attempts"):
        sc.range(1).foreach(lambda _: os._exit(1))


def test_a_crash_among_tiny_tasks_blames_no_other(start, tally):
    sc = start()
    seen = sc.accumulator(0)

    def step(number):
        seen.add(1)
        return kill_worker() if number == 300 and tally.first_time("death") else number

    assert sc.range(600, numSlices=600).map(step).collect() == list(range(600))
    assert seen.value == 600


def test_after_running_out_of_memory_tasks_run_alone(sc, tally, tmp_path):
    def needs_the_whole_node(_):
        mine = tmp_path / f"running-{partition()}"
        mine.touch()
        time.sleep(0.3)
        has_company = len(list(tmp_path.glob("running-*"))) > 1
        mine.unlink()
        if has_company:
            tally.note("oom", partition())
            raise MemoryError
        return 1

    assert sc.range(6, numSlices=6).map(needs_the_whole_node).sum() == 6
    assert 1 <= tally.total("oom") <= 2
    with pytest.raises(SparkRuntimeException, match="ran out of memory"):
        sc.range(1).foreach(lambda _: bytearray(1 << 50))


def test_speculation_reruns_a_straggler_and_counts_it_once(start, tally, tmp_path):
    sc = start({"spark.speculation": "true"})
    seen = sc.accumulator(0)

    def step(number):
        seen.add(1)
        if number == 2 and tally.first_time("straggle"):
            tally.note("straggler", number)
            time.sleep(600)
        return number

    sc.range(8, numSlices=8).map(step).saveAsTextFile(tmp_path / "out")
    assert sc.textFile(tmp_path / "out").map(int).reduce(add) == 28
    assert (seen.value, tally.total("straggler")) == (8, 1)
    wait_until(lambda: not os.path.exists(f"/proc/{tally.entries('straggler')[0][2]}/cwd"))


def test_a_stream_loses_no_line_and_no_state_with_a_node(cluster, tally, tmp_path):
    def update(new, old):
        if old and new and tally.first_time("node"):
            kill_node(node_pid())
        return (old or []) + new

    sizes = []
    ssc = StreamingContext(cluster, 0.2)
    ssc.checkpoint(tmp_path / "checkpoint")
    with Feed() as feed:
        pairs = ssc.socketTextStream(*feed.address).map(lambda line: (int(line) % 600, line))
        state = pairs.updateStateByKey(update).flatMapValues(list)
        state.foreachRDD(lambda rdd: sizes.append((rdd.count(), checksum(rdd))))
        ssc.start()
        try:
            for end in (ROWS // 2, ROWS):
                feed.send("".join(f"{n:0200}\n" for n in range(end - ROWS // 2, end)).encode())
                wait_until(lambda end=end: (end, sum(range(end))) in sizes, 90)
        finally:
            ssc.stop(stopSparkContext=False)
    assert sizes[-1] == (ROWS, TOTAL)
    assert not tally.first_time("node")


def test_als_gives_the_same_factors_after_losing_a_node(cluster, tally, monkeypatch):
    ratings = SparkSession(cluster).range(150_000, numPartitions=3)
    ratings = ratings.selectExpr("id % 9001 AS user", "id % 3001 AS item", "id % 5 AS rating")
    als = ALS(rank=4, maxIter=12, seed=1)
    wanted = als.fit(ratings).userFactors.collect()
    tally.through(cluster.range(3, numSlices=3), "probe").count()
    cut = RDD.localCheckpoint

    def cut_and_lose_a_node(rdd):
        cut(rdd)
        rdd.count()
        if tally.first_time("node"):
            kill_node(tally.entries("probe")[0][1])

    # The loss comes when the lineage has just been cut, which is when recovery has least to go on.
    monkeypatch.setattr(RDD, "localCheckpoint", cut_and_lose_a_node)
    assert als.fit(ratings).userFactors.collect() == wanted
    assert not tally.first_time("node")
