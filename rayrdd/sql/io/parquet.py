"""Parquet files as a source that the kernel reads by itself."""

import glob
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from rayrdd.errors import SparkRuntimeException
from rayrdd.sql.io import parquet_types
from rayrdd.sql.io.files import FileSource, nothing_to_infer_from
from rayrdd.sql.io.listing import Listing, file_errors, position
from rayrdd.sql.io.parquet_types import Mismatch, Stored
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.kernel.rendering import literal, quote
from rayrdd_dataframe.sources import KernelSource
from rayrdd_storage.parquet import Footer, enclosing

# Estimates look at no more footers than this, spread over the files.
_SAMPLED_FILES = 16
# A stored column of such a name hides the one that DuckDB would supply.
_VIRTUAL_COLUMNS = {"file_row_number", "file_index"}


class _Piece(NamedTuple):
    file: int
    #: None for the whole file.
    rows: range | None


class _Footers:
    """Each file's footer, read once and only when it is needed."""

    def __init__(self) -> None:
        self._footers: dict[str, Footer] = {}
        self._columns: dict[str, Stored] = {}
        self.ranges: dict[tuple[str, str], tuple[Any, Any] | None] = {}

    def __getitem__(self, path: str) -> Footer:
        if path not in self._footers:
            with file_errors():
                self._footers[path] = Footer(path)
        return self._footers[path]

    def columns(self, path: str) -> Stored:
        if path not in self._columns:
            self._columns[path] = parquet_types.stored_columns(self[path])
        return self._columns[path]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Footers, ()


