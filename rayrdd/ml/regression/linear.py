"""Linear regression, by least squares or by Huber's loss."""

from functools import partial

import numpy as np

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml.blocks import Examples
from rayrdd.ml.entries import Rows, compressed_vector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linear import losses, normal
from rayrdd.ml.linear.descent import descend, descend_within
from rayrdd.ml.linear.models import LinearModel
from rayrdd.ml.linear.normal import LeastSquares
from rayrdd.ml.linear.settings import ElasticNetParams
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Between, Declared, OneOf
from rayrdd.ml.param.shared import HasLoss, HasSolver
from rayrdd.ml.regression.linear_summary import (
    LinearRegressionSummary,
    LinearRegressionTrainingSummary,
)
from rayrdd.ml.regression.pmml import PMMLCapableWriter
from rayrdd.ml.scoring import RegressionModel, Regressor
from rayrdd.ml.util import HasTrainingSummary
from rayrdd.sql.dataframe import DataFrame

# Huber's loss divides by the scale of the errors, which a perfect fit would take to zero.
_LEAST_SCALE = 1e-12


class _RegressionParams(ElasticNetParams, HasSolver, HasLoss):
    solver = HasSolver.solver.having(check=OneOf("auto", "normal", "l-bfgs"))
    loss = HasLoss.loss.having("squaredError", OneOf("squaredError", "huber"))
    epsilon = Declared(
        "For the huber loss, how many times its scale an error must be to count as an outlier.",
        TypeConverters.toFloat,
        1.35,
        Between(1, ends="(]"),
    )


class LinearRegressionModel(
    LinearModel,
    RegressionModel,
    _RegressionParams,
    HasTrainingSummary[LinearRegressionTrainingSummary],
):
    """`scale` is that of the errors under the huber loss, and otherwise 1."""

    scale: float

    def evaluate(self, dataset: DataFrame) -> LinearRegressionSummary:
        """The measures of `summary`, for other rows."""
        return LinearRegressionSummary(self, dataset)

    def write(self) -> PMMLCapableWriter:
        """`write().format("pmml").save(path)` exports the model."""
        return PMMLCapableWriter(self)

    def _predictions(self, features: Rows) -> Array:
        return self._margins(features)


class LinearRegression(Regressor[LinearRegressionModel], _RegressionParams):
    """Learns a number as a weighted sum of the features, with an L1 or L2 penalty or both.

    >>> model = LinearRegression(labelCol="rent").fit(flats)
    >>> model.coefficients, model.summary.r2
    """

    def _fit(self, dataset: DataFrame) -> LinearRegressionModel:
        solver, is_huber = self._get(self.solver), self._get(self.loss) == "huber"
        if is_huber and (solver == "normal" or self._get(self.elasticNetParam)):
            raise IllegalArgumentException(
                "The huber loss takes neither the normal solver nor an elasticNetParam above 0."
            )
        with self._examples(dataset) as examples:
            is_narrow = solver == "auto" and examples.size <= normal.MAX_FEATURES
            if not is_huber and (solver == "normal" or is_narrow):
                origin = normal.origin_of(examples, examples.size)
                products = examples.total(origin.products)
                found, scale = normal.solve(products, origin, self._settings()), 1.0
            else:
                found, scale = self._descend(examples, is_huber)
        coefficients = compressed_vector(found.coefficients)
        model = self._fitted(LinearRegressionModel(coefficients, found.intercept, scale))
        model._summary = LinearRegressionTrainingSummary(model, dataset, found)
        return model

    def _descend(self, examples: Examples, is_huber: bool) -> tuple[LeastSquares, float]:
        """Also gives the scale of the errors."""
        settings, labels = self._settings(), examples.label_moments
        mean = float(labels.mean[0])
        if not (unit := normal.label_unit(mean, float(labels.std[0]), settings)):
            return LeastSquares(np.zeros(examples.size), mean, [0.0]), 1.0
        centre = mean * settings.has_intercept
        if not is_huber:
            loss, start = partial(losses.squared, unit), np.array([centre / unit])
            (coefficients,), (intercept,), history = descend(
                examples, loss, settings, start, label_unit=unit, holds_intercepts=True
            )
            return LeastSquares(coefficients * unit, float(intercept * unit), history), 1.0
        # The scale is the intercept of a second output, whose coefficients are held at zero.
        upper = np.zeros((2, examples.size + 1))
        upper[0, : examples.size + settings.has_intercept] = np.inf
        lower = -upper
        lower[1, -1], upper[1, -1] = _LEAST_SCALE * unit, np.inf
        loss, start = partial(losses.huber, self._get(self.epsilon)), np.array([centre, unit])
        (coefficients, _), (intercept, scale), history = descend_within(
            examples, loss, settings, start, lower, upper
        )
        return LeastSquares(coefficients, float(intercept), history), float(scale)
