"""ANALYZE TABLE. The figures are for people: plans follow the files' own."""

import math
from dataclasses import replace

from rayrdd.sql.warehouse.altering import alter
from rayrdd.sql.warehouse.creating import spelled
from rayrdd.sql.warehouse.dispatch import carry_out
from rayrdd.sql.warehouse.entries import Statistics, Table
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.reading import data_files, queried
from rayrdd_dataframe import commands
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.syntax import quoted

MEASURES = ("min", "max", "num_nulls", "distinct_count", "avg_col_len", "max_col_len")


@carry_out.register
def _analyze(command: commands.Analyze, lookup: Lookup) -> None:
    names = lookup.names
    if command.name:
        tables = [names.table(command.name)]
    else:
        entries = names.store.read()[names.database(command.database)].tables.values()
        tables = [one for one in entries if isinstance(one, Table) and one.format != commands.DELTA]
    for table in tables:
        _measure(table, command, lookup)


def _measure(table: Table, command: commands.Analyze, lookup: Lookup) -> None:
    with lookup.names.store.locked(shared=True):
        size = sum(file.size for _, file in data_files(table))
    known = table.statistics
    statistics = known if known and known.size == size else Statistics(size)
    if command.counts_rows:
        schema = queried(table.schema)
        wanted = schema.names if command.columns == "all" else spelled(schema, command.columns)
        measures = [one for name in wanted for one in _measures(schema[name])]
        texts = [f"coalesce(cast({one} AS STRING), 'NULL')" for one in measures]
        frame = lookup.session._frame(lookup.relation(table))
        rows, *values = frame.selectExpr("count(*)", *texts).collect()[0]
        columns = {
            name: dict(zip(MEASURES, values[at * len(MEASURES) :]))
            for at, name in enumerate(wanted)
        }
        statistics = Statistics(size, rows, {**statistics.columns, **columns})
    alter(table, lambda current: replace(current, statistics=statistics), lookup)


def _measures(column: T.StructField) -> list[str]:
    """An aggregate for each of `MEASURES`."""
    name, kind = quoted(column.name), column.dataType
    if not isinstance(kind, T.AtomicType):
        raise unsupported(f"statistics of the {T.sql_name(kind)} column {name}")
    counts = [f"count(*) - count({name})", f"count(DISTINCT {name})"]
    if isinstance(kind, T.StringType | T.BinaryType):
        return ["NULL", "NULL", *counts, f"ceil(avg(length({name})))", f"max(length({name}))"]
    width = str(math.ceil(arrow_type(kind).bit_width / 8))
    return [f"min({name})", f"max({name})", *counts, width, width]
