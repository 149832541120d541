"""The names of `pyspark.util`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from rayrdd.core.properties import InheritableThread, inheritable_thread_target

__all__ = ["InheritableThread", "inheritable_thread_target"]

F = TypeVar("F", bound=Callable[..., Any])


def keyword_only(func: F) -> F:
    """For a method that takes only keywords, and finds those it got in `self._input_kwargs`."""

    @functools.wraps(func)
    def recording(self: Any, *args: Any, **kwargs: Any) -> Any:
        if args:
            raise TypeError(f"Method {func.__name__} forces keyword arguments.")
        self._input_kwargs = kwargs
        return func(self, **kwargs)

    return cast(F, recording)


def since(version: str | float) -> Callable[[F], F]:
    """Notes in a function's docstring which version added it."""

    def note(function: F) -> F:
        function.__doc__ = f"{function.__doc__ or ''}\n\n.. versionadded:: {version}"
        return function

    return note
