"""A user's `DataSource` as a stream, and as a sink."""

import copy
import inspect
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from rayrdd.errors import AnalysisException, PySparkNotImplementedError
from rayrdd.sql import datasource as api
from rayrdd.sql.stores.python_sources import Reading, as_batches, calling, expect, write_all
from rayrdd.sql.streaming.connectors import Cursor, Destination, Offset, Sink, Stream
from rayrdd.sql.streaming.datasource import ReadAllAvailable, SupportsTriggerAvailableNow
from rayrdd.sql.tables import LocalTable
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.sources import Source

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession


class PythonStream(Stream):
    def __init__(
        self, session: "SparkSession", source: api.DataSource, schema: T.StructType
    ) -> None:
        self.session, self.source, self.schema = session, source, schema

    @property
    def identity(self) -> str:
        return f"the data source {self.source.name()}"

    @property
    def description(self) -> str:
        return self.source.name()

    def open(self, folder: str) -> Cursor:
        source = copy.deepcopy(self.source)
        with calling(type(source)):
            try:
                reader = source.streamReader(self.schema)
            except PySparkNotImplementedError:
                simple = source.simpleStreamReader(self.schema)
                kind = api.SimpleDataSourceStreamReader
                return _OnTheDriver(self, expect(simple, kind, "simpleStreamReader"))
        return _InPartitions(self, expect(reader, api.DataSourceStreamReader, "streamReader"))


class _UsersCursor(Cursor):
    def __init__(self, stream: PythonStream, reader: Any) -> None:
        self._stream, self._reader = stream, reader
        self._can_seal = isinstance(reader, SupportsTriggerAvailableNow)

    def first(self) -> Offset:
        return _stored(self._call("initialOffset"))

    def seal(self) -> bool:
        if self._can_seal:
            self._call("prepareForTriggerAvailableNow")
        return self._can_seal

    def commit(self, end: Offset) -> None:
        self._call("commit", end)

    def _call(self, method: str, *arguments: Any) -> Any:
        """The reader gets copies, since some change the offset that they are given."""
        with calling(type(self._stream.source)):
            return getattr(self._reader, method)(*copy.deepcopy(arguments))


class _InPartitions(_UsersCursor):
    _takes_all = False

    def seal(self) -> bool:
        self._takes_all = not super().seal()
        return not self._takes_all

    def latest(self, start: Offset) -> Offset:
        if not inspect.signature(self._reader.latestOffset).parameters:
            return _stored(self._call("latestOffset"))  # As it was before readers had limits.
        limit = ReadAllAvailable() if self._takes_all else self._call("getDefaultReadLimit")
        return _stored(self._call("latestOffset", start, limit))

    def read(self, start: Offset, end: Offset) -> Source:
        found = self._call("partitions", start, end)
        partitions = [expect(one, api.InputPartition, "partitions") for one in found]
        stream = self._stream
        return Reading(
            stream.session, stream.source, stream.schema, False, given=(self._reader, partitions)
        )

    def close(self) -> None:
        self._call("stop")


class _OnTheDriver(_UsersCursor):
    """It learns of an offset only by reading up to it, so those rows wait for their batch."""

    _span: tuple[Offset, Offset] | None = None
    _table: Any = None

    def latest(self, start: Offset) -> Offset:
        rows, end = self._call("read", start)
        self._take(rows, start, end := _stored(end))
        if end == start and self._table.num_rows:
            raise AnalysisException(
                f"`read` gave rows but stayed at {start}, so they would come again and again.",
                "SIMPLE_STREAM_READER_OFFSET_DID_NOT_ADVANCE",
            )
        return end

    def read(self, start: Offset, end: Offset) -> Source:
        if self._span != (start, end):
            self._take(self._call("readBetweenOffsets", start, end), start, end)
        return LocalTable(self._stream.session.sparkContext, self._stream.schema, self._table)

    def count(self, start: Offset, end: Offset) -> int:
        return int(self._table.num_rows)

    def _take(self, rows: Iterable[Any], start: Offset, end: Offset) -> None:
        schema, zone = self._stream.schema, self._stream.session._settings.time_zone
        with calling(type(self._stream.source)):
            batches = list(as_batches(rows, schema, range(len(schema)), zone))
        layout = arrow_schema([field.dataType for field in schema])
        self._span, self._table = (start, end), pa.Table.from_batches(batches, layout)


class PythonSink(Sink):
    def __init__(self, source: api.DataSource, destination: Destination) -> None:
        self.description, self._kind = source.name(), type(source)
        if destination.partition_by:
            raise AnalysisException(f"The format {source.name()} takes no partitionBy.")
        with calling(self._kind):
            writer = source.streamWriter(destination.schema, destination.mode == "complete")
        self._writer = expect(writer, api.DataSourceStreamWriter, "streamWriter")

    def write(self, batch: int, rows: "DataFrame") -> None:
        write_all(rows, self._kind, self._writer, batch)


def _stored(offset: Offset) -> Offset:
    """As it will be after a restart."""
    return json.loads(json.dumps(offset))
