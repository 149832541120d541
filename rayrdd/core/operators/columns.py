"""Pairs as two columns, which is how they cross a shuffle and go to disk."""

import reprlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import starmap
from typing import Any

from rayrdd.core.hashing import portable_hashes
from rayrdd.core.partitioner import Partitioner
from rayrdd.engine.lineage import Opener
from rayrdd.engine.task import workspace
from rayrdd_storage import codec
from rayrdd_storage.batches import BATCH_BYTES, BATCH_ROWS, Batched, Columnar, rebatched, size_of
from rayrdd_storage.spill import SpillFile, Spool

Pair = tuple[Any, Any]
Columns = tuple[Any, Any]
"""Keys, and the value of each: two lists, or two vectors."""

SPILL_FAN_OUT = 32
# Past this many rounds the keys share one hash, and no further round could part them.
MAX_SPILL_DEPTH = 6
# Working on a vector takes this many times its size: its parts, their copy, and row numbers.
VECTOR_OVERHEAD = 8
_ROWS_PER_CHUNK = 512
_MIN_VECTOR_ROWS = 2048
_MIN_ROWS_PER_VECTOR_CHUNK = 64


def to_columns(pairs: Iterable[Pair], outputs: int = 1, exact: bool = True) -> Iterator[Columns]:
    """Batches large enough that each of `outputs` partitions gets a worthwhile share of one.

    Unless `exact`, a longer record gives its first two fields, as it does in PySpark's joins.
    """
    scale = max(1, outputs * _ROWS_PER_CHUNK // BATCH_ROWS)
    max_bytes = min(scale * BATCH_BYTES, max(BATCH_BYTES, workspace().memory // 2))
    for batch in rebatched(pairs, scale * BATCH_ROWS, max_bytes):
        fields: Any = getattr(batch, "fields", ())
        if len(fields) == 2:
            yield fields
            continue
        batch = list(batch) if isinstance(batch, Columnar) else batch
        try:
            if exact:
                columns = [key for key, _ in batch], [value for _, value in batch]
            else:
                columns = [pair[0] for pair in batch], [pair[1] for pair in batch]
        except (TypeError, ValueError, LookupError):
            odd = next((x for x in batch if not isinstance(x, Sequence) or len(x) != 2), None)
            raise TypeError(f"Expected (key, value) pairs, but got {reprlib.repr(odd)}") from None
        yield columns


def to_pairs(columns: Iterable[Columns]) -> Batched[Pair]:
    return Batched(starmap(_paired, columns))


def _paired(keys: Any, values: Any) -> Any:
    """Two columns as one batch of pairs."""
    if not isinstance(keys, Columnar):
        return list(zip(keys, values))
    from rayrdd_storage.vectors import Tuples

    return Tuples(keys.vector(), values)


def hold(batches: Iterator[Any], room: int, size: Callable[[Any], int]) -> tuple[deque[Any], int]:
    """The batches, or as many as overfill `room`, and the room that is left."""
    held: deque[Any] = deque()
    for batch in batches:
        held.append(batch)
        if (room := room - size(batch)) < 0:
            break
    return held, room


def size_of_columns(columns: Columns) -> int:
    return sum(map(size_of, columns))


def released(held: deque[Any]) -> Iterator[Any]:
    """The batches, each let go of as it is read."""
    while held:
        yield held.popleft()


def scatter(columns: Columns, targets: Iterable[int], outputs: int) -> Iterator[tuple[int, bytes]]:
    """A chunk for each target that some pair goes to. Pairs keep their order."""
    shares: Iterable[tuple[int, Columns]]
    if _suits_vectors(columns, outputs):
        from rayrdd.core.lowering import keyed

        shares = keyed.scatter(*columns, targets)
    else:
        keys: dict[int, list[Any]] = defaultdict(list)
        values: dict[int, list[Any]] = defaultdict(list)
        for target, key, value in zip(targets, *columns):
            keys[target].append(key)
            values[target].append(value)
        shares = zip(keys, zip(keys.values(), values.values()))
    return ((target, codec.encode(share, len(share[0]))) for target, share in shares)


def write_shuffle(
    partitioner: Partitioner, exact: bool, pairs: Iterable[Pair]
) -> Iterator[tuple[int, bytes]]:
    """The map side of a shuffle of pairs."""
    outputs = partitioner.numPartitions
    for columns in to_columns(pairs, outputs, exact):
        if _suits_vectors(columns, outputs):
            from rayrdd.core.lowering import keyed

            yield from scatter(columns, keyed.partitions_of(partitioner, columns[0]), outputs)
        else:
            yield from scatter(columns, partitioner.of(list(columns[0])), outputs)


def _suits_vectors(columns: Columns, outputs: int) -> bool:
    return len(columns[0]) >= max(_MIN_VECTOR_ROWS, _MIN_ROWS_PER_VECTOR_CHUNK * outputs)


def read_columns(shuffle: Opener) -> Iterator[Columns]:
    """The reduce side."""
    fetched = shuffle()
    assert isinstance(fetched, codec.Encoded)
    return map(codec.decode, fetched.chunks)


def read_pairs(_: int, shuffle: Opener) -> Batched[Pair]:
    return to_pairs(read_columns(shuffle))


class SpilledParts:
    """Pairs on disk, parted by key. Each round of spilling parts them by another hash."""

    def __init__(self, depth: int, hot_keys: Sequence[Any] = ()) -> None:
        self._depth = depth
        self._part_of_hot_key = {key: part for part, key in enumerate(hot_keys, SPILL_FAN_OUT)}
        file = SpillFile(workspace().folder)
        #: The hashed parts, and then one part for each hot key.
        self.spools = [Spool(file) for _ in range(SPILL_FAN_OUT + len(hot_keys))]

    def add(self, batches_of_pairs: Iterable[Columns]) -> None:
        depth, hot = self._depth, self._part_of_hot_key
        for columns in batches_of_pairs:
            targets: Iterable[int]
            keys = list(columns[0])
            targets = [hash((depth, h)) % SPILL_FAN_OUT for h in portable_hashes(keys)]
            if hot:
                targets = map(hot.get, keys, targets)
            for part, chunk in scatter(columns, targets, len(self.spools)):
                self.spools[part].append(chunk)

    def read(self, part: int) -> Iterator[Columns]:
        return map(codec.decode, self.spools[part])
