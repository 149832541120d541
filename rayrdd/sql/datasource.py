"""The classes by which a store of your own becomes a format of `spark.read` and `df.write`."""

# Users override only the methods that they need.
# ruff: noqa: B024, B027

from abc import ABC, abstractmethod
from collections import UserDict
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rayrdd.errors import PySparkNotImplementedError
from rayrdd_dataframe.row import Row
from rayrdd_dataframe.types import StructType

if TYPE_CHECKING:
    from pyarrow import RecordBatch

    from rayrdd.sql.session import SparkSession
    from rayrdd.sql.streaming.datasource import ReadLimit

__all__ = [
    "DataSource",
    "DataSourceArrowWriter",
    "DataSourceReader",
    "DataSourceRegistration",
    "DataSourceStreamArrowWriter",
    "DataSourceStreamReader",
    "DataSourceStreamWriter",
    "DataSourceWriter",
    "EqualNullSafe",
    "EqualTo",
    "Filter",
    "GreaterThan",
    "GreaterThanOrEqual",
    "In",
    "InputPartition",
    "IsNotNull",
    "IsNull",
    "LessThan",
    "LessThanOrEqual",
    "Not",
    "SimpleDataSourceStreamReader",
    "StringContains",
    "StringEndsWith",
    "StringStartsWith",
    "WriterCommitMessage",
]

ColumnPath = tuple[str, ...]
Offset = dict[str, Any]
Records = Iterator[tuple[Any, ...]] | Iterator["RecordBatch"]


def _missing(owner: object, method: str) -> PySparkNotImplementedError:
    return PySparkNotImplementedError(
        f"{type(owner).__name__} does not define {method}.", "NOT_IMPLEMENTED", {"feature": method}
    )


class CaseInsensitiveDict(UserDict[str, str]):
    """The options of a source. Names are kept in lower case, and found in any."""

    def __setitem__(self, key: str, value: str) -> None:
        self.data[key.lower()] = value

    def __getitem__(self, key: str) -> str:
        return self.data[key.lower()]

    def __delitem__(self, key: str) -> None:
        del self.data[key.lower()]

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and key.lower() in self.data


class DataSource(ABC):
    """A format. Define `schema` and `reader` to read it, or `writer` to write it."""

    def __init__(self, options: MutableMapping[str, str]) -> None:
        self.options = options

    @classmethod
    def name(cls) -> str:
        """What `format` calls it: the class's name, unless this is overridden."""
        return cls.__name__

    def schema(self) -> StructType | str:
        """The columns, for a read that states none."""
        raise _missing(self, "schema")

    def reader(self, schema: StructType) -> "DataSourceReader":
        """A new reader of these columns."""
        raise _missing(self, "reader")

    def writer(self, schema: StructType, overwrite: bool) -> "DataSourceWriter":
        """A new writer of these columns, which appends unless `overwrite`."""
        raise _missing(self, "writer")

    def streamReader(self, schema: StructType) -> "DataSourceStreamReader":
        raise _missing(self, "streamReader")

    def simpleStreamReader(self, schema: StructType) -> "SimpleDataSourceStreamReader":
        raise _missing(self, "simpleStreamReader")

    def streamWriter(self, schema: StructType, overwrite: bool) -> "DataSourceStreamWriter":
        raise _missing(self, "streamWriter")


@dataclass(frozen=True)
class Filter(ABC):
    """A condition of the query, as `pushFilters` is offered it."""


@dataclass(frozen=True)
class _OfColumn(Filter):
    attribute: ColumnPath


@dataclass(frozen=True)
class _WithValue(_OfColumn):
    value: Any


class EqualTo(_WithValue):
    """`attribute = value`."""


class EqualNullSafe(_WithValue):
    """`attribute <=> value`."""


class GreaterThan(_WithValue):
    """`attribute > value`."""


class GreaterThanOrEqual(_WithValue):
    """`attribute >= value`."""


class LessThan(_WithValue):
    """`attribute < value`."""


class LessThanOrEqual(_WithValue):
    """`attribute <= value`."""


class In(_WithValue):
    """`attribute` is one of the items of `value`."""


class StringStartsWith(_WithValue):
    """`attribute` begins with `value`."""


class StringEndsWith(_WithValue):
    """`attribute` ends in `value`."""


class StringContains(_WithValue):
    """`value` occurs in `attribute`."""


class IsNull(_OfColumn):
    """`attribute IS NULL`."""


