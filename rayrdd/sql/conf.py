"""A session's settings."""

from collections.abc import Iterable
from typing import Any

from rayrdd.errors import SparkNoSuchElementException

_REQUIRED: Any = object()


class RuntimeConfig:
    """`spark.conf`: the context's settings, and those that the session has set since."""

    def __init__(self, initial: Iterable[tuple[str, str]]) -> None:
        self._values = dict(initial)

    def set(self, key: str, value: object) -> None:
        self._values[key] = as_text(value)

    def get(self, key: str, default: str | None = _REQUIRED) -> str | None:
        """The value of `key`. It is an error for it to be unset, unless there is a `default`."""
        if key not in self._values and default is _REQUIRED:
            raise SparkNoSuchElementException(f"{key} is not set.", "SQL_CONF_NOT_FOUND")
        return self._values.get(key, default)

    def unset(self, key: str) -> None:
        self._values.pop(key, None)

    @property
    def getAll(self) -> dict[str, str]:
        return dict(self._values)


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
