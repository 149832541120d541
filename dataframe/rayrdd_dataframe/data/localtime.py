"""Moving timestamps between UTC and the wall clock of a zone."""

import re
import time
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

_NAIVE = pa.timestamp("us")
_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(\d\d?)(?::?(\d\d))?")


def process_is_in_utc() -> bool:
    """Whether naive datetimes, which are in the process's zone, need no conversion."""
    return time.tzname == ("UTC", "UTC") and time.timezone == 0


def python_zone(zone: str) -> tzinfo | None:
    """The `tzinfo` of a session time zone."""
    name = _arrow_zone(zone)
    return datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)


def utc_to_wall_clock(instants: pa.Array, zone: str) -> pa.Array:
    """What clocks in `zone` showed at these instants."""
    name = _arrow_zone(zone)
    if name == "UTC":
        return instants
    return pc.local_timestamp(instants.cast(pa.timestamp("us", name)))


def wall_clock_to_utc(readings: pa.Array, zone: str) -> pa.Array:
    """The instants at which clocks in `zone` showed these readings; the later, if twice."""
    name = _arrow_zone(zone)
    if name == "UTC":
        return readings
    instants = pc.assume_timezone(readings, name, ambiguous="latest", nonexistent="earliest")
    # Arrow clamps a reading that the clocks skipped; Spark keeps its distance into the gap.
    skipped = pc.subtract(readings, pc.local_timestamp(instants))
    return pc.add(instants.cast(_NAIVE), skipped)


def _arrow_zone(zone: str) -> str:
    if offset := _OFFSET.fullmatch(zone):
        return f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}"
    return "UTC" if zone in ("Z", "UT", "GMT", "Etc/UTC") else zone
