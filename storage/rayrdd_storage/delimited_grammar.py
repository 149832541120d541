"""Patterns that check the quoting of megabytes of CSV at once, and what they tell of a file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from rayrdd_storage.delimited import Dialect
from rayrdd_storage.filesystems import open_file
from rayrdd_storage.paths import File
from rayrdd_storage.splits import Split
from rayrdd_storage.text import next_line
from rayrdd_storage.text_blocks import HEAD_BYTES, as_array, read_blocks

#: It takes the place of a separator that is more than one byte.
STAND_IN = "\x1f"
#: A longer one that lies across two tasks' shares of a file is refused.
LONGEST_FIELD = 8 << 20
_SHORT = 1 << 13
_FIRST_WINDOW = 1 << 16


class Grammar:
    """The patterns of a dialect whose escape is settled."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._separator = dialect.separator.encode()
        self.separator = dialect.separator if len(self._separator) == 1 else STAND_IN
        quote, escape, separator = map(_coded, (dialect.quote, dialect.escape, self.separator))
        end, blank = rf"{separator}\r\n", _coded(dialect.blanks.translate({10: None, 13: None}))
        if escape in (quote, ""):
            doubled = f"(?:{quote}{quote}[^{quote}]*)*" if escape else ""
            inside = plain = f"[^{quote}]*{doubled}"
            escape = ""
        else:
            inside = rf"(?:[^{quote}{escape}]|{escape}[\x00-\xff])*"
            plain = f"(?:[^{quote}{escape}]|{escape}[{quote}{escape}])*"
        before, after = blank * dialect.trims_start, blank * dialect.trims_end
        opening = f"[{before}]*" if before else ""
        bare = f"[^{quote}{end}{before}][^{end}]*"
        field = f"{opening}(?:{quote}{inside}{quote}[{blank}]*|{bare}|)"
        self._inside = f"^{inside}$"
        self._closed = f"^(?:{field}[{end}])*{field}$"
        self._sound = f"^(?:{field}[{end}])*(?:{field}|{opening}{quote}{inside})$"
        self._record = re.compile(rf"(?:{field}{separator})*{field}(?=[\r\n]|\Z)".encode())
        first, other = f"[^{quote}{end}{escape}{before}]", f"[^{end}{escape}]"
        if after:
            first = f"[^{quote}{end}{escape}{before}{after}]"
        bare = f"{first}(?:{other}*[^{end}{escape}{after}])?"
        field = f"(?:{quote}{plain}{quote}|{bare}|)"
        self._plain = f"^(?:{field}[{end}])*{field}$"
        paired = rf"{quote}(?:[^{quote}]|{quote}{quote})*\\[\\{quote}]"
        self._doubtful = (
            f"^(?:(?:{quote}{inside}{quote}|[^{quote}{end}][^{end}]*|)[{end}])*{paired}"
        )

    def one_byte(self, data: bytes) -> bytes:
        """With `self.separator` between the fields."""
        if len(self._separator) == 1:
            return data
        return data.replace(self._separator, STAND_IN.encode())

    def tight(self, data: bytes) -> bytes:
        """Without a space after any separator, if such spaces are trimmed and the quotes pair."""
        if not self._dialect.trims_start or len(self._separator) > 1 or self._separator == b" ":
            return data
        text = np.frombuffer(data, np.uint8)
        spaces = np.flatnonzero((text[:-1] == self._separator[0]) & (text[1:] == ord(" "))) + 1
        is_outside = np.searchsorted(self._quotes(text), spaces) % 2 == 0
        tight = np.delete(text, spaces[is_outside]).tobytes()
        return tight if self._has_only_paired_quotes(tight) else data

    def is_plain(self, data: bytes) -> bool:
        """Whether it is whole records that Arrow's parser reads, once `tight`, as ours would."""
        data, dialect = self.tight(data), self._dialect
        if len(data) < _SHORT:  # Arrow compiles its pattern at each call.
            return bool(re.fullmatch(self._plain.encode(), self.one_byte(data)))
        is_simple = not (dialect.trims_start or dialect.trims_end or len(self._separator) > 1)
        return (is_simple and self._has_only_paired_quotes(data)) or self._matches(
            data, self._plain
        )

    def _quotes(self, text: NDArray[np.uint8]) -> NDArray[np.intp]:
        return np.flatnonzero(text == ord(self._dialect.quote))

    def _has_only_paired_quotes(self, data: bytes) -> bool:
        """The usual way of being plain, which a look at just the quotes' neighbours can tell."""
        dialect = self._dialect
        is_doubling = dialect.escape == dialect.quote
        if dialect.escape and not is_doubling and dialect.escape.encode() in data:
            return False
        text = np.frombuffer(data, np.uint8)
        quotes = self._quotes(text)
        outside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
        may_adjoin = np.zeros(256, bool)
        may_adjoin[[*self._separator, *b"\r\n"]] = True
        may_adjoin[ord(dialect.quote)] = is_doubling
        neighbours = text[outside[(outside >= 0) & (outside < len(text))]]
        return len(quotes) % 2 == 0 and bool(may_adjoin[neighbours].all())

    def is_closed(self, data: bytes) -> bool:
        return self._matches(data, self._closed)

    def is_sound(self, data: bytes) -> bool:
        """Whether it is records, of which the last may end inside quotes."""
        return self._matches(data, self._sound)

    def is_all_inside(self, data: bytes) -> bool:
        return self._matches(data, self._inside)

    def has_doubtful_backslash(self, data: bytes) -> bool:
        """Whether a quoted field has one that may be an escape."""
        return self._matches(data, self._doubtful)

    def record_length(self, data: bytes) -> int:
        found = self._record.match(data)
        return found.end() if found else len(data)

    def _matches(self, data: bytes, pattern: str) -> bool:
        return bool(pc.match_substring_regex(as_array(self.one_byte(data)), pattern)[0].as_py())


