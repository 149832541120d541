"""A stable sort that goes on in runs on disk, and the sampling that chooses ranges of keys."""

import heapq
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain
from operator import itemgetter
from typing import Any

from rayrdd.core.lowering import NotLowered
from rayrdd.core.operators.columns import VECTOR_OVERHEAD, hold, released
from rayrdd.engine.task import workspace
from rayrdd_storage import codec
from rayrdd_storage.batches import Batched, Columnar, batches, rebatched, size_of
from rayrdd_storage.sizes import total_size
from rayrdd_storage.spill import SpillFile, Spool

KeyFunc = Callable[[Any], Any]

_MAX_RUNS = 64
_BYTES_PER_SORTED_ROW = 32


def sort_pairs(keyfunc: KeyFunc | None, ascending: bool, pairs: Iterable[Any]) -> Batched[Any]:
    return Batched(_sorted_batches(keyfunc, ascending, rebatched(pairs)))


def _sorted_batches(
    keyfunc: KeyFunc | None, ascending: bool, remaining: Iterator[Any]
) -> Iterator[Iterable[Any]]:
    held, room = hold(remaining, workspace().memory // VECTOR_OVERHEAD, size_of)
    if room >= 0 and not keyfunc and any(isinstance(batch, Columnar) for batch in held):
        from rayrdd.core.lowering import keyed

        with suppress(NotLowered):
            ordered = keyed.sort(keyed.joined_up(held), ascending)
            held.clear()
            yield from ordered
            return
    key = (lambda pair: keyfunc(pair[0])) if keyfunc else itemgetter(0)
    yield from _sorted(Batched(chain(released(held), remaining)), key, reverse=not ascending)


def _sorted(records: Iterable[Any], key: KeyFunc, reverse: bool) -> Iterator[Iterable[Any]]:
    limit = workspace().memory
    runs: list[Iterable[Any]] = []
    held: list[Any] = []
    size = 0
    for batch in batches(records):
        held += batch
        size += total_size(batch) + _BYTES_PER_SORTED_ROW * len(batch)
        if size > limit:
            held.sort(key=key, reverse=reverse)
            runs.append(_on_disk(held))
            held, size = [], 0
            if len(runs) == _MAX_RUNS:
                runs = [_on_disk(heapq.merge(*runs, key=key, reverse=reverse))]
    held.sort(key=key, reverse=reverse)
    yield heapq.merge(*runs, held, key=key, reverse=reverse) if runs else held


def _on_disk(records: Iterable[Any]) -> Iterable[Any]:
    # A merge holds one chunk of every run.
    chunk_bytes = min(workspace().memory // _MAX_RUNS, 1 << 20)
    chunks = (codec.encode(batch, len(batch)) for batch in batches(records, max_bytes=chunk_bytes))
    return codec.Encoded(Spool(SpillFile(workspace().folder), chunks))


def sample_keys(
    keyfunc: KeyFunc, wanted: int, index: int, records: Iterable[Any]
) -> Iterator[tuple[Any, int]]:
    """About `wanted` keys, spread over the partition, each with the rows that it stands for."""
    chance = random.Random(index)
    keys: list[Any] = []
    stride, position = 1, 0
    for batch in rebatched(records):
        while len(keys) + len(batch) // stride > 2 * wanted:
            keys, stride = keys[::2], 2 * stride
        rows = []
        while position < len(batch):
            rows.append(position)
            # Gaps vary, or data with a period of a power of two would show only one of its phases.
            position += 1 + chance.randrange(2 * stride - 1)
        position -= len(batch)
        drawn = map(batch.__getitem__, rows) if isinstance(batch, list) else batch.pick(rows)
        keys += map(keyfunc, drawn)
    for key in keys:
        yield key, stride


def range_bounds(samples: Sequence[tuple[Any, int]], ranges: int) -> list[Any]:
    """The keys that cut the sampled rows into `ranges` equal shares."""
    ordered = sorted(samples, key=itemgetter(0))
    rows_so_far = list(accumulate(weight for _, weight in ordered))
    bounds: list[Any] = []
    for (key, _), rows in zip(ordered, rows_so_far):
        while len(bounds) + 1 < ranges and rows * ranges > rows_so_far[-1] * (len(bounds) + 1):
            bounds.append(key)
    return bounds
