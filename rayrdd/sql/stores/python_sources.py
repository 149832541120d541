"""Running a `DataSource`: its reader as a source of batches, and its writer as a job."""

import contextlib
import copy
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from rayrdd.core.accumulators import Accumulator, AccumulatorParam
from rayrdd.core.rdd import RDD
from rayrdd.errors import (
    AnalysisException,
    IllegalArgumentException,
    PySparkException,
    PySparkRuntimeError,
)
from rayrdd.sql import datasource as api
from rayrdd.sql.io.formats import ENCODERS
from rayrdd.sql.stores import Writing
from rayrdd.sql.tables import Unmeasured
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.char_columns import as_queried
from rayrdd_dataframe.data.arrow_values import import_column
from rayrdd_dataframe.data.inference import transpose
from rayrdd_dataframe.data.interop import to_public
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.data.nesting import record_batch
from rayrdd_dataframe.data.results import coerce
from rayrdd_dataframe.data.rows import to_rows
from rayrdd_dataframe.sources import BatchSource, Condition, NarrowingSource
from rayrdd_storage.batches import batches

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession
    from rayrdd.sql.streaming.connectors import Destination, Sink, Stream

_Kind = TypeVar("_Kind")
_Messages = dict[Any, Any]

_PUSHDOWN = "spark.sql.python.filterPushdown.enabled"
_BATCH_ROWS = 10_000
# Too many to broadcast: asking the reader would make it plan before it has seen the filters.
_GUESSED_ROWS = 4_000_000
_COMPARISONS = {
    "=": api.EqualTo,
    "!=": api.EqualTo,
    "<": api.LessThan,
    "<=": api.LessThanOrEqual,
    ">": api.GreaterThan,
    ">=": api.GreaterThanOrEqual,
}


def register(session: "SparkSession", kind: type[api.DataSource]) -> None:
    if not (isinstance(kind, type) and issubclass(kind, api.DataSource)):
        raise AnalysisException(
            f"A subclass of DataSource is needed, not {kind!r}.", "DATA_SOURCE_TYPE_MISMATCH"
        )
    name = kind.name().lower()
    if name in (*ENCODERS, "jdbc", "noop"):
        raise AnalysisException(
            f"The format {name} is built in. Give the source another name.",
            "DATA_SOURCE_ALREADY_EXISTS",
        )
    session._stores[name] = PythonStore(kind)


@dataclass(frozen=True)
class PythonStore:
    kind: type[api.DataSource]
    #: Whether its reader is offered filters whatever the session's setting.
    always_filters: bool = False

    def load(
        self, session: "SparkSession", options: Mapping[str, str], schema: T.StructType | None
    ) -> "DataFrame":
        source, columns = self._with_schema(options, schema)
        return session._from_source(Reading(session, source, columns, self.always_filters))

    def stream(
        self, session: "SparkSession", options: Mapping[str, str], schema: T.StructType | None
    ) -> "Stream":
        from rayrdd.sql.streaming.python_streams import PythonStream

        return PythonStream(session, *self._with_schema(options, schema))

    def sink(self, session: "SparkSession", destination: "Destination") -> "Sink":
        from rayrdd.sql.streaming.python_streams import PythonSink

        return PythonSink(self._instance(destination.options), destination)

    def save(self, frame: "DataFrame", options: Mapping[str, str], writing: Writing) -> None:
        name = self.kind.name()
        if writing.mode not in ("append", "overwrite"):
            raise AnalysisException(
                f'The format {name} is written in the mode "append" or "overwrite".',
                "UNSUPPORTED_DATA_SOURCE_SAVE_MODE",
            )
        if writing.partition_by:
            raise IllegalArgumentException(f"The format {name} takes no partitionBy.")
        with calling(self.kind):
            made = self._instance(options).writer(frame.schema, writing.mode == "overwrite")
        write_all(frame, self.kind, expect(made, api.DataSourceWriter, "writer"))

    def _with_schema(
        self, options: Mapping[str, str], schema: T.StructType | None
    ) -> tuple[api.DataSource, T.StructType]:
        with calling(self.kind):
            source = self._instance(options)
            stated = source.schema() if schema is None else schema
            parsed = T.parse_type(stated) if isinstance(stated, str) else stated
        return source, T.StructType(map(as_queried, expect(parsed, T.StructType, "schema")))

    def _instance(self, options: Mapping[str, str]) -> api.DataSource:
        given = api.CaseInsensitiveDict(options)
        with contextlib.suppress(KeyError, ValueError, TypeError):
            (only,) = json.loads(given["paths"])
            given["path"] = only
            del given["paths"]
        return self.kind(options=given)


