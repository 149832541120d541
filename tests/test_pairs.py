import dataclasses
import datetime
import enum
import os
import pathlib
import sys
import uuid
from collections import namedtuple
from decimal import Decimal
from fractions import Fraction
from operator import add

import numpy as np
import pytest

from rayrdd.errors import PythonException
from rayrdd.rdd import portable_hash
from support import run

Point = namedtuple("Point", "x y")


@dataclasses.dataclass(frozen=True)
class Place:
    name: str | None
    tags: frozenset


class Colour(enum.Enum):
    RED = 1


class Caseless:
    def __init__(self, text):
        self.text = text

    def __eq__(self, other):
        return isinstance(other, Caseless) and self.text.lower() == other.text.lower()

    def __hash__(self):
        return hash((self.text.lower(), None))


UTC, OSLO = datetime.UTC, datetime.timezone(datetime.timedelta(hours=1))
EQUAL_KEYS = [
    [1, 1.0, True, Decimal(1), Fraction(1), np.int64(1), np.float32(1), complex(1)],
    [0, -0.0, False],
    [2**70, float(2**70)],
    [None],
    ["é", np.str_("é")],
    ["日本", "日本"],
    ["😀"],
    [b"raw"],
    [(None, "a"), Point(None, "a")],
    [((1, None), 2.0), ((1.0, None), 2)],
    [Place(None, frozenset({None, "a"})), Place(None, frozenset({"a", None}))],
    [Colour.RED],
    [Caseless("Oslo"), Caseless("OSLO")],
    [datetime.date(2024, 5, 1)],
    [datetime.datetime(2024, 5, 1, 12), datetime.datetime(2024, 5, 1, 12, fold=1)],
    [datetime.datetime(2024, 5, 1, 12, tzinfo=UTC), datetime.datetime(2024, 5, 1, 13, tzinfo=OSLO)],
    [uuid.UUID(int=7)],
    [int],
    [Place],
]


def test_equal_keys_meet(sc):
    groups = [*EQUAL_KEYS, [pathlib.PurePath("a/b"), pathlib.PurePath("a//b")]]
    pairs = [(key, number) for number, keys in enumerate(groups) for key in keys] * 6
    # Comparing a Decimal with a NumPy integer raises, in any dict.
    pairs = [pair for pair in pairs if not isinstance(pair[0], np.integer)]
    merged = sc.parallelize(pairs, 12).groupByKey(13).values().map(sorted).collect()
    assert sorted(group[0] for group in merged) == list(range(len(groups)))
    assert all(len(set(group)) == 1 for group in merged)


def test_hashes_agree_between_processes_whatever_their_seed():
    code = "from test_pairs import *; print([{portable_hash(k) for k in g} for g in EQUAL_KEYS])"
    here = [{portable_hash(key) for key in keys} for keys in EQUAL_KEYS]
    assert all(len(hashes) == 1 for hashes in here)
    for seed in ("0", "123"):
        env = os.environ | {"PYTHONHASHSEED": seed}
        printed = run(sys.executable, "-c", code, cwd=os.path.dirname(__file__), env=env).stdout
        assert printed.strip() == str(here)


def test_keys_land_where_spark_puts_them(sc):
    words = sc.parallelize("the quick brown fox jumps over the lazy dog".split(), 2)  # noqa: SIM905
    assert words.map(lambda word: (word, 1)).reduceByKey(add).keys().glom().collect() == [
        ["quick", "lazy", "dog"],
        ["the", "brown", "fox", "jumps", "over"],
    ]
    assert portable_hash(("a", None, (1, 2.5))) == 3862144751229335277


def test_keys_that_cannot_be_hashed_and_records_that_are_not_pairs(sc):
    with pytest.raises(PythonException, match="unhashable type: 'list'"):
        sc.parallelize([([1], 2)]).groupByKey().count()
    with pytest.raises(PythonException, match=r"pairs, but got \(1, 2, 3\)"):
        sc.parallelize([(1, 2), (1, 2, 3)]).groupByKey().count()


def test_a_join_takes_the_first_two_fields(sc):
    left, right = sc.parallelize([["1", "a", "b"]]), sc.parallelize([["1", "c", "d"]])
    assert left.join(right).collect() == [("1", ("a", "c"))]


def shuffles_in(rdd):
    return rdd.toDebugString().decode().count("+-")


