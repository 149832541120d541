"""Parquet files: what their footers say, and writing them."""

from functools import cached_property
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from rayrdd_storage.errors import UNREACHABLE, FormatError
from rayrdd_storage.filesystems import is_local, open_file

# Readers share a file by row groups, so they should not be too large to go round.
_ROW_GROUP_ROWS = 1 << 18
_SAMPLED_ROWS = 16_384
_WRITE_BATCH_ROWS = 8192
_MAX_CODE_BITS = 12


class Footer:
    """One file's schema, row groups and statistics."""

    def __init__(self, path: str) -> None:
        try:
            with _native_file(path, "rb") as file:
                self._metadata = pq.read_metadata(file)
        except (pa.ArrowInvalid, OSError) as error:
            if isinstance(error, UNREACHABLE):
                raise
            raise FormatError(f"{path} is not a whole Parquet file: {error}") from None
        self.path = path
        self._ranges: dict[str, list[tuple[Any, Any]]] = {}
        self.rows: int = self._metadata.num_rows
        self._notes: dict[bytes, bytes] = self._metadata.metadata or {}

    def is_like(self, other: "Footer") -> bool:
        """Whether both have the same columns and properties."""
        return self._notes == other._notes and self._metadata.schema.equals(other._metadata.schema)

    @cached_property
    def properties(self) -> dict[str, bytes]:
        return {name.decode(errors="replace"): value for name, value in self._notes.items()}

    @cached_property
    def schema(self) -> pa.Schema:
        return self._metadata.schema.to_arrow_schema()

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

    def group_ranges(self, name: str) -> list[tuple[Any, Any]]:
        """The least and greatest value of a flat column, in the row groups that record them."""
        if name not in self._ranges and (index := self._leaf_numbers.get(name)) is not None:
            recorded = [group.column(index).statistics for group in self._groups]
            try:
                ranges = [(one.min, one.max) for one in recorded if one and one.has_min_max]
            except (OverflowError, ValueError):  # A date that Python cannot hold.
                ranges = []
            self._ranges[name] = ranges
        return self._ranges.get(name, [])

    def distinct_values(self, name: str) -> float | None:
        """A guess for a flat column with a small dictionary, from the bits that a row takes."""
        if (index := self._leaf_numbers.get(name)) is None or not self.rows:
            return None
        chunk = max(self._groups[:2], key=lambda group: group.num_rows).column(index)
        bits = 8 * chunk.total_uncompressed_size / max(chunk.num_values, 1)
        # With less than a bit, the values come in long runs, which hide how many there are.
        is_coded = chunk.has_dictionary_page and 0.9 <= bits <= _MAX_CODE_BITS
        return max(2, 0.75 * 2**bits) if is_coded else None

    @cached_property
    def _leaf_numbers(self) -> dict[str, int]:
        return {leaf.path: index for index, leaf in enumerate(self.leaves)}

    @cached_property
    def _groups(self) -> list[Any]:
        return [self._metadata.row_group(index) for index in range(self._metadata.num_row_groups)]


def enclosing(ranges: list[tuple[Any, Any]]) -> tuple[Any, Any] | None:
    return (min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else None


class ParquetSink:
    """A Parquet file that is being written."""

    def __init__(
        self, path: str, schema: pa.Schema, codec: str, properties: dict[str, str], as_int96: bool
    ) -> None:
        self._file = _native_file(path, "wb")
        self._schema, self._properties = schema, properties
        self._options = {"compression": codec, "use_deprecated_int96_timestamps": as_int96}
        self._writer: Any = None

    def write(self, table: pa.Table) -> None:
        self._started(table).write_table(table, row_group_size=_ROW_GROUP_ROWS)

    def close(self) -> None:
        with self._file:
            self._started(self._schema.empty_table()).close()

    def _started(self, first: pa.Table) -> Any:
        if self._writer is None:
            self._writer = pq.ParquetWriter(
                self._file,
                self._schema,
                use_dictionary=_repetitive(first),
                store_schema=False,
                store_decimal_as_integer=True,
                write_batch_size=_WRITE_BATCH_ROWS,
                **self._options,
            )
            self._writer.add_key_value_metadata(self._properties)
        return self._writer


def _repetitive(table: pa.Table) -> list[str] | bool:
    """The columns that a dictionary pays for. Building one in vain is most of a write's time."""
    if table.num_rows < _SAMPLED_ROWS or any(map(pa.types.is_nested, table.schema.types)):
        return True
    sample = table.slice(0, _SAMPLED_ROWS)
    return [
        name
        for name, column in zip(sample.column_names, sample.columns)
        if len(column.unique()) <= _SAMPLED_ROWS // 3
    ]


def _native_file(path: str, mode: Literal["rb", "wb"]) -> Any:
    return pa.OSFile(path, mode) if is_local(path) else open_file(path, mode)
