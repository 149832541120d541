"""The small graphs that GraphFrames' user guide works with. Their data is that project's."""

import numpy as np

from rayrdd.errors import PySparkValueError
from rayrdd.graph.graphframe import GraphFrame
from rayrdd.sql.session import SparkSession

__all__ = ["Graphs"]

_NAMES = "Alice Bob Charlie David Esther Fanny"
_AGES = (34, 36, 30, 29, 32, 36)
_TIES = "ab:friend bc:follow cb:follow fc:follow ef:follow ed:friend da:friend"


class Graphs:
    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    def friends(self) -> GraphFrame:
        """Six vertices with a `name` and an `age`, and seven edges with a `relationship`."""
        people = [(name[0].lower(), name, age) for name, age in zip(_NAMES.split(), _AGES)]
        ties = [(tie[0], tie[1], tie[3:]) for tie in _TIES.split()]
        return GraphFrame(
            self._spark.createDataFrame(people, "id string, name string, age long"),
            self._spark.createDataFrame(ties, "src string, dst string, relationship string"),
        )

    def gridIsingModel(self, n: int, vStd: float = 1.0, eStd: float = 1.0) -> GraphFrame:
        """A square grid with ids such as "1,3", and normal draws in `a` and in the edges' `b`."""
        if n < 1:
            raise PySparkValueError(f"A grid's side must be at least 1, not {n}.")
        draw = np.random.default_rng(0).normal
        cells = [(i, j) for i in range(n) for j in range(n)]
        vertices = [(i, j, f"{i},{j}", float(draw(0, vStd))) for i, j in cells]
        edges = [
            (f"{i},{j}", f"{i + down},{j + right}", float(draw(0, eStd)))
            for down, right in ((0, 1), (1, 0))
            for i, j in cells
            if max(i + down, j + right) < n
        ]
        return GraphFrame(
            self._spark.createDataFrame(vertices, "i long, j long, id string, a double"),
            self._spark.createDataFrame(edges, "src string, dst string, b double"),
        )
