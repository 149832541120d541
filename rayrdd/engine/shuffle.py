"""The shuffle. It moves chunks of bytes, and leaves their codec to the datasets on each side.

All that it asks of a chunk is to start with its number of rows, as those of `codec` do.
"""

import struct
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from rayrdd.engine.closure import Closure
from rayrdd.engine.lineage import Dataset, Fetch, Opener, Read, Recipe, Stage, Vertex, next_id

# Every block costs the driver a few kilobytes and a tenth of a millisecond.
MAX_DIRECT_BLOCKS = 4096
MAX_BAND_WIDTH = 128
_REDUCER = struct.Struct("<I")


class Shuffle(Vertex):
    """Brings the `(reducer, chunk)` records of `source` together by reducer, in source order.

    With M maps and R reducers, a direct shuffle has M x R blocks. A wide one goes in two steps:
    each map writes one block for each band of neighbouring reducers, and one merge task for each
    band deals those out. That takes M x bands + R blocks.
    """

    def __init__(self, source: Dataset, reducers: int, parallelism: int) -> None:
        self.id = next_id()
        self.reducers = reducers
        self.source = source
        self._parallelism = parallelism
        self._band_width = 0
        self._last_stage: Stage | None = None
        self._lock = threading.Lock()

    @property
    def parents(self) -> Sequence[Vertex]:
        return (self._last_stage or self.source,)

    @property
    def stage(self) -> Stage:
        """The stage whose output the reducers read."""
        with self._lock:
            self._last_stage = self._last_stage or self._lay_out()
        return self._last_stage

    def fetch(self, reducer: int) -> Fetch:
        stage = self.stage
        if not self._band_width:
            return Fetch(stage, range(stage.dataset.num_partitions), reducer)
        band = reducer // self._band_width
        return Fetch(stage, range(band, band + 1), reducer)

    def _lay_out(self) -> Stage:
        width = min(self.reducers // self._parallelism, MAX_BAND_WIDTH)
        maps = self.source.num_partitions
        if maps * self.reducers <= MAX_DIRECT_BLOCKS or min(width, maps) < 4:
            return Stage(self.source, is_map=True)
        self._band_width = width
        banded = Stage(Dataset(_Banded(self.source, width), self.source.label), is_map=True)
        merged = _Merged(banded, bands=-(-self.reducers // width))
        return Stage(Dataset(merged, f"merge after {self.source.label}"), is_map=True)


class _Banded(Recipe):
    def __init__(self, source: Dataset, width: int) -> None:
        self.parents = (source,)
        self.operator = Closure(partial(_address_to_bands, width))
        self.source = source

    def count_partitions(self) -> int:
        return self.source.num_partitions

    def inputs(self, partition: int) -> Sequence[Read]:
        return (Read(self.source, partition),)


class _Merged(Recipe):
    def __init__(self, banded: Stage, bands: int) -> None:
        self.parents = (banded,)
        self.operator = Closure(_address_to_reducers)
        self._banded = banded
        self._bands = bands

    def count_partitions(self) -> int:
        return self._bands

    def inputs(self, partition: int) -> Sequence[Fetch]:
        return (Fetch(self._banded, range(self._banded.dataset.num_partitions), partition),)


def _address_to_bands(width: int, _: int, source: Opener) -> Iterator[tuple[int, bytes]]:
    for reducer, chunk in source():
        yield reducer // width, chunk + _REDUCER.pack(reducer)


def _address_to_reducers(_: int, band: Any) -> Iterator[tuple[int, bytes]]:
    for chunk in band().chunks:
        yield _REDUCER.unpack_from(chunk, -_REDUCER.size)[0], chunk[: -_REDUCER.size]
