"""What every DataFrame is: an analyzed relation in a session."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, cast

from rayrdd.errors import PySparkAttributeError, PySparkTypeError
from rayrdd.sql.column import Column, col
from rayrdd_dataframe import syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.combining import as_subquery
from rayrdd_dataframe.analyzer.naming import parse_name
from rayrdd_dataframe.analyzer.relation import Field, Relation
from rayrdd_dataframe.analyzer.resolver import Context, OuterReference, Resolver
from rayrdd_dataframe.marks import refuse_if_marked
from rayrdd_dataframe.origins import METADATA
from rayrdd_dataframe.syntax import quoted

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession


class Base:
    """One that uses `Column.outer` has only a way to make its relation, from the outer query."""

    def __init__(
        self, relation: Relation | Callable[[Context], Relation], session: "SparkSession"
    ) -> None:
        self._analyzed = relation
        self._session = session

    @property
    def sparkSession(self) -> "SparkSession":
        return self._session

    @property
    def schema(self) -> T.StructType:
        return self._relation.schema

    @property
    def columns(self) -> list[str]:
        return self._relation.names

    @property
    def dtypes(self) -> list[tuple[str, str]]:
        """Each column's name, and its type as text."""
        return [(one.name, one.type.simpleString()) for one in self._relation.attributes]

    def printSchema(self, level: int | None = None) -> None:
        """Print the schema as a tree, to a depth of `level`."""
        print(self.schema.treeString(level) if level and level > 0 else self.schema.treeString())

    def metadataColumn(self, colName: str) -> Column:
        """A hidden column such as `_metadata`, even where a stored one has taken its name."""
        for one in self._relation.origins:
            if colName.lower() == METADATA and one.name.endswith(METADATA):
                return Column(self._bind(one))
        raise self._relation.unresolved([colName])

    def colRegex(self, colName: str) -> Column:
        """All the columns whose names match a regular expression in backticks."""
        if len(colName) < 2 or not colName[0] == colName[-1] == "`":
            return self._column(colName)
        pattern = re.compile(colName[1:-1], re.IGNORECASE)
        return self._several([one for one in self._relation.fields if pattern.fullmatch(one.name)])

    def __getitem__(self, item: Any) -> Any:
        """A column by name or position, some columns by a list, or some rows by a condition."""
        if isinstance(item, str):
            return self._column(item)
        if isinstance(item, int):
            return Column(self._bind(self._relation.fields[item]))
        if isinstance(item, Column):
            return self._frame.filter(item)
        if isinstance(item, list | tuple):
            return self._frame.select(*item)
        raise PySparkTypeError(f"A DataFrame cannot be indexed by {item!r}.", "NOT_EXPECTED_TYPE")

    def __getattr__(self, name: str) -> Column:
        if name not in ("_analyzed", "_relation") and name in self._relation.names:
            return self._column(quoted(name))
        refuse_if_marked(self, name)
        raise PySparkAttributeError(
            f"A DataFrame has no attribute `{name}`, and this one has no such column.",
            "ATTRIBUTE_NOT_SUPPORTED",
        )

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *filter(str.isidentifier, self.columns)})

    def __reduce__(self) -> NoReturn:
        self._session.__reduce__()

    @property
    def _outline(self) -> str:
        return f"[{', '.join(f'{name}: {kind}' for name, kind in self.dtypes)}]"

    @property
    def _frame(self) -> "DataFrame":
        return cast("DataFrame", self)

    @property
    def _relation(self) -> Relation:
        if not isinstance(self._analyzed, Relation):
            raise OuterReference("This DataFrame uses Column.outer, so it can only be a subquery.")
        return self._analyzed

    def _within(self, context: Context) -> Relation:
        analyzed = self._analyzed
        return (
            as_subquery(analyzed, context) if isinstance(analyzed, Relation) else analyzed(context)
        )

    def _with(self, relation: Relation | Callable[[Context], Relation]) -> "DataFrame":
        return type(self._frame)(relation, self._session)

    def _apply(self, operator: Callable[..., Relation], *arguments: Any) -> "DataFrame":
        """The DataFrame of `operator(relation, *arguments, context)`."""
        with self._session._analyzing() as context:
            try:
                return self._with(operator(self._relation, *arguments, context))
            except OuterReference:
                return self._with(lambda outer: operator(self._within(outer), *arguments, outer))

    def _bind(self, one: Field) -> syntax.Bound:
        return syntax.Bound(one.name, one.attribute.id, self._relation.frame)

    def _several(self, fields: "list[Field] | tuple[Field, ...]") -> Column:
        return Column(syntax.Several(tuple(map(self._bind, fields))))

    def _column(self, name: str) -> Column:
        node = parse_name(name)
        if isinstance(node, syntax.Star):
            return col(name) if node.qualifier else self._several(self._relation.fields)
        with self._session._analyzing() as context:
            Resolver(self._relation, context).resolve(node)  # A mistake raises here.
        found = self._relation.find(node.parts)
        assert found
        field, inner = found
        column = Column(self._bind(field.changed(name=node.parts[-len(inner) - 1])))
        for part in inner:
            column = column[part]
        return column.alias(inner[-1]) if inner else column
