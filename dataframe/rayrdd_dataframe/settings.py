"""The session's settings, as they stand while one call is analyzed or one query is planned."""

import contextlib
import contextvars
import datetime
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

# Plans and expressions are walked by recursion, a few frames for each level.
MAX_DEPTH = 4000
_RECURSION_LIMIT = 8 * MAX_DEPTH


@dataclass(frozen=True)
class Settings:
    #: A name that both DuckDB and `zoneinfo` know, or a fixed offset such as "+05:30".
    time_zone: str = "UTC"
    #: The one instant that `current_timestamp` stands for throughout a query, in UTC.
    now: datetime.datetime = field(
        default_factory=lambda: datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
    )


_current = contextvars.ContextVar("settings", default=Settings())  # noqa: B039


def current() -> Settings:
    return _current.get()


@contextlib.contextmanager
def compiling(settings: Settings) -> Iterator[None]:
    # Left raised, since another thread may be compiling too.
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    token = _current.set(Settings(settings.time_zone))
    try:
        yield
    finally:
        _current.reset(token)
