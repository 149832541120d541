"""Time zones, by the names that Java and Spark know them by."""

import contextlib
import functools
import re
import zoneinfo
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from rayrdd_dataframe.errors import DateTimeException
from rayrdd_dataframe.functions.civil_time import year_and_moment

#: Old abbreviations that still name a zone, though not always the one that they suggest.
SHORT_NAMES = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "EST": "-05:00",
    "HST": "-10:00",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "MST": "-07:00",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
}
_LARGEST_OFFSET = 18 * 3600
_UNIVERSAL = ("Z", "UT", "UTC", "GMT", "Etc/UTC", "Etc/GMT")
_OFFSET = re.compile(
    r"(UTC|GMT|UT|)([+-])(\d\d?|\d\d[0-5]\d(?:[0-5]\d)?|\d\d?:[0-5]?\d|\d\d?(?::[0-5]\d){2})",
    re.ASCII,
)
_REGION = re.compile(r"(?!(?:Factory|ROC)$)[A-Z][\w+-]*(?:/[\w+-]+)*", re.ASCII)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Zone:
    #: Java's spelling of it.
    name: str
    #: The seconds by which it is ahead of UTC, or None for a region.
    offset: int | None

    @functools.cached_property
    def rules(self) -> tzinfo:
        if self.offset is None:
            return zoneinfo.ZoneInfo(self.name)
        return timezone(timedelta(seconds=self.offset))

    @property
    def portable(self) -> str:
        """A region, `UTC`, or a bare offset."""
        if self.offset is None:
            return self.name
        return offset_text(self.offset) if self.offset else "UTC"

    def at(self, instant: int) -> datetime:
        """What its clocks show so many microseconds after 1970, save for a distant year."""
        return year_and_moment(instant)[1].replace(tzinfo=UTC).astimezone(self.rules)

    def clock(self, instant: int) -> int:
        """The wall clock at an instant, both in microseconds since 1970."""
        return instant + (self.at(instant).utcoffset() or timedelta()) // _MICROSECOND

    def instant(self, clock: int, fold: int = 0) -> int:
        """When the clocks show this time. Where they skip or repeat it, the old offset holds.

        With `fold`, the new one does.
        """
        moment = year_and_moment(clock)[1]
        offset = self.rules.utcoffset(moment.replace(fold=fold) if fold else moment)
        return clock - (offset or timedelta()) // _MICROSECOND


def offset_text(seconds: int) -> str:
    """`+05:30`, with seconds only if there are any."""
    minutes, rest = divmod(abs(seconds), 60)
    sign = "-" if seconds < 0 else "+"
    return f"{sign}{minutes // 60:02}:{minutes % 60:02}" + (f":{rest:02}" if rest else "")


@functools.lru_cache(maxsize=1024)
def find(name: str) -> Zone | None:
    """The zone of this name, if there is one."""
    name = SHORT_NAMES.get(name, name)
    if name in _UNIVERSAL:
        return Zone(name, 0)
    if found := _OFFSET.fullmatch(name):
        prefix, sign, digits = found.groups()
        parts = zip(re.findall(r"\d\d?", digits), (3600, 60, 1))
        seconds = sum(int(sign + count) * size for count, size in parts)
        spelled = prefix + offset_text(seconds) if seconds else prefix or "Z"
        return Zone(spelled, seconds) if abs(seconds) <= _LARGEST_OFFSET else None
    if _REGION.fullmatch(name):
        with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError, OSError, ValueError):
            return Zone(zoneinfo.ZoneInfo(name).key, None)
    return None


def is_zone(name: str) -> bool:
    return find(name) is not None


def resolve(name: str) -> Zone:
    """The zone of this name, or else Spark's error."""
    if zone := find(name):
        return zone
    raise DateTimeException(
        f"{name!r} is not a time zone. Use a region such as Europe/Oslo, or an offset such as "
        "+01:00.",
        "INVALID_TIMEZONE",
    )
