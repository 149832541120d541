"""Java's date patterns, as SQL that writes or reads them in English, the way Spark has them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import IllegalArgumentException, unsupported
from rayrdd_dataframe.expressions import Expr, Literal, call
from rayrdd_dataframe.functions.zones import from_local, to_local

_TEXT = T.StringType()
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)


@dataclass(frozen=True)
class _Token:
    """A run of one pattern letter, a bracket, or plain text."""

    text: str
    is_plain: bool = False


def _tokens(pattern: str) -> Iterator[_Token]:
    for found in re.finditer(r"(?s)([a-zA-Z])\1*|'((?:[^']|'')*)'|.", pattern):
        if found[2] is not None:
            yield _Token(found[2].replace("''", "'") or "'", is_plain=True)
        elif found[0] in "'{}#":
            raise IllegalArgumentException(
                f"The date pattern {pattern!r} has a stray `{found[0]}`.",
                "INVALID_DATETIME_PATTERN.WITH_SUGGESTION",
            )
        else:
            yield _Token(found[0], is_plain=not found[1] and found[0] not in "[]")


def _digits(number: str, width: int) -> str:
    return f"({number})::VARCHAR" if width == 1 else f"printf('%0{width}d', {number})"


def _year(width: int) -> str:
    # From four letters on, a year that needs more digits gets a plus sign.
    plus = f"WHEN year({{0}}) >= {10**width} THEN '+'" if width >= 4 else ""
    sign = f"CASE WHEN year({{0}}) < 0 THEN '-' {plus} ELSE '' END"
    return f"{sign} || {_digits('abs(year({0}))', width)}"


_STRFTIME = {
    "M": "%-m",
    "MM": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "L": "%-m",
    "LL": "%m",
    "LLL": "%b",
    "LLLL": "%B",
    "d": "%-d",
    "dd": "%d",
    "D": "%-j",
    "DDD": "%j",
    "E": "%a",
    "EE": "%a",
    "EEE": "%a",
    "EEEE": "%A",
    "a": "%p",
    "SSS": "%g",
    "H": "%-H",
    "HH": "%H",
    "h": "%-I",
    "hh": "%I",
    "m": "%-M",
    "mm": "%M",
    "s": "%-S",
    "ss": "%S",
}
#: SQL over the wall clock, `{0}`.
_WRITTEN = {
    **{"y" * n: _year(n) for n in (1, 3, 4, 5, 6)},
    "yy": _digits("abs(year({0})) % 100", 2),
    "DD": _digits("dayofyear({0})", 2),
    **{"k" * n: _digits("(hour({0}) + 23) % 24 + 1", n) for n in (1, 2)},
    **{"K" * n: _digits("hour({0}) % 12", n) for n in (1, 2)},
    **{"S" * n: f"rpad(strftime({{0}}, '%f'), {n}, '0')" for n in range(1, 10)},
    **{letter * n: _digits("quarter({0})", n) for letter in "Qq" for n in (1, 2)},
    "QQQ": "'Q' || quarter({0})",
    "QQQQ": "['1st', '2nd', '3rd', '4th'][quarter({0})] || ' quarter'",
    **{letters: f"strftime({{0}}, '{code}')" for letters, code in _STRFTIME.items()},
}
#: How an offset looks: the text for zero, the separator, and whether zero minutes are left out.
_OFFSETS = {
    "X": ("Z", "", True),
    "XX": ("Z", "", False),
    "XXX": ("Z", ":", False),
    "x": ("+00", "", True),
    "xx": ("+0000", "", False),
    "xxx": ("+00:00", ":", False),
    **{"Z" * n: ("+0000", "", False) for n in (1, 2, 3)},
}


def _written_offset(instant: Expr, letters: str) -> Expr:
    zero, separator, is_short = _OFFSETS[letters]
    template = "((epoch_us({0}) - epoch_us({1})) // 60000000)"
    minutes = call("offset", template, T.LongType(), to_local(instant), instant)
    rest = f"'{separator}' || {_digits('abs({0}) % 60', 2)}"
    rest = f"if({{0}} % 60 = 0, '', {rest})" if is_short else rest
    signed = f"if({{0}} < 0, '-', '+') || {_digits('abs({0}) // 60', 2)} || {rest}"
    return call("offset", f"if({{0}} = 0, '{zero}', {signed})", _TEXT, minutes)


def write(instant: Expr, pattern: str) -> Expr:
    """The instant as text, by the session's clock."""
    arguments, pieces = [to_local(instant)], []
    for token in _tokens(pattern):
        if token.is_plain or token.text in _OFFSETS:
            pieces.append(f"{{{len(arguments)}}}")
            plain = Literal(token.text, _TEXT)
            arguments.append(plain if token.is_plain else _written_offset(instant, token.text))
        elif token.text in _WRITTEN:
            pieces.append(_WRITTEN[token.text])
        elif token.text not in "[]":
            raise unsupported(f"`{token.text}` in the date pattern {pattern!r}")
    joined = f"concat({', '.join(pieces)})" if pieces else "''"
    return call("date_format", f"CASE WHEN {{0}} IS NOT NULL THEN {joined} END", _TEXT, *arguments)


