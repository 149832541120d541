"""When DuckDB's JSON functions give Spark's answer, and reading structs with them where they do.

They are several times faster than any other parser here, but lenient in their own ways: they round
`1.7` to an integer, and keep the first of two values for a key where Spark keeps the last. So one
regular expression first looks for every doubt, and a row that raises any is left to the parsers.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.expressions import Expr, Literal
from rayrdd_dataframe.formats import spelling, values
from rayrdd_dataframe.formats.columns import in_zone
from rayrdd_dataframe.formats.options import Style
from rayrdd_dataframe.formats.records import Recovery
from rayrdd_dataframe.formats.spelling import sql
from rayrdd_dataframe.functions.structs import struct_sql

# DuckDB also takes a comma before a closing bracket, and words for numbers.
_BEYOND_STANDARD = r",\s*[\]}]|(^|[:,\[])\s*-?(?i:nan|inf|infinity)\s*([,\]}]|$)"
# A key that is spelled with escapes would hide from the patterns that look for it.
_ESCAPED_ASCII = r"\\u00[3-7]"
#: The pattern's automaton grows with the sets of keys that rows have.
_MOST_KEYS = 32
_PLAIN_KEY = re.compile(r"\w+", re.ASCII)
#: How many digits are sure to fit.
_DIGITS: dict[T.DataType, int] = {
    T.ByteType(): 2,
    T.ShortType(): 4,
    T.IntegerType(): 9,
    T.LongType(): 18,
}
_TIMES = T.DateType | T.TimestampType
_ITEM = r'\s*(?:"(?:[^"\\]|\\.)*"|[\w.+-]+)\s*,'


def is_standard(text: Expr, *doubts: str) -> Expr:
    """Whether it is JSON by the standard, in which none of these patterns is found."""
    template = "(json_valid({0}) AND NOT regexp_matches({0}, {1}))"
    return sql(template, text, any_doubt(*doubts), kind=T.BooleanType())


def any_doubt(*doubts: str) -> str:
    """A pattern for these, and for what DuckDB takes beyond the standard."""
    return "|".join([_BEYOND_STANDARD, _ESCAPED_ASCII, *doubts])


def doubt_of(field: T.StructField) -> str | None:
    """A pattern for the field with a value that is not plainly of its type, if there is one."""
    misfit = _misfit(field.dataType)
    return misfit and rf'"{field.name}"\s*:\s*(?:{misfit})'


def has_plain_names(fields: Sequence[T.StructField]) -> bool:
    """Whether they need no escapes, and DuckDB, which ignores their case, tells them apart."""
    return len({one.name.lower() for one in fields if _PLAIN_KEY.fullmatch(one.name)}) == len(
        fields
    )


def not_starting_with(bracket: str) -> str:
    return rf"^\s*[^\s\{bracket}]"


def repeated(key: str) -> str:
    return f'(?s:"{re.escape(key)}".*"{re.escape(key)}")'


def read_struct(
    text: Expr, kind: T.DataType, style: Style, recovery: Recovery
) -> tuple[Expr, Expr] | None:
    """The condition under which DuckDB can read the text, and the value; None if it never can."""
    if not isinstance(kind, T.StructType):
        return None
    stored = recovery.stored(kind)
    fields = list(_fields_in(stored))
    doubts = list(filter(None, map(doubt_of, fields)))
    # No pattern tells whether a time can be read, so it must not matter beyond its own field.
    minds_faults = recovery.mode == "FAILFAST" or stored != kind
    if (
        not 0 < len(fields) == len(doubts) <= _MOST_KEYS
        or not has_plain_names(fields)
        or (minds_faults and any(isinstance(field.dataType, _TIMES) for field in fields))
    ):
        return None
    doubts += [repeated(field.name) for field in fields]
    layout = json.dumps(structure(stored))
    read = sql("json_transform({0}, {1})", text, layout, kind=stored)
    return is_standard(text, not_starting_with("{"), *doubts), _finished(read, kind, style)


def _fields_in(struct: T.StructType) -> Iterator[T.StructField]:
    for field in struct:
        yield field
        if isinstance(field.dataType, T.StructType):
            yield from _fields_in(field.dataType)


def _misfit(kind: T.DataType) -> str | None:
    """A pattern for the start of any value, but null, that is not plainly of this type."""
    match kind:
        case T.StringType() | T.TimestampType():
            return r'[^"n\s\]]'
        case T.DateType():
            return r'[^"n\s]|"[+-]?\d+"'  # Spark takes that for a count of days.
        case T.BooleanType():
            return r"[^tfn\s\]]"
        case T.IntegralType():
            return rf"[^-\dn\s\]]|-?\d+[.eE]|-?\d{{{_DIGITS[kind] + 1}}}"
        case T.FloatType() | T.DoubleType():
            return r"[^-\dn\s\]]|-?[\d.]+[eE]\+?\d\d|-?\d{19}"
        case T.StructType() if kind.fields:
            return r"[^{n\s]"
        case T.ArrayType(elementType=T.AtomicType() as element) if not isinstance(element, _TIMES):
            misfit = _misfit(element)
            return misfit and rf"[^\[n\s]|\[(?:{_ITEM})*\s*(?:{misfit})"
    return None


def structure(kind: T.DataType) -> Any:
    if isinstance(kind, T.StructType):
        return {field.name: structure(field.dataType) for field in kind}
    if isinstance(kind, T.ArrayType):
        return [structure(kind.elementType)]
    return "VARCHAR" if isinstance(kind, values.TIMES) else duckdb_type(kind)


def _finished(read: Expr, kind: T.DataType, style: Style) -> Expr:
    """With fields under positional names, and times read from their texts."""
    if isinstance(kind, _TIMES):
        with in_zone(style.zone):
            return values.time_from(sql("{0}", read), kind, style)
    if not isinstance(kind, T.StructType):
        return read

    def rebuilt(struct: Expr) -> Expr:
        found = dict(spelling.fields(struct))
        parts = [
            _finished(found.get(one.name, Literal(None, one.dataType)), one.dataType, style)
            for one in kind
        ]
        return sql(struct_sql(logic.placeholders(len(parts), " ").split()), *parts, kind=kind)

    return spelling.if_present(read, rebuilt)
