"""A column of texts as one run of bytes, which NumPy looks at in many positions at once."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayrdd_dataframe.formats.values import characters

Positions = NDArray[np.int64]
Octets = NDArray[np.uint8]

RUN = 64


class Text:
    def __init__(self, texts: pa.Array) -> None:
        self.octets: Octets = np.frombuffer(characters(texts), np.uint8)
        offsets = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1, 4 * texts.offset)
        bounds: Positions = offsets.astype(np.int64) - offsets[0]
        self.starts, self.stops = bounds[:-1], bounds[1:]

    def windows(self, at: Positions, width: int) -> Octets:
        """A row of so many bytes for each position."""
        count = len(self.octets) - width + 1
        overlapping = np.ndarray((count,), f"V{width}", self.octets, strides=(1,))
        return overlapping[at].view(np.uint8).reshape(-1, width)

    def between(self, starts: Positions, stops: Positions) -> pa.Array:
        """The spans as strings. They must be in order and apart."""
        offsets = np.empty(2 * len(starts), np.int32)
        offsets[::2], offsets[1::2] = starts, stops
        if (offsets[1:] < offsets[:-1]).any() or offsets[-1] > len(self.octets):
            raise IndexError("The spans overlap, or pass the text's end.")
        if (width := stops[0] - starts[0]) and (stops - starts == width).all():
            return rows_as_strings(self.windows(starts, width))
        with_gaps = strings_at(offsets, self.octets)
        return pc.take(with_gaps, np.arange(0, len(offsets), 2, dtype=np.int32), boundscheck=False)


class Marks:
    """Some of a text's positions, as a bit for each byte. Listing them would take far longer."""

    def __init__(self, is_mark: NDArray[np.bool_]) -> None:
        bits = np.packbits(is_mark, bitorder="little")
        self._words = np.zeros(len(bits) // 8 + 2, "<u8")
        self._words.view(np.uint8)[: len(bits)] = bits
        self._words[-1] = 1
        self._from_any_byte = np.ndarray((self._words.nbytes - 7,), "<u8", self._words, 0, (1,))

    def next(self, at: Positions) -> Positions:
        """The first mark at or after each position. Where there is none, it is past the end."""
        ahead = self._from_any_byte[at >> 3] >> (at & 7).view(np.uint64)
        found: Positions = at + _trailing_zeros(ahead)
        if not ahead.all():
            far = np.flatnonzero(ahead == 0)
            words = self._marked_words[np.searchsorted(self._marked_words, at[far] >> 6, "right")]
            found[far] = (words << 6) + _trailing_zeros(self._words[words])
        return found

    @cached_property
    def _marked_words(self) -> Positions:
        return np.flatnonzero(self._words != 0)


def are_lines(texts: pa.Array) -> bool:
    """Whether each text ends in a line feed, and has no other."""
    if pc.ends_with(texts, "\n").false_count:
        return False
    return bool(np.count_nonzero(Text(texts).octets == ord("\n")) == len(texts))


def in_runs(texts: pa.Array) -> pa.Array:
    """The bytes of each `RUN` texts as one value. Starting a match costs as much as 70 bytes do."""
    text = Text(texts)
    offsets = np.append(text.starts[::RUN], len(text.octets))
    return strings_at(offsets, text.octets).view(pa.binary())


def rows_as_strings(rows: NDArray[Any]) -> pa.Array:
    """The bytes of each row of an array as a string, without a copy."""
    return strings_at(np.arange(len(rows) + 1) * (rows.nbytes // len(rows)), rows.view(np.uint8))


def strings_at(offsets: NDArray[np.integer], octets: Octets) -> pa.Array:
    buffers = map(pa.py_buffer, (offsets.astype(np.int32, copy=False), octets))
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def overwrite(texts: pa.Array, at: Positions, character: str) -> None:
    """In place, which spares a copy. The texts must be new, so that nothing else holds them."""
    np.frombuffer(texts.buffers()[2], np.uint8)[at] = ord(character)


def _trailing_zeros(words: NDArray[np.uint64]) -> Any:
    return np.bitwise_count(~words & (words - 1))
