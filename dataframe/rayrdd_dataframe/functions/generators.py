"""Functions that make several rows from one. Each comes down to walking an array."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException, unsupported
from rayrdd_dataframe.expressions import NULL, Attribute, Expr, Literal, call
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.collections import field_of, make_array, make_struct
from rayrdd_dataframe.functions.element_types import array_type
from rayrdd_dataframe.functions.registry import apply, function
from rayrdd_dataframe.functions.shapes import same_shape
from rayrdd_dataframe.functions.templates import maybe_null

_MAX_POISSON_MEAN = 500
_MAX_STACKED_ROWS = 10_000
Columns = Callable[[Expr], list[tuple[str, Expr]]]
"""The names and values of the columns that one element gives."""


@dataclass(frozen=True, eq=False)
class Generator(Expr):
    """With `outer`, a null or empty array still gives one row, of nulls."""

    array: Expr
    columns: Columns
    with_position: bool = False
    outer: bool = False
    #: The columns for the element and its position, where other expressions already use them.
    walked: tuple[Attribute, ...] = ()
    type: T.DataType = NULL.type
    nullable: bool = True

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.array,)

    def with_children(self, children: tuple[Expr, ...]) -> Self:
        return replace(self, array=children[0])

    def _identity(self) -> object:
        return self.columns, self.with_position, self.outer, self.walked

    @property
    def element_type(self) -> tuple[T.DataType, bool]:
        """With whether an element can be null."""
        kind = array_type(self.array)
        return kind.elementType, kind.containsNull

    def with_columns(self) -> Self:
        """The same generator, with `walked` settled."""
        kind, nullable = self.element_type
        element = Attribute("element", kind, nullable or self.outer)
        position = [Attribute("pos", T.IntegerType(), self.outer)] * self.with_position
        return self if self.walked else replace(self, walked=(element, *position))

    def outputs(self) -> list[tuple[str, Expr]]:
        """The names and values of its columns, once `walked` is settled."""
        element, *position = self.walked
        return [*(("pos", one) for one in position), *self.columns(element)]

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


def misplaced_generator() -> AnalysisException:
    return AnalysisException(
        "A generator such as explode must be a whole select item.",
        "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS",
    )


def _fields(struct: Expr) -> list[tuple[str, Expr]]:
    assert isinstance(struct.type, T.StructType)
    return [(name, field_of(struct, at)) for at, name in enumerate(struct.type.names)]


def _explode(collection: Expr) -> Generator:
    if isinstance(collection, Generator):
        raise AnalysisException(
            "One generator cannot hold another. Use a select for each.",
            "UNSUPPORTED_GENERATOR.NESTED_IN_EXPRESSIONS",
        )
    if isinstance(ensure(collection, (T.ArrayType, T.MapType)).type, T.MapType):
        return Generator(apply("map_entries", collection), _fields)
    return Generator(collection, lambda element: [("col", element)])


def _inline(structs: Expr) -> Generator:
    if not isinstance(array_type(structs).elementType, T.StructType):
        raise mismatch(f"expected an array of structs, but got {T.sql_name(structs.type)}.")
    return Generator(structs, _fields)


def _register(suffix: str, outer: bool) -> None:
    """The parameters have the names that SQL's `name => value` knows them by."""
    function(f"explode{suffix}")(lambda collection: replace(_explode(collection), outer=outer))
    function(f"posexplode{suffix}")(
        lambda collection: replace(_explode(collection), with_position=True, outer=outer)
    )
    function(f"inline{suffix}")(lambda input: replace(_inline(input), outer=outer))


_register("", outer=False)
_register("_outer", outer=True)


@function("stack")
def _stack(count: Expr, first: Expr, *rest: Expr) -> Expr:
    height = options.whole_number(ensure(count, T.IntegerType), "the number of rows", least=1)
    if height > _MAX_STACKED_ROWS:
        raise unsupported(f"a `stack` of more than {_MAX_STACKED_ROWS} rows")
    values = [first, *rest]
    width = -(-len(values) // height)
    values += [NULL] * (width * height - len(values))
    for at in range(width):
        kinds = [one.type for one in values[at::width] if one != NULL]
        if other := [kind for kind in kinds if not same_shape(kind, kinds[0])]:
            raise mismatch(
                f"column {at} has both {T.sql_name(kinds[0])} and {T.sql_name(other[0])}.",
                "STACK_COLUMN_DIFF_TYPES",
            )
    values = list(map(maybe_null, values))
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
