"""Picking the sample and the size that answer a query, or else the reason to run it exactly."""

import logging
import math
import os
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rayrdd import errors
from rayrdd.sql.execution import Choice
from rayrdd.sql.samples import freshness, stored
from rayrdd.sql.warehouse.entries import Sample
from rayrdd_dataframe import logic
from rayrdd_dataframe import types as T
from rayrdd_dataframe.approximate import drawing, intervals
from rayrdd_dataframe.approximate.estimating import Estimates
from rayrdd_dataframe.approximate.nodes import Estimate, Inestimable, Question
from rayrdd_dataframe.approximate.stars import Route, Star, routes
from rayrdd_dataframe.expressions import FALSE, Attribute, references_of
from rayrdd_dataframe.plan import Extend, Filter, Limit, Plan, named
from rayrdd_dataframe.queries import Tolerance

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

_log = logging.getLogger(__name__)

# First guesses at a row's variance, relative to the square of the mean. They only pick a start.
_SPREADS = {"count": 1.0, "sum": 1.5, "avg": 0.5, "quantile": 1.0}
# A size that is only just predicted to be enough would miss half of the time.
_MARGIN = 1.2
_BLIND_GROWTH = 4
# A trip to a worker takes about as long as reading this many rows.
_QUICK_ROWS = 50_000
# The share of the time that is left which the next run may be predicted to take.
_TIME_SHARE = 0.5
_DATA_ERRORS = (
    errors.ArithmeticException,
    errors.ArrayIndexOutOfBoundsException,
    errors.DateTimeException,
    errors.IllegalArgumentException,
    errors.SparkRuntimeException,
)


def choose(session: "SparkSession", node: Estimate) -> Choice:
    started, tolerance = time.perf_counter(), node.tolerance
    if isinstance(node.question, str):
        return _exactly(tolerance, [node.question])
    reasons, candidates = [], []
    for sample, route, columns in _samples_under(session, node.question):
        try:
            candidates.append(_Candidate(session, node.question, tolerance, sample, route, columns))
        except Inestimable as reason:
            reasons.append(f"the sample {sample.name} will not do: {reason}")
    for candidate in sorted(candidates, key=_Candidate.merit, reverse=True):
        try:
            return candidate.answer(started)
        except Inestimable as reason:
            reasons.append(f"the sample {candidate.name} will not do: {reason}")
    return _exactly(tolerance, reasons or ["no table that it groups has a sample"])


def _exactly(tolerance: Tolerance, reasons: Sequence[str]) -> Choice:
    because = ", and\n".join(dict.fromkeys(reasons))
    return Choice(None, f"{tolerance}: runs exactly, because {because}.")


def _samples_under(
    session: "SparkSession", question: Question
) -> Iterator[tuple[Sample, Route, Sequence[Attribute]]]:
    names = session._names
    for route in routes(question.grouping):
        for name, columns in names.mentions.get(route.table, {}).items():
            for sample in names.samples_of(name):
                yield sample, route, columns


