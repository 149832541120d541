"""A seeded job of shuffles, caches and a write, and the same job in plain Python."""

import random
import time
from collections import Counter, defaultdict
from operator import add

from rayrdd import StorageLevel

ROWS, KEYS = 30_000, 500
LEVELS = ["MEMORY_ONLY", "MEMORY_AND_DISK", "DISK_ONLY", "MEMORY_ONLY_2", "NONE"]


def row(number):
    return number * 7919 % KEYS, f"{number:0120}"


def expected(rounds):
    """The saved lines, the total of each round, and the accumulator."""
    rows = list(map(row, range(ROWS)))
    sizes = Counter(key for key, _ in rows)
    totals = [sum(int(text) + turn for _, text in rows) for turn in range(rounds)]
    groups = defaultdict(list)
    for key, text in rows:
        groups[key].append(int(text) * sizes[key])
    return [str((key, sum(groups[key]))) for key in sorted(groups)], totals, ROWS


def check(sc, seed, folder):
    """Run the job, and raise unless its every result is exact."""
    chance = random.Random(seed)
    rounds, pause = chance.randint(1, 3), 0.03
    seen = sc.accumulator(0)

    def width():
        return chance.randint(3, 9)

    def slowly(records):
        time.sleep(pause)
        return records

    rows = sc.range(ROWS, numSlices=width()).map(row).mapPartitions(slowly)
    if chance.random() < 0.5:
        # Random keys: a rebuilt map differs from the lost one.
        scattered = rows.keyBy(lambda _: random.random()).partitionBy(
            chance.choice([width(), 1500])
        )
        rows = scattered.values().coalesce(width()).mapPartitions(slowly)
    else:
        rows = rows.repartition(width())
    rows.persist(getattr(StorageLevel, chance.choice(LEVELS)))
    totals = [rows.map(lambda pair, turn=turn: int(pair[1]) + turn).sum() for turn in range(rounds)]

    sizes = rows.mapValues(lambda _: seen.add(1) or 1).reduceByKey(add, width())
    weighted = rows.join(sizes, width()).mapPartitions(slowly).mapValues(lambda v: int(v[0]) * v[1])
    sums = weighted.groupByKey(width()).mapValues(sum).sortByKey(numPartitions=width())
    sums.mapPartitions(slowly).saveAsTextFile(folder / "out")

    parts = sorted((folder / "out").glob("part-*"))
    lines = [line for part in parts for line in part.read_text().splitlines()]
    found, wanted = (lines, totals, seen.value), expected(rounds)
    assert found[1:] == wanted[1:], f"seed {seed}: {found[1:]} should be {wanted[1:]}"
    assert lines == wanted[0], f"seed {seed}: the saved rows are wrong"
    assert [path.name for path in folder.iterdir()] == ["out"], f"seed {seed}: files were left"