@dataclass(frozen=True)
class _Reading:
    """How a run of letters is read: `value` is SQL over the text, `@`, that `regex` matched."""

    field: str
    regex: str
    value: str = "TRY_CAST(@ AS INTEGER)"
    is_number: bool = True
    varies_in_width: bool = False


def _number_readings(letter: str, field: str, value: str = _Reading.value) -> dict[str, _Reading]:
    return {
        letter: _Reading(field, r"\d{1,19}", value, varies_in_width=True),
        letter * 2: _Reading(field, r"\d\d", value),
    }


def _clock_hour(last: int) -> str:
    """An hour that counts from 1 to `last`, as one that counts from 0."""
    return f"CASE WHEN {_Reading.value} BETWEEN 1 AND {last} THEN {_Reading.value} % {last} END"


def _month_reading(length: int | None) -> _Reading:
    names = [name[:length] for name in _MONTHS]
    return _Reading("month", "|".join(names), f"list_position({names}, lower(@))", is_number=False)


def _offset_reading(zero: str, separator: str, is_short: bool) -> _Reading:
    minutes = rf"(?:{separator}[0-5]\d)" + "?" * is_short
    size = "TRY_CAST(@[2:3] AS INTEGER) * 60 + if(length(@) > 3, TRY_CAST(@[-2:] AS INTEGER), 0)"
    value = f"CASE @[1] WHEN '+' THEN {size} WHEN '-' THEN -({size}) ELSE 0 END"
    return _Reading("zone", rf"[+-]\d\d{minutes}" + "|Z" * (zero == "Z"), value, is_number=False)


_READINGS = {
    "y": _Reading("year", r"-?\d{1,19}", varies_in_width=True),
    "yy": _Reading("year", r"\d\d", f"2000 + {_Reading.value}"),
    "yyy": _Reading("year", r"-?\d{3,19}", varies_in_width=True),
    "yyyy": _Reading("year", r"\d{4}|-\d{4,19}|\+\d{5,19}", varies_in_width=True),
    **_number_readings("M", "month"),
    **_number_readings("L", "month"),
    **{letter * 3: _month_reading(3) for letter in "ML"},
    **{letter * 4: _month_reading(None) for letter in "ML"},
    **_number_readings("d", "day"),
    "D": _Reading("day_of_year", r"\d{1,19}", varies_in_width=True),
    "DD": _Reading("day_of_year", r"\d{2,3}", varies_in_width=True),
    "DDD": _Reading("day_of_year", r"\d{3}"),
    **_number_readings("H", "hour"),
    **_number_readings("k", "hour", _clock_hour(24)),
    **_number_readings("K", "half_day_hour"),
    **_number_readings("h", "half_day_hour", _clock_hour(12)),
    "a": _Reading("half_day", "am|pm", "(lower(@) = 'pm')::INTEGER", is_number=False),
    **_number_readings("m", "minute"),
    **_number_readings("s", "second"),
    **{
        "S" * n: _Reading(
            "micros", rf"\d{{1,{n}}}", "TRY_CAST(rpad(@, 6, '0') AS INTEGER)", varies_in_width=n > 1
        )
        for n in range(1, 10)
    },
    **{letters: _offset_reading(*style) for letters, style in _OFFSETS.items()},
}
_LAST_YEAR = 290_000  # About as far as 64 bits of microseconds reach.
_DEFAULTS = {"year": "1970", "month": "1", "day": "1", "day_of_year": "1"}
# Java checks such fields against each other.
_OVERLAPPING = ({"day_of_year", "month"}, {"day_of_year", "day"}, {"hour", "half_day_hour"})


