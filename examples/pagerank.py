"""Rank pages by the links between them: pagerank.py [PATH [ROUNDS]].

Each line of the file is `source target`. With no path, it ranks a small built-in web.
"""

import sys
from operator import add

from rayrdd import SparkContext

WEB = ["home docs", "home blog", "docs home", "blog home", "blog docs", "shop home"]
DAMPING = 0.85


def shares(page):
    targets, rank = page
    return [(target, rank / len(targets)) for target in targets]


with SparkContext(appName="PageRank") as sc:
    lines = sc.textFile(sys.argv[1]) if sys.argv[1:] else sc.parallelize(WEB)
    edges = lines.filter(str.strip).map(lambda line: tuple(line.split())).distinct().cache()
    # Everything below keeps this partitioner, so each round shuffles only the shares.
    width = edges.getNumPartitions()
    links = edges.groupByKey(width).cache()
    pages = (
        edges.flatMap(lambda edge: [(page, 0.0) for page in edge]).reduceByKey(add, width).cache()
    )
    ranks = pages.mapValues(lambda _: 1.0)
    for _ in range(int(sys.argv[2]) if sys.argv[2:] else 20):
        received = links.join(ranks).values().flatMap(shares).reduceByKey(add, width)
        totals = pages.union(received).reduceByKey(add)
        ranks = totals.mapValues(lambda total: 1 - DAMPING + DAMPING * total)
    for page, rank in ranks.top(10, key=lambda pair: pair[1]):
        print(f"{page} {rank:.3f}")
