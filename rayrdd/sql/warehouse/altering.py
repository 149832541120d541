"""Changing, renaming and dropping tables and views."""

import os
from collections.abc import Callable
from dataclasses import replace

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.listing import file_errors, position
from rayrdd.sql.warehouse import caching, creating, views
from rayrdd.sql.warehouse.databases import changed, located
from rayrdd.sql.warehouse.delta_tables import is_delta
from rayrdd.sql.warehouse.dispatch import carry_out
from rayrdd.sql.warehouse.entries import Backfill, Name, Table, View
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import TemporaryView, check_free, latest, not_found
from rayrdd.sql.warehouse.ownership import check_replaceable, dispose, place_of
from rayrdd.sql.warehouse.reading import data_files
from rayrdd_dataframe import commands
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.char_columns import without_lengths
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import NOW
from rayrdd_dataframe.parser import parse_expression
from rayrdd_storage import upkeep


def alter(table: Table, change: Callable[[Table], Table], lookup: Lookup) -> None:
    with lookup.names.store.changing() as databases:
        databases.put(change(latest(databases, table)))


@carry_out.register
def _drop(command: commands.Drop, lookup: Lookup) -> None:
    names = lookup.names
    entry = names.find(command.name)
    if isinstance(entry, TemporaryView):
        views.drop_temporary(entry, names)
        return
    if entry is not None:
        with names.store.locked():
            with names.store.changing() as databases:
                entry = databases.entry(entry.name)
                if command.only_view and isinstance(entry, Table):
                    raise AnalysisException(
                        f"{entry.name} is a table. Use DROP TABLE.", "WRONG_COMMAND_FOR_OBJECT_TYPE"
                    )
                if entry:
                    del databases[entry.name.database].tables[entry.name.name]
            if entry:
                dispose(names, entry)
    if entry is None and not command.if_exists:
        raise not_found(command.name)


@carry_out.register
def _rename(command: commands.Rename, lookup: Lookup) -> None:
    names = lookup.names
    entry = names.entry(command.name)
    if isinstance(entry, TemporaryView):
        views.rename_temporary(entry, command.new_name, names)
        return
    if command.only_view and isinstance(entry, Table):
        raise AnalysisException(
            f"{entry.name} is a table.", "EXPECT_VIEW_NOT_TABLE.USE_ALTER_TABLE"
        )
    old, new = entry.name, names.qualified(command.new_name, entry.name.database)
    if new.database != old.database:
        raise AnalysisException(
            "A table cannot move to another database.",
            "RENAME_TABLE_SOURCE_DESTINATION_DATABASE_MISMATCH",
        )
    analysis = names.analyses.get(old)
    cached = analysis and lookup.session._executor.cached(analysis.relation)
    _move_entry(old, new, lookup)
    if analysis and cached:
        lookup.session._executor.uncache(analysis.relation)
        lookup.session._executor.cache(lookup.table(new.parts), cached.level)
    caching.table_gone(lookup.session, old)


def _move_entry(old: Name, new: Name, lookup: Lookup) -> None:
    moved = None
    with file_errors(), lookup.names.store.locked():
        try:
            with lookup.names.store.changing() as databases:
                check_free(databases, new)
                database = databases[old.database]
                if (entry := database.tables.pop(old.name, None)) is None:
                    raise not_found(old)
                if isinstance(entry, Table) and entry.is_managed:
                    check_replaceable(lookup.names, entry.location, entry)
                    place = os.path.join(database.location, new.name)
                    upkeep.move(entry.location, place)
                    moved, entry = (place, entry.location), replace(entry, location=place)
                databases.put(replace(entry, name=new))
                for one in (one for one in databases.samples() if one.table == old):
                    databases[one.name.database].samples[one.name.name] = replace(one, table=new)
        except BaseException:
            if moved and lookup.names.store.read().entry(old):
                upkeep.move(*moved)
            raise


@carry_out.register
def _alter_properties(command: commands.AlterProperties, lookup: Lookup) -> None:
    found = lookup.names.entry(command.name)
    if isinstance(found, TemporaryView):
        raise AnalysisException(
            f"{found.name} is temporary, and has no properties.", "EXPECT_PERMANENT_VIEW_NOT_TEMP"
        )
    changes = dict(command.properties)
    if changes.keys() - {commands.COMMENT} and is_delta(found):
        raise unsupported("changing the properties of a Delta table")
    with lookup.names.store.changing() as databases:
        entry: Table | View | None = databases.entry(found.name)
        if entry is None:
            raise not_found(command.name)
        comment = changes.pop(commands.COMMENT, entry.comment)
        databases.put(
            replace(entry, comment=comment, properties=changed(entry.properties, changes))
        )


@carry_out.register
def _alter_storage(command: commands.AlterStorage, lookup: Lookup) -> None:
    def change(table: Table) -> Table:
        table = replace(table, options={**table.options, **command.options})
        if command.cluster_by is not None:
            keys = creating.spelled(table.schema, command.cluster_by)
            table = replace(table, layout=replace(table.layout, cluster_by=keys))
        home = lookup.names.store.read()[table.name.database].location
        location = located(command.location or table.location, home)
        if location == table.location:
            return table
        # The folder that it is pointed at was not made for it, so it is not the table's to delete.
        # Its partitions stay where they are, as in Spark.
        places = {name: place_of(table, folder) for name, folder in table.partitions.items()}
        return replace(
            table, location=location, is_managed=False, partitions=places, statistics=None
        )

    table = lookup.names.table(command.name)
    alter(table, change, lookup)
    caching.files_changed(lookup.session, table.location)


@carry_out.register
def _add_columns(command: commands.AddColumns, lookup: Lookup) -> None:
    if not all(column.nullable for column in command.columns):
        raise AnalysisException("An added column cannot be NOT NULL: the old rows have no value.")
    added = T.StructType(command.columns).toNullable()

    def change(table: Table) -> Table:
        schema = T.StructType([*table.data_columns, *added, *table.partition_columns])
        widened, backfills = replace(table, schema=schema), dict(table.backfills)
        creating.check_columns(widened, lookup)
        files = sorted({os.path.basename(file.path) for _, file in data_files(table)})
        for column in added:
            if files and (default := column.metadata.get(commands.DEFAULT)):
                if NOW in lookup.expression(parse_expression(default)).walk():
                    raise unsupported(
                        "adding a column whose default is the time to rows that exist"
                    )
                backfills[column.name] = Backfill(default, files)
        return replace(widened, backfills=backfills)

    alter(lookup.names.table(command.name), change, lookup)


@carry_out.register
def _alter_columns(command: commands.AlterColumns, lookup: Lookup) -> None:
    found = lookup.names.table(command.name)
    relation = lookup.relation(found)

    def change(table: Table) -> Table:
        columns = list(table.schema)
        for one in command.changes:
            if (at := position(table.schema, one.column)) is None:
                raise relation.unresolved([one.column])
            old = columns[at]
            if one.type is not None and one.type.toNullable() != old.dataType:
                raise AnalysisException(
                    f"The files hold `{old.name}` as {T.sql_name(without_lengths(old.dataType))}, "
                    "so its type cannot change.",
                    "NOT_SUPPORTED_CHANGE_COLUMN",
                )
            metadata = changed(old.metadata, one.metadata)
            columns[at] = T.StructField(old.name, old.dataType, True, metadata)
            creating.check_default(columns[at], lookup)
        return replace(table, schema=T.StructType(columns))

    alter(found, change, lookup)
