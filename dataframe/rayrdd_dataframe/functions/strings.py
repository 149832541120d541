"""Functions that measure, cut and join text and bytes. Positions count code points, from 1."""

from rayrdd_dataframe import logic, settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions import (  # noqa: F401
    charsets,
    crypto,
    decimal_format,
    encodings,
    java_format,
    like,
    matching,
    number_pictures,
    options,
    searching,
    sentences,
    spelling,
    urls,
)
from rayrdd_dataframe.functions.arrays import concat_arrays
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import function, scalar
from rayrdd_dataframe.functions.text_arguments import (
    BINARY,
    EMPTY,
    INT,
    ONE,
    TEXT,
    at_least,
    only_text,
    texts,
    texts_or_bytes,
)

_SPACE, _ZERO_BYTE = Literal(" ", TEXT), Literal(b"\0", BINARY)
_TO_THE_END, _AS_LONG = Literal(2**31 - 1, INT), Literal(-1, INT)


def _is_positive(number: Expr) -> bool:
    return isinstance(number, Literal) and number.value is not None and number.value > 0


def _size(value: Expr) -> str:
    return "octet_length" if value.type == BINARY else "length"


@function("length", "len", "char_length", "character_length")
def _length(value: Expr) -> Expr:
    value = ensure(value, (TEXT, BINARY))
    return call("length", f"{_size(value)}({{0}})::INTEGER", INT, value)


@function("octet_length")
def _octet_length(value: Expr) -> Expr:
    value = ensure(value, (TEXT, BINARY))
    size = "octet_length" if value.type == BINARY else "strlen"
    return call("octet_length", f"{size}({{0}})::INTEGER", INT, value)


@function("bit_length")
def _bit_length(value: Expr) -> Expr:
    return call("bit_length", "({0} * 8)", INT, _octet_length(value))


@function("concat")
def _concat(*values: Expr) -> Expr:
    if not values:
        return EMPTY
    if any(isinstance(value.type, T.ArrayType) for value in values):
        return concat_arrays(values)
    parts = texts_or_bytes(*values)
    # DuckDB's own `concat` skips nulls.
    return call("concat", f"({logic.placeholders(len(parts), ' || ')})", parts[0].type, *parts)


@function("concat_ws")
def _concat_ws(separator: Expr, *values: Expr) -> Expr:
    separator = ensure(separator, TEXT)
    parts = [
        ensure(value, T.ArrayType(TEXT) if isinstance(value.type, T.ArrayType) else TEXT)
        for value in values
    ]
    arguments = [separator, *(parts or [EMPTY])]
    template = f"concat_ws({logic.placeholders(len(arguments))})"
    return call("concat_ws", template, TEXT, *arguments, nullable=separator.nullable, strict=False)


@function("elt")
def _elt(index: Expr, first: Expr, *others: Expr) -> Expr:
    choices = texts_or_bytes(first, *others)
    template = " ".join(f"WHEN {{0}} = {n} THEN {{{n}}}" for n in range(1, len(choices) + 1))
    if raises := settings.current().ansi:
        message = f"The index of elt must be from 1 to {len(choices)}."
        template += f" WHEN {{0}} IS NOT NULL THEN {logic.failure('INVALID_ARRAY_INDEX', message)}"
    template, arguments = f"CASE {template} END", [ensure(index, INT), *choices]
    kind = choices[0].type
    return call("elt", template, kind, *arguments, nullable=True, strict=False, raises=raises)


@function("substring", display=with_defaults("substring", None, None, _TO_THE_END.value))
@function("substr", display=with_defaults("substr", None, None, _TO_THE_END.value))
def _substring(value: Expr, position: Expr, length: Expr = _TO_THE_END) -> Expr:
    value = ensure(value, (TEXT, BINARY))
    position, length = ensure(position, INT), ensure(length, INT)
    template = "substring({0}, {1}, {2})"
    if not (value.type == TEXT and _is_positive(position) and _is_positive(length)):
        # DuckDB puts position 0 before the text, and reads backwards for a negative length.
        from_end = f"{_size(value)}({{0}}) + {{1}} + 1"
        start = f"CASE WHEN {{1}} < 0 THEN {from_end} ELSE {at_least(1, '{1}')} END"
        part = f"array_slice({{0}}, {at_least(1, 'start')}, {at_least(0, 'start + {2} - 1')})"
        template = f"invoke(lambda start: {part}, {start})"
    return call("substring", template, value.type, value, position, length)


@function("left")
def _left(value: Expr, length: Expr) -> Expr:
    return _substring(value, ONE, length)


@function("right")
def _right(value: Expr, length: Expr) -> Expr:
    # DuckDB takes a negative length to mean all but so many.
    template = f"right({{0}}, {at_least(0, '{1}')})"
    return call("right", template, TEXT, ensure(value, TEXT), ensure(length, INT), nullable=True)


@function("overlay", display=with_defaults("overlay", None, None, None, -1))
def _overlay(value: Expr, replacement: Expr, position: Expr, length: Expr = _AS_LONG) -> Expr:
    value, replacement = ensure(value, (TEXT, BINARY)), ensure(replacement, (TEXT, BINARY))
    if value.type != replacement.type:
        raise mismatch("text and binary values cannot be mixed.", "DATA_DIFF_TYPES")
    position, length = ensure(position, INT), ensure(length, INT)
    covered = call("covered", "if({0} < 0, {1}, {0})", INT, length, _length(replacement))
    kept = call("kept", f"({at_least(1, '{0}')} - 1)", INT, position)
    capped = f"if({{0}}::BIGINT + {{1}} > {_TO_THE_END.value}, {_TO_THE_END.value}, {{0}} + {{1}})"
    end = call("end", capped, INT, position, covered)
    return _concat(_left(value, kept), replacement, _substring(value, end))


