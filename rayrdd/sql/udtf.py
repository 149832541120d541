"""Python table functions, and giving them a name for SQL."""

import inspect
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import pyarrow as pa

from rayrdd.errors import AnalysisException, PySparkAttributeError, PySparkTypeError
from rayrdd.sql.column import as_column
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.session import SparkSession
from rayrdd.sql.shipping import Frozen, as_schema, options_of
from rayrdd.sql.table_arg import TableArg
from rayrdd.sql.udf import call_of
from rayrdd_dataframe import syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.python_steps import Routine, TableArgument, routine, table_call
from rayrdd_dataframe.analyzer.resolver import Resolver
from rayrdd_dataframe.analyzer.sql import one_row
from rayrdd_dataframe.data.decoding import decode
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.structs import make_struct
from rayrdd_dataframe.marks import NewFunctionName
from rayrdd_dataframe.parser import parse_expression
from rayrdd_dataframe.python.function import Form, PythonFunction, python_call
from rayrdd_dataframe.python.tables import SkipRestOfInputTableException

__all__ = [
    "AnalyzeArgument",
    "AnalyzeResult",
    "OrderingColumn",
    "PartitioningColumn",
    "SelectedColumn",
    "SkipRestOfInputTableException",
    "UDTFRegistration",
    "UserDefinedTableFunction",
]

EXACT_ROWS, CONVERTED_ROWS, ARROW_BATCHES = 300, 301, 302
_FORMS: dict[int, Form] = {
    EXACT_ROWS: "exact values",
    CONVERTED_ROWS: "values",
    ARROW_BATCHES: "arrow",
}


@dataclass(frozen=True)
class AnalyzeArgument:
    """What `analyze` is told of one argument. Only a constant has a `value`."""

    dataType: T.DataType
    value: Any
    isTable: bool
    isConstantExpression: bool


@dataclass(frozen=True)
class PartitioningColumn:
    """A SQL expression over the table argument, to partition it by."""

    name: str


@dataclass(frozen=True)
class OrderingColumn:
    """A SQL expression over the table argument, to order each partition by."""

    name: str
    ascending: bool = True
    overrideNullsFirst: bool | None = None


@dataclass(frozen=True)
class SelectedColumn:
    """A SQL expression over the table argument, for `eval` to get in the place of its columns."""

    name: str
    alias: str = ""


@dataclass
class AnalyzeResult:
    """What `analyze` returns. A constructor that takes an argument is given it."""

    schema: T.StructType
    withSinglePartition: bool = False
    partitionBy: Sequence[PartitioningColumn] = ()
    orderBy: Sequence[OrderingColumn] = ()
    select: Sequence[SelectedColumn] = ()


class UserDefinedTableFunction:
    """What `udtf` and `arrow_udtf` return. Call it with columns or a table, for a DataFrame."""

    def __init__(
        self,
        func: type,
        returnType: T.StructType | str | None,
        name: str | None = None,
        evalType: int = EXACT_ROWS,
        deterministic: bool = False,
    ) -> None:
        _check_class(func, has_type=returnType is not None)
        self.func = func
        self.returnType = None if returnType is None else as_schema(returnType)
        self.evalType = evalType
        self.deterministic = deterministic
        self._name = name or func.__name__

    def __call__(self, /, *args: Any, **kwargs: Any) -> DataFrame:
        session = SparkSession.active()
        named = {name: _node(one) for name, one in kwargs.items()}
        call = call_of(self._routine(self._name, session), list(map(_node, args)), named)
        return DataFrame(one_row(), session).select(call)

    def asDeterministic(self) -> Self:
        """Say that a row's results depend on that row alone, so that filters may come first."""
        self.deterministic = True
        return self

    def _routine(self, name: str, session: SparkSession) -> Routine:
        frozen: Any = Frozen(self.func)

        def build(arguments: list[Expr], keywords: list[str]) -> Expr:
            found = {at: one for at, one in enumerate(arguments) if isinstance(one, TableArgument)}
            if len(found) > 1:
                raise AnalysisException(
                    f"`{name}` can take only one table.",
                    "TABLE_VALUED_FUNCTION_TOO_MANY_TABLE_ARGUMENTS",
                )
            row, table = next(iter(found.items()), (None, None))
            wanted, body = AnalyzeResult(self.returnType or T.StructType()), frozen
            if self.returnType is None:
                wanted = _analyze(self.func, arguments, keywords)
                if len(inspect.getfullargspec(self.func.__init__).args) > 1:  # type: ignore[misc]
                    body = Frozen(partial(operator.call, frozen, wanted))
            if row is not None and table is not None:
                table, arguments[row] = _arranged(table, wanted, session)
            elif wanted.withSinglePartition or wanted.partitionBy or wanted.select:
                raise _failed_to_analyze("it arranges a table, but the call has no TABLE argument")
            form, settings = _FORMS[self.evalType], options_of(session)
            function = PythonFunction(
                name, body, wanted.schema, form, settings, deterministic=self.deterministic
            )
            return table_call(python_call(function, arguments, keywords), table, row)

        return routine(name, build)


