"""What a format defines in order to be read or written as a stream."""

# A connector overrides only the methods that it needs.
# ruff: noqa: B027

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from rayrdd_dataframe import types as T
from rayrdd_dataframe.sources import Source
from rayrdd_dataframe.streaming.nodes import Unbounded

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

Offset = Any
"""A position in a stream. It is stored in checkpoints, so it must come back from JSON equal."""


class Stream(Unbounded):
    """What `readStream.load` makes. It holds no connection, and may serve several queries."""

    @property
    @abstractmethod
    def identity(self) -> str:
        """What its offsets are positions in. A checkpoint is refused once this has changed."""

    @abstractmethod
    def open(self, folder: str) -> "Cursor":
        """Called at each start of a query. `folder` is the stream's own part of the checkpoint."""


class Cursor(ABC):
    """One run's access to a stream. It is used on the driver, by one thread."""

    @abstractmethod
    def first(self) -> Offset:
        """Where a new query begins. It is asked once for each checkpoint."""

    @abstractmethod
    def latest(self, start: Offset) -> Offset:
        """The end of what there is now, or `start` if there is nothing new. It must not wait."""

    def seal(self) -> bool:
        """For `availableNow`: whether `latest` will itself keep to the rows that are there now.

        If not, it is asked only once.
        """
        return False

    def bounded(self, start: Offset, end: Offset) -> Offset:
        """As far towards `end`, which `latest` gave, as one batch may go."""
        return end

    @abstractmethod
    def read(self, start: Offset, end: Offset) -> Source:
        """The rows between two different offsets: the same ones whenever it is asked.

        After a restart, this may be the first call. The source may be scanned more than once.
        """

    def count(self, start: Offset, end: Offset) -> int | None:
        """How many rows `read` gives, if that is known without reading them."""
        return None

    def commit(self, end: Offset) -> None:
        """Nothing before `end` will be read again."""

    def close(self) -> None:
        """The run has ended."""


class Destination(NamedTuple):
    """What a sink is told about its query."""

    schema: T.StructType
    #: "append", "update" or "complete".
    mode: str
    options: Mapping[str, str]
    partition_by: Sequence[str]
    name: str | None


class Sink(ABC):
    """Where a query's batches go."""

    #: How progress reports name it.
    description: str
    #: Whether a query is refused if it has no checkpoint, and so would repeat itself at each start.
    needs_checkpoint = True

    def open(self, query: str, batch: int) -> None:
        """Called at each start, with the query's lasting id and the next batch's number."""

    @abstractmethod
    def write(self, batch: int, rows: "DataFrame") -> int | None:
        """Deliver one batch, and give its number of rows if that is known.

        After a crash, the last batch may come again, with the same number and rows.
        """

    def close(self) -> None:
        """The run has ended."""


@runtime_checkable
class StreamedFrom(Protocol):
    """A store, as `stores.find` gives them, that `readStream.format` can name."""

    def stream(
        self, session: "SparkSession", options: Mapping[str, str], schema: T.StructType | None
    ) -> Stream: ...


@runtime_checkable
class StreamedTo(Protocol):
    """A store, as `stores.find` gives them, that `writeStream.format` can name."""

    def sink(self, session: "SparkSession", destination: Destination) -> Sink: ...
