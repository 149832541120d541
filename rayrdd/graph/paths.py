"""Breadth-first search: every shortest path between two sets of vertices, as a row."""

from functools import partial

from rayrdd.graph import triplets
from rayrdd.graph.columns import DST, EDGE, ID, SRC, named
from rayrdd.graph.numbering import VALUE, NumberedGraph
from rayrdd.graph.programs.distances import path_layers
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

_IS_START, _IS_END = "_graph_is_start", "_graph_is_end"
_JOINS_PER_QUERY = 8


def shortest_between(
    vertices: DataFrame, edges: DataFrame, is_start: Column, is_end: Column, limit: int
) -> DataFrame:
    """Paths are put together only from vertices that are known to lie on one."""
    marked = vertices.withColumns({_IS_START: is_start, _IS_END: is_end})
    with NumberedGraph(marked, edges) as graph:
        program = partial(path_layers, limit=limit)
        layers = graph.run(program, T.IntegerType(), F.col(_IS_START), F.col(_IS_END))
        vertex = F.struct(*named(vertices.columns))
        on_paths = graph.store(layers.where(F.col(VALUE) >= 0).select(ID, VALUE, vertex.alias("v")))
        if not on_paths.rows:
            return graph.session.createDataFrame([], vertices.schema)
        length = on_paths.frame.agg(F.max(VALUE)).collect()[0][0]
        paths = on_paths.frame.where(F.col(VALUE) == 0).select(F.col("v").alias("from"), ID)
        if not length:
            return graph.result(paths.select("from", F.col("from").alias("to")))
        is_onward = F.col(DST)[VALUE] == F.col(SRC)[VALUE] + 1
        steps = graph.store(triplets.of(on_paths.frame, edges).where(is_onward)).frame
        for at in range(length):
            step = steps.where(F.col(SRC)[VALUE] == at).select(
                F.col(SRC)[ID].alias(ID),
                F.col(EDGE).alias(f"e{at}"),
                F.col(DST)["v"].alias(f"v{at + 1}" if at + 1 < length else "to"),
                F.col(DST)[ID].alias("next"),
            )
            paths = paths.join(step, ID).drop(ID).withColumnRenamed("next", ID)
            paths = paths if (at + 1) % _JOINS_PER_QUERY else graph.store(paths).frame
        return graph.result(paths.drop(ID))
