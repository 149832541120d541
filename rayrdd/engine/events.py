"""What the engine tells its listener, and what it answers when asked.

All of it is plain data, so a listener may keep it without keeping a dataset or a block alive.
Times are seconds since the epoch, by the driver's clock. Events come on the scheduler's thread,
except for the two about waiting.
"""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from rayrdd.engine.lineage import QueryPart, Storage
from rayrdd.engine.messages import Cause, Metrics, TaskInfo


class StepOutline(NamedTuple):
    """One dataset of a stage."""

    id: int
    kind: str
    call_site: str
    name: str | None
    is_persisted: bool
    #: Whether all of it is in the cache, so that nothing before it has to run.
    is_cached: bool
    query_part: QueryPart | None


class StageOutline(NamedTuple):
    id: int
    call_site: str
    partitions: int
    is_map: bool
    #: Whether an earlier job left all of its output. Its steps and parents are then left out.
    is_complete: bool
    parents: tuple[int, ...]
    #: The last step comes first.
    steps: tuple[StepOutline, ...]


class JobStarted(NamedTuple):
    job: int
    at: float
    call_site: str
    properties: Mapping[str, str]
    #: Each after its parents.
    stages: list[StageOutline]


class StagesAdded(NamedTuple):
    """A stage needs others that its job did not foresee, because data was lost or evicted."""

    reader: int
    stages: list[StageOutline]


class JobEnded(NamedTuple):
    job: int
    at: float
    error: str | None


class StageStarted(NamedTuple):
    """Its first task is leaving. A stage starts again when its output has to be rebuilt."""

    stage: int
    at: float
    unfinished: int


class StageGrew(NamedTuple):
    """More of its partitions are wanted, as when `take` has not found enough."""

    stage: int
    unfinished: int


class StageEnded(NamedTuple):
    stage: int
    at: float
    error: str | None


class Outcome(Enum):
    SUCCESS = auto()
    FAILED = auto()
    #: It was no longer needed.
    KILLED = auto()


class TaskEnded(NamedTuple):
    stage: int
    partition: int
    attempt: int
    serial: int
    node: str
    started: float
    seconds: float
    outcome: Outcome
    metrics: Metrics
    #: How many lost partitions it made again.
    rebuilt: int = 0
    cause: Cause | None = None
    traceback: str = ""


class TaskPrinted(NamedTuple):
    text: str


class NodeLost(NamedTuple):
    node: str
    at: float


class StillWaiting(NamedTuple):
    """Comes a few times a second, on the thread that waits for the job's results."""

    job: int


class WaitEnded(NamedTuple):
    """Comes on that thread too, before it goes back to the user's program."""

    job: int


Event = (
    JobStarted
    | StagesAdded
    | JobEnded
    | StageStarted
    | StageGrew
    | StageEnded
    | TaskEnded
    | TaskPrinted
    | NodeLost
    | StillWaiting
    | WaitEnded
)
Listener = Callable[[Event], None]


class RunningTask(NamedTuple):
    info: TaskInfo
    node: str
    started: float


class NodeState(NamedTuple):
    address: str
    slots: int
    cache_memory: int


class CachedCopy(NamedTuple):
    partition: int
    node: str
    size: int
    on_disk: bool


class CachedDataset(NamedTuple):
    id: int
    name: str | None
    call_site: str
    partitions: int
    storage: Storage
    copies: list[CachedCopy]
