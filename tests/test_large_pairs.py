"""Operations by key on enough records to run on vectors, against the same run on objects."""

import random
from operator import add

import pytest

from rayrdd.errors import PythonException

ROWS = 20_000


class Boxed:
    """A key that hashes and compares as its value does, but that no vector can hold."""

    def __init__(self, value):
        self.value = value

    def __hash__(self):
        return hash(self.value)

    def __eq__(self, other):
        return self.value == other.value

    def __lt__(self, other):
        return self.value < other.value


def boxed(rdd):
    return rdd.map(lambda pair: (Boxed(pair[0]), pair[1]))


def shown(records):
    def plain(value):
        if isinstance(value, tuple):
            return tuple(map(plain, value))
        return value.value if isinstance(value, Boxed) else list(getattr(value, "data", [value]))

    return [
        repr((plain(key) if isinstance(key, Boxed) else key, plain(value)))
        for key, value in records
    ]


KEYS = {
    "integers": lambda n: n - 1500,
    "texts": lambda n: f"é{n}",
    "floats": lambda n: (n % 50) * (-0.0 if n % 3 else 0.5),
    "tuples": lambda n: (n % 7, str(n % 11), n % 2 == 0),
    "nones": lambda n: None if n % 5 == 0 else n,
    "mixed": lambda n: (1, 1.0, True, 2)[n % 4] + n // 8,
}
OPERATIONS = {
    "sum": lambda a, _: a.reduceByKey(add, 1),
    "least": lambda a, _: a.reduceByKey(min, 1),
    "signed zeros": lambda a, _: a.mapValues(lambda v: v * 0.0).reduceByKey(max, 1),
    "not a fold": lambda a, _: a.reduceByKey(lambda x, y: x / 2 + y, 1),
    "overflow": lambda a, _: a.mapValues(lambda v: int(v) + 2**62).reduceByKey(add, 1),
    "aggregate": lambda a, _: a.aggregateByKey(
        (0, 0, -9.0),
        lambda t, v: (t[0] + v, 1 + t[1], max(t[2], v)),
        lambda s, t: (s[0] + t[0], s[1] + t[1], max(s[2], t[2])),
        1,
    ),
    "group": lambda a, _: a.groupByKey(1),
    "cogroup": lambda a, b: a.cogroup(b, 1),
    "join": lambda a, b: a.join(b, 1),
    "full join": lambda a, b: a.fullOuterJoin(b, 1),
    "right join": lambda a, b: b.rightOuterJoin(a, 1),
    "subtract": lambda a, b: a.subtractByKey(b, 1),
}


def sides(sc, key):
    chance = random.Random(1)
    left = [(key(chance.randrange(3000)), chance.uniform(-1, 1)) for _ in range(ROWS)]
    right = [(key(n), str(n)) for n in (2990, 2990, 2999, 3001, 3005)]
    return sc.parallelize(left, 2).map(tuple).cache(), sc.parallelize(right, 1)


@pytest.mark.parametrize("keys", KEYS)
def test_values_types_and_order_are_those_of_objects(sc, keys):
    left, right = sides(sc, KEYS[keys])
    slow = boxed(left).cache(), boxed(right)
    for name, operation in OPERATIONS.items():
        assert shown(operation(left, right).collect()) == shown(operation(*slow).collect()), name


@pytest.mark.parametrize("memory", ["512m", "256k"])
def test_keys_land_where_python_puts_them_and_sort_stably(start, memory):
    sc = start({"spark.python.worker.memory": memory})
    for name, key in KEYS.items():
        pairs, _ = sides(sc, key)
        rows = pairs.collect()
        spread = pairs.partitionBy(3)
        assert spread.mapPartitionsWithIndex(
            lambda at, part, place=spread.partitioner: [all(place(k) == at for k, _ in part)]
        ).min()
        assert pairs.keys().distinct().count() == len(dict(rows))
        assert pairs.countByKey() == dict(pairs.groupByKey().mapValues(len).collect())
        for ascending in (True, False) if name != "nones" else ():
            expected = sorted(rows, key=lambda pair: pair[0], reverse=not ascending)
            assert repr(pairs.sortByKey(ascending, 3).collect()) == repr(expected), name


def test_a_large_text_with_one_bad_line(sc, tmp_path):
    lines = [f"k{n % 7},{n}" for n in range(150_000)]
    lines[140_000] = "k1,oops"
    (tmp_path / "in").write_text("\r\n".join(lines))
    cells = sc.textFile(tmp_path / "in", 2).map(lambda line: line.split(","))
    pairs = cells.map(lambda row: (row[0], int(row[1])))
    assert pairs.take(2) == [("k0", 0), ("k1", 1)]
    with pytest.raises(PythonException) as caught:
        pairs.reduceByKey(add).collect()
    assert "pairs = cells.map(lambda row: (row[0], int(row[1])))" in str(caught.value)
    assert "invalid literal for int() with base 10: 'oops'" in str(caught.value)
    assert "line 0" not in str(caught.value)
    good = cells.filter(lambda row: row[1].isdigit()).map(lambda row: int(row[1]))
    assert good.sum() == sum(range(150_000)) - 140_000


def test_a_joined_list_is_shared_by_its_matches(sc):
    lists = sc.range(ROWS * 8, numSlices=2).keyBy(lambda n: n % 2).groupByKey(1).mapValues(list)
    matches = lists.join(sc.parallelize([(0, n) for n in range(3000)], 1), 1)
    assert (
        matches.mapPartitions(lambda rows: [len({id(row[1][0]) for row in list(rows)})]).sum() == 1
    )
