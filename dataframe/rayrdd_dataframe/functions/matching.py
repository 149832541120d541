"""Functions that match text against a pattern: LIKE, prefixes and regular expressions.

A regular expression runs in DuckDB where RE2 is sure to agree with Java, and otherwise in Python.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import AnalysisException, SparkRuntimeException, unsupported
from rayrdd_dataframe.expressions import Call, Expr, Literal, call
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.java_regex import Regex, translate
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import apply, function
from rayrdd_dataframe.logic import placeholders

_TEXT, _INT, _BOOLEAN = T.StringType(), T.IntegerType(), T.BooleanType()
_BACKSLASH, _ONE, _NO_LIMIT = Literal("\\", _TEXT), Literal(1, _INT), Literal(-1, _INT)
_RE2_GROUPS = range(10)
_PLAIN_TEXT = re.compile(r"(?:[^\\\[(){.*+?^$|]|\\[^a-zA-Z0-9])+")


def _constant(value: Expr) -> Any:
    return value.value if isinstance(value, Literal) else None


def _register_search(name: str, duckdb: str) -> None:
    @function(name)
    def search(value: Expr, part: Expr) -> Expr:
        if value.type == part.type == T.BinaryType():
            raise unsupported(f"`{name}` of binary values")
        arguments = ensure(value, _TEXT), ensure(part, _TEXT)
        return call(name, f"{duckdb}({{0}}, {{1}})", _BOOLEAN, *arguments)


_register_search("contains", "contains")
_register_search("startswith", "prefix")
_register_search("endswith", "suffix")


def _checked_like_pattern(pattern: str, escape: str) -> str:
    """DuckDB lets any character be escaped, and Spark only those that need it."""
    for escaped in re.findall(f"(?s){re.escape(escape)}(.?)", pattern):
        if escaped not in ("%", "_", escape):
            raise AnalysisException(
                f"In the pattern {pattern!r}, `{escape}` must come before `%`, `_` or itself.",
                f"INVALID_FORMAT.ESC_{'IN_THE_MIDDLE' if escaped else 'AT_THE_END'}",
            )
    return pattern


def _like_name(value: str, pattern: str, escape: str = "\\") -> str:
    return f"{value} LIKE {pattern}" + ("" if escape == "\\" else f" ESCAPE '{escape}'")


@function("like", display=_like_name)
def _like(value: Expr, pattern: Expr, escape: Expr = _BACKSLASH) -> Expr:
    value, pattern = ensure(value, _TEXT), ensure(pattern, _TEXT)
    character, written = _constant(escape), _constant(pattern)
    if not isinstance(character, str) or len(character) != 1:
        raise AnalysisException("ESCAPE takes one constant character.", "INVALID_ESCAPE_CHAR")
    if written is not None and character not in written:
        return call("like", "({0} LIKE {1})", _BOOLEAN, value, pattern)
    if not character.isascii():
        raise unsupported("an ESCAPE character outside ASCII")
    if written is not None:
        _checked_like_pattern(written, character)
    else:
        unescaped = ("NOT contains({0}, {1})", "{0}")
        pattern = per_row(
            _checked_like_pattern, _TEXT, pattern, escape, raises=True, shortcut=unescaped
        )
    return call("like", "like_escape({0}, {1}, {2})", _BOOLEAN, value, pattern, escape)


@function("ilike", display=lambda value, pattern, escape=None: f"ilike({value}, {pattern})")
def _ilike(value: Expr, pattern: Expr, escape: Expr = _BACKSLASH) -> Expr:
    return _like(apply("lower", value), apply("lower", pattern), escape)


def _for_re2(pattern: Expr, *, repeatedly: bool = False) -> Regex | None:
    """The translation of a constant pattern that RE2 can run."""
    if _constant(pattern) is None or (regex := translate(_constant(pattern))).re2 is None:
        return None
    # Each engine has its own way to go on from an empty match.
    return None if repeatedly and regex.can_match_nothing else regex


def _in_re2(exact: Call, regex: Regex, template: str, *constants: Expr) -> Expr:
    """`exact`, a call of Python, as a `template` over the text, the pattern and `constants`."""
    text = exact.arguments[0]
    arguments = [text, Literal(regex.re2, _TEXT), *constants]
    if not regex.re2_exceptions:
        return call(exact.name, template, exact.type, *arguments)
    first, needed = len(arguments), exact.needs[0]
    rest = placeholders(len(exact.arguments) - 1, first=first + 1)
    template = (
        f"CASE WHEN regexp_matches({{0}}, {{{first}}}) THEN {needed.name}({{0}}, {rest})"
        f" ELSE {template} END"
    )
    arguments += [Literal(regex.re2_exceptions, _TEXT), *exact.arguments[1:]]
    return replace(exact, arguments=tuple(arguments), template=template, raises=False)


def _matches(text: str, pattern: str) -> Iterator[re.Match[str]]:
    # Not `finditer`, which after an empty match tries for a longer one at the same place.
    search, position = translate(pattern).python.search, 0
    while position <= len(text) and (found := search(text, position)):
        yield found
        position = found.end() + (found.end() == found.start())


def _regex_finds(text: str, pattern: str) -> bool:
    return translate(pattern).python.search(text) is not None


@function("rlike", display=with_defaults("RLIKE"))
@function("regexp", display=with_defaults("REGEXP"))
@function("regexp_like", display=with_defaults("REGEXP_LIKE"))
def _rlike(text: Expr, pattern: Expr) -> Expr:
    text, pattern = ensure(text, _TEXT), ensure(pattern, _TEXT)
    exact = per_row(_regex_finds, _BOOLEAN, text, pattern, raises=True)
    regex = _for_re2(pattern)
    return _in_re2(exact, regex, "regexp_matches({0}, {1})") if regex else exact


def _group(found: re.Match[str], index: int) -> str:
    if not 0 <= index <= found.re.groups:
        raise SparkRuntimeException(
            f"The pattern has groups 0 to {found.re.groups}, and no group {index}.",
            "INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX",
        )
    return found[index] or ""


def _regex_extract(text: str, pattern: str, index: int) -> str:
    found = translate(pattern).python.search(text)
    return _group(found, index) if found else ""


def _regex_extract_all(text: str, pattern: str, index: int) -> list[str]:
    return [_group(found, index) for found in _matches(text, pattern)]


def _has_group(regex: Regex, index: object) -> bool:
    return index in _RE2_GROUPS[: regex.python.groups + 1]


@function("regexp_extract", display=with_defaults("regexp_extract", None, None, 1))
def _regexp_extract(text: Expr, pattern: Expr, index: Expr = _ONE) -> Expr:
    text, pattern, index = ensure(text, _TEXT), ensure(pattern, _TEXT), ensure(index, _INT)
    exact = per_row(_regex_extract, _TEXT, text, pattern, index, raises=True)
    if (regex := _for_re2(pattern)) and _has_group(regex, _constant(index)):
        return _in_re2(exact, regex, "regexp_extract({0}, {1}, {2})", index)
    return exact


@function("regexp_extract_all", display=with_defaults("regexp_extract_all", None, None, 1))
def _regexp_extract_all(text: Expr, pattern: Expr, index: Expr = _ONE) -> Expr:
    text, pattern, index = ensure(text, _TEXT), ensure(pattern, _TEXT), ensure(index, _INT)
    exact = per_row(_regex_extract_all, T.ArrayType(_TEXT), text, pattern, index, raises=True)
    if (regex := _for_re2(pattern, repeatedly=True)) and _has_group(regex, _constant(index)):
        # A group that took no part in a match is null for DuckDB, and empty for Spark.
        groups = "list_transform(regexp_extract_all({0}, {1}, {2}), lambda hit: coalesce(hit, ''))"
        return _in_re2(exact, regex, groups, index)
    return exact


@lru_cache(maxsize=1024)
def _replacement_parts(replacement: str, pattern: str) -> tuple[str | int, ...] | None:
    """Java's replacement as text and group numbers, or None if it is malformed."""
    regex = translate(pattern).python
    # A number takes as many digits as still name a group.
    numbers = "|".join(map(str, range(regex.groups, -1, -1)))
    token = rf"(?s)\$(0*(?:{numbers}))|\$\{{(\w+)\}}|\\(.)|([^\\$]+)|."
    parts: list[str | int] = []
    for number, name, escaped, plain in re.findall(token, replacement):
        if number or name in regex.groupindex:
            parts.append(int(number) if number else regex.groupindex[name])
        elif escaped or plain:
            parts.append(escaped or plain)
        else:
            return None
    return tuple(parts)


