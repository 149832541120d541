"""Making tables: empty, over files that exist, or from rows."""

import os
from collections.abc import Sequence
from dataclasses import replace

from rayrdd.errors import AnalysisException, SparkRuntimeException
from rayrdd.sql import stores
from rayrdd.sql.io.files import nothing_to_infer_from
from rayrdd.sql.io.formats import (
    as_options,
    make_encoder,
    named_format,
    open_source,
    overwrites_dynamically,
    settled_format,
)
from rayrdd.sql.io.listing import Listing, file_errors, position
from rayrdd.sql.io.writing import Partitioning
from rayrdd.sql.warehouse import caching, delta_tables, inserting, partitions
from rayrdd.sql.warehouse.databases import located
from rayrdd.sql.warehouse.dispatch import carry_out
from rayrdd.sql.warehouse.entries import Name, Table
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import check_free, check_name
from rayrdd.sql.warehouse.ownership import check_replaceable, dispose
from rayrdd.sql.warehouse.reading import queried
from rayrdd.sql.warehouse.store import Databases
from rayrdd_dataframe import commands
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.assignment import Assignment
from rayrdd_dataframe.analyzer.char_columns import as_declared
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.commands import DELTA, Layout, Parts, Storage
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Literal
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.casts import cast
from rayrdd_dataframe.parser import parse_expression
from rayrdd_storage import upkeep
from rayrdd_storage.commit import Existing, StagedFile, StagedTable

_MAX_BUCKETS = 100_000


@carry_out.register
def _create(command: commands.CreateTable, lookup: Lookup) -> None:
    store, storage = lookup.names.store, command.storage
    name = lookup.names.qualified(command.name)
    if command.if_not_exists and store.read().entry(name):
        return
    columns = command.columns
    if command.like:
        storage, columns = _like(command.like, storage, lookup)
    mode = "replace" if command.replace else "ignore" if command.if_not_exists else "error"
    if _is_for_delta(command.name, storage, lookup):
        contents = lookup.query(command.query) if command.query else columns
        _save_delta(command.name, storage, contents, mode, lookup)
        return
    if command.replace:
        raise AnalysisException(
            "REPLACE TABLE needs USING delta.", "UNSUPPORTED_FEATURE.TABLE_OPERATION"
        )
    check_free(store.read(), name)
    if command.query:
        save(command.name, storage, lookup.query(command.query), mode, lookup)
        return
    table = described(name, storage, columns, lookup)
    with store.changing() as databases:
        if not (command.if_not_exists and databases.entry(name)):
            check_free(databases, name)
            if table.is_managed:
                _check_vacant(databases, table)
                upkeep.make(table.location)
            databases.put(table)


def described(name: Name, storage: Storage, columns: T.StructType | None, lookup: Lookup) -> Table:
    """A table over what is at its location. With no layout given, the folders there tell it."""
    table = _placed(name, storage, lookup)
    is_found = not table.is_managed and not (columns and storage.layout.partition_by)
    if is_found and (listing := _listing(table, columns, lookup)):
        if columns is None:
            given = as_options(table.options)
            with file_errors():
                columns = open_source(lookup.session, table.format, listing, given, None).schema
        folders = listing.partition_schema
        columns = T.StructType(
            [*columns, *(k for k in folders if position(columns, k.name) is None)]
        )
        table = replace(table, layout=replace(table.layout, partition_by=tuple(folders.names)))
    if columns is None:
        raise nothing_to_infer_from(table.format)
    table = _with_columns(table, columns, lookup)
    if is_found and table.layout.partition_by:
        table = replace(table, partitions=partitions.discovered(table))
    return table


def save(parts: Parts, storage: Storage, rows: Relation, mode: str, lookup: Lookup) -> None:
    """Make a table of `rows`. It appears, or replaces an old one, only once it is whole.

    `mode` is "error", "ignore", "append", "overwrite" or "replace". The last two differ only
    for a Delta table, whose definition an overwrite keeps.
    """
    if _is_for_delta(parts, storage, lookup):
        _save_delta(parts, storage, rows, mode, lookup)
        return
    names, mode = lookup.names, "overwrite" if mode == "replace" else mode
    name = names.qualified(parts)
    check_name(name.name)
    with names.store.locked(shared=True):
        old = names.store.read().entry(name)
        if not (is_settled := old is not None and mode in ("ignore", "append")):
            table = _placed(name, storage, lookup)
            _check_room(names.store.read(), table, mode, lookup)
    if is_settled:
        if mode == "append":
            _append(name, storage, rows, lookup)
        return
    if isinstance(old, Table):
        inserting.refuse_own_rows(old, rows)
    table = _with_columns(table, T.StructType(map(as_declared, rows.schema)), lookup)
    keys, was_beaten = table.layout.partition_by, False
    existing = Existing.REPLACE
    if mode == "append" and not table.is_managed:
        existing = Existing.KEEP
    elif keys and not table.is_managed:
        is_dynamic = overwrites_dynamically(lookup.session, as_options(table.options))
        existing = Existing.REPLACE_PARTITIONS if is_dynamic else existing

    def publish(staged: StagedTable, files: Sequence[StagedFile]) -> None:
        nonlocal was_beaten
        with names.store.locked():
            with names.store.changing() as databases:
                old = databases.entry(name)
                if was_beaten := old is not None and mode in ("ignore", "append"):
                    return
                _check_room(databases, table, mode, lookup)
                staged.publish(files)
                found = partitions.discovered(table) if keys else {}
                databases.put(replace(table, partitions=found))
            if old:
                is_reused = isinstance(old, Table) and upkeep.contains(table.location, old.location)
                dispose(names, replace(table, is_managed=False) if is_reused else old)

    stored = inserting.conformed(table, rows, dict(zip(rows.names, rows.attributes)), lookup)
    inserting.write_files(table, stored, existing, publish, lookup)
    caching.files_changed(lookup.session, table.location)
    if was_beaten and mode == "append":
        _append(name, storage, rows, lookup)


