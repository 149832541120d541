"""Writing times by Java's patterns, as an expression.

`time_formatter` defines the answers. DuckDB's `strftime` is many times faster, so it takes the rows
for which it is sure to agree.
"""

import re
from collections.abc import Sequence

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions import legacy_calendar, legacy_formatter
from rayrdd_dataframe.functions.binding import shared
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.functions.civil_time import MINUTE
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.time_formatter import format_offset, format_time
from rayrdd_dataframe.functions.time_patterns import (
    CLOSE,
    OFFSETS,
    OPEN,
    Rules,
    Token,
    tokens,
)
from rayrdd_dataframe.functions.zones import session_zone, to_local

_TEXT, _LONG, _BOOLEAN = T.StringType(), T.LongType(), T.BooleanType()
_DATE, _INSTANT, _CLOCK = T.DateType(), T.TimestampType(), T.TimestampNTZType()

_CODES = {
    **dict.fromkeys(("y", "yyy", "yyyy"), "%Y"),
    "yy": "%y",
    **{one * n: code for one in "ML" for n, code in enumerate(("%-m", "%m", "%b", "%B"), 1)},
    **{"E" * n: "%A" if n == 4 else "%a" for n in (1, 2, 3, 4)},
    **{one: f"%-{code}" for one, code in zip("dDHhms", "djHIMS")},
    **{one * 2: f"%{code}" for one, code in zip("dHhms", "dHIMS")},
    "DDD": "%j",
    "a": "%p",
    **{"S" * n: "%f" + "0" * (n - 6) for n in (6, 7, 8, 9)},
    "SSS": "%g",
}
#: SQL over the wall clock, for letters that `strftime` has no code for.
_PIECES = {
    **{"S" * n: f"left(strftime({{0}}, '%f'), {n})" for n in (1, 2, 4, 5)},
    "Q": "quarter({0})::VARCHAR",
    "QQ": "('0' || quarter({0}))",
    "QQQ": "('Q' || quarter({0}))",
}
#: The runs that the legacy rules write in the same way, from 1900 on.
_WRITTEN_ALIKE = re.compile("|yyyy|yy|M{1,4}|E{1,4}|D|DDD|dd?|HH?|hh?|mm?|ss?|a|XXX?|Z")


def write(time: Expr, pattern: Expr, rules: Rules) -> Expr:
    """A date or an instant as text, by the session's clock."""
    zone = Literal(session_zone().name, _TEXT)

    def in_python(value: Expr) -> Expr:
        micros = call("micros", "epoch_us({0})", _LONG, cast(value, _INSTANT))
        if rules is Rules.CURRENT:
            return per_row(format_time, _TEXT, micros, pattern, zone, raises=True)
        in_file = Literal(rules is Rules.LEGACY_FILES, _BOOLEAN)
        arguments = micros, pattern, zone, in_file
        return per_row(legacy_formatter.format_time, _TEXT, *arguments, raises=True)

    if not isinstance(pattern, Literal):
        return in_python(time)
    parts = list(map(_fixed, _parts(pattern.value, rules)))
    if not parts or not all(map(_is_written_natively, parts)):
        return in_python(time)
    if time.type == _DATE and not all(one.letters[:1] in "yMLEdDQ" for one in parts):
        time = cast(time, _INSTANT)
    # `strftime` pads a year to four digits, and gives it no sign.
    least = "1000" if {"y", "yyy"} & {one.letters for one in parts} else "0001"
    least = least if rules is Rules.CURRENT else "1900"
    bounds = f"{{0}} < DATE '{least}-01-01' OR {{0}} >= DATE '10000-01-01'"

    def written(value: Expr, clock: Expr) -> Expr:
        is_distant = call("is_distant", f"({bounds})", _BOOLEAN, clock)
        return logic.case([(is_distant, in_python(value))], _strftime(parts, value, clock))

    if time.type == _DATE or session_zone().offset == 0:
        return shared(written, time, time)
    return shared(lambda instant: shared(written, instant, to_local(instant)), time)


def _parts(pattern: str, rules: Rules) -> list[Token]:
    """There are none if the legacy rules give one of them another meaning."""
    if rules is Rules.CURRENT:
        return [one for one in tokens(pattern) if one not in (OPEN, CLOSE)]
    parts = legacy_calendar.tokens(pattern)
    runs = (one.letters for one in parts if one.letters != "SSS" or pattern.count("S") != 3)
    return parts if all(map(_WRITTEN_ALIKE.fullmatch, runs)) else []


def _fixed(token: Token) -> Token:
    """A part that says the same of every instant in the session's zone, as plain text."""
    zone = session_zone()
    if token.letters in OFFSETS and zone.offset is not None:
        return Token(format_offset(zone.offset, OFFSETS[token.text]), is_plain=True)
    if token.letters == "VV" or (token.letters[:1] == "z" and zone.offset is not None):
        return Token(format_time(0, token.text, zone.name), is_plain=True)
    return token


def _is_written_natively(token: Token) -> bool:
    if style := OFFSETS.get(token.letters):
        return style.most == 2
    return token.is_plain or token.text in _CODES or token.text in _PIECES


def _strftime(parts: Sequence[Token], instant: Expr, clock: Expr) -> Expr:
    pieces: list[Expr] = []
    codes = ""
    for token in [*parts, None]:
        if token and (token.is_plain or token.text in _CODES):
            codes += token.text.replace("%", "%%") if token.is_plain else _CODES[token.text]
            continue
        if codes:
            pieces.append(
                call("strftime", "strftime({0}, {1})", _TEXT, clock, Literal(codes, _TEXT))
            )
            codes = ""
        if token and token.text in OFFSETS:
            pieces.append(_written_offset(token.text, instant, clock))
        elif token:
            pieces.append(call("date_format", _PIECES[token.text], _TEXT, clock))
    return call("date_format", f"({logic.placeholders(len(pieces), ' || ')})", _TEXT, *pieces)


def _written_offset(letters: str, instant: Expr, clock: Expr) -> Expr:
    style = OFFSETS[letters]
    minutes = call(
        "offset", f"((epoch_us({{0}}) - epoch_us({{1}})) // {MINUTE})", _LONG, clock, instant
    )
    size = f"make_timestamp(abs({{0}}) * {MINUTE})"
    digits = f"strftime({size}, '%H{style.separator}%M')"
    if style.least == 1:
        digits = f"if({{0}} % 60 = 0, strftime({size}, '%H'), {digits})"
    template = f"if({{0}} = 0, '{style.zero}', if({{0}} < 0, '-', '+') || {digits})"
    return call("offset", template, _TEXT, minutes)
