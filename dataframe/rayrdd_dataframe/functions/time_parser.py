"""Reading a time by one of Java's patterns, in Python and in English.

Java never goes back on what a part of a pattern has read, which is what atomic groups do.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rayrdd_dataframe.errors import ArithmeticException, unsupported
from rayrdd_dataframe.functions import zone_ids, zone_names
from rayrdd_dataframe.functions.civil_time import (
    DAY,
    HOUR,
    MINUTE,
    MONTHS,
    SECOND,
    days_since_1970,
    year_and_moment,
)
from rayrdd_dataframe.functions.time_patterns import (
    CLOSE,
    ERAS,
    JULIAN_1970,
    OFFSETS,
    OPEN,
    OffsetStyle,
    Token,
    tokens,
)


class _Reading(NamedTuple):
    field: str
    regex: str
    #: The field's value, from the text that `regex` matched. It raises ValueError if there is none.
    convert: Callable[[str], Any]


_LAST_YEAR = 999_999_999
#: For each letter of a number: its field, and its least and greatest values.
_NUMBERS = {
    **dict.fromkeys("ML", ("month", 1, 12)),
    "d": ("day", 1, 31),
    "D": ("day_of_year", 1, 366),
    "H": ("hour", 0, 23),
    "k": ("hour", 1, 24),
    "K": ("half_day_hour", 0, 11),
    "h": ("half_day_hour", 1, 12),
    "m": ("minute", 0, 59),
    "s": ("second", 0, 59),
}
_ZONE_ID = r"(?:UTC|GMT|UT)?[+-]\d\d:\d\d(?::\d\d)?|[A-Z]\w*(?:/[\w+-]+)*"
_ZONE_NAME = re.compile(r"[A-Z]{3,5}|[A-Z].* Time")


def parse_time(text: str, pattern: str, zone: str = "UTC") -> int | None:
    """The instant that a text names, in microseconds since 1970, or None if it does not fit.

    `zone` holds where the text names none.
    """
    if (found := _parsed(text, pattern)) is None:
        return None
    clock, named = found
    return within_range((named or zone_ids.resolve(zone)).instant(clock))


def parse_clock(text: str, pattern: str) -> int | None:
    """As `parse_time`, but the wall clock as it is written, whatever zone the text names."""
    found = _parsed(text, pattern)
    return None if found is None else within_range(found[0])


def plausible(pattern: str) -> str:
    """A regular expression for DuckDB that matches at least every text that fits."""
    parts = tokens(pattern, for_reading=True)
    brackets = {OPEN: "(?:", CLOSE: ")?"}
    return "(?i)" + "".join(
        brackets.get(one) or (escaped(one.text) if one.is_plain else f"(?:{_reading(one).regex})")
        for one in parts
    )


def escaped(text: str) -> str:
    """Plain text within a regular expression, for Python and for DuckDB."""
    return re.sub(r"[ -/:-@\[-`{-~]", r"\\\g<0>", text)


def digit_counts(token: Token) -> tuple[int, int] | None:
    """How few and how many digits a number takes; None if the token is no number."""
    letter, count = token.letters[:1], len(token.text)
    if letter == "S":
        return 1, count
    if letter == "D" and count > 1:
        return count, 3
    if letter == "g" or (letter == "y" and count != 2):
        return count, 19
    if (letter in _NUMBERS or letter == "y") and count <= 2:
        return count, 2 if count == 2 else 19
    return None


def digits_reserved(token: Token, following: Sequence[Token]) -> int:
    """The digits that a number leaves for the numbers of fixed width that come right after it."""
    reserved = 0
    for one in following if token.letters[:1] != "S" else ():
        if (counts := digit_counts(one)) is None or (one.text[0] == "S" and counts[1] > 1):
            break
        if counts[0] != counts[1]:
            return 0
        reserved += counts[0]
    return reserved


def within_range(micros: int) -> int:
    if abs(micros) >= 2**63 - 1:
        raise ArithmeticException("No timestamp reaches that year.", "ARITHMETIC_OVERFLOW")
    return micros


@functools.lru_cache(maxsize=256)
def _compiled(pattern: str) -> tuple[re.Pattern[str], list[_Reading]]:
    parts = tokens(pattern, for_reading=True)
    regex, readings = "", []
    for position, token in enumerate(parts):
        if token.is_plain:
            regex += escaped(token.text)
        elif token in (OPEN, CLOSE):
            regex += "(?:" if token == OPEN else ")?+"
        else:
            readings.append(_reading(token))
            reserved = digits_reserved(token, parts[position + 1 :]) if digit_counts(token) else 0
            regex += f"(?>({readings[-1].regex})(?=[0-9]{{{reserved}}}))"
    return re.compile(regex, re.IGNORECASE), readings


def _parsed(text: str, pattern: str) -> tuple[int, zone_ids.Zone | None] | None:
    regex, readings = _compiled(pattern)
    if not (found := regex.fullmatch(text)):
        return None
    fields: dict[str, Any] = {}
    try:
        for reading, written in zip(readings, found.groups()):
            if written is not None:
                _settle(fields, reading.field, reading.convert(written))
        clock = _days(fields) * DAY + _time_of_day(fields)
    except ValueError:
        return None
    return clock, fields.get("zone") or fields.get("offset")


def _settle(fields: dict[str, Any], field: str, value: object) -> None:
    if fields.setdefault(field, value) != value:
        raise ValueError(f"The text gives two values for the {field}.")


def _days(fields: dict[str, int]) -> int:
    if "era" in fields and "year" in fields:
        year = _between(fields["year"], 1, _LAST_YEAR)
        fields["year"] = year if fields["era"] else 1 - year
    year = fields.get("year", 1970)
    if "julian_day" in fields:
        days = fields["julian_day"] - JULIAN_1970
    elif "day_of_year" in fields:
        days = days_since_1970(year, 1, 1) + fields["day_of_year"] - 1
        fields["year"] = year
    else:
        return days_since_1970(year, fields.get("month", 1), fields.get("day", 1))
    year, moment = year_and_moment(days * DAY)
    for field, value in ("year", year), ("month", moment.month), ("day", moment.day):
        _settle(fields, field, value)
    return days


def _time_of_day(fields: dict[str, int]) -> int:
    hour = fields.get("hour", fields.get("half_day", 0) * 12 + fields.get("half_day_hour", 0))
    _settle(fields, "half_day", hour // 12)
    _settle(fields, "half_day_hour", hour % 12)
    minute, second = fields.get("minute", 0), fields.get("second", 0)
    return hour * HOUR + minute * MINUTE + second * SECOND + fields.get("nanos", 0) // 1000


def _reading(token: Token) -> _Reading:
    text, letter, count = token.text, token.text[0], len(token.text)
    if counts := digit_counts(token):
        return _number(letter, count, "[0-9]{{{},{}}}".format(*counts))
    if text in OFFSETS:
        return _Reading("offset", _offset_regex(OFFSETS[text]), _offset)
    if letter == "G":
        return _choice("era", ERAS[text], first=0)
    if letter == "a":
        return _choice("half_day", ("AM", "PM"), first=0)
    if letter in "ML":
        return _choice("month", [name[: None if count == 4 else 3] for name in MONTHS], first=1)
    regex = f"[A-Z][A-Z -]*? Time|{_ZONE_ID}" if count == 4 else _ZONE_ID
    return _Reading("zone", regex, functools.partial(_zone, letters=text))


def _number(letter: str, count: int, digits: str) -> _Reading:
    if letter == "S":
        return _Reading("nanos", digits, lambda text: int(text.ljust(9, "0")))
    if letter == "g":
        return _Reading("julian_day", f"-?{digits}", int)
    if letter == "y" and count == 2:
        return _Reading("year", digits, lambda text: 2000 + int(text))
    if letter == "y":
        sign = "[+-]?" if count >= 4 else "-?"
        return _Reading("year", sign + digits, functools.partial(_year, width=count))
    field, least, most = _NUMBERS[letter]
    # Hours that count from 1 end on the one that is otherwise 0.
    cycle = most if letter in "kh" else most + 1
    return _Reading(field, digits, lambda text: _between(int(text), least, most) % cycle)


def _between(value: int, least: int, most: int) -> int:
    if not least <= value <= most:
        raise ValueError(f"{value} is out of range.")
    return value


def _year(text: str, width: int) -> int:
    if text[0] == "-":
        return _between(int(text), -_LAST_YEAR, -1)
    if width >= 4 and (text[0] == "+") != (len(text.lstrip("+")) > width):
        raise ValueError("A year has a plus sign if, and only if, it has more digits than letters.")
    return _between(int(text), 0, _LAST_YEAR)


def _choice(field: str, names: Sequence[str], first: int) -> _Reading:
    lowered = [name.lower() for name in names]
    return _Reading(field, "|".join(names), lambda text: lowered.index(text.lower()) + first)


def _offset_regex(style: OffsetStyle) -> str:
    part = f"(?:{style.separator}[0-5][0-9]){{{style.least - 1},{style.most - 1}}}"
    if style.prefix:
        return f"{style.prefix}(?:[+-][0-9]{{{style.least},2}}{part})?"
    return f"{escaped(style.zero)}|[+-][0-9][0-9]{part}"


def _offset(text: str) -> zone_ids.Zone:
    if not (zone := zone_ids.find(text.upper())):
        raise ValueError(f"{text} is too large an offset.")
    return zone_ids.resolve(zone.portable)


@functools.lru_cache(maxsize=1024)
def _zone(text: str, letters: str) -> zone_ids.Zone:
    by_name = letters != "VV"
    named = zone_names.zone_called(text, is_long=len(letters) == 4) if by_name else None
    if zone := named or zone_names.zone_with_id(text):
        return zone
    if by_name and _ZONE_NAME.fullmatch(text):
        raise unsupported(f"reading the zone name {text}", "Replace it by an offset or a region.")
    raise ValueError(f"{text} is not a time zone.")
