"""Python values held as columns. A vector gives back exactly the values and types that it took."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import compress, repeat
from operator import is_not, itemgetter
from types import NoneType
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayrdd_storage.batches import Columnar
from rayrdd_storage.sizes import total_size

Array = NDArray[Any]

# A vector copies what Python would share, so long texts and wide tuples stay objects.
_MAX_MEAN_LENGTH = 256
_MAX_FIELDS = 128
_MAX_REPEATED_BYTES = 64 << 20
_NUMBER_TYPES = {int: np.int64, float: np.float64, bool: np.bool_}


class Vector(Columnar):
    #: Whether it holds nothing but built-in values, so that using them runs no user's code.
    is_plain = True
    #: How many parts of a value could be changed, and are made afresh for whoever reads them.
    mutable_parts = 0
    #: The vectors that it is made of.
    parts: Sequence["Vector"] = ()

    @abstractmethod
    def take(self, rows: Array) -> "Vector":
        """The values at `rows`, which may repeat and come in any order."""

    @abstractmethod
    def tolist(self) -> list[Any]: ...

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def vector(self) -> Self:
        return self

    def compact(self) -> "Vector":
        """The same values, keeping no more memory alive than `nbytes` says."""
        return self

    def pick(self, rows: Sequence[int]) -> list[Any]:
        return self.take(np.array(rows, np.int64)).tolist()

    def strided(self, start: int, step: int) -> "Vector":
        return self.take(np.arange(start, len(self), step))

    def slices(self, count: int) -> Iterator["Vector"]:
        """About `count` consecutive parts."""
        if count <= 1 or not len(self):
            return iter([self])
        return map(self.take, np.array_split(np.arange(len(self)), min(count, len(self))))


class Numbers(Vector):
    """Booleans, 64-bit integers or floats. Never NaN, which Python tells apart by identity."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.nbytes = values.nbytes

    @classmethod
    def of_integers(cls, values: Array) -> "Numbers":
        return cls(values.astype(np.int64, copy=False))

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array) -> "Numbers":
        return Numbers(self.values.take(rows))

    def tolist(self) -> list[Any]:
        return self.values.tolist()  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        if self.values.dtype.kind != "i":
            return Numbers, (self.values,)
        return Numbers.of_integers, (_narrowed(self.values),)


class Texts(Vector):
    """Strings, as UTF-8 `data` that is cut at `offsets`."""

    def __init__(self, offsets: Array, data: Array) -> None:
        self.offsets = offsets
        self.data = data
        self.nbytes = offsets.nbytes + data.nbytes

    @classmethod
    def of_sizes(cls, sizes: Array, data: Array) -> "Texts":
        return cls(offsets_of(sizes), data)

    @classmethod
    def of_arrow(cls, array: pa.Array) -> "Texts":
        _, offsets, data = array.buffers()
        edges = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
        used = np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]]
        return cls(edges - edges[0] if edges[0] else edges, used)

    @classmethod
    def with_gaps(cls, data: Array, starts: Array, ends: Array) -> "Texts":
        """The pieces of `data` at the even rows, and what lies between them at the odd rows."""
        offsets = np.zeros(2 * len(starts) + 1, np.int64)
        offsets[:-1:2], offsets[1::2], offsets[-1] = starts, ends, len(data)
        return cls(offsets, data)

    @classmethod
    def of_pieces(cls, data: Array, starts: Array, ends: Array) -> Vector:
        return cls.with_gaps(data, starts, ends).take(np.arange(0, 2 * len(starts), 2))

    @classmethod
    def of_lines(cls, text: str) -> Vector:
        """The lines of a `text` that ends with a newline."""
        data = np.frombuffer(text.encode(), np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        return cls.of_pieces(data, np.concatenate([[0], ends[:-1] + 1]), ends)

    @cached_property
    def arrow(self) -> pa.Array:
        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_string(), len(self), buffers)

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def is_ascii(self) -> bool:
        return bool(self.data.max(initial=0) < 0x80)

    @cached_property
    def _shared(self) -> "Objects":
        return Objects.of(self.tolist(), is_plain=True)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: Array) -> Vector:
        if self.sizes.take(rows).sum() > max(len(self.data), _MAX_REPEATED_BYTES):
            return self._shared.take(rows)
        return Texts.of_arrow(pc.take(self.arrow, to_arrow(rows), boundscheck=False))

    def tolist(self) -> list[Any]:
        return self.arrow.to_pylist()  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        return Texts.of_sizes, (_narrowed(self.sizes), self.data)


