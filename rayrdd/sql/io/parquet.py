"""Parquet files as a source that the kernel reads by itself."""

import datetime
import glob
import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Any, NamedTuple

import pyarrow as pa

from rayrdd.errors import SparkRuntimeException
from rayrdd.sql.io import parquet_types
from rayrdd.sql.io.files import FileSource, nothing_to_infer_from
from rayrdd.sql.io.listing import Listing, file_errors, position
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.parquet_types import Mismatch, Reading, Stored
from rayrdd.sql.io.stored_values import Calendar, calendar_of, rebase_mode
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.kernel.rendering import literal, quote
from rayrdd_dataframe.sources import KernelSource
from rayrdd_storage.filesystems import is_local
from rayrdd_storage.parquet import Footer, enclosing
from rayrdd_storage.paths import File

# Estimates look at no more footers than this, spread over the files.
_SAMPLED_FILES = 16
_FETCHED_AT_ONCE = 16
_RANGE_TYPES: dict[type, type] = {
    T.IntegerType: int,
    T.LongType: int,
    T.DateType: datetime.date,
    T.DecimalType: Decimal,
}
# A stored column of such a name hides the one that DuckDB would supply.
_VIRTUAL_COLUMNS = {"file_row_number", "file_index"}


class _Piece(NamedTuple):
    file: int
    #: None for the whole file.
    rows: range | None


class _Footers:
    """Each file's footer, read once and only when it is needed."""

    def __init__(self, defaults: Reading) -> None:
        self._defaults = defaults
        self._footers: dict[str, Footer] = {}
        self._columns: dict[str, Stored] = {}
        self._latest: tuple[Footer, Stored] | None = None
        self.ranges: dict[tuple[str, str], tuple[Any, Any] | None] = {}

    def __getitem__(self, path: str) -> Footer:
        if path not in self._footers:
            with file_errors():
                self._footers[path] = Footer(path)
        return self._footers[path]

    def of_all(self, files: Sequence[File]) -> list[Footer]:
        """Remote ones are fetched side by side, since each is mostly a wait."""
        remote = [
            one.path for one in files if not (is_local(one.path) or one.path in self._footers)
        ]
        with ThreadPoolExecutor(_FETCHED_AT_ONCE) as pool:
            list(pool.map(self.__getitem__, remote))
        return [self[file.path] for file in files]

    def columns(self, path: str) -> Stored:
        if path not in self._columns:
            footer = self[path]
            # The files of a table are mostly alike, and comparing is far cheaper than translating.
            if not (self._latest and self._latest[0].is_like(footer)):
                notes, (dates, int96, *_) = footer.properties, self._defaults
                reading = self._defaults._replace(
                    calendar=calendar_of(notes, Calendar(*dates)),
                    int96_calendar=calendar_of(notes, Calendar(*int96), "INT96", "3.1.0"),
                )
                self._latest = footer, parquet_types.stored_columns(footer, reading)
            self._columns[path] = self._latest[1]
        return self._columns[path]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Footers, (self._defaults,)


