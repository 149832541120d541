"""The `spark.ui` settings, parsed and checked once."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from rayrdd.engine.settings import boolean, positive, setting
from rayrdd.ui.history import Limits

_MAX_PORT = 65535


class UiSettings(NamedTuple):
    has_page: bool
    #: The ports to try, in order. The last is 0, for any, since no job should fail for want of one.
    ports: list[int]
    has_bars: bool
    limits: Limits
    secret_keys: re.Pattern[str] | None
    secret_text: re.Pattern[str] | None

    @classmethod
    def parse(cls, conf: Mapping[str, str]) -> "UiSettings":
        port = setting(conf, "spark.ui.port", _port, 4040)
        last = min(port + setting(conf, "spark.port.maxRetries", int, 16), _MAX_PORT)
        return cls(
            has_page=setting(conf, "spark.ui.enabled", boolean, True),
            ports=[port, *range(port + 1, last + 1), 0],
            has_bars=setting(conf, "spark.ui.showConsoleProgress", boolean, True),
            limits=Limits(
                jobs=setting(conf, "spark.ui.retainedJobs", _at_least_one, 1000),
                stages=setting(conf, "spark.ui.retainedStages", _at_least_one, 1000),
                tasks=setting(conf, "spark.ui.retainedTasks", _at_least_one, 1000),
                queries=setting(conf, "spark.sql.ui.retainedExecutions", _at_least_one, 1000),
                batches=setting(conf, "spark.streaming.ui.retainedBatches", _at_least_one, 1000),
            ),
            secret_keys=setting(conf, "spark.redaction.regex", _pattern, None),
            secret_text=setting(conf, "spark.redaction.string.regex", _pattern, None),
        )


def _at_least_one(text: str) -> int:
    """Programs set these to 0 to save memory in Spark, and should run unchanged."""
    return 1 if text.strip() == "0" else positive(text)


def _port(text: str) -> int:
    if not text.strip().isdecimal() or int(text) > _MAX_PORT:
        raise ValueError(f"use a port up to {_MAX_PORT}, or 0 for any")
    return int(text)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ValueError(str(error)) from None
