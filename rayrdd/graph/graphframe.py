"""The graph that users hold."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial, reduce
from typing import Annotated, Any, Self

from rayrdd.core.storagelevel import StorageLevel
from rayrdd.errors import IllegalArgumentException, PySparkAssertionError, PySparkValueError
from rayrdd.graph import motifs, paths, patterns, triplets, validation
from rayrdd.graph.columns import DST, EDGE, ID, SRC, WEIGHT, Expression, as_expression, named
from rayrdd.graph.lib import aggregate_messages
from rayrdd.graph.lib.aggregate_messages import Expressions
from rayrdd.graph.lib.pregel import Pregel
from rayrdd.graph.numbering import VALUE, NumberedGraph
from rayrdd.graph.programs import communities, components, distances, ranks, triangles
from rayrdd.graph.validation import check_algorithm, whole_number
from rayrdd.ml.functions import array_to_vector
from rayrdd.sql import functions as F
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.window import Window
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.encoding import encode
from rayrdd_dataframe.marks import Checked, Unsupported

_LEVEL = StorageLevel.MEMORY_AND_DISK_DESER
_WRITE_IT = "Write it with pregel or aggregateMessages."

AggregateNeighbors = Unsupported(_WRITE_IT, "AggregateNeighbors")
RandomWalkEmbeddings = Unsupported("Train on walks of your own.", "RandomWalkEmbeddings")


class GraphFrame:
    """A directed graph: vertices with an `id`, and edges with a `src` and a `dst`.

    An algorithm's parameters for checkpoints, storage and broadcasts have no effect.

    >>> ports = spark.createDataFrame([("Oslo",), ("Kiel",)], ["id"])
    >>> ferries = spark.createDataFrame([("Oslo", "Kiel", 20)], ["src", "dst", "hours"])
    >>> GraphFrame(ports, ferries).inDegrees.collect()
    [Row(id='Kiel', inDegree=1)]
    """

    ID, SRC, DST, EDGE, WEIGHT = ID, SRC, DST, EDGE, WEIGHT

    def __init__(self, v: DataFrame, e: DataFrame) -> None:
        for part, frame, name in (("vertex", v, ID), ("edge", e, SRC), ("edge", e, DST)):
            if name not in frame.columns:
                raise PySparkValueError(
                    f"The column {name} is missing from the {part} DataFrame, "
                    f"which has: {', '.join(frame.columns)}."
                )
        self._vertices = v
        self._edges = e

    def __repr__(self) -> str:
        def outline(frame: DataFrame, *first: str) -> DataFrame:
            return frame.select(*first, *named(frame.drop(*first).columns))

        return f"GraphFrame(v:{outline(self._vertices, ID)}, e:{outline(self._edges, SRC, DST)})"

    @property
    def vertices(self) -> DataFrame:
        return self._vertices

    nodes = vertices

    @property
    def edges(self) -> DataFrame:
        return self._edges

    def cache(self) -> Self:
        """Cache both DataFrames."""
        return self.persist(_LEVEL)

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        self._vertices.persist(storageLevel)
        self._edges.persist(storageLevel)
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        self._vertices.unpersist(blocking)
        self._edges.unpersist(blocking)
        return self

    def validate(
        self, check_vertices: bool = True, intermediate_storage_level: StorageLevel = _LEVEL
    ) -> None:
        """Raise for a null or repeated id, and with `check_vertices` for an edge to no vertex."""
        validation.check_vertices(self._vertices)
        if check_vertices:
            validation.check_edges(self._vertices, self._edges)

    # Views, which run when their rows are needed. Each property is one DataFrame, so that a
    # column such as `graph.degrees.id` applies to it.

    @cached_property
    def degrees(self) -> DataFrame:
        """`id` and `degree` of each vertex that has an edge. A loop counts twice."""
        return self._degrees("degree", SRC, DST)

    @cached_property
    def inDegrees(self) -> DataFrame:
        """`id` and `inDegree` of each vertex that an edge enters."""
        return self._degrees("inDegree", DST)

    @cached_property
    def outDegrees(self) -> DataFrame:
        """`id` and `outDegree` of each vertex that an edge leaves."""
        return self._degrees("outDegree", SRC)

    def type_degree(self, edge_type_col: str, edge_types: list[Any] | None = None) -> DataFrame:
        """`id` and `degrees`, a struct with a count for each value of a column of the edges."""
        return self._type_degrees("degrees", edge_type_col, edge_types, SRC, DST)

    def type_in_degree(self, edge_type_col: str, edge_types: list[Any] | None = None) -> DataFrame:
        """As `type_degree`, with `inDegrees`."""
        return self._type_degrees("inDegrees", edge_type_col, edge_types, DST)

    def type_out_degree(self, edge_type_col: str, edge_types: list[Any] | None = None) -> DataFrame:
        """As `type_degree`, with `outDegrees`."""
        return self._type_degrees("outDegrees", edge_type_col, edge_types, SRC)

    @cached_property
    def triplets(self) -> DataFrame:
        """Each edge between its vertices, as the structs `src`, `edge` and `dst`."""
        return triplets.of(self._vertices, self._edges)

    def find(self, pattern: Annotated[str, Checked(patterns.parse)]) -> DataFrame:
        """A row for each match of a motif, with a struct for each name in it.

        >>> one_way = graph.find("(a)-[e]->(b); !(b)-[]->(a)")
        """
        return motifs.find(self._vertices, self._edges, pattern)

    def filterVertices(self, condition: Expression) -> "GraphFrame":
        """The vertices that meet a condition, and the edges between them."""
        vertices, edges = self._vertices.where(as_expression(condition)), self._edges
        for end, key in triplets.KEYS.items():
            edges = edges.join(
                vertices.select(F.col(ID).alias(key)), F.col(end) == F.col(key), "semi"
            )
        return GraphFrame(vertices, edges)

    def filterEdges(self, condition: Expression) -> "GraphFrame":
        """All of the vertices, and the edges that meet a condition."""
        return GraphFrame(self._vertices, self._edges.where(as_expression(condition)))

    def dropIsolatedVertices(self) -> "GraphFrame":
        """Without the vertices that have no edge."""
        ends = self._ends([SRC, DST]).toDF(triplets.KEYS[SRC])
        return GraphFrame(self._vertices.join(ends, F.col(ID) == ends[0], "semi"), self._edges)

    def as_reversed(self) -> "GraphFrame":
        """With every edge turned round."""
        return GraphFrame(self._vertices, self._edges_between(DST, SRC))

    def as_undirected(self) -> "GraphFrame":
        """With the reverse of every edge added."""
        both = self._edges_between(SRC, DST).union(self._edges_between(DST, SRC))
        return GraphFrame(self._vertices, both)

    # Algorithms. These run at once, and their results are stored.

    def aggregateMessages(
        self,
        aggCol: Expressions,
        sendToSrc: Expressions = None,
        sendToDst: Expressions = None,
        intermediate_storage_level: StorageLevel = _LEVEL,
    ) -> DataFrame:
        """Have each edge send to its ends, and aggregate what each vertex receives.

        Several expressions in one message make a struct.

        >>> graph.aggregateMessages(min(AggregateMessages.msg), sendToDst="edge.hours")
        """
        return aggregate_messages.aggregate(
            self._vertices, self._edges, aggCol, sendToSrc, sendToDst
        )

    @property
    def pregel(self) -> Pregel:
        """A new builder for rounds of messages."""
        return Pregel(self)

    def pageRank(
        self,
        resetProbability: float = 0.15,
        sourceId: Any = None,
        maxIter: int | None = None,
        tol: float | None = None,
    ) -> "GraphFrame":
        """The graph with a `pagerank` on each vertex and a `weight` on each edge.

        Give `maxIter` rounds, or `tol`, the change in a rank that is too small to pass on. The
        ranks add up to the number of vertices, or with a `sourceId` to 1.
        """
        if (maxIter is None) == (tol is None):
            raise PySparkAssertionError("Exactly one of maxIter and tol must be given.")
        sources = [] if sourceId is None else [sourceId]
        return self._ranked("pagerank", resetProbability, sources, maxIter, tol)

    def parallelPersonalizedPageRank(
        self,
        resetProbability: float = 0.15,
        sourceIds: Iterable[Any] | None = None,
        maxIter: int | None = None,
    ) -> "GraphFrame":
        """As `pageRank` from each source, with a vector `pageranks` in the order of the sources."""
        sources = [] if sourceIds is None else list(sourceIds)
        if not sources or maxIter is None:
            raise PySparkAssertionError("Both sourceIds and maxIter must be given.")
        return self._ranked("pageranks", resetProbability, sources, maxIter, None)

    def connectedComponents(
        self,
        algorithm: str = "graphframes",
        checkpointInterval: int = 2,
        broadcastThreshold: int = 1_000_000,
        useLabelsAsComponents: bool = False,
        use_local_checkpoints: bool = False,
        max_iter: int = 2**31 - 2,
        storage_level: StorageLevel = _LEVEL,
    ) -> DataFrame:
        """The vertices with their `component`, whatever the edges' directions.

        That is the least id in it. Where ids are not integers, it is that id's place among them
        all, unless `useLabelsAsComponents`. With the algorithm "graphx", an id spreads over at
        most `max_iter` edges. The others have no such limit.
        """
        check_algorithm(algorithm, "graphframes", "graphx", "two_phase", "randomized_contraction")
        hops = whole_number("max_iter", max_iter, 1)
        with self._numbered() as graph:
            is_limited = algorithm.lower() == "graphx" and hops < graph.count
            program = partial(components.least_within, hops=hops)
            return graph.groups(
                program if is_limited else components.connected, "component", useLabelsAsComponents
            )

    def stronglyConnectedComponents(self, maxIter: int) -> DataFrame:
        """As `connectedComponents`, for vertices that can each reach the others.

        It always runs to the end, whatever `maxIter` is.
        """
        whole_number("maxIter", maxIter, 1)
        with self._numbered() as graph:
            return graph.groups(components.strongly_connected, "component")

    def labelPropagation(
        self,
        maxIter: int,
        algorithm: str = "graphx",
        use_local_checkpoints: bool = False,
        checkpoint_interval: int = 2,
        storage_level: StorageLevel = _LEVEL,
    ) -> DataFrame:
        """The vertices with the `label` of a community: the one that most neighbours have."""
        check_algorithm(algorithm, "graphframes", "graphx")
        iterations = whole_number("maxIter", maxIter, 1)
        program = partial(communities.propagate_labels, iterations=iterations)
        with self._numbered() as graph:
            return graph.groups(program, "label", by_id=algorithm.lower() == "graphframes")

    def shortestPaths(
        self,
        landmarks: Iterable[Any],
        algorithm: str = "graphx",
        use_local_checkpoints: bool = False,
        checkpoint_interval: int = 2,
        storage_level: StorageLevel = _LEVEL,
        is_directed: bool = True,
    ) -> DataFrame:
        """The vertices with `distances`: the number of edges to each landmark that they reach."""
        check_algorithm(algorithm, "graphframes", "graphx")
        with self._numbered() as graph:
            found = dict(graph.find(list(landmarks)))
            program = partial(
                distances.to_landmarks,
                landmarks=list(found.values()),
                ids=encode(list(found), graph.id_type, False, False, ID),
                is_directed=is_directed,
            )
            kind = T.MapType(graph.id_type, T.IntegerType(), False)
            return graph.result_of(graph.run(program, kind, width=len(found)), "distances")

    def bfs(
        self,
        fromExpr: Expression,
        toExpr: Expression,
        edgeFilter: Expression | None = None,
        maxPathLength: int = 10,
    ) -> DataFrame:
        """The shortest paths from a vertex that meets one condition to one that meets the other.

        The columns are `from`, `e0`, `v1`, `e1` and so on, and `to`.
        """
        limit = whole_number("maxPathLength", maxPathLength, 0)
        edges = self._edges if edgeFilter is None else self.filterEdges(edgeFilter).edges
        start, end = as_expression(fromExpr), as_expression(toExpr)
        return paths.shortest_between(self._vertices, edges, start, end, limit)

    def triangleCount(
        self,
        storage_level: StorageLevel = _LEVEL,
        algorithm: str = "exact",
        lg_nom_entries: int = 12,
    ) -> DataFrame:
        """The vertices with the exact `count` of their triangles, whatever the directions."""
        check_algorithm(algorithm, "exact", "approx")
        with self._numbered() as graph:
            return graph.result_of(graph.run(triangles.count_triangles, T.LongType()), "count")

    aggregate_neighbors = Unsupported(_WRITE_IT)
    all_paths = Unsupported("Use bfs for the shortest, or find with a path such as -[*1..5]->.")
    detectingCycles = Unsupported("Use stronglyConnectedComponents, or find for short cycles.")
    hyper_anf = Unsupported(_WRITE_IT)
    k_core = Unsupported(_WRITE_IT)
    maximal_independent_set = Unsupported(_WRITE_IT)
    neighborhood_aware_cdlp = Unsupported("Use labelPropagation.")
    powerIterationClustering = Unsupported("Use labelPropagation.")
    svdPlusPlus = Unsupported("Use ALS.")

    def _numbered(self) -> NumberedGraph:
        return NumberedGraph(self._vertices, self._edges)

    def _ends(self, ends: Sequence[str], *others: str) -> DataFrame:
        each = [self._edges.select(F.col(end).alias(ID), *others) for end in ends]
        return reduce(DataFrame.union, each)

    def _degrees(self, name: str, *ends: str) -> DataFrame:
        return self._ends(ends).groupBy(ID).count().toDF(ID, name)

    def _type_degrees(self, name: str, by: str, kinds: list[Any] | None, *ends: str) -> DataFrame:
        counts = self._ends(ends, by).toDF(ID, "kind").groupBy(ID).pivot("kind", kinds).count()
        fields = [
            F.coalesce(counts[at], F.lit(0)).cast("int").alias(kind)
            for at, kind in enumerate(counts.columns[1:], 1)
        ]
        return counts.select(counts[0], F.struct(*fields).alias(name))

    def _edges_between(self, src: str, dst: str) -> DataFrame:
        others = named(self._edges.drop(SRC, DST).columns)
        return self._edges.select(F.col(src).alias(SRC), F.col(dst).alias(DST), *others)

    def _ranked(
        self, name: str, reset: float, sources: list[Any], rounds: int | None, tol: float | None
    ) -> "GraphFrame":
        if not 0 <= reset <= 1:
            raise IllegalArgumentException(f"resetProbability must be from 0 to 1, not {reset!r}.")
        if tol is None:
            whole_number("maxIter", rounds, 1)
        elif not (tol >= 0 and reset > 0):
            raise IllegalArgumentException(
                "tol must be at least 0, with a resetProbability above 0."
            )
        with self._numbered() as graph:
            numbers = [number for _, number in graph.find(sources)]
            program = partial(
                ranks.page_rank, reset=reset, sources=numbers, iterations=rounds, tolerance=tol
            )
            rows = graph.run(program, T.ArrayType(T.DoubleType(), False), width=len(sources))
            value = array_to_vector(F.col(VALUE)) if name == "pageranks" else F.col(VALUE)[0]
            vertices = graph.result_of(rows.withColumn(VALUE, value), name)
        weight = 1.0 / F.count("*").over(Window.partitionBy(SRC))
        return GraphFrame(vertices, self._edges.withColumn(WEIGHT, weight))
