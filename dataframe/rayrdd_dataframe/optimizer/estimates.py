"""Guesses at how many rows a plan gives, from its sources' statistics."""

import datetime
import math
import weakref
from collections.abc import Sequence
from decimal import Decimal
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
    Project,
    Scan,
    Union,
)

#: So few that their order is worth more to whoever looks at them than any speed is.
FEW_ROWS = 1000
_UNKNOWN_SHARE = 0.25
_EQUAL_SHARE = 0.1
_LEAST_RANGE_SHARE = 0.001
_BYTES_PER_ENTRY = 24
_DAYS_PER_MONTH = 30.4
_MICROS_PER_DAY = 86_400_000_000
_rows: "weakref.WeakKeyDictionary[Plan, float]" = weakref.WeakKeyDictionary()


class Origin(NamedTuple):
    """The stored column that an attribute's values come from."""

    scan: Scan
    column: int

    def span(self) -> tuple[float, float] | None:
        ends = self.scan.source.value_range(self.column)
        span = (_number(ends[0]), _number(ends[1])) if ends else None
        return span if span and math.isfinite(span[1] - span[0]) else None

    def known_distinct(self) -> float | None:
        source = self.scan.source
        kind = source.schema.fields[self.column].dataType
        if isinstance(kind, T.IntegralType | T.DateType) and (span := self.span()):
            return max(1, min(source.rows, span[1] - span[0] + 1))
        return source.distinct_values(self.column)

    def distinct(self) -> float:
        return self.known_distinct() or max(1, self.scan.source.rows)


def rows(plan: Plan) -> float:
    if plan not in _rows:
        _rows[plan] = max(_estimate(plan), 1)
    return _rows[plan]


def size(plan: Plan) -> float:
    """Bytes in memory."""
    fixed = (T.NumericType, T.DateType, T.TimestampType, T.BooleanType)
    return rows(plan) * sum(8 if isinstance(one.type, fixed) else 32 for one in plan.output)


def table_size(plan: Plan) -> float:
    """Bytes in a hash table of its rows."""
    return size(plan) + _BYTES_PER_ENTRY * rows(plan)


def matched_share(side: Plan, other: Plan, pairs: Sequence[tuple[Expr, Expr]]) -> float:
    """The share of `side`'s rows that have their keys in `other`."""
    equal = logic.all_of(logic.equal(*pair) for pair in pairs)
    share = rows(Join(side, other, "semi", equal)) / rows(side)
    # A key that repeats in `other` matches no more rows for that.
    return min(
        share, *(_values_left(theirs, other) / _distinct(ours, side) for ours, theirs in pairs)
    )


def _values_left(value: Expr, plan: Plan) -> float:
    """How many values a key has after the filters and joins in `plan`."""
    return min(_distinct(value, plan), *(rows(node) for node, _ in key_sources(value, plan)))


def key_sources(value: Expr, plan: Plan) -> list[tuple[Plan, Expr]]:
    """The nodes, `plan` included, with an expression that has all the values of `value`."""
    below: list[tuple[Plan, Expr]] = []
    match plan:
        case Project(child, items) | GroupBy(child, items) if isinstance(value, Attribute):
            below = [(child, one) for name, one in items if name == value]
        case Filter(child):
            below = [(child, value)]
        case Join(left, right, "inner" | "semi", condition):
            pairs = [pair for pair in equalities(condition, left, right) if value in pair]
            keys = dict.fromkeys([value, *(key for pair in pairs for key in pair)])
            below = [(side, key) for side in (left, right) for key in keys if key in side.provides]
        case Join(left, _, "left" | "anti" | "mark") if value in left.provides:
            below = [(left, value)]
    return [(plan, value), *(one for child, key in below for one in key_sources(key, child))]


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
            # Two bounds on one column are not independent: each cuts off one end.
            cut_off: dict[Expr, float] = {}
            others = 1.0
            for part in parts:
                if (share := _share_within(part, plan)) is None:
                    others *= _share(part, plan)
                else:
                    cut_off[part.children[0]] = cut_off.get(part.children[0], 0) + 1 - share
            return others * math.prod(max(1 - one, _LEAST_RANGE_SHARE) for one in cut_off.values())
        case Call("or", parts):
            return min(1, sum(_share(part, plan) for part in parts))
        case Call("not", (inner,)):
            return 1 - _share(inner, plan)
        case Call("isnotnull"):
            return 0.95
        case Call("=" | "<=>" | "in", (value, *options)):
            found = origin(value, plan)
            known = found and found.known_distinct()
            if found and not known and found.distinct() <= FEW_ROWS:
                known = min(found.distinct(), 4 / _EQUAL_SHARE)
            return min(1, len(options) / known if known else len(options) * _EQUAL_SHARE)
        case Call("like" | "contains" | "startswith" | "endswith" | "rlike"):
            return _EQUAL_SHARE / 2
        case Call("<" | "<=" | ">" | ">=", (Attribute(), Attribute())):
            return 0.5
    share = _share_within(condition, plan)
    return _UNKNOWN_SHARE if share is None else max(share, _LEAST_RANGE_SHARE)


def _share_within(condition: Expr, plan: Plan) -> float | None:
    """For a bound on a column whose range is known, the share of that range which it lets by."""
    if not isinstance(condition, Call) or condition.name not in ("<", "<=", ">", ">="):
        return None
    found, bound = origin(condition.arguments[0], plan), _constant(condition.arguments[1])
    if bound is None or not found or not (span := found.span()) or not span[1] > span[0]:
        return None
    step = (span[1] - span[0]) / max(found.distinct() - 1, 1)
    taken = bound - span[0] + step * (condition.name in ("<=", ">"))
    below = min(max(taken / (span[1] - span[0] + step), 0), 1)
    return below if condition.name[0] == "<" else 1 - below


def _constant(value: Expr) -> float | None:
    """About the value of a constant number, or of a date or an interval in days."""
    match value:
        case Literal(int() | float() | Decimal() | datetime.date() as known, kind):
            if isinstance(kind, T.YearMonthIntervalType):
                return _number(known) * _DAYS_PER_MONTH
            number = _number(known) / (
                _MICROS_PER_DAY if isinstance(kind, T.DayTimeIntervalType) else 1
            )
            return number if math.isfinite(number) else None
        case Call("cast" | "days", (inner,)):
            return _constant(inner)
        case Call("+" | "-" as sign, (left, right)) if not value.varies:
            a, b = _constant(left), _constant(right)
            return None if a is None or b is None else a + b if sign == "+" else a - b
    return None


def _number(value: Any) -> float:
    return value.toordinal() if isinstance(value, datetime.date) else float(value)
