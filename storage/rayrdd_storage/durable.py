"""Small files that must survive a crash: each is there whole, or not at all."""

import contextlib
import json
import os
from collections.abc import Iterator
from typing import Any

from rayrdd_storage import filesystems
from rayrdd_storage.errors import FormatError
from rayrdd_storage.filesystems import is_local, open_file


@contextlib.contextmanager
def drafted(path: str) -> Iterator[str]:
    """Where to write a file, which then takes `path`'s place. It must have no other writer."""
    folder, name = os.path.split(path)
    yield (draft := f"{folder}/.{name}.draft")
    place(draft, path)
    filesystems.discard(draft)


def write(path: str, content: bytes) -> None:
    with drafted(path) as draft, open_file(draft, "wb") as file:
        file.write(content)


def place(source: str, destination: str) -> None:
    """Give a file its name only once its bytes are on the disk. Both then outlast a power cut."""
    flush(source)
    filesystems.system(destination).place(source, destination)
    flush(os.path.dirname(destination))


def flush(path: str) -> None:
    """A file, or the names in a folder. A remote file is safe as soon as it is closed."""
    if is_local(path):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def flush_folder(folder: str) -> None:
    """A new folder, with its files."""
    if is_local(folder):
        for path in (*(one.path for one in os.scandir(folder)), folder, os.path.dirname(folder)):
            flush(path)


def write_json(path: str, value: object) -> None:
    write(path, json.dumps(value).encode() + b"\n")


def read_json(path: str) -> Any:
    with open_file(path) as file:
        try:
            return json.load(file)
        except ValueError as error:
            raise FormatError(f"{path} is damaged: {error}") from None


def names_in(folder: str) -> list[str]:
    return [entry.name for entry in filesystems.system(folder).children(folder)]


def numbered(folder: str, suffix: str = "") -> list[int]:
    """The numbers that name files in a folder, in order."""
    stems = (name.removesuffix(suffix) for name in names_in(folder) if name.endswith(suffix))
    return sorted(int(stem) for stem in stems if stem.isdecimal())
