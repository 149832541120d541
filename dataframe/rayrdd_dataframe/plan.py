"""Logical plans: immutable trees, compared by identity. A column is known by its attribute."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import TRUE, Attribute, Expr, SortKey, references_of
from rayrdd_dataframe.python.function import PythonCall, PythonFunction
from rayrdd_dataframe.sources import Source

Item = tuple[Attribute, Expr]
"""A column that a node makes, and what it is made from."""

JoinKind = Literal["inner", "left", "right", "full", "semi", "anti", "mark"]


class Plan:
    @property
    def children(self) -> tuple["Plan", ...]:
        return ()

    def with_children(self, children: Sequence["Plan"]) -> "Plan":
        return self

    @property
    def output(self) -> tuple[Attribute, ...]:
        raise NotImplementedError

    @property
    def expressions(self) -> Sequence[Expr]:
        return ()

    @cached_property
    def provides(self) -> frozenset[Attribute]:
        return frozenset(self.output)

    @cached_property
    def outer_references(self) -> frozenset[Attribute]:
        """The columns that a correlated subquery takes from the query around it."""
        own = references_of(self.expressions).difference(*[one.provides for one in self.children])
        return own.union(*[child.outer_references for child in self.children])

    def map_children(self, change: Callable[["Plan"], "Plan"]) -> "Plan":
        old = self.children
        new = [change(child) for child in old]
        return self if all(a is b for a, b in zip(old, new)) else self.with_children(new)

    def walk(self) -> Iterator["Plan"]:
        stack: list[Plan] = [self]
        while stack:
            yield (plan := stack.pop())
            stack += reversed(plan.children)


@dataclass(frozen=True, eq=False)
class Unary(Plan):
    child: Plan

    @property
    def children(self) -> tuple[Plan, ...]:
        return (self.child,)

    def with_children(self, children: Sequence[Plan]) -> Self:
        return replace(self, child=children[0])

    @cached_property
    def output(self) -> tuple[Attribute, ...]:
        return self.child.output + self.added

    @property
    def added(self) -> tuple[Attribute, ...]:
        return ()


@dataclass(frozen=True, eq=False)
class Scan(Plan):
    source: Source
    attributes: tuple[Attribute, ...]
    #: Each attribute's position in the source's schema.
    columns: tuple[int, ...]

    @property
    def output(self) -> tuple[Attribute, ...]:
        return self.attributes


@dataclass(frozen=True, eq=False)
class Computing(Unary):
    """A node that adds `items` to its child's columns."""

    items: tuple[Item, ...]

    @property
    def added(self) -> tuple[Attribute, ...]:
        return tuple([attribute for attribute, _ in self.items])

    @property
    def expressions(self) -> Sequence[Expr]:
        return [expression for _, expression in self.items]


class Extend(Computing):
    """The analyzer drops no column, so a later filter or sort can still reach it. Pruning does."""


class Window(Computing):
    """Every item is `Windowed`, and all have the same partitioning."""


class Generate(Computing):
    """A row for each position in the items' arrays. A shorter array gives nulls."""


class Evaluate(Computing):
    """Every item is a `PythonCall`."""


@dataclass(frozen=True, eq=False)
class Emit(Generate):
    """A row for each struct that a Python table function gives. Its call is the one item."""

    #: Whether a row that gives none is kept, with a null.
    outer: bool = False
    #: The position of the argument that is a table's row, if one is.
    row: int | None = None
    #: With these, even if there are none, each key's rows go to one instance, in `order`.
    partition: tuple[Expr, ...] | None = None
    order: tuple[SortKey, ...] = ()

    @property
    def call(self) -> PythonCall:
        ((_, call),) = self.items
        assert isinstance(call, PythonCall)
        return call

    @property
    def expressions(self) -> Sequence[Expr]:
        return [self.call, *(self.partition or ()), *(key.expression for key in self.order)]


class Project(Computing):
    """Only `items`. An item may pass an attribute on as it is."""

    @cached_property
    def output(self) -> tuple[Attribute, ...]:
        return self.added


@dataclass(frozen=True, eq=False)
class Filter(Unary):
    condition: Expr

    @property
    def expressions(self) -> Sequence[Expr]:
        return (self.condition,)


@dataclass(frozen=True, eq=False)
class GroupBy(Unary):
    """With no keys there is always one row."""

    keys: tuple[Item, ...]
    aggregates: tuple[Item, ...] = ()

    @cached_property
    def output(self) -> tuple[Attribute, ...]:
        return tuple([attribute for attribute, _ in self.keys + self.aggregates])

    @property
    def expressions(self) -> Sequence[Expr]:
        return [expression for _, expression in self.keys + self.aggregates]


@dataclass(frozen=True, eq=False)
class Sort(Unary):
    keys: tuple[SortKey, ...]
    within_partitions: bool = False

    @property
    def expressions(self) -> Sequence[Expr]:
        return [key.expression for key in self.keys]


@dataclass(frozen=True, eq=False)
class Limit(Unary):
    count: int | None
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Repartition(Unary):
    """With "index", the one key is the partition's number. No `count` means the default."""

    kind: Literal["even", "hash", "range", "index", "coalesce"]
    count: int | None
    keys: tuple[SortKey, ...] = ()

    @property
    def expressions(self) -> Sequence[Expr]:
        return [key.expression for key in self.keys]


