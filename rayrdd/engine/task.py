"""The task that this worker is running, as operators and users' functions see it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rayrdd.engine import closure
from rayrdd.engine.messages import PartitionKey, TaskSpec
from rayrdd_storage.spill import Workspace

_current: "Task | None" = None
_shared_values: dict[int, Any] = {}


@dataclass(slots=True)
class Meter:
    """A task's counts so far. They are added to once a block, and never once a record."""

    input_rows: int = 0
    input_bytes: int = 0
    shuffle_read_rows: int = 0
    shuffle_read_bytes: int = 0
    #: What was spilled other than to a `SpillFile`.
    spilled_bytes: int = 0
    #: A query's records are batches, so it counts the rows that it scans and gives by itself.
    scanned_rows: int = 0
    query_rows: int | None = None


@dataclass
class Task:
    spec: TaskSpec
    workspace: Workspace
    #: Accumulator updates by scope, then by accumulator.
    updates: dict[PartitionKey | None, dict[int, Any]] = field(default_factory=dict)
    #: The cached partition whose operator is being unpickled, if any. An accumulator remembers
    #: it, so that its updates count once however often that partition is rebuilt.
    scope: PartitionKey | None = None
    meter: Meter = field(default_factory=Meter)

    def shared_value(self, id: int) -> Any:
        """The value of a `SharedValue`. Raises `KeyError` if it was destroyed."""
        stored = self.spec.shared[id]
        if id not in _shared_values:
            _shared_values[id] = closure.load(stored)
        return _shared_values[id]

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        global _current
        if self.spec.live_shared is not None:
            for id in _shared_values.keys() - self.spec.live_shared:
                del _shared_values[id]
        _current = self
        try:
            yield
        finally:
            _current = None


def current_task() -> Task | None:
    """The running task, or None on the driver."""
    return _current


def meter() -> Meter:
    """The running task's counts. Outside a task, counts that nobody reads."""
    return _current.meter if _current else Meter()


def workspace() -> Workspace:
    """The memory and scratch folder that an operator of the running task may use."""
    assert _current, "operators run only inside tasks"
    return _current.workspace
