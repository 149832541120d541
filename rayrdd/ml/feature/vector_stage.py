"""What the stages that make one vector from another share."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.ml import columns
from rayrdd.ml.attributes import vector_metadata, vector_size
from rayrdd.ml.base import Transformer
from rayrdd.ml.entries import Entries, dense, invalid
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.param.shared import HasOutputCol
from rayrdd.ml.util import Storable
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

# 4 GB. A stage needs a few arrays of the size.
_MOST_FILLED = 1 << 29


class VectorStage(Transformer, HasOutputCol, Storable):
    """A subclass defines `_mapped`, and has an `inputCol` unless it overrides `_input`."""

    @abstractmethod
    def _mapped(self, entries: Entries) -> Any:
        """A batch of the output, as a column or as `Rows`."""

    def _input(self) -> str:
        name: str = self._get(self.getParam("inputCol"))
        return name

    def _metadata(self, source: T.StructField) -> dict[str, Any]:
        """The output's. By default it has the input's size, where that is known."""
        size = vector_size(source)
        return {} if size is None else vector_metadata(size)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        vectors = columns.vectors(dataset, self._input())
        metadata = self._metadata(columns.field(dataset, self._input()))
        output = T.StructField(self._get(self.outputCol), columns.VECTOR, metadata=metadata)
        return columns.compute(dataset, [output], self._map_batch, vectors)

    def _map_batch(self, column: pa.Array) -> list[Any]:
        return [self._mapped(Entries.of(column, self._input()))]


def size_of(df: DataFrame, name: str) -> int:
    """The size of a column's vectors: from its metadata, or else from the first of them."""
    if (size := vector_size(columns.field(df, name))) is not None:
        return size
    vectors = columns.vectors(df, name)
    first = None if df.isStreaming else df.select(vectors).dropna().first()
    if first is None:
        raise invalid(name, "has no row that tells its vectors' size", "VectorSizeHint states it.")
    return len(first[0])


def filled(entries: Entries, size: int | None = None) -> Array:
    """As a dense matrix, for a stage that cannot keep zeros as they are."""
    if (count := int(entries.sizes.sum())) > _MOST_FILLED:
        fault = f"would become {count} dense numbers in one batch, and the limit is {_MOST_FILLED}"
        advice = "Keep it sparse, or lower spark.sql.execution.arrow.maxRecordsPerBatch."
        raise invalid(entries.name, fault, advice)
    return dense(entries.rows(size, finite=False))


def nulled(column: pa.Array, is_null: Array) -> pa.Array:
    """With nulls in the places of some rows."""
    return column.take(pa.array(np.arange(len(column)), mask=is_null)) if is_null.any() else column


def without_nulls(df: DataFrame, name: str) -> DataFrame:
    return df.where(columns.column(df, name).isNotNull())
