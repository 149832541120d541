"""What a streaming query tells about itself: its progress, and the events that listeners get."""

import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from rayrdd_dataframe.row import Row

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession

__all__ = ["StreamingQueryListener"]


class _Fields(dict[str, Any]):
    """A dict that JSON can hold, whose items are attributes too."""

    @classmethod
    def fromJson(cls, j: Mapping[str, Any]) -> Self:
        return cls(j)

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"A {type(self).__name__} has no {name}.")
        return self[name]

    @property
    def json(self) -> str:
        return json.dumps(self._nested(), separators=(",", ":"), default=str)

    @property
    def prettyJson(self) -> str:
        return json.dumps(self._nested(), indent=2, separators=(",", " : "), default=str)

    def __repr__(self) -> str:
        return self.prettyJson

    def _nested(self) -> Mapping[str, Any]:
        """What its JSON has."""
        return self


class StateOperatorProgress(_Fields):
    """How many rows one stateful step holds, and how many it changed or found late."""


class SourceProgress(_Fields):
    """The offsets, as JSON text, and the rows that one stream gave a batch."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._offsets = {name: one for name, one in fields.items() if name.endswith("Offset")}
        offsets = self._offsets.items()
        super().__init__(
            fields, **{k: one if isinstance(one, str) else json.dumps(one) for k, one in offsets}
        )

    def _nested(self) -> Mapping[str, Any]:
        return self | self._offsets


class SinkProgress(_Fields):
    """`numOutputRows` is -1 where the sink does not count."""


class StreamingQueryProgress(_Fields):
    """What one batch did.

    >>> query.lastProgress["numInputRows"], query.lastProgress.stateOperators[0].numRowsTotal
    """

    def __init__(self, fields: Mapping[str, Any]) -> None:
        super().__init__(
            fields,
            stateOperators=list(map(StateOperatorProgress, fields["stateOperators"])),
            sources=list(map(SourceProgress, fields["sources"])),
            sink=SinkProgress(fields["sink"]),
        )

    @property
    def id(self) -> uuid.UUID:
        return uuid.UUID(self["id"])

    @property
    def runId(self) -> uuid.UUID:
        return uuid.UUID(self["runId"])

    def _nested(self) -> Mapping[str, Any]:
        observed = self.get("observedMetrics", {}).items()
        return self | {
            "sources": [one._nested() for one in self["sources"]],
            "observedMetrics": {
                name: one.asDict(True) if isinstance(one, Row) else one for name, one in observed
            },
        }


@dataclass(frozen=True)
class QueryStartedEvent:
    id: uuid.UUID
    runId: uuid.UUID
    name: str | None
    timestamp: str
    jobTags: set[str]


@dataclass(frozen=True)
class QueryProgressEvent:
    progress: StreamingQueryProgress


@dataclass(frozen=True)
class QueryIdleEvent:
    id: uuid.UUID
    runId: uuid.UUID
    timestamp: str


@dataclass(frozen=True)
class QueryTerminatedEvent:
    id: uuid.UUID
    runId: uuid.UUID
    exception: str | None
    errorClassOnException: str | None


Event = QueryStartedEvent | QueryProgressEvent | QueryIdleEvent | QueryTerminatedEvent


class StreamingQueryListener(ABC):
    """Give one to `spark.streams.addListener`. A query waits while its listeners are called."""

    spark: "SparkSession | None" = None

    @abstractmethod
    def onQueryStarted(self, event: QueryStartedEvent) -> None:
        """Called before `start` returns."""

    @abstractmethod
    def onQueryProgress(self, event: QueryProgressEvent) -> None:
        """Called after each batch's commit."""

    def onQueryIdle(self, event: QueryIdleEvent) -> None:  # noqa: B027
        """Called every ten seconds while there are no new rows."""

    @abstractmethod
    def onQueryTerminated(self, event: QueryTerminatedEvent) -> None:
        """Called once, whether the query stopped or failed."""
