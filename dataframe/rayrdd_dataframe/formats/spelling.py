"""Expressions that write values as text: the pieces that every format's writer is made of."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Expr, Lambda, Literal, Variable, call
from rayrdd_dataframe.formats.columns import in_zone
from rayrdd_dataframe.formats.options import Style
from rayrdd_dataframe.formats.values import pattern_for
from rayrdd_dataframe.functions import java_time
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.per_row import per_row

TEXT = T.StringType()
Piece = Expr | str
"""Text, which may be a constant. Null stands for nothing to write."""

_LAST_PLAIN_SCALE = 6


def text_of(piece: Piece | None) -> Expr:
    return piece if isinstance(piece, Expr) else Literal(piece, TEXT)


def sql(template: str, *pieces: Piece, kind: T.DataType = TEXT) -> Expr:
    return call("text", template, kind, *map(text_of, pieces), nullable=True, strict=False)


def concat(*pieces: Piece) -> Expr:
    """Null if any piece is."""
    kept = [piece for piece in pieces if piece != ""] or [""]
    return sql(f"({logic.placeholders(len(kept), ' || ')})", *kept)


def joined(separator: str, pieces: Sequence[Piece]) -> Expr:
    """The pieces that are not null."""
    if not pieces:
        return text_of("")
    return sql(f"concat_ws({logic.placeholders(len(pieces) + 1)})", separator, *pieces)


def or_else(piece: Expr, otherwise: Piece | None) -> Expr:
    return piece if otherwise is None else logic.coalesce(piece, text_of(otherwise))


def if_present(value: Expr, write: Callable[[Expr], Expr]) -> Expr:
    """What `write` makes of the value, which is evaluated once; null for null."""
    held = _parameter(value.type, value)
    body = logic.case([(logic.is_not_null(held), write(held))])
    return sql("invoke({0}, {1})", Lambda((held,), body), value, kind=body.type)


def each(array: Expr, make: Callable[[Expr], Expr]) -> Expr:
    assert isinstance(array.type, T.ArrayType)
    item = _parameter(array.type.elementType, array)
    body = make(item)
    kind = T.ArrayType(body.type)
    return sql("list_transform({0}, {1})", array, Lambda((item,), body), kind=kind)


def each_joined(separator: str, array: Expr, write: Callable[[Expr], Expr]) -> Expr:
    """What `write` makes of each element, less the nulls; null for a null array."""
    template = "CASE WHEN {0} IS NOT NULL THEN coalesce(array_to_string({0}, {1}), '') END"
    return sql(template, each(array, write), separator)


def entries(mapping: Expr) -> Expr:
    """A map as an array for `key_and_value`."""
    assert isinstance(mapping.type, T.MapType)
    pair = T.StructType().add("key", mapping.type.keyType).add("value", mapping.type.valueType)
    return sql("map_entries({0})", mapping, kind=T.ArrayType(pair))


def key_and_value(entry: Expr) -> tuple[Expr, Expr]:
    key, value = fields(entry)
    return key[1], value[1]


def fields(struct: Expr) -> list[tuple[str, Expr]]:
    assert isinstance(struct.type, T.StructType)
    return [
        (field.name, sql(f"struct_extract_at({{0}}, {position})", struct, kind=field.dataType))
        for position, field in enumerate(struct.type, 1)
    ]


def _parameter(kind: T.DataType, source: Expr) -> Variable:
    # Named apart from those that its source is made of, which its body may use too.
    longest = max((len(one.name) for one in source.walk() if isinstance(one, Variable)), default=0)
    return Variable("part".ljust(longest + 1, "_"), kind)


def flat(value: Expr, style: Style) -> Expr:
    """A value that holds no others, as Java would write it in a file."""
    kind = value.type
    if isinstance(kind, T.NullType):
        return text_of(None)
    if isinstance(kind, T.VariantType):
        raise unsupported("writing VARIANT as CSV or XML", "Convert it with to_json.")
    with in_zone(style.zone if isinstance(kind, T.TimestampType | T.DateType) else "UTC"):
        if (pattern := pattern_for(kind, style)) is not None:
            legacy = style.legacy and not isinstance(kind, T.TimestampNTZType)
            return java_time.write(cast(value, T.TimestampType()), pattern, legacy)
        if isinstance(kind, T.TimestampType | T.TimestampNTZType):
            offset = "XXXXX" if isinstance(kind, T.TimestampType) else ""
            return _iso(cast(value, T.TimestampType()), offset, style.careful)
        plain = cast(value, TEXT)
    if isinstance(kind, T.DecimalType) and kind.scale > _LAST_PLAIN_SCALE:
        is_tiny = sql("abs({0}) < 0.000001", value, kind=T.BooleanType())
        return logic.case([(is_tiny, per_row(_with_exponent, TEXT, value))], plain)
    return plain


def _with_exponent(number: Decimal) -> str:
    return str(number)


def _iso(instant: Expr, offset: str, keeps_micros: bool) -> Expr:
    def written(fraction: str) -> Expr:
        return java_time.write(instant, f"yyyy-MM-dd'T'HH:mm:ss.{fraction}{offset}")

    if not keeps_micros:
        return written("SSS")
    has_micros = sql("epoch_us({0}) % 1000 <> 0", instant, kind=T.BooleanType())
    return logic.case([(has_micros, written("SSSSSS"))], written("SSS"))
