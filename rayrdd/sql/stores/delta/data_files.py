"""The job that writes data files, and what the log is to say of each."""

import contextlib
import json
import os
import uuid
from collections.abc import Sequence
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from rayrdd.core.rdd import RDD
from rayrdd.sql.io import text_values
from rayrdd.sql.io.formats import as_options, make_encoder
from rayrdd.sql.io.listing import file_errors
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.writing import Partitioning, rows_per_file, write_table
from rayrdd.sql.stores.delta.scanning import RANGED
from rayrdd.sql.stores.delta.snapshot import Snapshot
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.arrow_values import import_column
from rayrdd_storage.commit import Existing, StagedFile, StagedTable
from rayrdd_storage.folders import DELTA_LOG, NULL_FOLDER, partition_labels

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

_INDEXED_COLUMNS = 32
_LONGEST_BOUND = 64


class Added(NamedTuple):
    path: str
    rows: int
    #: The log's `add` action.
    action: dict[str, Any]


def write(
    frame: "DataFrame", path: str, schema: T.StructType, keys: Sequence[str], options: Options
) -> list[Added]:
    """Put the rows, which have the table's columns, in its folder. No reader sees them yet."""
    partitioning = Partitioning.by(keys, schema, "UTC", rows_per_file(frame.sparkSession, options))
    stated = as_options({"compression": options.get("compression")})
    encoder = make_encoder(frame.sparkSession, "parquet", partitioning.stored, stated)
    added: list[Added] = []

    def batches() -> RDD[pa.RecordBatch]:
        rdd = frame._batches()
        return rdd if schema == schema.toNullable() else rdd.map(partial(_without_nulls, schema))

    def publish(_: StagedTable, files: Sequence[StagedFile]) -> None:
        # First, so that no file of ours is ever taken for a plain table's.
        os.makedirs(os.path.join(path, DELTA_LOG), exist_ok=True)
        for file in files:
            footer = pq.read_metadata(file.path)
            if footer.num_rows:
                texts = zip(partitioning.keys, partition_labels(file.folder))
                values = {schema[at].name: _label(text, schema[at].dataType) for at, text in texts}
                name = f"part-{len(added):05d}-{uuid.uuid4()}{encoder.suffix}"
                statistics = _statistics(footer, partitioning.stored)
                added.append(_moved_in(file.path, path, name, values, statistics))

    with file_errors():
        write_table(batches, path, Existing.KEEP, partitioning, encoder, publish)
    return added


def labels(snapshot: Snapshot, key: str) -> list[str | None]:
    """Each file's value of a partition column, spelled as `write` spells it."""
    field = snapshot.schema[key].toNullable()
    values = import_column(snapshot.part("partition", key), field, "UTC")
    texts = text_values.as_text(values, field.dataType, "UTC").to_pylist() if len(values) else []
    return [_label(text or None, field.dataType) for text in texts]


def discard(added: Sequence[Added]) -> None:
    for file in added:
        with contextlib.suppress(OSError):
            os.unlink(file.path)


def _without_nulls(schema: T.StructType, batch: pa.RecordBatch) -> pa.RecordBatch:
    """Raise for a null, at any depth, where the table allows none."""
    for column, field in zip(batch.columns, schema):
        if field != field.toNullable():
            import_column(column, field, "UTC")
    return batch


def _label(text: str | None, kind: T.DataType) -> str | None:
    # With no zone, each reader would take the time for its own.
    return f"{text.replace(' ', 'T')}Z" if text and isinstance(kind, T.TimestampType) else text


def _moved_in(
    staged: str, table: str, name: str, values: dict[str, str | None], statistics: dict[str, Any]
) -> Added:
    folders = (f"{quote(key, '')}={quote(text or NULL_FOLDER, '')}" for key, text in values.items())
    relative = os.path.join(*folders, name)
    path = os.path.join(table, relative)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    os.rename(staged, path)
    # Readers take the files in the order of their times, which tasks do not finish in.
    os.utime(path)
    status = os.stat(path)
    action = {
        "path": quote(relative, "/="),
        "partitionValues": values,
        "size": status.st_size,
        "modificationTime": status.st_mtime_ns // 1_000_000,
        "stats": json.dumps(statistics),
    }
    return Added(path, statistics["numRecords"], action)


def _statistics(footer: Any, schema: T.StructType) -> dict[str, Any]:
    leaves = [footer.schema.column(at) for at in range(footer.num_columns)]
    places = {leaf.name: at for at, leaf in enumerate(leaves) if leaf.path == leaf.name}
    groups = [footer.row_group(at) for at in range(footer.num_row_groups)]
    nulls, lows, highs = {}, {}, {}
    for field in schema.fields[:_INDEXED_COLUMNS]:
        if field.name not in places:
            continue
        found = [group.column(places[field.name]).statistics for group in groups]
        if not all(one is not None and one.has_null_count for one in found):
            continue
        nulls[field.name] = sum(one.null_count for one in found)
        filled = [one for one in found if one.num_values]
        if isinstance(field.dataType, RANGED) and filled and all(one.has_min_max for one in filled):
            with contextlib.suppress(OverflowError, ValueError):
                ends = (
                    _bound(min(one.min for one in filled)),
                    _bound(max(one.max for one in filled)),
                )
                lows[field.name], highs[field.name] = ends
    return {
        "numRecords": footer.num_rows,
        "minValues": lows,
        "maxValues": highs,
        "nullCount": nulls,
    }


def _bound(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, str) and len(value) > _LONGEST_BOUND:
        raise ValueError("too long for the log")
    return value.isoformat() if isinstance(value, date) else value
