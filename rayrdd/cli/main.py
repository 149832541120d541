"""`rayrdd submit`, `rayrdd shell`, `rayrdd sql` and `rayrdd check`."""

import argparse
import code
import contextlib
import os
import signal
import sys
import traceback
import types
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from pathlib import Path

from rayrdd.aliasing import replace_pyspark
from rayrdd.cli.options import add_options, settings_of, split_at_script
from rayrdd.cli.report import Report
from rayrdd.core.conf import system_properties
from rayrdd.engine.tracebacks import is_own_file, summary
from rayrdd.errors import PySparkException
from rayrdd.sql import SparkSession
from rayrdd.version import SPARK_VERSION, __version__
from rayrdd_storage.paths import resolve

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] == ["check"]:
        from rayrdd.check import run_check

        return run_check(parser.parse_args(words).paths)
    own, rest = split_at_script(words[1:])
    options = parser.parse_args([*words[:1], *own, *rest[:1]])
    system_properties.update(settings_of(options), SPARK_SUBMIT="true")
    replace_pyspark()
    # An exit that unwinds, so that an unfinished write is cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    report = _report_of(options, parser)
    try:
        if options.command == "shell":
            _shell()
        elif options.command == "sql":
            from rayrdd.cli.sql import run_sql

            return run_sql(options.execute, options.file)
        else:
            if not os.path.isfile(options.script):
                parser.error(f"there is no script {options.script}")
            _submit(options.script, rest[1:])
    except KeyboardInterrupt:
        failure, status = "Interrupted.\n", _INTERRUPTED
    except Exception as error:
        failure, status = _traceback_of(error), 1
    except SystemExit as stop:
        if report and stop.code:
            report.failure = summary(stop)
        raise
    else:
        return 0
    if report:
        report.failure = failure
    print(failure, end="", file=sys.stderr)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rayrdd", description="Run PySpark programs on Ray, with no JVM."
    )
    version = f"rayrdd {__version__} (the API of PySpark {SPARK_VERSION})"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True)
    submit = commands.add_parser(
        "submit",
        help="run an unchanged PySpark script",
        usage="rayrdd submit [options] SCRIPT [ARGS ...]",
        epilog="spark-submit's options for the JVM, such as --driver-memory, are accepted.",
        allow_abbrev=False,
    )
    add_options(submit)
    submit.add_argument("--version", action="version", version=version)
    submit.add_argument("--report", metavar="FILE.html", help="save the job page there at the end")
    submit.add_argument("script", help="the script; what follows it is the script's own")
    add_options(commands.add_parser("shell", help="open a prompt with sc and spark"))
    sql = commands.add_parser("sql", help="run SQL, at a prompt or from text or a file")
    add_options(sql)
    given = sql.add_mutually_exclusive_group()
    given.add_argument("-e", dest="execute", metavar="SQL", help="run these statements")
    given.add_argument("-f", dest="file", metavar="FILE", help="run the statements in this file")
    check = commands.add_parser("check", help="list what rayrdd lacks for a PySpark code base")
    check.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files and folders")
    return parser


def _report_of(options: argparse.Namespace, parser: argparse.ArgumentParser) -> Report | None:
    if options.command != "submit" or options.report is None:
        return None
    # It is overwritten, and `--report job.py` is an easy slip.
    if not options.report.lower().endswith((".html", ".htm")):
        parser.error(f"the report's name must end in .html, unlike {options.report}")
    try:
        return Report(options.report)
    except OSError as error:
        parser.error(f"cannot write the report: {error}")


def _submit(script: str, arguments: list[str]) -> None:
    """Run the script as `python SCRIPT` would. It stays `__main__` for its threads and at exit."""
    path = os.path.abspath(script)
    sys.argv[:] = [script, *arguments]
    # The script imports its --py-files before it makes a context.
    listed = filter(None, system_properties.get("spark.submit.pyFiles", "").split(","))
    extras = [os.path.dirname(one) if one.endswith(".py") else one for one in map(resolve, listed)]
    sys.path[:1] = [os.path.dirname(os.path.realpath(path)), *extras]
    loader = SourceFileLoader("__main__", path)
    module = _new_main()
    vars(module).update(__file__=path, __loader__=loader)
    exec(loader.source_to_code(loader.get_data(path), path), vars(module))


def _shell() -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  (Importing it gives the prompt its history.)
    sys.path[:1] = [""]
    system_properties.setdefault("spark.app.name", "PySparkShell")
    spark = SparkSession.builder.getOrCreate()
    scope = vars(_new_main())
    scope.update(spark=spark, sc=spark.sparkContext)
    banner = f"rayrdd {__version__} on {spark.sparkContext.master}. `sc` and `spark` are ready."
    code.interact(banner, local=scope, exitmsg="")


def _new_main() -> types.ModuleType:
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    return module


def _traceback_of(error: Exception) -> str:
    """A traceback without the launcher's frames, nor ours where we raised on purpose."""
    report = traceback.TracebackException.from_exception(error)
    frames = list(report.stack)
    while frames and is_own_file(frames[0].filename):
        del frames[0]
    if isinstance(error, PySparkException):
        frames = [frame for frame in frames if not is_own_file(frame.filename)]
    report.stack[:] = frames
    return "".join(report.format())
