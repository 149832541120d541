"""`spark.read` and `df.write`."""

import copy
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Self

from rayrdd.core.rdd import RDD
from rayrdd.errors import AnalysisException, IllegalArgumentException, PySparkTypeError
from rayrdd.sql import stores
from rayrdd.sql.conf import as_text
from rayrdd.sql.io.choosing import file_filter, ignores
from rayrdd.sql.io.formats import (
    as_options,
    file_format,
    make_encoder,
    named_format,
    open_source,
    open_strings,
    overwrites_dynamically,
    settled_format,
)
from rayrdd.sql.io.listing import Listing, file_errors, folder_zone
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.records import RecordSource
from rayrdd.sql.io.scans import ChangingScan
from rayrdd.sql.io.writing import Partitioning, rows_per_file, write_table
from rayrdd.sql.warehouse import caching, creating, inserting
from rayrdd.sql.warehouse.names import name_parts
from rayrdd.sql.writer_v2 import DataFrameWriterV2
from rayrdd_dataframe import types as T
from rayrdd_dataframe.commands import Destination, Layout, Storage
from rayrdd_dataframe.marks import Checked, Unsupported
from rayrdd_dataframe.sources import Source
from rayrdd_storage.access import without_secrets
from rayrdd_storage.commit import Existing, is_taken
from rayrdd_storage.paths import PathLike, resolve

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

    Strings = RDD[Any] | DataFrame

__all__ = ["DataFrameReader", "DataFrameWriter", "DataFrameWriterV2"]

Paths = PathLike | Sequence[PathLike]
Schema = T.StructType | str
Setting = str | bool | None
Columns = str | Sequence[str]

_SAVE_MODES = {
    "error": Existing.REFUSE,
    "errorifexists": Existing.REFUSE,
    "default": Existing.REFUSE,
    "ignore": Existing.REFUSE,
    "append": Existing.KEEP,
    "overwrite": Existing.REPLACE,
}


def require_format(name: str) -> None:
    """Raise unless the format is one that a session has before it registers any of its own."""
    if name and not stores.is_built_in(name):
        file_format(name)


def _try_option(key: str, value: object) -> None:
    """Raise what a read of files would raise under this option, whatever their format."""
    options = as_options({key: value})
    options.refuse_credentials()
    file_filter(options, "UTC")


FormatName = Annotated[str, Checked(require_format)]
OptionName = Annotated[str, Checked(_try_option, others=("value",))]


class _Configured:
    """The format and the options that a reader or a writer gathers."""

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self._format: str | None = None
        self._given: dict[str, str] = {}

    def format(self, source: FormatName) -> Self:
        """Name the format, such as "parquet" (the default), "csv", "jdbc" or "delta"."""
        self._format = source
        return self

    def option(self, key: OptionName, value: object) -> Self:
        """Set one option. The case of its name does not matter."""
        return self.options(**{key: value})

    def options(self, /, **options: object) -> Self:
        """Set several options."""
        for key, value in options.items():
            if value is not None:
                others = (one for one in self._given.items() if one[0].lower() != key.lower())
                self._given = {**dict(others), key: as_text(value)}
        return self

    @property
    def _options(self) -> Options:
        return as_options(self._given)

    def _with_path(self, path: Paths | None) -> dict[str, str]:
        if isinstance(path, str | os.PathLike):
            return self._given | {"path": os.fspath(path)}
        return self._given | ({"paths": json.dumps([os.fspath(p) for p in path])} if path else {})

    def _refuse_second_path(self, path: object) -> None:
        if path and self._options.get("path") is not None:
            raise AnalysisException("A path is given both as an argument and as the option path.")

    def _store(self, format: str | None) -> stores.Store | None:
        return stores.find(self._session, named_format(self._session, format or self._format))

    def _settle_format(self, format: str | None) -> str:
        self._format = settled_format(self._session, format or self._format)
        return self._format


