"""Standard error, which progress bars share with log lines and with what tasks print."""

import contextlib
import sys
import threading
from collections.abc import Callable

from rayrdd.ui.bars import Panel, Screen, find_screen, notebook_shell

# A terminal that has hung up, or a stream that was closed, is no reason to fail a job.
_STREAM_GONE = (OSError, ValueError)


class Console:
    """The threads that wait for jobs do the drawing.

    So the bars are gone before such a thread goes on with the user's program, and in a notebook
    they are in the cell that waits. `panel_of(job)` is None for a job that is to have none.
    """

    def __init__(self, panel_of: Callable[[int], Panel | None]) -> None:
        self._panel_of = panel_of
        self._lock = threading.RLock()
        self._panels: dict[int, Panel] = {}
        self._screen: Screen | None = None
        self._held: list[str] = []

    def write(self, text: str) -> None:
        with self._lock:
            self._held.append(text)
            # A notebook would put another thread's text in the cell that started that thread.
            if not notebook_shell() or threading.current_thread() is threading.main_thread():
                self.flush()

    def flush(self) -> None:
        with self._lock:
            if self._held:
                text, self._held = "".join(self._held), []
                with contextlib.suppress(*_STREAM_GONE):
                    if self._screen and not notebook_shell():
                        self._screen.clear()  # The next pulse draws the bars again.
                    print(text, end="", file=sys.stderr, flush=True)

    def still_waiting(self, job: int) -> None:
        with self._lock, contextlib.suppress(*_STREAM_GONE):
            self.flush()
            if (screen := self._screen or find_screen()) and (panel := self._panel_of(job)):
                self._panels[job], self._screen = panel, screen
                screen.show([panel for _, panel in sorted(self._panels.items())])

    def wait_ended(self, job: int) -> None:
        with self._lock:
            self.flush()
            self._panels.pop(job, None)
            if screen := self._screen:
                self._screen = screen if self._panels else None
                with contextlib.suppress(*_STREAM_GONE):
                    screen.clear()  # Other jobs' bars too, since this thread may be about to print.
