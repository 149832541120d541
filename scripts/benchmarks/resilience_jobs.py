"""Jobs that press on memory: resilience_jobs.py MASTER FOLDER SCALE."""

import functools
import json
import math
import random
import sys
import zlib

from rayrdd import SparkContext
from serving import serve

master, folder, scale = sys.argv[1], sys.argv[2], float(sys.argv[3])
sc = SparkContext(master, "bench")

POINTS, POINT_PARTITIONS = int(800_000 * scale), 16
ROW_BYTES = 300
ROWS = int(6 * 2**30 * scale) // ROW_BYTES
ROW_PARTITIONS = 48
KEYS = ROWS // 8


def write_points():
    def lines(index, numbers):
        chance = random.Random(index)
        for _ in numbers:
            x, y = chance.gauss(0, 1), chance.gauss(0, 1)
            yield json.dumps({"label": int(x > y), "x": x, "y": y})

    sc.range(POINTS, numSlices=POINT_PARTITIONS).mapPartitionsWithIndex(lines).saveAsTextFile(
        f"{folder}/points"
    )


@functools.cache
def points():
    parsed = sc.textFile(f"{folder}/points").map(json.loads)
    return parsed.map(lambda point: (point["label"], point["x"], point["y"])).cache()


def cached_bytes():
    points().count()
    return sc._application.cache_use(points()._dataset)._asdict()


def train():
    """Five rounds of logistic regression."""
    a = b = 0.0

    def gradient(rows):
        da = db = 0.0
        for label, x, y in rows:
            error = 1 / (1 + math.exp(-a * x - b * y)) - label
            da, db = da + error * x, db + error * y
        yield da, db

    for _ in range(5):
        da, db = map(sum, zip(*points().mapPartitions(gradient).collect()))
        a, b = a - da / POINTS, b - db / POINTS
    return a, b


def key_of(number):
    """Half of all rows have the key 0."""
    return 0 if number % 2 else 1 + number * 2654435761 % 4294967291 % KEYS


def rows():
    def make(index, numbers):
        chance = random.Random(index)
        for number in numbers:
            yield key_of(number), number.to_bytes(8) + chance.randbytes(ROW_BYTES - 16)

    return sc.range(ROWS, numSlices=ROW_PARTITIONS).mapPartitionsWithIndex(make)


def fingerprint(key, value):
    return zlib.crc32(value, key)


def expected():
    """What each of the three jobs must add up to, found without a shuffle."""
    return [ROWS, rows().map(lambda row: fingerprint(*row)).sum()]


def totals(fingerprints):
    return list(
        fingerprints.aggregate(
            (0, 0), lambda t, f: (t[0] + 1, t[1] + f), lambda s, t: (s[0] + t[0], s[1] + t[1])
        )
    )


def sort_by_key():
    def summarize(pairs):
        count = total = 0
        first = last = None
        for key, value in pairs:
            # Ties must keep their order, which the value's leading row number shows.
            place = (key, value[:8])
            assert last is None or last < place
            first, last = first or place, place
            count, total = count + 1, total + fingerprint(key, value)
        return [(first, last, count, total)] if count else []

    parts = rows().sortByKey().mapPartitions(summarize).collect()
    assert all(left[1] < right[0] for left, right in zip(parts, parts[1:]))  # noqa: RUF007
    return [sum(part[2] for part in parts), sum(part[3] for part in parts)]


def group_by_key():
    seen = sc.accumulator(0)

    def fingerprints(group):
        seen.add(group[0] == 0)
        return (fingerprint(group[0], value) for value in group[1])

    answer = totals(rows().groupByKey().flatMap(fingerprints))
    assert seen.value == 1
    return answer


def join():
    names = sc.range(KEYS + 1, numSlices=4).map(lambda key: (key, str(key)))
    joined = rows().join(names).values()
    return totals(joined.map(lambda both: fingerprint(int(both[1]), both[0])))


def wide_shuffle():
    count = int(10_000_000 * scale)
    pairs = sc.range(count, numSlices=1000).map(lambda n: (n * 7919 % 1_000_003, f"{n:0100}"))
    sizes = pairs.groupByKey(1000).map(lambda group: len(group[1]))
    return sizes.sum() == count


def churn():
    """A hundred rounds of caching 4 MB."""
    for turn in range(100):
        cached = sc.range(4000, numSlices=2).map(lambda n, turn=turn: f"{n + turn:01000}").cache()
        assert cached.count() == 4000
        assert cached.map(len).sum() == 4_000_000
        cached.unpersist()


serve(globals())
sc.stop()
