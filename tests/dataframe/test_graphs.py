"""Graph algorithms against networkx, and motifs against trying every assignment."""

import gc
import itertools
import logging
import random
from collections import Counter

import networkx as nx
import pytest

from rayrdd.errors import IllegalArgumentException, ParseException
from rayrdd.graph import GraphFrame
from rayrdd.graph.examples import Graphs
from rayrdd.graph.lib import AggregateMessages as AM
from rayrdd.graph.lib import Pregel
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F
from support import RAYRDD, api, kill_node, node_pid, run, wait_until, write_script

FORCED = "spark.rayrdd.sql.forcePartitions"


@pytest.fixture(params=[{}, {FORCED: 3}], ids=["plain", "partitioned"])
def spark(request, start):
    """With fewer partitions than other queries get, since every round is a shuffle."""
    return SparkSession(start(request.param))


@pytest.fixture
def plain(start):
    return SparkSession(start())


def graph_of(spark, graph, kind="long"):
    vertices = spark.createDataFrame([(one,) for one in graph], f"id {kind}")
    edges = spark.createDataFrame(list(graph.edges()), f"src {kind}, dst {kind}")
    return GraphFrame(vertices, edges)


def column(frame, name):
    rows = frame.collect()
    values = {row.id: row[name] for row in rows}
    assert len(values) == len(rows)
    return values


def groups(labels):
    return sorted(sorted(one) for one in nx.utils.groups(labels).values())


def bundled():
    """Several of networkx's graphs side by side, with text for ids."""
    parts = [
        nx.karate_club_graph(),
        nx.florentine_families_graph(),
        nx.les_miserables_graph(),
        nx.davis_southern_women_graph(),
    ]
    draw, graph = random.Random(0).random, nx.MultiDiGraph()
    for at, part in enumerate(parts):
        for a, b in ((f"{a} '{at}", f"{b} '{at}") for a, b in part.edges()):
            graph.add_edges_from([(a, b)] + [(b, a)] * (draw() < 0.3))
    return graph


def seeded(seed):
    """With loops, repeated edges, sinks, isolated vertices, and ids all over the range."""
    draws = random.Random(seed)
    ids = [-(2**63), 2**63 - 1, *draws.sample(range(-(10**12), 10**12), 78)]
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(ids)
    for part, count in ((ids[:50], 85), (ids[50:60], 45), (ids[60:75], 12)):
        graph.add_edges_from((draws.choice(part), draws.choice(part)) for _ in range(count))
    return graph


GRAPHS = pytest.mark.parametrize(
    ("spark", "expected", "kind"),
    [
        pytest.param({}, bundled(), "string", id="bundled"),
        pytest.param({}, seeded(1), "long", id="seeded"),
        pytest.param(
            {FORCED: 3},
            nx.union(bundled(), nx.relabel_nodes(seeded(2), str)),
            "string",
            id="both-partitioned",
        ),
    ],
    indirect=["spark"],
)


@GRAPHS
def test_page_rank_agrees_with_networkx(spark, expected, kind):
    graph, (a, b, *_) = graph_of(spark, expected, kind), expected

    def ranks(source=None, scale=1):
        found = nx.pagerank(expected, 0.25, source and {source: 1}, tol=1e-12)
        return pytest.approx({id: rank * scale for id, rank in found.items()}, abs=1e-4)

    ranked = graph.pageRank(0.75, maxIter=9)
    assert column(ranked.vertices, "pagerank") == ranks(scale=len(expected))
    weights = [(src, dst, 1 / expected.out_degree(src)) for src, dst in expected.edges()]
    assert sorted(ranked.edges.collect()) == sorted(weights)
    assert column(graph.pageRank(0.75, a, tol=1e-6).vertices, "pagerank") == ranks(a)
    both = column(graph.parallelPersonalizedPageRank(0.75, [b, a], 9).vertices, "pageranks")
    for at, source in enumerate([b, a]):
        assert {id: vector[at] for id, vector in both.items()} == ranks(source)


