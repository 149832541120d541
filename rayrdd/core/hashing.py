"""Hashes that agree in every process, so that equal keys meet in one partition.

The values are those that PySpark's workers compute, wherever those agree among themselves. So
records land in the same partitions as they do there, and unsorted results come in the same order.
"""

import _imp
import datetime
import sys
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from types import BuiltinFunctionType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

_TUPLE_START = 0x345678
_TUPLE_FACTOR = 1_000_003
_NONE = 0xFCA86420  # What Python 3.12 settled on; before that it was None's address.
_TEXT_AND_TIME = (str, bytes, datetime.date, datetime.datetime, datetime.time)
# The types whose built-in hash is the portable one. Workers run without hash randomization.
_PLAIN = {int, bool, float, Decimal, *(() if sys.flags.hash_randomization else _TEXT_AND_TIME)}


def portable_hash(x: Any) -> int:
    """The default partitioning function: equal keys hash alike, in any process."""
    if type(x) in _PLAIN:
        return hash(x)
    if x is None:
        return 0
    if isinstance(x, tuple) and _hashes_as_tuple(x):
        folded = _TUPLE_START
        for item in x:
            folded = (folded ^ portable_hash(item)) * _TUPLE_FACTOR & sys.maxsize
        return folded ^ len(x)
    return _stable_hash(x)


def portable_hashes(keys: Sequence[Any]) -> Iterable[int]:
    """`portable_hash` of each key, computed a column at a time where the keys allow it."""
    kinds: set[Any] = set(map(type, keys))
    if kinds <= _PLAIN:
        return map(hash, keys)
    if all(kind.__hash__ is tuple.__hash__ for kind in kinds) and len(set(map(len, keys))) == 1:
        import numpy

        columns = [numpy.fromiter(portable_hashes(one), numpy.int64) for one in zip(*keys)]
        if columns:
            return hashes_of_tuples(columns).tolist()  # type: ignore[no-any-return]
    return map(portable_hash, keys)


def hashes_of_tuples(columns: Sequence[Any]) -> "NDArray[Any]":
    """`portable_hash` of tuples, from a NumPy array of hashes for each of their fields."""
    folded: Any = _TUPLE_START
    for column in columns:
        folded = (folded ^ column) * _TUPLE_FACTOR
    return folded & sys.maxsize ^ len(columns)  # type: ignore[no-any-return]


class _Hashed:
    """Stands in for an item of a container, to have Python combine hashes that we choose."""

    __slots__ = ("_hash",)

    def __init__(self, item: object) -> None:
        self._hash = _stable_hash(item)

    def __hash__(self) -> int:
        return self._hash


def _stable_hash(value: Any) -> int:
    """`hash(value)` as it would be if it owed nothing to a random seed or to an address."""
    kind: Any = type(value)
    native = hash(value)  # Refuses what is unhashable, and fills any cache that `__hash__` keeps.
    method = kind.__hash__
    if kind in _PLAIN:
        return native
    if value is None:
        return _NONE
    if isinstance(method, FunctionType):
        stable = _with_stable_hash(method)(value)
        return stable if -sys.maxsize <= stable <= sys.maxsize else hash(stable)
    if method is tuple.__hash__:
        return hash(tuple(map(_Hashed, value)))
    if method is frozenset.__hash__:
        return hash(frozenset(map(_Hashed, value)))
    if isinstance(value, type | FunctionType | BuiltinFunctionType):
        return _stable_hash(value.__name__)
    if method is object.__hash__:
        return _stable_hash(kind.__name__)
    if sys.flags.hash_randomization and (data := _hashed_bytes(value)):
        # With a key of zero this is the hash that Python gives when it is not randomized.
        return int.from_bytes(_imp.source_hash(0, data), "little", signed=True)
    return native


def _hashed_bytes(value: object) -> bytes | None:
    """The bytes that Python hashes for a value of one of the seeded types."""
    if isinstance(value, str):
        widest = ord(max(value, default="\0"))
        codec = "latin-1" if widest < 0x100 else "utf-16-le" if widest < 0x10000 else "utf-32-le"
        return value.encode(codec, "surrogatepass")
    if isinstance(value, bytes):
        return value
    if type(value) in _TEXT_AND_TIME and getattr(value, "tzinfo", None) is None:
        return bytes(value.__reduce__()[1][0])  # type: ignore[arg-type]
    return None


@lru_cache(maxsize=256)
def _with_stable_hash(method: FunctionType) -> Callable[[Any], int]:
    """A class's `__hash__`, such as a dataclass's or an enum's, with our `hash` in its scope."""
    scope = method.__globals__ | {"hash": _stable_hash}
    copy = FunctionType(method.__code__, scope, None, method.__defaults__, method.__closure__)
    copy.__kwdefaults__ = method.__kwdefaults__
    return copy


def _hashes_as_tuple(value: tuple[Any, ...]) -> bool:
    if type(value).__hash__ is tuple.__hash__:
        return True
    try:
        return hash(value) == tuple.__hash__(value)
    except TypeError:
        return False
