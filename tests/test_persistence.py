import gc
import glob
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from operator import add

import psutil
import pytest

from rayrdd import SparkFiles, StorageLevel
from rayrdd.errors import (
    IllegalArgumentException,
    SparkRuntimeException,
    UnsupportedOperationException,
)
from rayrdd_storage.batches import batches
from rayrdd_storage.sizes import total_size
from support import cached_partitions, wait_until

FOUR_MEGABYTES = {"spark.rayrdd.cache.memory": "4200k"}


def megabytes(sc, tally, label, count):
    """An RDD with one megabyte in each partition."""
    blobs = sc.range(count, numSlices=count).map(lambda n: random.Random(n).randbytes(1 << 20))
    return tally.through(blobs, label)


def scan(rdd):
    return rdd.map(len).sum() >> 20


def cache_files():
    return glob.glob(os.path.join(SparkFiles.getRootDirectory(), "..", "cached-*"))


def objects_held():
    from ray._private.worker import global_worker

    return len(global_worker.core_worker.get_all_reference_counts())


def test_a_cache_is_computed_once_and_cannot_be_mutated(sc, tally):
    cached = tally.through(sc.range(3, numSlices=2), "make").map(lambda n: [n]).cache()
    cached.foreach(lambda items: items.append("changed"))
    assert cached.collect() == [[0], [1], [2]]
    assert tally.runs("make") == {0: 1, 1: 1}
    cached.unpersist()
    assert (cached.count(), cached.is_cached, tally.total("make")) == (3, False, 4)


def test_first_caches_one_whole_partition(sc):
    cached = sc.range(100_000, numSlices=4).map(str).cache()
    assert cached.first() == "0"
    assert cached_partitions(cached)[0] == 1
    assert cached.count() == 100_000


def test_a_level_cannot_be_changed(sc):
    rdd = sc.range(1).cache().cache()
    with pytest.raises(UnsupportedOperationException):
        rdd.persist(StorageLevel.DISK_ONLY)
    assert rdd.unpersist().persist(StorageLevel.DISK_ONLY).getStorageLevel().useDisk


def test_a_scan_larger_than_the_cache_does_not_thrash(start, tally):
    big = megabytes(start(FOUR_MEGABYTES), tally, "big", 10).cache()
    assert [scan(big) for _ in range(3)] == [10, 10, 10]
    assert sorted(tally.runs("big").values()) == [1] * 4 + [3] * 6


def test_the_least_recently_used_is_evicted_and_rebuilt(start, tally):
    sc = start(FOUR_MEGABYTES)
    first, second, third = (megabytes(sc, tally, label, 2).cache() for label in "abc")
    for rdd in (first, second, first, third):
        scan(rdd)
    assert [cached_partitions(rdd)[0] for rdd in (first, second, third)] == [2, 0, 2]
    assert scan(second) == 2
    assert [tally.total(label) for label in "abc"] == [2, 4, 2]


def test_an_evicted_partition_counts_once(start, tally):
    sc = start(FOUR_MEGABYTES)
    made, read = sc.accumulator(0), sc.accumulator(0)
    big = megabytes(sc, tally, "big", 10).filter(lambda _: made.add(1) or True).cache()
    for _ in range(3):
        big.foreach(lambda _: read.add(1))
    assert (made.value, read.value) == (10, 30)


def test_part_of_a_partition_that_does_not_fit_is_not_counted(start):
    sc = start({"spark.rayrdd.cache.memory": "100k"})
    made = sc.accumulator(0)
    cached = sc.range(100_000, numSlices=1).filter(lambda _: made.add(1) or True).cache()
    assert (cached.first(), cached.count(), cached.count(), made.value) == (0, *[100_000] * 3)


def test_one_job_sees_one_version_of_a_random_cache(sc):
    noise = sc.range(100, numSlices=1).map(lambda _: random.random()).cache()
    assert noise.subtract(noise).count() == 0


def test_threads_wait_for_one_checkpoint(sc, tmp_path):
    sc.setCheckpointDir(tmp_path)
    noise = sc.range(2, numSlices=1).map(lambda _: time.sleep(0.2) or random.random())
    noise.checkpoint()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda delay: time.sleep(delay) or noise.collect(), [0, 0.1])
    assert first == second


def test_rows_of_alternating_sizes_are_cut_into_bounded_batches():
    rows = [bytes(20_000 * (n % 2)) for n in range(8192)]
    assert total_size(rows) > 40_000_000
    assert max(sum(map(len, batch)) for batch in batches(rows)) < 12 << 20


def test_memory_and_disk_never_recomputes(start, tally):
    sc = start(FOUR_MEGABYTES)
    big = megabytes(sc, tally, "big", 10).persist(StorageLevel.MEMORY_AND_DISK)
    assert scan(big) == 10
    assert cached_partitions(big) == (10, "4.0 MiB", "6.0 MiB")
    other = megabytes(sc, tally, "other", 4).cache()
    scan(other)
    assert cached_partitions(big) == (10, "0.0 B", "10.0 MiB")
    assert (scan(big), tally.total("big")) == (10, 10)


def test_disk_only_uses_files_and_frees_them(sc, tally):
    kept, dropped = (
        megabytes(sc, tally, label, 3).persist(StorageLevel.DISK_ONLY) for label in "ab"
    )
    assert scan(kept) == scan(kept) == scan(dropped) == 3
    assert (cached_partitions(kept), len(cache_files())) == ((3, "0.0 B", "3.0 MiB"), 6)
    del dropped
    wait_until(lambda: len(cache_files()) == 3)
    os.remove(cache_files()[0])
    assert (scan(kept), tally.total("a")) == (3, 4)
    kept.unpersist()
    wait_until(lambda: not cache_files())


