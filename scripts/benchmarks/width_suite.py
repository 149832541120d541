"""Every kind of work, at three sizes, beside PySpark."""

import shutil
import statistics
import sys

import duckdb

import width_data
from harness import Program, pyspark_command, rayrdd_command

SIZES = [100, 1_000_000, 10_000_000]
_PROGRAM = "width_jobs.py"
_WARM_UP_ROWS = 100
# Warming up is a small part of a longer run, which is therefore not repeated.
_WORTH_REPEATING = 2.0
_ENOUGH_REPEATED_SECONDS = 0.25
# Long runs are timed and watched at once, and a look at the memory takes time from them.
_SECONDS_BETWEEN_LOOKS = 1.0
_LEAST_RATIO = 2
_MOST_GROWTH = 1.2
_READERS = {
    "parquet": "read_parquet($files)",
    "lines": "read_csv($files, columns={'line': 'TEXT'}, delim='\x01', quote='', header=false, "
    "auto_detect=false)",
}


def run(options, folder):
    """34 kinds of job at 100 rows, a million and ten million, beside PySpark"""
    sizes = sorted(options.rows)
    for rows in {_WARM_UP_ROWS, *sizes}:
        width_data.generate(folder / str(rows), rows, options.seed)
    commands = pyspark_command(_PROGRAM, options.pyspark_python), rayrdd_command(_PROGRAM)
    return report(sizes, *(measure(command, options, folder, sizes) for command in commands))


def measure(command, options, folder, sizes):
    """For each job's label, its result at each size."""
    with Program([*command, options.master, folder, _WARM_UP_ROWS, *sizes]) as program:
        labels = program.ask("labels")["answer"]
        if unknown := set(options.only) - labels.keys():
            raise SystemExit(f"No job {', '.join(unknown)}. There are: {', '.join(labels)}")
        jobs, output = options.only or list(labels), folder / "output"
        for job in jobs:
            program.ask(f"prepare {job} {_WARM_UP_ROWS}")
            program.ask("run")
            shutil.rmtree(output, ignore_errors=True)
        results = {labels[job]: [] for job in jobs}
        for rows in sizes:
            print(f"  {rows:,} rows", file=sys.stderr)
            for job in jobs:
                program.ask(f"prepare {job} {rows}")
                results[labels[job]].append(_best(program, output, options.repeats))
    return results


def _best(program, output, repeats):
    first, peak = program.ask_watching_memory("run", every=_SECONDS_BETWEEN_LOOKS)
    answer = _digest(output, **first["answer"]) if output.exists() else first["answer"]
    times = [first["seconds"]]
    shutil.rmtree(output, ignore_errors=True)
    for _ in range(repeats if times[0] < _WORTH_REPEATING else 0):
        if sum(times[1:]) >= _ENOUGH_REPEATED_SECONDS:
            break
        times.append(program.ask("run")["seconds"])
        shutil.rmtree(output, ignore_errors=True)
    return {"seconds": min(times), "answer": answer, "peak": peak}


def _digest(output, written, ordered=False):
    """Equal for folders that hold the same rows, whatever their files are."""
    files = sorted(map(str, output.rglob("part-*")))
    place = "row_number() OVER ()" if ordered else "0"
    rows = f"SELECT {place}, * FROM {_READERS[written]}"
    query = f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM ({rows})"
    return list(duckdb.execute(query, {"files": files}).fetchone())


def report(sizes, spark, ours):
    """Print the table as Markdown. True if all of the answers agree."""
    _print_row("Job", *(f"{rows:,} rows: PySpark, s | rayrdd, s | Ratio" for rows in sizes))
    print("|---|" + "--:|" * 3 * len(sizes))
    ratios, differing = {}, []
    for label in ours:
        cells = []
        for rows, theirs, own in zip(sizes, spark[label], ours[label]):
            ratio = ratios[label, rows] = theirs["seconds"] / own["seconds"]
            cells += [f"{theirs['seconds']:.3f}", f"{own['seconds']:.3f}", f"{ratio:.1f}x"]
            differing += [f"{label} at {rows:,}"] * (theirs["answer"] != own["answer"])
        _print_row(label, *cells)
    means = (statistics.geometric_mean(ratios[label, rows] for label in ours) for rows in sizes)
    _print_row("**Geometric mean**", *(f"| | **{mean:.1f}x**" for mean in means))
    _print_row("Peak MB", *(f"{a:,} | {b:,} |" for a, b in zip(_peaks(spark), _peaks(ours))))

    slow = [f"{label} at {rows:,}" for (label, rows), one in ratios.items() if one < _LEAST_RATIO]
    print(f"\nUnder {_LEAST_RATIO}x:", "; ".join(slow) or "none")
    if len(sizes) > 1:
        limit = _MOST_GROWTH * sizes[-1] / sizes[-2]
        growth = {label: ours[label][-1]["seconds"] / ours[label][-2]["seconds"] for label in ours}
        steep = [f"{label}, {factor:.1f}x" for label, factor in growth.items() if factor > limit]
        print(f"Over {limit:g}x the time at the last size:", "; ".join(steep) or "none")
    print("Answers that differ:", "; ".join(differing) or "none")
    return not differing


def _peaks(results):
    return [max(one["peak"] for one in at_size) for at_size in zip(*results.values())]


def _print_row(*cells):
    print("|", " | ".join(cells), "|")
