"""The session's settings, as they stand while one call is analyzed or one query is planned."""

import contextlib
import contextvars
import datetime
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

CATALOG = "spark_catalog"
DEFAULT_DATABASE = "default"

# Plans and expressions are walked by recursion, a few frames for each level.
MAX_DEPTH = 4000
_RECURSION_LIMIT = 8 * MAX_DEPTH


def _now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC).replace(tzinfo=None)


@dataclass(frozen=True)
class Settings:
    #: A name that both DuckDB and `zoneinfo` know, or a fixed offset such as "+05:30".
    time_zone: str = "UTC"
    #: The zone as the user wrote it, which is how `current_timezone` gives it back.
    time_zone_name: str = "UTC"
    #: `spark.sql.legacy.timeParserPolicy`: CORRECTED, EXCEPTION or LEGACY.
    time_parser: str = "CORRECTED"
    #: Off, arithmetic wraps and bad casts give null, as they did by default before Spark 4.
    ansi: bool = True
    #: Whether a map built with one key twice keeps the later value, and does not raise.
    last_key_wins: bool = False
    database: str = DEFAULT_DATABASE
    #: What `version()` gives: the release of Spark that is followed, and then the build.
    version: str = ""
    #: The one instant that `current_timestamp` stands for throughout a query, in UTC.
    now: datetime.datetime = field(default_factory=_now)

    @property
    def legacy_times(self) -> bool:
        return self.time_parser == "LEGACY"


_current = contextvars.ContextVar("settings", default=Settings())  # noqa: B039


def current() -> Settings:
    return _current.get()


@contextlib.contextmanager
def compiling(settings: Settings) -> Iterator[None]:
    # Left raised, since another thread may be compiling too.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    token = _current.set(replace(settings, now=_now()))
    try:
        yield
    finally:
        _current.reset(token)