class Tuples(Vector):
    """Tuples of one length, as a vector for each field."""

    def __init__(self, *fields: Vector) -> None:
        self.fields = self.parts = fields
        self.nbytes = sum(field.nbytes for field in fields)
        self.is_plain = all(field.is_plain for field in fields)
        self.mutable_parts = sum(field.mutable_parts for field in fields)

    def __len__(self) -> int:
        return len(self.fields[0])

    def take(self, rows: Array) -> "Tuples":
        return Tuples(*(field.take(rows) for field in self.fields))

    def __iter__(self) -> Iterator[Any]:
        return zip(*self.fields)

    def tolist(self) -> list[Any]:
        return list(zip(*self.fields))

    def compact(self) -> "Tuples":
        return Tuples(*(field.compact() for field in self.fields))

    def __reduce__(self) -> tuple[Any, ...]:
        # Without `nbytes`: an estimate may differ between two runs, and a checksum must not.
        return Tuples, self.fields


class Lists(Vector):
    """Sequences of any length. Row `i` is `kind` of `counts[i]` picks, from `starts[i]` on.

    Picks are rows of `pool`, so taking rows or single items copies nothing that is not asked for.
    """

    def __init__(
        self, kind: Callable[[Any], Any], starts: Array, counts: Array, picks: Array, pool: Vector
    ) -> None:
        self.kind = kind
        self.starts = starts
        self.counts = counts
        self.picks = picks
        self.pool = pool
        self.parts = (pool,)
        self.total = int(counts.sum())
        self.nbytes = 2 * counts.nbytes + pool.nbytes * self.total // max(len(pool), 1)
        self.is_plain = pool.is_plain
        self.mutable_parts = max(pool.mutable_parts, 1)

    @classmethod
    def of(cls, kind: Callable[[Any], Any], counts: Array, items: Vector) -> "Lists":
        """`items`, cut into consecutive runs."""
        lists = cls(kind, offsets_of(counts)[:-1], counts, np.arange(len(items)), items)
        lists.items = items
        return lists

    @cached_property
    def items(self) -> Vector:
        """The items of all the rows, one row after another."""
        shifts = self.starts - offsets_of(self.counts)[:-1]
        return self.pool.take(self.picks.take(np.arange(self.total) + shifts.repeat(self.counts)))

    @property
    def owners(self) -> Array:
        """The row of each of `items`."""
        return np.arange(len(self)).repeat(self.counts)

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: Array) -> "Lists":
        return Lists(self.kind, self.starts[rows], self.counts[rows], self.picks, self.pool)

    def __iter__(self) -> Iterator[Any]:
        edges = offsets_of(self.counts).tolist()
        runs = map(self.items.tolist().__getitem__, map(slice, edges, edges[1:]))
        return runs if self.kind is list else map(self.kind, runs)

    def tolist(self) -> list[Any]:
        return list(iter(self))

    def compact(self) -> "Lists":
        return Lists.of(self.kind, self.counts, self.items.compact())

    def __reduce__(self) -> tuple[Any, ...]:
        return Lists.of, (self.kind, self.counts, self.items)


class Optionals(Vector):
    """Values among which are Nones. `values` has one for each row that is `present`."""

    def __init__(self, present: Array, values: Vector) -> None:
        self.present = present
        self.values = values
        self.parts = (values,)
        self.nbytes = present.nbytes + values.nbytes
        self.is_plain = values.is_plain
        self.mutable_parts = values.mutable_parts

    @staticmethod
    def of(present: Array, values: Vector) -> Vector:
        if isinstance(values, Optionals):
            present = present.copy()
            present[present] = values.present
            values = values.values
        return values if len(values) == len(present) else Optionals(present, values)

    @staticmethod
    def nones(count: int) -> Vector:
        return Optionals(np.zeros(count, bool), Numbers(np.zeros(0)))

    @cached_property
    def _places(self) -> Array:
        return np.where(self.present, self.present.cumsum() - 1, -1)

    def __len__(self) -> int:
        return len(self.present)

    def take(self, rows: Array) -> Vector:
        present = self.present[rows]
        return Optionals.of(present, self.values.take(self._places[rows[present]]))

    def tolist(self) -> list[Any]:
        if not len(self.values):
            return [None] * len(self)
        return list(map([*self.values, None].__getitem__, self._places.tolist()))

    def compact(self) -> "Optionals":
        return Optionals(self.present, self.values.compact())

    def __reduce__(self) -> tuple[Any, ...]:
        return Optionals, (self.present, self.values)


class Objects(Vector):
    """Any values, which keep their identity."""

    def __init__(self, values: Array, each: int, is_plain: bool) -> None:
        self.values = values
        self.is_plain = is_plain
        self.nbytes = each * len(values)
        self._each = each

    @classmethod
    def of(cls, values: list[Any], is_plain: bool = False) -> "Objects":
        each = total_size(values) // max(len(values), 1)
        return cls(np.fromiter(values, object, len(values)), each, is_plain)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array) -> "Objects":
        return Objects(self.values.take(rows), self._each, self.is_plain)

    def tolist(self) -> list[Any]:
        return self.values.tolist()  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        return Objects.of, (self.tolist(),)


