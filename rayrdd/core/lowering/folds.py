"""Reducers such as `lambda a, b: (a[0] + b[0], max(a[1], b[1]))`, applied to all keys at once.

The function is run once, with placeholders for what a key holds so far. If each field of its result
is that same field plus, or compared with, something of the new value, NumPy can repeat it in order.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from rayrdd.core.lowering import NotLowered
from rayrdd.core.lowering.numbers import (
    INT_LIMIT,
    NUMBER,
    as_number,
    is_float,
    magnitude,
    without_nan,
)
from rayrdd.core.lowering.operations import kernel, spread
from rayrdd_storage.vectors import Array, Numbers, Tuples, Vector


class _Unknown(Vector):
    """A value for each row that depends on the rows before it, so nothing can look at it."""

    is_plain = False

    def __init__(self, rows: int) -> None:
        self._rows = rows
        self.nbytes = 0

    def __len__(self) -> int:
        return self._rows

    def take(self, rows: Array) -> NoReturn:
        raise NotLowered

    def tolist(self) -> NoReturn:
        raise NotLowered


class _Held(_Unknown):
    def __init__(self, rows: int, by_key: Vector) -> None:
        super().__init__(rows)
        self.by_key = by_key


class _Updated(_Unknown):
    def __init__(self, function: np.ufunc, held: _Held, operand: Any) -> None:
        super().__init__(len(held))
        self.function = function
        self.held = held
        self.operand: Any = spread(operand, len(held))


for _function, _in_numpy in {operator.add: np.add, min: np.minimum, max: np.maximum}.items():
    kernel(_function, _Held, NUMBER)(partial(_Updated, _in_numpy))
    kernel(_function, NUMBER, _Held)(lambda new, held, way=_in_numpy: _Updated(way, held, new))


def fold(merge: Callable[[Vector], Vector], by_key: Vector, keys: Array) -> Vector:
    """`by_key` after one call of the reducer for each of `keys`, which are rows of it.

    `merge` calls the reducer with the given first argument, and the new values as its second.
    """
    placeholders = _placeholders(by_key, len(keys))
    return _apply(placeholders, merge(placeholders), keys)


def _placeholders(by_key: Vector, rows: int) -> Vector:
    if isinstance(by_key, Tuples):
        return Tuples(*(_placeholders(field, rows) for field in by_key.fields))
    return _Held(rows, by_key)


def _apply(held: Vector, result: Vector, keys: Array) -> Vector:
    if isinstance(held, Tuples) and isinstance(result, Tuples):
        fields = zip(held.fields, result.fields, strict=True)
        return Tuples(*(_apply(one, new, keys) for one, new in fields))
    if isinstance(held, _Held) and result is held:
        return held.by_key
    if not (isinstance(result, _Updated) and result.held is held):
        raise NotLowered
    if not isinstance(start := result.held.by_key, Numbers) or start.values.dtype == bool:
        raise NotLowered
    totals, operands = start.values.copy(), result.operand.values
    if result.function is np.add:
        operands = as_number(result.operand).astype(totals.dtype, casting="same_kind", copy=False)
        if (
            not is_float(totals)
            and magnitude(totals) + magnitude(operands) * len(keys) >= INT_LIMIT
        ):
            raise NotLowered
    if operands.dtype != totals.dtype:
        raise NotLowered
    result.function.at(totals, keys, operands)
    if result.function is not np.add and is_float(totals):
        # Of 0.0 and -0.0 Python keeps the first, and NumPy either.
        tied = start.values[totals == 0], operands[totals[keys] == 0]
        if any(np.signbit(values[values == 0]).any() for values in tied):
            raise NotLowered
    return Numbers(without_nan(totals))
