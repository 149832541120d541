"""TPC-H, TPC-DS and small DataFrame programs, beside PySpark, Sail, Daft and DuckDB."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import duckdb
import psutil

from harness import (
    HERE,
    Program,
    memory_cap,
    peer_python,
    print_table,
    pyspark_command,
    rayrdd_command,
)

QUERIES = [f"q{number}" for number in range(1, 23)]
SAIL = ["pysail==0.7.2", "pyspark-client==4.2.0", "tpcgen-cli==4.0.0"]
DAFT = ["daft[ray]==0.7.26"]
_PROGRAM = "query_jobs.py"
_CHECKED = ("PySpark", "rayrdd", "forced to 4")
_FORCED = "spark.rayrdd.sql.forcePartitions=4"


def tpc_inputs(options, folder, scale, benchmark="tpch"):
    """The data's folder and the queries' folder. The queries are those that Sail ships."""
    python = Path(peer_python("sail", SAIL, options.sail_python))
    (queries,) = python.parents[1].glob(f"lib/*/site-packages/pysail/data/{benchmark}/queries")
    if options.tpc_data:
        return python, Path(options.tpc_data), queries
    generate = [python.with_name("tpcgen-cli"), benchmark, "parquet", "-s", str(scale)]
    subprocess.run([*generate, f"--output-dir={folder}"], check=True)
    return python, folder, queries


def _time(command, jobs, repeats):
    with Program(command) as program:
        first = {job: program.ask_watching_memory(job) for job in jobs}
        ran = [job for job in jobs if first[job][0]["answer"][0] is not None]
        times = {job: min(program.ask(job)["seconds"] for _ in range(repeats)) for job in ran}
    answers = {job: result["answer"] for job, (result, _) in first.items()}
    return times, answers, max(peak for _, peak in first.values())


def _differing(answers, reference):
    """Rows are compared as a set with counts: the queries' orders leave ties open."""
    return [
        job
        for job, (schema, rows) in answers.items()
        if (schema, sorted(rows)) != (reference[job][0], sorted(reference[job][1]))
    ]


def tpch(options, folder):
    """TPC-H from Parquet on rayrdd, DuckDB, Sail, Daft and PySpark, checked against PySpark"""
    sail, *inputs = tpc_inputs(options, folder, options.scale)
    jobs = options.only or QUERIES
    answers = _side_by_side(options, sail, inputs, jobs, ("PySpark", "Sail", "DuckDB", "Daft"))
    return _agree(answers | {"a node killed": _under_node_loss(inputs, jobs)}, "PySpark")


def tpch_large(options, folder):
    """TPC-H at ten times the scale on rayrdd, plain and forced, and on Sail"""
    sail, *inputs = tpc_inputs(options, folder, 10 * options.scale)
    return _agree(
        _side_by_side(options, sail, inputs, options.only or QUERIES, ("Sail",)), "rayrdd"
    )


def tpcds(options, folder):
    """TPC-DS from Parquet on rayrdd, Sail and PySpark, checked against PySpark"""
    sail, *inputs = tpc_inputs(options, folder, options.scale, "tpcds")
    jobs = options.only or [f"q{number}" for number in range(1, 100)]
    return _agree(_side_by_side(options, sail, inputs, jobs, ("PySpark", "Sail")), "PySpark")


