"""Logistic and linear regression and LinearSVC: where they end, and the steps that they take."""

import functools
import math

import numpy as np

from model_cases import exact, within

to_a_thousandth = within(1e-3, partitions=(1, 5))
step_for_step = within(1e-6)


@functools.cache
def _kept(spark, partitions, name, make):
    return make(spark, partitions).bundled(name)


def bundled(engine, name):
    return _kept(engine.spark, engine.partitions, name, type(engine))


def _few(engine):
    """With a sparse row, a feature that is constant and one that is always zero."""
    vectors = engine.linalg.Vectors
    rows = [
        (1.0, 2.5, 1.0, vectors.dense(0, 5, 7, 0)),
        (0.0, 1.0, 2.0, vectors.dense(1, 2, 7, 0)),
        (1.0, 4.0, 3.0, vectors.dense(2, 1, 7, 0)),
        (0.0, 0.5, 0.5, vectors.dense(3, 3, 7, 0)),
        (1.0, 6.0, 1.0, vectors.dense(4, 1.5, 7, 0)),
        (0.0, 2.0, 1.5, vectors.sparse(4, {1: 2.5, 2: 7})),
        (1.0, 3.0, 0.0, vectors.dense(9, 9, 7, 0)),
    ]
    return engine.frame(rows, ["label", "amount", "weight", "features"]).cache()


def _words(engine):
    random, rows = np.random.default_rng(3), []
    for at in range(60):
        used = np.unique(random.integers(0, 12, 4) + 4 * (at % 3)) * 9973
        words = engine.linalg.SparseVector(1 << 18, used.tolist(), [1.0] * len(used))
        rows.append((float(at % 3), float(at % 3 == 1), words))
    return engine.frame(rows, ["label", "is_second", "features"]).cache()


def _logistic(engine, frame, **options):
    model = engine.classification.LogisticRegression(**options).fit(frame)
    return model.coefficientMatrix, model.interceptVector


def _linear(engine, frame, **options):
    model = engine.regression.LinearRegression(**options).fit(frame)
    return model.coefficients, model.intercept, model.scale


def _steps(estimator, frame):
    model = estimator.fit(frame)
    summary = model.summary() if callable(model.summary) else model.summary
    if hasattr(model, "interceptVector"):
        learned = model.coefficientMatrix, model.interceptVector
    else:
        learned = model.coefficients, model.intercept
    return summary.totalIterations, summary.objectiveHistory, learned


def shown(model, frame):
    """Everything that `transform` adds."""
    added = model.transform(frame).drop(*frame.columns)
    return added.schema.jsonValue(), added.collect(), repr(model).replace(model.uid, "")


@to_a_thousandth
def binomial(engine):
    fit = functools.partial(_logistic, engine, bundled(engine, "breast_cancer"))
    return [
        fit(regParam=0.01),
        fit(regParam=0.05, elasticNetParam=0.5, weightCol="weight"),
        fit(regParam=0.1, fitIntercept=False),
    ]


@to_a_thousandth
def multinomial(engine):
    iris, wine = bundled(engine, "iris"), bundled(engine, "wine")
    return [
        _logistic(engine, iris, regParam=0.01, standardization=False),
        _logistic(engine, iris, regParam=0.02, elasticNetParam=0.3, standardization=False),
        _logistic(engine, wine, regParam=0.05, elasticNetParam=0.8, weightCol="weight"),
        _logistic(engine, wine, regParam=0.1, fitIntercept=False),
    ]


@within(1e-3)
def ten_classes(engine):
    coefficients, intercepts = _logistic(engine, bundled(engine, "digits"), regParam=0.05)
    return coefficients.toArray()[[0, 7]], intercepts


