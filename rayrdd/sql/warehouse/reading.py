"""A table's files as rows."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pyarrow as pa

from rayrdd.errors import AnalysisException
from rayrdd.sql.io import text_values
from rayrdd.sql.io.choosing import file_filter
from rayrdd.sql.io.formats import as_options, open_source
from rayrdd.sql.io.listing import Listing, file_errors
from rayrdd.sql.io.scans import ChangingScan
from rayrdd.sql.warehouse.entries import Table
from rayrdd.sql.warehouse.names import Names, not_found
from rayrdd_dataframe import logic, syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import operators
from rayrdd_dataframe.analyzer.char_columns import as_queried, padded, without_lengths
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.analyzer.resolver import Context, Resolver, Selected
from rayrdd_dataframe.analyzer.sql import one_row
from rayrdd_dataframe.commands import DEFAULT, DELTA
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.parser import parse_expression
from rayrdd_dataframe.sources import Source
from rayrdd_storage import upkeep
from rayrdd_storage.folders import list_table, partition_labels
from rayrdd_storage.paths import File, joined


def queried(schema: T.StructType) -> T.StructType:
    return T.StructType(map(as_queried, schema))


def default_of(column: T.StructField, text: str | None = None) -> syntax.Node:
    """The column's default, or the one that `text` spells, in the column's type."""
    text = text or column.metadata.get(DEFAULT)
    value = parse_expression(text) if text else syntax.Constant(None)
    return syntax.Cast(value, without_lengths(column.dataType))


def relation_of(names: Names, table: Table, context: Context, given: Mapping[str, str]) -> Relation:
    """`given` are one reader's options, which come before the table's own."""
    if table.format == DELTA:
        return names.session.read.options(**given).load(table.location, DELTA)._relation
    schema = T.StructType([*queried(table.schema), *_backfill_flags(table)])
    scan = ChangingScan(
        schema,
        partial(_open, names, table, given),
        [table.location],
        table.name,
        format=table.format,
    )
    relation = scan.relation(schema)
    flags = dict(zip(table.backfills, relation.attributes[len(table.schema) :]))
    items = []
    for column, field in zip(table.schema, relation.fields):
        value: Expr = field.attribute
        if column.name in flags:
            default = default_of(column, table.backfills[column.name].default)
            filler = Resolver(one_row(), context).resolve(default)
            value = logic.coalesce(value, logic.case([(flags[column.name], filler)]))
        if isinstance(column.dataType, T.CharType):  # Another program may have written the files.
            value = padded(value, column.dataType.length)
        passed = field if value is field.attribute else None
        items.append(Selected(value, (column.name,), passed, field.metadata))
    if all(item.passed for item in items):
        return relation
    return operators.selected(relation, items).qualified()


def read_options(table: Table, given: Mapping[str, str]) -> dict[str, str]:
    options = {**table.options, **given}
    if table.is_managed and as_options(options).get("sep", "delimiter") is None:
        options["sep"] = ","  # We wrote the files, so nothing is in doubt.
    return options


def data_files(table: Table) -> list[tuple[str, File]]:
    """Each file, after the name of its partition."""
    places = table.partitions if table.layout.partition_by else {"": ""}
    options = as_options(table.options)
    options.refuse("modifiedAfter", "modifiedBefore")
    wanted = file_filter(options, "UTC")
    found = []
    with file_errors():
        if table.is_managed and not upkeep.exists(table.location):
            raise FileNotFoundError(
                f"The folder of {table.name}, {table.location}, is gone. Drop the table"
            )
        for name, folder in sorted(places.items()):
            place = joined(table.location, folder)
            try:
                listed = list_table([place], None, options.flag("recursiveFileLookup"), wanted)
            except FileNotFoundError:
                if upkeep.exists(place):
                    raise
                continue
            found += [(name, one.file) for one in listed]
    return found


def _backfill_flags(table: Table) -> list[T.StructField]:
    """For each column that was added with a default: whether the row's file is older than it."""
    return [T.StructField(f"before {name} was added", T.BooleanType()) for name in table.backfills]


def _open(names: Names, table: Table, given: Mapping[str, str]) -> Source:
    """The rows that the table has now, in the columns that it had as `table`."""
    with names.store.locked(shared=True):
        current = names.store.read().entry(table.name)
        if not isinstance(current, Table):
            raise not_found(table.name)
        current = replace(current, options=read_options(current, given))
        files = data_files(current)
    kinds = {one.name: one.dataType for one in current.schema}
    if current.layout.partition_by != table.layout.partition_by or any(
        kinds.get(one.name) != one.dataType for one in table.schema
    ):
        raise AnalysisException(
            f"{table.name} has other columns than when this DataFrame was made. Read it again."
        )
    zone = names.session._settings.time_zone
    keys = queried(table.partition_columns)
    labels = [partition_labels(name) for name, _ in files]
    values = [
        text_values.parse(pa.array([one[at] for one in labels], pa.string()), key.dataType, zone)
        for at, key in enumerate(keys)
    ]
    for name in table.backfills:
        older = set(current.backfills[name].files if name in current.backfills else ())
        is_older = [os.path.basename(file.path) in older for _, file in files]
        values.append(pa.array(is_older, pa.bool_()))
    listing = Listing(
        [file for _, file in files],
        T.StructType([*keys, *_backfill_flags(table)]),
        pa.table(values, names=[f"c{at}" for at in range(len(values))]),
    )
    options, stored = as_options(current.options), queried(table.data_columns)
    with file_errors():
        return open_source(names.session, current.format, listing, options, stored)
