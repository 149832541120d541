"""Users' own functions and types."""

from functools import partial
from typing import Any

from rayrdd.sql.column import Column, ColumnOrName, invoke
from rayrdd.sql.pandas.functions import ArrowUDFType, PandasUDFType, arrow_udf, pandas_udf
from rayrdd.sql.session import SparkSession
from rayrdd.sql.shipping import uses_arrow
from rayrdd.sql.udf import TEXT, UserDefinedFunction, define
from rayrdd.sql.udtf import (
    ARROW_BATCHES,
    CONVERTED_ROWS,
    EXACT_ROWS,
    AnalyzeArgument,
    AnalyzeResult,
    OrderingColumn,
    PartitioningColumn,
    SelectedColumn,
    SkipRestOfInputTableException,
    UserDefinedTableFunction,
)
from rayrdd_dataframe import types as T
from rayrdd_dataframe.marks import FunctionName

__all__ = [
    "AnalyzeArgument",
    "AnalyzeResult",
    "ArrowUDFType",
    "OrderingColumn",
    "PandasUDFType",
    "PartitioningColumn",
    "SelectedColumn",
    "SkipRestOfInputTableException",
    "UserDefinedFunction",
    "UserDefinedTableFunction",
    "arrow_udf",
    "arrow_udtf",
    "call_udf",
    "pandas_udf",
    "udf",
    "udtf",
    "unwrap_udt",
]


def udf(f: Any = None, returnType: T.DataType | str = TEXT, *, useArrow: bool | None = None) -> Any:
    """A function of columns that is called for each row, nulls included. It may be a decorator.

    Results are converted to `returnType`. With `useArrow=False`, one of another class is null.

    >>> @udf("int")
    ... def vowels(word):
    ...     return sum(map(word.count, "aeiou"))
    >>> df.select(vowels("city"))
    """
    if f is None or isinstance(f, str | T.DataType):
        return partial(define, returnType=returnType if f is None else f, use_arrow=useArrow)
    return define(f, returnType, useArrow)


def udtf(
    cls: type | None = None,
    *,
    returnType: T.StructType | str | None = None,
    useArrow: bool | None = None,
) -> Any:
    """A table function, from a class whose `eval` yields rows. It may be a decorator.

    `terminate` may yield more at the end, and `cleanup` is called after that, or after an error. In
    the place of `returnType`, a static method `analyze` may settle the schema for each call.

    >>> @udtf(returnType="word string")
    ... class Words:
    ...     def eval(self, text):
    ...         yield from zip(text.split())
    >>> Words(lit("to be"))
    """
    is_converted = uses_arrow(useArrow, "UDTF", SparkSession.getActiveSession())
    kind = CONVERTED_ROWS if is_converted else EXACT_ROWS
    return _table_function(cls, returnType, kind)


def arrow_udtf(cls: type | None = None, *, returnType: T.StructType | str | None = None) -> Any:
    """As `udtf`, where `eval` takes Arrow arrays or a table's record batch, and yields tables."""
    return _table_function(cls, returnType, ARROW_BATCHES)


def call_udf(udfName: FunctionName, *cols: ColumnOrName) -> Column:
    """A registered function, by name."""
    return invoke(udfName, *cols)


def unwrap_udt(col: ColumnOrName) -> Column:
    """The values of a user-defined type, as they are stored."""
    return invoke("unwrap_udt", col)


def _table_function(cls: type | None, returnType: T.StructType | str | None, kind: int) -> Any:
    make = partial(UserDefinedTableFunction, returnType=returnType, evalType=kind)
    return make if cls is None else make(cls)
