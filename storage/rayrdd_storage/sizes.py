"""Cheap, repeatable estimates of the memory that Python objects hold.

They come from samples of the objects, not from the process's resident size, so a task that runs
twice cuts its batches and spills at the same records, and produces the same bytes.
"""

import sys
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any

_POINTER = 8
_SAMPLES = 8
_MAX_DEPTH = 8
_MAX_OBJECTS = 2000
_FLAT = frozenset({int, float, bool, type(None)})
_SHARED = (type, ModuleType, FunctionType)


def heap_size(value: object, seen: set[int], depth: int = 0) -> int:
    """Bytes held by `value` and what it contains, leaving out the objects whose ids are `seen`."""
    if type(value) in _FLAT:
        return sys.getsizeof(value)
    if id(value) in seen or isinstance(value, _SHARED):
        return 0
    seen.add(id(value))
    size = sys.getsizeof(value)
    if isinstance(value, str | bytes) or depth >= _MAX_DEPTH or len(seen) > _MAX_OBJECTS:
        return size
    if isinstance(value, dict):
        return size + sum(_contents(part, seen, depth) for part in (value.keys(), value.values()))
    if isinstance(value, list | tuple | set | frozenset | deque):
        return size + _contents(value, seen, depth)
    # An array that views another's buffer reports only its header.
    if isinstance(nbytes := getattr(type(value), "nbytes", None) and value.nbytes, int):  # type: ignore[attr-defined]
        return max(size, nbytes)
    return size + sum(heap_size(field, seen, depth + 1) for field in _fields(value))


def total_size(items: Collection[Any]) -> int:
    """Bytes held by a collection's items, judged from a few that are spread evenly over it."""
    return _POINTER * len(items) + _contents(items, set(), 0, samples=4 * _SAMPLES)


def _contents(items: Collection[Any], seen: set[int], depth: int, samples: int = _SAMPLES) -> int:
    stride = max(1, len(items) // samples)
    picked: Sequence[Any]
    if isinstance(items, list):
        picked = items[::stride]
    else:
        # Stepping through a nested set or dict costs as much as it is long, so take its head.
        picked = list(islice(items, 0, None, stride) if depth == 0 else islice(items, 2 * samples))
    if not picked:
        return 0
    return sum([heap_size(item, seen, depth + 1) for item in picked]) * len(items) // len(picked)


def _fields(value: object) -> Iterable[object]:
    attributes = getattr(value, "__dict__", None)
    if isinstance(attributes, dict):
        return list(attributes.values())
    return [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
