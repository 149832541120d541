"""Giving queued tasks to nodes with free slots, and taking slots back."""

import itertools
import math
import time
from collections.abc import Callable
from functools import partial

from rayrdd.engine import barrier
from rayrdd.engine.cache import Cache
from rayrdd.engine.closure import SharedValue
from rayrdd.engine.connection import Connection
from rayrdd.engine.launcher import Launcher
from rayrdd.engine.messages import Gang, Sink, TaskInfo, TaskSpec
from rayrdd.engine.nodes import Node, Nodes
from rayrdd.engine.planning import Plan, plan_task
from rayrdd.engine.registry import Registry
from rayrdd.engine.run import Attempt, Run
from rayrdd.engine.settings import Settings

# A task that is no longer needed often ends by itself, which saves starting a new worker.
_GRACE_SECONDS = 0.2


class Dispatcher:
    """Ray is given no more tasks than there are slots, so the order and the limits are ours.

    `blocked(run, partition, plan)` is told of a task whose shuffle input is not there yet,
    `starting(run)` of a run's first launch, and `done(attempts)`, on one of Ray's threads, of a
    bundle of attempts that has ended.
    """

    def __init__(
        self,
        connection: Connection,
        settings: Settings,
        nodes: Nodes,
        registry: Registry,
        cache: Cache,
        launcher: Launcher,
        blocked: Callable[[Run, int, Plan], None],
        starting: Callable[[Run], None],
        done: Callable[[list[Attempt]], None],
    ) -> None:
        self._connection = connection
        self._settings = settings
        self._nodes = nodes
        self._registry = registry
        self._cache = cache
        self._launcher = launcher
        self._blocked = blocked
        self._starting = starting
        self._done = done
        self._serials = itertools.count()
        self._ready: dict[Run, None] = {}
        self._doomed: dict[Attempt, float] = {}
        self.in_flight: set[Attempt] = set()

    @property
    def backlog(self) -> int:
        """The slots that the running and queued tasks could use."""
        queued = sum(run.queued * run.slots for run in self._ready)
        return queued + sum(attempt.slots for attempt in self.in_flight)

    def waiting_gangs(self) -> list[Run]:
        return [run for run in self._ready if run.stage.barrier and run.queued]

    def enqueue(self, run: Run, partition: int) -> None:
        preferred = None
        if run.traits.meets_cache and len(self._nodes.workers) > 1 and not run.stage.barrier:
            preferred = self._plan(run, partition, None).preferred_node()
        run.enqueue(partition, preferred)
        self._ready[run] = None

    def dispatch(self) -> None:
        """Fill the free slots, giving each to the run that has the fewest."""
        passed: set[Run] = set()
        while candidates := [run for run in self._ready if run not in passed]:
            run = min(candidates, key=lambda one: len(one.attempts))
            if not run.queued:
                del self._ready[run]
            elif run.stage.barrier:
                if not self._start_gang(run):
                    return  # The slots that come free are saved up for it.
            elif not (free := self._nodes.with_room(run.slots)):
                return
            elif not self._start_next(run, free):
                passed.add(run)

    def speculate(self, run: Run) -> None:
        """Give each straggler a rival, on another node if there is one."""
        for straggler in run.stragglers(self._settings):
            free = self._nodes.with_room(run.slots)
            if len(self._nodes.workers) > 1:
                free = [node for node in free if node is not straggler.node]
            if free and not (plan := self._plan(run, straggler.partition, free[0])).missing:
                self._launch(run, {straggler.partition: plan}, free[0])

    def release(self, attempt: Attempt) -> None:
        """Free the slots of an attempt that has ended, or whose node has."""
        if attempt in self.in_flight:
            self.in_flight.remove(attempt)
            attempt.node.busy -= attempt.slots
        attempt.run.disown(attempt)
        self._doomed.pop(attempt, None)

    def abandon(self, attempt: Attempt) -> None:
        """Disown an attempt. It keeps its slots until it has ended."""
        attempt.run.disown(attempt)
        if attempt.slots:  # The first of a bundle stands for all of it.
            self._doomed[attempt] = time.monotonic() + _GRACE_SECONDS

    def kill_abandoned(self) -> None:
        for attempt in [one for one, due in self._doomed.items() if due <= time.monotonic()]:
            del self._doomed[attempt]
            attempt.launched.kill()

    def end_all(self) -> None:
        """Brief tasks are waited for, which spares their workers for the next context."""
        due = time.monotonic() + _GRACE_SECONDS
        for attempt in self.in_flight:
            if not attempt.launched.ends_within(due - time.monotonic()):
                attempt.launched.kill()

    def _start_next(self, run: Run, free: list[Node]) -> bool:
        alive = self._nodes.alive
        chosen = run.dequeue([node.id for node in free], alive, self._settings.locality_wait)
        if chosen is None:
            return False
        partition, preferred = chosen
        plan = self._plan(run, partition, alive[preferred] if preferred else None)
        if plan.missing:
            self._blocked(run, partition, plan)
            return True
        avoided = run.failed_on.get(partition)
        node = max(
            free,
            key=lambda one: (
                one.id != avoided,
                one.id == preferred,
                plan.bytes_by_node[one.id],
                one.slots - one.busy,
            ),
        )
        self._launch(run, {partition: plan} | self._companions(run, node), node)
        return True

    def _companions(self, run: Run, node: Node) -> dict[int, Plan]:
        """More tasks for the same trip to a worker, where the trip costs more than a task."""
        plans: dict[int, Plan] = {}
        count = 0 if self._settings.speculation else run.bundle_size(self._nodes.slots) - 1
        for _ in range(count):
            if (chosen := run.dequeue([node.id], self._nodes.alive, math.inf)) is None:
                break
            if (plan := self._plan(run, chosen[0], node)).missing:
                self._blocked(run, chosen[0], plan)
                break
            plans[chosen[0]] = plan
        return plans

    def _start_gang(self, run: Run) -> bool:
        partitions = range(run.stage.dataset.num_partitions)
        plans = [self._plan(run, partition, None) for partition in partitions]
        if blocked := next((plan for plan in plans if plan.missing), None):
            run.clear_queue()
            for partition in partitions:
                self._blocked(run, partition, blocked)
            return True
        seats = [
            node
            for node in self._nodes.with_room(run.slots)
            for _ in range((node.slots - node.busy) // run.slots)
        ][: len(plans)]
        busy = sum(attempt.slots for attempt in self.in_flight)
        if len(seats) < len(plans) or busy + len(plans) * run.slots > self._nodes.slots:
            return False
        run.clear_queue()
        gang = barrier.assemble([node.address for node in seats], self._connection.runtime_env)
        for partition, plan, node in zip(partitions, plans, seats):
            self._launch(run, {partition: plan}, node, gang)
        return True

    def _plan(self, run: Run, partition: int, node: Node | None) -> Plan:
        return plan_task(run.stage.dataset, partition, self._registry, node.id if node else None)

    def _launch(
        self, run: Run, plans: dict[int, Plan], node: Node, gang: Gang | None = None
    ) -> None:
        if not run.unfinished:  # It was given up while its tasks were being planned.
            return
        specs = [self._spec(run, partition, plan, node, gang) for partition, plan in plans.items()]
        launched = self._launcher.launch(specs, node.id)
        if not run.has_started:
            run.has_started = True
            self._starting(run)
        attempts: list[Attempt] = []
        for spec, (partition, plan) in zip(specs, plans.items()):
            slots = 0 if attempts else min(run.slots, node.slots)
            stored = plan.reads_stored_blocks
            attempt = Attempt(run, partition, spec.info, node, slots, launched, plan.cached, stored)
            attempts.append(attempt)
            run.own(attempt)
            run.launches[partition] += 1
            node.busy += slots
            for copy in plan.cache_hits:
                self._registry.touch(copy)
        self.in_flight.update(attempts)
        launched.when_done(partial(self._done, attempts))

    def _spec(
        self, run: Run, partition: int, plan: Plan, node: Node, gang: Gang | None
    ) -> TaskSpec:
        return TaskSpec(
            steps=plan.steps,
            sink=Sink.SHUFFLE if run.stage.is_map else Sink.DRIVER,
            environment=run.submitter.environment,
            cache_room=self._cache.room(node, plan.cached),
            operator_memory=node.operator_memory // run.thrift,
            info=TaskInfo(
                stage=run.number,
                partition=partition,
                attempt=run.launches[partition],
                serial=next(self._serials),
                cpus=min(self._settings.task_cpus, node.slots),
                properties=run.submitter.properties,
            ),
            operators=[operator.blocks for operator in plan.operators],
            shared=plan.shared_values(),
            live_shared=SharedValue.live_ids(),
            max_result_size=self._settings.max_result_size,
            slots=min(run.slots, node.slots),
            gang=gang,
        )
