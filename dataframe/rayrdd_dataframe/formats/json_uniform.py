"""Long columns of JSON objects that differ only in their values, read a key at a time.

Take the values out of `{"n":1,"o":{"s":"a"}}`, and the joints `{"n":`, `,"o":{"s":` and `}}` are
left. A program tends to write the same joints in every record. So all the records are walked in
step, with an array of positions: check that each has the joint, find where the value after it
ends, and cut those values out as a column. No byte goes unchecked, yet nothing is tokenized.
"""

import re
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe.data.json_text import Dialect, Malformed
from rayrdd_dataframe.data.nesting import struct_array
from rayrdd_dataframe.formats.columns import scattered
from rayrdd_dataframe.formats.spans import Marks, Octets, Positions, Text
from rayrdd_dataframe.formats.values import characters

#: With fewer, the fixed cost of each step outweighs what it saves.
_LEAST_TEXTS = 2048
_SAMPLED_TEXTS = 8
#: Strings with escapes pass through Python, so Arrow's parser is faster where they are many.
_BYTES_PER_BACKSLASH = 200
_KEY_OR_VALUE = re.compile(rb'"(?:[^"\\]++|\\.)*+"(\s*:)?|[\w.+-]+')
_STANDARD = Dialect(trailing_text=False)
_STRINGS = msgspec.json.Decoder(str)
_BOOLEAN_ENDINGS = np.frombuffer(b"alsetrue", np.uint32)


class _Unlike(Exception):
    pass


