"""Functions that make several rows from one. Each comes down to walking an array."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import NULL, Expr, Literal, call
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.collections import field_of, make_array, make_struct
from rayrdd_dataframe.functions.registry import apply, function

_MAX_POISSON_MEAN = 500
Columns = Callable[[Expr], list[tuple[str, Expr]]]
"""The names and values of the columns that one element gives."""


@dataclass(frozen=True, eq=False)
class Generator(Expr):
    """With `outer`, a null or empty array still gives one row, of nulls."""

    array: Expr
    columns: Columns
    with_position: bool = False
    outer: bool = False
    type: T.DataType = NULL.type
    nullable: bool = True

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.array,)

    def with_children(self, children: tuple[Expr, ...]) -> Self:
        return replace(self, array=children[0])

    def _identity(self) -> object:
        return self.columns, self.with_position, self.outer

    def arrays(self) -> tuple[Expr, Expr]:
        """The elements to walk, and their positions."""
        array = self.array
        template = "range(len({0}))::INTEGER[]"
        positions = call("positions", template, T.ArrayType(T.IntegerType()), array)
        if self.outer:
            array = call(
                "outer", "CASE WHEN len({0}) > 0 THEN {0} ELSE [NULL] END", array.type, array
            )
        return array, positions


def _fields(struct: Expr) -> list[tuple[str, Expr]]:
    assert isinstance(struct.type, T.StructType)
    return [(name, field_of(struct, at)) for at, name in enumerate(struct.type.names)]


def _explode(value: Expr) -> Generator:
    if isinstance(ensure(value, (T.ArrayType, T.MapType)).type, T.MapType):
        return Generator(apply("map_entries", value), _fields)
    return Generator(value, lambda element: [("col", element)])


def _inline(value: Expr) -> Generator:
    kind = ensure(value, T.ArrayType).type
    if not isinstance(kind, T.ArrayType) or not isinstance(kind.elementType, T.StructType):
        raise mismatch(f"expected an array of structs, but got {T.sql_name(kind)}.")
    return Generator(value, _fields)


def _register(name: str, make: Callable[[Expr], Generator], with_position: bool = False) -> None:
    function(name)(lambda value: replace(make(value), with_position=with_position))
    function(f"{name}_outer")(
        lambda value: replace(make(value), with_position=with_position, outer=True)
    )


_register("explode", _explode)
_register("posexplode", _explode, with_position=True)
_register("inline", _inline)


@function("stack")
def _stack(count: Expr, first: Expr, *rest: Expr) -> Expr:
    if not isinstance(count, Literal) or not isinstance(count.value, int) or count.value < 1:
        raise mismatch("the number of rows must be a positive constant.", "VALUE_OUT_OF_RANGE")
    values = [first, *rest]
    width = -(-len(values) // count.value)
    values += [NULL] * (width * count.value - len(values))
    rows = [values[start : start + width] for start in range(0, len(values), width)]
    return rows_of([f"col{at}" for at in range(width)], rows)


def rows_of(names: Sequence[str], rows: Sequence[Sequence[Expr]]) -> Generator:
    """The given rows, for each row of the input."""
    return Generator(make_array([make_struct(names, row) for row in rows]), _fields)


@function("poisson_quantile")
def _poisson_quantile(mean: Expr, draw: Expr) -> Expr:
    """How many copies of a row a sample with replacement holds, for a uniform `draw`."""
    if not isinstance(mean, Literal) or not 0 <= mean.value <= _MAX_POISSON_MEAN:
        raise mismatch(
            f"the mean must be a constant up to {_MAX_POISSON_MEAN}.", "VALUE_OUT_OF_RANGE"
        )
    counts = range(1, int(mean.value + 10 * math.sqrt(mean.value)) + 20)
    chances = accumulate(
        counts, lambda chance, n: chance * mean.value / n, initial=math.exp(-mean.value)
    )
    edges = ", ".join(f"{edge!r}::DOUBLE" for edge in accumulate(chances))
    template = f"len(list_filter([{edges}], lambda edge: edge <= {{0}}))::INTEGER"
    return call("poisson_quantile", template, T.IntegerType(), ensure(draw, T.DoubleType()))
