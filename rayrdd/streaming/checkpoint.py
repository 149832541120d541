"""The checkpoint of a `StreamingContext`. Version 1 is laid out like this:

    dstreams.json      the `Manifest`, which names the run; it is written last
    RUN/program        the calls that built the graph, as `program` pickles them
    RUN/progress.json  the last batch that is done, and the oldest tick that each shelf still has
    RUN/input-N/       the `Log` of the program's Nth input
    RUN/state-N/       the `Saves` of its Nth updateStateByKey

Nothing else is needed to go on, because every other RDD is made again from these.
"""

import contextlib
import fcntl
import json
import os
import re
import sys
import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from rayrdd.core.conf import SparkConf
from rayrdd.errors import SparkRuntimeException
from rayrdd.streaming.clock import Clock
from rayrdd_storage import access, durable, filesystems, upkeep

VERSION = 1
PYTHON = "{}.{}".format(*sys.version_info)
_MANIFEST = "dstreams.json"
_RUN = re.compile(r"run-[0-9a-f]{32}")
_FOREIGN = {
    r"checkpoint-\d+(\.bk)?|receivedBlockMetadata": "Apache Spark, which stores Java objects",
    r"offsets|commits": "a query of Structured Streaming",
}


class Manifest(NamedTuple):
    run: str
    zero: int
    interval: int
    python: str
    #: For each shelf, the kind of its stream and the ticks between that stream's batches.
    shape: dict[str, str]
    #: The settings, with None for a secret.
    settings: dict[str, str | None]


class Checkpoint:
    def __init__(self, folder: str, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self.clock = Clock(manifest.zero, manifest.interval)
        self._run = os.path.join(folder, manifest.run)
        self._lock = contextlib.ExitStack()

    @classmethod
    def new(cls, folder: str, clock: Clock, shape: dict[str, str], conf: SparkConf) -> Self:
        """One that nobody finds until it is published."""
        run = f"run-{uuid.uuid4().hex}"
        return cls(folder, Manifest(run, *clock, PYTHON, shape, _recordable(conf)))

    @classmethod
    def find(cls, folder: str) -> Self | None:
        if not upkeep.exists(path := os.path.join(folder, _MANIFEST)):
            _refuse_foreign(folder)
            return None
        stored = _read_json(path)
        if (version := stored.pop("version", None)) != VERSION:
            raise refusal(folder, f"it has format version {version}. Upgrade rayrdd to open it.")
        if stored.keys() != set(Manifest._fields) or not _RUN.fullmatch(str(stored["run"])):
            raise refusal(folder, f"its {_MANIFEST} is damaged.")
        return cls(folder, Manifest(**stored))

    def path(self, name: str) -> str:
        return os.path.join(self._run, name)

    def acquire(self) -> None:
        """On a local disk, keep out a second program. The system unlocks for one that dies."""
        upkeep.make(self._run)
        if filesystems.is_local(self.folder):
            file = self._lock.enter_context(open(self.path("lock"), "ab"))  # noqa: SIM115
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self.release()
                raise refusal(self.folder, "another program is running from it.") from None

    def release(self) -> None:
        self._lock.close()

    def publish(self, program: bytes | None, conf: SparkConf) -> None:
        """Make this the folder's checkpoint, with this program. An idle earlier run is removed."""
        if program is None:
            filesystems.discard(self.path("program"))
        else:
            durable.write(self.path("program"), program)
        earlier = None
        with contextlib.suppress(SparkRuntimeException):
            earlier = self.find(self.folder)
        self.manifest = self.manifest._replace(python=PYTHON, settings=_recordable(conf))
        stored = {"version": VERSION, **self.manifest._asdict()}
        durable.write(os.path.join(self.folder, _MANIFEST), json.dumps(stored, indent=1).encode())
        if earlier and earlier.manifest.run != self.manifest.run:
            with contextlib.suppress(SparkRuntimeException), earlier._lock:
                earlier.acquire()
                upkeep.remove(earlier._run)

    def program(self) -> bytes | None:
        """None if its functions could not be pickled."""
        return _read(path) if upkeep.exists(path := self.path("program")) else None

    def progress(self) -> tuple[int, dict[str, int]]:
        stored = _read_json(self.path("progress.json"))
        return stored["done"], stored["oldest"]

    def record_progress(self, done: int, oldest: Mapping[str, int]) -> None:
        durable.write_json(self.path("progress.json"), {"done": done, "oldest": oldest})


def refusal(folder: str, reason: str) -> SparkRuntimeException:
    return SparkRuntimeException(f"The checkpoint in {folder} cannot be used: {reason}")


def _refuse_foreign(folder: str) -> None:
    names = [entry.name for entry in filesystems.system(folder).children(folder)]
    for pattern, writer in _FOREIGN.items():
        if any(re.fullmatch(pattern, name) for name in names):
            raise refusal(folder, f"it was written by {writer}. Give this stream a new folder.")


def _recordable(conf: SparkConf) -> dict[str, str | None]:
    return {
        key: value if access.recordable(key, value) == value else None
        for key, value in conf.getAll()
        if key != "spark.app.id"
    }


def _read(path: str) -> bytes:
    with filesystems.open_file(path) as file:
        return file.read()


def _read_json(path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(_read(path)))
    except (FileNotFoundError, TypeError, ValueError):
        raise refusal(os.path.dirname(path), f"{path} is missing or damaged.") from None
