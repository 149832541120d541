"""Functions and values, pickled once on the driver for many tasks."""

import contextvars
import itertools
import pickle
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from rayrdd.engine import blocks
from rayrdd.engine.unpicklable import explain
from rayrdd_storage import pickling

_met: contextvars.ContextVar[set["SharedValue"]] = contextvars.ContextVar("shared values met")


class Closure:
    """A value as it was at one moment. Every task unpickles a copy of its own."""

    def __init__(self, value: object) -> None:
        with shared_values_met() as met:
            try:
                data = pickling.dumps(value)
            except Exception as error:
                raise explain(value, error) from None
        self.blocks = blocks.put_bytes(data)
        #: The shared values that a task must be handed along with this one.
        self.shared = met


class SharedValue:
    """A value that each worker unpickles once, and keeps for as long as the driver does."""

    # Workers outlive drivers' contexts, but never serve two driver processes.
    _ids = itertools.count()
    _live: ClassVar[set[int]] = set()

    def __init__(self, value: object) -> None:
        self.id = next(self._ids)
        self.contents: Closure | None = Closure(value)
        self._live.add(self.id)
        weakref.finalize(self, self._live.discard, self.id)

    @classmethod
    def live_ids(cls) -> frozenset[int]:
        """The values that a worker may go on keeping."""
        return frozenset(cls._live)

    def attach(self) -> int:
        """Have the closure that is being pickled bring this value along. Returns its id."""
        if (met := _met.get(None)) is not None:
            met.add(self)
            self._live.add(self.id)
            met.update(self.contents.shared if self.contents else ())
        return self.id

    def release(self) -> None:
        """Have the workers drop their copies; they fetch it again if they need it."""
        self._live.discard(self.id)

    def destroy(self) -> None:
        self.release()
        self.contents = None


@contextmanager
def shared_values_met() -> Iterator[set[SharedValue]]:
    """Collects the shared values that are pickled inside the block."""
    token = _met.set(met := set[SharedValue]())
    try:
        yield met
    finally:
        _met.reset(token)


def load(stored: Sequence[blocks.Block]) -> object:
    """A fresh copy of the value in a closure's blocks."""
    return pickle.loads(blocks.get_bytes(stored))
