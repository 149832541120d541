"""Fitting models, beside PySpark."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from harness import Program, print_table, pyspark_command, rayrdd_command

_JOBS = ["logistic", "kmeans", "forest", "als", "linear", "boosted", "pipeline", "text"]
_ROWS, _FEATURES, _FILES, _SMALL_ROWS = 1_000_000, 100, 4, 1000
_WORDS, _VOCABULARY = 20, 50_000
_LOSS_SLACK = 1.02
_HEADER = [
    *("job", "PySpark s", "rayrdd s", "times", "PySpark loss", "rayrdd loss"),
    *("predict: PySpark s", "rayrdd s", "times"),
    *(
        "small: PySpark s",
        "rayrdd s",
        "times",
        "a tenth: rayrdd s",
        "driver MB",
        "driver MB, whole",
    ),
]


def _write(folder, rows, seed):
    """Correlated features in overlapping clusters, noisy labels, ratings of low rank, and texts."""
    fixed, count = np.random.default_rng(seed), rows // _FILES
    mixing = np.eye(_FEATURES) + fixed.normal(0, 0.05, (_FEATURES, _FEATURES))
    centres, slopes = fixed.normal(0, 0.4, (25, _FEATURES)), fixed.normal(0, 1, _FEATURES)
    slopes *= 0.8 ** np.arange(_FEATURES) + 0.05
    users, items = (fixed.normal(0, 0.6, (rows // each + 10, 5)) for each in (50, 200))
    for name in ("rows", "ratings", "texts"):
        (folder / name).mkdir(parents=True)
    for part in range(_FILES):
        draw = np.random.default_rng([seed, part])
        features = draw.normal(0, 1, (count, _FEATURES)) @ mixing + draw.choice(centres, count)
        amount = features @ slopes + draw.logistic(0, 1, count)
        table = {f"x{at}": one for at, one in enumerate(features.T)}
        table |= {"amount": amount, "label": (amount > 0).astype(float)}
        pq.write_table(pa.table(table), folder / f"rows/{part}.parquet", use_dictionary=False)
        user, item = draw.integers(len(users), size=count), draw.random(count) ** 2 * len(items)
        item = item.astype(int)
        rating = 3 + (users[user] * items[item]).sum(1) + draw.normal(0, 0.3, count)
        ratings = pa.table({"user": user, "item": item, "rating": rating})
        pq.write_table(ratings, folder / f"ratings/{part}.parquet")
        words = (draw.zipf(1.2, count) + (amount > 0) * draw.integers(3) for _ in range(_WORDS))
        spelled = (pa.array(one % _VOCABULARY).cast(pa.string()) for one in words)
        texts = {"text": pc.binary_join_element_wise(*spelled, " w"), "label": table["label"]}
        pq.write_table(pa.table(texts), folder / f"texts/{part}.parquet")


def _fitted(program, job, size, repeats=1):
    """The fit's seconds, the loss, the driver's peak memory, and the seconds to predict."""
    program.ask(f"load {job} {size}")
    watched = partial(program.ask_watching_memory, whole_tree=False, every=0.25)
    fits, peaks = zip(*(watched(f"fit {job} {size}") for _ in range(repeats)))
    predictions = [program.ask(f"predict {job} {size}") for _ in range(repeats)]
    fit, predict = (min(one["seconds"] for one in runs) for runs in (fits, predictions))
    return fit, program.ask(f"loss {job} {size}")["answer"], max(peaks), predict


def _measured(command, options, folder, jobs, sizes):
    with Program([*command, options.master, folder]) as program:
        for job in jobs:
            _fitted(program, job, "small")
        return {
            size: [_fitted(program, job, size, options.repeats) for job in jobs] for size in sizes
        }


def run(options, folder):
    """fitting and applying models, on a million cached rows of 100 features, ratings or texts"""
    rows = int(_ROWS * options.scale)
    sizes = {"small": _SMALL_ROWS, "tenth": rows // 10, "full": rows}
    for size, count in sizes.items():
        _write(folder / size, count, options.seed)
    jobs = options.only or _JOBS
    pyspark = pyspark_command("model_jobs.py", options.pyspark_python)
    theirs = _measured(pyspark, options, folder, jobs, ["small", "full"])
    ours = _measured(rayrdd_command("model_jobs.py"), options, folder, jobs, sizes)
    print_table(_HEADER, map(_row, jobs, *theirs.values(), *ours.values()))
    return all(one[1] <= other[1] * _LOSS_SLACK for one, other in zip(ours["full"], theirs["full"]))


def _row(job, their_small, theirs, small, tenth, ours):
    def times(other, own, at=0):
        return f"{other[at]:.2f}", f"{own[at]:.2f}", f"{other[at] / own[at]:.1f}"

    losses = f"{theirs[1]:.6g}", f"{ours[1]:.6g}"
    growth = f"{tenth[0]:.2f}", tenth[2], ours[2]
    return [
        job,
        *times(theirs, ours),
        *losses,
        *times(theirs, ours, 3),
        *times(their_small, small),
        *growth,
    ]
