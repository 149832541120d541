"""Sets of code points, and the ones that Java's regular expressions have names for."""

import itertools
import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

CharacterSet = tuple[tuple[int, int], ...]
"""Inclusive ranges, in order, no two of which touch."""


def union(ranges: Iterable[tuple[int, int]]) -> CharacterSet:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(merged[-1][1], last)
        else:
            merged.append((first, last))
    return tuple(merged)


def complement(members: CharacterSet) -> CharacterSet:
    starts = [0, *(last + 1 for _, last in members)]
    ends = [*(first - 1 for first, _ in members), sys.maxunicode]
    return tuple((first, last) for first, last in zip(starts, ends) if first <= last)


def intersection(left: CharacterSet, right: CharacterSet) -> CharacterSet:
    return complement(union(complement(left) + complement(right)))


def in_either_case(members: CharacterSet) -> CharacterSet:
    """The set with the other case of its ASCII letters, the only ones that `(?i)` affects."""
    letters = intersection(members, POSIX["Alpha"])
    return union([*members, *((first ^ 32, last ^ 32) for first, last in letters)])


def _spans(*spans: str) -> CharacterSet:
    return union((ord(span[0]), ord(span[-1])) for span in spans)


EVERYTHING = complement(())
LINE_ENDS = _spans("\n", "\r", "\x85", "\u2028-\u2029")
POSIX = {
    "Lower": _spans("a-z"),
    "Upper": _spans("A-Z"),
    "ASCII": _spans("\0-\x7f"),
    "Alpha": _spans("a-z", "A-Z"),
    "Digit": _spans("0-9"),
    "Alnum": _spans("a-z", "A-Z", "0-9"),
    "Punct": _spans("!-/", ":-@", "[-`", "{-~"),
    "Graph": _spans("!-~"),
    "Print": _spans(" -~"),
    "Blank": _spans(" ", "\t"),
    "Cntrl": _spans("\0-\x1f", "\x7f"),
    "XDigit": _spans("0-9", "a-f", "A-F"),
    "Space": _spans(" ", "\t-\r"),
}
#: By the letter after the backslash; its capital means the complement.
SHORTHANDS = {
    "d": POSIX["Digit"],
    "s": POSIX["Space"],
    "w": _spans("a-z", "A-Z", "0-9", "_"),
    "h": _spans(*" \t\xa0\u1680\u180e\u202f\u205f\u3000", "\u2000-\u200a"),
    "v": union(LINE_ENDS + _spans("\v", "\f")),
}


def named(name: str) -> CharacterSet:
    """A POSIX class or one of Unicode's general categories; empty for any other name."""
    if name in POSIX:
        return POSIX[name]
    wanted = "L" if name == "IsLetter" else name.removeprefix("Is")
    return union(span for category, span in _categories() if wanted in (category, category[0]))


@cache
def _categories() -> list[tuple[str, tuple[int, int]]]:
    runs, first = [], 0
    every = map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))
    for category, run in itertools.groupby(every):
        following = first + len(list(run))
        runs.append((category, (first, following - 1)))
        first = following
    return runs
