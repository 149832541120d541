"""Java's date patterns: what they are made of, and which of them Spark allows."""

import enum
import re
from typing import NamedTuple

from rayrdd_dataframe import errors


class Token(NamedTuple):
    """A run of one pattern letter, a bracket, or plain text."""

    text: str
    is_plain: bool = False

    @property
    def letters(self) -> str:
        """Its text, unless that is plain."""
        return "" if self.is_plain else self.text


class Rules(enum.Enum):
    """Spark 2 gave some letters other meanings, and let a text fit a pattern only roughly."""

    CURRENT = enum.auto()
    LEGACY = enum.auto()
    #: The old readers and writers of CSV, JSON and XML had rules of their own.
    LEGACY_FILES = enum.auto()


class OffsetStyle(NamedTuple):
    #: What stands for no offset at all.
    zero: str
    separator: str
    #: How many of hours, minutes and seconds are always written, and how many may be.
    least: int
    most: int
    prefix: str = ""


OPEN, CLOSE = Token("["), Token("]")
OFFSETS = {
    "X": OffsetStyle("Z", "", 1, 2),
    "XX": OffsetStyle("Z", "", 2, 2),
    "XXX": OffsetStyle("Z", ":", 2, 2),
    "XXXX": OffsetStyle("Z", "", 2, 3),
    **dict.fromkeys(("XXXXX", "ZZZZZ"), OffsetStyle("Z", ":", 2, 3)),
    "x": OffsetStyle("+00", "", 1, 2),
    **dict.fromkeys(("xx", "Z", "ZZ", "ZZZ"), OffsetStyle("+0000", "", 2, 2)),
    "xxx": OffsetStyle("+00:00", ":", 2, 2),
    "xxxx": OffsetStyle("+0000", "", 2, 3),
    "xxxxx": OffsetStyle("+00:00", ":", 2, 3),
    "O": OffsetStyle("GMT", ":", 1, 3, "GMT"),
    **dict.fromkeys(("OOOO", "ZZZZ"), OffsetStyle("GMT", ":", 2, 3, "GMT")),
}
ERAS = {"G": ("BC", "AD"), "GGGG": ("Before Christ", "Anno Domini")}
ERAS["GG"] = ERAS["GGG"] = ERAS["G"]
#: The Modified Julian Day of the first of January 1970.
JULIAN_1970 = 40_587

TOKEN = re.compile(r"(?s)([a-zA-Z])\1*|'((?:[^']|'')*)('?)|.")
_LONGEST_RUN = {"aF": 1, "dhHkKms": 2, "D": 3, "MLEQqz": 4, "y": 6, "S": 9, "g": 19}
_RUNS = {
    *(
        one * (n + 1)
        for letters, most in _LONGEST_RUN.items()
        for one in letters
        for n in range(most)
    ),
    *(*OFFSETS, *ERAS, "VV", "[", "]"),
}
_ONLY_WRITTEN = "EFQq"
_FORBIDDEN = "ABnNp"
_BY_WEEKS = "YWwuec"
#: What Spark 2 allowed, outside quotes.
_OLD_PATTERN = re.compile(r"(?:'[^']*'|[GyMdkHmsSEDFwWahKzZYuL]|X{1,3}+(?!X)|[^a-zA-Z'])*")


def tokens(pattern: str, *, for_reading: bool = False) -> list[Token]:
    """The parts of a pattern, with every section closed, or else Spark's error."""
    found, depth = [], 0
    for match in TOKEN.finditer(pattern):
        text, letter, quoted, closing = match.group(0, 1, 2, 3)
        if quoted is not None:
            if not closing:
                raise _invalid(pattern, "'")
            found.append(Token(quoted.replace("''", "'") or "'", is_plain=True))
        elif letter or text in "[]{}#":
            depth += (text == "[") - (text == "]")
            if text in ("v", "vvvv"):
                raise errors.unsupported("the pattern letter v", "Use VV, z or XXX.")
            if text not in _RUNS or depth < 0 or (for_reading and text[0] in _ONLY_WRITTEN):
                raise _invalid(pattern, text)
            found.append(Token(text))
        else:
            found.append(Token(text, is_plain=True))
    return found + [CLOSE] * depth


def _invalid(pattern: str, part: str) -> errors.PySparkException:
    message = f"`{part}` is not allowed in the date pattern {pattern!r}."
    # The first stretch between quotes that has a forbidden letter settles the condition.
    stretches = (set(one) & set(_BY_WEEKS + _FORBIDDEN) for one in pattern.split("'")[::2])
    by_weeks = not next(filter(None, stretches), set()).isdisjoint(_BY_WEEKS)
    if by_weeks:
        message += " For weeks use extract; the year is yyyy."
    if _OLD_PATTERN.fullmatch(pattern):
        condition = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_PATTERN_RECOGNITION"
        return errors.SparkUpgradeException(message, condition)
    if by_weeks:
        condition = "INCONSISTENT_BEHAVIOR_CROSS_VERSION.DATETIME_WEEK_BASED_PATTERN"
        return errors.IllegalArgumentException(message, condition)
    if part[0] in _FORBIDDEN + _ONLY_WRITTEN:
        return errors.IllegalArgumentException(
            message, "INVALID_DATETIME_PATTERN.ILLEGAL_CHARACTER"
        )
    return errors.SparkRuntimeException(message, "INVALID_DATETIME_PATTERN.WITH_SUGGESTION")
