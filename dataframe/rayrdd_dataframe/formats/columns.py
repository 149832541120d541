"""Between expressions and Arrow columns: evaluating one over the other, and calling back."""

import contextlib
import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.expressions import ArrowFunction, Attribute, Call, Expr, call, functions_in
from rayrdd_dataframe.kernel import connection, rendering
from rayrdd_storage.decoding import collector_paused

# A running query's threads may each need the kernel for a column of dates.
_connecting = threading.Lock()


@contextlib.contextmanager
def in_zone(zone: str) -> Iterator[None]:
    """Build expressions for this zone. Formats have the same meaning in both ANSI modes."""
    with settings.compiling(replace(settings.current(), time_zone=zone, ansi=True)):
        yield


class Computation:
    """An expression of one column, ready to be evaluated over Arrow arrays in any process."""

    def __init__(self, kind: T.DataType, build: Callable[[Expr], Expr], zone: str) -> None:
        value = Attribute("value", kind)
        with in_zone(zone):
            result = build(value)
            self._sql = rendering.render(result)
        self._name = rendering.column(value)
        self._functions = functions_in([result])
        self._layout = arrow_type(result.type)

    def __call__(self, values: pa.Array) -> pa.Array:
        if values.null_count == len(values):
            return pa.nulls(len(values), self._layout)
        return evaluate(self._sql, self._name, values, self._functions).cast(self._layout)


def kernel_cursor(functions: Iterable[ArrowFunction] = ()) -> Any:
    with _connecting:
        for function in functions:
            connection.register(function)
        return connection.cursor()


def evaluate(
    sql: str, name: str, values: pa.Array, functions: Iterable[ArrowFunction] = ()
) -> pa.Array:
    """DuckDB's values for an expression of the column of this name."""
    with kernel_cursor(functions) as cursor:
        cursor.register("given", pa.table({name: values}).__arrow_c_stream__())
        result = cursor.sql(f"SELECT {sql} FROM given").to_arrow_table().column(0)
    return result.chunk(0) if result.num_chunks == 1 else result.combine_chunks()


@dataclass(frozen=True)
class _OverPresent:
    function: Callable[[pa.Array], pa.Array]

    def __call__(self, texts: pa.ChunkedArray) -> pa.Array:
        whole = texts.combine_chunks().cast(pa.string())
        with collector_paused():
            results = self.function(whole.drop_null())
        return scattered(results, whole.is_valid()) if whole.null_count else results


def over_texts(
    name: str,
    function: Callable[[pa.Array], pa.Array],
    identity: Sequence[object],
    result: T.DataType,
    texts: Expr,
) -> Call:
    """A call of `function` on whole columns, less their nulls.

    The `repr` of `identity` must tell it from every other function of this name.
    """
    digest = hashlib.sha256(repr([identity, result]).encode()).hexdigest()[:24]
    unique, whole = f"python_{name}_{digest}", _OverPresent(function)
    needed = ArrowFunction(unique, whole, (texts.type,), result, loops=True)
    template = f"{needed.name}({{0}})"
    return call(name, template, result, texts, nullable=True, raises=True, needs=[needed])


def scattered(values: pa.Array, places: pa.Array) -> pa.Array:
    """The values in turn where `places` is true, and null elsewhere."""
    positions = pc.subtract(pc.cumulative_sum(places.cast(pa.int32())), 1)
    return values.take(pc.if_else(places, positions, None))
