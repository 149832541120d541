"""Between labels and their numbers."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, scalar_attribute, scalar_metadata
from rayrdd.ml.base import Estimator, Fitted, Transformer
from rayrdd.ml.entries import invalid, numbers_of
from rayrdd.ml.feature.pairs import ERROR_SKIP_OR_KEEP, SKIP_OR_KEEP, HasColumnPairs
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Declared, OneOf
from rayrdd.ml.param.shared import HasHandleInvalid, HasInputCol, HasOutputCol
from rayrdd.ml.util import Storable
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

#: The name of the category that `handleInvalid="keep"` adds.
UNKNOWN = "__unknown"
_SKIPPED = -1
_ORDERS = {
    "frequencyDesc": [("count", "descending"), ("label", "ascending")],
    "frequencyAsc": [("count", "ascending"), ("label", "ascending")],
    "alphabetDesc": [("label", "descending")],
    "alphabetAsc": [("label", "ascending")],
}


class _StringIndexerParams(HasColumnPairs, HasHandleInvalid):
    handleInvalid = HasHandleInvalid.handleInvalid.having("error", ERROR_SKIP_OR_KEEP)
    stringOrderType = Declared(
        "The order in which labels are numbered. Equal frequencies go by the alphabet.",
        TypeConverters.toString,
        "frequencyDesc",
        OneOf(*_ORDERS),
    )


class StringIndexerModel(Fitted, _StringIndexerParams):
    """Gives each label its position. It passes over an input column that the data lacks."""

    #: The labels of each column.
    labelsArray: list[list[str]]

    @classmethod
    def from_labels(
        cls,
        labels: Sequence[str],
        inputCol: str,
        outputCol: str | None = None,
        handleInvalid: str | None = None,
    ) -> Self:
        """A model that needs no fitting."""
        model = cls([TypeConverters.toListString(labels)])
        return model.setParams(inputCol=inputCol, outputCol=outputCol, handleInvalid=handleInvalid)

    @classmethod
    def from_arrays_of_labels(
        cls,
        arrayOfLabels: Sequence[Sequence[str]],
        inputCols: Sequence[str],
        outputCols: Sequence[str] | None = None,
        handleInvalid: str | None = None,
    ) -> Self:
        """As `from_labels`, for several columns."""
        return cls(list(map(TypeConverters.toListString, arrayOfLabels))).setParams(
            inputCols=inputCols, outputCols=outputCols, handleInvalid=handleInvalid
        )

    @property
    def labels(self) -> list[str]:
        """In the order of their numbers, for a model of one column."""
        if len(self.labelsArray) != 1:
            raise IllegalArgumentException(f"{self.uid} has several columns. Use labelsArray.")
        return list(self.labelsArray[0])

    def _details(self) -> dict[str, Any]:
        order = ["stringOrderType"] if self.isSet(self.stringOrderType) else []
        return self._values("handleInvalid", *order) | self._column_counts()

    def _transform(self, dataset: DataFrame) -> DataFrame:
        handling = self._get(self.handleInvalid)
        inputs, outputs, numberings = [], [], []
        label_lists = self._one_for_each_pair(self.labelsArray, "labels")
        for (name, output), labels in zip(self._pairs(), label_lists):
            # A pipeline that numbers the labels must also run on rows that have none yet.
            if _has_column(dataset, name):
                values = [*labels, UNKNOWN] if handling == "keep" else labels
                metadata = scalar_metadata(Attribute("nominal", output, values))
                inputs.append(_labels(dataset, name).cast("string"))
                outputs.append(T.StructField(output, columns.DOUBLE, False, metadata))
                numberings.append(partial(_numbers, name, pa.array(labels, pa.string()), handling))
        if not inputs:
            return dataset
        result = columns.compute_each(dataset, outputs, numberings, inputs)
        for one in outputs if handling == "skip" else ():
            result = result.where(columns.column(result, one.name) != _SKIPPED)
        return result


class StringIndexer(Estimator[StringIndexerModel], _StringIndexerParams, Storable):
    """Numbers the labels of a column from 0, the commonest first. Numbers count as their text.

    >>> StringIndexer(inputCol="port", outputCol="port_number").fit(df).labels
    ['Oslo', 'Cork']
    """

    def _fit(self, dataset: DataFrame) -> StringIndexerModel:
        texts = [_countable(dataset, name) for name, _ in self._pairs()]
        labels = dataset.select(F.posexplode(F.array(*texts)).alias("column", "label"))
        counts = labels.dropna().groupBy("column", "label").count().toArrow()
        ordered = counts.sort_by(_ORDERS[self._get(self.stringOrderType)])
        each = (
            ordered["label"].filter(pc.equal(ordered["column"], at)) for at in range(len(texts))
        )
        return self._fitted(StringIndexerModel([one.to_pylist() for one in each]))


class IndexToString(Transformer, HasInputCol, HasOutputCol, Storable):
    """Turns numbers back into the labels that they stand for."""

    labels = Declared(
        "The labels, in order. Without them, those in the column's metadata.",
        TypeConverters.toListString,
    )

    def _transform(self, dataset: DataFrame) -> DataFrame:
        numbers = columns.numbers(dataset, name := self._get(self.inputCol))
        labels = (
            self._optional(self.labels) or scalar_attribute(columns.field(dataset, name)).values
        )
        if labels is None:
            raise invalid(name, "has no labels in its metadata", "Give them as `labels`.")
        output = T.StructField(self._get(self.outputCol), T.StringType())
        look_up = partial(_look_up, name, pa.array(labels, pa.string()))
        return columns.compute_each(dataset, [output], [look_up], [numbers])


def _numbers(name: str, labels: pa.Array, handling: str, column: pa.Array) -> Array:
    encoded = column.dictionary_encode(null_encoding="encode")
    # The labels are looked up in the batch, since hashing many of them again for each costs more.
    places = pc.index_in(labels, encoded.dictionary)
    numbers = np.full(
        len(encoded.dictionary), len(labels) if handling == "keep" else _SKIPPED, float
    )
    numbers[places.drop_null().to_numpy()] = pc.indices_nonzero(places.is_valid())
    if handling == "error" and numbers.min() == _SKIPPED:
        label = encoded.dictionary[numbers.argmin()].as_py()
        fault = "a null" if label is None else f"the unseen label {label!r:.100}"
        raise invalid(name, f"holds {fault}", SKIP_OR_KEEP)
    return np.asarray(numbers[encoded.indices.to_numpy()])


def _look_up(name: str, labels: pa.Array, column: pa.Array) -> pa.Array:
    numbers = numbers_of(column, name)
    if len(others := numbers[(numbers < 0) | (numbers >= len(labels))]):
        raise invalid(name, f"holds the index {others[0]}, but there are {len(labels)} labels")
    return labels.take(numbers.astype(np.intp))


def _has_column(df: DataFrame, name: str) -> bool:
    try:
        columns.field(df, name)
    except IllegalArgumentException:
        return False
    return True


def _labels(df: DataFrame, name: str) -> Column:
    kinds = T.StringType, T.NumericType
    return columns.typed(df, name, "text or numbers", lambda kind: isinstance(kind, kinds))


def _countable(df: DataFrame, name: str) -> Column:
    """As text, where a NaN is no more a label than a null is."""
    labels = _labels(df, name)
    can_be_nan = isinstance(columns.field(df, name).dataType, T.DoubleType | T.FloatType)
    return (F.when(~F.isnan(labels), labels) if can_be_nan else labels).cast("string")
