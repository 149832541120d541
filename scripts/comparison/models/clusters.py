"""The estimators of clusters, and the silhouette."""

import numpy as np

from model_cases import exact, no_worse, within

_POINTS = [(0, 1), (0.5, 1), (0, 2), (5, 5), (5, 6), (6, 5.5), (9, 1), (9, 0.5), (8, 1.25)]


def _points(engine, points=_POINTS):
    rows = [(engine.linalg.Vectors.dense(one), 1.0 + at % 2) for at, one in enumerate(points)]
    return engine.frame(rows, ["features", "weight"])


def _described(model, frame):
    """What does not depend on how the clusters are numbered."""
    values = {one.name: value for one, value in model.extractParamMap().items()}
    fields = [one.jsonValue() for one in model.transform(frame).schema][2:]
    summary = model.summary
    shown = repr(model).replace(model.uid, "")
    return shown, values, fields, summary.k, sorted(summary.clusterSizes), summary.cluster.columns


@exact
def kmeans_on_plain_clusters(engine):
    found = []
    for points, k, measure in [
        (_POINTS, 3, "euclidean"),
        (_POINTS[2:], 3, "cosine"),
        (_POINTS[2:4] * 2, 3, "euclidean"),
    ]:
        frame = _points(engine, points)
        kmeans = engine.clustering.KMeans(k=k, seed=1, weightCol="weight", distanceMeasure=measure)
        model = kmeans.fit(frame)
        centers = sorted(one.tolist() for one in model.clusterCenters())
        found.append((_described(model, frame), centers, model.summary.trainingCost))
    return found


def _cost_case(name, **settings):
    def case(engine):
        frame, kmeans = engine.bundled(name), engine.clustering.KMeans(**settings)
        return kmeans.setSeed(1).fit(frame).summary.trainingCost

    return no_worse(lower_is_better=True)(case)


kmeans_on_iris = _cost_case("iris", k=3, initMode="random")
kmeans_on_wine = _cost_case("wine", k=6, weightCol="weight")
kmeans_on_breast_cancer = _cost_case("breast_cancer", k=4, distanceMeasure="cosine")
kmeans_on_digits = _cost_case("digits", k=10)


@within(1e-7)
def silhouettes(engine):
    frame = engine.bundled("wine").selectExpr("*", "IF(id = 0, -2.5, label) AS prediction")
    return [
        engine.evaluation.ClusteringEvaluator(distanceMeasure=measure, **weights).evaluate(frame)
        for measure, weights in [("squaredEuclidean", {}), ("cosine", {"weightCol": "weight"})]
    ]


@within(1e-7)
def bisecting(engine):
    frame, found = engine.bundled("iris").select("features", "weight"), []
    for settings in [
        {"k": 3, "weightCol": "weight"},
        {"k": 9, "minDivisibleClusterSize": 0.5, "distanceMeasure": "cosine"},
    ]:
        model = engine.clustering.BisectingKMeans(seed=3, **settings).fit(frame)
        summary = model.summary
        costs = summary.trainingCost, model.computeCost(frame)
        found.append(
            (_described(model, frame), model.clusterCenters(), summary.clusterSizes, costs)
        )
    return found


@within(1e-3)
def mixture(engine):
    random = np.random.default_rng(0)
    points = [*random.normal(0, (1, 2), (60, 2)), *random.normal(5, (1, 0.5), (40, 2))]
    frame = _points(engine, points)
    model = engine.clustering.GaussianMixture(seed=1, tol=1e-5, weightCol="weight").fit(frame)
    chances = model.predictProbability(engine.linalg.Vectors.dense(3, 3.7))
    parts = sorted(zip(model.weights, model.gaussiansDF.collect(), chances))
    return _described(model, frame), parts, model.summary.logLikelihood
