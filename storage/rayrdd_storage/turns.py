"""One commit at a time in a remote folder, on file systems that have no locks.

A writer stores a claim in the folder and then lists it. Of two that do so at once, at least one
sees the other's claim, withdraws its own, and tries again. The holder keeps changing its claim, so
one that stays the same for a whole lease is a killed writer's. No two clocks are compared.
"""

import contextlib
import itertools
import os
import random
import threading
import time
import uuid
from collections.abc import Iterator

from rayrdd_storage import filesystems
from rayrdd_storage.systems.base import Entry

LEASE_SECONDS = 60.0
_PREFIX = "_rayrdd-turn-"
_RENEWALS_PER_LEASE = 12
_MAX_PAUSE_SECONDS = 2.0


class Turn:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._claim = f"{folder}/{_PREFIX}{uuid.uuid4().hex}"
        self._sizes = itertools.count(1)
        # By the wall clock, which runs on while a machine sleeps.
        self._stored_at = 0.0

    @property
    def is_held(self) -> bool:
        """It ends at half of the lease, which leaves time for a request that is on its way."""
        return time.time() - self._stored_at < LEASE_SECONDS / 2

    def check(self) -> None:
        if not self.is_held:
            raise TimeoutError(
                f"The commit to {self._folder} stalled for so long that another may have begun. "
                "Nothing was written"
            )

    def take(self, waits: bool) -> None:
        system = filesystems.system(self._folder)
        system.make_folder(self._folder)
        first_seen: dict[Entry, float] = {}
        # Not the shared generator, which two programs may have given the same seed.
        pause, chance = 0.1, random.SystemRandom()
        while True:
            self._stored_at, began = self._store(), time.monotonic()
            claims = filter(is_claim, system.children(self._folder))
            rivals = [one for one in claims if one.path != self._claim]
            since = [first_seen.setdefault(one, time.monotonic()) for one in rivals]
            if all(began - one > LEASE_SECONDS for one in since):
                break
            if not waits and len(first_seen) > len({one.path for one in first_seen}):
                raise BlockingIOError(f"{self._folder} is held by a writer that is alive")
            filesystems.discard(self._claim)
            time.sleep(chance.uniform(0, pause))
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)
        for rival in rivals:
            filesystems.discard(rival.path)

    def renew_until(self, ended: threading.Event) -> None:
        while not ended.wait(LEASE_SECONDS / _RENEWALS_PER_LEASE):
            with contextlib.suppress(OSError):  # The next try may still be in time.
                stored_at = self._store()
                if not self.is_held:
                    return
                self._stored_at = stored_at

    def give_up(self) -> None:
        # A claim that stays only delays the next writer, and an error would mask the outcome.
        with contextlib.suppress(OSError):
            filesystems.discard(self._claim)

    def _store(self) -> float:
        """Gives the time at which it began."""
        began = time.time()
        with filesystems.open_file(self._claim, "wb") as file:
            file.write(bytes(next(self._sizes)))
        return began


@contextlib.contextmanager
def exclusive(target: str, waits: bool = True) -> Iterator[Turn]:
    """Wait for other commits to `target`, or to the table that it is a partition of.

    Without `waits`, it waits only for the lease of a writer that was killed.
    """
    while "=" in os.path.basename(target):
        target = os.path.dirname(target)
    turn, ended = Turn(target), threading.Event()
    with contextlib.ExitStack() as stack:
        stack.callback(turn.give_up)
        turn.take(waits)
        (renewer := threading.Thread(target=turn.renew_until, args=(ended,), daemon=True)).start()
        stack.callback(renewer.join)
        stack.callback(ended.set)
        yield turn


def is_claim(entry: Entry) -> bool:
    return entry.name.startswith(_PREFIX)
