"""Functions of regular expressions.

One runs in DuckDB where RE2 is sure to agree with Java, and otherwise in Python.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import SparkRuntimeException
from rayrdd_dataframe.expressions import Call, Expr, Literal, call
from rayrdd_dataframe.functions.coercion import ensure, mismatch
from rayrdd_dataframe.functions.display import with_defaults
from rayrdd_dataframe.functions.java_regex import Regex, translate
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.registry import function
from rayrdd_dataframe.functions.text_arguments import (
    BOOLEAN,
    INT,
    ONE,
    TEXT,
    constant_or_null,
    known,
    texts,
)
from rayrdd_dataframe.logic import placeholders

_WHOLE_MATCH, _NO_LIMIT = Literal(0, INT), Literal(-1, INT)
_RE2_GROUPS = range(10)
#: For the usual patterns of the gaps between words, whatever else than one space they match.
_BLANKS_BUT_LONE_SPACES = {r"\s": r"[\t-\r]", r"\s+": r"[\t-\r]|  ", " +": "  "}
_PLAIN_TEXT = re.compile(r"(?:[^\\\[(){.*+?^$|]|\\[^a-zA-Z0-9])+")


def _for_re2(pattern: Expr, *, repeatedly: bool = False) -> Regex | None:
    """The translation of a constant pattern that RE2 can run."""
    if (written := known(pattern)) is None:
        return None
    try:
        regex = translate(written)
    except SparkRuntimeException:  # It is an error only for the rows that reach it.
        return None
    if regex.re2 is None:
        return None
    # Each engine has its own way to go on from an empty match.
    return None if repeatedly and regex.can_match_nothing else regex


def _in_re2(exact: Call, regex: Regex, template: str, *constants: Expr) -> Expr:
    """`exact`, a call of Python, as a `template` over the text, the pattern and `constants`."""
    text = exact.arguments[0]
    arguments = [text, Literal(regex.re2, TEXT), *constants]
    if not regex.re2_exceptions:
        return call(exact.name, template, exact.type, *arguments, nullable=exact.nullable)
    first, needed = len(arguments), exact.needs[0]
    rest = placeholders(len(exact.arguments) - 1, first=first + 1)
    template = (
        f"CASE WHEN regexp_matches({{0}}, {{{first}}}) THEN {needed.name}({{0}}, {rest})"
        f" ELSE {template} END"
    )
    arguments += [Literal(regex.re2_exceptions, TEXT), *exact.arguments[1:]]
    return replace(exact, arguments=tuple(arguments), template=template, raises=False)


def _regex_finds(text: str, pattern: str) -> bool:
    return translate(pattern).python.search(text) is not None


@function("rlike", display=with_defaults("RLIKE"))
@function("regexp", display=with_defaults("REGEXP"))
@function("regexp_like", display=with_defaults("REGEXP_LIKE"))
def _rlike(text: Expr, pattern: Expr) -> Expr:
    text, pattern = texts(text, pattern)
    exact = per_row(_regex_finds, BOOLEAN, text, pattern, raises=True)
    regex = _for_re2(pattern)
    return _in_re2(exact, regex, "regexp_matches({0}, {1})") if regex else exact


def _regex_position(text: str, pattern: str, group: int) -> int:
    """Spark gives the position of the whole match, whichever group is asked for."""
    found = translate(pattern).python.search(text)
    return found.start() + 1 if found else 0


@function("regexp_instr", display=with_defaults("regexp_instr", None, None, 0))
def _regexp_instr(text: Expr, pattern: Expr, index: Expr = _WHOLE_MATCH) -> Expr:
    return per_row(_regex_position, INT, *texts(text, pattern), ensure(index, INT), raises=True)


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
    return [_group(found, index) for found in translate(pattern).matches(text)]


def _has_group(regex: Regex, index: Expr) -> bool:
    return known(index) in _RE2_GROUPS[: regex.groups + 1]


@function("regexp_extract", display=with_defaults("regexp_extract", None, None, 1))
def _regexp_extract(text: Expr, pattern: Expr, index: Expr = ONE) -> Expr:
    text, pattern, index = *texts(text, pattern), ensure(index, INT)
    exact = per_row(_regex_extract, TEXT, text, pattern, index, raises=True)
    if (regex := _for_re2(pattern)) and _has_group(regex, index):
        return _in_re2(exact, regex, "regexp_extract({0}, {1}, {2})", index)
    return exact


@function("regexp_extract_all", display=with_defaults("regexp_extract_all", None, None, 1))
def _regexp_extract_all(text: Expr, pattern: Expr, index: Expr = ONE) -> Expr:
    text, pattern, index = *texts(text, pattern), ensure(index, INT)
    exact = per_row(_regex_extract_all, T.ArrayType(TEXT), text, pattern, index, raises=True)
    if (regex := _for_re2(pattern, repeatedly=True)) and _has_group(regex, index):
        # A group that took no part in a match is null for DuckDB, and empty for Spark.
        groups = "list_transform(regexp_extract_all({0}, {1}, {2}), lambda hit: coalesce(hit, ''))"
        return _in_re2(exact, regex, groups, index)
    return exact


@function("regexp_substr")
def _regexp_substr(text: Expr, pattern: Expr) -> Expr:
    found = _regexp_extract(text, pattern, _WHOLE_MATCH)
    return call("regexp_substr", "CASE WHEN {0} <> '' THEN {0} END", TEXT, found, nullable=True)


@function("regexp_count")
def _regexp_count(text: Expr, pattern: Expr) -> Expr:
    found = _regexp_extract_all(text, pattern, _WHOLE_MATCH)
    return call("regexp_count", "len({0})::INTEGER", INT, found)


def _replacement_parts(replacement: str, regex: Regex) -> list[str | int] | None:
    """Java's replacement as text and group numbers, or None if it is malformed."""
    # A number takes as many digits as still name a group.
    numbers = "|".join(map(str, range(regex.groups, -1, -1)))
    token = rf"(?s)\$(0*(?:{numbers}))|\$\{{(\w+)\}}|\\(.)|([^\\$]+)|."
    parts: list[str | int] = []
    for number, name, escaped, plain in re.findall(token, replacement):
        if number or name in regex.names:
            parts.append(int(number) if number else regex.names[name])
        elif escaped or plain:
            parts.append(escaped or plain)
        else:
            return None
    return parts