def check_default(column: T.StructField, lookup: Lookup) -> None:
    if (text := column.metadata.get(commands.DEFAULT)) is None:
        return
    problem = "NOT_CONSTANT"
    try:
        # A default outlasts the session, so it sees none of the session's own names.
        value = Lookup(lookup.names, visible=frozenset()).expression(parse_expression(text))
        if options.is_constant(value):
            problem = "DATA_TYPE"
            if isinstance(value, Literal) and isinstance(value.type, T.StringType):
                parsed = cast(value, column.dataType, lenient=True)
                value = value if options.value_of(parsed) is None else parsed
            Assignment(column.name).of(value, column.dataType)
            return
    except AnalysisException:
        pass
    raise AnalysisException(
        f"The default of `{column.name}`, {text}, is no constant {T.sql_name(column.dataType)}.",
        f"INVALID_DEFAULT_VALUE.{problem}",
    )


def check_columns(table: Table, lookup: Lookup) -> None:
    """Raise now what a write would raise later."""
    zone = lookup.session._settings.time_zone
    stored = Partitioning.by(table.layout.partition_by, queried(table.schema), zone).stored
    if table.is_managed:
        make_encoder(lookup.session, table.format, stored, as_options(table.options))
    for column in table.schema:
        check_default(column, lookup)


def check_appendable(table: Table, storage: Storage, lookup: Lookup) -> None:
    """Whatever a writer states of the table must be so."""
    path = as_options(storage.options).get("path")
    keys = [key.lower() for key in storage.layout.partition_by]
    differences = {
        "format": storage.format and _format(storage, lookup) != table.format,
        "location": path and _placed(table.name, storage, lookup).location != table.location,
        "partitioning": keys and keys != [key.lower() for key in table.layout.partition_by],
        "bucketing": storage.layout.buckets not in (None, table.layout.buckets),
    }
    for what in filter(differences.get, differences):
        raise _other(table, what)


def check_same_columns(table: Table, rows: Relation) -> None:
    if sorted(map(str.lower, rows.names)) != sorted(map(str.lower, table.schema.names)):
        raise _other(table, "set of columns")


def _other(table: Table, what: str) -> AnalysisException:
    return AnalysisException(f"{table.name} has another {what} than the rows to append to it.")


def spelled(schema: T.StructType, names: Sequence[str]) -> tuple[str, ...]:
    """These columns' names, in the case that the table has them in."""
    own = {name.lower(): name for name in schema.names}
    for name in names:
        if name.lower() not in own:
            raise AnalysisException(
                f"`{name}` is not among the columns {', '.join(schema.names)}.",
                "COLUMN_NOT_DEFINED_IN_TABLE",
            )
    return tuple(own[name.lower()] for name in names)


def _is_for_delta(parts: Parts, storage: Storage, lookup: Lookup) -> bool:
    """With no format named, a Delta table stays one."""
    if not storage.format and (
        delta_tables.at_path(parts) or delta_tables.is_delta(lookup.names.find(parts))
    ):
        return True
    return _format(storage, lookup) == DELTA


def _save_delta(
    parts: Parts,
    storage: Storage,
    contents: Relation | T.StructType | None,
    mode: str,
    lookup: Lookup,
) -> None:
    """The catalog hears of a new table only once its log exists."""
    from rayrdd.sql.stores.delta import saving
    from rayrdd.sql.stores.delta.places import location

    store, name = lookup.names.store, lookup.names.qualified(parts)
    old = store.read().entry(name)
    if old and mode == "ignore":
        return
    if old and mode == "error":
        check_free(store.read(), name)
    if old and not delta_tables.is_delta(old):
        raise AnalysisException(f"{name} is not a Delta table. Drop it first.")
    if delta_tables.is_delta(known := old or delta_tables.at_path(parts)):
        path = as_options(storage.options).get("path") or storage.location
        home = store.read()[name.database].location if old else os.getcwd()
        if path and located(path, home) != known.location:
            raise AnalysisException(f"{known.name} has another location than the one given.")
        saving.save_table(lookup.session, known.location, storage, contents, mode)
        return
    check_free(store.read(), name)
    table = _placed(name, storage, lookup)
    if table.is_managed:
        _check_vacant(store.read(), table)
    saving.save_table(lookup.session, location(table.location), storage, contents, mode)
    with store.changing() as databases:
        check_free(databases, name)
        databases.put(replace(table, options={}, layout=Layout(), properties={}))


