"""Approximate queries: how often their intervals hold, and how much time they save."""

import statistics
import time
from collections import defaultdict

from harness import Program, print_table, rayrdd_command
from query_suites import tpc_inputs

_TRIALS = 500
_LEAST_COVERAGE = 0.93
_TARGETED = ("uniform", "skewed", "heavy-tailed")
_ERROR = 0.01
_RUNS_PER_REPEAT = 5


def run(options, folder):
    """Intervals over 500 trials (coverage), and an average of lineitem at SF10 (speed)"""
    parts = options.only or ["coverage", "speed"]
    data = options.tpc_data
    if "speed" in parts and not data:
        _, data, _ = tpc_inputs(options, folder, 10 * options.scale)
    arguments = [options.master, folder / "warehouse", data, options.seed]
    with Program([*rayrdd_command("approximate_jobs.py"), *arguments]) as program:
        passed = [
            {"coverage": _coverage, "speed": _speed}[part](program, options) for part in parts
        ]
    return all(passed)


def _coverage(program, options):
    """A query that ran exactly is always right, so only those that used the sample count."""
    started, aggregates = time.perf_counter(), program.ask("populate")["answer"]
    outcomes = defaultdict(list)
    while len(outcomes[_TARGETED[0]]) < _TRIALS * options.scale:
        for name, more in program.ask("trials")["answer"].items():
            outcomes[name] += more
    rows, passed = [], True
    for name, trials in outcomes.items():
        estimated = [one for one in trials if one]
        shares = [statistics.mean(held) for held in zip(*estimated)]
        figures = [f"{share:.1%}" for share in shares] or ["-"] * len(aggregates)
        rows.append([name, f"{len(estimated)} of {len(trials)}", *figures])
        passed &= name not in _TARGETED or min(shares, default=0) >= _LEAST_COVERAGE
    print_table(["95% intervals that held", "used the sample", *aggregates], rows)
    print(f"in {time.perf_counter() - started:.0f} s\n")
    return passed


def _speed(program, options):
    print(f"CREATE SAMPLE took {program.ask('sample')['seconds']:.1f} s")
    counts = {"exact": options.repeats, "approximate": _RUNS_PER_REPEAT * options.repeats}
    runs = {job: [program.ask(job) for _ in range(n + 1)][1:] for job, n in counts.items()}
    exact, approximate = (statistics.median(one["seconds"] for one in own) for own in runs.values())
    truths, estimates = (own[0]["answer"] for own in runs.values())
    worst = max(abs(estimates[group][0] / truth - 1) for group, (truth,) in truths.items())
    print_table(
        ["median seconds", "exact", "within 1%", "ratio", "largest error"],
        [
            [
                "avg by flag and status",
                f"{exact:.3f}",
                f"{approximate:.4f}",
                f"{exact / approximate:.1f}x",
                f"{worst:.2%}",
            ]
        ],
    )
    return worst <= _ERROR
