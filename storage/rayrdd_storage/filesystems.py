"""The one way to a file's bytes. A path here is what `paths.resolve` gives."""

import pkgutil
from typing import BinaryIO, Literal

from rayrdd_storage.access import Url
from rayrdd_storage.errors import UnsupportedError
from rayrdd_storage.systems.base import Entry, FileSystem
from rayrdd_storage.systems.local import LocalFileSystem

#: What makes each scheme's file system. By name, since most programs need none of them.
REMOTE = {
    **dict.fromkeys(("s3", "s3a", "s3n"), "clouds:s3"),
    "gs": "clouds:google",
    **dict.fromkeys(("abfs", "abfss", "wasb", "wasbs"), "clouds:azure"),
    "hdfs": "clouds:hdfs",
    "ftp": "ftp:FtpFileSystem",
    **dict.fromkeys(("http", "https"), "web:WebFileSystem"),
}
_LOCAL = LocalFileSystem()


def is_local(path: str) -> bool:
    """Whether a library may be given the path itself, and not only an open file."""
    return path.startswith("/")


def open_file(path: str, mode: Literal["rb", "wb"] = "rb") -> BinaryIO:
    """A buffered file, which can seek if it is for reading."""
    return system(path).reader(path) if mode == "rb" else system(path).writer(path)


def info(path: str) -> Entry | None:
    """What is at `path`, with its size and time of change."""
    return system(path).info(path)


def existing(path: str) -> Entry:
    if (entry := info(path)) is None:
        raise FileNotFoundError(f"{path} does not exist")
    return entry


def discard(path: str) -> None:
    """Remove a file, if it is there."""
    if info(path):
        system(path).remove_file(path)


def system(path: str) -> FileSystem:
    if is_local(path) or "://" not in path:
        return _LOCAL
    url = checked_url(path)
    made: FileSystem = pkgutil.resolve_name(f"rayrdd_storage.systems.{REMOTE[url.scheme]}")(url)
    return made


def checked_url(path: str) -> Url:
    if (url := Url.parse(path)).scheme not in REMOTE:
        raise UnsupportedError(f"The {url.scheme}:// file system is not supported")
    if not url.host and url.scheme != "hdfs":
        raise FileNotFoundError(f"{path} names no bucket or host")
    return url
