"""From the path that a user wrote to the files that it means."""

import glob
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from rayrdd_storage.errors import UnsupportedError

PathLike = str | os.PathLike[str]

MAX_PATTERNS = 100_000
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/")
_FILE_URI = re.compile(r"file:(//(localhost)?(?=/))?", re.IGNORECASE)
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")
_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")


class File(NamedTuple):
    path: str
    size: int


def resolve(path: PathLike, base: str | None = None) -> str:
    """The absolute local path for a path or `file:` URI, relative to `base` or to here."""
    text = os.fspath(path)
    if not text:
        raise FileNotFoundError("The path is empty")
    if uri := _FILE_URI.match(text):
        text = text[uri.end() :]
    elif scheme := _SCHEME.match(text):
        raise UnsupportedError(f"The {scheme[1]}:// file system is not supported")
    return os.path.normpath(os.path.join(base or os.getcwd(), text))


def as_uri(path: str) -> str:
    """A local path as Spark prints it."""
    return f"file:{path}"


def list_files(paths: PathLike, base: str, *, subfolders: str) -> list[File]:
    """The files that a comma-separated list of files, folders and globs means, in a fixed order.

    Names that start with `_` or `.` are left out of folders and wildcards. A folder inside a
    folder is an error, is passed over or is read, as `subfolders` is "refuse", "skip" or "read".
    """
    text = os.fspath(paths)
    patterns = [text] if os.path.exists(resolve(text, base)) else _COMMA_OUTSIDE_BRACES.split(text)
    return [
        file
        for pattern in patterns
        for match in matches(pattern, base)
        for file in _files_at(match, subfolders)
    ]


def matches(pattern: str, base: str) -> list[str]:
    """The files and folders that one path or glob names."""
    # A name that exists is never a pattern: `report[1].txt` must not read `report1.txt`.
    if os.path.exists(literal := resolve(pattern, base)):
        return [literal]
    found = {
        match
        for choice in _expand_braces(pattern)
        for match in glob.glob(resolve(choice.replace("[^", "[!"), glob.escape(base)))
        if _is_visible(os.path.basename(match))
    }
    if not found:
        raise FileNotFoundError(f"Input path does not exist: {as_uri(literal)}")
    return sorted(found)


def _expand_braces(pattern: str) -> Iterator[str]:
    unfinished = [pattern]
    for _ in range(MAX_PATTERNS):
        if not unfinished:
            return
        text = unfinished.pop()
        if braces := _INNERMOST_BRACES.search(text):
            head, tail = text[: braces.start()], text[braces.end() :]
            unfinished += [head + choice + tail for choice in braces[1].split(",")]
        else:
            yield text
    raise UnsupportedError(f"The braces in {pattern!r} make over {MAX_PATTERNS:,} patterns")


def _files_at(path: str, subfolders: str) -> Iterator[File]:
    if not os.path.isdir(path):
        yield File(path, os.path.getsize(path))
        return
    for name in sorted(filter(_is_visible, os.listdir(path))):
        child = os.path.join(path, name)
        if subfolders == "read" or not os.path.isdir(child):
            yield from _files_at(child, subfolders)
        elif subfolders == "refuse":
            raise IsADirectoryError(
                f"{path} holds the folder {name}. Read {path}/* to include it, or set "
                "spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive to true"
            )


def _is_visible(name: str) -> bool:
    return not name.startswith(("_", "."))
