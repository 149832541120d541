"""How a persisted RDD is kept."""

from dataclasses import astuple, dataclass
from typing import ClassVar, Self


@dataclass(frozen=True, repr=False)
class StorageLevel:
    """In memory, on disk or both, on how many nodes.

    Cached partitions are always serialized and off Python's heap, so `useOffHeap` and
    `deserialized` make no difference.
    """

    useDisk: bool
    useMemory: bool
    useOffHeap: bool
    deserialized: bool
    replication: int = 1

    # What the cache has no room for is rebuilt when it is needed.
    MEMORY_ONLY: ClassVar[Self]
    MEMORY_ONLY_2: ClassVar[Self]
    # What the cache has no room for goes to disk. The last two behave as the first.
    MEMORY_AND_DISK: ClassVar[Self]
    MEMORY_AND_DISK_2: ClassVar[Self]
    OFF_HEAP: ClassVar[Self]
    MEMORY_AND_DISK_DESER: ClassVar[Self]
    # These take nothing from the cache's budget.
    DISK_ONLY: ClassVar[Self]
    DISK_ONLY_2: ClassVar[Self]
    DISK_ONLY_3: ClassVar[Self]
    NONE: ClassVar[Self]

    def __repr__(self) -> str:
        return f"StorageLevel{astuple(self)}"

    def __str__(self) -> str:
        places = {"Disk": self.useDisk, "Memory": self.useMemory, "OffHeap": self.useOffHeap}
        form = "Deserialized" if self.deserialized else "Serialized"
        words = [*(place for place, used in places.items() if used), form]
        return f"{' '.join(words)} {self.replication}x Replicated"


def _level(*, disk: bool = False, memory: bool = False, copies: int = 1) -> StorageLevel:
    return StorageLevel(disk, memory, useOffHeap=False, deserialized=False, replication=copies)


StorageLevel.NONE = _level()
StorageLevel.DISK_ONLY = _level(disk=True)
StorageLevel.DISK_ONLY_2 = _level(disk=True, copies=2)
StorageLevel.DISK_ONLY_3 = _level(disk=True, copies=3)
StorageLevel.MEMORY_ONLY = _level(memory=True)
StorageLevel.MEMORY_ONLY_2 = _level(memory=True, copies=2)
StorageLevel.MEMORY_AND_DISK = _level(memory=True, disk=True)
StorageLevel.MEMORY_AND_DISK_2 = _level(memory=True, disk=True, copies=2)
StorageLevel.MEMORY_AND_DISK_DESER = StorageLevel(True, True, useOffHeap=False, deserialized=True)
StorageLevel.OFF_HEAP = StorageLevel(True, True, useOffHeap=True, deserialized=False)
