"""Kernels for strings. Searching, splitting and ordering UTF-8 is exact. Case and classes of
characters follow a version of Unicode, so those kernels take ASCII alone.
"""

import operator
import re
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.core.lowering.operations import MAX_BYTES, items_of, kernel
from rayrdd_storage.vectors import Array, Lists, Texts, Vector, offsets_of, to_arrow, to_numpy

TEXT = (Texts, str)
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))
_WIDE_SPACES = f"[{''.join(space for space in _SPACES if not space.isascii())}]"
_RUN_OF_ONE_CLASS = re.compile(r"(\[\^?([^\[\]\\]|\\.)+\]|\\[dDsSwW])\+")


def _arrow(text: Texts | str) -> Any:
    if isinstance(text, Texts):
        return text.arrow
    data = np.frombuffer(text.encode(), np.uint8)
    return Texts(np.array([0, len(data)]), data).arrow[0]


def _pieces(texts: Texts, counts: Array, starts: Array, ends: Array) -> Lists:
    pool = Texts.with_gaps(texts.data, starts, ends)
    return Lists(list, offsets_of(counts)[:-1], counts, np.arange(0, len(pool), 2), pool)


@kernel(str.split, Texts, str)
def _split(texts: Texts, separator: str) -> Lists | None:
    if len(separator.encode()) != 1:
        return _split_at_most(texts, separator, -1)
    cuts = np.flatnonzero(texts.data == ord(separator))
    counts = np.diff(np.searchsorted(cuts, texts.offsets)) + 1
    edges = offsets_of(counts)
    ends = np.empty(edges[-1], np.int64)
    is_cut = np.ones(len(ends), bool)
    is_cut[edges[1:] - 1] = False
    ends[is_cut], ends[edges[1:] - 1] = cuts, texts.offsets[1:]
    starts = np.zeros_like(ends)
    np.add(ends[:-1], is_cut[:-1], out=starts[1:])
    return _pieces(texts, counts, starts, ends)


@kernel(str.split, Texts, str, int)
def _split_at_most(texts: Texts, separator: str, most: int) -> Lists | None:
    if not separator:
        return None
    split = pc.split_pattern(texts.arrow, separator, max_splits=most if most >= 0 else None)
    counts = np.diff(to_numpy(split.offsets, np.int64))
    return Lists.of(list, counts, Texts.of_arrow(split.flatten()))


@kernel(str.split, Texts)
def _split_at_spaces(texts: Texts) -> Lists | None:
    if not texts.is_ascii and pc.any(pc.match_substring_regex(texts.arrow, _WIDE_SPACES)).as_py():
        return None
    data = texts.data
    # Bytes wrap around, so each comparison picks one range: tab to return, and 0x1c to space.
    return _runs(texts, (data - np.uint8(0x09) > 4) & (data - np.uint8(0x1C) > 4))


@kernel(re.findall, (str, re.Pattern), Texts)
@kernel(re.Pattern.findall, re.Pattern, Texts)
def _find_runs(pattern: str | re.Pattern[str], texts: Texts) -> Lists | None:
    members = _class_of(re.compile(pattern)) if texts.is_ascii else None
    if members is None:
        return None
    return _runs(texts, np.frombuffer(texts.data.tobytes().translate(members), bool))


@lru_cache(maxsize=64)
def _class_of(pattern: re.Pattern[str]) -> bytes | None:
    """For a pattern such as `[a-z]+`, whether each byte is of its class."""
    if pattern.flags & re.VERBOSE or not _RUN_OF_ONE_CLASS.fullmatch(pattern.pattern):
        return None
    return bytes(bool(pattern.fullmatch(chr(byte))) for byte in range(256))


def _runs(texts: Texts, inside: Array) -> Lists:
    """The longest runs of bytes that are `inside`, within each row."""
    # Whether a run comes up to each position, and whether one goes on from it.
    before, after = np.append(False, inside), np.append(inside, False)
    opens, closes = after > before, before > after
    opens[texts.offsets], closes[texts.offsets] = after[texts.offsets], before[texts.offsets]
    starts = np.flatnonzero(opens)
    counts = np.diff(np.searchsorted(starts, texts.offsets))
    return _pieces(texts, counts, starts, np.flatnonzero(closes))


@kernel(operator.contains, Texts, str)
def _contains(texts: Texts, part: str) -> Array | None:
    if not (wanted := part.encode()):
        return None
    data = texts.data
    places = np.flatnonzero(data[: max(len(data) - len(wanted) + 1, 0)] == wanted[0])
    for shift, byte in enumerate(wanted[1:], 1):
        places = places[data[shift:][places] == byte]
    rows = np.searchsorted(texts.offsets, places, "right") - 1
    found = np.zeros(len(texts), bool)
    found[rows[places + len(wanted) <= texts.offsets[rows + 1]]] = True
    return found


@kernel(operator.contains, (tuple, set, frozenset), Texts)
def _is_among(choices: Any, texts: Texts) -> Array | None:
    if not 0 < len(choices) <= len(texts) or set(map(type, choices)) != {str}:
        return None
    data = [choice.encode() for choice in choices]
    among = Texts.of_sizes(np.array([*map(len, data)]), np.frombuffer(b"".join(data), np.uint8))
    return to_numpy(pc.is_in(texts.arrow, among.arrow), bool)


