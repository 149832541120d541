"""The cache's policy: what is admitted, what is evicted, and where copies go."""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from rayrdd.engine import blocks
from rayrdd.engine.environment import Environment
from rayrdd.engine.launcher import Launched, Launcher
from rayrdd.engine.lineage import Dataset
from rayrdd.engine.messages import Keep, Output, Report, Sink, TaskSpec
from rayrdd.engine.nodes import Node, Nodes
from rayrdd.engine.planning import load_of
from rayrdd.engine.registry import Copy, Registry

_MAX_TRIES = 3


@dataclass(eq=False)
class _Transfer:
    source: Copy
    target: Node
    environment: Environment
    #: Whether the new copy takes the source's place, as when memory is evicted to disk.
    moves: bool
    tries: int = 0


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
        # One runs on each node at a time, since it takes a worker beyond the node's slots.
        self._transfers: dict[Node, deque[_Transfer]] = {}

    @property
    def is_settled(self) -> bool:
        """Whether every replica has been made, and every eviction has reached the disk."""
        return not self._transfers

    def room(self, node: Node, protected: Collection[int]) -> int:
        """The bytes that `node` could offer by evicting everything but the `protected` datasets."""
        held = self._registry.cached_bytes[node.id]
        return node.cache_memory - sum(held[id] for id in protected)

    def contradicts(self, report: Report) -> bool:
        """Whether a task computed a partition that the cache now holds with other contents."""
        return any(
            copy.output.checksum != output.checksum
            for key, output in report.kept.items()
            for copy in self._registry.copies(*key)
        )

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
        self._transfers.pop(node, None)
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
        victims = []
        for copy in self._registry.in_cache[node.id]:
            if excess <= 0:
                break
            if copy.owner not in protected:
                victims.append(copy)
                excess -= copy.output.size
        for copy in victims:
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
            for queue in self._transfers.values()
            for one in queue
            if (one.source.owner, one.source.partition) == (copy.owner, copy.partition)
        )
        others = [node for node in self._nodes.workers if node.checked and node.id not in holders]
        # Turned by the partition's index, so that replicas spread over the nodes.
        turn = copy.partition % max(len(others), 1)
        wanted = max(dataset.storage.replicas - len(holders), 0)
        for node in (others[turn:] + others[:turn])[:wanted]:
            self._transfer(copy, node, environment, moves=False)

    def _transfer(self, source: Copy, target: Node, environment: Environment, moves: bool) -> None:
        queue = self._transfers.setdefault(target, deque())
        queue.append(_Transfer(source, target, environment, moves))
        if len(queue) == 1:
            self._start_next(target)

    def _start_next(self, target: Node) -> None:
        queue = self._transfers[target]
        while queue:
            transfer, source = queue[0], queue[0].source
            dataset = self._registry.vertex(source.owner)
            if isinstance(dataset, Dataset) and (storage := dataset.storage):
                key, in_memory = (
                    (source.owner, source.partition),
                    storage.memory and not transfer.moves,
                )
                load = load_of(source, Keep(key, in_memory, storage.disk, source.output.size))
                room = self.room(target, [source.owner])
                spec = TaskSpec(
                    [load], Sink.NOWHERE, transfer.environment, room, target.operator_memory
                )
                launched = self._launcher.launch([spec], target.id)
                launched.when_done(
                    partial(self._post, partial(self._transferred, transfer, launched))
                )
                return
            queue.popleft()
        del self._transfers[target]

    def _transferred(self, transfer: _Transfer, launched: Launched) -> None:
        source, target = transfer.source, transfer.target
        (report,) = launched.reports()
        dataset = self._registry.vertex(source.owner)
        node = self._nodes.alive.get(report.node)
        for output in report.kept.values():
            if not (node and isinstance(dataset, Dataset) and self._is_current(source)):
                discard(output)
                continue
            self._store(dataset, source.partition, node, output, [dataset.id], transfer.environment)
            if transfer.moves:
                self._registry.drop(source.serial)
        if target in self._transfers:
            # One that keeps failing leaves its source as it was: Ray spills that if it must.
            transfer.tries += 1
            if not report.failure or transfer.tries == _MAX_TRIES:
                self._transfers[target].popleft()
            self._start_next(target)

    def _is_current(self, source: Copy) -> bool:
        """Whether the partition is still cached with the contents that `source` had."""
        copies = self._registry.copies(source.owner, source.partition)
        return any(copy.output.checksum == source.output.checksum for copy in copies)


def discard(output: Output) -> None:
    """Free what a task stored and nobody needs."""
    blocks.delete_files(output.blocks.get(0, ()))