class DataFrameReader(_Configured):
    """Reads files as a DataFrame. `spark.read` gives one."""

    def __init__(self, session: "SparkSession") -> None:
        super().__init__(session)
        self._schema: T.StructType | None = None

    def schema(self, schema: Schema) -> Self:
        """Give the columns, as a `StructType` or as text such as "id int, name string"."""
        parsed = T.parse_type(schema) if isinstance(schema, str) else schema
        if not isinstance(parsed, T.StructType):
            raise PySparkTypeError(
                f"A schema is a StructType or a list of fields as text, not {schema!r}.",
                "NOT_EXPECTED_TYPE",
            )
        self._schema = parsed
        return self

    def load(
        self,
        path: "Paths | Strings | None" = None,
        format: FormatName | None = None,
        schema: Schema | None = None,
        **options: object,
    ) -> "DataFrame":
        """Read one or several files, folders or globs."""
        if schema is not None:
            self.schema(schema)
        self.options(**options)
        from rayrdd.sql.dataframe import DataFrame

        if isinstance(path, DataFrame):
            path = _strings_of(path)
        if isinstance(path, RDD):
            return self._read_strings(self._settle_format(format), path)
        self._refuse_second_path(path)
        if store := self._store(format):
            return store.load(self._session, self._with_path(path), self._schema)
        format = self._settle_format(format)
        path = self._options.get("path") or [] if path is None else path
        paths = [
            os.fspath(one) for one in ([path] if isinstance(path, str | os.PathLike) else path)
        ]
        return self._read(format, paths)

    def parquet(self, *paths: PathLike, **options: object) -> "DataFrame":
        """Read Parquet files. With `mergeSchema`, the columns are those of all the files."""
        return self.options(**options).load(paths or None, "parquet")

    def orc(
        self,
        path: Paths,
        mergeSchema: bool | None = None,
        pathGlobFilter: str | None = None,
        recursiveFileLookup: bool | None = None,
        modifiedBefore: str | None = None,
        modifiedAfter: str | None = None,
    ) -> "DataFrame":
        """Read ORC files. With `mergeSchema`, the columns are those of all the files."""
        self.options(pathGlobFilter=pathGlobFilter, recursiveFileLookup=recursiveFileLookup)
        self.options(modifiedBefore=modifiedBefore, modifiedAfter=modifiedAfter)
        return self.load(path, "orc", mergeSchema=mergeSchema)

    def text(
        self,
        paths: Paths,
        wholetext: bool | None = None,
        lineSep: str | None = None,
        **options: object,
    ) -> "DataFrame":
        """Read a row for each line, or with `wholetext` for each file, into the column `value`."""
        return self.options(wholetext=wholetext, lineSep=lineSep, **options).load(paths, "text")

    def csv(
        self,
        path: "Paths | Strings",
        schema: Schema | None = None,
        sep: Setting = None,
        encoding: Setting = None,
        quote: Setting = None,
        escape: Setting = None,
        comment: Setting = None,
        header: Setting = None,
        inferSchema: Setting = None,
        **options: object,
    ) -> "DataFrame":
        """Read CSV files, or an RDD of records. One that does not fit is an error; see `mode`."""
        self.options(sep=sep, encoding=encoding, quote=quote, escape=escape, comment=comment)
        return self.load(path, "csv", schema, header=header, inferSchema=inferSchema, **options)

    def json(
        self, path: "Paths | Strings", schema: Schema | None = None, **options: object
    ) -> "DataFrame":
        """Read JSON objects from files (one a line, indented, or in arrays) or from an RDD."""
        return self.load(path, "json", schema, **options)

    def xml(
        self,
        path: "Paths | Strings",
        rowTag: str | None = None,
        schema: Schema | None = None,
        **options: object,
    ) -> "DataFrame":
        """Read a row for each element named `rowTag`, or for each string of an RDD."""
        return self.load(path, "xml", schema, rowTag=rowTag, **options)

    def jdbc(
        self,
        url: str,
        table: str,
        column: str | None = None,
        lowerBound: int | str | None = None,
        upperBound: int | str | None = None,
        numPartitions: int | None = None,
        predicates: Sequence[str] | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> "DataFrame":
        """Read a table of PostgreSQL, MySQL, MariaDB or SQLite.

        The partitions are ranges of `column`, or else one for each SQL condition in `predicates`.
        """
        from rayrdd.sql.stores import jdbc

        if self._schema is not None:
            raise AnalysisException("jdbc takes no schema. Use the option customSchema.")
        # A copy, so that a reader which is used again does not keep this table's partitions.
        reader = copy.copy(self).options(**(properties or {})).options(url=url, dbtable=table)
        if column is not None:
            reader.options(partitionColumn=column, numPartitions=numPartitions)
            reader.options(lowerBound=lowerBound, upperBound=upperBound)
        return jdbc.load(self._session, reader._given, None, None if column else predicates)

    def table(self, tableName: str) -> "DataFrame":
        """The table or view of this name."""
        if self._schema is not None:
            raise AnalysisException("A table has a schema of its own. Read it without one.")
        if not self._given:
            return self._session.table(tableName)
        parts = name_parts(tableName)
        with self._session._looking_up() as lookup:
            relation = lookup.table_with(parts, self._given)
            return self._session._frame(relation.qualified(*lookup.qualifier(parts)))

    changes = Unsupported("Compare two versions of the table.", "reading a table's changes")

    def _read_strings(self, format: str, elements: RDD[Any]) -> "DataFrame":
        with file_errors():
            source = open_strings(self._session, format, elements, self._options, self._schema)
        return self._session._from_source(source)

    def _read(self, format: str, paths: list[str]) -> "DataFrame":
        session, options, given = self._session, self._options, self._schema
        zone = session._settings.time_zone
        with file_errors():
            paths = list(map(without_secrets, paths))

        def listed() -> Source:
            with file_errors():
                listing = Listing.of(paths, options, given, zone)
                source = open_source(session, format, listing, options, given)
            if len(paths) > 1 and isinstance(source, RecordSource):
                return source.largest_first()
            return source

        def refreshed() -> Source:
            if (source := listed()).schema != schema:
                raise AnalysisException(f"The columns of {paths} have changed. Read them again.")
            return source

        first = listed()
        schema = first.schema
        is_lenient = partial(ignores, session, options, "ignoreMissingFiles")
        scan = ChangingScan(
            schema, refreshed, paths, listed=first, format=format, ignores_missing=is_lenient
        )
        return session._frame(scan.relation(schema))


class DataFrameWriter(_Configured):
    """Writes a DataFrame as a folder of files, whole or not at all. `df.write` gives one."""

    def __init__(self, df: "DataFrame") -> None:
        super().__init__(df.sparkSession)
        self._df = df
        self._mode = "error"
        self._layout = Layout()

    def mode(self, saveMode: str | None) -> Self:
        """What to do if the path exists: "error" (the default), "ignore", "append", "overwrite"."""
        if saveMode is not None and saveMode.lower() not in _SAVE_MODES:
            raise AnalysisException(
                f"The save modes are {', '.join(_SAVE_MODES)}; not {saveMode!r}.",
                "INVALID_SAVE_MODE",
            )
        chosen = (saveMode or self._mode).lower()
        self._mode = "error" if chosen in ("errorifexists", "default") else chosen
        return self

    def partitionBy(self, *cols: Columns) -> Self:
        """Put the rows in a `column=value` folder for each value of these columns."""
        self._layout = replace(self._layout, partition_by=_flat(cols))
        return self

    def bucketBy(self, numBuckets: int, col: Columns, *cols: str) -> Self:
        """Record a bucketing in the table. It does not change which file a row goes to."""
        self._layout = replace(self._layout, buckets=numBuckets, bucket_by=_flat([col, *cols]))
        return self

    def sortBy(self, col: Columns, *cols: str) -> Self:
        """Record the order within the buckets of `bucketBy`."""
        self._layout = replace(self._layout, sort_by=_flat([col, *cols]))
        return self

    def clusterBy(self, *cols: Columns) -> Self:
        """Record the table's clustering columns."""
        self._layout = replace(self._layout, cluster_by=_flat(cols))
        return self

    def save(
        self,
        path: PathLike | None = None,
        format: FormatName | None = None,
        mode: str | None = None,
        partitionBy: Columns | None = None,
        **options: object,
    ) -> None:
        """Write the files. An overwrite keeps the old ones until the new ones are complete."""
        self.mode(mode).options(**options)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        if self._layout.bucket_by or self._layout.sort_by:
            raise AnalysisException("bucketBy and sortBy are for saveAsTable, not for plain files.")
        self._refuse_second_path(path)
        if store := self._store(format):
            writing = stores.Writing(self._mode, self._layout.partition_by)
            store.save(self._df, self._with_path(path), writing)
            return
        format = self._settle_format(format)
        if (path := path or self._options.get("path")) is None:
            raise IllegalArgumentException("There is no path to write to.")
        session, keys = self._session, self._layout.partition_by
        self._options.refuse_credentials()
        zone = folder_zone(self._options, session._settings.time_zone)
        limit = rows_per_file(session, self._options)
        partitioning = Partitioning.by(keys, self._df.schema, zone, limit)
        existing = _SAVE_MODES[self._mode]
        is_dynamic = overwrites_dynamically(session, self._options)
        if self._mode == "overwrite" and keys and is_dynamic:
            existing = Existing.REPLACE_PARTITIONS
        with file_errors():
            encoder = make_encoder(session, format, partitioning.stored, self._options)
            target = resolve(path)
            if self._mode == "ignore" and is_taken(target):
                return
            write_table(self._df._batches, target, existing, partitioning, encoder)
        caching.files_changed(session, target)

    def saveAsTable(
        self,
        name: str,
        format: FormatName | None = None,
        mode: str | None = None,
        partitionBy: Columns | None = None,
        **options: object,
    ) -> None:
        """Write a table of the catalog; with the option `path`, an external one.

        An append matches columns by name. An overwrite replaces the table's definition too.
        """
        self.mode(mode).options(**options)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        storage = Storage(format or self._format, self._given, layout=self._layout)
        with self._session._looking_up() as lookup:
            creating.save(name_parts(name), storage, self._df._relation, self._mode, lookup)

    def insertInto(self, tableName: str, overwrite: bool | None = None) -> None:
        """Add the rows to a table that exists, matching columns by position."""
        if self._layout != Layout():
            raise AnalysisException(
                "The table has its own partitions and buckets, so insertInto takes none.",
                "PARTITION_BY_NOT_ALLOWED_WITH_INSERT_INTO" if self._layout.partition_by else None,
            )
        overwrite = self._mode == "overwrite" if overwrite is None else overwrite
        destination = Destination(name_parts(tableName), overwrite, options=self._given)
        with self._session._looking_up() as lookup:
            inserting.insert(destination, self._df._relation, lookup)

    def parquet(
        self,
        path: PathLike,
        mode: str | None = None,
        partitionBy: Columns | None = None,
        compression: str | None = None,
    ) -> None:
        """Write Parquet files, compressed with snappy unless `compression` says otherwise."""
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    def orc(
        self,
        path: PathLike,
        mode: str | None = None,
        partitionBy: Columns | None = None,
        compression: str | None = None,
    ) -> None:
        """Write ORC files, compressed with zstd unless `compression` says otherwise."""
        self.save(path, "orc", mode, partitionBy, compression=compression)

    def csv(
        self,
        path: PathLike,
        mode: str | None = None,
        compression: Setting = None,
        sep: Setting = None,
        quote: Setting = None,
        escape: Setting = None,
        header: Setting = None,
        **options: Any,
    ) -> None:
        """Write CSV files."""
        self.options(compression=compression, sep=sep, quote=quote, escape=escape, header=header)
        self.save(path, "csv", mode, **options)

    def json(
        self, path: PathLike, mode: str | None = None, compression: Setting = None, **options: Any
    ) -> None:
        """Write a JSON object a line."""
        self.save(path, "json", mode, compression=compression, **options)

    def xml(
        self, path: PathLike, rowTag: str | None = None, mode: str | None = None, **options: Any
    ) -> None:
        """Write XML files, in which each row is an element named `rowTag`."""
        self.save(path, "xml", mode, rowTag=rowTag, **options)

    def text(
        self, path: PathLike, compression: str | None = None, lineSep: str | None = None
    ) -> None:
        """Write the one string column as lines."""
        self.save(path, "text", compression=compression, lineSep=lineSep)

    def jdbc(
        self,
        url: str,
        table: str,
        mode: str | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> None:
        """Write a table of PostgreSQL, MySQL, MariaDB or SQLite, whole or not at all."""
        if self._layout.partition_by:
            raise AnalysisException("partitionBy does not apply to jdbc.")
        self.options(**(properties or {})).save(None, "jdbc", mode, url=url, dbtable=table)


def _strings_of(df: "DataFrame") -> RDD[str]:
    if [field.dataType for field in df.schema] != [T.StringType()]:
        raise AnalysisException(
            f"Records are read from one string column, not from {df.schema.simpleString()}."
        )
    return df.rdd.map(lambda row: row[0] or "")


def _flat(columns: Sequence[Columns]) -> tuple[str, ...]:
    return tuple(name for one in columns for name in ([one] if isinstance(one, str) else one))
