"""The cluster's nodes as the scheduler sees them: slots, memory, and fitness for tasks."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import ray

from rayrdd.engine.blocks import call_on
from rayrdd.engine.connection import Connection
from rayrdd.engine.settings import Settings
from rayrdd.engine.tracebacks import OWN_FOLDERS
from rayrdd.version import __version__

_REFRESH_SECONDS = 0.5
_SHUNNED_SECONDS = 3.0
# Ray's own processes, and an interpreter for each worker, before any data.
_OVERHEAD_BYTES = 512 << 20
_MIN_OPERATOR_BYTES = 16 << 20
# A task can hold several tables at once, and estimates of their size can be half the truth.
_OPERATORS_PER_TASK = 5


@dataclass(eq=False)
class Node:
    id: str
    address: str
    slots: int
    cache_memory: int
    operator_memory: int
    #: False until it is known to run the driver's rayrdd.
    checked: bool
    fault: str | None = None
    busy: int = 0
    shunned_until: float = 0.0


class Nodes:
    def __init__(
        self, connection: Connection, settings: Settings, wake: Callable[[], None]
    ) -> None:
        self._connection = connection
        self._settings = settings
        self._wake = wake
        self._refreshed = 0.0
        self._checks: dict[str, Any] = {}
        self._requested = 0
        self.alive: dict[str, Node] = {}
        self.refresh(force=True)

    @property
    def slots(self) -> int:
        total = sum(node.slots for node in list(self.alive.values()))
        return min(total, self._connection.max_slots or total)

    @property
    def workers(self) -> list[Node]:
        return [node for node in list(self.alive.values()) if node.slots]

    @property
    def widest(self) -> int:
        """The most slots that one task can have."""
        return min(max((node.slots for node in list(self.alive.values())), default=0), self.slots)

    def seats(self, slots: int) -> int:
        """How many tasks of this weight could run at once."""
        return min(sum(node.slots // slots for node in self.workers), self.slots // slots)

    def with_room(self, slots: int) -> list[Node]:
        """The nodes that could start a task of this weight now. An idle node takes any."""
        busy = sum(node.busy for node in self.alive.values())
        if busy and busy + slots > self.slots:
            return []
        now = time.monotonic()
        return [
            node
            for node in self.workers
            if node.checked
            and node.shunned_until <= now
            and node.busy + min(slots, node.slots) <= node.slots
        ]

    def shun(self, node: Node) -> None:
        """A task tells of its node's death before Ray lists it. Send no other there meanwhile."""
        if len(self.workers) > 1:
            node.shunned_until = time.monotonic() + _SHUNNED_SECONDS

    def refresh(self, *, force: bool = False) -> list[Node]:
        """Learn of new nodes, and return those that have died."""
        self._read_checks()
        embedded = self._connection.embedded
        if self.alive and embedded and not embedded.shape.nodes:
            return []
        if not force and time.monotonic() - self._refreshed < _REFRESH_SECONDS:
            return []
        self._refreshed = time.monotonic()
        listed = {info["NodeID"]: info for info in ray.nodes() if info["Alive"]}
        for id in listed.keys() - self.alive.keys():
            self.alive[id] = self._admit(listed[id])
        return [self.alive.pop(id) for id in self.alive.keys() - listed.keys()]

    def request_slots(self, wanted: int) -> None:
        """Tell an autoscaler of the tasks that wait here, which Ray's queues never see."""
        if not self._connection.embedded and wanted != self._requested:
            from ray.autoscaler.sdk import request_resources

            request_resources(num_cpus=wanted)
            self._requested = wanted

    def _admit(self, info: Mapping[str, Any]) -> Node:
        resources = info["Resources"]
        slots = int(resources.get("CPU", 0))
        heap = (resources.get("memory", 0) - _OVERHEAD_BYTES) / max(slots, 1)
        cache = self._settings.cache_memory
        node = Node(
            id=info["NodeID"],
            address=f"{info['NodeManagerAddress']}:{info['NodeManagerPort']}",
            slots=slots,
            # The other half of the store is for shuffles.
            cache_memory=int(resources["object_store_memory"] / 2) if cache is None else cache,
            operator_memory=self._settings.operator_memory
            or max(int(heap / _OPERATORS_PER_TASK), _MIN_OPERATOR_BYTES),
            checked=self._connection.embedded is not None,
        )
        if slots and not node.checked:
            self._start_check(node)
        return node

    def _start_check(self, node: Node) -> None:
        # Nested, so that it is pickled by value and runs where rayrdd is missing.
        def installed_build() -> str:
            try:
                from rayrdd.engine.nodes import build
            except ImportError as error:
                return f"no usable rayrdd ({error})"
            return build()

        check = call_on(node.id, installed_build, runtime_env=self._connection.runtime_env).future()
        self._checks[node.id] = check
        wake = self._wake
        check.add_done_callback(lambda _: wake())

    def _read_checks(self) -> None:
        for id in [id for id, check in self._checks.items() if check.done()]:
            check = self._checks.pop(id)
            if (node := self.alive.get(id)) is None:
                continue
            error = check.exception()
            if isinstance(error, _PASSING_ERRORS):
                self._start_check(node)
                continue
            found = f"no working Python worker ({error})" if error else check.result()
            node.checked = found == build()
            if not node.checked:
                node.fault = (
                    f"The node {node.address} has {found}, but the driver has {build()}. "
                    "Install the same rayrdd on every node."
                )


_PASSING_ERRORS = (
    ray.exceptions.WorkerCrashedError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.TaskUnschedulableError,
)


@cache
def build() -> str:
    """This installation's version, with a digest of its source: a checkout changes under one."""
    digest = hashlib.sha256()
    for folder in OWN_FOLDERS:
        for path in sorted(Path(folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return f"rayrdd {__version__} (build {digest.hexdigest()[:8]})"
