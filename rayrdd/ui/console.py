"""Standard error, which progress bars share with log lines and with what tasks print."""

import sys
import threading
from collections.abc import Callable

from rayrdd.ui.bars import Panel, Screen, find_screen, notebook_shell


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
            if self._screen and not notebook_shell():
                self._screen.clear()  # The next pulse draws the bars again.
            print(text, end="", file=sys.stderr, flush=True)

    def relay(self, text: str) -> None:
        """Write for the scheduler's thread, whose text a notebook would put in its first cell."""
        with self._lock:
            if notebook_shell():
                self._held.append(text)
            else:
                self.write(text)

    def still_waiting(self, job: int) -> None:
        with self._lock:
            self.flush()
            if (screen := self._screen or find_screen()) and (panel := self._panel_of(job)):
                self._panels[job], self._screen = panel, screen
                screen.show([panel for _, panel in sorted(self._panels.items())])

    def wait_ended(self, job: int) -> None:
        with self._lock:
            self.flush()
            self._panels.pop(job, None)
            if screen := self._screen:
                screen.clear()  # Other jobs' bars too, since this thread may be about to print.
                self._screen = screen if self._panels else None

    def flush(self) -> None:
        with self._lock:
            if self._held:
                text, self._held = "".join(self._held), []
                self.write(text)
