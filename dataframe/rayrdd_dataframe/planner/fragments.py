"""The planner's working pieces, and what it needs of whatever runs them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rayrdd_dataframe import types as T
from rayrdd_dataframe.expressions import Attribute, Expr
from rayrdd_dataframe.optimizer import estimates
from rayrdd_dataframe.plan import Plan
from rayrdd_dataframe.sources import Source

Dataset = Any
"""The backend's handle on partitions of record batches."""


Step = Callable[..., Iterator[Any]]
"""Python code that makes a partition's batches from those of each of its inputs."""


class Piece(NamedTuple):
    """Some buckets of an exchange, from all its writers or from some."""

    buckets: range
    writers: range | None = None


class Spread(NamedTuple):
    """Rows with equal `keys` are in one partition: the one whose piece has their hash's bucket."""

    keys: tuple[Attribute, ...]
    buckets: int
    pieces: tuple[Piece, ...]


class Feed(Source):
    """The result of an earlier stage, as the source of a later one."""

    def __init__(
        self, dataset: Dataset, like: Plan, width: int, rows: float, size: float, description: str
    ) -> None:
        self.schema = T.StructType([T.StructField(one.name, one.type) for one in like.output])
        self.dataset = dataset
        self._facts = (width, rows, size, description)

    @property
    def partitions(self) -> int:
        return self._facts[0]

    @property
    def rows(self) -> float:
        return self._facts[1]

    @property
    def size(self) -> float:
        return self._facts[2]

    @property
    def description(self) -> str:
        return self._facts[3]

    @property
    def scan_name(self) -> str:
        return self.description


@dataclass(frozen=True)
class Fragment:
    """A plan that runs as one statement on each of `width` partitions."""

    plan: Plan
    width: int
    spread: Spread | None = None
    #: Whether the order of its rows means something, as after a sort.
    ordered: bool = False
    #: Whether it must run on one thread, to give its rows in the same order every time.
    serial: bool = False

    def is_clustered(self, keys: Sequence[Expr]) -> bool:
        """Whether an exchange has already brought the rows with equal `keys` together."""
        return self.spread is not None and set(self.spread.keys) <= set(keys)


@dataclass(frozen=True)
class Exchanged:
    """An exchange. It runs when its sizes are first needed, beside any others that are waiting."""

    handle: Any
    like: Plan
    buckets: int
    measure: Callable[[], Sequence[dict[int, int]]]
    description: str
    #: False where the writers' output has been merged, and can no longer be told apart.
    can_split: bool = True

    @property
    def sizes(self) -> Sequence[dict[int, int]]:
        """The bytes in each bucket, from each writer."""
        return self.measure()

    @property
    def size(self) -> int:
        return sum(sum(one.values()) for one in self.sizes)

    @property
    def rows(self) -> float:
        return estimates.rows(self.like) * self.size / max(estimates.size(self.like), 1)

    def size_of(self, bucket: int) -> int:
        return sum(one.get(bucket, 0) for one in self.sizes)


class Backend(ABC):
    """Runs fragments. The planner asks for an exchange's sizes, and plans on from them."""

    slots: int
    nodes: int

    @abstractmethod
    def run(self, fragment: Fragment) -> Dataset:
        """The fragment's rows. Nothing is computed yet."""

    @abstractmethod
    def exchange(self, fragment: Fragment, buckets: int, description: str) -> Exchanged:
        """Compute the fragment, and store its rows by their last column, which is the bucket.

        With one bucket there is no such column.
        """

    @abstractmethod
    def deal(self, fragment: Fragment) -> Exchanged:
        """Compute a fragment of one task, and store its rows in buckets that follow their order."""

    @abstractmethod
    def rotate(self, fragment: Fragment, buckets: int) -> Exchanged:
        """Compute the fragment, and store row `r` of partition `p` in bucket `p + r`, wrapping."""

    @abstractmethod
    def python(self, step: Step, inputs: Sequence[Fragment], barrier: bool) -> Dataset:
        """What `step` makes of the inputs, which are equally wide, in their own tasks."""

    @abstractmethod
    def read(self, exchanged: Exchanged, pieces: Sequence[Piece]) -> Dataset:
        """One partition for each piece."""

    @abstractmethod
    def collect(self, fragment: Fragment) -> list[list[Any]] | None:
        """The columns of a small result, or None if this backend only describes."""

    @abstractmethod
    def open(
        self, source: Source, columns: Sequence[int], parts: int | None
    ) -> tuple[Dataset, int]:
        """A `BatchSource`'s rows, and their number of partitions."""

    @abstractmethod
    def table(self, columns: Any, schema: T.StructType) -> Source:
        """A physical Arrow table as a source."""

    @abstractmethod
    def concatenate(self, datasets: Sequence[Dataset]) -> Dataset: ...

    @abstractmethod
    def coalesce(self, dataset: Dataset, width: int) -> Dataset: ...

    @abstractmethod
    def number(self, fragment: Fragment, seeds: Sequence[int]) -> Dataset:
        """Each row with its partition's index, its position there, and `rand` of each seed."""