@within(1e-3)
def bounded(engine):
    linalg, iris = engine.linalg, bundled(engine, "iris")
    two = iris.where("label > 0").withColumn("label", iris.label - 1)
    lower, upper = (linalg.DenseMatrix(1, 4, one) for one in ([0, 0.5, 0, 0], [9, 9, 2, math.inf]))
    fit = functools.partial(_logistic, engine, regParam=0.05)
    return [
        fit(two, lowerBoundsOnCoefficients=lower, upperBoundsOnCoefficients=upper),
        fit(two, lowerBoundsOnIntercepts=linalg.DenseVector([-3]), standardization=False),
        fit(two, upperBoundsOnCoefficients=linalg.DenseMatrix(1, 4, [1] * 4), fitIntercept=False),
        fit(iris, lowerBoundsOnCoefficients=linalg.DenseMatrix(3, 4, [-0.5] * 12)),
    ]


@step_for_step
def logistic_stopped_early(engine):
    make = functools.partial(engine.classification.LogisticRegression, maxIter=10)
    cancer, iris = bundled(engine, "breast_cancer"), bundled(engine, "iris")
    return [
        _steps(make(), cancer),
        _steps(make(regParam=0.3, elasticNetParam=0.8), cancer),
        _steps(make(), iris),
        _steps(make(regParam=0.01, elasticNetParam=1.0, weightCol="weight"), iris),
        _steps(make(maxIter=0), iris),
    ]


@step_for_step
def logistic_until_it_stops(engine):
    make, few = engine.classification.LogisticRegression, _few(engine)
    return [
        _steps(make(), few),
        _steps(make(regParam=0.01, weightCol="weight", family="multinomial"), few),
        _steps(make(regParam=0.1, elasticNetParam=0.5, fitIntercept=False), few),
        _steps(make(regParam=0.01, tol=1e-3), bundled(engine, "wine")),
        _steps(make(regParam=0.02, elasticNetParam=0.5, tol=1e-4), bundled(engine, "wine")),
        _steps(
            make(regParam=0.02, elasticNetParam=0.5, tol=1e-2), bundled(engine, "breast_cancer")
        ),
        _steps(make(), few.where("amount in (1, 4, 6)")),
    ]


@step_for_step
def stopped_by_a_level_objective(engine):
    classification, cancer = engine.classification, bundled(engine, "breast_cancer")
    return [
        _steps(estimator, cancer)[0]
        for estimator in (
            classification.LinearSVC(regParam=0.1, tol=1e-3),
            classification.LogisticRegression(regParam=1e-4, elasticNetParam=1.0, tol=1e-2),
            classification.LogisticRegression(tol=2e-2),
        )
    ]


@step_for_step
def hashed_features(engine):
    words = _words(engine)
    many, _ = _logistic(engine, words, regParam=0.1, elasticNetParam=0.5, maxIter=8)
    two = engine.classification.LogisticRegression(labelCol="is_second", regParam=0.1).fit(words)
    line = _linear(engine, words, regParam=0.1, maxIter=8)
    return vars(many), vars(two.coefficientMatrix), two.coefficients, line


@step_for_step
def logistic_predictions(engine):
    make, few = engine.classification.LogisticRegression, _few(engine)
    two, many = (make(regParam=0.1, family=one).fit(few) for one in ("binomial", "multinomial"))
    row = few.first().features
    return [
        [shown(two, few), shown(many, few), vars(two.coefficientMatrix), two.coefficients],
        [two.predict(row), two.predictRaw(row), many.predictProbability(row)],
        [two.summary.areaUnderROC, many.evaluate(few).accuracy],
        two.setThreshold(0.6).transform(few).select("prediction").collect(),
        many.setThresholds([3, 2]).transform(few).select("prediction").collect(),
        [make(threshold=0.6).getThresholds(), make(thresholds=[3, 2]).getThreshold()],
    ]


@exact
def one_class(engine):
    make, few = engine.classification.LogisticRegression, _few(engine)
    found = []
    for family, label in (("binomial", 0), ("binomial", 1), ("multinomial", 1)):
        model = make(family=family).fit(few.where(few.label == label))
        printed = shown(model, few.limit(1))[1:]
        found.append([model.coefficientMatrix, model.interceptVector, model.numClasses, printed])
    return found


