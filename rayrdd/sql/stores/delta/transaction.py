"""One change to a table, which becomes one entry of its log or leaves no trace.

The entry is written here because `deltalake`'s own commit of ready files cannot add columns while
it appends, change the partitioning, or say what the operation was.
"""

import json
import os
import tempfile
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rayrdd.errors import AnalysisException, PySparkException, UnsupportedOperationException
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.io.options import Options
from rayrdd.sql.stores.delta import data_files
from rayrdd.sql.stores.delta.snapshot import Snapshot, opened
from rayrdd.sql.warehouse import caching
from rayrdd.version import __version__
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage.folders import DELTA_LOG

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

Action = dict[str, dict[str, Any]]

_CHECKPOINT_INTERVAL = 10
_CONSTRAINT = "delta.constraints."
_USER_METADATA = "spark.databricks.delta.commitInfo.userMetadata"


class DeltaConcurrentModificationException(PySparkException):
    """Another writer changed what this one relied on. Nothing was committed."""


class ConcurrentAppendException(DeltaConcurrentModificationException):
    """Another writer added rows that this one should have seen."""


class ConcurrentDeleteReadException(DeltaConcurrentModificationException):
    """Another writer removed files that this one read."""


class ConcurrentTransactionException(DeltaConcurrentModificationException):
    """Another writer committed under the same `txnAppId`."""


class MetadataChangedException(DeltaConcurrentModificationException):
    """Another writer created the table, or changed its schema or properties."""


class ProtocolChangedException(DeltaConcurrentModificationException):
    """Another writer changed the table's protocol."""


def required(frame: "DataFrame", test: Column, complaint: str) -> "DataFrame":
    """The same rows, but a failure at the first that `test` is not true of."""
    return frame.filter(F.when(test, True).otherwise(F.raise_error(F.lit(complaint))))


