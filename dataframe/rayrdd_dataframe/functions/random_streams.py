"""The sequences that Spark's generators give for a seed, computed a block at a time.

Spark seeds one generator for each partition, and takes the next value from it for each row.
"""

import bisect
import functools
import string
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rayrdd_dataframe.functions.hash_algorithms import Array, Murmur3

_LANES = 2048
_STEPS = 16
_UUID_WORDS = 16384
_BITS = np.arange(64, dtype=np.uint64)
_SCRAMBLING_SEED = 0x3C074A61
_ALPHABET = np.frombuffer((string.digits + string.ascii_letters).encode(), np.uint8)


class Generator(NamedTuple):
    #: From a seed to the first state.
    start: Callable[[int], Any]
    #: From a state to a block of values, and the state after them.
    advance: Callable[[Any], tuple[Array, Any]]


class Stream:
    """A generator's values by position. The state before each block is kept, to come back to."""

    def __init__(self, generator: Generator, seed: int) -> None:
        self._advance = generator.advance
        self._states = [generator.start(seed)]
        self._firsts = [0]
        self._latest: tuple[int, Array] = (-1, np.empty(0))
        self._lock = threading.Lock()

    def between(self, start: int, stop: int) -> Array:
        with self._lock:
            index, parts = bisect.bisect(self._firsts, start) - 1, []
            while self._firsts[index] < stop:
                block, first = self._block(index), self._firsts[index]
                if start < first + len(block):
                    parts.append(block[max(0, start - first) : stop - first])
                index += 1
        return np.concatenate(parts)

    def _block(self, index: int) -> Array:
        if self._latest[0] != index:
            values, after = self._advance(self._states[index])
            self._latest = index, values
            if index + 1 == len(self._states):
                self._states.append(after)
                self._firsts.append(self._firsts[index] + len(values))
        return self._latest[1]


@functools.lru_cache(maxsize=512)
def stream(generator: Generator, seed: int, partition: int) -> Stream:
    return Stream(generator, (seed + partition) % 2**64)


def _scrambled(seed: int) -> np.uint64:
    """Xorshift starts badly from a small number, so Spark hashes the seed's big-endian bytes."""
    swapped = np.array([seed], np.uint64).byteswap()
    low = Murmur3().of_longs(swapped, np.array([_SCRAMBLING_SEED], np.uint32))
    high = Murmur3().of_longs(swapped, low)
    return np.uint64(int(high[0]) << 32 | int(low[0]))


def _steps(states: Array) -> Array:
    """For each of these states, the `_STEPS` that follow it."""
    following = np.empty((_STEPS, len(states)), np.uint64)
    for step in following:
        states = np.bitwise_xor(states, states << 21, out=step)
        states ^= states >> 35
        states ^= states << 4
    return following.T


@functools.cache
def _lanes_of_bits() -> Array:
    """For the state in which each bit alone is set: itself, and every `_STEPS`-th after it."""
    lanes, leap = (1 << _BITS)[:, None], _steps(1 << _BITS)[:, -1]
    while lanes.shape[1] < _LANES:
        lanes, leap = np.hstack([lanes, _mapped(lanes, leap)]), _mapped(leap, leap)
    return lanes


def _mapped(states: Array, of_bits: Array) -> Array:
    """Steps are linear, so what becomes of a state is the xor of what becomes of its set bits."""
    mapped = np.zeros_like(states)
    for bit, image in zip(_BITS, of_bits):
        mapped ^= (states >> bit & 1) * image
    return mapped


def _xorshift(state: np.uint64) -> Array:
    """The next states, as short runs that are all stepped at once."""
    starts = np.bitwise_xor.reduce(_lanes_of_bits()[np.flatnonzero(state >> _BITS & 1)])
    return _steps(starts).ravel()


def _uniform(state: np.uint64) -> tuple[Array, np.uint64]:
    states = _xorshift(state)
    bits = (states[::2] & 2**26 - 1) << 27 | states[1::2] & 2**27 - 1
    return bits * 2.0**-53, states[-1]


def _normal(state: np.uint64) -> tuple[Array, np.uint64]:
    """By the polar method: each point that falls inside the unit circle gives two values."""
    draws, after = _uniform(state)
    points = (2 * draws - 1).reshape(-1, 2)
    squares = points[:, 0] ** 2 + points[:, 1] ** 2
    inside = np.flatnonzero((squares < 1) & (squares > 0))
    squares = squares[inside]
    stretch = np.sqrt(-2 * np.log(squares) / squares)
    return (points.take(inside, axis=0) * stretch[:, None]).ravel(), after


def _longs(state: np.uint64) -> tuple[Array, np.uint64]:
    states = _xorshift(state)
    halves = states.astype(np.int32).astype(np.int64)
    return (halves[::2] << 32) + halves[1::2], states[-1]


def _characters(state: np.uint64) -> tuple[Array, np.uint64]:
    states = _xorshift(state)
    # The size of the least int is right only as an unsigned number.
    sizes = np.abs(states.astype(np.int32)).view(np.uint32)
    return _ALPHABET.take(sizes % len(_ALPHABET)), states[-1]


def _twister(seed: int) -> Any:
    return np.random.RandomState(divmod(seed, 2**32)).get_state()


@functools.cache
def _thread_twister(thread: int) -> np.random.RandomState:
    """Making one costs more than a block of values does."""
    return np.random.RandomState(0)


def _uuids(state: Any) -> tuple[Array, Any]:
    """Sixteen bytes for each, marked as version 4 in the standard variant."""
    twister = _thread_twister(threading.get_ident())
    twister.set_state(state)
    words = twister.randint(2**32, size=_UUID_WORDS, dtype=np.uint32)
    octets = words.astype(">u4").view(np.uint8).reshape(-1, 16)
    octets[:, 6] = octets[:, 6] & 0x0F | 0x40
    octets[:, 8] = octets[:, 8] & 0x3F | 0x80
    return octets.ravel(), twister.get_state()


UNIFORM = Generator(_scrambled, _uniform)
NORMAL = Generator(_scrambled, _normal)
LONGS = Generator(_scrambled, _longs)
CHARACTERS = Generator(_scrambled, _characters)
UUIDS = Generator(_twister, _uuids)
