"""The scheduler: which stages run, and what follows when a task ends or a node dies.

One thread owns all of its state. Other threads, Ray's callbacks and finalizers post it calls.
"""

import contextlib
import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from functools import partial
from itertools import zip_longest
from typing import TypeVar

from rayrdd.engine import retries, tracebacks
from rayrdd.engine.cache import Cache, discard
from rayrdd.engine.connection import Connection
from rayrdd.engine.dispatcher import Dispatcher
from rayrdd.engine.environment import Environment
from rayrdd.engine.events import Listener, Outcome, RunningTask, TaskPrinted
from rayrdd.engine.job import Finished, Job, Restarted, Submitter
from rayrdd.engine.launcher import Launcher
from rayrdd.engine.ledger import Ledger
from rayrdd.engine.lineage import Stage, Vertex, ancestry
from rayrdd.engine.messages import Cause, Failure, Report
from rayrdd.engine.nodes import Nodes
from rayrdd.engine.planning import Plan, traits_of
from rayrdd.engine.registry import Registry
from rayrdd.engine.reporter import Reporter
from rayrdd.engine.run import Attempt, Run
from rayrdd.engine.settings import Settings
from rayrdd.errors import SparkRuntimeException

T = TypeVar("T")

_log = logging.getLogger("rayrdd")
_TICK_SECONDS = 0.05
_SCALE_SECONDS = 5.0


