"""Received data on its way into batches: logged first, and held back if the batches are slow."""

import threading
from typing import NamedTuple, Self

from rayrdd.streaming.clock import Clock
from rayrdd.streaming.shelves import Log

_FIRST_ALLOWANCE = 16 << 20
_LEAST_ALLOWANCE = 1 << 20
_MOST_ALLOWANCE = 512 << 20
_MOST_GROWTH = 4
# The share of an interval that a batch should take. The rest makes up for a slow one.
_LOAD = 0.9


class Block(NamedTuple):
    data: bytes
    lines: int

    @classmethod
    def of(cls, data: bytes) -> Self:
        return cls(data, data.count(b"\n"))


class Intake:
    """A batch may have as many bytes as the last ones show to fit in an interval.

    When it is full, or two batches' worth is unprocessed, `add` waits. The receiver then stops
    reading, and TCP makes the sender wait too.
    """

    def __init__(self, clock: Clock, log: Log | None, settled: int) -> None:
        self._clock = clock
        self._log = log
        #: The last batch that has a block.
        self.last_tick = log.last_tick if log else 0
        self._closed = self._restored = max(settled, self.last_tick)
        self._waiting: dict[int, list[Block]] = {}
        self._unprocessed: dict[int, int] = {}
        self._allowance: float = _FIRST_ALLOWANCE
        self._is_limited = True
        self._changed = threading.Condition()

    def add(self, block: Block) -> None:
        with self._changed:
            while self._is_full(tick := max(self._clock.open_tick(), self._closed + 1)):
                self._changed.wait(self._clock.seconds_until(tick))
            if self._log:
                self._log.append(tick, [block.data])
            self._waiting.setdefault(tick, []).append(block)
            self._unprocessed[tick] = self._unprocessed.get(tick, 0) + len(block.data)
            # If the system's clock is set back, later lines must still not overtake these.
            self.last_tick, self._closed = tick, tick - 1

    def take(self, tick: int) -> list[Block]:
        """Close a batch, and give its blocks."""
        if self._log and tick <= self._restored:
            return list(map(Block.of, self._log.read(tick)))
        with self._changed:
            self._closed = max(self._closed, tick)
            return self._waiting.pop(tick, [])

    def processed(self, tick: int, seconds: float) -> None:
        with self._changed:
            size = self._unprocessed.pop(tick, 0)
            load = seconds * 1000 / self._clock.interval / _LOAD
            # A small batch's time is mostly fixed costs, and says little unless it was too long.
            if size and (load > 1 or 2 * size >= self._allowance):
                fitting = size / max(load, 1 / _MOST_GROWTH)
                self._allowance = min(max(fitting, _LEAST_ALLOWANCE), _MOST_ALLOWANCE)
            self._changed.notify()

    def lift_limit(self) -> None:
        """Let a receiver that is closing hand over what it has read."""
        with self._changed:
            self._is_limited = False
            self._changed.notify()

    def _is_full(self, tick: int) -> bool:
        own, backlog = self._unprocessed.get(tick, 0), sum(self._unprocessed.values())
        return self._is_limited and max(own, backlog / 2) >= self._allowance
