"""`DeltaTable`: changing the rows of a table, and looking after its versions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

from rayrdd.errors import AnalysisException, PySparkTypeError, PySparkValueError
from rayrdd.sql import functions
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.session import SparkSession
from rayrdd.sql.stores.delta import changing, places, scanning, snapshot, versions
from rayrdd.sql.warehouse.delta_tables import is_delta
from rayrdd.sql.warehouse.names import name_parts
from rayrdd_dataframe import types as T
from rayrdd_dataframe.commands import Case
from rayrdd_dataframe.marks import SqlExpression, Unsupported
from rayrdd_storage.paths import PathLike

# Programs that begin with `from delta.tables import *` count on its imports too.
__all__ = ["Column", "DataFrame", "DeltaMergeBuilder", "DeltaTable", "SparkSession", "functions"]

Expression = SqlExpression | Column
Assignments = Mapping[str, Expression]

_CREATE = "Use CREATE TABLE ... USING delta, or write a DataFrame."
_COPY = "Read the version that you want with versionAsOf, and write it."
_MAINTAIN = "The package deltalake can do this to the same table."


class DeltaTable:
    """A Delta table. Conditions and values are Columns, or Spark SQL as text."""

    def __init__(self, frame: DataFrame, path: str) -> None:
        self._frame = frame
        self._path = path
        self._session = frame.sparkSession

    @classmethod
    def forPath(
        cls, sparkSession: SparkSession, path: PathLike, hadoopConf: Mapping[str, str] | None = None
    ) -> Self:
        """The table in this folder."""
        place = places.location(path)
        return cls(scanning.table(sparkSession, place, None), place)

    @classmethod
    def forName(cls, sparkSession: SparkSession, tableOrViewName: str) -> Self:
        """The table of this name in the catalog, or one that is named as delta.`/path`."""
        if not is_delta(entry := sparkSession._names.entry(name_parts(tableOrViewName))):
            raise AnalysisException(
                f"{entry.name} is not a Delta table.", "DELTA_MISSING_DELTA_TABLE"
            )
        return cls(sparkSession.table(tableOrViewName), entry.location)

    @classmethod
    def isDeltaTable(cls, sparkSession: SparkSession, identifier: PathLike) -> bool:
        """Whether this folder holds a Delta table."""
        return snapshot.is_table(places.location(identifier))

    def toDF(self) -> DataFrame:
        """The rows, as they are when a query runs."""
        return self._frame

    def alias(self, aliasName: str) -> Self:
        """The table under a name that conditions and values can use."""
        return type(self)(self._frame.alias(aliasName), self._path)

    def delete(self, condition: Expression | None = None) -> None:
        """Delete the rows that meet the condition, or all."""
        changing.change(self._frame, self._path, _condition(condition), None)

    def update(self, condition: Expression | None = None, set: Assignments | None = None) -> None:
        """Set columns, or fields of structs, in the rows that meet the condition."""
        changing.change(self._frame, self._path, _condition(condition), _assignments(set))

    def merge(self, source: DataFrame, condition: Expression) -> "DeltaMergeBuilder":
        """Begin a merge of the source's rows, which `condition` pairs with the table's."""
        if not isinstance(source, DataFrame):
            raise PySparkTypeError(
                f"A merge's source is a DataFrame, not a {type(source).__name__}."
            )
        return DeltaMergeBuilder(self, source, _column(condition))

    def history(self, limit: int | None = None) -> DataFrame:
        """A row for each commit, from the newest."""
        return versions.history(self._session, self._path, limit)

    def detail(self) -> DataFrame:
        """One row that describes the table."""
        return versions.detail(self._session, self._path)

    def vacuum(self, retentionHours: float | None = None) -> DataFrame:
        """Delete the files that no version of the last `retentionHours` (or week) needs."""
        versions.vacuum(self._session, self._path, retentionHours)
        return self._session.emptyDataFrame(T.StructType([]))

    addFeatureSupport = Unsupported(_MAINTAIN)
    clone = Unsupported(_COPY)
    cloneAtTimestamp = Unsupported(_COPY)
    cloneAtVersion = Unsupported(_COPY)
    convertToDelta = Unsupported(_MAINTAIN)
    create = Unsupported(_CREATE)
    createIfNotExists = Unsupported(_CREATE)
    createOrReplace = Unsupported(_CREATE)
    dropFeatureSupport = Unsupported("Copy the rows to a new table.")
    generate = Unsupported(_MAINTAIN)
    optimize = Unsupported(_MAINTAIN)
    replace = Unsupported(_CREATE)
    restoreToTimestamp = Unsupported(_MAINTAIN)
    restoreToVersion = Unsupported(_MAINTAIN)
    upgradeTableProtocol = Unsupported("A write raises the protocol as far as its columns need.")


@dataclass(frozen=True, eq=False)
class DeltaMergeBuilder:
    """The clauses of a merge. To each row, the first one whose condition holds applies."""

    _table: DeltaTable
    _source: DataFrame
    _on: Column
    _whens: tuple[changing.When, ...] = ()
    _evolves: bool = False

    def whenMatchedUpdate(
        self, condition: Expression | None = None, set: Assignments | None = None
    ) -> Self:
        """Set some columns of a row that has a partner in the source."""
        return self._when("matched", condition, _assignments(set))

    def whenMatchedUpdateAll(self, condition: Expression | None = None) -> Self:
        """Set every column from the source's column of that name."""
        return self._when("matched", condition, "*")

    def whenMatchedDelete(self, condition: Expression | None = None) -> Self:
        """Delete a row that has a partner in the source."""
        return self._when("matched", condition, None)

    def whenNotMatchedInsert(
        self, condition: Expression | None = None, values: Assignments | None = None
    ) -> Self:
        """Insert a row for one of the source's that has no partner. Other columns are null."""
        return self._when("not matched", condition, _assignments(values))

    def whenNotMatchedInsertAll(self, condition: Expression | None = None) -> Self:
        """Insert a row of the source that has no partner, matching columns by name."""
        return self._when("not matched", condition, "*")

    def whenNotMatchedBySourceUpdate(
        self, condition: Expression | None = None, set: Assignments | None = None
    ) -> Self:
        """Set some columns of a row that has no partner in the source."""
        return self._when("not matched by source", condition, _assignments(set))

    def whenNotMatchedBySourceDelete(self, condition: Expression | None = None) -> Self:
        """Delete a row that has no partner in the source."""
        return self._when("not matched by source", condition, None)

    def withSchemaEvolution(self) -> Self:
        """Add the source's new columns to the table."""
        return replace(self, _evolves=True)

    def execute(self) -> DataFrame:
        """Run the merge as one commit, and give the numbers of rows that it affected."""
        table = self._table
        return changing.merge(
            table._frame, table._path, self._source, self._on, self._whens, self._evolves
        )

    def _when(
        self,
        case: Case,
        condition: Expression | None,
        values: Mapping[str, Column] | Literal["*"] | None,
    ) -> Self:
        when = changing.When(case, _condition(condition), values)
        return replace(self, _whens=(*self._whens, when))


def _column(given: Expression) -> Column:
    if not isinstance(given, str | Column):
        raise PySparkTypeError(
            f"A Column or SQL text is needed, not {given!r}.", "NOT_EXPECTED_TYPE"
        )
    return functions.expr(given) if isinstance(given, str) else given


def _condition(given: Expression | None) -> Column | None:
    return None if given is None else _column(given)


def _assignments(given: Assignments | None) -> dict[str, Column]:
    if not isinstance(given, Mapping):
        raise PySparkValueError("Give a dict from the names of columns to their new values.")
    return {name: _column(value) for name, value in given.items()}
