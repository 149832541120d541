"""`rayrdd submit --report`."""

import atexit
import os

from rayrdd.core.context import SparkContext
from rayrdd.ui.monitor import Monitor


class Report:
    """The job page, saved as the process ends: a script's threads may outlast the script."""

    def __init__(self, path: str) -> None:
        #: The traceback that ended the script, if one did.
        self.failure: str | None = None
        # Opened now, so that a bad path stops the job before it starts and not after.
        self._file = open(path, "w", encoding="utf-8")  # noqa: SIM115
        atexit.register(self._save, os.getpid())

    def _save(self, owner: int) -> None:
        from rayrdd.ui import page

        if os.getpid() == owner:
            if context := SparkContext._active_spark_context:
                context.stop()
            with self._file:
                self._file.write(page.saved(Monitor.latest or Monitor({}), self.failure))
