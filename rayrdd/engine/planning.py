"""From a partition and the registry's state to the steps of one task."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from rayrdd.engine.blocks import Block
from rayrdd.engine.closure import Closure
from rayrdd.engine.lineage import Dataset, Fetch, Read, Stage, Vertex, ancestry
from rayrdd.engine.messages import Compute, Keep, Load
from rayrdd.engine.registry import Copy, Registry

# A record passes up through every operator's frames, and Python's stack holds a thousand.
_MAX_DEPTH = 200


@dataclass
class Plan:
    steps: list[Compute | Load] = field(default_factory=list)
    operators: dict[Closure, int] = field(default_factory=dict)
    #: Map stages that must finish first. While there are any, the steps are incomplete.
    missing: dict[Stage, None] = field(default_factory=dict)
    #: The cached datasets that the task reads or fills, by id.
    cached: dict[int, Dataset] = field(default_factory=dict)
    cache_hits: list[Copy] = field(default_factory=list)
    bytes_by_node: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    @property
    def reads_stored_blocks(self) -> bool:
        return any(isinstance(step, Load) for step in self.steps)

    def preferred_node(self) -> str | None:
        """The node with the task's largest cached input, which is worth a short wait."""
        return max(self.cache_hits, key=lambda c: c.output.size).node if self.cache_hits else None

    def shared_values(self) -> dict[int, list[Block]]:
        values = (value for operator in self.operators for value in operator.shared)
        return {value.id: contents.blocks for value in values if (contents := value.contents)}


class Traits(NamedTuple):
    """What holds for all the tasks of a stage. `Recipe` explains the first two."""

    takes_node: bool
    is_brief: bool
    meets_cache: bool


def traits_of(stage: Stage, registry: Registry) -> Traits:
    """Like a task, this looks no further back than a shuffle or a complete cache."""

    def is_stored(vertex: Vertex) -> bool:
        return not isinstance(vertex, Dataset) or registry.is_cached(vertex)

    computed = [one for one in ancestry([stage.dataset], is_stored) if isinstance(one, Dataset)]
    met = [stage.dataset, *(parent for one in computed for parent in one.parents)]
    return Traits(
        any(one.recipe.takes_node for one in computed),
        any(one.recipe.is_brief for one in computed),
        any(isinstance(one, Dataset) and (one.storage or registry.vertex(one.id)) for one in met),
    )


def plan_task(dataset: Dataset, partition: int, registry: Registry, node: str | None) -> Plan:
    """Walk the narrow lineage back to caches, shuffles and sources, for a task on `node`."""
    plan = Plan()
    step_of: dict[Read | Fetch, int] = {}
    depths: list[int] = []
    stack: list[Read | Fetch] = [Read(dataset, partition)]
    while stack:
        wanted = stack[-1]
        if wanted in step_of:
            stack.pop()
            continue
        step: Compute | Load
        depth = 0
        if isinstance(wanted, Fetch):
            step = _fetch(wanted, registry, plan)
        elif copies := registry.copies(wanted.dataset.id, wanted.partition):
            step = _read_cache(wanted.dataset, copies, node, plan)
        else:
            recipe = wanted.dataset.recipe
            inputs = recipe.inputs(wanted.partition)
            if unplanned := [one for one in inputs if one not in step_of]:
                stack += reversed(unplanned)
                continue
            earlier = tuple(step_of[one] for one in inputs)
            depth = recipe.depth + max((depths[index] for index in earlier), default=0)
            step = Compute(
                operator=plan.operators.setdefault(recipe.operator, len(plan.operators)),
                split=recipe.split(wanted.partition),
                inputs=earlier,
                keep=_keep(wanted, registry, plan),
                cut=depth > _MAX_DEPTH and len(stack) > 1,
            )
        step_of[wanted] = len(plan.steps)
        plan.steps.append(step)
        depths.append(0 if depth > _MAX_DEPTH else depth)
    return plan


def load_of(copy: Copy, keep: Keep | None = None) -> Load:
    """The step that reads a cached partition."""
    return Load(copy.blocks, [copy.serial] * len(copy.blocks), keep)


def _fetch(fetch: Fetch, registry: Registry, plan: Plan) -> Load:
    load = Load([], [], is_shuffle=True)
    if not registry.is_complete(fetch.stage):
        plan.missing[fetch.stage] = None
        return load
    for copy in registry.map_outputs(fetch):
        for block in copy.output.blocks.get(fetch.reducer, ()):
            load.blocks.append(block)
            load.copies.append(copy.serial)
            plan.bytes_by_node[copy.node] += block.size
    return load


def _read_cache(dataset: Dataset, copies: list[Copy], node: str | None, plan: Plan) -> Load:
    copy = min(copies, key=lambda one: (node not in (None, one.node), one.output.on_disk))
    plan.cached[dataset.id] = dataset
    plan.cache_hits.append(copy)
    for holder in copies:
        plan.bytes_by_node[holder.node] += holder.output.size
    return load_of(copy)


def _keep(read: Read, registry: Registry, plan: Plan) -> Keep | None:
    dataset, partition = read
    if not (storage := dataset.storage):
        return None
    plan.cached[dataset.id] = dataset
    size = registry.entry(dataset).sizes.get(partition, 0)
    return Keep((dataset.id, partition), storage.memory, storage.disk, size)
