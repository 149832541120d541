"""The RDD. Its methods are in `rayrdd.core.methods`, one module for each family."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from rayrdd.core.methods.base import T_co
from rayrdd.core.methods.hadoop_saving import HadoopSaving
from rayrdd.core.methods.ordering import Ordering
from rayrdd.core.methods.persistence import Persistence
from rayrdd.core.methods.sampling import Sampling
from rayrdd.core.methods.statistics import Statistics
from rayrdd.core.operators import partitions
from rayrdd.core.recipes import AfterBarrier
from rayrdd_dataframe.marks import NO_JVM, Gives, Unsupported

T = TypeVar("T")
U = TypeVar("U")


class RDD(Ordering[T_co], Statistics[T_co], Sampling[T_co], Persistence[T_co], HadoopSaving[T_co]):
    """An immutable, partitioned collection that is computed when an action needs it.

    >>> words = sc.parallelize(["to be", "or not to be"]).flatMap(str.split)
    >>> words.map(lambda word: (word, 1)).reduceByKey(lambda a, b: a + b).lookup("be")
    [2]
    """

    def barrier(self) -> "RDDBarrier[T_co]":
        """Have the next `mapPartitions` start all its tasks together, and retry them together."""
        return RDDBarrier(self)

    withResources = Unsupported("Set spark.task.cpus.")
    _jrdd = NO_JVM

    def getResourceProfile(self) -> None:
        """None, since no profile can be set."""

    #: Supplied by `rayrdd.sql`, which stands on this package.
    _to_data_frame: ClassVar[Callable[..., Any]]

    def toDF(
        self, schema: Any = None, sampleRatio: float | None = None
    ) -> Annotated[Any, Gives("rayrdd.sql.DataFrame")]:
        """These records as a DataFrame. See `SparkSession.createDataFrame`."""
        return RDD._to_data_frame(self, schema, sampleRatio)


PipelinedRDD = RDD
"""PySpark has a subclass for the results of narrow steps. Here every RDD is of one class."""


class RDDBarrier(Generic[T]):
    """An RDD whose next step is a barrier stage. See `BarrierTaskContext`."""

    def __init__(self, rdd: RDD[T]) -> None:
        self.rdd = rdd

    def mapPartitions(
        self, f: Callable[[Iterable[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return _as_barrier_stage(self.rdd.mapPartitions(f, preservesPartitioning))

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterable[T]], Iterable[U]], preservesPartitioning: bool = False
    ) -> RDD[U]:
        return _as_barrier_stage(self.rdd.mapPartitionsWithIndex(f, preservesPartitioning))


def _as_barrier_stage(mapped: RDD[U]) -> RDD[U]:
    map_side = mapped.mapPartitionsWithIndex(partitions.whole)._dataset
    result = mapped._made_by(AfterBarrier(map_side), mapped.partitioner)
    result._partitioner_is_claimed = True
    return result