def test_a_kept_partitioner_saves_shuffles(sc):
    left = sc.range(20).keyBy(lambda n: n % 5).partitionBy(3)
    kept = left.filter(bool).mapValues(abs).flatMapValues(lambda n: [n]).sample(False, 1.0)
    assert kept.partitioner == left.partitioner
    assert left.partitionBy(3) is left
    assert shuffles_in(kept.reduceByKey(add).groupByKey()) == 1
    assert shuffles_in(left.map(lambda pair: pair).reduceByKey(add)) == 2
    right = sc.range(5).keyBy(int)
    for joined in (left.join(right.partitionBy(3)), left.join(right, 3)):
        assert shuffles_in(joined) == 2
        assert joined.partitioner == left.partitioner
        assert sorted(joined.values().collect()) == [(n, n % 5) for n in range(20)]
    both = left.union(right.partitionBy(3))
    assert (both.getNumPartitions(), both.partitioner) == (3, left.partitioner)
    assert both.countByKey() == dict.fromkeys(range(5), 5)


def test_a_false_claim_to_keep_keys_is_forgiven_where_spark_forgives_it(sc):
    keyed = sc.range(6).keyBy(int)
    moved = keyed.partitionBy(3).map(lambda pair: (pair[0] + 1, 0), preservesPartitioning=True)
    assert moved.join(keyed, 3).count() == 5


def test_default_partition_counts(start):
    sc = start()
    left, right = (sc.range(9, numSlices=count).keyBy(int) for count in (3, 4))
    assert left.reduceByKey(add).getNumPartitions() == 3
    assert left.join(right).getNumPartitions() == 7
    assert sc.range(9, numSlices=500).distinct().getNumPartitions() == 500
    for _ in range(12):
        left = left.union(left).distinct()
    assert left.getNumPartitions() == 200
    sc.stop()
    keyed = start({"spark.default.parallelism": 5}).range(9, numSlices=2).keyBy(int)
    assert keyed.join(keyed).getNumPartitions() == 5


def test_a_later_action_reuses_shuffle_output(sc, tally):
    counts = tally.through(sc.range(10, numSlices=3), "map").keyBy(int).reduceByKey(add)
    assert counts.count() == counts.values().distinct().count() == 10
    assert tally.runs("map") == {0: 1, 1: 1, 2: 1}
    counts.cleanShuffleDependencies()
    assert counts.count() == 10
    assert tally.total("map") == 6


def test_lookup_reads_one_partition(sc, tally):
    words = sc.parallelize([(f"w{n}", n) for n in range(30)])
    for placed in (words.partitionBy(7), words.partitionBy(7, hash), words.sortByKey(False, 7)):
        tally.clear()
        assert tally.through(placed, "read").lookup("w17") == [17]
        assert tally.total("read") == 1
    assert words.lookup("absent") == []


def test_each_key_has_a_zero_of_its_own(sc):
    lists = sc.parallelize(["a1", "b2", "a3"], 1).aggregateByKey(([],), _append, add)
    assert lists.collectAsMap() == {"a": (["1", "3"],), "b": (["2"],)}


def _append(held, value):
    held[0].append(value)
    return held


def test_a_generator_may_reuse_its_buffer_before_a_reduce(sc):
    def reuse(numbers):
        pair = [None, None]
        for number in numbers:
            pair[:] = number % 2, number
            yield pair

    assert sc.range(100).mapPartitions(reuse).reduceByKey(add).collectAsMap() == {0: 2450, 1: 2500}


def test_sorting_balances_periodic_and_skewed_keys(sc):
    ordered = sc.range(64_000, numSlices=4).sortBy(lambda n: (n % 64, n), numPartitions=8)
    sizes = ordered.glom().map(len).collect()
    assert sum(sizes) == 64_000
    assert max(sizes) < 12_000
    ties = sc.parallelize([0] * 40 + [1, -1], 4).sortBy(int, False, 5)
    assert (ties.getNumPartitions(), ties.collect()) == (5, [1] + [0] * 40 + [-1])


def test_a_wide_shuffle_merges_and_keeps_order(sc):
    groups = sc.range(20_000, numSlices=100).keyBy(lambda n: n % 1000).groupByKey(100)
    assert groups.mapValues(list).collectAsMap() == {
        key: list(range(key, 20_000, 1000)) for key in range(1000)
    }
