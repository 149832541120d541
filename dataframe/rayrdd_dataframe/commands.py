"""The SQL statements that are not queries, as the parser produces them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from rayrdd_dataframe import types as T
from rayrdd_dataframe.queries import Query
from rayrdd_dataframe.syntax import Node

Parts = Sequence[str]
"""A dotted name."""
PartitionSpec = Sequence[tuple[str, Node | None]]
"""`PARTITION (column = value, ...)`. A column that stands alone has no value."""
Changes = Mapping[str, str | None]
"""Properties to set, and with None to unset."""
Assignments = Mapping[str, Node]
"""New values, by the quoted names of columns or of their fields."""
Case = Literal["matched", "not matched", "not matched by source"]

DELTA = "delta"

# The keys of a column's metadata. A default is kept as the text of its expression.
COMMENT = "comment"
DEFAULT = "CURRENT_DEFAULT"


class Command:
    """A statement that changes something or describes something."""


Statement = Query | Command


@dataclass(frozen=True)
class Layout:
    """How a table's rows are spread over its files."""

    partition_by: Sequence[str] = ()
    buckets: int | None = None
    bucket_by: Sequence[str] = ()
    sort_by: Sequence[str] = ()
    cluster_by: Sequence[str] = ()


@dataclass(frozen=True)
class Storage:
    """What may follow a table's columns."""

    format: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    location: str | None = None
    layout: Layout = Layout()
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CreateDatabase(Command):
    name: Parts
    if_not_exists: bool = False
    comment: str | None = None
    location: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class AlterDatabase(Command):
    name: Parts
    #: The comment and the location are among them.
    properties: Changes


@dataclass(frozen=True)
class DropDatabase(Command):
    name: Parts
    if_exists: bool = False
    cascade: bool = False


@dataclass(frozen=True)
class Use(Command):
    name: Parts


@dataclass(frozen=True)
class SetCatalog(Command):
    name: str


@dataclass(frozen=True)
class CreateTable(Command):
    name: Parts
    storage: Storage
    columns: T.StructType | None = None
    query: Query | None = None
    like: Parts | None = None
    if_not_exists: bool = False
    replace: bool = False


@dataclass(frozen=True)
class CreateView(Command):
    name: Parts
    text: str
    #: Each one's name and comment.
    columns: Sequence[tuple[str, str | None]] = ()
    is_temporary: bool = False
    is_global: bool = False
    replace: bool = False
    if_not_exists: bool = False
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    schema_mode: str = "COMPENSATION"


@dataclass(frozen=True)
class CreateFileView(Command):
    """CREATE TEMPORARY VIEW ... USING."""

    name: Parts
    storage: Storage
    columns: T.StructType | None
    is_global: bool
    replace: bool


@dataclass(frozen=True)
class Drop(Command):
    name: Parts
    only_view: bool = False
    if_exists: bool = False


@dataclass(frozen=True)
class Rename(Command):
    name: Parts
    new_name: Parts
    only_view: bool


@dataclass(frozen=True)
class AlterProperties(Command):
    name: Parts
    #: The comment is among them.
    properties: Changes


@dataclass(frozen=True)
class AlterView(Command):
    name: Parts
    text: str | None = None
    schema_mode: str | None = None


@dataclass(frozen=True)
class AlterStorage(Command):
    name: Parts
    location: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    cluster_by: Sequence[str] | None = None


@dataclass(frozen=True)
class AddColumns(Command):
    name: Parts
    columns: Sequence[T.StructField]


@dataclass(frozen=True)
class ColumnChange:
    column: str
    metadata: Changes
    #: The type, where the statement repeats it.
    type: T.DataType | None = None


@dataclass(frozen=True)
class AlterColumns(Command):
    name: Parts
    changes: Sequence[ColumnChange]


@dataclass(frozen=True)
class AddPartitions(Command):
    name: Parts
    #: Each with its location, if it has one of its own.
    partitions: Sequence[tuple[PartitionSpec, str | None]]
    if_not_exists: bool


@dataclass(frozen=True)
class DropPartitions(Command):
    name: Parts
    partitions: Sequence[PartitionSpec]
    if_exists: bool


@dataclass(frozen=True)
class RenamePartition(Command):
    name: Parts
    old: PartitionSpec
    new: PartitionSpec


@dataclass(frozen=True)
class MovePartition(Command):
    name: Parts
    partition: PartitionSpec
    location: str


@dataclass(frozen=True)
class Repair(Command):
    name: Parts
    adds: bool = True
    drops: bool = False


@dataclass(frozen=True)
class Truncate(Command):
    name: Parts
    partition: PartitionSpec = ()


@dataclass(frozen=True)
class Analyze(Command):
    """With no `name`, it is about all the tables of `database`."""

    name: Parts | None
    database: Parts | None = None
    counts_rows: bool = True
    columns: Sequence[str] | Literal["all"] = ()


