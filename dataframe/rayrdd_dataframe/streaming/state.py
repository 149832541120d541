"""State: a keyed table that is stored as its changes, and read by ordinary plans over them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import FALSE, TRUE, Aggregate, Attribute, Expr, Literal, call
from rayrdd_dataframe.functions.structs import field_of, make_struct
from rayrdd_dataframe.plan import (
    Filter,
    GroupBy,
    Join,
    Plan,
    Project,
    Scan,
    Union,
    extended,
    filtered,
    named,
    passing,
)
from rayrdd_dataframe.streaming.event_time import MICROS_PER_MILLI, has_passed

Selection = tuple[Plan, Sequence[Expr]]
"""Some values of each of a plan's rows."""


class Held(NamedTuple):
    """Rows that have been computed, and are kept until the batch ends."""

    plan: Plan
    rows: int
    #: How many of them have the flag that was to be counted.
    flagged: int


class Batch(Protocol):
    """One batch, and whatever runs its plans. Times are in milliseconds."""

    number: int
    time: int
    watermark: int | None
    #: The batch before's watermark. Only rows behind that are late: their state has been dropped.
    earlier_watermark: int | None
    slots: int

    @property
    def earliest(self) -> int | None:
        """The earliest event time that it has seen so far, in microseconds."""

    def new_rows(self, scan: Scan) -> Plan:
        """What this batch has for the scan of a stream."""

    def watch(self, watermark: int, rows: Plan, time: Attribute) -> Plan:
        """The same rows, whose `time`s move the watermark of this number."""

    def hold(self, rows: Plan, columns: Sequence[Attribute], flag: Attribute | None = None) -> Held:
        """Compute these columns now."""

    def observe(self, name: str, metrics: object) -> None: ...

    def versions(self, table: "Table") -> Plan:
        """Every change that is stored so far, under the table's `stored` columns."""

    def count_versions(self, table: "Table") -> int: ...

    def save(self, table: "Table", changes: Plan) -> Plan:
        """Store the changes now, and give them back."""

    def count_late(self, operator: "Operator", rows: int) -> None: ...


class Table:
    """A key's row is its change from the latest batch, unless that removed it.

    Where one batch both removes a key and writes it, the write holds.
    """

    def __init__(self, keys: Sequence[Attribute], values: Sequence[Attribute]) -> None:
        #: Its place among the query's tables, which is how the checkpoint knows it.
        self.number = 0
        self.keys, self.values = tuple(keys), tuple(values)
        self.columns = (*keys, *values)
        self.batch = Attribute("batch", T.LongType())
        self.existed, self.updated, self.kept = map(flag, ("existed", "updated", "kept"))
        self.stored = (*self.columns, self.batch, self.existed, self.updated, self.kept)

    def everything(self, batch: Batch) -> Plan:
        return self._latest(batch.versions(self))

    def find(self, batch: Batch, wanted: Selection | None, due: Expr = FALSE) -> Plan:
        """At least the rows whose first keys are among `wanted`, and those that are `due`."""
        keys = self.keys[: len(wanted[1])] if wanted else self.keys
        choices = [wanted] if wanted else []
        if due != FALSE or not wanted:
            choices.append((Filter(batch.versions(self), due), keys))
        chosen = [key.renewed() for key in keys]
        condition = logic.all_of(map(logic.same, keys, chosen))
        return self._latest(
            Join(batch.versions(self), stacked(chosen, *choices), "semi", condition)
        )

    def change(
        self, existed: Expr, updated: Expr, kept: Expr, values: Sequence[Expr] | None = None
    ) -> list[Expr]:
        """One change, for `save`. Without `values`, the row has the table's own columns."""
        return [*(self.columns if values is None else values), existed, updated, kept]

    def save(self, batch: Batch, *changes: Selection) -> Plan:
        """Store what really changes. The result has the `stored` columns."""
        rows = stacked([*self.columns, self.existed, self.updated, self.kept], *changes)
        rows = Filter(rows, logic.any_of([self.updated, logic.negate(self.kept)]))
        return batch.save(self, self._stamped(rows, batch))

    def snapshot(self, batch: Batch) -> Plan:
        """Changes that can take the place of all those before."""
        flags = ((self.existed, TRUE), (self.updated, FALSE), (self.kept, TRUE))
        return self._stamped(extended(self.everything(batch), flags), batch)

    def _stamped(self, rows: Plan, batch: Batch) -> Plan:
        return extended(rows, [(self.batch, Literal(batch.number, self.batch.type))])

    def _latest(self, versions: Plan) -> Plan:
        rank = call("rank", "({0} * 2 + {1}::INTEGER)", T.LongType(), self.batch, self.kept)
        fields = [self.kept, *self.values]
        box = make_struct([f"f{at}" for at in range(len(fields))], fields)
        latest, pick = named(Aggregate("arg_max", (box, rank), box.type))
        rows = Filter(GroupBy(versions, passing(self.keys), ((latest, pick),)), field_of(latest, 0))
        values = ((one, field_of(latest, at)) for at, one in enumerate(self.values, 1))
        return Project(rows, (*passing(self.keys), *values))


class Operator(ABC):
    """A step of a query that remembers something of earlier batches."""

    #: Spark's name for it, in progress reports.
    name: str
    tables: Sequence[Table]
    #: What its state means. A checkpoint is refused once this has changed.
    meaning: str
    #: Whether a later watermark, or the passing of time, gives it work even with no new rows.
    follows_watermark = False
    follows_clock = False
    #: How many microseconds its watermark is behind the query's, since joins hold rows back.
    lag = 0

    @abstractmethod
    def step(self, batch: Batch, *inputs: Plan) -> Plan:
        """Take the new rows of its inputs, save its changes, and give its output."""

    def watermark(self, of_query: int | None) -> int | None:
        """Its own, in microseconds."""
        return None if of_query is None else of_query * MICROS_PER_MILLI - self.lag

    def is_late(self, batch: Batch, times: Sequence[Attribute]) -> Expr:
        limit = self.watermark(batch.earlier_watermark)
        return logic.any_of(has_passed(time, limit) for time in times)

    def on_time(
        self, batch: Batch, rows: Plan, columns: Sequence[Attribute], times: Sequence[Attribute]
    ) -> Held:
        """The rows, computed once, without those that are late by one of `times`."""
        if (test := self.is_late(batch, times)) == FALSE:
            return batch.hold(rows, columns)
        late = named(test, "late")
        held = batch.hold(extended(rows, [late]), [*columns, late[0]], late[0])
        batch.count_late(self, held.flagged)
        kept = filtered(held.plan, logic.negate(late[0]) if held.flagged else TRUE)
        return Held(Project(kept, passing(columns)), held.rows - held.flagged, 0)


def flag(name: str) -> Attribute:
    return Attribute(name, T.BooleanType(), nullable=False)


def stacked(columns: Sequence[Attribute], *parts: Selection) -> Plan:
    """The rows of all the parts, under these columns."""
    if len(parts) == 1:
        return Project(parts[0][0], tuple(zip(columns, parts[0][1])))
    inputs = (Project(plan, tuple(map(named, values))) for plan, values in parts)
    return Union(tuple(inputs), tuple(columns))


def nulls(columns: Sequence[Attribute]) -> list[Expr]:
    return [Literal(None, one.type) for one in columns]


def listed(columns: Sequence[Attribute]) -> str:
    return ", ".join(f"{one.name} {one.type.simpleString()}" for one in columns)
