"""The engine's listener, which owns an application's history, console and page."""

import html
import logging
import socket
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple

from rayrdd.engine import events
from rayrdd.engine.application import Application
from rayrdd.ui import logs
from rayrdd.ui.bars import Panel, panel_of
from rayrdd.ui.console import Console
from rayrdd.ui.history import History
from rayrdd.ui.listening import Listener
from rayrdd.ui.settings import UiSettings
from rayrdd.version import SPARK_VERSION, __version__

_QUIET_SECONDS = 1.0


class Cluster(NamedTuple):
    nodes: list[events.NodeState]
    cached: list[events.CachedDataset]

    def held_on(self, node: str, *, on_disk: bool) -> int:
        copies = (copy for dataset in self.cached for copy in dataset.copies)
        return sum(copy.size for copy in copies if (copy.node, copy.on_disk) == (node, on_disk))


class Monitor:
    #: That of the newest context, running or stopped, for `rayrdd submit --report`.
    latest: ClassVar["Monitor | None"] = None

    def __init__(self, conf: Mapping[str, str]) -> None:
        self.settings = UiSettings.parse(conf)
        self.history = History(self.settings.limits)
        #: Gives the settings to show. A session puts its own here.
        self.conf: Callable[[], Mapping[str, str]] = lambda: conf
        self.id = "none"
        self.url: str | None = None
        self.started = time.time()
        self.ended: float | None = None
        self._application: Application | None = None
        self._last_cluster = Cluster([], [])
        self._listener: Listener | None = None
        self._console = Console(self._panel_of)
        self._log_handler = logs.DefaultHandler(self._console.write)

    def notify(self, event: events.Event) -> None:
        match event:
            case events.WaitEnded():
                self._console.wait_ended(event.job)
            case events.StillWaiting():
                self._console.still_waiting(event.job)
            case events.TaskPrinted():
                self._console.write(event.text)
            case _:
                self.history.record(event)
                if logs.log.isEnabledFor(logging.INFO):
                    logs.narrate(event)

    def start(self, application: Application) -> None:
        self.id, self._application = application.id, application
        Monitor.latest = self
        logs.log.addHandler(self._log_handler)
        if self.settings.has_page:
            self._listener = Listener(self.settings.ports, self._serve)
            self.url = self._listener.url
            logs.log.info("The job page is at %s", self.url)

    def stop(self) -> None:
        """Called before the engine stops, to note what its cache held at the end."""
        self._last_cluster, self._application = self.cluster(), None
        self.ended = time.time()
        if self._listener:
            self._listener.close()
        self._console.flush()
        logs.log.removeHandler(self._log_handler)

    def running_tasks(self) -> list[events.RunningTask]:
        return application.running_tasks() if (application := self._application) else []

    def cluster(self) -> Cluster:
        """It waits for the scheduler, and so must not be called while the history is held."""
        if application := self._application:
            return Cluster(application.nodes(), application.cached())
        return self._last_cluster

    def as_html(self, title: str) -> str:
        """What a notebook shows for a context or a session."""
        conf = self.conf()
        facts = {
            "Application": conf["spark.app.name"],
            "Master": conf["spark.master"],
            "Version": f"rayrdd {__version__}, with the API of PySpark {SPARK_VERSION}",
        }
        rows = "".join(f"<dt>{k}</dt><dd>{html.escape(v)}</dd>" for k, v in facts.items())
        is_up = self.url and self.ended is None
        link = f' <a href="{self.url}" target="_blank">Job page</a>' if is_up else ""
        return f"<div><p><b>{title}</b>{link}</p><dl>{rows}</dl></div>"

    def _panel_of(self, id: int) -> Panel | None:
        with self.history.current():
            job = self.history.running.get(id)
            if not (self.settings.has_bars and job and job.seconds > _QUIET_SECONDS):
                return None
            running = Counter(task.info.stage for task in self.running_tasks())
            return panel_of(job, running, self.url and f"{self.url}/#jobs/{id}")

    def _serve(self, connection: socket.socket) -> None:
        from rayrdd.ui.server import serve  # Most applications never have a visitor.

        serve(connection, self)
