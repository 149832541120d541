"""Python functions of columns, and giving them a name for SQL."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from rayrdd.errors import AnalysisException, PySparkTypeError
from rayrdd.sql.column import Column, ColumnOrName, as_column
from rayrdd.sql.pandas.typehints import CONVERTED_ROWS, EXACT_ROWS, KINDS, hinted_kind
from rayrdd.sql.session import SparkSession
from rayrdd.sql.shipping import Frozen, as_type, name_of, options_of, uses_arrow
from rayrdd_dataframe import settings, syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.python_steps import Routine, routine
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.marks import NewFunctionName, Unsupported
from rayrdd_dataframe.python.function import PythonFunction, python_aggregate, python_call

TEXT = T.StringType()


class UserDefinedFunction:
    """What `udf`, `pandas_udf` and `arrow_udf` return. Call it with columns, or their names."""

    def __init__(
        self,
        func: Callable[..., Any],
        returnType: T.DataType | str = TEXT,
        name: str | None = None,
        evalType: int = EXACT_ROWS,
        deterministic: bool = True,
    ) -> None:
        if not callable(func):
            raise PySparkTypeError(f"{func!r} cannot be called.", "NOT_EXPECTED_TYPE")
        functools.update_wrapper(self, func, updated=())
        self.__name__ = name or name_of(func)
        self.func = func
        self.returnType = as_type(returnType)
        self.evalType = evalType
        self.deterministic = deterministic

    def __call__(self, /, *args: ColumnOrName, **kwargs: ColumnOrName) -> Column:
        positional = [as_column(one)._node for one in args]
        named = {name: as_column(one)._node for name, one in kwargs.items()}
        return call_of(self._routine(None), positional, named)

    def asNondeterministic(self) -> Self:
        """Say that equal arguments may give other results, so that no two calls are merged."""
        self.deterministic = False
        return self

    @functools.cached_property
    def _body(self) -> Frozen:
        return Frozen(self.func)

    def _routine(self, session: SparkSession | None) -> Routine:
        if self.evalType not in KINDS:
            raise PySparkTypeError(
                f"`{self.__name__}` takes whole groups, so only GroupedData.apply can call it.",
                "INVALID_UDF_EVAL_TYPE",
            )
        name, body, deterministic = self.__name__, self._body, self.deterministic
        form, iterates, aggregates = KINDS[self.evalType]

        def build(arguments: list[Expr], keywords: list[str]) -> Expr:
            if iterates and keywords:
                raise AnalysisException(
                    f"`{name}` takes an iterator, so its arguments have no names.",
                    "NAMED_PARAMETERS_NOT_SUPPORTED",
                )
            options = options_of(session or SparkSession.active())
            # The column may be going into another session's DataFrame.
            options = replace(options, time_zone=settings.current().time_zone)
            function = PythonFunction(
                name, body, self.returnType, form, options, iterates, deterministic=deterministic
            )
            return (python_aggregate if aggregates else python_call)(function, arguments, keywords)

        return routine(name, build)


class UDFRegistration:
    """`spark.udf`."""

    def __init__(self, sparkSession: SparkSession) -> None:
        self.sparkSession = sparkSession

    def register(
        self,
        name: NewFunctionName,
        f: Callable[..., Any],
        returnType: T.DataType | str | None = None,
    ) -> UserDefinedFunction:
        """Let this session's SQL call a function, or a UDF, which has its type already.

        >>> spark.udf.register("initial", lambda name: name[0])
        >>> spark.sql("SELECT initial('Oslo')")
        """
        if not isinstance(f, UserDefinedFunction):
            kind = row_kind(None, self.sparkSession)
            named = UserDefinedFunction(f, TEXT if returnType is None else returnType, name, kind)
        elif returnType is None:
            named = UserDefinedFunction(f.func, f.returnType, name, f.evalType, f.deterministic)
        else:
            raise PySparkTypeError(
                "A UDF has its return type already.", "CANNOT_SPECIFY_RETURN_TYPE_FOR_UDF"
            )
        self.sparkSession._routines[name.lower()] = named._routine(self.sparkSession)
        return named

    registerJavaFunction = registerJavaUDAF = Unsupported(
        "Register a Python UDF.", "functions written for the JVM"
    )


def define(
    function: Callable[..., Any], returnType: T.DataType | str, use_arrow: bool | None
) -> UserDefinedFunction:
    """A function of rows, unless its hints say that it takes pandas or Arrow columns."""
    hinted = hinted_kind(function, "pandas") or hinted_kind(function, "arrow")
    kind = hinted if use_arrow is None else None
    kind = kind or row_kind(use_arrow, SparkSession.getActiveSession())
    return UserDefinedFunction(function, returnType, evalType=kind)


def row_kind(use_arrow: bool | None, session: SparkSession | None) -> int:
    return CONVERTED_ROWS if uses_arrow(use_arrow, "UDF", session) else EXACT_ROWS


def call_of(
    function: Routine, positional: Sequence[syntax.Node], named: Mapping[str, syntax.Node]
) -> Column:
    arguments = (*positional, *map(syntax.Named, named, named.values()))
    return Column(syntax.Call(function.name, arguments, routine=function))
