"""Planning Python steps. Each cuts the statement, and gets a process for each core.

A step over rows sees the partitions that Spark would give it. A step over groups gets rows that are
hashed and sorted by their key, with that key's bytes as the last column.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import (
    Aggregate,
    Attribute,
    Expr,
    Frame,
    SortKey,
    Windowed,
    call,
    references_of,
)
from rayrdd_dataframe.optimizer import estimates
from rayrdd_dataframe.plan import (
    Broadcast,
    Emit,
    Evaluate,
    Filter,
    Generate,
    GroupBy,
    Item,
    Limit,
    Numbered,
    Plan,
    Project,
    Repartition,
    Scan,
    Sort,
    Transform,
    Window,
    named,
    passing,
)
from rayrdd_dataframe.planner.describing import describe
from rayrdd_dataframe.planner.exchanges import Exchanges, each_bucket, even_runs, key_bytes
from rayrdd_dataframe.planner.familiar_order import numbered
from rayrdd_dataframe.planner.fragments import Exchanged, Fragment, Piece, Step
from rayrdd_dataframe.planner.python_loops import loops_in_python
from rayrdd_dataframe.python import aggregates, scalars, tables, transforms
from rayrdd_dataframe.python.forms import Bound, Columns
from rayrdd_dataframe.python.function import PythonAggregate, PythonCall

Place = Callable[[Plan, frozenset[Attribute], bool], Fragment]
# Enough that a few large groups seldom share a task while a core is idle.
_BUCKETS_PER_TASK = 8
# Spark keeps less than this in one partition, so a user who sees partitions may count on it.
_LEAST_SHOWN_BYTES = 1 << 20
# A built-in function takes a microsecond or so a row, and another stage some milliseconds.
_LEAST_LOOPED_ROWS = 50_000


class _Layout:
    """The columns of a step's input: first those that it passes on, and each value once."""

    def __init__(self, kept: Sequence[Expr] = ()) -> None:
        self._values = list(kept)

    def position(self, value: Expr) -> int:
        if value not in self._values:
            self._values.append(value)
        return self._values.index(value)

    def columns(self, values: Sequence[Expr], names: Sequence[str] = ()) -> Columns:
        labels = names or [f"_{at}" for at in range(len(values))]
        fields = (T.StructField(name, one.type, one.nullable) for name, one in zip(labels, values))
        return Columns(tuple(map(self.position, values)), T.StructType(fields))

    def bind(self, one: Expr) -> Bound:
        assert isinstance(one, PythonCall | PythonAggregate)
        function = one.function if isinstance(one, PythonCall) else one.python
        return Bound(function, self.columns(one.arguments), one.keywords)

    def of(self, fragment: Fragment) -> Fragment:
        return replace(fragment, plan=Project(fragment.plan, tuple(map(named, self._values))))

    def by_group(self, rows: Fragment, keys: Sequence[Expr], order: Sequence[SortKey]) -> Fragment:
        ordered = Sort(rows.plan, (*(SortKey(key) for key in keys if key.references), *order))
        items = tuple(map(named, [*self._values, key_bytes(list(map(SortKey, keys)))]))
        return replace(rows, plan=Project(ordered, items))


def is_python_step(plan: Plan) -> bool:
    match plan:
        case GroupBy(aggregates=((_, first), *_)) | Window(_, ((_, Windowed(first)), *_)):
            return isinstance(first, PythonAggregate)
    return isinstance(plan, Evaluate | Emit | Transform)


