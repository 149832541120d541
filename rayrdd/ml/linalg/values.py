"""What vectors and matrices share: their arrays, their printed numbers, and their column types."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rayrdd_dataframe import types as T

Array = NDArray[Any]

SPARSE, DENSE = 0, 1
INDICES = T.ArrayType(T.IntegerType(), False)
VALUES = T.ArrayType(T.DoubleType(), False)


class LinalgUDT(T.UserDefinedType):
    """Files name these types as Spark does, so that each engine reads the other's."""

    @classmethod
    def module(cls) -> str:
        return "pyspark.ml.linalg"

    @classmethod
    def scalaUDT(cls) -> str:
        return f"org.apache.spark.ml.linalg.{cls.__name__}"

    def simpleString(self) -> str:
        return type(self).__name__.removesuffix("UDT").lower()


def as_array(values: Any, dtype: DTypeLike = np.float64) -> Array:
    if isinstance(values, bytes):
        return np.frombuffer(values, dtype)
    return np.asarray(values, dtype)


def require(condition: object, message: str) -> None:
    """PySpark's vectors raise `AssertionError` for sizes that do not fit."""
    if not condition:
        raise AssertionError(message)


def short(number: float) -> str:
    """At most four decimals. Unlike PySpark's, it keeps the exponent of a large number."""
    text = str(round(float(number), 4))
    return text if "e" in text or "." not in text else text[: text.index(".") + 5]
