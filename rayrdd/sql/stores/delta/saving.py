"""Making, appending to and overwriting a table."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from rayrdd.errors import AnalysisException, IllegalArgumentException
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.io.formats import as_options, overwrites_dynamically
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.writing import Partitioning
from rayrdd.sql.stores import Writing
from rayrdd.sql.stores.delta import changing, data_files, places, schemas
from rayrdd.sql.stores.delta.rows import Clause, Rows, applied
from rayrdd.sql.stores.delta.snapshot import Snapshot, is_table
from rayrdd.sql.stores.delta.transaction import Transaction, required
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.naming import written_name
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.commands import DEFAULT, Layout, Storage
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.queries import TIMESTAMP_AS_OF, VERSION_AS_OF
from rayrdd_storage import upkeep
from rayrdd_storage.access import recordable
from rayrdd_storage.folders import has_delta_log

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

_DEFAULT_PROPERTIES = "spark.databricks.delta.properties.defaults."
# Any other property may call for a table feature.
_PROPERTIES = """
    delta.appendOnly delta.autoOptimize.autoCompact delta.autoOptimize.optimizeWrite
    delta.checkpointInterval delta.dataSkippingNumIndexedCols delta.deletedFileRetentionDuration
    delta.logRetentionDuration
"""
_MODES = {
    "error": "ErrorIfExists",
    "ignore": "Ignore",
    "append": "Append",
    "overwrite": "Overwrite",
}


class Declared(NamedTuple):
    """What CREATE TABLE says. It takes the place of a table's old definition."""

    #: Without them, the rows' columns.
    columns: T.StructType | None
    properties: Mapping[str, str]


def save_table(
    session: "SparkSession",
    path: str,
    storage: Storage,
    contents: Relation | T.StructType | None,
    mode: str,
) -> None:
    """CREATE TABLE and `saveAsTable`. Without rows, a table that exists is taken as it is."""
    as_options(storage.options).refuse(VERSION_AS_OF, TIMESTAMP_AS_OF)
    if storage.layout != Layout(storage.layout.partition_by):
        raise unsupported("buckets and clustering in Delta tables")
    columns = contents if isinstance(contents, T.StructType) else None
    declared, keys = Declared(columns, storage.properties), storage.layout.partition_by
    if isinstance(contents, Relation):
        frame = session._frame(contents)
    elif columns is None or (mode != "replace" and is_table(path)):
        _check_declared(Snapshot(path), declared, keys)
        return
    else:
        frame = session.emptyDataFrame(columns)
    writing = Writing("overwrite" if mode == "replace" else mode, keys)
    is_declared = mode not in ("append", "overwrite")
    save(frame, path, storage.options, writing, declared if is_declared else None)


def save(
    frame: "DataFrame",
    path: str,
    given: Mapping[str, str],
    writing: Writing,
    declared: Declared | None = None,
) -> None:
    places.require_local(path)
    session, options, base = frame.sparkSession, as_options(given), Snapshot.find(path)
    if base and writing.mode == "ignore":
        return
    if base and writing.mode == "error":
        raise AnalysisException(
            f'{path} is a Delta table already. Use the mode "append" or "overwrite".',
            "DELTA_PATH_EXISTS",
        )
    overwrites = writing.mode == "overwrite"
    where = _condition(options, writing) if overwrites else None
    is_dynamic = overwrites and where is None and overwrites_dynamically(session, options)
    if base is None:
        if not overwrites:
            _refuse_plain_files(path)
        schema, keys = _defined_by(frame, writing, declared)
        properties = _properties(session, given, declared)
        transaction = Transaction(session, path, None, schema, keys, properties)
    elif overwrites and (declared or options.flag("overwriteSchema")):
        if where is not None or (is_dynamic and base.partition_by and not declared):
            raise AnalysisException("overwriteSchema needs the whole table to be overwritten.")
        transaction, is_dynamic = Transaction.on(session, base), False
        transaction.schema, transaction.partition_by = _defined_by(frame, writing, declared)
        if declared:
            transaction.properties = _properties(session, given, declared)
    else:
        transaction = Transaction.on(session, base)
        transaction.schema = _enforced(frame, base, options, writing)
    transaction.options = options
    if transaction.is_repeat(base):
        return

    lowered = {name.lower(): frame[at] for at, name in enumerate(frame.columns)}
    stored = {
        one: lowered[one.lower()] for one in transaction.schema.names if one.lower() in lowered
    }
    rows = applied(frame, [], transaction.schema, stored)
    if where is not None:
        complaint = f"A row does not meet replaceWhere: {written_name(where._node)}"
        rows = required(rows, where, complaint)
    transaction.write(rows)
    metrics = {
        "numFiles": len(transaction.added),
        "numOutputRows": transaction.rows_added,
        "numOutputBytes": sum(one.action["size"] for one in transaction.added),
    }
    if base and where is not None:
        old = Rows.like(session.emptyDataFrame(base.schema), base.schema)
        changing.rewrite(transaction, old, Clause(where, None))
    elif writing.mode != "append":
        _replace(transaction, is_dynamic)
    parameters = {"mode": _MODES[writing.mode], "partitionBy": json.dumps(transaction.partition_by)}
    transaction.commit("WRITE", parameters | changing.predicate(where), metrics)


