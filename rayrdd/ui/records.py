"""What is remembered of jobs, stages and queries. None of it refers to a dataset or a block."""

import statistics
import time
from collections import deque
from dataclasses import dataclass, field
from operator import add
from typing import NamedTuple

from rayrdd.engine.events import Outcome, StageOutline, TaskEnded
from rayrdd.engine.messages import NO_METRICS, Metrics

_MAX_FAILURES = 20
_MAX_TEXT = 20_000


@dataclass(eq=False, slots=True, kw_only=True)
class Span:
    """Something that starts, and ends well or badly."""

    started: float
    ended: float | None = None
    error: str | None = None

    @property
    def seconds(self) -> float:
        return max((self.ended or time.time()) - self.started, 0)


class Skew(NamedTuple):
    """The usual task of a stage against its worst, by time and by bytes read."""

    median_seconds: float
    max_seconds: float
    median_bytes: float
    max_bytes: int


@dataclass(eq=False, slots=True, kw_only=True)
class StageAttempt(Span):
    """One run of a stage. The totals cover all of its tasks, and `tasks` only the latest."""

    stage: int
    number: int
    size: int
    tasks: deque[TaskEnded]
    failures: list[TaskEnded] = field(default_factory=list)
    succeeded: int = 0
    failed: int = 0
    killed: int = 0
    rebuilt: int = 0
    task_seconds: float = 0.0
    _totals: tuple[int, ...] = NO_METRICS
    _max_seconds: float = 0.0
    _max_bytes: int = 0
    _last_skew: Skew | None = None

    @property
    def metrics(self) -> Metrics:
        return Metrics(*self._totals)

    @property
    def status(self) -> str:
        if self.ended is None:
            return "ACTIVE"
        return "FAILED" if self.error and self.succeeded < self.size else "COMPLETE"

    @property
    def skew(self) -> Skew | None:
        if not (done := [task for task in self.tasks if task.outcome is Outcome.SUCCESS]):
            return self._last_skew
        seconds = statistics.median(task.seconds for task in done)
        read = statistics.median(task.metrics.bytes_read for task in done)
        return Skew(seconds, self._max_seconds, read, self._max_bytes)

    def add(self, task: TaskEnded) -> None:
        self.tasks.append(task)
        self.task_seconds += task.seconds
        if task.outcome is Outcome.SUCCESS:
            self.succeeded += 1
            self.rebuilt += task.rebuilt
            self._totals = tuple(map(add, self._totals, task.metrics))
            if task.seconds > self._max_seconds:
                self._max_seconds = task.seconds
            if (read := task.metrics.bytes_read) > self._max_bytes:
                self._max_bytes = read
        elif task.outcome is Outcome.KILLED:
            self.killed += 1
        else:
            self.failed += 1
            self.failures = [*self.failures[1 - _MAX_FAILURES :], task]

    def forget_tasks(self) -> None:
        self._last_skew = self.skew
        self.tasks = deque(maxlen=0)


@dataclass(eq=False, slots=True)
class StageRecord:
    outline: StageOutline
    attempts: list[StageAttempt] = field(default_factory=list)
    #: How many of the remembered jobs need it.
    users: int = 0

    @property
    def status(self) -> str:
        return self.attempts[-1].status if self.attempts else "PENDING"


@dataclass(eq=False, slots=True, kw_only=True)
class JobRecord(Span):
    id: int
    call_site: str
    description: str | None
    group: str | None
    tags: set[str]
    stages: dict[int, StageRecord] = field(default_factory=dict)
    #: The stages whose output an earlier job had left for it.
    reused: set[int] = field(default_factory=set)
    #: The runs that it waited for, whichever job started them.
    attempts: list[StageAttempt] = field(default_factory=list)
    queries: set[int] = field(default_factory=set)

    @property
    def status(self) -> str:
        return "RUNNING" if self.ended is None else "FAILED" if self.error else "SUCCEEDED"

    def unstarted(self) -> list[StageRecord]:
        """The stages that have not run for it: reused, still waiting, or never reached."""
        ran = {attempt.stage for attempt in self.attempts}
        return [stage for id, stage in self.stages.items() if id not in ran]


@dataclass(eq=False, slots=True, kw_only=True)
class QueryRecord(Span):
    """Its span is its planning, which runs the exchanges. The last stage's job may come later."""

    id: int
    call_site: str
    description: str | None
    jobs: list[JobRecord] = field(default_factory=list)
    #: The plan of what the driver computed by itself.
    local_plan: str | None = None

    @property
    def failure(self) -> str | None:
        return self.error or next((job.error for job in self.jobs if job.error), None)

    @property
    def status(self) -> str:
        if any(span.ended is None for span in (self, *self.jobs)):
            return "RUNNING"
        return "FAILED" if self.failure else "COMPLETED"

    @property
    def total_seconds(self) -> float:
        later = (job for job in self.jobs if self.ended and job.started >= self.ended)
        return self.seconds + sum(job.seconds for job in later)


class StreamBatch(NamedTuple):
    """None stands for what a stream does not have, or does not know."""

    id: int
    started: float
    seconds: float
    rows: int | None
    rows_per_second: float | None
    #: How long it had been due when it started.
    delay: float | None = None
    state_rows: int | None = None
    state_bytes: int | None = None


@dataclass(eq=False, slots=True, kw_only=True)
class StreamRecord(Span):
    """One run of a stream. The totals cover all of its batches, and `batches` only the latest."""

    id: int
    kind: str
    name: str | None
    sources: str
    batches: deque[StreamBatch]
    batch_count: int = 0
    rows: int = 0

    @property
    def status(self) -> str:
        return "RUNNING" if self.ended is None else "FAILED" if self.error else "STOPPED"

    def add(self, batch: StreamBatch) -> None:
        self.batch_count += 1
        self.rows += batch.rows or 0
        self.batches.append(batch)

    def end(self, error: str | None) -> None:
        self.error, self.ended = error and bounded(error), time.time()


@dataclass(slots=True)
class NodeRecord:
    succeeded: int = 0
    failed: int = 0
    task_seconds: float = 0.0
    lost: float | None = None


def bounded(text: str) -> str:
    """Both ends of a long text, cut between words, so that no secret is cut in half."""
    if len(text) <= _MAX_TEXT:
        return text
    head, tail = (
        text[: _MAX_TEXT // 2].rpartition(" ")[0],
        text[-_MAX_TEXT // 2 :].partition(" ")[2],
    )
    return f"{head} [{len(text) - len(head) - len(tail):,} characters left out] {tail}"
