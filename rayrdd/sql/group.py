"""A DataFrame with its rows grouped."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from rayrdd.errors import AnalysisException, PySparkTypeError, UnsupportedOperationException
from rayrdd.sql.column import Column, ColumnOrName, as_column, col, invoke, lit, require_column
from rayrdd.sql.pandas.group_ops import PandasGroupedOpsMixin
from rayrdd_dataframe import syntax
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer import operators
from rayrdd_dataframe.analyzer.naming import written_name
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.analyzer.reshaping import pivoted
from rayrdd_dataframe.analyzer.resolver import (
    Context,
    Resolver,
)
from rayrdd_dataframe.marks import Unsupported
from rayrdd_dataframe.syntax import quoted

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

MAX_PIVOT_VALUES = 10_000
_DICT_NAMES = {"mean": "avg", "average": "avg", "std": "stddev", "size": "count"}


@dataclass(frozen=True)
class _Pivot:
    column: Column
    values: Sequence[Any]
    labels: Sequence[str]


@dataclass(frozen=True, repr=False, eq=False)
class GroupedData(PandasGroupedOpsMixin):
    """What `groupBy`, `rollup`, `cube` and `groupingSets` return."""

    _df: "DataFrame"
    _keys: Sequence[syntax.Node]
    _sets: Sequence[Sequence[int]] | None = None
    _pivot: _Pivot | None = None

    def __repr__(self) -> str:
        keys = ", ".join(map(written_name, self._keys))
        values = self._df._outline
        kind = "Pivot" if self._pivot else "GroupBy" if self._sets is None else "GroupingSets"
        return f"GroupedData[grouping expressions: [{keys}], value: {values}, type: {kind}]"

    def agg(self, *exprs: Column | dict[str, str]) -> "DataFrame":
        """The keys, and these aggregates of each group. A dict maps columns to functions.

        >>> df.groupBy("city").agg(max("rain").alias("wettest"))
        """
        if len(exprs) == 1 and isinstance(exprs[0], dict):
            exprs = tuple(
                invoke(_DICT_NAMES.get(how.lower(), how), name) for name, how in exprs[0].items()
            )
        if not exprs:
            raise PySparkTypeError("agg needs at least one aggregate.")
        nodes = [require_column(one, "exprs")._node for one in exprs]
        return self._df._apply(self._aggregated, nodes)

    def _aggregated(
        self, relation: Relation, nodes: Sequence[syntax.Node], context: Context
    ) -> Relation:
        keys = Resolver(relation, context).select(self._keys)
        items = Resolver(relation, context).select(nodes)
        if self._pivot:
            resolve = Resolver(relation, context).resolve
            values = [resolve(lit(value)._node) for value in self._pivot.values]
            key = resolve(self._pivot.column._node)
            return pivoted(relation, keys, items, key, list(zip(values, self._pivot.labels)))
        return operators.grouped(
            relation, [key.expression for key in keys], self._sets, keys + items
        )

    def count(self) -> "DataFrame":
        return self.agg(invoke("count", lit(1)).alias("count"))

    def sum(self, *cols: str) -> "DataFrame":
        """The sums of these columns, or of every numeric one."""
        return self._each("sum", cols)

    def avg(self, *cols: str) -> "DataFrame":
        return self._each("avg", cols)

    mean = avg

    def min(self, *cols: str) -> "DataFrame":
        return self._each("min", cols)

    def max(self, *cols: str) -> "DataFrame":
        return self._each("max", cols)

    def pivot(self, pivot_col: ColumnOrName, values: Sequence[Any] | None = None) -> "GroupedData":
        """Give each value of a column its own aggregates. Without `values`, they are found now."""
        if self._pivot or self._sets is not None:
            raise UnsupportedOperationException("pivot must follow a plain groupBy, once.")
        column = as_column(pivot_col)
        if values is not None:
            labels = ["null" if one is None else lit(one)._text() for one in values]
            return replace(self, _pivot=_Pivot(column, values, labels))
        distinct = self._df.select(column.alias("value")).distinct().sort("value")
        found = distinct.select("value", col("value").cast("string")).take(MAX_PIVOT_VALUES + 1)
        if len(found) > MAX_PIVOT_VALUES:
            raise AnalysisException(f"A pivot can have up to {MAX_PIVOT_VALUES:,} values.")
        labels = ["null" if text is None else text for _, text in found]
        return replace(self, _pivot=_Pivot(column, [value for value, _ in found], labels))

    transformWithState = transformWithStateInPandas = Unsupported(
        "Use applyInPandasWithState.", "transformWithState"
    )

    def _plain_keys(self) -> Sequence[syntax.Node]:
        if self._pivot or self._sets is not None:
            raise AnalysisException("A Python function over groups must follow a plain groupBy.")
        return self._keys

    def _each(self, function: str, names: Sequence[str]) -> "DataFrame":
        numeric = [one.name for one in self._df.schema if isinstance(one.dataType, T.NumericType)]
        for one in self._df.select(*names).schema:
            if not isinstance(one.dataType, T.NumericType):
                raise AnalysisException(f'"{one.name}" is not a numeric column.')
        columns = [invoke(function, name) for name in names or map(quoted, numeric)]
        return self.agg(*columns) if columns else self.count().drop("count")
