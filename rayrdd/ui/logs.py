"""The `rayrdd` logger: Spark's levels, a line for each event, and a place for lines to go."""

import logging
from collections.abc import Callable

from rayrdd.engine import events
from rayrdd.errors import IllegalArgumentException
from rayrdd.ui.units import counted, time_text

log = logging.getLogger("rayrdd")

_LEVELS = {
    **dict.fromkeys(("ALL", "TRACE", "DEBUG"), logging.DEBUG),
    "INFO": logging.INFO,
    "WARN": logging.WARNING,
    "ERROR": logging.ERROR,
    "FATAL": logging.CRITICAL,
    "OFF": logging.CRITICAL + 1,
}


def set_level(name: str) -> None:
    if name.upper() not in _LEVELS:
        raise IllegalArgumentException(f"{name} is none of {', '.join(_LEVELS)}.")
    log.setLevel(_LEVELS[name.upper()])


class DefaultHandler(logging.Handler):
    """Writes the lines of a program that has set up no logging of its own."""

    def __init__(self, write: Callable[[str], None]) -> None:
        super().__init__()
        self._write = write
        self.setFormatter(logging.Formatter("{asctime} {levelname} {message}", "%H:%M:%S", "{"))

    def emit(self, record: logging.LogRecord) -> None:
        if log.handlers == [self] and not (log.propagate and logging.root.handlers):
            self._write(f"{self.format(record)}\n")


def narrate(event: events.Event) -> None:
    match event:
        case events.JobStarted():
            log.info("Job %d started: %s", event.job, event.call_site)
        case events.JobEnded():
            log.info("Job %d %s", event.job, "failed" if event.error else "succeeded")
        case events.StageStarted():
            log.info("Stage %d started, with %s", event.stage, counted(event.unfinished, "task"))
        case events.StageEnded():
            log.info("Stage %d %s", event.stage, "was stopped" if event.error else "finished")
        case events.TaskEnded():
            log.log(
                logging.INFO if event.cause else logging.DEBUG,
                "Partition %d of stage %d, after %s on %s: %s",
                event.partition,
                event.stage,
                time_text(event.seconds),
                event.node,
                (event.cause or event.outcome).name,
            )