def _regex_replace(text: str, pattern: str, replacement: str, position: int) -> str:
    if position > max(len(text), 1):
        return text
    pieces, rest, done = [text[: position - 1]], text[position - 1 :], 0
    for found in _matches(rest, pattern):
        if (parts := _replacement_parts(replacement, pattern)) is None:
            raise SparkRuntimeException(
                f"In the replacement {replacement!r}, `$` must name a group of the pattern, "
                "and a backslash must escape a character.",
                "INVALID_REGEXP_REPLACE",
            )
        pieces.append(rest[done : found.start()])
        pieces += [part if isinstance(part, str) else _group(found, part) for part in parts]
        done = found.end()
    return "".join(pieces) + rest[done:]


@function("regexp_replace", display=with_defaults("regexp_replace", None, None, None, 1))
def _regexp_replace(text: Expr, pattern: Expr, replacement: Expr, position: Expr = _ONE) -> Expr:
    text, pattern, replacement = (ensure(one, _TEXT) for one in (text, pattern, replacement))
    if not isinstance(position, Literal):
        raise mismatch("the position must be a constant.", "NON_FOLDABLE_INPUT")
    if isinstance(position.value, int) and position.value < 1:
        raise mismatch("the position counts from 1.", "VALUE_OUT_OF_RANGE")
    arguments = text, pattern, replacement, ensure(position, _INT)
    exact = per_row(_regex_replace, _TEXT, *arguments, raises=True)
    regex = _for_re2(pattern, repeatedly=True)
    if not regex or position != _ONE or _constant(replacement) is None:
        return exact
    parts = _replacement_parts(_constant(replacement), _constant(pattern))
    if parts is None or not all(isinstance(one, str) or one in _RE2_GROUPS for one in parts):
        return exact
    rewrite = (one.replace("\\", r"\\") if isinstance(one, str) else f"\\{one}" for one in parts)
    template = "regexp_replace({0}, {1}, {2}, 'g')"
    return _in_re2(exact, regex, template, Literal("".join(rewrite), _TEXT))


