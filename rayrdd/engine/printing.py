"""Bringing what a task prints to the driver's standard error, where PySpark shows it too."""

import contextlib
import io
from collections.abc import Callable, Iterator

MAX_PRINTED_BYTES = 16 << 20


class _Bounded(io.BytesIO):
    dropped = 0

    def write(self, data: bytes) -> int:  # type: ignore[override]
        if self.tell() < MAX_PRINTED_BYTES:
            return super().write(data)
        self.dropped += len(data)
        return len(data)

    def fileno(self) -> int:
        return 2  # For `subprocess.run(..., stdout=sys.stdout)`.

    def close(self) -> None:
        """Stays open, whatever a task does, because the next one needs it."""


# One stream for the worker's life: a logging handler keeps the stream that it was made with.
_buffer = _Bounded()
_stream = io.TextIOWrapper(_buffer, "utf-8", "backslashreplace", write_through=True)


@contextlib.contextmanager
def captured() -> Iterator[Callable[[], str]]:
    """Redirect both standard streams, and give a function that takes what they have received."""
    with contextlib.redirect_stdout(_stream), contextlib.redirect_stderr(_stream):
        yield _take


def _take() -> str:
    text = _buffer.getvalue().decode(errors="replace")
    if _buffer.dropped:
        text += f"\n[rayrdd left out {_buffer.dropped:,} more bytes that this task printed]\n"
    _buffer.seek(0)
    _buffer.truncate()
    _buffer.dropped = 0
    return text