@GRAPHS
def test_components_agree_with_networkx(spark, expected, kind):
    graph = graph_of(spark, expected, kind)
    least = {id: min(one) for one in nx.weakly_connected_components(expected) for id in one}
    assert column(graph.connectedComponents(useLabelsAsComponents=True), "component") == least
    strong = graph.stronglyConnectedComponents(maxIter=1)
    assert strong.dtypes[-1] == ("component", "bigint")
    assert groups(column(strong, "component")) == sorted(
        map(sorted, nx.strongly_connected_components(expected))
    )


@GRAPHS
def test_distances_triangles_and_degrees_agree_with_networkx(spark, expected, kind):
    graph, landmarks = graph_of(spark, expected, kind), list(expected)[1::20]
    for is_directed, walked in ((True, expected), (False, expected.to_undirected())):
        lengths = {one: nx.shortest_path_length(walked, target=one) for one in landmarks}
        assert column(graph.shortestPaths(landmarks, is_directed=is_directed), "distances") == {
            id: {one: far[id] for one, far in lengths.items() if id in far} for id in expected
        }
    assert column(graph.triangleCount(), "count") == nx.triangles(nx.Graph(expected))
    for name, degrees in (
        ("degree", expected.degree),
        ("inDegree", expected.in_degree),
        ("outDegree", expected.out_degree),
    ):
        assert column(getattr(graph, f"{name}s"), name) == {id: n for id, n in degrees if n}


def test_bfs_agrees_with_networkx(spark):
    expected = nx.DiGraph(nx.karate_club_graph())
    graph = graph_of(spark, expected, "int")
    found = graph.bfs("id IN (16, 6)", graph.vertices.id > 32, edgeFilter="dst != 8")
    expected.remove_node(8)
    assert found.columns == ["from", "e0", "v1", "e1", "v2", "e2", "to"]
    assert sorted([one.id for one in row[::2]] for row in found.collect()) == sorted(
        nx.all_shortest_paths(expected, 6, 33)
    )
    assert all(row.e1 == (row.v1.id, row.v2.id) for row in found.collect())


def test_bfs_of_no_length_of_a_great_one_and_of_none(plain):
    graph = graph_of(plain, nx.MultiDiGraph([(0, 1), *itertools.pairwise(range(11))]))
    assert graph.bfs("id < 2", "id > 0").collect() == [((1,), (1,))]
    longest = graph.bfs("id = 0", "id = 10").collect()
    assert [[one.id for one in row[::2]] for row in longest] == [list(range(11))] * 2
    for none in (graph.bfs("id = 0", "id = 10", maxPathLength=9), graph.bfs("id = 3", "id = 2")):
        assert (none.columns, none.count()) == (["id"], 0)


def test_label_propagation_recovers_planted_communities_and_settles(spark):
    planted = nx.planted_partition_graph(4, 25, 0.5, 0.01, seed=3)
    parts = [planted, nx.ring_of_cliques(5, 4), nx.complete_bipartite_graph(6, 6), nx.star_graph(9)]
    graph = nx.disjoint_union_all([*parts, nx.path_graph(2), nx.empty_graph(1)])
    ends = [0, 25, 50, 75, 100, 104, 108, 112, 116, 120, 132, 142, 144, 145]
    labels = column(graph_of(spark, graph).labelPropagation(maxIter=1000), "label")
    assert groups(labels) == [list(range(*one)) for one in itertools.pairwise(ends)]


@pytest.mark.parametrize("order", [sorted, lambda ids: random.Random(2).sample(ids, len(ids))])
def test_components_of_a_path_take_logarithmic_rounds(start, caplog, order):
    spark = SparkSession(start({FORCED: 3}))
    ids = order(range(2**14))
    with caplog.at_level(logging.DEBUG, "rayrdd.graph"):
        found = graph_of(spark, nx.path_graph(ids)).connectedComponents()
    assert found.groupBy("component").count().collect() == [(0, len(ids))]
    assert 1 < len(caplog.records) <= 14


