"""What a session's dotted names refer to."""

import contextlib
import re
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.listing import file_errors
from rayrdd.sql.warehouse import delta_tables
from rayrdd.sql.warehouse.entries import Name, Sample, Table, View
from rayrdd.sql.warehouse.store import Databases, Store
from rayrdd_dataframe import syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.naming import parse_name
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.commands import Parts
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Attribute, Expr
from rayrdd_dataframe.plan import Plan
from rayrdd_dataframe.settings import CATALOG
from rayrdd_dataframe.syntax import quoted
from rayrdd_storage.access import masked
from rayrdd_storage.claims import Claim
from rayrdd_storage.filesystems import is_local
from rayrdd_storage.paths import resolve

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

GLOBAL = "global_temp"
_SESSION_PREFIXES: Sequence[list[str]] = ([], ["session"], ["system", "session"])


@dataclass(frozen=True)
class Bindings:
    """What a statement's `{name}`, `:name` and `?` stand for."""

    tables: Mapping[str, Relation] = field(default_factory=dict)
    parameters: Mapping[str | int, syntax.Node] = field(default_factory=dict)

    @classmethod
    def current(cls) -> "Bindings":
        return _BINDINGS.get(cls())

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        """For a statement that is carried out by DataFrame calls, which then see these too."""
        token = _BINDINGS.set(self)
        try:
            yield
        finally:
            _BINDINGS.reset(token)


_BINDINGS = ContextVar[Bindings]("bindings")


@dataclass(frozen=True, eq=False)
class TemporaryView:
    name: Name
    #: Its name in the case that it was given in.
    label: str
    #: A DataFrame's rows, or a query that is analyzed at each mention.
    content: Relation | View
    bindings: Bindings = field(default_factory=Bindings)
    #: The session's own views, functions and variables that its query names.
    temporaries: frozenset[tuple[str, Name]] = frozenset()
    #: Where an insert goes, for one that was made with USING.
    files: Table | None = None
    #: By name, each with the hold on its folder.
    samples: dict[str, tuple[Sample, Claim]] = field(default_factory=dict)

    def drop_samples(self) -> None:
        while self.samples:
            self.samples.popitem()[1][1].release()


@dataclass(frozen=True)
class Variable:
    type: T.DataType
    default: syntax.Node | None
    value: Expr


