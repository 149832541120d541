"""Trees that predict numbers: one alone, a random forest, and boosted ones."""

from typing import Any, ClassVar

from rayrdd.ml.entries import Rows
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param.declaring import OneOf
from rayrdd.ml.param.shared import HasVarianceCol
from rayrdd.ml.scoring import RegressionModel, Regressor, prediction_field
from rayrdd.ml.trees.learners import BoostingLearner, ForestLearner, TreeLearner
from rayrdd.ml.trees.models import BoostedModel, DecisionTreeModel, TreeEnsembleModel
from rayrdd.ml.trees.params import BoostingParams, ForestParams, VarianceParams
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T


class _GBTParams(BoostingParams):
    supportedLossTypes: ClassVar = ["squared", "absolute"]
    lossType = BoostingParams.lossType.having("squared", OneOf(*supportedLossTypes))


class _Model(RegressionModel):
    def _details(self) -> dict[str, Any]:
        return {"numFeatures": self.numFeatures}


class DecisionTreeRegressionModel(DecisionTreeModel, _Model, VarianceParams, HasVarianceCol):
    """Predicts the mean of the labels in a row's leaf."""

    def _predictions(self, features: Rows) -> Array:
        return self._forest.summed(features, self._forest.predictions)

    def _outputs(self) -> list[T.StructField]:
        outputs = super()._outputs()
        if name := self._optional(self.varianceCol):
            outputs.insert(1, prediction_field(name))
        return outputs

    def _scores(self, features: Rows) -> list[Any]:
        scores = super()._scores(features)
        if self._optional(self.varianceCol):
            scores.insert(1, self._forest.summed(features, self._forest.impurities))
        return scores


class RegressionTrees(TreeEnsembleModel[DecisionTreeRegressionModel]):
    """An ensemble whose trees predict numbers, as those of a boosted classifier do too."""

    def _tree_kind(self) -> tuple[type[DecisionTreeRegressionModel], str]:
        return DecisionTreeRegressionModel, "dtr"


class RandomForestRegressionModel(RegressionTrees, _Model, ForestParams, VarianceParams):
    """Predicts the mean of what its trees do."""

    def _predictions(self, features: Rows) -> Array:
        return self._forest.summed(features, self._forest.predictions) / self.getNumTrees


class GBTRegressionModel(
    BoostedModel[DecisionTreeRegressionModel], RegressionTrees, _Model, _GBTParams
):
    """Predicts the weighted sum of what its trees do."""

    def evaluateEachIteration(self, dataset: DataFrame, loss: str) -> list[float]:
        """The mean "squared" or "absolute" error of the first tree, the first two, and so on."""
        return self._losses(dataset, self.copy({self.lossType: loss})._get(self.lossType))

    def _predictions(self, features: Rows) -> Array:
        return self._margins(features)


class DecisionTreeRegressor(
    TreeLearner[DecisionTreeRegressionModel],
    Regressor[DecisionTreeRegressionModel],
    VarianceParams,
    HasVarianceCol,
):
    """Splits the rows again and again, where that most lowers the variance of their labels.

    >>> print(DecisionTreeRegressor(maxDepth=3).fit(houses).toDebugString)
    """

    def _fit(self, dataset: DataFrame) -> DecisionTreeRegressionModel:
        return self._fitted(DecisionTreeRegressionModel(**self._grown(dataset)))


class RandomForestRegressor(
    ForestLearner[RandomForestRegressionModel],
    Regressor[RandomForestRegressionModel],
    VarianceParams,
):
    """Grows trees on samples of the rows. By default each node tries a third of the features.

    >>> RandomForestRegressor(numTrees=100, maxDepth=10).fit(houses).featureImportances
    """

    def _fit(self, dataset: DataFrame) -> RandomForestRegressionModel:
        return self._fitted(RandomForestRegressionModel(**self._grown(dataset)))


class GBTRegressor(BoostingLearner[GBTRegressionModel], Regressor[GBTRegressionModel], _GBTParams):
    """Grows each tree on the errors that those before it leave.

    >>> marked = houses.withColumn("held_out", rand(1) < 0.2)
    >>> GBTRegressor(maxIter=200, validationIndicatorCol="held_out").fit(marked).getNumTrees
    """

    def _fit(self, dataset: DataFrame) -> GBTRegressionModel:
        return self._fitted(GBTRegressionModel(**self._boosted(dataset)))
