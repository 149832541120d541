"""How a linear regression does on some rows."""

from functools import cached_property

from rayrdd.ml import columns
from rayrdd.ml.evaluation.regression import Errors
from rayrdd.ml.linear.models import LinearModel
from rayrdd.ml.linear.normal import LeastSquares
from rayrdd.ml.linear.summary import Significance, ratio
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame


class LinearRegressionSummary(Significance):
    """The measures are weighted. Without an intercept, `r2` compares with zero, not the mean."""

    def __init__(self, model: LinearModel, dataset: DataFrame) -> None:
        super().__init__(model, dataset)
        self.labelCol = model._get(model.labelCol)
        self.featuresCol = model._get(model.featuresCol)
        self._weight = model._optional(model.weightCol)

    @property
    def numInstances(self) -> int:
        return self._errors.count

    @property
    def explainedVariance(self) -> float:
        return self._errors.var

    @property
    def meanAbsoluteError(self) -> float:
        return self._errors.mae

    @property
    def meanSquaredError(self) -> float:
        return self._errors.mse

    @property
    def rootMeanSquaredError(self) -> float:
        return self._errors.rmse

    @property
    def r2(self) -> float:
        return self._errors.r2(through_origin=not self._has_intercept)

    @property
    def r2adj(self) -> float:
        unexplained = (1 - self.r2) * (self.numInstances - self._has_intercept)
        return 1 - ratio(unexplained, self.degreesOfFreedom)

    @property
    def residuals(self) -> DataFrame:
        """Each label, less its prediction."""
        return self.predictions.select(self._residual.alias("residuals"))

    @cached_property
    def devianceResiduals(self) -> list[float]:
        """The least and the greatest residual, each times the root of its row's weight."""
        weighted = self._residual * F.sqrt(columns.weights(self.predictions, self._weight))
        return list(self.predictions.select(F.min(weighted), F.max(weighted)).collect()[0])

    @property
    def _residual(self) -> Column:
        labels = columns.numbers(self.predictions, self.labelCol)
        return labels - columns.column(self.predictions, self.predictionCol)

    @cached_property
    def _errors(self) -> Errors:
        return Errors.of(self.predictions, self.labelCol, self.predictionCol, self._weight)

    @property
    def _error_variance(self) -> float:
        return ratio(self._errors.mse * self._errors.moments.weight, self.degreesOfFreedom)


class LinearRegressionTrainingSummary(LinearRegressionSummary):
    """`objectiveHistory` is only `[0.0]` where the equations were solved directly."""

    def __init__(self, model: LinearModel, dataset: DataFrame, found: LeastSquares) -> None:
        super().__init__(model, dataset)
        self.objectiveHistory = found.history
        self.totalIterations = len(found.history) - 1
        self._variances = found.variances