class _Candidate:
    """One sample of current data, in the place of one table of the query."""

    def __init__(
        self,
        session: "SparkSession",
        question: Question,
        tolerance: Tolerance,
        sample: Sample,
        route: Route,
        columns: Sequence[Attribute],
    ) -> None:
        self.name = sample.name
        self._executor, self._question, self._tolerance = session._executor, question, tolerance
        self._columns = columns
        self._star = Star(question, route, columns)
        self._folder = session._names.store.folder_of(sample)
        self._stored = stored.opened(self._folder)
        self._manifest = self._stored.manifest
        if (
            freshness.fingerprint(route.table, columns, session._names)
            != self._manifest.fingerprint
        ):
            reason = f"it is stale, as {sample.table} has changed; REFRESH SAMPLE draws it again"
            _log.warning("The sample %s is not used: %s.", sample.name, reason)
            raise Inestimable(reason)
        self._sizes = self._manifest.sizes
        #: By the number of open strata, which several sizes may share.
        self._censuses: dict[int, int | None] = {}
        self._strata = {columns[at] for at in self._manifest.strata}
        self._critical = intervals.critical_value(tolerance.confidence, question.factors)
        self._standards = [
            intervals.Standard(self._critical)
            if self._star.is_guarded(one, self._strata)
            else intervals.Standard(self._critical, intervals.LEAST_UNGUARDED_SUPPORT)
            for one in question.measures
        ]

    def merit(self) -> tuple[int, int, int]:
        """Strata help a query that tells them apart, and make any other's weights uneven."""
        used = references_of([*self._star.keys, *self._star.conditions])
        fit = 2 * len(self._strata & used) - len(self._strata - used)
        return self._manifest.table_rows, fit, self._sizes[-1].rows

    def answer(self, started: float) -> Choice:
        try:
            self._check_joins()
            if self._tolerance.error is not None:
                return self._within_error(self._tolerance.error)
            assert self._tolerance.seconds
            return self._before(started + self._tolerance.seconds)
        except Exception:
            if not os.path.isdir(self._folder):
                raise Inestimable("it was dropped or refreshed while it was being read") from None
            raise

    def _check_joins(self) -> None:
        for plan in self._star.repeated_keys():
            if self._executor.columns(plan, plan.output[-1:]).num_rows:
                raise Inestimable("a join may give several rows for one of its table's")

    def _within_error(self, error: float) -> Choice:
        """From a size that is likely to be enough, on to larger ones until the bound holds."""
        if self._most_groups(0) is None:
            self._census(0)  # It refuses keys whose groups cannot be accounted for.
        allowed, last = self._question.error_of_each(error), len(self._sizes) - 1
        spread = max(_SPREADS[one.kind] for one in self._question.measures)
        needed = spread * (self._critical / allowed) ** 2
        at = next(
            (
                at
                for at, size in enumerate(self._sizes)
                if size.cap * size.open_strata >= needed * (self._most_groups(at) or 1)
            ),
            last,
        )
        while True:
            estimates, growth = self._estimates(at), float(_BLIND_GROWTH)
            if math.isnan(found := estimates.largest_error):
                miss = "some group has too few rows in it, or values that are too alike or uneven"
            elif found > allowed:
                growth = _MARGIN * (found / allowed) ** 2
                miss = f"the error at its largest size is {100 * found:.3g}%"
            elif not self._has_every_group(at, estimates):
                miss = "the table may have groups or matching rows that it has missed"
            elif self._is_undecided(plan := estimates.plan(True, self._executor.hold)):
                miss = "some group is too near to the threshold of HAVING"
            else:
                return self._choice(at, plan, f"The largest error is {100 * found:.3g}%.")
            if at == last:
                raise Inestimable(miss)
            wanted = growth * self._sizes[at].cap
            at = next((at for at, size in enumerate(self._sizes) if size.cap >= wanted), last)

    def _before(self, deadline: float) -> Choice:
        """Ever larger sizes, and then the table, while the last run shows that there is time."""
        at = max((at for at, size in enumerate(self._sizes) if size.rows <= _QUICK_ROWS), default=0)
        while True:
            started = time.perf_counter()
            estimates = self._estimates(at)
            now = time.perf_counter()
            per_row = (now - started) / max(self._sizes[at].rows, 1)
            available = _TIME_SHARE * (deadline - now)
            if self._manifest.pass_seconds + per_row * self._manifest.table_rows < available:
                return _exactly(self._tolerance, ["there is time for that"])
            fitting = [n for n, size in enumerate(self._sizes) if per_row * size.rows < available]
            if not fitting or fitting[-1] <= at:
                break
            at = fitting[-1]
        try:
            is_complete = self._has_every_group(at, estimates)
        except Inestimable:
            is_complete = False
        plan = estimates.plan(is_complete, self._executor.hold)
        return self._choice(at, plan, "" if is_complete else "Rare groups may be missing.")

    def _estimates(self, at: int) -> Estimates:
        size, span = self._sizes[at], Attribute("span", T.DoubleType(), nullable=False)
        weight = named(drawing.weight(span, size.cap), "weight")
        drawn = Extend(self._stored.rows(at, self._columns, span), (weight,))
        return Estimates(
            self._question,
            self._star.rows(drawn, weight[0]),
            weight[0],
            size.open_strata < self._manifest.strata_count,
            self._standards,
            self._executor.columns,
        )

    def _has_every_group(self, at: int, estimates: Estimates) -> bool:
        """Whether each group that the open strata could have is among the open ones found.

        Then none is lost, and every other group lies in strata that the sample has whole.
        """
        if not estimates.knows_closed_groups:
            return False
        found = estimates.open_groups
        return found == self._most_groups(at) or found == self._census(at)

    def _most_groups(self, at: int) -> int | None:
        """What `_census` cannot exceed, where that is known without a query."""
        counts = {self._columns[position]: count for position, count in self._manifest.listed}
        used, strata = references_of(self._star.keys), self._sizes[at].open_strata
        if not used <= self._strata | counts.keys():
            return None
        by_strata = math.prod(counts.get(one, strata) for one in used & self._strata)
        return min(strata, by_strata) * math.prod(counts[one] for one in used - self._strata)

    def _census(self, at: int) -> int | None:
        """How many groups the open strata could have, if that can be worked out."""
        if (key := self._sizes[at].open_strata) in self._censuses:
            return self._censuses[key]
        size = Attribute("size", T.LongType())
        is_open = logic.negate(drawing.is_certain(size, self._sizes[at].cap))
        strata = Filter(self._stored.strata(self._columns, size), is_open)
        others = {self._columns[position]: position for position, _ in self._manifest.listed}
        lists = [
            self._stored.values(n, one) for one, n in others.items() if one not in self._strata
        ]
        try:
            self._censuses[key] = self._star.possible_groups(strata, lists, self._executor.columns)
        except _DATA_ERRORS:  # For values that no row combines, or that a filter drops.
            self._censuses[key] = None
        return self._censuses[key]

    def _is_undecided(self, plan: Plan) -> bool:
        if self._question.undecided == FALSE:
            return False
        doubtful = Limit(Filter(plan, self._question.undecided), 1)
        return bool(self._executor.columns(doubtful, plan.output[:1]).num_rows)

    def _choice(self, at: int, plan: Plan, remark: str) -> Choice:
        rows = f"{self._sizes[at].rows:,} of {self._manifest.table_rows:,} rows"
        source = f"the sample {self.name}, at size {at + 1} of {len(self._sizes)} ({rows})"
        return Choice(plan, f"{self._tolerance}: estimated from {source}. {remark}".rstrip())
