"""`SparkContext`: the application, from its start to its stop."""

import atexit
import getpass
import os
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, ClassVar, NoReturn, Self, TypeVar

from rayrdd.core import properties
from rayrdd.core.accumulators import (
    Accumulator,
    AccumulatorParam,
    AddingAccumulatorParam,
    apply_updates,
)
from rayrdd.core.broadcast import Broadcast
from rayrdd.core.conf import SparkConf, system_properties
from rayrdd.core.files import AddedFiles
from rayrdd.core.hadoop_inputs import HadoopInputs
from rayrdd.core.jobcontrol import JobControl
from rayrdd.core.rdd import RDD
from rayrdd.core.sources import storage_errors
from rayrdd.engine.application import Application
from rayrdd.engine.connection import default_master
from rayrdd.engine.job import Job
from rayrdd.engine.lineage import Dataset, Recipe, ancestry
from rayrdd.engine.settings import Settings, positive, setting
from rayrdd.engine.shipping import Use
from rayrdd.engine.task import current_task
from rayrdd.engine.tracebacks import call_site
from rayrdd.errors import (
    IllegalArgumentException,
    PySparkRuntimeError,
    PySparkTypeError,
    PySparkValueError,
)
from rayrdd.ui import logs
from rayrdd.ui.monitor import Monitor
from rayrdd.ui.tracker import StatusTracker
from rayrdd.version import SPARK_VERSION
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.marks import NO_JVM, Unsupported
from rayrdd_storage import access, upkeep
from rayrdd_storage.paths import PathLike, as_uri, resolve

T = TypeVar("T")
U = TypeVar("U")

_EXECUTOR_ENV = "spark.executorEnv."
# Settings that would change what is read or written, each with the values that do not.
_UNSUPPORTED_SETTINGS = {
    "spark.hadoop.textinputformat.record.delimiter": (),
    "spark.hadoop.mapred.output.compress": ("false",),
    "spark.hadoop.mapreduce.output.fileoutputformat.compress": ("false",),
    "spark.hadoop.fs.defaultFS": ("file:///", "file:/"),
    "spark.python.profile": ("false",),
}


