"""Dropping the rows that an earlier batch has made needless: duplicates, and those past a limit."""

from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import FALSE, TRUE, Aggregate, Attribute, Expr, Literal, call
from rayrdd_dataframe.plan import Filter, GroupBy, Join, Limit, Plan, Project, named, passing
from rayrdd_dataframe.planner.familiar_order import numbered
from rayrdd_dataframe.streaming.event_time import MICROS_PER_MILLI, event_times, has_passed, micros
from rayrdd_dataframe.streaming.nodes import Deduplication, cannot_stream
from rayrdd_dataframe.streaming.state import Batch, Operator, Selection, Table, listed

_LONG = T.LongType()


class FirstRows(Operator):
    """The state is the keys that have been seen. Its input is that of the plan's grouping."""

    def __init__(self, plan: Deduplication) -> None:
        assert isinstance(plan.child, GroupBy)
        self._grouping, self._times = plan.child, plan.times
        self._keys = [column for column, _ in plan.child.keys]
        keys = [one.renewed() for one in self._keys]
        self._expiry = [own for own, key in zip(keys, self._keys) if key in plan.times][:1]
        self._delay: int | None = None
        if plan.within_watermark:
            if not plan.times:
                raise cannot_stream("Without withWatermark, dropDuplicatesWithinWatermark")
            self._expiry = [Attribute("expiry", T.TimestampType())]
            self._delay = event_times(plan)[plan.times[0]] * MICROS_PER_MILLI
        self._table = Table(keys, self._expiry if plan.within_watermark else [])
        self.name = "dedupeWithinWatermark" if plan.within_watermark else "dedupe"
        self.tables, self.follows_watermark = [self._table], bool(self._times)
        self.meaning = f"{self.name} by [{listed(keys)}]"

    def step(self, batch: Batch, *inputs: Plan) -> Plan:
        table, grouping = self._table, self._grouping
        new = self.on_time(batch, inputs[0], grouping.output, self._times).plan
        unseen = Join(
            replace(grouping, child=new),
            table.find(batch, (new, self._keys)),
            "anti",
            logic.all_of(map(logic.same, self._keys, table.keys)),
        )
        firsts = batch.hold(unseen, grouping.output).plan
        watermark = self.watermark(batch.watermark)
        due = logic.any_of(has_passed(time, watermark) for time in self._expiry)
        added = Project(firsts, tuple(zip(table.columns, [*self._keys, *self._expiries(batch)])))
        changes: list[Selection] = [(added, table.change(FALSE, TRUE, logic.negate(due)))]
        if due != FALSE:
            changes += [
                (table.find(batch, None, due), table.change(TRUE, FALSE, logic.negate(due)))
            ]
        table.save(batch, *changes)
        return firsts

    def _expiries(self, batch: Batch) -> list[Expr]:
        if self._delay is None:
            return []
        # A row without a time is taken to be as old as one can be.
        oldest = Literal(self.watermark(batch.watermark) or 0, _LONG)
        time = logic.coalesce(micros(self._times[0]), oldest)
        return [call("expiry", f"make_timestamp({{0}} + {self._delay})", T.TimestampType(), time)]


class FirstFew(Operator):
    """The state is one row: how many rows have come."""

    name = "globalLimit"
    meaning = "a limit"

    def __init__(self, count: int) -> None:
        self._count = count
        self._table = Table([], [Attribute("rows", _LONG)])
        self.tables = [self._table]

    def step(self, batch: Batch, *inputs: Plan) -> Plan:
        table, columns = self._table, inputs[0].output
        new = batch.hold(Limit(inputs[0], self._count), columns)
        stored, greatest = named(Aggregate("max", table.values, _LONG))
        before = GroupBy(table.everything(batch), (), ((stored, greatest),))

        def after(rows: Expr) -> Expr:
            return call("+", "(coalesce({0}, 0) + {1})", _LONG, stored, rows, strict=False)

        total = after(Literal(new.rows, _LONG))
        is_open = logic.compare("<", after(Literal(0, _LONG)), Literal(self._count, _LONG))
        table.save(batch, (before, table.change(logic.is_not_null(stored), is_open, TRUE, [total])))
        counted = numbered(new.plan)
        fits = logic.compare("<=", after(counted.added[0]), Literal(self._count, _LONG))
        return Project(Filter(Join(counted, before), fits), passing(columns))
