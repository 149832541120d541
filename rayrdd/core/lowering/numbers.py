"""Kernels for numbers. Python's integers never overflow, so each first bounds its result."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.core.lowering import NotLowered
from rayrdd.core.lowering.operations import kernel
from rayrdd_storage.vectors import Array, Numbers, Texts, to_arrow, to_numpy

NUMBER = (Numbers, int, float, bool)
INT_LIMIT = 1 << 63
# Up to here, a float holds every integer.
_EXACT_FLOATS = 1 << 53


def magnitude(values: Array) -> int:
    return max(int(values.max(initial=0)), -int(values.min(initial=0)))


def is_float(values: Array) -> bool:
    return bool(values.dtype.kind == "f")


def as_number(value: Any) -> Array:
    """An operand of arithmetic, in which booleans are integers."""
    values = value.values if isinstance(value, Numbers) else np.asarray(value)
    if values.dtype.kind not in "bif":
        raise NotLowered
    return values if is_float(values) else values.astype(np.int64, copy=False)


def without_nan(values: Array) -> Array:
    if is_float(values) and np.isnan(values).any():
        raise NotLowered
    return values


def _is_exact_as_float(*operands: Array) -> bool:
    return all(is_float(values) or magnitude(values) <= _EXACT_FLOATS for values in operands)


def _arithmetic(function: Any, bound: Callable[[int, int], int], a: Any, b: Any) -> Array | None:
    left, right = as_number(a), as_number(b)
    if not (is_float(left) or is_float(right)) and (
        bound(magnitude(left), magnitude(right)) >= INT_LIMIT
    ):
        return None
    return without_nan(function(left, right))


def _whole_division(function: Any, a: Any, b: Any) -> Array | None:
    left, right = as_number(a), as_number(b)
    if is_float(left) or is_float(right) or not right.all() or magnitude(left) >= INT_LIMIT:
        return None
    quotients = left // right  # NumPy is far quicker at this than at remainders.
    return quotients if function is operator.floordiv else left - quotients * right


def _comparison(function: Any, a: Any, b: Any) -> Array | None:
    left, right = as_number(a), as_number(b)
    is_exact = is_float(left) == is_float(right) or _is_exact_as_float(left, right)
    return function(left, right) if is_exact else None


def _bitwise(function: Any, a: Any, b: Any) -> Array | None:
    left, right = (one.values if isinstance(one, Numbers) else np.asarray(one) for one in (a, b))
    return function(left, right) if {left.dtype.kind, right.dtype.kind} <= {"b", "i"} else None


def _choice(beats: Any, a: Any, b: Any) -> Array | None:
    left, right = (one.values if isinstance(one, Numbers) else np.asarray(one) for one in (a, b))
    if left.dtype != right.dtype:
        return None
    return np.where(beats(without_nan(right), without_nan(left)), right, left)


for _function, _implementation in [
    (operator.add, partial(_arithmetic, np.add, operator.add)),
    (operator.sub, partial(_arithmetic, np.subtract, operator.add)),
    (operator.mul, partial(_arithmetic, np.multiply, operator.mul)),
    (min, partial(_choice, operator.lt)),
    (max, partial(_choice, operator.gt)),
    *((one, partial(_whole_division, one)) for one in (operator.floordiv, operator.mod)),
    *((one, partial(_bitwise, one)) for one in (operator.and_, operator.or_, operator.xor)),
    *(
        (one, partial(_comparison, one))
        for one in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
    ),
]:
    kernel(_function, NUMBER, NUMBER)(_implementation)


@kernel(operator.truediv, NUMBER, NUMBER)
def _divide(a: Any, b: Any) -> Array | None:
    left, right = as_number(a), as_number(b)
    return without_nan(left / right) if right.all() and _is_exact_as_float(left, right) else None


@kernel(operator.pow, Numbers, int)
def _power(base: Numbers, exponent: int) -> Array | None:
    values = as_number(base)
    fits = not is_float(values) and 0 <= exponent < 64 and magnitude(values) ** exponent < INT_LIMIT
    return values**exponent if fits else None


@kernel(operator.rshift, Numbers, int)
def _shift_right(numbers: Numbers, bits: int) -> Array | None:
    values = as_number(numbers)
    return values >> bits if not is_float(values) and 0 <= bits < 64 else None


def _of_sign(function: Any, numbers: Numbers) -> Array | None:
    values = as_number(numbers)
    return function(values) if is_float(values) or magnitude(values) < INT_LIMIT else None


kernel(operator.neg, Numbers)(partial(_of_sign, np.negative))
kernel(abs, Numbers)(partial(_of_sign, np.abs))


@kernel(math.sqrt, Numbers)
def _square_root(numbers: Numbers) -> Array:
    return without_nan(np.sqrt(_to_float(numbers)))


@kernel(bool, Numbers)
def _to_bool(numbers: Numbers) -> Array:
    return numbers.values.astype(bool, copy=False)


@kernel(float, Numbers)
def _to_float(numbers: Numbers) -> Array:
    return numbers.values.astype(np.float64, copy=False)


@kernel(int, Numbers)
def _to_int(numbers: Numbers) -> Array | None:
    values = as_number(numbers)
    return values.astype(np.int64) if magnitude(values) < INT_LIMIT else None


@kernel(str, Numbers)
def _to_text(numbers: Numbers) -> Texts | None:
    if numbers.values.dtype.kind != "i":
        return None
    return Texts.of_arrow(to_arrow(numbers.values).cast(pa.large_string()))


@kernel(int, Texts)
def _parse_int(texts: Texts) -> Array | None:
    # Arrow also reads hexadecimal, and every other spelling that it takes has no byte above "9".
    return _parsed(texts, np.int64) if texts.data.max(initial=0) <= ord("9") else None


@kernel(float, Texts)
def _parse_float(texts: Texts) -> Array | None:
    values = _parsed(texts, np.float64)
    return values if values is not None and np.isfinite(values).all() else None


def _parsed(texts: Texts, kind: Any) -> Array | None:
    try:
        return to_numpy(texts.arrow, kind)
    except pa.ArrowInvalid:
        return None  # Python also allows spaces, underscores and other scripts' digits.
