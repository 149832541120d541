"""Maps."""

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException
from rayrdd_dataframe.expressions import Expr, call
from rayrdd_dataframe.functions.arrays import array_type, element_type_of, make_array
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.nested_order import contains_map
from rayrdd_dataframe.functions.registry import function
from rayrdd_dataframe.functions.structs import struct_sql

_NULL_KEY = logic.failure("NULL_MAP_KEY", "A map cannot have null as a key.")
_REPEATED_KEY = logic.failure("DUPLICATED_MAP_KEY", "A map cannot have the same key twice.")
_UNEVEN = logic.failure("KEY_VALUE_ARRAYS_DIFF_LENGTH", "A map needs as many values as keys.")


def value_of(mapping: Expr, key: Expr) -> Expr:
    """The value for `key`, which is cast to the keys' type, or null if the map has none."""
    kind = _map_type(mapping)
    arguments = mapping, ensure(key, kind.keyType)
    return call("[]", "map_extract_value({0}, {1})", kind.valueType, *arguments, nullable=True)


def with_key(mapping: Expr, key: Expr) -> tuple[Expr, Expr]:
    """A map and a value, cast so that the value could be one of the keys."""
    kind = _map_type(mapping)
    common = element_type_of(kind.keyType, key.type, "MAP_FUNCTION_DIFF_TYPES")
    widened = T.MapType(common, kind.valueType, kind.valueContainsNull)
    return cast(mapping, widened), cast(key, common)


def _map_type(mapping: Expr) -> T.MapType:
    if not isinstance(mapping.type, T.MapType):
        raise mismatch(f"expected MAP, but got {T.sql_name(mapping.type)}.")
    return mapping.type


@function("map")
def _map(*arguments: Expr) -> Expr:
    if len(arguments) % 2:
        raise AnalysisException(
            "`map` takes keys and values in pairs.", "WRONG_NUM_ARGS.WITHOUT_SUGGESTION"
        )
    return _map_from_arrays(make_array(arguments[::2]), make_array(arguments[1::2]))


@function("map_from_arrays")
def _map_from_arrays(keys: Expr, values: Expr) -> Expr:
    key, held = array_type(keys).elementType, array_type(values)
    if contains_map(key):
        raise mismatch("a key cannot be or hold a map.", "INVALID_MAP_KEY_TYPE")
    template = (
        "CASE WHEN {0} IS NULL OR {1} IS NULL THEN NULL "
        f"WHEN len({{0}}) <> len({{1}}) THEN {_UNEVEN} "
        f"WHEN list_count({{0}}) < len({{0}}) THEN {_NULL_KEY} "
        f"WHEN list_unique({{0}}) < len({{0}}) THEN {_REPEATED_KEY} "
        "ELSE map({0}, {1}) END"
    )
    kind = T.MapType(key, held.elementType, held.containsNull)
    return call("map", template, kind, keys, values, raises=True)


@function("map_keys")
def _map_keys(mapping: Expr) -> Expr:
    return call("map_keys", "map_keys({0})", T.ArrayType(_map_type(mapping).keyType), mapping)


@function("map_values")
def _map_values(mapping: Expr) -> Expr:
    return call("map_values", "map_values({0})", T.ArrayType(_map_type(mapping).valueType), mapping)


@function("map_entries")
def _map_entries(mapping: Expr) -> Expr:
    kind = _map_type(mapping)
    key = T.StructField("key", kind.keyType, nullable=False)
    entry = T.StructType([key, T.StructField("value", kind.valueType, kind.valueContainsNull)])
    pair = struct_sql(f"struct_extract(item, '{field.name}')" for field in entry)
    template = f"list_transform(map_entries({{0}}), lambda item: {pair})"
    return call("map_entries", template, T.ArrayType(entry, containsNull=False), mapping)


@function("map_contains_key")
def _map_contains_key(mapping: Expr, key: Expr) -> Expr:
    arguments = with_key(mapping, key)
    template = "map_contains({0}, {1})"
    return call("map_contains_key", template, T.BooleanType(), *arguments, nullable=True)
