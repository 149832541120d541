"""How a `DataSourceStreamReader` bounds its batches."""

from abc import ABC, abstractmethod
from dataclasses import dataclass


class ReadLimit:
    """What `latestOffset` is asked to keep to."""


@dataclass
class ReadAllAvailable(ReadLimit):
    """No limit."""


@dataclass
class ReadMinRows(ReadLimit):
    min_rows: int


@dataclass
class ReadMaxRows(ReadLimit):
    max_rows: int


@dataclass
class ReadMaxFiles(ReadLimit):
    max_files: int


@dataclass
class ReadMaxBytes(ReadLimit):
    max_bytes: int


class SupportsTriggerAvailableNow(ABC):
    """A reader that can give what there is now in several batches. Any other gives it in one."""

    @abstractmethod
    def prepareForTriggerAvailableNow(self) -> None:
        """Note where the stream ends now, and give no later offset from here on."""
