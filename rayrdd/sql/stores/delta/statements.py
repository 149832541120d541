"""SQL's statements about a table, as the calls that `DeltaTable` makes too."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rayrdd.sql.column import Column
from rayrdd.sql.stores.delta import changing, versions
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd_dataframe import commands, queries, syntax
from rayrdd_storage.paths import as_uri

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


def run(command: commands.DeltaCommand, path: str, lookup: Lookup) -> "DataFrame":
    session = lookup.session

    def target(alias: str | None) -> "DataFrame":
        table = queries.Table(tuple(command.name))
        return session._frame(lookup.query(queries.Aliased(table, alias) if alias else table))

    match command:
        case commands.Delete(_, alias, condition):
            count = changing.change(target(alias), path, _condition(condition), None)
        case commands.Update(_, alias, condition, values):
            count = changing.change(target(alias), path, _condition(condition), _columns(values))
        case commands.Merge(_, alias, source, on, whens, evolves):
            rows, clauses = session._frame(lookup.query(source)), list(map(_when, whens))
            return changing.merge(target(alias), path, rows, Column(on), clauses, evolves)
        case commands.Vacuum(_, hours):
            versions.vacuum(session, path, hours)
            return session.createDataFrame([(as_uri(path),)], "path string")
        case commands.DescribeHistory(_, limit):
            return versions.history(session, path, limit)
        case _:
            return versions.detail(session, path)
    return session.createDataFrame([(count,)], "num_affected_rows long")


def _when(when: commands.When) -> changing.When:
    case, condition, values = when
    if values is None or isinstance(values, str):
        return changing.When(case, _condition(condition), values)
    return changing.When(case, _condition(condition), _columns(values))


def _condition(node: syntax.Node | None) -> Column | None:
    return None if node is None else Column(node)


def _columns(values: commands.Assignments) -> Mapping[str, Column]:
    return {name: Column(node) for name, node in values.items()}
