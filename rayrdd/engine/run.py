"""A run: one stage at work, with its queue of tasks and its attempts in flight."""

import itertools
import statistics
import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from rayrdd.engine.executor import BUNDLE_SECONDS
from rayrdd.engine.job import Job, Submitter
from rayrdd.engine.launcher import Launched
from rayrdd.engine.lineage import Dataset, Stage
from rayrdd.engine.messages import TaskInfo
from rayrdd.engine.nodes import Node
from rayrdd.engine.planning import Traits
from rayrdd.engine.settings import Settings

_MIN_STRAGGLER_SECONDS = 0.1
_MANY_TASKS = 32
_MAX_BUNDLE = 64
_MEDIAN_SAMPLE = 1000


@dataclass(eq=False)
class Attempt:
    run: "Run"
    partition: int
    info: TaskInfo
    node: Node
    slots: int
    launched: Launched
    #: The cached datasets that it reads or fills.
    cached: dict[int, Dataset]
    reads_stored_blocks: bool
    started: float = field(default_factory=time.monotonic)
    launched_at: float = field(default_factory=time.time)
    #: When its worker began it and for how long it ran, if it lived to say so.
    ran: tuple[float, float] | None = None


class Run:
    """Each unfinished partition is queued, waiting for a map stage, or in flight."""

    def __init__(
        self, stage: Stage, traits: Traits, submitter: Submitter, slots: int, job: Job | None
    ) -> None:
        self.stage = stage
        self.traits = traits
        self.submitter = submitter
        #: The job that takes the results, unless this is a map stage.
        self.job = job
        #: How many slots a task occupies. It grows when tasks run out of memory.
        self.slots = slots
        #: Operators get their usual memory divided by this.
        self.thrift = 1
        self.may_bundle = True
        self.has_started = False
        self.unfinished: set[int] = set()
        self.waiting: dict[Stage, list[int]] = defaultdict(list)
        self.attempts: set[Attempt] = set()
        self._attempts_at: dict[int, list[Attempt]] = {}
        self.launches: Counter[int] = Counter()
        self.failures: Counter[int] = Counter()
        self.losses: Counter[int] = Counter()
        self.failed_on: dict[int, str] = {}
        self.durations: list[float] = []
        # Partitions with the time when they were queued, by the node that they prefer.
        self._queues: dict[str | None, deque[tuple[int, float]]] = {}

    @property
    def number(self) -> int:
        assert self.stage.number is not None
        return self.stage.number

    @property
    def queued(self) -> int:
        return sum(map(len, self._queues.values()))

    def enqueue(self, partition: int, preferred: str | None) -> None:
        self._queues.setdefault(preferred, deque()).append((partition, time.monotonic()))

    def dequeue(
        self, free: Collection[str], alive: Collection[str], patience: float
    ) -> tuple[int, str | None] | None:
        """A partition that may start now, and the free node that it prefers, if any.

        One whose node is busy waits `patience` seconds before it settles for another.
        """
        for preferred in itertools.chain(free, [None], self._queues):
            if queue := self._queues.get(preferred):
                partition, since = queue[0]
                is_busy = preferred in alive and preferred not in free
                if is_busy and time.monotonic() - since < patience:
                    continue
                queue.popleft()
                if not queue:
                    del self._queues[preferred]
                return partition, preferred if preferred in free else None
        return None

    def bundle_size(self, slots: int) -> int:
        """How many tasks to send at once: several only if many tiny ones have yet to run."""
        recent = self.durations[-_MAX_BUNDLE:]
        if not recent and self.may_bundle and self.traits.is_brief:
            return max(1, min(len(self.unfinished) // slots, _MAX_BUNDLE))
        if not recent or not self.may_bundle or self.stage.dataset.num_partitions < _MANY_TASKS:
            return 1
        quick_enough = int(BUNDLE_SECONDS * len(recent) / sum(recent))
        return max(1, min(quick_enough, self.queued // slots, _MAX_BUNDLE))

    def clear_queue(self) -> None:
        self._queues.clear()

    def own(self, attempt: Attempt) -> None:
        self.attempts.add(attempt)
        self._attempts_at.setdefault(attempt.partition, []).append(attempt)

    def disown(self, attempt: Attempt) -> None:
        if attempt in self.attempts:
            self.attempts.remove(attempt)
            self._attempts_at[attempt.partition].remove(attempt)
            if not self._attempts_at[attempt.partition]:
                del self._attempts_at[attempt.partition]

    def attempts_at(self, partition: int) -> list[Attempt]:
        return list(self._attempts_at.get(partition, ()))

    def stragglers(self, settings: Settings) -> Iterator[Attempt]:
        """The lone attempts that have taken far longer than their finished siblings."""
        done = len(self.durations)
        needed = max(int(settings.speculation_quantile * (done + len(self.unfinished))), 1)
        if self.stage.barrier or done < needed:
            return
        usual = statistics.median(self.durations[:: done // _MEDIAN_SAMPLE + 1])
        limit = max(usual * settings.speculation_multiplier, _MIN_STRAGGLER_SECONDS)
        for attempt in list(self.attempts):
            is_alone = len(self.attempts_at(attempt.partition)) == 1
            if is_alone and time.monotonic() - attempt.started > limit:
                yield attempt
