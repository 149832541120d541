"""Counts, totals, extremes and the aggregates that pick or collect values."""

from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import FALSE, Aggregate, Expr, Literal, call
from rayrdd_dataframe.functions import arithmetic, options
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import Expected, ensure, mismatch
from rayrdd_dataframe.functions.nested_order import (
    contains_map,
    ordering_key,
    ordering_key_sql,
)
from rayrdd_dataframe.functions.registry import apply, function
from rayrdd_dataframe.functions.structs import field_of, field_sql, make_struct
from rayrdd_dataframe.types.atomic import MAX_PRECISION

_LONG, _DOUBLE, _BOOLEAN = T.LongType(), T.DoubleType(), T.BooleanType()
_SUMMABLE = (T.NumericType, T.DayTimeIntervalType, T.YearMonthIntervalType)


def values_of(value: Expr) -> Aggregate:
    """A group's values other than null, as an array. It is null if there are none."""
    return Aggregate(
        "list",
        (value,),
        T.ArrayType(value.type, containsNull=False),
        merge="flatten(list({0}) FILTER (WHERE {0} IS NOT NULL))",
        filter=logic.is_not_null(value) if value.nullable else None,
    )


@function("count")
def _count(value: Expr, *more: Expr) -> Expr:
    if more:
        values = (value, *more)
        complete = logic.all_of(map(logic.is_not_null, values))
        return _counter(logic.case([(complete, make_struct([""] * len(values), values))]))
    is_constant = isinstance(value, Literal) and not value.nullable
    return _counter() if is_constant else _counter(value)


@function("count_if")
def _count_if(condition: Expr) -> Expr:
    holds = ensure(condition, _BOOLEAN)
    return _counter(call("nullif", "nullif({0}, false)", _BOOLEAN, holds, nullable=True))


@function("approx_count_distinct", display=lambda value, *_: f"approx_count_distinct({value})")
def _approx_count_distinct(value: Expr, _tolerance: Expr | None = None) -> Expr:
    # DuckDB's sketch is too coarse for Spark's default tolerance; an exact count meets any.
    return replace(_counter(value), distinct=True)


def _counter(*value: Expr) -> Aggregate:
    name = "count" if value else "count_star"
    merge = "coalesce(sum({0}), 0)"
    return Aggregate(name, value, _LONG, nullable=False, merge=merge, empty=Literal(0, _LONG))


@function("sum")
def _sum(value: Expr) -> Expr:
    value = ensure(value, _SUMMABLE)
    match value.type:
        case T.DecimalType(precision=precision, scale=scale):
            return _total(value, T.DecimalType(min(precision + 10, MAX_PRECISION), scale))
        case T.LongType():
            # Only a total that is wider than its type can tell an overflow from a failed cast.
            overflow = logic.failure("ARITHMETIC_OVERFLOW", "The sum does not fit in a BIGINT.")
            narrowed = f"coalesce(TRY_CAST({{0}} AS BIGINT), {overflow})"
            total = _total(value, T.DecimalType(MAX_PRECISION, 0))
            return call("bigint", f"CASE WHEN {{0}} IS NOT NULL THEN {narrowed} END", _LONG, total)
        case T.IntegralType():
            return _total(value, _LONG)
        case T.FractionalType():
            return _total(cast(value, _DOUBLE), _DOUBLE)
    return _total(value, value.type)


@function("avg", "mean")
def _average(value: Expr) -> Expr:
    value = ensure(value, _SUMMABLE)
    count = _counter(value)
    if isinstance(kind := value.type, T.DecimalType):
        precision, scale = (
            min(digits + 4, MAX_PRECISION) for digits in (kind.precision, kind.scale)
        )
        divisor = cast(count, T.DecimalType(20, 0))
        return arithmetic.divide_decimals(_sum(value), divisor, T.DecimalType(precision, scale))
    if not isinstance(kind, T.NumericType):
        return apply("/", _sum(value), count)
    total = _total(value, _DOUBLE) if isinstance(kind, T.IntegralType) else _sum(value)
    return call("/", "({0} / {1})", _DOUBLE, total, count)


