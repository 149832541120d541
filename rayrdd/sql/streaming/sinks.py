"""The sinks that hand rows to the user: the console, a table in memory, and functions."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from rayrdd.errors import AnalysisException, PySparkAttributeError
from rayrdd.sql.backend import as_table
from rayrdd.sql.io.formats import as_options
from rayrdd.sql.shipping import Frozen
from rayrdd.sql.streaming.connectors import Destination, Sink
from rayrdd.sql.tables import LocalTable
from rayrdd_dataframe.display import show_string
from rayrdd_dataframe.row import Row
from rayrdd_dataframe.syntax import quoted

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

_RULE = "-" * 43
_WIDTH = 20


class Nowhere(Sink):
    description = "noop"
    needs_checkpoint = False

    def __init__(self, session: "SparkSession", destination: Destination) -> None:
        pass

    def write(self, batch: int, rows: "DataFrame") -> int:
        return int(rows._batches().map(len).sum())


class Console(Sink):
    needs_checkpoint = False

    def __init__(self, session: "SparkSession", destination: Destination) -> None:
        options = as_options(destination.options)
        self._rows = options.count("numRows") or 20
        self._truncate = options.flag("truncate", True)
        self.description = f"ConsoleTable[numRows={self._rows}, truncate={self._truncate}]"

    def write(self, batch: int, rows: "DataFrame") -> int:
        # All of it is computed, so that a row's error does not pass because it is not shown.
        with contextlib.ExitStack() as stack:
            stack.callback(rows.cache().unpersist)
            count = rows.count()
            cells = rows._cells(self._rows)
        table = show_string(rows.columns, cells, self._rows, _WIDTH * self._truncate, False)
        sys.stdout.write(f"{_RULE}\nBatch: {batch}\n{_RULE}\n{table}\n")
        sys.stdout.flush()
        return count


class Memory(Sink):
    """A temporary view of a table on the driver, which each batch adds to or replaces."""

    description = "MemorySink"
    needs_checkpoint = False

    def __init__(self, session: "SparkSession", destination: Destination) -> None:
        if not destination.name:
            raise AnalysisException("The memory sink needs a queryName, as its table's name.")
        self._session, self._destination, self._name = session, destination, destination.name
        self._rows = as_table([], [field.dataType for field in destination.schema])
        self._table = LocalTable(session.sparkContext, destination.schema, self._rows)

    def open(self, query: str, batch: int) -> None:
        if batch and self._destination.mode != "complete":
            raise AnalysisException(
                "The memory sink has lost its earlier rows, so only in complete mode can it go on "
                "from a checkpoint."
            )
        self._session._from_source(self._table).createOrReplaceTempView(quoted(self._name))

    def write(self, batch: int, rows: "DataFrame") -> int:
        new = self._session._executor.table(rows._relation)
        is_whole = self._destination.mode == "complete"
        self._rows = self._table._table = new if is_whole else pa.concat_tables([self._rows, new])
        return int(new.num_rows)


class ForEachBatch(Sink):
    description = "ForeachBatchSink"
    needs_checkpoint = False

    def __init__(self, function: Callable[["DataFrame", int], object]) -> None:
        self._function = function

    def write(self, batch: int, rows: "DataFrame") -> None:
        self._function(rows, batch)


class ForEach(Sink):
    description = "ForeachWriterTable"
    needs_checkpoint = False

    def __init__(self, writer: Any) -> None:
        if not callable(writer) and not callable(getattr(writer, "process", None)):
            raise PySparkAttributeError(
                "foreach takes a function, or an object with a method `process`.",
                "ATTRIBUTE_NOT_CALLABLE",
            )
        self._writer = Frozen(writer)

    def write(self, batch: int, rows: "DataFrame") -> int:
        return int(rows.rdd.mapPartitionsWithIndex(partial(_for_each, self._writer, batch)).sum())


def _for_each(writer: Any, batch: int, partition: int, rows: Iterable[Row]) -> list[int]:
    if callable(writer):
        return [_processed(writer, rows)]
    is_wanted = not hasattr(writer, "open") or writer.open(partition, batch)
    error = None
    try:
        return [_processed(writer.process, rows) if is_wanted else 0]
    except Exception as raised:
        error = raised
        raise
    finally:
        if hasattr(writer, "close"):
            writer.close(error)


def _processed(process: Callable[[Row], object], rows: Iterable[Row]) -> int:
    return sum(1 for _ in map(process, rows))