def _condition(options: Options, writing: Writing) -> Column | None:
    """Which rows an overwrite replaces, if not all."""
    if (text := options.get("replaceWhere")) is None:
        return writing.where
    if options.text("partitionOverwriteMode", "").lower() == "dynamic":
        raise IllegalArgumentException("replaceWhere and a dynamic overwrite exclude each other.")
    return F.expr(text) if writing.where is None else F.expr(text) & writing.where


def _refuse_plain_files(path: str) -> None:
    # The log is looked for last, since another first writer makes it before its files.
    if not upkeep.is_vacant(path) and not has_delta_log(path):
        raise AnalysisException(
            f"{path} holds files but no Delta log, and the new table would lack their rows.",
            "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION",
        )


def _check_declared(base: Snapshot, declared: Declared, keys: Sequence[str]) -> None:
    columns = declared.columns or base.schema
    differences = {
        "SCHEMA": columns.simpleString().lower() != base.schema.simpleString().lower()
        or any(theirs.nullable > ours.nullable for ours, theirs in zip(columns, base.schema)),
        "PARTITIONING": keys and [*map(str.lower, keys)] != [*map(str.lower, base.partition_by)],
        "PROPERTY": not declared.properties.items() <= base.properties.items(),
    }
    for what in filter(differences.get, differences):
        raise AnalysisException(
            f"The Delta table at {base.path} has another {what.lower()} than is declared.",
            f"DELTA_CREATE_TABLE_WITH_DIFFERENT_{what}",
        )


def _defined_by(
    frame: "DataFrame", writing: Writing, declared: Declared | None
) -> tuple[T.StructType, list[str]]:
    schema = schemas.for_table(frame.schema)
    if declared and declared.columns:  # Their NOT NULL is a rule, unlike a DataFrame's.
        schema = declared.columns
        if any(DEFAULT in one.metadata for one in schema):
            raise unsupported("DEFAULT values in Delta tables")
    keys = Partitioning.by(writing.partition_by, schema, "UTC").keys
    return schema, [schema[at].name for at in keys]


def _enforced(
    frame: "DataFrame", base: Snapshot, options: Options, writing: Writing
) -> T.StructType:
    stated = [name.lower() for name in writing.partition_by]
    if stated and stated != [name.lower() for name in base.partition_by]:
        raise AnalysisException(
            f"The table is partitioned by {base.partition_by}, not {list(writing.partition_by)}. "
            "An overwrite with the option overwriteSchema changes that.",
            "DELTA_METADATA_MISMATCH",
        )
    schema: T.StructType = schemas.grown(base.schema, frame.schema)
    by_default = frame.sparkSession.conf.flag(changing.AUTO_MERGE, False)
    if schema != base.schema and not options.flag("mergeSchema", by_default):
        raise AnalysisException(
            f"There is a schema mismatch: the table is {base.schema.simpleString()}, and the data "
            f"is {frame.schema.simpleString()}. The option mergeSchema adds the new columns.",
            "DELTA_METADATA_MISMATCH",
        )
    return schema


def _properties(
    session: "SparkSession", options: Mapping[str, str], declared: Declared | None
) -> dict[str, str]:
    defaults = {
        key.replace(_DEFAULT_PROPERTIES, "delta."): value
        for key, value in session.conf.getAll.items()
        if key.startswith(_DEFAULT_PROPERTIES)
    }
    known, properties = {name.lower(): name for name in _PROPERTIES.split()}, {}
    own = declared.properties if declared else {}
    for key, value in {**defaults, **options, **own}.items():
        if key.lower() in known:
            properties[known[key.lower()]] = value
        elif key.lower().startswith("delta.") and value.lower() not in ("false", "none"):
            raise unsupported(f"creating a Delta table with the property {key}")
        elif key in own:
            properties[key] = recordable(key, value)
    return properties


def _replace(transaction: Transaction, is_dynamic: bool) -> None:
    """Remove every old file, or those of the partitions that have new ones."""
    keys = transaction.partition_by if is_dynamic else ()
    written = {
        tuple(one.action["partitionValues"][key] for key in keys) for one in transaction.added
    }

    def replaced(snapshot: Snapshot) -> list[str]:
        if not keys:
            return snapshot.names
        labels = zip(*(data_files.labels(snapshot, key) for key in keys))
        return [name for name, place in zip(snapshot.names, labels) if place in written]

    transaction.reads = replaced
    if transaction.base:
        transaction.remove(replaced(transaction.base))
