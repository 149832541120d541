"""A table's partitions: naming them, and the statements that add, move and remove them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from rayrdd.errors import AnalysisException
from rayrdd.sql.io import text_values
from rayrdd.sql.io.listing import file_errors, position
from rayrdd.sql.warehouse import caching
from rayrdd.sql.warehouse.databases import located
from rayrdd.sql.warehouse.dispatch import carry_out
from rayrdd.sql.warehouse.entries import Table
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import latest
from rayrdd.sql.warehouse.ownership import clear_partition, is_inside, lodgers, place_of
from rayrdd.sql.warehouse.reading import queried
from rayrdd_dataframe import commands, settings, syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.assignment import Assignment
from rayrdd_dataframe.analyzer.char_columns import without_lengths
from rayrdd_dataframe.expressions import Expr
from rayrdd_dataframe.functions import options
from rayrdd_dataframe.functions.casts import cast
from rayrdd_storage import upkeep
from rayrdd_storage.folders import folder_name, partition_labels


def constants(table: Table, spec: commands.PartitionSpec, lookup: Lookup) -> dict[str, Expr]:
    """The value of each column that the clause gives one, by the column's own name."""
    keys, values = table.partition_columns, {}
    for name, node in spec:
        if (at := position(keys, name)) is None:
            raise AnalysisException(
                f"`{name}` is no partition column of {table.name}.", "PARTITIONS_NOT_FOUND"
            )
        if node is not None:
            values[keys[at].name] = _constant(node, keys[at], lookup)
    return values


def steps(values: Mapping[str, Expr]) -> dict[str, str]:
    """The folder's name for each of these values."""
    texts = {name: options.value_of(cast(one, T.StringType())) for name, one in values.items()}
    return {name: folder_name(name, text or None) for name, text in texts.items()}


def matching(table: Table, wanted: Mapping[str, str]) -> list[str]:
    """The partitions that have these `steps`."""
    return sorted(name for name in table.partitions if {*wanted.values()} <= {*name.split("/")})


def folders(table: Table, wanted: Mapping[str, str]) -> set[str]:
    """The folders of the `matching` partitions, and those that would match once they were added.

    An external table keeps the files of a dropped partition, and other programs add their own.
    """
    known = set(table.partitions.values())
    unlisted = {name: one for name, one in discovered(table).items() if one not in known}
    both = table, replace(table, partitions=unlisted)
    return {one.partitions[name] for one in both for name in matching(one, wanted)}


def whole_name(table: Table, given: Mapping[str, str]) -> str | None:
    keys = table.layout.partition_by
    return "/".join(given[key] for key in keys) if keys and len(given) == len(keys) else None


def named(table: Table, spec: commands.PartitionSpec, lookup: Lookup) -> str:
    """The one partition that a clause with a value for every partition column means."""
    if name := whole_name(table, steps(constants(table, spec, lookup))):
        return name
    raise AnalysisException(
        f"Give a value for each partition column: {', '.join(table.layout.partition_by)}."
    )


def missing(table: Table, name: str) -> AnalysisException:
    return AnalysisException(f"{table.name} has no partition {name}.", "PARTITIONS_NOT_FOUND")


def discovered(table: Table) -> dict[str, str]:
    """The partitions whose folders are under the table's."""
    found = [""]
    for key in table.partition_columns:
        prefix = folder_name(key.name, "").lower()
        found = [
            os.path.join(folder, step)
            for folder in found
            for step in upkeep.subfolders(place_of(table, folder))
            if step.lower().startswith(prefix)
        ]
    # Another program may spell a value otherwise, as in `month=05`.
    labels, zone = [partition_labels(one) for one in found], settings.current().time_zone
    spelled = []
    for at, key in enumerate(queried(table.partition_columns)):
        texts = pa.array([one[at] for one in labels], pa.string())
        values = text_values.parse(texts, key.dataType, zone)
        if (lost := text_values.first_lost(texts, values)) is not None:
            raise AnalysisException(
                f"The folder {place_of(table, found[lost])} holds no {T.sql_name(key.dataType)}.",
                "INVALID_PARTITION_VALUE",
            )
        shown = text_values.as_text(values, key.dataType, zone).to_pylist()
        spelled.append([folder_name(key.name, text) for text in shown])
    partitions: dict[str, str] = {}
    for name, folder in zip(map("/".join, zip(*spelled)), found):
        if partitions.setdefault(name, folder) != folder:
            raise AnalysisException(f"The folders {partitions[name]} and {folder} mean the same.")
    return partitions


def _constant(node: syntax.Node, key: T.StructField, lookup: Lookup) -> Expr:
    value = cast(lookup.expression(node), without_lengths(key.dataType))
    if not options.is_constant(value):
        raise AnalysisException(f"The partition value of `{key.name}` must be a constant.")
    return Assignment(key.name).of(value, key.dataType)


