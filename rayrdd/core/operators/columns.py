"""Pairs as two columns, which is how they cross a shuffle and go to disk."""

import reprlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, starmap
from typing import Any

from rayrdd.core.hashing import portable_hashes
from rayrdd.core.partitioner import Partitioner
from rayrdd.engine.lineage import Opener
from rayrdd.engine.task import workspace
from rayrdd_storage import codec
from rayrdd_storage.batches import BATCH_BYTES, BATCH_ROWS, batches
from rayrdd_storage.spill import SpillFile, Spool

Pair = tuple[Any, Any]
Columns = tuple[list[Any], list[Any]]
"""Keys, and the value of each."""

SPILL_FAN_OUT = 32
# Past this many rounds the keys share one hash, and no further round could part them.
MAX_SPILL_DEPTH = 6
_ROWS_PER_CHUNK = 512


def to_columns(pairs: Iterable[Pair], outputs: int = 1, exact: bool = True) -> Iterator[Columns]:
    """Batches large enough that each of `outputs` partitions gets a worthwhile share of one.

    Unless `exact`, a longer record gives its first two fields, as it does in PySpark's joins.
    """
    scale = max(1, outputs * _ROWS_PER_CHUNK // BATCH_ROWS)
    max_bytes = min(scale * BATCH_BYTES, max(BATCH_BYTES, workspace().memory // 2))
    for batch in batches(pairs, scale * BATCH_ROWS, max_bytes):
        try:
            if exact:
                columns = [key for key, _ in batch], [value for _, value in batch]
            else:
                columns = [pair[0] for pair in batch], [pair[1] for pair in batch]
        except (TypeError, ValueError, LookupError):
            odd = next((x for x in batch if not isinstance(x, Sequence) or len(x) != 2), None)
            raise TypeError(f"Expected (key, value) pairs, but got {reprlib.repr(odd)}") from None
        yield columns


def to_pairs(columns: Iterable[Columns]) -> Iterator[Pair]:
    return chain.from_iterable(starmap(zip, columns))


def scatter(columns: Columns, targets: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    """A chunk for each target that some pair goes to. Pairs keep their order."""
    keys: dict[int, list[Any]] = defaultdict(list)
    values: dict[int, list[Any]] = defaultdict(list)
    for target, key, value in zip(targets, *columns):
        keys[target].append(key)
        values[target].append(value)
    for target, some in keys.items():
        yield target, codec.encode((some, values[target]), len(some))


def write_shuffle(
    partitioner: Partitioner, exact: bool, pairs: Iterable[Pair]
) -> Iterator[tuple[int, bytes]]:
    """The map side of a shuffle of pairs."""
    for columns in to_columns(pairs, partitioner.numPartitions, exact):
        yield from scatter(columns, partitioner.of(columns[0]))


def read_columns(shuffle: Opener) -> Iterator[Columns]:
    """The reduce side."""
    fetched = shuffle()
    assert isinstance(fetched, codec.Encoded)
    return map(codec.decode, fetched.chunks)


def read_pairs(_: int, shuffle: Opener) -> Iterator[Pair]:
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
            targets = [hash((depth, h)) % SPILL_FAN_OUT for h in portable_hashes(columns[0])]
            if hot:
                targets = map(hot.get, columns[0], targets)
            for part, chunk in scatter(columns, targets):
                self.spools[part].append(chunk)

    def read(self, part: int) -> Iterator[Columns]:
        return map(codec.decode, self.spools[part])
