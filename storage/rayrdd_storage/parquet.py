"""Parquet files: what their footers say, and writing them."""

from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from rayrdd_storage.errors import FormatError

# Readers share a file by row groups, so they should not be too large to go round.
_ROW_GROUP_ROWS = 1 << 18


class Footer:
    """One file's schema, row groups and statistics."""

    def __init__(self, path: str) -> None:
        try:
            with pa.OSFile(path) as file:
                self._metadata = pq.read_metadata(file)
        except (pa.ArrowInvalid, OSError) as error:
            if isinstance(error, FileNotFoundError | PermissionError):
                raise
            raise FormatError(f"{path} is not a whole Parquet file: {error}") from None
        self.path = path
        self.rows: int = self._metadata.num_rows
        self.properties: dict[bytes, bytes] = self._metadata.metadata or {}
        self.schema: pa.Schema = self._metadata.schema.to_arrow_schema()

    @cached_property
    def leaves(self) -> list[Any]:
        """The columns as they are stored, depth first."""
        stored = self._metadata.schema
        return [stored.column(index) for index in range(len(stored))]

    @cached_property
    def group_rows(self) -> list[int]:
        return [group.num_rows for group in self._groups]

    @cached_property
    def uncompressed_size(self) -> int:
        return sum(group.total_byte_size for group in self._groups)

    def value_range(self, name: str) -> tuple[Any, Any] | None:
        """The least and greatest value of a flat column, if the writer recorded them."""
        index = next((i for i, leaf in enumerate(self.leaves) if leaf.path == name), None)
        if index is None:
            return None
        recorded = [group.column(index).statistics for group in self._groups]
        try:
            ranges = [(one.min, one.max) for one in recorded if one and one.has_min_max]
        except (OverflowError, ValueError):  # A date that Python cannot hold.
            return None
        return enclosing(ranges)

    @cached_property
    def _groups(self) -> list[Any]:
        return [self._metadata.row_group(index) for index in range(self._metadata.num_row_groups)]


def enclosing(ranges: list[tuple[Any, Any]]) -> tuple[Any, Any] | None:
    return (min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else None


class ParquetSink:
    """A Parquet file that is being written."""

    def __init__(
        self, path: str, schema: pa.Schema, codec: str, properties: dict[bytes, bytes]
    ) -> None:
        self._file = pa.OSFile(path, "wb")
        self._writer = pq.ParquetWriter(
            self._file, schema, compression=codec, store_schema=False, store_decimal_as_integer=True
        )
        self._writer.add_key_value_metadata(properties)

    def write(self, table: pa.Table) -> None:
        self._writer.write_table(table, row_group_size=_ROW_GROUP_ROWS)

    def close(self) -> None:
        with self._file:
            self._writer.close()
