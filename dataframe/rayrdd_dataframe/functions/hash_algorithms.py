"""Murmur3 and XXH64 over whole Arrow arrays, with values laid out as Spark lays them out.

Each row has a running hash, which is the seed for its next value. A null leaves it as it is.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

Array = np.ndarray[Any, Any]

_WIDEST_AS_LONG = 18
_DECIMAL_BYTES = 16
_SLAB_BYTES = 64
_CALENDAR_SPAN = np.dtype([("months", "<i4"), ("days", "<i4"), ("nanoseconds", "<i8")])


class Algorithm(Protocol):
    #: The unsigned type of a hash.
    word: type[np.unsignedinteger[Any]]

    def of_ints(self, values: Array, seeds: Array) -> Array: ...

    def of_longs(self, values: Array, seeds: Array) -> Array: ...

    def of_bytes(self, data: Array, starts: Array, sizes: Array, seeds: Array) -> Array: ...


class Murmur3:
    """The 32-bit variant. Spark departs from it in taking each of the last bytes as a block."""

    word: type[np.unsignedinteger[Any]] = np.uint32

    def of_ints(self, values: Array, seeds: Array) -> Array:
        return self._finished(self._mixed(seeds, self._scrambled(values)), 4)

    def of_longs(self, values: Array, seeds: Array) -> Array:
        low, high = self._scrambled(np.array([values, values >> 32], np.uint32))
        return self._finished(self._mixed(self._mixed(seeds, low), high), 8)

    def of_bytes(self, data: Array, starts: Array, sizes: Array, seeds: Array) -> Array:
        steps = self._scrambled, self._mixed
        state = _absorbed(seeds, data, starts, sizes >> 2, np.dtype(np.uint32), *steps)
        state = self._with_tail(state, data, starts + (sizes & ~3), sizes & 3)
        return self._finished(state, sizes.astype(np.uint32))

    def _with_tail(self, state: Array, data: Array, starts: Array, sizes: Array) -> Array:
        steps = self._scrambled, self._mixed
        return _absorbed(state, data, starts, sizes, np.dtype(np.int8), *steps)

    @staticmethod
    def _scrambled(blocks: Array) -> Array:
        return _stirred(blocks * 0xCC9E2D51, 15, 0x1B873593)

    @staticmethod
    def _mixed(state: Array, scrambled: Array) -> Array:
        return _stirred(state ^ scrambled, 13, 5, 0xE6546B64)

    @staticmethod
    def _finished(state: Array, size: Array | int) -> Array:
        return _avalanche(state ^ size, (16, 13, 16), (0x85EBCA6B, 0xC2B2AE35))


class StandardMurmur3(Murmur3):
    """As it was published, which is how Spark hashes the terms of a text."""

    def _with_tail(self, state: Array, data: Array, starts: Array, sizes: Array) -> Array:
        words = np.ndarray((len(data) - 3,), "<u4", data, strides=(1,))[starts]
        masks = np.array([0, 0xFF, 0xFFFF, 0xFFFFFF], np.uint32)
        result: Array = state ^ self._scrambled(words & masks[sizes])
        return result


_P1, _P2, _P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9
_P4, _P5 = 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5
_LANE_SEEDS = np.array([(_P1 + _P2) % 2**64, _P2, 0, 2**64 - _P1], np.uint64)
_STRIPE = np.dtype((np.uint64, 4))


class _Word(NamedTuple):
    """How XXH64 takes in a word of one width, after the stripes."""

    kind: np.dtype[Any]
    scrambled: Callable[[Array], Array]
    bits: int
    factor: int
    addend: int

    def mixed(self, state: Array, scrambled: Array) -> Array:
        return _stirred(state ^ scrambled, self.bits, self.factor, self.addend)


_LONG = _Word(np.dtype(np.uint64), lambda words: _stirred(words * _P2, 31, _P1), 27, _P1, _P4)
_INT = _Word(np.dtype(np.uint32), lambda words: words * _P1, 23, _P2, _P3)
_BYTE = _Word(np.dtype(np.uint8), lambda words: words * _P5, 11, _P1, 0)


class XXH64:
    word: type[np.unsignedinteger[Any]] = np.uint64

    def of_ints(self, values: Array, seeds: Array) -> Array:
        scrambled = _INT.scrambled(values.astype(np.uint64))
        return self._finished(_INT.mixed(seeds + (_P5 + 4), scrambled))

    def of_longs(self, values: Array, seeds: Array) -> Array:
        return self._finished(_LONG.mixed(seeds + (_P5 + 8), _LONG.scrambled(values)))

    def of_bytes(self, data: Array, starts: Array, sizes: Array, seeds: Array) -> Array:
        state = seeds + _P5
        if len(striped := np.flatnonzero(sizes >= _STRIPE.itemsize)):
            state[striped] = self._stripes(data, starts[striped], sizes[striped], seeds[striped])
        state += sizes.astype(np.uint64)
        for mask, shift, word in (31, 3, _LONG), (7, 2, _INT), (3, 0, _BYTE):
            places = starts + (sizes & ~mask), (sizes & mask) >> shift
            state = _absorbed(state, data, *places, word.kind, word.scrambled, word.mixed)
        return self._finished(state)

    @staticmethod
    def _stripes(data: Array, starts: Array, sizes: Array, seeds: Array) -> Array:
        """Each 32 bytes go into four lanes, which are merged at the end."""
        lanes = _absorbed(
            _LANE_SEEDS[:, None] + seeds,
            data,
            starts,
            sizes >> 5,
            _STRIPE,
            lambda stripes: stripes * _P2,
            lambda so_far, scrambled: _stirred(so_far + scrambled, 31, _P1),
        )
        state: Array = np.sum(list(map(_rotated, lanes, (1, 7, 12, 18))), axis=0)
        for lane in _LONG.scrambled(lanes):
            state = (state ^ lane) * _P1 + _P4
        return state

    @staticmethod
    def _finished(state: Array) -> Array:
        return _avalanche(state, (33, 29, 32), (_P2, _P3))


def hashes_of(algorithm: Algorithm, values: Any, seeds: Array) -> Array:
    """The hash of each value of an Arrow array, in the engine's layout, from that row's seed."""
    if values.null_count == len(values):
        return seeds
    if not values.null_count:
        return _of_present(algorithm, values, seeds)
    present = values.is_valid().to_numpy(zero_copy_only=False)
    result = seeds.copy()
    result[present] = _of_present(algorithm, values.drop_null(), seeds[present])
    return result


def _of_present(algorithm: Algorithm, values: Any, seeds: Array) -> Array:
    kind = values.type
    if pa.types.is_struct(kind):
        for field in values.flatten():
            seeds = hashes_of(algorithm, field, seeds)
        return seeds
    if pa.types.is_list(kind):
        return _of_lists(algorithm, values, seeds)
    if pa.types.is_string(kind) or pa.types.is_binary(kind):
        ends = _buffer(values, np.dtype(np.int32), extra=1).astype(np.intp)
        data = np.frombuffer(values.buffers()[2] or b"", np.uint8)
        data = _padded(data[ends[0] : ends[-1]])
        return algorithm.of_bytes(data, ends[:-1] - ends[0], ends[1:] - ends[:-1], seeds)
    if pa.types.is_decimal(kind):
        return _of_decimals(algorithm, values, seeds)
    if pa.types.is_interval(kind):
        spans = _buffer(values, _CALENDAR_SPAN)
        for part in (spans["nanoseconds"] // 1000, spans["days"], spans["months"]):
            seeds = _of_numbers(algorithm, part, seeds)
        return seeds
    if pa.types.is_temporal(kind):
        return _of_numbers(algorithm, _buffer(values, np.dtype(f"i{kind.byte_width}")), seeds)
    return _of_numbers(algorithm, values.to_numpy(zero_copy_only=False), seeds)


def _of_numbers(algorithm: Algorithm, numbers: Array, seeds: Array) -> Array:
    if numbers.dtype.kind == "f":
        # Every NaN is hashed as Java's one NaN, and adding zero takes the sign off a zero.
        numbers = np.where(np.isnan(numbers), np.nan, numbers + 0).view(f"i{numbers.itemsize}")
    if numbers.itemsize == 8:
        return algorithm.of_longs(numbers.astype(np.uint64), seeds)
    return algorithm.of_ints(numbers.astype(np.uint32), seeds)


def _of_decimals(algorithm: Algorithm, values: Any, seeds: Array) -> Array:
    """The digits as a long or, if the type is wider, as the fewest big-endian bytes."""
    halves = _buffer(values, np.dtype((np.int64, 2)))
    if values.type.precision <= _WIDEST_AS_LONG:
        return _of_numbers(algorithm, halves[:, 0], seeds)
    digits = np.ascontiguousarray(halves.view(np.int8)[:, ::-1])
    # A leading byte is needed once it says more than the sign of the next.
    needed = np.ones(digits.shape, bool)
    needed[:, :-1] = digits[:, :-1] != digits[:, 1:] >> 7
    skipped = needed.argmax(axis=1)
    starts = np.arange(len(values)) * _DECIMAL_BYTES + skipped
    data = _padded(digits.view(np.uint8).ravel())
    return algorithm.of_bytes(data, starts, _DECIMAL_BYTES - skipped, seeds)


def _buffer(values: Any, item: np.dtype[Any], extra: int = 0) -> Array:
    start = values.offset * item.itemsize
    return np.frombuffer(values.buffers()[1], item, len(values) + extra, start)


def _padded(data: Array) -> Array:
    """With room to read a whole slab from any of its bytes."""
    return np.concatenate([data, np.zeros(_SLAB_BYTES, np.uint8)])


def _absorbed(
    state: Array,
    data: Array,
    starts: Array,
    counts: Array,
    block: np.dtype[Any],
    scrambled: Callable[[Array], Array],
    mixed: Callable[[Array, Array], Array],
) -> Array:
    """Each row's state, after the `counts` blocks from its start in `_padded` data.

    A call of NumPy costs as much as a thousand rows do, so a slab of blocks is fetched and
    scrambled at once, and the rows that have ended take each step with the rest, to no effect.
    """
    result = state
    rows: Array | None = None
    while most := int(counts.max(initial=0)):
        steps = min(most, _SLAB_BYTES // block.itemsize)
        size = steps * block.itemsize
        slabs = np.ndarray((len(data) - size + 1,), f"V{size}", data, strides=(1,))[starts]
        blocks = slabs.view(block.base).reshape(len(starts), steps, *block.shape)
        blocks = blocks.transpose(*range(1, blocks.ndim), 0).astype(state.dtype, order="C")
        shortest = int(counts.min())
        for step, one in enumerate(scrambled(blocks)):
            after = mixed(state, one)
            if step >= shortest:
                after -= state
                after *= counts > step
                after += state
            state = after
        if rows is None:
            result = state
        else:
            result[..., rows] = state
        if most == steps:
            break
        left = np.flatnonzero(counts > steps)
        rows, state = left if rows is None else rows[left], state[..., left]
        starts, counts = starts[left] + size, counts[left] - steps
    return result


def _of_lists(algorithm: Algorithm, lists: Any, seeds: Array) -> Array:
    """All the rows that have another element, take it together."""
    ends, state, done = lists.offsets.to_numpy(), seeds.copy(), 0
    rows = np.flatnonzero(counts := np.diff(ends))
    while len(rows):
        live, first, left = state[rows], ends[rows], counts[rows]
        shortest = int(left.min())
        for step in range(done, shortest):
            live = hashes_of(algorithm, lists.values.take(first + step), live)
        state[rows] = live
        rows, done = rows[left > shortest], shortest
    return state


def _rotated(words: Array, bits: int) -> Array:
    result = words << bits
    result |= words >> (8 * words.itemsize - bits)
    return result


def _stirred(words: Array, bits: int, factor: int, addend: int = 0) -> Array:
    result = _rotated(words, bits)
    result *= factor
    if addend:
        result += addend
    return result


def _avalanche(state: Array, shifts: tuple[int, int, int], factors: tuple[int, int]) -> Array:
    for shift, factor in zip(shifts, factors):
        state = (state ^ state >> shift) * factor
    state ^= state >> shifts[-1]
    return state
