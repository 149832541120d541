"""The functions of variants."""

import json
from collections.abc import Callable, Hashable
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data import variant_text
from rayrdd_dataframe.data.variant_text import MARK, TYPE_OF_TAG, Tag
from rayrdd_dataframe.errors import SparkRuntimeException
from rayrdd_dataframe.expressions import TRUE, Aggregate, Expr, Literal, call
from rayrdd_dataframe.formats import inference, spelling, variant_paths
from rayrdd_dataframe.formats.columns import over_texts
from rayrdd_dataframe.formats.json_paths import duckdb_path
from rayrdd_dataframe.formats.spelling import TEXT, sql
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.binding import shared
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.document_conversions import only_text, type_named_by
from rayrdd_dataframe.functions.generators import Generator
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import function
from rayrdd_dataframe.functions.variant_casts import (
    VARIANT,
    children,
    fits_variant,
    from_variant,
    part_at,
    to_variant,
)
from rayrdd_dataframe.types.spelling import sql_identifier

_BOOLEAN = T.BooleanType()
_DIGITS_AS_ONES = str.maketrans("23456789", "1" * 8)


def _variant(value: Expr) -> Expr:
    if not isinstance(value.type, T.VariantType | T.NullType):
        raise mismatch(f"expected VARIANT, but got {T.sql_name(value.type)}.")
    return cast(value, VARIANT)


def _parsed(parse: Callable[[str], str | None], texts: pa.Array) -> pa.Array:
    written = texts.to_pylist()
    is_doubtful = pc.any(pc.match_substring_regex(texts, variant_text.DOUBTFUL)).as_py()
    held = None if is_doubtful else variant_text.parse_plain(written)
    return pa.array(map(parse, written) if held is None else held, pa.string())


@function("parse_json")
def _parse_json(text: Expr) -> Expr:
    parse = partial(_parsed, variant_text.parse)
    parsed = over_texts("parse_json", parse, [], VARIANT, text := only_text(text))
    return replace(parsed, nullable=text.nullable)


@function("try_parse_json")
def _try_parse_json(text: Expr) -> Expr:
    parse = partial(_parsed, variant_text.try_parse)
    return over_texts("try_parse_json", parse, [], VARIANT, only_text(text))


@function("to_variant_object")
def _to_variant_object(value: Expr) -> Expr:
    is_container = isinstance(value.type, T.StructType | T.ArrayType | T.MapType)
    if not is_container or not fits_variant(value.type):
        message = f"{T.sql_name(value.type)} cannot be a variant's object or array."
        raise mismatch(message, "CAST_WITHOUT_SUGGESTION")
    return to_variant(value)


@function("is_variant_null")
def _is_variant_null(variant: Expr) -> Expr:
    return logic.same(_variant(variant), Literal("null", VARIANT))


@function("is_valid_variant")
def _is_valid_variant(variant: Expr) -> Expr:
    # Only bytes from outside could be malformed, and no variant is made from those.
    return call("is_valid_variant", "json_valid({0})", _BOOLEAN, _variant(variant))


def _kernel_path(path: str) -> str:
    if (steps := variant_paths.steps_of(path)) is None:
        raise SparkRuntimeException(
            f"{path!r} is no path into a variant, as $.items[0] is.", "INVALID_VARIANT_GET_PATH"
        )
    return duckdb_path(steps)


def _register_get(name: str, lenient: bool) -> None:
    @function(name, display=lambda variant, path, *kind: f"{name}({variant}, {path})")
    def get(variant: Expr, path: Expr, target_type: Expr | None = None) -> Expr:
        variant, path = _variant(variant), only_text(path)
        target = VARIANT if target_type is None else type_named_by(target_type)
        if not fits_variant(target):
            raise mismatch(f"a variant is never {T.sql_name(target)}.", "CAST_WITHOUT_SUGGESTION")
        written = options.value_of(path) if options.is_constant(path) else None
        if written and variant_paths.steps_of(written) is not None:
            found = part_at(variant, _kernel_path(written))
        else:
            needed = logic.case([(logic.is_not_null(variant), path)])
            found = part_at(variant, per_row(_kernel_path, TEXT, needed, raises=True))
        return from_variant(found, target, lenient)


_register_get("variant_get", lenient=False)
_register_get("try_variant_get", lenient=True)


def _changed(
    change: Callable[..., Any], variant: Expr, path: Expr, value: Expr, *rest: Expr
) -> Expr:
    arguments = _variant(variant), only_text(path), cast(value, VARIANT), *rest
    return per_row(change, VARIANT, *arguments, nullable=True, raises=True)


