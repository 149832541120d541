"""`SparkSession`, where most programs start."""

import contextlib
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self

from rayrdd.core.conf import SparkConf
from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.errors import PySparkRuntimeError, PySparkValueError
from rayrdd.sql.conf import STATIC, WAREHOUSE, RuntimeConfig, SettingName, as_text
from rayrdd_dataframe.marks import NO_JVM, SqlStatement, Unsupported, UnsupportedAttribute
from rayrdd_dataframe.settings import DEFAULT_DATABASE, Settings, compiling
from rayrdd_storage import access
from rayrdd_storage.decoding import collector_paused

# The compiler, pyarrow and DuckDB are imported on first use: a program of RDDs starts here too.
if TYPE_CHECKING:
    from rayrdd.sql.catalog import Catalog
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.datasource import DataSourceRegistration
    from rayrdd.sql.execution import Choice, Executor
    from rayrdd.sql.readwriter import DataFrameReader
    from rayrdd.sql.stores import Store
    from rayrdd.sql.streaming import DataStreamReader, StreamingQueryManager
    from rayrdd.sql.tvf import TableValuedFunction
    from rayrdd.sql.udf import UDFRegistration
    from rayrdd.sql.udtf import UDTFRegistration
    from rayrdd.sql.warehouse.lookup import Lookup
    from rayrdd.sql.warehouse.names import Names
    from rayrdd_dataframe.analyzer.relation import Relation
    from rayrdd_dataframe.analyzer.resolver import Context
    from rayrdd_dataframe.approximate.nodes import Estimate
    from rayrdd_dataframe.functions.registry import Function
    from rayrdd_dataframe.sources import Source


class Builder:
    """Gathers settings for `getOrCreate`."""

    def __init__(self) -> None:
        self._options: dict[str, str] = {}

    def config(
        self,
        key: SettingName | None = None,
        value: object = None,
        conf: SparkConf | None = None,
        *,
        map: Mapping[str, object] | None = None,
    ) -> Self:
        """Set one option, or all those of a `SparkConf` or a mapping."""
        options = dict(conf.getAll()) if conf else {key: value} if key else map or {}
        self._options.update((name, as_text(one)) for name, one in options.items())
        return self

    def master(self, master: str) -> Self:
        return self.config("spark.master", master)

    def appName(self, name: str) -> Self:
        return self.config("spark.app.name", name)

    def enableHiveSupport(self) -> Self:
        return self.config("spark.sql.catalogImplementation", "hive")

    remote = Unsupported("Run the program where its data is, with rayrdd submit.", "Spark Connect")

    def getOrCreate(self) -> "SparkSession":
        """The active session with these options added, or else a new one."""
        with SparkContext._lock:
            session = SparkSession.getActiveSession()
            if session is None:
                conf = SparkConf().setAll(self._options.items())
                return SparkSession(SparkContext.getOrCreate(conf), options=self._options)
            for key, value in self._options.items():
                if key not in STATIC:
                    session.conf.set(key, value)
                elif key == WAREHOUSE and value != session._shared.warehouse:
                    warnings.warn(f"A session exists, so {key} stays as it is.", stacklevel=2)
            return session


@dataclass
class _Shared:
    """What the sessions of one context have in common."""

    #: The settings that the first one was made with.
    options: Mapping[str, str]
    warehouse: str
    working_folder: str = field(default_factory=os.getcwd)
    caches: dict[Any, Any] = field(default_factory=dict)
    global_views: dict[str, Any] = field(default_factory=dict)
    analyses: dict[Any, Any] = field(default_factory=dict)


class _NewBuilder:
    def __get__(self, *_: object) -> Builder:
        return Builder()


