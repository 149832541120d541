"""A stable sort that goes on in runs on disk, and the sampling that chooses ranges of keys."""

import heapq
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice
from operator import itemgetter
from typing import Any

from rayrdd.engine.task import workspace
from rayrdd_storage import codec
from rayrdd_storage.batches import batches
from rayrdd_storage.sizes import total_size
from rayrdd_storage.spill import SpillFile, Spool

KeyFunc = Callable[[Any], Any]

_MAX_RUNS = 64
_BYTES_PER_SORTED_ROW = 32


def sort_pairs(keyfunc: KeyFunc | None, ascending: bool, pairs: Iterable[Any]) -> Iterator[Any]:
    key = (lambda pair: keyfunc(pair[0])) if keyfunc else itemgetter(0)
    return chain.from_iterable(_sorted(pairs, key, reverse=not ascending))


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
    """At least `wanted` keys, spread over the partition, each with the rows that it stands for."""
    chance = random.Random(index)
    remaining = iter(records)
    keys: list[Any] = []
    stride = 1
    # Gaps vary, or data with a period of a power of two would show only one of its phases.
    while drawn := list(islice(remaining, gap := chance.randrange(2 * stride - 1), gap + 1)):
        keys.append(keyfunc(drawn[0]))
        if len(keys) == 2 * wanted:
            keys, stride = keys[::2], 2 * stride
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
