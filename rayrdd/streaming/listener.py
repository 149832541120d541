"""Following a stream from the program: `StreamingListener`, and the events that it is given."""

import logging
from dataclasses import dataclass
from typing import Any

_log = logging.getLogger(__name__)


class StreamingListener:
    """Override the events that you want, and pass an instance to `addStreamingListener`.

    An event's facts are methods, as they are on Spark's Java objects:

    >>> class Rate(StreamingListener):
    ...     def onBatchCompleted(self, batchCompleted):
    ...         print(batchCompleted.batchInfo().numRecords())
    """

    def onStreamingStarted(self, streamingStarted: Any) -> None:
        """The event has `time()`."""

    def onReceiverStarted(self, receiverStarted: Any) -> None:
        """A socket has connected. The event has `receiverInfo()`."""

    def onReceiverError(self, receiverError: Any) -> None:
        """A connection has failed, and will be tried again."""

    def onReceiverStopped(self, receiverStopped: Any) -> None:
        """A connection has been closed."""

    def onBatchSubmitted(self, batchSubmitted: Any) -> None:
        """The event has `batchInfo()`."""

    def onBatchStarted(self, batchSubmitted: Any) -> None:
        """The event has `batchInfo()`."""

    def onBatchCompleted(self, batchCompleted: Any) -> None:
        """Every output has succeeded. The event has `batchInfo()`."""

    def onOutputOperationStarted(self, outputOperationStarted: Any) -> None:
        """The event has `outputOperationInfo()`."""

    def onOutputOperationCompleted(self, outputOperationCompleted: Any) -> None:
        """It has succeeded, or else its `outputOperationInfo()` has a `failureReason()`."""


class Facts:
    """Values that are each read by calling a method."""

    def __init__(self, **values: object) -> None:
        self._values = values
        vars(self).update({name: lambda value=value: value for name, value in values.items()})

    def __repr__(self) -> str:
        return f"Facts({self._values})"


@dataclass(frozen=True)
class Time:
    _millis: int

    def milliseconds(self) -> int:
        return self._millis

    def __str__(self) -> str:
        return f"{self._millis} ms"


def batch_info(closed: int, started: int, records: int, ended: int | None = None) -> Facts:
    """Times are milliseconds. What is not known yet is -1, as in Spark."""
    return Facts(
        batchTime=Time(closed),
        numRecords=records,
        submissionTime=closed,
        processingStartTime=started,
        processingEndTime=ended or -1,
        schedulingDelay=max(started - closed, 0),
        processingDelay=ended - started if ended else -1,
        totalDelay=ended - closed if ended else -1,
    )


class Listeners(list[StreamingListener]):
    def tell(self, event: str, **facts: object) -> None:
        """A listener's mistake is logged, and does not stop the stream."""
        for listener in self:
            try:
                getattr(listener, f"on{event}")(Facts(**facts))
            except Exception:
                _log.exception("A StreamingListener failed in on%s", event)

    def of_receiver(self, name: str, event: str, error: str = "") -> None:
        info = Facts(name=name, active=event == "Started", lastError=error, lastErrorMessage=error)
        self.tell(f"Receiver{event}", receiverInfo=info)
