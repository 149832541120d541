"""The protocol of a run: log a batch's offsets, compute it, deliver it, and commit."""

import contextlib
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rayrdd.engine.settings import positive, setting
from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.streaming import reports
from rayrdd.sql.streaming.batch import Intake, RunningBatch
from rayrdd.sql.streaming.checkpoint import Checkpoint, Committed, Planned
from rayrdd.sql.streaming.connectors import Offset, Sink, Stream
from rayrdd.sql.streaming.state_store import StateStore
from rayrdd_dataframe.analyzer.relation import Relation
from rayrdd_dataframe.settings import compiling
from rayrdd_dataframe.streaming.event_time import MICROS_PER_MILLI
from rayrdd_dataframe.streaming.incremental import Incremental

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

_RUNS_PER_SNAPSHOT = "spark.sql.streaming.stateStore.minDeltasForSnapshot"
_POLICY = "spark.sql.streaming.multipleWatermarkPolicy"
_NO_DATA_BATCHES = "spark.sql.streaming.noDataMicroBatches.enabled"


class Execution:
    """A crash at any point leaves the last commit to go on from, and at most one batch to repeat.

    Whatever it opens is closed by `resources`.
    """

    def __init__(
        self,
        frame: "DataFrame",
        query: Incremental,
        sink: Sink,
        checkpoint: Checkpoint,
        resources: contextlib.ExitStack,
    ) -> None:
        # A copy, or the views that two queries make in `foreachBatch` would replace each other.
        self.session = frame.sparkSession._copy()
        self.query, self.sink = query, sink
        self._fields, self._checkpoint = frame._relation.fields, checkpoint
        conf = self.session.conf
        self._most_runs = setting(conf.getAll, _RUNS_PER_SNAPSHOT, positive, 10)
        self._policy = str(conf.get(_POLICY, "min")).lower()
        if self._policy not in ("min", "max"):
            raise IllegalArgumentException(f"{_POLICY} is min or max, not {self._policy!r}.")
        self._runs_without_rows = conf.flag(_NO_DATA_BATCHES, True)
        self.streams = _streams_of(query)

        resources.enter_context(checkpoint.held())
        known = _signature(query)
        beginning = checkpoint.beginning(*known)
        self._cursors = [
            resources.enter_context(contextlib.closing(one.open(checkpoint.part("sources", at))))
            for at, one in enumerate(self.streams)
        ]
        self.id, first = beginning or checkpoint.begin(*known, [c.first() for c in self._cursors])
        self._commits, self._unfinished = checkpoint.progress()
        nothing = Committed(Planned(-1, first, 0, None), None, [], [None] * len(query.tables))
        self._last = self._commits[-1] if self._commits else nothing
        self.stores = [
            StateStore(self.session.sparkContext, checkpoint.part("state", at), described)
            for at, described in enumerate(self._last.state)
        ]
        for store in self.stores:
            resources.callback(store.free)
        self._sweep()
        resources.callback(sink.close)
        sink.open(self.id, self.batch)
        #: For each source, the offset that this run is not to go beyond, if it has one.
        self._limits: dict[int, Offset] = {}

    @property
    def batch(self) -> int:
        """The number of the next one."""
        return self._last.planned.batch + 1

    @property
    def offsets(self) -> Sequence[Offset]:
        return self._last.planned.ends

    @property
    def watermark(self) -> int | None:
        return self._last.next_watermark

    @property
    def awaits_timeouts(self) -> bool:
        operators = (one for one in self.query.operators if one.follows_clock)
        has_state = any(self.stores[one.tables[0].number].rows for one in operators)
        return has_state and self._runs_without_rows

    def is_run_of(self, query: Incremental, sink: Sink, checkpoint: Checkpoint) -> bool:
        own = self._checkpoint.folder, self.sink.description, _signature(self.query)
        return own == (checkpoint.folder, sink.description, _signature(query))

    def unfinished(self) -> Planned | None:
        """The batch that the run before began and did not commit. It is given only once."""
        planned, self._unfinished = self._unfinished, None
        return planned

    def seal(self) -> None:
        """Take no rows but those that are there now."""
        for at, (cursor, start) in enumerate(zip(self._cursors, self.offsets)):
            if not cursor.seal():
                self._limits[at] = cursor.latest(start)

    def plan(
        self, report: reports.Report, *, whole: bool = False, regardless: bool = False
    ) -> Planned | None:
        """Log the next batch, if there is work for one. With `whole`, its intake has no bound."""
        with report.timing("latestOffset"):
            ends = [self._end(at, start, whole) for at, start in enumerate(self.offsets)]
        has_moved = self.watermark != self._last.planned.watermark and self._runs_without_rows
        is_due = has_moved and any(one.follows_watermark for one in self.query.operators)
        if ends == self.offsets and not (is_due or regardless):
            return None
        planned = Planned(self.batch, ends, time.time_ns() // 10**6, self.watermark)
        with report.timing("walCommit"):
            self._checkpoint.plan(planned)
        return planned

    def deliver(self, planned: Planned, report: reports.Report) -> Committed:
        """Compute the batch and hand it to the sink. Nothing of it counts until `commit`."""
        with report.timing("getBatch"):
            spans = list(zip(self._cursors, self.offsets, planned.ends))
            intakes = {
                stream: Intake(self.session, *span) for stream, span in zip(self.streams, spans)
            }
        earlier = self._last.planned.watermark
        batch = RunningBatch(self.session, planned, earlier, intakes, self.stores)  # type: ignore[arg-type]
        with report.timing("queryPlanning"), compiling(self.session._settings):
            query = self.query.at(planned.batch, planned.time)
        with report.timing("addBatch"), contextlib.closing(batch):
            with compiling(self.session._settings):
                output = Relation(query.output(batch), self._fields)
            written = self.sink.write(planned.batch, self.session._frame(output))
            for table, store in zip(query.tables, self.stores):
                if store.runs > self._most_runs:
                    batch.compact(table)
        counts = [intake.count() for intake in intakes.values()]
        report.describe(self, planned.ends, counts, written, batch)
        marks = self._marks(batch)
        return Committed(planned, self._advanced(marks), marks, [s.described for s in self.stores])

    def commit(self, done: Committed) -> None:
        self._checkpoint.commit(done)
        before, self._last = self._last, done
        dropped, self._commits = self._commits[:-1], [*self._commits[-1:], done]
        if any(_was_compacted(*pair) for old in dropped for pair in zip(old.state, before.state)):
            self._sweep()
        if before.planned.batch >= 0:
            # The batch before's, since the checkpoint can still go back to its end.
            for cursor, end in zip(self._cursors, before.planned.ends):
                cursor.commit(end)

    def _end(self, source: int, start: Offset, whole: bool) -> Offset:
        cursor = self._cursors[source]
        latest = self._limits[source] if source in self._limits else cursor.latest(start)
        end = start if latest == start else cursor.bounded(start, latest)
        while whole and end != latest and (further := cursor.bounded(end, latest)) != end:
            end = further
        return end

    def _marks(self, batch: RunningBatch) -> list[int | None]:
        watermarks, earlier = self.query.watermarks, self._last.marks
        marks: list[int | None] = [None] * len(watermarks)
        marks = list(earlier) if len(earlier) == len(marks) else marks
        for at, node in enumerate(watermarks):
            seen = [
                one.most // MICROS_PER_MILLI - node.delay for one in batch.event_times.get(at, ())
            ]
            marks[at] = _latest([marks[at], *seen])
        return marks

    def _advanced(self, marks: Sequence[int | None]) -> int | None:
        known = [one for one in marks if one is not None]
        if not known or (self._policy == "min" and len(known) < len(marks)):
            return self.watermark
        return _latest([self.watermark, min(known) if self._policy == "min" else max(known)])

    def _sweep(self) -> None:
        for at, store in enumerate(self.stores):
            store.sweep(commit.state[at] for commit in self._commits)


def _streams_of(query: Incremental) -> list[Stream]:
    return [one for one in query.streams if isinstance(one, Stream)]


def _signature(query: Incremental) -> tuple[list[str], list[str]]:
    """What a checkpoint knows its query by."""
    return [one.identity for one in _streams_of(query)], [one.meaning for one in query.operators]


def _latest(times: Sequence[int | None]) -> int | None:
    return max((one for one in times if one is not None), default=None)


def _was_compacted(earlier: Any, later: Any) -> bool:
    return bool(earlier["runs"] != later["runs"][: len(earlier["runs"])])
