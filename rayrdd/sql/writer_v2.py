"""`df.writeTo`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from rayrdd.sql.column import ColumnOrName, as_column
from rayrdd.sql.conf import as_text
from rayrdd.sql.warehouse import creating, inserting
from rayrdd.sql.warehouse.names import name_parts
from rayrdd_dataframe import syntax
from rayrdd_dataframe.commands import Destination, Storage
from rayrdd_dataframe.errors import unsupported

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


class DataFrameWriterV2:
    """Writes a DataFrame to a table of the catalog, matching columns by name."""

    def __init__(self, df: "DataFrame", table: str) -> None:
        self._df = df
        self._name = name_parts(table)
        self._storage = Storage()

    def using(self, provider: str) -> Self:
        """Name the format of a new table."""
        return self._with(format=provider)

    def option(self, key: str, value: object) -> Self:
        """Set one option."""
        return self.options(**{key: value})

    def options(self, /, **options: object) -> Self:
        """Set several options."""
        given = {key: as_text(value) for key, value in options.items() if value is not None}
        return self._with(options={**self._storage.options, **given})

    def tableProperty(self, property: str, value: str) -> Self:
        """Give a new table a property."""
        if property == "location":
            return self._with(location=value)
        return self._with(properties={**self._storage.properties, property: value})

    def partitionedBy(self, col: ColumnOrName, *cols: ColumnOrName) -> Self:
        """Give a new table a folder for each value of these columns."""
        names = tuple(map(_plain_name, (col, *cols)))
        return self._with(layout=replace(self._storage.layout, partition_by=names))

    def clusterBy(self, col: str, *cols: str) -> Self:
        """Record a new table's clustering columns."""
        return self._with(layout=replace(self._storage.layout, cluster_by=(col, *cols)))

    def create(self) -> None:
        """Make the table, which must not exist."""
        self._save("error")

    def replace(self) -> None:
        """Make the table anew. It must exist."""
        self._df.sparkSession._names.entry(self._name)
        self._save("replace")

    def createOrReplace(self) -> None:
        """Make the table, in place of any that exists."""
        self._save("replace")

    def append(self) -> None:
        """Add the rows to the table."""
        self._insert(None)

    def overwrite(self, condition: ColumnOrName) -> None:
        """Replace the rows that meet the condition, which is `lit(True)` unless in Delta."""
        node = as_column(condition)._node
        is_total = isinstance(node, syntax.Constant) and node.value is True
        self._insert("static", None if is_total else node)

    def overwritePartitions(self) -> None:
        """Replace the partitions that the DataFrame has rows for."""
        self._insert("dynamic")

    def _with(self, **changes: Any) -> Self:
        self._storage = replace(self._storage, **changes)
        return self

    def _save(self, mode: str) -> None:
        with self._df.sparkSession._looking_up() as lookup:
            creating.save(self._name, self._storage, self._df._relation, mode, lookup)

    def _insert(self, overwrite: str | None, where: syntax.Node | None = None) -> None:
        options = {**self._storage.options, "partitionOverwriteMode": overwrite or "static"}
        destination = Destination(
            self._name, bool(overwrite), by_name=True, options=options, where=where
        )
        with self._df.sparkSession._looking_up() as lookup:
            inserting.insert(destination, self._df._relation, lookup)


def _plain_name(column: ColumnOrName) -> str:
    match as_column(column)._node:
        case syntax.Name((name,)) | syntax.Bound(name):
            return name
    raise unsupported("partitioning by anything but a plain column")
