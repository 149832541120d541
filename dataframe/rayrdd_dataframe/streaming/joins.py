"""Joins of two streams: each side's rows are kept for as long as a match may still come."""

from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import (
    FALSE,
    PARTITION_INDEX,
    ROW_INDEX,
    TRUE,
    Attribute,
    Call,
    Expr,
    Literal,
)
from rayrdd_dataframe.optimizer.estimates import equalities
from rayrdd_dataframe.plan import Filter, Join, Numbered, Plan, Project, extended, named, passing
from rayrdd_dataframe.streaming.event_time import event_times, has_passed, horizon
from rayrdd_dataframe.streaming.nodes import cannot_stream
from rayrdd_dataframe.streaming.state import (
    Batch,
    Operator,
    Selection,
    Table,
    flag,
    listed,
    nulls,
    stacked,
)

#: For each kind of join, the sides of which it matters whether a row has found a match.
_WATCHED = {"inner": (), "left": (0,), "right": (1,), "full": (0, 1), "semi": (0,)}


class _Side:
    """A row's key in the state is the join's keys, and then where the row arrived."""

    def __init__(self, join: Join, at: int, keys: list[Expr]) -> None:
        plan = join.children[at]
        # By name, so that the stored order does not depend on the optimizer.
        self.columns = sorted(plan.output, key=lambda one: (one.name, one.id))
        self.times = list(event_times(plan))
        self.horizon = horizon(join, at)
        self.is_watched = at in _WATCHED[join.kind]
        self.matched = flag("matched")
        self._computed = [named(key, "key") for key in keys]
        self.keys = [column for column, _ in self._computed]
        parts = logic.conjuncts(join.condition)
        equal = [one.children for one in parts if isinstance(one, Call) and one.name == "="]
        self._strict_keys = [own for own, key in self._computed if any(key in one for one in equal)]
        self._place = (
            Attribute("arrival", T.LongType()),
            PARTITION_INDEX.renewed(),
            ROW_INDEX.renewed(),
        )
        self.table = Table([*self.keys, *self._place], [*self.columns, self.matched])

    def as_state(self, rows: Plan, batch: Batch) -> Plan:
        arrival, partition, row = self._place
        constants = (arrival, Literal(batch.number, arrival.type)), (self.matched, FALSE)
        return extended(Numbered(rows, partition, row), [*self._computed, *constants])

    def due(self, watermark: int | None) -> Expr:
        """Whether a row can find no more matches. A null fails every comparison."""
        tests = list(map(logic.is_null, () if self.is_watched else self._strict_keys))
        if self.horizon:
            time, lag = self.horizon
            passed = has_passed(time, None if watermark is None else watermark - lag)
            tests += [passed, logic.is_null(time)]
        return logic.any_of(tests)


class StreamJoin(Operator):
    name = "symmetricHashJoin"

    def __init__(self, plan: Join) -> None:
        if plan.kind not in _WATCHED:
            raise cannot_stream("An anti join, or a subquery's test, between two streams")
        if not (pairs := equalities(plan.condition, plan.left, plan.right)):
            raise cannot_stream("A join of two streams with no equality between them")
        self._plan = plan
        self._sides = [_Side(plan, at, [pair[at] for pair in pairs]) for at in (0, 1)]
        if any(side.is_watched and not side.horizon for side in self._sides):
            raise cannot_stream(
                f"A {plan.kind} join of two streams that may wait for ever for a match",
                "Give both watermarks, and require their times to be equal or within an interval.",
            )
        self.tables = [side.table for side in self._sides]
        lags = [side.horizon.lag for side in self._sides if side.horizon]
        self.follows_watermark = bool(lags)
        #: How far behind the watermark a row of its output can be, in microseconds.
        self.holds_back = max([0, *lags])
        sides = " with ".join(f"[{listed(side.columns)}]" for side in self._sides)
        names = ", ".join(
            sorted({one.name for pair in pairs for key in pair for one in key.references})
        )
        self.meaning = f"{plan.kind} join of {sides} on [{names}]"

    def step(self, batch: Batch, *inputs: Plan) -> Plan:
        plan, sides = self._plan, self._sides
        new = [
            self.on_time(batch, side.as_state(rows, batch), side.table.columns, side.times).plan
            for side, rows in zip(sides, inputs)
        ]
        due = [side.due(self.watermark(batch.watermark)) for side in sides]
        probes = [(rows, side.keys) for rows, side in zip(new, sides)][::-1]
        # Every plan over the state is made before the first change is saved.
        old = [side.table.find(batch, probe) for side, probe in zip(sides, probes)]
        known = [
            stacked(side.columns, (ours, side.columns), (fresh, side.columns))
            for side, ours, fresh in zip(sides, old, new)
        ]
        changes = [
            self._changes(
                side,
                due[at],
                side.table.find(batch, probes[at] if side.is_watched else None, due[at]),
                new[at],
                new[1 - at],
                known[1 - at],
            )
            for at, side in enumerate(sides)
        ]
        saved = [side.table.save(batch, *own) for side, own in zip(sides, changes)]
        if plan.kind == "semi":
            return Project(Filter(saved[0], sides[0].matched), passing(plan.output))
        parts: list[Selection] = [
            (Join(left, right, "inner", plan.condition), plan.output)
            for left, right in ((new[0], known[1]), (old[0], new[1]))
        ]
        for side, rows in zip(sides, saved):
            if side.is_watched:
                given_up = logic.negate(logic.any_of([side.table.kept, side.matched]))
                padding = dict(zip(plan.output, nulls(plan.output)))
                values = [one if one in side.columns else padding[one] for one in plan.output]
                parts.append((Filter(rows, given_up), values))
        return stacked(plan.output, *parts)

    def _changes(
        self, side: _Side, due: Expr, old: Plan, new: Plan, their_new: Plan, their_known: Plan
    ) -> list[Selection]:
        changes: list[Selection] = []
        for rows, theirs, is_new in ((old, their_new, False), (new, their_known, True)):
            found: Expr = FALSE
            if side.is_watched:
                rows = Join(rows, theirs, "mark", self._plan.condition, found := flag("found"))
            matched = logic.any_of([side.matched, found])
            # A semi join gives a row at its first match, and then has no more use for it.
            is_done = logic.any_of([due, matched]) if self._plan.kind == "semi" else due
            updated = TRUE if is_new else logic.all_of([found, logic.negate(side.matched)])
            values = [*side.table.columns[:-1], matched]
            existed = FALSE if is_new else TRUE
            changes.append(
                (rows, side.table.change(existed, updated, logic.negate(is_done), values))
            )
        return changes
