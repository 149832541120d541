"""The codec for records in flight: a chunk is a row count and one pickle.

Chunks live no longer than a cluster does. What users keep is written by `pickles`.
"""

import pickle
import struct
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Generic, TypeVar

from rayrdd_storage import pickling
from rayrdd_storage.batches import batches

T = TypeVar("T")

_ROWS = struct.Struct("<I")


def encode(value: object, rows: int) -> bytes:
    """One chunk that holds `value`, which stands for `rows` records."""
    return pickling.dumps(value, prefix=_ROWS.pack(rows))


def decode(chunk: bytes) -> Any:
    """A fresh copy of the value in `chunk`."""
    return pickle.loads(memoryview(chunk)[_ROWS.size :])


class Encoded(Generic[T]):
    """Records that are still in their chunks, so that they can be counted or stored unopened."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.chunks = chunks

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(map(decode, self.chunks))

    def count(self) -> int:
        return sum(_ROWS.unpack_from(chunk)[0] for chunk in self.chunks)


def to_chunks(records: Iterable[Any]) -> Iterator[bytes]:
    """`records` as chunks of bounded size, which `Encoded` reads back."""
    if isinstance(records, Encoded):
        return iter(records.chunks)
    return (encode(batch, len(batch)) for batch in batches(records))
