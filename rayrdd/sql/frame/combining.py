"""Joins, set operations and subqueries."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rayrdd.errors import AnalysisException, PySparkTypeError, SessionNotSameException
from rayrdd.sql.column import Column, invoke, require_column
from rayrdd.sql.frame.base import Base
from rayrdd.sql.window import Window
from rayrdd_dataframe import syntax
from rayrdd_dataframe.analyzer import combining
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.analyzer.resolver import Context, Resolver
from rayrdd_dataframe.queries import JoinKind, SetOperator

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

_JOIN_KINDS: dict[str, JoinKind] = {
    "inner": "inner",
    "cross": "inner",
    "left": "left",
    "leftouter": "left",
    "right": "right",
    "rightouter": "right",
    "full": "full",
    "fullouter": "full",
    "outer": "full",
    "semi": "semi",
    "leftsemi": "semi",
    "anti": "anti",
    "leftanti": "anti",
}


class Combining(Base):
    def join(self, other: "DataFrame", on: Any = None, how: str | None = None) -> "DataFrame":
        """Join on the columns that `on` names, which then appear once, or on its conditions.

        >>> orders.join(customers, "customer_id", "left")
        """
        kind = _join_kind(how)
        given = [] if on is None else list(on) if isinstance(on, list | tuple) else [on]
        using = [one for one in given if isinstance(one, str)]
        condition = None
        for one in given if len(using) < len(given) else ():
            part = require_column(one, "on")
            condition = part if condition is None else invoke("and", condition, part)
        node = None if condition is None else condition._node
        return self._apply(combining.join, self._relation_of(other), kind, node, using)

    def crossJoin(self, other: "DataFrame") -> "DataFrame":
        return self.join(other)

    def lateralJoin(
        self, other: "DataFrame", on: Column | None = None, how: str | None = None
    ) -> "DataFrame":
        """Join each row to what `other` gives for it, through columns marked `outer()`."""

        def join(left: Relation, context: Context) -> Relation:
            right = other._within(replace(context, outer=Resolver(left, context)))
            return combining.join(
                left, right, _join_kind(how), None if on is None else on._node, (), context
            )

        return self._apply(join)

    def nearestByJoin(
        self,
        other: "DataFrame",
        rankingExpression: Column,
        numResults: int,
        mode: str,
        direction: str,
        *,
        joinType: str = "inner",
    ) -> "DataFrame":
        """Join each row to the `numResults` rows of `other` that rank best. It is always exact.

        With the direction "distance" the lowest rank best, and with "similarity" the highest.
        """
        if (
            mode not in ("approx", "exact")
            or direction not in ("distance", "similarity")
            or numResults < 1
        ):
            raise AnalysisException(
                "nearestByJoin has no such mode, direction or number of results."
            )
        if _join_kind(joinType) not in ("inner", "left"):
            raise AnalysisException(
                "nearestByJoin is an inner or a left join.", "UNSUPPORTED_JOIN_TYPE"
            )
        ours = self._frame.select("*", invoke("monotonically_increasing_id"))
        ranking = rankingExpression.asc() if direction == "distance" else rankingExpression.desc()
        place = invoke("row_number").over(Window.partitionBy(ours[-1]).orderBy(ranking))
        ranked = ours.join(other, rankingExpression.isNotNull(), joinType).select("*", place)
        return ranked.filter(ranked[-1] <= numResults).drop(ours[-1], ranked[-1])

    def zip(self, other: "DataFrame") -> "DataFrame":
        """The columns of two DataFrames that were selected from the same rows."""
        return self._with(combining.side_by_side(self._relation, self._relation_of(other)))

    def union(self, other: "DataFrame") -> "DataFrame":
        """The rows of both, repeats included, with columns matched by position."""
        return self._set_operation("union", other, keep_repeats=True)

    unionAll = union

    def unionByName(self, other: "DataFrame", allowMissingColumns: bool = False) -> "DataFrame":
        """As `union`, with columns matched by name."""
        with self._session._analyzing():
            theirs = self._relation_of(other)
            return self._with(combining.union_by_name(self._relation, theirs, allowMissingColumns))

    def intersect(self, other: "DataFrame") -> "DataFrame":
        """The distinct rows that both have."""
        return self._set_operation("intersect", other, keep_repeats=False)

    def intersectAll(self, other: "DataFrame") -> "DataFrame":
        return self._set_operation("intersect", other, keep_repeats=True)

    def subtract(self, other: "DataFrame") -> "DataFrame":
        """The distinct rows that `other` lacks."""
        return self._set_operation("except", other, keep_repeats=False)

    def exceptAll(self, other: "DataFrame") -> "DataFrame":
        return self._set_operation("except", other, keep_repeats=True)

    def scalar(self) -> Column:
        """This DataFrame's one value, as a column for another."""
        return Column(syntax.Subquery("scalar", self._within))

    def exists(self) -> Column:
        """Whether this DataFrame has a row, as a column for another."""
        return Column(syntax.Subquery("exists", self._within))

    def _set_operation(
        self, operator: SetOperator, other: "DataFrame", keep_repeats: bool
    ) -> "DataFrame":
        with self._session._analyzing():
            theirs = self._relation_of(other)
            return self._with(
                combining.set_operation(operator, self._relation, theirs, keep_repeats)
            )

    def _relation_of(self, other: object) -> Relation:
        if not isinstance(other, Base):
            raise PySparkTypeError(
                f"Expected a DataFrame, not {type(other).__name__}.", "NOT_EXPECTED_TYPE"
            )
        if other._session.sparkContext is not self._session.sparkContext:
            raise SessionNotSameException("These DataFrames belong to different SparkContexts.")
        return other._relation


def _join_kind(how: str | None) -> JoinKind:
    if kind := _JOIN_KINDS.get((how or "inner").lower().replace("_", "")):
        return kind
    raise AnalysisException(
        f"There is no join type {how!r}. Use one of: {', '.join(_JOIN_KINDS)}.",
        "UNSUPPORTED_JOIN_TYPE",
    )
