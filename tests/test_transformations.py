"""Literal expectations here are what PySpark 4.3 gives."""

import math
import operator
import random
import time

import numpy as np
import pytest

from rayrdd import Row, StorageLevel
from rayrdd.errors import PySparkNotImplementedError, PythonException
from support import partition


@pytest.mark.parametrize(
    ("data", "slices", "sizes"),
    [
        (list(range(11)), 4, [2, 4, 2, 3]),
        (list(range(10_000)), 3, [3072, 3072, 3856]),
        (range(0, 6, 2), 5, [0, 1, 0, 1, 1]),
        ([], 2, [0, 0]),
        ("abc", 2, [1, 2]),
    ],
)
def test_parallelize_slices_as_spark_does(sc, data, slices, sizes):
    parts = sc.parallelize(data, slices).glom().collect()
    assert list(map(len, parts)) == sizes
    assert [item for part in parts for item in part] == list(data)


def test_parallelize_copies_its_input(sc):
    source = [[1], [2]]
    rdd = sc.parallelize(source)
    source[0].append("later")
    assert rdd.collect() == [[1], [2]]


def test_large_values_and_closures_arrive_whole(sc):
    blob = random.Random(1).randbytes(20 << 20)
    assert sc.parallelize([blob, b"x"], 1).map(lambda item: item == blob).collect() == [True, False]


def test_variables_are_bound_when_pyspark_binds_them(sc):
    lazy = cached = shuffled = sc.parallelize([(0, 0)], 1)
    for step in (1, 10, 100):
        lazy = lazy.mapValues(lambda n: n + step)  # noqa: B023
        cached = cached.mapValues(lambda n: n + step).cache()  # noqa: B023
        shuffled = shuffled.map(lambda kv: (0, kv[1] + step)).reduceByKey(max)  # noqa: B023
    assert [rdd.values().first() for rdd in (lazy, cached, shuffled)] == [300, 111, 111]


def test_every_task_gets_a_fresh_copy_of_the_closure(sc):
    seen = []
    assert sc.range(8, numSlices=8).map(lambda n: seen.append(n) or len(seen)).collect() == [1] * 8
    assert seen == []


@pytest.mark.parametrize("method", ["map", "filter", "flatMap", "keyBy", "foreach", "sortBy"])
def test_stop_iteration_does_not_end_a_partition_silently(sc, method):
    with pytest.raises(PythonException, match="StopIteration"):
        getattr(sc.range(4), method)(lambda _: next(iter([]))).count()


@pytest.mark.parametrize(
    "job",
    [
        lambda pairs, stop: pairs.reduceByKey(stop).collect(),
        lambda pairs, stop: pairs.partitionBy(2).reduceByKey(stop).collect(),
        lambda pairs, stop: pairs.reduce(stop),
        lambda pairs, stop: pairs.fold(0, stop),
        lambda pairs, stop: pairs.partitionBy(2, stop).collect(),
        lambda pairs, stop: pairs.sortByKey(True, 1, stop).collect(),
        lambda pairs, stop: pairs.top(1, stop),
        lambda pairs, stop: pairs.max(stop),
        lambda pairs, stop: pairs.mapPartitions(stop).coalesce(1).collect(),
    ],
)
def test_stop_iteration_in_any_other_function_is_an_error(sc, job):
    with pytest.raises(PythonException, match="StopIteration"):
        job(sc.parallelize([(1, 1)] * 8, 2), lambda *_: next(iter([])))


def test_map_partitions_gets_an_iterator(sc):
    heads = sc.parallelize([1, 2, 3, 4], 2).mapPartitions(lambda items: [next(items)])
    assert heads.collect() == [1, 3]
    with pytest.raises(PythonException, match="returned None"):
        heads.mapPartitions(lambda _: None).count()


def test_many_flat_maps_in_a_row(sc):
    rdd = sc.parallelize([("k", 0)], 1)
    for _ in range(30):
        rdd = rdd.flatMap(lambda pair: [pair]).flatMapValues(lambda n: [n + 1])
    assert rdd.collect() == [("k", 30)]


def test_coalesce_joins_neighbours_and_repartition_balances(sc):
    assert sc.range(7, numSlices=7).coalesce(4).glom().collect() == [[0], [1, 2], [3, 4], [5, 6]]
    assert sc.range(3, numSlices=3).coalesce(5).getNumPartitions() == 3
    parts = sc.range(1000, numSlices=2).repartition(10).glom().collect()
    assert sorted(item for part in parts for item in part) == list(range(1000))
    assert set(map(len, parts)) == {100}


@pytest.mark.parametrize("count", [0, -1, 10**9])
def test_impossible_partition_counts_are_refused(sc, count):
    for make in (lambda: sc.parallelize([1], count), lambda: sc.range(1).repartition(count)):
        with pytest.raises(ValueError, match="Number of partitions"):
            make()


