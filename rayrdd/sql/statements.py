"""`spark.sql`: binding a statement's parameters, and carrying it out."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rayrdd.errors import AnalysisException
from rayrdd.sql.column import Column, lit
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.warehouse import variables
from rayrdd.sql.warehouse.dispatch import answer
from rayrdd.sql.warehouse.handlers import carry_out
from rayrdd.sql.warehouse.lookup import Lookup
from rayrdd.sql.warehouse.names import Bindings
from rayrdd_dataframe import commands, syntax
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.commands import Insert
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.queries import Query
from rayrdd_dataframe.syntax import quoted

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

_PREFIX = "_formatted_"


class _Formatter(string.Formatter):
    """Fills `{name}` with a stand-in for the value, so that no value is ever read as SQL."""

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self.tables: dict[str, Relation] = {}
        self.parameters: dict[str | int, syntax.Node] = {}

    def format_field(self, value: Any, format_spec: str) -> str:
        name = f"{_PREFIX}{len(self.tables) + len(self.parameters)}"
        if type(value).__module__.startswith("pandas"):
            value = self._session.createDataFrame(value)
        if isinstance(value, DataFrame):
            self.tables[name] = value._relation
            return name
        if isinstance(value, list | tuple | set):
            return f"({', '.join(self.format_field(item, '') for item in value)})"
        if not isinstance(value, Column):
            self.parameters[name] = lit(value)._node
            return f":{name}"
        if isinstance(node := value._node, syntax.Name | syntax.Bound):
            return quoted(*(node.parts if isinstance(node, syntax.Name) else [node.name]))
        raise unsupported("anything but a plain column as a {name} in spark.sql")


def run(
    session: "SparkSession",
    text: str,
    args: Mapping[str, Any] | Sequence[Any] | None,
    fields: Mapping[str, Any],
    **tables: DataFrame,
) -> DataFrame:
    """`tables` have their names, which are in lower case, in this statement alone."""
    formatter = _Formatter(session)
    formatter.tables.update({name: one._relation for name, one in tables.items()})
    text = formatter.vformat(text, (), fields) if fields else text
    given = args.items() if isinstance(args, Mapping) else enumerate(args or ())
    parameters = formatter.parameters | {key: lit(value)._node for key, value in given}
    with session._looking_up() as lookup:
        lookup = replace(lookup, bindings=Bindings(formatter.tables, parameters))
        rows = carry_out(variables.parsed(session.conf._substituted(text), lookup), lookup)
    return session.emptyDataFrame("") if rows is None else DataFrame(rows, session)


@carry_out.register
def _explain(command: commands.Explain, lookup: Lookup) -> Relation:
    statement, sections = command.statement, []
    inputs = [statement]
    if not isinstance(statement, Query):
        sections.append(f"== Physical Plan ==\nExecute {type(statement).__name__}")
        inputs = [query for _, query in statement.writes] if isinstance(statement, Insert) else []
        if isinstance(statement, commands.CreateTable) and statement.query:
            inputs = [statement.query]
    try:
        for query in inputs:
            assert isinstance(query, Query)
            sections.append(lookup.session._executor.explain(lookup.query(query), command.mode))
    except AnalysisException as error:
        return answer(lookup, "plan: string", zip(["The query cannot be planned:", str(error)]))
    return answer(lookup, "plan: string", [("\n\n".join(sections),)])