@dataclass(frozen=True)
class Destination:
    name: Parts
    overwrite: bool = False
    partition: PartitionSpec = ()
    columns: Sequence[str] = ()
    by_name: bool = False
    if_not_exists: bool = False
    options: Mapping[str, str] = field(default_factory=dict)
    #: The rows that an overwrite replaces, if not all.
    where: Node | None = None


@dataclass(frozen=True)
class Insert(Command):
    """`FROM ... INSERT ... INSERT ...` has several writes. A directory is a `Storage`."""

    writes: Sequence[tuple[Destination | Storage, Query]]


@dataclass(frozen=True)
class DeltaCommand(Command):
    """A statement that a table of plain files does not take."""

    keywords: ClassVar[str]
    name: Parts


@dataclass(frozen=True)
class Delete(DeltaCommand):
    keywords = "DELETE"
    alias: str | None
    condition: Node | None


@dataclass(frozen=True)
class Update(DeltaCommand):
    keywords = "UPDATE"
    alias: str | None
    condition: Node | None
    values: Assignments


class When(NamedTuple):
    case: Case
    condition: Node | None
    #: "*" takes every column from the source, and None deletes.
    values: Assignments | Literal["*"] | None


@dataclass(frozen=True)
class Merge(DeltaCommand):
    keywords = "MERGE"
    alias: str | None
    source: Query
    on: Node
    whens: Sequence[When]
    evolves: bool


@dataclass(frozen=True)
class Vacuum(DeltaCommand):
    keywords = "VACUUM"
    hours: float | None


@dataclass(frozen=True)
class DescribeHistory(DeltaCommand):
    keywords = "DESCRIBE HISTORY"
    limit: int | None


@dataclass(frozen=True)
class DescribeDetail(DeltaCommand):
    keywords = "DESCRIBE DETAIL"


@dataclass(frozen=True)
class CreateFunction(Command):
    name: Parts
    is_temporary: bool
    replace: bool
    if_not_exists: bool
    #: An expression or a query; for a function in Java, the name of its class.
    body: str
    kind: Literal["scalar", "table", "java"] = "scalar"
    parameters: Sequence[T.StructField] = ()
    returns: T.DataType | None = None
    comment: str | None = None


@dataclass(frozen=True)
class DropFunction(Command):
    name: Parts
    is_temporary: bool
    if_exists: bool


@dataclass(frozen=True)
class CreateSample(Command):
    name: Parts
    table: Parts
    replace: bool = False
    if_not_exists: bool = False
    strata: tuple[str, ...] = ()
    fraction: float | None = None
    seed: int | None = None


@dataclass(frozen=True)
class RefreshSample(Command):
    name: Parts


@dataclass(frozen=True)
class DropSample(Command):
    name: Parts
    if_exists: bool


@dataclass(frozen=True)
class ShowSamples(Command):
    within: Parts | None
    pattern: str | None


@dataclass(frozen=True)
class Show(Command):
    """A listing. `within` is a database."""

    subject: str
    within: Parts | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class Inspect(Command):
    """SHOW or DESCRIBE of one named thing. `detail` is a property's key, or a column."""

    subject: str
    name: Parts
    extended: bool = False
    partition: PartitionSpec = ()
    detail: str | None = None


@dataclass(frozen=True)
class DescribeQuery(Command):
    query: Query


@dataclass(frozen=True)
class Explain(Command):
    statement: Statement
    mode: str = "simple"


@dataclass(frozen=True)
class Cache(Command):
    name: Parts
    is_lazy: bool
    level: str | None
    text: str | None


@dataclass(frozen=True)
class Uncache(Command):
    """With no `name`, it is CLEAR CACHE."""

    name: Parts | None
    if_exists: bool = False


@dataclass(frozen=True)
class Refresh(Command):
    name: Parts


@dataclass(frozen=True)
class RefreshPath(Command):
    path: str


@dataclass(frozen=True)
class RefreshFunction(Command):
    name: Parts


@dataclass(frozen=True)
class Set(Command):
    """With no `value` it shows the setting, and with no `key` all of them."""

    key: str | None = None
    value: str | None = None
    is_verbose: bool = False


@dataclass(frozen=True)
class SetTimeZone(Command):
    """With no `zone`, the machine's."""

    zone: Node | None


@dataclass(frozen=True)
class Reset(Command):
    key: str | None


@dataclass(frozen=True)
class Declare(Command):
    names: Sequence[Parts]
    type: T.DataType | None
    default: Node | None
    replace: bool


@dataclass(frozen=True)
class Assign(Command):
    """SET VARIABLE, from one expression for each name (None is DEFAULT) or from a query."""

    names: Sequence[Parts]
    values: Sequence[Node | None] | Query


@dataclass(frozen=True)
class DropVariable(Command):
    name: Parts
    if_exists: bool


@dataclass(frozen=True)
class ExecuteImmediate(Command):
    text: Node
    into: Sequence[Parts]
    using: Sequence[Node]
