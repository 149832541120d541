"""Sources that the session holds: local tables, RDDs of rows, and cached results."""

import functools
import threading
from collections.abc import Callable, Sequence
from operator import methodcaller
from typing import Any

import pyarrow as pa

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.core.recipes import Collection, share
from rayrdd.core.storagelevel import StorageLevel
from rayrdd_dataframe import types as T
from rayrdd_dataframe.sources import BatchSource

_BATCH_ROWS = 65_536
_GUESSED_ROWS_PER_PARTITION = 1_000_000
_GUESSED_BYTES_PER_VALUE = 16


class Stored(BatchSource):
    """A source whose batches exist already, and only have to be read."""


class LocalTable(Stored):
    """A physical Arrow table on the driver."""

    def __init__(self, context: SparkContext, schema: T.StructType, table: Any) -> None:
        self.schema = schema
        self._context = context
        self._table = table

    @property
    def description(self) -> str:
        return "local table"

    @property
    def rows(self) -> float:
        return int(self._table.num_rows)

    @property
    def size(self) -> float:
        return int(self._table.nbytes)

    @property
    def partitions(self) -> int:
        return self._context.defaultParallelism

    def batches(self, columns: Sequence[int], parts: int | None) -> RDD[Any]:
        table, count = self._table.select(columns), parts or self.partitions
        if not columns:
            table = pa.table([pa.nulls(table.num_rows, pa.int32())], names=["c0"])
        slices = (table[share(table.num_rows, count, part)] for part in range(count))
        return self._context._rdd(
            Collection(map(_compact, one.to_batches(_BATCH_ROWS)) for one in slices)
        )


class Unmeasured(BatchSource):
    """A source whose size nobody knows until it has been read."""

    @property
    def rows(self) -> float:
        return self.partitions * _GUESSED_ROWS_PER_PARTITION

    @property
    def size(self) -> float:
        return self.rows * len(self.schema) * _GUESSED_BYTES_PER_VALUE


class RddSource(Unmeasured):
    """An RDD of physical record batches, which `compute` makes when a query first needs it."""

    def __init__(
        self, schema: T.StructType, compute: Callable[[], RDD[Any]], partitions: int
    ) -> None:
        self.schema = schema
        self._compute = functools.cache(compute)
        self._partitions = partitions

    @property
    def description(self) -> str:
        return "RDD"

    @property
    def partitions(self) -> int:
        return self._partitions

    def batches(self, columns: Sequence[int], parts: int | None) -> RDD[Any]:
        return self._compute().map(methodcaller("select", columns))


class Result(Stored):
    """A query's result, kept as a persisted RDD. `compute` is called when it is first read."""

    def __init__(
        self,
        schema: T.StructType,
        rows: float,
        size: float,
        compute: Callable[[], RDD[Any]],
        level: StorageLevel,
    ) -> None:
        self.level = level
        self.schema = schema
        self._estimates = rows, size
        self._compute = compute
        self._rdd: RDD[Any] | None = None
        self._lock = threading.RLock()

    @property
    def description(self) -> str:
        return "cache"

    @property
    def scan_name(self) -> str:
        return "InMemoryTableScan"

    @property
    def rows(self) -> float:
        return self._estimates[0]

    @property
    def size(self) -> float:
        return self._estimates[1]

    @property
    def partitions(self) -> int:
        return self._rdd.getNumPartitions() if self._rdd else 1

    def rdd(self) -> RDD[Any]:
        with self._lock:
            self._rdd = self._rdd or self._compute()
            return self._rdd

    def batches(self, columns: Sequence[int], parts: int | None) -> RDD[Any]:
        return self.rdd().map(methodcaller("select", columns))

    def free(self) -> None:
        if self._rdd:
            self._rdd.unpersist()


def _compact(batch: Any) -> Any:
    """A copy with buffers of its own: a slice would be pickled with all of its table's."""
    return pa.ipc.read_record_batch(batch.serialize(), batch.schema)