@pytest.mark.parametrize(
    "make",
    [
        lambda sc, blobs: blobs.cache(),
        lambda sc, blobs: blobs.keyBy(len).groupByKey(),
        lambda sc, blobs: sc.parallelize(blobs.collect()),
        lambda sc, blobs: blobs.map(lambda _, held=sc.broadcast(bytes(1 << 20)): len(held.value)),  # noqa: B008
    ],
    ids=["cache", "shuffle", "collection", "broadcast"],
)
def test_dropping_the_last_reference_frees_the_objects(sc, tally, make):
    gc.collect()
    wait_until(lambda: objects_held() == 0)
    rdd = make(sc, megabytes(sc, tally, "blobs", 4))
    rdd.count()
    assert objects_held() > 0
    gc.disable()  # It must not take a collection.
    try:
        del rdd
        wait_until(lambda: objects_held() == 0)
    finally:
        gc.enable()


def test_checkpoint_computes_once_and_cuts_the_lineage(sc, tally, tmp_path):
    with pytest.raises(SparkRuntimeException, match="Checkpoint directory"):
        sc.range(1).checkpoint()
    sc.setCheckpointDir(tmp_path)
    sums = tally.through(sc.range(9).keyBy(lambda n: n % 3).reduceByKey(add, 3), "make")
    sums.checkpoint()
    assert not sums.isCheckpointed()
    assert sums.values().sum() == sums.values().sum() == 36
    assert (sums.isCheckpointed(), tally.total("make"), sums.getNumPartitions()) == (True, 3, 3)
    assert sums.toDebugString().count(b"\n") == 0
    assert sums.lookup(1) == [12]
    assert sc.pickleFile(sums.getCheckpointFile()).collect() == sums.collect()


def test_local_checkpoint_pins_random_contents(start, tally):
    sc = start({"spark.rayrdd.cache.memory": "0"})
    noise = tally.through(sc.range(4).repartition(4), "make").map(lambda _: random.random())
    noise.localCheckpoint()
    drawn = noise.collect()
    assert noise.unpersist().collect() == drawn
    assert (tally.total("make"), noise.isCheckpointed()) == (4, True)
    assert b"Shuffled" not in noise.toDebugString()


@pytest.mark.parametrize(
    "step",
    [
        lambda rdd: rdd.map(lambda n: n + 1),
        lambda rdd: rdd.mapPartitions(lambda numbers: (n + 1 for n in numbers)),
        lambda rdd: rdd.map(lambda n: n + 1).coalesce(1),
        lambda rdd: rdd.map(lambda n: n + 1).cache(),
    ],
    ids=["map", "generator", "coalesce", "cache"],
)
def test_a_lineage_of_ten_thousand_steps(sc, step):
    rdd = sc.parallelize([0, 1], 1)
    for _ in range(10_000):
        rdd = step(rdd)
    assert rdd.collect() == [10_000, 10_001]


def test_a_lineage_of_a_thousand_shuffles(sc):
    rdd = sc.parallelize([0], 1)
    for _ in range(1100):
        rdd = rdd.map(lambda n: n + 1).repartition(1)
    assert rdd.collect() == [1100]


def test_a_published_rdd_outlives_its_context(start, tally):
    with start() as sc:
        megabytes(sc, tally, "make", 3).publish("blobs")
        with pytest.raises(IllegalArgumentException, match="exists"):
            sc.range(1).publish("blobs")
    sc = start()
    opened = sc.sharedRDD("blobs")
    assert (sc.listShared(), scan(opened), tally.total("make")) == (["blobs"], 3, 3)
    sc.dropShared("blobs")
    assert (sc.listShared(), scan(opened.cache().unpersist())) == ([], 3)
    with pytest.raises(IllegalArgumentException, match="No shared RDD"):
        sc.sharedRDD("blobs")


def spilled_files():
    return sum("(deleted)" in os.readlink(fd) and "rayrdd-" in os.readlink(fd) for fd in _fds())


def _fds():
    return [fd for fd in glob.glob("/proc/self/fd/*") if os.path.islink(fd)]


@pytest.mark.skipif(not psutil.LINUX, reason="looks for nameless files in /proc")
@pytest.mark.parametrize(
    ("operation", "rows"),
    [
        (lambda pairs: pairs.reduceByKey(max, 1), 30_001),
        (lambda pairs: pairs.groupByKey(1).flatMapValues(iter), 60_000),
        (lambda pairs: pairs.join(pairs.keys().distinct().keyBy(int), 1), 60_000),
        (lambda pairs: pairs.keys().distinct().keyBy(int).join(pairs, 1), 60_000),
        (lambda pairs: pairs.distinct(1), 60_000),
        (lambda pairs: pairs.sortByKey(False, 1), 60_000),
    ],
    ids=["reduceByKey", "groupByKey", "join", "join reversed", "distinct", "sort"],
)
def test_operators_spill_and_survive_a_hot_key(start, operation, rows):
    sc = start({"spark.python.worker.memory": "1m"})
    pairs = sc.range(60_000).map(lambda n: (n % 2 and n, f"{n:0100}"))

    def count_while_spilled(records):
        first = next(records := iter(records))
        yield spilled_files() > 0, len([first, *records])

    assert operation(pairs).mapPartitions(count_while_spilled).collect() == [(True, rows)]
