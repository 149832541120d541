"""Where a plan's rows come from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from rayrdd_dataframe import types as T


class Source(ABC):
    """Rows with a schema. Sizes may be guesses: they choose plans, never answers."""

    schema: T.StructType
    #: The column by which a `repartition` made its partitions, if they are still those.
    hashed_by: int | None = None

    @property
    @abstractmethod
    def description(self) -> str:
        """A few words for `explain`."""

    @property
    @abstractmethod
    def rows(self) -> float: ...

    @property
    @abstractmethod
    def size(self) -> float:
        """Bytes, as stored."""

    @property
    @abstractmethod
    def partitions(self) -> int:
        """How many partitions users see, in `df.rdd` and in the files that they write."""

    @property
    def scan_name(self) -> str:
        """What `explain` calls a scan of this source."""
        return f"Scan {self.description}"

    def value_range(self, column: int) -> tuple[Any, Any] | None:
        """The least and greatest value of a number or date column, if they are known."""
        return None

    def stored_ranges(self, column: int) -> Sequence[tuple[Any, Any]]:
        """A column's least and greatest value in every block that can be skipped by itself.

        There are none unless all are known, and cheap to look through.
        """
        return ()

    def distinct_values(self, column: int) -> float | None:
        """About how many values a column has, if it is known to have few."""
        return None

    def files(self) -> list[str]:
        return []

    def partition_values(self) -> tuple[Sequence[int], Any] | None:
        """For files in partition folders: those columns' positions in the schema, and a physical
        Arrow table of their values, with a row for each of `files()`.
        """
        return None

    def with_origins(self) -> "Source":
        """The same files, with `origins.hidden_columns` after the schema's."""
        raise NotImplementedError

    def only_files(self, kept: Sequence[int]) -> "Source":
        """The same source, reading only these positions of `files()`."""
        raise NotImplementedError


class KernelSource(Source):
    """A source that DuckDB reads by itself."""

    #: The column by whose values it is shared out, if it is.
    sorted_by: int | None = None

    @abstractmethod
    def select(self, columns: Sequence[int], part: int, parts: int) -> str:
        """A SELECT of those columns, in physical form, for one of `parts` shares of the rows.

        The shares are in order and may be empty. With no columns it selects one constant.
        """


class BatchSource(Source):
    """A source whose rows are made outside the kernel."""

    @abstractmethod
    def batches(self, columns: Sequence[int], parts: int | None) -> Any:
        """The backend's dataset (an RDD) of physical record batches with just those columns.

        `parts` is the number of partitions that the planner would like, or None for `partitions`.
        A source may keep to its own. A batch with no columns still has its number of rows.
        """


Operator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "not in", "is null", "is not null"]


class Condition(NamedTuple):
    """A test of one column, with Spark's meaning: a null passes only "is null", text is compared
    by code points, and NaN equals itself and is greater than every other number.
    """

    #: Its position in the source's schema.
    column: int
    operator: Operator
    #: Of the column's own type, and never None: bool, int, float, Decimal, str, bytes, date, or a
    #: naive datetime, which for a TimestampType is in UTC.
    values: tuple[Any, ...] = ()


class NarrowingSource(Source):
    """A source that can save work if it knows which rows a query will throw away."""

    @abstractmethod
    def narrowed(self, conditions: Sequence[Condition], limit: int | None) -> Source:
        """A source with the same schema, which may leave out the rows that fail a condition.

        The query still filters and limits what it gets, so extra rows do no harm. A partition may
        stop after `limit` rows that pass all of the conditions. It is asked at most once a scan.
        """
