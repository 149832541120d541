"""Functions that compare an array's elements."""

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Expr, call
from rayrdd_dataframe.functions.arrays import concat_arrays, unless_null
from rayrdd_dataframe.functions.distinct_elements import (
    among_sql,
    distinct_sql,
    overlap_sql,
    positive_zeros_sql,
)
from rayrdd_dataframe.functions.element_types import (
    array_type,
    as_array,
    element_type_of,
    require_typed,
    with_element,
    with_elements_as,
)
from rayrdd_dataframe.functions.nested_order import require_orderable
from rayrdd_dataframe.functions.registry import function

_BOOLEAN = T.BooleanType()


@function("array_contains")
def _array_contains(array: Expr, value: Expr) -> Expr:
    require_typed(array, value)
    array, value = _searchable(array, value, widely=True)
    template = "list_contains({0}, {1})"
    if holds_null := array_type(array).containsNull:
        template = f"({template} OR {_unknown_if_null_in('{0}')})"
    template = unless_null(2, template)  # An empty list would otherwise lack even a null.
    nullable = holds_null or array.nullable or value.nullable
    return call("array_contains", template, _BOOLEAN, array, value, nullable=nullable)


@function("array_position")
def _array_position(array: Expr, value: Expr) -> Expr:
    template = (
        "CASE WHEN {0} IS NOT NULL AND {1} IS NOT NULL "
        "THEN coalesce(list_position({0}, {1}), 0)::BIGINT END"
    )
    return call("array_position", template, T.LongType(), *_searchable(array, value))


@function("array_remove")
def _array_remove(array: Expr, value: Expr) -> Expr:
    array, value = _searchable(array, value)
    template = (
        "CASE WHEN {1} IS NOT NULL "
        "THEN list_filter({0}, lambda item: item IS DISTINCT FROM {1}) END"
    )
    return call("array_remove", template, array.type, array, value)


@function("array_distinct")
def _array_distinct(array: Expr) -> Expr:
    array = as_array(array)
    require_orderable(array.type)
    template = positive_zeros_sql(distinct_sql("{0}"), array.type)
    return call("array_distinct", template, array.type, array)


@function("array_union")
def _array_union(left: Expr, right: Expr) -> Expr:
    return _array_distinct(concat_arrays(_alike(left, right)))


@function("array_intersect")
def _array_intersect(left: Expr, right: Expr) -> Expr:
    holds_null = array_type(left).containsNull and array_type(right).containsNull
    return _keep("array_intersect", left, right, holds_null, present=True)


@function("array_except")
def _array_except(left: Expr, right: Expr) -> Expr:
    return _keep("array_except", left, right, array_type(left).containsNull, present=False)


@function("arrays_overlap")
def _arrays_overlap(left: Expr, right: Expr) -> Expr:
    unknown = f"({_unknown_if_null_in('{0}')} OR {_unknown_if_null_in('{1}')})"
    template = (
        "CASE WHEN {0} IS NULL OR {1} IS NULL THEN NULL WHEN len({0}) = 0 OR len({1}) = 0 "
        f"THEN false ELSE {overlap_sql('{0}', '{1}')} OR {unknown} END"
    )
    nullable = any(array.nullable or array_type(array).containsNull for array in (left, right))
    return call("arrays_overlap", template, _BOOLEAN, *_alike(left, right), nullable=nullable)


def _keep(name: str, left: Expr, right: Expr, holds_null: bool, *, present: bool) -> Expr:
    """The distinct elements of `left` that `right` has, or lacks."""
    left, right = _alike(left, right)
    kind = T.ArrayType(array_type(left).elementType, holds_null)
    template = unless_null(2, among_sql("{0}", "{1}", present=present))
    return _array_distinct(call(name, template, kind, left, right))


def _unknown_if_null_in(array: str) -> str:
    """SQL that is null if the array holds a null, which might have matched, and else false."""
    return f"nullif(list_count({array}) < len({array}), true)"


def _searchable(array: Expr, value: Expr, *, widely: bool = False) -> tuple[Expr, Expr]:
    require_orderable(array_type(array))
    return with_element(array, value, widely=widely)


def _alike(left: Expr, right: Expr) -> list[Expr]:
    kinds = array_type(left).elementType, array_type(right).elementType
    element = element_type_of(*kinds, "BINARY_ARRAY_DIFF_TYPES")
    require_orderable(element)
    return [with_elements_as(one, element) for one in (left, right)]
