"""Typed expressions: what the analyzer makes, and the optimizer and the kernel work on.

They are immutable, and equal when they compute the same thing. Every one has exactly the physical
type of its Spark type (see `data.layout`), so a template never has to wonder what it is given.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from rayrdd_dataframe import types as T

_attribute_ids = itertools.count()


class Expr:
    type: T.DataType
    nullable: bool

    @property
    def children(self) -> tuple["Expr", ...]:
        return ()

    def with_children(self, children: tuple["Expr", ...]) -> "Expr":
        return self

    def _identity(self) -> object:
        """What tells this node from others with the same children."""
        raise NotImplementedError

    @cached_property
    def _key(self) -> tuple[object, ...]:
        return (self._identity(), *self.children)

    @cached_property
    def _hash(self) -> int:
        return hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Expr) and self._hash == other._hash and self._key == other._key
        )

    @cached_property
    def references(self) -> frozenset["Attribute"]:
        return frozenset().union(*[child.references for child in self.children])

    @cached_property
    def varies(self) -> bool:
        """Whether it depends on a column, or on a parameter of a lambda."""
        return bool(self.references) or any([child.varies for child in self.children])  # noqa: C419

    @cached_property
    def size(self) -> int:
        return 1 + sum([child.size for child in self.children])

    @cached_property
    def can_fail(self) -> bool:
        """Whether a guard that the user wrote before it must really be evaluated first."""
        return any([child.can_fail for child in self.children])  # noqa: C419

    @cached_property
    def has_aggregate(self) -> bool:
        return isinstance(self, Aggregate) or any([one.has_aggregate for one in self.children])  # noqa: C419

    @cached_property
    def is_scalar(self) -> bool:
        """Whether it is made of columns, literals and calls alone."""
        is_plain = isinstance(self, Attribute | Literal | Call | Variable | Lambda)
        return is_plain and all([child.is_scalar for child in self.children])  # noqa: C419

    def rewrite(self, rule: Callable[["Expr"], "Expr | None"]) -> "Expr":
        """Top down: where `rule` gives a replacement, that is used and not looked into."""
        if (replacement := rule(self)) is not None:
            return replacement
        old = self.children
        new = tuple([child.rewrite(rule) for child in old])
        return self if all(a is b for a, b in zip(old, new)) else self.with_children(new)

    def substitute(self, values: Mapping[Any, "Expr"]) -> "Expr":
        return self.rewrite(values.get)

    def walk(self) -> Iterator["Expr"]:
        stack: list[Expr] = [self]
        while stack:
            yield (expression := stack.pop())
            stack += expression.children


@dataclass(frozen=True, eq=False)
class Attribute(Expr):
    """A column of a plan. It is known by its id; the name is for people."""

    name: str
    type: T.DataType
    nullable: bool = True
    id: int = field(default_factory=_attribute_ids.__next__)

    def __hash__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attribute) and self.id == other.id

    @property
    def references(self) -> frozenset["Attribute"]:
        return frozenset([self])

    def _identity(self) -> object:
        return self.id

    def renewed(self) -> "Attribute":
        return Attribute(self.name, self.type, self.nullable)

    def __str__(self) -> str:
        return f"{self.name}#{self.id}"


@dataclass(frozen=True, eq=False)
class Literal(Expr):
    """`value` is None, or a bool, int, float, Decimal, str, bytes or date. A timestamp is a naive
    `datetime` in UTC, and an interval an `int`. Arrays, maps and structs are built by calls.
    """

    value: Any
    type: T.DataType

    @property
    def nullable(self) -> bool:  # type: ignore[override]
        return self.value is None

    def _identity(self) -> object:
        return repr(self.value), self.type

    def __str__(self) -> str:
        return repr(self.value) if isinstance(self.value, str) else str(self.value)


@dataclass(frozen=True, eq=False)
class Variable(Expr):
    """A parameter of a `Lambda`. `name` is its name in the kernel's SQL."""

    name: str
    type: T.DataType
    nullable: bool = True
    varies = True

    def _identity(self) -> object:
        return self.name, self.type

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Lambda(Expr):
    """An argument of a `Call` whose template takes a lambda there. It has its body's type."""

    parameters: tuple[Variable, ...]
    body: Expr
    nullable: bool = False

    @property
    def type(self) -> T.DataType:  # type: ignore[override]
        return self.body.type

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.body,)

    def with_children(self, children: tuple[Expr, ...]) -> Self:
        return replace(self, body=children[0])

    def _identity(self) -> object:
        return self.parameters

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.parameters))}) -> {self.body}"


