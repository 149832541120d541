"""The log of a folder that a stream writes, in Spark's format. Only the files in it are data.

Each batch has an entry: the line `v1`, and a JSON object for each of its files. Every tenth is
named `N.compact`, and repeats all those before it.
"""

import json
import os
from collections.abc import Sequence
from urllib.parse import quote, unquote

from rayrdd_storage import durable, filesystems
from rayrdd_storage.errors import FormatError
from rayrdd_storage.filesystems import is_local, open_file
from rayrdd_storage.systems.base import Entry

FOLDER = "_spark_metadata"
_VERSION = b"v1"
_COMPACT = ".compact"
_INTERVAL = 10
_READ_TRIES = 5


class SinkLog:
    def __init__(self, table: str) -> None:
        self.folder = f"{table}/{FOLDER}"

    def exists(self) -> bool:
        return filesystems.info(self.folder) is not None

    def latest(self) -> int | None:
        """The number of the last batch that is whole."""
        return max(self._entries(), default=None)

    def names(self) -> set[str]:
        """The data files, without their folders, so that a table can be moved."""
        paths = (json.loads(line)["path"] for line in self._lines())
        return {unquote(os.path.basename(path)) for path in paths}

    def append(self, batch: int, files: Sequence[Entry]) -> None:
        lines = list(map(_line, files))
        if (batch + 1) % _INTERVAL:
            durable.write(f"{self.folder}/{batch}", b"\n".join([_VERSION, *lines]))
            return
        content = b"\n".join([_VERSION, *self._lines(), *lines])
        durable.write(f"{self.folder}/{batch}{_COMPACT}", content)
        # Those since the compaction before stay for the readers that have listed them.
        for number, name in self._entries().items():
            if number < batch - _INTERVAL:
                filesystems.discard(f"{self.folder}/{name}")

    def begin_at(self, batch: int) -> None:
        """For a query that had another folder before: Spark's reader allows no gap."""
        for earlier in range(max(batch - batch % _INTERVAL - 1, 0), batch):
            self.append(earlier, [])

    def _entries(self) -> dict[int, str]:
        stems = ((name.removesuffix(_COMPACT), name) for name in durable.names_in(self.folder))
        return {int(stem): name for stem, name in stems if stem.isdecimal()}

    def _lines(self) -> list[bytes]:
        for _ in range(_READ_TRIES):
            entries = self._entries()
            first = max((at for at, name in entries.items() if name.endswith(_COMPACT)), default=0)
            try:
                wanted = range(first, max(entries, default=-1) + 1)
                return [line for at in wanted for line in self._read(entries.get(at, str(at)))]
            except FileNotFoundError:
                continue  # A running query has compacted the log meanwhile.
        raise FormatError(f"{self.folder} lacks the entries of some batches")

    def _read(self, name: str) -> list[bytes]:
        with open_file(f"{self.folder}/{name}") as file:
            lines = file.read().splitlines()
        if lines[:1] != [_VERSION]:
            raise FormatError(f"{self.folder}/{name} is damaged, or of an unknown version")
        return lines[1:]


def _line(file: Entry) -> bytes:
    path = quote(file.path, "/:@!$&'()*+,;=")
    fields = {
        "path": f"file://{path}" if is_local(path) else path,
        "size": file.size,
        "isDir": False,
        "modificationTime": int((file.modified or 0) * 1000),
        "blockReplication": 1,
        "blockSize": 32 << 20,
        "action": "add",
    }
    return json.dumps(fields, separators=(",", ":")).encode()
