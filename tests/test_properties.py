"""RDDs against plain Python."""

import json
from collections import Counter, defaultdict
from operator import add

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rayrdd.core.hashing import portable_hash, portable_hashes

scalars = st.one_of(
    st.integers(-3, 3), st.sampled_from([None, 1.0, True, 2.5, "a", "b", "é", b"a"])
)
keys = st.one_of(scalars, st.tuples(scalars, scalars))
pairs = st.lists(st.tuples(keys, st.integers(-9, 9)), max_size=40)
widths = st.integers(1, 4)

NARROW_STEPS = {
    "map": (lambda rdd: rdd.map(lambda n: n * 3 - 1), lambda xs: [n * 3 - 1 for n in xs]),
    "filter": (lambda rdd: rdd.filter(lambda n: n % 3), lambda xs: [n for n in xs if n % 3]),
    "flatMap": (
        lambda rdd: rdd.flatMap(lambda n: range(n % 3)),
        lambda xs: [m for n in xs for m in range(n % 3)],
    ),
    "pairs": (
        lambda rdd: rdd.keyBy(abs).flatMapValues(lambda n: [n, 1]).mapValues(abs).map(sum),
        lambda xs: [abs(n) + abs(m) for n in xs for m in (n, 1)],
    ),
    "glom": (lambda rdd: rdd.glom().flatMap(iter), list),
    "cache": (lambda rdd: rdd.cache(), list),
    "coalesce": (lambda rdd: rdd.coalesce(2), list),
    "union": (lambda rdd: rdd + rdd, lambda xs: xs + xs),
    "zip": (lambda rdd: rdd.zip(rdd).map(sum), lambda xs: [2 * n for n in xs]),
    "index": (lambda rdd: rdd.zipWithIndex().map(sum), lambda xs: list(map(sum, enumerate(xs)))),
    "sort": (lambda rdd: rdd.sortBy(abs), lambda xs: sorted(xs, key=abs)),
}


@pytest.fixture(params=["roomy", "spilling"])
def sc(request, start):
    return start({"spark.python.worker.memory": "1k"} if request.param == "spilling" else {})


def grouped(rows):
    table = defaultdict(list)
    for key, value in rows:
        table[key].append(value)
    return dict(table)


@given(
    st.lists(st.integers(-50, 50)),
    widths,
    st.lists(st.sampled_from(list(NARROW_STEPS)), max_size=5),
)
def test_chains(sc, numbers, width, steps):
    rdd = sc.parallelize(numbers, width)
    for step in steps:
        on_rdd, on_list = NARROW_STEPS[step]
        rdd, numbers = on_rdd(rdd), on_list(numbers)
    assert rdd.collect() == numbers
    assert (rdd.count(), rdd.take(3)) == (len(numbers), numbers[:3])


@given(pairs, widths, widths)
def test_aggregation(sc, rows, width, reducers):
    rdd, expected = sc.parallelize(rows, width), grouped(rows)
    lists = rdd.combineByKey(lambda v: [v], lambda vs, v: [*vs, v], add, reducers).collect()
    groups = rdd.groupByKey(reducers).mapValues(list).collect()
    assert dict(lists) == dict(groups) == expected
    assert len(lists) == len(groups) == len(expected)
    sums = {key: sum(values) for key, values in expected.items()}
    assert rdd.reduceByKey(add, reducers).collectAsMap() == rdd.reduceByKeyLocally(add) == sums
    assert Counter(rdd.distinct(reducers).collect()) == Counter(set(rows))


@given(pairs, pairs, widths, st.sampled_from([(0, 0), (1, 0), (0, 1), (1, 1)]))
def test_joins(sc, left, right, width, outer):
    lefts, rights = grouped(left), grouped(right)
    expected = [
        (key, (a, b))
        for key in lefts | rights
        for a in lefts.get(key, [None] * outer[1])
        for b in rights.get(key, [None] * outer[0])
    ]
    method = [["join", "rightOuterJoin"], ["leftOuterJoin", "fullOuterJoin"]][outer[0]][outer[1]]
    joined = getattr(sc.parallelize(left, width), method)(sc.parallelize(right, 2))
    assert Counter(joined.collect()) == Counter(expected)


@given(pairs, pairs)
def test_cogroup_and_set_operations(sc, left, right):
    ours, theirs = sc.parallelize(left, 2), sc.parallelize(right, 1)
    sides = [grouped(left), grouped(right), grouped(left)]
    found = ours.groupWith(theirs, ours).mapValues(lambda groups: list(map(list, groups)))
    assert found.collectAsMap() == {
        key: [side.get(key, []) for side in sides] for key in sides[0] | sides[1]
    }
    assert Counter(ours.subtract(theirs).collect()) == Counter(x for x in left if x not in right)
    assert Counter(ours.intersection(theirs).collect()) == Counter(set(left) & set(right))
    kept = ours.subtractByKey(theirs).collect()
    assert Counter(kept) == Counter(pair for pair in left if pair[0] not in sides[1])


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers())), widths, widths, st.booleans())
def test_sorts_are_stable(sc, rows, width, ranges, ascending):
    ordered = sc.parallelize(rows, width).sortByKey(ascending, ranges, abs)
    assert ordered.collect() == sorted(rows, key=lambda row: abs(row[0]), reverse=not ascending)


@given(st.one_of(st.lists(keys), st.lists(st.tuples(keys, st.text(), st.integers()))))
def test_hashing_by_column_equals_hashing_one_by_one(values):
    assert list(portable_hashes(values)) == list(map(portable_hash, values))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
json_texts = st.one_of(
    st.builds(json.dumps, json_values, ensure_ascii=st.booleans()),
    st.from_regex(r"-?[0-9]{1,30}(\.[0-9]{0,30})?([eE][-+]?[0-9]{1,3})?", fullmatch=True),
    st.text('[]{}",:0123 \t\n\\ueEaNn.-', max_size=10),
)


def parsed(text):
    try:
        return repr(json.loads(text))
    except json.JSONDecodeError as error:
        return str(error)


@given(st.lists(json_texts, min_size=20))
def test_json_loads_in_a_task_is_the_standard_one(sc, texts):
    assert sc.parallelize(texts).map(parsed).collect() == list(map(parsed, texts))