def test_max_iter_limits_how_far_graphx_spreads_a_component(spark):
    graph = graph_of(spark, nx.path_graph([5, 4, 0, 3, 2, 1, 6, 7]))
    found = column(graph.connectedComponents("graphx", max_iter=2), "component")
    assert found == {5: 0, 4: 0, 0: 0, 3: 0, 2: 0, 1: 1, 6: 1, 7: 1}


def test_a_vertex_with_a_million_neighbours(plain):
    rim = plain.range(1, 1_000_001)
    spokes = rim.select(F.lit(0).alias("src"), F.col("id").alias("dst"))
    edges = spokes.union(rim.where("id % 2 = 0").selectExpr("id", "id - 1"))
    counts = GraphFrame(plain.range(1_000_001), edges).triangleCount()
    tally = counts.groupBy(F.col("count").alias("triangles")).count()
    assert sorted(tally.collect()) == [(1, 1_000_000), (500_000, 1)]


ALGORITHMS = {
    "pagerank": lambda graph: graph.pageRank(tol=0.1).vertices,
    "component": lambda graph: graph.stronglyConnectedComponents(5),
    "label": lambda graph: graph.labelPropagation(2),
    "distances": lambda graph: graph.shortestPaths([]),
    "count": lambda graph: graph.triangleCount(),
}


@pytest.mark.parametrize(("size", "conf"), [(0, {}), (1, {}), (1, {FORCED: 2})])
def test_graphs_and_shards_with_no_edges_or_no_vertices(start, size, conf):
    graph = graph_of(SparkSession(start(conf)), nx.empty_graph(size))
    found = [column(algorithm(graph), name) for name, algorithm in ALGORITHMS.items()]
    assert found == [{0: value} if size else {} for value in (1.0, 0, 0, {}, 0)]


def hops_from(graph, source):
    is_news = F.col("hops").isNull() & Pregel.msg().isNotNull()
    return (
        graph.pregel.setMaxIter(100)
        .withVertexColumn(
            "hops", F.when(F.col("id") == source, 0), F.coalesce("hops", Pregel.msg())
        )
        .setInitialActiveVertexExpression(F.col("id") == source)
        .setUpdateActiveVertexExpression(is_news)
        .sendMsgToDst(Pregel.src("hops") + 1)
        .aggMsgs(F.min(Pregel.msg()))
    )


@pytest.mark.parametrize(
    ("ids", "edge", "message"),
    [
        (["a", "b"], ("a", "x"), "from 'a' to 'x' has the unknown vertex 'x'"),
        (["a", "b"], (None, "b"), "has a null src"),
        (["a", "b", None], ("a", "b"), "A vertex has a null id"),
        (["a", "b", "a"], ("a", "b"), "2 have the id 'a'"),
    ],
)
def test_a_broken_graph_is_an_error(plain, ids, edge, message):
    graph = GraphFrame(
        plain.createDataFrame([(id,) for id in ids], "id string"),
        plain.createDataFrame([edge], "src string, dst string"),
    )
    for call in (graph.validate, graph.connectedComponents, hops_from(graph, "a").run):
        with pytest.raises(ValueError, match=message):
            call()


