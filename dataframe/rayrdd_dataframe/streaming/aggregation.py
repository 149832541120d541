"""Aggregates: a batch's partial results are merged with those that are stored."""

from collections.abc import Sequence
from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.selection import scalars
from rayrdd_dataframe.expressions import (
    FALSE,
    TRUE,
    Aggregate,
    Attribute,
    Call,
    Expr,
    Literal,
    SortKey,
    call,
)
from rayrdd_dataframe.functions.collections import make_array
from rayrdd_dataframe.functions.collectors import ALL_ITEMS, values_of
from rayrdd_dataframe.functions.structs import field_of, make_struct
from rayrdd_dataframe.functions.time_windows import NAMES, TimeWindow
from rayrdd_dataframe.plan import (
    Computing,
    Filter,
    Generate,
    GroupBy,
    Item,
    Plan,
    Project,
    Sort,
    extended,
    named,
    passing,
)
from rayrdd_dataframe.python.function import PythonAggregate
from rayrdd_dataframe.streaming.event_time import event_times, has_passed
from rayrdd_dataframe.streaming.nodes import Mode, Watermark, cannot_stream
from rayrdd_dataframe.streaming.state import Batch, Operator, Table, flag, listed, stacked

_FEW_VERSIONS = 100_000


class Aggregation(Operator):
    name = "stateStoreSave"
    _always_drops_late_rows = False

    def __init__(self, plan: GroupBy, mode: Mode) -> None:
        self._plan, self._mode = plan, mode
        self._aggregates = [one for _, one in plan.aggregates if isinstance(one, Aggregate)]
        if any(isinstance(one, PythonAggregate) for one in self._aggregates):
            raise cannot_stream("An aggregate in Python", "Use applyInPandasWithState.")
        self._partials = [_partial(one) for one in self._aggregates]
        self._keys = self._key_columns()
        times = event_times(plan)
        #: The key by which a row is late, and the one by which a group is closed, if there is one.
        self._late_by = [key for key in self._keys[::-1] if key in times][:1]
        self._times = [] if mode == "complete" else self._late_by
        self._late_by = self._late_by if self._always_drops_late_rows else self._times
        if mode == "append" and not self._times:
            raise cannot_stream(
                "In append mode, an aggregate that is not grouped by a watermarked time or window",
                "Call withWatermark before it, or use the update or complete mode.",
            )
        self._table = Table(self._keys, [named(one)[0] for one in self._partials])
        self._is_new = flag("new")
        self.tables = [self._table]
        # Even if no group can close: Spark runs that batch too, and its number shows.
        has_watermark = any(isinstance(one, Watermark) for one in plan.walk())
        self.follows_watermark = has_watermark and mode != "complete"
        self.meaning = (
            f"{mode} aggregates [{', '.join(map(_described, self._partials))}] "
            f"by [{listed(self._keys)}]{''.join(map(_spans, _windows_of(plan)))}"
        )

    def step(self, batch: Batch, *inputs: Plan) -> Plan:
        table = self._table
        partial = GroupBy(inputs[0], self._plan.keys, tuple(zip(table.values, self._partials)))
        watermark = self.watermark(batch.watermark)
        due = logic.any_of(has_passed(time, watermark) for time in self._times)
        changes = self._save(batch, partial, due)
        if self._mode == "complete":
            return self._finished(table.everything(batch))
        return self._finished(
            Filter(changes, table.updated if self._mode == "update" else self._closed())
        )

    def _key_columns(self) -> list[Attribute]:
        return [column for column, _ in self._plan.keys]

    def _closed(self) -> Expr:
        """Which changes are the results that append mode gives."""
        return logic.negate(self._table.kept)

    def _save(self, batch: Batch, partial: Plan, due: Expr) -> Plan:
        table, limit = self._table, self.watermark(batch.earlier_watermark)
        has_late_rows = limit is not None and batch.earliest is not None and batch.earliest <= limit
        if batch.count_versions(table) < _FEW_VERSIONS and not has_late_rows:
            # Merging all of a small state takes less than a job that finds the keys first.
            new: Plan = Filter(partial, logic.negate(self.is_late(batch, self._late_by)))
            old = table.everything(batch)
        else:
            new = self.on_time(batch, partial, table.columns, self._late_by).plan
            old = table.find(batch, (new, table.keys), due)
        merged = self._merged(self._together(old, new), passing(table.keys))
        return table.save(
            batch, (merged, table.change(table.existed, table.updated, logic.negate(due)))
        )

    def _together(self, old: Plan, new: Plan) -> Plan:
        columns = self._table.columns
        return stacked([*columns, self._is_new], (old, [*columns, FALSE]), (new, [*columns, TRUE]))

    def _merged(self, both: Plan, keys: Sequence[Item]) -> Plan:
        """One row for each key, with the table's columns, and whether it existed and is updated."""
        table, is_new = self._table, self._is_new
        if any(one.depends_on_order for one in self._partials):
            both = Sort(both, (SortKey(is_new),))
        merges = [named(_merging(one, value)) for one, value in zip(self._partials, table.values)]
        flags = [
            (column, Aggregate("bool_or", (test,), column.type))
            for column, test in ((table.existed, logic.negate(is_new)), (table.updated, is_new))
        ]
        grouped = GroupBy(both, tuple(keys), (*merges, *flags))
        columns = [*table.columns, table.existed, table.updated]
        return Project(grouped, tuple(zip(columns, grouped.output)))

    def _finished(self, rows: Plan) -> Plan:
        """The query's aggregates, from their stored form."""
        results = [column for column, _ in self._plan.aggregates]
        stored = list(zip(self._aggregates, self._table.values))
        if all(_is_mergeable(one) and not one.state for one in self._aggregates):
            return Project(rows, (*passing(self._keys), *zip(results, self._table.values)))
        # Each group becomes rows again: one for its partial results, and one for each kept value.
        lists: list[Item] = []
        finals: list[Expr] = []
        for aggregate, value in stored:
            items = make_array([value]) if _is_mergeable(aggregate) else value
            assert isinstance(items.type, T.ArrayType)
            lists.append((item := Attribute("item", items.type.elementType), items))
            finals.append(_final(aggregate, item))
        lists.append((flag("present"), make_array([TRUE])))
        spread = Generate(rows, tuple(lists))
        return GroupBy(spread, passing(self._keys), tuple(zip(results, finals)))


