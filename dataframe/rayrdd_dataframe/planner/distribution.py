"""Each operator's need of its input's distribution, and the exchange that meets it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.builtin_sources import Values
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.expressions import (
    Aggregate,
    Attribute,
    Expr,
    Windowed,
    call,
    references_of,
)
from rayrdd_dataframe.optimizer import estimates
from rayrdd_dataframe.plan import (
    Broadcast,
    Filter,
    GroupBy,
    Item,
    Join,
    Limit,
    Numbered,
    Plan,
    PreviousLevel,
    Project,
    Recursion,
    Repartition,
    Scan,
    Sort,
    Unary,
    Union,
    Window,
    named,
    passing,
    scan,
)
from rayrdd_dataframe.planner import familiar_order
from rayrdd_dataframe.planner.exchanges import Exchanges, Sizing, each_bucket, spread_of
from rayrdd_dataframe.planner.fragments import Backend, Feed, Fragment
from rayrdd_dataframe.planner.joins import plan_join
from rayrdd_dataframe.planner.key_ranges import by_key_ranges
from rayrdd_dataframe.planner.narrowing import narrow
from rayrdd_dataframe.planner.python_steps import PythonSteps, is_python_step, narrow_steps
from rayrdd_dataframe.planner.recursion import Levels
from rayrdd_dataframe.sources import KernelSource

# Beyond this, a hash table is mostly outside the processor's caches.
_GROUPS_PER_TASK = 4_000_000
_LARGE_BYTES = 16 << 20


class Planner:
    """`shown` says that users can see a plan's partitions, which must then be Spark's."""

    def __init__(self, backend: Backend, sizing: Sizing) -> None:
        self._backend = backend
        self._exchanges = Exchanges(backend, sizing)
        self._forced = sizing.forced
        self._levels = Levels(self._exchanges, partial(self.plan, shown=False))
        self._python = PythonSteps(self._exchanges, self._place)

    def plan(self, plan: Plan, wanted: Sequence[Attribute], shown: bool) -> Fragment:
        """The last stage, giving `wanted` in order. The stages before it have been run."""
        fragment = self._place(plan, frozenset(wanted), shown)
        return replace(fragment, plan=Project(fragment.plan, tuple(map(named, wanted))))

    def plan_first(self, plan: Plan, wanted: Sequence[Attribute], count: int) -> Fragment:
        """The last stage, with each of its partitions cut short after `count` rows."""
        fragment = self.plan(self._first_of(plan, count), wanted, False)
        serial = fragment.serial or not _is_one_row(fragment.plan)
        return replace(fragment, plan=Limit(fragment.plan, count), serial=serial)

    def _first_of(self, plan: Plan, count: int | None) -> Plan:
        plan = narrow(plan, count, self._constant)
        self._python.cut_short.update(() if count is None else narrow_steps(plan))
        return plan

    def _place(self, plan: Plan, wanted: frozenset[Attribute], shown: bool) -> Fragment:
        if is_python_step(plan):
            fragment = self._python.place(plan, wanted, shown)
        else:
            fragment = self._operator(plan, wanted | references_of(plan.expressions), shown)
        kept = [one for one in fragment.plan.output if one in wanted]
        if len(kept) == len(fragment.plan.output):
            return fragment
        return replace(fragment, plan=Project(fragment.plan, passing(kept)))

    def _operator(self, plan: Plan, needed: frozenset[Attribute], shown: bool) -> Fragment:
        def placed(child: Plan, shown: bool = False) -> Fragment:
            return self._python.input_of(plan, child, needed & child.provides, shown)

        match plan:
            case Scan(PreviousLevel() as source):
                return self._levels.previous(plan, source)
            case Scan():
                return self._scan(plan, shown)
            case Recursion():
                return self._levels.all_of(plan)
            case Limit(Recursion() as endless, int(count), offset):
                return self._limit(plan, self._levels.all_of(endless, offset + count))
            case Filter(Scan() as stored, condition):
                pruned = Filter(self._prune_files(stored, condition), condition)
                return _above(plan, placed(narrow(pruned, None, self._constant).children[0], shown))
            case Join(left, right):
                joined = plan_join(plan, [placed(left), placed(right)], self._exchanges)
                return replace(joined, plan=familiar_order.after_join(joined.plan, plan))
            case Union(inputs):
                return self._union(
                    plan, [self.plan(one, one.output, shown) for one in inputs], shown
                )
            case GroupBy(child):
                used = references_of(plan.expressions)
                return self._group(plan, self._python.input_of(plan, child, used, False))
            case Window(child, ((_, Windowed(partition=keys)), *_)):
                windowed = _above(plan, self._cluster(placed(child), keys))
                windowed = replace(windowed, plan=familiar_order.after_window(windowed.plan, child))
                return replace(windowed, ordered=False)
            case Limit(Sort(child, keys, False) as order, count) if count is not None:
                inner = self._place(
                    child, (needed | references_of(order.expressions)) & child.provides, False
                )
                return self._top(plan, order, inner)
            case Limit(child, count, offset):
                most = None if count is None else offset + count
                return self._limit(plan, placed(self._first_of(child, most)))
            case Sort(child, keys, within):
                inner = placed(child, within)
                if not within and inner.width > 1:
                    width = self._exchanges.width_for(estimates.size(inner.plan))
                    inner = self._exchanges.by_range(inner, keys, width)
                return replace(_above(plan, inner), ordered=True)
            case Repartition(child, kind):
                # Where nobody sees them, other partitions would give the same rows for less.
                if not shown:
                    return placed(child)
                # Dealing takes one thread, so a large input is dealt from its own partitions.
                is_large = kind == "even" and estimates.size(child) > _LARGE_BYTES
                return self._repartition(plan, placed(child, is_large or kind == "coalesce"))
            case Numbered(child):
                return self._number(plan, placed(child, shown=True))
            case Broadcast(child):
                return placed(child, shown)
        assert isinstance(plan, Unary)
        return _above(plan, placed(plan.child, shown))

    def _scan(self, plan: Scan, shown: bool) -> Fragment:
        source = plan.source
        width = self._exchanges.width_for(
            source.size * len(plan.columns) / max(len(source.schema), 1)
        )
        if not self._python.looped.isdisjoint(plan.output):
            width = self._forced or max(width, self._backend.slots)
        parts = None if shown and not self._forced else width
        if isinstance(source, KernelSource):
            return Fragment(plan, parts or source.partitions)
        dataset, width = self._backend.open(source, plan.columns, parts)
        feed = Feed(dataset, plan, width, source.rows, estimates.size(plan), source.scan_name)
        keys = [one for one, at in zip(plan.output, plan.columns) if at == source.hashed_by]
        spread = spread_of(keys, width, each_bucket(width)) if keys and width > 1 else None
        return Fragment(Scan(feed, plan.output, tuple(range(len(plan.output)))), width, spread)

    def _constant(self, value: Expr) -> object:
        row = scan(Values(T.StructType([T.StructField("value", value.type)]), [[value]]))
        found = self._backend.collect(self.plan(row, row.output, False))
        return found[0][0] if found else None

    def _prune_files(self, plan: Scan, condition: Expr) -> Scan:
        """Leave out the files whose partition folders the condition rules out."""
        if not (found := plan.source.partition_values()):
            return plan
        positions, table = found
        known = {
            one: positions.index(at)
            for one, at in zip(plan.output, plan.columns)
            if at in positions
        }
        usable = [
            one
            for one in logic.conjuncts(condition)
            if one.references <= known.keys() and not one.can_fail
        ]
        if not usable:
            return plan
        schema = T.StructType([plan.source.schema.fields[at] for at in positions])
        folders = scan(self._backend.table(table, schema))
        values = {one: folders.output[at] for one, at in known.items()}
        verdict = named(logic.all_of(usable).substitute(values))
        checked = self._backend.collect(
            self.plan(Project(folders, (verdict,)), [verdict[0]], False)
        )
        if checked is None:
            return plan
        return replace(
            plan, source=plan.source.only_files([at for at, keep in enumerate(checked[0]) if keep])
        )

    def _cluster(self, fragment: Fragment, keys: Sequence[Expr]) -> Fragment:
        """Rows with equal keys together."""
        if fragment.width == 1 or fragment.is_clustered(keys):
            return fragment
        return replace(self._exchanges.by_hash(fragment, keys), ordered=fragment.ordered)

    def _group(self, plan: GroupBy, child: Fragment) -> Fragment:
        aggregates = [one for _, one in plan.aggregates if isinstance(one, Aggregate)]
        in_order = any(one.depends_on_order for one in aggregates)
        keys = [key for _, key in plan.keys]

        def finish(node: GroupBy, rows: Fragment) -> Fragment:
            # Within one statement, the kernel would drop the sort beneath an aggregate.
            rows = self._exchanges.cut(rows) if in_order and rows.ordered else rows
            return replace(_above(node, rows), ordered=False, serial=rows.serial or in_order)

        is_mergeable = all(one.merge and not (one.distinct or one.order) for one in aggregates)
        if keys and not (in_order or child.serial) and (ranged := self._by_key_ranges(plan, child)):
            return finish(plan, ranged)
        if child.width == 1 or child.is_clustered(keys) or not is_mergeable:
            return finish(plan, self._cluster(child, keys))
        partials = tuple(named(one.partial()) for one in aggregates)
        columns = [column for column, _ in plan.keys]
        halfway = self._cluster(finish(GroupBy(plan.child, plan.keys, partials), child), columns)
        merges = tuple(
            (column, _merged(one, part))
            for (column, _), one, (part, _) in zip(plan.aggregates, aggregates, partials)
        )
        return finish(GroupBy(plan.child, passing(columns), merges), halfway)

    def _by_key_ranges(self, plan: GroupBy, child: Fragment) -> Fragment | None:
        width = child.width
        if width == 1 and estimates.rows(plan) > 2 * _GROUPS_PER_TASK:
            slots = self._backend.slots
            width = slots * math.ceil(estimates.rows(child.plan) / _GROUPS_PER_TASK / slots)
        ranged = width > 1 and by_key_ranges(child.plan, [key for _, key in plan.keys], width)
        return Fragment(ranged, width) if ranged else None

    def _limit(self, plan: Limit, child: Fragment) -> Fragment:
        if child.width > 1 and plan.count is not None:
            child = replace(child, plan=Limit(child.plan, plan.offset + plan.count), serial=True)
        # Every action must pick the same rows.
        return replace(_above(plan, self._exchanges.gather(child)), serial=True)

    def _top(self, plan: Limit, order: Sort, child: Fragment) -> Fragment:
        if child.width > 1:
            best = Limit(replace(order, child=child.plan), plan.offset + (plan.count or 0))
            child = self._exchanges.gather(replace(child, plan=best))
        return replace(_above(plan, _above(order, child)), ordered=True)

    def _union(self, plan: Union, inputs: Sequence[Fragment], shown: bool) -> Fragment:
        if not shown and all(one.width == 1 for one in inputs):
            serial = any(one.serial for one in inputs)
            return Fragment(plan.with_children([one.plan for one in inputs]), 1, serial=serial)
        dataset = self._backend.concatenate([self._backend.run(one) for one in inputs])
        return self._exchanges.feed(dataset, plan, sum(one.width for one in inputs), "union")

    def _number(self, plan: Numbered, child: Fragment) -> Fragment:
        dataset = self._backend.number(
            replace(child, serial=True), [seed for _, seed in plan.draws]
        )
        fed = self._exchanges.feed(
            dataset, replace(plan, child=child.plan), child.width, "numbered rows"
        )
        return replace(child, plan=fed.plan, serial=False)

    def _repartition(self, plan: Repartition, child: Fragment) -> Fragment:
        exchanges, keys = self._exchanges, [key.expression for key in plan.keys]
        if plan.kind == "coalesce":
            width = min(plan.count or 1, child.width)
            dataset = self._backend.coalesce(self._backend.run(child), width)
            return replace(
                exchanges.feed(dataset, child.plan, width, "coalesce"), ordered=child.ordered
            )
        by_size = int(estimates.size(child.plan) / exchanges.sizing.partition_bytes) + 1
        count = plan.count or self._forced or min(by_size, exchanges.sizing.shuffle_partitions)
        if plan.kind == "hash":
            return exchanges.by_hash(child, keys, count)
        if plan.kind == "range":
            return exchanges.by_range(child, plan.keys, count)
        if count == 1:
            return exchanges.gather(child)
        if plan.kind == "even":
            dealt = self._backend.rotate(replace(child, serial=True), count)
            return exchanges.read(dealt, each_bucket(count))
        template = f"((coalesce({{0}}, 0) % {count} + {count}) % {count})::INTEGER"
        bucket = call("bucket", template, T.IntegerType(), *keys)
        return exchanges.read(exchanges.write(child, bucket, count, plan.kind), each_bucket(count))


def _is_one_row(plan: Plan) -> bool:
    """Whether it is an aggregate of everything, which has no order for threads to disturb."""
    while isinstance(plan, Project | Filter):
        plan = plan.child
    return isinstance(plan, GroupBy) and not plan.keys


def _above(plan: Unary, child: Fragment) -> Fragment:
    """`plan` added to its child's statement."""
    spread = child.spread
    items = (
        plan.items
        if isinstance(plan, Project)
        else plan.keys
        if isinstance(plan, GroupBy)
        else None
    )
    if spread and items is not None:
        keys = _renamed(spread.keys, items)
        spread = spread._replace(keys=keys) if keys else None
    return replace(child, plan=replace(plan, child=child.plan), spread=spread)


def _renamed(keys: Sequence[Attribute], items: Sequence[Item]) -> tuple[Attribute, ...]:
    """The columns that `keys` become, or nothing if one of them is dropped."""
    becomes = {value: column for column, value in items}
    return tuple(becomes[key] for key in keys) if becomes.keys() >= set(keys) else ()


def _merged(aggregate: Aggregate, partial: Attribute) -> Expr:
    assert aggregate.merge
    merged = call("merge", aggregate.merge, aggregate.type, partial, strict=False)
    return call("cast", f"CAST({{0}} AS {duckdb_type(aggregate.type)})", aggregate.type, merged)
