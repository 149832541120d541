"""Running one task on a worker."""

import contextlib
import errno
import gc
import os
import pickle
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import chain, count
from typing import Any

import ray

from rayrdd.engine import barrier, blocks, closure, printing, quick_json, tracebacks
from rayrdd.engine.blocks import Block, BlockLost, OnDisk
from rayrdd.engine.messages import (
    Cause,
    Compute,
    Failure,
    Keep,
    Load,
    Metrics,
    Output,
    PartitionKey,
    Report,
    Sink,
    TaskSpec,
    Verdict,
)
from rayrdd.engine.task import Task
from rayrdd_storage import pickling
from rayrdd_storage.codec import Encoded, rows_in, to_chunks
from rayrdd_storage.spill import SpillFile, Spool, Workspace

BUNDLE_SECONDS = 0.03
_SHUFFLE_BUFFER_BYTES = 32 << 20
# Full collections rescan a growing table again and again, so they are made rare. Young ones stay
# frequent: that is when a user's cyclic garbage is found.
_GC_THRESHOLDS = (2000, 20, 200)


class _ResultTooLarge(Exception):
    pass


def run_tasks(specs: list[TaskSpec]) -> Iterator[object]:
    """Yield large blocks as they fill, and then the pickled list of reports.

    Several tasks come together only when they are expected to be tiny. If they are not, the
    last of them are left unstarted, and have no report.
    """
    gc.set_threshold(*_GC_THRESHOLDS)
    quick_json.install()
    reports: list[Report] = []
    streamed = count()
    deadline = time.monotonic() + 2 * BUNDLE_SECONDS
    for spec in specs:
        reports.append((yield from _run_task(spec, streamed)))
        if time.monotonic() > deadline or reports[-1].failure:
            break
    yield pickle.dumps(reports, 5)


def _run_task(spec: TaskSpec, streamed: Iterator[int]) -> Generator[object, None, Report]:
    started = time.monotonic()
    report = Report(blocks.this_node())
    execution = _Execution(spec, report, streamed)
    with printing.captured() as printed:
        try:
            yield from execution.run()
        except GeneratorExit:
            raise
        except BaseException as error:
            report = Report(report.node, failure=_diagnose(error))
        if execution.lost_copy is not None:
            # Whatever the user's code made of the loss, the task has not seen all of its input.
            report = Report(report.node, failure=Failure(Cause.INPUT_LOST, [], execution.lost_copy))
        if report.failure:
            execution.delete_files()
        report.printed = printed()
    report.seconds = time.monotonic() - started
    return report


def _diagnose(error: BaseException) -> Failure:
    cause = Cause.EXCEPTION
    if isinstance(error, _ResultTooLarge):
        cause = Cause.RESULT_TOO_LARGE
    elif isinstance(error, MemoryError | ray.exceptions.ObjectStoreFullError):
        cause = Cause.OUT_OF_MEMORY
    elif isinstance(error, ray.exceptions.OutOfDiskError) or (
        isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    ):
        cause = Cause.DISK_FULL
    verdict = error.error if isinstance(error, Verdict) else None
    return Failure(cause, tracebacks.capture(error), verdict=verdict)


