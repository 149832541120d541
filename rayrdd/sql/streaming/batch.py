"""Running the plans of one batch, and keeping its measurements."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from rayrdd.core.accumulators import Accumulator
from rayrdd.core.rdd import RDD
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.sql.backend import as_table
from rayrdd.sql.stores.python_sources import Gathering
from rayrdd.sql.streaming import tasks
from rayrdd.sql.streaming.checkpoint import Planned
from rayrdd.sql.streaming.connectors import Cursor, Offset
from rayrdd.sql.streaming.state_store import StateStore, stored_scan
from rayrdd.sql.tables import LocalTable
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Attribute
from rayrdd_dataframe.plan import Plan, Scan
from rayrdd_dataframe.sources import BatchSource, Source
from rayrdd_dataframe.streaming.state import Held, Operator, Table

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession


class Intake:
    """The rows of one stream in one batch."""

    def __init__(self, session: "SparkSession", cursor: Cursor, start: Offset, end: Offset) -> None:
        self._session = session
        self._source = None if start == end else cursor.read(start, end)
        self._count = 0 if start == end else cursor.count(start, end)
        if self._count is None and isinstance(self._source, BatchSource):
            self._source = _Counted(self._source, session.sparkContext.accumulator({}, Gathering()))

    def in_place_of(self, scan: Scan) -> Scan:
        declared, source = scan.source.schema, self._source
        if source is None:
            schema = T.StructType(T.StructField(one.name, one.type) for one in scan.output)
            nothing = as_table([], [one.type for one in scan.output])
            empty = LocalTable(self._session.sparkContext, schema, nothing)
            return Scan(empty, scan.output, tuple(range(len(schema))))
        # Files put their partition columns last, and the hidden ones come after those.
        hidden, names = (
            len(source.schema) - len(declared),
            [one.lower() for one in source.schema.names],
        )
        columns = (
            names.index(declared.names[at].lower()) if at < len(declared) else at + hidden
            for at in scan.columns
        )
        return Scan(source, scan.output, tuple(columns))

    def count(self) -> int:
        """It is asked once the batch has run."""
        if isinstance(self._source, _Counted):
            return self._source.count()
        if self._count is None and self._source:
            return self._session._from_source(self._source).count()
        return self._count or 0


@dataclass(eq=False)
class _Counted(BatchSource):
    """Counts its rows as they are read, which costs nothing, where a second reading would."""

    source: BatchSource
    #: The rows of each partition of each scan.
    counts: Accumulator[dict[Any, Any]]

    def __post_init__(self) -> None:
        self.schema = self.source.schema

    @property
    def description(self) -> str:
        return self.source.description

    @property
    def rows(self) -> float:
        return self.source.rows

    @property
    def size(self) -> float:
        return self.source.size

    @property
    def partitions(self) -> int:
        return self.source.partitions

    def with_origins(self) -> Source:
        return replace(self, source=self.source.with_origins())  # type: ignore[arg-type]

    def batches(self, columns: Sequence[int], parts: int | None) -> RDD[Any]:
        rdd: RDD[Any] = self.source.batches(columns, parts)
        return rdd.mapPartitionsWithIndex(partial(_counting, self.counts, rdd.id()))

    def count(self) -> int:
        totals = Counter[int]()
        for (scan, _), rows in self.counts.value.items():
            totals[scan] += rows
        return max(totals.values(), default=0)


def _counting(
    counts: Accumulator[dict[Any, Any]], scan: int, partition: int, batches: Iterable[Any]
) -> Iterator[Any]:
    rows = 0
    for batch in batches:
        counts.add({(scan, partition): (rows := rows + batch.num_rows)})
        yield batch


class RunningBatch:
    """The `Batch` that stateful operators are given."""

    def __init__(
        self,
        session: "SparkSession",
        planned: Planned,
        earlier_watermark: int | None,
        intakes: Mapping[Source, Intake],
        stores: Sequence[StateStore],
    ) -> None:
        self.number, self.time, self.watermark = planned.batch, planned.time, planned.watermark
        self.earlier_watermark = earlier_watermark
        self.slots = session.sparkContext.defaultParallelism
        #: What each watermark saw, and the late rows of each operator, by its first table.
        self.event_times: dict[int, list[tasks.Numbers]] = {}
        self.late = Counter[int]()
        self.observed: dict[str, object] = {}
        self._executor = session._executor
        self._intakes, self._stores = intakes, stores
        self._held: list[RDD[Any]] = []

    @property
    def earliest(self) -> int | None:
        return min((one.least for seen in self.event_times.values() for one in seen), default=None)

    def new_rows(self, scan: Scan) -> Plan:
        return self._intakes[scan.source].in_place_of(scan)

    def watch(self, watermark: int, rows: Plan, time: Attribute) -> Plan:
        scan, measured = self._hold(rows, rows.output, time)
        (self.event_times[watermark],) = measured.columns
        return scan

    def hold(self, rows: Plan, columns: Sequence[Attribute], flag: Attribute | None = None) -> Held:
        scan, measured = self._hold(rows, columns, flag)
        return Held(scan, measured.rows, sum(measured.totals()))

    def observe(self, name: str, metrics: object) -> None:
        self.observed[name] = metrics

    def versions(self, table: Table) -> Plan:
        return self._stores[table.number].versions(table.stored)

    def count_versions(self, table: Table) -> int:
        return self._stores[table.number].changes

    def save(self, table: Table, changes: Plan) -> Plan:
        rdd = self._computed(changes, table.stored)
        return self._stores[table.number].add(self.number, rdd, table.stored)

    def compact(self, table: Table) -> None:
        store = self._stores[table.number]
        store.compact(self.number, lambda: self._computed(table.snapshot(self), table.stored))

    def count_late(self, operator: Operator, rows: int) -> None:
        self.late[operator.tables[0].number] += rows

    def close(self) -> None:
        for rdd in self._held:
            rdd.unpersist()

    def _computed(self, plan: Plan, columns: Sequence[Attribute]) -> RDD[Any]:
        return self._executor.batches(plan, columns, shown=False)

    def _hold(
        self, rows: Plan, columns: Sequence[Attribute], measured: Attribute | None
    ) -> tuple[Scan, tasks.Measured]:
        self._held.append(
            rdd := self._computed(rows, columns).persist(StorageLevel.MEMORY_AND_DISK)
        )
        positions = [columns.index(measured)] if measured else []
        parts = rdd.mapPartitions(partial(tasks.measure, positions)).collect()
        whole = tasks.Measured.of_all(parts, len(positions))
        return stored_scan(rdd, columns, whole.rows, whole.size), whole
