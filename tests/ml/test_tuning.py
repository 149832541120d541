"""Searches for parameters and for whole models."""

import datetime
import random

import pytest

from rayrdd.errors import PySparkException
from rayrdd.ml import Estimator, Model, PipelineModel, auto
from rayrdd.ml.evaluation import RegressionEvaluator
from rayrdd.ml.param.shared import HasThreshold
from rayrdd.ml.tuning import CrossValidator, ParamGridBuilder, TrainValidationSplit


class Guess(Model, HasThreshold):
    def _transform(self, df):
        return df.selectExpr("*", f"double('{self.getThreshold()}') AS prediction")


class Guesser(Estimator, HasThreshold):
    def _fit(self, df):
        return self._copyValues(Guess())


def _search(kind, guesses, **values):
    guesser = Guesser()
    grid = ParamGridBuilder().addGrid(guesser.threshold, guesses).build()
    return kind(
        estimator=guesser, estimatorParamMaps=grid, evaluator=RegressionEvaluator(), **values
    )


@pytest.mark.parametrize("kind", [CrossValidator, TrainValidationSplit])
def test_a_score_of_nan_never_wins(spark, kind):
    df = spark.range(40).selectExpr("5 AS label")
    assert (
        _search(kind, [float("nan"), 1, 4, 9], parallelism=2).fit(df).bestModel.getThreshold() == 4
    )
    with pytest.raises(PySparkException, match="Every model scored NaN"):
        _search(kind, [float("nan")]).fit(df)


def test_folds_from_a_column(spark):
    df = spark.range(6).selectExpr("id % 2 AS fold", "10 * (id % 2) AS label")
    model = _search(CrossValidator, [0, 4], numFolds=2, foldCol="fold", collectSubModels=True).fit(
        df
    )
    assert (model.avgMetrics, model.stdMetrics) == ([5, 5], [5, 1])
    assert [[one.getThreshold() for one in fold] for fold in model.subModels] == [[0, 4], [0, 4]]
    with pytest.raises(PySparkException, match="`fold` must hold each of the folds 0 to 2"):
        _search(CrossValidator, [0], foldCol="fold").fit(df)


def _orders(spark, count, seed):
    """An order is late if it is heavy or goes north, but not both, which no line can tell."""
    draw, rows = random.Random(seed), []
    for at in range(count):
        weight, way = draw.uniform(0, 10), draw.choice(["north", "south", None])
        day = datetime.date(2027, 1, 1) + datetime.timedelta(draw.randrange(300))
        note = f"{draw.choice(['glass', 'books'])} for shelf {draw.randrange(500)}"
        state = "late" if (weight > 5) != (way == "north") else "on time"
        cost = 3 * weight + 20 * note.startswith("glass")
        rows.append((f"{seed}-{at}", weight, way, day, note, draw.choice([1, None]), state, cost))
    return spark.createDataFrame(
        rows, ["id", "weight.kg", "`way`", "day", "note", "n", "state", "cost"]
    )


def test_classify_prepares_any_table_and_finds_a_model_that_fits(spark, tmp_path):
    train, fresh = (_orders(spark, 400, seed).drop("cost", "note") for seed in (1, 2))
    model = auto.classify(train, "state", seconds=600)
    board = model.leaderboard.collect()
    assert [row.score for row in board] == sorted((row.score for row in board), reverse=True)
    assert board[0].score > 0.9 > board[-1].score
    model.save(tmp_path / "model")
    loaded = PipelineModel.load(tmp_path / "model")
    assert loaded.leaderboard.collect() == board
    scored = loaded.transform(fresh.replace("south", "west"))
    assert scored.columns == [*fresh.columns, "probability", "prediction"]
    assert loaded.transform(fresh).where("prediction = state").count() > 360


def test_with_no_time_regress_still_gives_the_better_of_its_first_two_models(spark):
    train, fresh = (_orders(spark, 7500, seed).drop("state") for seed in (1, 2))
    model = auto.regress(train, "cost", seconds=0)
    tried = [row.model for row in model.leaderboard.collect()]
    assert tried == ["LinearRegression", "DecisionTreeRegressor"]
    assert RegressionEvaluator(labelCol="cost").evaluate(model.transform(fresh)) < 1


def test_only_the_better_half_learns_from_more_rows(spark):
    df = spark.range(8000).selectExpr("rand(1) AS x").selectExpr("x", "3 * x + randn(2) AS y")
    board = auto.regress(df, "y", seconds=600).leaderboard.collect()
    assert [row.rows > 6000 for row in board] == [True] * 5 + [False] * 4
    assert board[0].score == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("column", "label", "message"),
    [
        ("if(id = 3, NULL, id % 2)", "y", "`y` holds a null"),
        ("id", "y", "`y` must hold 2 to 100 classes"),
        ("array(id)", "x", "`y` has the type array<bigint>"),
        ("1", "x", "None of the columns"),
    ],
)
def test_classify_says_what_is_wrong_with_a_table(spark, column, label, message):
    df = spark.range(200).selectExpr("id % 3 AS x", f"{column} AS y")
    with pytest.raises(PySparkException, match=message):
        auto.classify(df, label)
