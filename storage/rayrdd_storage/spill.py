"""Scratch space on disk for what a task cannot hold in memory."""

import os
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO, ClassVar


@dataclass(frozen=True)
class Workspace:
    """How much memory one operator may fill, and the folder that takes the rest."""

    memory: int
    folder: str


class SpillFile:
    """Takes chunks into an allowance of memory, and from then on into a file.

    The file has no name, so it vanishes with its last reader, or with a killed process.
    """

    #: The bytes that this process has written to all such files.
    written: ClassVar[int] = 0

    def __init__(self, folder: str, memory: int = 0) -> None:
        self._folder = folder
        self._memory = memory
        self._lock = threading.Lock()  # `pipe` reads its input on a second thread.

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def store(self, chunk: bytes) -> bytes | range:
        """Keep `chunk`, and return what `load` needs to give it back."""
        if len(chunk) <= self._memory:
            self._memory -= len(chunk)
            return chunk
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(chunk)
        SpillFile.written += len(chunk)
        return range(start, start + len(chunk))

    def load(self, stored: bytes | range) -> bytes:
        if isinstance(stored, bytes):
            return stored
        with self._lock:
            self._file.seek(stored.start)
            return self._file.read(len(stored))


class Spool:
    """A sequence of chunks in a spill file, which can be read many times."""

    def __init__(self, file: SpillFile, chunks: Iterable[bytes] = ()) -> None:
        self._file = file
        self._stored: list[bytes | range] = []
        self.size = 0
        self.checksum = 0
        for chunk in chunks:
            self.append(chunk)

    def append(self, chunk: bytes) -> None:
        self._stored.append(self._file.store(chunk))
        self.size += len(chunk)
        self.checksum = zlib.crc32(chunk, self.checksum)

    def __iter__(self) -> Iterator[bytes]:
        return map(self._file.load, self._stored)
