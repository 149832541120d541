"""`StreamingContext`: making streams, starting and stopping them, and restarting them."""

import atexit
import logging
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

from rayrdd.core.conf import SparkConf
from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.core.sources import storage_errors
from rayrdd.core.storagelevel import StorageLevel
from rayrdd.engine.settings import boolean, setting
from rayrdd.engine.tracebacks import summary
from rayrdd.errors import (
    IllegalArgumentException,
    PySparkRuntimeError,
    PySparkValueError,
    StreamingQueryException,
)
from rayrdd.streaming.checkpoint import PYTHON, Checkpoint, refusal
from rayrdd.streaming.clock import Clock, millis
from rayrdd.streaming.dstream import DStream, combined
from rayrdd.streaming.graph import Graph
from rayrdd.streaming.inputs import Folder, Queue
from rayrdd.streaming.listener import Listeners, StreamingListener
from rayrdd.streaming.nodes import State
from rayrdd.streaming.program import Program, recorded
from rayrdd.streaming.run import Run
from rayrdd.streaming.sockets import Socket
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.marks import NO_JVM
from rayrdd_storage.paths import PathLike, resolve
from rayrdd_storage.text import Decoding

T = TypeVar("T")

_REBUILD = "With rebuild=True, getOrCreate takes the code from setupFunc and keeps the data."

_log = logging.getLogger(__name__)


