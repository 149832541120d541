"""The engine's front door: one application's connection, scheduler and shipped files."""

import contextlib
import itertools
import logging
import os
import secrets
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import ray

from rayrdd.aliasing import is_pyspark_replaced
from rayrdd.engine import blocks, shared
from rayrdd.engine.connection import connect
from rayrdd.engine.environment import Environment
from rayrdd.engine.events import CachedCopy, CachedDataset, Listener, NodeState, RunningTask
from rayrdd.engine.job import Job, Submitter
from rayrdd.engine.lineage import Dataset, Stage, Storage, ancestry
from rayrdd.engine.messages import Output
from rayrdd.engine.scheduler import Scheduler
from rayrdd.engine.settings import Settings
from rayrdd.engine.shipping import DriverModules, Parcel, user_sys_path
from rayrdd.engine.shuffle import Shuffle
from rayrdd.engine.tracebacks import call_site
from rayrdd_storage import access

_CLEAN_UP_SECONDS = 10


class CacheUse(NamedTuple):
    partitions: int
    memory: int
    disk: int


class Application:
    def __init__(
        self,
        master: str,
        settings: Settings,
        variables: Mapping[str, str],
        apply_updates: Callable[[bytes], None],
        listener: Listener,
    ) -> None:
        self._connection = connect(master, settings)
        embedded = self._connection.embedded
        self.id = f"{'local' if self._connection.is_local else 'app'}-{time.time_ns() // 10**6}"
        self._node = blocks.this_node()
        self._modules = None if embedded else DriverModules()
        self._environment = Environment(
            application=f"{self.id}-{secrets.token_hex(8)}",
            local_dir=embedded.scratch if embedded else settings.local_dir,
            variables=tuple(variables.items()),
            driver_node=None if embedded else self._node,
            cwd="",
            sys_path=(),
            replaces_pyspark=False,
            parcels=(),
        )
        self._environment.make_folders(self._node)
        self._job_numbers = itertools.count()
        self._scheduler = Scheduler(
            self._connection, settings, self._environment, apply_updates, listener
        )

    @property
    def slots(self) -> int:
        return self._scheduler.nodes.slots

    @property
    def node_count(self) -> int:
        """How many nodes run tasks."""
        return len(self._scheduler.nodes.workers)

    @property
    def is_connected(self) -> bool:
        """False if the user has shut Ray down. Any call to Ray would then start a default one."""
        return bool(ray.is_initialized())

    @property
    def is_local(self) -> bool:
        return self._connection.is_local

    @property
    def files_folder(self) -> str:
        return self._environment.files_folder(self._node)

    def warm_up(self, module: str) -> None:
        """Say that tasks will soon need `module`. A shared cluster is left in peace."""
        if embedded := self._connection.embedded:
            embedded.warm_up(module)

    def job(self, dataset: Dataset, properties: Mapping[str, str]) -> Job:
        """A job over `dataset`, to be used in a `with` block."""
        # Counted here, so that a missing file is the caller's error and not the scheduler's.
        _ = dataset.num_partitions
        base = self._environment
        environment = replace(
            base,
            cwd=os.getcwd(),
            sys_path=user_sys_path(),
            replaces_pyspark=is_pyspark_replaced(),
            parcels=(self._modules.parcels() if self._modules else ()) + base.parcels,
            file_systems=access.snapshot(),
            log_level=logging.getLogger("rayrdd").level,
        )
        submitter = Submitter(next(self._job_numbers), call_site(), dict(properties), environment)
        return Job(self._scheduler, Stage(dataset, is_map=False), submitter)

    def cancel(self, chosen: Callable[[Mapping[str, str]], bool], reason: str) -> None:
        """Cancel the running jobs whose local properties satisfy `chosen`."""
        self._scheduler.cancel(lambda submitter: chosen(submitter.properties), reason)

    def ship(self, parcel: Parcel) -> list[str]:
        """Unpack a parcel here and before every later task. Returns its `sys.path` entries."""
        entries = parcel.unpack(self.files_folder)
        self._environment = replace(self._environment, parcels=(*self._environment.parcels, parcel))
        return entries

    def replicate(self) -> None:
        """Bring what is cached already up to its storage level's number of replicas."""
        self._scheduler.ask(lambda: self._scheduler.cache.restore_replicas(self._environment))

    def uncache(self, dataset: Dataset) -> None:
        dataset.storage = None
        self._scheduler.post(partial(self._scheduler.registry.forget, dataset.id))

    def drop_shuffles(self, dataset: Dataset) -> None:
        """Free the map outputs behind `dataset`. They are rebuilt if they are needed again."""
        ids = [vertex.id for vertex in ancestry([dataset]) if isinstance(vertex, Stage)]
        self._scheduler.ask(lambda: list(map(self._scheduler.registry.drop_all, ids)))

    def sizes(self, shuffle: Shuffle) -> list[dict[int, int]]:
        """The bytes that each task before the reducers left for each of them, as far as known."""
        stage = shuffle.stage

        def measure() -> list[dict[int, int]]:
            held = (
                self._scheduler.registry.copies(stage.id, n)
                for n in range(stage.dataset.num_partitions)
            )
            outputs = (copies[0].output.blocks if copies else {} for copies in held)
            return [{r: sum(b.size for b in some) for r, some in one.items()} for one in outputs]

        return self._scheduler.ask(measure)

    def cache_use(self, dataset: Dataset) -> CacheUse:
        def measure() -> CacheUse:
            copies = self._scheduler.registry.entry(dataset).copies
            outputs = [copy.output for some in copies.values() for copy in some]
            disk = sum(output.size for output in outputs if output.on_disk)
            return CacheUse(len(copies), sum(output.size for output in outputs) - disk, disk)

        return self._scheduler.ask(measure)

    def running_tasks(self) -> list[RunningTask]:
        return self._scheduler.running_tasks()

    def nodes(self) -> list[NodeState]:
        """The live nodes that run tasks."""
        workers = self._scheduler.nodes.workers
        return [NodeState(node.address, node.slots, node.cache_memory) for node in workers]

    def cached(self) -> list[CachedDataset]:
        """Every dataset that has a partition in the cache."""
        registry, alive = self._scheduler.registry, self._scheduler.nodes.alive

        def survey(dataset: Dataset, storage: Storage) -> CachedDataset:
            copies = [
                # What is small enough to travel in a report outlives its node, on the driver.
                CachedCopy(
                    copy.partition,
                    alive[copy.node].address if copy.node in alive else "driver",
                    copy.output.size,
                    copy.output.on_disk,
                )
                for some in registry.entry(dataset).copies.values()
                for copy in some
            ]
            count = dataset.num_partitions
            return CachedDataset(dataset.id, dataset.name, dataset.label, count, storage, copies)

        def survey_all() -> list[CachedDataset]:
            datasets = dict.fromkeys(dataset for dataset, _ in registry.cached_partitions())
            return [survey(one, storage) for one in datasets if (storage := one.storage)]

        return self._scheduler.ask(survey_all)

    def publish(self, name: str, dataset: Dataset, backing: list[str] | None) -> bool:
        """Share a fully cached dataset. Returns False if a part of it has been lost."""
        registry = self._scheduler.registry
        indexes = range(dataset.num_partitions)
        held = self._scheduler.ask(lambda: [registry.copies(dataset.id, i)[:1] for i in indexes])
        partitions = [(copy.node, copy.blocks) for copies in held for copy in copies]
        return all(held) and shared.publish(name, shared.Published(partitions, backing))

    def adopt(self, dataset: Dataset, published: shared.Published) -> None:
        """Have `dataset` read a shared dataset's blocks, for as long as they last."""

        def register() -> None:
            for partition, (node, some) in enumerate(published.partitions):
                if node in self._scheduler.nodes.alive:
                    output = Output({0: some}, sum(block.size for block in some))
                    self._scheduler.registry.add(dataset, partition, node, output)

        self._scheduler.ask(register)

    def stop(self) -> None:
        self._scheduler.stop()
        shutil.rmtree(self._environment.application_folder(), ignore_errors=True)
        if not self._connection.embedded and self.is_connected:
            self._clean_other_nodes()
        self._environment = replace(self._environment, parcels=())
        self._connection.close()

    def _clean_other_nodes(self) -> None:
        bare, runtime_env = replace(self._environment, parcels=()), self._connection.runtime_env
        chores = [
            blocks.call_on(node.id, _remove_folder, bare, runtime_env=runtime_env)
            for node in self._scheduler.nodes.workers
            if node.checked and node.id != self._node
        ]
        with contextlib.suppress(ray.exceptions.RayError):  # A node that is gone needs no cleaning.
            ray.wait(chores, num_returns=len(chores), timeout=_CLEAN_UP_SECONDS)


def _remove_folder(environment: Environment) -> None:
    shutil.rmtree(environment.application_folder(), ignore_errors=True)
