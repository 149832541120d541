"""Creating, changing, choosing and dropping databases."""

import os
from collections.abc import Mapping

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.listing import file_errors
from rayrdd.sql.warehouse.dispatch import carry_out
from rayrdd.sql.warehouse.entries import Database
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import GLOBAL, check_name
from rayrdd.sql.warehouse.ownership import dispose
from rayrdd_dataframe import commands
from rayrdd_dataframe.settings import CATALOG, DEFAULT_DATABASE
from rayrdd_storage import upkeep
from rayrdd_storage.paths import resolve


def changed(properties: Mapping[str, str], changes: commands.Changes) -> dict[str, str]:
    return {key: value for key, value in {**properties, **changes}.items() if value is not None}


def located(path: str, base: str) -> str:
    """Spark takes a relative LOCATION to be inside the database or the table, not here."""
    with file_errors():
        return resolve(path, base)


@carry_out.register
def _create(command: commands.CreateDatabase, lookup: Lookup) -> None:
    store, name = lookup.names.store, lookup.names.database(command.name)
    check_name(name)
    if name == GLOBAL:
        raise AnalysisException(f"{GLOBAL} holds the global views.", "RESERVED_DATABASE_NAME")

    def is_wanted(databases: Mapping[str, Database]) -> bool:
        if name in databases and not command.if_not_exists:
            raise AnalysisException(f"The database `{name}` exists.", "SCHEMA_ALREADY_EXISTS")
        return name not in databases

    location = located(command.location or f"{name}.db", store.root)
    if is_wanted(store.read()):
        with store.changing() as databases:
            if is_wanted(databases):
                upkeep.make(location)
                databases[name] = Database(location, command.comment, dict(command.properties))


@carry_out.register
def _alter(command: commands.AlterDatabase, lookup: Lookup) -> None:
    store, name = lookup.names.store, lookup.names.database(command.name)
    store.read().require(name)
    changes = dict(command.properties)
    with store.changing() as databases:
        database = databases[name]
        database.location = located(changes.pop("location", None) or database.location, store.root)
        database.comment = changes.pop(commands.COMMENT, database.comment)
        database.properties = changed(database.properties, changes)


@carry_out.register
def _drop(command: commands.DropDatabase, lookup: Lookup) -> None:
    store, name = lookup.names.store, lookup.names.database(command.name)
    if name == DEFAULT_DATABASE:
        raise AnalysisException(
            "The default database cannot be dropped.", "UNSUPPORTED_FEATURE.DROP_DATABASE"
        )
    if command.if_exists and name not in store.read():
        return
    store.read().require(name)
    with store.locked():
        with store.changing() as databases:
            if command.if_exists and name not in databases:
                return
            database = databases[name]
            if (database.tables or database.routines or database.samples) and not command.cascade:
                raise AnalysisException(
                    f"The database `{name}` is not empty. CASCADE drops what is in it too.",
                    "SCHEMA_NOT_EMPTY",
                )
            del databases[name]
        for entry in database.tables.values():
            dispose(lookup.names, entry)
        # Whatever else is in its folder is not the database's.
        if database.location == os.path.join(store.root, f"{name}.db"):
            upkeep.remove_if_empty(database.location)


@carry_out.register
def _use(command: commands.Use, lookup: Lookup) -> None:
    name = lookup.names.database(command.name)
    if name == GLOBAL:
        raise AnalysisException(f"{GLOBAL} cannot be the current database.")
    lookup.names.store.read().require(name)
    lookup.session._database = name


@carry_out.register
def _set_catalog(command: commands.SetCatalog, lookup: Lookup) -> None:
    if command.name.lower() != CATALOG:
        raise AnalysisException(f"The one catalog is {CATALOG}.", "CATALOG_NOT_FOUND")
