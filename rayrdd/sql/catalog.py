"""`spark.catalog`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rayrdd.core.storagelevel import StorageLevel
from rayrdd.errors import PySparkTypeError
from rayrdd.sql.conf import as_text
from rayrdd.sql.warehouse import describing, entries, routines, showing, views
from rayrdd.sql.warehouse.definitions import definition
from rayrdd.sql.warehouse.handlers import carry_out
from rayrdd.sql.warehouse.names import GLOBAL, TemporaryView, matches, name_parts
from rayrdd.sql.warehouse.reading import queried
from rayrdd.sql.warehouse.sql_functions import SqlFunction
from rayrdd_dataframe import commands
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.functions import registry
from rayrdd_dataframe.marks import NewFunctionName
from rayrdd_dataframe.settings import CATALOG
from rayrdd_storage.paths import as_uri

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

__all__ = [
    "GLOBAL",
    "Catalog",
    "CatalogMetadata",
    "Column",
    "Database",
    "Function",
    "Table",
    "TablePartition",
    "name_parts",
]


class CatalogMetadata(NamedTuple):
    name: str
    description: str | None


class Database(NamedTuple):
    name: str
    catalog: str | None
    description: str | None
    locationUri: str


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str]
    description: str | None
    tableType: str
    isTemporary: bool

    @property
    def database(self) -> str | None:
        return self.namespace[0] if self.namespace else None


class Column(NamedTuple):
    name: str
    description: str | None
    dataType: str
    nullable: bool
    isPartition: bool
    isBucket: bool
    isCluster: bool


class Function(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    className: str
    isTemporary: bool


class TablePartition(NamedTuple):
    partition: str


class Catalog:
    """Databases, tables, views and functions. A name may have its database before it.

    In a pattern, `*` stands for any text and `|` separates choices.
    """

    def __init__(self, sparkSession: "SparkSession") -> None:
        self._session = sparkSession
        self._names = sparkSession._names

    def currentCatalog(self) -> str:
        """The name of the one catalog."""
        return CATALOG

    def setCurrentCatalog(self, catalogName: str) -> None:
        """Choose the catalog, of which there is one."""
        self._run(commands.SetCatalog(catalogName))

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        """The one catalog, if it matches."""
        return [CatalogMetadata(CATALOG, None)] * matches(CATALOG, pattern)

    def currentDatabase(self) -> str:
        """The database in which plain names are looked up."""
        return self._session._database

    def setCurrentDatabase(self, dbName: str) -> None:
        """As USE."""
        self._run(commands.Use(name_parts(dbName)))

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        """The databases, by name."""
        found = sorted(self._names.store.read().items())
        return [_database(name, one) for name, one in found if matches(name, pattern)]

    def getDatabase(self, dbName: str) -> Database:
        """A database, which must exist."""
        name = self._names.database(name_parts(dbName))
        return _database(name, self._names.store.read()[name])

    def databaseExists(self, dbName: str) -> bool:
        """Whether there is such a database."""
        return self._names.database(name_parts(dbName)) in self._names.store.read()

    def createDatabase(
        self, dbName: str, ifNotExists: bool = False, properties: Mapping[str, str] | None = None
    ) -> None:
        """Make a database. `properties` may hold its `comment` and its `location`."""
        rest = dict(properties or {})
        comment, location = rest.pop(commands.COMMENT, None), rest.pop("location", None)
        self._run(commands.CreateDatabase(name_parts(dbName), ifNotExists, comment, location, rest))

    def dropDatabase(self, dbName: str, ifExists: bool = False, cascade: bool = False) -> None:
        """Drop an empty database, or with `cascade` a database and all in it."""
        self._run(commands.DropDatabase(name_parts(dbName), ifExists, cascade))

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        """A database's tables and views, and the session's temporary views."""
        within = name_parts(dbName) if dbName else None
        return list(map(_table, showing.entries(self._names, within, pattern)))

    def listViews(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        """The views among `listTables`."""
        listed = self.listTables(dbName, pattern)
        return [one for one in listed if one.tableType in ("VIEW", "TEMPORARY")]

    def getTable(self, tableName: str) -> Table:
        """A table or a view, which must exist."""
        return _table(self._names.entry(name_parts(tableName)))

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        """Whether there is such a table or view."""
        return self._names.find(_parts(tableName, dbName)) is not None

    def listColumns(self, tableName: str, dbName: str | None = None) -> list[Column]:
        """The columns of a table or a view."""
        entry = self._names.entry(_parts(tableName, dbName))
        layout = entry.layout if isinstance(entry, entries.Table) else commands.Layout()
        with self._session._looking_up() as lookup:
            schema = queried(describing.columns_of(entry, lookup))
        return [
            Column(
                one.name,
                one.metadata.get(commands.COMMENT),
                one.dataType.simpleString(),
                one.nullable,
                one.name in layout.partition_by,
                one.name in layout.bucket_by,
                one.name in layout.cluster_by,
            )
            for one in schema
        ]

    def listPartitions(self, tableName: str) -> list[TablePartition]:
        """As SHOW PARTITIONS."""
        with self._session._looking_up() as lookup:
            names = describing.partition_names(name_parts(tableName), (), lookup)
        return list(map(TablePartition, names))

    def getTableProperties(self, tableName: str) -> dict[str, str]:
        """As SHOW TBLPROPERTIES."""
        return describing.properties_of(self._names.entry(name_parts(tableName)))

    def getCreateTableString(self, tableName: str, asSerde: bool = False) -> str:
        """As SHOW CREATE TABLE."""
        if asSerde:
            raise unsupported("SHOW CREATE TABLE ... AS SERDE")
        return definition(self._names.entry(name_parts(tableName)))

    def createTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: T.StructType | None = None,
        description: str | None = None,
        **options: object,
    ) -> "DataFrame":
        """Make a table: an external one over the files at `path`, or else an empty one."""
        if schema is not None and not isinstance(schema, T.StructType):
            raise PySparkTypeError(
                f"A schema is a StructType, not {schema!r}.", "NOT_EXPECTED_TYPE"
            )
        texts = {key: as_text(value) for key, value in options.items()}
        storage = commands.Storage(source, texts, path and str(path), comment=description or None)
        self._run(commands.CreateTable(name_parts(tableName), storage, schema))
        return self._session.table(tableName)

    def createExternalTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: T.StructType | None = None,
        **options: Any,
    ) -> "DataFrame":
        """The former name of `createTable`."""
        warnings.warn("Use createTable", FutureWarning, stacklevel=2)
        return self.createTable(tableName, path, source, schema, **options)

    def dropTable(self, tableName: str, ifExists: bool = False, purge: bool = False) -> None:
        """Drop a table. A managed table's files are deleted at once, with or without `purge`."""
        self._run(commands.Drop(name_parts(tableName), False, ifExists))

    def dropView(self, viewName: str, ifExists: bool = False) -> None:
        """As DROP VIEW."""
        self._run(commands.Drop(name_parts(viewName), True, ifExists))

    def dropTempView(self, viewName: str) -> bool:
        """Returns whether there was such a view. Its cache goes with it."""
        return self._drop_temporary(name_parts(viewName))

    def dropGlobalTempView(self, viewName: str) -> bool:
        """As `dropTempView`, for a view in `global_temp`."""
        return self._drop_temporary([GLOBAL, *name_parts(viewName)])

    def truncateTable(self, tableName: str) -> None:
        """Delete all the rows of a managed table."""
        self._run(commands.Truncate(name_parts(tableName)))

    def analyzeTable(self, tableName: str, noScan: bool = False) -> None:
        """Record a table's size, and unless `noScan` its number of rows, for DESCRIBE EXTENDED."""
        self._run(commands.Analyze(name_parts(tableName), counts_rows=not noScan))

    def recoverPartitions(self, tableName: str) -> None:
        """Add the partitions whose folders are under the table's."""
        self._run(commands.Repair(name_parts(tableName)))

    def listFunctions(
        self, dbName: str | None = None, pattern: str | None = None
    ) -> list[Function]:
        """The built-in functions, the session's own and a database's."""
        command = commands.Show("all functions", name_parts(dbName) if dbName else None, pattern)
        with self._session._looking_up() as lookup:
            names = showing.function_names(self._names, command)
            return [_function(name, routines.function([name], lookup)) for name in names]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        """Whether there is such a function."""
        with self._session._looking_up() as lookup:
            return routines.find(_parts(functionName, dbName), lookup) is not None

    def getFunction(self, functionName: str) -> Function:
        """A function, which must exist."""
        with self._session._looking_up() as lookup:
            return _function(functionName, routines.function(name_parts(functionName), lookup))

    def registerFunction(
        self, name: NewFunctionName, f: Callable[..., Any], returnType: Any = None
    ) -> Any:
        """The former name of `spark.udf.register`."""
        warnings.warn("Use spark.udf.register", FutureWarning, stacklevel=2)
        return self._session.udf.register(name, f, returnType)

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        """Keep a table's or a view's rows, from the first query that reads them."""
        self._session.table(tableName).persist(storageLevel or StorageLevel.MEMORY_AND_DISK_DESER)

    def uncacheTable(self, tableName: str) -> None:
        """Free a table's or a view's cache."""
        self._session.table(tableName).unpersist()

    def isCached(self, tableName: str) -> bool:
        """Whether a table or a view is marked to be cached."""
        return self._session.table(tableName).is_cached

    def clearCache(self) -> None:
        """Free every cached table and DataFrame."""
        self._session._executor.clear_cache()

    def refreshTable(self, tableName: str) -> None:
        """List the table's files again, and renew the caches that were filled from them."""
        self._run(commands.Refresh(name_parts(tableName)))

    def refreshByPath(self, path: str) -> None:
        """Renew the caches that were filled from the files at `path`."""
        self._run(commands.RefreshPath(path))

    def _run(self, command: commands.Command) -> None:
        with self._session._looking_up() as lookup:
            carry_out(command, lookup)

    def _create(self, parts: Sequence[str], relation: Relation, replace: bool) -> None:
        is_global = len(parts) > 1 and parts[0] == GLOBAL
        view = views.temporary(parts[is_global:], is_global, relation)
        views.put_temporary(view, replace, self._names)

    def _drop_temporary(self, parts: Sequence[str]) -> bool:
        if view := self._names.temporary(parts):
            views.drop_temporary(view, self._names)
        return view is not None


def _parts(name: str, database: str | None) -> Sequence[str]:
    return [*name_parts(database), name] if database else name_parts(name)


def _database(name: str, database: entries.Database) -> Database:
    return Database(name, CATALOG, database.comment or "", as_uri(database.location))


def _table(entry: entries.Table | entries.View | TemporaryView) -> Table:
    kind, namespace = describing.kind_of(entry), list(filter(None, [entry.name.database]))
    if isinstance(entry, TemporaryView):
        return Table(entry.label, None, namespace, None, kind, True)
    return Table(entry.name.name, CATALOG, namespace, entry.comment, kind, False)


def _function(name: str, found: registry.Function) -> Function:
    if not isinstance(found, SqlFunction):
        return Function(name, None, None, None, "N/A.", True)
    routine = found.routine
    database, own = routine.name
    origin = routine.body if routine.kind == "java" else "sqlFunction."
    if not database:
        return Function(own, None, None, routine.comment, origin, True)
    return Function(own, CATALOG, [database], routine.comment, origin, False)
