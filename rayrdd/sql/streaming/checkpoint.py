"""A query's checkpoint. The version of its format is `VERSION`.

metadata       JSON: the version, the query's id, its sources, where they began, and its state
offsets/N      JSON: `Planned`, written before batch N runs
commits/N      JSON: `Committed`, written once the sink has batch N
state/T/*      Arrow files, which the commits name: changes to the state's table T
sources/S/     whatever source S keeps for itself
"""

import contextlib
import fcntl
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from rayrdd.errors import AnalysisException
from rayrdd.sql.streaming.connectors import Offset
from rayrdd_storage import durable, filesystems, turns, upkeep
from rayrdd_storage.errors import FormatError

FORMAT, VERSION = "rayrdd-stream", 1
#: With the last commit removed, a query can still go back and repeat that batch.
_KEPT_BATCHES = 2
_CONTENTS = ("metadata", "lock", "offsets", "commits", "state", "sources")
_START_ANEW = "Give this query a new checkpointLocation."


class Planned(NamedTuple):
    """All that decides a batch's result. Times are in milliseconds since 1970."""

    batch: int
    ends: Sequence[Offset]
    time: int
    watermark: int | None


class Committed(NamedTuple):
    planned: Planned
    next_watermark: int | None
    #: For each `withWatermark`, the latest time that it has seen, less its delay.
    marks: Sequence[int | None]
    #: For each table, what `StateStore.described` gave.
    state: Sequence[Any]


class Checkpoint:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._metadata = f"{folder}/metadata"
        self._turn: turns.Turn | None = None

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keep other queries out. The hold of a program that dies ends by itself."""
        self._stored_metadata()  # Nothing is put in a folder that is not ours.
        upkeep.make(self.folder)
        lock = f"{self.folder}/lock"
        with contextlib.ExitStack() as stack:
            try:
                if filesystems.is_local(lock):
                    file = stack.enter_context(open(lock, "ab"))
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    stack.callback(fcntl.flock, file, fcntl.LOCK_UN)
                else:
                    self._turn = stack.enter_context(turns.exclusive(lock, waits=False))
            except BlockingIOError:
                raise self._refusal("is held by a running query", "Stop that one first.") from None
            yield

    def beginning(self, sources: list[str], state: list[str]) -> tuple[str, list[Offset]] | None:
        """The id and the first offsets of the query that made it, if that is this query."""
        if (stored := self._stored_metadata()) is None:
            return None
        for part, ours in (("sources", sources), ("state", state)):
            if stored[part] != ours:
                raise self._refusal(
                    f"belongs to another query. Its {part}: {'; '.join(stored[part]) or 'none'}. "
                    f"This query's: {'; '.join(ours) or 'none'}"
                )
        return stored["id"], stored["first"]

    def begin(
        self, sources: list[str], state: list[str], first: list[Offset]
    ) -> tuple[str, list[Offset]]:
        query = str(uuid.uuid4())
        for name in ("offsets", "commits"):
            upkeep.make(f"{self.folder}/{name}")
        described = {"id": query, "sources": sources, "first": first, "state": state}
        durable.write_json(self._metadata, {"format": FORMAT, "version": VERSION, **described})
        return query, first

    def owns(self, path: str) -> bool:
        """A sink may write in the same folder, or in one above it."""
        return any(upkeep.contains(f"{self.folder}/{name}", path) for name in _CONTENTS)

    def part(self, kind: str, number: int) -> str:
        """The folder of a source, or of a table of the state."""
        upkeep.make(folder := f"{self.folder}/{kind}/{number}")
        return folder

    def progress(self) -> tuple[list[Committed], Planned | None]:
        """The last commits, and the batch after them if that has been begun."""
        numbers = durable.numbered(f"{self.folder}/commits")
        planned = durable.numbered(f"{self.folder}/offsets")
        following = max(numbers, default=-1) + 1
        if planned and planned[-1] > following:
            raise FormatError(f"The checkpoint {self.folder} lacks the commit of batch {following}")
        commits = [self._committed(number) for number in numbers[-_KEPT_BATCHES:]]
        self._forget(one for one in {*numbers, *planned} if one < following - _KEPT_BATCHES)
        if following not in planned:
            return commits, None
        return commits, Planned(**durable.read_json(f"{self.folder}/offsets/{following}"))

    def plan(self, planned: Planned) -> None:
        self._write(f"offsets/{planned.batch}", planned._asdict())

    def commit(self, done: Committed) -> None:
        batch = done.planned.batch
        self._write(f"commits/{batch}", done._asdict() | {"planned": done.planned._asdict()})
        self._forget([batch - _KEPT_BATCHES])

    def _committed(self, batch: int) -> Committed:
        stored = durable.read_json(f"{self.folder}/commits/{batch}")
        return Committed(**stored | {"planned": Planned(**stored["planned"])})

    def _write(self, name: str, value: object) -> None:
        if self._turn:
            self._turn.check()
        durable.write_json(f"{self.folder}/{name}", value)

    def _forget(self, batches: Iterable[int]) -> None:
        for batch in batches:
            for log in ("offsets", "commits"):
                filesystems.discard(f"{self.folder}/{log}/{batch}")

    def _stored_metadata(self) -> Any:
        if filesystems.info(self._metadata) is None:
            if durable.numbered(f"{self.folder}/offsets"):
                raise self._refusal("has lost its file `metadata`")
            return None
        stored = durable.read_json(self._metadata)
        if stored.get("format") != FORMAT:
            raise self._refusal("was written by Spark, whose offsets and state rayrdd cannot read")
        if stored["version"] > VERSION:
            reason = f"has version {stored['version']}, and this rayrdd reads up to {VERSION}"
            raise self._refusal(reason, "Upgrade rayrdd.")
        return stored

    def _refusal(self, reason: str, advice: str = _START_ANEW) -> AnalysisException:
        return AnalysisException(f"The checkpoint {self.folder} {reason}. {advice}")