@dataclass(frozen=True, eq=False)
class Numbered(Unary):
    """Adds each row's partition, and its position there. Nothing may be moved across it."""

    partition: Attribute
    row: Attribute
    #: More columns, each with a seed: what `rand` gives for it. The kernel would ask for fewer
    #: rows at a time, which takes several times as long.
    draws: tuple[tuple[Attribute, int], ...] = ()

    @property
    def added(self) -> tuple[Attribute, ...]:
        return self.partition, self.row, *(column for column, _ in self.draws)


class Broadcast(Unary):
    """The user's hint that this side of a join is small."""


@dataclass(frozen=True, eq=False)
class Join(Plan):
    """A mark join gives every left row, and `mark`: whether it has a match."""

    left: Plan
    right: Plan
    kind: JoinKind = "inner"
    condition: Expr = TRUE
    mark: Attribute | None = None

    @property
    def children(self) -> tuple[Plan, ...]:
        return self.left, self.right

    def with_children(self, children: Sequence[Plan]) -> Self:
        return replace(self, left=children[0], right=children[1])

    @cached_property
    def output(self) -> tuple[Attribute, ...]:
        if self.kind in ("semi", "anti", "mark"):
            return self.left.output + ((self.mark,) if self.mark else ())
        return self.left.output + self.right.output

    @property
    def expressions(self) -> Sequence[Expr]:
        return (self.condition,)


@dataclass(frozen=True, eq=False)
class Union(Plan):
    """Each input is a `Project` whose items line up with `attributes`."""

    inputs: tuple[Plan, ...]
    attributes: tuple[Attribute, ...]

    @property
    def children(self) -> tuple[Plan, ...]:
        return self.inputs

    def with_children(self, children: Sequence[Plan]) -> Self:
        return replace(self, inputs=tuple(children))

    @property
    def output(self) -> tuple[Attribute, ...]:
        return self.attributes


class PreviousLevel(Source):
    """What a `Recursion`'s step reads: the rows that it gave the time before."""

    description = "the previous level"
    rows = 1000.0
    size = 100_000.0
    partitions = 1

    def __init__(self, schema: T.StructType) -> None:
        self.schema = schema


@dataclass(frozen=True, eq=False)
class Recursion(Plan):
    """The rows of `anchor`, and of `step` until it gives none. Both line up with `attributes`."""

    anchor: Plan
    step: Plan
    previous: PreviousLevel
    attributes: tuple[Attribute, ...]
    #: The most that it may have, or 0 for the session's limit.
    levels: int
    #: The columns of `anchor` and `step`, which rules may reorder.
    columns: tuple[tuple[Attribute, ...], ...]

    @property
    def children(self) -> tuple[Plan, ...]:
        return self.anchor, self.step

    def with_children(self, children: Sequence[Plan]) -> Self:
        return replace(self, anchor=children[0], step=children[1])

    @property
    def output(self) -> tuple[Attribute, ...]:
        return self.attributes

    @property
    def expressions(self) -> Sequence[Expr]:
        return [column for side in self.columns for column in side]


class Input(NamedTuple):
    """What a `Transform` gives its function: `columns`, by group or else by partition."""

    plan: Plan
    columns: tuple[Attribute, ...]
    keys: tuple[Expr, ...] | None

    @property
    def expressions(self) -> Sequence[Expr]:
        return (*self.columns, *(self.keys or ()))


@dataclass(frozen=True, eq=False)
class Transform(Plan):
    """The rows that a Python function makes of whole tables."""

    inputs: tuple[Input, ...]
    function: PythonFunction
    attributes: tuple[Attribute, ...]
    #: Whether its tasks start together, and can wait for one another.
    barrier: bool = False

    @property
    def children(self) -> tuple[Plan, ...]:
        return tuple([one.plan for one in self.inputs])

    def with_children(self, children: Sequence[Plan]) -> Self:
        inputs = [one._replace(plan=child) for one, child in zip(self.inputs, children)]
        return replace(self, inputs=tuple(inputs))

    @property
    def output(self) -> tuple[Attribute, ...]:
        return self.attributes

    @property
    def expressions(self) -> Sequence[Expr]:
        return [expression for one in self.inputs for expression in one.expressions]


def passing(attributes: Sequence[Attribute]) -> tuple[Item, ...]:
    """Items that pass attributes on as they are."""
    return tuple(zip(attributes, attributes))


def named(expression: Expr, name: str = "value") -> Item:
    """A new column for `expression`."""
    return Attribute(name, expression.type, expression.nullable), expression


def scan(source: Source) -> Scan:
    fields = source.schema.fields
    attributes = tuple(Attribute(one.name, one.dataType, one.nullable) for one in fields)
    return Scan(source, attributes, tuple(range(len(fields))))


def filtered(plan: Plan, condition: Expr) -> Plan:
    return plan if condition == TRUE else Filter(plan, condition)


def extended(plan: Plan, items: Sequence[Item]) -> Plan:
    return Extend(plan, tuple(items)) if items else plan
