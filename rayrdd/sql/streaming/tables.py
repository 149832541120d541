"""A table of the catalog as a stream, and as a sink. Either way it is the table's folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.formats import as_options
from rayrdd.sql.streaming import file_source
from rayrdd.sql.streaming.checkpoint import Checkpoint
from rayrdd.sql.streaming.connectors import Destination, Sink
from rayrdd.sql.streaming.delta_sink import DeltaSink
from rayrdd.sql.streaming.file_sink import FileSink
from rayrdd.sql.warehouse import creating, inserting, reading
from rayrdd.sql.warehouse.entries import Table
from rayrdd.sql.warehouse.handlers import carry_out
from rayrdd.sql.warehouse.names import latest, name_parts
from rayrdd.sql.warehouse.ownership import is_inside
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.char_columns import as_declared
from rayrdd_dataframe.commands import DELTA, CreateTable, Layout, Storage
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage.commit import StagedFile, StagedTable

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession


def stream(session: "SparkSession", name: str, given: Mapping[str, str]) -> "DataFrame":
    parts = name_parts(name)
    with session._looking_up() as lookup:
        table, qualifier = lookup.names.entry(parts), lookup.qualifier(parts)
    if not isinstance(table, Table):
        raise AnalysisException(f"{name} is a view, and not of a stream. Use spark.read.table.")
    if table.backfills or not all(map(is_inside, table.partitions.values())):
        raise unsupported(
            "streaming from a table with partitions elsewhere, or an added column with a default"
        )
    if table.format == DELTA:
        raise unsupported(f"reading the format {DELTA} as a stream")
    options = {**reading.read_options(table, given), "path": table.location}
    rows = file_source.load(session, table.format, options, reading.queried(table.schema))
    return session._frame(rows._relation.qualified(*qualifier))


def sink(
    rows: "DataFrame",
    name: str,
    format: str | None,
    destination: Destination,
    checkpoint: Checkpoint,
) -> tuple["DataFrame", Sink]:
    """With the rows as the table stores them."""
    session, parts, relation = rows.sparkSession, name_parts(name), rows._relation
    storage = Storage(format, destination.options, layout=Layout(tuple(destination.partition_by)))
    with session._looking_up() as lookup:
        if lookup.names.find(parts) is None:
            columns = T.StructType(map(as_declared, rows.schema)).toNullable()
            carry_out(CreateTable(parts, storage, columns, if_not_exists=True), lookup)
        if not isinstance(table := lookup.names.entry(parts), Table):
            raise AnalysisException(f"{name} is a view, and a stream writes only to a table.")
        creating.check_appendable(table, storage, lookup)
        place = {"path": table.location}
        if table.format == DELTA:
            return rows, DeltaSink(destination._replace(options={**destination.options, **place}))
        creating.check_same_columns(table, relation)
        values = dict(zip(creating.spelled(table.schema, relation.names), relation.attributes))
        stored = session._frame(inserting.conformed(table, relation, values, lookup, by_name=True))
    as_options(destination.options).refuse("retention")
    destination = destination._replace(
        schema=stored.schema,
        options=inserting.write_options(table, destination.options) | place,
        partition_by=table.layout.partition_by,
    )
    return stored, _TableSink(session, table, destination, checkpoint)


class _TableSink(FileSink):
    def __init__(
        self,
        session: "SparkSession",
        table: Table,
        destination: Destination,
        checkpoint: Checkpoint,
    ) -> None:
        super().__init__(session, table.format, destination, checkpoint)
        self._table = table

    def _publish(self, batch: int, staged: StagedTable, files: Sequence[StagedFile]) -> None:
        """The catalog hears of a partition first, so that no crash leaves a batch half seen."""
        store = self._session._names.store
        with store.locked():
            table = latest(store.read(), self._table)
            written = {file.folder: file.folder for file in files if file.folder}
            if any(table.partitions.get(label, label) != label for label in written):
                raise unsupported(f"streaming to a partition of {table.name} that has been moved")
            changed = replace(table, partitions={**table.partitions, **written}, statistics=None)
            if changed != table:
                with store.changing() as databases:
                    databases.put(changed)
            super()._publish(batch, staged, files)
