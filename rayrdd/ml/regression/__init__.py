"""Estimators of numbers."""

from rayrdd.ml.regression.absent import (
    AFTSurvivalRegression,
    AFTSurvivalRegressionModel,
    FMRegressionModel,
    FMRegressor,
)
from rayrdd.ml.regression.generalized import (
    GeneralizedLinearRegression,
    GeneralizedLinearRegressionModel,
)
from rayrdd.ml.regression.generalized_summary import (
    GeneralizedLinearRegressionSummary,
    GeneralizedLinearRegressionTrainingSummary,
)
from rayrdd.ml.regression.isotonic import IsotonicRegression, IsotonicRegressionModel
from rayrdd.ml.regression.linear import LinearRegression, LinearRegressionModel
from rayrdd.ml.regression.linear_summary import (
    LinearRegressionSummary,
    LinearRegressionTrainingSummary,
)
from rayrdd.ml.regression.trees import (
    DecisionTreeRegressionModel,
    DecisionTreeRegressor,
    GBTRegressionModel,
    GBTRegressor,
    RandomForestRegressionModel,
    RandomForestRegressor,
)
from rayrdd.ml.scoring import RegressionModel, Regressor

__all__ = [
    "AFTSurvivalRegression",
    "AFTSurvivalRegressionModel",
    "DecisionTreeRegressionModel",
    "DecisionTreeRegressor",
    "FMRegressionModel",
    "FMRegressor",
    "GBTRegressionModel",
    "GBTRegressor",
    "GeneralizedLinearRegression",
    "GeneralizedLinearRegressionModel",
    "GeneralizedLinearRegressionSummary",
    "GeneralizedLinearRegressionTrainingSummary",
    "IsotonicRegression",
    "IsotonicRegressionModel",
    "LinearRegression",
    "LinearRegressionModel",
    "LinearRegressionSummary",
    "LinearRegressionTrainingSummary",
    "RandomForestRegressionModel",
    "RandomForestRegressor",
    "RegressionModel",
    "Regressor",
]
