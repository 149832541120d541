"""Filtering, ordering, grouping, sampling and partitioning rows."""

import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, combinations, pairwise
from typing import TYPE_CHECKING, Any

from rayrdd.core.methods.base import checked_partitions
from rayrdd.errors import IllegalArgumentException, PySparkTypeError, PySparkValueError
from rayrdd.sql.column import Column, ColumnOrName, as_column, as_nodes, invoke, lit
from rayrdd.sql.frame.base import Base
from rayrdd.sql.group import GroupedData
from rayrdd_dataframe import syntax
from rayrdd_dataframe.analyzer import operators
from rayrdd_dataframe.analyzer.naming import written_name
from rayrdd_dataframe.analyzer.selection import MAX_GROUPING_SETS
from rayrdd_dataframe.analyzer.sql import BROADCAST_HINTS, apply_hint
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.functions.nested_order import contains_map
from rayrdd_dataframe.marks import SqlExpression
from rayrdd_dataframe.parser import parse_expression
from rayrdd_dataframe.plan import Broadcast

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


class Rows(Base):
    def filter(self, condition: Column | SqlExpression) -> "DataFrame":
        """The rows for which a `Column` or SQL text is true.

        >>> df.filter("rain > 500 AND city LIKE 'O%'")
        """
        with self._session._analyzing():
            node = (
                parse_expression(condition)
                if isinstance(condition, str)
                else as_column(condition)._node
            )
        return self._apply(operators.filter_rows, node)

    where = filter

    def limit(self, num: int) -> "DataFrame":
        return self._apply(lambda relation, _: operators.limit(relation, int(num)))

    def offset(self, num: int) -> "DataFrame":
        """Without the first `num` rows."""
        return self._with(operators.limit(self._relation, None, int(num)))

    def distinct(self) -> "DataFrame":
        return self._apply(lambda relation, _: operators.distinct(relation, keeps_dropped=True))

    def dropDuplicates(self, subset: Sequence[str] | None = None) -> "DataFrame":
        """The first row for each value of the `subset` columns, or of all of them."""
        if subset is None:
            return self.distinct()
        if isinstance(subset, str):
            raise PySparkTypeError("subset must be a list of names.", "NOT_EXPECTED_TYPE")
        relation, wanted = self._relation, {name.lower() for name in subset}
        for absent in wanted.difference(map(str.lower, relation.names)):
            raise relation.unresolved([absent])
        keys = [one for one in relation.fields if one.name.lower() in wanted]
        return self._with(operators.distinct(relation, keys, keeps_dropped=True))

    drop_duplicates = dropDuplicates

    def sort(self, *cols: Any, ascending: Any = True) -> "DataFrame":
        """In order. A column is a name, a `Column`, or a position from 1, negative to descend."""
        return self._apply(operators.sort, self._order(cols, ascending), False)

    orderBy = sort

    def sortWithinPartitions(self, *cols: Any, ascending: Any = True) -> "DataFrame":
        return self._apply(operators.sort, self._order(cols, ascending), True)

    def groupBy(self, *cols: Any) -> GroupedData:
        """Group the rows, for `agg`, `count` or `pivot`."""
        return GroupedData(self._frame, self._by_name_or_position(cols))

    groupby = groupBy

    def rollup(self, *cols: Any) -> GroupedData:
        """Group by every leading part of the columns, down to none."""
        keys = self._by_name_or_position(cols)
        return GroupedData(self._frame, keys, [range(n) for n in range(len(keys), -1, -1)])

    def cube(self, *cols: Any) -> GroupedData:
        """Group by every subset of the columns."""
        keys = self._by_name_or_position(cols)
        if 2 ** len(keys) > MAX_GROUPING_SETS:
            raise PySparkValueError(f"A cube can have up to {MAX_GROUPING_SETS} grouping sets.")
        positions = range(len(keys))
        sets = [one for size in range(len(keys), -1, -1) for one in combinations(positions, size)]
        return GroupedData(self._frame, keys, sets)

    def groupingSets(self, groupingSets: Iterable[Any], *cols: Any) -> GroupedData:
        """Group by each of these subsets of `cols`."""
        keys = as_nodes(cols)
        names = [written_name(key).lower() for key in keys]
        wanted = [[written_name(key).lower() for key in as_nodes([one])] for one in groupingSets]
        if stray := {name for one in wanted for name in one} - set(names):
            raise PySparkValueError(f"{', '.join(stray)} must be among the grouping columns too.")
        return GroupedData(self._frame, keys, [list(map(names.index, one)) for one in wanted])

    def agg(self, *exprs: Column | dict[str, str]) -> "DataFrame":
        """Aggregates of all the rows."""
        return self.groupBy().agg(*exprs)

    def sample(
        self, withReplacement: Any = None, fraction: Any = None, seed: Any = None
    ) -> "DataFrame":
        """Each row with probability `fraction`. As in PySpark, that may be the first argument."""
        if not isinstance(withReplacement, bool | None):
            withReplacement, fraction, seed = (
                False,
                withReplacement,
                seed if fraction is None else fraction,
            )
        if not isinstance(fraction, int | float):
            raise PySparkTypeError("sample needs a fraction.", "NOT_EXPECTED_TYPE")
        if fraction < 0 or (fraction > 1 and not withReplacement):
            raise IllegalArgumentException(f"{fraction} is no fraction to sample at.")
        if not withReplacement:
            return self.filter(_draw(seed) < fraction)
        # A Poisson number of copies: how many of its cumulative probabilities the draw exceeds.
        copies = invoke("poisson_quantile", lit(float(fraction)), _draw(seed))
        repeated = self._frame.select(
            "*", invoke("explode", invoke("array_repeat", lit(0), copies))
        )
        return repeated.drop(repeated[-1])

    def sampleBy(
        self, col: ColumnOrName, fractions: Mapping[Any, float], seed: int | None = None
    ) -> "DataFrame":
        """As `sample`, with a fraction for each value of `col`. Other values are left out."""
        if not all(0 <= fraction <= 1 for fraction in fractions.values()):
            raise IllegalArgumentException("Each fraction must be from 0 to 1.")
        branches = [
            (as_column(col).eqNullSafe(key), lit(float(one))) for key, one in fractions.items()
        ]
        rate = (
            invoke("when", *(part for pair in branches for part in pair), lit(0.0))
            if branches
            else lit(0.0)
        )
        return self.filter(_draw(seed) < rate)

    def randomSplit(self, weights: Sequence[float], seed: int | None = None) -> "list[DataFrame]":
        """DataFrames that share the rows out at random, in proportion to `weights`."""
        if min(weights) < 0 or not sum(weights) > 0:
            raise PySparkValueError("Weights must be positive.", "VALUE_NOT_POSITIVE")
        edges = [0.0, *accumulate(weight / sum(weights) for weight in weights[:-1]), 1.0]
        draw = _draw(seed)
        # Each split reads the rows anew, and must find them in the same order.
        keys = [self[at] for at, one in enumerate(self.schema) if not contains_map(one.dataType)]
        ordered = self.sortWithinPartitions(*keys) if keys else self
        return [ordered.filter((draw >= low) & (draw < high)) for low, high in pairwise(edges)]

    def repartition(self, numPartitions: Any = None, *cols: ColumnOrName) -> "DataFrame":
        """In so many partitions, evenly or by the hash of `cols`. The number may be left out."""
        count, keys = _count_and_keys(numPartitions, cols)
        return self._apply(operators.repartition, "hash" if keys else "even", count, keys)

    def repartitionByRange(self, numPartitions: Any, *cols: ColumnOrName) -> "DataFrame":
        """In partitions that each hold a range of `cols`."""
        count, keys = _count_and_keys(numPartitions, cols)
        if not keys:
            raise PySparkValueError("repartitionByRange needs a column.", "CANNOT_BE_EMPTY")
        return self._apply(operators.repartition, "range", count, keys)

    def repartitionById(self, numPartitions: int, partitionIdCol: ColumnOrName) -> "DataFrame":
        """With each row in the partition that an integer column names, modulo their number."""
        index = as_column(partitionIdCol).cast("long")._node
        return self._apply(
            operators.repartition, "index", checked_partitions(numPartitions), [index]
        )

    def coalesce(self, numPartitions: int) -> "DataFrame":
        """In at most so many partitions, by joining neighbours."""
        return self._apply(operators.repartition, "coalesce", checked_partitions(numPartitions), [])

    def hint(self, name: str, *parameters: Any) -> "DataFrame":
        """Ask for a broadcast or a partitioning. Hints about a join's algorithm change nothing."""
        if name.lower() in BROADCAST_HINTS:
            return self._with(self._relation.then(Broadcast(self._relation.plan)))
        nodes = [(as_column(one) if isinstance(one, str) else lit(one))._node for one in parameters]
        return self._apply(apply_hint, name, nodes)

    def _by_name_or_position(self, cols: Sequence[Any]) -> list[syntax.Node]:
        listed = cols[0] if len(cols) == 1 and isinstance(cols[0], list | tuple) else cols
        if any(isinstance(one, int) and not 0 < abs(one) <= len(self.columns) for one in listed):
            raise PySparkValueError("A column's position counts from 1.", "INDEX_OUT_OF_RANGE")
        return [
            (self[one - 1] if one > 0 else self[-one - 1].desc())._node
            if isinstance(one, int)
            else as_column(one)._node
            for one in listed
        ]

    def _order(self, cols: Sequence[Any], ascending: Any) -> list[syntax.Node]:
        nodes = self._by_name_or_position(cols)
        if not nodes:
            raise PySparkValueError("A sort needs a column.", "CANNOT_BE_EMPTY")
        directions = ascending if isinstance(ascending, list | tuple) else [ascending] * len(nodes)
        if len(directions) != len(nodes):
            raise unsupported("an `ascending` list whose length is not the number of columns")
        return [
            node
            if is_up
            else syntax.Order(node.child if isinstance(node, syntax.Order) else node, False, False)
            for node, is_up in zip(nodes, directions)
        ]


def _draw(seed: int | None) -> Column:
    return invoke("rand", lit(random.randrange(2**63) if seed is None else int(seed)))


def _count_and_keys(
    first: Any, rest: Sequence[ColumnOrName]
) -> tuple[int | None, list[syntax.Node]]:
    if hasattr(type(first), "__index__"):
        return checked_partitions(first), as_nodes(rest)
    return None, as_nodes(rest if first is None else (first, *rest))