@dataclass(frozen=True)
class ArrowFunction:
    """What SQL cannot express: a module-level function from Arrow arrays, nulls included, to an
    array. A template calls it by `name`, which must be unique to the function and its types.
    """

    name: str
    function: Callable[..., Any]
    parameters: tuple[T.DataType, ...]
    result: T.DataType
    #: Whether it is a loop in Python over the rows.
    loops: bool = False


@dataclass(frozen=True, eq=False)
class Call(Expr):
    """A scalar function, with the DuckDB SQL that gives Spark's answer.

    `template` names its arguments `{0}`, `{1}`, ..., and doubles any brace of its own. An
    argument that appears more than once is still evaluated once, up front. Users' text never goes
    into a template: it is passed as a `Literal`.
    """

    name: str
    arguments: tuple[Expr, ...]
    type: T.DataType
    nullable: bool
    template: str
    #: Whether a null in any argument always gives null.
    strict: bool = True
    #: Whether ordinary data can make it raise, as with a division, a cast or an index.
    raises: bool = False
    needs: tuple[ArrowFunction, ...] = ()

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.arguments

    def with_children(self, children: tuple[Expr, ...]) -> Self:
        return replace(self, arguments=children)

    def _identity(self) -> object:
        return self.template, self.type

    @cached_property
    def can_fail(self) -> bool:
        return (self.raises and self.varies) or super().can_fail

    def __str__(self) -> str:
        if len(self.arguments) == 2 and (not self.name[0].isalpha() or self.name in ("and", "or")):
            return f"({self.arguments[0]} {self.name} {self.arguments[1]})"
        return f"{self.name}({', '.join(map(str, self.arguments))})"


@dataclass(frozen=True, eq=False)
class Aggregate(Expr):
    """One of DuckDB's own aggregate or window functions; the kernel casts its result to `type`.

    Spark's functions are scalar expressions over these, as `avg` is a sum over a count. The
    analyzer puts DISTINCT, FILTER and OVER on each one that it finds in such an expression.
    """

    function: str
    arguments: tuple[Expr, ...]
    type: T.DataType
    nullable: bool = True
    #: SQL that combines partial results `{0}`. With None, a group's rows must all meet.
    merge: str | None = None
    #: The result for no rows, where that is not null.
    empty: Expr | None = None
    distinct: bool = False
    filter: Expr | None = None
    ignore_nulls: bool = False
    depends_on_order: bool = False
    #: For `rank`, `lag` and the like, which need an ordered window and take no frame.
    needs_window: bool = False
    #: The order in which it takes a group's rows.
    order: tuple["SortKey", ...] = ()
    #: Where results cannot be merged: SQL that makes an array of doubles from DuckDB's running
    #: state `{0}`. Those arrays are then the partial results.
    state: str | None = None
    gives_state: bool = False
    #: With `state`: SQL that combines such arrays `{0}` into one, for a stream to keep.
    pool: str | None = None

    def partial(self) -> "Aggregate":
        """What each partition computes for `merge`."""
        numbers = T.ArrayType(T.DoubleType())
        return replace(self, type=numbers, gives_state=True) if self.state else self

    @property
    def children(self) -> tuple[Expr, ...]:
        keys = [key.expression for key in self.order]
        return (*self.arguments, *keys, *([self.filter] if self.filter else []))

    def with_children(self, children: tuple[Expr, ...]) -> Self:
        count = len(self.arguments)
        return replace(
            self,
            arguments=children[:count],
            order=tuple(map(SortKey.on, self.order, children[count:])),
            filter=self.filter and children[-1],
        )

    def _identity(self) -> object:
        options = self.distinct, self.ignore_nulls, _directions(self.order)
        return self.function, self.type, len(self.arguments), options

    def __str__(self) -> str:
        arguments = "DISTINCT " * self.distinct + ", ".join(map(str, self.arguments))
        return f"{self.function}({arguments})" + (f" FILTER {self.filter}" if self.filter else "")