def write_all(frame: "DataFrame", kind: type[api.DataSource], writer: Any, *batch: int) -> None:
    """A stream's writer takes the number of the `batch` too, in `commit` and `abort`."""
    session = frame.sparkSession
    # A failed job returns nothing, but `abort` is owed the messages of the tasks that finished.
    finished = session.sparkContext.accumulator({}, Gathering())
    write = partial(_write, writer, frame.schema, session._settings.time_zone, finished)
    count = 0
    try:
        rdd = frame._batches()
        count = rdd.getNumPartitions()
        messages = rdd.mapPartitionsWithIndex(write).collect()
        with calling(kind):
            writer.commit(messages, *batch)
    except BaseException as failure:
        try:
            writer.abort([finished.value.get(index) for index in range(count)], *batch)
        except Exception as error:
            failure.add_note(f"The writer's abort failed too: {error}")
        raise


@dataclass(eq=False)
class Reading(Unmeasured, NarrowingSource):
    session: "SparkSession"
    source: api.DataSource
    schema: T.StructType
    always_filters: bool
    filters: Sequence[api.Filter] = ()
    #: For a batch of a stream: its reader and its partitions.
    given: tuple[Any, Sequence[api.InputPartition]] | None = None

    @property
    def description(self) -> str:
        return self.source.name()

    @property
    def rows(self) -> float:
        return _GUESSED_ROWS

    @property
    def partitions(self) -> int:
        return len(self._planned[1])

    def narrowed(self, conditions: Sequence[Condition], limit: int | None) -> BatchSource:
        if not conditions:
            return self
        present = [
            Condition(one.column, "is not null")
            for one in conditions
            if one.values and self.schema[one.column].nullable
        ]
        offered = dict.fromkeys([*present, *conditions])
        return replace(self, filters=[_filter(one, self.schema[one.column]) for one in offered])

    def batches(self, columns: Sequence[int], parts: int | None) -> RDD[Any]:
        reader, partitions = self._planned
        schema, zone = self.schema, self.session._settings.time_zone
        # The closure's pickler can carry classes that the program itself defines.
        indexes = self.session.sparkContext.parallelize(
            range(len(partitions)), len(partitions) or 1
        )
        return indexes.flatMap(
            lambda index: as_batches(reader.read(partitions[index]), schema, columns, zone)
        )

    @cached_property
    def _planned(self) -> tuple[Any, Sequence[api.InputPartition]]:
        if self.given:
            return self.given
        with calling(type(self.source)):
            # A copy, so that one query's filters never reach the next.
            made = copy.deepcopy(self.source).reader(self.schema)
            reader: api.DataSourceReader = expect(made, api.DataSourceReader, "reader")
            if type(reader).pushFilters is not api.DataSourceReader.pushFilters:
                self._offer_filters(reader)
            try:
                partitions = list(reader.partitions())
            except NotImplementedError:
                partitions = []
        for partition in partitions:
            expect(partition, api.InputPartition, "partitions")
        return reader, partitions or [api.InputPartition(None)]

    def _offer_filters(self, reader: api.DataSourceReader) -> None:
        if not (self.always_filters or self.session.conf.flag(_PUSHDOWN, False)):
            raise AnalysisException(
                f"{type(reader).__name__} defines pushFilters, which needs {_PUSHDOWN}=true.",
                "DATA_SOURCE_PUSHDOWN_DISABLED",
            )
        declined = list(reader.pushFilters(list(self.filters))) if self.filters else []
        if strangers := [one for one in declined if one not in self.filters]:
            raise AnalysisException(
                f"pushFilters gave back {strangers}, which it was not offered.",
                "DATA_SOURCE_EXTRANEOUS_FILTERS",
            )


