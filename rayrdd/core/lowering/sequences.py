"""Kernels for tuples, lists and groups."""

import operator
from functools import partial
from typing import Any

import numpy as np

from rayrdd.core.lowering import NotLowered
from rayrdd.core.lowering.numbers import INT_LIMIT, as_number, is_float, magnitude
from rayrdd.core.lowering.operations import (
    MAX_ITEMS,
    by_kernel,
    items_of,
    kernel,
    lists_of,
    spread,
)
from rayrdd.core.lowering.texts import clip
from rayrdd_storage.vectors import (
    Array,
    Lists,
    Numbers,
    Objects,
    Optionals,
    Tuples,
    Vector,
    concat,
    offsets_of,
)

_MAX_FIELDS = 64


def listed(items: list[Any], kind: Any, rows: int) -> Lists:
    """The display `[a, b, ...]`."""
    if rows * len(items) > MAX_ITEMS:
        raise NotLowered
    pool = concat([spread(item, rows) for item in items])
    picks = np.arange(len(pool)).reshape(len(items), rows).T.ravel()
    return Lists(kind, np.arange(rows) * len(items), np.full(rows, len(items)), picks, pool)


def iterated(value: Any, rows: int) -> Lists:
    """What a loop over `value` meets."""
    if type(value) is Tuples and not value.mutable_parts:
        return listed(list(value.fields), tuple, rows)
    if type(value) in (tuple, range) and len(value) <= _MAX_FIELDS:
        return listed(list(value), tuple, rows)
    if type(value) is Objects and value.is_plain and set(map(type, value)) <= {list, set, tuple}:
        return lists_of(iter, value.tolist())
    if not isinstance(value, Lists):
        raise NotLowered
    return value


def unpacked(value: Any, count: int) -> list[Any]:
    """The right-hand side of `a, b = value`."""
    if isinstance(value, Lists) and (value.counts == count).all():
        return [_at(value, value.starts + index) for index in range(count)]
    fields = value.fields if type(value) is Tuples else value
    if type(fields) is not tuple or len(fields) != count:
        raise NotLowered
    return list(fields)


def chained(first: Lists, second: Lists) -> Lists:
    """Each row's items from `first`, and then from `second`."""
    if not (first.total and second.total):
        return first if first.total else second
    picks = np.argsort(np.concatenate([first.owners, second.owners]), kind="stable")
    counts = first.counts + second.counts
    pool = concat([items_of(first), items_of(second)])
    return Lists(first.kind, offsets_of(counts)[:-1], counts, picks, pool)


def as_kind(kind: Any, lists: Lists) -> Lists:
    return Lists(kind, lists.starts, lists.counts, lists.picks, lists.pool)


def _at(lists: Lists, places: Array) -> Vector:
    return lists.pool.take(lists.picks.take(places))


@kernel(operator.getitem, Tuples, (int, slice))
def _field(tuples: Tuples, index: Any) -> Any:
    chosen = tuples.fields[index]
    return chosen and Tuples(*chosen) if isinstance(index, slice) else chosen


@kernel(operator.getitem, Lists, (int, Numbers))
def _item(lists: Lists, index: Any) -> Vector | None:
    if lists.kind not in (list, tuple) or is_float(places := as_number(index)):
        return None
    places = np.where(places < 0, lists.counts + places, places)
    exists = (places >= 0) & (places < lists.counts)
    return _at(lists, lists.starts + places) if exists.all() else None


@kernel(operator.getitem, Lists, slice)
def _slice(lists: Lists, bounds: slice) -> Lists | None:
    if lists.kind not in (list, tuple) or (clipped := clip(bounds, lists.counts)) is None:
        return None
    return Lists(lists.kind, lists.starts + clipped[0], clipped[1], lists.picks, lists.pool)


@kernel(tuple, Lists)
def _to_tuple(lists: Lists) -> Vector:
    width = int(lists.counts[0])
    if 0 < width <= _MAX_FIELDS and (lists.counts == width).all():
        return Tuples(*unpacked(lists, width))
    return as_kind(tuple, lists)


kernel(list, Lists)(partial(as_kind, list))
kernel(tuple, Tuples)(lambda tuples: tuples)
kernel(operator.add, Tuples, Tuples)(lambda left, right: Tuples(*left.fields, *right.fields))
kernel(len, Tuples)(lambda tuples: len(tuples.fields))
kernel(bool, Tuples)(lambda _: True)
kernel(len, Lists)(lambda lists: None if lists.kind is iter else lists.counts)
kernel(bool, Lists)(lambda lists: None if lists.kind is iter else lists.counts > 0)


@kernel(bool, Optionals)
def _is_true(optionals: Optionals) -> Array | None:
    if (of_values := by_kernel(bool, [optionals.values])) is None:
        return None
    truth = optionals.present.copy()
    truth[truth] = of_values.values if isinstance(of_values, Numbers) else of_values
    return truth


@kernel(range, int, Numbers)
def _range(start: int, stops: Numbers) -> Lists | None:
    if is_float(stops.values) or magnitude(stops.values) + abs(start) > MAX_ITEMS:
        return None
    counts = np.maximum(as_number(stops) - start, 0)
    picks = np.arange(counts.max())
    return Lists(iter, np.zeros_like(counts), counts, picks, Numbers(picks + start))


kernel(range, Numbers)(partial(_range, 0))


def _reduce(function: np.ufunc, lists: Lists) -> Array | None:
    """Integers alone: how floats are summed differs between versions of Python."""
    items = items_of(lists)
    if not isinstance(items, Numbers) or items.values.dtype.kind != "i" or not lists.counts.all():
        return None
    if function is np.add and magnitude(items.values) * int(lists.counts.max()) >= INT_LIMIT:
        return None
    return function.reduceat(items.values, offsets_of(lists.counts)[:-1])


kernel(sum, Lists)(partial(_reduce, np.add))
kernel(min, Lists)(partial(_reduce, np.minimum))
kernel(max, Lists)(partial(_reduce, np.maximum))
