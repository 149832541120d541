"""Fits go on when a node dies under them, and give the models that they would have given."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rayrdd.ml.classification import LogisticRegression, RandomForestClassifier
from rayrdd.ml.clustering import KMeans
from rayrdd.ml.functions import array_to_vector
from rayrdd.ml.recommendation import ALS
from rayrdd.sql import SparkSession
from support import kill_node, node_pid, wait_until

ROWS, SIZE = 120_000, 40
# Each estimator, and what it has learned as numbers.
FITS = {
    "logistic": (LogisticRegression(maxIter=12, tol=0), lambda one: one.coefficients.toArray()),
    "kmeans": (KMeans(k=4, maxIter=8, tol=0), lambda one: np.array(one.clusterCenters())),
    "forest": (RandomForestClassifier(numTrees=3), lambda one: one.featureImportances.toArray()),
    "als": (
        ALS(rank=2, maxIter=12),
        lambda one: np.array(one.itemFactors.toPandas().features.tolist()),
    ),
}


def test_fits_survive_the_loss_of_a_node(start):
    sc = start({}, "local-cluster[3,1,1024]")
    values = ", ".join(f"sin(id * {at + 1} / 7)" for at in range(SIZE))
    rows = (
        SparkSession(sc)
        .range(0, ROWS, 1, 3)
        .selectExpr(
            f"array({values}) AS x",
            "id % 997 AS user",
            "id % 61 AS item",
            "cos(id % 997 * (id % 61)) AS rating",
        )
    )
    df = rows.selectExpr("*", "int(x[0] + x[1] > rating) AS label")
    df = df.withColumn("features", array_to_vector("x")).drop("x").cache()
    victim = df.rdd.map(lambda _: node_pid()).first()

    def learned(name):
        sc.setJobGroup(name, name)
        estimator, numbers = FITS[name]
        return numbers(estimator.fit(df))

    with ThreadPoolExecutor(len(FITS)) as pool:
        fitting = {name: pool.submit(learned, name) for name in FITS}
        jobs_of = sc.statusTracker().getJobIdsForGroup
        wait_until(lambda: all(len(jobs_of(name)) >= 2 for name in FITS), 120)
        assert not any(one.done() for one in fitting.values())
        kill_node(victim)
    for name, disturbed in fitting.items():
        assert disturbed.result() == pytest.approx(learned(name), abs=1e-4), name
