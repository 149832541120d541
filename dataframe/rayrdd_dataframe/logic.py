"""The few expressions that the compiler builds and takes apart itself. Types must match already."""

from collections.abc import Iterable, Sequence

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import FALSE, TRUE, Call, Expr, Literal, call

_BOOLEAN = T.BooleanType()


def all_of(conditions: Iterable[Expr]) -> Expr:
    return _connect("and", [part for one in conditions for part in conjuncts(one)], TRUE)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return _connect("or", [part for one in conditions for part in disjuncts(one)], FALSE)


def conjuncts(condition: Expr) -> Sequence[Expr]:
    return () if condition == TRUE else _operands("and", condition)


def disjuncts(condition: Expr) -> Sequence[Expr]:
    return () if condition == FALSE else _operands("or", condition)


def negate(condition: Expr) -> Expr:
    return call("not", "(NOT {0})", _BOOLEAN, condition)


def equal(left: Expr, right: Expr) -> Expr:
    return call("=", "({0} = {1})", _BOOLEAN, left, right)


def same(left: Expr, right: Expr) -> Expr:
    """Equality for which two nulls are equal."""
    template = "({0} IS NOT DISTINCT FROM {1})"
    return call("<=>", template, _BOOLEAN, left, right, nullable=False, strict=False)


def compare(operator: str, left: Expr, right: Expr) -> Expr:
    return call(operator, f"({{0}} {operator} {{1}})", _BOOLEAN, left, right)


def is_null(value: Expr) -> Expr:
    return call("isnull", "({0} IS NULL)", _BOOLEAN, value, nullable=False, strict=False)


def is_not_null(value: Expr) -> Expr:
    return call("isnotnull", "({0} IS NOT NULL)", _BOOLEAN, value, nullable=False, strict=False)


def coalesce(*values: Expr) -> Expr:
    template = f"coalesce({placeholders(len(values))})"
    nullable = all(value.nullable for value in values)
    return call("coalesce", template, values[0].type, *values, nullable=nullable, strict=False)


def case(branches: Sequence[tuple[Expr, Expr]], otherwise: Expr | None = None) -> Expr:
    """The value of the first branch whose condition holds. No other branch is evaluated."""
    kind = branches[0][1].type
    otherwise = Literal(None, kind) if otherwise is None else otherwise
    tests = " ".join(f"WHEN {{{2 * n}}} THEN {{{2 * n + 1}}}" for n in range(len(branches)))
    template = f"CASE {tests} ELSE {{{2 * len(branches)}}} END"
    nullable = otherwise.nullable or any(value.nullable for _, value in branches)
    arguments = [part for branch in branches for part in branch]
    return call("case", template, kind, *arguments, otherwise, nullable=nullable, strict=False)


def failure(condition: str, message: str) -> str:
    """SQL that raises one of Spark's error conditions. `message` is our own text, with no quote."""
    return f"error('[{condition}] {message}')"


def placeholders(count: int, separator: str = ", ", first: int = 0) -> str:
    return separator.join(f"{{{index}}}" for index in range(first, first + count))


def _operands(name: str, condition: Expr) -> Sequence[Expr]:
    return (
        condition.arguments
        if isinstance(condition, Call) and condition.name == name
        else (condition,)
    )


def _connect(name: str, operands: Sequence[Expr], neutral: Expr) -> Expr:
    operands = list(dict.fromkeys(operands))
    if len(operands) < 2:
        return operands[0] if operands else neutral
    # The kernel's rendering of these two keeps an operand that can fail behind those before it.
    template = f"({placeholders(len(operands), f' {name.upper()} ')})"
    return call(name, template, _BOOLEAN, *operands, strict=False)