class UDTFRegistration:
    """`spark.udtf`."""

    def __init__(self, sparkSession: SparkSession) -> None:
        self.sparkSession = sparkSession

    def register(
        self, name: NewFunctionName, f: UserDefinedTableFunction
    ) -> UserDefinedTableFunction:
        """Let this session's SQL call a table function, in FROM or in a lateral join.

        >>> spark.udtf.register("words", Words)
        >>> spark.sql("SELECT word FROM books, LATERAL words(text)")
        """
        if not isinstance(f, UserDefinedTableFunction):
            raise PySparkTypeError(f"{f!r} was not made by `udtf`.", "CANNOT_REGISTER_UDTF")
        self.sparkSession._routines[name.lower()] = f._routine(name, self.sparkSession)
        return UserDefinedTableFunction(f.func, f.returnType, name, f.evalType, f.deterministic)


def _node(argument: Any) -> syntax.Node:
    return argument._node if isinstance(argument, TableArg) else as_column(argument)._node


def _check_class(kind: type, has_type: bool) -> None:
    if not isinstance(kind, type):
        raise PySparkTypeError(
            f"A table function must be a class, not {kind!r}.", "INVALID_UDTF_HANDLER_TYPE"
        )
    if not hasattr(kind, "eval"):
        raise PySparkAttributeError(f"`{kind.__name__}` has no `eval`.", "INVALID_UDTF_NO_EVAL")
    if has_type and hasattr(kind, "analyze"):
        raise PySparkAttributeError(
            f"`{kind.__name__}` can have a returnType or `analyze`, but not both.",
            "INVALID_UDTF_BOTH_RETURN_TYPE_AND_ANALYZE",
        )
    if not has_type and not isinstance(inspect.getattr_static(kind, "analyze", None), staticmethod):
        raise PySparkAttributeError(
            f"`{kind.__name__}` needs a returnType, or a static method `analyze`.",
            "INVALID_UDTF_RETURN_TYPE",
        )


def _analyze(kind: Any, arguments: Sequence[Expr], keywords: Sequence[str]) -> AnalyzeResult:
    described, count = list(map(_described, arguments)), len(arguments) - len(keywords)
    try:
        result = kind.analyze(*described[:count], **dict(zip(keywords, described[count:])))
    except Exception as error:
        raise _failed_to_analyze(f"it raised {type(error).__name__}: {error}") from error
    if not isinstance(result, AnalyzeResult) or not isinstance(result.schema, T.StructType):
        raise _failed_to_analyze(f"it gave {result!r}, and not an AnalyzeResult with a StructType")
    return result


def _described(argument: Expr) -> AnalyzeArgument:
    kind = argument.type
    if not options.is_constant(argument):
        return AnalyzeArgument(kind, None, isinstance(argument, TableArgument), False)
    (value,) = decode(pa.array([options.value_of(argument)], arrow_type(kind)), kind)
    return AnalyzeArgument(kind, value, False, True)


def _arranged(
    table: TableArgument, wanted: AnalyzeResult, session: SparkSession
) -> tuple[TableArgument, Expr]:
    """The table as `analyze` wants it, and the row that `eval` is given."""
    if wanted.withSinglePartition and wanted.partitionBy:
        raise _failed_to_analyze("it asks for a single partition, and for partitioning")
    is_partitioned = wanted.withSinglePartition or wanted.partitionBy
    if wanted.orderBy and not is_partitioned:
        raise _failed_to_analyze("it asks for an order, but for no partitioning")
    if is_partitioned and table.partition is not None:
        raise AnalysisException(
            "This table function partitions its table itself, so the call must not.",
            "TABLE_VALUED_FUNCTION_REQUIRED_METADATA_INCOMPATIBLE_WITH_CALL",
        )
    with session._analyzing() as context:
        resolver = Resolver(table.relation, context)
        if is_partitioned:
            keys = [resolver.resolve(parse_expression(one.name)) for one in wanted.partitionBy]
            order = [resolver.sort_key(_order(one)) for one in wanted.orderBy]
            table = replace(table, partition=tuple(keys), order=tuple(order))
        items = resolver.select(list(map(_selected, wanted.select)) or [syntax.Star()])
    return table, make_struct([one.names[0] for one in items], [one.expression for one in items])


def _order(column: OrderingColumn) -> syntax.Order:
    override = column.overrideNullsFirst
    nulls_first = column.ascending if override is None else override
    return syntax.Order(parse_expression(column.name), column.ascending, nulls_first)


def _selected(column: SelectedColumn) -> syntax.Node:
    node = parse_expression(column.name)
    return syntax.Alias(node, (column.alias,)) if column.alias else node


def _failed_to_analyze(reason: str) -> AnalysisException:
    return AnalysisException(
        f"The table function's `analyze` failed: {reason}.",
        "TABLE_VALUED_FUNCTION_FAILED_TO_ANALYZE_IN_PYTHON",
    )
