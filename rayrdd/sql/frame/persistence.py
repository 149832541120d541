"""Caches, checkpoints and temporary views."""

import warnings
from typing import TYPE_CHECKING, Self

from rayrdd.core.storagelevel import StorageLevel
from rayrdd.sql.catalog import GLOBAL, name_parts
from rayrdd.sql.frame.base import Base
from rayrdd.sql.sharing import with_schema
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_storage.paths import PathLike

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


class Persistence(Base):
    def cache(self) -> Self:
        """Keep the rows, in memory or on disk, for this and every query that is made from it."""
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> Self:
        self._session._executor.cache(self._relation, storageLevel)
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        self._session._executor.uncache(self._relation)
        return self

    @property
    def is_cached(self) -> bool:
        return self._session._executor.cached(self._relation) is not None

    @property
    def storageLevel(self) -> StorageLevel:
        cached = self._session._executor.cached(self._relation)
        return cached.level if cached else StorageLevel.NONE

    def checkpoint(self, eager: bool = True) -> "DataFrame":
        """The same rows, saved under the context's checkpoint folder, with no plan behind them."""
        return self._cut(eager, None)

    def localCheckpoint(
        self, eager: bool = True, storageLevel: StorageLevel | None = None
    ) -> "DataFrame":
        """The same rows, kept on the workers, with no plan behind them."""
        return self._cut(eager, storageLevel or StorageLevel.MEMORY_AND_DISK)

    def publish(self, name: str, path: PathLike | None = None) -> None:
        """As `RDD.publish`, for `SparkSession.sharedDataFrame` in any application."""
        relation = self._relation
        batches = self._session._executor.batches(relation.plan, relation.attributes)
        with_schema(batches, relation.schema).publish(name, path)

    def createTempView(self, name: str) -> None:
        """Make this DataFrame a table for `spark.sql`, for as long as the session lasts."""
        self._session.catalog._create(name_parts(name), self._relation, replace=False)

    def createOrReplaceTempView(self, name: str) -> None:
        self._session.catalog._create(name_parts(name), self._relation, replace=True)

    def createGlobalTempView(self, name: str) -> None:
        """As `createTempView`, for all sessions, under the name `global_temp.NAME`."""
        self._session.catalog._create([GLOBAL, *name_parts(name)], self._relation, replace=False)

    def createOrReplaceGlobalTempView(self, name: str) -> None:
        self._session.catalog._create([GLOBAL, *name_parts(name)], self._relation, replace=True)

    def registerTempTable(self, name: str) -> None:
        """The former name of `createOrReplaceTempView`."""
        warnings.warn("Use createOrReplaceTempView", FutureWarning, stacklevel=2)
        self.createOrReplaceTempView(name)

    def _cut(self, eager: bool, level: StorageLevel | None) -> "DataFrame":
        relation, executor = self._relation, self._session._executor
        columns = tuple(dict.fromkeys(relation.attributes))
        rdd = executor.batches(relation.plan, columns)
        if level:
            rdd.persist(level).localCheckpoint()
        else:
            rdd.checkpoint()
        if eager:
            rdd.count()
        scan = executor.stored(relation.plan, columns, lambda: rdd, level or StorageLevel.NONE)
        return self._with(Relation(scan, relation.fields))