class Sessions(Aggregation):
    """Each row is a short session, and those of a key that touch become one, as in a batch."""

    name = "sessionWindowStateStoreSaveExec"
    _always_drops_late_rows = True  # Even in complete mode, as in Spark.

    def __init__(self, plan: GroupBy, mode: Mode) -> None:
        if mode == "update":
            raise cannot_stream("In update mode, a session window", "Use append or complete.")
        super().__init__(plan, mode)

    def _key_columns(self) -> list[Attribute]:
        return [column for column, _ in sorted(self._plan.keys, key=lambda one: is_session(one[1]))]

    def _closed(self) -> Expr:
        return logic.all_of([super()._closed(), self._table.updated])

    def _save(self, batch: Batch, partial: Plan, due: Expr) -> Plan:
        table = self._table
        new = self.on_time(batch, partial, table.columns, self._late_by).plan
        *keys, span = table.keys
        old = table.find(batch, (new, keys), due)
        joined = TimeWindow(span, TRUE, is_session=True).among(keys).spans
        both, (session,) = scalars(self._together(old, new), [joined])
        whole = named(session)
        merged = self._merged(extended(both, [whole]), passing([*keys, whole[0]]))
        return table.save(
            batch,
            (old, table.change(TRUE, FALSE, FALSE)),
            (merged, table.change(FALSE, TRUE, logic.negate(due))),
        )


def is_session(key: Expr) -> bool:
    return isinstance(key, Call) and key.name == "session_window"


def _is_mergeable(aggregate: Aggregate) -> bool:
    return bool(aggregate.merge) and not (aggregate.distinct or aggregate.order)


def _inputs(aggregate: Aggregate) -> list[Expr]:
    unfiltered = replace(aggregate, filter=None)
    return list(dict.fromkeys(one for one in unfiltered.children if one.references))


def _partial(aggregate: Aggregate) -> Aggregate:
    """An aggregate whose results can be merged again and again: at worst, the group's values."""
    if _is_mergeable(aggregate):
        return replace(aggregate.partial(), merge=aggregate.pool or aggregate.merge)
    inputs = _inputs(aggregate) or [TRUE]
    return replace(
        values_of(make_struct([f"f{at}" for at in range(len(inputs))], inputs), skip_nulls=False),
        merge=f"list_distinct({ALL_ITEMS})" if aggregate.distinct else ALL_ITEMS,
        filter=aggregate.filter,
        distinct=aggregate.distinct,
        depends_on_order=aggregate.depends_on_order,
    )


def _merging(aggregate: Aggregate, partial: Attribute) -> Aggregate:
    """Its merge, as an aggregate that the planner will not split. The SQL has the function."""
    assert aggregate.merge
    merge = call("merge", aggregate.merge, aggregate.type, partial, strict=False)
    return Aggregate("", (merge,), aggregate.type, depends_on_order=aggregate.depends_on_order)


def _final(aggregate: Aggregate, item: Attribute) -> Expr:
    if aggregate.state:
        return _merging(aggregate, item)
    if _is_mergeable(aggregate):
        return Aggregate("any_value", (item,), aggregate.type)
    fields = {one: field_of(item, at) for at, one in enumerate(_inputs(aggregate))}
    unfiltered = replace(aggregate, filter=None)
    rebuilt = unfiltered.with_children(tuple(fields.get(one, one) for one in unfiltered.children))
    return replace(rebuilt, filter=logic.is_not_null(item))


def _described(aggregate: Aggregate) -> str:
    names = ", ".join(sorted({one.name for one in aggregate.references}))
    arguments = "distinct " * aggregate.distinct + names
    return f"{aggregate.function}({arguments}) {aggregate.type.simpleString()}"


def _windows_of(plan: GroupBy) -> list[Call]:
    """The calls that make its keys, where those are windows."""
    made = dict(item for node in plan.walk() if isinstance(node, Computing) for item in node.items)
    found = []
    for _, key in plan.keys:
        while isinstance(key, Attribute) and made.get(key, key) != key:
            key = made[key]
        found += [key] if isinstance(key, Call) and key.name in NAMES else []
    return found


def _spans(window: Call) -> str:
    spans = [str(one.value) for one in window.arguments[2:] if isinstance(one, Literal)]
    return f" in {window.name}({', '.join(spans)})"
