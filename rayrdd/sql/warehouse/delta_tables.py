"""Delta tables as entries. The catalog keeps only their place: the rest is in their logs.

Here and elsewhere in the warehouse, Delta's own modules are imported only once a table needs them.
"""

from dataclasses import replace
from typing import TypeGuard, TypeVar

from rayrdd.sql.warehouse.entries import Name, Table
from rayrdd_dataframe import types as T
from rayrdd_dataframe.commands import DELTA, Layout, Parts

_Entry = TypeVar("_Entry")


def is_delta(entry: object) -> TypeGuard[Table]:
    return isinstance(entry, Table) and entry.format == DELTA


def at_path(parts: Parts) -> Table | None:
    """The table that a name such as delta.`/data/orders` means. It may not exist yet."""
    if len(parts) != 2 or parts[0].lower() != DELTA or "/" not in parts[1]:
        return None
    from rayrdd.sql.stores.delta.places import location

    path = location(parts[1])
    return Table(
        name=Name(DELTA, path), schema=T.StructType(), format=DELTA, location=path, is_managed=False
    )


def exists(table: Table) -> bool:
    from rayrdd.sql.stores.delta.snapshot import is_table

    return is_table(table.location)


def as_logged(entry: _Entry) -> _Entry | Table:
    """A Delta table with its present columns and properties. Any other entry as it is."""
    if not is_delta(entry):
        return entry
    from rayrdd.sql.stores.delta.snapshot import Snapshot

    now = Snapshot(entry.location)
    layout = Layout(tuple(now.partition_by))
    return replace(entry, schema=now.schema, layout=layout, properties=now.properties)
