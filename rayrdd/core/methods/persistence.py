"""Keeping an RDD's partitions: in the cache, in a checkpoint, or for other applications."""

import os
from typing import Self

from rayrdd.core import sources
from rayrdd.core.methods.base import T_co
from rayrdd.core.methods.saving import Saving
from rayrdd.core.operators.partitions import unchanged
from rayrdd.core.operators.steps import Kind
from rayrdd.core.recipes import Irreplaceable
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.engine import shared
from rayrdd.engine.lineage import Storage
from rayrdd.errors import PySparkTypeError, SparkRuntimeException, UnsupportedOperationException
from rayrdd_storage import pickles
from rayrdd_storage.paths import PathLike, as_uri, resolve

_PUBLISH_TRIES = 4


class Persistence(Saving[T_co]):
    _checkpoint_file: str | None = None
    _is_locally_checkpointed = False
    _is_cut = False

    def cache(self) -> Self:
        """Keep the partitions in memory once they are computed, as far as there is room."""
        return self.persist(StorageLevel.MEMORY_ONLY)

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        """Keep the partitions at a storage level, which only `unpersist` can change."""
        if not isinstance(storageLevel, StorageLevel):
            raise PySparkTypeError(f"Expected a StorageLevel, but got {storageLevel!r}.")
        if not self._is_locally_checkpointed:
            if self._level not in (StorageLevel.NONE, storageLevel):
                raise UnsupportedOperationException(
                    "Cannot change storage level of an RDD that has one; unpersist it first."
                )
            self._keep_at(storageLevel)
        self.is_cached = True
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        """Free the cached partitions. A local checkpoint stays, since nothing could rebuild it."""
        self.is_cached = False
        if self._level != StorageLevel.NONE and not self._is_locally_checkpointed:
            self._level = StorageLevel.NONE
            self.ctx._application.uncache(self._dataset)
        return self

    def getStorageLevel(self) -> StorageLevel:
        return self._level

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Free the shuffle output behind this RDD. It is rebuilt if it is needed again."""
        self.ctx._engine.drop_shuffles(self._dataset)

    def checkpoint(self) -> None:
        """At the next action, save this RDD under the checkpoint folder and cut its lineage."""
        if self.ctx._checkpoint_dir is None:
            raise SparkRuntimeException("Checkpoint directory has not been set: setCheckpointDir.")
        self.is_checkpointed = True
        if not self._checkpoint_file:
            folder = os.path.join(self.ctx._checkpoint_dir, f"rdd-{self._id}")
            self.ctx._before_first_use(self._seal(), lambda: self._write_checkpoint(folder))

    def localCheckpoint(self) -> None:
        """At the next action, keep this RDD in memory or on disk and cut its lineage.

        On a cluster each partition is kept on two nodes, so that losing one loses nothing.
        """
        if self._is_cut or self._is_locally_checkpointed:
            return
        level = self._level
        in_memory = level.useMemory or level == StorageLevel.NONE
        self._keep_at(StorageLevel(True, in_memory, False, False, level.replication))
        self._seal().storage = Storage(in_memory, disk=True, replicas=max(level.replication, 2))
        self._is_locally_checkpointed = True
        self.ctx._before_first_use(self._dataset, self._cut_locally)

    def isCheckpointed(self) -> bool:
        """Whether a checkpoint of either kind has been made."""
        return self._is_cut

    def isLocallyCheckpointed(self) -> bool:
        """Whether `localCheckpoint` has been called."""
        return self._is_locally_checkpointed

    def getCheckpointFile(self) -> str | None:
        """The folder of the checkpoint, once it is written. `pickleFile` reads it."""
        return self._checkpoint_file

    def publish(self, name: str, path: PathLike | None = None) -> None:
        """Compute this RDD, and leave it in the cluster's memory for `SparkContext.sharedRDD`.

        It stays after this program ends, until `dropShared`. With `path`, a new folder that all
        nodes can reach, it is also saved there, and survives the loss of a node.
        """
        self.ctx._check_running()
        if name in shared.names():
            raise shared.name_taken(name)
        source = self._then(Kind.OPERATOR, unchanged)
        backing = None
        for _ in range(_PUBLISH_TRIES):
            held = source._then(Kind.OPERATOR, unchanged).persist(StorageLevel.MEMORY_AND_DISK)
            held.count()
            if path is not None and backing is None:
                with sources.storage_errors():
                    backing = held._save(resolve(path), pickles.write_records)
                source = self._made_by(sources.saved_parts(backing))
            if self.ctx._engine.publish(name, held._dataset, backing):
                return
        raise SparkRuntimeException(f"Nodes kept dying while {name!r} was being published.")

    def _keep_at(self, level: StorageLevel) -> None:
        self._level = level
        if level.useMemory or level.useDisk:
            self._seal().storage = Storage(level.useMemory, level.useDisk, level.replication)

    def _write_checkpoint(self, folder: str) -> None:
        self._dataset.recipe = sources.saved_parts(self._save(folder, pickles.write_records))
        self._checkpoint_file = as_uri(folder)
        self._is_cut = True

    def _cut_locally(self) -> None:
        dataset, engine = self._dataset, self.ctx._engine
        engine.replicate()
        counted = self._then(Kind.OPERATOR, unchanged)
        counted.count()
        while engine.cache_use(dataset).partitions < dataset.num_partitions:
            counted.count()  # A node died in the meantime.
        dataset.recipe = Irreplaceable(
            "LocalCheckpointRDD",
            dataset.num_partitions,
            "Every node that held its local checkpoint has died; checkpoint() would survive that.",
        )
        self._is_cut = True
