"""Functions that cut, join, search and respell text. Positions count code points, from 1."""

from collections.abc import Callable
from typing import AnyStr

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions import encodings, matching  # noqa: F401
from rayrdd_dataframe.functions.arrays import concat_arrays, reverse_array
from rayrdd_dataframe.functions.coercion import ensure
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import function, scalar

_TEXT, _BINARY, _INT = T.StringType(), T.BinaryType(), T.IntegerType()
_EMPTY, _SPACE = Literal("", _TEXT), Literal(" ", _TEXT)
_ONE, _TO_THE_END = Literal(1, _INT), Literal(2**31 - 1, _INT)


def _texts(*values: Expr) -> list[Expr]:
    return [ensure(value, _TEXT) for value in values]


def _is_positive(number: Expr) -> bool:
    return isinstance(number, Literal) and number.value is not None and number.value > 0


def _at_least(least: int, sql: str) -> str:
    # Not `greatest`, which skips nulls.
    return f"CASE WHEN {sql} < {least} THEN {least} ELSE {sql} END"


def _size(value: Expr) -> str:
    return "octet_length" if value.type == _BINARY else "length"


@function("length", "len", "char_length", "character_length")
def _length(value: Expr) -> Expr:
    value = ensure(value, (_TEXT, _BINARY))
    return call("length", f"{_size(value)}({{0}})::INTEGER", _INT, value)


@function("octet_length")
def _octet_length(value: Expr) -> Expr:
    value = ensure(value, (_TEXT, _BINARY))
    size = "octet_length" if value.type == _BINARY else "strlen"
    return call("octet_length", f"{size}({{0}})::INTEGER", _INT, value)


@function("concat")
def _concat(*values: Expr) -> Expr:
    if not values:
        return _EMPTY
    if any(isinstance(value.type, T.ArrayType) for value in values):
        return concat_arrays(values)
    parts = values if all(value.type == _BINARY for value in values) else _texts(*values)
    # DuckDB's own `concat` skips nulls.
    return call("concat", f"({logic.placeholders(len(parts), ' || ')})", parts[0].type, *parts)


@function("concat_ws")
def _concat_ws(separator: Expr, *values: Expr) -> Expr:
    separator = ensure(separator, _TEXT)
    parts = [
        ensure(value, T.ArrayType(_TEXT) if isinstance(value.type, T.ArrayType) else _TEXT)
        for value in values
    ]
    arguments = [separator, *(parts or [_EMPTY])]
    template = f"concat_ws({logic.placeholders(len(arguments))})"
    return call("concat_ws", template, _TEXT, *arguments, nullable=separator.nullable, strict=False)


@function("substring", display=with_defaults("substring", None, None, _TO_THE_END.value))
@function("substr", display=with_defaults("substr", None, None, _TO_THE_END.value))
def _substring(value: Expr, position: Expr, length: Expr = _TO_THE_END) -> Expr:
    value = ensure(value, (_TEXT, _BINARY))
    position, length = ensure(position, _INT), ensure(length, _INT)
    template = "substring({0}, {1}, {2})"
    if not (value.type == _TEXT and _is_positive(position) and _is_positive(length)):
        # DuckDB puts position 0 before the text, and reads backwards for a negative length.
        from_end = f"{_size(value)}({{0}}) + {{1}} + 1"
        start = f"CASE WHEN {{1}} < 0 THEN {from_end} ELSE {_at_least(1, '{1}')} END"
        part = f"array_slice({{0}}, {_at_least(1, 'start')}, {_at_least(0, 'start + {2} - 1')})"
        template = f"invoke(lambda start: {part}, {start})"
    return call("substring", template, value.type, value, position, length)


@function("left")
def _left(value: Expr, length: Expr) -> Expr:
    return _substring(value, _ONE, length)


# DuckDB takes a negative length to mean all but so many.
scalar("right", [_TEXT, _INT], _TEXT, f"right({{0}}, {_at_least(0, '{1}')})", nullable=True)


def _respell(name: str, exactly: Callable[[str], str], value: Expr) -> Expr:
    """DuckDB's function for ASCII. Beyond it, DuckDB maps one letter to one letter, where Spark
    has `ß` to `SS` and a final sigma, and reverses graphemes, where Spark reverses code points.
    """
    value = ensure(value, _TEXT)
    if isinstance(value, Literal):
        return value if value.value is None else Literal(exactly(value.value), _TEXT)
    return per_row(exactly, _TEXT, value, shortcut=("strlen({0}) = length({0})", f"{name}({{0}})"))


def _uppercase(text: str) -> str:
    return text.upper()


def _lowercase(text: str) -> str:
    return text.lower()


def _backwards(text: AnyStr) -> AnyStr:
    return text[::-1]


def _capitalize_words(text: str) -> str:
    return " ".join(map(str.capitalize, text.split(" ")))


@function("upper", "ucase")
def _upper(value: Expr) -> Expr:
    return _respell("upper", _uppercase, value)


@function("lower", "lcase")
def _lower(value: Expr) -> Expr:
    return _respell("lower", _lowercase, value)


