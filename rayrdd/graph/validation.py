"""What the algorithms need of a graph, and of their arguments."""

import numbers

from rayrdd.errors import IllegalArgumentException, PySparkValueError
from rayrdd.graph.columns import DST, ID, SRC
from rayrdd.sql import functions as F
from rayrdd.sql.dataframe import DataFrame


def check_vertices(vertices: DataFrame) -> None:
    counts = vertices.groupBy(ID).count()
    for id, count in counts.where(F.col(ID).isNull() | (F.col("count") > 1)).take(1):
        raise PySparkValueError(
            "A vertex has a null id."
            if id is None
            else f"The graph has duplicate vertices: {count} have the id {id!r}. "
            "Keep one of each with dropDuplicates(['id']).",
            "INVALID_GRAPH",
        )


def check_edges(vertices: DataFrame, edges: DataFrame) -> None:
    ids, ends = vertices.select(ID), edges.select(SRC, DST)
    for end in (SRC, DST):
        for edge in ends.join(ids, F.col(end) == F.col(ID), "anti").take(1):
            fault = f"a null {end}" if edge[end] is None else f"the unknown vertex {edge[end]!r}"
            raise PySparkValueError(
                f"The edge from {edge[SRC]!r} to {edge[DST]!r} has {fault}. "
                "filterVertices('true') drops the edges whose ends are not among the vertices.",
                "INVALID_GRAPH",
            )


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise IllegalArgumentException(
            f"{name} must be a whole number of at least {least}, not {value!r}."
        )
    return int(value)


def check_algorithm(algorithm: str, *choices: str) -> None:
    if str(algorithm).lower() not in choices:
        raise IllegalArgumentException(
            f"The algorithm must be one of {', '.join(choices)}, not {algorithm!r}."
        )
