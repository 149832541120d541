"""Bringing features to a common scale. A NaN stays a NaN."""

import math
from abc import abstractmethod
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml.attributes import vector_metadata
from rayrdd.ml.base import Estimator, Fitted
from rayrdd.ml.blocks import Block, blocks, total_of_blocks
from rayrdd.ml.entries import Entries, compressed_column, compressed_vector, dense, invalid
from rayrdd.ml.feature.by_feature import of_each_feature
from rayrdd.ml.feature.vector_stage import VectorStage, filled
from rayrdd.ml.linalg import Vector
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.moments import Moments
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Between, Declared
from rayrdd.ml.param.shared import HasInputCol, HasOutputCol, HasRelativeError
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

M = TypeVar("M", bound="_ScalerModel")

_INNER_SHARE = Between(0, 1, "()")


class _ScalerModel(Fitted, VectorStage, HasInputCol):
    @property
    @abstractmethod
    def _size(self) -> int: ...

    def _metadata(self, source: T.StructField) -> dict[str, Any]:
        return vector_metadata(self._size)

    def _details(self) -> dict[str, Any]:
        return {"numFeatures": self._size}

    def _rescaled(self, entries: Entries, centre: Vector | None, spread: Vector | None) -> Any:
        """Only centring makes sparse vectors dense. A feature without spread becomes 0."""
        factors = np.ones(self._size) if spread is None else _ratio(1, spread.toArray(), 0)
        if centre is None:
            return entries.scaled(factors)
        return (filled(entries, self._size) - centre.toArray()) * factors


class _Scaler(Estimator[M], HasInputCol, HasOutputCol, Storable):
    def _extremes(self, dataset: DataFrame) -> Array:
        """A row of each feature's least value, and one of its greatest. NaNs are left out."""
        rdd = blocks(dataset, name := self._get(self.inputCol), finite=False)
        return total_of_blocks(rdd, name, _extremes, _wider)


class _StandardScalerParams(HasInputCol):
    withMean = Declared(
        "Whether the mean is subtracted, which makes the vectors dense.",
        TypeConverters.toBoolean,
        False,
    )
    withStd = Declared(
        "Whether values are divided by the standard deviation.", TypeConverters.toBoolean, True
    )


class StandardScalerModel(_ScalerModel, _StandardScalerParams):
    """Each feature's mean and sample standard deviation."""

    mean: Vector
    std: Vector

    @property
    def _size(self) -> int:
        return len(self.mean)

    def _details(self) -> dict[str, Any]:
        return super()._details() | self._values("withMean", "withStd")

    def _mapped(self, entries: Entries) -> Any:
        centre = self.mean if self._get(self.withMean) else None
        return self._rescaled(entries, centre, self.std if self._get(self.withStd) else None)


class StandardScaler(_Scaler[StandardScalerModel], _StandardScalerParams):
    """Gives each feature a standard deviation of 1 and, if asked, a mean of 0.

    >>> StandardScaler(inputCol="raw", outputCol="features", withMean=True).fit(df).transform(df)
    """

    def _fit(self, dataset: DataFrame) -> StandardScalerModel:
        moments = feature_moments(dataset, self._get(self.inputCol))
        learned = map(compressed_vector, (moments.mean, moments.std))
        return self._fitted(StandardScalerModel(*learned))


class _MinMaxScalerParams(HasInputCol):
    min = Declared("What a feature's least value becomes.", TypeConverters.toFloat, 0.0)
    max = Declared("What a feature's greatest value becomes.", TypeConverters.toFloat, 1.0)

    def _bounds(self) -> tuple[float, float]:
        return _rising(self.uid, min=self._get(self.min), max=self._get(self.max))


class MinMaxScalerModel(_ScalerModel, _MinMaxScalerParams):
    """Each feature's range. A constant feature goes to the middle of the new one."""

    originalMin: Vector
    originalMax: Vector

    @property
    def _size(self) -> int:
        return len(self.originalMin)

    def _details(self) -> dict[str, Any]:
        return super()._details() | self._values("min", "max")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        self._bounds()  # A mistake raises now, and not in a task.
        return super()._transform(dataset)

    def _mapped(self, entries: Entries) -> Any:
        (low, high), least = self._bounds(), self.originalMin.toArray()
        factors = _ratio(high - low, self.originalMax.toArray() - least, 0)
        starts = np.where(factors == 0, (low + high) / 2, low)
        if least.any() or starts.any():
            return compressed_column((filled(entries, self._size) - least) * factors + starts)
        return compressed_column(entries.rows(self._size, finite=False) * factors)


