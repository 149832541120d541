"""A batch of documents, each of which is an array of terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.ml import columns
from rayrdd.ml.entries import Rows, invalid
from rayrdd.ml.linalg.values import Array
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.nesting import offsets_of, split_lists

WORDS = T.ArrayType(T.StringType())


@dataclass(frozen=True)
class Terms:
    """All the documents' terms, end to end."""

    values: pa.Array
    #: Where each document starts, and where the last one ends.
    offsets: Array

    @classmethod
    def of(cls, column: pa.Array, name: str) -> Self:
        if column.null_count:
            raise invalid(name, "holds a null", "Drop or fill it first.")
        offsets, values = split_lists(column)
        return cls(values, offsets.to_numpy())

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def documents(self) -> Array:
        """Which document each term is in."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def where(self, is_kept: Array | pa.Array) -> Self:
        is_kept = np.asarray(is_kept)
        return type(self)(self.values.filter(is_kept), np.append(0, is_kept.cumsum())[self.offsets])

    def counted(self, size: int) -> Rows:
        """A row of counts for each document, where the terms are numbers below `size`."""
        entries = np.ones(len(self.values)), np.array(self.values), self.offsets.copy()
        counts = sparse.csr_array(entries, (len(self.lengths), size))
        counts.sum_duplicates()
        return counts

    def column(self) -> pa.Array:
        return pa.ListArray.from_arrays(offsets_of(self.lengths), self.values)


def words(df: DataFrame, name: str) -> Column:
    """A column of arrays of strings."""
    return columns.typed(df, name, "arrays of strings", _holds_words)


def _holds_words(kind: T.DataType) -> bool:
    return isinstance(kind, T.ArrayType) and isinstance(kind.elementType, T.StringType)