def test_wrong_arguments_and_absent_algorithms_are_errors(plain):
    graph = Graphs(plain).friends()
    for call, error, message in [
        (lambda: GraphFrame(graph.edges, graph.edges), ValueError, "column id is missing"),
        (lambda: graph.pageRank(maxIter=1, tol=0.1), AssertionError, "Exactly one"),
        (lambda: graph.pageRank(1.5, maxIter=1), IllegalArgumentException, "resetProbability"),
        (lambda: graph.pageRank(0, "a", tol=0.1), IllegalArgumentException, "resetProbability"),
        (lambda: graph.labelPropagation(0), IllegalArgumentException, "maxIter"),
        (lambda: graph.shortestPaths(["a", "z"]), ValueError, "no vertex with the id 'z'"),
        (lambda: graph.connectedComponents("quick"), IllegalArgumentException, "two_phase"),
        (lambda: graph.aggregateMessages("sum(MSG)"), ValueError, "sendToSrc"),
        (lambda: graph.pregel.withVertexColumn("age", "1", "1"), IllegalArgumentException, "age"),
        (graph.pregel.run, IllegalArgumentException, "aggMsgs"),
        (graph.svdPlusPlus, NotImplementedError, "GraphFrame.svdPlusPlus"),
    ]:
        with pytest.raises(error, match=message):
            call()
    for pattern in [
        *["(a)->(b)", "(a b)", "()", "()-[]->()", "!(a)-[e]->(b)", "!(a)<-[]->(b)", "(a)-[a]->(b)"],
        *["(a)-[e]->(b); (b)-[e]->(c)", "(a)-[*0]->(b)", "(a)-[*2..]->(b)", "(a)-[*3..2]->(b)"],
        *["(a)-[*1..2]->(b); (c)", "(a)-[*99999999999]->(b)"],
    ]:
        with pytest.raises(ParseException, match="Cannot read the motif"):
            graph.find(pattern)


def test_the_example_grid(plain):
    grid = Graphs(plain).gridIsingModel(3)
    assert Counter(column(grid.degrees, "degree").values()) == {2: 4, 3: 4, 4: 1}
    assert set(column(grid.vertices, "a")) == {f"{i},{j}" for i in range(3) for j in range(3)}


def test_motifs(plain):
    pairs = [(0, 1), (0, 1), (1, 0), (1, 2), (2, 3), (3, 1), (3, 3), (0, 2)]
    drawn, n = nx.MultiDiGraph(pairs), lambda a, b: pairs.count((a, b))
    drawn.add_node(4)
    graph, ids = graph_of(plain, drawn), list(drawn)
    # For each motif: its columns, its vertices, and how often an assignment of those matches.
    for pattern, columns, names, times in [
        ("(a)-[e]->(b); (b)-[]->(A)", "a e b A", "a b A", lambda a, b, c: n(a, b) * n(b, c)),
        (" ( a )-[]->(b) ;!(b)-[]->(a)", "a b", "a b", lambda a, b: n(a, b) * (not n(b, a))),
        ("!()-[]->(a)", "a", "a", lambda a: not drawn.in_degree(a)),
        ("(a)-[]->(a); (b)", "a b", "a b", lambda a, b: n(a, a)),
        ("(a)<-[e]-()", "e a", "a", drawn.in_degree),
        ("(a)<-[e]->(b)", "a e1 b e2", "a b", lambda a, b: n(a, b) * n(b, a)),
        ("(a)-[e]-(b)", "a e b _pattern _direction", "a b", lambda a, b: n(a, b) + n(b, a)),
        ("!(a)-[]-(b)", "a b", "a b", lambda a, b: not n(a, b) + n(b, a)),
        ("(a)-[e*2]->(b)", "a _e1 _ab1 _e2 b", "a _ab1 b", lambda a, b, c: n(a, b) * n(b, c)),
        ("!(a)-[*2]->(b)", "a b", "a b", lambda a, b: not any(n(a, x) * n(x, b) for x in ids)),
        (
            "(a)-[*1..2]->(b)",
            "a _ab1 b _hop _pattern _direction",
            "a b",
            lambda a, b: n(a, b) + sum(n(a, x) * n(x, b) for x in ids),
        ),
    ]:
        found, vertices = graph.find(pattern), names.split()
        assert found.columns == columns.split(), pattern
        matches = Counter(tuple(row[name].id for name in vertices) for row in found.collect())
        assignments = itertools.product(ids, repeat=len(vertices))
        assert matches == +Counter({one: int(times(*one)) for one in assignments}), pattern
    ways = graph.find("(a)-[e*1]-(b)").where("a.id = 2").select("b.id", "_pattern", "_direction")
    assert sorted(ways.collect()) == [
        (0, "(a)<-[e*1]-(b)", "in"),
        (1, "(a)<-[e*1]-(b)", "in"),
        (3, "(a)-[e*1]->(b)", "out"),
    ]


