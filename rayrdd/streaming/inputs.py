"""The streams that have no parent: queues of RDDs, and folders that files arrive in."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.errors import SparkRuntimeException
from rayrdd.streaming.clock import Clock
from rayrdd.streaming.listener import Listeners
from rayrdd.streaming.nodes import Node
from rayrdd.streaming.shelves import Log
from rayrdd_storage import paths
from rayrdd_storage.unfinished import CommittedView

Stamp = tuple[int, float | None]
"""A file's size and time of change."""


class Input(Node):
    #: What the checkpoint calls it, which therefore cannot change.
    kind: ClassVar[str]
    description: str

    def __init__(self, context: SparkContext) -> None:
        super().__init__(context, (), 1)
        #: How many records the latest batch has, if that is known without reading them.
        self.records: int | None = None

    def open(self, clock: Clock, log: Log | None, settled: int, listeners: Listeners) -> None:
        """Begin. An earlier run may have shown the batches up to `settled`, so they are fixed."""
        self._clock, self._log = clock, log

    def processed(self, tick: int, seconds: float) -> None:
        """The batch has been through all outputs, in that time."""

    def close(self) -> int:
        """Take in no more, and give the last tick that has something received."""
        return 0

    def will_be_reread(self) -> None:
        """Its batches are stored already."""


class Queue(Input):
    kind = description = "queue"

    def __init__(
        self, context: SparkContext, batches: Sequence[RDD[Any]], default: RDD[Any]
    ) -> None:
        super().__init__(context)
        self._batches = batches
        self._default = default

    def _compute(self, tick: int) -> RDD[Any]:
        return self._batches[tick - 1] if tick <= len(self._batches) else self._default


class Folder(Input):
    """A file is new if the last listing lacked it, however old it is: moving keeps a file's age.

    A log entry is the batch's paths, and then all known files. Those that were there at the first
    start have no stamp.
    """

    kind = "files"

    def __init__(self, context: SparkContext, folder: str, read: Callable[[str], RDD[Any]]) -> None:
        super().__init__(context)
        self._pattern = paths.resolve(folder)
        self.description = paths.as_uri(self._pattern)
        self._read = read
        self._known: dict[str, Stamp | None] = {}
        self._logged = 0

    def open(self, clock: Clock, log: Log | None, settled: int, listeners: Listeners) -> None:
        super().open(clock, log, settled, listeners)
        if log and (entry := log.read(log.last_tick)):
            self._known, self._logged = entry[1], max(log.last_tick, settled)
        else:
            self._note(0, [], dict.fromkeys(self._listing() or ()))

    def _compute(self, tick: int) -> RDD[Any]:
        if self._log and tick <= self._logged:
            new, *_ = self._log.read(tick) or [[]]
        else:
            new = self._arrivals(tick)
        return self.context.union(list(map(self._read, new)))

    def _arrivals(self, tick: int) -> list[str]:
        if (listing := self._listing()) is None:
            return []
        closed = self._clock.time_of(tick) / 1000
        known = {path: stamp for path, stamp in self._known.items() if path in listing}
        for path, stamp in known.items():
            if stamp not in (None, listing[path]):
                self._note(tick, [], known | {path: None})
                raise SparkRuntimeException(
                    f"{path} changed after the stream had taken it, and the change is not read. "
                    "Write each file under a name that starts with . or _, and then rename it."
                )
        # An empty file has most likely just been opened.
        new = {
            path: (size, modified)
            for path, (size, modified) in listing.items()
            if path not in known and size and (modified or 0) <= closed
        }
        if new or len(known) < len(self._known):
            self._note(tick, list(new), known | new)
        return list(new)

    def _note(self, tick: int, new: list[str], known: dict[str, Stamp | None]) -> None:
        if self._log:
            self._log.append(tick, [new, known])
        self._known = known

    def _listing(self) -> dict[str, Stamp] | None:
        """None while there is no such folder, which must not make its files new again."""
        view = CommittedView()
        try:
            found = paths.matches(self._pattern, "/", view)
        except FileNotFoundError:
            return None
        inside = (
            view.contents(one.path, paths.is_visible, False) for one in found if one.is_folder
        )
        entries = [*found, *(entry for some in inside for entry in some)]
        return {one.path: (one.size, one.modified) for one in entries if not one.is_folder}
