"""Joining columns into one vector."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.attributes import (
    Attribute,
    scalar_attribute,
    vector_attributes,
    vector_metadata,
    vector_size,
)
from rayrdd.ml.base import Transformer
from rayrdd.ml.entries import Entries, Rows, compressed_column, dense, invalid, stacked
from rayrdd.ml.feature.pairs import ERROR_SKIP_OR_KEEP, SKIP_OR_KEEP
from rayrdd.ml.feature.vector_stage import nulled, size_of, without_nulls
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param import TypeConverters
from rayrdd.ml.param.declaring import NOT_NEGATIVE, Declared, OneOf
from rayrdd.ml.param.shared import HasHandleInvalid, HasInputCol, HasInputCols, HasOutputCol
from rayrdd.ml.util import Storable
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

# From this share of stored values, it is quicker to fill the sparse parts than to thin the dense.
_DENSE_SHARE = 1 / 8


class Part(NamedTuple):
    """A column that goes into a vector."""

    values: Column
    is_vector: bool
    #: One for each number. A vector's are named after the column and their place in it.
    attributes: list[Attribute]

    @classmethod
    def of(cls, df: DataFrame, name: str) -> Self:
        field, values = columns.field(df, name), columns.column(df, name)
        if isinstance(field.dataType, T.NumericType | T.BooleanType):
            attribute = scalar_attribute(field)._replace(name=name)
            return cls(values.cast(columns.DOUBLE), False, [attribute])
        if field.dataType != columns.VECTOR:
            kind = field.dataType.simpleString()
            raise invalid(name, f"must hold numbers, booleans or vectors, but its type is {kind}")
        places = enumerate(vector_attributes(field) or [Attribute()] * size_of(df, name))
        named = [
            one._replace(name=f"{name}_{at if one.name is None else one.name}")
            for at, one in places
        ]
        return cls(values, True, named)


class HasParts(HasInputCols, HasOutputCol):
    def _parts(self, dataset: DataFrame) -> list[Part]:
        if not (names := self._get(self.inputCols)):
            raise IllegalArgumentException(f"{self.uid} needs at least one of inputCols.")
        return [Part.of(dataset, name) for name in names]

    def _output(self, attributes: list[Attribute]) -> T.StructField:
        metadata = vector_metadata(attributes)
        return T.StructField(self._get(self.outputCol), columns.VECTOR, metadata=metadata)


class VectorAssembler(Transformer, HasParts, HasHandleInvalid, Storable):
    """Joins numbers, booleans and vectors into one vector, sparse where that is the smaller.

    With `handleInvalid="keep"`, a null becomes NaN.

    >>> VectorAssembler(inputCols=["rain", "port_vector"], outputCol="features").transform(df)
    """

    handleInvalid = HasHandleInvalid.handleInvalid.having("error", ERROR_SKIP_OR_KEEP)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        parts = self._parts(dataset)
        output = self._output([one for part in parts for one in part.attributes])
        assemble = partial(self._assemble, [len(part.attributes) for part in parts])
        result = columns.compute(dataset, [output], assemble, *(part.values for part in parts))
        is_skipping = self._get(self.handleInvalid) == "skip"
        return without_nulls(result, output.name) if is_skipping else result

    def _assemble(self, sizes: list[int], *inputs: pa.Array) -> list[pa.Array]:
        handling = self._get(self.handleInvalid)
        parts, is_skipped = [], np.zeros(len(inputs[0]), bool)
        for column, name, size in zip(inputs, self._get(self.inputCols), sizes):
            rows, is_missing = part_rows(column, name, size)
            if handling == "error" and is_missing.any():
                fault = "holds a null" if column.null_count else "holds a NaN"
                raise invalid(name, fault, SKIP_OR_KEEP)
            if handling == "skip":
                is_skipped |= is_missing
            parts.append(rows)
        return [nulled(compressed_column(_side_by_side(parts)), is_skipped)]


class VectorSizeHint(Transformer, HasInputCol, HasHandleInvalid, Storable):
    """States the size of a column's vectors, which later stages cannot look up in a stream.

    With `handleInvalid="optimistic"`, the rows are not checked.
    """

    handleInvalid = HasHandleInvalid.handleInvalid.having(
        "error", OneOf("error", "skip", "optimistic")
    )
    size = Declared("The size of the vectors.", TypeConverters.toInt, check=NOT_NEGATIVE)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, size = self._get(self.inputCol), self._get(self.size)
        vectors = columns.typed(dataset, name, "vectors", lambda kind: kind == columns.VECTOR)
        field, handling = columns.field(dataset, name), self._get(self.handleInvalid)
        if (stated := vector_size(field)) not in (None, size):
            raise invalid(name, f"has vectors of size {stated} by its metadata, not {size}")
        if handling != "optimistic":
            vectors = columns.batched(self._check, columns.VECTOR)(vectors)
        metadata = vector_metadata(size) | field.metadata
        result = dataset.withColumn(name, vectors.alias(name, metadata=metadata))
        return without_nulls(result, name) if handling == "skip" else result

    def _check(self, column: pa.Array) -> pa.Array:
        name, size = self._get(self.inputCol), self._get(self.size)
        if self._get(self.handleInvalid) == "error":
            Entries.of(column, name).checked_size(size)
            return column
        is_wrong = column.is_valid().to_numpy(zero_copy_only=False, writable=True)
        is_wrong[is_wrong] = Entries.of(column.drop_null(), name).sizes != size
        return nulled(column, is_wrong)


def part_rows(column: pa.Array, name: str, size: int) -> tuple[Rows, Array]:
    """A batch of numbers or vectors, with NaNs for nulls, and which rows lack their value."""
    if not pa.types.is_struct(column.type):
        numbers = column.to_numpy(zero_copy_only=False)
        return numbers[:, None], np.isnan(numbers)
    is_null = column.is_null().to_numpy(zero_copy_only=False)
    rows = Entries.of(column.drop_null(), name).rows(size, finite=False)
    if column.null_count:
        rows = stacked([np.full((1, size), np.nan), rows])[
            np.where(is_null, 0, np.cumsum(~is_null))
        ]
    return rows, is_null


def _side_by_side(parts: list[Rows]) -> Rows:
    count, width = parts[0].shape[0], sum(one.shape[1] for one in parts)
    if sum(one.size for one in parts) < _DENSE_SHARE * count * width:
        return sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
    # Whole columns are copied first, and turned once. Adding zero drops the sign of -0.0.
    return np.add(np.concatenate([dense(one).T for one in parts]).T, 0.0, order="C")
