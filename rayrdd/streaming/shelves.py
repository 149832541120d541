"""What one stream keeps in a checkpoint, by tick: an input's log, or the saves of a state."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd_storage import durable, filesystems, pickles, upkeep
from rayrdd_storage.paths import File
from rayrdd_storage.splits import Split
from rayrdd_storage.systems.base import Entry


class Shelf(ABC):
    def __init__(self, folder: str) -> None:
        self._folder = folder
        upkeep.make(folder)

    @abstractmethod
    def prune_before(self, tick: int) -> None: ...

    @abstractmethod
    def _is_whole(self, entry: Entry) -> bool: ...

    def _swept(self) -> list[str]:
        """The names in the folder, once what a killed program left unfinished is gone."""
        names = []
        for entry in filesystems.system(self._folder).children(self._folder):
            if self._is_whole(entry):
                names.append(entry.name)
            else:
                upkeep.remove(entry.path)
        return names


class Log(Shelf):
    """Pickle files that are named `TICK-NUMBER`. One thread may append while another reads."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._lock = threading.Lock()
        self._numbers: dict[int, list[int]] = {}
        for tick, number in sorted(tuple(map(int, name.split("-"))) for name in self._swept()):
            self._numbers.setdefault(tick, []).append(number)

    @property
    def last_tick(self) -> int:
        with self._lock:
            return max(self._numbers, default=0)

    def append(self, tick: int, records: Iterable[object]) -> None:
        with self._lock:
            numbers = self._numbers.setdefault(tick, [])
            with durable.drafted(self._path(tick, len(numbers))) as draft:
                pickles.write_records(draft, records)
            numbers.append(len(numbers))

    def read(self, tick: int) -> list[Any]:
        with self._lock:
            paths = [self._path(tick, number) for number in self._numbers.get(tick, ())]
        files = (File(path, filesystems.existing(path).size) for path in paths)
        lists = (some for file in files for some in pickles.read_records(Split(file, 0, file.size)))
        return [record for some in lists for record in some]

    def prune_before(self, tick: int) -> None:
        """The newest entry stays, since an input may go on from what it says."""
        tick = min(tick, self.last_tick)
        with self._lock:
            old = {one: self._numbers.pop(one) for one in list(self._numbers) if one < tick}
        for one, numbers in old.items():
            for number in numbers:
                filesystems.discard(self._path(one, number))

    def _is_whole(self, entry: Entry) -> bool:
        return entry.name.replace("-", "", 1).isdecimal()

    def _path(self, tick: int, number: int) -> str:
        return os.path.join(self._folder, f"{tick}-{number}")


class Saves(Shelf):
    """Folders of pickle files, each named for its tick. That of 0 is the initial state."""

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self.ticks = set(map(int, self._swept()))

    def save(self, tick: int, rdd: RDD[Any]) -> None:
        """From now on `rdd` reads the files, keeps its partitioner, and needs no ancestor."""
        rdd._seal()
        rdd._write_checkpoint(self._path(tick))
        durable.flush_folder(self._path(tick))
        self.ticks.add(tick)

    def load(self, tick: int, context: SparkContext) -> RDD[Any]:
        """Empty, if nothing was saved."""
        return context.pickleFile(self._path(tick)) if tick in self.ticks else context.emptyRDD()

    def prune_before(self, tick: int) -> None:
        for old in [one for one in self.ticks if one < tick]:
            self.ticks.remove(old)
            filesystems.discard(os.path.join(self._path(old), "_SUCCESS"))
            upkeep.remove(self._path(old))

    def _is_whole(self, entry: Entry) -> bool:
        return entry.name.isdecimal() and upkeep.exists(os.path.join(entry.path, "_SUCCESS"))

    def _path(self, tick: int) -> str:
        return os.path.join(self._folder, str(tick))
