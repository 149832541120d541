"""From the path that a user wrote to the files that it means."""

import fnmatch
import glob
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from rayrdd_storage import access, filesystems
from rayrdd_storage.errors import UnsupportedError
from rayrdd_storage.filesystems import is_local
from rayrdd_storage.systems.base import Entry
from rayrdd_storage.unfinished import CommittedView, settled

PathLike = str | os.PathLike[str]

MAX_PATTERNS = 100_000
_FILE_URI = re.compile(r"file:(//(localhost)?(?=/))?", re.IGNORECASE)
_COMMA_BEFORE_URL = re.compile(r",(?=[A-Za-z][A-Za-z0-9+.-]+://)(?![^{}]*\})")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{}]*\})")
_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")
_WILDCARD = re.compile(r"[*?[]")


class File(NamedTuple):
    path: str
    size: int


def resolve(path: PathLike, base: str | None = None) -> str:
    """An absolute local path, or a URL without its secrets. `base` is by default here."""
    text = os.fspath(path)
    if not text:
        raise FileNotFoundError("The path is empty")
    if uri := _FILE_URI.match(text):
        text = text[uri.end() :]
    if not access.is_url(text):
        text = os.path.join(base or os.getcwd(), text)
    if not access.is_url(text):
        return os.path.normpath(text)
    url = filesystems.checked_url(access.without_secrets(text))
    if url.scheme in access.WEB_SCHEMES:
        return url.origin + url.path
    return url.origin + os.path.normpath(f"/{url.path.lstrip('/')}").rstrip("/")


def joined(base: str, path: str) -> str:
    """`path` from `base`, unless it is absolute or a URL. An empty one is `base` itself."""
    return resolve(path if "://" in path else os.path.join(base, path))


def showable(paths: PathLike) -> str:
    """A path, or a comma-separated list of them, that means the same but holds no secret."""
    return ",".join(map(access.without_secrets, _COMMA_BEFORE_URL.split(os.fspath(paths))))


def as_uri(path: str) -> str:
    """A path as Spark prints it."""
    return f"file:{path}" if is_local(path) else path


def list_files(paths: PathLike, base: str, *, subfolders: str) -> list[File]:
    """The files that a comma-separated list of files, folders and globs means, in a fixed order.

    Names that start with `_` or `.` are left out of folders and wildcards. A folder inside a
    folder is an error, is passed over or is read, as `subfolders` is "refuse", "skip" or "read".
    """
    view = CommittedView()
    found: list[File] = []
    for text in _COMMA_BEFORE_URL.split(showable(paths)):
        is_one = "," not in text or filesystems.info(resolve(text, base))
        for pattern in [text] if is_one else _COMMA_OUTSIDE_BRACES.split(text):
            for match in matches(pattern, base, view):
                found += _files_at(match, subfolders, view)
    view.check_found(found)
    return found


def matches(pattern: str, base: str, view: CommittedView) -> list[Entry]:
    """The files and folders that one path or glob names."""
    literal = resolve(pattern, base)
    view.settle(literal)
    # A name that exists is never a pattern: `report[1].txt` must not read `report1.txt`.
    if entry := filesystems.info(literal):
        return [entry]
    if literal.startswith(access.WEB_SCHEMES):
        raise FileNotFoundError(f"Input path does not exist: {literal}")
    found = {
        match
        for choice in _choices(access.without_secrets(pattern))
        for match in _glob(resolve(choice, glob.escape(base)))
        if is_visible(match.name)
    }
    if not found:
        raise FileNotFoundError(f"Input path does not exist: {as_uri(literal)}")
    return [match for match in sorted(found) if view.shows(match)]


def is_pattern(path: str) -> bool:
    return bool(_WILDCARD.search(path) or _INNERMOST_BRACES.search(path))


def name_filter(pattern: str) -> Callable[[str], object]:
    """A test of whether a file's name fits a glob."""
    return re.compile("|".join(map(fnmatch.translate, _choices(pattern)))).match


def _choices(pattern: str) -> Iterator[str]:
    """Hadoop's glob as patterns of `fnmatch`."""
    unfinished = [re.sub(r"\\([*?[\]])", lambda one: glob.escape(one[1]), pattern)]
    for _ in range(MAX_PATTERNS):
        if not unfinished:
            return
        text = unfinished.pop()
        if braces := _INNERMOST_BRACES.search(text):
            head, tail = text[: braces.start()], text[braces.end() :]
            unfinished += [head + choice + tail for choice in braces[1].split(",")]
        else:
            yield text.replace("[^", "[!")
    raise UnsupportedError(f"The braces in {pattern!r} make over {MAX_PATTERNS:,} patterns")


def _glob(pattern: str) -> list[Entry]:
    system = filesystems.system(pattern)
    origin = "" if is_local(pattern) else access.Url.parse(pattern).origin
    if not _WILDCARD.search(pattern, len(origin)):
        return [entry] if (entry := system.info(pattern)) else []
    above, _, step = pattern.rpartition("/")
    folders = [above or "/"]
    if _WILDCARD.search(above, len(origin)):
        folders = [entry.path for entry in _glob(above) if entry.is_folder]
    if not _WILDCARD.search(step):
        return [entry for folder in folders if (entry := system.info(f"{folder}/{step}"))]
    return [
        entry
        for folder in folders
        for entry in settled(folder)
        if fnmatch.fnmatchcase(entry.name, step) and (step[0] == "." or entry.name[0] != ".")
    ]


def _files_at(root: Entry, subfolders: str, view: CommittedView) -> Iterator[File]:
    if not root.is_folder:
        yield File(root.path, root.size)
        return
    for entry in view.contents(root.path, is_visible, deep=subfolders == "read"):
        if not entry.is_folder:
            yield File(entry.path, entry.size)
        elif subfolders == "refuse":
            raise IsADirectoryError(
                f"{root.path} holds the folder {entry.name}. Read {root.path}/* to include it, or "
                "set spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive to true"
            )


def is_visible(name: str) -> bool:
    return not name.startswith(("_", "."))
