"""From a master URL to a running Ray."""

import atexit
import os
import re
import signal
import threading
from dataclasses import dataclass, replace

import ray

from rayrdd.engine.embedded import (
    WORKER_VARIABLES,
    EmbeddedRay,
    Shape,
    connect_quietly,
    cpu_count,
    machine_memory,
)
from rayrdd.engine.settings import Settings
from rayrdd.errors import IllegalArgumentException, SparkRuntimeException
from rayrdd_dataframe.errors import unsupported

MAX_LOCAL_SLOTS = 1024
MAX_LOCAL_NODES = 32
_LOCAL = re.compile(r"local(?:\[\s*(\*|[1-9]\d*)\s*(?:,\s*([1-9]\d*)\s*)?\])?")
_LOCAL_CLUSTER = re.compile(r"local-cluster\[\s*([1-9]\d*)\s*,\s*([1-9]\d*)\s*,\s*([1-9]\d*)\s*\]")
_ADDRESS = re.compile(r"auto|[\w.-]+:\d+|\[[0-9a-fA-F:]+\]:\d+")
_MASTERS = "Use local, local[N], local[*], local-cluster[nodes,cores,MB], auto or host:port."

_embedded: EmbeddedRay | None = None


@dataclass(frozen=True)
class Connection:
    #: The Ray that this program started, whose nodes all share its disk and installation.
    embedded: EmbeddedRay | None
    #: Whether the master is `local...`, where a user's exception is not retried by default.
    is_local: bool = False
    max_slots: int | None = None
    max_failures: int | None = None
    joined_here: bool = False

    @property
    def runtime_env(self) -> dict[str, object] | None:
        """What workers need that were not started by us."""
        return None if self.embedded else {"env_vars": WORKER_VARIABLES}

    def close(self) -> None:
        """An embedded Ray stays up for the next context, and the caller's Ray is theirs."""
        if self.joined_here:
            ray.shutdown()


def default_master() -> str:
    return "local[*]" if os.environ.get("RAY_ADDRESS", "") in ("", "local") else "auto"


def connect(master: str, settings: Settings) -> Connection:
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        return _connect(master, settings)
    finally:
        # Ray puts a handler of its own in place of the program's.
        if on_termination is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)


def _connect(master: str, settings: Settings) -> Connection:
    if _embedded and not _embedded.is_whole:
        stop_embedded()
    callers_ray = ray.is_initialized() and not _embedded
    if local := _LOCAL.fullmatch(master):
        slots = None if local[1] == "*" else int(local[1] or 1)
        embedded = None
        if not callers_ray:
            slots = slots or cpu_count()
            memory = settings.memory or machine_memory()
            embedded = _embed(Shape(0, slots, memory, settings.local_dir))
        return Connection(embedded, True, slots, int(local[2]) if local[2] else None)
    if cluster := _LOCAL_CLUSTER.fullmatch(master):
        if callers_ray:
            raise IllegalArgumentException(
                f"{master} needs its own Ray; call ray.shutdown() first."
            )
        nodes, cpus, megabytes = map(int, cluster.groups())
        return Connection(_embed(Shape(nodes, cpus, megabytes << 20, settings.local_dir)))
    if _ADDRESS.fullmatch(master):
        if not callers_ray:
            _join(master)
        return Connection(None, joined_here=not callers_ray)
    if "://" in master or master == "yarn":
        raise unsupported(f"the master {master}", _MASTERS)
    raise IllegalArgumentException(f"Cannot parse the master URL {master!r}. {_MASTERS}")


@atexit.register
def stop_embedded() -> None:
    global _embedded
    if _embedded:
        _embedded.stop()
        _embedded = None


def _embed(shape: Shape) -> EmbeddedRay:
    global _embedded
    if shape.nodes > MAX_LOCAL_NODES or max(shape.nodes, 1) * shape.cpus > MAX_LOCAL_SLOTS:
        raise IllegalArgumentException(
            f"A local master may have up to {MAX_LOCAL_SLOTS} cores and {MAX_LOCAL_NODES} nodes."
        )
    if _embedded:
        running = _embedded.shape
        # The scheduler keeps to `local[N]` by itself, so a larger single node serves as well.
        serves = not shape.nodes and shape.cpus <= running.cpus
        if running == (replace(shape, cpus=running.cpus) if serves else shape):
            return _embedded
        stop_embedded()
    _embedded = EmbeddedRay(shape)
    return _embedded


def _join(address: str) -> None:
    if "://" in (named := os.environ.get("RAY_ADDRESS", "")) and address == "auto":
        raise unsupported(f"RAY_ADDRESS={named}", "Run the driver on a node of the cluster.")
    stop_embedded()
    try:
        connect_quietly(address)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise SparkRuntimeException(f"Cannot join the Ray cluster at {address}: {error}") from None
