"""Cutting a stream of records into lists that are bounded in rows and in memory."""

from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import TypeVar

from rayrdd_storage.sizes import heap_size, scattered

T = TypeVar("T")

BATCH_ROWS = 8192
BATCH_BYTES = 4 << 20
_MAX_STRIDE = 256
_LARGE_RECORD = 4096


def batches(
    records: Iterable[T], max_rows: int = BATCH_ROWS, max_bytes: int = BATCH_BYTES
) -> Iterator[list[T]]:
    """Consecutive, non-empty lists of `records`. No record is drawn ahead of its list."""
    remaining = iter(records)
    batch: list[T] = []
    previous: object = None
    held = each = 0
    stride = 1
    turns = count()
    while drawn := list(islice(remaining, stride)):
        sample = drawn[scattered(next(turns), len(drawn))]
        # A large record is forgotten slowly: the small one after it may be the exception.
        each, previous = max(_marginal_size(sample, previous), each // 2), sample
        batch += drawn
        held += each * len(drawn)
        if held >= max_bytes or len(batch) >= max_rows:
            yield batch
            batch, held = [], 0
        stride = max(1, min(4 * stride, _MAX_STRIDE, max_bytes // (4 * each)))
    if batch:
        yield batch


def _marginal_size(record: object, previous: object) -> int:
    size = heap_size(record, set())
    if size > _LARGE_RECORD:
        # Records that all point at one large object must not each get a batch, and a copy of it.
        shared: set[int] = set()
        heap_size(previous, shared)
        size = heap_size(record, shared)
    # Rounded, so that a list's spare capacity seldom moves a batch's end between two runs.
    return 1 << size.bit_length()