def read_uniform(texts: pa.Array, layout: pa.DataType) -> Any:
    """The structs, or None unless the texts are alike and each value is plainly of its type."""
    if len(texts) < _LEAST_TEXTS:
        return None
    samples = [texts[at].as_py() for at in range(0, len(texts), len(texts) // _SAMPLED_TEXTS)]
    joints = _joints(samples[0])
    if any(b"[" in joint for joint in joints) or any(_joints(one) != joints for one in samples):
        return None
    try:
        model = _STANDARD.parse(samples[0])
        return _Walk(Text(texts), joints).documents(model, layout)
    # An odd text may lead its position past the end, or to a value that a library refuses.
    except (_Unlike, Malformed, IndexError, pa.ArrowInvalid, msgspec.DecodeError):
        return None


def _joints(document: str) -> list[bytes]:
    text, joints, start = document.encode(), [], 0
    for token in _KEY_OR_VALUE.finditer(text):
        if not token[1]:
            joints.append(text[start : token.start()])
            start = token.end()
    return [*joints, text[start:]]


def _require(holds: Any) -> None:
    if not np.all(holds):
        raise _Unlike


class _Walk:
    """Where no layout is given, values are checked and not kept."""

    def __init__(self, text: Text, joints: list[bytes]) -> None:
        self._text, self._at, self._joints_left = text, text.starts, joints[::-1]
        controls = sum(byte < ord(" ") for joint in joints for byte in joint) * len(text.starts)
        _require(np.count_nonzero(text.octets < ord(" ")) == controls)
        is_quote, self._backslashes = text.octets == ord('"'), None
        if (is_backslash := text.octets == ord("\\")).any():
            _require(np.count_nonzero(is_backslash) * _BYTES_PER_BACKSLASH < len(text.octets))
            is_quote[_escaped(np.flatnonzero(is_backslash))] = False
            self._backslashes = Marks(is_backslash)
        self._quotes = Marks(is_quote)

    def documents(self, model: Any, layout: pa.DataType) -> pa.Array:
        read = self._objects(model, layout)
        (ending,) = self._joints_left
        _require(self._at + len(ending) == self._text.stops)
        self._expect(self._at, ending)
        return read

    def _objects(self, model: Any, layout: pa.DataType | None) -> Any:
        # An object that has a key twice is of a subclass.
        _require(type(model) is dict and (layout is None or pa.types.is_struct(layout)))
        layouts, count = {one.name: one.type for one in layout or ()}, len(self._at)
        read = {
            name: self._objects(member, layouts.get(name))
            if isinstance(member, dict)
            else self._leaves(layouts.get(name))
            for name, member in model.items()
        }
        members = [read[one] if one in read else pa.nulls(count, layouts[one]) for one in layouts]
        return None if layout is None else struct_array(members, layout, count)

    def _leaves(self, layout: pa.DataType | None) -> Any:
        """The values after the next joint."""
        joint = self._joints_left.pop()
        found = self._text.windows(self._at, len(joint) + 1)
        firsts, found[:, -1] = found[:, -1].copy(), 0
        _require(found.tobytes() == (joint + b"\0") * len(found))
        at = self._at + len(joint)
        is_present = firsts != ord("n")
        if is_present.all():
            read, self._at = self._present(slice(None), at, firsts, layout)
            return read
        self._expect(at[np.flatnonzero(~is_present)], b"null")
        self._at = at + len("null")
        if not len(rows := np.flatnonzero(is_present)):
            return None if layout is None else pa.nulls(len(at), layout)
        read, self._at[rows] = self._present(rows, at[rows], firsts[rows], layout)
        return None if layout is None else scattered(read, pa.array(is_present))

    def _present(
        self, rows: Positions | slice, at: Positions, firsts: Octets, layout: pa.DataType | None
    ) -> tuple[Any, Positions]:
        """Values that are not null, and where they end."""
        if firsts[0] == ord('"'):
            _require(layout in (None, pa.string()) and (firsts == ord('"')).all())
            return self._strings(at, is_kept=layout is not None)
        if firsts[0] in b"tf":
            _require(layout in (None, pa.bool_()))
            return self._booleans(at, firsts)
        _require(layout is None or pa.types.is_integer(layout) or pa.types.is_floating(layout))
        # A number ends where the next joint starts, and each joint but the last holds a key.
        following = self._joints_left[-1]
        if len(self._joints_left) > 1:
            ends = self._quotes.next(at) - following.index(b'"')
        else:
            ends = self._text.stops[rows] - len(following)
        return _numbers(
            self._text.between(at, ends), pa.float64() if layout is None else layout
        ), ends

    def _strings(self, at: Positions, is_kept: bool) -> tuple[Any, Positions]:
        ends = self._quotes.next(at + 1) + 1
        read = self._text.between(at + 1, ends - 1) if is_kept else None
        if self._backslashes and (has_escape := self._backslashes.next(at) < ends).any():
            written = self._text.between(at[has_escape], ends[has_escape])
            meant = _STRINGS.decode_lines(
                characters(pc.binary_join_element_wise(written, "", "\n"))
            )
            if is_kept:
                read = pc.replace_with_mask(
                    read, pa.array(has_escape), pa.array(meant, pa.string())
                )
        return read, ends

    def _booleans(self, at: Positions, firsts: Octets) -> tuple[pa.Array, Positions]:
        is_true = firsts == ord("t")
        _require(is_true | (firsts == ord("f")))
        ends = at + len("false") - is_true
        endings = self._text.windows(ends - 4, 4).view(np.uint32).ravel()
        _require(endings == _BOOLEAN_ENDINGS.take(is_true))
        return pa.array(is_true), ends

    def _expect(self, at: Positions, word: bytes) -> None:
        _require(self._text.windows(at, len(word)).tobytes() == word * len(at))


def _numbers(texts: pa.Array, layout: pa.DataType) -> pa.Array:
    numbers = texts.cast(layout)
    # The cast takes more than JSON does: `+1`, `01`, `0x1`, `.5`, `5.` and `inf`.
    text = Text(texts)
    at, firsts = text.starts, text.octets.take(text.starts)
    if (is_signed := firsts == ord("-")).any():
        firsts = text.octets.take(at := at + is_signed)
    _require(_is_digit(firsts))
    zeros = np.flatnonzero((firsts == ord("0")) & (at + 1 < text.stops))
    _require(not text.octets.take(at[zeros] + 1).tobytes().translate(None, b".eE"))
    if pa.types.is_floating(layout):
        _require((text.octets[:-1] != ord(".")) | _is_digit(text.octets[1:]))
        _require(_is_digit(text.octets.take(text.stops - 1)))
    return numbers


def _is_digit(octets: Octets) -> Any:
    return octets - np.uint8(ord("0")) < 10


def _escaped(backslashes: Positions) -> Any:
    """The positions that follow the first, third, fifth and so on of a run of backslashes."""
    starts_run = np.diff(backslashes, prepend=-2) > 1
    run_starts = np.maximum.accumulate(np.where(starts_run, backslashes, 0))
    return backslashes[(backslashes - run_starts) % 2 == 0] + 1
