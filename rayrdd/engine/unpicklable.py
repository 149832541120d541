"""Finding the variable that keeps a function from being pickled."""

import contextlib
import functools
import types
from collections.abc import Iterator
from itertools import islice

import cloudpickle

from rayrdd.engine.tracebacks import is_own_file
from rayrdd.errors import PySparkPicklingError

_MAX_DEPTH = 30
_MAX_PARTS = 20_000


def explain(value: object, error: Exception) -> PySparkPicklingError:
    """An error that leads from the user's function to the object that `error` was about."""
    function: types.FunctionType | None = None
    trail = ""
    visited = {id(value)}
    for _ in range(0 if isinstance(error, RecursionError) else _MAX_DEPTH):
        parts = (part for part in islice(_parts(value), _MAX_PARTS) if id(part[1]) not in visited)
        culprit = next((part for part in parts if not _can_pickle(part[1])), None)
        if culprit is None:
            break
        if isinstance(value, types.FunctionType | types.MethodType):
            owner = getattr(value, "__func__", value)
            if isinstance(owner, types.FunctionType) and not is_own_file(
                owner.__code__.co_filename
            ):
                function, trail = owner, ""
        trail += culprit[0]
        value = culprit[1]
        visited.add(id(value))
    kind = type(value).__name__
    if function is None:
        return PySparkPicklingError(f"Cannot send an object of type {kind} to the workers: {error}")
    code = function.__code__
    return PySparkPicklingError(
        f"Cannot send {function.__name__} ({code.co_filename}, line {code.co_firstlineno}) to the "
        f"workers: it uses the variable `{trail}`, of type {kind}, which cannot be pickled "
        f"({error}). Make such objects inside the task, for example in mapPartitions."
    )


def _can_pickle(value: object) -> bool:
    try:
        cloudpickle.dumps(value)
    except Exception:
        return False
    return True


def _parts(value: object) -> Iterator[tuple[str, object]]:
    """What pickling `value` also pickles, each with the text that names it."""
    match value:
        case types.FunctionType():
            yield from _variables(value)
        case types.MethodType():
            yield from (("self", value.__self__), ("", value.__func__))
        case functools.partial():
            yield from (("", part) for part in (value.func, *value.args, *value.keywords.values()))
        case dict():
            yield from ((f"[{key!r}]", item) for key, item in value.items())
        case list() | tuple():
            yield from ((f"[{index}]", item) for index, item in enumerate(value))
        case _ if _has_ordinary_state(value):
            yield from ((f".{name}", item) for name, item in vars(value).items())
            if not isinstance(value, type):
                yield ".__class__", type(value)


def _has_ordinary_state(value: object) -> bool:
    # An object that refuses pickling itself, such as an RDD, is the culprit whatever it holds.
    refuses = not isinstance(value, type) and type(value).__reduce__ is not object.__reduce__
    return hasattr(value, "__dict__") and not refuses


def _variables(function: types.FunctionType) -> Iterator[tuple[str, object]]:
    code = function.__code__
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            yield name, cell.cell_contents
    for name in _names(code):
        if name in function.__globals__:
            yield name, function.__globals__[name]
    positional = code.co_varnames[: code.co_argcount]
    yield from zip(reversed(positional), reversed(function.__defaults__ or ()))
    yield from (function.__kwdefaults__ or {}).items()


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
