"""Ray's own `Node`, less the processes and the pauses that an embedded Ray does not need."""

import contextlib
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ray._private import node as node_module
from ray._private import services, utils

from rayrdd.engine.variables import replaced
from rayrdd.errors import SparkRuntimeException

_POLL_SECONDS = 0.005
_START_SECONDS = 60
_LOG_LINES = 10
_COMPLAINT = re.compile(r"^\[[\d:, -]+ [EC] |what\(\):|[Ee]rror")
_AGENT_FLAG = "--runtime_env_agent_command="
# The agent takes the driver for its raylet, and so ends when the pipe from the driver does.
_AGENT_VARIABLES = {"RAY_enable_pipe_based_agent_to_parent_health_check": "1"}
_PROGRAMS = Path(__file__).with_name("programs")
# A raylet insists on two child processes. This one lasts as long as the pipe from its raylet.
_STAND_IN = "/bin/sh -c 'read -r _'"
_RAYLET_FLAGS = [
    # Each agent is a Python that takes as long to start as a worker, and the raylet waits for both.
    f"--dashboard_agent_command={_STAND_IN}",
    f"{_AGENT_FLAG}{_STAND_IN}",
    "--metrics-agent-port=-1",
    "--metrics_export_port=-1",
    "--dashboard_agent_listen_port=-1",
    # The driver would have to wait for these. `EmbeddedRay` starts them without that.
    "--num_prestart_python_workers=0",
]


class QuietNode(node_module.Node):  # type: ignore[misc]
    def __init__(self, parameters: Any, *, head: bool) -> None:
        self.all_processes: dict[str, list[Any]] = {}
        parameters.update(worker_path=str(_PROGRAMS / "worker.py"))
        with contextlib.ExitStack() as self._while_starting:
            self._replace(node_module, "wait_for_persisted_port", self._await_gcs_port)
            # Finding out imports the dashboard's libraries, where they are installed.
            self._replace(utils, "get_dashboard_dependency_error", lambda: None)
            try:
                super().__init__(parameters, head=head, shutdown_at_exit=False)
            except BaseException:
                if self.all_processes:
                    self.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
                raise

    def start_api_server(self, **_: object) -> None:
        """Start no dashboard: even when it is turned off, it asks the cloud's metadata address."""

    def start_raylet(self, *arguments: Any) -> None:
        with socket.create_server((self.node_ip_address, 0)) as listener:
            self._ray_params.runtime_env_agent_port = listener.getsockname()[1]
            start = partial(self._start_without_agents, services.start_ray_process, listener)
            with replaced(services, "start_ray_process", start):
                super().start_raylet(*arguments)
        nodes = self.get_gcs_client().get_all_node_info
        self._await("raylet", lambda: any(id.hex() == self.node_id for id in nodes()))
        # Ray now sleeps, and then looks once a second, for what has just been seen to happen.
        sleepless = SimpleNamespace(**vars(time) | {"sleep": lambda _: None})
        self._replace(node_module, "time", sleepless)

    def _start_without_agents(
        self, start: Any, listener: socket.socket, command: list[str], kind: str, **options: Any
    ) -> Any:
        (agent,) = (
            word.removeprefix(_AGENT_FLAG) for word in command if word.startswith(_AGENT_FLAG)
        )
        process = subprocess.Popen(
            [sys.executable, _PROGRAMS / "late_agent.py", str(listener.fileno()), agent],
            env=os.environ | _AGENT_VARIABLES | {"RAY_RAYLET_PID": str(os.getpid())},
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        unwatched = dict.fromkeys(services.ProcessInfo._fields) | {"process": process}
        self.all_processes["late_agent"] = [services.ProcessInfo(**unwatched)]
        return start([*command, *_RAYLET_FLAGS], kind, **options)  # The later of two flags holds.

    def _await_gcs_port(self, folder: str, node: str, name: str, **_: object) -> int:
        file = Path(folder, node_module.get_port_filename(node, name))
        self._await("gcs_server", lambda: file.exists() and file.read_text().strip().isdecimal())
        return int(file.read_text())

    def _await(self, kind: str, is_up: Callable[[], bool]) -> None:
        """Ray's own waits are coarse, and go on long after the process has died."""
        process, deadline = self.all_processes[kind][0].process, time.monotonic() + _START_SECONDS
        while not is_up():
            if process.poll() is not None or time.monotonic() > deadline:
                why = "in time" if process.returncode is None else f"(code {process.returncode})"
                message = [f"Ray's {kind} did not start {why}.", *self._complaints(kind)]
                raise SparkRuntimeException("\n".join(message))
            time.sleep(_POLL_SECONDS)

    def _complaints(self, kind: str) -> Iterator[str]:
        """The errors in a process's logs, which are about to be deleted."""
        logs = sorted(Path(self.get_logs_dir_path()).glob(f"{kind}.*"))
        lines = (line for log in logs for line in log.read_text(errors="replace").splitlines())
        return islice(filter(_COMPLAINT.search, lines), _LOG_LINES)

    def _replace(self, module: object, name: str, value: object) -> None:
        self._while_starting.enter_context(replaced(module, name, value))