@dataclass(frozen=True)
class SortKey:
    expression: Expr
    ascending: bool = True
    nulls_first: bool = True

    def on(self, expression: Expr) -> "SortKey":
        return replace(self, expression=expression)

    def __str__(self) -> str:
        return f"{self.expression} {'ASC' if self.ascending else 'DESC'}"


def _directions(keys: Iterable[SortKey]) -> tuple[tuple[bool, bool], ...]:
    return tuple((key.ascending, key.nulls_first) for key in keys)


@dataclass(frozen=True)
class Frame:
    """Bounds are signed offsets from the current row, in physical form; None is unbounded."""

    unit: str
    lower: Any
    upper: Any
    #: For offsets such as a month: how far each bound is from this row. They keep the signs above.
    distances: tuple[Expr, ...] = ()


@dataclass(frozen=True, eq=False)
class Windowed(Expr):
    """`function` is not among the children, so a search for aggregates passes it over."""

    function: Aggregate
    partition: tuple[Expr, ...]
    order: tuple[SortKey, ...]
    frame: Frame | None

    @property
    def type(self) -> T.DataType:  # type: ignore[override]
        return self.function.type

    @property
    def nullable(self) -> bool:  # type: ignore[override]
        return self.function.nullable

    @property
    def children(self) -> tuple[Expr, ...]:
        keys = [key.expression for key in self.order]
        distances = self.frame.distances if self.frame else ()
        return (*self.function.children, *self.partition, *keys, *distances)

    def with_children(self, children: tuple[Expr, ...]) -> Self:
        first = len(self.function.children)
        second = first + len(self.partition)
        return replace(
            self,
            function=self.function.with_children(children[:first]),
            partition=children[first:second],
            order=tuple(map(SortKey.on, self.order, children[second:])),
            frame=self.frame
            and replace(self.frame, distances=children[second + len(self.order) :]),
        )

    def _identity(self) -> object:
        return self.function._identity(), len(self.partition), _directions(self.order), self.frame

    def __str__(self) -> str:
        return f"{self.function} OVER ({', '.join(map(str, (*self.partition, *self.order)))})"


#: Where a row is. The analyzer binds these, for `rand`, samples and increasing ids.
PARTITION_INDEX = Attribute("partition", T.IntegerType(), nullable=False)
ROW_INDEX = Attribute("row", T.LongType(), nullable=False)

#: The kernel is given its value when a query runs.
NOW = Call("current_timestamp", (), T.TimestampType(), nullable=False, template="now")
NULL = Literal(None, T.NullType())
TRUE = Literal(True, T.BooleanType())
FALSE = Literal(False, T.BooleanType())


def call(
    name: str,
    template: str,
    type: T.DataType,
    *arguments: Expr,
    nullable: bool | None = None,
    strict: bool = True,
    raises: bool = False,
    needs: Iterable[ArrowFunction] = (),
) -> Call:
    """A `Call` that is nullable if any argument is, unless `nullable` says otherwise."""
    if nullable is None:
        nullable = any(argument.nullable for argument in arguments)
    return Call(name, arguments, type, nullable, template, strict, raises, tuple(needs))


def functions_in(expressions: Iterable[Expr]) -> list[ArrowFunction]:
    """The Python functions that the kernel must know to evaluate these."""
    calls = (one for root in expressions for one in root.walk() if isinstance(one, Call))
    return list({function.name: function for one in calls for function in one.needs}.values())


def references_of(expressions: Iterable[Expr]) -> frozenset[Attribute]:
    return frozenset().union(*[expression.references for expression in expressions])
