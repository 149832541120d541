"""The last resort for a function that SQL cannot express exactly: Python, one row at a time."""

import inspect
import itertools
import re
from collections.abc import Callable, Iterable
from functools import cache, partial, reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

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
        condition, quick = shortcut
        template = f"CASE WHEN {condition} THEN {quick} WHEN {{0}} IS NOT NULL THEN {template} END"
    return call(
        name, template, result, *arguments, nullable=nullable, raises=raises, needs=[needed]
    )


@cache
def _over_arrays(
    function: Callable[..., Any], parameters: tuple[T.DataType, ...], result: T.DataType
) -> ArrowFunction:
    module = function.__module__.rpartition(".")[2]
    kinds = (kind.simpleString() for kind in (*parameters, result))
    name = re.sub(r"\W", "_", " ".join(["python", module, function.__name__, *kinds]), flags=re.A)
    mapped = partial(_map_rows, function, result)
    # DuckDB counts the parameters of a signature, and would take `*arrays` for one.
    mapped.__dict__["__signature__"] = inspect.Signature(
        [
            inspect.Parameter(f"array{index}", inspect.Parameter.POSITIONAL_OR_KEYWORD)
            for index in range(len(parameters))
        ]
    )
    return ArrowFunction(name, mapped, parameters, result, loops=True)


def _map_rows(function: Callable[..., Any], result: T.DataType, *arrays: Any) -> Any:
    """Nulls are taken out and put back by Arrow, so that the loop is a bare `map`."""
    masks = [array.is_valid() for array in arrays if array.null_count]
    if not masks:
        return pa.array(list(map(function, *map(_values, arrays))), arrow_type(result))
    complete = reduce(pc.and_, masks)
    answers = _map_rows(function, result, *[array.filter(complete) for array in arrays])
    positions = pc.subtract(pc.cumulative_sum(complete.cast(pa.int32())), 1)
    return answers.take(pc.if_else(complete, positions, None))


def _values(array: Any) -> Iterable[Any]:
    # A constant pattern or format comes once for each row. As one object, it is hashed just once
    # by the cache that holds its compiled form.
    if array.type == pa.string() and len(array) > 1 and array[1:].equals(array[:-1]):
        return itertools.repeat(array[0].as_py(), len(array))
    values: list[Any] = array.to_pylist()
    return values
