"""Decision trees, random forests and boosted trees."""

import re

import numpy as np

from model_cases import exact, no_worse, within

_ESTIMATORS = [
    (module, f"{kind}{task}")
    for module, task in (("classification", "Classifier"), ("regression", "Regressor"))
    for kind in ("DecisionTree", "RandomForest", "GBT")
]


def _text(model):
    return re.sub("_[0-9a-f]{12}", "", model.toDebugString)


def _rounded(model):
    return re.sub(r"-?\d+\.\d+(E-?\d+)?", lambda found: f"{float(found[0]):.9g}", _text(model))


def _described(model):
    return _text(model), model.featureImportances


def _made_up(engine, arities=(), classes=None, count=60):
    """Categories of these arities, then two numbers, one of which is often zero."""
    random = np.random.RandomState(len(arities) + count)
    features = [random.randint(arity, size=count) for arity in arities]
    features += [random.randn(count).round(2), random.randn(count) * (random.rand(count) < 0.4)]
    labels = np.sin(2 * np.array(features)).sum(axis=0) + random.randn(count) / 4
    labels = labels.argsort().argsort() * classes // count if classes else labels
    rows = [
        (at, engine.linalg.DenseVector(one), float(label), 0.5 + at % 4, at % 4 == 0)
        for at, (one, label) in enumerate(zip(np.transpose(features), labels))
    ]
    frame = engine.spark.sparkContext.parallelize(rows, engine.partitions).toDF(
        ["id", "features", "label", "weight", "held_out"]
    )
    nominal = [{"idx": at, "num_vals": arity} for at, arity in enumerate(arities)]
    described = {"attrs": {"nominal": nominal} if nominal else {}, "num_attrs": len(features)}
    return frame.withMetadata("features", {"ml_attr": described}).cache()


@exact
def parameters_and_columns(engine):
    frame, found = _made_up(engine, classes=2, count=12), []
    for module, name in _ESTIMATORS:
        estimator = getattr(getattr(engine, module), name)()
        defaults = {one.name: value for one, value in estimator.extractParamMap().items()}
        del defaults["seed"]
        fixed = {"numTrees": 2, "bootstrap": False, "featureSubsetStrategy": "all", "maxIter": 2}
        fixed |= {"leafCol": "leaf", "varianceCol": "variance", "maxDepth": 2}
        estimator.setParams(**{key: one for key, one in fixed.items() if estimator.hasParam(key)})
        model = estimator.fit(frame)
        scored = model.transform(frame).orderBy("id").drop(*frame.columns)
        names = " ".join(one.name for one in model.params)
        fields = [(one.name, one.nullable, one.metadata) for one in scored.schema]
        found += [defaults, names, _rounded(model), fields, scored.take(2)]
    return found


@within(1e-9, partitions=(3,))
def classification_trees(engine):
    tree, wine = engine.classification.DecisionTreeClassifier, engine.bundled("wine")
    trees = [
        tree(),
        tree(impurity="entropy", maxBins=10, weightCol="weight"),
        tree(minInstancesPerNode=10, pruneTree=False),
        tree(minWeightFractionPerNode=0.1, weightCol="weight"),
        tree(minInfoGain=0.1, maxBins=200),
        tree(maxDepth=0),
    ]
    return [_described(one.fit(wine)) for one in trees]


@exact
def deep_tree_of_digits(engine):
    tree = engine.classification.DecisionTreeClassifier(maxDepth=30)
    model = tree.fit(engine.bundled("digits"))
    return model.depth, model.numNodes, model.featureImportances


@exact
def regression_trees(engine):
    tree = engine.regression.DecisionTreeRegressor
    return [
        _described(tree(maxDepth=3, weightCol="weight").fit(engine.bundled("diabetes"))),
        _described(tree().fit(_made_up(engine, count=30))),
    ]


@exact
def categories(engine):
    found = []
    for classes in (None, 2, 3):
        frame = _made_up(engine, (2, 5, 9, 1), classes)
        if classes:
            model = engine.classification.DecisionTreeClassifier(maxDepth=3).fit(frame)
        else:
            model = engine.regression.DecisionTreeRegressor(maxDepth=3).fit(frame)
        unknown = [engine.linalg.DenseVector([one] * 4 + [0, 0]) for one in (-1, 0.5, 7, 40)]
        found += [_described(model), list(map(model.predictLeaf, unknown))]
    return found


@exact
def boosted_numbers(engine):
    frame, found = _made_up(engine, (4,)), []
    for loss, weight in (("squared", "weight"), ("absolute", "")):
        booster = engine.regression.GBTRegressor(lossType=loss, weightCol=weight)
        model = booster.fit(frame)
        found += [model.totalNumNodes, model.featureImportances, _text(model.trees[-1])[-300:]]
        found += [model.evaluateEachIteration(frame, loss)[::4]]
    return found


@exact
def boosted_classes(engine):
    frame = _made_up(engine, (4,), 2)
    model = engine.classification.GBTClassifier(maxDepth=2, weightCol="weight").fit(frame)
    scores = model.transform(frame).orderBy("id").select("rawPrediction", "probability").take(3)
    return model.featureImportances, model.evaluateEachIteration(frame)[::4], scores


@exact
def stopping_early(engine):
    frame = _made_up(engine, count=200)
    booster = engine.regression.GBTRegressor(maxDepth=2, validationIndicatorCol="held_out")
    return [
        booster.fit(frame, {booster.validationTol: one}).treeWeights for one in (0.5, 0.05, 0.0)
    ]


def _held_out_score(engine, estimator, name, score):
    frame, scores = engine.bundled(name), []
    for fold in range(3):
        model = estimator.setSeed(fold).fit(frame.where(f"id % 3 != {fold}"))
        scores.append(model.transform(frame.where(f"id % 3 = {fold}")).selectExpr(score).first()[0])
    return float(np.mean(scores))


def _accuracy(name, kind, **settings):
    def case(engine):
        estimator = getattr(engine.classification, kind)(**settings)
        return _held_out_score(engine, estimator, name, "avg(int(label = prediction))")

    return no_worse()(case)


def _error(kind, **settings):
    def case(engine):
        estimator = getattr(engine.regression, kind)(**settings)
        return _held_out_score(
            engine, estimator, "diabetes", "sqrt(avg(pow(label - prediction, 2)))"
        )

    return no_worse(lower_is_better=True)(case)


forest_on_wine = _accuracy("wine", "RandomForestClassifier", numTrees=50)
forest_on_digits = _accuracy("digits", "RandomForestClassifier", numTrees=50)
forest_on_cancer = _accuracy("breast_cancer", "RandomForestClassifier")
boosting_on_cancer = _accuracy("breast_cancer", "GBTClassifier", subsamplingRate=0.7)
forest_on_diabetes = _error("RandomForestRegressor", numTrees=50)
boosting_on_diabetes = _error("GBTRegressor")
