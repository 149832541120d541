"""Choosing, computing, renaming and dropping columns."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rayrdd.errors import PySparkTypeError
from rayrdd.sql.column import Column, ColumnOrName, as_column, as_nodes, invoke, require_column
from rayrdd.sql.frame.base import Base
from rayrdd_dataframe import syntax
from rayrdd_dataframe.analyzer import operators, reshaping
from rayrdd_dataframe.analyzer.resolver import Resolver
from rayrdd_dataframe.expressions import references_of
from rayrdd_dataframe.marks import SqlExpression
from rayrdd_dataframe.parser import parse_expression
from rayrdd_dataframe.syntax import quoted

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


class Columns(Base):
    def select(self, *cols: Any) -> "DataFrame":
        """These columns, each a name or a `Column`.

        >>> df.select("city", (df.rain / 10).alias("cm"))
        """
        return self._apply(operators.select, as_nodes(cols))

    def selectExpr(self, *expr: SqlExpression | list[SqlExpression]) -> "DataFrame":
        """As `select`, with SQL expressions."""
        texts = expr[0] if len(expr) == 1 and isinstance(expr[0], list) else expr
        with self._session._analyzing():
            return self._apply(operators.select, [parse_expression(str(text)) for text in texts])

    def withColumn(self, colName: str, col: Column) -> "DataFrame":
        """With this column added, or put in the place of the one with its name."""
        return self.withColumns({colName: col})

    def withColumns(self, colsMap: Mapping[str, Column]) -> "DataFrame":
        nodes = {name: require_column(column, "col")._node for name, column in colsMap.items()}
        return self._apply(operators.with_columns, nodes)

    def withColumnRenamed(self, existing: str, new: str) -> "DataFrame":
        """With a column renamed. A name that is not there changes nothing."""
        return self.withColumnsRenamed({existing: new})

    def withColumnsRenamed(self, colsMap: Mapping[str, str]) -> "DataFrame":
        """Several renamings, one after another."""
        names = self.columns
        for old, new in colsMap.items():
            names = [new if name.lower() == old.lower() else name for name in names]
        changed = [None if new == old else new for old, new in zip(self.columns, names)]
        return self._with(operators.renamed(self._relation, changed))

    def withMetadata(self, columnName: str, metadata: dict[str, Any]) -> "DataFrame":
        return self.withColumn(
            columnName, self[quoted(columnName)].alias(columnName, metadata=metadata)
        )

    def toDF(self, *cols: str) -> "DataFrame":
        """With new names for all the columns."""
        return self._with(operators.renamed(self._relation, cols))

    def drop(self, *cols: ColumnOrName) -> "DataFrame":
        """Without these columns. One that is not there is passed over."""
        relation = self._relation
        names = {one.lower() for one in cols if isinstance(one, str)}
        dropped = set()
        for node in (as_column(one)._node for one in cols if not isinstance(one, str)):
            if isinstance(node, syntax.Bound) and (
                bound := relation.find_bound(node, prefer_left=True)
            ):
                dropped.add(bound.attribute)
            elif (
                isinstance(node, syntax.Name)
                and (found := relation.find(node.parts))
                and not found[1]
            ):
                dropped.add(found[0].attribute)
        kept, hidden = (
            tuple(f for f in fields if f.name.lower() not in names and f.attribute not in dropped)
            for fields in (relation.fields, relation.hidden)
        )
        return self._with(relation.then(relation.plan, kept, hidden=hidden))

    def alias(self, alias: str) -> "DataFrame":
        """Under a name that qualifies its columns, as in `col("alias.column")`."""
        if not isinstance(alias, str):
            raise PySparkTypeError("An alias must be a string.", "NOT_EXPECTED_TYPE")
        return self._apply(lambda relation, _: relation.qualified(alias))

    def unpivot(
        self, ids: Any, values: Any, variableColumnName: str, valueColumnName: str
    ) -> "DataFrame":
        """A row for each of the `values` columns, or for each that is not among `ids`."""
        with self._session._analyzing() as context:
            resolver = Resolver(self._relation, context)
            kept = resolver.select(as_nodes([ids]))
            melted = resolver.select([syntax.Star()] if values is None else as_nodes([values]))
            if values is None:
                used = references_of(item.expression for item in kept)
                melted = [item for item in melted if item.expression not in used]
            names: Sequence[str] = (variableColumnName, valueColumnName)
            rows = [(item.names[0], [item.expression]) for item in melted]
            return self._with(reshaping.unpivot(self._relation, kept, rows, names))

    melt = unpivot

    def zipWithIndex(self, indexColName: str = "index") -> "DataFrame":
        """With each row's position, from zero, as a last column."""
        number = syntax.Over(
            syntax.Call("row_number"),
            order=(syntax.Order(invoke("monotonically_increasing_id")._node),),
        )
        indexed = self.select("*", (Column(number).cast("long") - 1).alias(indexColName))
        return indexed.sort(indexed[-1])
