"""The plan node of a grouping that may be estimated, and what it asks of a sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rayrdd_dataframe.expressions import Attribute, Expr
from rayrdd_dataframe.plan import GroupBy, Plan, Unary
from rayrdd_dataframe.queries import Tolerance

Kind = Literal["count", "sum", "avg", "quantile"]


class Inestimable(Exception):
    """Why a query runs exactly, in words that can follow "because"."""


@dataclass(frozen=True)
class Measure:
    """One aggregate that a sample can estimate."""

    kind: Kind
    #: A double for each row of the grouping's input, which is null where the row does not count.
    value: Expr
    #: The aggregate itself, over the grouping's output.
    exact: Expr
    estimate: Attribute
    low: Attribute
    high: Attribute
    #: A quantile's places, from 0 to 1. There are several if its result is an array.
    fractions: tuple[float, ...] = ()

    @property
    def columns(self) -> tuple[Attribute, Attribute, Attribute]:
        return self.estimate, self.low, self.high


@dataclass(frozen=True)
class Question:
    grouping: GroupBy
    measures: tuple[Measure, ...]
    #: The most measures that one column multiplies or divides, and whether any is a divisor.
    factors: int
    divides: bool
    #: Holds for a group that HAVING keeps at one end of an interval and drops at the other.
    undecided: Expr

    @property
    def is_compound(self) -> bool:
        return self.factors > 1 or self.divides

    def error_of_each(self, error: float) -> float:
        """The relative error of the measures under which every column is within `error`."""
        return 1 - (1 + error) ** (-1 / self.factors) if self.is_compound else error


@dataclass(frozen=True, eq=False)
class Estimate(Unary):
    """Its child is the exact answer, which is what runs unless an estimate is put in its place."""

    tolerance: Tolerance
    #: Or else why no sample could answer it.
    question: Question | str


def outermost_estimates(plan: Plan, known: Mapping[Plan, Sequence[Plan]]) -> Iterator[Estimate]:
    """The search stops at a plan whose rows are `known`, as they may become meanwhile."""
    stack, seen = [plan], {plan}
    while stack:
        node = stack.pop()
        if isinstance(node, Estimate) and not known.get(node):
            yield node
        if not known.get(node):
            stack += (unseen := [child for child in node.children if child not in seen])
            seen.update(unseen)
