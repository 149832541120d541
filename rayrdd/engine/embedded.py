"""A Ray of this program's own: on loopback, silent, and gone when the program ends."""

import contextlib
import importlib
import logging
import os
import secrets
import subprocess
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import ray
from ray._private import ray_constants
from ray._private.parameter import RayParams

from rayrdd.engine import blocks
from rayrdd.engine.quiet_node import QuietNode
from rayrdd.engine.variables import replaced, variables_set
from rayrdd_storage.decoding import collector_paused

WORKER_VARIABLES = {
    # Sets and custom hashes then behave alike in every worker, as they do in Spark's.
    "PYTHONHASHSEED": "0",
    # Smaller objects live in the driver's heap. Ray's 100 KiB lets a shuffle fill that.
    "RAY_max_direct_call_object_size": str(32 << 10),
    # glibc would hand every block's memory back to the system, and fault the next one's in anew.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
_SYSTEM_CONFIG = {
    "enable_metrics_collection": False,
    "enable_timeline": False,
    "event_stats": False,
    # A raylet that is ready a moment before its own object store would wait a second for it.
    "raylet_client_connect_timeout_milliseconds": 5,
    "raylet_client_num_connect_attempts": 4000,
    # The stand-ins for Ray's agents wait on this pipe.
    "enable_pipe_based_agent_to_parent_health_check": True,
    "task_events_report_interval_ms": 0,
    # A killed node refuses connections, so it is noticed within a second. One that is only
    # slow has to miss three long time-outs.
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 200,
    "health_check_failure_threshold": 3,
    "health_check_timeout_ms": 20_000,
    # A head on loopback that refuses connections is gone, so its agents need not wait a minute.
    "gcs_rpc_server_reconnect_timeout_s": 3,
    # Ray's default refuses to spill on a disk that is 95% full, however large it is.
    "local_fs_capacity_threshold": 0.995,
}
_STORE_SHARE = 0.3
_MIN_STORE_BYTES = 80 << 20
# A socket's path holds about a hundred bytes, and Ray needs sixty of them.
_MAX_SOCKET_FOLDER = 24


@dataclass(frozen=True)
class Shape:
    """`nodes` worker nodes beside a head that runs no tasks, or with 0, one node for it all."""

    nodes: int
    cpus: int
    memory: int
    local_dir: str | None


class EmbeddedRay:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._owner = os.getpid()
        temporary = tempfile.gettempdir()
        os.makedirs(shape.local_dir or temporary, exist_ok=True)
        self.scratch = tempfile.mkdtemp(prefix="rayrdd-", dir=shape.local_dir)
        short = temporary if len(temporary) <= _MAX_SOCKET_FOLDER else "/tmp"
        self._sockets = tempfile.mkdtemp(prefix="rayrdd-", dir=short)
        self._janitor = _start_janitor(self.scratch, self._sockets)
        self._nodes: list[Any] = []
        self._warmed: set[str] = set()
        self._stopped = threading.Event()
        # Linux ends Ray's processes with the thread that started them; the caller's may be brief.
        started: Future[None] = Future()
        threading.Thread(target=self._host, args=(started,), name="rayrdd-ray", daemon=True).start()
        try:
            # Ray imports this for its first task, and until it has started a core is idle. It is
            # not done on this thread, where an import could swallow a Ctrl-C.
            with ThreadPoolExecutor(1) as importer:
                importer.submit(importlib.import_module, "pyarrow.json").result()
            started.result()
            self.warm_up("rayrdd.engine.executor")
        except BaseException:
            started.exception()  # After a Ctrl-C, let the start finish so that it can be undone.
            self.stop()
            raise

    @property
    def is_connected(self) -> bool:
        """False once the user has shut it down, or put another Ray in its place."""
        return bool(
            ray.is_initialized()
            and self._nodes
            and ray.get_runtime_context().gcs_address == self._nodes[0].gcs_address
        )

    @property
    def is_whole(self) -> bool:
        return self.is_connected and all(node.remaining_processes_alive() for node in self._nodes)

    def warm_up(self, module: str) -> None:
        """Have workers start and import `module`, while the driver goes on with its own work."""
        if module in self._warmed or not self.is_connected:
            return
        self._warmed.add(module)
        for node in (self._nodes[1:] or self._nodes) * min(self.shape.cpus, cpu_count()):
            # One CPU each: while a chore waits for more, Ray keeps real tasks from the free ones.
            chore = blocks.call_on(node.node_id, _load, module, num_cpus=1, max_retries=0)
            chore.future()  # Ray prints an error that nobody has read. A real task will report it.

    def stop(self) -> None:
        if self._stopped.is_set() or os.getpid() != self._owner:
            return
        if self.is_connected:
            ray.shutdown()
        processes = self._descendants()
        for node in self._nodes:
            node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.kill()
        _forget_token()
        self._stopped.set()
        self._janitor.communicate(b"now\nnow\n")  # Twice, in case no processes were ever listed.

    def _descendants(self) -> list[psutil.Process]:
        found: list[psutil.Process] = []
        for _, process in (live for node in self._nodes for live in node.live_processes()):
            with contextlib.suppress(psutil.Error):
                found += psutil.Process(process.pid).children(recursive=True)
        return found

    def _host(self, started: Future[None]) -> None:
        try:
            self._start()
        except BaseException as error:
            started.set_exception(error)
        else:
            started.set_result(None)
        self._stopped.wait()

    def _start(self) -> None:
        shape = self.shape
        variables = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # In spite of its name: listen on loopback.
            "RAY_USAGE_STATS_ENABLED": "0",
            # Other users of this machine can reach loopback too. A token of our own keeps them
            # out, and leaves no file in the home folder.
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
        }
        with variables_set(variables), replaced(ray_constants, "ENABLE_RAY_CLUSTER", False):
            _forget_token()
            self._add_node(cpus=0 if shape.nodes else shape.cpus, _system_config=_SYSTEM_CONFIG)
            address = self._nodes[0].gcs_address
            for _ in range(shape.nodes):
                self._add_node(cpus=shape.cpus, gcs_address=address, node_manager_port=0)
            connect_quietly(address, _temp_dir=self._sockets)
        pids = (str(process.pid) for node in self._nodes for _, process in node.live_processes())
        assert self._janitor.stdin
        self._janitor.stdin.write(" ".join(pids).encode() + b"\n")
        self._janitor.stdin.flush()

    def _add_node(self, cpus: int, **options: Any) -> None:
        store = max(int(min(self.shape.memory * _STORE_SHARE, _shared_memory())), _MIN_STORE_BYTES)
        parameters = RayParams(
            node_ip_address="127.0.0.1",
            num_cpus=cpus,
            num_gpus=0,
            memory=max(self.shape.memory - store, _MIN_STORE_BYTES),
            object_store_memory=store,
            temp_dir=self._sockets,
            session_name="session",
            object_spilling_directory=os.path.join(self.scratch, f"spill-{len(self._nodes)}"),
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
            min_worker_port=0,
            max_worker_port=0,
            env_vars=WORKER_VARIABLES | {"RAY_gcs_rpc_server_reconnect_timeout_s": "3"},
            **options,
        )
        self._nodes.append(QuietNode(parameters, head=not self._nodes))


