"""Finding the categories among a vector's features."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, vector_attributes, vector_metadata
from rayrdd.ml.base import Estimator, Fitted
from rayrdd.ml.entries import Entries, invalid, vector_column, wrong_size
from rayrdd.ml.feature.by_feature import of_each_feature
from rayrdd.ml.feature.labels import UNKNOWN
from rayrdd.ml.feature.pairs import ERROR_SKIP_OR_KEEP, SKIP_OR_KEEP
from rayrdd.ml.feature.vector_stage import nulled, without_nulls
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Between, Declared
from rayrdd.ml.param.shared import HasHandleInvalid, HasInputCol, HasOutputCol
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.java_numbers import java_double


class _VectorIndexerParams(HasInputCol, HasOutputCol, HasHandleInvalid):
    handleInvalid = HasHandleInvalid.handleInvalid.having("error", ERROR_SKIP_OR_KEEP)
    maxCategories = Declared(
        "A feature with more distinct values is an amount.", TypeConverters.toInt, 20, Between(2)
    )


class VectorIndexerModel(Fitted, _VectorIndexerParams):
    """Replaces each category by its number, and marks those features in the metadata."""

    #: Each feature's values in the order of their numbers, or none for an amount.
    categories: list[list[float]]

    @property
    def numFeatures(self) -> int:
        return len(self.categories)

    @property
    def categoryMaps(self) -> dict[int, dict[float, int]]:
        """For each feature that is a category, the number of each of its values."""
        return {
            feature: {value: number for number, value in enumerate(values)}
            for feature, values in enumerate(self.categories)
            if values
        }

    def _details(self) -> dict[str, Any]:
        return {"numFeatures": self.numFeatures} | self._values("handleInvalid")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, handling = self._get(self.inputCol), self._get(self.handleInvalid)
        vectors = columns.vectors(dataset, name)
        sources = (
            vector_attributes(columns.field(dataset, name)) or [Attribute()] * self.numFeatures
        )
        if len(sources) != self.numFeatures:
            raise wrong_size(name, self.numFeatures, len(sources))
        metadata = vector_metadata(
            list(map(partial(_described, handling), sources, self.categories))
        )
        output = T.StructField(self._get(self.outputCol), columns.VECTOR, metadata=metadata)
        numbering = _Numbering(name, self.categories, handling)
        result = columns.compute_each(dataset, [output], [numbering], [vectors])
        return without_nulls(result, output.name) if handling == "skip" else result


class VectorIndexer(Estimator[VectorIndexerModel], _VectorIndexerParams, Storable):
    """Takes a feature with few distinct values for a category, and numbers those in order.

    Zero comes first, so sparse vectors stay sparse.
    """

    def _fit(self, dataset: DataFrame) -> VectorIndexerModel:
        measure = partial(_categories, self._get(self.maxCategories))
        categories = of_each_feature(dataset, self._get(self.inputCol), measure)
        return self._fitted(VectorIndexerModel(categories))


class _Numbering:
    """The categories, as a function from a batch of vectors to their numbered form."""

    def __init__(self, name: str, categories: list[list[float]], handling: str) -> None:
        self._name, self._handling = name, handling
        self._counts = np.array(list(map(len, categories)))
        self._lacks_zero = np.array([bool(values) and values[0] != 0 for values in categories])
        features = np.repeat(np.arange(len(categories)), self._counts)
        keys = _keys(features, np.array([one for values in categories for one in values]))
        order = keys.argsort()
        self._keys, self._numbers = keys[order], order - features.searchsorted(features)

    def __call__(self, column: pa.Array) -> pa.Array:
        entries = self._entries(column)
        places = np.flatnonzero(self._counts[entries.indices])
        features, values = entries.indices[places], entries.values.copy()
        keys = _keys(features, values[places])
        found = self._keys[:-1].searchsorted(keys)
        is_unseen = self._keys[found] != keys
        if self._handling == "error" and is_unseen.any():
            first = keys[is_unseen][0]
            fault = f"holds the unseen category {first.imag} in feature {first.real:.0f}"
            raise invalid(self._name, fault, SKIP_OR_KEEP)
        values[places] = np.where(is_unseen, self._counts[features], self._numbers[found])
        is_skipped = np.zeros(len(column), bool)
        if self._handling == "skip":
            is_skipped[entries.offsets.searchsorted(places[is_unseen], "right") - 1] = True
        return nulled(entries.with_values(values), is_skipped)

    def _entries(self, column: pa.Array) -> Entries:
        """A zero that was never seen is stored, or it would pass for the category numbered 0."""
        entries = Entries.of(column, self._name)
        size = entries.checked_size(len(self._counts))
        if entries.is_dense.all() or not len(lacking := np.flatnonzero(self._lacks_zero)):
            return entries
        rows = np.arange(len(column))
        places = (
            np.r_[entries.each(rows), rows.repeat(len(lacking))],
            np.r_[entries.indices, np.tile(lacking, len(rows))],
        )
        values = np.pad(entries.values, (0, len(rows) * len(lacking)))
        filled = sparse.coo_array((values, places), (len(rows), size)).tocsr()
        return Entries.of(vector_column(filled, entries.is_dense), self._name)


def _categories(most: int, nonzero: Array, zeros: int) -> list[float]:
    values = nonzero[np.r_[True, nonzero[1:] != nonzero[:-1]][: len(nonzero)]]
    return [0.0] * bool(zeros) + values.tolist() if len(values) + bool(zeros) <= most else []


def _described(handling: str, source: Attribute, values: list[float]) -> Attribute:
    if not values:
        return source
    names = [*map(java_double, values), *([UNKNOWN] if handling == "keep" else [])]
    if len(names) == 2 and handling != "keep":
        return Attribute("binary", source.name, names)
    return Attribute("nominal", source.name, names, is_ordinal=False)


def _keys(features: Array, values: Array) -> Array:
    """Pairs as complex numbers, which NumPy sorts by the first part and then by the second."""
    keys = features.astype(np.complex128)
    keys.imag = values
    return keys
