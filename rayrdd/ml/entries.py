"""Between a batch of a vector column, in Arrow, and a matrix of NumPy's or SciPy's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy import sparse

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml.linalg import (
    DenseMatrix,
    DenseVector,
    Matrix,
    SparseMatrix,
    SparseVector,
    Vector,
    VectorUDT,
)
from rayrdd.ml.linalg.values import Array
from rayrdd.ml.linalg.vectors import as_vector
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.data.nesting import offsets_of, split_lists

Rows = Any
"""A vector in each row: a NumPy array of two dimensions, or a `csr_array`."""

_LAYOUT = arrow_type(VectorUDT())
_NO_INDICES = np.zeros(0, np.int32)
# Above this share of stored values, a dense matrix is the quicker to multiply.
_DENSE_SHARE = 1 / 3


@dataclass(frozen=True)
class Entries:
    """The stored values of some vectors, end to end. Each vector is dense or sparse."""

    #: The column that they came from, for errors.
    name: str
    is_dense: Array
    sizes: Array
    #: Where each vector's values start, and where the last one's end.
    offsets: Array
    values: Array
    sparse_indices: Array

    @classmethod
    def of(cls, column: pa.Array, name: str) -> Self:
        """From vectors, or from arrays of numbers. A null is an error."""
        is_vector = pa.types.is_struct(column.type)
        offsets, values = split_lists(column.flatten()[3] if is_vector else column)
        if column.null_count or values.null_count:
            raise invalid(name, "holds a null")
        offsets, values = offsets.to_numpy(), values.cast(pa.float64(), safe=False).to_numpy()
        is_dense, sizes, indices = np.ones(len(column), bool), np.diff(offsets), _NO_INDICES
        if is_vector:
            forms, stated, listed, _ = column.flatten()
            is_dense = forms.to_numpy().astype(bool)
            sizes = np.where(is_dense, sizes, stated.fill_null(0).to_numpy())
            indices = listed.flatten().to_numpy()
        return cls(name, is_dense, sizes, offsets, values, indices)

    @cached_property
    def counts(self) -> Array:
        """How many values each vector stores."""
        return np.diff(self.offsets)

    @cached_property
    def indices(self) -> Array:
        """Each value's place in its vector."""
        if not self.is_dense.any():
            return self.sparse_indices
        indices = np.arange(len(self.values), dtype=np.int32) - self.each(self.offsets[:-1])
        indices[self.each(~self.is_dense)] = self.sparse_indices
        return indices

    def each(self, of_vectors: Array) -> Array:
        """Something of each vector, repeated for each of its values."""
        return np.repeat(of_vectors, self.counts)

    def checked_size(self, expected: int | None = None) -> int:
        """The size that all the vectors must have."""
        size = int(self.sizes[0]) if expected is None else expected
        if len(others := self.sizes[self.sizes != size]):
            raise wrong_size(self.name, size, others[0])
        return size

    def rows(self, size: int | None = None, *, finite: bool = True) -> Rows:
        """As a matrix, dense or sparse as suits the values. It must not be written to."""
        shape = len(self.sizes), self.checked_size(size)
        if finite:
            require_finite(self.values, self.name)
        if self.is_dense.all():
            return self.values.reshape(shape)
        matrix = sparse.csr_array((self.values, self.indices, self.offsets), shape)
        return matrix.toarray() if matrix.nnz > _DENSE_SHARE * shape[0] * shape[1] else matrix

    def with_values(self, values: Array) -> pa.Array:
        """A column of vectors that differ from these only in the values that they store."""
        return replace(self, values=values).column()

    def scaled(self, factors: Array) -> pa.Array:
        """A column of vectors of the same kinds, with each feature times its factor."""
        self.checked_size(len(factors))
        if self.is_dense.all():
            return self.with_values((self.rows(finite=False) * factors).ravel())
        return self.with_values(self.values * factors[self.indices])

    def column(self) -> pa.Array:
        index_offsets = offsets_of(np.where(self.is_dense, 0, self.counts))
        indices = pa.array(self.sparse_indices, pa.int32())
        fields = [
            pa.array(self.is_dense.astype(np.int8)),
            pa.array(self.sizes, pa.int32(), mask=self.is_dense),
            pa.ListArray.from_arrays(index_offsets, indices, mask=pa.array(self.is_dense)),
            pa.ListArray.from_arrays(
                pa.array(self.offsets, pa.int32()), pa.array(self.values, pa.float64())
            ),
        ]
        return pa.StructArray.from_arrays(fields, fields=list(_LAYOUT))