@dataclass
class Transaction:
    session: "SparkSession"
    path: str
    #: What it started from, or None if it creates the table.
    base: Snapshot | None
    schema: T.StructType
    partition_by: Sequence[str]
    properties: Mapping[str, str]
    options: Options = field(default_factory=Options)
    #: The files of a snapshot that its outcome depends on. An append depends on none.
    reads: Callable[[Snapshot], Iterable[str]] | None = None
    removed: Sequence[str] = ()
    added: list[data_files.Added] = field(default_factory=list)

    @classmethod
    def on(cls, session: "SparkSession", base: Snapshot) -> "Transaction":
        base.check_writable()
        return cls(session, base.path, base, base.schema, base.partition_by, base.properties)

    @property
    def rows_added(self) -> int:
        return sum(one.rows for one in self.added)

    def remove(self, names: Iterable[str], *, by_row: bool = False) -> None:
        """With `by_row`, some rows of these files are written again."""
        self.removed = list(names)
        if not (self.base and self.removed and self._changes_data):
            return
        if self.base.has("delta.appendOnly"):
            raise UnsupportedOperationException(
                f"{self.path} only allows appends.", "DELTA_CANNOT_MODIFY_APPEND_ONLY"
            )
        if by_row and self.base.has("delta.enableChangeDataFeed"):
            raise unsupported("changing rows of a Delta table that has a change data feed")

    def write(self, frame: "DataFrame") -> None:
        """The frame has exactly the table's columns."""
        for key, text in self.properties.items():
            if key.startswith(_CONSTRAINT):
                complaint = f"A row violates the constraint {key.removeprefix(_CONSTRAINT)}: {text}"
                frame = required(frame, F.expr(text), complaint)
        self.added += data_files.write(
            frame, self.path, self.schema, self.partition_by, self.options
        )

    def is_repeat(self, snapshot: Snapshot | None) -> bool:
        """Whether this `txnVersion` of this `txnAppId`, or a later one, has been committed."""
        if not (self._batch and snapshot):
            return False
        last = snapshot.table.transaction_version(self._batch["appId"])
        return last is not None and bool(last >= self._batch["version"])

    def commit(self, operation: str, parameters: dict[str, str], metrics: dict[str, int]) -> None:
        latest = self.base
        try:
            while not self._claim(latest, self._entry(latest, operation, parameters, metrics)):
                latest = Snapshot(self.path)
                self._check_conflicts(latest)
        except PySparkException:
            data_files.discard(self.added)
            raise
        caching.files_changed(self.session, self.path)
        self._checkpoint(latest.version + 1 if latest else 0)

    @property
    def _changes_data(self) -> bool:
        return self.options.flag("dataChange", True)

    @property
    def _batch(self) -> dict[str, Any]:
        application, version = self.options.get("txnAppId"), self.options.text("txnVersion", "")
        if not application and not version:
            return {}
        if not application or not version.isdecimal():
            raise AnalysisException("txnAppId and a number as txnVersion are given together.")
        return {"appId": application, "version": int(version)}

    def _entry(
        self,
        latest: Snapshot | None,
        operation: str,
        parameters: dict[str, str],
        metrics: dict[str, int],
    ) -> list[Action]:
        now, change = time.time_ns() // 1_000_000, {"dataChange": self._changes_data}
        note = self.options.get("userMetadata") or self.session.conf.get(_USER_METADATA, None)
        info = {
            "timestamp": now,
            "operation": operation,
            "operationParameters": parameters,
            "operationMetrics": {name: str(value) for name, value in metrics.items()},
            "isolationLevel": "WriteSerializable",
            "isBlindAppend": self.reads is None,
            "engineInfo": f"rayrdd/{__version__}",
            **({"readVersion": self.base.version} if self.base else {}),
            **({"userMetadata": note} if note else {}),
        }
        return [
            {"commitInfo": info},
            *([] if latest and self._is_defined_as(latest) else self._definition(now)),
            *([{"txn": self._batch}] if self._batch else []),
            *({"remove": {"path": one, "deletionTimestamp": now} | change} for one in self.removed),
            *({"add": one.action | change} for one in self.added),
        ]

    def _is_defined_as(self, snapshot: Snapshot) -> bool:
        return _defined(snapshot) == (self.schema, list(self.partition_by), self.properties)

    def _definition(self, now: int) -> list[Action]:
        old = self.base.metadata if self.base else None
        metadata = {
            "id": old.id if old else str(uuid.uuid4()),
            "name": old.name if old else None,
            "description": old.description if old else None,
            "createdTime": old.created_time if old else now,
            "format": {"provider": "parquet", "options": {}},
            "schemaString": self.schema.json(),
            "partitionColumns": list(self.partition_by),
            "configuration": dict(self.properties),
        }
        protocol = _protocol(self.base, self.schema)
        return [*([{"protocol": protocol}] if protocol else []), {"metaData": metadata}]

    def _claim(self, latest: Snapshot | None, actions: list[Action]) -> bool:
        """Whether the entry became the next version. A link is atomic, and never replaces."""
        log = os.path.join(self.path, DELTA_LOG)
        with tempfile.TemporaryDirectory(dir=log, prefix=".") as folder:
            with open(os.path.join(folder, "entry"), "w", encoding="ascii") as file:
                file.writelines(f"{json.dumps(action)}\n" for action in actions)
                file.flush()
                os.fsync(file.fileno())
            version = latest.version + 1 if latest else 0
            try:
                os.link(file.name, os.path.join(log, f"{version:020d}.json"))
            except FileExistsError:
                return False
        return True

    def _check_conflicts(self, latest: Snapshot) -> None:
        base, again = self.base, f"by another writer of {self.path}. Run this again."
        latest.check_writable()
        if base is None and self.reads is None and self._is_defined_as(latest):
            pass  # Two appends made the same table.
        elif base is None or _defined(base) != _defined(latest):
            raise MetadataChangedException(f"The table's definition was set {again}")
        elif base.protocol != latest.protocol:
            raise ProtocolChangedException(f"The table's protocol was changed {again}")
        if self.is_repeat(latest):
            raise ConcurrentTransactionException(f"This txnVersion was committed {again}")
        if base and self.reads:
            before, after = set(self.reads(base)), set(self.reads(latest))
            if after - before:
                raise ConcurrentAppendException(f"Files that matter here were added {again}")
            if before - after or not set(self.removed) <= set(latest.names):
                raise ConcurrentDeleteReadException(f"Files that matter here were removed {again}")

    def _checkpoint(self, version: int) -> None:
        try:
            interval = int(self.properties.get("delta.checkpointInterval", _CHECKPOINT_INTERVAL))
            if version and not version % interval:
                opened(self.path, version).create_checkpoint()
        except Exception as error:  # The commit stands, and a caller who retried would repeat it.
            warnings.warn(f"No checkpoint was written for {self.path}: {error}", stacklevel=2)


def _defined(snapshot: Snapshot) -> tuple[object, ...]:
    return snapshot.schema, snapshot.partition_by, snapshot.properties


def _protocol(base: Snapshot | None, schema: T.StructType) -> dict[str, Any] | None:
    """The protocol that the schema needs, unless the table has it already."""
    if not T.contains(schema, T.TimestampNTZType):
        return None if base else {"minReaderVersion": 1, "minWriterVersion": 2}
    readers: list[str] = []
    writers = ["appendOnly", "invariants"]
    if base and base.protocol.min_writer_version > 2:
        if base.protocol.writer_features is None:
            raise unsupported("adding a TIMESTAMP_NTZ column under this Delta table's protocol")
        readers, writers = base.protocol.reader_features or [], base.protocol.writer_features
    if "timestampNtz" in readers:
        return None
    return {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": [*readers, "timestampNtz"],
        "writerFeatures": [*writers, "timestampNtz"],
    }
