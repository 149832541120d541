"""Describing a table's versions, and deleting the files of old ones."""

import json
import math
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.stores.delta import places, snapshot
from rayrdd_storage.paths import as_uri

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

_RETENTION_CHECK = "spark.databricks.delta.retentionDurationCheck.enabled"
_HISTORY = """
    version long, timestamp timestamp, userId string, userName string, operation string,
    operationParameters map<string, string>,
    job struct<
        jobId: string, jobName: string, jobRunId: string, runId: string, jobOwnerId: string,
        triggerType: string
    >,
    notebook struct<notebookId: string>, clusterId string, readVersion long, isolationLevel string,
    isBlindAppend boolean, operationMetrics map<string, string>, userMetadata string,
    engineInfo string
"""
_DETAIL = """
    format string, id string, name string, description string, location string,
    createdAt timestamp, lastModified timestamp, partitionColumns array<string>,
    clusteringColumns array<string>, numFiles long, sizeInBytes long,
    properties map<string, string>, minReaderVersion int, minWriterVersion int,
    tableFeatures array<string>
"""


def history(session: "SparkSession", path: str, limit: int | None) -> "DataFrame":
    commits = snapshot.commits(path, limit)
    for commit in commits:
        commit["timestamp"] = _instant(commit["timestamp"])
        for key in ("operationParameters", "operationMetrics"):
            commit[key] = {
                name: value if isinstance(value, str) else json.dumps(value)
                for name, value in (commit.get(key) or {}).items()
            }
    return session.createDataFrame(commits, _HISTORY)


def detail(session: "SparkSession", path: str) -> "DataFrame":
    now = snapshot.Snapshot(path)
    about, protocol, sizes = now.metadata, now.protocol, now.files["size_bytes"].to_pylist()
    last = snapshot.commits(path, 1)
    row = {
        "format": "delta",
        "id": about.id,
        "name": about.name,
        "description": about.description,
        "location": as_uri(path),
        "createdAt": _instant(about.created_time),
        "lastModified": _instant(last[0]["timestamp"]) if last else None,
        "partitionColumns": now.partition_by,
        "clusteringColumns": None if "clustering" in (protocol.writer_features or ()) else [],
        "numFiles": len(sizes),
        "sizeInBytes": sum(sizes),
        "properties": now.properties,
        "minReaderVersion": protocol.min_reader_version,
        "minWriterVersion": protocol.min_writer_version,
        "tableFeatures": protocol.writer_features,
    }
    return session.createDataFrame([row], _DETAIL)


def vacuum(session: "SparkSession", path: str, hours: float | None) -> None:
    places.require_local(path)
    if hours is not None and hours < 0:
        raise IllegalArgumentException("The hours to retain cannot be negative.")
    with snapshot.library(path) as deltalake:
        try:
            snapshot.opened(path).vacuum(
                None if hours is None else math.ceil(hours),
                dry_run=False,
                enforce_retention_duration=session.conf.flag(_RETENTION_CHECK, True),
                full=True,
            )
        except deltalake.exceptions.DeltaError as error:
            if "retention" not in str(error).lower():
                raise
            raise IllegalArgumentException(
                f"{error}. If nothing else uses the table, set {_RETENTION_CHECK}=false."
            ) from None


def _instant(milliseconds: int | None) -> datetime | None:
    if milliseconds is None:
        return None
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds)
