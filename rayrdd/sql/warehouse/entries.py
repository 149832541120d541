"""What the catalog knows of each thing in it."""

import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rayrdd_dataframe import types as T
from rayrdd_dataframe.commands import Layout
from rayrdd_dataframe.settings import CATALOG
from rayrdd_dataframe.syntax import quoted


class Name(NamedTuple):
    """In lower case. What belongs to one session alone has the database ""."""

    database: str
    name: str

    @property
    def parts(self) -> tuple[str, ...]:
        return (CATALOG, *self) if self.database else (self.name,)

    def __str__(self) -> str:
        return quoted(*filter(None, self))


@dataclass(frozen=True)
class Scope:
    """What gave a view's or a function's text its meaning when it was written."""

    database: str
    ansi: bool
    time_zone: str


@dataclass(frozen=True, kw_only=True)
class Entry:
    name: Name
    #: A table's or a view's columns, or a function's parameters.
    schema: T.StructType
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    #: Seconds since 1970.
    created: int = field(default_factory=lambda: int(time.time()))


@dataclass(frozen=True)
class Backfill:
    """The default of a column that was added later, and the names of the files that lack it."""

    default: str
    files: Sequence[str]


@dataclass(frozen=True)
class Statistics:
    size: int
    rows: int | None = None
    columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Table(Entry):
    """Its partition columns are the last of its schema, unless it is a Delta table."""

    format: str
    location: str
    #: Whether the table owns the folder at `location`.
    is_managed: bool
    options: Mapping[str, str] = field(default_factory=dict)
    layout: Layout = field(default_factory=Layout)
    #: Where each partition is, from `location`, by its name: `year=2024/month=5`.
    partitions: Mapping[str, str] = field(default_factory=dict)
    backfills: Mapping[str, Backfill] = field(default_factory=dict)
    statistics: Statistics | None = None
    #: Tells it from an earlier table of the same name.
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def data_columns(self) -> T.StructType:
        return T.StructType(one for one in self.schema if one.name not in self.layout.partition_by)

    @property
    def partition_columns(self) -> T.StructType:
        return T.StructType(self.schema[name] for name in self.layout.partition_by)


@dataclass(frozen=True, kw_only=True)
class View(Entry):
    text: str
    scope: Scope
    #: What the query called each column of the schema.
    query_columns: Sequence[str]
    schema_mode: str


@dataclass(frozen=True, kw_only=True)
class Routine(Entry):
    #: As in `commands.CreateFunction`.
    kind: str
    body: str
    returns: T.DataType
    scope: Scope


@dataclass(frozen=True)
class Sample:
    """What was asked for. What was drawn is described in its folder."""

    name: Name
    #: It goes with the name, so that it can be refreshed after the table has been overwritten.
    table: Name
    strata: tuple[str, ...]
    fraction: float | None
    seed: int | None
    #: Among the warehouse's samples. Each drawing gets a new one.
    folder: str = ""


@dataclass
class Database:
    location: str
    comment: str | None = None
    properties: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Table | View] = field(default_factory=dict)
    routines: dict[str, Routine] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)