def _strip(name: str, value: Expr, characters: Expr = _SPACE) -> Expr:
    # Left to itself, DuckDB strips Unicode's other spaces too.
    template = f"{name}({{0}}, {{1}})"
    if characters is _SPACE:  # Most texts have none to strip, and a look is five times cheaper.
        template = f"CASE WHEN {{0}} LIKE ' %' OR {{0}} LIKE '% ' THEN {template} ELSE {{0}} END"
    return call(name, template, TEXT, *texts(value, characters))


def _register_trim(name: str, side: str) -> None:
    def display(first: str, second: str | None = None) -> str:
        return f"{name}({first})" if second is None else f"TRIM({side} {first} FROM {second})"

    @function(name, display=display)
    def trim(first: Expr, second: Expr | None = None) -> Expr:
        return _strip(name, first) if second is None else _strip(name, second, first)


_register_trim("trim", "BOTH")
_register_trim("ltrim", "LEADING")
_register_trim("rtrim", "TRAILING")


@function("btrim")
def _btrim(value: Expr, characters: Expr = _SPACE) -> Expr:
    return _strip("trim", value, characters)


def _register_pad(name: str, joined: str) -> None:
    missing = at_least(0, "{1} - octet_length({0})")
    filling = f"array_slice(repeat({{2}}, {missing}), 1, {missing})"
    of_bytes = f"array_slice({joined.format('{0}', filling)}, 1, {at_least(0, '{1}')})"
    # With nothing to pad with, DuckDB raises and Spark only shortens.
    shortened = f"left({{0}}, {at_least(0, '{1}')})"
    of_text = f"CASE WHEN {{2}} = '' THEN {shortened} ELSE {name}({{0}}, {{1}}, {{2}}) END"

    @function(name, display=with_defaults(name, None, None, " "))
    def pad(value: Expr, length: Expr, padding: Expr | None = None) -> Expr:
        padding = padding or (_ZERO_BYTE if value.type == BINARY else _SPACE)
        value, padding = texts_or_bytes(value, padding)
        template = of_bytes if value.type == BINARY else of_text
        return call(name, template, value.type, value, ensure(length, INT), padding)


_register_pad("lpad", "{1} || {0}")
_register_pad("rpad", "{0} || {1}")


def _up_to_delimiter(text: str, delimiter: str, count: int) -> str:
    if not delimiter or not count:
        return ""
    if count < 0:
        return _up_to_delimiter(text[::-1], delimiter[::-1], -count)[::-1]
    found = -1
    for _ in range(count):
        if (found := text.find(delimiter, found + 1)) < 0:
            return text
    return text[:found]


@function("substring_index")
def _substring_index(value: Expr, delimiter: Expr, count: Expr) -> Expr:
    parts = "string_split({0}, {1})"
    chosen = f"CASE WHEN {{2}} < 0 THEN {parts}[{{2}}:] ELSE {parts}[:{{2}}] END"
    joined = f"if({{0}} IS NULL OR {{2}} IS NULL, NULL, concat_ws({{1}}, {chosen}))"
    # Spark counts occurrences that overlap, which splitting would miss.
    cannot_overlap = "{1} <> '' AND NOT contains(substring({1}, 2), left({1}, 1))"
    arguments = [*texts(value, delimiter), ensure(count, INT)]
    if isinstance(count, Literal) and count.value == 1:
        joined = "left({0}, instr({0} || {1}, {1}) - 1)"
    elif isinstance(count, Literal) and count.value == -1:
        joined = "if({0} IS NULL, NULL, split_part({0}, {1}, {2}))"
    return per_row(_up_to_delimiter, TEXT, *arguments, shortcut=(cannot_overlap, joined))


@function("collate")
def _collate(value: Expr, collation: Expr) -> Expr:
    name = options.text(collation, "collation").upper().removeprefix("SYSTEM.BUILTIN.")
    return ensure(only_text(value), T.StringType(name))


@function("collation")
def _collation(value: Expr) -> Expr:
    return Literal(f"SYSTEM.BUILTIN.{TEXT.collation}", only_text(value).type)


scalar("repeat", [TEXT, INT], TEXT, "repeat({0}, {1})")
scalar("space", [INT], TEXT, "repeat(' ', {0})")
scalar("ascii", [TEXT], INT, "ascii({0})")
scalar("chr char", [T.LongType()], TEXT, "CASE WHEN {0} < 0 THEN '' ELSE chr(({0} % 256)::INT) END")
scalar(
    "split_part",
    [TEXT, TEXT, INT],
    TEXT,
    # An empty delimiter leaves the text whole, where DuckDB would split it into characters.
    "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL"
    f" WHEN {{2}} = 0 THEN {logic.failure('INVALID_INDEX_OF_ZERO', 'Parts count from 1 or -1.')}"
    " WHEN {1} <> '' THEN split_part({0}, {1}, {2}) WHEN {2} IN (1, -1) THEN {0} ELSE '' END",
    nullable=True,
    raises=True,
)
