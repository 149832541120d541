"""Running the planner's fragments as RDDs."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pyarrow as pa

from rayrdd.core.context import SparkContext
from rayrdd.core.operators.steps import Kind
from rayrdd.core.rdd import RDD
from rayrdd.core.recipes import Aligned
from rayrdd.engine.closure import Closure
from rayrdd.engine.lineage import Dataset, Fetch, QueryPart, Read, Recipe, Stage
from rayrdd.engine.shuffle import Shuffle
from rayrdd.sql import tasks
from rayrdd.sql.tables import LocalTable, Stored
from rayrdd.ui.records import QueryRecord
from rayrdd_dataframe import types as T
from rayrdd_dataframe.builtin_sources import Values
from rayrdd_dataframe.expressions import Attribute
from rayrdd_dataframe.functions import random_streams
from rayrdd_dataframe.kernel.connection import run_here, schema_of
from rayrdd_dataframe.kernel.statements import Rendered, renumbered
from rayrdd_dataframe.plan import Plan, Project, Scan
from rayrdd_dataframe.planner.describing import tree
from rayrdd_dataframe.planner.fragments import Backend, Exchanged, Feed, Fragment, Piece, Step
from rayrdd_dataframe.sources import BatchSource, Source

# Below this, waking more threads costs more than they save.
_PARALLEL_BYTES = 1 << 20
# Partitions below this are sent in bundles. A bound of 128 MB made TPC-H slower.
_BRIEF_BYTES = 16 << 20
_SHORTEST_RUN = 32
_RUNS_PER_SLOT = 4
_FINEST_SHARE = 128
_MAX_DEALT_ROWS = 1 << 34


class _KernelStage(Recipe):
    kind = "KernelRDD"

    def __init__(
        self,
        rendered: Rendered,
        width: int,
        inputs: Sequence[Dataset],
        *,
        scans: Sequence[int] = (),
        parallel: bool,
        brief: bool,
    ) -> None:
        self.operator = Closure(
            partial(tasks.run_statement, rendered.statement_for(width), parallel, scans)
        )
        self.parents: Sequence[Dataset] = inputs
        self.takes_node = parallel
        self.is_brief = brief
        self._statements = [rendered.sql(part, width) for part in range(width)]

    def count_partitions(self) -> int:
        return len(self._statements)

    def inputs(self, partition: int) -> Sequence[Read]:
        return [Read(parent, partition) for parent in self.parents]

    def split(self, partition: int) -> object:
        return self._statements[partition]

    def fingerprint(self) -> Hashable:
        """Equal for stages that give the same rows."""
        return *map(renumbered, self._statements), *self.parents, self.takes_node


class _ExchangeReader(Recipe):
    kind = "ShuffledRDD"

    def __init__(
        self, shuffle: Shuffle, kinds: Sequence[T.DataType], pieces: Sequence[Piece]
    ) -> None:
        self.operator = Closure(partial(tasks.read_buckets, kinds))
        self.parents: Sequence[Shuffle] = [shuffle]
        self._pieces = pieces

    def count_partitions(self) -> int:
        return len(self._pieces)

    def inputs(self, partition: int) -> Sequence[Fetch]:
        buckets, writers = self._pieces[partition]
        fetches = map(self.parents[0].fetch, buckets)
        return [one if writers is None else one._replace(partitions=writers) for one in fetches]


class _AfterShuffles(Recipe):
    """One task that reads nothing of these shuffles, but waits for all of them."""

    kind = "ShuffledRDD"

    def __init__(self, shuffles: Sequence[Shuffle]) -> None:
        self.operator = Closure(tasks.read_nothing)
        self.parents: Sequence[Shuffle] = shuffles

    def count_partitions(self) -> int:
        return 1

    def inputs(self, partition: int) -> Sequence[Fetch]:
        return [one.fetch(0)._replace(partitions=range(0)) for one in self.parents]


class RddBackend(Backend):
    """With a `query`, the stages carry their plans as text, for the history of that query."""

    def __init__(self, context: SparkContext, query: QueryRecord | None = None) -> None:
        self._context = context
        self.query = query
        self.slots = max(context._engine.slots, 1)
        self.nodes = context._engine.node_count
        #: The RDDs that only read stored blocks, and so run no code of their own under the kernel.
        self._stored: set[int] = set()
        self._sources: set[int] = set()
        #: The stage that wrote what each reader of an exchange reads.
        self._writers: dict[int, Stage] = {}
        self._unwritten: list[Shuffle] = []
        self._exchanges: dict[Hashable, Exchanged] = {}
        self._readers: dict[Hashable, RDD[Any]] = {}

    def run(self, fragment: Fragment) -> RDD[Any]:
        return self._context._rdd(self._stage(fragment))

    def _stage(self, fragment: Fragment, may_bundle: bool = True) -> _KernelStage:
        rendered = Rendered(fragment.plan)
        feeds = [one.source.dataset for one in rendered.feeds if isinstance(one.source, Feed)]
        sources = [one.source for one in fragment.plan.walk() if isinstance(one, Scan)]
        size = sum(source.size for source in sources)
        # The kernel does not count what it reads by itself, and a partial count would mislead.
        is_countable = all(isinstance(source, Feed) for source in sources)
        is_alone = all(feed.id() in self._stored for feed in feeds)
        is_whole = is_alone and fragment.width == 1 and not fragment.serial
        stage = _KernelStage(
            rendered,
            fragment.width,
            [feed._dataset for feed in feeds],
            scans=[
                at for at, one in enumerate(feeds) if is_countable and one.id() in self._sources
            ],
            parallel=is_whole and size > _PARALLEL_BYTES,
            brief=may_bundle and is_alone and size / fragment.width < _BRIEF_BYTES,
        )
        if self.query:
            stage.query_part = QueryPart(self.query.id, self._described(fragment))
        return stage

    def _described(self, fragment: Fragment) -> str:
        """Written out now, because a plan that was kept for later would keep its data alive."""

        def origin(rdd: RDD[Any]) -> str | None:
            stage = self._writers.get(rdd.id())
            return f"stage {stage.number}" if stage else None

        return tree(fragment.plan, origin=origin, brief=True)

    def exchange(self, fragment: Fragment, buckets: int, description: str) -> Exchanged:
        stage = self._stage(fragment)
        # A query that reads a table or a view several times often moves the same rows each time.
        if (key := (stage.fingerprint(), buckets)) not in self._exchanges:
            write = partial(tasks.write_buckets, buckets)
            self._exchanges[key] = self._exchange(stage, fragment, write, buckets)
        return replace(
            self._exchanges[key], like=fragment.plan, description=f"Exchange {description}"
        )

    def deal(self, fragment: Fragment) -> Exchanged:
        # Nobody knows yet how many rows there are, so each run is a fixed share of those before it.
        share = min(_RUNS_PER_SLOT * self.slots, _FINEST_SHARE)
        ends = [_SHORTEST_RUN]
        while ends[-1] < _MAX_DEALT_ROWS:
            ends.append(ends[-1] + max(_SHORTEST_RUN, ends[-1] // share))
        return self._exchange(
            self._stage(fragment), fragment, partial(tasks.write_runs, ends), len(ends) + 1
        )

    def rotate(self, fragment: Fragment, buckets: int) -> Exchanged:
        write = partial(tasks.write_in_turn, buckets)
        exchanged = self._exchange(self._stage(fragment), fragment, write, buckets)
        return replace(exchanged, description="Exchange even")

    def python(self, step: Step, inputs: Sequence[Fragment], barrier: bool) -> RDD[Any]:
        # However few the rows, a function may take long.
        rdds = [self.batches(one, may_bundle=False) for one in inputs]
        if barrier:
            return rdds[0].barrier().mapPartitions(step)
        datasets = [rdd._dataset for rdd in rdds]
        return self._context._rdd(Aligned("PythonRDD", partial(tasks.run_step, step), datasets))

    def batches(self, fragment: Fragment, may_bundle: bool = True) -> RDD[Any]:
        """As `run`, but columns that are only picked from a feed do not pass through the kernel."""
        if picked := _picked(fragment.plan):
            return picked[0].map(partial(tasks.pick, picked[1]))
        return self._context._rdd(self._stage(fragment, may_bundle))

    def _exchange(
        self, stage: _KernelStage, fragment: Fragment, write: Step, buckets: int
    ) -> Exchanged:
        shuffle = self._context._rdd(stage)._shuffle(Kind.INDEXED_OPERATOR, write, buckets)
        self._unwritten.append(shuffle)
        measure = cache(partial(self._measure, shuffle))
        is_direct = shuffle.stage.dataset is shuffle.source
        return Exchanged(shuffle, fragment.plan, buckets, measure, "Exchange in order", is_direct)

    def _measure(self, shuffle: Shuffle) -> list[dict[int, int]]:
        if shuffle in self._unwritten:
            waiting, self._unwritten = self._unwritten, []
            self._context._rdd(_AfterShuffles(waiting)).setName("wait for exchanges").collect()
        return self._context._engine.sizes(shuffle)

    def read(self, exchanged: Exchanged, pieces: Sequence[Piece]) -> RDD[Any]:
        if (key := (exchanged.handle, *pieces)) not in self._readers:
            kinds = [one.type for one in exchanged.like.output]
            self._readers[key] = self._context._rdd(
                _ExchangeReader(exchanged.handle, kinds, pieces)
            )
            self._stored.add(self._readers[key].id())
            self._writers[self._readers[key].id()] = exchanged.handle.stage
        return self._readers[key]

    def table_of(self, fragment: Fragment) -> Any:
        """All of the fragment's rows, as a physical Arrow table on the driver."""
        scans = (one for one in fragment.plan.walk() if isinstance(one, Scan))
        is_written_out = fragment.width == 1 and all(
            isinstance(one.source, Values) for one in scans
        )
        if is_written_out and self.query:
            self.query.local_plan = self._described(fragment)
        # A query of nothing but constants takes less time than the trip to a worker.
        batches = (
            run_here(Rendered(fragment.plan)) if is_written_out else self.run(fragment).collect()
        )
        return as_table(batches, [one.type for one in fragment.plan.output])

    def collect(self, fragment: Fragment) -> list[list[Any]]:
        return [column.to_pylist() for column in self.table_of(fragment).columns]

    def open(
        self, source: Source, columns: Sequence[int], parts: int | None
    ) -> tuple[RDD[Any], int]:
        assert isinstance(source, BatchSource)
        rdd: RDD[Any] = source.batches(columns, parts)
        if not rdd.getNumPartitions():
            rdd = self._context.parallelize([], 1)
        if isinstance(source, Stored):
            # Stored batches are cheap to read, so one task may as well have them all.
            rdd = rdd.coalesce(1) if parts == 1 else rdd
            self._stored.add(rdd.id())
        self._sources.add(rdd.id())
        return rdd, rdd.getNumPartitions()

    def table(self, columns: Any, schema: T.StructType) -> Source:
        return LocalTable(self._context, schema, columns)

    def concatenate(self, datasets: Sequence[RDD[Any]]) -> RDD[Any]:
        return self._context.union(datasets)

    def coalesce(self, dataset: RDD[Any], width: int) -> RDD[Any]:
        return dataset.coalesce(width)

    def number(self, fragment: Fragment, seeds: Sequence[int]) -> RDD[Any]:
        streams = [partial(random_streams.stream, random_streams.UNIFORM, seed) for seed in seeds]
        numbering = partial(tasks.number_rows, len(fragment.plan.output), streams)
        return self.batches(fragment).mapPartitionsWithIndex(numbering)


def _picked(plan: Plan) -> tuple[RDD[Any], list[int]] | None:
    """A feed and some of its columns' positions, if the plan needs no kernel to give them."""
    columns = plan.output
    while isinstance(plan, Project):
        values = list(map(dict(plan.items).get, columns))
        columns = tuple(one for one in values if isinstance(one, Attribute))
        if len(columns) < len(values):
            return None
        plan = plan.child
    if columns and isinstance(plan, Scan) and isinstance(plan.source, Feed):
        return plan.source.dataset, list(map(plan.output.index, columns))
    return None


def as_table(batches: Sequence[Any], kinds: Sequence[T.DataType]) -> Any:
    table = pa.Table.from_batches(batches, schema_of(kinds))
    return table if kinds else table.select([])
