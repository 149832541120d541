"""A running query, with the thread that triggers its batches; and a session's queries."""

import atexit
import contextlib
import logging
import threading
import time
import traceback
import uuid
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rayrdd.core.properties import InheritableThread
from rayrdd.engine.tracebacks import call_site, on_behalf_of
from rayrdd.errors import (
    IllegalArgumentException,
    PySparkException,
    PySparkRuntimeError,
    PySparkValueError,
    StreamingQueryException,
)
from rayrdd.sql.streaming import listener
from rayrdd.sql.streaming.checkpoint import Planned
from rayrdd.sql.streaming.execution import Execution
from rayrdd.sql.streaming.reports import Report, for_page, time_text
from rayrdd_dataframe.planner.describing import tree

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

__all__ = ["StreamingQuery", "StreamingQueryManager"]

_log = logging.getLogger(__name__)
_KEPT_PROGRESS = 100
_POLL_SECONDS = 0.01
# An idle query spends at most a tenth of its time in looking for rows.
_REST_PER_POLL = 9
_TIMEOUT_CHECK_SECONDS = 1.0
_IDLE_EVENT_SECONDS = 10.0
_EXIT_SECONDS = 5.0
_HANDLERS = {
    listener.QueryStartedEvent: "onQueryStarted",
    listener.QueryProgressEvent: "onQueryProgress",
    listener.QueryIdleEvent: "onQueryIdle",
    listener.QueryTerminatedEvent: "onQueryTerminated",
}


class Trigger(NamedTuple):
    kind: Literal["processingTime", "availableNow", "once"] = "processingTime"
    seconds: float = 0


