"""Small files that must survive a crash: each is there whole, or not at all."""

import json
import os
from typing import Any

from rayrdd_storage import filesystems
from rayrdd_storage.errors import FormatError
from rayrdd_storage.filesystems import is_local, open_file


def write(path: str, content: bytes) -> None:
    """There must be no other writer of `path`."""
    folder, name = os.path.split(path)
    draft = f"{folder}/.{name}.draft"
    with open_file(draft, "wb") as file:
        file.write(content)
    place(draft, path)
    filesystems.discard(draft)


def place(source: str, destination: str) -> None:
    """Give a file its name only once its bytes are on the disk."""
    flush(source)
    filesystems.system(destination).place(source, destination)


def flush(path: str) -> None:
    """A remote file is safe as soon as it is closed."""
    if is_local(path):
        with open(path, "rb") as file:
            os.fsync(file.fileno())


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
