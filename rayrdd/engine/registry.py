"""The lineage registry: where every cached partition and map output is, and what it came from."""

import itertools
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from rayrdd.engine import blocks
from rayrdd.engine.lineage import Dataset, Fetch, Stage, Vertex, ancestry
from rayrdd.engine.messages import Output, PartitionKey


@dataclass(eq=False)
class Copy:
    """One partition's output on one node."""

    owner: int
    partition: int
    node: str
    output: Output
    serial: int = field(default_factory=itertools.count().__next__)

    @property
    def blocks(self) -> list[blocks.Block]:
        return [block for some in self.output.blocks.values() for block in some]


@dataclass(eq=False)
class Entry:
    """What is known of one stage or cached dataset. All but its copies outlives a loss."""

    vertex: "weakref.ref[Vertex]"
    copies: dict[int, list[Copy]] = field(default_factory=dict)
    checksums: dict[int, int] = field(default_factory=dict)
    sizes: dict[int, int] = field(default_factory=dict)
    #: The partitions whose accumulator updates have been applied.
    counted: set[int] = field(default_factory=set)
    #: For each reducer, the copies that hold something for it, in order. Made when first needed.
    by_reducer: dict[int, list[Copy]] | None = None


class Registry:
    """Used by the scheduler's thread alone. The recipe for any block is its vertex's lineage.

    `collected(id)` is called, on any thread, when nothing refers to a vertex any more.
    """

    def __init__(self, collected: Callable[[int], None]) -> None:
        self._collected = collected
        self._entries: dict[int, Entry] = {}
        self._by_serial: dict[int, Copy] = {}
        #: For each node, the copies that count against its cache, least recently used first.
        self.in_cache: dict[str, dict[Copy, None]] = defaultdict(dict)
        self.cached_bytes: dict[str, Counter[int]] = defaultdict(Counter)
        #: The partitions whose last copy was lost, and that have not been made again.
        self.lost: set[PartitionKey] = set()

    def entry(self, vertex: Vertex) -> Entry:
        if (entry := self._entries.get(vertex.id)) is None:
            id, collected = vertex.id, self._collected
            entry = self._entries[id] = Entry(weakref.ref(vertex, lambda _: collected(id)))
        return entry

    def vertex(self, id: int) -> Vertex | None:
        entry = self._entries.get(id)
        return entry.vertex() if entry else None

    def copies(self, id: int, partition: int) -> list[Copy]:
        entry = self._entries.get(id)
        return entry.copies.get(partition, []) if entry else []

    def missing(self, stage: Stage) -> list[int]:
        present = self.entry(stage).copies
        return [index for index in range(stage.dataset.num_partitions) if index not in present]

    def is_complete(self, stage: Stage) -> bool:
        return len(self.entry(stage).copies) == stage.dataset.num_partitions

    def is_cached(self, dataset: Dataset) -> bool:
        entry = self._entries.get(dataset.id)
        return entry is not None and len(entry.copies) == dataset.num_partitions

    def map_outputs(self, fetch: Fetch) -> list[Copy]:
        """The outputs of a complete stage that may hold a part of `fetch`, in order."""
        entry = self.entry(fetch.stage)
        if len(fetch.partitions) <= 1:
            return [entry.copies[partition][0] for partition in fetch.partitions]
        # Were every reducer to look at every map, a sparse shuffle would take quadratic time.
        if entry.by_reducer is None:
            entry.by_reducer = defaultdict(list)
            for _, (copy, *_) in sorted(entry.copies.items()):
                for reducer in copy.output.blocks:
                    entry.by_reducer[reducer].append(copy)
        holders = entry.by_reducer.get(fetch.reducer, ())
        return [copy for copy in holders if copy.partition in fetch.partitions]

    def add(self, vertex: Vertex, partition: int, node: str, output: Output) -> Copy:
        copy = Copy(vertex.id, partition, node, output)
        entry = self.entry(vertex)
        entry.copies.setdefault(partition, []).append(copy)
        entry.by_reducer = None
        self._by_serial[copy.serial] = copy
        self.lost.discard((vertex.id, partition))
        return copy

    def add_map_output(self, stage: Stage, partition: int, node: str, output: Output) -> bool:
        """Returns whether it differs from an earlier output of that task, since lost."""
        self.add(stage, partition, node, output)
        checksums = self.entry(stage).checksums
        differs = checksums.get(partition, output.checksum) != output.checksum
        checksums[partition] = output.checksum
        return differs

    def charge(self, copy: Copy) -> None:
        """Count a copy against its node's cache."""
        self.in_cache[copy.node][copy] = None
        self.cached_bytes[copy.node][copy.owner] += copy.output.size

    def discharge(self, copy: Copy) -> None:
        if copy in self.in_cache[copy.node]:
            del self.in_cache[copy.node][copy]
            held = self.cached_bytes[copy.node]
            held[copy.owner] -= copy.output.size
            if not held[copy.owner]:
                del held[copy.owner]

    def touch(self, copy: Copy) -> None:
        order = self.in_cache[copy.node]
        if copy in order:
            order[copy] = order.pop(copy)

    def cached_partitions(self) -> list[tuple[Dataset, Copy]]:
        """One copy of every cached partition."""
        return [
            (dataset, copies[0])
            for entry in self._entries.values()
            if isinstance(dataset := entry.vertex(), Dataset)
            for copies in entry.copies.values()
        ]

    def drop(self, serial: int, *, delete_files: bool = True) -> None:
        if (copy := self._by_serial.pop(serial, None)) is None:
            return
        self.discharge(copy)
        entry = self._entries[copy.owner]
        entry.by_reducer = None
        entry.copies[copy.partition].remove(copy)
        if not entry.copies[copy.partition]:
            del entry.copies[copy.partition]
        if copy.output.on_disk and delete_files:
            blocks.delete_files(copy.blocks)

    def lose(self, serial: int, *, delete_files: bool = True) -> None:
        """Drop a copy that is gone by accident."""
        if copy := self._by_serial.get(serial):
            self.drop(serial, delete_files=delete_files)
            if not self.copies(copy.owner, copy.partition):
                self.lost.add((copy.owner, copy.partition))

    def drop_all(self, id: int) -> None:
        entry = self._entries.get(id)
        copies = [copy for some in entry.copies.values() for copy in some] if entry else []
        for copy in copies:
            self.drop(copy.serial, delete_files=False)
        blocks.delete_files(
            block for copy in copies if copy.output.on_disk for block in copy.blocks
        )

    def forget(self, id: int) -> None:
        self.drop_all(id)
        self._entries.pop(id, None)
        self.lost -= {key for key in self.lost if key[0] == id}

    def clear(self) -> None:
        """Let go of every ref. Files are left, for whoever deletes the scratch folders."""
        for table in (self._entries, self._by_serial, self.in_cache, self.cached_bytes):
            table.clear()

    def lose_node(self, node: str) -> None:
        for copy in list(self._by_serial.values()):
            if copy.node == node and not all(isinstance(b.where, bytes) for b in copy.blocks):
                self.lose(copy.serial, delete_files=False)

    def invalidate_after(self, changed: Stage, running: Iterable[Vertex]) -> set[Vertex]:
        """Drop everything derived from `changed`, and return all vertices that depend on it."""
        known = [vertex for entry in self._entries.values() if (vertex := entry.vertex())]
        stale: set[Vertex] = {changed}
        for vertex in ancestry([*known, *running]):
            if not stale.isdisjoint(vertex.parents):
                stale.add(vertex)
                self.drop_all(vertex.id)
                if vertex.id in self._entries:
                    self._entries[vertex.id].checksums.clear()
        return stale - {changed}