class StreamingQuery:
    """What `writeStream.start` gives. Its batches run on a thread of its own."""

    def __init__(
        self,
        manager: "StreamingQueryManager",
        run: Execution,
        name: str | None,
        trigger: Trigger,
        resources: contextlib.ExitStack,
    ) -> None:
        #: The same after a restart from the checkpoint, which `runId` is not.
        self.id, self.runId, self.name = run.id, str(uuid.uuid4()), name
        self._run, self._trigger, self._resources = run, trigger, resources
        self._manager, self._context = manager, run.session.sparkContext
        self._changed = self._manager._changed
        self._progress: deque[listener.StreamingQueryProgress] = deque(maxlen=_KEPT_PROGRESS)
        self._status = ("Initializing sources", False, False)
        self._stopping = threading.Event()
        self._has_ended = self._is_announced = False
        self._error: StreamingQueryException | None = None
        #: How many triggers have begun, and which was the last to find nothing new.
        self._triggers = self._idle_trigger = 0
        self._previous: Report | None = None
        self._site = call_site()
        self._announced_at = time.time()
        self._thread = InheritableThread(self._main, name=f"stream {name or self.id}", daemon=True)

    @property
    def isActive(self) -> bool:
        return not self._has_ended

    @property
    def status(self) -> dict[str, Any]:
        return dict(zip(("message", "isDataAvailable", "isTriggerActive"), self._status))

    @property
    def recentProgress(self) -> list[listener.StreamingQueryProgress]:
        """The reports of the last hundred batches."""
        with self._changed:
            return list(self._progress)

    @property
    def lastProgress(self) -> listener.StreamingQueryProgress | None:
        return next(reversed(self.recentProgress), None)

    def awaitTermination(self, timeout: float | None = None) -> bool | None:
        """Wait for the query's end, and raise its error if it failed.

        With a `timeout` in seconds, give whether it has ended.
        """
        has_ended = self._wait(lambda: False, _checked(timeout))
        return None if timeout is None else has_ended

    def processAllAvailable(self) -> None:
        """Wait until the sink has all the rows that are there now, and no more are coming."""
        begun = self._triggers
        self._wait(lambda: self._idle_trigger > begun, None)

    def stop(self) -> None:
        """Abandon the batch that is running, which a restart repeats, and wait for the end."""
        self._stop(None)

    def exception(self) -> StreamingQueryException | None:
        return self._error

    def explain(self, extended: bool = False) -> None:
        """Print the plan that each batch is made from, and what it keeps as state."""
        query = self._run.query
        kept = "".join(f"\nState: {one.meaning}" for one in query.operators)
        print(f"== Streaming Plan ==\n{tree(query.plan)}{kept}\n")

    def _begin(self) -> None:
        now, tags = time_text(int(1000 * time.time())), self._context.getJobTags()
        sources = ", ".join(stream.description for stream in self._run.streams)
        self._on_page = self._context._monitor.history.stream("Query", self.name, sources)
        self._announce(listener.QueryStartedEvent(*self._ids, self.name, now, tags))
        atexit.register(self._stop_at_exit)
        self._thread.start()

    @property
    def _ids(self) -> tuple[uuid.UUID, uuid.UUID]:
        return uuid.UUID(self.id), uuid.UUID(self.runId)

    @property
    def _is_to_end(self) -> bool:
        return self._stopping.is_set() or self._context._is_stopped

    def _wait(self, is_done: Callable[[], bool], timeout: float | None) -> bool:
        if threading.current_thread() is self._thread:
            raise PySparkRuntimeError("A query cannot wait for itself.")
        with self._changed:
            result = self._changed.wait_for(lambda: self._is_announced or is_done(), timeout)
        if self._error:
            raise self._error
        return bool(result)

    def _stop(self, patience: float | None) -> None:
        self._stopping.set()
        deadline = None if patience is None else time.monotonic() + patience
        while self._thread.is_alive() and threading.current_thread() is not self._thread:
            # Again and again, since the batch may start another job.
            if not self._context._is_stopped:
                self._context.cancelJobGroup(self.runId)
            self._thread.join(5 * _POLL_SECONDS)
            if deadline is not None and time.monotonic() > deadline:
                return

    def _stop_at_exit(self) -> None:
        self._stop(_EXIT_SECONDS)

    def _main(self) -> None:
        self._context.setJobGroup(self.runId, self.name or self.id)
        try:
            with on_behalf_of(self._site), self._resources:
                self._trigger_batches()
        except BaseException as raised:
            if not self._is_to_end:
                self._fail(raised)
        error = self._error
        message = f"Terminated with exception: {error.__cause__}" if error else "Stopped"
        self._status, self._has_ended = (message, False, False), True
        atexit.unregister(self._stop_at_exit)
        cause = error and error.__cause__
        condition = cause.getCondition() if isinstance(cause, PySparkException) else None
        self._on_page.end(text := str(error) if error else None)
        self._announce(listener.QueryTerminatedEvent(*self._ids, text, condition))
        with self._changed:
            self._is_announced = True
            self._manager._ended(self)
            self._changed.notify_all()

    def _fail(self, cause: BaseException) -> None:
        text = "".join(traceback.format_exception_only(cause)).strip()
        self._error = StreamingQueryException(
            f"Query {self.name or ''}[id = {self.id}, runId = {self.runId}] terminated with "
            f"exception: {text}",
            "STREAM_FAILED",
        )
        self._error.__cause__ = cause
        _log.error("%s", self._error)

    def _trigger_batches(self) -> None:
        run, (kind, interval) = self._run, self._trigger
        if unfinished := run.unfinished():
            self._process(unfinished, Report())
        if kind != "processingTime":
            run.seal()
        while not self._is_to_end:
            self._triggers += 1
            self._status = ("Getting offsets", False, True)
            report = Report()
            if planned := run.plan(report, whole=kind == "once"):
                self._process(planned, report)
            else:
                self._idle(report)
            if kind == "once" or (kind == "availableNow" and not planned):
                return
            self._status = (
                f"Waiting for {'next trigger' if interval else 'data to arrive'}",
                False,
                False,
            )
            if interval:
                self._stopping.wait((report.began // interval + 1) * interval - time.time())
            elif not planned:
                self._stopping.wait(
                    max(_POLL_SECONDS, min(_REST_PER_POLL * (time.time() - report.began), 1))
                )

    def _idle(self, report: Report) -> None:
        run, previous = self._run, self._previous
        if run.awaits_timeouts and (
            not previous or report.began - previous.began >= _TIMEOUT_CHECK_SECONDS
        ):
            planned = run.plan(report, regardless=True)
            assert planned
            self._process(planned, report)
        elif not previous:
            report.describe(run, run.offsets, [0] * len(run.offsets), 0, None)
            self._record(report)
        if report.began - self._announced_at > _IDLE_EVENT_SECONDS:
            self._announce(listener.QueryIdleEvent(*self._ids, time_text(int(1000 * report.began))))
        with self._changed:
            self._idle_trigger = self._triggers
            self._changed.notify_all()

    def _process(self, planned: Planned, report: Report) -> None:
        self._status = ("Processing new data", True, True)
        self._context.setJobDescription(f"{self.name or self.id}, batch {planned.batch}")
        done = self._run.deliver(planned, report)
        # The sink's own code may have swallowed the error of a job that `stop` cancelled.
        if not self._is_to_end:
            with report.timing("commitOffsets"):
                self._run.commit(done)
            self._announce(listener.QueryProgressEvent(self._record(report)))

    def _record(self, report: Report) -> listener.StreamingQueryProgress:
        names = {"id": self.id, "runId": self.runId, "name": self.name}
        progress = listener.StreamingQueryProgress(names | report.finished(self._previous))
        self._previous = report
        self._on_page.add(for_page(progress, report.began))
        with self._changed:
            self._progress.append(progress)
        return progress

    def _announce(self, event: listener.Event) -> None:
        self._announced_at = time.time()
        for one in tuple(self._manager._listeners):
            try:
                getattr(one, _HANDLERS[type(event)])(event)
            except Exception:
                _log.exception("The listener %r failed.", one)


class StreamingQueryManager:
    """`spark.streams`: the session's running queries."""

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self._changed = threading.Condition()
        self._queries: list[StreamingQuery] = []
        self._terminated: StreamingQuery | None = None
        self._listeners: list[listener.StreamingQueryListener] = []
        #: Held through a start, so that two of one name cannot both pass.
        self._starting = threading.RLock()

    @property
    def active(self) -> list[StreamingQuery]:
        with self._changed:
            return [one for one in self._queries if one.isActive]

    def get(self, id: str) -> StreamingQuery | None:
        """The running query with this id."""
        return next((one for one in self.active if one.id == str(id)), None)

    def awaitAnyTermination(self, timeout: float | None = None) -> bool | None:
        """As `awaitTermination`, for any query since the last `resetTerminated`."""
        with self._changed:
            ended = self._changed.wait_for(lambda: self._terminated, _checked(timeout))
        if ended and ended._error:
            raise ended._error
        return None if timeout is None else bool(ended)

    def resetTerminated(self) -> None:
        self._terminated = None

    def addListener(self, listener: listener.StreamingQueryListener) -> None:
        listener.spark = self._session
        self._listeners.append(listener)

    def removeListener(self, listener: listener.StreamingQueryListener) -> None:
        self._listeners = [one for one in self._listeners if one is not listener]

    def _refuse_taken(self, name: str | None) -> None:
        if name and any(one.name == name for one in self.active):
            raise IllegalArgumentException(f"A query named {name} is running already.")

    def _add(self, query: StreamingQuery) -> None:
        with self._changed:
            self._queries.append(query)
        query._begin()

    def _ended(self, query: StreamingQuery) -> None:
        self._queries.remove(query)
        if self._terminated is None or query._error:
            self._terminated = query


def _checked(timeout: float | None) -> float | None:
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise PySparkValueError(
            f"A timeout must be positive, not {timeout!r}.", "VALUE_NOT_POSITIVE"
        )
    return timeout
