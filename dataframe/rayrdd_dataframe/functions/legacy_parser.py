"""Reading a time under the legacy rules, in Python and in English.

A number may have any count of digits, unless another follows it at once, and whatever comes after
the pattern's end is ignored. Functions refuse a field that is out of range. Files let it run on
into the next, as Spark's do.
"""

import functools
import re
from datetime import UTC, datetime
from typing import Any

from rayrdd_dataframe.functions import legacy_calendar as calendar
from rayrdd_dataframe.functions import zone_ids
from rayrdd_dataframe.functions.civil_time import (
    DAY,
    HOUR,
    MINUTE,
    MONTHS,
    SECOND,
    WEEKDAYS,
    year_and_moment,
)
from rayrdd_dataframe.functions.time_parser import within_range
from rayrdd_dataframe.functions.time_patterns import Token

#: A year of two digits is at most this far ahead.
YEARS_AHEAD = 20
_NAMES = {"M": MONTHS, "E": WEEKDAYS, "a": ("AM", "PM")}
_RANGES = {"H": (0, 23), "k": (1, 24), "K": (0, 11), "h": (1, 12)}
_RANGES |= {"m": (0, 59), "s": (0, 59), "S": (0, 999)}
_LARGEST_NUMBER = 2**31 - 1
_NUMBER = re.compile(r"[ \t]*(-?\d+(?:E-?\d{1,2})?)")
_NUMBER_IN_FILE = re.compile(r"(\d+)")
_BLANKS = re.compile(r"\s*")
_ISO_OFFSETS = {"X": "()", "XX": "([0-5][0-9])", "XXX": ":([0-5][0-9])"}
_ZONE = re.compile(
    r"([+-])([01]\d|2[0-3])([0-5]\d)|GMT([+-])([01]?\d|2[0-3]):([0-5]\d)|GMT(?![+-])|UTC",
    re.ASCII | re.IGNORECASE,
)


@functools.lru_cache(maxsize=256)
def readable(pattern: str) -> list[Token]:
    """The parts of a pattern, or an error if it is not one of the ordinary ones."""
    parts = calendar.tokens(pattern)
    letters = {one.letters[:1] for one in parts}
    is_mixed = (
        len(letters & set("HkKh")) > 1
        or ("D" in letters and letters & set("MLd"))
        or ("E" in letters and not letters & set("dD"))
    )
    if is_mixed or letters & set("GYwWFu"):
        raise calendar.refusal(f"reading by the date pattern {pattern!r}")
    return parts


def is_number(token: Token) -> bool:
    letter = token.letters[:1]
    return letter in _RANGES or letter in set("ydD") or token.letters in ("M", "MM", "L", "LL")


def parse_time(text: str, pattern: str, zone: str, in_file: bool) -> int | None:
    """The instant that a text names, in microseconds since 1970, or None if it does not fit."""
    try:
        fields = _fields(text, readable(pattern), in_file)
        if "S" in fields:
            fields["S"] = _micros(fields["S"], pattern, in_file)
        clock = _clock(fields, in_file)
        if fields.get("is_short_year"):
            clock = _within_a_century(clock, fields, in_file)
        return within_range(_instant(clock, fields.get("offset"), zone_ids.resolve(zone), in_file))
    except ValueError:
        return None


