"""Functions of columns that hold vectors, or that a model reads."""

import inspect
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.errors import IllegalArgumentException, PySparkValueError
from rayrdd.ml import columns
from rayrdd.ml.entries import Entries, dense, invalid
from rayrdd.ml.linalg.values import Array
from rayrdd.sql.column import Column, ColumnOrName
from rayrdd.sql.shipping import as_type
from rayrdd.sql.udf import UserDefinedFunction
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.nesting import offsets_of

__all__ = ["array_to_vector", "predict_batch_udf", "vector_to_array"]

Shape = Sequence[int] | None

_ELEMENTS = {"float64": T.DoubleType(), "float32": T.FloatType()}
_MOST_MODELS_KEPT = 3
#: In a worker, the functions that were made last.
_models: dict[uuid.UUID, Callable[..., Any]] = {}
_models_lock = threading.Lock()


def vector_to_array(col: ColumnOrName, dtype: str = "float64") -> Column:
    """Each vector as an array of all its numbers."""
    if dtype not in _ELEMENTS:
        raise IllegalArgumentException(f"dtype is float64 or float32, not {dtype!r}.")
    result = T.ArrayType(_ELEMENTS[dtype], False)
    return columns.batched(partial(_to_arrays, columns.name_of(col), dtype), result)(col)


def array_to_vector(col: ColumnOrName) -> Column:
    """Each array of numbers as a dense vector."""
    return columns.batched(partial(_to_vectors, columns.name_of(col)), columns.VECTOR)(col)


def predict_batch_udf(
    make_predict_fn: Callable[[], Callable[..., Any]],
    *,
    return_type: T.DataType | str,
    batch_size: int,
    input_tensor_shapes: Sequence[Shape] | Mapping[int, Shape] | None = None,
) -> UserDefinedFunction:
    """A function of columns that applies any model, which each worker makes only once.

    The model takes a NumPy array of at most `batch_size` rows for each column; a row that is an
    array has its shape from `input_tensor_shapes`. It gives an array or, for a struct, a dict of
    arrays or a list of dicts.

    >>> halve = predict_batch_udf(lambda: lambda x: x / 2, return_type="double", batch_size=64)
    >>> df.select(halve("rain"))
    """
    shapes = input_tensor_shapes or {}
    by_input = dict(shapes) if isinstance(shapes, Mapping) else dict(enumerate(shapes))
    kind = as_type(return_type)
    apply = partial(_predict, uuid.uuid4(), make_predict_fn, kind, batch_size, by_input)
    return columns.batched(apply, kind, "predict")


def _to_arrays(name: str, dtype: str, column: pa.Array) -> pa.Array:
    if not pa.types.is_struct(column.type):
        raise invalid(name, f"must hold vectors, but holds {column.type}")
    entries = Entries.of(column, name)
    offsets, values = offsets_of(entries.sizes), entries.values
    if not entries.is_dense.all():
        starts = offsets.to_numpy()
        values = np.zeros(starts[-1])
        values[entries.each(starts[:-1]) + entries.indices] = entries.values
    return pa.ListArray.from_arrays(offsets, pa.array(values.astype(dtype, copy=False)))


def _to_vectors(name: str, column: pa.Array) -> pa.Array:
    if not pa.types.is_list(column.type):
        raise invalid(name, f"must hold arrays, but holds {column.type}")
    return Entries.of(column, name).column()


def _predict(
    key: uuid.UUID,
    make: Callable[[], Callable[..., Any]],
    kind: T.DataType,
    batch_size: int,
    shapes: dict[int, Shape],
    *given: pa.Array,
) -> pa.Array:
    with _models_lock:
        _models[key] = model = _models.pop(key, None) or make()
        for stale in list(_models)[:-_MOST_MODELS_KEPT]:
            del _models[stale]
    is_record = len(given) == 1 and pa.types.is_struct(given[0].type) and not _is_vector(given[0])
    arrays = given[0].flatten() if is_record else given
    inputs = [_as_tensor(one, at, shapes.get(at)) for at, one in enumerate(arrays)]
    try:
        inspect.signature(model).bind(*inputs)
    except TypeError:
        raise PySparkValueError(
            f"The model cannot take {len(inputs)} columns. `array` joins several into one."
        ) from None
    cuts = (slice(start, start + batch_size) for start in range(0, len(given[0]), batch_size))
    results = [_as_column(model(*[one[cut] for one in inputs]), kind) for cut in cuts]
    tables = [pa.table([one], names=["result"]) for one in results]
    return pa.concat_tables(tables, promote_options="permissive")[0].combine_chunks()


def _is_vector(column: pa.Array) -> bool:
    return [one.name for one in column.type] == columns.VECTOR.sqlType().names


def _as_tensor(column: pa.Array, position: int, shape: Shape) -> Array:
    """A copy, since models are free to write to their input."""
    if pa.types.is_struct(column.type):
        rows = dense(Entries.of(column, f"input {position}").rows(finite=False))
    elif pa.types.is_list(column.type):
        rows = np.stack(column.to_numpy(zero_copy_only=False))
    else:
        rows = column.to_numpy(zero_copy_only=False)
    return np.array(rows).reshape(len(column), *(shape or rows.shape[1:]))


def _as_column(result: Any, kind: T.DataType) -> pa.Array:
    if isinstance(kind, T.StructType):
        if not isinstance(result, Mapping):
            result = {name: [row[name] for row in result] for name in kind.names}
        if set(result) != set(kind.names):
            raise PySparkValueError(f"The model gave {list(result)}, not {kind.names}.")
        fields = [_as_column(result[one.name], one.dataType) for one in kind]
        return pa.StructArray.from_arrays(fields, kind.names)
    values = np.asarray(result)
    if isinstance(kind, T.ArrayType) and values.ndim == 2:
        offsets = offsets_of([values.shape[1]] * len(values))
        return pa.ListArray.from_arrays(offsets, pa.array(values.ravel()))
    if values.size != len(values) or isinstance(kind, T.ArrayType):
        raise PySparkValueError(
            f"The model gave an array of shape {values.shape}, but return_type is "
            f"{kind.simpleString()}."
        )
    return pa.array(values.ravel())
