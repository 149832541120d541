"""Streams of both kinds, beside PySpark."""

import random

from harness import Program, print_table, pyspark_command, rayrdd_command

_JOBS = [
    f"{kind} {job}"
    for kind in ("dstreams", "structured")
    for job in ("grep", "word_count", "window")
]
_LINES = 100_000
_HEADER = [
    *("job", "PySpark lines/s", "at s", "rayrdd lines/s", "at s", "times"),
    *("PySpark small, ms", "rayrdd small, ms", "times", "answers"),
]


def _write_corpus(path, seed):
    """A minute of a log: time, level, user, bytes and five words."""
    draw = random.Random(seed)
    words = [f"word{n}" for n in range(1000)]
    with open(path, "w") as file:
        for number in range(_LINES):
            time = f"2027-01-01T00:00:{number * 60 // _LINES:02}"
            level = "ERROR" if number % 50 == 0 else "INFO"
            user, size = f"user{draw.randrange(100)}", draw.randrange(1000)
            print(time, level, user, size, *draw.choices(words, k=5), file=file)


def run(options, folder):
    """lines a second in batches of about a second, and the time of a batch of 100 lines"""
    _write_corpus(folder / "corpus", options.seed)
    jobs = [job for job in _JOBS if not options.only or {*job.split()} & {*options.only}]
    results = []
    for command in (
        pyspark_command("stream_jobs.py", options.pyspark_python),
        rayrdd_command("stream_jobs.py"),
    ):
        with Program([*command, options.master, folder, options.scale]) as program:
            results.append([program.ask(job) for job in jobs])
    rows = list(map(_row, jobs, *results))
    print_table(_HEADER, rows)
    return all(row[-1] == "agree" for row in rows)


def _row(job, theirs, ours):
    rates = [one["lines"] / one["seconds"] for one in (theirs, ours)]
    return [
        job,
        *(
            f"{rates[0]:,.0f}",
            f"{theirs['seconds']:.2f}",
            f"{rates[1]:,.0f}",
            f"{ours['seconds']:.2f}",
        ),
        f"{rates[1] / rates[0]:.1f}",
        *(f"{one['small'] * 1000:.0f}" for one in (theirs, ours)),
        f"{theirs['small'] / ours['small']:.1f}",
        "agree" if theirs["answer"] == ours["answer"] else "DIFFER",
    ]
