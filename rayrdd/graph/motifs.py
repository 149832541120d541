"""Finding motifs, as joins of the edges and the vertices."""

import itertools
import operator
from collections.abc import Sequence
from functools import partial, reduce

from rayrdd.graph.columns import DST, ID, SRC
from rayrdd.graph.keeping import renewed
from rayrdd.graph.patterns import Path, Term, Vertex, parse
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe import types as T

_HOP, _PATTERN, _DIRECTION = "_hop", "_pattern", "_direction"
# No name in a motif can start so.
_HIDDEN = "#"


def find(vertices: DataFrame, edges: DataFrame, pattern: str) -> DataFrame:
    match terms := parse(pattern):
        case []:
            return vertices.sparkSession.createDataFrame([], T.StructType())
        case [Path(has_variants=True, hops=range() as lengths) as path]:
            ways = [True] if path.is_directed else [True, False]
            variants = [
                _variant(vertices, edges, path, hops, is_forward)
                for is_forward, hops in itertools.product(ways, reversed(lengths))
            ]
            together = reduce(partial(DataFrame.unionByName, allowMissingColumns=True), variants)
            return together.orderBy(_HOP, _DIRECTION)
    return _Matches(vertices, edges).of(terms)


def _variant(
    vertices: DataFrame, edges: DataFrame, path: Path, hops: int, is_forward: bool
) -> DataFrame:
    path = path._replace(hops=range(hops, hops + 1), is_directed=True)
    found = _Matches(vertices, edges).of([path if is_forward else path.turned()])
    notes = {_HOP: hops, _PATTERN: path.text(is_forward), _DIRECTION: "out" if is_forward else "in"}
    return found.withColumns({name: F.lit(value) for name, value in notes.items()})


class _Matches:
    """Columns are numbered until the end, since names in a motif may differ only in their case."""

    def __init__(self, vertices: DataFrame, edges: DataFrame, prefix: str = "c") -> None:
        self._vertices = vertices
        self._edges = edges
        self._names = (f"{prefix}{number}" for number in itertools.count())
        self._rows: DataFrame | None = None
        #: For each vertex's name, a column with its id.
        self._ids: dict[str, Column] = {}
        #: The result's columns, in order. A vertex has None until the end.
        self._shown: dict[str, Column | None] = {}

    def of(self, terms: Sequence[Term]) -> DataFrame:
        for term in terms:
            if isinstance(term, Vertex):
                self._mention(term.name)
            elif term.is_negated:
                self._mention(term.src, term.dst)
            else:
                self._add_path(term)
        columns = [
            self._add_vertex(name) if column is None else column
            for name, column in self._shown.items()
        ]
        rows = self._rows
        assert rows is not None
        for path in (term for term in terms if isinstance(term, Path) and term.is_negated):
            absent = _Matches(self._vertices, self._edges, prefix="absent")
            absent._add_path(path)
            assert absent._rows is not None
            same = [self._ids[end] == absent._ids[end] for end in (path.src, path.dst) if end]
            rows = rows.join(absent._rows, _all(same), "anti")
        return rows.select(*columns).toDF(*self._shown)

    def _add_path(self, path: Path) -> None:
        if not path.hops:
            self._add_edge(path)
            return
        # With no name at either end, the vertices between have none that is shown.
        stem = f"_{path.src}{path.dst}" if path.src or path.dst else _HIDDEN
        while f"{stem}1" in self._ids:
            stem += "_"
        stops = [path.src, *(f"{stem}{at}" for at in range(1, path.hops[0])), path.dst]
        for at, (src, dst) in enumerate(itertools.pairwise(stops), 1):
            self._add_edge(Path(src, path.name and f"_{path.name}{at}", dst))

    def _add_edge(self, path: Path) -> None:
        edges = self._edges.select(SRC, DST, F.struct("*"), F.lit(True))
        if not path.is_directed:
            edges = edges.union(self._edges.select(DST, SRC, F.struct("*"), F.lit(False)))
        edges, (src, dst, edge, is_forward) = self._renamed(edges)
        self._join(edges, [(path.src, src), (path.dst, dst)])
        self._mention(path.src)
        self._shown |= {path.name: edge} if path.name else {}
        self._mention(path.dst)
        if not path.is_directed:
            self._shown[_PATTERN] = F.when(is_forward, path.text(True)).otherwise(path.text(False))
            self._shown[_DIRECTION] = F.when(is_forward, "out").otherwise("in")

    def _add_vertex(self, name: str) -> Column:
        vertices, (id, vertex) = self._renamed(self._vertices.select(ID, F.struct("*")))
        self._join(vertices, [(name, id)])
        return vertex

    def _mention(self, *vertices: str) -> None:
        for name in vertices:
            if name and not name.startswith(_HIDDEN):
                self._shown.setdefault(name)

    def _renamed(self, frame: DataFrame) -> tuple[DataFrame, list[Column]]:
        names = list(itertools.islice(self._names, len(frame.columns)))
        return renewed(frame).toDF(*names), list(map(F.col, names))

    def _join(self, frame: DataFrame, ids: Sequence[tuple[str, Column]]) -> None:
        """`ids` says which of the frame's columns hold the ids of which vertices."""
        same = []
        for name, id in ids:
            if name in self._ids:
                same.append(self._ids[name] == id)
            elif name:
                self._ids[name] = id
        rows = self._rows
        self._rows = frame.where(_all(same)) if rows is None else rows.join(frame, _all(same))


def _all(conditions: Sequence[Column]) -> Column:
    return reduce(operator.and_, conditions) if conditions else F.lit(True)
