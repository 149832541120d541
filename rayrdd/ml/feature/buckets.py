"""Amounts as a few categories."""

import math
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, scalar_metadata, vector_metadata, vector_size
from rayrdd.ml.base import Estimator, Transformer
from rayrdd.ml.entries import Entries, compressed_column, invalid
from rayrdd.ml.feature.pairs import ERROR_SKIP_OR_KEEP, SKIP_OR_KEEP, HasColumnPairs
from rayrdd.ml.feature.vector_stage import filled
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Between, Declared
from rayrdd.ml.param.shared import HasHandleInvalid, HasRelativeError, HasThreshold, HasThresholds
from rayrdd.ml.util import Storable
from rayrdd.sql import functions as F
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.java_numbers import java_double


def _rising(splits: list[float]) -> list[float]:
    if len(splits) < 3 or not all(low < high for low, high in pairwise(splits)):
        raise ValueError("There must be three splits or more, each above the one before")
    return splits


def _each_rising(lists: list[list[float]]) -> list[list[float]]:
    return list(map(_rising, lists))


class Binarizer(Transformer, HasColumnPairs, HasThreshold, HasThresholds, Storable):
    """Gives 1 for each number above a threshold, and otherwise 0. It takes vectors too."""

    threshold = Declared("The greatest number that gives 0.", TypeConverters.toFloat, 0.0)
    thresholds = Declared("A threshold for each of inputCols.", TypeConverters.toListFloat)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        thresholds = self._for_each_pair("threshold", "thresholds")
        for (name, output), threshold in zip(self._pairs(), thresholds):
            source = columns.field(dataset, name)
            if source.dataType == columns.VECTOR:
                metadata = {} if (size := vector_size(source)) is None else vector_metadata(size)
                field = T.StructField(output, columns.VECTOR, metadata=metadata)
                binarize = columns.batched(partial(_above, name, threshold), columns.VECTOR)
                values = binarize(columns.column(dataset, name))
            else:
                metadata = scalar_metadata(Attribute("binary"))
                field = T.StructField(output, columns.DOUBLE, metadata=metadata)
                numbers = columns.numbers(dataset, name)
                values = F.when((numbers > threshold) & ~F.isnan(numbers), 1.0).otherwise(0.0)
            dataset = columns.add(dataset, field, values)
        return dataset


class _BucketParams(HasColumnPairs, HasHandleInvalid):
    handleInvalid = HasHandleInvalid.handleInvalid.having("error", ERROR_SKIP_OR_KEEP)


class Bucketizer(Transformer, _BucketParams, Storable):
    """Gives each number its bucket, which holds its lower split. The last holds both.

    `handleInvalid` is for NaNs, to which "keep" gives one more bucket. A number outside the splits
    is always an error.

    >>> Bucketizer(splits=[0, 2, 10, math.inf], inputCol="rain", outputCol="wetness").transform(df)
    """

    splits = Declared("The edges of the buckets.", TypeConverters.toListFloat, check=_rising)
    splitsArray = Declared(
        "The splits for each of inputCols.", TypeConverters.toListListFloat, check=_each_rising
    )

    def _transform(self, dataset: DataFrame) -> DataFrame:
        handling = self._get(self.handleInvalid)
        inputs, outputs, finders = [], [], []
        for (name, output), splits in zip(
            self._pairs(), self._for_each_pair("splits", "splitsArray")
        ):
            inputs.append(numbers := columns.numbers(dataset, name))
            if handling == "skip":
                dataset = dataset.where(numbers.isNotNull() & ~F.isnan(numbers))
            ranges = list(map(", ".join, pairwise(map(java_double, splits))))
            metadata = scalar_metadata(Attribute("nominal", values=ranges, is_ordinal=True))
            outputs.append(T.StructField(output, columns.DOUBLE, metadata=metadata))
            finders.append(partial(_buckets, name, np.array(splits), handling))
        return columns.compute_each(dataset, outputs, finders, inputs)


class QuantileDiscretizer(Estimator[Bucketizer], _BucketParams, HasRelativeError, Storable):
    """Finds buckets of equally many rows, or fewer buckets where values repeat.

    Its quantiles are exact, which is within any `relativeError`.
    """

    numBuckets = Declared("The most buckets.", TypeConverters.toInt, 2, Between(2))
    numBucketsArray = Declared(
        "The most buckets for each of inputCols.", TypeConverters.toListInt, check=Between(2)
    )

    def _fit(self, dataset: DataFrame) -> Bucketizer:
        names, quantiles = [name for name, _ in self._pairs()], []
        for name, count in zip(names, self._for_each_pair("numBuckets", "numBucketsArray")):
            numbers = F.nanvl(columns.numbers(dataset, name), F.lit(None))
            quantiles.append(F.percentile_approx(numbers, [at / count for at in range(1, count)]))
        splits = list(map(_splits, names, dataset.agg(*quantiles).collect()[0]))
        if self.isSet(self.inputCol):
            return self._copyValues(Bucketizer(splits=splits[0]))
        return self._copyValues(Bucketizer(splitsArray=splits))


def _above(name: str, threshold: float, column: pa.Array) -> pa.Array:
    entries = Entries.of(column, name)
    rows = filled(entries) if threshold < 0 else entries.rows(finite=False)
    return compressed_column((rows > threshold).astype(np.float64))


def _buckets(name: str, splits: Array, handling: str, column: pa.Array) -> pa.Array:
    numbers, is_null = column.fill_null(splits[0]).to_numpy(), np.asarray(column.is_null())
    if len(outside := numbers[(numbers < splits[0]) | (numbers > splits[-1])]):
        fault = f"holds {outside[0]}, which is outside the splits from {splits[0]} to {splits[-1]}"
        raise invalid(name, fault, "Infinite splits at the ends take in every number.")
    if (is_nan := np.isnan(numbers)).any() and handling == "error":
        raise invalid(name, "holds a NaN", SKIP_OR_KEEP)
    buckets = splits[1:-1].searchsorted(numbers, "right") + is_nan
    return pa.array(buckets.astype(np.float64), mask=is_null)


def _splits(name: str, quantiles: list[float] | None) -> list[float]:
    # Adding zero drops the sign of -0.0.
    if not (inner := sorted({one + 0.0 for one in quantiles or () if math.isfinite(one)})):
        raise invalid(name, "has too few finite numbers to find splits from")
    return [-math.inf, *inner, math.inf]
