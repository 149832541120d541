"""rayrdd alone, short of memory."""

import itertools

from harness import Program, memory_cap, print_table, rayrdd_command

_CAP = 2 << 30


def _start(options, folder, *settings, preexec_fn=None):
    command = rayrdd_command("resilience_jobs.py", *settings)
    return Program([*command, options.master, folder, options.scale], preexec_fn)


def cache_fractions(options, folder):
    """an iterative job with 0 to 100% of its data cached"""
    with _start(options, folder) as program:
        program.ask("write_points")
        whole = program.ask("cached_bytes")["answer"]
    rows, times, answers = [], [], []
    for percent in (0, 25, 50, 75, 100):
        budget = int(whole["memory"] * percent / 100 * 1.01)
        with _start(options, folder, f"spark.rayrdd.cache.memory={budget}") as program:
            held = program.ask("cached_bytes")["answer"]["partitions"]
            runs = [program.ask("train") for _ in range(options.repeats)]
        times.append(min(run["seconds"] for run in runs))
        answers.append(runs[0]["answer"])
        rows.append([f"{percent}%", f"{held} of {whole['partitions']}", f"{times[-1]:.2f}"])
    print_table(["cache", "partitions", "seconds"], rows)
    faster = all(before > after for before, after in itertools.pairwise(times))
    agree = all(answer == answers[0] for answer in answers)
    print(f"faster at each step: {faster}; answers agree: {agree}")
    return agree


def beyond_memory(options, folder):
    """6 GB through sortByKey, groupByKey and join, capped at 2 GB (needs root, for a cgroup)"""
    rows = []
    for job in ("sort_by_key", "group_by_key", "join"):
        if options.only and job not in options.only:
            continue
        with memory_cap(_CAP) as enter, _start(options, folder, preexec_fn=enter) as program:
            expected = program.ask("expected")["answer"]
            result, peak = program.ask_watching_memory(job)
        verdict = "right" if result["answer"] == expected else "WRONG"
        rows.append([job, f"{result['seconds']:.0f}", peak, verdict])
    print_table(["job", "seconds", "peak MB", "answer"], rows)
    return all(row[-1] == "right" for row in rows)


def wide_shuffle(options, folder):
    """the driver's memory in a 1,000 x 1,000 shuffle of 1 GB"""
    with _start(options, folder) as program:
        result, peak = program.ask_watching_memory("wide_shuffle", whole_tree=False)
    print(f"{result['seconds']:.0f} s; the driver peaked at {peak} MB; right: {result['answer']}")
    return result["answer"]


def cache_churn(options, folder):
    """memory over 1,000 rounds of cache and unpersist"""
    rows = []
    with _start(options, folder) as program:
        for rounds in range(100, 1001, 100):
            program.ask("churn")
            rows.append([rounds, program.memory(whole_tree=False), program.memory()])
    print_table(["rounds", "driver MB", "all processes MB"], rows)
    return True