@step_for_step
def svc_stopped_early(engine):
    make = functools.partial(engine.classification.LinearSVC, maxIter=10)
    few = _few(engine)
    return [
        _steps(make(regParam=0.1), bundled(engine, "breast_cancer")),
        _steps(make(weightCol="weight"), few),
        _steps(make(regParam=0.01, standardization=False, fitIntercept=False), few),
        shown(make(threshold=0.3).fit(few), few),
    ]


@to_a_thousandth
def svc(engine):
    make = engine.classification.LinearSVC
    model = make(regParam=0.1, weightCol="weight").fit(bundled(engine, "breast_cancer"))
    return model.coefficients, model.intercept, model.summary().accuracy


@to_a_thousandth
def least_squares(engine):
    fit = functools.partial(_linear, engine, bundled(engine, "diabetes"))
    return [
        fit(solver=solver, **options)
        for solver in ("normal", "l-bfgs")
        for options in (
            {},
            {"regParam": 2.0, "elasticNetParam": 0.5, "weightCol": "weight"},
            {"regParam": 0.3, "standardization": False, "fitIntercept": False},
            {"regParam": 0.3, "standardization": False, "elasticNetParam": 1.0},
        )
    ]


@within(1e-3)
def huber(engine):
    fit = functools.partial(_linear, engine, loss="huber")
    return [
        fit(bundled(engine, "iris")),
        fit(bundled(engine, "wine"), regParam=0.1, epsilon=2.0, weightCol="weight"),
        fit(bundled(engine, "iris"), regParam=0.1, fitIntercept=False, standardization=False),
    ]


@step_for_step
def least_squares_stopped_early(engine):
    make = functools.partial(engine.regression.LinearRegression, maxIter=10)
    diabetes, few = bundled(engine, "diabetes"), _few(engine)
    return [
        _steps(make(regParam=0.3, elasticNetParam=0.8), diabetes),
        _steps(make(regParam=0.3, elasticNetParam=0.8, solver="l-bfgs"), diabetes),
        _steps(make(solver="l-bfgs", fitIntercept=False), bundled(engine, "wine")),
        _steps(make(labelCol="amount"), few),
        _steps(make(labelCol="amount", regParam=0.1, elasticNetParam=0.5, maxIter=100), few),
    ]


@step_for_step
def constant_labels(engine):
    ones = _few(engine).where("label = 1")
    return [
        _linear(engine, ones, solver=solver, fitIntercept=has_intercept)
        for solver in ("normal", "l-bfgs")
        for has_intercept in (True, False)
    ]


@step_for_step
def regression_summary(engine):
    make, few, found = engine.regression.LinearRegression, _few(engine), []
    measures = "explainedVariance meanAbsoluteError meanSquaredError rootMeanSquaredError r2 r2adj"
    measures += " numInstances degreesOfFreedom devianceResiduals labelCol predictionCol"
    tests = "coefficientStandardErrors tValues pValues objectiveHistory totalIterations"
    for options in ({}, {"weightCol": "weight", "regParam": 0.1}, {"fitIntercept": False}):
        summary = make(**options).fit(bundled(engine, "iris")).summary
        # Spark's weighted r2 changes when all the weights are doubled, and ours does not.
        skipped = ("r2", "r2adj") if "weightCol" in options else ()
        names = f"{measures} {tests}".split()
        found.append([getattr(summary, one) for one in names if one not in skipped])
    model = make(labelCol="amount", regParam=0.2).fit(few)
    other = model.evaluate(few.where("weight > 0"))
    found += [[getattr(other, one) for one in measures.split()], model.summary.tValues]
    return found, other.residuals.collect(), other.residuals.dtypes, shown(model, few)
