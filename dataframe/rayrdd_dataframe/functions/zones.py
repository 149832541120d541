"""Between instants and the wall clock of a time zone.

The kernel holds both as a plain TIMESTAMP, an instant being UTC's wall clock.
"""

import re

from rayrdd_dataframe import settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Expr, Literal, call

_UTC_NAMES = frozenset(["UTC", "GMT", "UT", "Z", "Etc/UTC", "Etc/GMT"])
_OFFSET = re.compile(r"(?:UTC|GMT|UT)?([+-])(\d{1,2})(?::?(\d\d))?(?::?(\d\d))?")

_WALL_CLOCK = "timezone({1}, make_timestamptz(epoch_us({0})))"
# Of a time that occurs twice DuckDB takes the later instant, and Spark the earlier. That one has
# the offset of the day before, so it is used wherever it leads back to the same wall clock.
_INSTANT = (
    "make_timestamp(invoke(lambda early: CASE WHEN timezone({1}, make_timestamptz(early)) = {0} "
    "THEN early ELSE epoch_us(timezone({1}, {0})) END, "
    "epoch_us(timezone({1}, {0} - INTERVAL 1 DAY)) + 86400000000))"
)


def to_local(ts: Expr, zone: str | Expr | None = None) -> Expr:
    """The wall clock at an instant, in `zone` or else in the session's."""
    return _convert("to_local", ts, zone, T.TimestampNTZType(), "+", _WALL_CLOCK)


def from_local(ntz: Expr, zone: str | Expr | None = None) -> Expr:
    """The instant at which the clocks of `zone`, or else of the session's, show this time."""
    return _convert("from_local", ntz, zone, T.TimestampType(), "-", _INSTANT)


def fixed_offset(zone: str) -> int | None:
    """The seconds by which a zone is ahead of UTC, or None if it is named after a region."""
    if zone in _UTC_NAMES:
        return 0
    if not (found := _OFFSET.fullmatch(zone)):
        return None
    hours, minutes, seconds = (int(part or 0) for part in found.groups()[1:])
    return (hours * 3600 + minutes * 60 + seconds) * (-1 if found[1] == "-" else 1)


def _convert(
    name: str, value: Expr, zone: str | Expr | None, kind: T.DataType, sign: str, regional: str
) -> Expr:
    if not isinstance(zone, Expr):
        zone = Literal(settings.current().time_zone if zone is None else zone, T.StringType())
    offset = fixed_offset(zone.value) if isinstance(zone, Literal) and zone.value else None
    if offset is None:
        return call(name, regional, kind, value, zone)
    if offset == 0 and isinstance(value, Literal):
        return Literal(value.value, kind)
    return call(name, f"({{0}} {sign} to_seconds({offset}))" if offset else "{0}", kind, value)
