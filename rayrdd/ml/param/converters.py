"""From the value that a user gave to the type that a parameter holds."""

import numbers
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from rayrdd.ml.linalg import Matrix, Vector
from rayrdd.ml.linalg.vectors import as_vector

T = TypeVar("T")


class TypeConverters:
    """Each raises `TypeError` for a value that it cannot convert exactly."""

    @staticmethod
    def identity(value: Any) -> Any:
        return value

    @staticmethod
    def toInt(value: Any) -> int:
        if _is_number(value) and float(value).is_integer():
            return int(value)
        raise _refusal(value, "int")

    @staticmethod
    def toFloat(value: Any) -> float:
        if _is_number(value):
            return float(value)
        raise _refusal(value, "float")

    @staticmethod
    def toString(value: Any) -> str:
        if isinstance(value, str):
            return str(value)
        raise _refusal(value, "string")

    @staticmethod
    def toBoolean(value: Any) -> bool:
        if isinstance(value, bool | np.bool_):
            return bool(value)
        raise _refusal(value, "bool")

    @staticmethod
    def toList(value: Any) -> list[Any]:
        if isinstance(value, np.ndarray | Vector):
            return list(np.asarray(value).tolist())
        if isinstance(value, list | tuple | range):
            return list(value)
        raise _refusal(value, "list")

    @staticmethod
    def toListInt(value: Any) -> list[int]:
        return _each(TypeConverters.toInt, value)

    @staticmethod
    def toListFloat(value: Any) -> list[float]:
        return _each(TypeConverters.toFloat, value)

    @staticmethod
    def toListListFloat(value: Any) -> list[list[float]]:
        return _each(TypeConverters.toListFloat, value)

    @staticmethod
    def toListString(value: Any) -> list[str]:
        return _each(TypeConverters.toString, value)

    @staticmethod
    def toVector(value: Any) -> Vector:
        return as_vector(value if isinstance(value, Vector) else TypeConverters.toListFloat(value))

    @staticmethod
    def toMatrix(value: Any) -> Matrix:
        if isinstance(value, Matrix):
            return value
        raise _refusal(value, "matrix")


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _each(convert: Callable[[Any], T], values: Any) -> list[T]:
    return list(map(convert, TypeConverters.toList(values)))


def _refusal(value: Any, kind: str) -> TypeError:
    return TypeError(f"Could not convert {value!r:.100} to {kind}")
