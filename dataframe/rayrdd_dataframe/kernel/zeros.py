"""Keeping -0.0 apart from 0.0, except in the keys of groups.

DuckDB folds constants, takes the two zeros for one, and then merges what is computed from each. Its
passes that merge are worth having, so they are left out only of statements that have such a zero.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.builtin_sources import Values
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.errors import PySparkException
from rayrdd_dataframe.expressions import Expr, Lambda, Literal, call
from rayrdd_dataframe.functions.distinct_elements import positive_zeros_sql
from rayrdd_dataframe.kernel.connection import evaluate
from rayrdd_dataframe.plan import GroupBy, Item, Plan, Project, Scan, Window, named, passing

_NEGATIVE_ZERO = re.compile(r"-0\.0\b")
# Columns that each use the one before twice would otherwise grow without bound.
_LARGEST_FOLLOWED = 1000


def unsigned_key(key: Item) -> Item:
    """Both zeros are one group, which DuckDB would name by whichever came first."""
    name, value = key
    template = positive_zeros_sql("{0}", value.type)
    return key if template == "{0}" else (name, call("key", template, value.type, value))


def negative_zeros(plan: Plan) -> frozenset[Expr]:
    """The constants that are or hold -0.0."""
    columns: dict[Expr, Expr] = {}
    found: list[Expr] = []
    for node in reversed(list(plan.walk())):
        # DuckDB puts a constant column's value in its place, and folds again.
        values = [one.substitute(columns) if columns else one for one in node.expressions]
        if isinstance(node, Project):
            columns |= {
                name: one
                for name, one in zip(node.output, values)
                if _is_constant(one) and one.size <= _LARGEST_FOLLOWED
            }
        if isinstance(node, Scan) and isinstance(node.source, Values):
            values = [cell for row in node.source.cells for cell in row]
        found += filter(_is_doubtful, _constants_in(values))
    return _negative_among(tuple(dict.fromkeys(found))) if found else frozenset()


def as_columns(plan: Plan, zeros: frozenset[Expr]) -> Plan:
    """Aggregates are merged before any pass, so they get these constants from a step beneath."""
    plan = plan.map_children(lambda child: as_columns(child, zeros))
    if not isinstance(plan, GroupBy | Window):
        return plan
    made = {one: named(one) for one in _constants_in(plan.expressions) if one in zeros}
    columns = {one: column for one, (column, _) in made.items()}
    child = Project(plan.child, (*passing(plan.child.output), *made.values()))

    def changed(items: Iterable[Item]) -> tuple[Item, ...]:
        return tuple((name, value.substitute(columns)) for name, value in items)

    if isinstance(plan, GroupBy):
        return GroupBy(child, plan.keys, changed(plan.aggregates))
    return Project(replace(plan, child=child, items=changed(plan.items)), passing(plan.output))


def _is_constant(value: Expr) -> bool:
    return value.is_scalar and not value.varies and not isinstance(value, Lambda)


def _constants_in(values: Iterable[Expr]) -> Iterator[Expr]:
    stack = list(values)
    while stack:
        if _is_constant(one := stack.pop()):
            yield one
        else:
            stack += one.children


def _is_doubtful(constant: Expr) -> bool:
    if isinstance(constant, Literal):
        return isinstance(constant.value, float) and str(constant) == "-0.0"
    return re.search("FLOAT|DOUBLE", duckdb_type(constant.type)) is not None


@functools.lru_cache(maxsize=256)
def _negative_among(constants: tuple[Expr, ...]) -> frozenset[Expr]:
    template = f"[{logic.placeholders(len(constants))}]"
    texts = [call("text", "CAST({0} AS VARCHAR)", T.StringType(), one) for one in constants]
    try:
        shown = evaluate(call("texts", template, T.ArrayType(T.StringType()), *texts))
    except PySparkException:
        # One that fails is left for the statement, which may never reach it.
        middle = len(constants) // 2
        halves = (constants[:middle], constants[middle:]) if middle else ()
        return frozenset().union(*map(_negative_among, halves))
    return frozenset(
        one for one, text in zip(constants, shown) if _NEGATIVE_ZERO.search(text or "")
    )