@kernel(len, Texts)
def _length(texts: Texts) -> Array:
    return texts.sizes if texts.is_ascii else to_numpy(pc.utf8_length(texts.arrow), np.int64)


kernel(bool, Texts)(lambda texts: texts.sizes > 0)
kernel(str, Texts)(lambda texts: texts)


@kernel(operator.getitem, Texts, slice)
def _slice(texts: Texts, bounds: slice) -> Vector | None:
    if not texts.is_ascii or (clipped := clip(bounds, texts.sizes)) is None:
        return None
    starts = texts.offsets[:-1] + clipped[0]
    return Texts.of_pieces(texts.data, starts, starts + clipped[1])


def clip(bounds: slice, lengths: Array) -> tuple[Array, Array] | None:
    """Where a slice starts in sequences of these lengths, and how many items it has."""
    if bounds.step is not None or {type(bounds.start), type(bounds.stop)} - {int, type(None)}:
        return None
    start, stop = (
        np.maximum(lengths + edge, 0) if edge < 0 else np.minimum(lengths, edge)
        for edge in (bounds.start or 0, 1 << 62 if bounds.stop is None else bounds.stop)
    )
    return start, np.maximum(stop - start, 0)


@kernel(operator.getitem, Texts, int)
def _character(texts: Texts, index: int) -> Vector | None:
    exists = texts.sizes.min(initial=1 << 62) > (index if index >= 0 else ~index)
    return _slice(texts, slice(index, index + 1 or None)) if exists else None


@kernel(operator.add, TEXT, TEXT)
def _concatenate(left: Texts | str, right: Texts | str) -> Texts | None:
    rows = len(left if isinstance(left, Texts) else right)
    sizes = (one.nbytes if isinstance(one, Texts) else len(one) * rows for one in (left, right))
    if sum(sizes) > MAX_BYTES:
        return None
    return Texts.of_arrow(pc.binary_join_element_wise(_arrow(left), _arrow(right), _arrow("")))


@kernel(str.join, str, Lists)
def _join(separator: str, lists: Lists) -> Texts | None:
    if not isinstance(items := items_of(lists), Texts) or len(separator) * lists.total > MAX_BYTES:
        return None
    rows = pa.LargeListArray.from_arrays(to_arrow(offsets_of(lists.counts)), items.arrow)
    return Texts.of_arrow(pc.binary_join(rows, _arrow(separator)))


@kernel(str.replace, Texts, str, str)
def _replace(texts: Texts, old: str, new: str) -> Texts | None:
    if not old or len(texts.data) // len(old) * len(new) > MAX_BYTES:
        return None
    return Texts.of_arrow(pc.replace_substring(texts.arrow, old, new))


def _compare(function: Any, left: Texts | str, right: Texts | str) -> Array:
    return to_numpy(function(_arrow(left), _arrow(right)), bool)


def _has_affix(function: Any, texts: Texts, affix: str) -> Array:
    return to_numpy(function(texts.arrow, affix.encode()), bool)


def _trim(side: str, texts: Texts, characters: str = _SPACES) -> Texts:
    if texts.is_ascii:
        among = characters.encode("ascii", "ignore")
        return Texts.of_arrow(getattr(pc, f"ascii_{side}")(texts.arrow, among))
    return Texts.of_arrow(getattr(pc, f"utf8_{side}")(texts.arrow, characters))


def _change_case(function: Any, texts: Texts) -> Texts | None:
    return Texts.of_arrow(function(texts.arrow)) if texts.is_ascii else None


def _classify(function: Any, texts: Texts) -> Array | None:
    return to_numpy(function(texts.arrow), bool) if texts.is_ascii else None


for _function, _in_arrow in {
    operator.eq: pc.equal,
    operator.ne: pc.not_equal,
    operator.lt: pc.less,
    operator.le: pc.less_equal,
    operator.gt: pc.greater,
    operator.ge: pc.greater_equal,
}.items():
    kernel(_function, TEXT, TEXT)(partial(_compare, _in_arrow))
for _method, _side in {str.strip: "trim", str.lstrip: "ltrim", str.rstrip: "rtrim"}.items():
    kernel(_method, Texts)(partial(_trim, _side))
    kernel(_method, Texts, str)(partial(_trim, _side))
kernel(str.startswith, Texts, str)(partial(_has_affix, pc.starts_with))
kernel(str.endswith, Texts, str)(partial(_has_affix, pc.ends_with))
kernel(str.lower, Texts)(partial(_change_case, pc.ascii_lower))
kernel(str.upper, Texts)(partial(_change_case, pc.ascii_upper))
kernel(str.isdigit, Texts)(partial(_classify, pc.ascii_is_decimal))
kernel(str.isalpha, Texts)(partial(_classify, pc.ascii_is_alpha))
kernel(str.isalnum, Texts)(partial(_classify, pc.ascii_is_alnum))