def test_zips(sc):
    letters = sc.parallelize("abcde", 3)
    assert letters.zipWithUniqueId().values().collect() == [0, 1, 4, 2, 5]
    assert letters.zipWithIndex().values().collect() == [0, 1, 2, 3, 4]
    assert letters.zip(letters.map(str.upper)).take(2) == [("a", "A"), ("b", "B")]
    with pytest.raises(ValueError, match="same number of partitions"):
        letters.zip(letters.coalesce(1))
    with pytest.raises(PythonException, match="same number of elements"):
        letters.zip(letters.filter(lambda letter: letter != "e")).count()
    with pytest.raises(PythonException, match="invalid literal"):
        letters.zip(letters.map(int)).count()


def test_zip_with_index_refuses_to_repeat_numbers(sc, tally):
    growing = sc.range(2, numSlices=2).flatMap(
        lambda n: [n] if tally.first_time(n) else [n, n],
    )
    with pytest.raises(PythonException, match="repeat or skip"):
        growing.zipWithIndex().collect()


def test_cartesian(sc):
    crossed = sc.parallelize([1, 2], 2).cartesian(sc.parallelize("ab", 1))
    assert crossed.glom().collect() == [[(1, "a"), (1, "b")], [(2, "a"), (2, "b")]]
    assert sc.range(3, numSlices=1).cartesian(sc.range(20_000)).distinct().count() == 60_000


def test_pipe(sc):
    assert sc.parallelize(["b", "", "a"], 1).pipe("sort").collect() == ["", "a", "b"]
    assert sc.range(1, numSlices=1).pipe("printenv WHO", {"WHO": "me"}).collect() == ["me"]
    assert sc.range(10**6, numSlices=1).pipe("head -n 1").collect() == ["0"]
    assert sc.range(10**6, numSlices=1).pipe("cat").take(1) == ["0"]
    assert sc.range(1, numSlices=1).pipe("echo $HOME; ls").collect() == ["$HOME; ls"]
    assert sc.range(2).pipe("false").collect() == []
    with pytest.raises(PythonException, match="exited with status 1"):
        sc.range(2).pipe("false", checkCode=True).collect()
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        sc.range(2).map(lambda n: 1 / n).pipe("cat").collect()


def test_seeded_samples_pick_the_rows_that_spark_picks(sc):
    rdd = sc.range(40, numSlices=2)
    assert rdd.sample(False, 0.2, 7).collect() == [0, 4, 9, 11, 14, 26, 34, 38, 39]
    assert rdd.sample(True, 0.2, 7).collect() == [6, 32]
    assert rdd.sample(True, 25.0, 7).count() == 988
    assert rdd.takeSample(False, 4, 7) == [39, 5, 29, 10]
    assert rdd.takeSample(True, 4, 7) == [37, 36, 29, 38]
    assert rdd.randomSplit([1, 4], 7)[0].collect() == [0, 4, 9, 11, 14, 26, 34, 38, 39]
    by_key = rdd.keyBy(lambda n: n % 2).sampleByKey(False, {0: 0.5, 1: 0.0}, 7)
    assert by_key.values().collect() == [0, 2, 4, 12, 14, 20, 26, 34, 38]


def test_unseeded_samples_are_stable_and_splits_are_disjoint(sc):
    rdd = sc.range(1000)
    sample = rdd.sample(False, 0.5)
    assert sample.collect() == sample.map(int).collect()
    assert sorted(sc.union(rdd.randomSplit([0.1] * 10)).collect()) == list(range(1000))


def test_take_reads_only_what_it_needs(sc, tally):
    rdd = tally.through(sc.range(1000, numSlices=100), "read")
    assert rdd.take(3) == [0, 1, 2]
    assert tally.runs("read") == {0: 1}
    assert rdd.take(25) == list(range(25))
    assert tally.total("read") < 10
    assert sc.parallelize(["1", "x"], 1).map(int).first() == 1
    assert sc.range(10**15).take(2) == [0, 1]
    assert sc.range(50, numSlices=50).filter(lambda n: n == 49).take(5) == [49]


def test_to_local_iterator_runs_one_partition_at_a_time(sc, tally):
    records = tally.through(sc.range(6, numSlices=3), "read").toLocalIterator()
    assert tally.total("read") == 0
    assert next(records) == 0
    assert tally.runs("read") == {0: 1}
    assert list(records) == [1, 2, 3, 4, 5]
    assert list(sc.range(6, numSlices=3).toLocalIterator(True)) == list(range(6))


def test_actions_on_nothing(sc):
    for empty in (sc.emptyRDD(), sc.parallelize([], 3)):
        assert (empty.count(), empty.sum(), empty.take(1), empty.top(1)) == (0, 0, [], [])
        assert empty.isEmpty()
        assert empty.sortBy(str).distinct().keyBy(str).groupByKey().collect() == []
        assert empty.treeAggregate(0, max, max) == 0
        assert (empty.countApproxDistinct(), empty.countByValue()) == (0, {})
        for action in (empty.first, empty.max, lambda rdd=empty: rdd.treeReduce(max)):
            with pytest.raises(ValueError, match="empty"):
                action()


