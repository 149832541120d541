"""Multiplying decimals in 64 bits on their way into a sum, where statistics show that they fit.

The kernel checks each product, so a file with false statistics gives an error and no wrong sum.
"""

import math
from dataclasses import replace

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Aggregate, Attribute, Call, Expr, Literal, call
from rayrdd_dataframe.optimizer.estimates import rows
from rayrdd_dataframe.plan import Filter, GroupBy, Join, Plan, Project, Scan

_DIGITS = 18
# With fewer, reading every row group's statistics takes longer than it saves.
_MANY_ROWS = 1_000_000


def narrow_decimals(plan: Plan) -> Plan:
    plan = plan.map_children(narrow_decimals)
    if not isinstance(plan, GroupBy):
        return plan
    totals = [(name, _total(one, plan.child)) for name, one in plan.aggregates]
    return replace(plan, aggregates=tuple(totals))


def _total(aggregate: Expr, source: Plan) -> Expr:
    if isinstance(aggregate, Aggregate) and aggregate.function == "sum":
        return replace(aggregate, arguments=(_narrowed(aggregate.arguments[0], source),))
    return aggregate


def _narrowed(value: Expr, source: Plan) -> Expr:
    """The same number, in fewer digits if it is a product that has no need of more."""
    if not isinstance(value, Call) or value.name != "*" or not _is_exact(value):
        return value
    operands = [_narrowed(one, source) for one in value.arguments]
    digits = [getattr(one.type, "precision", 0) for one in operands]
    # DuckDB keeps the product of two 64-bit decimals in 64 bits.
    if not max(digits) <= _DIGITS <= sum(digits):
        return value
    if rows(source) < _MANY_ROWS or _bound(value, source) * 10 ** _scale(value) >= 10**_DIGITS / 2:
        return value
    return call("*", "({0} * {1})", T.DecimalType(_DIGITS, _scale(value)), *operands)


def _is_exact(product: Call) -> bool:
    are_decimals = all(isinstance(one.type, T.DecimalType) for one in (product, *product.arguments))
    return are_decimals and sum(map(_scale, product.arguments)) == _scale(product) < _DIGITS


def _scale(value: Expr) -> int:
    return getattr(value.type, "scale", 0)


def _bound(value: Expr, plan: Plan) -> float:
    """What no value's magnitude exceeds."""
    if not isinstance(value.type, T.DecimalType | T.IntegralType):
        return math.inf
    match value, plan:
        case Literal(number), _:
            return abs(float(number or 0))
        case Call("cast", (inner,)), _ if _scale(value) >= _scale(inner):
            return _bound(inner, plan)
        case Call("+" | "-", (left, right)), _:
            return _bound(left, plan) + _bound(right, plan)
        case Call("*", (left, right)), _:
            return max(_bound(left, plan), 1) * max(_bound(right, plan), 1)
        case Attribute() as column, Scan(source, attributes, columns):
            ranges = source.stored_ranges(columns[attributes.index(column)])
            return max((abs(float(end)) for ends in ranges for end in ends), default=math.inf)
        case Attribute() as column, Project(child, items):
            return _bound(dict(items)[column], child)
        case Attribute(), Filter() | Join():
            return _bound(value, next(one for one in plan.children if value in one.provides))
    return math.inf
