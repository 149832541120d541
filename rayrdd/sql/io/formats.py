"""The file formats: each one's source and its encoder."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from rayrdd.core.rdd import RDD
from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.io import binary_formats, encoders
from rayrdd.sql.io.choosing import ignores
from rayrdd.sql.io.csv import CsvReader
from rayrdd.sql.io.files import nothing_to_infer_from
from rayrdd.sql.io.json import JsonReader
from rayrdd.sql.io.libsvm import LibsvmReader
from rayrdd.sql.io.listing import Listing, position
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.records import RecordReader, RecordSource
from rayrdd.sql.io.text import TextReader
from rayrdd.sql.io.textual import Inputs, TextualReader, as_string
from rayrdd.sql.io.xml import XmlReader
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.settings import compiling
from rayrdd_dataframe.sources import Source

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

ENCODERS: dict[str, Callable[[T.StructType, Options, str], encoders.Encoder]] = {
    **binary_formats.ENCODERS,
    "csv": encoders.CsvEncoder,
    "json": encoders.JsonEncoder,
    "libsvm": encoders.LibsvmEncoder,
    "text": encoders.TextEncoder,
    "xml": encoders.XmlEncoder,
}
_TEXTUAL: dict[str, Callable[[Inputs, Options, T.StructType | None, str], TextualReader]] = {
    "csv": CsvReader,
    "json": JsonReader,
    "xml": XmlReader,
}
_ALIASES = {"com.databricks.spark.avro": "avro", "hive.orc": "orc"}


def settled_format(session: "SparkSession", format: str | None) -> str:
    """The format's own name. None means the session's default."""
    return file_format(named_format(session, format))


def named_format(session: "SparkSession", format: str | None) -> str:
    return str(format or session.conf.get("spark.sql.sources.default")).lower()


def file_format(name: str) -> str:
    name = name.lower().removeprefix("org.apache.spark.sql.")
    name = _ALIASES.get(name, name)
    if name not in ENCODERS:
        raise unsupported(f"the format {name}", f"It has {', '.join(ENCODERS)}.")
    return name


def open_source(
    session: "SparkSession",
    format: str,
    listing: Listing,
    options: Options,
    given: T.StructType | None,
) -> Source:
    if ignores(session, options, "ignoreCorruptFiles"):
        listing = listing.intact(session.sparkContext, format.lower())
    context = session.sparkContext
    if format in binary_formats.ENCODERS:
        return binary_formats.open_source(session, format, listing, options, given)
    if given is not None:
        folders = listing.partition_schema
        given = T.StructType(one for one in given if position(folders, one.name) is None)
    reader: RecordReader
    if format == "text":
        reader = TextReader(options, given)
    elif given is None and not listing.files:
        raise nothing_to_infer_from(format.upper())
    elif format == "libsvm":
        reader = LibsvmReader(Inputs(context, listing.files), options, given)
    else:
        reader = _textual(session, format, Inputs(context, listing.files), options, given)
    return RecordSource(context, listing, reader, given is not None)


def open_strings(
    session: "SparkSession",
    format: str,
    elements: RDD[Any],
    options: Options,
    given: T.StructType | None,
) -> Source:
    if format not in _TEXTUAL:
        raise unsupported(f"reading {format} from an RDD")
    strings = elements.map(as_string)
    inputs = Inputs(session.sparkContext, strings=strings)
    return _textual(session, format, inputs, options, given).as_source(strings)


def _textual(
    session: "SparkSession",
    format: str,
    inputs: Inputs,
    options: Options,
    given: T.StructType | None,
) -> TextualReader:
    corrupt = "columnNameOfCorruptRecord"
    options = _with_setting(session, options, "mode", "spark.rayrdd.read.mode")
    options = _with_setting(session, options, corrupt, f"spark.sql.{corrupt}")
    with compiling(session._settings):
        return _TEXTUAL[format](inputs, options, given, session._settings.time_zone)


def make_encoder(
    session: "SparkSession", format: str, schema: T.StructType, options: Options
) -> encoders.Encoder:
    options = binary_formats.with_settings(session, format, options)
    if format == "json":
        omits = "ignoreNullFields"
        options = _with_setting(session, options, omits, f"spark.sql.jsonGenerator.{omits}")
    with compiling(session._settings):
        return ENCODERS[format](schema, options, session._settings.time_zone)


def overwrites_dynamically(session: "SparkSession", options: Options) -> bool:
    """Whether an overwrite leaves the partitions that it has no rows for."""
    name = "partitionOverwriteMode"
    scope = _with_setting(session, options, name, f"spark.sql.sources.{name}").get(name)
    if (scope := (scope or "static").lower()) not in ("static", "dynamic"):
        raise IllegalArgumentException(f"{name} is static or dynamic, not {scope!r}.")
    return scope == "dynamic"


def _with_setting(session: "SparkSession", options: Options, name: str, setting: str) -> Options:
    return options.with_default(name, session.conf.get(setting, None))


def as_options(values: Mapping[str, object]) -> Options:
    options = Options()
    options.update(values)
    return options