class PythonSteps:
    def __init__(self, exchanges: Exchanges, place: Place) -> None:
        self._exchanges = exchanges
        self._backend = exchanges.backend
        self._place = place
        #: The nodes whose partitions only another Python step has asked to see.
        self._unseen: set[Plan] = set()
        #: The nodes of which a limit takes only the first rows.
        self.cut_short: set[Plan] = set()
        #: The columns of the scans that should have a task for each core.
        self.looped: set[Attribute] = set()

    def input_of(
        self, plan: Plan, child: Plan, needed: frozenset[Attribute], shown: bool
    ) -> Fragment:
        """`child`, with a process for each core if `plan` is to loop over its rows in Python."""
        is_spread = self._backend.slots > 1 and plan not in self.cut_short and loops_in_python(plan)
        if is_spread and _most_rows(child) >= _LEAST_LOOPED_ROWS:
            if not isinstance(origin := narrow_steps(child)[-1], Scan):
                return self._spread(child, needed, shown)
            self.looped.update(origin.output)
        return self._place(child, needed, shown)

    def place(self, plan: Plan, wanted: frozenset[Attribute], shown: bool) -> Fragment:
        if isinstance(plan, Transform):
            return self._transform(plan)
        if isinstance(plan, GroupBy):
            return self._aggregate(plan)
        assert isinstance(plan, Evaluate | Emit | Window)
        kept = [one for one in plan.child.output if one in wanted]
        needed = references_of([*kept, *plan.expressions])
        if isinstance(plan, Evaluate):
            return self._evaluate(plan, kept, needed, shown and plan not in self._unseen)
        if isinstance(plan, Emit):
            return self._emit(plan, kept, needed)
        return self._window(plan, kept, needed)

    def _evaluate(
        self, plan: Evaluate, kept: list[Attribute], needed: frozenset[Attribute], shown: bool
    ) -> Fragment:
        rows, layout = self._spread(plan.child, needed, shown), _Layout(kept)
        step = partial(scalars.evaluate, list(map(layout.bind, plan.expressions)), len(kept))
        result = self._run(plan, step, [layout.of(rows)], [*kept, *plan.added])
        spread = rows.spread if rows.spread and set(rows.spread.keys) <= set(kept) else None
        return replace(result, spread=spread, ordered=rows.ordered)

    def _emit(self, plan: Emit, kept: list[Attribute], needed: frozenset[Attribute]) -> Fragment:
        layout = _Layout(kept)
        bound = layout.bind(plan.call)
        if plan.row is not None:
            bound.arguments.schema.fields[plan.row].metadata["table"] = True
        if plan.partition is None:
            rows = layout.of(self._spread(plan.child, needed, shown=True))
        else:
            (rows,), (arrival,) = self._clustered([(plan.child, needed, plan.partition)])
            rows = layout.by_group(rows, plan.partition, [*plan.order, arrival])
        step = partial(tables.emit, bound, len(kept), plan.partition is not None, plan.outer)
        return replace(self._run(plan, step, [rows], [*kept, *plan.added]), ordered=rows.ordered)

    def _aggregate(self, plan: GroupBy) -> Fragment:
        keys = [key for _, key in plan.keys]
        (rows,), order = self._clustered([(plan.child, references_of(plan.expressions), keys)])
        layout = _Layout(keys)
        calls = [layout.bind(one) for _, one in plan.aggregates]
        step = partial(aggregates.aggregate, calls, len(keys))
        return self._run(plan, step, [layout.by_group(rows, keys, order)], plan.output)

    def _window(
        self, plan: Window, kept: list[Attribute], needed: frozenset[Attribute]
    ) -> Fragment:
        windows = [one for one in plan.expressions if isinstance(one, Windowed)]
        keys, layout = windows[0].partition, _Layout(kept)
        (rows,), (arrival,) = self._clustered([(plan.child, needed, keys)])
        counter = Aggregate("row_number", (), T.LongType(), nullable=False, needs_window=True)
        place = named(Windowed(counter, keys, (*windows[0].order, arrival), None), "place")
        bounds = [_frame_bounds(one, place[0]) for one in windows]
        located = Window(rows.plan, (place,))
        if any(bounds):
            located = Window(located, tuple(item for pair in bounds for item in pair))
        frames = [tuple(layout.position(column) for column, _ in pair) or None for pair in bounds]
        calls = [layout.bind(one.function) for one in windows]
        rows = layout.by_group(replace(rows, plan=located), keys, [SortKey(place[0])])
        step = partial(aggregates.window, calls, frames, len(kept))
        return self._run(plan, step, [rows], [*kept, *plan.added])

    def _transform(self, plan: Transform) -> Fragment:
        layouts = [_Layout() for _ in plan.inputs]
        sides = [
            transforms.Side(
                layout.columns(one.columns, [column.name for column in one.columns]),
                layout.columns(one.keys or () if plan.function.takes_key else ()),
            )
            for layout, one in zip(layouts, plan.inputs)
        ]
        first = plan.inputs[0]
        if first.keys is None:
            rows = self._spread(first.plan, frozenset(first.columns), shown=True)
            step = partial(transforms.map_partition, plan.function, sides)
            result = self._run(plan, step, [layouts[0].of(rows)], plan.output, plan.barrier)
            return replace(result, ordered=rows.ordered)
        keys = [one.keys or () for one in plan.inputs]
        clustered, arrivals = self._clustered(
            [(one.plan, references_of(one.expressions), own) for one, own in zip(plan.inputs, keys)]
        )
        inputs = list(map(_Layout.by_group, layouts, clustered, keys, zip(arrivals)))
        mapper: Any = transforms.map_groups if len(inputs) == 1 else transforms.map_cogroups
        return self._run(plan, partial(mapper, plan.function, sides), inputs, plan.output)

    def _run(
        self,
        plan: Plan,
        step: Step,
        inputs: Sequence[Fragment],
        output: Sequence[Attribute],
        barrier: bool = False,
    ) -> Fragment:
        dataset = self._backend.python(step, inputs, barrier)
        like = Project(plan, passing(output))
        return self._exchanges.feed(dataset, like, inputs[0].width, f"Python {describe(plan)}")

    def _spread(self, plan: Plan, needed: frozenset[Attribute], shown: bool) -> Fragment:
        """The rows, in order. Those that the planner left to one task are dealt out to many."""
        *steps, origin = narrow_steps(plan)
        self._unseen.update(() if shown else steps)
        rows = self._place(plan, needed, True)
        is_chosen = isinstance(origin, Repartition) or (
            shown and isinstance(origin, Scan | Limit | Numbered)
        )
        if rows.width > 1 or is_chosen or not self._is_worth_spreading(plan):
            return rows
        dealt = self._backend.deal(rows)
        tasks = self._tasks_for(dealt.size)
        tasks = min(tasks, dealt.size // _LEAST_SHOWN_BYTES + 1) if shown else tasks
        spread = self._exchanges.read(dealt, _even_pieces([dealt], tasks))
        return replace(spread, ordered=rows.ordered)

    def _clustered(
        self, sides: Sequence[tuple[Plan, frozenset[Attribute], Sequence[Expr]]]
    ) -> tuple[list[Fragment], list[SortKey]]:
        """Each side with its equal keys together, and the order in which its rows came."""
        exchanges = self._exchanges
        placed = [
            self._place(plan, needed, isinstance(narrow_steps(plan)[-1], Repartition))
            for plan, needed, _ in sides
        ]
        keys = [own for _, _, own in sides]
        is_large = any(self._is_worth_spreading(plan) for plan, _, _ in sides)
        is_wide = references_of(keys[0]) and (is_large or any(one.width > 1 for one in placed))
        if len(placed) > 1 or not placed[0].is_clustered(keys[0]):
            placed = self._hashed(placed, keys) if is_wide else list(map(exchanges.gather, placed))
        # Within one statement, the kernel would drop a sort beneath the numbering.
        placed = [exchanges.cut(one) if one.ordered else one for one in placed]
        counted = [numbered(one.plan) for one in placed]
        return (
            [Fragment(plan, one.width, serial=one.serial) for plan, one in zip(counted, placed)],
            [SortKey(plan.items[0][0]) for plan in counted],
        )

    def _hashed(self, sides: Sequence[Fragment], keys: Sequence[Sequence[Expr]]) -> list[Fragment]:
        exchanges, forced = self._exchanges, self._exchanges.sizing.forced
        tasks = self._tasks_for(sum(estimates.size(one.plan) for one in sides))
        buckets = forced or _BUCKETS_PER_TASK * tasks
        written = [exchanges.write_hashed(*side, buckets) for side in zip(sides, keys)]
        pieces = each_bucket(buckets) if forced else _even_pieces(written, tasks)
        return [exchanges.read(one, pieces) for one in written]

    def _is_worth_spreading(self, plan: Plan) -> bool:
        return self._backend.slots > 1 and _most_rows(plan) >= estimates.FEW_ROWS

    def _tasks_for(self, size: float) -> int:
        return self._exchanges.sizing.forced or max(
            self._exchanges.width_for(size), self._backend.slots
        )


def narrow_steps(plan: Plan) -> list[Plan]:
    """`plan` and the nodes beneath it, down to the one that settles its partitions."""
    steps = [plan]
    while isinstance(plan, Project | Filter | Evaluate | Generate | Broadcast) or (
        isinstance(plan, Sort) and plan.within_partitions
    ):
        steps.append(plan := plan.child)
    return steps


def _most_rows(plan: Plan) -> float:
    """The most rows at any step, since the estimate of a filter or a join can be far too low."""
    below = () if isinstance(plan, Limit) else plan.children
    return max([estimates.rows(plan), *map(_most_rows, below)])


def _even_pieces(exchanges: Sequence[Exchanged], count: int) -> list[Piece]:
    sizes = [sum(one.size_of(at) for one in exchanges) for at in range(exchanges[0].buckets)]
    used = max((at + 1 for at, size in enumerate(sizes) if size), default=1)
    return list(map(Piece, even_runs(sizes[:used], count)))


def _frame_bounds(window: Windowed, place: Attribute) -> tuple[Item, ...]:
    """Where each row's frame starts in its group, and its length; nothing for the whole group."""
    frame = window.frame or Frame("rows", None, None)
    if frame.lower is None and frame.upper is None:
        return ()
    # Rows that tie must be counted in the order that the function will get them in.
    order = (SortKey(place),) if frame.unit == "rows" else window.order
    offset = call("-", "({0} - 1)", place.type, place)
    functions = Aggregate("min", (offset,), place.type), Aggregate("count", (place,), place.type)
    return tuple(named(Windowed(one, window.partition, order, frame)) for one in functions)