def _register_set(change: Callable[..., Any]) -> None:
    name = change.__name__

    @function(name, display=with_defaults(name, "", "", "", "true"))
    def build(variant: Expr, path: Expr, value: Expr, create_if_missing: Expr = TRUE) -> Expr:
        return _changed(change, variant, path, value, ensure(create_if_missing, _BOOLEAN))


def _register_addition(change: Callable[..., Any]) -> None:
    function(change.__name__)(lambda variant, path, value: _changed(change, variant, path, value))


_register_set(variant_paths.variant_set)
_register_set(variant_paths.try_variant_set)
_register_addition(variant_paths.variant_insert)
_register_addition(variant_paths.try_variant_insert)
_register_addition(variant_paths.variant_array_append)
_register_addition(variant_paths.try_variant_array_append)


@function("variant_delete")
def _variant_delete(variant: Expr, path: Expr, *more: Expr) -> Expr:
    template = f"[{logic.placeholders(len(more) + 1)}]"
    paths = sql(template, *map(only_text, (path, *more)), kind=T.ArrayType(TEXT))
    return per_row(variant_paths.variant_delete, VARIANT, _variant(variant), paths, raises=True)


@function("variant_strip_nulls", display=with_defaults("variant_strip_nulls", "", "true"))
def _variant_strip_nulls(variant: Expr, include_arrays: Expr = TRUE) -> Expr:
    arguments = _variant(variant), ensure(include_arrays, _BOOLEAN)
    return per_row(variant_paths.variant_strip_nulls, VARIANT, *arguments)


def _exploded(variant: Expr, outer: bool) -> Expr:
    entry = T.StructType().add("key", TEXT).add("value", VARIANT)
    template, kind = "list_zip(json_keys({0}), {1})", T.ArrayType(entry, False)
    entries = shared(lambda held: sql(template, held, children(held), kind=kind), _variant(variant))
    return Generator(entries, spelling.fields, with_position=True, outer=outer)


function("variant_explode")(lambda input: _exploded(input, outer=False))
function("variant_explode_outer")(lambda input: _exploded(input, outer=True))


def _clash(left: T.DataType, right: T.DataType) -> T.DataType:
    return VARIANT


def _shape(tree: Any) -> Any:
    """All that the type depends on. Rows repeat it, and it costs far less to make than a type."""
    kind = type(tree)
    if kind is dict:
        return tuple(tree), tuple(map(_shape, tree.values()))
    if kind is list:
        return list, tuple(dict.fromkeys(map(_shape, tree)))
    if kind is str and tree.startswith(MARK):
        return tree[1] + (tree[2:].translate(_DIGITS_AS_ONES) if tree[1] == Tag.DECIMAL else "")
    return kind


def _type_of(shape: Any) -> T.DataType:
    match shape:
        case tuple(names), parts:
            return T.StructType(map(T.StructField, names, map(_type_of, parts)))
        case _, parts:
            return T.ArrayType(inference.widest(map(_type_of, parts), _clash))
        case str():
            return TYPE_OF_TAG.get(Tag(shape[0])) or inference.decimal_for(Decimal(shape[1:]))
    return {str: TEXT, bool: _BOOLEAN, int: T.LongType()}.get(shape, T.NullType())


def _written(kind: T.DataType) -> str:
    if isinstance(kind, T.StructType):
        fields = sorted(kind, key=lambda field: field.name)
        members = (f"{sql_identifier(one.name)}: {_written(one.dataType)}" for one in fields)
        return f"OBJECT<{', '.join(members)}>"
    if isinstance(kind, T.ArrayType):
        return f"ARRAY<{_written(kind.elementType)}>"
    return T.sql_name(kind)


@lru_cache(maxsize=4096)
def _spellings(shape: Hashable) -> tuple[str, str]:
    kind = _type_of(shape)
    return _written(kind), kind.json()


def _variant_schema(held: str) -> str:
    return _spellings(_shape(variant_text.load(held)))[0]


def _variant_type(held: str) -> str:
    return _spellings(_shape(variant_text.load(held)))[1]


def _merged_variant_schema(kinds: list[str | None]) -> str:
    known = sorted(filter(None, kinds))
    return _written(inference.widest((T.type_from_json(json.loads(one)) for one in known), _clash))


function("schema_of_variant")(lambda variant: per_row(_variant_schema, TEXT, _variant(variant)))


@function("schema_of_variant_agg")
def _schema_of_variant_agg(variant: Expr) -> Expr:
    kind = per_row(_variant_type, TEXT, _variant(variant))
    kinds = Aggregate("list", (kind,), T.ArrayType(TEXT), distinct=True)
    return spelling.or_else(per_row(_merged_variant_schema, TEXT, kinds), "VOID")