class IsNotNull(_OfColumn):
    """`attribute IS NOT NULL`."""


@dataclass(frozen=True)
class Not(Filter):
    """`NOT child`."""

    child: Filter


class InputPartition:
    """What one task is to read. It is pickled, and subclasses may hold whatever they like."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        held = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({held})"


class DataSourceReader(ABC):
    """Plans a read on the driver, and is then pickled to the tasks."""

    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        """Take on some of these conditions, which must all hold, and give back the others."""
        return filters

    def partitions(self) -> Sequence[InputPartition]:
        """One item for each task."""
        return [InputPartition(None)]

    @abstractmethod
    def read(self, partition: InputPartition) -> Records:
        """The partition's rows, as tuples or as Arrow record batches."""


class WriterCommitMessage:
    """What a task's `write` tells `commit` or `abort`. It is pickled."""


class DataSourceWriter(ABC):
    """Writes each partition in a task, which may be retried, and then finishes on the driver."""

    @abstractmethod
    def write(self, iterator: Iterator[Row]) -> WriterCommitMessage:
        """Write one partition."""

    def commit(self, messages: list[WriterCommitMessage | None]) -> None:
        """Called once all tasks have succeeded, with a message for each partition."""

    def abort(self, messages: list[WriterCommitMessage | None]) -> None:
        """Called if a task or `commit` fails. A partition that did not finish has None."""


class DataSourceArrowWriter(DataSourceWriter):
    """A writer that takes Arrow record batches in place of rows."""

    @abstractmethod
    def write(self, iterator: Iterator["RecordBatch"]) -> WriterCommitMessage:
        """Write one partition."""


class DataSourceStreamReader(ABC):
    """Reads a stream in partitions."""

    def initialOffset(self) -> Offset:
        raise _missing(self, "initialOffset")

    def latestOffset(self, start: Offset, limit: "ReadLimit") -> Offset:
        raise _missing(self, "latestOffset")

    def getDefaultReadLimit(self) -> "ReadLimit":
        """The `limit` that `latestOffset` is given for an ordinary batch."""
        from rayrdd.sql.streaming.datasource import ReadAllAvailable

        return ReadAllAvailable()

    def reportLatestOffset(self) -> Offset | None:
        return None

    def partitions(self, start: Offset, end: Offset) -> Sequence[InputPartition]:
        raise _missing(self, "partitions")

    @abstractmethod
    def read(self, partition: InputPartition) -> Records:
        """The partition's rows, as tuples or as Arrow record batches."""

    def commit(self, end: Offset) -> None:
        """Nothing up to `end` will be asked for again."""

    def stop(self) -> None:
        """The stream has ended."""


class SimpleDataSourceStreamReader(ABC):
    """Reads a stream on the driver."""

    def initialOffset(self) -> Offset:
        raise _missing(self, "initialOffset")

    def read(self, start: Offset) -> tuple[Iterator[tuple[Any, ...]], Offset]:
        raise _missing(self, "read")

    def readBetweenOffsets(self, start: Offset, end: Offset) -> Iterator[tuple[Any, ...]]:
        raise _missing(self, "readBetweenOffsets")

    def commit(self, end: Offset) -> None:
        """Nothing up to `end` will be asked for again."""


class DataSourceStreamWriter(ABC):
    """Writes a stream, batch by batch."""

    @abstractmethod
    def write(self, iterator: Iterator[Row]) -> WriterCommitMessage:
        """Write one partition of one batch."""

    def commit(self, messages: list[WriterCommitMessage | None], batchId: int) -> None:
        """Called once all tasks of the batch have succeeded."""

    def abort(self, messages: list[WriterCommitMessage | None], batchId: int) -> None:
        """Called if the batch fails."""


class DataSourceStreamArrowWriter(DataSourceStreamWriter):
    """A stream writer that takes Arrow record batches in place of rows."""

    @abstractmethod
    def write(self, iterator: Iterator["RecordBatch"]) -> WriterCommitMessage:
        """Write one partition of one batch."""


class DataSourceRegistration:
    """`spark.dataSource`."""

    def __init__(self, sparkSession: "SparkSession") -> None:
        self.sparkSession = sparkSession

    def register(self, dataSource: type[DataSource]) -> None:
        """Make the class a format of this session, in place of any earlier one of its name."""
        from rayrdd.sql.stores.python_sources import register

        register(self.sparkSession, dataSource)
