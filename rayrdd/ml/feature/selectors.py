"""Keeping some of a vector's features."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, Kind, vector_attributes, vector_metadata, vector_size
from rayrdd.ml.base import Estimator, Fitted, Transformer
from rayrdd.ml.entries import Entries, invalid, vector_column
from rayrdd.ml.feature.f_tests import Tested, anova, regression
from rayrdd.ml.feature.scalers import feature_moments
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, POSITIVE, SHARE, Declared, OneOf
from rayrdd.ml.param.shared import HasFeaturesCol, HasInputCol, HasLabelCol, HasOutputCol
from rayrdd.ml.stat.chi_square import independence
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

#: Each way to choose by p-values, with its usual threshold.
_MODES = {"numTopFeatures": 50, "percentile": 0.1, "fpr": 0.05, "fdr": 0.05, "fwe": 0.05}
_MODE = "The rule that chooses by p-values.", TypeConverters.toString, "numTopFeatures"
_TYPES = OneOf("categorical", "continuous")


def _chi_square(df: DataFrame, features: str, label: str) -> Tested:
    found = independence(df, features, label)
    return found.p_values, found.statistics


_TESTS = {
    ("categorical", "categorical"): _chi_square,
    ("continuous", "categorical"): anova,
    ("continuous", "continuous"): regression,
}


class VectorSlicer(Transformer, HasInputCol, HasOutputCol, Storable):
    """Keeps the features at `indices`, and then those with `names`, in the order given."""

    indices = Declared("The places to keep.", TypeConverters.toListInt, [], NOT_NEGATIVE)
    names = Declared("The names to keep, from the metadata.", TypeConverters.toListString, [])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name = self._get(self.inputCol)
        attributes = vector_attributes(columns.field(dataset, name)) or []
        known = {one.name: at for at, one in enumerate(attributes)}
        if unknown := [one for one in self._get(self.names) if one not in known]:
            raise invalid(name, f"has no feature named {unknown[0]!r}")
        places = self._get(self.indices) + [known[one] for one in self._get(self.names)]
        if not places or len(set(places)) < len(places):
            raise IllegalArgumentException(
                f"{self.uid} needs indices or names that choose features, each of them once."
            )
        return _select(dataset, name, self._get(self.outputCol), places, None)


class _SelectorModel(Fitted, HasFeaturesCol, HasOutputCol):
    selectedFeatures: list[int]

    def _details(self) -> dict[str, Any]:
        return {"numSelectedFeatures": len(self.selectedFeatures)}

    def _transform(self, dataset: DataFrame) -> DataFrame:
        names = self._get(self.featuresCol), self._get(self.outputCol)
        return _select(dataset, *names, sorted(self.selectedFeatures), self._kind())

    def _kind(self) -> Kind:
        return "numeric"


class _VarianceThresholdParams(HasFeaturesCol, HasOutputCol):
    varianceThreshold = Declared(
        "The greatest sample variance that is dropped.", TypeConverters.toFloat, 0.0, NOT_NEGATIVE
    )


class VarianceThresholdSelectorModel(_SelectorModel, _VarianceThresholdParams):
    """Keeps the `selectedFeatures`."""


class VarianceThresholdSelector(
    Estimator[VarianceThresholdSelectorModel], _VarianceThresholdParams, Storable
):
    """Drops the features that vary little. By default, those are the constant ones."""

    def _fit(self, dataset: DataFrame) -> VarianceThresholdSelectorModel:
        variances = feature_moments(dataset, self._get(self.featuresCol)).variance
        kept = np.flatnonzero(variances > self._get(self.varianceThreshold))
        return self._fitted(VarianceThresholdSelectorModel(kept.tolist()))


class _ChiSqSelectorParams(HasFeaturesCol, HasLabelCol, HasOutputCol):
    selectorType = Declared(*_MODE, OneOf(*_MODES))
    numTopFeatures = Declared("How many are kept.", TypeConverters.toInt, 50, POSITIVE)
    percentile = Declared("The share that is kept.", TypeConverters.toFloat, 0.1, SHARE)
    fpr = Declared("The p-value to be below.", TypeConverters.toFloat, 0.05, SHARE)
    fdr = Declared("The rate of false discoveries.", TypeConverters.toFloat, 0.05, SHARE)
    fwe = Declared("The chance of any false discovery.", TypeConverters.toFloat, 0.05, SHARE)


class ChiSqSelectorModel(_SelectorModel, _ChiSqSelectorParams):
    """Keeps the `selectedFeatures`."""

    def _kind(self) -> Kind:
        return "nominal"


class ChiSqSelector(Estimator[ChiSqSelectorModel], _ChiSqSelectorParams, Storable):
    """Keeps the categories that depend most surely on the label, by the chi-square test."""

    def _fit(self, dataset: DataFrame) -> ChiSqSelectorModel:
        mode = self._get(self.selectorType)
        tested = _chi_square(dataset, self._get(self.featuresCol), self._get(self.labelCol))
        kept = _chosen(tested, mode, self._get(self.getParam(mode)))
        return self._fitted(ChiSqSelectorModel(sorted(kept)))


class _UnivariateParams(HasFeaturesCol, HasLabelCol, HasOutputCol):
    featureType = Declared("What the features are.", TypeConverters.toString, check=_TYPES)
    labelType = Declared("What the labels are.", TypeConverters.toString, check=_TYPES)
    selectionMode = Declared(*_MODE, OneOf(*_MODES))
    selectionThreshold = Declared(
        "A number of features (50), their share (0.1) or an error rate (0.05), as the mode needs.",
        TypeConverters.toFloat,
        check=NOT_NEGATIVE,
    )


class UnivariateFeatureSelectorModel(_SelectorModel, _UnivariateParams):
    """Keeps the `selectedFeatures`."""


class UnivariateFeatureSelector(
    Estimator[UnivariateFeatureSelectorModel], _UnivariateParams, Storable
):
    """Tests each feature against the label: by chi-square for categories, or else by an F-test.

    >>> UnivariateFeatureSelector(featureType="continuous", labelType="categorical").fit(df)
    """

    def _fit(self, dataset: DataFrame) -> UnivariateFeatureSelectorModel:
        if not (test := _TESTS.get((self._get(self.featureType), self._get(self.labelType)))):
            raise IllegalArgumentException(
                f"{self.uid} has no test of categorical features against continuous labels."
            )
        mode, threshold = self._get(self.selectionMode), self._optional(self.selectionThreshold)
        threshold = _MODES[mode] if threshold is None else threshold
        is_count = mode == "numTopFeatures"
        if not (threshold >= 1 and threshold % 1 == 0 if is_count else threshold <= 1):
            wanted = "a whole number from 1" if is_count else "from 0 to 1"
            raise IllegalArgumentException(f"For {mode}, selectionThreshold must be {wanted}.")
        tested = test(dataset, self._get(self.featuresCol), self._get(self.labelCol))
        return self._fitted(UnivariateFeatureSelectorModel(_chosen(tested, mode, threshold)))


def _chosen(tested: Tested, mode: str, threshold: float) -> list[int]:
    """The places with the least p-values: the surest first, where the mode ranks them."""
    (p_values, statistics), size = tested, len(tested[0])
    if mode in ("fpr", "fwe"):
        return np.flatnonzero(p_values < threshold / (size if mode == "fwe" else 1)).tolist()
    # With many rows, every strong feature's p-value rounds to 0, and only its statistic tells.
    order = np.lexsort((np.where(p_values == 0, -statistics, 0), p_values))
    if mode == "fdr":  # By the procedure of Benjamini and Hochberg.
        ranks = np.arange(1, size + 1)
        count = ranks[p_values[order] <= threshold / size * ranks].max(initial=0)
    else:
        count = int(threshold * (size if mode == "percentile" else 1))
    return list(order[:count].tolist())


def _select(
    df: DataFrame, name: str, output: str, places: Sequence[int], kind: Kind | None
) -> DataFrame:
    """`kind` is what the features are taken for, if anything, where the metadata does not say."""
    vectors, source = columns.vectors(df, name), columns.field(df, name)
    if (size := vector_size(source)) is not None:
        _require_places(name, places, size)
    if attributes := vector_attributes(source):
        metadata = vector_metadata([attributes[at] for at in places])
    else:
        metadata = vector_metadata([Attribute(kind)] * len(places) if kind else len(places))
    field = T.StructField(output, columns.VECTOR, metadata=metadata)
    return columns.compute_each(df, [field], [partial(_selected, name, places)], [vectors])


def _selected(name: str, places: Sequence[int], column: pa.Array) -> pa.Array:
    entries = Entries.of(column, name)
    _require_places(name, places, entries.checked_size())
    return vector_column(entries.rows(finite=False)[:, np.array(places, int)], entries.is_dense)


def _require_places(name: str, places: Sequence[int], size: int) -> None:
    if (last := max(places, default=-1)) >= size:
        raise invalid(name, f"holds vectors of size {size}, which have no feature {last}")