def test_subgraphs_and_messages_with_awkward_names(plain):
    size, cost = "size.in `m2`", "a cost"
    vertices = plain.createDataFrame(
        [(5, 1, 0), (7, 2, 0), (9, 3, 0), (1, 4, 0)], [size, "id", "count"]
    )
    edges = plain.createDataFrame(
        [(9, 1, 2, "x"), (8, 2, 3, "y"), (7, 1, 3, "x")], [cost, "src", "dst", "id"]
    )
    graph = GraphFrame(vertices, edges)
    assert repr(graph).startswith(f"GraphFrame(v:DataFrame[id: bigint, {size}: bigint, count")
    assert min(graph.triplets.collect()) == ((5, 1, 0), (7, 1, 3, "x"), (9, 3, 0))
    small = graph.filterVertices(vertices.id != 2).filterEdges("`a cost` < 9")
    assert small.edges.collect() == [(7, 1, 3, "x")]
    kept = small.dropIsolatedVertices().vertices
    assert (kept.columns, sorted(kept.collect())) == (vertices.columns, [(5, 1, 0), (9, 3, 0)])
    assert small.as_reversed().edges.collect() == [(3, 1, 7, "x")]
    assert small.as_undirected().edges.count() == 2
    assert vertices.join(graph.degrees, vertices.id == graph.degrees.id).count() == 3
    assert column(graph.type_in_degree("id"), "inDegrees") == {2: (1, 0), 3: (1, 1)}
    counted = graph.triangleCount()
    assert counted.columns == vertices.columns
    assert counted.collect() == [(5, 1, 1), (7, 2, 1), (9, 3, 1), (1, 4, 0)]
    sums = graph.aggregateMessages(
        F.sum(AM.msg).alias("sum"), sendToSrc=AM.dst[size], sendToDst="edge.`a cost`"
    )
    assert column(sums, "sum") == {1: 16, 2: 18, 3: 15}
    whole = F.udf(lambda vertex: vertex[size], "long")(AM.src).alias("s")
    several = graph.aggregateMessages(["max(MSG.s)", "min(MSG.id)"], sendToDst=[whole, "edge.id"])
    assert sorted(several.collect()) == [(2, 5, "x"), (3, 7, "x")]


def test_pregel_stops_when_nothing_is_sent_or_nobody_is_active(plain):
    expected = nx.DiGraph(nx.florentine_families_graph())
    graph = graph_of(plain, expected, "string")
    for stopping in (
        lambda one: one.setSkipMessagesFromNonActiveVertices(True).setEarlyStopping(True),
        lambda one: one.setStopIfAllNonActiveVertices(True),
    ):
        counting = hops_from(graph, "Medici").withVertexColumn("rounds", "0", "rounds + 1")
        found = stopping(counting).run()
        assert found.columns == ["id", "hops", "rounds"]
        assert column(found, "hops") == nx.shortest_path_length(expected, "Medici")
        assert set(column(found, "rounds").values()) == {4}


def test_pregel_sends_both_ways_and_lets_types_widen(spark):
    vertices = spark.createDataFrame([(1, 10), (2, 20), (3, 30)], "id int, base int")
    edges = spark.createDataFrame([(1, 2, 0.5)], "src long, dst long, share double")
    found = (
        GraphFrame(vertices, edges)
        .pregel.setMaxIter(2)
        .withVertexColumn("x", vertices.base, F.coalesce(Pregel.msg(), F.lit(0)) + vertices.base)
        .sendMsgToSrc(Pregel.dst("x") * Pregel.edge("share"))
        .sendMsgToDst(Pregel.src("x"))
        .aggMsgs(F.sum(Pregel.msg()))
        .run()
    )
    assert found.collect() == [(1, 10, 25.0), (2, 20, 40.0), (3, 30, 30.0)]


