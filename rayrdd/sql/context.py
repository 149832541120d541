"""The entry points from before Spark 2. They forward to a session."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from rayrdd.core.context import SparkContext
from rayrdd.sql.session import SparkSession, session_of
from rayrdd_dataframe.marks import NewFunctionName, SqlStatement

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.readwriter import DataFrameReader
    from rayrdd.sql.udf import UDFRegistration
    from rayrdd.sql.udtf import UDTFRegistration


class SQLContext:
    """A session under its former name. Prefer `SparkSession`."""

    def __init__(
        self, sparkContext: SparkContext, sparkSession: SparkSession | None = None
    ) -> None:
        self.sparkSession: SparkSession = sparkSession or session_of(sparkContext)
        self._sc = sparkContext

    @classmethod
    def getOrCreate(cls, sc: SparkContext) -> Self:
        return cls(sc)

    def newSession(self) -> Self:
        return type(self)(self._sc, self.sparkSession.newSession())

    def setConf(self, key: str, value: object) -> None:
        self.sparkSession.conf.set(key, value)

    def getConf(self, key: str, *default: str | None) -> str | None:
        return self.sparkSession.conf.get(key, *default)

    def createDataFrame(self, *args: Any, **kwargs: Any) -> "DataFrame":
        return self.sparkSession.createDataFrame(*args, **kwargs)

    def range(self, *args: Any, **kwargs: Any) -> "DataFrame":
        return self.sparkSession.range(*args, **kwargs)

    def sql(self, sqlQuery: SqlStatement) -> "DataFrame":
        return self.sparkSession.sql(sqlQuery)

    def table(self, tableName: str) -> "DataFrame":
        return self.sparkSession.table(tableName)

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [table.name for table in self.sparkSession.catalog.listTables(dbName)]

    def registerDataFrameAsTable(self, df: "DataFrame", tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def dropTempTable(self, tableName: str) -> None:
        self.sparkSession.catalog.dropTempView(tableName)

    def cacheTable(self, tableName: str) -> None:
        self.sparkSession.catalog.cacheTable(tableName)

    def uncacheTable(self, tableName: str) -> None:
        self.sparkSession.catalog.uncacheTable(tableName)

    def clearCache(self) -> None:
        self.sparkSession.catalog.clearCache()

    def registerFunction(
        self, name: NewFunctionName, f: Callable[..., Any], returnType: Any = None
    ) -> Callable[..., Any]:
        return self.udf.register(name, f, returnType)

    @property
    def read(self) -> "DataFrameReader":
        return self.sparkSession.read

    @property
    def udf(self) -> "UDFRegistration":
        return self.sparkSession.udf

    @property
    def udtf(self) -> "UDTFRegistration":
        return self.sparkSession.udtf


class HiveContext(SQLContext):
    """The same as `SQLContext`, since every session has tables that last."""