class Names:
    def __init__(self, session: "SparkSession") -> None:
        self.session = session
        self.variables: dict[str, Variable] = {}
        self._views: dict[str, TemporaryView] = {}
        #: The latest analysis of each table and view, which is what its cache is found by.
        self.analyses: dict[Any, Any] = session._shared.analyses
        #: For a plan that has been a table's or a view's: the columns that each name gave it.
        self.mentions = weakref.WeakKeyDictionary[Plan, dict[Name, Sequence[Attribute]]]()

    @cached_property
    def store(self) -> Store:
        """Found at its first use, so that a program of temporary views may name any warehouse."""
        shared = self.session._shared
        with file_errors():
            root = resolve(shared.warehouse, shared.working_folder)
        if not is_local(root):  # The catalog needs a lock.
            raise unsupported(f"a remote warehouse, {root}", "Give the tables a LOCATION there.")
        return Store(root)

    def views(self, database: str) -> dict[str, TemporaryView]:
        """The temporary views of the database "" or `GLOBAL`."""
        return {"": self._views, GLOBAL: self.session._shared.global_views}.get(database, {})

    def temporary_views(self) -> list[TemporaryView]:
        return [*self._views.values(), *self.views(GLOBAL).values()]

    def samples_of(self, name: Name) -> list[Sample]:
        if name.database not in ("", GLOBAL):
            return [one for one in self.store.read().samples() if one.table == name]
        view = self.views(name.database).get(name.name)
        return [replace(one, table=name) for one, _ in view.samples.values()] if view else []

    def database(self, parts: Parts | None) -> str:
        """The name of a database, which may not exist. None means the current one."""
        lowered = [part.lower() for part in parts or ()]
        rest = lowered[1:] if lowered[:1] == [CATALOG] else lowered
        if len(rest) > 1:
            raise AnalysisException(
                f"A database's name has one part, unlike {quoted(*rest)}. The one catalog is "
                f"{CATALOG}.",
                "REQUIRES_SINGLE_PART_NAMESPACE",
            )
        return rest[0] if rest else self.session._database

    def qualified(self, parts: Parts, database: str | None = None) -> Name:
        """The name in the catalog. A plain one is in `database`, or else in the current one."""
        home = parts[:-1] or ([database] if database else None)
        return Name(self.database(home), parts[-1].lower())

    def temporary(self, parts: Parts) -> TemporaryView | None:
        if (name := session_name(parts)) is not None:
            return self._views.get(name)
        is_global = len(parts) == 2 and parts[0].lower() == GLOBAL
        return self.views(GLOBAL).get(parts[1].lower()) if is_global else None

    def find(self, parts: Parts) -> TemporaryView | Table | View | None:
        if table := delta_tables.at_path(parts):
            return table if delta_tables.exists(table) else None
        return self.temporary(parts) or self.store.read().entry(self.qualified(parts))

    def entry(self, parts: Parts) -> TemporaryView | Table | View:
        if found := delta_tables.at_path(parts) or self.find(parts):
            return delta_tables.as_logged(found)
        raise not_found(parts)

    def table(self, parts: Parts) -> Table:
        """A table of plain files."""
        if delta_tables.is_delta(found := self.entry(parts)):
            raise unsupported(
                "ALTER TABLE, TRUNCATE, ANALYZE or statements about partitions on Delta tables",
                "DELETE removes rows, and a write with the option mergeSchema adds columns.",
            )
        if isinstance(found, Table):
            return found
        raise AnalysisException(
            f"{found.name} is a view, and this needs a table.",
            "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE",
        )


def name_parts(name: str) -> Sequence[str]:
    parsed = parse_name(name.strip())
    return parsed.parts if isinstance(parsed, syntax.Name) else [name]


def session_name(parts: Parts) -> str | None:
    """The key of a name that could be a temporary thing's: `x`, `session.x`, `system.session.x`."""
    *prefix, name = (part.lower() for part in parts)
    return name if prefix in _SESSION_PREFIXES else None


def temporary_name(parts: Parts) -> str:
    if (name := session_name(parts)) is None:
        raise AnalysisException(
            f"The name of something temporary has one part, unlike {quoted(*parts)}.",
            "INVALID_TEMP_OBJ_QUALIFIER",
        )
    return name


def check_name(name: str) -> None:
    """It becomes a folder's name."""
    if not re.fullmatch(r"\w+", name, re.ASCII):
        raise AnalysisException(
            f"The name {quoted(masked(name))} may have only letters, digits and underscores.",
            "INVALID_SCHEMA_OR_RELATION_NAME",
        )


def check_free(databases: Databases, name: Name) -> None:
    check_name(name.name)
    if name.name in databases[name.database].tables:
        raise AnalysisException(f"{name} exists already.", "TABLE_OR_VIEW_ALREADY_EXISTS")


def latest(databases: Databases, table: Table) -> Table:
    """`table` as it stands now, for a change that was prepared before the lock was taken."""
    found = databases.entry(table.name)
    if not isinstance(found, Table) or found.identity != table.identity:
        raise AnalysisException(
            f"{table.name} was dropped or replaced meanwhile.", "TABLE_OR_VIEW_NOT_FOUND"
        )
    return found


def not_found(parts: Parts) -> AnalysisException:
    return AnalysisException(
        f"There is no table or view {quoted(*map(masked, parts))}. SHOW TABLES lists them.",
        "TABLE_OR_VIEW_NOT_FOUND",
    )


def matches(name: str, pattern: str | None) -> bool:
    """Spark's patterns for listings: regular expressions between `|`, in which `*` is any text."""
    for choice in (".*",) if pattern is None else pattern.strip().replace("*", ".*").split("|"):
        try:
            if re.fullmatch(choice, name, re.IGNORECASE):
                return True
        except re.error:
            continue
    return False
