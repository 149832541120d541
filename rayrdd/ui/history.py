"""The application's recent past, built from the engine's events and kept within bounds."""

import contextlib
import itertools
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

from rayrdd.engine import events, labels
from rayrdd.engine.events import Outcome, StageOutline
from rayrdd.engine.tracebacks import summary
from rayrdd.ui.records import (
    JobRecord,
    NodeRecord,
    QueryRecord,
    StageAttempt,
    StageRecord,
    StreamRecord,
    bounded,
)

_Record = TypeVar("_Record", QueryRecord, StreamRecord)

# Events cost a fraction as much in batches as they do one by one, between other work.
_BATCH = 256
_MAX_STEPS = 100
_MAX_STREAMS = 100
# The ended stages together keep this many times the tasks that one of them may.
_STAGES_OF_TASKS = 20


class Limits(NamedTuple):
    jobs: int
    stages: int
    #: For each stage.
    tasks: int
    queries: int
    #: For each stream.
    batches: int


class History:
    """Readers stay within `current()`.

    What is shown is shown whole: a stage stays for as long as a job that needs it does, and a
    query goes with the first of its jobs.
    """

    def __init__(self, limits: Limits) -> None:
        self._lock = threading.RLock()
        self.jobs: dict[int, JobRecord] = {}
        self.running: dict[int, JobRecord] = {}
        self.stages: dict[int, StageRecord] = {}
        self.queries: dict[int, QueryRecord] = {}
        self.streams: dict[int, StreamRecord] = {}
        self.nodes: dict[str, NodeRecord] = defaultdict(NodeRecord)
        self._limits = limits
        self._backlog: deque[events.Event] = deque()
        self._ended_jobs: deque[JobRecord] = deque()
        self._with_tasks: dict[StageAttempt, int] = {}
        self._task_count = 0
        self._query_numbers = itertools.count()
        self._stream_numbers = itertools.count()

    def record(self, event: events.Event) -> None:
        self._backlog.append(event)
        if len(self._backlog) >= _BATCH:
            self._catch_up()

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Bring the history up to date, and hold it still."""
        with self._lock:
            self._catch_up()
            yield

    @contextlib.contextmanager
    def query(self, call_site: str, properties: Mapping[str, str]) -> Iterator[QueryRecord]:
        """Record a query's planning. None of its jobs is forgotten meanwhile."""
        query = QueryRecord(
            id=next(self._query_numbers),
            started=time.time(),
            call_site=call_site,
            description=properties.get(labels.DESCRIPTION),
        )
        with self._lock:
            _keep(self.queries, query.id, query, self._limits.queries)
        try:
            yield query
        except BaseException as error:
            query.error = bounded(summary(error))
            raise
        finally:
            query.ended = time.time()

    def stream(self, kind: str, name: str | None, sources: str) -> StreamRecord:
        """Begin a stream's record, which the stream's own thread then keeps."""
        stream = StreamRecord(
            id=next(self._stream_numbers),
            started=time.time(),
            kind=kind,
            name=name,
            sources=sources,
            batches=deque(maxlen=self._limits.batches),
        )
        with self._lock:
            _keep(self.streams, stream.id, stream, _MAX_STREAMS)
        return stream

    def _catch_up(self) -> None:
        with self._lock:
            for _ in range(len(self._backlog)):
                self._apply(self._backlog.popleft())

    def _apply(self, event: events.Event) -> None:
        match event:
            case events.TaskEnded():
                self._task_ended(event)
            case events.StageStarted():
                self._stage_started(event)
            case events.StageGrew() if attempt := self._latest(event.stage):
                attempt.size = attempt.succeeded + event.unfinished
            case events.StageEnded():
                self._stage_ended(event)
            case events.JobStarted():
                self._job_started(event)
            case events.StagesAdded():
                for job in self.running.values():
                    if event.reader in job.stages:
                        self._add_stages(job, event.stages)
            case events.JobEnded():
                self._job_ended(event)
            case events.NodeLost():
                self.nodes[event.node].lost = event.at

    def _job_started(self, event: events.JobStarted) -> None:
        self.jobs[event.job] = self.running[event.job] = job = JobRecord(
            id=event.job,
            started=event.at,
            call_site=event.call_site,
            description=event.properties.get(labels.DESCRIPTION),
            group=event.properties.get(labels.GROUP),
            tags=labels.tags_in(event.properties),
        )
        self._add_stages(job, event.stages)

    def _add_stages(self, job: JobRecord, outlines: list[StageOutline]) -> None:
        for outline in outlines:
            for step in outline.steps:
                query = step.query_part and self.queries.get(step.query_part.query)
                if query and query.id not in job.queries:
                    job.queries.add(query.id)
                    query.jobs.append(job)
            if len(outline.steps) > _MAX_STEPS:
                outline = outline._replace(steps=outline.steps[:_MAX_STEPS])
            stage = self.stages.setdefault(outline.id, StageRecord(outline))
            if not outline.is_complete:
                stage.outline = outline
                job.reused.discard(outline.id)
            if outline.id not in job.stages:
                job.stages[outline.id] = stage
                stage.users += 1
                if outline.is_complete:
                    job.reused.add(outline.id)
                elif stage.status == "ACTIVE":
                    job.attempts.append(stage.attempts[-1])

    def _job_ended(self, event: events.JobEnded) -> None:
        job = self.running.pop(event.job)
        job.ended, job.error = event.at, event.error and bounded(event.error)
        while self._is_full() and (oldest := self._oldest_idle_job()):
            self._forget(oldest)
        self._ended_jobs.append(job)

    def _is_full(self) -> bool:
        return len(self._ended_jobs) >= self._limits.jobs or len(self.stages) > self._limits.stages

    def _oldest_idle_job(self) -> JobRecord | None:
        for job in self._ended_jobs:
            if all(self.queries[id].ended for id in job.queries if id in self.queries):
                return job
        return None

    def _forget(self, job: JobRecord) -> None:
        self._ended_jobs.remove(job)
        del self.jobs[job.id]
        for id in job.queries:
            self.queries.pop(id, None)
        for id, stage in job.stages.items():
            stage.users -= 1
            if not stage.users:
                del self.stages[id]
                for attempt in stage.attempts:
                    self._task_count -= self._with_tasks.pop(attempt, 0)

    def _stage_started(self, event: events.StageStarted) -> None:
        stage = self.stages[event.stage]
        attempt = StageAttempt(
            stage=event.stage,
            number=stage.attempts[-1].number + 1 if stage.attempts else 0,
            started=event.at,
            size=event.unfinished,
            tasks=deque(maxlen=self._limits.tasks),
        )
        stage.attempts = [*stage.attempts[-self._limits.jobs :], attempt]
        for job in self.running.values():
            if event.stage in job.stages:
                job.attempts.append(attempt)

    def _stage_ended(self, event: events.StageEnded) -> None:
        if not (attempt := self._latest(event.stage)):
            return
        attempt.ended, attempt.error = event.at, event.error and bounded(event.error)
        self._with_tasks[attempt] = len(attempt.tasks)
        self._task_count += len(attempt.tasks)
        while self._task_count > _STAGES_OF_TASKS * self._limits.tasks:
            oldest = next(iter(self._with_tasks))
            self._task_count -= self._with_tasks.pop(oldest)
            oldest.forget_tasks()

    def _task_ended(self, task: events.TaskEnded) -> None:
        node = self.nodes[task.node]
        node.task_seconds += task.seconds
        if task.outcome is Outcome.SUCCESS:
            node.succeeded += 1
        elif task.outcome is Outcome.FAILED:
            node.failed += 1
            task = task._replace(traceback=bounded(task.traceback))
        if attempt := self._latest(task.stage):
            attempt.add(task)

    def _latest(self, stage: int) -> StageAttempt | None:
        record = self.stages.get(stage)
        return record.attempts[-1] if record and record.attempts else None


def _keep(records: dict[int, _Record], id: int, record: _Record, limit: int) -> None:
    """Add a record, at the cost of the oldest that has ended if there are too many."""
    records[id] = record
    if len(records) > limit:
        records.pop(next((id for id, one in records.items() if one.ended), -1), None)
