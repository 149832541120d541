"""Tasks as Ray sees them: submitting one, reading its report, killing it."""

import pickle
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rayrdd.engine.blocks import Block
from rayrdd.engine.connection import Connection
from rayrdd.engine.executor import run_tasks
from rayrdd.engine.messages import Cause, Failure, Report, TaskSpec
from rayrdd.engine.tracebacks import Raised

_CAUSES = (
    (ray.exceptions.OutOfMemoryError, Cause.OUT_OF_MEMORY),
    (ray.exceptions.ObjectStoreFullError, Cause.OUT_OF_MEMORY),
    (ray.exceptions.OutOfDiskError, Cause.DISK_FULL),
    (ray.exceptions.NodeDiedError, Cause.NODE_DIED),
    (ray.exceptions.ObjectLostError, Cause.NODE_DIED),
)
# Ray would rebuild only the lost blocks of a task, and so mix two runs of a random function.
_task = ray.remote(max_retries=0)(run_tasks)


class Launched:
    """One task, or a bundle of tiny ones, that Ray has been given."""

    def __init__(self, stream: Any, node: str) -> None:
        self._stream = stream
        self._node = node
        self._is_killed = False
        # Not the future, whose callbacks lead back here: that cycle would keep blocks alive.
        self._done = threading.Event()

    def when_done(self, callback: Callable[[], None]) -> None:
        """`callback` runs on one of Ray's threads."""
        future = self._stream.completed().future()
        future.add_done_callback(lambda _: self._done.set())
        future.add_done_callback(lambda _: callback())

    def ends_within(self, seconds: float) -> bool:
        return self._done.wait(max(seconds, 0))

    def kill(self) -> None:
        if self._is_killed or self._done.is_set():
            return
        self._is_killed = True
        # Ray aborts the driver if one thread cancels a task while its own is taking that task's
        # reply. Its own thread runs the callbacks of objects, so the cancelling is done in one.
        ready = ray.put(None)
        ready._on_completed(partial(self._cancel, ready))

    def _cancel(self, *_kept_alive: object) -> None:
        if ray.is_initialized():
            # Without force, a task that sleeps or is inside a native call would go on.
            ray.cancel(self._stream, force=True, recursive=False)

    def reports(self) -> list[Report]:
        """The outcomes, once it is done, with streamed blocks as refs. A crash gives one."""
        if self._is_killed:  # Its stream may end anywhere, with neither a report nor an error.
            failure = Failure(Cause.WORKER_DIED, [Raised("The task was cancelled.", [])])
            return [Report(self._node, failure=failure)]
        *refs, last = self._stream
        try:
            reports: list[Report] = pickle.loads(ray.get(last))
        except ray.exceptions.RayError as error:
            cause = next((cause for kind, cause in _CAUSES if isinstance(error, kind)), None)
            failure = Failure(cause or Cause.WORKER_DIED, [Raised(str(error), [])])
            return [Report(self._node, failure=failure)]
        for report in reports:
            for output in (report.output, *report.kept.values()):
                for blocks in output.blocks.values():
                    blocks[:] = [
                        Block(refs[one.where], one.size) if isinstance(one.where, int) else one
                        for one in blocks
                    ]
        return reports


class Launcher:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._placed: dict[tuple[str, int], Any] = {}

    def launch(self, specs: list[TaskSpec], node: str) -> Launched:
        key = (node, specs[0].info.cpus)
        if key not in self._placed:
            self._placed[key] = _task.options(
                num_cpus=specs[0].info.cpus,
                scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True),
                runtime_env=self._connection.runtime_env,
            )
        return Launched(self._placed[key].remote(specs), node)
