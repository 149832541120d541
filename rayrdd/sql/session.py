"""`SparkSession`, where most programs start."""

from collections.abc import Mapping
from typing import ClassVar, NoReturn, Self

from rayrdd.core.conf import SparkConf
from rayrdd.core.context import SparkContext
from rayrdd.errors import PySparkRuntimeError
from rayrdd.sql.conf import RuntimeConfig, as_text
from rayrdd_dataframe.errors import unsupported

_DATAFRAME_API = (
    "catalog",
    "createDataFrame",
    "range",
    "read",
    "readStream",
    "sql",
    "table",
    "udf",
)


class Builder:
    """Gathers settings for `getOrCreate`."""

    def __init__(self) -> None:
        self._options: dict[str, str] = {}

    def config(
        self,
        key: str | None = None,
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

    def remote(self, url: str) -> NoReturn:
        """Not supported."""
        raise unsupported("Spark Connect (SparkSession.builder.remote)")

    def getOrCreate(self) -> "SparkSession":
        """The active session with these options added, or else a new one."""
        with SparkContext._lock:
            session = SparkSession.getActiveSession()
            if session is None:
                conf = SparkConf().setAll(self._options.items())
                session = SparkSession(SparkContext.getOrCreate(conf))
            for key, value in self._options.items():
                session.conf.set(key, value)
            return session


class _NewBuilder:
    def __get__(self, *_: object) -> Builder:
        return Builder()


class SparkSession:
    """A `SparkContext` and its settings.

    >>> SparkSession.builder.appName("nightly").getOrCreate().sparkContext.range(4).sum()
    6
    """

    Builder = Builder
    builder = _NewBuilder()
    _active: ClassVar["SparkSession | None"] = None

    def __init__(self, sparkContext: SparkContext) -> None:
        self.sparkContext = self._sc = sparkContext
        self.conf = RuntimeConfig(sparkContext.getConf().getAll())
        SparkSession._active = SparkSession.getActiveSession() or self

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

    def stop(self) -> None:
        self.sparkContext.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __getattr__(self, name: str) -> NoReturn:
        if name in _DATAFRAME_API:
            raise unsupported(f"DataFrames and SQL (SparkSession.{name})")
        raise AttributeError(f"'SparkSession' object has no attribute {name!r}")
