"""The DataFrame calls that only a stream needs."""

from collections.abc import Sequence

from rayrdd_dataframe import syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import transforms
from rayrdd_dataframe.analyzer.naming import parse_name
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.analyzer.resolver import Context, Resolver
from rayrdd_dataframe.errors import AnalysisException, IllegalArgumentException, unsupported
from rayrdd_dataframe.expressions import Attribute
from rayrdd_dataframe.parser import intervals
from rayrdd_dataframe.parser.literals import LiteralError
from rayrdd_dataframe.plan import GroupBy, Transform
from rayrdd_dataframe.python.function import PythonFunction
from rayrdd_dataframe.streaming.group_state import GroupStateTimeout
from rayrdd_dataframe.streaming.nodes import (
    Deduplication,
    Mode,
    TransformWithState,
    Watermark,
    is_streaming,
)

_MODES: dict[str, Mode] = {"append": "append", "update": "update", "complete": "complete"}
_TIMEOUTS = {name.lower(): name for name in vars(GroupStateTimeout) if name.endswith("Timeout")}
# The longest, so that no row is dropped early.
_MILLIS_PER_MONTH = 31 * 86_400_000


def with_watermark(relation: Relation, column: str, delay: str, context: Context) -> Relation:
    time = Resolver(relation, context).resolve(parse_name(column))
    is_window = isinstance(time.type, T.StructType) and time.type.names == ["start", "end"]
    if not (is_window or time.type == T.TimestampType()):
        raise AnalysisException(
            f"An event time is a TIMESTAMP, but `{column}` is {T.sql_name(time.type)}.",
            "EVENT_TIME_IS_NOT_ON_TIMESTAMP_TYPE",
        )
    if not isinstance(time, Attribute):
        raise unsupported("a watermark on a struct's field", "Give it a column of its own.")
    span = milliseconds(delay)
    if not is_streaming(relation.plan):
        return relation
    return relation.then(Watermark(relation.plan, time, span))


def within_watermark(distinct: Relation) -> Relation:
    """What `dropDuplicates` gave, with each key remembered only for the watermark's delay."""
    if not (is_streaming(distinct.plan) and isinstance(distinct.plan, GroupBy)):
        raise AnalysisException("dropDuplicatesWithinWatermark is for streams. Use dropDuplicates.")
    return distinct.then(Deduplication(distinct.plan, within_watermark=True))


def with_state(
    relation: Relation,
    keys: Sequence[syntax.Node],
    function: PythonFunction,
    state: T.StructType,
    mode: str,
    timeout: str,
    context: Context,
) -> Relation:
    if not is_streaming(relation.plan):
        raise AnalysisException("applyInPandasWithState is for streams. Use applyInPandas.")
    if output_mode(mode) == "complete":
        raise IllegalArgumentException("A function with state has the mode append or update.")
    if timeout.lower() not in _TIMEOUTS:
        raise IllegalArgumentException(f"The timeouts are {', '.join(_TIMEOUTS.values())}.")
    result = transforms.over_groups([(relation, keys)], function, context)
    assert isinstance(result.plan, Transform)
    return result.then(
        TransformWithState(
            result.plan.inputs,
            function,
            result.plan.attributes,
            state=state,
            mode=output_mode(mode),
            timeout=_TIMEOUTS[timeout.lower()],
        )
    )


def output_mode(name: str) -> Mode:
    if (mode := _MODES.get(str(name).strip().lower())) is None:
        raise IllegalArgumentException(f"The output modes are {', '.join(_MODES)}; not {name!r}.")
    return mode


def milliseconds(duration: str) -> int:
    """The length of a duration such as "10 minutes"."""
    try:
        span = intervals.from_text(str(duration))
    except LiteralError:
        raise AnalysisException(
            f"{duration!r} is no duration, such as '10 minutes'.", "CANNOT_PARSE_INTERVAL"
        ) from None
    if span.value < 0:
        raise IllegalArgumentException(f"The duration {duration!r} is negative.")
    is_in_months = isinstance(span.type, T.YearMonthIntervalType)
    return int(span.value * _MILLIS_PER_MONTH if is_in_months else span.value // 1000)
