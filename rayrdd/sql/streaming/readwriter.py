"""`spark.readStream` and `df.writeStream`."""

import contextlib
import os
import tempfile
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Self

from rayrdd.core.context import SparkContext
from rayrdd.errors import AnalysisException, PySparkTypeError, PySparkValueError
from rayrdd.sql.io.formats import named_format
from rayrdd.sql.io.listing import file_errors
from rayrdd.sql.io.options import Options
from rayrdd.sql.readwriter import (
    Columns,
    DataFrameReader,
    Schema,
    _Configured,
    _flat,
    require_format,
)
from rayrdd.sql.streaming import file_sink, file_source, rate, sinks, socket_source, tables
from rayrdd.sql.streaming.checkpoint import Checkpoint
from rayrdd.sql.streaming.connectors import Destination, Sink, Stream, StreamedFrom, StreamedTo
from rayrdd.sql.streaming.execution import Execution
from rayrdd.sql.streaming.query import StreamingQuery, Trigger
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.marks import Checked, Unsupported
from rayrdd_dataframe.settings import compiling
from rayrdd_dataframe.streaming.calls import milliseconds, output_mode
from rayrdd_dataframe.streaming.incremental import Incremental
from rayrdd_dataframe.streaming.nodes import Mode
from rayrdd_storage.paths import PathLike, joined, resolve

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

__all__ = ["DataStreamReader", "DataStreamWriter"]

_STREAMS: dict[str, Callable[[SparkContext, Options], Stream]] = {
    "rate": rate.Rate,
    "rate-micro-batch": rate.RatePerBatch,
    "socket": socket_source.Socket,
}
_SINKS: dict[str, Callable[["SparkSession", Destination], Sink]] = {
    "console": sinks.Console,
    "memory": sinks.Memory,
    "noop": sinks.Nowhere,
}
_CHECKPOINTS = "spark.sql.streaming.checkpointLocation"
_STOPS_EARLIER_RUN = "spark.sql.streaming.stopActiveRunOnRestart"
_NEEDS_CHECKPOINT = f"Give the option checkpointLocation, or set {_CHECKPOINTS}."
_QUERY_OPTIONS = ("checkpointlocation", "queryname")


def _require_format(name: str) -> None:
    if name.lower() not in _STREAMS.keys() | _SINKS.keys():
        require_format(name)


FormatName = Annotated[str, Checked(_require_format)]


class DataStreamReader(DataFrameReader):
    """Reads a source as a DataFrame that keeps growing. `spark.readStream` gives one.

    >>> spark.readStream.schema("at timestamp, volts double").json("inbox")
    """

    def format(self, source: FormatName) -> Self:
        """Name a file format, "rate", "socket", "kafka", or a data source of your own."""
        return super().format(source)

    def load(  # type: ignore[override]
        self,
        path: PathLike | Sequence[PathLike] | None = None,
        format: FormatName | None = None,
        schema: Schema | None = None,
        **options: object,
    ) -> "DataFrame":
        """The stream. Files are read from one folder or glob, as they appear there."""
        if schema is not None:
            self.schema(schema)
        self.options(**options)
        if isinstance(path, tuple) and len(path) == 1:
            (path,) = path
        if path is not None and not (
            isinstance(path, str | os.PathLike) and os.fspath(path).strip()
        ):
            raise PySparkValueError("A stream has one path.", "VALUE_NOT_NON_EMPTY_STR")
        self._refuse_second_path(path)
        session, given = self._session, self._with_path(path)
        name = named_format(session, format or self._format)
        if isinstance(store := self._store(name), StreamedFrom):
            return session._from_source(store.stream(session, given, self._schema))
        if store:
            raise unsupported(f"reading the format {name} as a stream")
        if name not in _STREAMS:
            return file_source.load(session, self._settle_format(name), given, self._schema)
        if self._schema is not None:
            raise AnalysisException(f"The format {name} has a schema of its own.")
        return session._from_source(_STREAMS[name](session.sparkContext, self._options))

    def table(self, tableName: str) -> "DataFrame":
        """The files that come to a table of the catalog, or a temporary view of a stream."""
        if (frame := super().table(tableName)).isStreaming:
            return frame
        return tables.stream(self._session, tableName, self._given)

    jdbc = Unsupported("Read the table with spark.read.")
    name = Unsupported("Keep the sources in their order.", "naming a stream's source")


