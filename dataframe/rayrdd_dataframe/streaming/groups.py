"""`applyInPandasWithState`: new rows and their keys' state meet in one Python step."""

from collections.abc import Sequence
from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import (
    FALSE,
    PARTITION_INDEX,
    ROW_INDEX,
    TRUE,
    Attribute,
    Expr,
    Literal,
    SortKey,
)
from rayrdd_dataframe.optimizer.estimates import FEW_ROWS
from rayrdd_dataframe.plan import (
    Filter,
    Input,
    Numbered,
    Plan,
    Project,
    Repartition,
    Sort,
    Transform,
    extended,
    named,
    passing,
)
from rayrdd_dataframe.planner.exchanges import key_bytes
from rayrdd_dataframe.python.forms import Columns
from rayrdd_dataframe.streaming.event_time import MICROS_PER_MILLI, event_times
from rayrdd_dataframe.streaming.group_calls import GroupCalls
from rayrdd_dataframe.streaming.group_state import GroupStateTimeout
from rayrdd_dataframe.streaming.nodes import TransformWithState, cannot_stream
from rayrdd_dataframe.streaming.state import Batch, Operator, Table, flag, listed, nulls, stacked


class GroupsWithState(Operator):
    name = "applyInPandasWithState"

    def __init__(self, plan: TransformWithState) -> None:
        self._plan, (self._input,) = plan, plan.inputs
        self._times = list(event_times(self._input.plan))
        self.follows_watermark = plan.timeout == GroupStateTimeout.EventTimeTimeout
        self.follows_clock = plan.timeout == GroupStateTimeout.ProcessingTimeTimeout
        if self.follows_watermark and not self._times:
            raise cannot_stream("Without withWatermark, a timeout in event time")
        self._keys = [named(key, getattr(key, "name", "key")) for key in self._input.keys or ()]
        self._timeout = Attribute("timeout", T.LongType())
        values = Attribute("state", plan.state.toNullable()), self._timeout
        self._table = Table([column for column, _ in self._keys], values)
        self.tables = [self._table]
        self.meaning = (
            f"{plan.state.simpleString()} with {plan.timeout} by [{listed(self._table.keys)}]"
        )

    def step(self, batch: Batch, *inputs: Plan) -> Plan:
        plan, table = self._plan, self._table
        watermark = self.watermark(batch.watermark)
        mark = (watermark or 0) // MICROS_PER_MILLI if self._times else None
        deadline = batch.time if self.follows_clock else mark if self.follows_watermark else None
        given = self._given(batch, inputs[0], deadline)
        result = (*plan.attributes, *table.columns, table.existed, table.kept)
        shown = len(self._input.columns)
        calls = GroupCalls(
            plan.function,
            _schema(given.columns),
            _schema(result),
            Columns(tuple(range(shown)), _schema(self._input.columns, named=True)),
            Columns(tuple(range(shown, shown + len(table.keys))), _schema(table.keys, named=True)),
            plan.timeout,
            batch.time,
            mark,
            deadline,
        )
        function = replace(plan.function, body=calls, result=calls.result, form="arrow")
        rows = batch.hold(Transform((given,), function, result), result).plan
        is_change = logic.is_not_null(table.kept)
        change = table.change(table.existed, table.kept, table.kept)
        table.save(batch, (Filter(rows, is_change), change))
        return Project(Filter(rows, logic.negate(is_change)), passing(plan.attributes))

    def _given(self, batch: Batch, rows: Plan, deadline: int | None) -> Input:
        """The rows as `GroupCalls` takes them: each partition's stored ones, and then its new."""
        table, shown = self._table, self._input.columns
        place = PARTITION_INDEX.renewed(), ROW_INDEX.renewed()
        rows = extended(Numbered(rows, *place), self._keys)
        late_by = self._times if self.follows_watermark else []
        new = self.on_time(batch, rows, list(dict.fromkeys([*shown, *table.keys, *place])), late_by)
        due: Expr = FALSE
        if deadline is not None:
            due = logic.compare("<", self._timeout, Literal(deadline, T.LongType()))
        old = table.find(batch, (new.plan, table.keys), due)
        columns = [*(one.renewed() for one in shown), *table.columns, is_new := flag("new")]
        both = stacked(
            [*columns, *place],
            (old, [*nulls(shown), *table.columns, FALSE, *nulls(place)]),
            (new.plan, [*shown, *table.keys, *nulls(table.values), TRUE, *place]),
        )
        key, encoded = named(key_bytes(list(map(SortKey, table.keys))))
        width = batch.slots if new.rows > FEW_ROWS else 1
        spread = Repartition(extended(both, [(key, encoded)]), "hash", width, (SortKey(key),))
        order = tuple(map(SortKey, [is_new, key, *place]))
        return Input(Sort(spread, order, within_partitions=True), (*columns, key), None)


def _schema(columns: Sequence[Attribute], named: bool = False) -> T.StructType:
    return T.StructType(
        T.StructField(one.name if named else f"c{at}", one.type) for at, one in enumerate(columns)
    )
