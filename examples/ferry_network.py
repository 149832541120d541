"""Study a network of routes: ferry_network.py [PATH].

The file is CSV with the columns src, dst and hours. With no path, it uses a made-up timetable.
"""

import sys

from rayrdd.graph import GraphFrame
from rayrdd.graph.lib import Pregel
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F

SCHEMA = "src string, dst string, hours double"
TIMETABLE = [
    ("Oslo", "Kiel", 20.0),
    ("Oslo", "Copenhagen", 17.0),
    ("Copenhagen", "Oslo", 17.0),
    ("Kiel", "Gothenburg", 14.0),
    ("Gothenburg", "Oslo", 7.0),
    ("Copenhagen", "Gothenburg", 9.0),
    ("Helsinki", "Tallinn", 2.0),
]

with SparkSession.builder.appName("Ferries").getOrCreate() as spark:
    if sys.argv[1:]:
        routes = spark.read.csv(sys.argv[1], SCHEMA, header=True)
    else:
        routes = spark.createDataFrame(TIMETABLE, SCHEMA)
    ports = routes.select(F.explode(F.array("src", "dst")).alias("id")).distinct()
    graph = GraphFrame(ports, routes).cache()

    hub = graph.pageRank(tol=0.001).vertices.orderBy(F.desc("pagerank"), "id").first().id
    networks = graph.connectedComponents().select("component").distinct().count()
    print(f"{networks} networks; the busiest port is {hub}")

    # An edge offers a time only if that improves on the best so far, so the rounds end.
    offer, best = Pregel.src("hours") + Pregel.edge("hours"), Pregel.dst("hours")
    times = (
        graph.pregel.setMaxIter(1000)
        .setEarlyStopping(True)
        .withVertexColumn("hours", F.when(F.col("id") == hub, 0.0), F.least("hours", Pregel.msg()))
        .sendMsgToDst(F.when(best.isNull() | (offer < best), offer))
        .aggMsgs(F.min(Pregel.msg()))
        .run()
    )
    for port, hours in times.where("hours > 0").orderBy("hours", "id").take(10):
        print(f"{port} {hours:g}")
