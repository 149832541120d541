"""Compare rayrdd with real Spark, which is set up here if it is needed, and needs Java 17."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import compatibility
import family
from rayrdd.sql import SparkSession

sys.path.append(str(family.HERE.parent / "benchmarks"))
from harness import PYSPARK, peer_python


def _pyspark_python(options):
    return peer_python("pyspark", PYSPARK, options.pyspark_python)


def record(options, folder=None):
    """Ask Spark the probes that have no recorded answer, and keep its answers for the tests."""
    request = json.dumps([options.families, options.only, options.seed, folder])
    with tempfile.TemporaryDirectory() as scratch:
        command = [_pyspark_python(options), family.HERE / "on_spark.py", request]
        environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "TZ": "UTC"}
        subprocess.run(command, check=True, cwd=scratch, env=environment)
    return True


def _compared(options, folder=None):
    session = SparkSession.builder.master("local[1]").getOrCreate()
    for own in map(family.load, options.families):
        probes = own.chosen(options.only, options.seed)
        verdict = own.compare(probes, session, folder and Path(folder) / own.path.name)
        for wrong in verdict.wrong:
            print(*wrong[: options.show], sep="\n")
        print(f"{own.name}: {len(probes)} probes, of which {len(verdict.wrong)} differ", flush=True)
        yield own, verdict


def check(options, folder=None):
    """Compare rayrdd with the recorded answers. This needs no Java."""
    return not sum(len(verdict.wrong) for _, verdict in _compared(options, folder))


def differential(options):
    """Compare the two engines on the other cases that `--seed` draws, and keep nothing."""
    with tempfile.TemporaryDirectory() as folder:
        return record(options, folder) and check(options, folder)


def manual(options):
    """As `check`, and write docs/compatibility.md."""
    results = list(_compared(options))
    compatibility.write(results)
    return not any(verdict.wrong for _, verdict in results)


def docstrings(options):
    """Run the examples in PySpark's docstrings on rayrdd. This needs no Java."""
    (folder,) = Path(_pyspark_python(options)).parents[1].glob("lib/*/site-packages/pyspark")
    command = [sys.executable, "-m", "rayrdd", "submit", family.HERE / "docstrings.py", folder]
    suites = ("rdd", "dataframe", "functions", "sql", "io", "ml")
    return not sum(subprocess.run([*command, suite]).returncode for suite in suites)


COMMANDS = {one.__name__: one for one in (record, check, differential, manual, docstrings)}


def main():
    listing = "\n".join(f"  {name:14}{command.__doc__}" for name, command in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/conformance",
        description=__doc__,
        epilog=f"commands:\n{listing}\n\nfamilies: {', '.join(family.NAMES)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    parser.add_argument("families", nargs="*", metavar="FAMILY", default=family.NAMES)
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="take just the probes that match"
    )
    parser.add_argument("--seed", type=int, default=0, help="for `differential`")
    parser.add_argument("--show", type=int, default=2, help="differences to print for each probe")
    parser.add_argument(
        "--pyspark-python",
        default=os.environ.get("PYSPARK_REFERENCE"),
        help="a Python that has PySpark; by default $PYSPARK_REFERENCE, or one is set up here",
    )
    options = parser.parse_args()
    if bool(options.seed) != (options.command == "differential"):
        parser.error("`differential` needs a seed, and the recorded answers are those of seed 0")
    return 0 if COMMANDS[options.command](options) else 1


if __name__ == "__main__":
    sys.exit(main())
