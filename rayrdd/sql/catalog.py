"""Temporary views, and the cache's controls."""

from collections.abc import Sequence
from fnmatch import fnmatch
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from rayrdd.core.storagelevel import StorageLevel
from rayrdd.errors import AnalysisException
from rayrdd_dataframe import syntax
from rayrdd_dataframe.analyzer.naming import parse_name, quoted
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.errors import unsupported

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

GLOBAL = "global_temp"
Views = dict[str, tuple[str, Relation]]
"""Each view's name as it was given and its relation, by lower-case name."""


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


class Catalog:
    """`spark.catalog`. A global view is shared by a context's sessions, as `global_temp.NAME`."""

    def __init__(self, session: "SparkSession", global_views: Views) -> None:
        self._session = session
        self._views: Views = {}
        self._global_views = global_views

    def listTables(self, dbName: str | None = None, pattern: str | None = None) -> list[Table]:
        scopes = [([GLOBAL], self._global_views)] * (dbName == GLOBAL) + [([], self._views)]
        return [
            Table(name, None, namespace, None, "TEMPORARY", True)
            for namespace, views in scopes
            for key, (name, _) in sorted(views.items())
            if any(fnmatch(key, one) for one in (pattern or "*").lower().split("|"))
        ]

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        views, key = self._place([*filter(None, [dbName]), *name_parts(tableName)])
        return key in views

    def dropTempView(self, viewName: str) -> bool:
        """Returns whether there was such a view. Its cache goes with it."""
        return self._drop(name_parts(viewName))

    def dropGlobalTempView(self, viewName: str) -> bool:
        return self._drop([GLOBAL, *name_parts(viewName)])

    def cacheTable(self, tableName: str, storageLevel: StorageLevel | None = None) -> None:
        self._session.table(tableName).persist(storageLevel or StorageLevel.MEMORY_AND_DISK_DESER)

    def uncacheTable(self, tableName: str) -> None:
        self._session.table(tableName).unpersist()

    def isCached(self, tableName: str) -> bool:
        return self._session.table(tableName).is_cached

    def clearCache(self) -> None:
        self._session._executor.clear_cache()

    def currentDatabase(self) -> str:
        return "default"

    def currentCatalog(self) -> str:
        return "spark_catalog"

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise unsupported(f"Catalog.{name}", "Only temporary views are supported.")

    def _create(self, parts: Sequence[str], relation: Relation, replace: bool) -> None:
        views, key = self._place(parts)
        if views is not self._views and views is not self._global_views:
            raise AnalysisException(
                f"A temporary view's name has one part, unlike {quoted(*parts)}.",
                "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS",
            )
        if key in views and not replace:
            raise AnalysisException(
                f"The view {quoted(*parts)} exists already.", "TEMP_TABLE_OR_VIEW_ALREADY_EXISTS"
            )
        views[key] = (parts[-1], relation)

    def _find(self, parts: Sequence[str]) -> Relation:
        views, key = self._place(parts)
        if key in views:
            return views[key][1]
        if len(parts) == 2 and parts[0].lower() in ("parquet", "csv", "json", "text", "orc"):
            relation: Relation = self._session.read.format(parts[0]).load(parts[1])._relation
            return relation
        known = ", ".join(name for name, _ in self._views.values()) or "none"
        raise AnalysisException(
            f"There is no table or view {quoted(*parts)}. The views are: {known}.",
            "TABLE_OR_VIEW_NOT_FOUND",
        )

    def _drop(self, parts: Sequence[str]) -> bool:
        views, key = self._place(parts)
        if found := views.pop(key, None):
            self._session._executor.uncache(found[1])
        return found is not None

    def _place(self, parts: Sequence[str]) -> tuple[Views, str]:
        *namespace, name = (part.lower() for part in parts)
        return {(): self._views, (GLOBAL,): self._global_views}.get(tuple(namespace), {}), name


def name_parts(name: str) -> Sequence[str]:
    parsed = parse_name(name)
    return parsed.parts if isinstance(parsed, syntax.Name) else [name]
