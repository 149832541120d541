"""`spark.read` and `df.write`."""

import os
from collections.abc import Iterable
from typing import Any, NoReturn, Self

from rayrdd.errors import PySparkTypeError
from rayrdd.sql.io.listing import Listing, file_errors
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.parquet import ParquetSource
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage.paths import PathLike

Paths = PathLike | Iterable[PathLike]


class DataFrameReader:
    """Reads files into a DataFrame. Get one from `spark.read`."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self._format = "parquet"
        self._schema: T.StructType | None = None
        self._options = Options()

    def format(self, source: str) -> Self:
        """Name the format."""
        self._format = source.lower()
        return self

    def schema(self, schema: T.StructType | str) -> Self:
        """Give the columns and their types."""
        parsed = T.parse_type(schema) if isinstance(schema, str) else schema
        if not isinstance(parsed, T.StructType):
            raise PySparkTypeError(f"A schema is a StructType or DDL text, not {schema!r}.")
        self._schema = parsed
        return self

    def option(self, key: str, value: object) -> Self:
        """Set one option."""
        return self.options(**{key: value})

    def options(self, **options: object) -> Self:
        """Set several options."""
        self._options.update(options)
        return self

    def load(self, path: Paths, format: str | None = None, **options: object) -> Any:
        """Read files, folders and globs."""
        self.options(**options)
        if (format or self._format) != "parquet":
            raise unsupported(f"the format {format or self._format}")
        self._options.refuse_others("parquet")
        paths = [path] if isinstance(path, str | os.PathLike) else path
        zone = self._session._settings.time_zone
        cores = self._session.sparkContext.defaultParallelism
        with file_errors():
            listing = Listing.of(list(map(os.fspath, paths)), self._options, self._schema, zone)
            source = ParquetSource(listing, self._schema, self._options.flag("mergeSchema"), cores)
        return self._session._from_source(source)

    def parquet(self, *paths: PathLike, **options: object) -> Any:
        """Read Parquet files."""
        return self.options(**options).load(paths, "parquet")


class DataFrameWriter:
    """Writes a DataFrame to files. Get one from `df.write`."""

    def __init__(self, df: Any) -> None:
        self._df = df

    def __getattr__(self, name: str) -> NoReturn:
        raise unsupported("writing files")
