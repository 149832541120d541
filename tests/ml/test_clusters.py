"""Clusters of data that is large, sparse, far from the origin or wrong."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import silhouette_score

from rayrdd.ml.clustering import BisectingKMeans, GaussianMixture, KMeans
from rayrdd.ml.evaluation import ClusteringEvaluator
from rayrdd.ml.linalg import Vectors

#: The least cost that scikit-learn's KMeans finds for ten clusters, in 200 starts.
DIGITS_COST = 1_165_120


def frame_of(spark, rows, **more):
    features = pa.ListArray.from_arrays(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel())
    return spark.createDataFrame(pa.table({"features": features, **more}))


@pytest.mark.parametrize("seed", range(2))
def test_the_cost_is_near_the_least_for_any_seed(spark, seed):
    frame = frame_of(spark, np.tile(load_digits().data, (3, 1)))
    assert KMeans(k=10, seed=seed).fit(frame).summary.trainingCost < 1.02 * 3 * DIGITS_COST


def test_a_few_distant_rows_among_many_get_their_own_cluster(spark):
    rows = np.random.default_rng(0).normal(size=(60_000, 8))
    rows[:20_000, 0] += 20
    rows[30_000:30_003, 1] += 5000
    model = KMeans(k=3).fit(frame_of(spark, rows))
    assert sorted(model.summary.clusterSizes) == [3, 20_000, 39_997]


def test_many_copies_of_fewer_rows_than_k(spark):
    rows = np.repeat([[0.1, 0.7], [0.0, 0.0], [3.0, 0.3]], [9000, 1, 50], axis=0)
    frame = frame_of(spark, rows)
    for estimator in (KMeans(k=5), BisectingKMeans(k=5), GaussianMixture(k=5)):
        assert sorted(estimator.fit(frame).summary.clusterSizes) == [0, 0, 1, 50, 9000]


@pytest.mark.parametrize("is_sparse", [False, True])
def test_nothing_cancels_far_from_the_origin(spark, is_sparse):
    labels = np.arange(900) % 3
    near = np.random.default_rng(0).normal(0, 0.1, (900, 20)).round(3)
    near[:, 0] += 4 * labels
    rows = near + np.eye(20)[0] * 1e10
    frame = frame_of(spark, rows)
    if is_sparse:
        vectors = [(Vectors.sparse(1 << 18, range(0, 2000, 100), row),) for row in rows]
        frame = spark.createDataFrame(vectors, ["features"])
    model = KMeans(k=3).fit(frame)
    assert [row.prediction for row in model.summary.cluster.collect()] == labels.tolist()
    cost = sum(near[labels == label].var(axis=0).sum() * 300 for label in range(3))
    assert model.summary.trainingCost == pytest.approx(cost, 1e-4)
    silhouette = silhouette_score(near, labels, metric="sqeuclidean")
    assert ClusteringEvaluator().evaluate(model.transform(frame)) == pytest.approx(silhouette, 1e-5)


@pytest.mark.parametrize("measure", ["euclidean", "cosine"])
def test_topics_of_many_sparse_rows(spark, measure):
    words = np.random.default_rng(0).integers(1, 40, (4500, 4))
    indices = [sorted({0, *some}) + np.int64(at % 3 * 1000) for at, some in enumerate(words)]
    rows = [(Vectors.sparse(1 << 18, some, [3.0] + [1.0] * (len(some) - 1)),) for some in indices]
    model = KMeans(k=3, distanceMeasure=measure).fit(spark.createDataFrame(rows, ["features"]))
    assert model.summary.clusterSizes == [1500] * 3
    assert sorted(center.argmax() for center in model.clusterCenters()) == [0, 1000, 2000]


def test_rows_without_weight_do_not_count(spark):
    rows = np.array([[0.0], [1.0], [10.0], [12.0], [500.0]])
    frame = frame_of(spark, rows, weight=[1.0, 3.0, 1.0, 1.0, 0.0], given=[0, 0, 1, 1, 2])
    assert np.ravel(KMeans(weightCol="weight").fit(frame).clusterCenters()).tolist() == [0.75, 11]
    evaluator = ClusteringEvaluator(predictionCol="given", weightCol="weight")
    assert evaluator.evaluate(frame) == pytest.approx(evaluator.evaluate(frame.limit(4)))


def test_centred_rows_are_bisected(spark):
    frame = frame_of(spark, np.array([[-2.0], [-1.0], [1.0], [2.0]]))
    assert np.ravel(BisectingKMeans(k=2).fit(frame).clusterCenters()).tolist() == [-1.5, 1.5]


def test_a_mixture_tells_rows_apart_where_densities_underflow(spark):
    rows = np.random.default_rng(0).normal(0, 1e4, (400, 50))
    rows[:100] += 1e5
    assert GaussianMixture().fit(frame_of(spark, rows)).summary.clusterSizes == [100, 300]


def test_errors_name_the_column(spark):
    frame = frame_of(spark, np.array([[0.0, 0.0], [1.0, 2.0]]), given=[1, 1])
    with pytest.raises(Exception, match="`features` holds a vector of zeros"):
        KMeans(distanceMeasure="cosine").fit(frame)
    with pytest.raises(Exception, match="`given` must hold from 2"):
        ClusteringEvaluator(predictionCol="given").evaluate(frame)
    with pytest.raises(Exception, match="`features` holds a vector of size 3"):
        BisectingKMeans().fit(frame).computeCost(frame_of(spark, np.ones((1, 3))))
    with pytest.raises(Exception, match="`features` has 10,000 features"):
        GaussianMixture().fit(frame_of(spark, np.ones((1, 10_000))))
