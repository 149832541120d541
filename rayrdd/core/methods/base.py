"""What every RDD is: a dataset of the lineage graph, or a narrow step that is yet to join one."""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar, cast

from rayrdd.core.debugging import debug_string, describe
from rayrdd.core.operators.pipeline import segments
from rayrdd.core.operators.steps import Kind, Step
from rayrdd.core.partitioner import Partitioner
from rayrdd.core.recipes import Pipeline
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.engine.lineage import Dataset, Recipe, next_id
from rayrdd.engine.shuffle import Shuffle
from rayrdd.engine.tracebacks import call_site
from rayrdd.errors import PySparkRuntimeError, PySparkValueError

if TYPE_CHECKING:
    from rayrdd.core.context import SparkContext
    from rayrdd.core.rdd import RDD

T_co = TypeVar("T_co", covariant=True)

MAX_PARTITIONS = 1_000_000


class Base(Generic[T_co]):
    """A step's function is pickled as late as PySpark pickles it: at an action, at a shuffle or
    when the RDD is persisted. So it sees the same values of the variables that it uses.
    """

    def __init__(
        self,
        ctx: "SparkContext",
        origin: "Recipe | tuple[Base[Any], Step]",
        partitioner: Partitioner | None = None,
    ) -> None:
        self.ctx = ctx
        self.partitioner = partitioner
        self.is_cached = False
        self.is_checkpointed = False
        self._id = next_id()
        self._label = call_site()
        self._level = StorageLevel.NONE
        #: Whether the partitioner rests on a user's `preservesPartitioning=True`.
        self._partitioner_is_claimed = False
        self._frozen: Dataset | None = None
        self._pending: tuple[Base[Any], Step] | None = None
        if isinstance(origin, Recipe):
            self._frozen = Dataset(origin, self._label, self._id)
        else:
            self._pending = origin
        #: A dataset with as many partitions as this RDD.
        self._shape: Dataset = self._frozen or cast(Any, origin)[0]._shape

    @property
    def context(self) -> "SparkContext":
        """The SparkContext that made this RDD."""
        return self.ctx

    def id(self) -> int:
        """A number that no other RDD has."""
        return self._id

    def getNumPartitions(self) -> int:
        return self._shape.num_partitions

    def name(self) -> str | None:
        return self._frozen.name if self._frozen else None

    def setName(self, name: str) -> Self:
        """Name this RDD in `toDebugString` and `repr`."""
        self._dataset.name = name
        return self

    def toDebugString(self) -> bytes:
        """The lineage, indented at each shuffle, with what is cached."""
        return debug_string(self._dataset, str(self._level), self.ctx._engine).encode()

    def __repr__(self) -> str:
        return describe(self._frozen) if self._frozen else f"PythonRDD[{self._id}] at {self._label}"

    def __reduce__(self) -> NoReturn:
        raise PySparkRuntimeError(
            "An RDD can be used only on the driver, not inside another RDD's function. "
            "Join the two, or collect this one and broadcast the result",
            "RDD_TRANSFORM_ONLY_VALID_ON_DRIVER",
        )

    @property
    def _dataset(self) -> Dataset:
        """This RDD in the lineage graph. Asking for it pickles the functions that it needs."""
        with self.ctx._lineage_lock:
            self._frozen = self._frozen or self._freeze()
            return self._frozen

    def _freeze(self) -> Dataset:
        self.ctx._check_running()
        steps: list[Step] = []
        base: Base[Any] = self
        while base._pending:
            base, step = base._pending
            steps.append(step)
        *earlier, last = segments(steps[::-1])
        dataset = base._dataset
        for layers in earlier:
            dataset = Dataset(Pipeline(dataset, layers), self._label)
        return Dataset(Pipeline(dataset, last), self._label, self._id)

    def _seal(self) -> Dataset:
        """Have later steps read this RDD's dataset, rather than fuse with the steps before it."""
        self._shape = self._dataset
        self._pending = None
        return self._shape

    def _then(
        self,
        kind: Kind,
        function: Any = None,
        *,
        keeps_keys: bool = False,
        claims_keys: bool = False,
    ) -> "RDD[Any]":
        """This RDD after one more narrow step."""
        partitioner = self.partitioner if keeps_keys or claims_keys else None
        result = self._rdd_class(self.ctx, (self, Step(kind, function)), partitioner)
        result._partitioner_is_claimed = self._partitioner_is_claimed or claims_keys
        return result

    def _made_by(self, recipe: Recipe, partitioner: Partitioner | None = None) -> "RDD[Any]":
        return self._rdd_class(self.ctx, recipe, partitioner)

    def _shuffle(self, kind: Kind, write: Callable[..., Any], reducers: int) -> Shuffle:
        """A shuffle of the `(reducer, chunk)` records that `write` makes of each partition."""
        return Shuffle(self._then(kind, write)._dataset, reducers, self.ctx.defaultParallelism)

    def _datasets_with(self, others: Sequence["Base[Any]"]) -> list[Dataset]:
        self._check_combinable(others)
        return [rdd._dataset for rdd in (self, *others)]

    def _check_combinable(self, others: Sequence["Base[Any]"]) -> None:
        for other in others:
            if not isinstance(other, Base):
                raise TypeError(f"Expected an RDD, but got a {type(other).__name__}")
            if other.ctx is not self.ctx:
                raise PySparkValueError("These RDDs belong to different SparkContexts.")

    def _per_partition(self, function: Callable[[Iterable[T_co]], Iterable[Any]]) -> list[Any]:
        """Run a job, and return everything that `function` makes of the partitions, in order."""
        return self.ctx._collect(self._then(Kind.OPERATOR, function)._dataset)

    @property
    def _rdd_class(self) -> "type[RDD[Any]]":
        return cast("type[RDD[Any]]", type(self))


def checked_partitions(count: int) -> int:
    """`count`, if an RDD may have that many partitions."""
    if not 0 < count <= MAX_PARTITIONS:
        raise PySparkValueError(
            f"Number of partitions must be positive and at most {MAX_PARTITIONS:,}, not {count}."
        )
    return operator.index(count)
