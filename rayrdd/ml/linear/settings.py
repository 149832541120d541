"""The parameters that linear models have in common, and what they mean to a solver."""

from typing import NamedTuple

import numpy as np

from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import shared


class Settings(NamedTuple):
    has_intercept: bool
    strength: float
    max_iter: int = 100
    tol: float = 1e-6
    #: Whether the penalty is on the coefficients of scaled features, and not of those given.
    is_standardised: bool = True
    l1_share: float = 0.0

    @property
    def has_l1(self) -> bool:
        return self.strength * self.l1_share > 0

    def penalties(self, scale: Array, label_unit: float = 1) -> tuple[Array, Array]:
        """The L1 and L2 weights, for features times `scale` and labels over `label_unit`."""
        unit = np.ones_like(scale) if self.is_standardised else scale
        strength = self.strength / label_unit
        return strength * self.l1_share * unit, strength * (1 - self.l1_share) * unit**2


class LinearParams(
    shared.HasMaxIter,
    shared.HasTol,
    shared.HasRegParam,
    shared.HasFitIntercept,
    shared.HasAggregationDepth,
):
    maxIter = shared.HasMaxIter.maxIter.having(100)
    tol = shared.HasTol.tol.having(1e-6)
    regParam = shared.HasRegParam.regParam.having(0.0)

    def _settings(self) -> Settings:
        penalty = self._get(self.fitIntercept), self._get(self.regParam)
        return Settings(*penalty, self._get(self.maxIter), self._get(self.tol))


class DescentParams(LinearParams, shared.HasStandardization, shared.HasMaxBlockSizeInMB):
    def _settings(self) -> Settings:
        return super()._settings()._replace(is_standardised=self._get(self.standardization))


class ElasticNetParams(DescentParams, shared.HasElasticNetParam):
    def _settings(self) -> Settings:
        return super()._settings()._replace(l1_share=self._get(self.elasticNetParam))


def scale_of(std: Array) -> Array:
    """What gives each feature unit variance. A constant one is left out of the model."""
    scale: Array = np.divide(1, std, out=np.zeros_like(std), where=std > 0)
    return scale