class Scheduler:
    def __init__(
        self,
        connection: Connection,
        settings: Settings,
        environment: Environment,
        apply_updates: Callable[[bytes], None],
        listener: Listener,
    ) -> None:
        self.settings = settings
        self._connection = connection
        self._environment = environment
        self._calls: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self.nodes = Nodes(connection, settings, wake=partial(self.post, self._watch_nodes))
        self.registry = Registry(collected=self._collected)
        self.reporter = Reporter(listener, self.registry)
        launcher = Launcher(connection)
        self.cache = Cache(self.registry, self.nodes, launcher, self.post)
        self._dispatcher = Dispatcher(
            connection,
            settings,
            self.nodes,
            self.registry,
            self.cache,
            launcher,
            blocked=self._block,
            starting=self.reporter.stage_started,
            done=lambda attempts: self.post(partial(self._bundle_ended, attempts)),
        )
        self._ledger = Ledger(apply_updates)
        self._jobs: set[Job] = set()
        self._runs: dict[Stage, Run] = {}
        self._waiters: dict[Stage, set[Run]] = defaultdict(set)
        self._closing: list[Future[None]] = []
        self._ticked = self._scaled = time.monotonic()
        self._stop_lock = threading.Lock()
        self._stopped = False
        self._thread = threading.Thread(target=self._loop, name="rayrdd-scheduler", daemon=True)
        self._thread.start()

    # Called from any thread.

    def post(self, call: Callable[[], object]) -> None:
        """Have the scheduler's thread make a call. Safe inside a finalizer."""
        if not self._stopped:
            self._calls.put(call)

    def ask(self, call: Callable[[], T]) -> T:
        """Have the scheduler's thread make a call, and wait for the result."""
        answer: Future[T] = Future()

        def reply() -> None:
            try:
                answer.set_result(call())
            except Exception as error:
                answer.set_exception(error)

        self._post_or_raise(reply)
        return answer.result()

    def open(self, job: Job) -> None:
        self._post_or_raise(partial(self._open, job))

    def request(self, job: Job, partitions: list[int]) -> None:
        self.post(partial(self._request, job, partitions))

    def close(self, job: Job, error: str | None, wait: bool) -> None:
        """End a job. With `wait`, return once its accumulators and replicas are up to date."""
        if not wait:
            self.post(partial(self._close, job, error, None))
            return
        closed: Future[None] = Future()
        try:
            self._post_or_raise(partial(self._close, job, error, closed))
        except SparkRuntimeException:
            return
        closed.result()

    def cancel(self, chosen: Callable[[Submitter], bool], reason: str) -> None:
        self.post(partial(self._cancel, chosen, reason))

    def running_tasks(self) -> list[RunningTask]:
        """The first task of a bundle stands for all of it."""
        return [
            RunningTask(attempt.info, attempt.node.address, attempt.launched_at)
            for attempt in list(self._dispatcher.in_flight)
            if attempt.slots and attempt in attempt.run.attempts
        ]

    def stop(self) -> None:
        with self._stop_lock:
            self._stopped = True
            self._calls.put(None)
        self._thread.join()

    def _post_or_raise(self, call: Callable[[], object]) -> None:
        with self._stop_lock:
            if self._stopped:
                raise SparkRuntimeException("This SparkContext has been stopped.")
            self._calls.put(call)

    def _collected(self, id: int) -> None:
        self.post(partial(self.registry.forget, id))

    # The rest runs on the scheduler's thread.

    def _loop(self) -> None:
        while self._turn():
            pass
        self._cancel(lambda _: True, "because the SparkContext was stopped")
        for closed in self._closing:
            closed.set_result(None)
        with contextlib.suppress(Exception):  # The user may have shut Ray down already.
            self._dispatcher.end_all()
            self.nodes.request_slots(0)
        self.registry.clear()

    def _turn(self) -> bool:
        """One call and its consequences. A function of its own, so no local outlives the turn."""
        is_active = self._jobs or self._dispatcher.in_flight or not self.cache.is_settled
        try:
            call = self._calls.get(timeout=_TICK_SECONDS if is_active else None)
        except queue.Empty:
            call = self._tick
        if call is None:
            return False
        try:
            call()
            if is_active and time.monotonic() - self._ticked > _TICK_SECONDS:
                self._tick()
            self._dispatcher.dispatch()
        except Exception as error:
            self._fail(list(self._jobs), error)
        while self._closing and self.cache.is_settled:
            self._closing.pop().set_result(None)
        return True

    def _tick(self) -> None:
        self._ticked = now = time.monotonic()
        self._dispatcher.kill_abandoned()
        self._watch_nodes()
        for run in self._dispatcher.waiting_gangs():
            if run.stage.dataset.num_partitions > (seats := self.nodes.seats(run.slots)):
                self._abort(run, retries.too_few_slots(run, seats))
        if self.settings.speculation:
            for run in {attempt.run for attempt in self._dispatcher.in_flight}:
                self._dispatcher.speculate(run)
        if now - self._scaled > _SCALE_SECONDS:
            self._scaled = now
            backlog = self._dispatcher.backlog
            self.nodes.request_slots(backlog if backlog > self.nodes.slots else 0)
            if backlog and not self.nodes.slots:
                _log.warning("The job is waiting, because no node of the cluster has a CPU.")

    def _open(self, job: Job) -> None:
        if not self._jobs:
            self._scaled = time.monotonic()
        self._jobs.add(job)
        self.reporter.job_started(job)
        self._environment = job.submitter.environment
        self._runs[job.stage] = self._new_run(job.stage, job.submitter, job)
        self._watch_nodes()

    def _new_run(self, stage: Stage, submitter: Submitter, job: Job | None) -> Run:
        traits = traits_of(stage, self.registry)
        slots = self.nodes.widest if traits.takes_node else 0
        return Run(stage, traits, submitter, max(slots, self.settings.task_cpus), job)

    def _request(self, job: Job, partitions: list[int]) -> None:
        if job in self._jobs:
            self._start(self._runs[job.stage], partitions)

    def _close(self, job: Job, failure: str | None, closed: Future[None] | None) -> None:
        self._retire([job], failure)
        try:
            self._ledger.settle(self._only_behind_others(job))
        except Exception as error:  # Raised by a user's AccumulatorParam.
            if closed:
                closed.set_exception(error)
        else:
            self._closing += [closed] if closed else []

    def _only_behind_others(self, ended: Job) -> set[Vertex]:
        """The vertices whose updates a job that is still open could yet have voided."""
        if not self._jobs or self._ledger.is_empty:
            return set()
        return set(ancestry(job.stage for job in self._jobs)) - set(ancestry([ended.stage]))

    def _cancel(self, chosen: Callable[[Submitter], bool], reason: str) -> None:
        for job in [job for job in self._jobs if chosen(job.submitter)]:
            message = f"The job ({job.submitter.call_site}) was cancelled {reason}."
            self._fail([job], SparkRuntimeException(message, "SPARK_JOB_CANCELLED"))

    def _fail(self, jobs: list[Job], error: Exception) -> None:
        self._retire(jobs, tracebacks.summary(error))
        for job in jobs:
            job.inbox.put(error)

    def _retire(self, jobs: list[Job], error: str | None) -> None:
        """Forget `jobs`, and stop every run that no other job is waiting for."""
        ended = [job for job in jobs if job in self._jobs]
        self._jobs.difference_update(ended)
        needed = self._runs_behind(self._jobs)
        for run in [run for run in self._runs.values() if run not in needed]:
            self.reporter.stage_ended(run, error)
            self._reset(run)
            del self._runs[run.stage]
            self._waiters.pop(run.stage, None)
        for job in ended:
            self.reporter.job_ended(job, error)
        if not self._jobs:
            self.nodes.request_slots(0)

    def _runs_behind(self, jobs: Iterable[Job]) -> set[Run]:
        found: set[Run] = set()
        stages = [job.stage for job in jobs]
        while stages:
            if (run := self._runs.get(stages.pop())) and run not in found:
                found.add(run)
                stages += run.waiting
        return found

    def _start(self, run: Run, partitions: Iterable[int]) -> None:
        for partition in partitions:
            if partition not in run.unfinished:
                run.unfinished.add(partition)
                self._dispatcher.enqueue(run, partition)
        self.reporter.stage_grew(run)

    def _start_map_stage(self, run: Run) -> None:
        """Run whatever the stage lacks, or else wake the tasks that wait for it."""
        stage = run.stage
        if stage.barrier and not self.registry.is_complete(stage):
            self.registry.drop_all(stage.id)
        self._start(run, self.registry.missing(stage))
        if not run.unfinished:
            del self._runs[stage]
            self.reporter.stage_ended(run)
            for waiter in self._waiters.pop(stage, ()):
                for partition in waiter.waiting.pop(stage, ()):
                    self._dispatcher.enqueue(waiter, partition)

    def _block(self, run: Run, partition: int, plan: Plan) -> None:
        # All of them start now; the task is planned again when the first has finished.
        for stage in plan.missing:
            if stage not in run.waiting:
                self.reporter.stage_needed(stage, run)
            run.waiting.setdefault(stage, [])
            self._waiters[stage].add(run)
        run.waiting[next(iter(plan.missing))].append(partition)
        for stage in plan.missing:
            if stage not in self._runs and self._runs.get(run.stage) is run:
                self._runs[stage] = self._new_run(stage, run.submitter, None)
                self._start_map_stage(self._runs[stage])

    def _reset(self, run: Run) -> None:
        for attempt in list(run.attempts):
            self._dispatcher.abandon(attempt)
        for stage in run.waiting:
            self._waiters.get(stage, set()).discard(run)
        run.waiting.clear()
        run.clear_queue()
        run.unfinished.clear()

    def _restart(self, run: Run) -> None:
        self._reset(run)
        if run.job:
            run.job.inbox.put(Restarted())
        else:
            self._start_map_stage(run)

    def _abort(self, run: Run, error: Exception) -> None:
        self._fail([job for job in self._jobs if run in self._runs_behind([job])], error)

    def _bundle_ended(self, attempts: list[Attempt]) -> None:
        run, reports = attempts[0].run, attempts[0].launched.reports()
        if len(attempts) > 1 and not reports[0].seconds:
            # The worker died. That may be any task's doing, so they go again, singly and unblamed.
            run.may_bundle = False
            reports = []
        # Workers' clocks may differ from ours, so the tasks are laid end to end up to now.
        began = time.time() - sum(report.seconds for report in reports)
        for attempt, report in zip_longest(attempts, reports):
            is_wanted = attempt in run.attempts
            was_in_flight = attempt in self._dispatcher.in_flight  # Not if its node was lost.
            self._dispatcher.release(attempt)
            if report:
                attempt.ran = (began, report.seconds) if report.seconds else None
                began += report.seconds
                if was_in_flight and not is_wanted:
                    self.reporter.task_ended(attempt, report, Outcome.KILLED)
                self._attempt_ended(attempt, report, is_wanted)
            elif is_wanted:
                run.launches[attempt.partition] -= 1
                self._dispatcher.enqueue(run, attempt.partition)

    def _attempt_ended(self, attempt: Attempt, report: Report, is_wanted: bool) -> None:
        if report.printed:
            self.reporter.publish(TaskPrinted(report.printed))
        if not is_wanted:
            for output in report.kept.values():
                discard(output)
        elif report.failure:
            self._attempt_failed(attempt, report.failure)
        else:
            self._attempt_succeeded(attempt, report)

    def _attempt_succeeded(self, attempt: Attempt, report: Report) -> None:
        run, partition = attempt.run, attempt.partition
        # Ray moves a task when its node has gone, so the report has the last word on where it ran.
        if report.node not in self.nodes.alive:
            self._attempt_failed(attempt, Failure(Cause.NODE_DIED))
            return
        if not run.stage.barrier and self.cache.contradicts(report):
            # It raced another task to fill the cache, and lost with other (random) contents.
            for output in report.kept.values():
                discard(output)
            self._attempt_failed(attempt, Failure(Cause.INPUT_LOST))
            return
        self.reporter.task_ended(attempt, report, Outcome.SUCCESS)
        run.unfinished.discard(partition)
        run.durations.append(report.seconds)
        for rival in run.attempts_at(partition):
            self._dispatcher.abandon(rival)
        try:
            self._take_side_effects(attempt, report)
        except Exception as error:  # Raised by a user's AccumulatorParam.
            self._abort(run, error)
            return
        if run.job:
            run.job.inbox.put(Finished(partition, report.output))
            return
        if self.registry.add_map_output(run.stage, partition, report.node, report.output):
            self._invalidate_after(run.stage)
        if not run.unfinished and self._runs.get(run.stage) is run:
            self._start_map_stage(run)

    def _take_side_effects(self, attempt: Attempt, report: Report) -> None:
        node, environment = self.nodes.alive[report.node], attempt.run.submitter.environment
        for (id, partition), size in report.unkept.items():
            self.registry.entry(attempt.cached[id]).sizes[partition] = size
        for (id, partition), output in report.kept.items():
            dataset = attempt.cached[id]
            self.cache.admit(dataset, partition, node, output, attempt.cached, environment)
        final = not attempt.reads_stored_blocks and not attempt.run.stage.barrier
        for scope, updates in report.updates.items():
            owner = attempt.cached[scope[0]] if scope else attempt.run.stage
            partition = scope[1] if scope else attempt.partition
            self._ledger.record(self.registry.entry(owner), partition, updates, final=final)

    def _invalidate_after(self, stage: Stage) -> None:
        """A rebuilt map output differs from the lost one, so its readers must all run again."""
        stale = self.registry.invalidate_after(stage, self._runs)
        for vertex in stale:
            self._ledger.void(self.registry.entry(vertex))
        for run in [run for run in self._runs.values() if run.stage in stale]:
            if self._runs.get(run.stage) is run:
                self._restart(run)

    def _attempt_failed(self, attempt: Attempt, failure: Failure) -> None:
        run = attempt.run
        if failure.lost_copy is not None:
            self.registry.lose(failure.lost_copy)
        if failure.cause is Cause.NODE_DIED:
            self.nodes.shun(attempt.node)
        if failure.cause is not Cause.EXCEPTION:
            self._watch_nodes(force=True)
        if attempt.node.id not in self.nodes.alive and failure.cause is Cause.WORKER_DIED:
            failure = Failure(Cause.NODE_DIED)
        self.reporter.task_failed(attempt, failure)
        if attempt.partition not in run.unfinished:
            return
        if error := retries.judge(attempt, failure, self._connection, self.settings):
            self._abort(run, error)
        elif run.stage.barrier:
            self._restart(run)
        elif not run.attempts_at(attempt.partition):
            self._dispatcher.enqueue(run, attempt.partition)

    def _watch_nodes(self, force: bool = False) -> None:
        for node in self.nodes.refresh(force=force):
            _log.warning("The node %s was lost. What it held will be rebuilt.", node.address)
            self.reporter.node_lost(node)
            self.registry.lose_node(node.id)
            self.cache.lose_node(node, self._environment)
            # A node that is cut off reports nothing, so its tasks are not waited for.
            for attempt in [one for one in self._dispatcher.in_flight if one.node is node]:
                is_wanted = attempt in attempt.run.attempts
                self._dispatcher.release(attempt)
                attempt.launched.kill()
                if is_wanted:
                    self._attempt_failed(attempt, Failure(Cause.NODE_DIED))
        faults = [node.fault for node in self.nodes.alive.values() if node.fault]
        if self._connection.embedded and not self.nodes.slots:
            faults.append("Every node of the local cluster has died.")
        if faults and self._jobs:
            self._fail(list(self._jobs), SparkRuntimeException(faults[0]))
