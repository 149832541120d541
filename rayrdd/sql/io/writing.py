"""The job that writes a DataFrame as a folder of files."""

import contextlib
import itertools
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from rayrdd.core.rdd import RDD
from rayrdd.engine.settings import setting
from rayrdd.engine.task import current_task
from rayrdd.errors import AnalysisException
from rayrdd.sql.io import text_values
from rayrdd.sql.io.encoders import Encoder, Sink
from rayrdd.sql.io.listing import position
from rayrdd.sql.io.options import Options
from rayrdd_dataframe import types as T
from rayrdd_storage.commit import Existing, StagedFile, StagedTable
from rayrdd_storage.folders import folder_name

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

_BUFFER_BYTES = 64 << 20
_MAX_OPEN_FILES = 128

Publish = Callable[[StagedTable, Sequence[StagedFile]], None]
"""The last step of a write, which makes its files part of the target."""


@dataclass(frozen=True)
class Partitioning:
    """Which columns become folders, which stay in the files, and how long a file may get."""

    schema: T.StructType
    keys: Sequence[int]
    zone: str
    #: The most rows in one file.
    file_rows: int

    @classmethod
    def by(
        cls, names: Sequence[str], schema: T.StructType, zone: str, file_rows: int = sys.maxsize
    ) -> "Partitioning":
        _refuse_repeats(schema.names)
        _refuse_repeats(names)
        keys = []
        for name in names:
            if (index := position(schema, name)) is None:
                raise AnalysisException(f"The partition column `{name}` is not in {schema.names}.")
            text_values.check_flat(schema[index], "a partition folder")
            keys.append(index)
        if len(keys) == len(schema):
            raise AnalysisException(
                "No column would be left to write in the files.",
                "ALL_PARTITION_COLUMNS_NOT_ALLOWED",
            )
        return cls(schema, keys, zone, file_rows)

    @property
    def stored(self) -> T.StructType:
        return T.StructType(self.schema[index] for index in self._others)

    def divide(self, batch: pa.RecordBatch) -> Iterator[tuple[str, pa.RecordBatch]]:
        """The rows of each folder, in their order."""
        rest = batch.select(self._others)
        if not self.keys:
            yield "", rest
            return
        fields = [self.schema[key] for key in self.keys]
        texts = [
            text_values.as_text(batch.column(key), field.dataType, self.zone)
            for key, field in zip(self.keys, fields)
        ]
        names = [f"k{index}" for index in range(len(texts))]
        labels = pa.table([*texts, np.arange(batch.num_rows)], names=[*names, "row"])
        groups = labels.group_by(names, use_threads=False).aggregate([("row", "list")])
        for rows, *values in zip(groups["row_list"], *(groups[name].to_pylist() for name in names)):
            # Spark cannot read a folder whose value is empty.
            steps = (folder_name(field.name, value or None) for field, value in zip(fields, values))
            yield os.path.join(*steps), rest.take(rows.values)

    @property
    def _others(self) -> list[int]:
        return [index for index in range(len(self.schema)) if index not in self.keys]


def rows_per_file(session: "SparkSession", options: Options) -> int:
    name = "maxRecordsPerFile"
    text = options.get(name) or session.conf.get(f"spark.sql.files.{name}", None) or "0"
    limit = setting({name: text}, name, int, 0)
    return limit if limit > 0 else sys.maxsize


def write_table(
    batches: Callable[[], RDD[pa.RecordBatch]],
    target: str,
    existing: Existing,
    partitioning: Partitioning,
    encoder: Encoder,
    publish: Publish = StagedTable.publish,
    keeps_schema: bool = True,
) -> None:
    """`batches` may run jobs, so it is called only once the target is known to be writable."""
    with StagedTable.at(target, existing) as table:
        # The time comes first, so that the files of several appends are read in their order.
        token = uuid.UUID(bytes=time.time_ns().to_bytes(8) + os.urandom(8))
        job = _Job(table, partitioning, encoder, token)
        files = batches().mapPartitionsWithIndex(job.write_partition).collect()
        if keeps_schema and not files and not partitioning.keys:
            # One file without rows keeps the schema.
            nothing = _Output(job, 0, 0)
            nothing.open("").close()
            files = nothing.files
        publish(table, files)


@dataclass(frozen=True)
class _Job:
    table: StagedTable
    partitioning: Partitioning
    encoder: Encoder
    #: In every file's name, so that an append never meets a name that is taken.
    token: uuid.UUID

    def write_partition(self, index: int, batches: Iterable[pa.RecordBatch]) -> list[StagedFile]:
        task = current_task()
        assert task
        with contextlib.closing(_Output(self, index, task.spec.info.serial)) as output:
            for batch in batches:
                if batch.num_rows:
                    output.add(batch)
            output.flush(keep_open=0)
        return output.files


class _Output:
    """The files of one attempt at one partition. Rows gather, so that row groups are large."""

    def __init__(self, job: _Job, partition: int, attempt: int) -> None:
        self.files: list[StagedFile] = []
        self._job = job
        self._partition = partition
        self._attempt = attempt
        self._sinks: dict[str, Sink] = {}
        #: How many more rows each open file takes.
        self._room: dict[str, int] = {}
        self._waiting: dict[str, list[pa.RecordBatch]] = {}
        self._waiting_bytes = 0

    def add(self, batch: pa.RecordBatch) -> None:
        for folder, rows in self._job.partitioning.divide(batch):
            self._waiting.setdefault(folder, []).append(rows)
        self._waiting_bytes += batch.nbytes
        if self._waiting_bytes >= _BUFFER_BYTES:
            self.flush(keep_open=_MAX_OPEN_FILES)

    def flush(self, keep_open: int) -> None:
        for folder, batches in self._waiting.items():
            is_new = folder not in self._sinks
            self._write(folder, pa.Table.from_batches(batches).combine_chunks())
            if is_new and folder in self._sinks and len(self._sinks) > keep_open:
                self._sinks.pop(folder).close()
        self._waiting, self._waiting_bytes = {}, 0

    def _write(self, folder: str, table: pa.Table) -> None:
        while table.num_rows:
            if folder not in self._sinks:
                self._sinks[folder] = self.open(folder)
                self._room[folder] = self._job.partitioning.file_rows
            count = min(self._room[folder], table.num_rows)
            self._sinks[folder].write(self._job.encoder.prepare(table.slice(0, count)))
            table = table.slice(count)
            self._room[folder] -= count
            if not self._room[folder]:
                self._sinks.pop(folder).close()

    def open(self, folder: str) -> Sink:
        job = self._job
        suffix = f"-{job.token}-c{len(self.files):03d}{job.encoder.suffix}"
        path = job.table.attempt_path(self._partition, self._attempt, suffix)
        self.files.append(StagedFile(path, folder))
        return job.encoder.open(path)

    def close(self) -> None:
        while self._sinks:
            self._sinks.popitem()[1].close()


def _refuse_repeats(names: Sequence[str]) -> None:
    for first, second in itertools.pairwise(sorted(name.lower() for name in names)):
        if first == second:
            raise AnalysisException(
                f"The column `{first}` occurs twice. Rename or drop one.", "COLUMN_ALREADY_EXISTS"
            )
