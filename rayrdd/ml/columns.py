"""Finding a stage's input columns, and adding its outputs."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any

import pyarrow as pa

from rayrdd.errors import IllegalArgumentException
from rayrdd.ml.entries import invalid, vector_column
from rayrdd.ml.linalg import VectorUDT
from rayrdd.sql.column import Column, ColumnOrName, col
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.functions import coalesce, lit
from rayrdd.sql.pandas.typehints import ArrowUDFType
from rayrdd.sql.udf import UserDefinedFunction
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.syntax import quoted

VECTOR, DOUBLE = VectorUDT(), T.DoubleType()
_RESULTS = "rayrdd.ml results"


def column(df: DataFrame, name: str) -> Column:
    """The column of this very name, dots and all; failing that, a field of a struct."""
    return col(quoted(name) if name.lower() in map(str.lower, df.columns) else name)


def name_of(column: ColumnOrName) -> str:
    """For errors, and for the names of results."""
    return column if isinstance(column, str) else repr(column).removeprefix("Column<'")[:-2]


def field(df: DataFrame, name: str) -> T.StructField:
    try:
        return df.select(column(df, name)).schema[0]
    except AnalysisException as error:
        raise IllegalArgumentException(error.args[0], "FIELD_NOT_FOUND") from None


def typed(df: DataFrame, name: str, wanted: str, fits: Callable[[T.DataType], bool]) -> Column:
    """The column, whose type must fit. `wanted` says what would."""
    if not fits(kind := field(df, name).dataType):
        raise invalid(name, f"must hold {wanted}, but its type is {kind.simpleString()}")
    return column(df, name)


def numbers(df: DataFrame, name: str) -> Column:
    """A numeric column, as doubles."""
    return typed(df, name, "numbers", lambda kind: isinstance(kind, T.NumericType)).cast(DOUBLE)


def weights(df: DataFrame, name: str | None) -> Column:
    """The column of weights, or ones."""
    return numbers(df, name) if name else lit(1.0)


def vectors(df: DataFrame, name: str) -> Column:
    """A column that `Entries` can read."""
    return typed(df, name, "vectors", _holds_vectors)


def add(df: DataFrame, output: T.StructField, values: Column) -> DataFrame:
    """With one more column, which has the name and the metadata of `output`.

    An output without a name is one that the user has turned off.
    """
    if not output.name:
        return df
    if output.name.lower() in map(str.lower, df.columns):
        raise IllegalArgumentException(f"Output column {output.name} already exists.")
    if not output.nullable and isinstance(output.dataType, T.NumericType):
        values = coalesce(values, lit(0).cast(output.dataType))  # Only for the schema's sake.
    return df.select("*", values.alias(output.name, metadata=output.metadata))


def compute(
    df: DataFrame,
    outputs: Sequence[T.StructField],
    function: Callable[..., Sequence[Any]],
    *inputs: Column,
) -> DataFrame:
    """With the columns that `function` makes from each batch of the inputs, in one Python step.

    It takes Arrow arrays. It gives, for each output, an array of Arrow's or NumPy's, or `Rows`.
    """
    kinds = T.StructType([T.StructField(f"_{at}", one.dataType) for at, one in enumerate(outputs)])
    result = df.withColumn(_RESULTS, batched(partial(_in_struct, function), kinds)(*inputs))
    for at, output in enumerate(outputs):
        result = add(result, output, col(quoted(_RESULTS, f"_{at}")))
    return result.drop(_RESULTS)


def compute_each(
    df: DataFrame,
    outputs: Sequence[T.StructField],
    functions: Sequence[Callable[[pa.Array], Any]],
    inputs: Sequence[Column],
) -> DataFrame:
    """As `compute`, where each output comes from one input, by a function of its own."""
    return compute(df, outputs, lambda *arrays: list(map(call, functions, arrays)), *inputs)


def batched(
    function: Callable[..., pa.Array], result: T.DataType, name: str = "UDF"
) -> UserDefinedFunction:
    """A function of Arrow arrays, as one of columns."""
    return UserDefinedFunction(function, result, name, ArrowUDFType.SCALAR)


def _in_struct(function: Callable[..., Sequence[Any]], *inputs: pa.Array) -> pa.Array:
    arrays = list(map(_as_arrow, function(*inputs)))
    return pa.StructArray.from_arrays(arrays, [f"_{at}" for at in range(len(arrays))])


def _as_arrow(values: Any) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    return vector_column(values) if values.ndim == 2 else pa.array(values)


def _holds_vectors(kind: T.DataType) -> bool:
    is_array = isinstance(kind, T.ArrayType) and isinstance(kind.elementType, T.NumericType)
    return is_array or kind == VECTOR
