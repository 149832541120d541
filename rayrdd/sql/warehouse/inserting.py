"""Putting rows in tables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from rayrdd.errors import AnalysisException
from rayrdd.sql import stores
from rayrdd.sql.column import Column
from rayrdd.sql.io.formats import as_options, make_encoder, overwrites_dynamically, settled_format
from rayrdd.sql.io.listing import file_errors, position
from rayrdd.sql.io.scans import changing_scans
from rayrdd.sql.io.writing import Partitioning, Publish, rows_per_file, write_table
from rayrdd.sql.warehouse import caching, partitions
from rayrdd.sql.warehouse.delta_tables import is_delta
from rayrdd.sql.warehouse.dispatch import carry_out
from rayrdd.sql.warehouse.entries import Table
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import TemporaryView, latest
from rayrdd.sql.warehouse.ownership import check_replaceable, clear_partition, is_inside, place_of
from rayrdd.sql.warehouse.reading import default_of, queried
from rayrdd_dataframe import commands, queries, syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import operators
from rayrdd_dataframe.analyzer.assignment import Assignment, incompatible
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.analyzer.resolver import Selected
from rayrdd_dataframe.commands import Destination
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.expressions import Expr
from rayrdd_storage import upkeep
from rayrdd_storage.commit import Existing, StagedFile, StagedTable
from rayrdd_storage.paths import resolve

_WRITE_OPTIONS = ("compression", "maxrecordsperfile", "partitionoverwritemode")


@carry_out.register
def _insert(command: commands.Insert, lookup: Lookup) -> None:
    """Every query is analyzed before the first one is written."""
    for write in [_prepared(place, query, lookup) for place, query in command.writes]:
        write()


def insert(destination: Destination, rows: Relation, lookup: Lookup) -> None:
    _fitted(_target(destination, lookup), destination, rows, lookup)()


def conformed(
    table: Table,
    rows: Relation,
    values: Mapping[str, Expr],
    lookup: Lookup,
    by_name: bool = False,
) -> Relation:
    """`rows` in the table's columns and types. A column that `values` lacks takes its default."""
    policy = str(lookup.session.conf.get("spark.sql.storeAssignmentPolicy")).upper()
    items = []
    for column in table.schema:
        value = values.get(column.name) or lookup.expression(default_of(column))
        stored = Assignment(column.name, policy, by_name).of(value, column.dataType)
        items.append(Selected(stored, (column.name,)))
    return operators.selected(rows, items)


def write_files(
    table: Table, rows: Relation, existing: Existing, publish: Publish, lookup: Lookup
) -> None:
    """`rows` are `conformed`."""
    session = lookup.session
    zone, options = session._settings.time_zone, as_options(table.options)
    limit = rows_per_file(session, options)
    partitioning = Partitioning.by(table.layout.partition_by, queried(table.schema), zone, limit)
    with file_errors():
        write_table(
            lambda: session._executor.batches(rows.plan, rows.attributes),
            table.location,
            existing,
            partitioning,
            make_encoder(session, table.format, partitioning.stored, options),
            publish,
        )


