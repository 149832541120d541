"""Delta Lake. `deltalake` reads the log; the kernel reads the data, and tasks write it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rayrdd.errors import AnalysisException, IllegalArgumentException
from rayrdd.sql.stores import Writing
from rayrdd.sql.stores.delta import saving, scanning
from rayrdd.sql.stores.delta.places import location
from rayrdd.sql.stores.delta.snapshot import version_at
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.formats.options import Options
from rayrdd_dataframe.queries import TIMESTAMP_AS_OF, VERSION_AS_OF

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession
    from rayrdd.sql.streaming.connectors import Destination, Sink


def load(
    session: "SparkSession", options: Mapping[str, str], schema: T.StructType | None
) -> "DataFrame":
    stated = Options(options)
    if stated.flag("readChangeFeed") or stated.flag("readChangeData"):
        raise unsupported("reading the change data feed of a Delta table")
    path = _path(stated)
    frame = scanning.table(session, path, _version(session, path, stated))
    if schema is not None and schema.simpleString() != frame.schema.simpleString():
        raise AnalysisException(
            "A Delta table has a schema of its own. Read it without one.",
            "DELTA_UNSUPPORTED_SCHEMA_DURING_READ",
        )
    return frame


def save(frame: "DataFrame", options: Mapping[str, str], writing: Writing) -> None:
    Options(options).refuse(VERSION_AS_OF, TIMESTAMP_AS_OF)
    saving.save(frame, _path(Options(options)), options, writing)


def sink(session: "SparkSession", destination: "Destination") -> "Sink":
    from rayrdd.sql.streaming.delta_sink import DeltaSink

    return DeltaSink(destination)


def _path(options: Options) -> str:
    if (path := options.get("path")) is None:
        raise IllegalArgumentException("A Delta table is named by exactly one path.")
    return location(path)


def _version(session: "SparkSession", path: str, options: Options) -> int | None:
    version, time = options.get(VERSION_AS_OF), options.get(TIMESTAMP_AS_OF)
    if version is None:
        return None if time is None else version_at(session, path, time)
    if time is not None or not version.isdecimal():
        raise IllegalArgumentException("Give either a number as versionAsOf, or a timestampAsOf.")
    return int(version)
