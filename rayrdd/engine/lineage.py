"""The lineage graph: datasets, the recipes that make their partitions, and stages."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rayrdd.engine.closure import Closure

Opener = Callable[[], Iterable[Any]]
"""Starts one input of a partition. Calling it again reads that input again."""

next_id = itertools.count().__next__


class Vertex(ABC):
    """Anything in the lineage graph."""

    id: int

    @property
    @abstractmethod
    def parents(self) -> Sequence["Vertex"]: ...


class Read(NamedTuple):
    """A narrow input: one partition of a parent, computed in the same task."""

    dataset: "Dataset"
    partition: int


class Fetch(NamedTuple):
    """A wide input: what some tasks of an earlier stage left for one reducer."""

    stage: "Stage"
    partitions: range
    reducer: int


class QueryPart(NamedTuple):
    """The part of a query's plan that a dataset computes, as text."""

    query: int
    plan: str


class Recipe(ABC):
    """How a dataset's partitions are made. It lives on the driver; only `operator` travels.

    A task calls `operator(split(i), *openers)`, with one `Opener` for each of `inputs(i)`.
    """

    operator: Closure
    parents: Sequence[Vertex] = ()
    #: Spark's name for this kind of dataset, as `toDebugString` prints it.
    kind = "MapPartitionsRDD"
    #: About how many frames the operator adds to the stack while a record passes through it.
    depth = 4
    #: Whether the operator runs on all of a node's cores, and so must have the node to itself.
    takes_node = False
    #: Whether a partition is known to take less time than a trip to a worker.
    is_brief = False
    query_part: QueryPart | None = None

    @abstractmethod
    def count_partitions(self) -> int:
        """Called once, when the parents' counts are known."""

    def inputs(self, partition: int) -> Sequence[Read | Fetch]:
        return ()

    def split(self, partition: int) -> object:
        return partition


@dataclass(frozen=True)
class Storage:
    """Where a dataset's partitions are kept once they have been computed."""

    memory: bool
    disk: bool
    replicas: int = 1


class Dataset(Vertex):
    """Partitioned records. A checkpoint replaces `recipe`, which lets the ancestors go."""

    def __init__(self, recipe: Recipe, label: str, id: int | None = None) -> None:
        self.id = next_id() if id is None else id
        self.recipe = recipe
        self.label = label
        self.name: str | None = None
        self.storage: Storage | None = None
        self._count: int | None = None

    @property
    def parents(self) -> Sequence[Vertex]:
        return self.recipe.parents

    @property
    def num_partitions(self) -> int:
        """Found late, because it may mean listing files that do not exist yet."""
        if self._count is None:
            for vertex in ancestry([self], skip=_is_counted):
                if isinstance(vertex, Dataset):
                    vertex._count = vertex.recipe.count_partitions()
        assert self._count is not None
        return self._count


class Stage(Vertex):
    """A dataset whose partitions each run as a task, and leave output behind.

    A map stage's records are `(reducer, chunk)` pairs, and its output stays in the registry.
    Any other stage's records go to the driver. A barrier stage's tasks all run together.
    """

    def __init__(self, dataset: Dataset, *, is_map: bool, barrier: bool = False) -> None:
        self.id = next_id()
        self.dataset = dataset
        self.is_map = is_map
        self.barrier = barrier
        #: What users know it by. The first job that needs it gives it one, after its parents'.
        self.number: int | None = None

    @property
    def parents(self) -> Sequence[Vertex]:
        return (self.dataset,)


def ancestry(
    vertices: Iterable[Vertex], skip: Callable[[Vertex], bool] = lambda _: False
) -> Iterator[Vertex]:
    """`vertices` and their ancestors, each once and after its parents, at any depth."""
    seen: set[Vertex] = set()
    stack = [(vertex, False) for vertex in vertices]
    while stack:
        vertex, parents_done = stack.pop()
        if parents_done:
            yield vertex
        elif vertex not in seen and not skip(vertex):
            seen.add(vertex)
            stack.append((vertex, True))
            stack += [(parent, False) for parent in vertex.parents]


def _is_counted(vertex: Vertex) -> bool:
    return isinstance(vertex, Dataset) and vertex._count is not None
