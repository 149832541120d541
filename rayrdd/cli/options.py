"""spark-submit's options, as settings."""

import argparse
import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

# These configure a JVM or a resource manager, and have no bearing on a job's answer.
_IGNORED_WITH_VALUE = """
    --class --driver-class-path --driver-cores --driver-java-options --driver-library-path
    --driver-memory --exclude-packages --executor-cores --executor-memory --jars --keytab
    --num-executors --packages --principal --proxy-user --queue --repositories
    --total-executor-cores
"""
_IGNORED_FLAGS = ("--supervise", "--verbose", "-v", "--load-spark-defaults")
_SETTING_OF_OPTION = {
    "master": "spark.master",
    "name": "spark.app.name",
    "py_files": "spark.submit.pyFiles",
    "files": "spark.files",
    "archives": "spark.archives",
}
_PATH_LISTS = ("spark.submit.pyFiles", "spark.files", "spark.archives")
_PROPERTY = re.compile(r"([^\s=:]+)\s*[=:]?\s*(.*)")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_CONTINUATION = re.compile(r"(?<!\\)((?:\\\\)*)\\\n[ \t]*")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--master", help="local[N], local[*], local-cluster[nodes,cores,MB], auto or host:port")
    add("--name", help="the application's name")
    add("--conf", "-c", action="append", default=[], type=_assignment, metavar="KEY=VALUE")
    add("--properties-file", type=_properties, default={}, metavar="FILE", help="default settings")
    add("--py-files", metavar="PATHS", help="modules and zips to make importable everywhere")
    add("--files", metavar="PATHS", help="files for SparkFiles.get")
    add("--archives", metavar="PATHS", help="zips and tars to unpack for SparkFiles.get")
    add("--deploy-mode", choices=("client", "cluster"), help="the driver runs here either way")
    for option in _IGNORED_WITH_VALUE.split():
        add(option, help=argparse.SUPPRESS)
    add(*_IGNORED_FLAGS, action="store_true", help=argparse.SUPPRESS)


def split_at_script(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """Our options as `--option=value`, since a value may start with a dash, and then the rest."""
    options, rest = [], list(arguments)
    while rest and rest[0].startswith("-"):
        option = rest.pop(0)
        takes_value = "=" not in option and option not in (
            *_IGNORED_FLAGS,
            "--version",
            "--help",
            "-h",
        )
        options.append(f"{option}={rest.pop(0)}" if takes_value and rest else option)
    return options, rest


def settings_of(options: argparse.Namespace) -> dict[str, str]:
    """Named options override `--conf`, which overrides the properties file."""
    named = {key: getattr(options, option) for option, key in _SETTING_OF_OPTION.items()}
    settings: dict[str, str] = options.properties_file | dict(options.conf)
    settings |= {key: value for key, value in named.items() if value}
    for key in settings.keys() & _PATH_LISTS:
        # Made absolute now, because the script may change its folder before it starts a context.
        listed = filter(None, map(str.strip, settings[key].split(",")))
        paths = [path for pattern in listed for path in sorted(glob.glob(pattern)) or [pattern]]
        settings[key] = ",".join(path if ":/" in path else os.path.abspath(path) for path in paths)
    return settings


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, but got {text!r}")
    return key, value


def _properties(path: str) -> dict[str, str]:
    """A Java properties file, such as spark-defaults.conf."""
    try:
        text = Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error}") from None
    uncommented = re.sub(r"(?m)^[ \t]*[#!].*$", "", text)
    lines = map(str.strip, _CONTINUATION.sub(r"\1", uncommented).split("\n"))
    entries = filter(None, map(_PROPERTY.fullmatch, lines))
    return {entry[1]: _ESCAPE.sub(_unescape, entry[2]) for entry in entries}


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) > 1:
        return chr(int(code[1:], 16))
    return {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}.get(code, code)
