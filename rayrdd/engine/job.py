"""A job, as the thread that asked for it sees it."""

import math
import queue
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from rayrdd.engine import blocks
from rayrdd.engine.environment import Environment
from rayrdd.engine.events import StillWaiting, WaitEnded
from rayrdd.engine.lineage import Stage
from rayrdd.engine.messages import Output
from rayrdd.engine.tracebacks import summary
from rayrdd.errors import SparkRuntimeException
from rayrdd_storage.codec import Encoded
from rayrdd_storage.decoding import collector_paused

if TYPE_CHECKING:
    from rayrdd.engine.scheduler import Scheduler

_PULSE_SECONDS = 0.2


class Submitter(NamedTuple):
    """Where a job came from. The stages that it needs run with the same surroundings."""

    job: int
    call_site: str
    properties: dict[str, str]
    environment: Environment


class Finished(NamedTuple):
    partition: int
    output: Output


class Restarted:
    """An ancestor was rebuilt with other contents, so every result so far is void."""


def result_too_large(limit: int) -> SparkRuntimeException:
    return SparkRuntimeException(
        f"The results are bigger than spark.driver.maxResultSize ({limit:,} bytes). Save them to "
        "files, use toLocalIterator or take, or raise that setting (0 means no limit)."
    )


class Job:
    """Computes the partitions that are asked for. Leaving its `with` block cancels the rest."""

    def __init__(self, scheduler: "Scheduler", stage: Stage, submitter: Submitter) -> None:
        self.stage = stage
        self.submitter = submitter
        #: What the scheduler has to say, in order.
        self.inbox: queue.SimpleQueue[Finished | Restarted | Exception] = queue.SimpleQueue()
        self._scheduler = scheduler
        self._wanted: set[int] = set()
        self._results: dict[int, Any] = {}
        self._held_bytes = 0
        self._streaming = False
        self._has_left = False

    def __enter__(self) -> Self:
        self._scheduler.open(self)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        # An iterator that is dropped half way has not failed.
        failure = None if error is None or isinstance(error, GeneratorExit) else summary(error)
        self._scheduler.close(self, failure, wait=error is None)

    def gather(self, partitions: Iterable[int], timeout: float | None = None) -> list[list[Any]]:
        """The records of `partitions`; after `timeout` seconds, of those that have finished."""
        order = list(partitions)
        self._request(order)
        self._wait(order, math.inf if timeout is None else time.monotonic() + timeout)
        return [self._results[index] for index in order if index in self._results]

    def stream(self, prefetch: bool) -> Iterator[Iterable[Any]]:
        """Every partition in order, each computed when its turn comes, or one turn before."""
        self._streaming = True
        count = self.stage.dataset.num_partitions
        for partition in range(count):
            self._request(range(partition, min(partition + 1 + prefetch, count)))
            self._wait([partition], math.inf)
            self._has_left = True
            yield self._results.pop(partition)

    def _request(self, partitions: Iterable[int]) -> None:
        if new := [index for index in dict.fromkeys(partitions) if index not in self._wanted]:
            self._wanted.update(new)
            self._scheduler.request(self, new)

    def _wait(self, partitions: list[int], deadline: float) -> None:
        try:
            self._take_results(partitions, deadline)
        finally:
            self._scheduler.reporter.listener(WaitEnded(self.submitter.job))

    def _take_results(self, partitions: list[int], deadline: float) -> None:
        awaited = set(partitions) - self._results.keys()
        pulse = time.monotonic() + _PULSE_SECONDS
        while awaited:
            if (now := time.monotonic()) >= pulse:
                self._scheduler.reporter.listener(StillWaiting(self.submitter.job))
                pulse = now + _PULSE_SECONDS
            try:
                event = self.inbox.get(timeout=max(min(deadline, pulse) - now, 0))
            except queue.Empty:
                if deadline <= pulse:
                    return
                continue
            if isinstance(event, Exception):
                raise event
            if isinstance(event, Restarted):
                self._start_over()
                awaited = set(partitions)
            elif self._receive(*event):
                awaited.discard(event.partition)

    def _receive(self, partition: int, output: Output) -> bool:
        self._held_bytes = output.size + (0 if self._streaming else self._held_bytes)
        if 0 < (limit := self._scheduler.settings.max_result_size) < self._held_bytes:
            raise result_too_large(limit)
        records: Iterable[Any]
        chunks = blocks.read(output.blocks.get(0, ()))
        try:
            with collector_paused():
                records = Encoded[Any](list(chunks)) if self._streaming else list(Encoded(chunks))
        except blocks.BlockLost:
            self._held_bytes -= output.size
            self._scheduler.request(self, [partition])
            return False
        self._results[partition] = records
        return True

    def _start_over(self) -> None:
        if self._has_left:
            raise SparkRuntimeException(
                "Lost data was rebuilt with different contents, because a function before a "
                "shuffle is not deterministic, and the iterator has already given out rows of "
                "the old contents. Run it again, or checkpoint the RDD first."
            )
        self._results.clear()
        self._held_bytes = 0
        self._scheduler.request(self, sorted(self._wanted))
