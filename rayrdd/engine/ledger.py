"""Counting each partition's accumulator updates once."""

from collections.abc import Callable, Container

from rayrdd.engine.registry import Entry


class Ledger:
    """Holds back updates while a rebuilt ancestor could still void them, and applies the rest."""

    def __init__(self, apply: Callable[[bytes], None]) -> None:
        self._apply = apply
        self._held: dict[tuple[Entry, int], bytes] = {}

    def record(self, entry: Entry, partition: int, updates: bytes, *, final: bool) -> None:
        if partition in entry.counted:
            return
        self._held[entry, partition] = updates
        if final:
            self._settle(entry, partition)

    def void(self, entry: Entry) -> None:
        self._held = {key: held for key, held in self._held.items() if key[0] is not entry}

    @property
    def is_empty(self) -> bool:
        return not self._held

    def settle(self, but_for: Container[object]) -> None:
        for entry, partition in [key for key in self._held if key[0].vertex() not in but_for]:
            self._settle(entry, partition)

    def _settle(self, entry: Entry, partition: int) -> None:
        entry.counted.add(partition)
        self._apply(self._held.pop((entry, partition)))
