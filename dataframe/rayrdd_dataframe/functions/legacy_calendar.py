"""The patterns and the calendar of `spark.sql.legacy.timeParserPolicy=LEGACY`.

That calendar is Julian until October 1582. Spark carries a date into it by its year, month and
day, so only the weekdays, and which dates exist, differ.
"""

import functools
import re

from rayrdd_dataframe import errors
from rayrdd_dataframe.functions.civil_time import DAY, days_since_1970, year_and_moment
from rayrdd_dataframe.functions.time_patterns import TOKEN, Token

_REFORM = (1582, 10, 15)
_REFORM_DAY = days_since_1970(*_REFORM)
#: Of the two calendars, only the Julian has a leap day in every fourth year, as these years have.
_CYCLE_START, _CYCLE_YEARS, _CYCLE_DAYS = 2000, 4, 1461
#: How far the Julian calendar is behind in those years.
_LAG = 13
_RUN = re.compile(r"[GyYMLwWDdFEuaHkKhmsSzZ]+|X{1,3}")


@functools.lru_cache(maxsize=256)
def tokens(pattern: str) -> list[Token]:
    """The parts of a pattern, in which brackets are plain text."""
    found = []
    for match in TOKEN.finditer(pattern):
        text, letter, quoted, closing = match.group(0, 1, 2, 3)
        if (letter and not _RUN.fullmatch(text)) or (quoted is not None and not closing):
            raise errors.SparkRuntimeException(
                f"`{text}` is not allowed in the date pattern {pattern!r}.",
                "INVALID_DATETIME_PATTERN.WITH_SUGGESTION",
            )
        plain = text if quoted is None else quoted.replace("''", "'") or "'"
        found.append(Token(plain, is_plain=not letter))
    return found


def refusal(what: str) -> errors.PySparkException:
    return errors.unsupported(
        f"{what} under spark.sql.legacy.timeParserPolicy=LEGACY", "Set it to CORRECTED."
    )


def day_number(year: int, month: int, day: int) -> int:
    """The days since 1970. A month or a day that is out of range runs on into the next."""
    years, month = divmod(month - 1, 12)
    year, month = year + years, month + 1
    if (days := days_since_1970(year, month, 1) + day - 1) >= _REFORM_DAY:
        return days
    cycles, rest = divmod(year - _CYCLE_START, _CYCLE_YEARS)
    return days_since_1970(_CYCLE_START + rest, month, 1) + cycles * _CYCLE_DAYS + _LAG + day - 1


def date_of(days: int) -> tuple[int, int, int]:
    """The year, month and day of a `day_number`."""
    cycles = 0
    if days < _REFORM_DAY:
        start = days_since_1970(_CYCLE_START, 1, 1)
        cycles, rest = divmod(days - _LAG - start, _CYCLE_DAYS)
        days = start + rest
    year, moment = year_and_moment(days * DAY)
    return year + cycles * _CYCLE_YEARS, moment.month, moment.day


def from_gregorian(days: int) -> int:
    """The day with the same date. The ten that the reform skipped become the day after them."""
    year, moment = year_and_moment(days * DAY)
    return (
        days
        if days >= _REFORM_DAY
        else min(day_number(year, moment.month, moment.day), _REFORM_DAY)
    )


def to_gregorian(days: int) -> int:
    """The day with the same date. A leap day that only the Julian calendar has is in March."""
    year, month, day = date_of(days)
    return days_since_1970(year, month, 1) + day - 1


def weekday(days: int) -> int:
    """From 0, for Monday."""
    return (days + 3) % 7