def _on_daft(options, inputs, home):
    """Left alone, Daft reports its use, and its Ray asks a cloud's metadata address where it is."""
    Path(home, "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
    quiet = ["RAY_USAGE_STATS_ENABLED=0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0", "DO_NOT_TRACK=1"]
    quiet += ["DAFT_ANALYTICS_ENABLED=0", "DAFT_PROGRESS_BAR=0", "AWS_EC2_METADATA_DISABLED=true"]
    python, (data, queries) = peer_python("daft", DAFT, options.daft_python), inputs
    # Daft refuses the string views that the generator names in its files, so it gets copies.
    for path in Path(data).glob("*.parquet"):
        duckdb.read_parquet(str(path)).write_parquet(f"{home}/{path.name}")
    return [
        "env",
        f"HOME={home}",
        *quiet,
        python,
        HERE / _PROGRAM,
        "daft",
        os.cpu_count(),
        home,
        queries,
    ]


def _side_by_side(options, sail, inputs, jobs, peers):
    """Prints the times, and gives PySpark's answers and rayrdd's."""
    on_spark = ["spark", options.master, *inputs]
    with tempfile.TemporaryDirectory() as home:
        commands = {
            "PySpark": lambda: [*pyspark_command(_PROGRAM, options.pyspark_python), *on_spark],
            "Sail": lambda: [sail, HERE / _PROGRAM, "sail", "", *inputs],
            "DuckDB": lambda: [sys.executable, HERE / _PROGRAM, "duckdb", "", *inputs],
            "Daft": lambda: _on_daft(options, inputs, home),
            "rayrdd": lambda: [*rayrdd_command(_PROGRAM), *on_spark],
            "forced to 4": lambda: [*rayrdd_command(_PROGRAM, _FORCED), *on_spark],
        }
        results = {
            # These take minutes, so each gets one timed run.
            name: _time(
                commands[name](), jobs, 1 if name in ("PySpark", "Daft") else options.repeats
            )
            for name in (*peers, "rayrdd", "forced to 4")
            if name not in options.without
        }
    times = [own for own, _, _ in results.values()]
    ours = results["rayrdd"][0]
    print_table(
        ["seconds", *results],
        [
            *(
                [job, *(f"{own[job]:.3f}" if job in own else "fails" for own in times)]
                for job in jobs
            ),
            ["queries run", *map(len, times)],
            ["total", *(f"{sum(own.values()):.2f}" for own in times)],
            [
                "over rayrdd",
                *(f"{sum(own.values()) / sum(map(ours.get, own)):.2f}x" for own in times),
            ],
            ["peak MB", *(peak for _, _, peak in results.values())],
        ],
    )
    return {name: results[name][1] for name in _CHECKED if name in results}


def _agree(answers, authority):
    reference = answers.pop(authority)
    wrong = {name: _differing(own, reference) for name, own in answers.items()}
    for name, jobs in wrong.items():
        print(f"{name}: {len(reference) - len(jobs)} give {authority}'s rows and types", *jobs)
    return not any(wrong.values())


def _under_node_loss(inputs, jobs):
    """Every query on three nodes, of which one is killed during the longest."""
    with Program(
        [*rayrdd_command(_PROGRAM), "spark", "local-cluster[3,1,2048]", *inputs]
    ) as program:
        results = {job: program.ask(job) for job in jobs}
        longest = max(jobs, key=lambda job: results[job]["seconds"])
        children = psutil.Process(program.process.pid).children()
        node = next(
            one for one in children if one.name() == "raylet" and "--head" not in one.cmdline()
        )
        doomed = [node, *node.children()]
        threading.Timer(
            results[longest]["seconds"] / 2, lambda: [one.kill() for one in doomed]
        ).start()
        results[longest] = program.ask(longest)
    return {job: result["answer"] for job, result in results.items()}


def tpch_capped(options, folder):
    """TPC-H at ten times the scale, capped at 3 GB (needs root, for a cgroup)"""
    _, *inputs = tpc_inputs(options, folder, 10 * options.scale)
    command = [*rayrdd_command(_PROGRAM), "spark", options.master, *inputs]
    with memory_cap(3 << 30) as enter, Program(command, enter) as program:
        results = {job: program.ask_watching_memory(job) for job in options.only or QUERIES}
    rows = [
        [job, f"{one['seconds']:.1f}", len(one["answer"][1]), peak]
        for job, (one, peak) in results.items()
    ]
    print_table(["query", "seconds", "rows", "peak MB"], rows)
    print(f"total: {sum(one['seconds'] for one, _ in results.values()):.0f} s")
    return True


def small_frames(options, folder):
    """DataFrame programs whose time is planning, on rayrdd and on PySpark"""
    runs = {"three_rows": 20, "chained_columns": 1, "wide_select": 2}
    results = []
    for command in (pyspark_command(_PROGRAM, options.pyspark_python), rayrdd_command(_PROGRAM)):
        with Program([*command, "spark", options.master, folder, folder]) as program:
            results.append(
                {job: [program.ask(job) for _ in range(n + 1)][1:] for job, n in runs.items()}
            )
    rows = []
    for job in runs:
        spark, ours = (statistics.median(run["seconds"] for run in one[job]) for one in results)
        agree = results[0][job][0]["answer"] == results[1][job][0]["answer"]
        rows.append(
            [
                job,
                f"{spark:.4g}",
                f"{ours:.4g}",
                f"{spark / ours:.1f}x",
                "agree" if agree else "DIFFER",
            ]
        )
    print_table(["job", "PySpark s", "rayrdd s", "ratio", "answers"], rows)
    return all(row[-1] == "agree" for row in rows)
