"""A graph whose vertices are numbered, and the way from a program's values back to DataFrames."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from rayrdd.errors import PySparkValueError
from rayrdd.graph import running, tasks
from rayrdd.graph.columns import DST, ID, SRC
from rayrdd.graph.keeping import Keeper, renewed
from rayrdd.graph.validation import check_edges, check_vertices
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

NUMBER, VALUE, _GROUP = "_graph_number", "_graph_value", "_graph_group"
MAX_VERTICES = 2_000_000_000
_EDGE_BYTES, _VALUE_BYTES = 16, 8


class NumberedGraph(Keeper):
    """Numbers follow the order of the ids, so no answer depends on how the rows are partitioned."""

    def __init__(self, vertices: DataFrame, edges: DataFrame) -> None:
        super().__init__(vertices.sparkSession)
        self._given = vertices, edges
        self.id_type = vertices.schema[ID].dataType

    def __enter__(self) -> "NumberedGraph":
        try:
            self._number(*self._given)
        except BaseException:
            self.__exit__()
            raise
        return self

    def _number(self, vertices: DataFrame, edges: DataFrame) -> None:
        ordered = self.store(renewed(vertices).orderBy(ID))
        self.count = ordered.rows
        if self.count > MAX_VERTICES:
            raise PySparkValueError(f"An algorithm takes at most {MAX_VERTICES:,} vertices.")
        check_vertices(ordered.frame)
        numbering = partial(tasks.number_rows, [0, *accumulate(ordered.lengths)])
        schema = T.StructType([*vertices.schema, T.StructField(NUMBER, T.IntegerType())])
        batches = ordered.batches.mapPartitionsWithIndex(numbering)
        self.vertices = self.frame_of(batches, schema, self.count, ordered.size)
        ends = edges.select(SRC, DST)
        for end in (SRC, DST):
            numbers = self.vertices.select(ID, NUMBER).toDF(f"{end}_id", f"{end}_number")
            ends = ends.join(numbers, F.col(end) == F.col(f"{end}_id"), "left")
        self._edges = self.store(ends.select(f"{SRC}_number", f"{DST}_number"))
        if any(self._edges.nulls.values()):
            check_edges(self.vertices, edges)
            raise PySparkValueError("The edges differ from one reading to the next. Cache them.")

    def find(self, ids: Sequence[Any]) -> list[tuple[Any, int]]:
        """For each of `ids`, the vertex's own id and its number."""
        wanted = self.vertices.where(F.col(ID).isin(list(ids))).select(ID, NUMBER)
        found = {row[0]: (row[0], row[1]) for row in (wanted.collect() if ids else ())}
        for id in ids:
            if id not in found:
                raise PySparkValueError(f"There is no vertex with the id {id!r}.", "NO_SUCH_VERTEX")
        return [found[id] for id in ids]

    def run(
        self, program: running.Program, kind: T.DataType, *subsets: Column, width: int = 1
    ) -> DataFrame:
        """The vertices, with their `NUMBER` and the program's `VALUE`.

        The program gets the edges, and the vertices of each subset. It holds `width` values for
        each vertex.
        """
        chosen = [self.store(self.vertices.where(one).select(NUMBER)) for one in subsets]
        size = _EDGE_BYTES * self._edges.rows + _VALUE_BYTES * self.count * max(width, 1)
        batches = running.run(self, program, self.count, [self._edges, *chosen], size)
        schema = T.StructType().add(NUMBER, T.IntegerType()).add(VALUE, kind)
        return self.vertices.join(self.store_batches(batches, schema).frame, NUMBER)

    def result_of(self, rows: DataFrame, name: str) -> DataFrame:
        """The vertices in the order of their ids, with `VALUE` as the column `name`."""
        return self.result(rows.withColumn(name, F.col(VALUE)).orderBy(NUMBER).drop(NUMBER, VALUE))

    def groups(self, program: running.Program, name: str, by_id: bool = False) -> DataFrame:
        """The result of a program that names each group by one of its vertices."""
        rows = self.run(program, T.IntegerType())
        is_integral = isinstance(self.id_type, T.IntegralType)
        if by_id or is_integral:
            ids = self.vertices.select(NUMBER, ID).toDF(_GROUP, VALUE)
            rows = rows.withColumnRenamed(VALUE, _GROUP).join(ids, _GROUP).drop(_GROUP)
        if is_integral or not by_id:
            rows = rows.withColumn(VALUE, F.col(VALUE).cast("long"))
        return self.result_of(rows, name)