class MinMaxScaler(_Scaler[MinMaxScalerModel], _MinMaxScalerParams):
    """Stretches each feature to run from `min` to `max`."""

    def _fit(self, dataset: DataFrame) -> MinMaxScalerModel:
        self._bounds()
        return self._fitted(MinMaxScalerModel(*map(compressed_vector, self._extremes(dataset))))


class MaxAbsScalerModel(_ScalerModel):
    """Each feature's greatest magnitude."""

    maxAbs: Vector

    @property
    def _size(self) -> int:
        return len(self.maxAbs)

    def _mapped(self, entries: Entries) -> Any:
        return entries.scaled(_ratio(1, self.maxAbs.toArray(), 1))


class MaxAbsScaler(_Scaler[MaxAbsScalerModel]):
    """Brings each feature within -1 and 1 by division alone, so sparse vectors stay sparse."""

    def _fit(self, dataset: DataFrame) -> MaxAbsScalerModel:
        greatest = np.abs(self._extremes(dataset)).max(axis=0)
        return self._fitted(MaxAbsScalerModel(compressed_vector(greatest)))


class _RobustScalerParams(HasInputCol, HasRelativeError):
    lower = Declared(
        "The quantile that starts a range.", TypeConverters.toFloat, 0.25, _INNER_SHARE
    )
    upper = Declared("The quantile that ends a range.", TypeConverters.toFloat, 0.75, _INNER_SHARE)
    withCentering = Declared(
        "Whether the median is subtracted, which makes the vectors dense.",
        TypeConverters.toBoolean,
        False,
    )
    withScaling = Declared(
        "Whether values are divided by the range.", TypeConverters.toBoolean, True
    )


class RobustScalerModel(_ScalerModel, _RobustScalerParams):
    """Each feature's median, and the distance between two of its quantiles."""

    median: Vector
    range: Vector

    @property
    def _size(self) -> int:
        return len(self.median)

    def _details(self) -> dict[str, Any]:
        return super()._details() | self._values("withCentering", "withScaling")

    def _mapped(self, entries: Entries) -> Any:
        centre = self.median if self._get(self.withCentering) else None
        return self._rescaled(entries, centre, self.range if self._get(self.withScaling) else None)


class RobustScaler(_Scaler[RobustScalerModel], _RobustScalerParams):
    """Scales by quantiles, which outliers hardly move. They are exact, within any error."""

    def _fit(self, dataset: DataFrame) -> RobustScalerModel:
        lower, upper = _rising(self.uid, lower=self._get(self.lower), upper=self._get(self.upper))
        name = self._get(self.inputCol)
        found = of_each_feature(dataset, name, partial(_quantiles, name, (lower, 0.5, upper)))
        starts, medians, ends = np.array(found).T
        return self._fitted(RobustScalerModel(*map(compressed_vector, (medians, ends - starts))))


def feature_moments(df: DataFrame, name: str) -> Moments:
    """A NaN is an error, since it would turn its feature into NaN in every row."""
    rdd = blocks(df, name)
    return total_of_blocks(rdd, name, lambda block: Moments.of(block.features, block.weights))


def _extremes(block: Block) -> Array:
    if sparse.issparse(rows := block.features):
        return np.array([dense(rows.nanmin(axis=0)), dense(rows.nanmax(axis=0))])
    return np.array([np.fmin.reduce(rows), np.fmax.reduce(rows)])


def _wider(one: Array, other: Array) -> Array:
    return np.array([np.fmin(one[0], other[0]), np.fmax(one[1], other[1])])


def _quantiles(name: str, shares: tuple[float, ...], nonzero: Array, zeros: int) -> list[float]:
    if not (count := len(nonzero) + zeros):
        raise invalid(name, "has a feature that is always NaN")
    negatives = int(nonzero.searchsorted(0))
    ranks = (math.ceil(share * count) - 1 for share in shares)
    return [
        0.0
        if 0 <= rank - negatives < zeros
        else nonzero[rank if rank < negatives else rank - zeros]
        for rank in ranks
    ]


def _ratio(top: float, bottoms: Array, at_zero: float) -> Array:
    ratios: Array = np.divide(
        top, bottoms, np.full(len(bottoms), at_zero, float), where=bottoms != 0
    )
    return ratios


def _rising(uid: str, **bounds: float) -> tuple[float, float]:
    low, high = bounds.values()
    if not low < high:
        raise IllegalArgumentException(f"{uid} needs {' < '.join(bounds)}, not {low} and {high}.")
    return low, high
