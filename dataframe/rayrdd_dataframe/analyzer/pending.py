"""Expressions that exist only during analysis, until a plan node takes their place."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Attribute, Expr
from rayrdd_dataframe.plan import Plan


@dataclass(frozen=True, eq=False)
class Subquery(Expr):
    """The one `value` that `plan` gives, or with no `value`, whether it gives any row."""

    plan: Plan
    value: Attribute | None = None

    @property
    def type(self) -> T.DataType:  # type: ignore[override]
        return self.value.type if self.value else T.BooleanType()

    @property
    def nullable(self) -> bool:  # type: ignore[override]
        return self.value is not None

    @cached_property
    def references(self) -> frozenset[Attribute]:
        return self.plan.outer_references

    def _identity(self) -> object:
        return self.plan, self.value


@dataclass(frozen=True, eq=False)
class Membership(Expr):
    """`values IN (plan)`, where `columns` are the plan's, cast to the values' types."""

    values: tuple[Expr, ...]
    plan: Plan
    columns: tuple[Expr, ...]
    type: T.DataType = T.BooleanType()  # noqa: RUF009
    nullable: bool = True

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.values

    def with_children(self, children: tuple[Expr, ...]) -> Self:
        return replace(self, values=children)

    @cached_property
    def references(self) -> frozenset[Attribute]:
        return self.plan.outer_references.union(*[value.references for value in self.values])

    def _identity(self) -> object:
        return self.plan


@dataclass(frozen=True, eq=False)
class GroupingMask(Expr):
    """One bit for each key, set where the row's grouping set leaves it out. No keys means all."""

    keys: tuple[Expr, ...]
    type: T.DataType
    nullable: bool = False

    def _identity(self) -> object:
        return self.keys, self.type