class Gathering(AccumulatorParam[_Messages]):
    def zero(self, value: _Messages) -> _Messages:
        return {}

    def addInPlace(self, value1: _Messages, value2: _Messages) -> _Messages:
        value1.update(value2)
        return value1


@contextlib.contextmanager
def calling(kind: type[api.DataSource]) -> Iterator[None]:
    try:
        yield
    except PySparkException:
        raise
    except Exception as error:
        raise AnalysisException(
            f"The data source {kind.name()} raised {type(error).__name__}: {error}",
            "PYTHON_DATA_SOURCE_ERROR",
        ) from error


def expect(value: object, kind: type, method: str) -> Any:
    if not isinstance(value, kind):
        raise AnalysisException(
            f"`{method}` gave a {type(value).__name__} where a {kind.__name__} is needed.",
            "DATA_SOURCE_TYPE_MISMATCH",
        )
    return value


def _filter(condition: Condition, field: T.StructField) -> api.Filter:
    path, operator, values = (field.name,), condition.operator, list(condition.values)
    if not values:
        return api.IsNull(path) if operator == "is null" else api.IsNotNull(path)
    if isinstance(field.dataType, T.TimestampType):
        values = [value.replace(tzinfo=UTC) for value in values]
    comparison = _COMPARISONS.get(operator)
    test = comparison(path, values[0]) if comparison else api.In(path, values)
    return api.Not(test) if operator in ("!=", "not in") else test


def as_batches(
    records: Iterable[Any], schema: T.StructType, columns: Sequence[int], zone: str
) -> Iterator[pa.RecordBatch]:
    """Those columns of what a reader gave."""
    layout = arrow_schema([schema[at].dataType for at in columns])
    for kind, run in itertools.groupby(records, type):
        if issubclass(kind, pa.RecordBatch):
            for batch in run:
                _check_names(batch.schema.names, schema)
                found = [import_column(batch[schema[at].name], schema[at], zone) for at in columns]
                yield record_batch(found, layout, batch.num_rows)
        elif issubclass(kind, tuple | list):
            for rows in batches(run, _BATCH_ROWS):
                cells = transpose([_in_order(row, schema) for row in rows], len(schema))
                yield record_batch(
                    [coerce(cells[at], schema[at]) for at in columns], layout, len(rows)
                )
        else:
            raise PySparkRuntimeError(
                f"`read` gave a {kind.__name__}. It must give tuples, lists or record batches.",
                "DATA_SOURCE_INVALID_RETURN_TYPE",
            )


def _in_order(row: Any, schema: T.StructType) -> Any:
    names = getattr(row, "__fields__", None)
    if names is not None and list(names) != schema.names:
        _check_names(names, schema)
        return [row[name] for name in schema.names]
    if len(row) != len(schema.fields):
        raise _mismatch(f"{len(row)} values", schema)
    return row


def _check_names(names: Sequence[str], schema: T.StructType) -> None:
    if sorted(names) != sorted(schema.names):
        raise _mismatch(f"the columns {list(names)}", schema)


def _mismatch(found: str, schema: T.StructType) -> PySparkRuntimeError:
    return PySparkRuntimeError(
        f"`read` gave {found}, but the schema has {schema.names}.",
        "DATA_SOURCE_RETURN_SCHEMA_MISMATCH",
    )


def _write(
    writer: Any,
    schema: T.StructType,
    zone: str,
    finished: Accumulator[_Messages],
    index: int,
    physical: Iterable[pa.RecordBatch],
) -> list[api.WriterCommitMessage | None]:
    parts = (batch.select(range(len(schema))) for batch in physical if batch.num_rows)
    if isinstance(writer, api.DataSourceArrowWriter | api.DataSourceStreamArrowWriter):
        tables = (to_public(pa.Table.from_batches([one]), schema, zone) for one in parts)
        message = writer.write(batch for table in tables for batch in table.to_batches())
    else:
        message = writer.write(row for batch in parts for row in to_rows(batch, schema))
    finished.add({index: message})
    return [message]
