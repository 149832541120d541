"""Dense and sparse vectors."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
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


def _vector_text(stored: dict[str, Any]) -> str:
    return VectorUDT().deserialize(tuple(stored.values()))._text(java_double)


class VectorUDT(LinalgUDT):
    """The type of a column of vectors."""

    _text_of = staticmethod(_vector_text)

    @classmethod
    def sqlType(cls) -> T.StructType:
        return T.StructType(
            [
                T.StructField("type", T.ByteType(), False),
                T.StructField("size", T.IntegerType()),
                T.StructField("indices", INDICES),
                T.StructField("values", VALUES),
            ]
        )

    def serialize(self, obj: "Vector") -> tuple[Any, ...]:
        if isinstance(obj, SparseVector):
            return SPARSE, obj.size, obj.indices.tolist(), obj.values.tolist()
        return DENSE, None, None, obj.values.tolist()

    def deserialize(self, datum: Any) -> "Vector":
        form, size, indices, values = datum
        return DenseVector(values) if form == DENSE else SparseVector(size, indices, values)


class Vector:
    """Numbers in a row. Vectors with the same numbers are equal, whichever their kind."""

    __UDT__: ClassVar[VectorUDT] = VectorUDT()
    #: The numbers that are stored.
    values: Array

    def toArray(self) -> Array:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def numNonzeros(self) -> Any:
        return np.count_nonzero(self.values)

    def norm(self, p: Any) -> Any:
        """The `p`-norm, where `p` may be infinite."""
        return np.linalg.norm(self.values, p)

    def dot(self, other: Any) -> Any:
        """The product with a vector, a list, or an array of NumPy's or SciPy's."""
        other = self._fitting(other)
        if isinstance(self, SparseVector) and isinstance(other, SparseVector):
            _, ours, theirs = np.intersect1d(self.indices, other.indices, True, True)
            return self.values[ours] @ other.values[theirs]
        if isinstance(other, SparseVector):
            return other.dot(self)
        if isinstance(self, SparseVector):
            return self.values @ other[self.indices]
        return self.values @ other

    def squared_distance(self, other: Any) -> Any:
        other = self._fitting(other)
        if isinstance(self, SparseVector) and isinstance(other, SparseVector):
            places = np.unique(np.r_[self.indices, other.indices], return_inverse=True)[1]
            gaps = np.bincount(places, np.r_[self.values, -other.values]).astype(np.float64)
        else:
            gaps = self.toArray() - np.asarray(other)
        return gaps @ gaps

    def __iter__(self) -> Iterator[Any]:
        return iter(self.toArray())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.toArray(), dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vector) or len(self) != len(other):
            return False
        return all(map(np.array_equal, self._nonzeros(), other._nonzeros()))

    def __hash__(self) -> int:
        indices, values = self._nonzeros()
        return hash((len(self), *indices.tolist(), *np.nan_to_num(values).tolist()))

    def __str__(self) -> str:
        return self._text(str)

    def _text(self, spell: Callable[[float], str]) -> str:
        return f"[{','.join(map(spell, self.values.tolist()))}]"

    def _nonzeros(self) -> tuple[Array, Array]:
        places = np.flatnonzero(self.values)
        return self.indices[places] if isinstance(self, SparseVector) else places, self.values[
            places
        ]

    def _fitting(self, other: Any) -> Any:
        """`other` as a sparse vector or an array, which must be as long as this one."""
        if not (isinstance(other, np.ndarray) and other.ndim > 1):
            other = as_vector(other)
        require(len(self) == len(other), f"dimension mismatch: {len(self)} and {len(other)}")
        return other.values if isinstance(other, DenseVector) else other


def _arithmetic(name: str) -> Callable[["DenseVector", Any], "DenseVector"]:
    def apply(self: "DenseVector", other: Any) -> "DenseVector":
        return DenseVector(getattr(self.values, name)(np.asarray(other)))

    return apply


class DenseVector(Vector):
    """Every number is stored. It has NumPy's arithmetic, and its array's attributes.

    >>> DenseVector([1, 4]) / 2
    DenseVector([0.5, 2.0])
    """

    def __init__(self, ar: Any) -> None:
        self.values = self.array = as_array(ar)

    def toArray(self) -> Array:
        return self.values

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, item: Any) -> Any:
        return self.values[item]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.values, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return DenseVector, (self.values.tobytes(),)

    def __repr__(self) -> str:
        return f"DenseVector([{', '.join(map(short, self.values))}])"

    def __neg__(self) -> "DenseVector":
        return DenseVector(-self.values)

    __add__, __radd__ = _arithmetic("__add__"), _arithmetic("__radd__")
    __sub__, __rsub__ = _arithmetic("__sub__"), _arithmetic("__rsub__")
    __mul__, __rmul__ = _arithmetic("__mul__"), _arithmetic("__rmul__")
    __truediv__, __rtruediv__ = _arithmetic("__truediv__"), _arithmetic("__rtruediv__")
    __mod__, __rmod__ = _arithmetic("__mod__"), _arithmetic("__rmod__")


class SparseVector(Vector):
    """Only some numbers are stored: a dict of them, pairs, or rising indices and their values.

    >>> SparseVector(3, {2: 5}).toArray()
    array([0., 0., 5.])
    """

    def __init__(self, size: int, *args: Any) -> None:
        require(len(args) in (1, 2), "A sparse vector takes pairs, or indices and values.")
        if len(args) == 1:
            pairs = sorted(args[0].items() if isinstance(args[0], Mapping) else args[0])
            args = [index for index, _ in pairs], [value for _, value in pairs]
        self.size = int(size)
        self.indices, self.values = as_array(args[0], np.int32), as_array(args[1])
        require(len(self.indices) == len(self.values), "Each index needs one value.")
        if (self.indices[1:] <= self.indices[:-1]).any():
            raise TypeError(f"The indices {self.indices} are not strictly increasing.")
        if len(self.indices) and not 0 <= self.indices[0] <= self.indices[-1] < self.size:
            raise AssertionError(f"The indices {self.indices} do not fit a size of {size}.")

    def toArray(self) -> Array:
        array = np.zeros(self.size)
        array[self.indices] = self.values
        return array

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Any:
        if not -self.size <= operator.index(index) < self.size:
            raise IndexError(f"A vector of size {self.size} has no index {index}.")
        place = np.searchsorted(self.indices, index := index % self.size)
        is_stored = place < len(self.indices) and self.indices[place] == index
        return self.values[place] if is_stored else np.float64(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseVector, (self.size, self.indices.tobytes(), self.values.tobytes())

    def __repr__(self) -> str:
        entries = (f"{index}: {short(value)}" for index, value in zip(self.indices, self.values))
        return f"SparseVector({self.size}, {{{', '.join(entries)}}})"

    def _text(self, spell: Callable[[float], str]) -> str:
        return f"({self.size},[{','.join(map(str, self.indices))}],{super()._text(spell)})"


class Vectors:
    """Ways to make vectors."""

    @staticmethod
    def dense(*elements: Any) -> DenseVector:
        """From numbers, or one sequence of them."""
        is_sequence = len(elements) == 1 and isinstance(elements[0], Iterable)
        return DenseVector(elements[0] if is_sequence else elements)

    @staticmethod
    def sparse(size: int, *args: Any) -> SparseVector:
        return SparseVector(size, *args)

    @staticmethod
    def zeros(size: int) -> DenseVector:
        return DenseVector(np.zeros(size))

    @staticmethod
    def squared_distance(v1: Any, v2: Any) -> Any:
        return as_vector(v1).squared_distance(v2)

    @staticmethod
    def norm(vector: Any, p: Any) -> Any:
        return as_vector(vector).norm(p)


def as_vector(value: Any) -> Vector:
    """A vector, a sequence of numbers, or one sparse column of SciPy's."""
    if isinstance(value, Vector):
        return value
    if hasattr(value, "tocsc"):
        require(value.shape[1] == 1, f"A vector is one column, not a matrix of {value.shape}.")
        column = value.tocsc().sorted_indices()
        return SparseVector(value.shape[0], column.indices, column.data)
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise TypeError(f"Could not convert {value!r} to a vector")
    return DenseVector(value)
