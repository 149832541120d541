"""`DStream`. Most of its methods apply the RDD's method of the same name to each batch."""

import inspect
import operator
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar

from rayrdd.core.hashing import portable_hash
from rayrdd.core.methods.base import checked_partitions
from rayrdd.core.partitioner import PartitionFunc
from rayrdd.core.rdd import RDD
from rayrdd.core.resultiterable import ResultIterable
from rayrdd.core.sources import PathExists
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.engine.tracebacks import call_site
from rayrdd.errors import PySparkRuntimeError, PySparkTypeError, PySparkValueError
from rayrdd.streaming.clock import ticks_in
from rayrdd.streaming.graph import Output
from rayrdd.streaming.nodes import Node, RunningWindow, State, Transformed, Window
from rayrdd.streaming.program import recorded
from rayrdd.streaming.run import Run
from rayrdd_dataframe.marks import NO_JVM
from rayrdd_storage.paths import PathLike, showable

if TYPE_CHECKING:
    from rayrdd.streaming.context import StreamingContext

T_co = TypeVar("T_co", covariant=True)
K = TypeVar("K")
V = TypeVar("V")
U = TypeVar("U")

# A window of fewer slides is quicker to reduce afresh than to keep up.
_RUNNING_SLIDES = 5
_RULE = "-" * 43


