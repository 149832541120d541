"""Changing environment variables, or a module's, for a while."""

import contextlib
import os
from collections.abc import Iterator, Mapping


@contextlib.contextmanager
def variables_set(variables: Mapping[str, str], *also_restore: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in (*variables, *also_restore)}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextlib.contextmanager
def replaced(module: object, name: str, value: object) -> Iterator[None]:
    """For what Ray has no option for, or read from its variables when it was first imported."""
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, before)