def write_options(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    """How the files are spelled is the table's to say, or they could not be read together."""
    own = {key: one for key, one in given.items() if key.lower() in _WRITE_OPTIONS}
    return {**table.options, **own}


def refuse_own_rows(table: Table, rows: Relation) -> None:
    """Running the same DataFrame again would then start from its own result."""
    if any(scan.table == table.name for scan in changing_scans(rows.plan)):
        raise AnalysisException(
            f"{table.name} cannot be overwritten with rows that are read from it. Cut the tie "
            "with localCheckpoint(), or write to another table.",
            "UNSUPPORTED_OVERWRITE.TABLE",
        )


def _prepared(
    place: Destination | commands.Storage, query: queries.Query, lookup: Lookup
) -> Callable[[], None]:
    if isinstance(place, commands.Storage):
        rows = lookup.query(query)
        return lambda: _overwrite_directory(place, rows, lookup)
    table = _target(place, lookup)
    try:
        rows = lookup.query(query)
    except AnalysisException as error:
        # DEFAULT is a keyword only where there is no column of that name.
        if not str(error.getCondition()).startswith("UNRESOLVED_COLUMN"):
            raise
        rows = lookup.query(_with_defaults(query, _receivers(table, place, lookup)))
    return _fitted(table, place, rows, lookup)


def _target(destination: Destination, lookup: Lookup) -> Table:
    entry = lookup.names.entry(destination.name)
    if isinstance(entry, TemporaryView) and entry.files:
        table = entry.files
    else:
        table = entry if is_delta(entry) else lookup.names.table(destination.name)
    if destination.where and table.format != commands.DELTA:
        raise unsupported("overwriting by a condition, except in a Delta table")
    return table


def _receivers(table: Table, destination: Destination, lookup: Lookup) -> list[T.StructField]:
    """The columns that the query's columns go to, in order."""
    fixed = partitions.constants(table, destination.partition, lookup)
    if not destination.columns:
        return [column for column in table.schema if column.name not in fixed]
    listed: dict[str, T.StructField] = {}
    for name in destination.columns:
        at = position(table.schema, name)
        if at is None and not destination.by_name:
            raise lookup.relation(lookup.names.entry(destination.name)).unresolved([name])
        if at is None or table.schema[at].name in fixed:
            raise incompatible(f"{table.name} has no place for `{name}`.", "EXTRA_COLUMNS")
        if name.lower() in listed:
            raise AnalysisException(f"`{name}` is given twice.", "COLUMN_ALREADY_EXISTS")
        listed[name.lower()] = table.schema[at]
    return list(listed.values())


def _fitted(
    table: Table, destination: Destination, rows: Relation, lookup: Lookup
) -> Callable[[], None]:
    if destination.by_name:
        destination = replace(destination, columns=rows.names)
    receivers = _receivers(table, destination, lookup)
    fixed = partitions.constants(table, destination.partition, lookup)
    if len(receivers) != len(rows.fields):
        problem = "TOO_MANY" if len(rows.fields) > len(receivers) else "NOT_ENOUGH"
        raise AnalysisException(
            f"{table.name} takes ({', '.join(one.name for one in receivers)}) here, but is given "
            f"({', '.join(rows.names)}).",
            "INSERT_PARTITION_COLUMN_ARITY_MISMATCH"
            if fixed and not destination.columns
            else f"INSERT_COLUMN_ARITY_MISMATCH.{problem}_DATA_COLUMNS",
        )
    values = fixed | {column.name: one for column, one in zip(receivers, rows.attributes)}
    rows = conformed(table, rows, values, lookup, destination.by_name)
    if store := stores.find(lookup.session, table.format):
        return lambda: _write_to_store(store, table, destination, rows, lookup)
    table = replace(table, options=write_options(table, destination.options))
    if view := lookup.names.temporary(destination.name):
        return lambda: _write_to_view(view, table, destination, rows, lookup)
    return lambda: _write(table, destination, partitions.steps(fixed), rows, lookup)


def _write(
    table: Table, destination: Destination, fixed: Mapping[str, str], rows: Relation, lookup: Lookup
) -> None:
    names, keys = lookup.names, table.layout.partition_by
    only = partitions.whole_name(table, fixed)
    if destination.if_not_exists and only in table.partitions:
        return
    is_dynamic = (
        keys and not only and overwrites_dynamically(lookup.session, as_options(table.options))
    )
    existing = Existing.KEEP
    if destination.overwrite:
        existing = Existing.REPLACE_PARTITIONS if keys else Existing.REPLACE
        if not keys:
            refuse_own_rows(table, rows)

    def publish(staged: StagedTable, files: Sequence[StagedFile]) -> None:
        with names.store.locked():
            with names.store.changing() as databases:
                current = latest(databases, table)
                if current.location != table.location or current.schema.names != table.schema.names:
                    raise AnalysisException(f"{table.name} was altered during this insert.")
                if destination.if_not_exists and only in current.partitions:
                    return  # Another writer has made it meanwhile.
                written = {one.folder for one in files if keys}
                places = {name: current.partitions.get(name, name) for name in written}
                for name, folder in places.items() if keys else [("", "")]:
                    if not is_inside(folder):
                        raise unsupported(f"writing to {name}, which is outside its table's folder")
                    if destination.overwrite:
                        check_replaceable(names, place_of(current, folder), current)
                is_static = destination.overwrite and not is_dynamic
                replaced = partitions.folders(current, fixed) if is_static and keys else set()
                staged.publish([one._replace(folder=places.get(one.folder, "")) for one in files])
                stale = set(partitions.matching(current, fixed) if is_static else ()) - written
                kept = {name: one for name, one in current.partitions.items() if name not in stale}
                kept = ({only: only} if only else {}) | kept | places
                databases.put(replace(current, partitions=kept, statistics=None))
            for folder in replaced.difference(places.values()):
                clear_partition(names, current, folder)
            upkeep.make(place_of(current, kept[only] if only else ""))

    write_files(table, rows, existing, publish, lookup)
    caching.files_changed(lookup.session, table.location)


def _write_to_store(
    store: stores.Store, table: Table, destination: Destination, rows: Relation, lookup: Lookup
) -> None:
    if destination.if_not_exists:
        raise unsupported(f"INSERT ... IF NOT EXISTS for the format {table.format}")
    place = {"path": table.location} if table.location else {}
    options = {**table.options, **destination.options, **place}
    tests = [destination.where] if destination.where else []
    if destination.where or not overwrites_dynamically(lookup.session, as_options(options)):
        kinds = {one.name.lower(): one.dataType for one in table.partition_columns}
        tests += [
            syntax.Call("<=>", (syntax.Name((key,)), syntax.Cast(value, kinds[key.lower()])))
            for key, value in destination.partition
            if value
        ]
    where = reduce(Column.__and__, map(Column, tests)) if tests else None
    writing = stores.Writing("overwrite" if destination.overwrite else "append", (), where)
    # A store that makes its table anew must not take these rows' lack of nulls for a rule.
    rows = rows.then(rows.plan, [one.changed(nullable=True) for one in rows.fields])
    with lookup.bindings.in_force():
        store.save(lookup.session._frame(rows), options, writing)
    if view := lookup.names.temporary(destination.name):
        caching.hand_over(lookup.session, lookup.relation(view), lookup.relation(view))


def _write_to_view(
    view: TemporaryView, table: Table, destination: Destination, rows: Relation, lookup: Lookup
) -> None:
    existing = Existing.KEEP
    if destination.overwrite:
        if table.layout.partition_by:
            raise unsupported("INSERT OVERWRITE of a temporary view that has partitions")
        check_replaceable(lookup.names, table.location)
        existing = Existing.REPLACE
    write_files(table, rows, existing, StagedTable.publish, lookup)
    caching.refresh(lookup.session, lookup.relation(view))


def _overwrite_directory(storage: commands.Storage, rows: Relation, lookup: Lookup) -> None:
    options = as_options(storage.options)
    if not (path := storage.location or options.get("path")):
        raise AnalysisException("INSERT OVERWRITE DIRECTORY needs a path.")
    with file_errors():
        location = resolve(path)
    check_replaceable(lookup.names, location)
    folder = Table(
        name=lookup.names.qualified([location]),
        schema=rows.schema,
        format=settled_format(lookup.session, storage.format),
        location=location,
        is_managed=False,
        options=storage.options,
    )
    write_files(folder, rows, Existing.REPLACE, StagedTable.publish, lookup)
    caching.files_changed(lookup.session, location)


def _with_defaults(query: queries.Query, columns: Sequence[T.StructField]) -> queries.Query:
    """The query with each column's default where it says DEFAULT."""

    def filled(items: Sequence[syntax.Node]) -> tuple[syntax.Node, ...]:
        result = list(items)
        for at, (item, column) in enumerate(zip(items, columns)):
            if isinstance(item, syntax.Star):
                break
            if isinstance(item, syntax.Name) and list(map(str.lower, item.parts)) == ["default"]:
                result[at] = default_of(column)
        return tuple(result)

    match query:
        case queries.Values(rows):
            return replace(query, rows=tuple(map(filled, rows)))
        case queries.Select(items):
            return replace(query, items=filled(items))
        case queries.With() | queries.Aliased() | queries.Arranged():
            return replace(query, query=_with_defaults(query.query, columns))
    return query
