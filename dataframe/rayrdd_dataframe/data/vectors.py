"""Arrow columns to the vectors that RDDs hold, and back, making few Python objects."""

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.decoding import decode
from rayrdd_dataframe.data.encoding import encode
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_storage.vectors import Numbers, Objects, Optionals, Texts, Vector, to_arrow, to_numpy

_NUMBERS: list[tuple[Any, Any]] = [
    (T.BooleanType, bool),
    (T.IntegralType, np.int64),
    (T.FloatType | T.DoubleType, np.float64),
]


def to_vector(column: pa.Array, data_type: T.DataType) -> Vector:
    """The values that `decode` gives."""
    if column.null_count == len(column):
        return Optionals.nones(len(column))
    if (values := _plain(column, data_type)) is None:
        return Objects.of(decode(column, data_type))
    return Optionals(to_numpy(column.is_valid(), bool), values) if column.null_count else values


def from_vector(vector: Vector, field: T.StructField, verify: bool) -> pa.Array:
    """The column that `encode` gives."""
    kind = field.dataType
    if isinstance(vector, Texts) and isinstance(kind, T.StringType):
        return vector.arrow.cast(arrow_type(kind))
    if isinstance(vector, Numbers) and (held := _held_as(kind)) and vector.values.dtype == held:
        with contextlib.suppress(pa.ArrowInvalid):  # `encode` names the number that does not fit.
            return to_arrow(vector.values).cast(arrow_type(kind))
    return encode(vector.tolist(), kind, field.nullable, verify, field.name)


def _plain(column: pa.Array, data_type: T.DataType) -> Vector | None:
    """The values that are not null, if a vector of their kind holds them exactly."""
    if isinstance(data_type, T.StringType):
        return Texts.of_arrow(column.drop_null().cast(pa.large_string()))
    if not (held := _held_as(data_type)):
        return None
    numbers = to_numpy(column.drop_null(), held)
    return None if np.isnan(numbers).any() else Numbers(numbers)


def _held_as(data_type: T.DataType) -> Any:
    return next((held for kinds, held in _NUMBERS if isinstance(data_type, kinds)), None)
