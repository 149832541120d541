"""A DataFrame's rows as a vector, so that reading a field builds no `Row`."""

import operator
from typing import Any

from rayrdd.core.lowering import NotLowered
from rayrdd.core.lowering.operations import kernel
from rayrdd_dataframe.row import Row, named_rows
from rayrdd_storage.decoding import collector_paused
from rayrdd_storage.vectors import Array, Vector


class Rows(Vector):
    """`Row`s that all have these `names`, as a vector for each of at least one field."""

    is_plain = False

    def __init__(self, names: list[str], *fields: Vector) -> None:
        self.names = names
        self.fields = self.parts = fields
        self.nbytes = sum(field.nbytes for field in fields)

    def attribute(self, name: str) -> Vector:
        if hasattr(Row, name):  # `row.count` is the tuple's method, whatever the fields are called.
            raise NotLowered
        return _field(self, name)

    def __len__(self) -> int:
        return len(self.fields[0])

    def take(self, rows: Array) -> "Rows":
        return Rows(self.names, *(field.take(rows) for field in self.fields))

    def tolist(self) -> list[Any]:
        with collector_paused():
            return named_rows(self.names, zip(*self.fields))

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.names, *self.fields)


@kernel(operator.getitem, Rows, (int, str))
def _field(rows: Rows, key: int | str) -> Vector:
    return rows.fields[rows.names.index(key) if isinstance(key, str) else key]
