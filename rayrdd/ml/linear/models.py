"""What the models that are one weighted sum of the features have in common."""

from functools import cached_property
from typing import Any

from rayrdd.ml.entries import Rows
from rayrdd.ml.linalg import Vector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.scoring import Scorer


class LinearModel(Scorer):
    coefficients: Vector
    intercept: float

    @property
    def numFeatures(self) -> int:
        return len(self.coefficients)

    @cached_property
    def _dense_coefficients(self) -> Array:
        return self.coefficients.toArray()

    def _margins(self, features: Rows) -> Array:
        margins: Array = features @ self._dense_coefficients + self.intercept
        return margins

    def _details(self) -> dict[str, Any]:
        return {"numFeatures": self.numFeatures}