def vector_column(rows: Rows, is_dense: Array | None = None) -> pa.Array:
    """Vectors of the matrix's own kind, or of the kind that `is_dense` gives for each row."""
    count, size = rows.shape
    if is_dense is None:
        sizes = np.full(count, size)
        if not sparse.issparse(rows):
            offsets = np.arange(count + 1) * size
            return Entries(
                "", np.ones(count, bool), sizes, offsets, rows.ravel(), _NO_INDICES
            ).column()
        rows = rows.tocsr()
        rows.sum_duplicates()
        return Entries(
            "", np.zeros(count, bool), sizes, rows.indptr, rows.data, rows.indices
        ).column()
    if is_dense.all():
        return vector_column(dense(rows))
    if not is_dense.any():
        return vector_column(sparse.csr_array(rows))
    parts = dense(rows[is_dense]), sparse.csr_array(rows[~is_dense])
    order = np.argsort(np.argsort(~is_dense, kind="stable"))
    return pa.concat_arrays(list(map(vector_column, parts))).take(order)


def compressed_column(rows: Rows) -> pa.Array:
    """Each vector in the kind that takes less room, by Spark's rule."""
    if sparse.issparse(rows):
        rows = sparse.csr_array(rows, copy=True)
        rows.eliminate_zeros()
    stored = np.diff(rows.indptr) if sparse.issparse(rows) else np.count_nonzero(rows, axis=1)
    return vector_column(rows, _is_smaller_dense(stored, rows.shape[1]))


def compressed_vector(values: Array) -> Vector:
    kept = np.flatnonzero(values)
    if _is_smaller_dense(len(kept), len(values)):
        return DenseVector(values)
    return SparseVector(len(values), kept, values[kept])


def compressed_matrix(array: Array) -> Matrix:
    """In the kind and the order that Spark finds to take the least room. It prints 1 for True."""
    count, size = array.shape
    if 8 * array.size < 12 * np.count_nonzero(array) + 4 * min(count, size) + 28:
        return as_matrix(array, by_row=1)
    by_row = int(count < size)
    lines = sparse.csr_array(array if by_row else array.T)
    return SparseMatrix(count, size, lines.indptr, lines.indices, lines.data, by_row)


def _is_smaller_dense(stored: Any, size: int) -> Any:
    return 12 * stored + 16 >= 8 * size


def dense(rows: Rows) -> Array:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows)


def stacked(parts: Sequence[Rows]) -> Rows:
    """One below another. They are sparse if any is."""
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
    return np.concatenate(parts)


def one_row(value: Any, name: str, size: int) -> Rows:
    """A user's vector, checked as a column's would be."""
    if len(vector := as_vector(value)) != size:
        raise wrong_size(name, size, len(vector))
    require_finite(vector.values, name)
    if isinstance(vector, SparseVector):
        return sparse.csr_array((vector.values, vector.indices, [0, len(vector.values)]), (1, size))
    return vector.values[None]


def as_matrix(array: Array, *, by_row: int = False) -> DenseMatrix:
    return DenseMatrix(array.shape[0], array.shape[1], array.ravel("C" if by_row else "F"), by_row)


def numbers_of(column: pa.Array, name: str, *, finite: bool = True) -> Array:
    """A column of numbers, as doubles. A null is an error."""
    if column.null_count:
        raise invalid(name, "holds a null")
    values: Array = column.cast(pa.float64(), safe=False).to_numpy()
    if finite:
        require_finite(values, name)
    return values


def require_finite(values: Array, name: str) -> None:
    if not np.isfinite(values).all():
        raise invalid(name, "holds a NaN" if np.isnan(values).any() else "holds an infinity")


def wrong_size(name: str, expected: int, found: int) -> IllegalArgumentException:
    return invalid(name, f"holds a vector of size {found}, where the size must be {expected}")


def invalid(name: str, fault: str, advice: str = "") -> IllegalArgumentException:
    """The error for a value that a stage cannot take."""
    return IllegalArgumentException(f"The column `{name}` {fault}. {advice}".rstrip())