def vector_of(values: Any, is_plain: bool = False, fields: int = _MAX_FIELDS) -> Vector:
    """A list as the most specific vector that holds it exactly. A subclass stays an object."""
    if isinstance(values, Columnar):
        return values.vector()
    kinds = set(map(type, values))
    if NoneType in kinds and len(kinds) <= 2:
        flags = bytes(map(is_not, values, repeat(None)))
        present, others = np.frombuffer(flags, bool), list(compress(values, flags))
        return Optionals(present, vector_of(others, is_plain or not others, fields))
    kind = kinds.pop() if len(kinds) == 1 else None
    try:
        if kind in _NUMBER_TYPES:
            numbers: Array = np.fromiter(values, _NUMBER_TYPES[kind], len(values))
            if kind is not float or not np.isnan(numbers).any():
                return Numbers(numbers)
        elif kind is str:
            sizes = np.fromiter(map(len, values), np.int64, len(values))
            if sizes.mean() <= _MAX_MEAN_LENGTH:
                return _texts_of(values, sizes)
        elif (
            kind is tuple
            and 0 < (width := len(values[0])) <= fields
            and set(map(len, values)) == {width}
        ):
            columns = (list(map(itemgetter(field), values)) for field in range(width))
            return Tuples(*(vector_of(one, is_plain, fields // width) for one in columns))
    except (OverflowError, UnicodeEncodeError):
        pass  # An integer beyond 64 bits, or a lone surrogate.
    return Objects.of(values, is_plain)


def _texts_of(values: list[str], lengths: Array) -> Texts:
    joined = "".join(values)
    data = np.frombuffer(joined.encode(), np.uint8)
    offsets = offsets_of(lengths)
    if not joined.isascii():
        # Every byte starts a character, but for those of the form 10xxxxxx.
        offsets = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))[offsets]
    return Texts(offsets, data)


def concat(parts: Sequence[Vector]) -> Vector:
    """One after another. Where their types differ, the values become objects."""
    some: list[Any] = [part for part in parts if len(part)] or [*parts[:1]]
    if len(some) <= 1:
        return some[0] if some else Objects.of([], is_plain=True)
    kinds = set(map(type, some))
    if Optionals in kinds:
        masks = [p.present if type(p) is Optionals else np.ones(len(p), bool) for p in some]
        values = [p.values if type(p) is Optionals else p for p in some]
        return Optionals(np.concatenate(masks), concat(values))
    if kinds == {Numbers} and len({part.values.dtype for part in some}) == 1:
        return Numbers(np.concatenate([part.values for part in some]))
    if kinds == {Texts}:
        return Texts.of_arrow(pa.concat_arrays([part.arrow for part in some]))
    if kinds == {Tuples} and len({len(part.fields) for part in some}) == 1:
        return Tuples(*map(concat, zip(*(part.fields for part in some))))
    if kinds == {Lists} and len({part.kind for part in some}) == 1:
        counts = np.concatenate([part.counts for part in some])
        return Lists.of(some[0].kind, counts, concat([part.items for part in some]))
    objects = [value for part in some for value in part]
    return Objects.of(objects, all(part.is_plain for part in some))


def _narrowed(integers: Array) -> Array:
    widest = max(int(integers.max(initial=0)) + 1, -int(integers.min(initial=0)))
    return integers.astype(np.min_scalar_type(-widest), copy=False)


def offsets_of(counts: Array) -> Array:
    """Where each of consecutive runs starts, and then where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, dtype=np.int64, out=offsets[1:])
    return offsets


# pyarrow's own conversions import pandas, which would cost each worker a third of a second.
def to_arrow(numbers: Array) -> pa.Array:
    numbers = np.ascontiguousarray(numbers, np.uint8 if numbers.dtype == bool else None)
    kind = pa.from_numpy_dtype(numbers.dtype)
    return pa.Array.from_buffers(kind, len(numbers), [None, pa.py_buffer(numbers)])


def to_numpy(array: pa.Array, kind: Any) -> Array:
    """Numbers without nulls, as the NumPy type `kind`."""
    stored = np.dtype(np.uint8 if kind is bool else kind)
    array = array.cast(pa.from_numpy_dtype(stored))
    buffer = array.buffers()[1] or b""
    numbers: Array = np.frombuffer(buffer, stored, len(array), array.offset * stored.itemsize)
    return numbers.view(np.dtype(kind))  # type: ignore[no-any-return]
