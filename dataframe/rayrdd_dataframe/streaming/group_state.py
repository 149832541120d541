"""What the function of `applyInPandasWithState` is given for each key."""

import datetime
from typing import Any

from rayrdd_dataframe.errors import PySparkRuntimeError, PySparkTypeError, PySparkValueError


class GroupStateTimeout:
    """The clock by which a key that gets no rows can time out."""

    NoTimeout = "NoTimeout"
    ProcessingTimeTimeout = "ProcessingTimeTimeout"
    EventTimeTimeout = "EventTimeTimeout"


class GroupState:
    """One key's value, and its timeout. A timeout lasts only until the key's next call."""

    NO_TIMESTAMP = -1

    def __init__(
        self,
        value: tuple[Any, ...] | None,
        old_timeout: int | None,
        timed_out: bool,
        clock: str,
        now: int,
        watermark: int | None,
    ) -> None:
        self._value = value
        self._old_timeout = old_timeout
        self._timed_out = timed_out
        self._clock = clock
        self._now = now
        self._watermark = watermark
        self._timeout: int | None = None
        self._is_changed = False

    @property
    def exists(self) -> bool:
        return self._value is not None

    @property
    def get(self) -> tuple[Any, ...]:
        """The value. It is an error for there to be none."""
        if self._value is None:
            raise PySparkValueError("This key has no state.", "STATE_NOT_EXISTS")
        return tuple(self._value)

    @property
    def getOption(self) -> tuple[Any, ...] | None:
        return self.get if self.exists else None

    @property
    def hasTimedOut(self) -> bool:
        """Whether this call is for a timeout, and not for new rows."""
        return self._timed_out

    @property
    def oldTimeoutTimestamp(self) -> int:
        return self.NO_TIMESTAMP if self._old_timeout is None else self._old_timeout

    def update(self, newValue: tuple[Any, ...]) -> None:
        """Keep this tuple, which must fit the state's schema."""
        if newValue is None:
            raise PySparkTypeError("A state cannot be None. Use remove.", "CANNOT_BE_NONE")
        self._value, self._is_changed = tuple(map(_plain, newValue)), True

    def remove(self) -> None:
        self._value, self._is_changed = None, True

    def setTimeoutDuration(self, durationMs: int) -> None:
        """Be called again this long after the batch began, unless rows come first."""
        if isinstance(durationMs, str):
            raise PySparkTypeError("A duration is a number of milliseconds.", "NOT_EXPECTED_TYPE")
        self._check_timeout(GroupStateTimeout.ProcessingTimeTimeout, durationMs)
        self._timeout = self._now + int(durationMs)

    def setTimeoutTimestamp(self, timestampMs: int | datetime.datetime) -> None:
        """Be called again once the watermark has passed this time, unless rows come first."""
        if isinstance(timestampMs, datetime.datetime):
            timestampMs = int(_plain(timestampMs).timestamp() * 1000)
        self._check_timeout(GroupStateTimeout.EventTimeTimeout, timestampMs)
        if timestampMs < self.getCurrentWatermarkMs():
            raise PySparkValueError(
                f"The timeout {timestampMs} is before the watermark {self._watermark}.",
                "INVALID_TIMEOUT_TIMESTAMP",
            )
        self._timeout = int(timestampMs)

    def getCurrentWatermarkMs(self) -> int:
        if self._watermark is None:
            raise PySparkRuntimeError("Call withWatermark before groupBy.", "CANNOT_WITHOUT")
        return self._watermark

    def getCurrentProcessingTimeMs(self) -> int:
        """When the batch first began, even if it is being run again."""
        return self._now

    def __str__(self) -> str:
        return f"GroupState({self.get if self.exists else '<undefined>'})"

    def _check_timeout(self, clock: str, milliseconds: int) -> None:
        if self._clock != clock:
            raise PySparkRuntimeError(f"This needs the timeout {clock}.", "CANNOT_WITHOUT")
        if milliseconds <= 0:
            raise PySparkValueError("A timeout must be positive.", "VALUE_NOT_POSITIVE")


def _plain(value: Any) -> Any:
    """The Python value for one of pandas' or NumPy's."""
    for method in ("to_pydatetime", "to_pytimedelta", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value
