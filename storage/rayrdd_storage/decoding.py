"""What every bulk decoding of records needs."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Decoding makes no garbage, but its allocations would set off many collections."""
    was_enabled = gc.isenabled()
    if was_enabled:  # Or else another thread could resume it just before, and nobody after.
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