def _spelled(parts: list[str | int], group: str) -> str:
    return "".join(
        one.replace("\\", r"\\") if isinstance(one, str) else group % one for one in parts
    )


@lru_cache(maxsize=1024)
def _replacer(pattern: str, replacement: str) -> Callable[[str], str]:
    regex = translate(pattern)
    parts = _replacement_parts(replacement, regex)
    if parts is not None and regex.repeats_as_in_python:
        return partial(regex.python.sub, _spelled(parts, r"\g<%d>"))

    def replace_matches(text: str) -> str:
        pieces, done = [], 0
        for found in regex.matches(text):
            if parts is None:
                raise SparkRuntimeException(
                    f"In the replacement {replacement!r}, `$` must name a group of the pattern, "
                    "and a backslash must escape a character.",
                    "INVALID_REGEXP_REPLACE",
                )
            pieces.append(text[done : found.start()])
            pieces += [part if isinstance(part, str) else found[part] or "" for part in parts]
            done = found.end()
        return "".join(pieces) + text[done:]

    return replace_matches


def _regex_replace(text: str, pattern: str, replacement: str, position: int) -> str:
    if position == 1:
        return _replacer(pattern, replacement)(text)
    kept = text[: position - 1]
    return text if kept == text else kept + _replacer(pattern, replacement)(text[len(kept) :])


@function("regexp_replace", display=with_defaults("regexp_replace", None, None, None, 1))
def _regexp_replace(text: Expr, pattern: Expr, replacement: Expr, position: Expr = ONE) -> Expr:
    text, pattern, replacement = texts(text, pattern, replacement)
    start, written = constant_or_null(position, INT, "position"), known(replacement)
    if start is not None and start < 1:
        raise mismatch("the position counts from 1.", "VALUE_OUT_OF_RANGE")
    arguments = text, pattern, replacement, Literal(start, INT)
    exact = per_row(_regex_replace, TEXT, *arguments, raises=True)
    # Where matches are only deleted, it does not matter which empty ones are found.
    regex = _for_re2(pattern, repeatedly=written != "")
    if not regex or start != 1 or written is None:
        return exact
    parts = _replacement_parts(written, regex)
    if parts is None or not all(isinstance(one, str) or one in _RE2_GROUPS for one in parts):
        return exact
    rewrite = Literal(_spelled(parts, r"\%d"), TEXT)
    return _in_re2(exact, regex, "regexp_replace({0}, {1}, {2}, 'g')", rewrite)


def _regex_split(text: str, pattern: str, limit: int) -> list[str]:
    pieces: list[str] = []
    done = 0
    for found in translate(pattern).matches(text):
        start, end = found.span()
        # Only the empty pattern, which means "into characters", leaves no empty last piece.
        if len(pieces) + 1 == limit or (not pattern and end == len(text)):
            break
        if end:
            pieces.append(text[done:start])
            done = end
    return [*pieces, text[done:]]


@function("split", display=with_defaults("split", None, None, -1))
def _split(text: Expr, pattern: Expr, limit: Expr = _NO_LIMIT) -> Expr:
    text, pattern, limit = *texts(text, pattern), ensure(limit, INT)
    pieces = T.ArrayType(TEXT, containsNull=False)
    exact = per_row(_regex_split, pieces, text, pattern, limit, raises=True)
    written, most = known(pattern), known(limit)
    if written is None or most is None:
        return exact
    if not written or _PLAIN_TEXT.fullmatch(written):
        separator = Literal(re.sub(r"(?s)\\(.)", r"\1", written), TEXT)
        # Of the empty text, DuckDB makes no characters, and Spark one empty piece.
        template = (
            "string_split({0}, {1})" if written else "if({0} = '', [''], string_split({0}, {1}))"
        )
        parts = call("split", template, pieces, text, separator)
        rejoined = "list_append({0}[:{2} - 1], array_to_string({0}[{2}:], {1}))"
        limited = f"CASE WHEN len({{0}}) > {{2}} THEN {rejoined} ELSE {{0}} END"
        return call("split", limited, pieces, parts, separator, limit) if most > 0 else parts
    regex = _for_re2(pattern, repeatedly=True)
    # DuckDB searches each remainder as a text of its own, which moves the anchors.
    if not regex or regex.has_anchors or most > 0:
        return exact
    template = "regexp_split_to_array({0}, {1})"
    if unusual := _BLANKS_BUT_LONE_SPACES.get(written):
        # Looking for those once costs a fraction of a search for each word.
        template = f"if(regexp_matches({{0}}, '{unusual}'), {template}, string_split({{0}}, ' '))"
    return _in_re2(exact, regex, template)
