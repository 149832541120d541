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
_GOLDEN_RATIO = (5**0.5 - 1) / 2
_SAMPLES = 8
_WIDE_SAMPLES = 32
_MAX_DEPTH = 8
_MAX_OBJECTS = 20_000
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


def total_size(items: list[Any]) -> int:
    """Bytes held by a list, judged from a few items that are spread evenly over it."""
    return _POINTER * len(items) + _scaled(_spread(items, _WIDE_SAMPLES), len(items), set(), 0)


def table_size(table: dict[Any, Any]) -> int:
    """Bytes held by a dict, judged from a few entries that are spread evenly over it."""
    stride = len(table) // _WIDE_SAMPLES | 1
    # Not from the very first: that is often the hottest key, and stands for no other.
    keys = list(islice(table, stride // 2, None, stride))
    seen: set[int] = set()
    parts = (keys, [table.get(key) for key in keys])
    return sys.getsizeof(table) + sum(_scaled(part, len(table), seen, 0) for part in parts)


def _contents(items: Collection[Any], seen: set[int], depth: int) -> int:
    # Stepping through a set or a dict costs as much as it is long, so its head must do.
    picked = _spread(items, _SAMPLES) if type(items) is list else list(islice(items, 2 * _SAMPLES))
    return _scaled(picked, len(items), seen, depth)


def _spread(items: list[Any], count: int) -> list[Any]:
    if len(items) <= count:
        return items
    return [items[scattered(turn, len(items))] for turn in range(count)]


def scattered(turn: int, length: int) -> int:
    """Positions that spread evenly as `turn` counts up, and fall in step with no period."""
    return int((turn * _GOLDEN_RATIO + 0.5) % 1 * length)


def _scaled(picked: Sequence[Any], population: int, seen: set[int], depth: int) -> int:
    size = sum([heap_size(item, seen, depth + 1) for item in picked])
    return size * population // len(picked) if picked else 0


def _fields(value: object) -> Iterable[object]:
    attributes = getattr(value, "__dict__", None)
    if isinstance(attributes, dict):
        return list(attributes.values())
    return [getattr(value, name, None) for name in getattr(type(value), "__slots__", ())]