def _load(module: str) -> None:
    with collector_paused():
        importlib.import_module(module)


def connect_quietly(address: str, **options: Any) -> None:
    """Join a Ray without a banner, and without `uv run` uploading the current folder."""
    with (
        # Ray would answer `breakpoint()` with its own debugger, and SIGTERM with a native stack.
        variables_set({}, "PYTHONBREAKPOINT"),
        replaced(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
        replaced(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        # This would print the death of every worker on standard output, which is the user's.
        replaced(ray._private.worker, "listen_error_messages", lambda *_: None),
    ):
        ray.init(address, log_to_driver=False, logging_level="ERROR", **options)
    logging.getLogger("ray._private.worker").addFilter(_is_not_a_handled_crash)


def _is_not_a_handled_crash(record: logging.LogRecord) -> bool:
    """A crash marks refs of the task's stream that nobody can read, and Ray complains of those."""
    message = record.getMessage()
    return not (message.startswith("Unhandled error") and "worker died" in message)


def cpu_count() -> int:
    """The cores that this process may use, within a container's quota."""
    quota = int(ray._private.utils.get_num_cpus(True))
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else quota
    return max(1, min(allowed, quota))


def machine_memory() -> int:
    """The memory that this process may use: the machine's, or a control group's lower limit."""
    limits = [psutil.virtual_memory().total]
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, group = line.split(":", 2)
        name = {"memory": "memory.limit_in_bytes", "": "memory.max"}.get(controller)
        for folder in (Path(group), *Path(group).parents) if name else ():
            with contextlib.suppress(OSError, ValueError):  # No such file, or "max".
                limits.append(int(Path(f"/sys/fs/cgroup/{controller}{folder}/{name}").read_text()))
    return min(limits)


def _shared_memory() -> float:
    """The most that the object store can take without Ray's falling back to a file, and warning."""
    if not os.path.isdir("/dev/shm"):
        return 2 << 30  # macOS slows down badly above this.
    free = psutil.disk_usage("/dev/shm").free
    # A container's default of 64 MB is of no use, and then a file is the better choice.
    return 0.9 * free if free > 4 * _MIN_STORE_BYTES else float("inf")


def _start_janitor(*folders: str) -> subprocess.Popen[bytes]:
    """A process that deletes `folders` when told to, or soon after this one is killed."""
    # Its first line of input lists Ray's processes, which outlive a killed driver by a moment,
    # and may write a last log as they go.
    script = """
        read -r pids; read -r told; rm -rf -- "$@"
        [ "$told" ] && exit
        for _ in $(seq 60); do
            sleep 1; alive=
            for pid in $pids; do grep -qs "^State:.[^Z]" "/proc/$pid/status" && alive=1; done
            [ "$alive" ] || break
        done
        rm -rf -- "$@"
    """
    return subprocess.Popen(
        ["/bin/sh", "-c", script, "rayrdd-janitor", *folders],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _forget_token() -> None:
    ray._raylet.AuthenticationTokenLoader.instance().reset_cache()
