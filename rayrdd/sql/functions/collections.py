"""Functions of arrays, maps and structs."""

from collections.abc import Sequence
from typing import Any

from rayrdd.sql.column import Column, ColumnOrName, as_nodes, invoke, lit
from rayrdd_dataframe import syntax

__all__ = [
    "array",
    "array_append",
    "array_compact",
    "array_contains",
    "array_distinct",
    "array_except",
    "array_intersect",
    "array_join",
    "array_max",
    "array_min",
    "array_position",
    "array_remove",
    "array_repeat",
    "array_size",
    "array_union",
    "arrays_overlap",
    "cardinality",
    "create_map",
    "element_at",
    "flatten",
    "get",
    "map_contains_key",
    "map_entries",
    "map_from_arrays",
    "map_keys",
    "map_values",
    "named_struct",
    "sequence",
    "size",
    "slice",
    "sort_array",
    "struct",
    "try_element_at",
]


def array(*cols: ColumnOrName | Sequence[ColumnOrName]) -> Column:
    """An array of the columns' values, in a type that holds them all."""
    return Column(syntax.Call("array", tuple(as_nodes(cols))))


def struct(*cols: ColumnOrName | Sequence[ColumnOrName]) -> Column:
    """A struct with a field for each column."""
    return Column(syntax.Call("struct", tuple(as_nodes(cols))))


def create_map(*cols: ColumnOrName | Sequence[ColumnOrName]) -> Column:
    """A map from columns that are keys and values in turn."""
    return Column(syntax.Call("map", tuple(as_nodes(cols))))


def named_struct(*cols: ColumnOrName) -> Column:
    """A struct from literal names and values in turn."""
    return invoke("named_struct", *cols)


def map_from_arrays(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """A map from an array of keys and an equally long array of values."""
    return invoke("map_from_arrays", col1, col2)


def size(col: ColumnOrName) -> Column:
    """How many elements an array has, or entries a map."""
    return invoke("size", col)


def cardinality(col: ColumnOrName) -> Column:
    """The same as `size`."""
    return invoke("cardinality", col)


def array_size(col: ColumnOrName) -> Column:
    """How many elements an array has."""
    return invoke("array_size", col)


def element_at(col: ColumnOrName, extraction: Any) -> Column:
    """A map's value, or an array's element counted from 1, or from -1 at the end."""
    return invoke("element_at", col, lit(extraction))


def try_element_at(col: ColumnOrName, extraction: ColumnOrName) -> Column:
    """As `element_at`, but null outside the array. A string names a column."""
    return invoke("try_element_at", col, extraction)


def get(col: ColumnOrName, index: ColumnOrName | int) -> Column:
    """An array's element counted from 0, or null outside the array."""
    return invoke("get", col, _number(index))


def array_contains(col: ColumnOrName, value: Any) -> Column:
    """Whether `value` is an element; null if it is not found and an element is null."""
    return invoke("array_contains", col, lit(value))


def array_distinct(col: ColumnOrName) -> Column:
    """The first occurrence of each element."""
    return invoke("array_distinct", col)


def array_join(col: ColumnOrName, delimiter: str, null_replacement: str | None = None) -> Column:
    """The elements as one string. Nulls are left out unless they have a replacement."""
    replacement = [] if null_replacement is None else [lit(null_replacement)]
    return invoke("array_join", col, lit(delimiter), *replacement)


def array_max(col: ColumnOrName) -> Column:
    """The greatest element."""
    return invoke("array_max", col)


def array_min(col: ColumnOrName) -> Column:
    """The least element."""
    return invoke("array_min", col)


def array_position(col: ColumnOrName, value: Any) -> Column:
    """Where `value` first occurs, from 1, or 0 if it does not."""
    return invoke("array_position", col, lit(value))


def array_remove(col: ColumnOrName, element: Any) -> Column:
    """The array without any occurrence of `element`."""
    return invoke("array_remove", col, lit(element))


def array_union(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The elements of either array, each once."""
    return invoke("array_union", col1, col2)


def array_intersect(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The elements that both arrays have, each once."""
    return invoke("array_intersect", col1, col2)


def array_except(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    """The elements that only the first array has, each once."""
    return invoke("array_except", col1, col2)


def arrays_overlap(a1: ColumnOrName, a2: ColumnOrName) -> Column:
    """Whether the arrays share an element; null if only a null could make it so."""
    return invoke("arrays_overlap", a1, a2)


def array_append(col: ColumnOrName, value: Any) -> Column:
    """The array with `value` added at its end."""
    return invoke("array_append", col, lit(value))


def array_repeat(col: ColumnOrName, count: ColumnOrName | int) -> Column:
    """An array of `count` copies of a value."""
    return invoke("array_repeat", col, _number(count))


def array_compact(col: ColumnOrName) -> Column:
    """The array without its nulls."""
    return invoke("array_compact", col)


def sort_array(col: ColumnOrName, asc: bool = True) -> Column:
    """The array in order, where null counts as the least."""
    return invoke("sort_array", col, lit(asc))


def flatten(col: ColumnOrName) -> Column:
    """An array's arrays joined end to end, or null if one of them is null."""
    return invoke("flatten", col)


def slice(x: ColumnOrName, start: ColumnOrName | int, length: ColumnOrName | int) -> Column:
    """`length` elements from `start`, counted from 1, or from -1 at the end."""
    return invoke("slice", x, _number(start), _number(length))


def sequence(start: ColumnOrName, stop: ColumnOrName, step: ColumnOrName | None = None) -> Column:
    """The whole numbers or dates from `start` to `stop`, both included."""
    return invoke("sequence", start, stop, *([] if step is None else [step]))


def map_keys(col: ColumnOrName) -> Column:
    """A map's keys, as an array."""
    return invoke("map_keys", col)


def map_values(col: ColumnOrName) -> Column:
    """A map's values, as an array."""
    return invoke("map_values", col)


def map_entries(col: ColumnOrName) -> Column:
    """A map as an array of structs with the fields `key` and `value`."""
    return invoke("map_entries", col)


def map_contains_key(col: ColumnOrName, value: Any) -> Column:
    """Whether the map has `value` among its keys."""
    return invoke("map_contains_key", col, lit(value))


def _number(value: ColumnOrName | int) -> ColumnOrName:
    return lit(value) if isinstance(value, int) else value
