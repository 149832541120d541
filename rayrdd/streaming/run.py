"""A started stream: the thread that runs each batch in its turn, and lets go of the old ones."""

import contextlib
import logging
import math
import threading
import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

from rayrdd.core.context import SparkContext
from rayrdd.core.properties import InheritableThread
from rayrdd.core.rdd import RDD
from rayrdd.engine.tracebacks import capture, on_behalf_of, render, summary
from rayrdd.errors import PySparkValueError
from rayrdd.streaming.checkpoint import Checkpoint, refusal
from rayrdd.streaming.clock import Clock, millis, now, rounded_up
from rayrdd.streaming.graph import Graph, Output
from rayrdd.streaming.inputs import Input
from rayrdd.streaming.listener import Facts, Listeners, Time, batch_info
from rayrdd.streaming.nodes import Node, State, oldest_needed
from rayrdd.streaming.shelves import Log, Saves, Shelf
from rayrdd.ui.records import StreamBatch

# A user's function cannot be interrupted, so an abrupt stop waits only this long for it.
_ABORT_SECONDS = 2

_log = logging.getLogger(__name__)


class Run:
    """A batch that fails ends the run, and is the first one that a restart runs."""

    def __init__(
        self, context: SparkContext, graph: Graph, clock: Clock, listeners: Listeners
    ) -> None:
        self.clock = clock
        self.failure: BaseException | None = None
        self.ended = threading.Event()
        #: The batch whose output an earlier run may have written already.
        self.repeated = 0
        self._context = context
        self._graph = graph
        self._listeners = listeners
        self._nodes = graph.used()
        self._inputs = [node for node in self._nodes if isinstance(node, Input)]
        self._states = [node for node in self._nodes if isinstance(node, State)]
        self._checkpoint: Checkpoint | None = None
        self._shelves: dict[str, tuple[Node, Shelf]] = {}
        self._kept = dict.fromkeys(graph.shelved(), 0)
        self._opened: list[Input] = []
        self._tick = 1
        self._oldest: dict[Node, int] = {}
        self._last_on_time: float = math.inf
        self._last: float = math.inf
        self._is_aborted = False
        self._stops_context = False
        self._woken = threading.Event()
        self._graph_lock = threading.RLock()
        self._tag = f"dstreams-{uuid.uuid4().hex}"
        self._thread = InheritableThread(self._run, name="rayrdd-dstreams", daemon=True)

    def start(
        self, checkpoint: Checkpoint | None, is_restart: bool, publish: Callable[[], None]
    ) -> None:
        """`publish` is called once the checkpoint holds all that a restart needs."""
        try:
            if checkpoint:
                self._attach(checkpoint, is_restart)
            logs = {node: shelf for node, shelf in self._shelves.values() if isinstance(shelf, Log)}
            self._listeners.tell("StreamingStarted", time=now())
            for node in self._inputs:
                node.open(self.clock, logs.get(node), self.repeated, self._listeners)
                self._opened.append(node)
            publish()
        except BaseException:
            self._close()
            raise
        sources = ", ".join(node.description for node in self._inputs)
        self._record = self._context._monitor.history.stream("DStream", None, sources)
        self._thread.start()

    def stop(self, *, gracefully: bool, context_too: bool) -> None:
        is_own_thread = threading.current_thread() is self._thread
        if gracefully and not self.ended.is_set():
            last = max(self.clock.open_tick(), *(node.close() for node in self._inputs))
            # With no checkpoint to keep what was received, each window that has it must be shown.
            slides = [1] if self._checkpoint else [one.node.slide for one in self._graph.outputs]
            self._last = max(rounded_up(last, slide) for slide in slides)
            self._last_on_time = last
        elif is_own_thread:
            self._last = self._tick
        else:
            self._is_aborted = True
            self._woken.set()
            if not (self.ended.is_set() or self._context._is_stopped):
                self._context.cancelJobsWithTag(self._tag)
        if is_own_thread:
            self._stops_context = context_too
            return
        self.ended.wait(None if gracefully else _ABORT_SECONDS)
        if context_too:
            self._context.stop()

    def slice(self, node: Node, first: int, last: int) -> list[RDD[Any]]:
        with self._graph_lock:
            if node not in self._nodes:
                raise PySparkValueError("This stream is not run, since it leads to no output.")
            if rounded_up(max(first, 1), node.slide) < self._oldest.get(node, self.repeated):
                raise PySparkValueError(
                    f"The batch of {self.clock.datetime_of(first)} has been forgotten. "
                    "StreamingContext.remember keeps batches for longer."
                )
            closed = min(self._tick, self.clock.open_tick() - 1)
            return node.rdds(first, min(last, closed))

    def _attach(self, checkpoint: Checkpoint, is_restart: bool) -> None:
        checkpoint.acquire()
        self._checkpoint = checkpoint
        for name, node in self._graph.shelved().items():
            if isinstance(node, Input):
                self._shelves[name] = node, Log(checkpoint.path(name))
                continue
            node.saves = Saves(checkpoint.path(name))
            self._shelves[name] = node, node.saves
            if node.initial and not is_restart:
                # A step of its own, so that the user's RDD does not come to depend on the files.
                node.saves.save(0, node.initial.mapPartitions(iter))
        if not is_restart:
            checkpoint.record_progress(0, self._kept)
            return
        done, self._kept = checkpoint.progress()
        self._tick = self.repeated = done + 1
        needed = oldest_needed(self._nodes, self._tick, from_scratch=False)
        if any(max(needed[one], 0) < self._kept[name] for name, (one, _) in self._shelves.items()):
            reason = "the program needs older batches than it has, as a longer window would."
            raise refusal(checkpoint.folder, reason)

    def _run(self) -> None:
        self._context.addJobTag(self._tag)
        try:
            while self._is_due(self._tick):
                self._run_batch(self._tick)
                self._tick += 1
        except BaseException as error:
            if not self._is_cut_short:
                self.failure = error
                _log.error("%s failed, and ended the stream: %s", self.batch_name(), summary(error))
        finally:
            self._record.end(render(capture(self.failure)) if self.failure else None)
            try:
                self._close()
                if self._stops_context:
                    self._context.stop()
            finally:
                self.ended.set()

    def batch_name(self) -> str:
        return f"The batch of {self.clock.datetime_of(self._tick)}"

    @property
    def _is_cut_short(self) -> bool:
        return self._is_aborted or self._context._is_stopped

    def _is_due(self, tick: int) -> bool:
        """Wait for the batch to close. False if it is not to be run."""
        while not self._is_cut_short and tick <= self._last:
            if tick > self._last_on_time or (left := self.clock.seconds_until(tick)) <= 0:
                return True
            self._woken.wait(min(left, 1))
        return False

    def _run_batch(self, tick: int) -> None:
        started, closed = time.time(), self.clock.time_of(tick)
        self._context.setJobDescription(f"Batch of {self.clock.datetime_of(tick)}")
        with self._graph_lock:
            for node in self._inputs:
                node.rdd(tick)
        counts = [node.records for node in self._inputs if node.records is not None]
        info = partial(batch_info, closed, millis(started), sum(counts))
        self._listeners.tell("BatchSubmitted", batchInfo=info())
        self._listeners.tell("BatchStarted", batchInfo=info())
        for number, output in enumerate(self._graph.outputs):
            with self._graph_lock:
                rdd = output.node.rdd(tick)
            if rdd is not None:
                self._run_output(number, output, tick, rdd)
            if self._is_cut_short:
                return  # Not done: the output may have swallowed the error of its cancelled job.
        self._let_go(tick)
        seconds = time.time() - started
        for node in self._inputs:
            node.processed(tick, seconds)
        self._record.add(
            StreamBatch(
                id=tick,
                started=started,
                seconds=seconds,
                rows=sum(counts) if counts else None,
                rows_per_second=sum(counts) * 1000 / self.clock.interval if counts else None,
                delay=max(started - closed / 1000, 0),
                state_rows=sum(node.keys for node in self._states) if self._states else None,
            )
        )
        self._listeners.tell("BatchCompleted", batchInfo=info(now()))

    def _run_output(self, number: int, output: Output, tick: int, rdd: RDD[Any]) -> None:
        def tell(event: str, ended: int = -1, failure: str | None = None) -> None:
            times = {"batchTime": Time(self.clock.time_of(tick)), "endTime": ended}
            info = Facts(
                id=number, name=output.call_site, startTime=started, failureReason=failure, **times
            )
            self._listeners.tell(f"OutputOperation{event}", outputOperationInfo=info)

        started = now()
        tell("Started")
        try:
            with on_behalf_of(output.call_site):
                output.act(tick, rdd)
        except Exception as error:
            tell("Completed", now(), summary(error))
            raise
        tell("Completed", now())

    def _let_go(self, done: int) -> None:
        """Note that a batch is done, and drop all that no later one needs."""
        first = max(done + 1 - self._graph.remembered, self.repeated)
        with self._graph_lock:
            if self._checkpoint:
                stored = oldest_needed(self._nodes, first, from_scratch=True)
                for name, (node, _) in self._shelves.items():
                    self._kept[name] = max(self._kept[name], stored[node])
                self._checkpoint.record_progress(done, self._kept)
                for name, (_, shelf) in self._shelves.items():
                    shelf.prune_before(self._kept[name])
            self._oldest = oldest_needed(self._nodes, first, from_scratch=False)
            for node, oldest in self._oldest.items():
                node.forget_before(oldest)

    def _close(self) -> None:
        with contextlib.ExitStack() as closing:
            if self._checkpoint:
                closing.callback(self._checkpoint.release)
            for node in self._opened:
                closing.callback(node.close)
