"""The last resort for a function that SQL cannot express exactly: Python, one row at a time."""

import inspect
import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pyarrow as pa

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.expressions import ArrowFunction, Call, Expr, call
from rayrdd_dataframe.logic import placeholders


def per_row(
    function: Callable[..., Any],
    result: T.DataType,
    *arguments: Expr,
    nullable: bool | None = None,
    raises: bool = False,
    shortcut: tuple[str, str] | None = None,
) -> Call:
    """A call of a module-level `function`, which never sees a null: any null gives null.

    `shortcut` is two templates: a condition, and SQL that gives the same answer where it holds.
    """
    needed = _over_arrays(function, tuple(argument.type for argument in arguments), result)
    name = function.__name__.lstrip("_")
    template = f"{needed.name}({placeholders(len(arguments))})"
    if shortcut:
        template = f"CASE WHEN {shortcut[0]} THEN {shortcut[1]} ELSE {template} END"
    return call(
        name, template, result, *arguments, nullable=nullable, raises=raises, needs=[needed]
    )


@cache
def _over_arrays(
    function: Callable[..., Any], parameters: tuple[T.DataType, ...], result: T.DataType
) -> ArrowFunction:
    signature = " ".join([function.__name__, *(kind.simpleString() for kind in parameters)])
    name = "python" + re.sub(r"\W", "_", signature)
    mapped = partial(_map_rows, function, result)
    # DuckDB counts the parameters of a signature, and would take `*arrays` for one.
    mapped.__dict__["__signature__"] = inspect.signature(function)
    return ArrowFunction(name, mapped, parameters, result)


def _map_rows(function: Callable[..., Any], result: T.DataType, *arrays: Any) -> Any:
    rows = zip(*[array.to_pylist() for array in arrays])
    return pa.array([None if None in row else function(*row) for row in rows], arrow_type(result))
