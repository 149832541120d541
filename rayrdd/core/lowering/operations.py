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
from rayrdd_storage.vectors import Lists, Numbers, Optionals, Tuples, Vector, vector_of

T = TypeVar("T")
Kernel = Callable[..., Any]
"""Takes vectors, and constants that stand for every row. Gives None where it cannot be exact."""
K = TypeVar("K", bound=Kernel)

MAX_ITEMS = 1 << 22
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
        return function(*arguments)
    only_loops = function is str.join or (function in _LOOPERS and len(arguments) == 1)
    columns = [_rows(argument, only_loops) for argument in arguments]
    results = list(map(function, *columns))
    if function not in _CHOOSERS and set(map(type, results)) == {list}:
        # No one else has seen these lists, so they need not keep their identity.
        counts = np.fromiter(map(len, results), np.int64, len(results))
        items = list(chain.from_iterable(results))
        return Lists.of(list, counts, vector_of(items, is_plain=True))
    is_chosen = function in _CHOOSERS and any(vector.mutable_parts for vector in vectors)
    if is_chosen and not set(map(type, results)) <= set(SCALARS):
        raise NotLowered  # A list among them would be a copy of the one that was chosen.
    return vector_of(results, is_plain=not is_lookup)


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
    if lists.total > MAX_ITEMS:
        raise NotLowered
    return lists.items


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