class SparkSession:
    """The maker of DataFrames, with its own settings and temporary views.

    >>> SparkSession.builder.appName("nightly").getOrCreate().sparkContext.range(4).sum()
    6
    """

    Builder = Builder
    builder = _NewBuilder()
    _active: ClassVar["SparkSession | None"] = None

    def __init__(
        self, sparkContext: SparkContext, *, options: Mapping[str, str] | None = None
    ) -> None:
        self.sparkContext = self._sc = sparkContext
        first = SparkSession._active = SparkSession.getActiveSession() or self
        values = {**dict(sparkContext.getConf().getAll()), **(options or {})}
        if first is self:
            self._shared: _Shared = _Shared(values, values.get(WAREHOUSE, STATIC[WAREHOUSE]))
        else:
            self._shared = first._shared
        self.conf = RuntimeConfig({**self._shared.options, **values}.items())
        if first is self:
            sparkContext._monitor.conf = partial(getattr, self.conf, "getAll")
        for key, value in (options or {}).items():
            access.configure(key, value)
        self._caches = self._shared.caches
        self._database = DEFAULT_DATABASE
        #: The temporary functions, by lower-case name.
        self._routines: dict[str, Function] = {}
        self._stores: dict[str, Store] = {}

    @classmethod
    def getActiveSession(cls) -> "SparkSession | None":
        """The first session of the running context, if there is one."""
        session = SparkSession._active
        return None if session is None or session.sparkContext._is_stopped else session

    @classmethod
    def active(cls) -> "SparkSession":
        """As `getActiveSession`, but it is an error for there to be none."""
        if session := cls.getActiveSession():
            return session
        raise PySparkRuntimeError("There is no active session.", "NO_ACTIVE_OR_DEFAULT_SESSION")

    @property
    def version(self) -> str:
        return self.sparkContext.version

    def newSession(self) -> "SparkSession":
        """A session on the same context, with settings of its own."""
        return SparkSession(self.sparkContext)

    def createDataFrame(
        self,
        data: Any,
        schema: Any = None,
        samplingRatio: float | None = None,
        verifySchema: bool = True,
    ) -> "DataFrame":
        """A DataFrame of a list, an RDD, a pandas frame, a NumPy array or an Arrow table.

        `schema` is a type, its DDL text, or a list of names; types left open are inferred.

        >>> spark.createDataFrame([("Oslo", 763)], "city string, rain int").collect()
        [Row(city='Oslo', rain=763)]
        """
        self._expect_queries()
        from rayrdd.sql.creation import source_of

        zone = self._settings.time_zone
        return self._from_source(
            source_of(self._sc, data, schema, samplingRatio, verifySchema, zone)
        )

    def emptyDataFrame(self, schema: Any) -> "DataFrame":
        """A DataFrame with these columns and no rows."""
        from rayrdd_dataframe.types import StructType

        return self.createDataFrame([], schema or StructType([]))

    def sharedDataFrame(self, name: str) -> "DataFrame":
        """A DataFrame that an application on this cluster left in its memory with `publish`."""
        from rayrdd.sql.sharing import open_shared

        return self._from_source(open_shared(self._sc, name))

    def range(
        self, start: int, end: int | None = None, step: int = 1, numPartitions: int | None = None
    ) -> "DataFrame":
        """The integers of Python's `range`, in a column called `id`."""
        self._expect_queries()
        from rayrdd_dataframe.builtin_sources import Range

        if not step:
            raise PySparkValueError("The step of a range cannot be zero.")
        ends = (0, int(start)) if end is None else (int(start), int(end))
        return self._from_source(
            Range(range(*ends, int(step)), numPartitions or self._sc.defaultParallelism)
        )

    def sql(
        self,
        sqlQuery: SqlStatement,
        args: Mapping[str, Any] | Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> "DataFrame":
        """Run one SQL statement. `args` fills `:name` or `?`, and `kwargs` fills `{name}`.

        >>> spark.sql("SELECT sum(id) FROM range(:n)", {"n": 4}).first()
        Row(sum(id)=6)
        """
        self._expect_queries()
        from rayrdd.sql.statements import run

        return run(self, sqlQuery, args, kwargs)

    def table(self, tableName: str) -> "DataFrame":
        """A table or a view."""
        self._expect_queries()
        from rayrdd.sql.warehouse.names import name_parts

        parts = name_parts(tableName)
        with self._looking_up() as lookup:
            return self._frame(lookup.table(parts).qualified(*lookup.qualifier(parts)))

    @property
    def read(self) -> "DataFrameReader":
        self._expect_queries()
        from rayrdd.sql.readwriter import DataFrameReader

        return DataFrameReader(self)

    @property
    def readStream(self) -> "DataStreamReader":
        from rayrdd.sql.streaming import DataStreamReader

        return DataStreamReader(self)

    @cached_property
    def streams(self) -> "StreamingQueryManager":
        """The streaming queries that this session is running."""
        from rayrdd.sql.streaming import StreamingQueryManager

        return StreamingQueryManager(self)

    @property
    def tvf(self) -> "TableValuedFunction":
        """Generators as tables, such as `spark.tvf.explode(column)`."""
        from rayrdd.sql.tvf import TableValuedFunction

        return TableValuedFunction(self)

    @property
    def udf(self) -> "UDFRegistration":
        """Where Python functions get a name for SQL."""
        from rayrdd.sql.udf import UDFRegistration

        return UDFRegistration(self)

    @property
    def udtf(self) -> "UDTFRegistration":
        """Where Python table functions get a name for SQL."""
        from rayrdd.sql.udtf import UDTFRegistration

        return UDTFRegistration(self)

    @property
    def dataSource(self) -> "DataSourceRegistration":
        """Where a `DataSource` of your own becomes a format."""
        from rayrdd.sql.datasource import DataSourceRegistration

        return DataSourceRegistration(self)

    @cached_property
    def catalog(self) -> "Catalog":
        from rayrdd.sql.catalog import Catalog

        return Catalog(self)

    @property
    def _settings(self) -> Settings:
        return replace(self.conf.compiler_settings(), database=self._database)

    @cached_property
    def _names(self) -> "Names":
        from rayrdd.sql.warehouse.names import Names

        return Names(self)

    @cached_property
    def _executor(self) -> "Executor":
        from rayrdd.sql.execution import Executor

        return Executor(self._sc, self.conf, self._caches, self._choose_sample)

    def _choose_sample(self, node: "Estimate") -> "Choice":
        from rayrdd.sql.samples.choosing import choose

        return choose(self, node)

    def _copy(self) -> "SparkSession":
        """A session that begins with this one's settings and names, and then goes its own way."""
        other = self.newSession()
        other.conf, other._database = RuntimeConfig(self.conf.getAll.items()), self._database
        other._routines, other._stores = dict(self._routines), dict(self._stores)
        other._names.variables.update(self._names.variables)
        other._names.views("").update(self._names.views(""))
        return other

    def _expect_queries(self) -> None:
        """Load the compiler, while the workers load the kernel."""
        self._sc._application.warm_up("rayrdd.sql.tasks")
        with collector_paused():
            import rayrdd.sql.dataframe  # noqa: F401

    @contextlib.contextmanager
    def _looking_up(self) -> Iterator["Lookup"]:
        from rayrdd.sql.warehouse.lookup import Lookup
        from rayrdd.sql.warehouse.names import Bindings

        with compiling(self._settings):
            yield Lookup(self._names, Bindings.current())

    @contextlib.contextmanager
    def _analyzing(self) -> Iterator["Context"]:
        with self._looking_up() as lookup:
            yield lookup.context

    def _from_source(self, source: "Source") -> "DataFrame":
        from rayrdd_dataframe.analyzer.relation import Relation

        return self._frame(Relation.of(source))

    def _frame(self, relation: "Relation") -> "DataFrame":
        from rayrdd.sql.dataframe import DataFrame

        return DataFrame(relation, self)

    def _repr_html_(self) -> str:
        return self._sc._monitor.as_html("SparkSession")

    def __reduce__(self) -> NoReturn:
        raise PySparkRuntimeError("A session or a DataFrame can be used only on the driver")

    def stop(self) -> None:
        for query in self.streams.active if "streams" in vars(self) else ():
            query.stop()
        for view in self._names.temporary_views() if "_names" in vars(self) else ():
            view.drop_samples()
        self._caches.clear()
        self.sparkContext.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    profile = UnsupportedAttribute("Profile the function by itself, with cProfile.")
    addArtifact = addArtifacts = Unsupported("Use sc.addPyFile or sc.addFile.", "artifacts")
    addTag = removeTag = getTags = clearTags = Unsupported("Use sc.addJobTag.", "a session's tags")
    interruptAll = interruptTag = interruptOperation = Unsupported(
        "Use sc.cancelAllJobs or sc.cancelJobsWithTag.", "interrupting a session"
    )
    _jvm = _jsc = _jsparkSession = _jconf = NO_JVM


def session_of(context: SparkContext) -> SparkSession:
    return SparkSession.getActiveSession() or SparkSession(context)


RDD._to_data_frame = lambda rdd, *options: session_of(rdd.ctx).createDataFrame(rdd, *options)
