"""What the summaries of linear and of generalised linear regression share."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from rayrdd.errors import UnsupportedOperationException
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linear.models import LinearModel
from rayrdd.sql.dataframe import DataFrame


class Summary(ABC):
    """Nothing is computed until it is asked for."""

    def __init__(self, model: LinearModel, dataset: DataFrame) -> None:
        # The measures need the predictions, even where the user has turned their column off.
        self.predictionCol = model._get(model.predictionCol) or f"prediction_{model.uid}"
        self._model = model.copy({model.predictionCol: self.predictionCol})
        self._dataset = dataset
        self._has_intercept = bool(model.getOrDefault("fitIntercept"))

    @cached_property
    def predictions(self) -> DataFrame:
        return self._model.transform(self._dataset)

    @property
    @abstractmethod
    def numInstances(self) -> int: ...

    @property
    def degreesOfFreedom(self) -> int:
        """The rows, less the numbers that were estimated."""
        return self.numInstances - len(self._estimates)

    @property
    def _estimates(self) -> Array:
        intercepts = [self._model.intercept] * self._has_intercept
        return np.append(self._model.coefficients.toArray(), intercepts)


class Significance(Summary):
    """Each list has an entry for each coefficient, and then one for any intercept."""

    _variances: Array | None = None

    @property
    def coefficientStandardErrors(self) -> list[float]:
        if self._variances is None:
            raise UnsupportedOperationException(
                "Standard errors, t values and p values need a training summary from the normal "
                "equations, with no L1 penalty, and no feature that is constant or implied by "
                "the others."
            )
        with np.errstate(all="ignore"):
            return list(np.sqrt(self._variances * self._error_variance).tolist())

    @property
    def tValues(self) -> list[float]:
        with np.errstate(all="ignore"):
            return list((self._estimates / self.coefficientStandardErrors).tolist())

    @property
    def pValues(self) -> list[float]:
        """Two-sided."""
        from scipy.special import stdtr  # Slow to import, and no task needs it.

        return list((2 * (1 - stdtr(self._t_degrees, np.abs(self.tValues)))).tolist())

    @property
    @abstractmethod
    def _error_variance(self) -> float: ...

    @property
    def _t_degrees(self) -> float:
        return self.degreesOfFreedom


def ratio(above: float, below: float) -> float:
    """With no degrees of freedom left, a statistic is infinite or NaN, and not an error."""
    with np.errstate(all="ignore"):
        return float(np.float64(above) / below)
