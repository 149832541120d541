"""Carrying an exception from a task to the driver as plain text and the user's own frames."""

import contextlib
import contextvars
import functools
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from dataclasses import dataclass

import rayrdd_dataframe
import rayrdd_storage

GENERATED_FILE = "<rayrdd>"
#: The line of our own code in a generated loop that also holds a user's lambdas.
GENERATED_LINE = 0
OWN_FOLDERS = (
    os.path.dirname(os.path.dirname(__file__)) + os.sep,
    os.path.dirname(rayrdd_dataframe.__file__) + os.sep,
    os.path.dirname(rayrdd_storage.__file__) + os.sep,
)
# Our own decorators put frames of these between ours and the user's.
_DECORATOR_FILES = (contextlib.__file__, functools.__file__)
_behalf = contextvars.ContextVar("the call that this thread works for", default="")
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
            if frame.lineno != GENERATED_LINE and not is_own_file(frame.filename)
        ]
        chain.append(Raised(summary(link), frames))
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    return chain


def summary(error: BaseException) -> str:
    """The last lines of its traceback: the class and the message."""
    return "".join(traceback.format_exception_only(error)).rstrip()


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


@contextlib.contextmanager
def on_behalf_of(site: str) -> Iterator[None]:
    """Give a call site to what a thread of our own does, with none of the user's frames."""
    token = _behalf.set(site)
    try:
        yield
    finally:
        _behalf.reset(token)


def call_site() -> str:
    """The call that brought the user's program into rayrdd, such as `map at job.py:12`."""
    called = caller = sys._getframe()
    while caller.f_back:
        caller = caller.f_back
        if is_own_file(filename := caller.f_code.co_filename):
            called = caller
        elif filename not in _DECORATOR_FILES:
            break
    if caller.f_code.co_filename == threading.__file__ and (site := _behalf.get()):
        return site
    return f"{called.f_code.co_name} at {caller.f_code.co_filename}:{caller.f_lineno}"
