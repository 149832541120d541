"""The message-passing core: shards of consecutive vertices, which compute and send by turns.

A program is ordinary code that calls a `Network`. With several shards it runs on the driver, and
each `send` is a shuffle. With one, all of it runs in a single task.
"""

import itertools
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Array = NDArray[Any]
Parcel = tuple[Array, ...]
"""Columns of one length, of which the first has the numbers of vertices. Edges are such a pair."""
Spread = Any
"""A network's handle on one value in each shard."""

_log = logging.getLogger("rayrdd.graph")
# A table with a place for every number beats sorting, unless it would be this much longer.
_SPARSE = 16


class Shard(NamedTuple):
    """One of `width` even runs of the numbers below `total`."""

    position: int
    width: int
    total: int

    @property
    def stride(self) -> int:
        return max(-(-self.total // self.width), 1)

    @property
    def start(self) -> int:
        return min(self.position * self.stride, self.total)

    @property
    def size(self) -> int:
        return min(self.stride, self.total - self.start)

    def numbers(self) -> Array:
        return np.arange(self.start, self.start + self.size, dtype=np.int32)

    def owns(self, numbers: Array) -> Array:
        return (numbers >= self.start) & (numbers < self.start + self.size)

    def post(self, *columns: Array) -> list[Parcel]:
        """A parcel for each shard, of the rows whose first column is a vertex of its own."""
        if self.width == 1:
            return [columns]
        owners = (columns[0] // self.stride).astype(np.min_scalar_type(self.width))
        order = np.argsort(owners, kind="stable")
        cuts = np.cumsum(np.bincount(owners, minlength=self.width))[:-1]
        return list(zip(*(np.split(column[order], cuts) for column in columns)))


class Network(ABC):
    """Each `step` is called for every shard, with the `Shard` and its values of the `inputs`."""

    @abstractmethod
    def each(self, step: Callable[..., Any], *inputs: Spread) -> Spread:
        """What `step` returns. It may change an input that nothing reads afterwards."""

    @abstractmethod
    def send(self, step: Callable[..., Iterable[Any]], *inputs: Spread) -> Spread:
        """`step` gives a message for each shard. An inbox yields one from each, in order, once."""

    @abstractmethod
    def keep(self, values: Spread) -> Spread:
        """The same values, computed only once. Whatever a loop carries on must be kept."""

    @abstractmethod
    def gather(self, step: Callable[..., T], *inputs: Spread) -> list[T]:
        """A small result from each shard."""

    def deliver(self, step: Callable[..., Parcel], *inputs: Spread) -> Spread:
        """The rows of `step`'s parcels, each in the shard that owns its vertex."""
        inbox = self.send(lambda shard, *values: shard.post(*step(shard, *values)), *inputs)
        return self.each(lambda _, parcels: joined(parcels), inbox)

    def look_up(self, values: Spread, numbers: Spread) -> Spread:
        """For any array of vertices' numbers, their entries in their owners' `values`."""
        wanted = self.keep(self.each(lambda shard, some: distinct(some, shard.total), numbers))
        asked = self.send(lambda shard, wanted: shard.post(wanted[0]), wanted)
        answers = self.send(
            lambda shard, own, asked: [own[some - shard.start] for (some,) in asked], values, asked
        )
        return self.each(lambda _, got, wanted: np.concatenate([*got])[wanted[1]], answers, wanted)


class OneShard(Network):
    """A whole graph in this process. Its handles are the values themselves."""

    def __init__(self, total: int) -> None:
        self._shard = Shard(0, 1, total)

    def each(self, step: Callable[..., Any], *inputs: Spread) -> Spread:
        return step(self._shard, *inputs)

    def send(self, step: Callable[..., Iterable[Any]], *inputs: Spread) -> Spread:
        return list(self.each(step, *inputs))

    def keep(self, values: Spread) -> Spread:
        return values

    def gather(self, step: Callable[..., T], *inputs: Spread) -> list[T]:
        return [self.each(step, *inputs)]


def rounds(name: str, limit: int | None = None) -> Iterator[int]:
    """Counts the rounds of a loop, and logs them."""
    for number in itertools.count() if limit is None else range(limit):
        _log.debug("%s: round %d", name, number + 1)
        yield number


def joined(parcels: Iterable[Parcel]) -> Parcel:
    columns = zip(*parcels)
    return tuple(np.concatenate(parts) if len(parts) > 1 else parts[0] for parts in columns)


def selected(parcel: Parcel, rows: Array) -> Parcel:
    return tuple(column[rows] for column in parcel)


def distinct(numbers: Array, total: int) -> tuple[Array, Array]:
    """The different numbers in order, and the place among those of each one that was given."""
    if numbers.size * _SPARSE < total:
        found, places = np.unique(numbers, return_inverse=True)
        return found, places.astype(np.int32).reshape(numbers.shape)
    is_present = np.zeros(total, bool)
    is_present[numbers] = True
    found = np.flatnonzero(is_present).astype(np.int32)
    if len(found) == total:
        return found, numbers
    return found, (np.cumsum(is_present, dtype=np.int32) - 1)[numbers]


def scrambled(numbers: Array, salt: int) -> Array:
    """Numbers that look random, but differ where those given do, and repeat from run to run."""
    mixed = numbers.astype(np.uint32) + np.uint32((salt + 1) * 0x9E3779B9 % 2**32)
    for shift, odd in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        mixed = (mixed ^ (mixed >> shift)) * np.uint32(odd)
    return mixed.view(np.int32)
