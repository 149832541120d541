"""Giving users' Python functions their plan nodes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.builtin_sources import Values
from rayrdd_dataframe.errors import AnalysisException, unsupported
from rayrdd_dataframe.expressions import TRUE, Aggregate, Call, Expr, SortKey
from rayrdd_dataframe.functions.generators import Generator
from rayrdd_dataframe.functions.registry import Function
from rayrdd_dataframe.functions.structs import field_of
from rayrdd_dataframe.plan import (
    Emit,
    Evaluate,
    Extend,
    Filter,
    Generate,
    Plan,
    Project,
    Scan,
    Unary,
    extended,
    filtered,
    named,
)
from rayrdd_dataframe.python.function import PythonAggregate, PythonCall


class Routine(Function):
    """A user's function. It is built from all its arguments, and the names of the last ones."""

    def __call__(self, /, *arguments: Expr, **named: Expr) -> Expr:
        return self.build([*arguments, *named.values()], list(named))


def routine(name: str, build: Callable[[list[Expr], list[str]], Expr]) -> Routine:
    return Routine(name, build, 0, None, None)


@dataclass(frozen=True, eq=False)
class TableArgument(Expr):
    """`TABLE(...)`. With a `partition`, even an empty one, the rows of each key go together."""

    relation: Relation
    partition: tuple[Expr, ...] | None
    order: tuple[SortKey, ...]
    nullable: bool = False

    @property
    def type(self) -> T.DataType:  # type: ignore[override]
        return self.relation.schema

    def _identity(self) -> object:
        return id(self)


@dataclass(frozen=True, eq=False, kw_only=True)
class TableCall(Generator):
    """A table function as a generator. With a `table`, it reads that, and not the rows at hand."""

    call: PythonCall
    table: Plan | None = None
    #: The position of the argument that holds the table's row.
    row: int | None = None
    partition: tuple[Expr, ...] | None = None
    order: tuple[SortKey, ...] = ()

    @property
    def children(self) -> tuple[Expr, ...]:
        keys = [key.expression for key in self.order]
        return (*self.call.arguments, *keys, *(self.partition or ()))

    def with_children(self, children: tuple[Expr, ...]) -> Self:
        first = len(self.call.arguments)
        second = first + len(self.order)
        return replace(
            self,
            call=self.call.with_children(children[:first]),
            order=tuple(map(SortKey.on, self.order, children[first:second])),
            partition=None if self.partition is None else children[second:],
        )

    def _identity(self) -> object:
        return self.call._identity(), self.outer, self.walked

    @property
    def element_type(self) -> tuple[T.DataType, bool]:
        return self.call.type, False

    def source(self, plan: Plan) -> Plan:
        """The rows that it is called for, where `plan` has the rows at hand."""
        if plan.output and self.table:
            raise unsupported("a TABLE argument of a function that is not alone in FROM")
        if plan.output and self.call.function.form == "arrow":
            raise _arrow_in_lateral_join()
        return self.table or plan

    def over(self, plan: Plan) -> Plan:
        """Its node, once its children have been lowered onto `plan`."""
        items = ((self.walked[0], self.call),)
        return Emit(plan, items, self.outer, self.row, self.partition, self.order)


def table_call(call: PythonCall, table: TableArgument | None, row: int | None) -> TableCall:
    if table is None:
        return TableCall(call, _fields, call=call)
    plan, partition, order = table.relation.plan, table.partition, table.order
    return TableCall(
        call, _fields, call=call, table=plan, row=row, partition=partition, order=order
    )


def evaluate_calls(plan: Plan, expressions: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    """Make a column of each call whose arguments the kernel can compute, innermost first."""
    lowered = list(expressions)
    while ready := [one for one in calls_in(lowered) if all(c.is_scalar for c in one.children)]:
        items = tuple(named(one, one.function.name) for one in ready)
        plan, columns = Evaluate(plan, items), {call: column for column, call in items}
        lowered = [one if one.is_scalar else one.substitute(columns) for one in lowered]
    return plan, lowered


def evaluate_on_side(side: Plan, condition: Expr) -> tuple[Plan, Expr]:
    """Make columns of the calls in a join's condition that need only this side."""
    calls = calls_in([condition])
    own = [one for one in calls if one.references and one.references <= side.provides]
    side, values = evaluate_calls(side, own)
    return side, condition.substitute(dict(zip(own, values)))


def calls_in(expressions: Sequence[Expr]) -> list[PythonCall]:
    parts = (one for root in expressions if not root.is_scalar for one in root.walk())
    return list(dict.fromkeys(one for one in parts if isinstance(one, PythonCall)))


def are_in_python(aggregates: Sequence[Aggregate]) -> bool:
    """Whether a grouping's aggregates are Python functions. They must all be, or none."""
    own = [one for one in aggregates if isinstance(one, PythonAggregate)]
    if own and len(own) < len(aggregates):
        raise AnalysisException(
            f"The Python aggregate `{own[0].function}` cannot be computed together with built-in "
            "aggregates. Aggregate twice, and join the results.",
            "INVALID_PANDAS_UDF_PLACEMENT",
        )
    if any(one.filter for one in own):
        raise AnalysisException(
            "A pivot cannot take a Python aggregate.", "UNSUPPORTED_FEATURE.PANDAS_UDAF_IN_PIVOT"
        )
    return bool(own)


def call_for_each_row(left: Plan, right: Plan, outer: bool, condition: Expr) -> Plan | None:
    """A lateral join, if `right` only calls generators or table functions.

    A join by way of the distinct outer values would cost more, and would hide repeated rows, and
    their order, from a table function.
    """
    steps: list[Unary] = []
    while isinstance(right, Extend | Project | Filter | Evaluate | Generate):
        steps.append(right)
        right = right.child
    calls = [one for one in steps if isinstance(one, Emit)]
    if not any(isinstance(one, Generate) for one in steps) or not _is_one_row(right):
        return None
    if any(one.call.function.form == "arrow" for one in calls):
        raise _arrow_in_lateral_join()
    if outer and not (condition == TRUE and all(map(_keeps_padding, steps))):
        return None
    for step in reversed(steps):
        if isinstance(step, Project):
            left = extended(left, [item for item in step.items if item[0] != item[1]])
        elif isinstance(step, Emit):
            left = replace(step, child=left, outer=outer or step.outer)
        else:
            left = replace(step, child=left)
    return filtered(left, condition)


def _fields(row: Expr) -> list[tuple[str, Expr]]:
    assert isinstance(row.type, T.StructType)
    return [(name, field_of(row, at)) for at, name in enumerate(row.type.names)]


def _is_one_row(plan: Plan) -> bool:
    is_values = isinstance(plan, Scan) and isinstance(plan.source, Values) and plan.source.rows == 1
    return is_values and not plan.output


def _keeps_padding(step: Plan) -> bool:
    """Whether a row of nulls stays one row of nulls."""

    def is_null(value: Expr) -> bool:
        if isinstance(value, Call):
            return value.strict and len(value.arguments) == 1 and is_null(value.arguments[0])
        return value in step.children[0].provides

    is_projection = isinstance(step, Extend | Project) and all(map(is_null, step.expressions))
    return is_projection or isinstance(step, Emit)


def _arrow_in_lateral_join() -> AnalysisException:
    return AnalysisException(
        "An Arrow table function does not say which row gave which, so it cannot be joined to "
        "its input. Pass the input as a TABLE argument.",
        "LATERAL_JOIN_WITH_ARROW_UDTF_UNSUPPORTED",
    )
