"""Local folders that a running program is using, though nothing on disk refers to them."""

import contextlib
import fcntl
import os
import shutil
import weakref
from collections.abc import Container


class Claim:
    """A new folder. Unless it is kept, it goes when this is released or the program ends.

    The system frees the lock of a program that is killed, and `remove_unclaimed` then takes over.
    The caller sees to it that no such sweep runs while a claim is being made.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        os.makedirs(folder)
        self._descriptor = os.open(folder, os.O_RDONLY)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        self._removal = weakref.finalize(self, _remove, folder, self._descriptor, os.getpid())

    def release(self) -> None:
        self._removal()

    def keep(self) -> None:
        """Leave the folder to whatever refers to it now."""
        if self._removal.detach():
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)


def remove_unclaimed(parent: str, sparing: Container[str]) -> None:
    """Remove the folders in `parent` that nobody claims, unless their names are in `sparing`."""
    for name in os.listdir(parent) if os.path.isdir(parent) else ():
        if name not in sparing:
            with contextlib.suppress(OSError):  # It is claimed, gone, or another user's.
                descriptor = os.open(folder := os.path.join(parent, name), os.O_RDONLY)
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder, ignore_errors=True)
                finally:
                    os.close(descriptor)


def _remove(folder: str, descriptor: int, owner: int) -> None:
    if os.getpid() == owner:  # A forked child ends too.
        shutil.rmtree(folder, ignore_errors=True)
    os.close(descriptor)
