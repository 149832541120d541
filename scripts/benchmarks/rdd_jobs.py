"""Ordinary PySpark jobs. Both engines run this file as it is: rdd_jobs.py MASTER FOLDER."""

import functools
import json
import sys
from operator import add

from pyspark import SparkConf, SparkContext

from serving import serve

master, folder = sys.argv[1:]
quiet = [("spark.log.level", "ERROR"), ("spark.ui.showConsoleProgress", "false")]
sc = SparkContext(master, "bench", conf=SparkConf().setAll(quiet))


def lines(name):
    return sc.textFile(f"{folder}/{name}")


def pairs(name):
    return (
        lines(name).map(lambda line: line.split(",")).map(lambda cells: (cells[0], int(cells[1])))
    )


def tiny():
    return sc.parallelize(list(range(100))).map(lambda n: n * n).sum()


def word_count():
    words = lines("text").flatMap(lambda line: line.split())
    counts = words.map(lambda word: (word, 1)).reduceByKey(lambda a, b: a + b)
    return counts.takeOrdered(20, key=lambda pair: (-pair[1], pair[0]))


def filter_log():
    return lines("log").filter(lambda line: "ERROR" in line).count()


@functools.cache
def cached_log():
    log = lines("log").cache()
    log.count()
    return log


def cached_filter():
    return cached_log().filter(lambda line: "ERROR" in line).count()


def group_by_key():
    return pairs("pairs").groupByKey().map(lambda group: max(group[1]) * len(group[1])).sum()


def join():
    return pairs("pairs").join(pairs("lookup")).map(lambda row: row[1][0] ^ row[1][1]).sum()


def sort_by():
    ordered = pairs("pairs").sortBy(lambda pair: pair[1]).collect()
    return len(ordered), ordered[:: len(ordered) // 50]


def distinct():
    return lines("pairs").map(lambda line: line.split(",")[0]).distinct().count()


def json_aggregate():
    events = lines("events").map(json.loads).map(lambda event: (event["user"], event["cents"]))
    totals = events.aggregateByKey(
        (0, 0), lambda t, cents: (t[0] + cents, t[1] + 1), lambda s, t: (s[0] + t[0], s[1] + t[1])
    )
    return totals.top(20, key=lambda pair: (pair[1], pair[0]))


def pagerank():
    edges = lines("edges").map(lambda line: tuple(line.split()))
    links = edges.distinct().groupByKey().cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(5):
        shares = links.join(ranks).flatMap(
            lambda page: [(target, page[1][1] / len(page[1][0])) for target in page[1][0]]
        )
        ranks = shares.reduceByKey(add).mapValues(lambda rank: 0.15 + 0.85 * rank)
    best = ranks.top(10, key=lambda pair: pair[1])
    links.unpersist()
    return [(page, round(rank, 6)) for page, rank in best]


serve(globals())
sc.stop()
