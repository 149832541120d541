"""Rounds of messages, written as column expressions."""

from typing import TYPE_CHECKING, Self

from rayrdd.core.storagelevel import StorageLevel
from rayrdd.errors import IllegalArgumentException
from rayrdd.graph import triplets
from rayrdd.graph.columns import DST, EDGE, ID, SRC, Expression, as_expression, named
from rayrdd.graph.keeping import Keeper, cut
from rayrdd.graph.programs.network import rounds
from rayrdd.graph.validation import check_edges, check_vertices, whole_number
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame

if TYPE_CHECKING:
    from rayrdd.graph.graphframe import GraphFrame

_MESSAGE, _ACTIVE = "_pregel_msg_", "_pregel_is_active"
# Null or true, because a stored table's nulls are counted by the job that stores it.
_HAS_MAIL, _GOES_ON = "_pregel_has_mail", "_pregel_goes_on"
_ROUNDS_PER_CUT = 8


class Pregel:
    """Describes an algorithm in which vertices send messages, and change by what they receive.

    >>> hops = (
    ...     graph.pregel.setEarlyStopping(True)
    ...     .withVertexColumn("hops", when(col("id") == 1, 0), coalesce("hops", Pregel.msg()))
    ...     .sendMsgToDst(when(Pregel.dst("hops").isNull(), Pregel.src("hops") + 1))
    ...     .aggMsgs(min(Pregel.msg()))
    ...     .run()
    ... )
    """

    def __init__(self, graph: "GraphFrame") -> None:
        self.graph = graph
        self._max_rounds = 10
        self._initial: dict[str, Column] = {}
        self._updates: dict[str, Column] = {}
        self._messages: list[triplets.Message] = []
        self._aggregate: Column | None = None
        self._starts_active = self._stays_active = F.lit(True)
        self._stops_when_silent = self._stops_when_inactive = self._skips_inactive = False

    @staticmethod
    def msg() -> Column:
        """A message in `aggMsgs`. In an update, their aggregate, or null if none came."""
        return F.col(_MESSAGE)

    @staticmethod
    def src(colName: str) -> Column:
        """In a message, a column of the vertex that the edge leaves."""
        return F.col(f"{SRC}.{colName}")

    @staticmethod
    def dst(colName: str) -> Column:
        """In a message, a column of the vertex that the edge enters."""
        return F.col(f"{DST}.{colName}")

    @staticmethod
    def edge(colName: str) -> Column:
        """In a message, a column of the edge."""
        return F.col(f"{EDGE}.{colName}")

    def withVertexColumn(
        self, colName: str, initialExpr: Expression, updateAfterAggMsgsExpr: Expression
    ) -> Self:
        """Add a column, with its first value and the one that it gets after each round."""
        taken = [*self.graph.vertices.columns, *self._initial, _MESSAGE, _ACTIVE]
        if colName.lower() in map(str.lower, taken):
            raise IllegalArgumentException(f"The vertices have a column {colName!r} already.")
        self._initial[colName] = as_expression(initialExpr)
        self._updates[colName] = as_expression(updateAfterAggMsgsExpr)
        return self

    def sendMsgToSrc(self, msgExpr: Expression) -> Self:
        """Add a message that each edge sends back to its source, unless it is null."""
        self._messages.append(triplets.Message(SRC, as_expression(msgExpr)))
        return self

    def sendMsgToDst(self, msgExpr: Expression) -> Self:
        """Add a message that each edge sends to its destination, unless it is null."""
        self._messages.append(triplets.Message(DST, as_expression(msgExpr)))
        return self

    def aggMsgs(self, aggExpr: Expression) -> Self:
        """The aggregate that makes one value of a vertex's messages."""
        self._aggregate = as_expression(aggExpr)
        return self

    def setMaxIter(self, value: int) -> Self:
        """The most rounds to run. The default is 10."""
        self._max_rounds = whole_number("maxIter", int(value), 1)
        return self

    def setEarlyStopping(self, value: bool) -> Self:
        """Stop, with no further update, at a round in which nothing is sent."""
        self._stops_when_silent = value
        return self

    def setInitialActiveVertexExpression(self, value: Expression) -> Self:
        """Which vertices are active at first. By default all are."""
        self._starts_active = as_expression(value)
        return self

    def setUpdateActiveVertexExpression(self, value: Expression) -> Self:
        """Which are active after a round, judged by `msg` and the values before the update."""
        self._stays_active = as_expression(value)
        return self

    def setStopIfAllNonActiveVertices(self, value: bool) -> Self:
        """Stop after a round that leaves no vertex active."""
        self._stops_when_inactive = value
        return self

    def setSkipMessagesFromNonActiveVertices(self, value: bool) -> Self:
        """Have an edge send only if its source is active, or a destination that messages read."""
        self._skips_inactive = value
        return self

    def setCheckpointInterval(self, value: int) -> Self:
        """Has no effect: lineage is always cut."""
        whole_number("The checkpoint interval", int(value), 0)
        return self

    def setUseLocalCheckpoints(self, value: bool) -> Self:
        """Has no effect: no checkpoint folder is used."""
        return self

    def setIntermediateStorageLevel(self, storage_level: StorageLevel) -> Self:
        """Has no effect: rounds are kept in memory, and on disk beyond that."""
        return self

    def required_src_columns(self, col_name: str, *col_names: str) -> Self:
        """Has no effect: only the columns that the messages use are read anyway."""
        return self

    required_dst_columns = required_edge_columns = required_src_columns

    def run(self) -> DataFrame:
        """The vertices after the last round, in the order of their ids, with the added columns."""
        if not self._initial or not self._messages or self._aggregate is None:
            raise IllegalArgumentException(
                "Pregel needs withVertexColumn, sendMsgToSrc or sendMsgToDst, and aggMsgs."
            )
        given = self.graph.vertices
        first = given.select("*", *_aliased(self._initial)).withColumn(_ACTIVE, self._starts_active)
        fields = dict(triplets.fields_read(first, self.graph.edges, self._messages))
        unread = [end for end in (SRC, DST) if fields[end] == [ID]]
        is_sending = F.lit(True)
        if self._skips_inactive:
            unread = [end for end in unread if end == DST]
            for end in {SRC, DST}.difference(unread):
                fields[end] = list(dict.fromkeys([*fields[end], _ACTIVE]))
            is_sending = self.src(_ACTIVE) if unread else self.src(_ACTIVE) | self.dst(_ACTIVE)
        with Keeper(given.sparkSession) as keeper:
            state = keeper.store(first)
            check_vertices(state.frame)
            check_edges(state.frame, self.graph.edges)
            edges = self._placed_edges(keeper, fields, DST if unread == [SRC] else SRC)
            for number in rounds("Pregel", self._max_rounds):
                rows = triplets.attach(state.frame, edges, fields, unread).where(is_sending)
                after = keeper.store(self._updated(state.frame, rows, self._aggregate))
                if self._stops_when_silent and after.nulls[_HAS_MAIL] == after.rows:
                    break
                state = after._replace(frame=after.frame.drop(_HAS_MAIL, _GOES_ON))
                if self._stops_when_inactive and after.nulls[_GOES_ON] == after.rows:
                    break
                if (number + 1) % _ROUNDS_PER_CUT == 0:
                    cut(state.batches)
            return keeper.result(state.frame.drop(_ACTIVE).orderBy(ID))

    def _placed_edges(self, keeper: Keeper, fields: triplets.Fields, end: str) -> DataFrame:
        """Stored by the vertex at `end`, so that the vertices come to them in every round."""
        id_type = self.graph.vertices.schema[ID].dataType
        keys = {key: F.col(key).cast(id_type) for key in triplets.KEYS.values()}
        edges, key = triplets.keyed(self.graph.edges, fields).withColumns(keys), triplets.KEYS[end]
        # In order, the edges of a vertex find its row in the processor's cache.
        table = keeper.store(edges.orderBy(key))
        if (width := len(table.lengths)) == 1:
            return table.frame
        placed = keeper.store(table.frame.repartition(width, key), hashed_by=key)
        table.batches.unpersist()
        return placed.frame

    def _updated(self, vertices: DataFrame, rows: DataFrame, aggregate: Column) -> DataFrame:
        messages = triplets.sent(rows, self._messages, _MESSAGE).where(self.msg().isNotNull())
        mail = messages.groupBy(ID).agg(aggregate.alias(_MESSAGE), F.lit(True).alias(_HAS_MAIL))
        changes = _aliased(self._updates | {_ACTIVE: self._stays_active})
        updated = vertices.join(mail, ID, "left").select(
            *named(self.graph.vertices.columns), *changes, _HAS_MAIL
        )
        return updated.withColumn(_GOES_ON, F.when(F.col(_ACTIVE), True))


def _aliased(columns: dict[str, Column]) -> list[Column]:
    return [value.alias(name) for name, value in columns.items()]
