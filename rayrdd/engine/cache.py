"""The cache's policy: what is admitted, what is evicted, and where copies go."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from rayrdd.engine import blocks
from rayrdd.engine.environment import Environment
from rayrdd.engine.launcher import Launched, Launcher
from rayrdd.engine.lineage import Dataset
from rayrdd.engine.messages import Keep, Output, Sink, TaskSpec
from rayrdd.engine.nodes import Node, Nodes
from rayrdd.engine.planning import load_of
from rayrdd.engine.registry import Copy, Registry


@dataclass(eq=False)
class _Transfer:
    source: Copy
    target: Node
    launched: Launched
    environment: Environment
    #: Whether the new copy takes the source's place, as when memory is evicted to disk.
    moves: bool


class Cache:
    """Least-recently-used eviction within each node's budget.

    A dataset never evicts its own partitions, nor those that its task reads. Otherwise a scan
    of more than the cache holds would evict each partition just before its next use.
    """

    def __init__(
        self,
        registry: Registry,
        nodes: Nodes,
        launcher: Launcher,
        post: Callable[[Callable[[], None]], None],
    ) -> None:
        self._registry = registry
        self._nodes = nodes
        self._launcher = launcher
        self._post = post
        self._transfers: set[_Transfer] = set()

    @property
    def is_settled(self) -> bool:
        """Whether every replica has been made, and every eviction has reached the disk."""
        return not self._transfers

    def room(self, node: Node, protected: Collection[int]) -> int:
        """The bytes that `node` could offer by evicting everything but the `protected` datasets."""
        held = self._registry.cached_bytes[node.id]
        return node.cache_memory - sum(held[id] for id in protected)

    def admit(
        self,
        dataset: Dataset,
        partition: int,
        node: Node,
        output: Output,
        protected: Collection[int],
        environment: Environment,
    ) -> None:
        """Take a partition that a task has just computed."""
        self._registry.entry(dataset).sizes[partition] = output.size
        if self._registry.copies(dataset.id, partition):  # Another task was first.
            discard(output)
        elif copy := self._store(dataset, partition, node, output, protected, environment):
            self._replicate(dataset, copy, environment)

    def lose_node(self, node: Node, environment: Environment) -> None:
        self._transfers = {one for one in self._transfers if one.target is not node}
        self.restore_replicas(environment)

    def restore_replicas(self, environment: Environment) -> None:
        """Make new replicas of the partitions that have too few."""
        for dataset, copy in self._registry.cached_partitions():
            self._replicate(dataset, copy, environment)

    def _store(
        self,
        dataset: Dataset,
        partition: int,
        node: Node,
        output: Output,
        protected: Collection[int],
        environment: Environment,
    ) -> Copy | None:
        storage = dataset.storage
        fits = output.on_disk or output.size <= self.room(node, protected)
        if not storage or not (fits or storage.disk):
            discard(output)
            return None
        copy = self._registry.add(dataset, partition, node.id, output)
        if not fits:
            self._transfer(copy, node, environment, moves=True)
        elif not output.on_disk:
            self._registry.charge(copy)
            self._evict(node, protected, environment)
        return copy

    def _evict(self, node: Node, protected: Collection[int], environment: Environment) -> None:
        excess = self._registry.cached_bytes[node.id].total() - node.cache_memory
        for copy in list(self._registry.in_cache[node.id]) if excess > 0 else ():
            if excess <= 0:
                break
            if copy.owner in protected:
                continue
            excess -= copy.output.size
            dataset = self._registry.vertex(copy.owner)
            if isinstance(dataset, Dataset) and dataset.storage and dataset.storage.disk:
                self._registry.discharge(copy)
                self._transfer(copy, node, environment, moves=True)
            else:
                self._registry.drop(copy.serial)

    def _replicate(self, dataset: Dataset, copy: Copy, environment: Environment) -> None:
        if not dataset.storage or dataset.storage.replicas == 1:
            return
        holders = {one.node for one in self._registry.copies(copy.owner, copy.partition)}
        holders.update(
            one.target.id
            for one in self._transfers
            if (one.source.owner, one.source.partition) == (copy.owner, copy.partition)
        )
        others = [node for node in self._nodes.workers if node.checked and node.id not in holders]
        # Turned by the partition's index, so that replicas spread over the nodes.
        turn = copy.partition % max(len(others), 1)
        wanted = max(dataset.storage.replicas - len(holders), 0)
        for node in (others[turn:] + others[:turn])[:wanted]:
            self._transfer(copy, node, environment, moves=False)

    def _transfer(self, source: Copy, target: Node, environment: Environment, moves: bool) -> None:
        dataset = self._registry.vertex(source.owner)
        assert isinstance(dataset, Dataset)
        if not (storage := dataset.storage):
            return
        key = (source.owner, source.partition)
        keep = Keep(key, storage.memory and not moves, storage.disk, source.output.size)
        room = self.room(target, [source.owner])
        steps = [load_of(source, keep)]
        spec = TaskSpec(list(steps), Sink.NOWHERE, environment, room, target.operator_memory)
        launched = self._launcher.launch([spec], target.id)
        transfer = _Transfer(source, target, launched, environment, moves)
        self._transfers.add(transfer)
        launched.when_done(partial(self._post, partial(self._transferred, transfer)))

    def _transferred(self, transfer: _Transfer) -> None:
        self._transfers.discard(transfer)
        source = transfer.source
        (report,) = transfer.launched.reports()
        dataset = self._registry.vertex(source.owner)
        node = self._nodes.alive.get(report.node)
        # A failed transfer leaves the source as it was: Ray spills it if memory runs short.
        for output in report.kept.values():
            if not (node and isinstance(dataset, Dataset) and self._is_current(source)):
                discard(output)
                continue
            self._store(dataset, source.partition, node, output, [dataset.id], transfer.environment)
            if transfer.moves:
                self._registry.drop(source.serial)

    def _is_current(self, source: Copy) -> bool:
        """Whether the partition is still cached with the contents that `source` had."""
        copies = self._registry.copies(source.owner, source.partition)
        return any(copy.output.checksum == source.output.checksum for copy in copies)


def discard(output: Output) -> None:
    """Free what a task stored and nobody needs."""
    blocks.delete_files(output.blocks.get(0, ()))
