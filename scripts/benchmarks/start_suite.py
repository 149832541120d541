"""From a new process to its first result, and to its exit, under both engines."""

import statistics
import time

from harness import Program, print_table, pyspark_command, rayrdd_command

JOBS = {
    "rdd": "RDD: parallelize, map, sum",
    "frame": "createDataFrame, groupBy, collect",
    "file": "read.csv, SQL, collect",
}


def run(options, folder):
    """new processes, to their first result and to their exit, on rayrdd and on PySpark"""
    (folder / "rows.csv").write_text("key,n\n" + "".join(f"{n % 3},{n}\n" for n in range(1000)))
    commands = (
        pyspark_command("start_jobs.py", options.pyspark_python),
        rayrdd_command("start_jobs.py"),
    )
    rows, agreements = [], []
    for job in options.only or JOBS:
        (expected, spark), (answer, ours) = (
            _measure([*command, job, options.master, folder], options.repeats)
            for command in commands
        )
        agreements.append(bool(answer) and answer == expected)
        verdict = "agree" if agreements[-1] else "DIFFER"
        rows += [
            [JOBS[job], until, f"{theirs:.2f}", f"{own:.2f}", f"{theirs / own:.1f}x", verdict]
            for until, theirs, own in zip(["result", "exit"], spark, ours)
        ]
    print_table(["program", "until", "PySpark s", "rayrdd s", "ratio", "answers"], rows)
    return all(agreements)


def _measure(command, repeats):
    """The answer, and the median seconds until it and until the exit."""
    timings = []
    for _ in range(repeats):
        with Program(command) as program:
            answer = program.process.stdout.readline()
            answered = time.perf_counter() - program.started
        timings.append((answered, time.perf_counter() - program.started))
    return answer, list(map(statistics.median, zip(*timings)))
