"""Which columns a watermark speaks of, and how long a join must keep each side's rows."""

from collections.abc import Iterator
from typing import NamedTuple

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import FALSE, Attribute, Call, Expr, Literal, call
from rayrdd_dataframe.functions.structs import field_of
from rayrdd_dataframe.plan import Computing, GroupBy, Item, Join, Plan, Union
from rayrdd_dataframe.streaming.nodes import Watermark, is_streaming

MICROS_PER_MILLI = 1000
# Days follow the calendar, and no zone moves its clocks by more than this for the summer.
_CLOCK_CHANGE = 2 * 3600 * 1_000_000
_MIRRORED = {"<": ">", "<=": ">=", "=": "=", ">=": "<=", ">": "<"}


class Horizon(NamedTuple):
    """A row can find no more matches once the watermark is `lag` microseconds past its `time`."""

    time: Attribute
    lag: int


def event_times(plan: Plan) -> dict[Attribute, int]:
    """The columns that the watermark bounds, each with its delay in milliseconds."""
    if isinstance(plan, Watermark):
        return {plan.time: plan.delay}
    children = plan.children
    if isinstance(plan, Join) and all(map(is_streaming, children)):
        # A side that is kept for ever can give a row of any age.
        children = tuple(side for at, side in enumerate(children) if horizon(plan, at))
    found = {time: delay for child in children for time, delay in event_times(child).items()}
    items: tuple[Item, ...] = ()
    if isinstance(plan, Union):
        items = tuple(zip(plan.attributes, plan.inputs[0].output))
    elif isinstance(plan, Computing | GroupBy):
        items = plan.keys if isinstance(plan, GroupBy) else plan.items
    for column, value in items:
        if (origin := _origin(value)) in found:
            found[column] = found[origin]  # type: ignore[index]
    return {time: delay for time, delay in found.items() if time in plan.provides}


def micros(time: Expr) -> Expr:
    """A timestamp, or a window's end, as a number."""
    instant = field_of(time, 1) if isinstance(time.type, T.StructType) else time
    return call("micros", "epoch_us({0})", T.LongType(), instant)


def has_passed(time: Expr, watermark: int | None) -> Expr:
    """Whether the watermark, in microseconds, has reached `time`. It is never null."""
    if watermark is None:
        return FALSE
    reached = logic.compare("<=", micros(time), Literal(watermark, T.LongType()))
    return logic.coalesce(reached, FALSE)


def horizon(join: Join, side: int) -> Horizon | None:
    """The nearest one that the condition sets for the left (0) or the right (1) side."""
    own, theirs = join.children[side].provides, event_times(join.children[1 - side])
    found = [
        Horizon(time, ahead - behind + early + late + MICROS_PER_MILLI * (operator == ">="))
        for operator, ours, other in _comparisons(join.condition)
        for time, ahead, early in _shifted(ours)
        for bound, behind, late in _shifted(other)
        if operator in (">", ">=", "=") and time in own and bound in theirs
        if operator == "=" or isinstance(time.type, T.TimestampType)
    ]
    return min(found, key=lambda one: one.lag, default=None)


def _origin(value: Expr) -> Expr:
    """The time that a window, or a window's last instant, was made from."""
    match value:
        case Call("window" | "session_window", (_, time, *_)) | Call("window_time", (time,)):
            return _origin(time)
        case Call("field1", (window,)) if isinstance(window.type, T.StructType):
            return _origin(window)
    return value


def _comparisons(condition: Expr) -> Iterator[tuple[str, Expr, Expr]]:
    """Each comparison that must hold, read in both directions."""
    for part in logic.conjuncts(condition):
        if isinstance(part, Call) and part.name in _MIRRORED:
            left, right = part.arguments
            yield from ((part.name, left, right), (_MIRRORED[part.name], right, left))


def _shifted(value: Expr) -> Iterator[tuple[Attribute, int, int]]:
    """If it is a time plus a constant: that column, the microseconds, and their uncertainty."""
    match value:
        case Attribute(type=T.TimestampType() | T.StructType()):
            yield value, 0, 0
        case Call("+", (time, Literal(int(span), T.DayTimeIntervalType()), *by_calendar)):
            for column, earlier, slack in _shifted(time):
                yield column, earlier + span, slack + _CLOCK_CHANGE * bool(by_calendar)
