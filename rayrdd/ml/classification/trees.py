"""Trees that predict classes: one alone, a random forest, and boosted ones."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from rayrdd.ml.blocks import Examples
from rayrdd.ml.classification.summaries import (
    BinaryRandomForestClassificationSummary,
    BinaryRandomForestClassificationTrainingSummary,
    RandomForestClassificationSummary,
    RandomForestClassificationTrainingSummary,
)
from rayrdd.ml.entries import Rows, invalid
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param.declaring import OneOf
from rayrdd.ml.regression.trees import DecisionTreeRegressionModel, RegressionTrees
from rayrdd.ml.scoring import ProbabilisticClassificationModel, ProbabilisticClassifier
from rayrdd.ml.trees.impurities import Impurity, Variance, ratio
from rayrdd.ml.trees.learners import BoostingLearner, ForestLearner, TreeLearner
from rayrdd.ml.trees.models import BoostedModel, DecisionTreeModel, TreeEnsembleModel, TreesModel
from rayrdd.ml.trees.params import BoostingParams, ClassParams, ForestParams
from rayrdd.ml.util import HasTrainingSummary
from rayrdd.sql.dataframe import DataFrame


class _GBTParams(BoostingParams):
    supportedLossTypes: ClassVar = ["logistic"]
    lossType = BoostingParams.lossType.having("logistic", OneOf(*supportedLossTypes))


class _Model(TreesModel, ProbabilisticClassificationModel):
    @property
    def numClasses(self) -> int:
        return int(self._forest.class_weights.shape[1])

    def _probabilities(self, raw: Array) -> Array:
        totals = raw.sum(axis=1, keepdims=True)
        return np.where(totals > 0, ratio(raw, totals), 1 / self.numClasses)

    def _details(self) -> dict[str, Any]:
        return {"numClasses": self.numClasses, "numFeatures": self.numFeatures}


class DecisionTreeClassificationModel(DecisionTreeModel, _Model, ClassParams):
    """A class's raw score is its weight in a row's leaf."""

    def _raw(self, features: Rows) -> Array:
        return self._forest.summed(features, self._forest.class_weights)


class RandomForestClassificationModel(
    TreeEnsembleModel[DecisionTreeClassificationModel],
    _Model,
    ForestParams,
    ClassParams,
    HasTrainingSummary[RandomForestClassificationTrainingSummary],
):
    """A class's raw score is the sum of its shares of a row's leaves."""

    def evaluate(self, dataset: DataFrame) -> RandomForestClassificationSummary:
        """Measures of how well it predicts these rows."""
        if self.numClasses <= 2:
            return BinaryRandomForestClassificationSummary(self, dataset)
        return RandomForestClassificationSummary(self, dataset)

    @cached_property
    def _votes(self) -> Array:
        return ratio(self._forest.class_weights, self._forest.weights[:, None])

    def _raw(self, features: Rows) -> Array:
        return self._forest.summed(features, self._votes)

    def _tree_kind(self) -> tuple[type[DecisionTreeClassificationModel], str]:
        return DecisionTreeClassificationModel, "dtc"


class GBTClassificationModel(
    BoostedModel[DecisionTreeRegressionModel], RegressionTrees, _Model, _GBTParams
):
    """The raw score of class 1 is the weighted sum of its trees, and half of the log odds."""

    @property
    def numClasses(self) -> int:
        return 2

    def evaluateEachIteration(self, dataset: DataFrame) -> list[float]:
        """The mean logistic loss of the first tree, the first two, and so on."""
        return self._losses(dataset, "logistic")

    def __repr__(self) -> str:
        # Spark prints this one model with spaces.
        return super().__repr__().replace("uid=", "uid = ", 1)

    def _raw(self, features: Rows) -> Array:
        return np.outer(self._margins(features), (-1, 1))

    def _probabilities(self, raw: Array) -> Array:
        return np.column_stack([first := expit(2 * raw[:, 0]), 1 - first])


class DecisionTreeClassifier(
    TreeLearner[DecisionTreeClassificationModel],
    ProbabilisticClassifier[DecisionTreeClassificationModel],
    ClassParams,
):
    """Splits the rows again and again, where that best parts their classes.

    >>> print(DecisionTreeClassifier(maxDepth=3).fit(flowers).toDebugString)
    """

    def _fit(self, dataset: DataFrame) -> DecisionTreeClassificationModel:
        return self._fitted(DecisionTreeClassificationModel(**self._grown(dataset)))


class RandomForestClassifier(
    ForestLearner[RandomForestClassificationModel],
    ProbabilisticClassifier[RandomForestClassificationModel],
    ClassParams,
):
    """Grows trees on samples of the rows. By default each node tries √n of the n features.

    >>> RandomForestClassifier(numTrees=100, maxDepth=10).fit(flowers).featureImportances
    """

    def _fit(self, dataset: DataFrame) -> RandomForestClassificationModel:
        model = self._fitted(RandomForestClassificationModel(**self._grown(dataset)))
        kind: type[RandomForestClassificationTrainingSummary] = (
            BinaryRandomForestClassificationTrainingSummary
            if model.numClasses <= 2
            else RandomForestClassificationTrainingSummary
        )
        model._summary = kind(model, dataset, [0.0])
        return model


class GBTClassifier(
    BoostingLearner[GBTClassificationModel],
    ProbabilisticClassifier[GBTClassificationModel],
    _GBTParams,
):
    """Tells two classes apart, growing each tree on the errors that those before it leave.

    >>> GBTClassifier(maxIter=100, maxDepth=3).fit(claims).evaluateEachIteration(later_claims)
    """

    def _fit(self, dataset: DataFrame) -> GBTClassificationModel:
        return self._fitted(GBTClassificationModel(**self._boosted(dataset)))

    def _impurity(self, examples: Examples) -> Impurity:
        if examples.class_weights()[2:].any():
            fault = "holds a label that is neither 0 nor 1"
            raise invalid(self._get(self.labelCol), fault, "A random forest takes more classes.")
        return Variance()