@function("initcap")
def _initcap(value: Expr) -> Expr:
    return per_row(_capitalize_words, _TEXT, ensure(value, _TEXT))


@function("reverse")
def _reverse(value: Expr) -> Expr:
    if isinstance(value.type, T.ArrayType):
        return reverse_array(value)
    if value.type == _BINARY:
        return per_row(_backwards, _BINARY, value)
    return _respell("reverse", _backwards, value)


def _strip(name: str, value: Expr, characters: Expr = _SPACE) -> Expr:
    # Left to itself, DuckDB strips Unicode's other spaces too.
    return call(name, f"{name}({{0}}, {{1}})", _TEXT, *_texts(value, characters))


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


def _register_pad(name: str) -> None:
    @function(name, display=with_defaults(name, None, None, " "))
    def pad(value: Expr, length: Expr, padding: Expr = _SPACE) -> Expr:
        if value.type == _BINARY:
            raise unsupported(f"`{name}` of binary values")
        # With nothing to pad with, DuckDB raises and Spark only shortens.
        shortened = f"left({{0}}, {_at_least(0, '{1}')})"
        template = f"CASE WHEN {{2}} = '' THEN {shortened} ELSE {name}({{0}}, {{1}}, {{2}}) END"
        value, padding = _texts(value, padding)
        return call(name, template, _TEXT, value, ensure(length, _INT), padding)


_register_pad("lpad")
_register_pad("rpad")


@function("replace", display=with_defaults("replace", None, None, ""))
def _replace(value: Expr, search: Expr, replacement: Expr = _EMPTY) -> Expr:
    return call("replace", "replace({0}, {1}, {2})", _TEXT, *_texts(value, search, replacement))


@function("instr")
def _instr(value: Expr, search: Expr, start: Expr | None = None, nth: Expr | None = None) -> Expr:
    if start is not None or nth is not None:
        raise unsupported("`instr` with a start or an occurrence", "`locate` takes a start.")
    return call("instr", "instr({0}, {1})::INTEGER", _INT, *_texts(value, search))


@function("locate", display=with_defaults("locate", None, None, 1))
@function("position", display=with_defaults("position", None, None, 1))
def _locate(search: Expr, value: Expr, start: Expr = _ONE) -> Expr:
    if start == _ONE:
        return _instr(value, search)
    search, value = _texts(search, value)
    template = (
        "CASE WHEN {2} IS NULL THEN 0 WHEN {0} IS NULL OR {1} IS NULL THEN NULL"
        " WHEN {2} < 1 THEN 0 WHEN {0} = '' THEN 1"
        " ELSE coalesce(nullif(instr(substring({1}, {2}), {0}), 0) + {2} - 1, 0)::INTEGER END"
    )
    nullable = search.nullable or value.nullable
    start = ensure(start, _INT)
    return call("locate", template, _INT, search, value, start, nullable=nullable, strict=False)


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
    # Spark counts occurrences that overlap, which splitting would miss.
    parts = "string_split({0}, {1})"
    chosen = f"CASE WHEN {{2}} < 0 THEN {parts}[{{2}}:] ELSE {parts}[:{{2}}] END"
    joined = f"if({{0}} IS NULL OR {{2}} IS NULL, NULL, concat_ws({{1}}, {chosen}))"
    shortcut = ("length({1}) = 1", joined)
    arguments = [*_texts(value, delimiter), ensure(count, _INT)]
    return per_row(_up_to_delimiter, _TEXT, *arguments, shortcut=shortcut)


@function("levenshtein")
def _levenshtein(left: Expr, right: Expr, threshold: Expr | None = None) -> Expr:
    distance = call("levenshtein", "levenshtein({0}, {1})::INTEGER", _INT, *_texts(left, right))
    if threshold is None:
        return distance
    template = "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN -1 END"
    return call("within", template, _INT, distance, ensure(threshold, _INT))


scalar("repeat", [_TEXT, _INT], _TEXT, "repeat({0}, {1})")
scalar("translate", [_TEXT, _TEXT, _TEXT], _TEXT, "translate({0}, {1}, {2})")
scalar("ascii", [_TEXT], _INT, "ascii({0})")
scalar(
    "chr char", [T.LongType()], _TEXT, "CASE WHEN {0} < 0 THEN '' ELSE chr(({0} % 256)::INT) END"
)
scalar(
    "split_part",
    [_TEXT, _TEXT, _INT],
    _TEXT,
    # An empty delimiter leaves the text whole, where DuckDB would split it into characters.
    "CASE WHEN {0} IS NULL OR {1} IS NULL OR {2} IS NULL THEN NULL"
    f" WHEN {{2}} = 0 THEN {logic.failure('INVALID_INDEX_OF_ZERO', 'Parts count from 1 or -1.')}"
    " WHEN {1} <> '' THEN split_part({0}, {1}, {2}) WHEN {2} IN (1, -1) THEN {0} ELSE '' END",
    nullable=True,
    raises=True,
)
