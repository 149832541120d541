"""Categories as vectors with a single 1."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.ml import columns
from rayrdd.ml.attributes import Attribute, scalar_attribute, vector_metadata
from rayrdd.ml.base import Estimator, Fitted
from rayrdd.ml.blocks import batches, total
from rayrdd.ml.entries import invalid, numbers_of, vector_column
from rayrdd.ml.feature.pairs import HasColumnPairs
from rayrdd.ml.feature.vector_stage import nulled
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import Declared, OneOf
from rayrdd.ml.param.shared import HasHandleInvalid
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

#: Each category has a name in the metadata, on the driver.
MAX_CATEGORIES = 10_000_000


class _OneHotEncoderParams(HasColumnPairs, HasHandleInvalid):
    handleInvalid = HasHandleInvalid.handleInvalid.having("error", OneOf("error", "keep"))
    dropLast = Declared(
        "Whether the last category has no place, and is all zeros.", TypeConverters.toBoolean, True
    )


class OneHotEncoderModel(Fitted, _OneHotEncoderParams):
    """With `handleInvalid="keep"`, unseen numbers form one more category, the last."""

    categorySizes: list[int]

    def _details(self) -> dict[str, Any]:
        return self._values("dropLast", "handleInvalid") | self._column_counts()

    def _transform(self, dataset: DataFrame) -> DataFrame:
        inputs, outputs, encoders = [], [], []
        counts = self._one_for_each_pair(self.categorySizes, "categories")
        for (name, output), count in zip(self._pairs(), counts):
            inputs.append(columns.numbers(dataset, name))
            places = self._places(name, scalar_attribute(columns.field(dataset, name)), count)
            outputs.append(T.StructField(output, columns.VECTOR, metadata=vector_metadata(places)))
            encoders.append(partial(self._encode, name, count, len(places)))
        return columns.compute_each(dataset, outputs, encoders, inputs)

    def _places(self, name: str, source: Attribute, count: int) -> list[Attribute]:
        if source.arity not in (None, count):
            raise invalid(name, f"has {source.arity} categories, but had {count} at fitting")
        names = list(source.values or map(str, range(count)))
        if self._get(self.handleInvalid) == "keep":
            names.append("invalidValues")
        if self._get(self.dropLast):
            names = names[:-1]
        if not names:
            raise invalid(name, "needs at least two distinct values", "Set dropLast to False.")
        return [Attribute("binary", one) for one in names]

    def _encode(self, name: str, count: int, size: int, column: pa.Array) -> pa.Array:
        numbers = column.fill_null(0).to_numpy()
        is_seen = (numbers >= 0) & (numbers < count)
        if not is_seen.all() and self._get(self.handleInvalid) == "error":
            fault = f"holds the unseen category {numbers[~is_seen][0]}"
            raise invalid(name, fault, 'handleInvalid="keep" accepts it.')
        places = np.where(is_seen, numbers, count).astype(np.int32)
        has_place = places < size
        stored = np.ones(has_place.sum()), places[has_place], np.r_[0, has_place.cumsum()]
        vectors = vector_column(sparse.csr_array(stored, (len(places), size)))
        return nulled(vectors, column.is_null().to_numpy(zero_copy_only=False))


class OneHotEncoder(Estimator[OneHotEncoderModel], _OneHotEncoderParams, Storable):
    """Turns the numbers of categories, such as `StringIndexer` gives, into sparse vectors.

    >>> OneHotEncoder(inputCols=["port_number"], outputCols=["port_vector"]).fit(df).categorySizes
    [2]
    """

    def _fit(self, dataset: DataFrame) -> OneHotEncoderModel:
        names = [name for name, _ in self._pairs()]
        numbers = {name: columns.numbers(dataset, name) for name in names}
        counts = {name: scalar_attribute(columns.field(dataset, name)).arity for name in names}
        if unstated := [name for name, count in counts.items() if count is None]:
            rdd = batches(dataset, *(numbers[name] for name in unstated))
            found = total(rdd, partial(_counts, unstated), lambda *both: list(map(max, *both)))
            counts.update(zip(unstated, found))
        return self._fitted(OneHotEncoderModel([int(counts[name] or 0) for name in names]))


def _counts(names: list[str], batch: pa.RecordBatch) -> list[int]:
    return [int(_categories(*one).max()) + 1 for one in zip(batch.columns, names)]


def _categories(column: pa.Array, name: str) -> Array:
    numbers = numbers_of(column, name)
    if len(others := numbers[numbers != np.clip(numbers, 0, MAX_CATEGORIES - 1).round()]):
        fault = f"holds {others[0]}, which is not a whole number from 0 to {MAX_CATEGORIES - 1}"
        raise invalid(name, fault, "StringIndexer numbers categories.")
    return numbers
