"""Run the examples in PySpark's own docstrings against whatever `import pyspark` gives.

    rayrdd submit docstrings.py FOLDER SUITE [-v] [--only TEXT]     # rayrdd
    python docstrings.py FOLDER SUITE --record       # real Spark: rewrites docstrings.json

The examples are read as text from FOLDER, which is that of the pyspark 4.3.0 package. A docstring
counts when it states some output and real Spark passes it; docstrings.json lists those. It passes
when all of its examples do. Rows of a table may come in any order unless the docstring sorts.
"""

import argparse
import ast
import contextlib
import doctest
import importlib
import io
import json
import os
import re
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

COUNTED = Path(__file__).resolve().with_suffix(".json")
SECONDS_PER_DOCSTRING = 90
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE | doctest.IGNORE_EXCEPTION_DETAIL
#: The rest need a JVM, or a feature that is listed as unsupported.
LEAST = {"rdd": 117, "dataframe": 161, "functions": 436, "sql": 36, "io": 26, "ml": 39}
SUITES = {
    "rdd": "core/rdd core/context core/broadcast accumulators conf statcounter taskcontext",
    "dataframe": "sql/dataframe sql/column sql/group sql/window sql/session "
    "sql/types sql/observation",
    "functions": "sql/functions/builtin",
    "sql": "sql/catalog sql/conf sql/udf sql/udtf sql/pandas/group_ops sql/pandas/functions",
    "io": "sql/readwriter",
    "ml": "ml/linalg/__init__ ml/feature ml/classification ml/regression ml/clustering "
    "ml/evaluation ml/recommendation ml/tuning ml/stat ml/fpm ml/functions",
}


class AnyRowOrder(doctest.OutputChecker):
    def check_output(self, want: str, got: str, optionflags: int) -> bool:
        if super().check_output(want, got, optionflags):
            return True
        wanted, found = want.splitlines(), got.splitlines()
        if not want.startswith("+-") or len(wanted) != len(found):
            return False
        header_matches = super().check_output(
            "\n".join(wanted[:3]), "\n".join(found[:3]), optionflags
        )
        return header_matches and sorted(wanted[3:]) == sorted(found[3:])


def docstrings(node: ast.AST, prefix: str) -> Iterator[tuple[str, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.ClassDef | ast.FunctionDef) and not re.match(r"_[^_]", child.name):
            if text := ast.get_docstring(child):
                yield f"{prefix}.{child.name}", text
            if isinstance(child, ast.ClassDef):
                yield from docstrings(child, f"{prefix}.{child.name}")


def names_in_scope(source_file: str) -> dict[str, Any]:
    """The public names that PySpark's own test run has in scope for this file."""
    modules = ["pyspark", "pyspark.sql", "pyspark.sql.types"]
    if source_file == "sql/functions/builtin":
        modules.append("pyspark.sql.functions")
    if source_file.startswith("ml/"):
        modules += [
            "pyspark.ml.linalg",
            "pyspark." + source_file.removesuffix("/__init__").replace("/", "."),
        ]
    scope: dict[str, Any] = {"__name__": "__main__", "os": os, "sys": sys, "tempfile": tempfile}
    for name in modules:
        with contextlib.suppress(ImportError):
            module = importlib.import_module(name)
            public = getattr(module, "__all__", [n for n in vars(module) if not n.startswith("_")])
            scope.update({n: getattr(module, n) for n in public if hasattr(module, n)})
    return scope


def tests_of(root: Path, suite: str) -> Iterator[tuple[str, doctest.DocTest]]:
    for source_file in SUITES[suite].split():
        tree = ast.parse((root / f"{source_file}.py").read_text(encoding="utf-8"))
        for name, text in docstrings(tree, source_file):
            test = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
            if any(
                example.want and not example.options.get(doctest.SKIP) for example in test.examples
            ):
                yield source_file, test


def run(source_file: str, test: doctest.DocTest) -> tuple[bool, str]:
    spark = (
        SparkSession.builder.master("local[4]")
        .config("spark.sql.shuffle.partitions", "4")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    scratch = tempfile.mkdtemp(dir=".")
    with contextlib.suppress(AttributeError, NotImplementedError):
        spark.sparkContext.setLogLevel("OFF")
        spark.sparkContext.setCheckpointDir(scratch)
    test.globs = names_in_scope(source_file)
    test.globs.update(spark=spark, sc=spark.sparkContext, temp_path=os.path.abspath(scratch))
    sorts = any(re.search(r"(?i)sort|order ?by", example.source) for example in test.examples)
    checker = doctest.OutputChecker() if sorts else AnyRowOrder()
    report = io.StringIO()
    signal.alarm(SECONDS_PER_DOCSTRING)
    try:
        runner = doctest.DocTestRunner(checker, verbose=False, optionflags=FLAGS)
        return not runner.run(test, out=report.write).failed, report.getvalue()
    finally:
        signal.alarm(0)


def out_of_time(*_: object) -> None:
    raise TimeoutError(f"over {SECONDS_PER_DOCSTRING} s")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--only", default="", help="run the docstrings whose name holds this text")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("-v", "--verbose", action="store_true", help="show why each one fails")
    args = parser.parse_args()
    counted = json.loads(COUNTED.read_text()) if COUNTED.exists() else {}
    signal.signal(signal.SIGALRM, out_of_time)

    passed, failed = [], []
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for source_file, test in tests_of(args.folder, args.suite):
            if args.only in test.name and (args.record or test.name in counted[args.suite]):
                ok, report = run(source_file, test)
                (passed if ok else failed).append(test.name)
                if not ok:
                    print(report if args.verbose else f"FAILED {test.name}", flush=True)
    if args.record:
        COUNTED.write_text(json.dumps({**counted, args.suite: passed}, indent=0) + "\n")
    print(f"engine: {SparkSession.__module__.split('.')[0]}")
    print(f"{args.suite}: {len(passed)} passed, {len(failed)} failed")
    return int(len(passed) < LEAST.get(args.suite, 0))


if __name__ == "__main__":
    sys.exit(main())