class DStream(Generic[T_co]):
    """A sequence of RDDs, one for each batch. Durations are seconds.

    `numPartitions` is by default the SparkContext's `defaultParallelism`.
    """

    def __init__(self, context: "StreamingContext", node: Node) -> None:
        self._ssc = context
        self._sc = context.sparkContext
        self._program = context._program
        self._node = node
        self.is_cached = self.is_checkpointed = False
        context._graph.nodes.append(node)

    def context(self) -> "StreamingContext":
        return self._ssc

    def __reduce__(self) -> NoReturn:
        raise PySparkRuntimeError("A DStream can be used only on the driver.")

    _jdstream = NO_JVM

    @recorded
    def transform(self, func: Callable[..., RDD[U]]) -> "DStream[U]":
        """What `func(rdd)` or `func(time, rdd)` makes of each batch. It runs on the driver."""
        return combined([self], self._with_tick(func, 1))

    @recorded
    def transformWith(
        self, func: Callable[..., RDD[U]], other: "DStream[Any]", keepSerializer: bool = False
    ) -> "DStream[U]":
        """As `transform`, with `other`'s RDD as one more argument."""
        return combined([self, other], self._with_tick(func, 2))

    @recorded
    def map(self, f: Callable[[T_co], U], preservesPartitioning: bool = False) -> "DStream[U]":
        return self._each(RDD.map, f, preservesPartitioning)

    @recorded
    def flatMap(
        self, f: Callable[[T_co], Iterable[U]], preservesPartitioning: bool = False
    ) -> "DStream[U]":
        return self._each(RDD.flatMap, f, preservesPartitioning)

    @recorded
    def filter(self, f: Callable[[T_co], object]) -> "DStream[T_co]":
        return self._each(RDD.filter, f)

    @recorded
    def mapPartitions(
        self, f: Callable[[Iterable[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> "DStream[U]":
        return self._each(RDD.mapPartitions, f, preservesPartitioning)

    @recorded
    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterable[T_co]], Iterable[U]], preservesPartitioning: bool = False
    ) -> "DStream[U]":
        return self._each(RDD.mapPartitionsWithIndex, f, preservesPartitioning)

    @recorded
    def mapValues(self: "DStream[tuple[K, V]]", f: Callable[[V], U]) -> "DStream[tuple[K, U]]":
        return self._each(RDD.mapValues, f)

    @recorded
    def flatMapValues(
        self: "DStream[tuple[K, V]]", f: Callable[[V], Iterable[U]]
    ) -> "DStream[tuple[K, U]]":
        return self._each(RDD.flatMapValues, f)

    @recorded
    def glom(self) -> "DStream[list[T_co]]":
        return self._each(RDD.glom)

    @recorded
    def repartition(self, numPartitions: int) -> "DStream[T_co]":
        return self._each(RDD.repartition, checked_partitions(numPartitions))

    @recorded
    def partitionBy(
        self: "DStream[tuple[K, V]]",
        numPartitions: int,
        partitionFunc: PartitionFunc = portable_hash,
    ) -> "DStream[tuple[K, V]]":
        return self._each(RDD.partitionBy, numPartitions, partitionFunc)

    @recorded
    def count(self) -> "DStream[int]":
        """Each batch's number of records. As in PySpark, one with no partitions gives none."""
        return self._each(_counted)

    @recorded
    def countByValue(self) -> "DStream[tuple[T_co, int]]":
        """`(record, how often it occurs)` in each batch."""
        return self._ones().reduceByKey(operator.add)

    @recorded
    def reduce(self: "DStream[V]", func: Callable[[V, V], V]) -> "DStream[V]":
        """One record for each batch that has any."""
        return self._under_one_key().reduceByKey(func, 1)._each(RDD.values)

    @recorded
    def reduceByKey(
        self: "DStream[tuple[K, V]]", func: Callable[[V, V], V], numPartitions: int | None = None
    ) -> "DStream[tuple[K, V]]":
        return self._each(RDD.reduceByKey, func, self._width(numPartitions))

    @recorded
    def combineByKey(
        self: "DStream[tuple[K, V]]",
        createCombiner: Callable[[V], U],
        mergeValue: Callable[[U, V], U],
        mergeCombiners: Callable[[U, U], U],
        numPartitions: int | None = None,
    ) -> "DStream[tuple[K, U]]":
        functions = (createCombiner, mergeValue, mergeCombiners)
        return self._each(RDD.combineByKey, *functions, self._width(numPartitions))

    @recorded
    def groupByKey(
        self: "DStream[tuple[K, V]]", numPartitions: int | None = None
    ) -> "DStream[tuple[K, ResultIterable[V]]]":
        return self._each(RDD.groupByKey, self._width(numPartitions))

    @recorded
    def union(self, other: "DStream[U]") -> "DStream[T_co | U]":
        return self.transformWith(lambda own, others: own.union(others), other)

    @recorded
    def cogroup(
        self: "DStream[tuple[K, V]]",
        other: "DStream[tuple[K, U]]",
        numPartitions: int | None = None,
    ) -> "DStream[tuple[K, tuple[ResultIterable[V], ResultIterable[U]]]]":
        return self._by_key(RDD.cogroup, other, numPartitions)

    @recorded
    def join(
        self: "DStream[tuple[K, V]]",
        other: "DStream[tuple[K, U]]",
        numPartitions: int | None = None,
    ) -> "DStream[tuple[K, tuple[V, U]]]":
        return self._by_key(RDD.join, other, numPartitions)

    @recorded
    def leftOuterJoin(
        self: "DStream[tuple[K, V]]",
        other: "DStream[tuple[K, U]]",
        numPartitions: int | None = None,
    ) -> "DStream[tuple[K, tuple[V, U | None]]]":
        return self._by_key(RDD.leftOuterJoin, other, numPartitions)

    @recorded
    def rightOuterJoin(
        self: "DStream[tuple[K, V]]",
        other: "DStream[tuple[K, U]]",
        numPartitions: int | None = None,
    ) -> "DStream[tuple[K, tuple[V | None, U]]]":
        return self._by_key(RDD.rightOuterJoin, other, numPartitions)

    @recorded
    def fullOuterJoin(
        self: "DStream[tuple[K, V]]",
        other: "DStream[tuple[K, U]]",
        numPartitions: int | None = None,
    ) -> "DStream[tuple[K, tuple[V | None, U | None]]]":
        return self._by_key(RDD.fullOuterJoin, other, numPartitions)

    @recorded
    def window(self, windowDuration: float, slideDuration: float | None = None) -> "DStream[T_co]":
        """Every `slideDuration`, or at every batch, the records of the last `windowDuration`."""
        return DStream(self._ssc, Window(self._node, *self._span(windowDuration, slideDuration)))

    @recorded
    def reduceByKeyAndWindow(
        self: "DStream[tuple[K, V]]",
        func: Callable[[V, V], V],
        invFunc: Callable[[V, V], V] | None,
        windowDuration: float,
        slideDuration: float | None = None,
        numPartitions: int | None = None,
        filterFunc: Callable[[tuple[K, V]], object] | None = None,
    ) -> "DStream[tuple[K, V]]":
        """Each key of a window with its total, if that pair passes `filterFunc`.

        `invFunc` undoes `func`. With it, a long window costs little more than a short one.

        >>> pairs.reduceByKeyAndWindow(operator.add, operator.sub, 3600, 10)
        """
        length, slide = self._span(windowDuration, slideDuration)
        width = self._width(numPartitions)
        reduced = self.reduceByKey(func, width)
        if invFunc and length >= _RUNNING_SLIDES * slide:
            running = RunningWindow(reduced._node, length, slide, func, invFunc, width)
            totals = DStream[Any](self._ssc, running).mapValues(operator.itemgetter(0))
        else:
            totals = reduced.window(windowDuration, slideDuration).reduceByKey(func, width)
        return totals.filter(filterFunc) if filterFunc else totals

    @recorded
    def reduceByWindow(
        self: "DStream[V]",
        reduceFunc: Callable[[V, V], V],
        invReduceFunc: Callable[[V, V], V] | None,
        windowDuration: float,
        slideDuration: float | None,
    ) -> "DStream[V]":
        """One record for each window that has any."""
        totals = self._under_one_key().reduceByKeyAndWindow(
            reduceFunc, invReduceFunc, windowDuration, slideDuration, 1
        )
        return totals._each(RDD.values)

    @recorded
    def countByWindow(self, windowDuration: float, slideDuration: float | None) -> "DStream[int]":
        """The number of records in each window that has any."""
        counts = self.count().filter(bool)
        return counts.reduceByWindow(operator.add, operator.sub, windowDuration, slideDuration)

    @recorded
    def countByValueAndWindow(
        self, windowDuration: float, slideDuration: float | None, numPartitions: int | None = None
    ) -> "DStream[tuple[T_co, int]]":
        """`(record, how often it occurs)` in each window."""
        return self._ones().reduceByKeyAndWindow(
            operator.add, operator.sub, windowDuration, slideDuration, numPartitions
        )

    @recorded
    def groupByKeyAndWindow(
        self: "DStream[tuple[K, V]]",
        windowDuration: float,
        slideDuration: float | None,
        numPartitions: int | None = None,
    ) -> "DStream[tuple[K, ResultIterable[V]]]":
        """Each key of a window with its values, the oldest first."""
        return self.window(windowDuration, slideDuration).groupByKey(numPartitions)

    @recorded
    def updateStateByKey(
        self: "DStream[tuple[K, V]]",
        updateFunc: Callable[[list[V], U | None], U | None],
        numPartitions: int | None = None,
        initialRDD: RDD[tuple[K, U]] | Iterable[tuple[K, U]] | None = None,
    ) -> "DStream[tuple[K, U]]":
        """Each key with `updateFunc(its new values, its last state)`. A state of None drops it.

        The function is called for every key in every batch. It needs a checkpoint folder.

        >>> pairs.updateStateByKey(lambda new, total: sum(new) + (total or 0))
        """
        initial = None if initialRDD is None else self._ssc._as_rdd(initialRDD)
        state = State(self._node, updateFunc, self._width(numPartitions), initial)
        return DStream(self._ssc, state)

    @recorded
    def cache(self) -> Self:
        return self.persist(StorageLevel.MEMORY_ONLY)

    @recorded
    def persist(self, storageLevel: StorageLevel) -> Self:
        """Persist each batch's RDD, for as long as a window or `remember` needs it."""
        self._node.level, self.is_cached = storageLevel, True
        return self

    @recorded
    def checkpoint(self, interval: float) -> Self:
        """Save the state of `updateStateByKey` this often, and not at every tenth batch.

        Any other stream has a short lineage already, and is only persisted.
        """
        ticks = self._ticks(interval, "The interval")
        if isinstance(self._node, State):
            self._node.ticks_between_saves = ticks
        self._node.will_be_reread()
        self.is_checkpointed = True
        return self

    @recorded
    def foreachRDD(self, func: Callable[..., object]) -> None:
        """Call `func(rdd)` or `func(time, rdd)` on the driver for each batch.

        After a restart, the batch that was running comes again with the same time and records.
        """
        self._output(self._with_tick(func, 1))

    @recorded
    def pprint(self, num: int = 10) -> None:
        """Print each batch's time and its first `num` records."""

        def show(time: datetime, rdd: RDD[T_co]) -> None:
            first = rdd.take(num + 1)
            shown = [*first[:num], "..."] if len(first) > num else first
            print(_RULE, f"Time: {time}", _RULE, *shown, "", sep="\n", flush=True)

        self.foreachRDD(show)

    @recorded
    def saveAsTextFiles(self, prefix: PathLike, suffix: str | None = None) -> None:
        """Save each batch, exactly once, in the folder `prefix-MILLISECONDS[.suffix]`."""
        start, ending = showable(prefix), "" if suffix is None else f".{suffix}"

        def save(tick: int, rdd: RDD[T_co]) -> None:
            try:
                rdd.saveAsTextFile(f"{start}-{self._run.clock.time_of(tick)}{ending}")
            except PathExists:
                if tick != self._run.repeated:
                    raise

        self._output(save)

    def slice(self, begin: datetime | float, end: datetime | float) -> list[RDD[T_co]]:
        """The RDDs of the batches from `begin` to `end`, which `remember` must have kept."""
        run = self._run
        return run.slice(self._node, run.clock.tick_at(begin), run.clock.tick_at(end))

    @property
    def _run(self) -> Run:
        if self._ssc._run is None:
            raise PySparkRuntimeError("The StreamingContext has not been started.")
        return self._ssc._run

    def _each(self, method: Callable[..., RDD[Any]], *args: object) -> "DStream[Any]":
        return combined([self], lambda _, rdd: method(rdd, *args))

    def _by_key(
        self, method: Callable[..., RDD[Any]], other: "DStream[Any]", partitions: int | None
    ) -> "DStream[Any]":
        width = self._width(partitions)
        return combined([self, other], lambda _, own, others: method(own, others, width))

    def _ones(self) -> "DStream[Any]":
        return self._each(RDD._paired_with, 1)

    def _under_one_key(self) -> "DStream[tuple[int, T_co]]":
        return self.map(lambda record: (0, record))

    def _output(self, act: Callable[[int, RDD[Any]], object]) -> None:
        self._ssc._graph.outputs.append(Output(self._node, act, call_site()))

    def _width(self, partitions: int | None) -> int:
        return checked_partitions(self._sc.defaultParallelism if partitions is None else partitions)

    def _ticks(self, seconds: float, name: str) -> int:
        return ticks_in(seconds, self._ssc._interval, self._node.slide, name)

    def _span(self, length: float, slide: float | None) -> tuple[int, int]:
        ticks = self._ticks(length, "windowDuration")
        return ticks, self._ticks(slide, "slideDuration") if slide else self._node.slide

    def _with_tick(self, func: Callable[..., U], rdds: int) -> Callable[..., U]:
        """`func` as a function of a tick and RDDs. It is given the time if it has room for it."""
        if _positional_parameters(func) > rdds:
            return lambda tick, *batch: func(self._run.clock.datetime_of(tick), *batch)
        return lambda _, *batch: func(*batch)


def combined(streams: Sequence[DStream[Any]], function: Callable[..., Any]) -> DStream[Any]:
    """The stream of `function(tick, *the streams' RDDs)`."""
    if not streams:
        raise PySparkValueError("At least one DStream is needed.")
    for stream in streams:
        if not isinstance(stream, DStream):
            raise PySparkTypeError(f"Expected a DStream, but got a {type(stream).__name__}.")
        if stream._ssc is not streams[0]._ssc:
            raise PySparkValueError("These DStreams belong to different StreamingContexts.")
        if stream._node.slide != streams[0]._node.slide:
            raise PySparkValueError("DStreams must have the same slide duration to be combined.")
    return DStream(streams[0]._ssc, Transformed([stream._node for stream in streams], function))


def _counted(rdd: RDD[Any]) -> RDD[int]:
    return rdd.context.parallelize([rdd.count()] if rdd.getNumPartitions() else [], 1)


def _positional_parameters(func: Callable[..., object]) -> int:
    try:
        parameters = inspect.signature(func).parameters.values()
    except ValueError:  # Some built-in functions do not tell.
        return 0
    return sum(one.kind <= one.POSITIONAL_OR_KEYWORD for one in parameters)