class StreamingContext:
    """Cuts streams into a batch every `batchDuration` seconds. One can run at a time.

    >>> ssc = StreamingContext(sc, 1)
    >>> ssc.socketTextStream("localhost", 9999).flatMap(str.split).countByValue().pprint()
    >>> ssc.start()
    >>> ssc.awaitTermination()
    """

    _latest: ClassVar["StreamingContext | None"] = None
    _lock: ClassVar[threading.RLock] = threading.RLock()

    def __init__(
        self, sparkContext: SparkContext, batchDuration: float | None = None, jssc: None = None
    ) -> None:
        if jssc:
            raise unsupported("a JavaStreamingContext")
        if batchDuration is None or millis(batchDuration) < 1:
            raise PySparkValueError(f"batchDuration is 0.001 seconds or more, not {batchDuration}.")
        self._sc = sparkContext
        self._interval = millis(batchDuration)
        self._graph = Graph()
        self._program = Program(self)
        self._listeners = Listeners()
        self._folder: str | None = None
        self._restored: Checkpoint | None = None
        #: Whether a restart will take the functions from the checkpoint.
        self._must_pickle = False
        self._run: Run | None = None
        self._is_stopped = False

    @classmethod
    def getOrCreate(
        cls,
        checkpointPath: PathLike,
        setupFunc: Callable[[], "StreamingContext"],
        *,
        rebuild: bool = False,
    ) -> "StreamingContext":
        """The stream that the checkpoint holds, where it left off; or else `setupFunc`'s.

        With `rebuild`, `setupFunc` is always called, and only data comes from the checkpoint. So
        the code, and Python's version, may change from run to run.
        """
        with storage_errors():
            found = Checkpoint.find(resolve(checkpointPath))
        context = cls._replayed(found) if found and not rebuild else setupFunc()
        if not isinstance(context, StreamingContext):
            raise PySparkValueError(f"setupFunc must return a StreamingContext, not {context!r}.")
        context.checkpoint(checkpointPath)
        context._restored, context._must_pickle = found, not rebuild
        return context

    @classmethod
    def getActive(cls) -> "StreamingContext | None":
        """The context that has been started and has not ended, if there is one."""
        latest = StreamingContext._latest
        is_running = latest and latest._run and not latest._run.ended.is_set()
        return latest if is_running and latest and not latest._is_stopped else None

    @classmethod
    def getActiveOrCreate(
        cls, checkpointPath: PathLike | None, setupFunc: Callable[[], "StreamingContext"]
    ) -> "StreamingContext":
        """The active context, or else `getOrCreate`, or with no path `setupFunc()`."""
        if active := cls.getActive():
            return active
        return setupFunc() if checkpointPath is None else cls.getOrCreate(checkpointPath, setupFunc)

    @property
    def sparkContext(self) -> SparkContext:
        return self._sc

    def checkpoint(self, directory: PathLike) -> None:
        """Keep received data, state and progress in a folder that all nodes can reach."""
        if self._run:
            raise PySparkRuntimeError("The checkpoint's folder must be set before start.")
        with storage_errors():
            self._folder = resolve(directory)
        if self._sc.getCheckpointDir() is None:
            self._sc.setCheckpointDir(self._folder)

    @recorded
    def remember(self, duration: float) -> None:
        """Keep each batch's RDDs for this many seconds, for `DStream.slice` or your own use."""
        self._graph.remembered = -(-millis(duration) // self._interval) + 1

    def addStreamingListener(self, streamingListener: StreamingListener) -> None:
        self._listeners.append(streamingListener)

    @recorded
    def socketTextStream(
        self,
        hostname: str,
        port: int,
        storageLevel: StorageLevel | None = None,
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
    ) -> DStream[str]:
        """The lines that a TCP server sends. A lost connection is made again.

        Whatever `storageLevel` says, they are kept where no worker's death can take them.
        """
        return DStream(self, Socket(self._sc, hostname, int(port), Decoding(encoding, errors)))

    @recorded
    def textFileStream(
        self, directory: PathLike, *, encoding: str = "utf-8", errors: str = "strict"
    ) -> DStream[str]:
        """The lines of the files that are moved into a folder after the stream's first start."""
        read = partial(self._sc.textFile, encoding=encoding, errors=errors)
        return self._files(directory, read)

    @recorded
    def binaryRecordsStream(self, directory: PathLike, recordLength: int) -> DStream[bytes]:
        """As `textFileStream`, for files of records that have `recordLength` bytes each."""
        return self._files(directory, partial(self._sc.binaryRecords, recordLength=recordLength))

    @recorded
    def queueStream(
        self,
        rdds: Iterable[RDD[T] | Iterable[T]],
        oneAtATime: bool = True,
        default: RDD[T] | Iterable[T] | None = None,
    ) -> DStream[T]:
        """The RDDs or lists that `rdds` has now, one in each batch; and after them, `default`."""
        batches = list(map(self._as_rdd, rdds))
        if batches and not oneAtATime:
            batches = [self._sc.union(batches)]
        rest = self._sc.parallelize([], 1) if default is None else self._as_rdd(default)
        return DStream(self, Queue(self._sc, batches, rest))

    @recorded
    def transform(
        self, dstreams: Sequence[DStream[Any]], transformFunc: Callable[..., RDD[T]]
    ) -> DStream[T]:
        """What `transformFunc` makes of the list of the streams' RDDs, in each batch."""
        return combined(dstreams, lambda _, *rdds: transformFunc(list(rdds)))

    @recorded
    def union(self, *dstreams: DStream[T]) -> DStream[T]:
        """The records of all the streams."""
        return self.transform(dstreams, self._sc.union)

    def start(self) -> None:
        """Begin to receive, and to run batches on another thread."""
        with self._lock:
            if self._is_stopped:
                raise PySparkRuntimeError("This StreamingContext has been stopped. Make a new one.")
            if self._run:
                return
            if self.getActive():
                raise PySparkRuntimeError("Only one StreamingContext can run at a time.")
            self._check_graph()
            checkpoint, conf = self._restored, self._sc.getConf()
            clock = checkpoint.clock if checkpoint else Clock.starting_now(self._interval)
            if self._folder and not checkpoint:
                checkpoint = Checkpoint.new(self._folder, clock, self._graph.shape(), conf)
            program = self._pickled() if checkpoint else None
            self._run = Run(self._sc, self._graph, clock, self._listeners)
            self._program.is_sealed, StreamingContext._latest = True, self
            try:
                self._run.start(
                    checkpoint,
                    self._restored is not None,
                    lambda: checkpoint.publish(program, conf) if checkpoint else None,
                )
            except BaseException:
                self._run, self._is_stopped = None, True
                raise

    def awaitTermination(self, timeout: float | None = None) -> None:
        """Wait until the stream has ended, and raise the error that ended it, if one did."""
        self.awaitTerminationOrTimeout(timeout)

    def awaitTerminationOrTimeout(self, timeout: float | None) -> bool:
        """As `awaitTermination`. False if the stream still runs after `timeout` seconds."""
        if self._run is None:
            if self._is_stopped:
                return True
            raise PySparkRuntimeError("This StreamingContext has not been started.")
        if not self._run.ended.wait(timeout):
            return False
        if failure := self._run.failure:
            raise StreamingQueryException(
                f"{self._run.batch_name()} failed: {summary(failure)}"
            ) from failure
        return True

    def stop(self, stopSparkContext: bool = True, stopGraceFully: bool = False) -> None:
        """End the stream: at once, or gracefully when all that was received has been processed."""
        if self._run:
            self._run.stop(gracefully=stopGraceFully, context_too=stopSparkContext)
        elif stopSparkContext:
            self._sc.stop()
        self._is_stopped = self._program.is_sealed = True
        with self._lock:
            if StreamingContext._latest is self:
                StreamingContext._latest = None

    _jssc = _jvm = NO_JVM

    @classmethod
    def _replayed(cls, checkpoint: Checkpoint) -> "StreamingContext":
        manifest = checkpoint.manifest
        refuse = partial(refusal, checkpoint.folder)
        if manifest.python != PYTHON:
            raise refuse(f"its functions are Python {manifest.python}'s. {_REBUILD}")
        if (program := checkpoint.program()) is None:
            raise refuse(f"its functions could not be pickled. {_REBUILD}")
        active = SparkContext._active_spark_context
        conf = active.getConf() if active else SparkConf()
        for key, value in manifest.settings.items():
            if value is not None:
                conf.setIfMissing(key, value)
            elif not conf.contains(key):
                raise refuse(f"{key} is secret and was not stored. Give it by --conf. {_REBUILD}")
        context = cls(SparkContext.getOrCreate(conf), manifest.interval / 1000)
        try:
            context._program.replay(program)
        except Exception as error:
            raise refuse(f"its functions do not load ({summary(error)}). {_REBUILD}") from error
        return context

    def _check_graph(self) -> None:
        if not self._graph.outputs:
            raise IllegalArgumentException("No stream has an output, such as pprint or foreachRDD.")
        if not self._folder and any(isinstance(node, State) for node in self._graph.used()):
            raise IllegalArgumentException(
                "updateStateByKey needs a folder to save to: call StreamingContext.checkpoint."
            )
        if restored := self._restored:
            theirs = f"batches of {restored.manifest.interval} ms and {restored.manifest.shape}"
            ours = f"batches of {self._interval} ms and {self._graph.shape()}"
            if theirs != ours:
                raise refusal(restored.folder, f"it is of a stream with {theirs}, not {ours}.")

    def _pickled(self) -> bytes | None:
        try:
            return self._program.dumps()
        except Exception as error:
            if self._must_pickle:
                raise PySparkRuntimeError(
                    f"The stream's functions cannot be stored: {summary(error)}\n{_REBUILD}"
                ) from error
            _log.info("The checkpoint will hold data but no functions: %s", summary(error))
            return None

    def _files(self, directory: PathLike, read: Callable[[str], RDD[T]]) -> DStream[T]:
        with storage_errors():
            return DStream(self, Folder(self._sc, os.fspath(directory), read))

    def _as_rdd(self, records: RDD[T] | Iterable[T]) -> RDD[T]:
        return records if isinstance(records, RDD) else self._sc.parallelize(records)


@atexit.register
def _stop_at_exit(owner: int = os.getpid()) -> None:
    if os.getpid() == owner and (active := StreamingContext.getActive()):
        conf = dict(active.sparkContext.getConf().getAll())
        gracefully = setting(conf, "spark.streaming.stopGracefullyOnShutdown", boolean, False)
        active.stop(stopSparkContext=False, stopGraceFully=gracefully)
