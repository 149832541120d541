"""The driver's CPU and memory for each task and each shuffle block, as their number grows."""

from harness import MEGABYTE, Program, print_table, rayrdd_command

_COUNTS = [1000, 10_000, 100_000]
# What is counted, the job, its settings, and the counts.
CASES = {
    "bundled": ("tiny tasks, in bundles", "tasks", [], _COUNTS),
    # Speculation turns bundling off, so tasks travel as long ones do.
    "single": ("tasks, one to a trip", "tasks", ["spark.speculation=true"], [1000, 5000]),
    "shuffled": ("tiny tasks around a shuffle", "shuffled_tasks", [], _COUNTS),
    # With no more reducers than this, a shuffle is direct: one block for each map and reducer.
    "blocks": ("shuffle blocks of 34 KB", "blocks", ["spark.default.parallelism=100"], _COUNTS[:2]),
}


def run(options, _):
    """what a task and a shuffle block cost the driver, as their number grows"""
    rows, passed = [], True
    for case in options.only or CASES:
        label, job, settings, counts = CASES[case]
        command = rayrdd_command("scale_jobs.py", "spark.ui.showConsoleProgress=false", *settings)
        for count in (round(count * options.scale) for count in counts):
            with Program([*command, options.master, count]) as program:
                reply = program.ask(job)
            is_right, cpu, memory = reply["answer"]
            passed &= is_right
            rows.append(
                [
                    label,
                    f"{count:,}",
                    f"{reply['seconds']:.1f}",
                    f"{cpu / count * 1e6:.0f}",
                    f"{memory / MEGABYTE:.0f}",
                    f"{memory / count / 1024:.1f}",
                    "right" if is_right else "WRONG",
                ]
            )
    header = ["what", "count", "seconds", "CPU us each", "peak growth MB", "KB each", "answer"]
    print_table(header, rows)
    return passed