def _fields(text: str, parts: list[Token], in_file: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    at = 0
    for token, following in zip(parts, [*parts[1:], None]):
        letter, count = token.text[0].replace("L", "M"), len(token.text)
        if token.is_plain:
            if not text.startswith(token.text, at):
                raise ValueError(f"{token.text!r} is missing.")
            at += count
        elif is_number(token):
            is_fixed = following is not None and is_number(following)
            digits, at = _number(text, at, count if is_fixed else None, in_file)
            value = int(float(digits)) if "E" in digits else int(digits)
            if abs(value) > _LARGEST_NUMBER:
                raise calendar.refusal("reading a date with a number beyond 2**31")
            least, most = _RANGES.get(letter, (value, value))
            if not in_file and not least <= value <= most:
                raise ValueError(f"{value} is out of range.")
            fields[letter] = 0 if letter in "kh" and value == most else value
            if letter == "y":
                is_short = value < 100 if in_file else len(digits) == 2 and digits.isdigit()
                fields["is_short_year"] = count <= 2 and is_short
        else:
            while not in_file and text[at : at + 1] in (" ", "\t"):
                at += 1
            if letter in _NAMES:
                shortest = 1 if in_file and letter == "a" else 3
                fields[letter], at = _name(text, at, _NAMES[letter], shortest)
            else:
                fields["offset"], at = _offset(text, at, token.text, in_file)
    if not at:
        raise ValueError("Nothing has been read.")
    return fields


def _number(text: str, at: int, width: int | None, in_file: bool) -> tuple[str, int]:
    """Its digits, and where they end."""
    end = len(text) if width is None else at + width
    if in_file:
        blanks = _BLANKS.match(text, at)
        found = _NUMBER_IN_FILE.match(text, blanks.end() if blanks and not width else at, end)
    else:
        found = _NUMBER.match(text, at, end) if end <= len(text) else None
    if not found:
        raise ValueError("A number is missing.")
    return found[1], found.end()


def _name(text: str, at: int, names: tuple[str, ...], shortest: int) -> tuple[int, int]:
    """Its place among `names`, from 1, and where it ends."""
    for length in (None, shortest):
        for place, name in enumerate(names, 1):
            if text[at : (end := at + len(name[:length]))].lower() == name[:length].lower():
                return place, end
    raise ValueError("A name is missing.")


def _offset(text: str, at: int, letters: str, in_file: bool) -> tuple[int, int]:
    """In microseconds, and where it ends."""
    minutes = _ISO_OFFSETS.get("XXX" if in_file and letters == "ZZ" else letters)
    regex = re.compile(f"Z|([+-])([01][0-9]|2[0-3]){minutes}") if minutes else _ZONE
    if not (found := regex.match(text, at)):
        if not minutes and re.match("[A-Za-z]{2}", text[at:]):
            raise calendar.refusal("reading a zone's name other than UTC and GMT")
        raise ValueError("An offset is missing.")
    sign, hour, minute = [one for one in found.groups() if one is not None] or ("+", "0", "0")
    return int(sign + hour) * HOUR + int(sign + (minute or "0")) * MINUTE, found.end()


def _micros(number: int, pattern: str, in_file: bool) -> int:
    return int(number * SECOND // 10 ** (pattern.count("S") if in_file else 3))


def _clock(fields: dict[str, Any], in_file: bool) -> int:
    """The wall clock, as microseconds of the legacy calendar."""
    year, month, day = fields.get("y", 1970), fields.get("M", 1), fields.get("d", 1)
    if fields.get("is_short_year"):
        start = datetime.now(UTC).year + YEARS_AHEAD - 100
        year = start + (year - start) % 100
    days = calendar.day_number(year, month, day) + fields.get("D", 1) - 1
    half_day = fields.get("a", 1) - 1
    hour = fields.get("H", fields.get("k", half_day * 12 + fields.get("K", fields.get("h", 0))))
    if not in_file:
        found = calendar.date_of(days)
        weekday = calendar.weekday(days) + 1
        is_real = found[0] == year if "D" in fields else found == (year, month, day)
        agree = fields.get("E", weekday) == weekday and (
            "a" not in fields or half_day == hour // 12
        )
        if year < 1 or not is_real or not agree:
            raise ValueError("There is no such time.")
    time = hour * HOUR + fields.get("m", 0) * MINUTE + fields.get("s", 0) * SECOND
    return int(days * DAY + time + fields.get("S", 0))


def _within_a_century(clock: int, fields: dict[str, Any], in_file: bool) -> int:
    """For functions, the century of short years starts on this very day of its first year."""
    now = datetime.now(UTC)
    start = calendar.day_number(now.year + YEARS_AHEAD - 100, now.month, now.day) * DAY
    if in_file or clock >= start:
        return clock
    return _clock(fields | {"y": now.year + YEARS_AHEAD, "is_short_year": False}, in_file)


def _instant(clock: int, offset: int | None, zone: zone_ids.Zone, in_file: bool) -> int:
    days, micros = divmod(clock, DAY)
    clock = calendar.to_gregorian(days) * DAY + micros
    year = year_and_moment(clock)[0]
    if offset is not None:
        if not in_file and not -13 * HOUR <= offset <= 14 * HOUR:
            raise ValueError("No zone has this offset.")
        if year < 1900 and zone.offset is None:
            raise calendar.refusal("reading the offset of a time before 1900")
        return clock - offset
    # Of a time that occurs twice, the later instant is meant.
    earlier = zone.instant(clock)
    if zone.offset is not None or year < 1900:
        return earlier
    later = zone.instant(clock, fold=1)
    if later < earlier and not in_file:
        raise ValueError("The clocks skip this time.")
    return max(earlier, later)
