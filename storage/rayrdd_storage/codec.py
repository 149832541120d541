"""The codec for records in flight: a chunk is a row count, and the pickle of a list or a vector.

A class of the engine's own can be marked `read_in_place`. The read-only arrays of its records are
then stored beside the pickle, and come back as views of the chunk.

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
_LENGTH = struct.Struct("<Q")
# It stands where a pickle would start, and makes what follows aligned.
_IN_PLACE = b"\0" * (_LENGTH.size - _ROWS.size)
_MIN_VECTOR_ROWS = 256

_in_place: set[type] = set()


def read_in_place(cls: type[T]) -> type[T]:
    """Whoever keeps such a record keeps all of the memory that its chunk lies in."""
    _in_place.add(cls)
    return cls


def framed(parts: Iterable[bytes | memoryview]) -> Iterator[bytes | memoryview]:
    """Pieces to join: each part after its length, and aligned as an array of doubles must be."""
    for part in parts:
        yield from (_LENGTH.pack(len(part)), part, bytes(-len(part) % _LENGTH.size))


def unframed(data: Any) -> Iterator[memoryview]:
    view, start = memoryview(data).cast("B"), 0
    while start < len(view):
        (length,) = _LENGTH.unpack_from(view, start)
        start += _LENGTH.size
        yield view[start : start + length]
        start += length + -length % _LENGTH.size


def encode(value: object, rows: int) -> bytes:
    """One chunk that holds `value`, which stands for `rows` records."""
    if not (type(value) is list and value and type(value[0]) in _in_place):
        return pickling.dumps(value, prefix=_ROWS.pack(rows))
    arrays: list[memoryview] = []

    def is_copied(buffer: pickle.PickleBuffer) -> bool:
        if (view := buffer.raw()).readonly:
            arrays.append(view)
        return not view.readonly

    pickled = pickling.dumps(value, buffer_callback=is_copied)
    return b"".join([_ROWS.pack(rows), _IN_PLACE, *framed([pickled, *arrays])])


def decode(chunk: bytes | memoryview) -> Any:
    """The value in `chunk`. Nothing that is done to it changes the chunk."""
    body = memoryview(chunk)[_ROWS.size :]
    if body[0]:
        return pickle.loads(body)
    pickled, *arrays = unframed(body[len(_IN_PLACE) :])
    return pickle.loads(pickled, buffers=arrays)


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