class DataStreamWriter(_Configured):
    """Starts a streaming query. `df.writeStream` gives one.

    >>> counts.writeStream.outputMode("update").format("console").start().awaitTermination()
    """

    def __init__(self, df: "DataFrame") -> None:
        super().__init__(df.sparkSession)
        self._df = df
        self._mode: Mode = "append"
        self._name: str | None = None
        self._partition_by: Sequence[str] = ()
        self._trigger = Trigger()
        self._sink: Sink | None = None

    def format(self, source: FormatName) -> Self:
        """Name a file format, "delta", "kafka", "console", "memory", or a data source."""
        self._sink = None
        return super().format(source)

    def outputMode(self, outputMode: str) -> Self:
        """What each batch gives: final rows ("append"), changed ones ("update"), or "complete"."""
        self._mode = output_mode(outputMode)
        return self

    def partitionBy(self, *cols: Columns) -> Self:
        """Put the rows in a `column=value` folder for each value of these columns."""
        self._partition_by = _flat(cols)
        return self

    def queryName(self, queryName: str) -> Self:
        """A name that no other running query has. The memory sink's table gets it too."""
        if not (isinstance(queryName, str) and queryName.strip()):
            raise PySparkValueError("A query's name is text.", "VALUE_NOT_NON_EMPTY_STR")
        self._name = queryName
        return self

    def trigger(
        self,
        *,
        processingTime: str | None = None,
        once: bool | None = None,
        continuous: str | None = None,
        availableNow: bool | None = None,
        realTime: str | None = None,
    ) -> Self:
        """Run a batch at an interval such as "1 second", or take what there is now and stop.

        `once` takes it in one batch, and `availableNow` keeps to the sources' limits.
        """
        given = [processingTime, once, continuous, availableNow, realTime]
        if given.count(None) != len(given) - 1:
            raise PySparkValueError("Give exactly one trigger.", "ONLY_ALLOW_SINGLE_TRIGGER")
        if continuous is not None or realTime is not None:
            raise unsupported("continuous and real-time triggers", "Use processingTime.")
        if processingTime is not None:
            self._trigger = Trigger("processingTime", milliseconds(processingTime) / 1000)
        elif once is True or availableNow is True:
            self._trigger = Trigger("once" if once else "availableNow")
        else:
            raise PySparkValueError("once and availableNow can only be True.", "VALUE_NOT_TRUE")
        return self

    def foreach(self, f: Any) -> Self:
        """On the workers, call a function for each row, or an object's open, process and close."""
        self._sink = sinks.ForEach(f)
        return self

    def foreachBatch(self, func: Callable[["DataFrame", int], object]) -> Self:
        """Call `func(rows, batch_id)` on the driver. After a crash, a call may come again."""
        if not callable(func):
            raise PySparkTypeError("foreachBatch takes a function.", "NOT_CALLABLE")
        self._sink = sinks.ForEachBatch(func)
        return self

    def start(
        self,
        path: PathLike | None = None,
        format: FormatName | None = None,
        outputMode: str | None = None,
        partitionBy: Columns | None = None,
        queryName: str | None = None,
        **options: object,
    ) -> StreamingQuery:
        """Start the query, or go on from its `checkpointLocation`. It runs in the background."""
        self._configure(format, outputMode, partitionBy, queryName, options)
        self._refuse_second_path(path)
        with file_errors():
            checkpoint = self._lasting_checkpoint()
            return self._start(self._df, self._sink_for(path, checkpoint), checkpoint)

    def toTable(
        self,
        tableName: str,
        format: FormatName | None = None,
        outputMode: str | None = None,
        partitionBy: Columns | None = None,
        queryName: str | None = None,
        **options: object,
    ) -> StreamingQuery:
        """As `start`, into a table of the catalog, which is made if there is none."""
        self._configure(format, outputMode, partitionBy, queryName, options)
        if self._sink:
            raise AnalysisException("foreach and foreachBatch write to no table. Use start.")
        with file_errors():
            if (checkpoint := self._lasting_checkpoint()) is None:
                raise AnalysisException(_NEEDS_CHECKPOINT)
            destination = self._destination(None)
            rows, sink = tables.sink(self._df, tableName, self._format, destination, checkpoint)
            return self._start(rows, sink, checkpoint)

    clusterBy = Unsupported("Use partitionBy.")

    def _configure(
        self,
        format: str | None,
        mode: str | None,
        partition_by: Columns | None,
        name: str | None,
        options: Mapping[str, object],
    ) -> None:
        self.options(**options)
        for apply, value in (
            (self.format, format),
            (self.outputMode, mode),
            (self.partitionBy, partition_by),
            (self.queryName, name or self._options.get("queryName")),
        ):
            if value is not None:
                apply(value)  # type: ignore[arg-type]

    def _start(self, rows: "DataFrame", sink: Sink, lasting: Checkpoint | None) -> StreamingQuery:
        manager = self._session.streams
        with compiling(self._session._settings):
            query = Incremental.of(rows._relation.plan, rows._relation.attributes, self._mode)
        manager._refuse_taken(self._name)
        if lasting is None and sink.needs_checkpoint:
            raise AnalysisException(_NEEDS_CHECKPOINT)
        if lasting and self._session.conf.flag(_STOPS_EARLIER_RUN, True):
            for earlier in manager.active:
                if earlier._run.is_run_of(query, sink, lasting):
                    earlier.stop()
        with manager._starting, contextlib.ExitStack() as resources:
            manager._refuse_taken(self._name)
            run = Execution(rows, query, sink, lasting or _passing_checkpoint(resources), resources)
            started = StreamingQuery(manager, run, self._name, self._trigger, resources.pop_all())
            manager._add(started)
        return started

    def _destination(self, path: PathLike | None) -> Destination:
        given = self._with_path(path).items()
        options = {key: value for key, value in given if key.lower() not in _QUERY_OPTIONS}
        return Destination(self._df.schema, self._mode, options, self._partition_by, self._name)

    def _sink_for(self, path: PathLike | None, checkpoint: Checkpoint | None) -> Sink:
        session, name = self._session, named_format(self._session, self._format)
        destination = self._destination(path)
        if self._sink:
            if self._partition_by:
                raise AnalysisException("foreach and foreachBatch take no partitionBy.")
            return self._sink
        if name in _SINKS:
            return _SINKS[name](session, destination)
        if isinstance(store := self._store(name), StreamedTo):
            return store.sink(session, destination)
        if store:
            raise unsupported(
                f"streaming to the format {name}", "Write each batch in foreachBatch."
            )
        if checkpoint is None:
            raise AnalysisException(_NEEDS_CHECKPOINT)
        return file_sink.FileSink(session, self._settle_format(name), destination, checkpoint)

    def _lasting_checkpoint(self) -> Checkpoint | None:
        if stated := self._options.get("checkpointLocation"):
            return Checkpoint(resolve(stated))
        if parent := self._session.conf.get(_CHECKPOINTS, None):
            name = self._name or str(uuid.uuid4())
            return Checkpoint(joined(resolve(parent), name.lstrip("/")))
        return None


def _passing_checkpoint(resources: contextlib.ExitStack) -> Checkpoint:
    folder = tempfile.TemporaryDirectory(prefix="rayrdd-stream-", ignore_cleanup_errors=True)
    return Checkpoint(resources.enter_context(folder))
