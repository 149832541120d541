"""One version of a table, as its log describes it."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from datetime import UTC
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

import pyarrow as pa

from rayrdd.errors import AnalysisException
from rayrdd.sql.io import text_values
from rayrdd.sql.io.listing import file_errors
from rayrdd.sql.stores.delta import places
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.extras import optional
from rayrdd_storage import filesystems
from rayrdd_storage.access import scrubbed
from rayrdd_storage.folders import DELTA_LOG
from rayrdd_storage.paths import resolve
from rayrdd_storage.systems.base import Entry

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

_ENTRY = re.compile(r"\d{20}\.json")
_PHYSICAL_NAME = "delta.columnMapping.physicalName"
# Some of these are only declared by most tables, and are refused below where they are in use.
_READER_FEATURES = """
    columnMapping deletionVectors timestampNtz typeWidening v2Checkpoint vacuumProtocolCheck
    variantType
"""
_WRITER_FEATURES = f"""{_READER_FEATURES}
    appendOnly changeDataFeed checkConstraints domainMetadata generatedColumns identityColumns
    invariants
"""
_COMPUTED_COLUMNS = {
    "delta.generationExpression": "generated columns",
    "delta.identity.start": "identity columns",
    "delta.invariants": "column invariants",
}


@contextlib.contextmanager
def library(path: str) -> Iterator[Any]:
    """`deltalake`, with its errors as ours."""
    deltalake = optional("deltalake", "delta")
    try:
        yield deltalake
    except (deltalake.exceptions.DeltaError, OSError) as error:
        raise AnalysisException(f"The Delta table {path}: {scrubbed(str(error))}") from None


def is_table(path: str) -> bool:
    return any(entry.name[0].isdigit() for entry in _log(path))


def opened(path: str, version: int | None = None) -> Any:
    """The library's table."""
    with library(path) as deltalake:
        _require_table(path)
        uri, options = places.address(path)
        return deltalake.DeltaTable(uri, version, storage_options=options)


def commits(path: str, limit: int | None = None) -> list[dict[str, Any]]:
    """What each commit says of itself, from the newest.

    The library's `history` finds nothing in a folder whose path has a `#` or a `?`.
    """
    _require_table(path)
    entries, found = [one for one in _log(path) if _ENTRY.fullmatch(one.name)], []
    for entry in sorted(entries, reverse=True)[:limit]:
        with filesystems.open_file(entry.path) as file:
            actions = map(json.loads, filter(bytes.strip, file))
            info: dict[str, Any] = next(
                filter(None, (one.get("commitInfo") for one in actions)), {}
            )
        time = info.get("inCommitTimestamp", info.get("timestamp"))
        found.append({**info, "version": int(entry.name.removesuffix(".json")), "timestamp": time})
    return found


def version_at(session: "SparkSession", path: str, time: str) -> int:
    """The version that was current at a time in the session's zone."""
    zone = session._settings.time_zone
    (instant,) = text_values.parse(pa.array([time]), T.TimestampType(), zone).to_pylist()
    if instant is None:
        raise AnalysisException(f"{time!r} is not a timestamp.", "DELTA_TIMESTAMP_INVALID")
    wanted = round(instant.replace(tzinfo=UTC).timestamp() * 1e6) // 1000
    times = {one["version"]: one["timestamp"] for one in commits(path)}
    if not times or None in times.values():
        raise unsupported("time travel by timestamp in a Delta log whose commits have no times")
    if wanted > max(times.values()):
        raise AnalysisException(
            f"{time} is after the last commit of {path}.", "DELTA_TIMESTAMP_GREATER_THAN_COMMIT"
        )
    if wanted < min(times.values()):
        raise AnalysisException(
            f"{time} is before the first commit that {path} still has.",
            "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
        )
    return int(max(version for version, made in times.items() if made <= wanted))


class Snapshot:
    def __init__(self, path: str, version: int | None = None) -> None:
        self.path = path
        self.table = opened(path, version)
        self.version: int = self.table.version()
        self.metadata = self.table.metadata()
        self.protocol = self.table.protocol()
        self.properties: dict[str, str] = self.metadata.configuration
        self.partition_by: list[str] = self.metadata.partition_columns
        self.schema = T.StructType.fromJson(json.loads(self.table.schema().to_json()))
        self._mapping = self.properties.get("delta.columnMapping.mode", "none").lower()
        _refuse_others(self.protocol.reader_features, _READER_FEATURES)
        if self._mapping not in ("none", "name"):
            raise unsupported(f"Delta tables with column mapping by {self._mapping}")
        if T.contains(self.schema, T.VariantType):
            raise unsupported("VARIANT columns in Delta tables")

    @classmethod
    def find(cls, path: str) -> Self | None:
        return cls(path) if is_table(path) else None

    @cached_property
    def files(self) -> pa.Table:
        """A row for each data file, from the oldest, with its partition values and statistics."""
        with library(self.path):
            if "deletionVectors" in (self.protocol.reader_features or ()) and any(
                batch.num_rows for batch in self.table.deletion_vectors()
            ):
                raise unsupported(
                    "Delta tables with deletion vectors",
                    "REORG TABLE ... APPLY (PURGE) removes them.",
                )
            files = pa.table(self.table.get_add_actions())
        return files.sort_by([("modification_time", "ascending"), ("path", "ascending")])

    @cached_property
    def names(self) -> list[str]:
        """What the log calls each of `files`: a URI, which is mostly relative."""
        return list(self.files["path"].to_pylist())

    def file_path(self, name: str) -> str:
        return resolve(unquote(name), self.path)

    def part(self, group: str, column: str) -> pa.Array:
        """For each file, a column's "partition" value, "min", "max" or "null_count"."""
        if group in self.files.column_names:
            values = self.files[group].combine_chunks()
            for field, child in zip(values.type, values.flatten()):
                if field.name == column:
                    return child
        return pa.nulls(self.files.num_rows)

    def stored(self, kind: Any) -> Any:
        """The type with its fields as the data files name them."""
        match kind:
            case T.StructType() if self._mapping == "name":
                return T.StructType(
                    T.StructField(
                        one.metadata.get(_PHYSICAL_NAME, one.name), self.stored(one.dataType)
                    )
                    for one in kind
                )
            case T.ArrayType():
                return T.ArrayType(self.stored(kind.elementType))
            case T.MapType():
                return T.MapType(self.stored(kind.keyType), self.stored(kind.valueType))
        return kind.toNullable()

    def has(self, property: str) -> bool:
        return self.properties.get(property, "").lower() == "true"

    def check_writable(self) -> None:
        places.require_local(self.path)
        _refuse_others(self.protocol.writer_features, _WRITER_FEATURES)
        if self._mapping != "none":
            raise unsupported("writing to Delta tables with column mapping")
        for key, feature in _COMPUTED_COLUMNS.items():
            if json.dumps(key) in self.schema.json():
                raise unsupported(f"writing to Delta tables with {feature}")


def _require_table(path: str) -> None:
    if is_table(path):
        return
    if filesystems.info(path) is None:
        raise AnalysisException(f"Path does not exist: {path}", "PATH_NOT_FOUND")
    raise AnalysisException(f"{path} is not a Delta table.", "DELTA_MISSING_DELTA_TABLE")


def _log(path: str) -> list[Entry]:
    with file_errors():
        return filesystems.system(path).children(os.path.join(path, DELTA_LOG))


def _refuse_others(features: list[str] | None, known: str) -> None:
    if others := sorted(set(features or ()) - set(known.split())):
        raise unsupported(f"the Delta table features {', '.join(others)}")
