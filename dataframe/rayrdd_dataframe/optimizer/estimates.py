"""Guesses at how many rows a plan gives, from its sources' statistics."""

import datetime
import math
import weakref
from typing import Any, NamedTuple

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Attribute, Call, Expr, Literal
from rayrdd_dataframe.plan import (
    Computing,
    Filter,
    Generate,
    GroupBy,
    Join,
    Limit,
    Plan,
    Scan,
    Union,
)

#: So few that their order is worth more to whoever looks at them than any speed is.
FEW_ROWS = 1000
_UNKNOWN_SHARE = 0.25
_EQUAL_SHARE = 0.1
_rows: "weakref.WeakKeyDictionary[Plan, float]" = weakref.WeakKeyDictionary()


class Origin(NamedTuple):
    """The stored column that an attribute's values come from."""

    scan: Scan
    column: int

    def span(self) -> tuple[float, float] | None:
        ends = self.scan.source.value_range(self.column)
        return (_number(ends[0]), _number(ends[1])) if ends else None

    def distinct(self) -> float:
        kind = self.scan.source.schema.fields[self.column].dataType
        span = self.span() if isinstance(kind, T.IntegralType | T.DateType) else None
        return max(1, min(self.scan.source.rows, span[1] - span[0] + 1 if span else math.inf))


def rows(plan: Plan) -> float:
    if plan not in _rows:
        _rows[plan] = max(_estimate(plan), 1)
    return _rows[plan]


def size(plan: Plan) -> float:
    """Bytes in memory."""
    fixed = (T.NumericType, T.DateType, T.TimestampType, T.BooleanType)
    return rows(plan) * sum(8 if isinstance(one.type, fixed) else 32 for one in plan.output)


def equalities(condition: Expr, left: Plan, right: Plan) -> list[tuple[Expr, Expr]]:
    """The pairs of keys that a join's condition requires to be equal."""
    pairs = []
    for part in logic.conjuncts(condition):
        if isinstance(part, Call) and part.name in ("=", "<=>"):
            for a, b in (part.arguments, part.arguments[::-1]):
                fits = a.references <= left.provides and b.references <= right.provides
                pairs += [(a, b)] if fits and a.references and b.references else []
    return pairs


def origin(value: Expr, plan: Plan) -> Origin | None:
    while isinstance(value, Call) and value.name == "cast":
        value = value.arguments[0]
    if not isinstance(value, Attribute):
        return None
    if isinstance(plan, Scan):
        return Origin(plan, plan.columns[plan.attributes.index(value)])
    items = (
        plan.keys
        if isinstance(plan, GroupBy)
        else plan.items
        if isinstance(plan, Computing)
        else ()
    )
    if (defined := dict(items).get(value, value)) != value:
        return origin(defined, plan.children[0])
    holder = next((child for child in plan.children if value in child.provides), None)
    return origin(value, holder) if holder else None


def _estimate(plan: Plan) -> float:
    match plan:
        case Scan(source):
            return source.rows
        case Filter(child, condition):
            return rows(child) * _share(condition, child)
        case GroupBy(child, keys):
            return min(rows(child), math.prod(_distinct(key, child) for _, key in keys))
        case Limit(child, count) if count is not None:
            return min(rows(child), count)
        case Generate(child):
            return 4 * rows(child)
        case Union(inputs):
            return sum(map(rows, inputs))
        case Join():
            return _joined(plan)
    return sum(map(rows, plan.children))


def _joined(plan: Join) -> float:
    left, right = rows(plan.left), rows(plan.right)
    # Each pair of tables is taken to meet on a key of the one with fewer values, so several
    # equalities between the same two are one compound key.
    domains: dict[object, float] = {}
    for a, b in equalities(plan.condition, plan.left, plan.right):
        sources = [origin(a, plan.left), origin(b, plan.right)]
        tables = tuple(one.scan for one in sources if one)
        values = min(_distinct(a, plan.left), _distinct(b, plan.right))
        most = min((scan.source.rows for scan in tables), default=values)
        domains[tables] = min(domains.get(tables, 1) * values, max(most, values))
    matches = left * right / math.prod(domains.values())
    kept = {"inner": matches, "semi": min(left, matches), "right": max(matches, right)}
    return kept.get(plan.kind, left if plan.kind in ("anti", "mark") else max(matches, left))


def _distinct(value: Expr, plan: Plan) -> float:
    found = origin(value, plan)
    return found.distinct() if found else rows(plan)


def _share(condition: Expr, plan: Plan) -> float:
    match condition:
        case Call("and", parts):
            return math.prod(_share(part, plan) for part in parts)
        case Call("or", parts):
            return min(1, sum(_share(part, plan) for part in parts))
        case Call("not", (inner,)):
            return 1 - _share(inner, plan)
        case Call("isnotnull"):
            return 0.95
        case Call("=" | "<=>" | "in", (value, *options)):
            found = origin(value, plan)
            each = 1 / found.distinct() if found and found.span() else _EQUAL_SHARE
            return min(1, each * len(options))
        case Call("<" | "<=" | ">" | ">=" as operator, (value, Literal(bound))) if (
            bound is not None
        ):
            found = origin(value, plan)
            if (
                found
                and (span := found.span())
                and span[1] > span[0]
                and not isinstance(bound, str)
            ):
                below = min(max((_number(bound) - span[0]) / (span[1] - span[0]), 0.01), 0.99)
                return below if operator[0] == "<" else 1 - below
    return _UNKNOWN_SHARE


def _number(value: Any) -> float:
    return value.toordinal() if isinstance(value, datetime.date) else float(value)
