"""PageRank written three ways, and other algorithms: graph_jobs.py MASTER FOLDER ROUNDS.

Every vertex has an edge in and an edge out, so the three ways have one answer.
"""

import logging
import logging.handlers
import sys
from functools import partial
from operator import add

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from serving import serve

master, folder, ROUNDS = *sys.argv[1:3], int(sys.argv[3])
spark = (
    SparkSession.builder.master(master)
    .config("spark.driver.memory", "6g")
    .config("spark.ui.showConsoleProgress", "false")
    .getOrCreate()
)
sc = spark.sparkContext
sc.setLogLevel("ERROR")
spark.conf.set("spark.sql.shuffle.partitions", 4 * sc.defaultParallelism)


def read_edges(name):
    return spark.read.csv(f"{folder}/{name}", "src long, dst long", sep=" ")


def best(ranks):
    return ranks.orderBy(F.desc("pagerank"), "id").select("id", "pagerank").take(10)


def on_rdds(name):
    def shares(page):
        targets, rank = page
        return [(target, rank / len(targets)) for target in targets]

    edges = sc.textFile(f"{folder}/{name}").map(lambda line: tuple(map(int, line.split())))
    links = edges.groupByKey().cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(ROUNDS):
        received = links.join(ranks).values().flatMap(shares)
        totals = received.reduceByKey(add, links.getNumPartitions())
        ranks = totals.mapValues(lambda total: 0.15 + 0.85 * total)
    top = ranks.top(10, key=lambda pair: (pair[1], -pair[0]))
    links.unpersist()
    return top


def on_frames(name):
    edges = read_edges(name).repartition("src").cache()
    degrees = edges.groupBy(F.col("src").alias("id")).count().cache()
    ranks = degrees.select("id", F.lit(1.0).alias("pagerank"))
    for _ in range(ROUNDS):
        shares = ranks.join(degrees, "id").selectExpr("id AS src", "pagerank / count AS share")
        received = edges.join(shares, "src").groupBy(F.col("dst").alias("id"))
        ranks = received.agg((0.15 + 0.85 * F.sum("share")).alias("pagerank"))
    top = best(ranks)
    spark.catalog.clearCache()
    return top


def on_graph(algorithm, name):
    from graphframes import GraphFrame

    edges = read_edges(name).cache()
    ids = edges.select(F.col("src").alias("id"))
    if name.startswith("path"):
        ids = ids.union(edges.select("dst"))
    answer = algorithm(GraphFrame(ids.distinct(), edges))
    edges.unpersist()
    return answer


def pregel(graph):
    builder = type(graph)(graph.outDegrees, graph.edges).pregel.setMaxIter(ROUNDS)
    builder.withVertexColumn("pagerank", F.lit(1.0), 0.15 + 0.85 * builder.msg())
    builder.sendMsgToDst(builder.src("pagerank") / builder.src("outDegree"))
    return best(builder.aggMsgs(F.sum(builder.msg())).run())


def path_components(name, shards):
    """The number of components and of rounds. With several shards, the driver logs the rounds."""
    log, rounds = logging.getLogger("rayrdd.graph"), logging.handlers.BufferingHandler(sys.maxsize)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    log.addHandler(rounds)
    spark.conf.set("spark.rayrdd.sql.forcePartitions", shards)
    components = on_graph(lambda graph: kinds(graph.connectedComponents()), name)
    spark.conf.unset("spark.rayrdd.sql.forcePartitions")
    log.removeHandler(rounds)
    return components, len(rounds.buffer)


def kinds(vertices):
    return vertices.select(vertices.columns[-1]).distinct().count()


ALGORITHMS = {
    "pageRank": lambda graph: best(graph.pageRank(maxIter=ROUNDS).vertices),
    "pregel": pregel,
    "connectedComponents": lambda graph: kinds(graph.connectedComponents()),
    "stronglyConnectedComponents": lambda graph: kinds(graph.stronglyConnectedComponents(10)),
    "shortestPaths": lambda graph: (
        graph.shortestPaths([0, 1]).selectExpr("max(distances[0])").first()[0]
    ),
    "labelPropagation": lambda graph: kinds(graph.labelPropagation(5)),
    "triangleCount": lambda graph: graph.triangleCount().agg(F.sum("count")).first()[0] // 3,
}
JOBS = {"rdds": on_rdds, "frames": on_frames, "path": path_components}
JOBS |= {name: partial(on_graph, algorithm) for name, algorithm in ALGORITHMS.items()}


class Requests:
    """A request is a job's name and its arguments."""

    def __getitem__(self, request):
        job, *arguments = request.split()
        return partial(JOBS[job], *arguments)


serve(Requests())
spark.stop()