def _regex_split(text: str, pattern: str, limit: int) -> list[str]:
    pieces: list[str] = []
    done = 0
    for found in _matches(text, pattern):
        # Only the empty pattern, which means "into characters", leaves no empty last piece.
        if len(pieces) + 1 == limit or (not pattern and found.end() == len(text)):
            break
        if found.end():
            pieces.append(text[done : found.start()])
            done = found.end()
    return [*pieces, text[done:]]


@function("split", display=with_defaults("split", None, None, -1))
def _split(text: Expr, pattern: Expr, limit: Expr = _NO_LIMIT) -> Expr:
    text, pattern, limit = ensure(text, _TEXT), ensure(pattern, _TEXT), ensure(limit, _INT)
    pieces = T.ArrayType(_TEXT, containsNull=False)
    exact = per_row(_regex_split, pieces, text, pattern, limit, raises=True)
    regex = _for_re2(pattern, repeatedly=True)
    # DuckDB searches each remainder as a text of its own, which moves the anchors.
    if not regex or regex.has_anchors or _constant(limit) is None or _constant(limit) > 0:
        return exact
    if _PLAIN_TEXT.fullmatch(_constant(pattern)):
        separator = Literal(re.sub(r"(?s)\\(.)", r"\1", _constant(pattern)), _TEXT)
        return call("split", "string_split({0}, {1})", pieces, text, separator)
    return _in_re2(exact, regex, "regexp_split_to_array({0}, {1})")