def test_fold_uses_its_zero_once_per_partition_and_once_more(sc):
    assert sc.parallelize([1, 2, 3], 2).fold(10, operator.add) == 36
    zero = []
    assert sc.range(3).aggregate(zero, lambda a, n: [*a, n], operator.iadd) == [0, 1, 2]
    assert zero == []


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_tree_aggregates(sc, depth):
    rdd = sc.range(100, numSlices=20)
    assert rdd.treeReduce(operator.add, depth) == 4950
    assert rdd.treeAggregate(set(), lambda s, n: s | {n % 7}, operator.or_, depth) == set(range(7))


def test_foreach_partition_runs_a_generator(sc):
    total = sc.accumulator(0)

    def add_all(numbers):
        for number in numbers:
            yield total.add(number)

    sc.range(5).foreachPartition(add_all)
    assert total.value == 10


def test_statistics(sc):
    stats = sc.range(10).stats()
    assert repr(stats) == "(count: 10, mean: 4.5, stdev: 2.8722813232690143, max: 9.0, min: 0.0)"
    assert stats.asDict()["variance"] == 9.166666666666666
    assert sc.parallelize([1, 2, 3], 5).sampleVariance() == 1.0
    assert math.isnan(sc.parallelize([1]).sampleStdev())
    vectors = sc.parallelize([np.array([1.0, 9.0]), np.array([3.0, 5.0])]).stats()
    assert (vectors.mean().tolist(), vectors.min().tolist()) == ([2, 7], [1, 5])


def test_histogram(sc):
    assert sc.range(51).histogram(2) == ([0, 25, 50], [25, 26])
    assert sc.parallelize([1, None, math.nan, 4.0]).histogram(2) == ([1.0, 2.5, 4.0], [1, 1])
    assert sc.parallelize(["a", "c", "z"]).histogram(("a", "b", "c")) == (("a", "b", "c"), [1, 1])
    assert sc.parallelize([0.3]).histogram([0, 0.1, 0.2, 0.3, 0.4])[1] == [0, 0, 0, 1]
    for bad in (0, [1], [2, 1], [1, 1], [1, None]):
        with pytest.raises(ValueError, match="buckets"):
            sc.range(3).histogram(bad)


def test_approximate_actions_are_exact_given_time(sc):
    rdd = sc.range(1000, numSlices=5)
    total = rdd.sumApprox(60_000)
    assert (total, total.low, total.high, total.confidence) == (499_500, 499_500, 499_500, 1.0)
    assert (rdd.countApprox(60_000), rdd.meanApprox(60_000)) == (1000, 499.5)


def test_approximate_actions_bound_what_they_have_not_seen(sc, tally):
    def all_but_one(index, numbers):
        if index == 13:
            time.sleep(60)
        return numbers

    rdd = sc.range(2000, numSlices=20).mapPartitionsWithIndex(all_but_one)
    total, mean = rdd.sumApprox(3000, 0.99), rdd.meanApprox(3000, 0.99)
    assert total.low < 1_999_000 < total.high < math.inf
    assert -math.inf < mean.low < 999.5 < mean.high
    assert rdd.countApprox(3000) == 2000
    nothing = rdd.sumApprox(0)
    assert (nothing.low, nothing.high) == (-math.inf, math.inf)


def test_count_approx_distinct(sc):
    assert sc.range(1000).map(lambda n: n % 20).countApproxDistinct() == 20
    assert sc.range(200_000).map(str).countApproxDistinct(0.02) == pytest.approx(200_000, rel=0.04)


def test_run_job_on_chosen_partitions(sc):
    assert sc.runJob(sc.range(6, numSlices=3), lambda _: [partition()], [2, 0]) == [2, 0]


def test_collecting_instances_leaves_their_class_alone(sc):
    rate = 1

    class Price:
        def total(self):
            return rate

    (price,) = sc.range(1).map(lambda _: Price()).collect()
    rate = 2
    assert (type(price), price.total()) == (Price, 2)
    assert sc.range(1).map(lambda _: Price().total()).collect() == [2]


def test_rows_travel(sc):
    rows = sc.parallelize([Row(city="Oslo", rain=763), Row("city", "rain")("Lima", 16)])
    assert rows.map(lambda row: (row.city, row["rain"])).collect() == [("Oslo", 763), ("Lima", 16)]
    assert repr(rows.first()) == "Row(city='Oslo', rain=763)"
    assert Row(a=[Row(b=1)]).asDict(True) == {"a": [{"b": 1}]}


def test_debug_string_shows_stages_and_cache(sc):
    counts = sc.range(9).keyBy(lambda n: n % 3).reduceByKey(max).setName("maxima").cache()
    counts.count()
    lines = counts.toDebugString().decode().splitlines()
    assert lines[0].startswith(f"(2) maxima PythonRDD[{counts.id()}] at reduceByKey at {__file__}")
    assert lines[0].endswith(f"[{StorageLevel.MEMORY_ONLY}]")
    assert "CachedPartitions: 2" in lines[1]
    assert [line.split("[")[0] for line in lines[2:]] == [
        " |  ShuffledRDD",
        " +-(2) PythonRDD",
        "    |  ParallelCollectionRDD",
    ]


def test_what_is_missing_says_so(sc):
    for call in (sc.show_profiles, lambda: sc._jvm):
        with pytest.raises(PySparkNotImplementedError, match="rayrdd does not support"):
            call()
