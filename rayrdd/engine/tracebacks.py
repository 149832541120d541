"""Carrying an exception from a task to the driver as plain text and the user's own frames."""

import os
import sys
import traceback
from dataclasses import dataclass
from types import FrameType

import rayrdd_dataframe
import rayrdd_storage

GENERATED_FILE = "<rayrdd>"
OWN_FOLDERS = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(rayrdd_dataframe.__file__) + os.sep,
    os.path.dirname(rayrdd_storage.__file__) + os.sep,
)
_MAX_CHAIN = 8
_MAX_FRAMES = 200


@dataclass(frozen=True)
class Raised:
    """One exception. Only text travels, because an exception may not survive pickling."""

    summary: str
    frames: list[tuple[str, int | None, str, str | None]]


def capture(error: BaseException) -> list[Raised]:
    """`error`, followed by the exceptions that led to it."""
    chain: list[Raised] = []
    link: BaseException | None = error
    while link is not None and len(chain) < _MAX_CHAIN:
        frames = [
            (frame.filename, frame.lineno, frame.name, frame.line or None)
            for frame in traceback.extract_tb(link.__traceback__, limit=-_MAX_FRAMES)
            if not is_own_file(frame.filename)
        ]
        chain.append(Raised("".join(traceback.format_exception_only(link)).rstrip(), frames))
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return chain


def render(chain: list[Raised]) -> str:
    """The chain as Python would print it. Lines that the worker lacked are looked up here."""
    sections = []
    for raised in reversed(chain):
        stack = traceback.StackSummary.from_list(raised.frames)  # type: ignore[arg-type]
        heading = ["Traceback (most recent call last):\n"] if raised.frames else []
        sections.append("".join([*heading, *stack.format(), raised.summary]))
    return "\n\nThat led to:\n\n".join(sections)


def is_own_file(filename: str) -> bool:
    return filename == GENERATED_FILE or filename.startswith(OWN_FOLDERS)


def call_site() -> str:
    """The call that brought the user's program into rayrdd, such as `map at job.py:12`."""
    frame: FrameType = sys._getframe()
    while frame.f_back and is_own_file(frame.f_back.f_code.co_filename):
        frame = frame.f_back
    caller = frame.f_back or frame
    return f"{frame.f_code.co_name} at {caller.f_code.co_filename}:{caller.f_lineno}"
