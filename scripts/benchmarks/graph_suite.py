"""The graph library beside the programs that a user of PySpark writes without one."""

import math

import numpy as np
import pyarrow as pa
from pyarrow import csv

from harness import Program, print_table, pyspark_command, rayrdd_command

ROUNDS = 5
_EDGES, _EDGES_PER_VERTEX, _PATH = 10_000_000, 10, 100_000
_OTHERS = {
    "connectedComponents": "components",
    "stronglyConnectedComponents": "components",
    "shortestPaths": "edges at most",
    "labelPropagation": "labels",
    "triangleCount": "triangles",
}


def run(options, folder):
    """PageRank on 10 million edges beside PySpark, the other algorithms, and a long path"""
    edges = round(_EDGES * options.scale)
    _generate(folder, edges, np.random.default_rng(options.seed))
    arguments = [options.master, folder, ROUNDS]
    with Program([*pyspark_command("graph_jobs.py", options.pyspark_python), *arguments]) as spark:
        # One run each, after one on a tiny graph, since a run takes minutes.
        ranks = {
            f"PySpark {label}": [spark.ask(f"{job} {name}") for name in ("tiny", "web")][-1]
            for job, label in (("rdds", "RDDs"), ("frames", "DataFrames"))
        }
    with Program([*rayrdd_command("graph_jobs.py"), *arguments]) as ours:

        def timed(job, name, repeats=1):
            runs = [ours.ask(f"{job} {name}") for _ in range(repeats)]
            return min(runs, key=lambda one: one["seconds"])

        tiny = {job: timed(job, "tiny", 1 + options.repeats) for job in ["pageRank", *_OTHERS]}
        ranks["rayrdd pregel"] = timed("pregel", "web")
        ranks["rayrdd pageRank"] = library = timed("pageRank", "web")
        large = {job: timed(job, "web") for job in _OTHERS} | {"pageRank": library}
        paths = {
            (order, shards): timed("path", f"path-{order} {shards}")
            for order in ("ordered", "shuffled")
            for shards in (2, 8)
        }

    agrees = {label: _agree(one["answer"], library["answer"]) for label, one in ranks.items()}
    print_table(
        [f"PageRank, {edges:,} edges, {ROUNDS} rounds", "seconds", "pageRank is", "answers"],
        [
            [
                label,
                f"{one['seconds']:.2f}",
                f"{one['seconds'] / library['seconds']:.1f}x",
                "agree" if agrees[label] else "DIFFER",
            ]
            for label, one in ranks.items()
        ],
    )
    print_table(
        ["algorithm", "10 vertices, s", f"{edges:,} edges, s", "found"],
        [
            [
                job,
                *(f"{sizes[job]['seconds']:.2f}" for sizes in (tiny, large)),
                f"{large[job]['answer']:,} {_OTHERS[job]}" if job in _OTHERS else "",
            ]
            for job in tiny
        ],
    )
    print_table(
        [f"components of a path of {_PATH:,}", "shards", "seconds", "components", "rounds"],
        [[*case, f"{one['seconds']:.2f}", *one["answer"]] for case, one in paths.items()],
    )
    counts = [one["answer"] for one in paths.values()]
    are_logarithmic = all(found == 1 and rounds <= 2 * math.log2(_PATH) for found, rounds in counts)
    return all(agrees.values()) and are_logarithmic


def _agree(some, others):
    return all(a == b and math.isclose(x, y) for (a, x), (b, y) in zip(some, others, strict=True))


def _generate(folder, edges, random):
    for name, count in (("tiny", 100), ("web", edges)):
        # A ring, and edges to targets of which a few are very popular.
        ids = random.permutation(count // _EDGES_PER_VERTEX)
        extra = count - len(ids)
        src = np.concatenate([ids, random.choice(ids, extra)])
        popular = (len(ids) * random.random(extra) ** 3).astype(int)
        dst = np.concatenate([np.roll(ids, 1), ids[popular]])
        order = random.permutation(count)
        _write(folder / name, src[order], dst[order])
    for name, ids in (("ordered", np.arange(_PATH)), ("shuffled", random.permutation(_PATH))):
        _write(folder / f"path-{name}", ids[:-1], ids[1:])


def _write(path, src, dst):
    options = csv.WriteOptions(include_header=False, delimiter=" ")
    csv.write_csv(pa.table({"src": src, "dst": dst}), path, options)