class ParquetSource(FileSource, KernelSource):
    def __init__(
        self, listing: Listing, given: T.StructType | None, options: Options, zone: str, cores: int
    ) -> None:
        listing = listing.only([index for index, file in enumerate(listing.files) if file.size])
        reading = Reading(
            (rebase_mode(options, "datetimeRebaseMode"), zone),
            (rebase_mode(options, "int96RebaseMode"), zone),
            options.flag("session.binaryAsString"),
            options.flag("session.zoneless", True),
        )
        self._footers = _Footers(reading)
        self._dealt: tuple[Listing, list[list[_Piece]]] | None = None
        stored = self._infer(listing, options.flag("mergeSchema")) if given is None else given
        super().__init__("parquet", listing, listing.full_schema(stored, given is not None), cores)
        self._metadata_column = len(self.schema) + 1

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
                known[key] = enclosing(footer.group_ranges(field.name))
            if found := known[key]:
                ranges.append(found)
        try:
            return enclosing(ranges)
        except TypeError:  # The files disagree on the type, which reading them will report.
            return None

    def distinct_values(self, column: int) -> float | None:
        if column in self._partition_columns or not (sample := self._sample()[0]):
            return None
        return sample[0].distinct_values(self.schema[column].name)

    def stored_ranges(self, column: int) -> Sequence[tuple[Any, Any]]:
        field, files = self.schema[column], self._listing.files
        if len(files) > _SAMPLED_FILES or column in self._partition_columns:
            return ()
        footers = self._footers.of_all(files)
        ranges = [one for footer in footers for one in footer.group_ranges(field.name)]
        is_complete = len(ranges) == sum(len(footer.group_rows) for footer in footers)
        kinds = {type(end) for ends in ranges for end in ends}
        return ranges if is_complete and kinds == {_RANGE_TYPES.get(type(field.dataType))} else ()

    def select(self, columns: Sequence[int], part: int, parts: int) -> str:
        runs = itertools.groupby(self._shares(parts)[part], self._scan_key)
        scans = [self._scan(columns, list(pieces)) for _, pieces in runs]
        if not scans:
            nulls = [literal(None, self.schema[column].dataType) for column in columns]
            return f"SELECT {_select_list(nulls)} WHERE false"
        return " UNION ALL ".join(scans)

    def partition_values(self) -> tuple[Sequence[int], Any] | None:
        # `_metadata` holds each row's index, so it cannot rule out a whole file.
        columns = [one for one in self._partition_columns if one != self._metadata_column]
        return (columns, self._listing.values.select(range(len(columns)))) if columns else None

    def _infer(self, listing: Listing, merge: bool) -> T.StructType:
        if not listing.files:
            raise nothing_to_infer_from("Parquet")
        schema, latest = T.StructType(), None
        for footer in self._footers.of_all(listing.files[: None if merge else 1]):
            if (stored := self._footers.columns(footer.path)) is not latest:
                own = parquet_types.spark_schema(footer, stored)
                schema = parquet_types.merged(schema, own, footer.path) if latest else own
                latest = stored
        return schema

    def _sample(self) -> tuple[list[Footer], float]:
        """Some footers, and how many times more data all the files hold."""
        files = self._listing.files
        if not files:
            return [], 0.0
        chosen = files[:: -(-len(files) // _SAMPLED_FILES)]
        scale = sum(file.size for file in files) / sum(file.size for file in chosen)
        return self._footers.of_all(chosen), scale

    def _shares(self, parts: int) -> Sequence[list[_Piece]]:
        """For each share of all rows, the row groups whose middle row falls in it."""
        if self._dealt and self._dealt[0] is self._listing and len(self._dealt[1]) == parts:
            return self._dealt[1]
        footers = self._footers.of_all(self._listing.files)
        total, before = sum(footer.rows for footer in footers), 0
        shares: list[list[_Piece]] = [[] for _ in range(parts)]
        for index, footer in enumerate(footers):
            divisible = parts > 1 and not self._hides_virtual_columns(footer.path)
            edges = [0, *itertools.accumulate(footer.group_rows if divisible else [footer.rows])]
            owned: dict[int, range] = {}
            for start, stop in itertools.pairwise(edges):
                if start < stop:
                    part = (before + (start + stop) // 2) * parts // total
                    owned[part] = range(owned[part].start if part in owned else start, stop)
            for part, rows in owned.items():
                shares[part].append(_Piece(index, None if len(rows) == footer.rows else rows))
            before += footer.rows
        self._dealt = self._listing, shares
        return shares

    def _hides_virtual_columns(self, path: str) -> bool:
        stored = self._footers.columns(path).kind
        assert isinstance(stored, T.StructType)
        return not _VIRTUAL_COLUMNS.isdisjoint(map(str.lower, stored.names))

    def _scan_key(self, piece: _Piece) -> object:
        """Equal for files that one call may read: DuckDB casts them all to the first's types."""
        path = self._listing.files[piece.file].path
        return (
            piece
            if piece.rows or self._hides_virtual_columns(path)
            else self._footers.columns(path)
        )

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
        values = by_file.take(pa.array([piece.file for piece in pieces]))
        if not isinstance(kind, T.StructType):
            return _by_file(values, kind)
        fields = [_by_file(one, field.dataType) for one, field in zip(values.flatten(), kind)]
        if kind.names[-1] == "row_index":
            if self._hides_virtual_columns(self._listing.files[pieces[0].file].path):
                raise unsupported("_metadata beside a column named file_row_number or file_index")
            fields[-1] = "file_row_number"
        return f"CAST(row({', '.join(fields)}) AS {duckdb_type(kind)})"


def _by_file(values: pa.ChunkedArray, kind: T.DataType) -> str:
    literals = [literal(value, kind) for value in values.to_pylist()]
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


def _has_floats(kind: T.DataType) -> bool:
    if isinstance(kind, T.StructType):
        return any(_has_floats(field.dataType) for field in kind)
    return isinstance(kind, T.FloatType | T.DoubleType)
