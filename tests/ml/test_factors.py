"""ALS across partitions, against plain solutions of single problems."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.optimize import nnls

from rayrdd.ml.recommendation import ALS, ALSModel


def ratings_of(count, users, items):
    """A few items have most of the ratings. Ids are even, and some pairs repeat."""
    random = np.random.default_rng(0)
    return pa.table(
        {
            "user": 2 * random.integers(-users // 2, users // 2, count),
            "item": 2 * (items * random.random(count) ** 8).astype(int),
            "rating": random.integers(-1, 6, count).astype(float),
        }
    )


def arrays_of(factors):
    table = factors.orderBy("id").toArrow()
    return table["id"].to_numpy(), np.array(table["features"].to_pylist())


@pytest.mark.parametrize("is_implicit", [False, True])
def test_each_factor_solves_its_own_problem(spark, is_implicit):
    # The users of the estimator are the skewed side here, and one has more ratings than a tile.
    table, rank = ratings_of(70_000, 900, 300).rename_columns(["item", "user", "rating"]), 12
    als = ALS(rank=rank, maxIter=2, implicitPrefs=is_implicit, nonnegative=is_implicit)
    model = als.fit(spark.createDataFrame(table))
    (user_ids, users), (item_ids, items) = map(arrays_of, (model.userFactors, model.itemFactors))
    assert user_ids.tolist() == np.unique(table["user"]).tolist()
    for user, found in zip(user_ids[::7], users[::7]):
        own = table.filter(table["user"].to_numpy() == user)
        rows, given = items[np.searchsorted(item_ids, own["item"])], own["rating"].to_numpy()
        if is_implicit:
            left = items.T @ items + rows.T * abs(given) @ rows
            root = np.linalg.cholesky(left + 0.1 * (given > 0).sum() * np.eye(rank))
            wanted = nnls(root.T, np.linalg.solve(root, (given > 0) * (1 + given) @ rows))[0]
        else:
            wanted = np.linalg.solve(rows.T @ rows + 0.1 * len(given) * np.eye(rank), given @ rows)
        assert found == pytest.approx(wanted, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("count", [1, 7, 300])
def test_recommendations_are_the_highest_products_and_then_the_highest_ids(spark, count):
    random = np.random.default_rng(0)
    users, items = random.integers(-9, 9, (200, 3)), random.integers(-9, 9, (5000, 3))
    frames = [
        spark.createDataFrame(
            list(enumerate(one.astype(float).tolist(), -100)), "id int, features array<float>"
        )
        for one in (users, items)
    ]
    found = ALSModel(3, *frames).recommendForAllUsers(count).orderBy("user")
    found = found.select("recommendations.item", "recommendations.rating").collect()
    scores = users @ items.T
    best = scores.argsort(kind="stable")[:, ::-1][:, :count]
    assert [row.item for row in found] == (best - 100).tolist()
    assert [row.rating for row in found] == np.take_along_axis(scores, best, 1).tolist()


def test_many_iterations_leave_nothing_behind_but_the_model(spark):
    model = ALS(rank=2, maxIter=35).fit(spark.createDataFrame(ratings_of(200, 10, 10)))
    assert model.userFactors.rdd.toDebugString().count(b"\n") < 8
    assert model.userFactors.count() == 10


def test_without_a_penalty_few_ratings_are_met_exactly(spark):
    frame = spark.createDataFrame(
        [(1, 1, 2.0), (1, 2, 3.0), (2, 2, 0.0)], ["user", "item", "rating"]
    )
    for row in ALS(regParam=0).fit(frame).transform(frame).collect():
        assert row.prediction == pytest.approx(row.rating, abs=1e-3)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("1.5D, 1, 1", "`user` must hold whole numbers of 32 bits, but holds 1.5"),
        ("1, 3000000000, 1", "`item` must hold whole numbers of 32 bits, but holds 3000000000"),
        ("INT(NULL), 1, 1", "`user` must hold whole numbers of 32 bits, but holds a null"),
        ("'1', 1, 1", "`user` must hold numbers"),
        ("1, 1, DOUBLE('NaN')", "`rating` holds a NaN"),
        ("1, 1, INT(NULL)", "`rating` holds a null"),
        ("1, 1, 1 WHERE false", "no rows"),
    ],
)
def test_errors_name_the_column(spark, values, message):
    with pytest.raises(Exception, match=message):
        ALS().fit(spark.sql(f"SELECT {values}").toDF("user", "item", "rating"))
