"""Alternating least squares."""

import numpy as np

from model_cases import no_worse, within


def _few(engine):
    pairs = [(user, item) for user in (1, 2, 11, -3, 20, 7) for item in (3, 4, 13, 8)]
    rows = [(u, float(i), float(u * i % 7 - 1)) for u, i in pairs if (u + i) % 4]
    return engine.frame([*rows, rows[0]], "user long, item double, rating double")


def _factors_case(**settings):
    def case(engine):
        model = engine.recommendation.ALS(**{"rank": 3, "maxIter": 3, "seed": -5, **settings})
        model = model.fit(_few(engine))
        return model.userFactors.collect(), model.itemFactors.collect()

    return within(1e-4)(case)


explicit = _factors_case()
implicit = _factors_case(implicitPrefs=True, alpha=2.5, numUserBlocks=3, numItemBlocks=1)
nonnegative = _factors_case(nonnegative=True)
implicit_and_nonnegative = _factors_case(implicitPrefs=True, nonnegative=True)
at_the_start = _factors_case(maxIter=0)


@within(1e-4)
def predictions_and_recommendations(engine):
    als, ratings = engine.recommendation.ALS(rank=2, maxIter=2, seed=1), _few(engine)
    model = als.fit(ratings)
    pairs = engine.frame([(1, 3.0), (99, 3.0), (2, 99.0), (20, 4.0)], "user long, item double")
    frames = [
        model.userFactors,
        model.transform(pairs),
        model.transform(pairs, {model.coldStartStrategy: "DROP"}),
        model.recommendForAllUsers(2),
        model.recommendForAllItems(9),
        model.recommendForUserSubset(pairs, 1),
        model.recommendForItemSubset(pairs, 2),
    ]
    values = [{key.name: one for key, one in s.extractParamMap().items()} for s in (als, model)]
    shown = repr(model).replace(model.uid, "")
    return shown, values, [(one.schema.json(), sorted(one.collect())) for one in frames]


def _held_out_error(engine, matrix, share, **settings):
    draws = np.random.default_rng(1).random(matrix.shape)

    def frame(is_taken):
        users, items = np.nonzero(is_taken)
        rows = list(zip(users.tolist(), items.tolist(), matrix[is_taken].tolist()))
        return engine.frame(rows, "user int, item int, rating double")

    model = engine.recommendation.ALS(seed=2, coldStartStrategy="drop", **settings)
    predicted = model.fit(frame(draws < share)).transform(frame(draws > 0.95))
    return engine.evaluation.RegressionEvaluator(labelCol="rating").evaluate(predicted)


@no_worse(lower_is_better=True)
def error_on_synthetic_ratings(engine):
    random = np.random.default_rng(0)
    matrix = random.normal(size=(400, 4)) @ random.normal(size=(4, 150))
    return _held_out_error(engine, matrix + random.normal(3, 0.3, matrix.shape), 0.25, rank=5)


@no_worse(lower_is_better=True)
def error_on_digits(engine):
    from sklearn.datasets import load_digits

    return _held_out_error(engine, load_digits().data, 0.6, nonnegative=True)
