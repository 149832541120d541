"""Storing what an algorithm reads more than once, cutting its lineage, and freeing it."""

import weakref
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from rayrdd.core.rdd import RDD
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.engine.lineage import Dataset
from rayrdd.graph import tasks
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.session import SparkSession
from rayrdd.sql.tables import Result
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.plan import Scan

_LEVEL = StorageLevel.MEMORY_AND_DISK


class Table(NamedTuple):
    """Stored rows, as a DataFrame with no plan behind it and as its record batches."""

    frame: DataFrame
    batches: RDD[Any]
    #: The number of rows in each partition.
    lengths: Sequence[int]
    size: int
    #: How many nulls each column has.
    nulls: dict[str, int]

    @property
    def rows(self) -> int:
        return sum(self.lengths)


class Keeper:
    """The caches of one run. They are RDDs of its own, so the user's are never touched.

    One is freed when no lineage leads to it any more, and at the latest when the block ends.
    """

    def __init__(self, session: SparkSession) -> None:
        self.session = session
        self._kept: weakref.WeakSet[Dataset] = weakref.WeakSet()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for dataset in list(self._kept):
            self.session.sparkContext._application.uncache(dataset)

    def persist(self, rdd: RDD[Any]) -> RDD[Any]:
        self._kept.add(rdd.persist(_LEVEL)._dataset)
        return rdd

    def store(self, frame: DataFrame, hashed_by: str | None = None) -> Table:
        """With `hashed_by`, the frame is a `repartition` by that column, as joins will know."""
        relation = frame._relation
        columns = tuple(dict.fromkeys(relation.attributes))
        schema = T.StructType([T.StructField(one.name, one.type, one.nullable) for one in columns])
        batches = self.session._executor.batches(relation.plan, columns, shown=bool(hashed_by))
        table = self.store_batches(batches, schema)
        scan = table.frame._relation.plan
        assert isinstance(scan, Scan)
        scan.source.hashed_by = schema.names.index(hashed_by) if hashed_by else None
        # Under the same attributes, so that a column such as `vertices.age` still applies.
        same = Relation(Scan(scan.source, columns, scan.columns), relation.fields)
        return table._replace(frame=frame._with(same))

    def store_batches(self, batches: RDD[Any], schema: T.StructType) -> Table:
        figures = self.persist(batches)._per_partition(partial(tasks.measure, len(schema)))
        rows, size, *nulls = map(sum, zip(*(one.tolist() for one in figures)))
        frame = self.frame_of(batches, schema, rows, size)
        lengths = [int(one[0]) for one in figures]
        return Table(frame, batches, lengths, size, dict(zip(schema.names, nulls)))

    def frame_of(self, batches: RDD[Any], schema: T.StructType, rows: int, size: int) -> DataFrame:
        return self.session._from_source(Result(schema, rows, size, lambda: batches, _LEVEL))

    def result(self, frame: DataFrame) -> DataFrame:
        """The same rows, stored for as long as anything refers to them."""
        table = self.store(renewed(frame))
        cut(table.batches)
        self._kept.discard(table.batches._dataset)
        return table.frame


def cut(rdd: RDD[Any]) -> None:
    """Let go of a stored RDD's ancestors, once there are two copies of it if there can be."""
    rdd.localCheckpoint()
    rdd.context._prepare_ancestors(rdd._dataset)


def renewed(frame: DataFrame) -> DataFrame:
    """With columns of its own, which a join can tell from those of `frame`."""
    return frame._with(frame._relation.renewed())
