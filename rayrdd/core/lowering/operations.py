"""Python's own operations on vectors: a kernel where one is exact, or else row by row."""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from typing import Any, TypeVar

import numpy as np

from rayrdd.core.lowering import NotLowered
from rayrdd_storage.batches import batches
from rayrdd_storage.vectors import (
    Array,
    Lists,
    Numbers,
    Objects,
    Optionals,
    Tuples,
    Vector,
    vector_of,
)

T = TypeVar("T")
Kernel = Callable[..., Any]
"""Takes vectors, and constants that stand for every row. Gives None where it cannot be exact."""
K = TypeVar("K", bound=Kernel)

# Python would make one record at a time, so a batch may grow only so far.
MAX_ITEMS = 1 << 21
MAX_BYTES = 64 << 20
SCALARS = (int, float, bool, str, type(None))
_kernels: dict[object, list[tuple[Sequence[Any], Kernel]]] = defaultdict(list)

# Given built-in values, these change nothing and depend on nothing else.
_PURE = {
    *(abs, all, any, bool, divmod, float, int, len, list, max, min, ord, round, set, sorted, str),
    *(sum, tuple, dict.get, format, repr),
    *(value for name, value in vars(str).items() if name[0] != "_" and callable(value)),
    *(value for name, value in vars(math).items() if name[0] != "_" and callable(value)),
    *(re.sub, re.split, re.findall, re.Pattern.sub, re.Pattern.split, re.Pattern.findall),
    *operator.attrgetter(
        *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "neg", "pos", "invert"),
        *("and_", "or_", "xor", "lshift", "rshift", "eq", "ne", "lt", "le", "gt", "ge"),
        *("contains", "getitem"),
    )(operator),
} - {
    vars(str)["maketrans"],  # It does not take the string that it is called on.
    *(math.comb, math.factorial, math.perm),  # A batch may take minutes, and `take` want one row.
}
# These look into their first argument, and run no code of the things that it holds.
_LOOKUPS = {operator.contains, operator.getitem, dict.get}
# These give back one of the objects that they were given.
_CHOOSERS = {max, min, *_LOOKUPS}
# These only loop over a lone argument, so any iterator may stand in for it.
_LOOPERS = {all, any, list, max, min, set, sorted, sum, tuple}


def kernel(function: object, *signature: Any) -> Callable[[K], K]:
    """Register a form of `function` for arguments of exactly these types, or tuples of types."""

    def register(implementation: K) -> K:
        choices = [kind if isinstance(kind, tuple) else (kind,) for kind in signature]
        _kernels[function].append((choices, implementation))
        return implementation

    return register


def by_kernel(function: object, arguments: Sequence[Any]) -> Any:
    for signature, implementation in _kernels.get(function, ()):
        if len(signature) == len(arguments) and all(
            type(argument) in kinds for argument, kinds in zip(arguments, signature)
        ):
            result = implementation(*arguments)
            if result is not None:
                return Numbers(result) if isinstance(result, np.ndarray) else result
    return None


def by_row(function: Any, arguments: Sequence[Any]) -> Any:
    """Call the built-in `function` itself: for each row, or once if no argument is a vector."""
    table = arguments[0] if function in _LOOKUPS else None
    is_lookup = type(table) in (dict, set, frozenset) or (
        type(table) is list and _is_plain(tuple(table))
    )
    if function not in _PURE or not all(map(_is_plain, arguments[is_lookup:])):
        raise NotLowered
    vectors = [argument for argument in arguments if isinstance(argument, Vector)]
    if not vectors:
        if isinstance(result := function(*arguments), float) and math.isnan(result):
            raise NotLowered  # Each row would have a NaN of its own, which is a key of its own.
        return result
    only_loops = function is str.join or (function in _LOOPERS and len(arguments) == 1)
    columns = [_rows(argument, only_loops) for argument in arguments]
    results: list[Any] = next(batches(map(function, *columns), len(vectors[0]), MAX_BYTES), [])
    if len(results) < len(vectors[0]):
        raise NotLowered
    # Such a function reads a list and keeps only its items.
    is_read = only_loops or function not in _CHOOSERS
    kept = (one.pool if is_read and isinstance(one, Lists) else one for one in vectors)
    if any(one.mutable_parts for one in kept) and not set(map(type, results)) <= set(SCALARS):
        raise NotLowered  # A list among them would be a copy of the one that Python shares.
    if function not in _CHOOSERS and set(map(type, results)) == {list}:
        # No one else has seen these lists, so they need not keep their identity.
        return lists_of(list, results)
    return vector_of(results, is_plain=not is_lookup)


def lists_of(kind: Any, rows: list[Any]) -> Lists:
    """Collections of built-in values, as one vector."""
    counts = np.fromiter(map(len, rows), np.int64, len(rows))
    if counts.sum() > MAX_ITEMS:
        raise NotLowered
    return Lists.of(kind, counts, vector_of(list(chain.from_iterable(rows)), is_plain=True))


def spread(value: Any, rows: int) -> Vector:
    """`value` as a vector that a record may hold."""
    if isinstance(value, Vector):
        return settled(value)
    if value is None:
        return Optionals.nones(rows)
    if type(value) is tuple and value:
        return Tuples(*(spread(field, rows) for field in value))
    if type(value) not in SCALARS:
        raise NotLowered
    return vector_of([value], is_plain=True).take(np.zeros(rows, np.int64))


def settled(value: T) -> T:
    """`value`, unless it is an iterator, which could be read only once."""
    if isinstance(value, Lists) and value.kind is iter:
        raise NotLowered
    return value


def items_of(lists: Lists) -> Vector:
    if lists.total > MAX_ITEMS or lists.nbytes > MAX_BYTES:
        raise NotLowered
    return lists.items


def at_rows(value: Any, rows: Array) -> Any:
    """A vector's values at `rows`, which may repeat. A constant stays as it is."""
    if not isinstance(value, Vector):
        return value
    if len(rows) > len(value) and _copied_bytes(value) * len(rows) > MAX_BYTES * len(value):
        raise NotLowered
    return value.take(rows)


def _copied_bytes(vector: Vector) -> int:
    """Of a list or an object, `take` copies only the place."""
    if isinstance(vector, Lists | Objects):
        return 16 * len(vector)
    return sum(map(_copied_bytes, vector.parts)) or vector.nbytes


def _rows(argument: Any, only_loops: bool) -> Iterable[Any]:
    if not isinstance(argument, Lists):
        return argument if isinstance(argument, Vector) else repeat(argument)
    kind = list if only_loops else settled(argument).kind
    return Lists.of(kind, argument.counts, items_of(argument))


def _is_plain(value: Any) -> bool:
    if isinstance(value, Vector):
        return value.is_plain
    if type(value) is tuple:
        return all(map(_is_plain, value))
    if type(value) is slice:
        return _is_plain((value.start, value.stop, value.step))
    return type(value) in (*SCALARS, re.Pattern)
