"""`spark.read` and `df.write`."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from rayrdd.core.rdd import RDD
from rayrdd.errors import AnalysisException, IllegalArgumentException, PySparkTypeError
from rayrdd.sql.io import encoders
from rayrdd.sql.io.csv import CsvReader
from rayrdd.sql.io.files import nothing_to_infer_from
from rayrdd.sql.io.json import JsonReader
from rayrdd.sql.io.listing import Listing, file_errors, position
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.parquet import ParquetSource
from rayrdd.sql.io.records import RecordReader, RecordSource
from rayrdd.sql.io.text import TextReader
from rayrdd.sql.io.writing import Partitioning, write_table
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.sources import Source
from rayrdd_storage.commit import Existing
from rayrdd_storage.paths import PathLike, resolve

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

Paths = PathLike | Sequence[PathLike]
Schema = T.StructType | str
Columns = str | Sequence[str]

_ENCODERS: dict[str, Callable[[T.StructType, Options, str], encoders.Encoder]] = {
    "parquet": encoders.ParquetEncoder,
    "csv": encoders.CsvEncoder,
    "json": encoders.JsonEncoder,
    "text": encoders.TextEncoder,
}
_SAVE_MODES = {
    "error": Existing.REFUSE,
    "errorifexists": Existing.REFUSE,
    "default": Existing.REFUSE,
    "ignore": Existing.REFUSE,
    "append": Existing.KEEP,
    "overwrite": Existing.REPLACE,
}


def _refusal(feature: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        """Not supported."""
        raise unsupported(feature)

    return refuse


class _Configured:
    """The format and the options that a reader or a writer gathers."""

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self._format = session.conf.get("spark.sql.sources.default", None) or "parquet"
        self._options = Options()

    def format(self, source: str) -> Self:
        """Name the format: "parquet" (the default), "csv", "json" or "text"."""
        self._format = source
        return self

    def option(self, key: str, value: object) -> Self:
        """Set one option. The case of its name does not matter."""
        self._options.update({key: value})
        return self

    def options(self, **options: object) -> Self:
        """Set several options."""
        self._options.update(options)
        return self

    def _settle_format(self, format: str | None) -> str:
        self._format = (format or self._format).lower()
        if self._format not in _ENCODERS:
            raise unsupported(f"the format {self._format}", f"It has {', '.join(_ENCODERS)}.")
        return self._format

    def _with_setting(self, options: Options, name: str, setting: str) -> Options:
        return options.with_default(name, self._session.conf.get(setting, None))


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
        path: Paths | None = None,
        format: str | None = None,
        schema: Schema | None = None,
        **options: object,
    ) -> "DataFrame":
        """Read one or several files, folders or globs."""
        if schema is not None:
            self.schema(schema)
        self.options(**options)._settle_format(format)
        if isinstance(path, RDD):
            raise unsupported(f"reading {self._format} from an RDD")
        path = self._options.get("path") or [] if path is None else path
        paths = [
            os.fspath(one) for one in ([path] if isinstance(path, str | os.PathLike) else path)
        ]
        with file_errors():
            source = self._source(paths)
        return self._session._from_source(source)

    def parquet(self, *paths: PathLike, **options: object) -> "DataFrame":
        """Read Parquet files. With `mergeSchema`, the columns are those of all the files."""
        return self.options(**options).load(paths, "parquet")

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
        self, path: Paths, schema: Schema | None = None, sep: str | None = None, **options: object
    ) -> "DataFrame":
        """Read CSV files. A row that does not fit is an error, unless `mode` is "PERMISSIVE"."""
        return self.options(sep=sep, **options).load(path, "csv", schema)

    def json(self, path: Paths, schema: Schema | None = None, **options: object) -> "DataFrame":
        """Read JSON objects: one a line, indented, or in arrays."""
        return self.options(**options).load(path, "json", schema)

    def table(self, tableName: str) -> "DataFrame":
        """The view of this name."""
        return self._session.table(tableName)

    changes = _refusal("reading a table's changes")
    jdbc = _refusal("reading from databases")
    orc = _refusal("the format orc")
    xml = _refusal("the format xml")

    def _source(self, paths: list[str]) -> Source:
        context, zone = self._session.sparkContext, self._session._settings.time_zone
        options, given = self._options, self._schema
        listing = Listing.of(paths, options, given, zone)
        if self._format == "parquet":
            options.refuse_others("parquet")
            options = self._with_setting(options, "mergeSchema", "spark.sql.parquet.mergeSchema")
            return ParquetSource(
                listing, given, options.flag("mergeSchema"), context.defaultParallelism
            )
        if given is not None:
            folders = listing.partition_schema
            given = T.StructType(one for one in given if position(folders, one.name) is None)
        reader: RecordReader
        if self._format == "text":
            reader = TextReader(options, given)
        elif given is None and not listing.files:
            raise nothing_to_infer_from(self._format.upper())
        else:
            options = self._with_setting(options, "mode", "spark.rayrdd.read.mode")
            kind = CsvReader if self._format == "csv" else JsonReader
            reader = kind(context, listing.files, options, given, zone)
        return RecordSource(context, listing, reader, given is not None)


class DataFrameWriter(_Configured):
    """Writes a DataFrame as a folder of files, whole or not at all. `df.write` gives one."""

    def __init__(self, df: "DataFrame") -> None:
        super().__init__(df.sparkSession)
        self._df = df
        self._mode = "error"
        self._partition_by: Sequence[str] = ()

    def mode(self, saveMode: str | None) -> Self:
        """What to do if the path exists: "error" (the default), "ignore", "append", "overwrite"."""
        if saveMode is not None and saveMode.lower() not in _SAVE_MODES:
            raise AnalysisException(
                f"The save modes are {', '.join(_SAVE_MODES)}; not {saveMode!r}.",
                "INVALID_SAVE_MODE",
            )
        self._mode = (saveMode or self._mode).lower()
        return self

    def partitionBy(self, *cols: Columns) -> Self:
        """Put the rows in a `column=value` folder for each value of these columns."""
        self._partition_by = [
            name for one in cols for name in ([one] if isinstance(one, str) else one)
        ]
        return self

    def save(
        self,
        path: PathLike | None = None,
        format: str | None = None,
        mode: str | None = None,
        partitionBy: Columns | None = None,
        **options: object,
    ) -> None:
        """Write the files. An overwrite keeps the old ones until the new ones are complete."""
        self.mode(mode).options(**options)._settle_format(format)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        if (path := path or self._options.get("path")) is None:
            raise IllegalArgumentException("There is no path to write to.")
        zone, chosen = self._session._settings.time_zone, self._options
        if self._format == "parquet":
            chosen = self._with_setting(
                chosen, "compression", "spark.sql.parquet.compression.codec"
            )
        partitioning = Partitioning.by(self._partition_by, self._df.schema, zone)
        with file_errors():
            encoder = _ENCODERS[self._format](partitioning.stored, chosen, zone)
            target = resolve(path)
            if self._mode == "ignore" and os.path.lexists(target):
                return
            write_table(self._df._batches, target, self._existing(), partitioning, encoder)

    def parquet(
        self,
        path: PathLike,
        mode: str | None = None,
        partitionBy: Columns | None = None,
        compression: str | None = None,
    ) -> None:
        """Write Parquet files, compressed with snappy unless `compression` says otherwise."""
        self.save(path, "parquet", mode, partitionBy, compression=compression)

    def csv(self, path: PathLike, mode: str | None = None, **options: Any) -> None:
        """Write CSV files."""
        self.save(path, "csv", mode, **options)

    def json(self, path: PathLike, mode: str | None = None, **options: Any) -> None:
        """Write a JSON object a line."""
        self.save(path, "json", mode, **options)

    def text(
        self, path: PathLike, compression: str | None = None, lineSep: str | None = None
    ) -> None:
        """Write the one string column as lines."""
        self.save(path, "text", compression=compression, lineSep=lineSep)

    bucketBy = sortBy = _refusal("bucketed tables")
    clusterBy = _refusal("clustered tables")
    insertInto = saveAsTable = _refusal("writing to tables of a catalog")
    jdbc = _refusal("writing to databases")
    orc = _refusal("the format orc")
    xml = _refusal("the format xml")

    def _existing(self) -> Existing:
        name = "partitionOverwriteMode"
        scope = self._with_setting(self._options, name, f"spark.sql.sources.{name}").get(name)
        scope = (scope or "static").lower()
        if scope not in ("static", "dynamic"):
            raise IllegalArgumentException(f"{name} is static or dynamic, not {scope!r}.")
        if self._mode == "overwrite" and self._partition_by and scope == "dynamic":
            return Existing.REPLACE_PARTITIONS
        return _SAVE_MODES[self._mode]
