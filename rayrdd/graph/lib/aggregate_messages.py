"""One round of messages."""

from collections.abc import Sequence

from rayrdd.errors import PySparkTypeError, PySparkValueError
from rayrdd.graph import triplets
from rayrdd.graph.columns import DST, EDGE, ID, SRC, Expression, as_expression
from rayrdd.graph.keeping import Keeper
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame

Expressions = Expression | Sequence[Expression] | None

_MESSAGE = "MSG"


class AggregateMessages:
    """The columns that the arguments of `GraphFrame.aggregateMessages` are made of."""

    src = F.col(SRC)
    dst = F.col(DST)
    edge = F.col(EDGE)
    msg = F.col(_MESSAGE)

    @staticmethod
    def getCachedDataFrame(df: DataFrame) -> DataFrame:
        """A stored copy with no plan behind it, for the next turn of a loop."""
        with Keeper(df.sparkSession) as keeper:
            return keeper.result(df)


def aggregate(
    vertices: DataFrame,
    edges: DataFrame,
    aggregates: Expressions,
    to_src: Expressions,
    to_dst: Expressions,
) -> DataFrame:
    messages = [
        triplets.Message(end, F.struct(*values) if values[1:] else values[0])
        for end, values in ((SRC, _listed(to_src)), (DST, _listed(to_dst)))
        if values
    ]
    if not messages:
        raise PySparkValueError("Give a message as sendToSrc, as sendToDst, or as both.")
    if not (columns := _listed(aggregates)):
        raise PySparkTypeError("aggCol needs at least one aggregate.")
    rows = triplets.of(vertices, edges, triplets.fields_read(vertices, edges, messages))
    totals = triplets.sent(rows, messages, _MESSAGE).groupBy(ID).agg(*columns)
    return AggregateMessages.getCachedDataFrame(totals)


def _listed(given: Expressions) -> list[Column]:
    if isinstance(given, str) or not isinstance(given, Sequence):
        return [] if given is None else [as_expression(given)]
    return list(map(as_expression, given))
