"""From an analyzed relation to RDDs and rows: optimize, plan, run."""

import contextlib
from collections import ChainMap, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from rayrdd.core import properties
from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.engine.tracebacks import call_site
from rayrdd.sql.backend import RddBackend, as_table
from rayrdd.sql.conf import RuntimeConfig
from rayrdd.sql.tables import LocalTable, Result
from rayrdd.ui.plans import measured_plan
from rayrdd.ui.units import time_text
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Field, Relation
from rayrdd_dataframe.approximate.nodes import Estimate, outermost_estimates
from rayrdd_dataframe.expressions import Attribute
from rayrdd_dataframe.optimizer import estimates, optimize
from rayrdd_dataframe.plan import Evaluate, Limit, Plan, Recursion, Scan, Sort
from rayrdd_dataframe.planner.describing import Describer, tree
from rayrdd_dataframe.planner.distribution import Planner
from rayrdd_dataframe.planner.fragments import Backend, Fragment
from rayrdd_dataframe.settings import compiling
from rayrdd_dataframe.sources import Source
from rayrdd_dataframe.streaming.nodes import is_streaming


class Choice(NamedTuple):
    """How an approximate query is answered: by the estimates in `plan`, or with none, exactly."""

    plan: Plan | None
    explanation: str


class Executor:
    """Runs one session's queries. `caches` is shared by all the sessions of a context."""

    def __init__(
        self,
        context: SparkContext,
        conf: RuntimeConfig,
        caches: dict[Plan, list[Scan]],
        choose: Callable[[Estimate], Choice],
    ) -> None:
        self._context = context
        self._conf = conf
        self._caches = caches
        self._choose = choose

    def without_caches(self) -> "Executor":
        return Executor(self._context, self._conf, {}, self._choose)

    def columns(self, plan: Plan, columns: Sequence[Attribute]) -> Any:
        """As `table`, for a plan that no user has named the columns of."""
        return self.table(Relation(plan, tuple(map(Field, columns))))

    def hold(self, table: Any, schema: T.StructType) -> Source:
        """A physical Arrow table as a source."""
        return LocalTable(self._context, schema, table)

    def table(self, relation: Relation) -> Any:
        """All the rows, as a physical Arrow table."""
        with self._running() as backend:
            return backend.table_of(
                self._last_stage(relation.plan, relation.attributes, backend, False)
            )

    def head(self, relation: Relation, count: int) -> Any:
        """The first rows, from as few partitions as it takes."""
        with self._running() as backend:
            plan, columns = self._optimized(relation.plan, relation.attributes), relation.attributes
            if any(isinstance(one, Sort | Evaluate | Recursion) for one in plan.walk()):
                return backend.table_of(
                    self._last_stage(Limit(plan, count), columns, backend, False)
                )
            planner = Planner(backend, self._conf.sizing())
            rdd = backend.run(planner.plan_first(plan, columns, count))
        batches, found = [], 0
        for batch in rdd.toLocalIterator():
            batches.append(batch)
            if (found := found + batch.num_rows) >= count:
                break
        return as_table(batches, [one.type for one in relation.attributes])[:count]

    def batches(
        self,
        plan: Plan,
        columns: Sequence[Attribute],
        *,
        repeatable: bool = False,
        shown: bool = True,
    ) -> RDD[Any]:
        """Physical record batches, in the partitions that users see unless they are not `shown`."""
        with self._running() as backend:
            fragment = self._last_stage(plan, columns, backend, shown)
            return backend.batches(replace(fragment, serial=fragment.serial or repeatable))

    def explain(self, relation: Relation, mode: str = "simple") -> str:
        if mode == "analyze":
            return self._analyze(relation)
        if is_streaming(relation.plan):
            return f"== Streaming Plan ==\n{tree(relation.plan)}\n"
        with compiling(self._conf.compiler_settings()):
            describer = Describer(RddBackend(self._context))
            optimized, choices = self._decided(relation.plan, relation.attributes)
            last = self._plan(optimized, relation.attributes, describer, False)
            sections = {}
            if mode == "extended":
                sections["Parsed Logical"] = "Each call was analyzed as it was made."
                sections["Analyzed Logical"] = tree(relation.plan)
            if mode in ("extended", "cost"):
                sections["Optimized Logical"] = tree(optimized, sized=mode == "cost")
            sections["Physical"] = describer.text(last)
            plans = "\n\n".join(f"== {name} Plan ==\n{text}" for name, text in sections.items())
            return choices + plans

    def _analyze(self, relation: Relation) -> str:
        """Run the query, drop its rows where they are made, and describe what ran."""
        with self._running() as backend:
            optimized, choices = self._decided(relation.plan, relation.attributes)
            last = self._plan(optimized, relation.attributes, backend, False)
            backend.run(last).foreachPartition(partial(deque, maxlen=0))
            assert backend.query
            with self._context._monitor.history.current():
                plan, seconds = measured_plan(backend.query), backend.query.seconds
        total = f"In all, with planning: {time_text(seconds)}"
        return f"{choices}== Physical Plan ==\n{plan}\n\n{total}\n"

    def cache(self, relation: Relation, level: StorageLevel) -> None:
        if self.cached(relation):
            return
        plan, columns = relation.plan, tuple(dict.fromkeys(relation.attributes))

        def compute() -> RDD[Any]:
            others = {
                key: [one for one in some if one is not scan] for key, some in self._caches.items()
            }
            executor = Executor(self._context, self._conf, others, self._choose)
            return executor.batches(plan, columns).persist(level)

        scan = self.stored(plan, columns, compute, level)
        self._caches.setdefault(plan, []).append(scan)

    def cached(self, relation: Relation) -> Result | None:
        """The cache of exactly these rows and columns."""
        for scan in self._caches.get(relation.plan, ()):
            if scan.provides == set(relation.attributes) and isinstance(scan.source, Result):
                return scan.source
        return None

    def uncache(self, relation: Relation) -> None:
        if result := self.cached(relation):
            result.free()
            others = [one for one in self._caches.pop(relation.plan) if one.source is not result]
            self._caches.update({relation.plan: others} if others else {})

    def clear_cache(self) -> None:
        while self._caches:
            for scan in self._caches.popitem()[1]:
                assert isinstance(scan.source, Result)
                scan.source.free()

    def stored(
        self, plan: Plan, columns: tuple[Attribute, ...], compute: Any, level: StorageLevel
    ) -> Scan:
        """A scan of what `compute` will keep of `plan`, under the same attributes."""
        schema = T.StructType([T.StructField(one.name, one.type, one.nullable) for one in columns])
        with compiling(self._conf.compiler_settings()):
            optimized = optimize(plan, columns, self._caches)
            result = Result(
                schema, estimates.rows(optimized), estimates.size(optimized), compute, level
            )
        return Scan(result, columns, tuple(range(len(columns))))

    @contextlib.contextmanager
    def _running(self) -> Iterator[RddBackend]:
        recording = self._context._monitor.history.query(call_site(), properties.of_this_thread())
        with compiling(self._conf.compiler_settings()), recording as query:
            yield RddBackend(self._context, query)

    def _optimized(self, plan: Plan, columns: Sequence[Attribute]) -> Plan:
        return self._decided(plan, columns)[0]

    def _decided(self, plan: Plan, columns: Sequence[Attribute]) -> tuple[Plan, str]:
        """The optimized plan, and the text that tells how its approximate parts were answered."""
        estimated: dict[Plan, Any] = {}
        known, text = ChainMap(estimated, self._caches), ""
        for node in outermost_estimates(plan, known):
            choice = self._choose(node)
            text += f"== Approximation ==\n{choice.explanation}\n\n"
            if choice.plan:
                estimated[node] = [choice.plan]
        return optimize(plan, columns, known if estimated else self._caches), text

    def _plan(
        self, plan: Plan, columns: Sequence[Attribute], backend: Backend, shown: bool
    ) -> Fragment:
        return Planner(backend, self._conf.sizing()).plan(plan, columns, shown)

    def _last_stage(
        self, plan: Plan, columns: Sequence[Attribute], backend: Backend, shown: bool
    ) -> Fragment:
        return self._plan(self._optimized(plan, columns), columns, backend, shown)
