"""Between instants and the wall clock of a time zone.

The kernel holds both as a plain TIMESTAMP, an instant being UTC's wall clock.
"""

import functools
from collections.abc import Callable
from datetime import MAXYEAR, MINYEAR

from rayrdd_dataframe import settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Call, Expr, Literal, call
from rayrdd_dataframe.functions.binding import shared
from rayrdd_dataframe.functions.civil_time import DAY, SECOND
from rayrdd_dataframe.functions.per_row import per_row
from rayrdd_dataframe.functions.zone_ids import Zone, offset_text, resolve
from rayrdd_dataframe.kernel.connection import evaluate

_TEXT, _INSTANT, _CLOCK = T.StringType(), T.TimestampType(), T.TimestampNTZType()
_TO_LOCAL = "timezone({1}, make_timestamptz(epoch_us({0})))"
# Of a time that occurs twice DuckDB takes the later instant, and Spark the earlier. That one has
# the offset of the day before, so it is used wherever it leads back to the same wall clock.
_FROM_LOCAL = (
    "make_timestamp(invoke(lambda early: CASE WHEN timezone({1}, make_timestamptz(early)) = {0} "
    "THEN early ELSE epoch_us(timezone({1}, {0})) END, epoch_us({0}) + "
    f"(epoch_us({{0}}) - epoch_us(timezone({{1}}, make_timestamptz(epoch_us({{0}}) - {DAY}))) "
    f"- {DAY})))"
)


def session_zone_name() -> str:
    """The session's zone, as the user wrote it."""
    current = settings.current()
    # A view or an option may have put another zone in the session's place.
    is_own = resolve(current.time_zone_name).portable == current.time_zone
    return current.time_zone_name if is_own else current.time_zone


def session_zone() -> Zone:
    return resolve(session_zone_name())


def to_local(ts: Expr, zone: str | Expr | None = None) -> Expr:
    """The wall clock at an instant, in `zone` or else in the session's."""
    return _convert("to_local", ts, zone, _CLOCK, 1, _TO_LOCAL)


def from_local(ntz: Expr, zone: str | Expr | None = None) -> Expr:
    """The instant at which the clocks of `zone`, or else of the session's, show this time."""
    return _convert("from_local", ntz, zone, _INSTANT, -1, _FROM_LOCAL)


def last_instant(ntz: Expr) -> Expr:
    """The last instant at which the session's clocks show this time, or null if they skip it."""
    if (zone := session_zone()).offset is not None:
        return from_local(ntz)
    checked = "CASE WHEN timezone({1}, late) = {0} THEN make_timestamp(epoch_us(late)) END"
    template = f"invoke(lambda late: {checked}, timezone({{1}}, {{0}}))"
    return call("from_local", template, _INSTANT, ntz, Literal(zone.name, _TEXT), nullable=True)


def retyped(time: Expr, kind: T.DataType) -> Expr:
    """An instant as UTC's wall clock, or the reverse."""
    if isinstance(time, Literal):
        return Literal(time.value, kind)
    return time if time.type == kind else call("cast", "{0}", kind, time)


def on_the_clock(time: Expr, move: Callable[..., Expr], *others: Expr) -> Expr:
    """A timestamp of either kind, after `move(clock, *others)` has changed its wall clock.

    An instant that lands on a time which occurs twice keeps the offset that it had.
    """
    if time.type == _CLOCK:
        return move(time, *others)
    if session_zone().offset is not None:
        return from_local(move(to_local(time), *others))

    def settled(kept: Expr, target: Expr) -> Expr:
        template = "CASE WHEN {2} = {1} THEN {0} ELSE {3} END"
        return call("moved", template, _INSTANT, kept, target, to_local(kept), from_local(target))

    def towards(instant: Expr, clock: Expr, target: Expr) -> Expr:
        template = "make_timestamp(epoch_us({2}) + (epoch_us({0}) - epoch_us({1})))"
        return shared(settled, call("moved", template, _INSTANT, instant, clock, target), target)

    def from_clock(instant: Expr, clock: Expr, *rest: Expr) -> Expr:
        return shared(towards, instant, clock, move(clock, *rest))

    return shared(
        lambda instant, *rest: shared(from_clock, instant, to_local(instant), *rest), time, *others
    )


def fixed_offset(zone: str) -> int | None:
    """The seconds by which a zone is ahead of UTC, or None if it is named after a region."""
    return resolve(zone).offset


def checked_zone(name: Expr) -> Expr:
    """A text that the user gave as a zone, fit for `to_local` and `from_local`."""
    return name if isinstance(name, Literal) else per_row(_kernel_zone, _TEXT, name, raises=True)


def _kernel_zone(name: str) -> str:
    zone = resolve(name)
    # DuckDB refuses `+05:30`, and drops the minutes of `UTC+05:30`.
    return zone.name if zone.offset is None else f"GMT{offset_text(zone.offset)}"


def _convert(
    name: str, value: Expr, zone: str | Expr | None, kind: T.DataType, sign: int, regional: str
) -> Expr:
    if isinstance(zone, Expr):
        if not isinstance(zone, Literal) or zone.value is None:
            return call(name, regional, kind, value, zone)
        zone = str(zone.value)
    known = session_zone() if zone is None else resolve(zone)
    if known.offset is None:
        return _folded(call(name, regional, kind, value, Literal(known.name, _TEXT)))
    if known.offset:
        step = sign * known.offset * SECOND
        return _folded(call(name, f"({{0}} + to_microseconds({step}))", kind, value))
    return retyped(value, kind)


def _folded(conversion: Call) -> Expr:
    """A literal's conversion as a literal, which is cheap to compile and lets scans skip files."""
    time = conversion.arguments[0]
    # Python's own class must be able to hold the result.
    if isinstance(time, Literal) and time.value and MINYEAR < time.value.year < MAXYEAR:
        return _evaluated(conversion)
    return conversion


@functools.lru_cache(maxsize=1024)
def _evaluated(constant: Expr) -> Literal:
    return Literal(evaluate(constant), constant.type)
