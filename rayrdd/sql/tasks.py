"""What a query's tasks run: the kernel, and the two ends of an exchange."""

import re
import struct
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.engine.lineage import Opener
from rayrdd.engine.messages import Verdict
from rayrdd.engine.task import Meter, current_task
from rayrdd.errors import PySparkException, QueryExecutionException, SparkRuntimeException
from rayrdd_dataframe import types as T
from rayrdd_dataframe.kernel import connection
from rayrdd_dataframe.kernel.statements import Statement
from rayrdd_dataframe.planner.fragments import Step
from rayrdd_storage import damage
from rayrdd_storage.codec import Encoded
from rayrdd_storage.vectors import to_arrow

# An operator's allowance is a fifth of a core's memory, and the kernel is the task's only big one.
_ALLOWANCES_FOR_KERNEL = 4
_MIN_KERNEL_BYTES = 256 << 20
# A shuffle's chunk starts with its number of rows. The padding keeps Arrow's buffers aligned.
_CHUNK_HEADER = struct.Struct("<I4x")
_PAGE_FAULT = re.compile(r"know what type|TProtocol|TTransport|[Pp]age|[Dd]ictionary|[Bb]uffer")
_QUOTED = re.compile(r"'((?:[^']|'')*+)'")
_SCANNED = re.compile(r"read_parquet\(\[((?:'[^']*+'|, )*+)\]")
_ESCAPED = re.compile(r"\[([*?[])\]")


def run_statement(
    statement: Statement, parallel: bool, scans: Collection[int], sql: str, *inputs: Opener
) -> Iterator[Any]:
    """`scans` are the positions of the inputs that come from outside the query."""
    task = current_task()
    assert task
    cores = task.spec.slots
    memory = max(_ALLOWANCES_FOR_KERNEL * task.workspace.memory * cores, _MIN_KERNEL_BYTES)
    resources = connection.Resources(cores if parallel else 1, memory, task.workspace.folder)
    feeds = [_scanned(one(), task.meter) if at in scans else one() for at, one in enumerate(inputs)]
    try:
        batches = connection.execute(statement, sql, feeds, resources)
        yield from _metered(batches, task.meter, resources)
    except connection.QueryError as failure:
        raise Verdict(_with_file_named(failure.error, sql)) from None


def _scanned(batches: Iterable[Any], meter: Meter) -> Iterator[Any]:
    for batch in batches:
        meter.scanned_rows += batch.num_rows
        yield batch


def _metered(
    batches: Iterator[Any], meter: Meter, resources: connection.Resources
) -> Iterator[Any]:
    """A statement that feeds another counts first, and is then overruled."""
    rows = meter.query_rows or 0
    for batch in batches:
        meter.query_rows = rows = rows + batch.num_rows
        meter.spilled_bytes = max(meter.spilled_bytes, resources.spilled())
        yield batch
    meter.query_rows = rows


def _with_file_named(error: PySparkException, sql: str) -> PySparkException:
    """DuckDB does not say which Parquet file a damaged page is in, so they are read to find it."""
    if isinstance(error, QueryExecutionException) and _PAGE_FAULT.search(str(error)):
        for quoted in (one for paths in _SCANNED.findall(sql) for one in _QUOTED.findall(paths)):
            path = _ESCAPED.sub(r"\1", quoted.replace("''", "'"))
            if fault := damage.find("parquet", path):
                return SparkRuntimeException(f"{path} is corrupt: {fault}", "FAILED_READ_FILE")
    return error


def write_buckets(buckets: int, _: int, batches: Iterable[Any]) -> Iterator[tuple[int, bytes]]:
    """With several buckets, each row's is in the last column."""
    for batch in batches:
        if buckets == 1:
            yield 0, _chunk(batch)
            continue
        targets = batch.columns[-1].to_numpy().astype(np.min_scalar_type(buckets))
        rows = batch.remove_column(batch.num_columns - 1)
        if not rows.num_columns:
            rows = connection.conformed(rows, connection.schema_of([]))
        rows = rows.take(np.argsort(targets, kind="stable"))
        start = 0
        for bucket, count in enumerate(np.bincount(targets).tolist()):
            if count:
                yield bucket, _chunk(rows.slice(start, count))
                start += count


def write_in_turn(buckets: int, turn: int, batches: Iterable[Any]) -> Iterator[tuple[int, bytes]]:
    """Row by row round the buckets, starting at `turn`."""
    for batch in batches:
        for offset in range(min(buckets, batch.num_rows)):
            hand = batch.take(np.arange(offset, batch.num_rows, buckets))
            yield (turn + offset) % buckets, _chunk(hand)
        turn += batch.num_rows


def write_runs(ends: Sequence[int], _: int, batches: Iterable[Any]) -> Iterator[tuple[int, bytes]]:
    """Buckets of rows in their order. Each but the last stops at its row number among `ends`."""
    written = 0
    for batch in batches:
        while batch.num_rows:
            bucket = bisect_right(ends, written)
            part = batch[: ends[bucket] - written] if bucket < len(ends) else batch
            yield bucket, _chunk(part)
            written, batch = written + part.num_rows, batch[part.num_rows :]


def _chunk(batch: Any) -> bytes:
    return b"".join((_CHUNK_HEADER.pack(batch.num_rows), batch.serialize()))


def run_step(step: Step, _: int, *inputs: Opener) -> Iterator[Any]:
    return step(*[start() for start in inputs])


def read_buckets(kinds: Sequence[T.DataType], _: int, *fetches: Opener) -> Iterator[Any]:
    schema = connection.schema_of(kinds)
    for fetch in fetches:
        fetched = fetch()
        assert isinstance(fetched, Encoded)
        for chunk in fetched.chunks:
            yield pa.ipc.read_record_batch(pa.py_buffer(chunk).slice(_CHUNK_HEADER.size), schema)


def read_nothing(*_: object) -> Iterator[Any]:
    return iter(())


def number_rows(
    width: int, streams: Sequence[Callable[[int], Any]], index: int, batches: Iterable[Any]
) -> Iterator[Any]:
    """`width` is the number of real columns, which may be none. `streams` give random draws."""
    start = 0
    for batch in filter(len, batches):
        stop = start + batch.num_rows
        places = np.full(batch.num_rows, index, np.int32), np.arange(start, stop, dtype=np.int64)
        draws = [stream(index).between(start, stop) for stream in streams]
        columns = [*batch.columns[:width], *map(to_arrow, [*places, *draws])]
        yield pa.record_batch(columns, names=[f"c{at}" for at in range(len(columns))])
        start = stop


def pick(positions: Sequence[int], batch: Any) -> Any:
    """Some of the columns, under the names that the kernel would give them."""
    return batch.select(positions).rename_columns([f"c{at}" for at in range(len(positions))])