def _total(value: Expr, kind: T.DataType) -> Aggregate:
    return Aggregate("sum", (value,), kind, merge="sum({0})")


def _register_fold(names: str, primitive: str, expected: Expected) -> None:
    """An aggregate that keeps its argument's type, and so also combines its own results."""

    @function(*names.split())
    def build(value: Expr) -> Expr:
        value = ensure(value, expected)
        return Aggregate(primitive, (value,), value.type, merge=f"{primitive}({{0}})")


_register_fold("bool_and every", "bool_and", _BOOLEAN)
_register_fold("bool_or some any", "bool_or", _BOOLEAN)
_register_fold("bit_and", "bit_and", T.IntegralType)
_register_fold("bit_or", "bit_or", T.IntegralType)
_register_fold("bit_xor", "bit_xor", T.IntegralType)
_register_fold("product", "product", _DOUBLE)


def _register_extreme(name: str) -> None:
    @function(name)
    def extreme(value: Expr) -> Expr:
        if (key := ordering_key(value)) is value:
            return Aggregate(name, (value,), value.type, merge=f"{name}({{0}})")
        merge = f"arg_{name}({{0}}, {ordering_key_sql('{0}', value.type)})"
        return Aggregate(f"arg_{name}", (value, key), value.type, merge=merge)

    @function(f"{name}_by")
    def extreme_by(value: Expr, order: Expr) -> Expr:
        # The pair keeps a null value, which DuckDB would skip, and the key that a merge needs.
        key = ordering_key(order)
        pair = make_struct(["value", "key"], [value, key])
        merge = f"arg_{name}({{0}}, {field_sql('{0}', 1)})"
        return field_of(Aggregate(f"arg_{name}", (pair, key), pair.type, merge=merge), 0)


_register_extreme("min")
_register_extreme("max")


def _register_pick(name: str, primitive: str) -> None:
    def not_null(value: Expr) -> Aggregate:
        return Aggregate(
            primitive,
            (value,),
            value.type,
            merge=f"{primitive}({{0}}) FILTER (WHERE {{0}} IS NOT NULL)",
            # `any_value` skips nulls by itself. For `last`, DuckDB takes only IGNORE NULLS over a
            # window and only FILTER elsewhere, so the choice is left to the kernel.
            ignore_nulls=primitive == "last" and value.nullable,
            depends_on_order=True,
        )

    @function(name, display=lambda value, *_: f"{name}({value})")
    def pick(value: Expr, ignore_nulls: Expr = FALSE) -> Expr:
        if options.flag(ignore_nulls, "ignoreNulls") or not value.nullable:
            return not_null(value)
        # Boxed, a null that was picked differs from the null of a partition with no rows.
        return field_of(not_null(make_struct(["value"], [value])), 0)


_register_pick("first", "any_value")
_register_pick("first_value", "any_value")
_register_pick("any_value", "any_value")
_register_pick("last", "last")
_register_pick("last_value", "last")


@function("collect_list", "array_agg", display=lambda value: f"collect_list({value})")
def _collect_list(value: Expr) -> Expr:
    values = replace(values_of(value), depends_on_order=True)
    return call("or_empty", "coalesce({0}, [])", values.type, values, nullable=False, strict=False)


@function("collect_set")
def _collect_set(value: Expr) -> Expr:
    if contains_map(value.type):
        raise mismatch("maps cannot be compared.", "UNSUPPORTED_INPUT_TYPE")
    values = replace(values_of(value), distinct=True, merge=None)
    # Any order would be right; this one is the same on every run.
    template = "coalesce(list_sort({0}), [])"
    return call("sorted", template, values.type, values, nullable=False, strict=False)
