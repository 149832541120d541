"""The regressors of PySpark's that rayrdd lacks."""

from rayrdd.ml.absent import Absent


class AFTSurvivalRegression(Absent):
    """For a constant hazard, use poisson GeneralizedLinearRegression with log time as offset."""


class AFTSurvivalRegressionModel(AFTSurvivalRegression): ...


class FMRegressor(Absent):
    """Use LinearRegression after Interaction or PolynomialExpansion, or ALS."""


class FMRegressionModel(FMRegressor): ...