@lru_cache(maxsize=32)
def grammar_of(dialect: Dialect) -> Grammar:
    """Until a file shows otherwise, its quotes are doubled."""
    # Where there are no quotes, a byte that UTF-8 never holds stands for them.
    quote = dialect.quote or "\xff"
    escape = quote if dialect.escape is None or not dialect.quote else dialect.escape
    return Grammar(replace(dialect, quote=quote, escape=escape))


def has_grammar(dialect: Dialect) -> bool:
    return (dialect.quote + (dialect.escape or "")).isascii() and dialect.line_end in (None, "\n")


def may_be_escaped(data: bytes, dialect: Dialect) -> bool:
    """Whether the dialect has no escape yet, and the choice of one could matter here."""
    if dialect.escape is not None or not dialect.quote or b"\\" not in data:
        return False
    return not has_grammar(dialect) or grammar_of(dialect).has_doubtful_backslash(data)


def escape_of(file: File, dialect: Dialect) -> str | None:
    """Of doubled quotes and backslashes, the one under which the file makes sense for longer."""
    if not has_grammar(dialect):
        return None
    escapes = dialect.quote, "\\"
    readings = (_soundness(file, replace(dialect, escape=escape)) for escape in escapes)
    for doubling, backslash in zip_longest(*readings):
        if not (doubling and backslash):
            return dialect.quote if doubling else "\\"
    return None


def _soundness(file: File, dialect: Dialect) -> Iterator[bool]:
    grammar, opening = grammar_of(dialect), b""
    for block in read_blocks(Split(file, 0, file.size), dialect.decoding):
        yield grammar.is_sound(opening + block)
        opening = b"" if grammar.is_closed(opening + block) else dialect.quote.encode()
    yield not opening


def whole_records(split: Split, dialect: Dialect) -> Split | None:
    """The split, moved so that its lines are whole records; None if the one before reads them.

    A file's splits must be of one length, but for its last. A cut that the text around it leaves in
    doubt is not made. The reader of each split finds out if its end is inside quotes after all.
    """
    file, step = split.file, split.stop - split.start
    start = _cut(file, split.start, dialect) if split.start else 0
    if start is None:
        return None
    cuts = (_cut(file, position, dialect) for position in range(split.stop, file.size, step))
    stop = next((cut for cut in cuts if cut is not None), file.size)
    return Split(file, start, stop) if start < stop else None


def _cut(file: File, position: int, dialect: Dialect) -> int | None:
    """A position on the last line of the record that lies here."""
    if position < HEAD_BYTES:
        return None
    quote = dialect.quote.encode()
    if not quote:
        return position
    with open_file(file.path) as opened:
        start = next_line(opened, position)
        for size in (_FIRST_WINDOW, LONGEST_FIELD):
            stop = next_line(opened, start + size)
            opened.seek(start)
            window = opened.read(max(stop - start, 0))
            if quote not in window:
                continue
            if dialect.escape is None and b"\\" + quote in window:
                dialect = replace(dialect, escape=escape_of(file, dialect))
            grammar = grammar_of(dialect)
            if grammar.is_all_inside(window):
                continue
            is_outside = grammar.is_sound(window)
            if is_outside == grammar.is_sound(quote + window):
                return None
            if is_outside:
                return position
            length = grammar.record_length(quote + window) - len(quote)
            return start + length if length < len(window) else None
    return position


def _coded(text: str | None) -> str:
    return "".join(rf"\x{ord(one):02x}" for one in text or "")