class ParquetSource(FileSource, KernelSource):
    def __init__(
        self, listing: Listing, given: T.StructType | None, merge: bool, cores: int
    ) -> None:
        listing = listing.only([index for index, file in enumerate(listing.files) if file.size])
        self._footers = _Footers()
        stored = self._infer(listing, merge) if given is None else given
        super().__init__("parquet", listing, listing.full_schema(stored, given is not None), cores)

    @property
    def rows(self) -> float:
        sample, scale = self._sample()
        return scale * sum(footer.rows for footer in sample)

    @property
    def size(self) -> float:
        sample, scale = self._sample()
        return scale * sum(footer.uncompressed_size for footer in sample)

    def value_range(self, column: int) -> tuple[Any, Any] | None:
        field = self.schema[column]
        if not isinstance(field.dataType, T.NumericType | T.DateType):
            return None
        if column in self._partition_columns:
            values = self._listing.values[self._partition_columns.index(column)].drop_null()
            return enclosing([(value, value) for value in values.to_pylist()])
        known = self._footers.ranges
        ranges = []
        for footer in self._sample()[0]:
            if (key := (footer.path, field.name)) not in known:
                known[key] = footer.value_range(field.name)
            if found := known[key]:
                ranges.append(found)
        try:
            return enclosing(ranges)
        except TypeError:  # The files disagree on the type, which reading them will report.
            return None

    def select(self, columns: Sequence[int], part: int, parts: int) -> str:
        runs = itertools.groupby(self._share(part, parts), self._scan_key)
        scans = [self._scan(columns, list(pieces)) for _, pieces in runs]
        if not scans:
            nulls = [literal(None, self.schema[column].dataType) for column in columns]
            return f"SELECT {_select_list(nulls)} WHERE false"
        return " UNION ALL ".join(scans)

    def _infer(self, listing: Listing, merge: bool) -> T.StructType:
        if not listing.files:
            raise nothing_to_infer_from("Parquet")
        first, *others = (file.path for file in listing.files)
        schema = parquet_types.spark_schema(self._footers[first])
        for path in others if merge else ():
            other = parquet_types.spark_schema(self._footers[path])
            schema = parquet_types.merged(schema, other, path)
        return schema

    def _sample(self) -> tuple[list[Footer], float]:
        """Some footers, and how many times more data all the files hold."""
        files = self._listing.files
        if not files:
            return [], 0.0
        chosen = files[:: -(-len(files) // _SAMPLED_FILES)]
        scale = sum(file.size for file in files) / sum(file.size for file in chosen)
        return [self._footers[file.path] for file in chosen], scale

    def _share(self, part: int, parts: int) -> Iterator[_Piece]:
        """The row groups whose middle row falls in this share of all rows."""
        footers = [self._footers[file.path] for file in self._listing.files]
        total, before = sum(footer.rows for footer in footers), 0
        for index, footer in enumerate(footers):
            divisible = parts > 1 and not _hides_virtual_columns(footer)
            edges = [0, *itertools.accumulate(footer.group_rows if divisible else [footer.rows])]
            owned = [
                (start, stop)
                for start, stop in itertools.pairwise(edges)
                if start < stop and (before + (start + stop) // 2) * parts // total == part
            ]
            if owned:
                rows = range(owned[0][0], owned[-1][1])
                yield _Piece(index, None if len(rows) == footer.rows else rows)
            before += footer.rows

    def _scan_key(self, piece: _Piece) -> object:
        """Equal for files that one call may read: DuckDB casts them all to the first's types."""
        path = self._listing.files[piece.file].path
        if piece.rows or _hides_virtual_columns(self._footers[path]):
            return piece
        return self._footers.columns(path)

    def _scan(self, columns: Sequence[int], pieces: list[_Piece]) -> str:
        paths = [self._listing.files[piece.file].path for piece in pieces]
        stored = self._footers.columns(paths[0])
        values = [
            self._folder_value(column, pieces)
            if column in self._partition_columns
            else _stored_value(self.schema[column], stored, paths[0])
            for column in columns
        ]
        arguments = f"[{', '.join(quote(glob.escape(path)) for path in paths)}]"
        arguments += ", hive_partitioning=false"
        if any(_has_floats(self.schema[column].dataType) for column in columns):
            arguments += ", can_have_nan=true"
        # By position, since DuckDB renames columns that are empty or differ only in case.
        names = ", ".join(f"s{index}" for index in range(len(stored.parts)))
        sql = f"SELECT {_select_list(values)} FROM read_parquet({arguments}) AS stored({names})"
        if rows := pieces[0].rows:
            sql += f" WHERE file_row_number >= {rows.start} AND file_row_number < {rows.stop}"
        return sql

    def _folder_value(self, column: int, pieces: list[_Piece]) -> str:
        kind = self.schema[column].dataType
        by_file = self._listing.values[self._partition_columns.index(column)]
        values = by_file.take(pa.array([piece.file for piece in pieces])).to_pylist()
        literals = [literal(value, kind) for value in values]
        if len(set(literals)) == 1:
            return literals[0]
        return f"[{', '.join(literals)}][file_index::BIGINT + 1]"


def _stored_value(field: T.StructField, stored: Stored, path: str) -> str:
    assert isinstance(stored.kind, T.StructType)
    index = position(stored.kind, field.name)
    if index is None:
        return f"NULL::{duckdb_type(field.dataType)}"
    try:
        return stored.parts[index].read_as(field.dataType, f"s{index}")
    except Mismatch as mismatch:
        raise SparkRuntimeException(
            f"The column `{field.name}` of {path} cannot be read: it would take {mismatch}. Set "
            "the option mergeSchema, or give a schema whose types hold every file's values.",
            "FAILED_READ_FILE.PARQUET_COLUMN_DATA_TYPE_MISMATCH",
        ) from None


def _select_list(values: Sequence[str]) -> str:
    return ", ".join(f"{value} AS r{index}" for index, value in enumerate(values or ["true"]))


def _hides_virtual_columns(footer: Footer) -> bool:
    return any(name.lower() in _VIRTUAL_COLUMNS for name in footer.schema.names)


def _has_floats(kind: T.DataType) -> bool:
    if isinstance(kind, T.StructType):
        return any(_has_floats(field.dataType) for field in kind)
    return isinstance(kind, T.FloatType | T.DoubleType)
