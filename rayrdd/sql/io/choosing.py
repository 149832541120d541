"""The options that leave files out of a read: by name, by age, or as missing or damaged."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import pyarrow as pa

from rayrdd.errors import AnalysisException
from rayrdd.sql.conf import HIDDEN_NAMES
from rayrdd.sql.io import text_values
from rayrdd.sql.io.options import Options
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.sources import Source
from rayrdd_storage import filesystems
from rayrdd_storage.errors import FormatError
from rayrdd_storage.paths import name_filter
from rayrdd_storage.systems.base import Entry

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession


def file_filter(options: Options, zone: str) -> Callable[[Entry], bool]:
    """`pathGlobFilter`, `modifiedAfter` and `modifiedBefore`, as one test."""
    if options.text("ignoredPathSegmentRegex", HIDDEN_NAMES) != HIDDEN_NAMES:
        raise unsupported("the option ignoredPathSegmentRegex", "Name a hidden file by its path.")
    pattern = options.get("pathGlobFilter")
    fits = name_filter(pattern) if pattern else bool
    after, before = (_instant(options, name, zone) for name in ("modifiedAfter", "modifiedBefore"))

    def wanted(entry: Entry) -> bool:
        if not fits(entry.name):
            return False
        if after is None and before is None:
            return True
        if (time := entry.modified) is None:
            raise FormatError(f"{entry.path} cannot be chosen by age: its server does not tell it")
        return (after is None or time > after) and (before is None or time < before)

    return wanted


def ignores(session: "SparkSession", options: Options, name: str) -> bool:
    """The option `ignoreMissingFiles` or `ignoreCorruptFiles`, or else the session's setting."""
    return options.flag(name, session.conf.flag(f"spark.sql.files.{name}", False))


def still_present(source: Source) -> Source:
    """Without the files that have gone since they were listed."""
    paths = source.files()
    seen = {
        entry.path
        for folder in set(map(os.path.dirname, paths))
        for entry in filesystems.system(folder).children(folder)
    }
    # Web servers list nothing, so a file that was not seen is asked for.
    kept = [index for index, path in enumerate(paths) if path in seen or filesystems.info(path)]
    return source if len(kept) == len(paths) else source.only_files(kept)


def _instant(options: Options, name: str, zone: str) -> float | None:
    if (text := options.get(name)) is None:
        return None
    value = text_values.parse(pa.array([text]), T.TimestampType(), zone).cast(pa.int64())[0].as_py()
    if value is None:
        raise AnalysisException(
            f"The option {name} is a time such as 2024-05-01T13:00:00, not {text!r}."
        )
    return int(value) / 1e6
