"""A streaming query: what it must remember, whether it can run at all, and each batch's plan."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rayrdd_dataframe.expressions import Attribute, Call
from rayrdd_dataframe.plan import (
    GroupBy,
    Join,
    Limit,
    Plan,
    Recursion,
    Scan,
    Sort,
    Transform,
    Union,
    Window,
)
from rayrdd_dataframe.streaming.aggregation import Aggregation, Sessions, is_session
from rayrdd_dataframe.streaming.deduplication import FirstFew, FirstRows
from rayrdd_dataframe.streaming.groups import GroupsWithState
from rayrdd_dataframe.streaming.joins import StreamJoin
from rayrdd_dataframe.streaming.nodes import (
    Deduplication,
    Mode,
    Observed,
    Static,
    TransformWithState,
    Watermark,
    cannot_stream,
)
from rayrdd_dataframe.streaming.preparing import at_batch, prepared
from rayrdd_dataframe.streaming.state import Batch, Operator

#: For each kind of join with a table, the sides that the stream may be on.
_STREAMED_SIDES = {"inner": (0, 1), "right": (1,), "full": ()}
_IN_A_BATCH = "Use foreachBatch, where each batch is an ordinary DataFrame."


class _Flow(NamedTuple):
    """What a node gives in each batch: new rows, newer values of rows, or all of its rows."""

    kind: Mode | Literal["static"]
    #: How far its rows may be behind the watermark, in microseconds.
    lag: int = 0


class Incremental:
    """Raises `AnalysisException` for a query that cannot stream in this mode."""

    def __init__(self, plan: Plan, mode: Mode) -> None:
        self.plan, self._mode = plan, mode
        self._operators: dict[Plan, Operator] = {}
        self.watermarks: list[Watermark] = []
        if self._flow(plan).kind != "complete" and mode == "complete":
            raise cannot_stream("In complete mode, a query without an aggregate", "Use append.")
        self.operators = list(self._operators.values())
        self.tables = [table for operator in self.operators for table in operator.tables]
        for number, table in enumerate(self.tables):
            table.number = number
        scans = (one for one in plan.walk() if isinstance(one, Scan))
        self.streams = list(dict.fromkeys(one.source for one in scans))

    @classmethod
    def of(cls, plan: Plan, wanted: Sequence[Attribute], mode: Mode) -> "Incremental":
        return cls(prepared(plan, wanted, mode), mode)

    def at(self, number: int, time: int) -> "Incremental":
        """The query as one batch sees it. Its operators and tables line up with this one's."""
        plan = at_batch(self.plan, number, time)
        return self if plan is self.plan else Incremental(plan, self._mode)

    def output(self, batch: Batch) -> Plan:
        """Run the batch's stateful steps. What is left is an ordinary plan of its output."""

        def visit(plan: Plan) -> Plan:
            if isinstance(plan, Static):
                return plan.plan
            if isinstance(plan, Scan):
                return batch.new_rows(plan)
            inputs = [visit(child) for child in _inputs(plan)]
            if operator := self._operators.get(plan):
                return operator.step(batch, *inputs)
            if isinstance(plan, Watermark):
                return batch.watch(self.watermarks.index(plan), inputs[0], plan.time)
            if isinstance(plan, Observed):
                rows = batch.hold(inputs[0], inputs[0].output).plan
                batch.observe(plan.name, plan.measure(rows))
                return rows
            return (plan.child if isinstance(plan, Deduplication) else plan).with_children(inputs)

        return visit(self.plan)

    def _flow(self, plan: Plan) -> _Flow:
        if isinstance(plan, Static | Scan):
            return _Flow("static" if isinstance(plan, Static) else "append")
        flows = [self._flow(child) for child in _inputs(plan)]
        kinds, lag = {one.kind for one in flows} - {"static"}, max(one.lag for one in flows)
        if not kinds:
            return _Flow("static")
        if isinstance(plan, Watermark):
            stateful = (one for one in plan.walk() if one in self._operators)
            if any(isinstance(below, Watermark) for one in stateful for below in one.walk()):
                raise cannot_stream("A second watermark, after a stateful step that has one,")
            self.watermarks.append(plan)
        if kinds == {"complete"} and not isinstance(plan, TransformWithState):
            return _Flow("complete")  # All the rows are at hand, as in any other query.
        if "complete" in kinds:
            raise cannot_stream("In complete mode, new rows beside or from an aggregate's")
        kind: Mode = "update" if "update" in kinds else "append"
        if not (operator := self._operator(plan, flows)):
            _check_stateless(plan, flows)
            return _Flow(kind, lag)
        if kind == "update":
            raise cannot_stream(
                "In update mode, a second stateful step after one that updates its rows",
                "Use append mode, with a watermark.",
            )
        self._operators[plan], operator.lag = operator, lag
        if isinstance(operator, StreamJoin):
            return _Flow(kind, lag + operator.holds_back)
        return _Flow(
            self._mode if isinstance(operator, Aggregation | GroupsWithState) else kind, lag
        )

    def _operator(self, plan: Plan, flows: Sequence[_Flow]) -> Operator | None:
        match plan:
            case Deduplication():
                return FirstRows(plan)
            case GroupBy(keys=keys):
                has_session = any(is_session(key) for _, key in keys)
                return (Sessions if has_session else Aggregation)(plan, self._mode)
            case Join() if all(one.kind != "static" for one in flows):
                return StreamJoin(plan)
            case TransformWithState(mode=mode):
                if mode != self._mode:
                    raise cannot_stream(
                        f"In {self._mode} mode, a function with state in {mode} mode"
                    )
                return GroupsWithState(plan)
            case Limit(_, count, offset):
                if count is None or offset or self._mode == "update":
                    raise cannot_stream("An offset, or in update mode a limit,")
                return FirstFew(count)
        return None


def _inputs(plan: Plan) -> Sequence[Plan]:
    return plan.child.children if isinstance(plan, Deduplication) else plan.children


def _check_stateless(plan: Plan, flows: Sequence[_Flow]) -> None:
    """Raise unless the plan's result for all rows is its results for each batch's, together."""
    streamed = [at for at, one in enumerate(flows) if one.kind != "static"]
    match plan:
        case Sort():
            raise cannot_stream(
                "A sort, but for that of an aggregate in complete mode,", _IN_A_BATCH
            )
        case Window():
            raise cannot_stream("A window function", _IN_A_BATCH)
        case Recursion():
            raise cannot_stream("A recursive query", _IN_A_BATCH)
        case Transform(inputs=(_, _)):
            raise cannot_stream("A cogroup", _IN_A_BATCH)
        case Union() if len(streamed) < len(flows):
            raise cannot_stream("A union of a stream and a table")
        case Join(kind=kind) if streamed[0] not in _STREAMED_SIDES.get(kind, (0,)):
            raise cannot_stream(f"A {kind} join that keeps a table's rows by what a stream lacks")
    calls = (one for root in plan.expressions for one in root.walk() if isinstance(one, Call))
    if any(one.name == "monotonically_increasing_id" for one in calls):
        raise cannot_stream("monotonically_increasing_id", "Use uuid.")
