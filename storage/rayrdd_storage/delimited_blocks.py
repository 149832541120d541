"""CSV as tables of text: by Arrow's parser where a pattern shows it to be right, else by ours."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rayrdd_storage import delimited
from rayrdd_storage.delimited import Dialect, Record
from rayrdd_storage.delimited_grammar import STAND_IN, grammar_of, has_grammar, may_be_escaped
from rayrdd_storage.text_blocks import as_array, count_lines, with_line_feeds

_LONGEST_RECORD = 64 << 20
_LINES_LOOKED_BACK = 1000


@dataclass
class Block:
    """Whole records."""

    data: bytes
    #: The number of its first line.
    line: int
    dialect: Dialect
    is_plain: bool

    @cached_property
    def lines(self) -> list[str]:
        return self.dialect.lines(self.data)

    @cached_property
    def records(self) -> list[Record]:
        return list(delimited.parse(self.lines, self.dialect))

    def text(self, record: Record) -> str:
        return self.dialect.bare("".join(self.lines[record.start : record.stop]))

    def columns(self, width: int, places: Sequence[int]) -> list[pa.Array] | None:
        """These fields of each of `records`; None unless all have this width and plain quoting."""
        dialect, data = self.dialect, self.data
        if not self.is_plain or self._has_lines_to_skip(width):
            return None
        if dialect.line_end and b"\r" in data:
            return None
        if dialect.uniform_breaks:
            data = with_line_feeds(data)
        grammar = grammar_of(dialect)
        stands_in = grammar.separator != dialect.separator
        if stands_in and STAND_IN.encode() in data:
            return None
        options = _arrow_options(dialect, width, tuple(places))
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(grammar.one_byte(grammar.tight(data))), *options
            )
        except pa.ArrowInvalid:
            return None
        columns = [one.chunk(0) if one.num_chunks == 1 else one.combine_chunks() for one in table]
        if stands_in:
            return [pc.replace_substring(one, STAND_IN, dialect.separator) for one in columns]
        return columns

    def has_bare_separators(self) -> bool:
        """Whether some line holds nothing else."""
        separator = "".join(rf"\x{byte:02x}" for byte in self.dialect.separator.encode())
        pattern = rf"(?:^|[\r\n])(?:{separator})+(?:[\r\n]|$)"
        return bool(pc.match_substring_regex(as_array(self.data), pattern)[0].as_py())

    def _has_lines_to_skip(self, width: int) -> bool:
        """Arrow knows no comments, and takes a line of spaces for a field."""
        marks = [self.dialect.comment.encode()] * bool(self.dialect.comment)
        marks += [b" "] * (width == 1 or self.dialect.separator == " ")
        data = self.data
        return any(
            data.startswith(mark) or b"\n" + mark in data or b"\r" + mark in data for mark in marks
        )


def joined(blocks: Sequence[Block]) -> tuple[Block, list[int]]:
    """Blocks of one dialect as one, and how many of its lines are each one's."""
    dialect = blocks[0].dialect
    endings = (dialect.line_end or "\r\n").encode()
    texts = [block.data.rstrip(endings) + b"\n" for block in blocks]
    data, is_plain = b"".join(texts), all(block.is_plain for block in blocks)
    # A lone quote in one of them keeps the spaces of the others from being removed.
    is_plain = is_plain and (not dialect.trims_start or _is_plain(data, dialect))
    return Block(data, 1, dialect, is_plain), list(map(count_lines, texts))


def whole_blocks(
    runs: Iterable[bytes], line: int, dialect: Dialect, settle_escape: Callable[[Block], str]
) -> Iterator[Block]:
    """Runs of lines, the first of which has this number, cut anew so that no record is divided."""
    held = b""
    for run, following in pairwise(chain(filter(None, runs), [b""])):
        data = held + run
        if may_be_escaped(data, dialect):
            dialect = replace(dialect, escape=settle_escape(Block(data, line, dialect, False)))
        block = _leading_records(data, line, doubling(dialect), is_last=not following)
        held = data[len(block.data) :]
        if len(held) > _LONGEST_RECORD:
            block, held = Block(data, line, block.dialect, False), b""
        if block.data:
            yield block
        if following:
            line += count_lines(block.data, dialect.line_end)


@lru_cache(maxsize=32)
def doubling(dialect: Dialect) -> Dialect:
    """With doubled quotes, unless it has an escape."""
    return replace(dialect, escape=dialect.quote) if dialect.escape is None else dialect


def _leading_records(data: bytes, line: int, dialect: Dialect, is_last: bool) -> Block:
    if has_grammar(dialect):
        if _is_plain(data, dialect):
            return Block(data, line, dialect, True)
        if not is_last and _is_plain(start := _with_even_quotes(data, dialect), dialect):
            return Block(start, line, dialect, True)
    block = Block(data, line, dialect, False)
    unclosed = (record for record in block.records if record.fault == delimited.UNCLOSED)
    if is_last or (record := next(unclosed, None)) is None:
        return block
    lines = replace(dialect, uniform_breaks=False).lines(data)[: record.start]
    return Block("".join(lines).encode(), line, dialect, False)


def _is_plain(data: bytes, dialect: Dialect) -> bool:
    marks = (dialect.quote, dialect.escape) if dialect.quote else ()
    has_marks = any(mark and mark.encode() in data for mark in marks)
    needs_check = has_marks or dialect.trims_start or dialect.trims_end
    return not needs_check or grammar_of(dialect).is_plain(data)


def _with_even_quotes(data: bytes, dialect: Dialect) -> bytes:
    """Less its last lines, back to one at which as many quotes have closed as opened."""
    quote = dialect.quote.encode()
    escaped = (dialect.escape or "").encode() + quote

    def quotes(start: int, stop: int) -> int:
        has_escape = dialect.escape not in ("", dialect.quote)
        return data.count(quote, start, stop) - (has_escape and data.count(escaped, start, stop))

    stop, count = len(data), quotes(0, len(data))
    for _ in range(_LINES_LOOKED_BACK):
        if count % 2 == 0 or not (start := data.rfind(b"\n", 0, stop - 1) + 1):
            break
        stop, count = start, count - quotes(start, stop)
    return data[:stop]


@lru_cache(maxsize=32)
def _arrow_options(dialect: Dialect, width: int, places: tuple[int, ...]) -> tuple[Any, ...]:
    names = list(map(str, range(width)))
    is_doubling = dialect.escape == dialect.quote
    return (
        pyarrow.csv.ReadOptions(use_threads=False, block_size=1 << 30, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=grammar_of(dialect).separator,
            quote_char=dialect.quote or False,
            double_quote=is_doubling,
            escape_char=(dialect.quote and not is_doubling and dialect.escape) or False,
            newlines_in_values=True,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            include_columns=[names[place] for place in places],
        ),
    )
