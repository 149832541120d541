"""Records in batches that are bounded in rows and in memory: lists, or columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain, count, groupby, islice
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from rayrdd_storage.sizes import heap_size, scattered, total_size

if TYPE_CHECKING:
    from rayrdd_storage.vectors import Vector

T = TypeVar("T")

BATCH_ROWS = 8192
BATCH_BYTES = 4 << 20
_MAX_STRIDE = 256
_LARGE_RECORD = 4096


class Columnar(ABC):
    """A batch whose records are not objects yet. Only large data gets so far as to load NumPy."""

    nbytes: int

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[Any]: ...

    @abstractmethod
    def vector(self) -> "Vector": ...


Batch = list[Any] | Columnar


class Batched(Generic[T]):
    """Records that can be read once: one by one, or in the batches that they come in."""

    def __init__(self, batches: Iterable[Iterable[T]]) -> None:
        self._batches = batches

    def batches(self) -> Iterator[Iterable[T]]:
        return iter(self._batches)

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self.batches())


def batches_of(records: Iterable[T]) -> Iterator[Iterable[T]]:
    return records.batches() if isinstance(records, Batched) else iter([records])


def runs_of(records: Iterable[Any]) -> Iterator[tuple[bool, Iterator[Any]]]:
    """By turns: True with a run of columnar batches, and False with the records between those."""
    for is_columnar, run in groupby(batches_of(records), lambda one: isinstance(one, Columnar)):
        yield is_columnar, run if is_columnar else chain.from_iterable(run)  # noqa: B031


def rebatched(
    records: Iterable[Any], rows: int = BATCH_ROWS, max_bytes: int = BATCH_BYTES
) -> Iterator["list[Any] | Vector"]:
    """As `batches`, but what is columnar stays so, in vectors that may have more than `rows`."""
    for is_columnar, run in runs_of(records):
        yield from _vectors(run, rows, max_bytes) if is_columnar else batches(run, rows, max_bytes)


def size_of(batch: Batch) -> int:
    return batch.nbytes if isinstance(batch, Columnar) else total_size(batch)


def _vectors(run: Iterator[Columnar], rows: int, max_bytes: int) -> Iterator["Vector"]:
    from rayrdd_storage.vectors import concat

    held: list[Vector] = []
    length = size = 0
    for batch in chain(run, [None]):
        if batch is not None:
            held.append(batch.vector())
            length, size = length + len(held[-1]), size + batch.nbytes
        if length and (batch is None or length >= rows or size >= max_bytes):
            yield from concat(held).slices(size // max_bytes)
            held, length, size = [], 0, 0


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
