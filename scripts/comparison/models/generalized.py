"""Generalised linear models, isotonic regression and OneVsRest."""

import numpy as np

from model_cases import exact, within
from models.linear import bundled, shown

_MEASURES = """numInstances rank degreesOfFreedom residualDegreeOfFreedom
    residualDegreeOfFreedomNull deviance nullDeviance dispersion"""
_TESTS = "coefficientStandardErrors tValues pValues numIterations solver"
_LINKS = {
    "gaussian": ("amount", "identity log inverse"),
    "binomial": ("share", "logit probit cloglog"),
    "poisson": ("count", "log identity sqrt"),
    "gamma": ("amount", "inverse identity log"),
}


def _policies(engine):
    random, rows = np.random.default_rng(5), []
    for at in range(16):
        age, size = random.random(2).round(2).tolist()
        amount, count = round(2 + age + random.random(), 2), int(random.poisson(2 + 2 * size))
        features = engine.linalg.DenseVector([age, size])
        rows.append((amount, at % 4 / 3, count, 1.0 + at % 3, at % 5 / 50, features))
    return engine.frame(rows, ["amount", "share", "count", "weight", "offset", "features"]).cache()


def _fit(engine, frame, label, **options):
    return engine.regression.GeneralizedLinearRegression(labelCol=label, **options).fit(frame)


def _learned(model):
    return model.coefficients, model.intercept, model.summary.numIterations


@within(1e-6)
def every_link(engine):
    frame = _policies(engine)
    models = [
        _fit(engine, frame, label, family=family, link=link)
        for family, (label, links) in _LINKS.items()
        for link in links.split()
    ]
    return list(map(_learned, models))


@within(1e-6)
def summaries(engine):
    frame, found = _policies(engine), []
    for family, options in (
        ("gaussian", {"weightCol": "weight", "offsetCol": "offset", "regParam": 0.1}),
        ("binomial", {"weightCol": "weight", "fitIntercept": False}),
        ("poisson", {"weightCol": "weight", "offsetCol": "offset", "regParam": 0.1}),
        ("gamma", {"weightCol": "weight", "maxIter": 1}),
    ):
        summary = _fit(engine, frame, _LINKS[family][0], family=family, **options).summary
        found.append([getattr(summary, one) for one in f"{_MEASURES} aic {_TESTS}".split()])
        found.append(repr(summary))
    return found


@within(1e-6)
def tweedie(engine):
    frame = _policies(engine)
    model = _fit(engine, frame, "count", family="tweedie", variancePower=1.5, linkPower=0.0)
    others = [
        _fit(engine, frame, "amount", family="tweedie", variancePower=power) for power in (1, 3)
    ]
    return _learned(model), repr(model.summary), list(map(_learned, others))


@within(1e-6)
def margins_and_residuals(engine):
    frame = _policies(engine)
    options = {"weightCol": "weight", "offsetCol": "offset", "linkPredictionCol": "margin"}
    model = _fit(engine, frame, "count", family="poisson", link="log", **options)
    summary = model.evaluate(few := frame.where("share = 0"))
    residuals = map(summary.residuals, ("deviance", "pearson", "working", "response"))
    return [
        shown(model, few),
        model.predict(few.first().features),
        [getattr(summary, one) for one in _MEASURES.split()],
        [(one.dtypes, one.collect()) for one in residuals],
    ]


@within(1e-6)
def unused_features(engine):
    rows = [(float(at % 4), engine.linalg.SparseVector(6, {1: at % 5})) for at in range(9)]
    frame = engine.frame(rows, ["label", "features"])
    models = [
        _fit(engine, frame, "label", family=family, link=link)
        for family, link in (("gaussian", "identity"), ("poisson", "log"))
    ]
    return [(one.coefficients, one.intercept, shown(one, frame.limit(1))) for one in models]


@within(1e-3, partitions=(1, 5))
def gamma_on_diabetes(engine):
    return _learned(_fit(engine, bundled(engine, "diabetes"), "label", family="gamma", link="log"))


@exact
def isotonic(engine):
    make = engine.regression.IsotonicRegression
    rows = [(0, 1, 1), (1, 3, 1), (1, 1, 2), (2, 2, 0), (3, 1, 1), (4, 5, 2), (5, 5, 1), (6, 5, 1)]
    frame = engine.frame([tuple(map(float, one)) for one in rows], ["x", "label", "weight"])
    rising = make(featuresCol="x", weightCol="weight").fit(frame)
    falling = make(featureIndex=6, isotonic=False).fit(bundled(engine, "diabetes"))
    return [
        [(one.boundaries, one.predictions) for one in (rising, falling)],
        [rising.predict(one) for one in (-1.0, 3.5, 9.0)],
        shown(rising, frame),
    ]


@within(1e-6)
def one_vs_rest(engine):
    classification, iris = engine.classification, bundled(engine, "iris")
    inner = classification.LogisticRegression(maxIter=5)
    outer = classification.OneVsRest(classifier=inner, weightCol="weight", parallelism=2)
    model = outer.fit(iris, {inner.regParam: 0.1})
    few = iris.where("id % 60 = 0").orderBy("id")
    return [(one.coefficients, one.intercept) for one in model.models], shown(model, few)
