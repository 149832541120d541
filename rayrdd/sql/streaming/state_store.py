"""One table of a query's state: runs of changes, in the checkpoint and in the workers' cache."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.core.recipes import Files
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.sql.streaming import tasks
from rayrdd.sql.tables import Result
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Attribute
from rayrdd_dataframe.plan import Scan
from rayrdd_storage import durable, filesystems
from rayrdd_storage.errors import FormatError

#: The last three columns of a run: whether a row existed, was updated, and is kept.
_FLAGS = (-3, -2, -1)
_SHARE_FOR_SNAPSHOT = 0.25


class _Run(NamedTuple):
    """The changes of some batches, or a snapshot, with a file for each partition."""

    files: Sequence[str]
    rows: int
    size: int


class StateStore:
    """A run is recomputed by reading its files, so no batch's lineage reaches an earlier one."""

    def __init__(self, context: SparkContext, folder: str, described: Any) -> None:
        self._context, self._folder = context, folder
        self.rows: int = described["rows"] if described else 0
        self._runs = [self._cached(_Run(**run)) for run in (described or {}).get("runs", ())]
        if missing := _files_of([described] if described else []) - {*durable.names_in(folder)}:
            raise FormatError(f"The checkpoint lacks its state's file {folder}/{min(missing)}")
        #: How many rows the last batch wrote and removed, and how long that took.
        self.updated = self.removed = 0
        self.seconds = 0.0

    @property
    def described(self) -> dict[str, Any]:
        """What a commit keeps of it."""
        return {"rows": self.rows, "runs": [run._asdict() for run, _ in self._runs]}

    @property
    def runs(self) -> int:
        return len(self._runs)

    @property
    def changes(self) -> int:
        return sum(run.rows for run, _ in self._runs)

    @property
    def size(self) -> int:
        return sum(run.size for run, _ in self._runs)

    @property
    def partitions(self) -> int:
        return max((len(run.files) for run, _ in self._runs), default=1)

    def versions(self, columns: Sequence[Attribute]) -> Scan:
        return self._scan(self._runs, columns)

    def add(self, batch: int, changes: RDD[Any], columns: Sequence[Attribute]) -> Scan:
        """Store a batch's changes, and give a scan of just those."""
        began = time.perf_counter()
        added, (existed, self.updated, kept) = self._write(batch, changes)
        self.seconds = time.perf_counter() - began
        self.removed = sum(run.rows for run, _ in added) - kept
        self.rows += kept - existed
        self._runs = self._runs + added
        return self._scan(added, columns)

    def compact(self, batch: int, snapshot: Callable[[], RDD[Any]]) -> None:
        """Make the runs few again. The first is not rewritten for changes to little of it."""
        (first, _), *later = self._runs
        if self.changes - first.rows < first.rows * _SHARE_FOR_SNAPSHOT:
            # A change has its batch's number, so those of several batches can share a run.
            kept, rows = 1, self._context.union([rdd for _, rdd in later])
            rows = rows.coalesce(len(first.files))
        else:
            kept, rows = 0, snapshot()
        runs, _ = self._write(batch, rows)
        for _, rdd in self._runs[kept:]:
            rdd.unpersist()
        self._runs = self._runs[:kept] + runs

    def sweep(self, needed: Iterable[Any]) -> None:
        """Remove the files that none of these descriptions names, failed attempts' among them."""
        for name in {*durable.names_in(self._folder)} - _files_of(needed):
            filesystems.discard(f"{self._folder}/{name}")

    def free(self) -> None:
        for _, rdd in self._runs:
            rdd.unpersist()

    def _write(self, batch: int, rows: RDD[Any]) -> tuple[list[tuple[_Run, RDD[Any]]], list[int]]:
        write = partial(tasks.write_changes, self._folder, batch, _FLAGS)
        parts = rows.mapPartitions(write).collect()
        whole = tasks.Measured.of_all([measured for _, measured in parts], len(_FLAGS))
        run = _Run([name for name, _ in parts if name], whole.rows, whole.size)
        return [self._cached(run)] if run.files else [], whole.totals()

    def _cached(self, run: _Run) -> tuple[_Run, RDD[Any]]:
        paths = [f"{self._folder}/{name}" for name in run.files]
        return run, self._context._rdd(Files(lambda: paths, tasks.read_changes)).cache()

    def _scan(self, runs: Sequence[tuple[_Run, RDD[Any]]], columns: Sequence[Attribute]) -> Scan:
        rdds = [rdd for _, rdd in runs]
        whole = self._context.union(rdds) if rdds else self._context.emptyRDD()
        rows, size = sum(run.rows for run, _ in runs), sum(run.size for run, _ in runs)
        return stored_scan(whole, columns, rows, size)


def stored_scan(rdd: RDD[Any], columns: Sequence[Attribute], rows: int, size: int) -> Scan:
    schema = T.StructType(T.StructField(one.name, one.type) for one in columns)
    source = Result(schema, rows, size, lambda: rdd, StorageLevel.NONE)
    return Scan(source, tuple(columns), tuple(range(len(columns))))


def _files_of(described: Iterable[Any]) -> set[str]:
    return {name for one in described for run in one["runs"] for name in run["files"]}
