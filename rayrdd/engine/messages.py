"""What the driver sends to a task, and what the task reports back."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from rayrdd.engine.blocks import Block
from rayrdd.engine.environment import Environment
from rayrdd.engine.tracebacks import Raised

PartitionKey = tuple[int, int]
"""A dataset's or stage's id, and a partition's index."""


class Keep(NamedTuple):
    """Asks that a step's records be cached. `size` is what they took last time, or 0."""

    key: PartitionKey
    memory: bool
    disk: bool
    size: int


class Compute(NamedTuple):
    """Run an operator over the results of earlier steps."""

    operator: int
    split: object
    inputs: tuple[int, ...]
    keep: Keep | None
    #: Finish this step before any later one starts, which bounds the depth of the stack.
    cut: bool


class Load(NamedTuple):
    """Read stored blocks. `copies` names each block's copy, for a report of its loss."""

    blocks: list[Block]
    copies: list[int]
    keep: Keep | None = None
    is_shuffle: bool = False


class Sink(Enum):
    """Where the last step's records go."""

    DRIVER = auto()
    SHUFFLE = auto()
    NOWHERE = auto()


class Gang(NamedTuple):
    """The other tasks of a barrier stage: where they meet, and their addresses."""

    rendezvous: Any
    addresses: list[str]


class TaskInfo(NamedTuple):
    """What a task may know about itself."""

    stage: int
    partition: int
    attempt: int
    serial: int
    cpus: int
    properties: dict[str, str]


@dataclass
class TaskSpec:
    """One task: a program of steps, each after the steps that it reads."""

    steps: list[Compute | Load]
    sink: Sink
    environment: Environment
    cache_room: int
    operator_memory: int
    info: TaskInfo = field(default_factory=lambda: TaskInfo(0, 0, 0, 0, 0, {}))
    operators: list[list[Block]] = field(default_factory=list)
    shared: dict[int, list[Block]] = field(default_factory=dict)
    live_shared: frozenset[int] | None = None
    max_result_size: int = 0
    #: The cores that are set aside for the task.
    slots: int = 1
    gang: Gang | None = None


@dataclass
class Output:
    """Blocks by reducer; output for the driver or the cache is all under reducer 0.

    On the wire, a block's `where` may be an `int`: its place among the objects that the task
    streamed out before its report.
    """

    blocks: dict[int, list[Block]] = field(default_factory=dict)
    size: int = 0
    checksum: int = 0
    on_disk: bool = False


class Cause(Enum):
    EXCEPTION = auto()
    INPUT_LOST = auto()
    WORKER_DIED = auto()
    NODE_DIED = auto()
    OUT_OF_MEMORY = auto()
    DISK_FULL = auto()
    RESULT_TOO_LARGE = auto()


class Verdict(Exception):
    """Raised by an operator, to have the job fail with `error` itself, and with no retry."""

    def __init__(self, error: Exception) -> None:
        self.error = error


@dataclass
class Failure:
    cause: Cause
    chain: list[Raised] = field(default_factory=list)
    lost_copy: int | None = None
    verdict: Exception | None = None


class Metrics(NamedTuple):
    """What one task, or several, moved. Input is from files and the cache."""

    input_rows: int = 0
    input_bytes: int = 0
    shuffle_read_rows: int = 0
    shuffle_read_bytes: int = 0
    output_rows: int = 0
    output_bytes: int = 0
    spilled_bytes: int = 0

    @property
    def bytes_read(self) -> int:
        return self.input_bytes + self.shuffle_read_bytes


NO_METRICS = Metrics()


@dataclass
class Report:
    """A task's last word."""

    node: str
    output: Output = field(default_factory=Output)
    kept: dict[PartitionKey, Output] = field(default_factory=dict)
    #: The least size of each partition that found no room in the cache.
    unkept: dict[PartitionKey, int] = field(default_factory=dict)
    #: Pickled accumulator updates, by the cached partition that made them, or else under None.
    updates: dict[PartitionKey | None, bytes] = field(default_factory=dict)
    printed: str = ""
    seconds: float = 0.0
    metrics: Metrics = NO_METRICS
    failure: Failure | None = None