class _Execution:
    def __init__(self, spec: TaskSpec, report: Report, streamed: Iterator[int]) -> None:
        self._spec = spec
        self._report = report
        folder = spec.environment.scratch_folder(report.node)
        self._task = Task(spec, Workspace(spec.operator_memory, folder))
        self._spill = SpillFile(folder, spec.operator_memory)
        self._scopes = _accumulator_scopes(spec.steps)
        self._finished: dict[int, Spool] = {}
        self._to_cache: list[tuple[PartitionKey, Spool, bool]] = []
        self._cache_room = spec.cache_room
        self._inline_room = blocks.INLINE_BYTES
        self._streamed = streamed
        self._files: list[str] = []
        self._partly_read: set[PartitionKey] = set()
        self._rows_written = 0
        self._spilled_before = SpillFile.written
        self.lost_copy: int | None = None

    def run(self) -> Iterator[object]:
        spec = self._spec
        spec.environment.enter(self._report.node)
        with self._task.running():
            for index, step in enumerate(spec.steps):
                if isinstance(step, Compute) and step.cut:
                    chunks = to_chunks(self._open(index))
                    if index not in self._finished:
                        self._finished[index] = Spool(self._spill, chunks)
            records = self._open(len(spec.steps) - 1)
            if spec.sink is Sink.SHUFFLE:
                self._report.output = yield from self._write_shuffle(records)
            elif spec.sink is Sink.DRIVER:
                self._report.output = yield from self._write_result(records)
            for key, spool, in_memory in self._to_cache:
                kept = (yield from self._stream(spool)) if in_memory else self._write_file(spool)
                self._report.kept[key] = kept
            if spec.gang:
                barrier.leave(spec.gang)
            for scope, updates in self._task.updates.items():
                if scope not in self._partly_read:
                    self._report.updates[scope] = pickling.dumps(updates)
        self._report.metrics = self._metrics()

    def delete_files(self) -> None:
        for path in self._files:
            with contextlib.suppress(OSError):
                os.remove(path)

    def _metrics(self) -> Metrics:
        meter, output_rows = self._task.meter, self._rows_written
        input_rows = meter.input_rows if meter.query_rows is None else meter.scanned_rows
        if meter.query_rows is not None and self._spec.sink is Sink.DRIVER:
            output_rows = meter.query_rows
        return Metrics(
            input_rows,
            meter.input_bytes,
            meter.shuffle_read_rows,
            meter.shuffle_read_bytes,
            output_rows,
            self._report.output.size,
            meter.spilled_bytes + SpillFile.written - self._spilled_before,
        )

    def _open(self, index: int) -> Iterable[Any]:
        if index in self._finished:
            return Encoded(self._finished[index])
        step = self._spec.steps[index]
        records: Iterable[Any]
        if isinstance(step, Load):
            records = Encoded(self._load(step))
        else:
            self._task.scope = self._scopes[index]
            operator: Any = closure.load(self._spec.operators[step.operator])
            self._task.scope = None
            records = operator(step.split, *(partial(self._open, i) for i in step.inputs))
        return self._keep(index, step.keep, records) if step.keep else records

    def _load(self, step: Load) -> Iterator[memoryview]:
        meter = self._task.meter
        try:
            for chunk in blocks.views(step.blocks):
                if step.is_shuffle:
                    meter.shuffle_read_rows += rows_in(chunk)
                    meter.shuffle_read_bytes += len(chunk)
                else:
                    meter.input_rows += rows_in(chunk)
                    meter.input_bytes += len(chunk)
                yield chunk
        except BlockLost as lost:
            self.lost_copy = step.copies[lost.position]
            raise

    def _keep(self, index: int, keep: Keep, records: Iterable[Any]) -> Iterable[Any]:
        room = self._cache_room if keep.memory else -1
        if not keep.disk and keep.size > room:
            return self._uncached(keep, records)
        # Readers get copies made from the chunks, so nothing they do can reach the cache.
        spool = Spool(self._spill)
        chunks = to_chunks(records)
        for chunk in chunks:
            spool.append(chunk)
            if not keep.disk and spool.size > room:
                self._report.unkept[keep.key] = spool.size
                return Encoded(self._uncached(keep, chain(spool, chunks)))
        # Caching a parent on the way may have taken some of the room.
        in_memory = keep.memory and spool.size <= self._cache_room
        self._cache_room -= spool.size if in_memory else 0
        if in_memory or keep.disk:
            self._to_cache.append((keep.key, spool, in_memory))
        self._finished[index] = spool
        return Encoded(spool)

    def _uncached(self, keep: Keep, items: Iterable[Any]) -> Iterable[Any]:
        """Its accumulator updates count once only, so they must be those of a complete pass."""

        def finish() -> Iterator[Any]:
            self._partly_read.discard(keep.key)
            yield from ()

        self._partly_read.add(keep.key)
        return chain(items, finish())

    def _write_shuffle(
        self, pieces: Iterable[tuple[int, bytes]]
    ) -> Generator[object, None, Output]:
        output = Output()
        buffers: dict[int, list[bytes]] = defaultdict(list)
        flushed = 0
        limit = min(_SHUFFLE_BUFFER_BYTES, self._spec.operator_memory)
        for reducer, chunk in pieces:
            buffers[reducer].append(self._counted(chunk))
            output.size += len(chunk)
            output.checksum = zlib.crc32(chunk, output.checksum ^ reducer)
            if output.size - flushed >= limit:
                yield from self._flush(buffers, output)
                flushed = output.size
        yield from self._flush(buffers, output)
        return output

    def _write_result(self, records: Iterable[Any]) -> Generator[object, None, Output]:
        output = Output()
        for data in blocks.pack(map(self._counted, to_chunks(records, keep_lists=True))):
            output.size += len(data)
            if 0 < self._spec.max_result_size < output.size:
                raise _ResultTooLarge
            yield from self._emit(data, 0, output)
        return output

    def _counted(self, chunk: bytes) -> bytes:
        self._rows_written += rows_in(chunk)
        return chunk

    def _flush(self, buffers: dict[int, list[bytes]], output: Output) -> Iterator[object]:
        while buffers:
            reducer, chunks = buffers.popitem()
            for data in blocks.pack(chunks):
                yield from self._emit(data, reducer, output)

    def _stream(self, spool: Spool) -> Generator[object, None, Output]:
        output = Output(size=spool.size, checksum=spool.checksum)
        for data in blocks.pack(spool):
            yield from self._emit(data, 0, output)
        return output

    def _emit(self, data: bytes, reducer: int, output: Output) -> Iterator[object]:
        where: bytes | int = data
        if len(data) <= self._inline_room:
            self._inline_room -= len(data)
        else:
            where = next(self._streamed)
            yield blocks.as_object(data)
        output.blocks.setdefault(reducer, []).append(Block(where, len(data)))

    def _write_file(self, spool: Spool) -> Output:
        path = os.path.join(self._task.workspace.folder, f"cached-{uuid.uuid4().hex}")
        self._files.append(path)
        written = []
        with open(path, "wb") as file:
            for data in blocks.pack(spool):
                written.append(Block(OnDisk(self._report.node, path, file.tell()), len(data)))
                file.write(data)
        return Output({0: written}, spool.size, spool.checksum, on_disk=True)


def _accumulator_scopes(steps: list[Compute | Load]) -> list[PartitionKey | None]:
    """For each step, the nearest cached partition that it feeds."""
    scopes: list[PartitionKey | None] = [None] * len(steps)
    for index, step in reversed(list(enumerate(steps))):
        if step.keep:
            scopes[index] = step.keep.key
        for earlier in step.inputs if isinstance(step, Compute) else ():
            scopes[earlier] = scopes[index]
    return scopes
