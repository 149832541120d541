"""The RDD jobs under both engines."""

import statistics
import time

import rdd_data
from harness import Program, print_table, pyspark_command, rayrdd_command

JOBS = {
    "word_count": "word count",
    "filter_log": "filter",
    "cached_filter": "cached filter",
    "group_by_key": "groupByKey",
    "join": "join",
    "sort_by": "sortBy",
    "distinct": "distinct",
    "json_aggregate": "JSON, aggregateByKey",
    "pagerank": "PageRank",
}
_TINY_RUNS = 50


def run(options, folder):
    """nine jobs, a tiny one, and start-up, on rayrdd and on PySpark"""
    return _compare("rdd_jobs.py", options, folder)


def run_named(options, folder):
    """the same nine kinds of job, written with named functions, on other data"""
    return _compare("rdd_named_jobs.py", options, folder)


def _compare(program, options, folder):
    rdd_data.generate(folder, options.scale, options.seed)
    jobs = [job for job in JOBS if job in options.only or not options.only]
    commands = pyspark_command(program, options.pyspark_python), rayrdd_command(program)
    spark, ours = (
        _measure([*command, options.master, folder], jobs, options.repeats) for command in commands
    )

    ratios = {job: spark[job]["seconds"] / ours[job]["seconds"] for job in ours}
    labels = JOBS | {"tiny": "100 elements", "start": "start to first result"}
    print_table(
        ["job", "PySpark s", "rayrdd s", "ratio", "PySpark MB", "rayrdd MB", "answers"],
        [
            [
                labels[job],
                *(f"{engine[job]['seconds']:.4g}" for engine in (spark, ours)),
                f"{ratios[job]:.1f}x",
                *(engine[job].get("peak", "") for engine in (spark, ours)),
                "agree" if spark[job]["answer"] == ours[job]["answer"] else "DIFFER",
            ]
            for job in [*jobs, "tiny", "start"]
        ],
    )
    if jobs:
        mean = statistics.geometric_mean(ratios[job] for job in jobs)
        least = min(ratios[job] for job in jobs)
        print(f"geometric mean of {len(jobs)} jobs: {mean:.1f}x; least {least:.1f}x")
    return all(spark[job]["answer"] == ours[job]["answer"] for job in ours)


def _measure(command, jobs, repeats):
    starts = []
    for _ in range(repeats):
        with Program(command) as program:
            first = program.ask("tiny")
            starts.append(time.perf_counter() - program.started)
    results = {"start": first | {"seconds": min(starts)}}
    with Program(command) as program:
        for job in jobs:
            warm_up, peak = program.ask_watching_memory(job)
            seconds = min(program.ask(job)["seconds"] for _ in range(repeats))
            results[job] = warm_up | {"seconds": seconds, "peak": peak}
        tiny = [program.ask("tiny") for _ in range(_TINY_RUNS)]
        results["tiny"] = tiny[0] | {"seconds": statistics.median(run["seconds"] for run in tiny)}
    return results
