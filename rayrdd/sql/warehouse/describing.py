"""DESCRIBE, and the SHOW statements that are about one thing."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.listing import position
from rayrdd.sql.warehouse import partitions, routines
from rayrdd.sql.warehouse.definitions import definition
from rayrdd.sql.warehouse.delta_tables import as_logged
from rayrdd.sql.warehouse.dispatch import answer, carry_out
from rayrdd.sql.warehouse.entries import Entry, Table, View
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import TemporaryView
from rayrdd.sql.warehouse.ownership import place_of
from rayrdd.sql.warehouse.reading import queried
from rayrdd.sql.warehouse.sql_functions import SqlFunction
from rayrdd.sql.warehouse.statistics import MEASURES
from rayrdd_dataframe import commands
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.char_columns import as_declared
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.commands import COMMENT, DEFAULT, Inspect
from rayrdd_dataframe.functions.environment import user_name
from rayrdd_dataframe.settings import CATALOG
from rayrdd_dataframe.syntax import quoted
from rayrdd_storage.folders import partition_labels
from rayrdd_storage.paths import as_uri

_Row = tuple[str, str, str | None]
_Facts = Mapping[str, object]
_COLUMNS = "col_name, data_type, comment: string"


@carry_out.register
def _inspect(command: Inspect, lookup: Lookup) -> Relation:
    subjects: dict[str, Callable[[Inspect, Lookup], Relation]] = {
        "columns": _show_columns,
        "database": _database,
        "definition": _show_definition,
        "function": _function,
        "partitions": _show_partitions,
        "properties": _show_properties,
        "table": _column if command.detail else _table,
    }
    return subjects[command.subject](command, lookup)


@carry_out.register
def _query(command: commands.DescribeQuery, lookup: Lookup) -> Relation:
    return answer(lookup, _COLUMNS, _rows(lookup.query(command.query).schema))


def columns_of(entry: Table | View | TemporaryView, lookup: Lookup) -> T.StructType:
    """As they were declared. A stored view has them even when its tables are gone."""
    if isinstance(entry, Table):
        return entry.schema
    if isinstance(entry, View) and "EVOLUTION" not in entry.schema_mode:
        return T.StructType(map(as_declared, entry.schema))
    return T.StructType(map(as_declared, lookup.relation(entry).schema))


def kind_of(entry: Table | View | TemporaryView) -> str:
    if isinstance(entry, Table):
        return "MANAGED" if entry.is_managed else "EXTERNAL"
    return "VIEW" if isinstance(entry, View) else "TEMPORARY"


def properties_of(entry: Table | View | TemporaryView) -> dict[str, str]:
    if isinstance(entry, TemporaryView):
        return {}
    options = entry.options if isinstance(entry, Table) else {}
    return {**entry.properties, **{f"option.{key}": value for key, value in options.items()}}


def partition_names(
    parts: commands.Parts, spec: commands.PartitionSpec, lookup: Lookup
) -> list[str]:
    table = lookup.names.table(parts)
    if not table.layout.partition_by:
        raise AnalysisException(
            f"{table.name} has no partitions.",
            "INVALID_PARTITION_OPERATION.PARTITION_SCHEMA_IS_EMPTY",
        )
    return partitions.matching(table, partitions.steps(partitions.constants(table, spec, lookup)))


def information(entry: Table | View | TemporaryView, lookup: Lookup) -> str:
    entry = as_logged(entry)
    facts: _Facts = {"Table": entry.name.name, "Type": "VIEW"}
    if not isinstance(entry, TemporaryView):
        facts = _details(entry)
    if isinstance(entry, Table):
        facts = {**facts, "Partition Columns": _names(entry.layout.partition_by)}
    schema = queried(entry.schema) if isinstance(entry, Table) else columns_of(entry, lookup)
    lines = [f"{key}: {value}" for key, value in _known({**facts, "Schema": schema.treeString()})]
    return "\n".join([*lines, ""])


def _table(command: Inspect, lookup: Lookup) -> Relation:
    entry = (
        lookup.names.table(command.name) if command.partition else lookup.names.entry(command.name)
    )
    schema = columns_of(entry, lookup)
    rows = _rows(schema)
    if isinstance(entry, Table):
        layout = entry.layout
        for title, keys in ("Partition", layout.partition_by), ("Clustering", layout.cluster_by):
            if keys:
                rows += [(f"# {title} Information", "", ""), ("# col_name", "data_type", "comment")]
                rows += _rows(schema[key] for key in keys)
        if command.partition:
            details = _partition_details(entry, partitions.named(entry, command.partition, lookup))
            rows += details if command.extended else []
    if command.extended and not command.partition and isinstance(entry, Entry):
        rows += _section("Detailed Table Information", _details(entry))
    defaults = [one for one in schema if DEFAULT in one.metadata and isinstance(entry, Table)]
    if defaults:
        rows += [*_section("Column Default Values", {}), *_rows(defaults, DEFAULT)]
    return answer(lookup, _COLUMNS, rows)


def _column(command: Inspect, lookup: Lookup) -> Relation:
    entry = lookup.names.entry(command.name)
    schema = columns_of(entry, lookup)
    if (at := position(schema, str(command.detail))) is None:
        raise AnalysisException(
            f"{entry.name} has no column `{command.detail}`.", "COLUMN_NOT_FOUND"
        )
    column = schema[at]
    facts = {
        "col_name": command.detail,
        "data_type": column.dataType.simpleString(),
        "comment": column.metadata.get(COMMENT, "NULL"),
    }
    if command.extended:
        statistics = entry.statistics if isinstance(entry, Table) else None
        facts |= dict.fromkeys([*MEASURES, "histogram"], "NULL")
        facts |= statistics.columns.get(column.name, {}) if statistics else {}
        facts["default"] = column.metadata.get(DEFAULT)
    return answer(lookup, "info_name, info_value", _known(facts))


def _database(command: Inspect, lookup: Lookup) -> Relation:
    name = lookup.names.database(command.name)
    database = lookup.names.store.read()[name]
    facts = {
        "Catalog Name": CATALOG,
        "Namespace Name": name,
        "Comment": database.comment or "",
        "Location": as_uri(database.location),
        "Owner": user_name(),
    }
    if command.extended:
        pairs = ", ".join(f"({key},{value})" for key, value in sorted(database.properties.items()))
        facts["Properties"] = pairs and f"({pairs})"
    return answer(lookup, "info_name, info_value: string", facts.items())


def _function(command: Inspect, lookup: Lookup) -> Relation:
    found = routines.function(command.name, lookup)
    lines = [f"Function: {found.name}"]
    if isinstance(found, SqlFunction) and found.routine.kind == "java":
        lines += [f"Class: {found.routine.body}", "Usage: N/A."]
    elif isinstance(found, SqlFunction):
        lines = _signature(found, command.extended)
    else:
        counts = {found.least: f"{found.least}", None: f"{found.least} or more"}
        count = counts.get(found.most, f"{found.least} to {found.most}")
        lines.append(f"Usage: {found.name} takes {count} argument(s).")
    return answer(lookup, "function_desc", zip(lines))


def _signature(function: SqlFunction, extended: bool) -> list[str]:
    def aligned(columns: Sequence[T.StructField]) -> list[str]:
        kinds = [T.sql_name(one.dataType) for one in columns]
        widths = [max(map(len, texts), default=0) for texts in ([c.name for c in columns], kinds)]
        lines = []
        for column, kind in zip(columns, kinds):
            notes = {" DEFAULT {}": DEFAULT, " '{}'": COMMENT} if extended else {}
            extras = (
                f.format(column.metadata[k]) for f, k in notes.items() if k in column.metadata
            )
            lines.append(f"{column.name:{widths[0]}} {kind:{widths[1]}}{''.join(extras)}")
        return lines or ["()"]

    routine = function.routine
    returns = [T.sql_name(routine.returns)]
    if routine.kind == "table" and isinstance(routine.returns, T.StructType):
        returns = aligned(routine.returns.fields)
    facts = {
        "Function": [function.name],
        "Type": [routine.kind.upper()],
        "Input": aligned(routine.schema.fields),
        "Returns": returns,
    }
    if extended:
        facts["Comment"] = [routine.comment] if routine.comment else []
        facts |= {"Create Time": [_time(routine.created)], "Body": [routine.body]}
    width = max(map(len, facts)) + 2
    return [
        f"{'' if at else f'{label}:':{width}}{line}"
        for label, lines in facts.items()
        for at, line in enumerate(lines)
    ]


def _show_columns(command: Inspect, lookup: Lookup) -> Relation:
    return answer(
        lookup, "col_name", zip(columns_of(lookup.names.entry(command.name), lookup).names)
    )


def _show_partitions(command: Inspect, lookup: Lookup) -> Relation:
    return answer(
        lookup, "partition", zip(partition_names(command.name, command.partition, lookup))
    )


def _show_definition(command: Inspect, lookup: Lookup) -> Relation:
    return answer(lookup, "createtab_stmt", [(definition(lookup.names.entry(command.name)),)])


def _show_properties(command: Inspect, lookup: Lookup) -> Relation:
    entry = lookup.names.entry(command.name)
    properties, key = properties_of(entry), command.detail
    if key is not None and not isinstance(entry, TemporaryView):
        absence = f"Table {'.'.join(entry.name.parts)} does not have property: {key}"
        properties = {key: properties.get(key, absence)}
    return answer(lookup, "key, value", sorted(properties.items()))


def _details(entry: Table | View) -> _Facts:
    facts: dict[str, object] = {
        "Catalog": CATALOG,
        "Database": entry.name.database,
        "Table": entry.name.name,
        "Created Time": _time(entry.created),
        "Last Access": "UNKNOWN",
        "Created By": "rayrdd",
        "Type": kind_of(entry),
    }
    properties = _pairs(sorted(entry.properties.items()))
    if isinstance(entry, View):
        return facts | {
            "Comment": entry.comment,
            "View Text": entry.text,
            "View Original Text": entry.text,
            "View Schema Mode": entry.schema_mode,
            "View Catalog and Namespace": f"{CATALOG}.{entry.scope.database}",
            "View Query Output Columns": _names(entry.query_columns),
            "Table Properties": properties,
        }
    measured = entry.statistics
    counted = f", {measured.rows} rows" if measured and measured.rows is not None else ""
    return facts | {
        "Provider": entry.format,
        **_buckets(entry),
        "Comment": entry.comment,
        "Table Properties": properties,
        "Statistics": measured and f"{measured.size} bytes{counted}",
        **_storage(entry, ""),
        "Partition Provider": "Catalog" if entry.layout.partition_by else None,
    }


def _partition_details(table: Table, name: str) -> list[_Row]:
    if name not in table.partitions:
        raise partitions.missing(table, name)
    own = {
        "Database": table.name.database,
        "Table": table.name.name,
        "Partition Values": _pairs(zip(table.layout.partition_by, partition_labels(name))),
        **_storage(table, table.partitions[name]),
    }
    return [
        *_section("Detailed Partition Information", own),
        *_section("Storage Information", {**_buckets(table), **_storage(table, "")}),
    ]


def _buckets(table: Table) -> _Facts:
    layout = table.layout
    facts = {
        "Num Buckets": layout.buckets,
        "Bucket Columns": _names(layout.bucket_by),
        "Sort Columns": _names(layout.sort_by) or "[]",
    }
    return facts if layout.buckets else {}


def _storage(table: Table, folder: str) -> _Facts:
    location = as_uri(place_of(table, folder))
    return {"Location": location, "Storage Properties": _pairs(table.options.items())}


def _rows(columns: Iterable[T.StructField], note: str = COMMENT) -> list[_Row]:
    return [(one.name, one.dataType.simpleString(), one.metadata.get(note)) for one in columns]


def _section(title: str, facts: _Facts) -> list[_Row]:
    return [("", "", ""), (f"# {title}", "", ""), *((*fact, "") for fact in _known(facts))]


def _known(facts: _Facts) -> list[tuple[str, str]]:
    return [(key, str(value)) for key, value in facts.items() if value is not None]


def _names(names: Sequence[str]) -> str | None:
    return f"[{', '.join(map(quoted, names))}]" if names else None


def _pairs(pairs: Iterable[tuple[str, object]]) -> str | None:
    text = ", ".join(f"{key}={value}" for key, value in pairs)
    return f"[{text}]" if text else None


def _time(seconds: int) -> str:
    moment = datetime.datetime.fromtimestamp(seconds).astimezone()
    return moment.strftime("%a %b %d %H:%M:%S %Z %Y")