def _format(storage: Storage, lookup: Lookup) -> str:
    name = named_format(lookup.session, storage.format)
    if name == DELTA:
        return name
    if stores.find(lookup.session, name):
        raise unsupported(
            f"tables of the format {name} in the catalog",
            f"Use CREATE TEMPORARY VIEW ... USING {name}, which stores no password.",
        )
    return settled_format(lookup.session, name)


def _placed(name: Name, storage: Storage, lookup: Lookup) -> Table:
    """A table that has no columns yet."""
    home = lookup.names.store.read()[name.database].location if name.database else os.getcwd()
    path = as_options(storage.options).get("path")
    if path and storage.location and path != storage.location:
        raise AnalysisException("LOCATION and the option path differ. Give one of them.")
    path, properties = path or storage.location, dict(storage.properties)
    return Table(
        name=name,
        schema=T.StructType(),
        format=_format(storage, lookup),
        location=located(path or name.name, home),
        is_managed=not path,
        options={key: value for key, value in storage.options.items() if key.lower() != "path"},
        layout=storage.layout,
        comment=properties.pop(commands.COMMENT, storage.comment),
        properties=properties,
    )


def _with_columns(table: Table, columns: T.StructType, lookup: Lookup) -> Table:
    given = table.layout
    layout = Layout(
        spelled(columns, given.partition_by),
        given.buckets,
        spelled(columns, given.bucket_by),
        spelled(columns, given.sort_by),
        spelled(columns, given.cluster_by),
    )
    if layout.sort_by and layout.buckets is None:
        raise AnalysisException("sortBy needs bucketBy.", "SORT_BY_WITHOUT_BUCKETING")
    if layout.buckets is not None and not 0 < layout.buckets <= _MAX_BUCKETS:
        raise AnalysisException(
            f"A table has from 1 to {_MAX_BUCKETS} buckets.", "INVALID_BUCKET_COUNT"
        )
    # Files cannot promise that a column is never null, and so Spark drops NOT NULL as well.
    columns = columns.toNullable()
    ordered = [one for one in columns if one.name not in layout.partition_by]
    ordered += [one for name in layout.partition_by for one in columns if one.name == name]
    table = replace(table, schema=T.StructType(ordered), layout=layout)
    check_columns(table, lookup)
    return table


def _listing(table: Table, columns: T.StructType | None, lookup: Lookup) -> Listing | None:
    zone, given = lookup.session._settings.time_zone, columns and queried(columns)
    with file_errors():
        try:
            return Listing.of([table.location], as_options(table.options), given, zone)
        except FileNotFoundError:
            return None


def _like(parts: Parts, own: Storage, lookup: Lookup) -> tuple[Storage, T.StructType]:
    model = lookup.names.entry(parts)
    if not isinstance(model, Table):
        return own, T.StructType(map(as_declared, lookup.relation(model).schema))
    copied = replace(own, layout=model.layout)
    if own.format is None:
        copied = replace(copied, format=model.format, options={**model.options, **own.options})
    return copied, model.schema


def _check_vacant(databases: Databases, table: Table) -> None:
    """A managed table will delete its folder one day, so nothing else may be there."""
    is_claimed = any(one.location == table.location for one in databases.tables())
    if is_claimed or not upkeep.is_vacant(table.location):
        raise SparkRuntimeException(
            f"{table.name} would own {table.location}, which is in use. Remove what is there, or "
            "give it as the LOCATION of an external table.",
            "LOCATION_ALREADY_EXISTS",
        )


def _check_room(databases: Databases, table: Table, mode: str, lookup: Lookup) -> None:
    old = databases.entry(table.name)
    if mode != "overwrite" or old is None:
        check_free(databases, table.name)
    own = old if isinstance(old, Table) else None
    if table.is_managed:
        if not (own and own.is_managed and own.location == table.location):
            _check_vacant(databases, table)
    elif mode in ("error", "ignore") and not upkeep.is_vacant(table.location):
        raise AnalysisException(
            f"{table.location} is not empty, and the new table's rows would replace what is there.",
            "PATH_ALREADY_EXISTS",
        )
    if mode == "overwrite":
        check_replaceable(lookup.names, table.location, own)


def _append(name: Name, storage: Storage, rows: Relation, lookup: Lookup) -> None:
    if delta_tables.is_delta(lookup.names.find(name.parts)):
        raise AnalysisException(f"{name} is a Delta table, and not {storage.format}.")
    table = lookup.names.table(name.parts)
    check_appendable(table, storage, lookup)
    check_same_columns(table, rows)
    destination = commands.Destination(name.parts, by_name=True, options=storage.options)
    inserting.insert(destination, rows, lookup)