def test_pregel_moves_its_edges_once(start):
    spark = SparkSession(start({FORCED: 2}))
    edges = spark.range(5000).selectExpr("id % 10 AS src", "id % 7 AS dst")

    def large_shuffles():
        stages = api(spark.sparkContext, "stages")
        return sum(stage["shuffleWriteRecords"] == 5000 for stage in stages)

    builder, before = hops_from(GraphFrame(spark.range(10), edges), 9), large_shuffles()
    builder.setMaxIter(1).run()
    for_one_round = large_shuffles() - before
    builder.setMaxIter(3).run()
    assert large_shuffles() - before == 2 * for_one_round > 0


def test_long_runs_are_cut_and_only_their_results_stay_cached(start):
    spark = SparkSession(start({FORCED: 2}))
    graph = graph_of(spark, nx.cycle_graph(20, nx.DiGraph)).cache()

    def cached():
        return {one["id"] for one in api(spark.sparkContext, "storage/rdd")}

    assert graph.vertices.count() == graph.edges.count()
    own = cached()
    results = [graph.shortestPaths([19]), hops_from(graph, 0).setMaxIter(17).run()]
    assert column(results[0], "distances")[0] == {19: 19}
    assert column(results[1], "hops") == {id: id if id <= 17 else None for id in range(20)}
    assert all(len(one.rdd.toDebugString().splitlines()) < 10 for one in results)
    wait_until(lambda: len(cached() - own) == 2)
    del results
    gc.collect()
    wait_until(lambda: cached() == own)
    assert len(own) == 2 and graph.edges.is_cached


def test_an_algorithm_and_its_result_survive_the_loss_of_a_node(start, caplog):
    spark = SparkSession(start({FORCED: 3}, "local-cluster[3,1,1024]"))
    # Large enough that no shard's state travels inside a message, which would outlive its node.
    size = 30_000
    vertices = spark.range(size)
    graph = GraphFrame(vertices, vertices.selectExpr("id AS src", f"(id + 1) % {size} AS dst"))
    earlier = graph.aggregateMessages("count(*) AS count", sendToDst="1")
    nodes = spark.sparkContext.range(3, numSlices=3).map(lambda _: node_pid()).collect()

    def kill_in_round_12(record):
        if record.args[1] == 12:
            kill_node(nodes.pop())
        return True

    caplog.handler.addFilter(lambda one: one.name != "rayrdd.graph" or kill_in_round_12(one))
    with caplog.at_level(logging.DEBUG, "rayrdd.graph"):
        ranks = graph.pageRank(0.5, sourceId=9995, maxIter=14).vertices.where("pagerank > 0")
    assert len(nodes) == 2
    assert column(ranks, "pagerank") == {9995 + n: 0.5 ** min(n + 1, 14) for n in range(15)}
    assert earlier.where("count = 1").count() == size


def test_graphframes_is_imported_and_checked(tmp_path):
    program = write_script(
        tmp_path / "program.py",
        """
        from graphframes import *
        from graphframes.examples import Graphs
        from graphframes.lib import AggregateMessages as AM
        from pyspark import SparkContext

        def on_worker(_):
            import graphframes
            return graphframes.__all__

        print(AM.msg, SparkContext("local[1]").range(1).map(on_worker).first())
        """,
    )
    assert run(*RAYRDD, "submit", program).stdout == "Column<'MSG'> ['GraphFrame']\n"
    faults = ['Graphs(0).friends().find("a")', "GraphFrame(0, 0).k_core()", "import graphframes.pg"]
    program.write_text(program.read_text() + "\n".join(faults))
    report = run(*RAYRDD, "check", program, check=False).stdout
    assert report.count("program.py:") == len(faults), report
    assert all(one in report for one in ("the motif", "GraphFrame.k_core", "graphframes.pg"))
