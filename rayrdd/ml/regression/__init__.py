"""Estimators of numbers."""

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
    "DecisionTreeRegressionModel",
    "DecisionTreeRegressor",
    "GBTRegressionModel",
    "GBTRegressor",
    "RandomForestRegressionModel",
    "RandomForestRegressor",
    "RegressionModel",
    "Regressor",
]