def _layout(pattern: str) -> tuple[str, dict[str, str]]:
    """A regular expression for the whole text, and SQL for the field that each group holds."""
    regex, values, depth, in_varying_number = "", dict[str, str](), 0, False
    for token in _tokens(pattern):
        reading = None if token.is_plain else _READINGS.get(token.text)
        if token.is_plain:
            regex += "".join(rf"\x{{{ord(character):x}}}" for character in token.text)
        elif token.text == "[" or (token.text == "]" and depth):
            regex += "(?:" if token.text == "[" else ")?"
            depth += 1 if token.text == "[" else -1
        elif reading is None or reading.field in values:
            raise unsupported(f"reading `{token.text}` in the date pattern {pattern!r}")
        elif in_varying_number and reading.varies_in_width:
            # Java would give all the digits to the first, and then fail.
            raise unsupported(f"adjacent numbers of no fixed width in the date pattern {pattern!r}")
        else:
            regex += f"({reading.regex})"
            value = reading.value.replace("@", f"(hit._{reading.field})")
            default = _DEFAULTS.get(reading.field, "0")
            optional = f"if(hit._{reading.field} = '', {default}, {value})"
            values[reading.field] = optional if depth else f"({value})"
        in_varying_number = bool(
            reading and reading.is_number and (in_varying_number or reading.varies_in_width)
        )
    if any(fields <= values.keys() for fields in _OVERLAPPING):
        raise unsupported(f"fields that overlap in the date pattern {pattern!r}")
    return rf"(?i)^({regex}{')?' * depth})\z", values


def _assembled(values: dict[str, str]) -> str:
    """SQL for the timestamp that the fields make, less any offset; null if there is none.

    Ranges are checked beforehand because TRY, once a row fails, is a hundred times slower.
    """

    def field(name: str) -> str:
        return f"_{name}" if name in values else _DEFAULTS.get(name, "0")

    year, month, half_day = field("year"), field("month"), field("half_day")
    hour = "_hour" if "hour" in values else f"({half_day}::BIGINT * 12 + {field('half_day_hour')})"
    checks = [f"abs({year}::BIGINT) <= {_LAST_YEAR}", f"{month} BETWEEN 1 AND 12", f"{hour} < 24"]
    checks += [f"{field('minute')} < 60", f"{field('second')} < 60"]
    checks += [f"{field('half_day_hour')} < 12", f"abs({field('zone')}) <= 18 * 60"]
    if "half_day" in values:
        checks.append(f"(hit._half_day = '' OR {hour} // 12 = _half_day)")
    day, last = field("day"), f"day(last_day(make_date({year}, {month}, 1)))"
    if "day_of_year" in values:
        day, last = "_day_of_year", f"dayofyear(make_date({year}, 12, 31))"
    minutes = f"(({day} - 1) * 24 + {hour}) * 60 + {field('minute')} - {field('zone')}"
    micros = f"(({minutes})::BIGINT * 60 + {field('second')}) * 1000000 + {field('micros')}"
    stamp = f"make_timestamp(epoch_us(make_date({year}, {month}, 1)) + {micros})"
    stamp = f"CASE WHEN {day} BETWEEN 1 AND {last} THEN {stamp} END"
    stamp = f"CASE WHEN {' AND '.join(checks)} THEN {stamp} END"
    names = ", ".join(map(field, values))
    return f"invoke(lambda {names}: {stamp}, {', '.join(values.values())})" if values else stamp


def read(text: Expr, pattern: str) -> Expr:
    """The instant that the text names, or null where it does not fit the pattern.

    Not `strptime`, which skips spaces, takes `1` for `01`, and starts two-digit years at 1969.
    """
    regex, values = _layout(pattern)
    hit = f"regexp_extract({{0}}, {{1}}, {['whole', *(f'_{field}' for field in values)]})"

    def stamp(kind: T.DataType, condition: str) -> Expr:
        body = f"CASE WHEN hit.whole <> '' AND {condition} THEN {_assembled(values)} END"
        template = f"invoke(lambda hit: {body}, {hit})"
        return call("to_timestamp", template, kind, text, Literal(regex, _TEXT), nullable=True)

    if "zone" not in values:
        return from_local(stamp(T.TimestampNTZType(), "true"))
    without_offset = from_local(stamp(T.TimestampNTZType(), "hit._zone = ''"))
    return logic.coalesce(stamp(T.TimestampType(), "hit._zone <> ''"), without_offset)
