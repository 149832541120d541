"""Arrays: building, measuring, cutting and ordering them."""

from collections.abc import Sequence

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.expressions import TRUE, Expr, call
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import common_type, ensure, mismatch, unify
from rayrdd_dataframe.functions.nested_order import ordering_key_sql
from rayrdd_dataframe.functions.registry import function

_INT, _STRING = T.IntegerType(), T.StringType()
_WITHOUT_NULLS = "list_filter({0}, lambda item: item IS NOT NULL)"


def array_type(array: Expr) -> T.ArrayType:
    if not isinstance(array.type, T.ArrayType):
        raise mismatch(f"expected ARRAY, but got {T.sql_name(array.type)}.")
    return array.type


def make_array(values: Sequence[Expr]) -> Expr:
    values = unify(values)
    element = values[0].type if values else T.NullType()
    kind = T.ArrayType(element, any(value.nullable for value in values))
    template = f"[{logic.placeholders(len(values))}]" if values else f"[]::{duckdb_type(kind)}"
    return call("array", template, kind, *values, nullable=False, strict=False)


def concat_arrays(values: Sequence[Expr]) -> Expr:
    arrays = unify(values)
    template = _unless_null(len(arrays), f"list_concat({logic.placeholders(len(arrays))})")
    return call("concat", template, array_type(arrays[0]), *arrays)


def reverse_array(value: Expr) -> Expr:
    return call("reverse", "list_reverse({0})", array_type(value), value)


def with_element(array: Expr, element: Expr) -> tuple[Expr, Expr]:
    """An array and a value, cast so that the value could be one of the elements."""
    kind = array_type(array)
    common = element_type_of(kind.elementType, element.type, "ARRAY_FUNCTION_DIFF_TYPES")
    return cast(array, T.ArrayType(common, kind.containsNull)), cast(element, common)


def element_type_of(left: T.DataType, right: T.DataType, condition: str) -> T.DataType:
    """The type that holds both. Unlike a comparison, it never reads text as something else."""
    common = common_type([left, right])
    kinds = [kind for kind in (left, right) if not isinstance(kind, T.NullType)]
    if common is None or len({isinstance(kind, T.StringType) for kind in kinds}) > 1:
        raise mismatch(f"{T.sql_name(left)} does not go with {T.sql_name(right)}.", condition)
    return common


def _unless_null(count: int, sql: str) -> str:
    """`sql`, or null if one of the first `count` arguments is: DuckDB takes that for empty."""
    return f"CASE WHEN {logic.placeholders(count, ' IS NOT NULL AND ')} IS NOT NULL THEN {sql} END"


@function("array")
def _array(*values: Expr) -> Expr:
    return make_array(values)


@function("array_size")
def _array_size(array: Expr) -> Expr:
    array = ensure(array, (T.ArrayType, T.ArrayType(T.NullType())))
    return call("array_size", "len({0})::INTEGER", _INT, array)


@function("array_append")
def _array_append(array: Expr, element: Expr) -> Expr:
    array, element = with_element(array, element)
    template = _unless_null(1, "list_concat({0}, [{1}])")
    kind = T.ArrayType(element.type)
    return call(
        "array_append", template, kind, array, element, nullable=array.nullable, strict=False
    )


@function("array_repeat")
def _array_repeat(element: Expr, count: Expr) -> Expr:
    count = ensure(count, _INT)
    kind = T.ArrayType(element.type, element.nullable)
    template = "repeat([{0}], {1})"
    return call(
        "array_repeat", template, kind, element, count, nullable=count.nullable, strict=False
    )


@function("array_compact")
def _array_compact(array: Expr) -> Expr:
    kind = T.ArrayType(array_type(array).elementType, containsNull=False)
    return call("array_compact", _WITHOUT_NULLS, kind, array)


@function("array_join")
def _array_join(array: Expr, separator: Expr, for_null: Expr | None = None) -> Expr:
    arguments = [ensure(array, T.ArrayType(_STRING)), ensure(separator, _STRING)]
    texts = _WITHOUT_NULLS
    if for_null is not None:
        arguments.append(ensure(for_null, _STRING))
        texts = "list_transform({0}, lambda item: coalesce(item, {2}))"
    # DuckDB's own joining takes only a constant separator.
    prefixed = f"list_transform({texts}, lambda item, place: if(place = 1, item, {{1}} || item))"
    joined = f"coalesce(list_aggregate({prefixed}, 'string_agg', ''), '')"
    return call("array_join", _unless_null(len(arguments), joined), _STRING, *arguments)


@function("flatten")
def _flatten(arrays: Expr) -> Expr:
    outer = array_type(arrays)
    if not isinstance(outer.elementType, T.ArrayType):
        raise mismatch(f"expected an ARRAY of ARRAY, but got {T.sql_name(outer)}.")
    template = "CASE WHEN list_count({0}) = len({0}) THEN flatten({0}) END"
    nullable = arrays.nullable or outer.containsNull
    return call("flatten", template, outer.elementType, arrays, nullable=nullable)


@function("slice")
def _slice(array: Expr, start: Expr, length: Expr) -> Expr:
    bad_start = logic.failure("INVALID_PARAMETER_VALUE.START", "A slice cannot start at 0.")
    bad_length = logic.failure(
        "INVALID_PARAMETER_VALUE.LENGTH", "A slice cannot be shorter than 0."
    )
    first = "(CASE WHEN {1} < 0 THEN len({0}) + {1} + 1 ELSE {1} END)"
    part = (
        f"CASE WHEN {{1}} = 0 THEN {bad_start} WHEN {{2}} < 0 THEN {bad_length} "
        f"WHEN {first} < 1 THEN [] ELSE list_slice({{0}}, {first}, {first} + {{2}} - 1) END"
    )
    bounds = ensure(start, _INT), ensure(length, _INT)
    return call("slice", _unless_null(3, part), array_type(array), array, *bounds, raises=True)


@function("sort_array", display=lambda array, order="true": f"sort_array({array}, {order})")
def _sort_array(array: Expr, ascending: Expr = TRUE) -> Expr:
    kind = array_type(array)
    ascending = ensure(ascending, T.BooleanType())
    if ascending.references:
        raise mismatch("the direction must be a constant.", "NON_FOLDABLE_INPUT")
    up, down = (_sorted(kind, order) for order in ("'ASC', 'NULLS FIRST'", "'DESC', 'NULLS LAST'"))
    template = f"CASE {{1}} WHEN true THEN {up} WHEN false THEN {down} END"
    return call("sort_array", template, kind, array, ascending)


def _sorted(kind: T.ArrayType, order: str) -> str:
    if (keys := _ordering_keys(kind)) == "{0}":
        return f"list_sort({{0}}, {order})"
    return f"list_select({{0}}, list_grade_up({keys}, {order}))"


def _ordering_keys(kind: T.ArrayType) -> str:
    key = ordering_key_sql("item", kind.elementType)
    return "{0}" if key == "item" else f"list_transform({{0}}, lambda item: {key})"


def _register_extreme(name: str, direction: str) -> None:
    @function(f"array_{name}")
    def extreme(array: Expr) -> Expr:
        kind = array_type(array)
        template = f"list_{name}({{0}})"
        if _ordering_keys(kind) != "{0}":
            template = f"""list_extract({_sorted(kind, f"'{direction}', 'NULLS LAST'")}, 1)"""
        return call(f"array_{name}", template, kind.elementType, array, nullable=True)


_register_extreme("min", "ASC")
_register_extreme("max", "DESC")
