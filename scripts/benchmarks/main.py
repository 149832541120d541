"""Time rayrdd, beside PySpark where there is something to compare, on generated data."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import approximate_suite
import file_suites
import function_suites
import graph_suite
import model_suite
import query_suites
import rdd_suite
import resilience_suites
import scale_suite
import start_suite
import stream_suite
import width_suite

SUITES = {
    "rdd": rdd_suite.run,
    "rdd-named": rdd_suite.run_named,
    "start": start_suite.run,
    "tpch": query_suites.tpch,
    "tpch-large": query_suites.tpch_large,
    "tpcds": query_suites.tpcds,
    "functions": function_suites.functions,
    "udfs": function_suites.udfs,
    "files": file_suites.files,
    "width": width_suite.run,
    "streams": stream_suite.run,
    "approximate": approximate_suite.run,
    "models": model_suite.run,
    "graphs": graph_suite.run,
    "frames": query_suites.small_frames,
    "tpch-capped": query_suites.tpch_capped,
    "cache": resilience_suites.cache_fractions,
    "beyond-memory": resilience_suites.beyond_memory,
    "scale": scale_suite.run,
    "wide": resilience_suites.wide_shuffle,
    "churn": resilience_suites.cache_churn,
}
DEFAULT_SUITES = ["rdd", "tpch", "frames", "cache"]


def main():
    listing = "\n".join(f"  {name:15}{suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog=f"suites (by default, {', '.join(DEFAULT_SUITES)}):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", default=DEFAULT_SUITES)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the input's size")
    parser.add_argument(
        "--rows", type=int, nargs="+", default=width_suite.SIZES, help="the width suite's sizes"
    )
    parser.add_argument("--seed", type=int, default=1, help="chooses the generated data")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs, after one to warm up")
    parser.add_argument("--master", default="local[2]")
    parser.add_argument("--only", nargs="+", default=[], metavar="JOB", help="run just these jobs")
    parser.add_argument(
        "--pyspark-python", help="a Python that has PySpark; by default, one is set up here"
    )
    parser.add_argument("--sail-python", help="likewise for Sail and tpcgen-cli")
    parser.add_argument("--daft-python", help="likewise for Daft")
    parser.add_argument(
        "--without",
        nargs="+",
        default=[],
        metavar="ENGINE",
        help="columns to leave out of the TPC suites",
    )
    parser.add_argument("--tpc-data", help="a folder of the TPC tables as Parquet, if you have one")
    options = parser.parse_args()
    if unknown := set(options.suites) - SUITES.keys():
        parser.error(f"there is no suite {', '.join(unknown)}")

    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    passed = True
    for name in options.suites:
        print(f"\n{name}: {SUITES[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            passed &= SUITES[name](options, Path(folder))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
