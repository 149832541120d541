"""What a graph's tasks run around a program: from record batches, through shuffles, and back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.engine.lineage import Opener
from rayrdd.graph.programs.network import Array, OneShard, Parcel, Shard, joined
from rayrdd_storage.codec import encode
from rayrdd_storage.vectors import to_arrow, to_numpy

_BATCH_ROWS = 122_880


def measure(columns: int, batches: Iterable[Any]) -> Iterator[Array]:
    """A partition's rows and bytes, and then the nulls in each column."""
    figures = np.zeros(2 + columns, np.int64)
    for batch in batches:
        figures += [len(batch), batch.nbytes, *(one.null_count for one in batch.columns[:columns])]
    yield figures


def number_rows(starts: Sequence[int], position: int, batches: Iterable[Any]) -> Iterator[Any]:
    start = starts[position]
    for batch in batches:
        numbers = np.arange(start, start + len(batch), dtype=np.int32)
        yield batch.append_column(f"c{batch.num_columns}", to_arrow(numbers))
        start += len(batch)


def as_parcel(columns: int, batches: Iterable[Any]) -> Parcel:
    parcels = (tuple(to_numpy(one, np.int32) for one in batch.columns) for batch in batches)
    return joined([(np.empty(0, np.int32),) * columns, *parcels])


def as_batches(shard: Shard, values: Any) -> Iterator[Any]:
    """Each vertex's number and value, from a NumPy or an Arrow array."""
    values = to_arrow(values) if isinstance(values, np.ndarray) else values
    numbers = np.arange(shard.size)
    for start in range(0, shard.size, _BATCH_ROWS):
        # Taken and not sliced: a slice would be pickled with all of the array's buffers.
        places = numbers[start : start + _BATCH_ROWS]
        columns = [to_arrow((places + shard.start).astype(np.int32)), values.take(to_arrow(places))]
        yield pa.record_batch(columns, names=["c0", "c1"])


def run_whole(
    program: Callable[..., Any], total: int, widths: Sequence[int], _: int, *tables: Opener
) -> Iterator[Any]:
    network = OneShard(total)
    parcels = (as_parcel(columns, table()) for columns, table in zip(widths, tables))
    return as_batches(Shard(0, 1, total), program(network, *parcels))


def run_step(
    step: Callable[..., Any], width: int, total: int, position: int, *inputs: Opener
) -> list[Any]:
    """A partition has one record, which is the shard's value."""
    values = [value for start in inputs for value in start()]
    return [step(Shard(position, width, total), *values)]


def write_messages(outboxes: Iterable[Iterable[Any]]) -> Iterator[tuple[int, bytes]]:
    for outbox in outboxes:
        for receiver, message in enumerate(outbox):
            yield receiver, encode([message], 1)


def read_messages(_: int, fetch: Opener) -> list[Iterable[Any]]:
    """An inbox that fetches its messages as they are read."""
    return [iter(fetch())]
