"""A grouping's input as a star: one table, which a sample may stand for, and those joined to it."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.approximate.estimating import Run
from rayrdd_dataframe.approximate.nodes import Inestimable, Measure, Question
from rayrdd_dataframe.expressions import Attribute, Call, Expr, Literal, references_of
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.optimizer import estimates
from rayrdd_dataframe.plan import (
    Broadcast,
    Computing,
    Evaluate,
    Extend,
    Filter,
    Generate,
    GroupBy,
    Join,
    Limit,
    Numbered,
    Plan,
    Project,
    Repartition,
    Sort,
    Union,
    Window,
    filtered,
    named,
    passing,
)

_ARRANGEMENTS = (Sort, Repartition, Broadcast)
# The sides of a join on which each row's result depends on no other row. Otherwise it is the left.
_KEPT_SIDES: dict[str, tuple[int, ...]] = {"inner": (0, 1), "right": (1,), "full": ()}
_BARRIERS: dict[type, str] = {
    Generate: "a generator, ROLLUP, CUBE or GROUPING SETS",
    GroupBy: "another grouping or DISTINCT",
    Join: "the optional side of an outer join, or a subquery",
    Limit: "a LIMIT",
    Numbered: "random or row numbers",
    Union: "a union",
    Window: "a window",
}
# Beyond this, listing the groups that there could be takes as long as an exact answer may.
_MOST_COMBINATIONS = 10_000_000
_ONE = Literal(1, T.IntegerType())


class Route(NamedTuple):
    """The way from a grouping down to `table`, as each step and which child it goes on to."""

    table: Plan
    steps: tuple[tuple[Plan, int], ...] = ()

    @property
    def barrier(self) -> str | None:
        """The first step whose result for a sample is no sample of its result."""
        for step, side in self.steps:
            if isinstance(step, Join):
                is_passed = side in _KEPT_SIDES.get(step.kind, (0,))
            else:
                is_passed = isinstance(step, (Extend, Project, Evaluate, Filter, *_ARRANGEMENTS))
            if not is_passed:
                return _BARRIERS.get(type(step), f"the step {type(step).__name__}")
        return None


def routes(grouping: GroupBy) -> Iterator[Route]:
    stack = [Route(grouping.child)]
    while stack:
        yield (route := stack.pop())
        for side, child in enumerate(route.table.children):
            stack.append(Route(child, (*route.steps, (route.table, side))))


class _Dimension(NamedTuple):
    plan: Plan
    #: The condition of an outer join. That of any other is among the star's.
    outer: Expr | None = None
    #: Whether several matches would repeat the table's row, as they do not in a semi join.
    repeats: bool = True


class Star:
    """Its keys and conditions are in terms of the table's `columns` and the dimensions' own."""

    def __init__(self, question: Question, route: Route, columns: Sequence[Attribute]) -> None:
        if route.barrier:
            raise Inestimable(f"its table reaches the grouping through {route.barrier}")
        self._question, self._route = question, route
        self._columns = frozenset(columns)
        self._dimensions: list[_Dimension] = []
        self.conditions: list[Expr] = []
        definitions: dict[Attribute, Expr] = {}
        matches: list[Expr] = []
        joined: set[Attribute] = set()
        for step, side in reversed(route.steps):
            if isinstance(step, Extend | Project):
                definitions |= {name: value.substitute(definitions) for name, value in step.items}
            elif isinstance(step, Filter):
                self.conditions += logic.conjuncts(step.condition.substitute(definitions))
            elif isinstance(step, Join):
                other = step.children[1 - side]
                if any(one is route.table for one in other.walk()):
                    raise Inestimable("the query reads its table twice")
                matches.append(step.condition.substitute(definitions))
                joined |= other.provides
                self._join(other, step.kind, matches[-1])
        self.keys = [key.substitute(definitions) for _, key in question.grouping.keys]
        self._definitions = definitions
        #: What of a row decides whether it counts, and in which group.
        self._selectors = references_of([*self.keys, *self.conditions, *matches]) - joined

    def is_guarded(self, measure: Measure, strata: Set[Attribute]) -> bool:
        """Whether a sample favours the measure's outliers: those of a column in whole `strata`.

        The outliers of a part of a stratum may be ordinary values in the rest of it.
        """
        value, selectors = measure.value.substitute(self._definitions), self._selectors
        while isinstance(value, Call):
            match value:
                case Call("cast", (inner,)):
                    value = inner
                case Call("case", (condition, inner, Literal(None))):
                    value, selectors = inner, selectors | condition.references
                case _:
                    return False
        is_column = isinstance(value.type, T.NumericType) and value in self._columns
        return isinstance(value, Literal) or (is_column and selectors <= strata)

    def rows(self, sample: Plan, weight: Attribute) -> Plan:
        """The grouping's input, with `sample` in the table's place and its `weight` passed on."""
        plan = sample
        for step, side in reversed(self._route.steps):
            if isinstance(step, Computing):
                # A table passes on hidden columns that a sample does not have.
                items = tuple(one for one in step.items if one[1].references <= plan.provides)
                items += passing([weight]) if isinstance(step, Project) else ()
                plan = replace(step, child=plan, items=items)
            elif not isinstance(step, _ARRANGEMENTS):
                children = [plan if at == side else one for at, one in enumerate(step.children)]
                plan = step.with_children(children)
        used = [one.value for one in self._question.measures]
        used += [key for _, key in self._question.grouping.keys]
        if plan.outer_references or references_of(used) - plan.provides:
            raise Inestimable("it lacks a column that the query needs")
        return plan

    def repeated_keys(self) -> Iterator[Plan]:
        """Plans that give no row if no join can repeat a row of the table.

        A sample cannot show that: the one row with a million matches may not be in it.
        """
        for dimension, pairs in self._in_order():
            if not dimension.repeats:
                continue
            keys = [own for own, _ in pairs]
            own = [one for one in self._around(dimension) if not one.can_fail]
            own = [one for one in own if one.references <= dimension.plan.provides]
            rows = filtered(dimension.plan, logic.all_of([*own, *map(logic.is_not_null, keys)]))
            count = named(apply("count", _ONE))
            grouped = GroupBy(rows, tuple(map(named, keys)), (count,))
            yield Limit(Filter(grouped, logic.compare(">", count[0], Literal(1, T.LongType()))), 1)

    def possible_groups(self, strata: Plan, value_lists: Sequence[Plan], run: Run) -> int:
        """A number that the groups of the rows in `strata` cannot exceed.

        Each of `value_lists` has all the values of one more column. The keys are worked out for
        every combination of those, under whichever conditions need no other column.
        """
        inner = [strata, *value_lists, *(d.plan for d in self._dimensions if d.outer is None)]
        known = frozenset[Attribute]().union(*(one.provides for one in inner))
        outer: dict[Plan, Expr] = {}
        for plan, condition, _ in self._dimensions:
            if condition is not None and condition.references <= known | plan.provides:
                outer[plan], known = condition, known | plan.provides
        for unknown in references_of(self.keys) - known:
            raise Inestimable(
                f"it does not know all the values of `{unknown.name}`, so groups could be lost"
            )
        usable = [one for one in self.conditions if one.references <= known]
        needed = references_of(self.keys) | strata.provides
        while True:
            tables = [one for one in (*inner, *outer) if one.provides & needed]
            reach = needed.union(*(one.provides for one in tables))
            conditions = [one for one in usable if one.references & reach]
            joins = [outer[one] for one in tables if one in outer]
            if (more := reach | references_of([*conditions, *joins])) == needed:
                break
            needed = more
        parts = self._parts([one for one in tables if one not in outer])
        across = [c for c in conditions if not any(c.references <= one.provides for one in parts)]
        used, combinations = references_of([*self.keys, *across, *joins]), 1.0
        distinct: list[Plan] = []
        for part in parts:
            own = [one for one in conditions if one.references <= part.provides]
            keys = passing([one for one in part.output if one in used]) or (named(_ONE),)
            distinct.append(GroupBy(filtered(part, logic.all_of(own)), keys))
            is_list = part is strata or part in value_lists
            combinations *= estimates.rows(part) if is_list else _count(distinct[-1], run)
        if combinations > _MOST_COMBINATIONS:
            raise Inestimable("the keys have too many combinations to tell whether one is lost")
        rows = reduce(Join, distinct)
        for table in (one for one in tables if one in outer):
            rows = Join(rows, table, "left", outer[table])
        groups = tuple(map(named, self.keys or [_ONE]))
        return _count(GroupBy(filtered(rows, logic.all_of(across)), groups), run)

    def _parts(self, tables: Sequence[Plan]) -> list[Plan]:
        """`tables`, with each dimension joined to the one that has all that it is looked up by.

        Such a join adds no rows. Any other may multiply them, so it must wait until they are few.
        """
        lookups = {one.plan: pairs for one, pairs in self._in_order() if one.plan in tables}
        parts = [one for one in tables if one not in lookups]
        for table, pairs in lookups.items():
            by = references_of([other for _, other in pairs])
            at = next((at for at, one in enumerate(parts) if by and by <= one.provides), None)
            if at is None:
                parts.append(table)
            else:
                parts[at] = Join(parts[at], table)
        return parts

    def _in_order(self) -> Iterator[tuple[_Dimension, list[tuple[Expr, Expr]]]]:
        """Each dimension after those that it hangs on, with its keys and what they must equal."""
        reached, pending = set(self._columns), list(self._dimensions)
        while pending:
            options = [(one, self._join_keys(one, reached)) for one in pending]
            dimension, pairs = next((one for one in options if one[1]), options[0])
            yield dimension, pairs
            pending.remove(dimension)
            if dimension.repeats:  # Any other may match several rows, so it settles no key.
                reached |= dimension.plan.provides

    def _join(self, other: Plan, kind: str, condition: Expr) -> None:
        if kind in ("left", "right"):
            self._dimensions.append(_Dimension(other, condition))
        elif kind in ("inner", "semi"):
            self.conditions += logic.conjuncts(condition)
            if kind == "inner" and isinstance(other, Join) and other.kind == "inner":
                self._join(other.left, kind, other.condition)
                self._join(other.right, kind, logic.all_of([]))
            else:
                self._dimensions.append(_Dimension(other, repeats=kind == "inner"))

    def _around(self, dimension: _Dimension) -> Sequence[Expr]:
        """The conditions that a row of the dimension must meet to be a match."""
        return self.conditions if dimension.outer is None else logic.conjuncts(dimension.outer)

    def _join_keys(self, dimension: _Dimension, reached: set[Attribute]) -> list[tuple[Expr, Expr]]:
        keys = []
        for condition in self._around(dimension):
            if isinstance(condition, Call) and condition.name == "=":
                for own, other in (condition.arguments, condition.arguments[::-1]):
                    is_own = own.references and own.references <= dimension.plan.provides
                    if is_own and other.references and other.references <= reached:
                        keys.append((own, other))
        return keys


def _count(rows: Plan, run: Run) -> int:
    total = GroupBy(rows, (), (named(apply("count", _ONE)),))
    return int(run(total, total.output)[0][0].as_py())
