"""The file sink. A batch's files count once the folder's log names them, and it does so once."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from rayrdd.errors import AnalysisException, IllegalArgumentException
from rayrdd.sql.io.formats import as_options, make_encoder
from rayrdd.sql.io.listing import folder_zone
from rayrdd.sql.io.writing import Partitioning, rows_per_file, write_table
from rayrdd.sql.streaming.checkpoint import Checkpoint
from rayrdd.sql.streaming.connectors import Destination, Sink
from rayrdd.sql.warehouse import caching
from rayrdd_storage import durable, filesystems, upkeep
from rayrdd_storage.commit import Existing, StagedFile, StagedTable
from rayrdd_storage.folders import has_delta_log, is_visible
from rayrdd_storage.paths import as_uri, resolve
from rayrdd_storage.sink_log import SinkLog
from rayrdd_storage.systems.base import Entry

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession


class FileSink(Sink):
    def __init__(
        self, session: "SparkSession", format: str, destination: Destination, checkpoint: Checkpoint
    ) -> None:
        options = as_options(destination.options)
        options.refuse_credentials()
        options.refuse("retention")
        if destination.mode != "append":
            raise AnalysisException(
                f"Files can only be added to, so {format} does not take {destination.mode} mode.",
                "STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE",
            )
        if (path := options.get("path")) is None:
            raise IllegalArgumentException("There is no path to write to.")
        self._session, self._folder, self._checkpoint = session, resolve(path), checkpoint
        self._log, self._staging = SinkLog(self._folder), f"{self._folder}/_temporary"
        zone = folder_zone(options, session._settings.time_zone)
        self._partitioning = Partitioning.by(
            destination.partition_by, destination.schema, zone, rows_per_file(session, options)
        )
        self._encoder = make_encoder(session, format, self._partitioning.stored, options)
        self.description = f"FileSink[{as_uri(self._folder)}]"
        self._latest: int | None = None

    def open(self, query: str, batch: int) -> None:
        self._claim(query)
        self._latest = self._log.latest()
        if self._latest is None:
            self._log.begin_at(batch)
        elif self._latest not in (batch - 1, batch):
            raise self._refusal(
                f"ends at batch {self._latest}, but the checkpoint's next is {batch}"
            )
        # What a crash left is removed, for the sake of readers that know nothing of the log.
        upkeep.remove(self._staging)
        for file in self._files() if self._latest != batch else ():
            if file.name.startswith(_prefix(batch)):
                filesystems.discard(file.path)

    def write(self, batch: int, rows: "DataFrame") -> None:
        if batch == self._latest:
            return
        write_table(
            rows._batches,
            f"{self._staging}/batch",
            Existing.KEEP,
            self._partitioning,
            self._encoder,
            partial(self._publish, batch),
            keeps_schema=self._latest is None,
        )
        self._latest = batch
        caching.files_changed(self._session, self._folder)

    def close(self) -> None:
        upkeep.remove_if_empty(self._staging)

    def _publish(self, batch: int, _: StagedTable, files: Sequence[StagedFile]) -> None:
        placed = []
        for file in files:
            folder, name = os.path.split(os.path.join(self._folder, file.name))
            upkeep.make(folder)
            durable.place(
                file.path, path := f"{folder}/{_prefix(batch)}{name.removeprefix('part-')}"
            )
            placed.append(filesystems.existing(path))
        self._log.append(batch, placed)

    def _claim(self, query: str) -> None:
        """Another query's batches would be taken for ones that had been written already."""
        owner = f"{self._log.folder}/query"
        if filesystems.info(owner):
            if durable.read_json(owner)["id"] != query:
                raise self._refusal("is written by a query with another checkpoint")
        elif self._log.latest() is not None or has_delta_log(self._folder):
            raise self._refusal("has the log of a Spark stream or of a Delta table")
        elif not all(self._checkpoint.owns(one.path) for one in self._files()):
            raise self._refusal("holds other files, which a stream's log would hide from readers")
        else:
            upkeep.make(self._log.folder)
            durable.write_json(owner, {"id": query})

    def _files(self) -> list[Entry]:
        found = filesystems.system(self._folder).descendants(self._folder, is_visible)
        return [one for one in found if is_visible(one.name) and not one.is_folder]

    def _refusal(self, reason: str) -> AnalysisException:
        return AnalysisException(f"{self._folder} {reason}. Write to a new folder.")


def _prefix(batch: int) -> str:
    return f"part-{batch:010d}-"
