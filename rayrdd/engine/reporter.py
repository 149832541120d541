"""Putting what the scheduler does into events, and numbering its stages."""

import itertools
import logging
import time

from rayrdd.engine import events, tracebacks
from rayrdd.engine.events import Outcome, StageOutline, StepOutline
from rayrdd.engine.job import Job
from rayrdd.engine.lineage import Dataset, Stage, Vertex
from rayrdd.engine.messages import Failure, Report
from rayrdd.engine.nodes import Node
from rayrdd.engine.registry import Registry
from rayrdd.engine.run import Attempt, Run
from rayrdd.engine.shuffle import Shuffle

_log = logging.getLogger("rayrdd")


class Reporter:
    def __init__(self, listener: events.Listener, registry: Registry) -> None:
        self.listener = listener
        self._registry = registry
        self._stage_numbers = itertools.count()
        #: For each open job, the stages that are known to have to run.
        self._foreseen: dict[int, set[int]] = {}

    def publish(self, event: events.Event) -> None:
        try:
            self.listener(event)
        except Exception:  # It would fail every job, for the sake of watching one.
            _log.exception("The progress of a job could not be recorded.")

    def job_started(self, job: Job) -> None:
        number, call_site, properties, _ = job.submitter
        stages = self._outline(job.stage)
        stages[-1] = stages[-1]._replace(call_site=call_site)
        self._foreseen[number] = {one.id for one in stages if not one.is_complete}
        self.publish(events.JobStarted(number, time.time(), call_site, properties, stages))

    def job_ended(self, job: Job, error: str | None) -> None:
        self._foreseen.pop(job.submitter.job, None)
        self.publish(events.JobEnded(job.submitter.job, time.time(), error))

    def stage_needed(self, stage: Stage, reader: Run) -> None:
        if stage.number not in (foreseen := self._foreseen.get(reader.submitter.job, set())):
            stages = self._outline(stage)
            foreseen.update(one.id for one in stages if not one.is_complete)
            self.publish(events.StagesAdded(reader.number, stages))

    def stage_started(self, run: Run) -> None:
        self.publish(events.StageStarted(run.number, time.time(), len(run.unfinished)))

    def stage_grew(self, run: Run) -> None:
        if run.has_started:
            self.publish(events.StageGrew(run.number, len(run.unfinished)))

    def stage_ended(self, run: Run, error: str | None = None) -> None:
        if run.has_started:
            self.publish(events.StageEnded(run.number, time.time(), error))

    def task_ended(self, attempt: Attempt, report: Report, outcome: Outcome) -> None:
        """Called before the registry takes the output, while it knows what had been lost."""
        rebuilt = 0
        if (lost := self._registry.lost) and outcome is Outcome.SUCCESS:
            rebuilt = len(lost & {(attempt.run.stage.id, attempt.partition), *report.kept})
        self.publish(_ended(attempt, report, outcome, rebuilt))

    def task_failed(self, attempt: Attempt, failure: Failure) -> None:
        ended = _ended(attempt, Report(attempt.node.id), Outcome.FAILED, 0)
        verdict = failure.verdict
        detail = tracebacks.summary(verdict) if verdict else tracebacks.render(failure.chain)
        self.publish(ended._replace(cause=failure.cause, traceback=detail))

    def node_lost(self, node: Node) -> None:
        self.publish(events.NodeLost(node.address, time.time()))

    def _outline(self, last: Stage) -> list[StageOutline]:
        """`last` and the stages that it reads, back to those whose output is there already."""
        outlines: dict[Stage, StageOutline] = {}
        walked: dict[Stage, tuple[list[StepOutline], list[Stage]]] = {}
        stack = [last]
        while stack:
            if (stage := stack[-1]) in outlines:
                stack.pop()
                continue
            is_complete = stage.is_map and self._registry.is_complete(stage)
            if stage not in walked:
                walked[stage] = ([], []) if is_complete else self._walk(stage)
                stack += reversed(walked[stage][1])
                continue
            if stage.number is None:
                stage.number = next(self._stage_numbers)
            steps, parents = walked[stage]
            outlines[stage] = StageOutline(
                stage.number,
                stage.dataset.label,
                stage.dataset.num_partitions,
                stage.is_map,
                is_complete,
                tuple(outlines[parent].id for parent in parents),
                tuple(steps),
            )
        return list(outlines.values())

    def _walk(self, stage: Stage) -> tuple[list[StepOutline], list[Stage]]:
        """The datasets that a stage's tasks compute or read, and the stages that they fetch."""
        steps: list[StepOutline] = []
        parents: dict[Stage, None] = {}
        seen: set[Vertex] = set()
        stack: list[Vertex] = [stage.dataset]
        while stack:
            if (vertex := stack.pop()) in seen:
                continue
            seen.add(vertex)
            if isinstance(vertex, Dataset):
                is_cached = bool(vertex.storage) and self._registry.is_cached(vertex)
                steps.append(_step(vertex, is_cached))
                stack += () if is_cached else reversed(vertex.parents)
            elif isinstance(vertex, Shuffle):
                stack.append(vertex.stage)
            elif isinstance(vertex, Stage):
                parents[vertex] = None
        return steps, list(parents)


def _step(dataset: Dataset, is_cached: bool) -> StepOutline:
    recipe, is_persisted = dataset.recipe, dataset.storage is not None
    query_part = None if is_cached else recipe.query_part
    return StepOutline(
        dataset.id, recipe.kind, dataset.label, dataset.name, is_persisted, is_cached, query_part
    )


def _ended(attempt: Attempt, report: Report, outcome: Outcome, rebuilt: int) -> events.TaskEnded:
    info = attempt.info
    started, seconds = attempt.ran or (attempt.launched_at, time.time() - attempt.launched_at)
    return events.TaskEnded(
        info.stage,
        info.partition,
        info.attempt,
        info.serial,
        attempt.node.address,
        started,
        seconds,
        outcome,
        report.metrics,
        rebuilt,
    )