def _partitioned(parts: commands.Parts, lookup: Lookup) -> Table:
    table = lookup.names.table(parts)
    if not table.layout.partition_by:
        raise AnalysisException(f"{table.name} has no partitions.", "NOT_A_PARTITIONED_TABLE")
    return table


@contextmanager
def _changing(table: Table, lookup: Lookup) -> Iterator[dict[str, str]]:
    with file_errors(), lookup.names.store.changing() as databases:
        current = latest(databases, table)
        partitions = dict(current.partitions)
        yield partitions
        databases.put(replace(current, partitions=partitions, statistics=None))
    caching.files_changed(lookup.session, table.location)


def _folder(table: Table, location: str) -> str:
    path = located(location, table.location)
    is_own = path.startswith(os.path.join(table.location, ""))
    return os.path.relpath(path, table.location) if is_own else path


def _refuse_existing(table: Table, name: str) -> AnalysisException:
    return AnalysisException(f"{table.name} has {name} already.", "PARTITIONS_ALREADY_EXIST")


@carry_out.register
def _add(command: commands.AddPartitions, lookup: Lookup) -> None:
    table = _partitioned(command.name, lookup)
    added = [(named(table, spec, lookup), location) for spec, location in command.partitions]
    with _changing(table, lookup) as partitions:
        for name, location in added:
            if name in partitions and not command.if_not_exists:
                raise _refuse_existing(table, name)
            partitions.setdefault(name, _folder(table, location) if location else name)
        for name, _ in added:
            if is_inside(partitions[name]):
                upkeep.make(place_of(table, partitions[name]))


@carry_out.register
def _drop(command: commands.DropPartitions, lookup: Lookup) -> None:
    table = _partitioned(command.name, lookup)
    wanted = [steps(constants(table, spec, lookup)) for spec in command.partitions]
    if any(len(given) < len(spec) for given, spec in zip(wanted, command.partitions)):
        raise AnalysisException("Give a value for each column of the partitions to drop.")
    with lookup.names.store.locked():
        with _changing(table, lookup) as partitions:
            table = replace(table, partitions=dict(partitions))
            dropped = []
            for given in wanted:
                if not (found := matching(table, given)) and not command.if_exists:
                    raise missing(table, "/".join(given.values()))
                dropped += [partitions.pop(name) for name in found if name in partitions]
        for folder in dropped if table.is_managed else ():
            if folder not in partitions.values():
                clear_partition(lookup.names, table, folder)


@carry_out.register
def _rename(command: commands.RenamePartition, lookup: Lookup) -> None:
    table = _partitioned(command.name, lookup)
    old, new = named(table, command.old, lookup), named(table, command.new, lookup)
    with _changing(table, lookup) as partitions:
        if old not in partitions:
            raise missing(table, old)
        if new in partitions:
            raise _refuse_existing(table, new)
        folder = partitions[new] = partitions.pop(old)
        # In an external table too: left where it is, a later insert into `old` would join it.
        if is_inside(folder) and upkeep.exists(place_of(table, folder)):
            upkeep.move(place_of(table, folder), place_of(table, new))
        if is_inside(folder):
            partitions[new] = new


@carry_out.register
def _move(command: commands.MovePartition, lookup: Lookup) -> None:
    table = _partitioned(command.name, lookup)
    name = named(table, command.partition, lookup)
    with _changing(table, lookup) as partitions:
        if name not in partitions:
            raise missing(table, name)
        partitions[name] = _folder(table, command.location)


@carry_out.register
def _repair(command: commands.Repair, lookup: Lookup) -> None:
    table = _partitioned(command.name, lookup)
    with _changing(table, lookup) as partitions:
        for name, folder in list(partitions.items()) if command.drops else ():
            if not upkeep.exists(place_of(table, folder)):
                del partitions[name]
        known = set(partitions.values())
        for name, folder in discovered(table).items() if command.adds else ():
            if folder not in known:
                partitions.setdefault(name, folder)


@carry_out.register
def _truncate(command: commands.Truncate, lookup: Lookup) -> None:
    table = (
        _partitioned(command.name, lookup)
        if command.partition
        else lookup.names.table(command.name)
    )
    if not table.is_managed:
        raise AnalysisException(
            f"{table.name} does not own its files.", "CANNOT_TRUNCATE_EXTERNAL_TABLE"
        )
    given = steps(constants(table, command.partition, lookup))
    with _changing(table, lookup) as partitions:
        table = replace(table, partitions=dict(partitions))
        emptied: Sequence[str] = matching(table, given)
        if not emptied and (name := whole_name(table, given)):
            raise missing(table, name)
        for name in emptied:
            clear_partition(lookup.names, table, partitions[name])
            partitions[name] = name
        if not table.layout.partition_by:
            upkeep.remove(table.location, lodgers(lookup.names, table.location, table))
        for folder in ["", *emptied]:
            upkeep.make(place_of(table, folder))
