"""Making, moving and removing the folders that tables live in."""

import contextlib
import os
from collections.abc import Collection

from rayrdd_storage import filesystems, journal
from rayrdd_storage.errors import UnsupportedError
from rayrdd_storage.filesystems import is_local, system


def exists(path: str) -> bool:
    if is_local(path):
        journal.recover(os.path.realpath(path))
    return filesystems.info(path) is not None


def is_vacant(path: str) -> bool:
    """Whether nothing is there, or only an empty folder."""
    if (entry := filesystems.info(path)) is None:
        return not _is_link(path)
    return entry.is_folder and not system(path).children(path)


def contains(folder: str, path: str) -> bool:
    """Whether `path` is `folder` or lies in it, once links are followed."""
    folder, path = (os.path.realpath(one) if is_local(one) else one for one in (folder, path))
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def subfolders(folder: str) -> list[str]:
    return sorted(entry.name for entry in system(folder).children(folder) if entry.is_folder)


def make(folder: str) -> None:
    system(folder).make_folder(folder)


def move(folder: str, destination: str) -> None:
    if not (is_local(folder) and is_local(destination)):
        raise UnsupportedError(f"Moving {folder} to {destination} is not supported: one is remote")
    if not is_vacant(destination):
        raise FileExistsError(f"{destination} is not empty")
    make(os.path.dirname(destination))
    os.rename(folder, destination)


def remove(path: str, sparing: Collection[str] = ()) -> None:
    """Delete all at `path` but the paths in `sparing`. What a link points to stays."""
    entry = filesystems.info(path)
    if _is_link(path) or (entry and not entry.is_folder):
        if path not in sparing:
            system(path).remove_file(path)
    elif entry:
        inside = [one for one in sparing if contains(path, one)]
        if not inside:
            system(path).remove_folder(path)
        elif not any(contains(one, path) for one in inside):
            for child in system(path).children(path):
                remove(child.path, inside)


def remove_if_empty(folder: str) -> None:
    with contextlib.suppress(OSError):
        if is_local(folder):
            os.rmdir(folder)
        elif is_vacant(folder):
            system(folder).remove_folder(folder)


def _is_link(path: str) -> bool:
    return is_local(path) and os.path.islink(path)
