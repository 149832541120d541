"""Local properties: what a thread attaches to the jobs that it starts, such as their group."""

import functools
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class _Local(threading.local):
    def __init__(self) -> None:
        self.values: dict[str, str] = {}


_local = _Local()


def of_this_thread() -> dict[str, str]:
    return _local.values


def reset() -> None:
    """Empty every thread's properties, for a new context."""
    global _local
    _local = _Local()


def inheritable_thread_target(f: Callable[P, T]) -> Callable[P, T]:
    """Wrap `f` to run, on any thread, with the local properties that this thread has now."""
    if not callable(f):  # PySpark also takes a session here, and then returns the decorator.
        return inheritable_thread_target
    inherited = dict(_local.values)

    @functools.wraps(f)
    def with_properties(*args: P.args, **kwargs: P.kwargs) -> T:
        _local.values = dict(inherited)
        return f(*args, **kwargs)

    return with_properties


class InheritableThread(threading.Thread):
    """A thread that starts with its parent's job group and other local properties."""

    def __init__(
        self, target: Callable[..., Any], *args: Any, session: object = None, **kwargs: Any
    ) -> None:
        super().__init__(None, target, *args, **kwargs)

    def start(self) -> None:
        self.run = inheritable_thread_target(self.run)  # type: ignore[method-assign]
        super().start()