class SparkContext(HadoopInputs, JobControl):
    """The connection to Ray, and the maker of RDDs. One can be active at a time.

    `master` is `local[*]` by default, or `auto` where `RAY_ADDRESS` is set. Records are always
    pickled, whatever `serializer` says.
    """

    _active_spark_context: ClassVar["SparkContext | None"] = None
    _lock: ClassVar[threading.RLock] = threading.RLock()

    def __init__(
        self,
        master: str | None = None,
        appName: str | None = None,
        sparkHome: str | None = None,
        pyFiles: Sequence[str] | None = None,
        environment: Mapping[str, Any] | None = None,
        batchSize: int = 0,
        serializer: object = None,
        conf: SparkConf | None = None,
        gateway: None = None,
        jsc: None = None,
        profiler_cls: object = None,
        udf_profiler_cls: object = None,
        memory_profiler_cls: object = None,
    ) -> None:
        if current_task():
            raise _driver_only()
        if gateway or jsc:
            raise unsupported("a JVM gateway or JavaSparkContext")
        self._conf = SparkConf().setAll(conf.getAll() if conf else ())
        given = {"spark.master": master, "spark.app.name": appName, "spark.home": sparkHome}
        self._conf.setAll((key, value) for key, value in given.items() if value)
        self._conf.setExecutorEnv(pairs=(environment or {}).items())
        self._conf.setIfMissing("spark.master", default_master())
        self._conf.setIfMissing("spark.app.name", os.path.basename(sys.argv[0]) or "rayrdd")
        self._batch_size = batchSize
        self._created_at = call_site().partition(" at ")[2]
        self._checkpoint_dir: str | None = None
        self._first_use: dict[Dataset, Callable[[], None] | None] = {}
        self._first_use_lock = threading.RLock()
        self._lineage_lock = threading.RLock()
        self._is_stopped = False
        with self._lock:
            self._start(pyFiles or ())

    def _start(self, py_files: Sequence[str]) -> None:
        if active := SparkContext._active_spark_context:
            raise PySparkValueError(
                f"Cannot run multiple SparkContexts at once: {active!r} was created at "
                f"{active._created_at}. Stop it, or use SparkContext.getOrCreate()."
            )
        conf = dict(self._conf.getAll())
        for key, harmless in _UNSUPPORTED_SETTINGS.items():
            if key in conf and conf[key].lower() not in harmless:
                raise unsupported(f"the setting {key}")
        self.master = conf["spark.master"]
        self.appName = conf["spark.app.name"]
        self.pythonVer = "{}.{}".format(*sys.version_info)
        self.sparkHome = conf.get("spark.home")
        self.startTime = time.time_ns() // 10**6
        self.environment = {
            key.removeprefix(_EXECUTOR_ENV): value
            for key, value in conf.items()
            if key.startswith(_EXECUTOR_ENV)
        }
        self._parallelism = setting(conf, "spark.default.parallelism", positive, None)
        self.setLogLevel(conf.get("spark.log.level", "WARN"))
        settings = Settings.parse(conf)
        access.start(conf.items())
        self._monitor = Monitor(conf)
        self._application = Application(
            self.master, settings, self.environment, apply_updates, self._monitor.notify
        )
        self._files = AddedFiles(self._application)
        self._conf.set("spark.app.id", self.applicationId)
        properties.reset()
        SparkContext._active_spark_context = self
        try:
            self._monitor.start(self._application)
            for path in chain(py_files, _listed(conf, "spark.submit.pyFiles")):
                self.addPyFile(path)
            for path in _listed(conf, "spark.files"):
                self.addFile(path, recursive=True)
            for path in _listed(conf, "spark.archives"):
                self.addArchive(path)
        except BaseException:
            self.stop()
            raise

    @classmethod
    def getOrCreate(cls, conf: SparkConf | None = None) -> "SparkContext":
        """The active context, or else a new one with `conf`."""
        with cls._lock:
            return SparkContext._active_spark_context or cls(conf=conf)

    def stop(self) -> None:
        """Cancel the running jobs, and free everything that this application holds."""
        with self._lock:
            if not self._is_stopped:
                self._is_stopped = True
                SparkContext._active_spark_context = None
                self._first_use.clear()
                self._files.close()
                self._monitor.stop()
                self._application.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<SparkContext master={self.master} appName={self.appName}>"

    def _repr_html_(self) -> str:
        return self._monitor.as_html("SparkContext")

    def __reduce__(self) -> NoReturn:
        raise _driver_only()

    @property
    def version(self) -> str:
        """The version of Spark whose API this is."""
        return SPARK_VERSION

    @property
    def applicationId(self) -> str:
        return self._application.id

    @property
    def defaultParallelism(self) -> int:
        """`spark.default.parallelism`, or else the number of cores."""
        engine = self._engine
        return self._parallelism or max(engine.slots, 1 if engine.is_local else 2)

    @property
    def uiWebUrl(self) -> str | None:
        """The address of the job page, unless `spark.ui.enabled` is false."""
        return self._monitor.url

    @property
    def resources(self) -> dict[str, Any]:
        """Empty: the driver is given no accelerators."""
        return {}

    def sparkUser(self) -> str:
        return os.environ.get("SPARK_USER") or getpass.getuser()

    def getConf(self) -> SparkConf:
        """A copy of the settings."""
        return SparkConf(loadDefaults=False).setAll(self._conf.getAll())

    @classmethod
    def setSystemProperty(cls, key: str, value: str) -> None:
        """Set a default for the contexts and `SparkConf`s that are made from now on."""
        system_properties[key] = value

    @classmethod
    def getSystemProperty(cls, key: str) -> str | None:
        return system_properties.get(key)

    def setLogLevel(self, logLevel: str) -> None:
        """Set the level of the `rayrdd` logger, by one of Spark's names."""
        logs.set_level(logLevel)

    def broadcast(self, value: T) -> Broadcast[T]:
        """A read-only copy of `value` that each worker fetches once."""
        self._check_running()
        return Broadcast._of(value)

    def accumulator(
        self, value: T, accum_param: AccumulatorParam[T] | None = None
    ) -> Accumulator[T]:
        """A total that tasks add to. Anything but a number needs an `accum_param`."""
        if accum_param is None:
            kind = next((kind for kind in (int, float, complex) if isinstance(value, kind)), None)
            if kind is None:
                raise PySparkTypeError(f"Accumulating a {type(value)} needs an AccumulatorParam.")
            accum_param = AddingAccumulatorParam[Any](kind())
        return Accumulator(value, accum_param)

    def addFile(self, path: PathLike, recursive: bool = False) -> None:
        """Copy a file, or with `recursive` a folder, to every node. `SparkFiles.get` finds it."""
        self._add(path, Use.FILE, recursive)

    def addPyFile(self, path: PathLike) -> None:
        """Make a module, a package's folder, or the contents of a zip importable everywhere."""
        is_zipped = os.fspath(path).lower().endswith((".zip", ".egg", ".whl", ".jar"))
        self._add(path, Use.IMPORTABLE if is_zipped else Use.FILE, recursive=True)

    def addArchive(self, path: PathLike) -> None:
        """Unpack a zip or tar on every node, into the folder that `SparkFiles.get` gives for it."""
        self._add(path, Use.ARCHIVE, recursive=False)

    @property
    def listFiles(self) -> list[str]:
        return self._files.uris(archives=False)

    @property
    def listArchives(self) -> list[str]:
        return self._files.uris(archives=True)

    def setCheckpointDir(self, dirName: PathLike) -> None:
        """Have checkpoints written in a new folder under this one, which all nodes must reach."""
        with storage_errors():
            self._checkpoint_dir = os.path.join(resolve(dirName), str(uuid.uuid4()))
            upkeep.make(self._checkpoint_dir)

    def getCheckpointDir(self) -> str | None:
        return self._checkpoint_dir and as_uri(self._checkpoint_dir)

    def runJob(
        self,
        rdd: RDD[T],
        partitionFunc: Callable[[Iterable[T]], Iterable[U]],
        partitions: Sequence[int] | None = None,
        allowLocal: bool = False,
    ) -> list[U]:
        """What `partitionFunc` makes of the chosen partitions, or of all of them."""
        for index in partitions or ():
            if not 0 <= index < rdd.getNumPartitions():
                raise IllegalArgumentException(f"{rdd!r} has no partition {index}.")
        return self._collect(rdd.mapPartitions(partitionFunc)._dataset, partitions)

    def statusTracker(self) -> StatusTracker:
        """The progress of jobs and stages, which any thread may ask for."""
        return StatusTracker(self._monitor)

    show_profiles = dump_profiles = Unsupported(
        "Profile the function by itself, with cProfile.", "Python profiles"
    )
    _jvm = _jsc = _gateway = NO_JVM

    @property
    def _engine(self) -> Application:
        if self._is_stopped or not self._application.is_connected:
            raise PySparkRuntimeError("This SparkContext, or its Ray, has been stopped.")
        return self._application

    def _rdd(self, recipe: Recipe) -> RDD[Any]:
        return RDD(self, recipe)

    def _add(self, path: PathLike, use: Use, recursive: bool) -> None:
        self._check_running()
        with storage_errors():
            self._files.add(path, use, recursive=recursive)

    def _collect(self, dataset: Dataset, partitions: Sequence[int] | None = None) -> list[Any]:
        with self._job(dataset) as job:
            parts = job.gather(range(dataset.num_partitions) if partitions is None else partitions)
        return list(chain.from_iterable(parts))

    def _job(self, dataset: Dataset) -> Job:
        if self._first_use:
            self._prepare_ancestors(dataset)
        return self._engine.job(dataset, properties.of_this_thread())

    def _before_first_use(self, dataset: Dataset, prepare: Callable[[], None]) -> None:
        """Call `prepare` before the first job that needs `dataset`, so that it is computed once."""
        self._first_use[dataset] = prepare

    def _prepare_ancestors(self, dataset: Dataset) -> None:
        with self._first_use_lock:
            for vertex in list(ancestry([dataset])):
                if isinstance(vertex, Dataset) and (prepare := self._first_use.get(vertex)):
                    # Left as None meanwhile: other threads must wait, and its own job must not.
                    self._first_use[vertex] = None
                    try:
                        prepare()
                    except BaseException:
                        self._first_use[vertex] = prepare
                        raise
                    self._first_use.pop(vertex, None)


def _listed(conf: Mapping[str, str], key: str) -> list[str]:
    return [path.strip() for path in conf.get(key, "").split(",") if path.strip()]


def _driver_only() -> PySparkRuntimeError:
    return PySparkRuntimeError(
        "A SparkContext can be used only on the driver, not in a function that runs on the workers",
        "CONTEXT_ONLY_VALID_ON_DRIVER",
    )


@atexit.register
def _stop_at_exit(owner: int = os.getpid()) -> None:
    if SparkContext._active_spark_context and os.getpid() == owner:
        SparkContext._active_spark_context.stop()
