"""Dense and sparse matrices, stored by column unless they are transposed."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from rayrdd.ml.linalg.values import (
    DENSE,
    INDICES,
    SPARSE,
    VALUES,
    Array,
    LinalgUDT,
    as_array,
    require,
    short,
)
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.java_numbers import java_double

_MOST_PRINTED = 16


def _matrix_text(stored: dict[str, Any]) -> str:
    matrix = MatrixUDT().deserialize(tuple(stored.values()))
    if isinstance(matrix, SparseMatrix):
        return "\n".join(matrix._lines("x", java_double, None))
    cells = [list(map(java_double, row)) for row in matrix.toArray().tolist()]
    widths = [max(map(len, column)) + 2 for column in zip(*cells)]
    return "\n".join("".join(map(str.ljust, row, widths)) for row in cells)


class MatrixUDT(LinalgUDT):
    """The type of a column of matrices."""

    _text_of = staticmethod(_matrix_text)

    @classmethod
    def sqlType(cls) -> T.StructType:
        return T.StructType(
            [
                T.StructField("type", T.ByteType(), False),
                T.StructField("numRows", T.IntegerType(), False),
                T.StructField("numCols", T.IntegerType(), False),
                T.StructField("colPtrs", INDICES),
                T.StructField("rowIndices", INDICES),
                T.StructField("values", VALUES),
                T.StructField("isTransposed", T.BooleanType(), False),
            ]
        )

    def serialize(self, obj: "Matrix") -> tuple[Any, ...]:
        form, starts, indices = DENSE, None, None
        if isinstance(obj, SparseMatrix):
            form, starts, indices = SPARSE, obj.colPtrs.tolist(), obj.rowIndices.tolist()
        shape = obj.numRows, obj.numCols
        return form, *shape, starts, indices, obj.values.tolist(), bool(obj.isTransposed)

    def deserialize(self, datum: Any) -> "Matrix":
        form, rows, columns, starts, indices, values, is_transposed = datum
        if form == DENSE:
            return DenseMatrix(rows, columns, values, is_transposed)
        return SparseMatrix(rows, columns, starts, indices, values, is_transposed)


class Matrix:
    __UDT__: ClassVar[MatrixUDT] = MatrixUDT()
    values: Array

    def __init__(self, numRows: int, numCols: int, isTransposed: int = False) -> None:
        self.numRows = int(numRows)
        self.numCols = int(numCols)
        self.isTransposed = isTransposed

    def toArray(self) -> Array:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Matrix) and np.array_equal(self.toArray(), other.toArray())

    def __getitem__(self, indices: tuple[int, int]) -> Any:
        row, column = indices
        if not (0 <= row < self.numRows and 0 <= column < self.numCols):
            raise IndexError(f"A {self.numRows} x {self.numCols} matrix has no entry {indices}.")
        return self._entry(*((row, column) if self.isTransposed else (column, row)))

    def _entry(self, line: int, place: int) -> Any:
        """By its place in a stored line, which is a column unless the matrix is transposed."""
        raise NotImplementedError


class DenseMatrix(Matrix):
    """Every number is stored.

    >>> DenseMatrix(2, 2, [1, 2, 3, 4])[0, 1]
    np.float64(3.0)
    """

    def __init__(self, numRows: int, numCols: int, values: Any, isTransposed: int = False) -> None:
        super().__init__(numRows, numCols, isTransposed)
        self.values = as_array(values)
        require(len(self.values) == numRows * numCols, "Each entry needs one value.")

    def toArray(self) -> Array:
        shape = self.numRows, self.numCols
        return self.values.reshape(shape, order="C" if self.isTransposed else "F")

    def toSparse(self) -> "SparseMatrix":
        by_column = self.toArray().T
        columns, rows = np.nonzero(by_column)
        starts = np.searchsorted(columns, np.arange(self.numCols + 1))
        return SparseMatrix(self.numRows, self.numCols, starts, rows, by_column[columns, rows])

    def __str__(self) -> str:
        first, *others = repr(self.toArray()).replace("array", "DenseMatrix", 1).splitlines()
        return "\n".join([first, *(" " * 6 + line for line in others)])

    def __repr__(self) -> str:
        values = _abridged(self.values, short)
        return f"DenseMatrix({self.numRows}, {self.numCols}, {values}, {self.isTransposed})"

    def _entry(self, line: int, place: int) -> Any:
        return self.values[line * (self.numCols if self.isTransposed else self.numRows) + place]


class SparseMatrix(Matrix):
    """Compressed columns: column j has the `rowIndices` from `colPtrs[j]` to `colPtrs[j + 1]`."""

    def __init__(
        self,
        numRows: int,
        numCols: int,
        colPtrs: Any,
        rowIndices: Any,
        values: Any,
        isTransposed: int = False,
    ) -> None:
        super().__init__(numRows, numCols, isTransposed)
        self.colPtrs = as_array(colPtrs, np.int32)
        self.rowIndices = as_array(rowIndices, np.int32)
        self.values = as_array(values)
        pointers = (numRows if isTransposed else numCols) + 1
        if len(self.colPtrs) != pointers or len(self.rowIndices) != len(self.values):
            raise ValueError(f"This matrix needs {pointers} colPtrs, and a value for each index.")

    def toArray(self) -> Array:
        array = np.zeros((self.numRows, self.numCols), order="F")
        array[self._places()] = self.values
        return array

    def toDense(self) -> DenseMatrix:
        return DenseMatrix(self.numRows, self.numCols, self.toArray().ravel("F"))

    def __str__(self) -> str:
        rest = ["..", ".."] if len(self.values) > _MOST_PRINTED else []
        return "\n".join([*self._lines("X", short, _MOST_PRINTED), *rest])

    def __repr__(self) -> str:
        places = ", ".join(_abridged(one, str) for one in (self.colPtrs, self.rowIndices))
        shape, values = f"{self.numRows}, {self.numCols}", _abridged(self.values, short)
        return f"SparseMatrix({shape}, {places}, {values}, {self.isTransposed})"

    def _lines(self, by: str, spell: Callable[[float], str], most: int | None) -> list[str]:
        form = "CSRMatrix" if self.isTransposed else "CSCMatrix"
        entries = zip(*self._places(), self.values[:most].tolist())
        lines = [f"({row},{column}) {spell(value)}" for row, column, value in entries]
        return [f"{self.numRows} {by} {self.numCols} {form}", *lines]

    def _places(self) -> tuple[Array, Array]:
        """The row and the column of each stored value."""
        lines = np.repeat(np.arange(len(self.colPtrs) - 1), np.diff(self.colPtrs))
        return (lines, self.rowIndices) if self.isTransposed else (self.rowIndices, lines)

    def _entry(self, line: int, place: int) -> Any:
        stored = slice(*self.colPtrs[line : line + 2])
        return self.values[stored][self.rowIndices[stored] == place].sum()


class Matrices:
    """Ways to make matrices."""

    @staticmethod
    def dense(numRows: int, numCols: int, values: Any) -> DenseMatrix:
        return DenseMatrix(numRows, numCols, values)

    @staticmethod
    def sparse(
        numRows: int, numCols: int, colPtrs: Any, rowIndices: Any, values: Any
    ) -> SparseMatrix:
        return SparseMatrix(numRows, numCols, colPtrs, rowIndices, values)


def _abridged(values: Array, spell: Callable[[Any], str]) -> str:
    half = _MOST_PRINTED // 2
    if len(values) <= _MOST_PRINTED:
        return f"[{', '.join(map(spell, values))}]"
    return f"[{', '.join([*map(spell, values[:half]), '...', *map(spell, values[-half:])])}]"
