"""The codec for records in flight: a chunk is a row count, and the pickle of a list or a vector.

Chunks live no longer than a cluster does. What users keep is written by `pickles`.
"""

import pickle
import struct
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from rayrdd_storage import pickling
from rayrdd_storage.batches import BATCH_ROWS, Batch, Batched, rebatched

T = TypeVar("T")

_ROWS = struct.Struct("<I")
_MIN_VECTOR_ROWS = 256


def encode(value: object, rows: int) -> bytes:
    """One chunk that holds `value`, which stands for `rows` records."""
    return pickling.dumps(value, prefix=_ROWS.pack(rows))


def decode(chunk: bytes | memoryview) -> Any:
    """A fresh copy of the value in `chunk`."""
    return pickle.loads(memoryview(chunk)[_ROWS.size :])


def rows_in(chunk: bytes | memoryview) -> int:
    rows: int = _ROWS.unpack_from(chunk)[0]
    return rows


class Encoded(Batched[T]):
    """Records that are still in their chunks, so that they can be counted or stored unopened."""

    def __init__(self, chunks: Iterable[bytes | memoryview]) -> None:
        self._chunks = chunks

    @property
    def chunks(self) -> Iterator[bytes]:
        """They can be kept: a view of another's memory is copied."""
        return map(bytes, self._chunks)

    def batches(self) -> Iterator[Iterable[T]]:
        return map(decode, self._chunks)

    def count(self) -> int:
        return sum(map(rows_in, self._chunks))


def to_chunks(records: Iterable[Any], keep_lists: bool = False) -> Iterator[bytes]:
    """`records` as chunks of bounded size, which `Encoded` reads back.

    Turning a list into a vector repays only a reader that may run steps on it.
    """
    if isinstance(records, Encoded):
        return records.chunks
    return (to_chunk(batch, keep_lists) for batch in rebatched(records))


def to_chunk(batch: Batch, keep_lists: bool = False) -> bytes:
    return encode(_cheapest(batch, keep_lists), len(batch))


def _cheapest(batch: Any, keep_lists: bool) -> Any:
    """Columns are quicker to pickle than objects, but each has a cost of its own."""
    if len(batch) < _MIN_VECTOR_ROWS:
        return list(batch)
    if keep_lists or not isinstance(batch, list) or len(batch) < BATCH_ROWS:
        return batch
    from rayrdd_storage.vectors import Objects, vector_of

    return batch if isinstance(vector := vector_of(batch), Objects) else vector
