"""Small programs of `pyspark.ml`, each run on real Spark once and on rayrdd by the tests.

A case is a marked function in `models/`. It takes an `Engine`, and gives plain values, arrays,
vectors, matrices or rows. To record Spark's answers, with the Python that has PySpark:

    python scripts/comparison/model_cases.py FAMILY [CASE...]
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np

FAMILIES = sorted(one.stem for one in Path(__file__).with_name("models").glob("*.py"))
_ANSWERS = Path(__file__).parents[2] / "tests" / "ml" / "answers"


class Engine:
    """A session, and its own `ml` modules as attributes: `engine.feature.IDF`."""

    def __init__(self, spark, partitions=2):
        self.spark = spark
        self.partitions = partitions

    def __getattr__(self, name):
        return importlib.import_module(f"{type(self.spark).__module__.split('.')[0]}.ml.{name}")

    def frame(self, rows, schema):
        return self.spark.createDataFrame(rows, schema)

    def bundled(self, name):
        """One of scikit-learn's data sets, as id, features, label and a made-up weight."""
        from sklearn import datasets

        features, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        rows = [
            (at, self.linalg.DenseVector(one), float(label), 1.0 + at % 3)
            for at, (one, label) in enumerate(zip(features, labels))
        ]
        frame = self.frame(rows, ["id", "features", "label", "weight"])
        return frame.repartition(self.partitions, "id").cache()


def within(tolerance, partitions=(2,)):
    """Marks a case whose numbers are Spark's to `tolerance`, absolute or else relative."""
    return _marker(lambda ours, sparks: is_close(ours, sparks, tolerance), partitions)


def no_worse(share=0.02, lower_is_better=False, partitions=(2,)):
    """Marks a case that gives one score, which is within `share` of Spark's or better."""
    sign = -1 if lower_is_better else 1
    return _marker(lambda ours, sparks: sign * (ours - sparks) >= -share * abs(sparks), partitions)


def _marker(agrees, partitions):
    def mark(case):
        case.agrees, case.partitions = agrees, partitions
        return case

    return mark


exact = within(1e-9)


def cases_of(family):
    module = importlib.import_module(f"models.{family}")
    return {name: one for name, one in vars(module).items() if hasattr(one, "agrees")}


def answers_of(family):
    path = _ANSWERS / f"{family}.jsonl"
    return dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}


def plain(value):
    """As JSON's values. A sparse vector stays distinct from a dense one."""
    if hasattr(value, "indices"):
        return {"size": value.size, "indices": plain(value.indices), "values": plain(value.values)}
    if hasattr(value, "toArray"):
        return plain(value.toArray())
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(one) for key, one in value.items()}
    return list(map(plain, value)) if isinstance(value, list | tuple) else value


def is_close(ours, sparks, tolerance):
    if isinstance(sparks, dict) and isinstance(ours, dict):
        return is_close(sorted(ours.items()), sorted(sparks.items()), tolerance)
    if isinstance(sparks, list | tuple) and isinstance(ours, list | tuple):
        pairs = zip(ours, sparks)
        return len(ours) == len(sparks) and all(is_close(*pair, tolerance) for pair in pairs)
    if isinstance(sparks, float) and isinstance(ours, float):
        allowed = tolerance * max(1, abs(sparks)) if np.isfinite(sparks) else 0
        return bool(np.isclose(ours, sparks, 0, allowed, equal_nan=True))
    return ours == sparks and type(ours) is type(sparks)


def _record(family, *names):
    from on_spark import session  # It imports PySpark.

    engine, cases, answers = Engine(session("local[2]")), cases_of(family), answers_of(family)
    try:
        for name in names or cases:
            answers[name] = plain(cases[name](engine))
    finally:
        lines = [json.dumps([name, answers[name]]) + "\n" for name in cases if name in answers]
        (_ANSWERS / f"{family}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    _record(*sys.argv[1:])
