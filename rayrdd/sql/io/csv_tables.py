"""From a CSV file or an RDD's strings to its header, and to its rows as blocks of text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.text import record_separator
from rayrdd.sql.io.textual import Part
from rayrdd_dataframe.formats.csv_reading import quoting_of, separator_of
from rayrdd_storage.delimited import Dialect
from rayrdd_storage.delimited_blocks import Block, doubling, whole_blocks
from rayrdd_storage.delimited_grammar import escape_of, grammar_of, has_grammar, whole_records
from rayrdd_storage.delimited_layout import Expectation, Layout
from rayrdd_storage.errors import FormatError
from rayrdd_storage.paths import File
from rayrdd_storage.splits import Split
from rayrdd_storage.text import Decoding
from rayrdd_storage.text_blocks import read_blocks

_OUTPUT_NAME = re.compile(r"/part-\d{5,}-[^/]*[-.]c\d{3,}\.[^/]*$")


def is_job_output(part: Part) -> bool:
    """Whether Spark or rayrdd named the file. It then has no title, and its null rows are data."""
    return isinstance(part, Split) and bool(_OUTPUT_NAME.search(part.file.path))


class Tables:
    def __init__(
        self, options: Options, decoding: Decoding, one_column: bool, trusts: bool
    ) -> None:
        """With `trusts`, an odd second row is left to the parse mode."""
        self._dialect = Dialect(
            separator_of(options),
            quoting_of(options)[0],
            options.character("escape"),
            options.character("comment") or "",
            decoding,
            options.flag("multiLine"),
            record_separator(options),
            options.flag("ignoreLeadingWhiteSpace"),
            options.flag("ignoreTrailingWhiteSpace"),
        )
        self._expected = Expectation(
            self._dialect,
            options.flag("header"),
            one_column or options.get("sep", "delimiter") is not None,
            options.get("ignoreLeadingWhiteSpace") is not None,
            _count(options, "skipRows", least=0),
            _count(options, "headerRows", least=1) or (1 if trusts else None),
            options.text("nullValue", ""),
        )
        self._of_output = replace(
            self._expected,
            # One column of values may hold any character, but hardly its name.
            knows_separator=self._expected.knows_separator or not self._expected.has_header,
            knows_spacing=True,
            skip_rows=self._expected.skip_rows or 0,
        )
        #: The last header that was a file's first line, as bytes. Most files of a folder repeat it.
        self._usual: tuple[bytes, Layout, Expectation] | None = None
        self._of_strings: tuple[Layout, set[str]] | None = None

    def can_split(self) -> bool:
        dialect = self._dialect
        return has_grammar(dialect) and not dialect.line_end and dialect.separator.isascii()

    def begin_strings(self, first: list[str]) -> Layout | None:
        """Learn the layout of an RDD from its first strings."""
        layout = self._expected.layout([f"{one}\n" for one in first], "The RDD")
        if layout:
            self._of_strings = layout, set(first[: layout.skipped])
        return layout

    def layout(self, file: File) -> Layout | None:
        return self._start(Split(file, 0, file.size))[0]

    def open(self, part: Part) -> tuple[Part, Layout, Iterator[Block]] | None:
        """The part as it is really cut, its layout and its rows; None if it has no records."""
        if not isinstance(part, Split):
            if self._of_strings is None:
                return None
            found, headers = self._of_strings
            end = found.dialect.line_end or "\n"
            data = "".join(one + end for one in part if one not in headers).encode()
            return part, found, whole_blocks([data], 1, found.dialect, partial(_escape, part))
        whole = Split(part.file, 0, part.file.size)
        layout, head, runs = self._start(whole)
        if layout is None:
            return None
        dialect = layout.dialect
        if part != whole:
            if (owned := whole_records(part, dialect)) is None:
                return None
            part, runs = owned, read_blocks(owned, dialect.decoding)
            head = b"" if part.start else _at_least(len(head), runs)
        skipped = 0 if part.start else layout.skipped
        runs = chain([_without_lines(head, skipped, dialect)], runs)
        return part, layout, whole_blocks(runs, skipped + 1, dialect, partial(_escape, part))

    def _start(self, whole: Split) -> tuple[Layout | None, bytes, Iterator[bytes]]:
        """The file's layout, the text that it was learned from, and the rest."""
        dialect = self._dialect
        runs = read_blocks(whole, dialect.decoding, dialect.line_end)
        head = b""
        expected = self._of_output if is_job_output(whole) else self._expected
        for run in runs:
            head += run
            if self._usual and self._usual[2] is expected and head.startswith(self._usual[0]):
                return self._usual[1], head, runs
            lines = dialect.lines(head)
            if layout := expected.layout(lines, whole.file.path):
                if expected.has_header and (layout.first.start, layout.skipped) == (0, 1):
                    self._usual = (lines[0].encode(), layout, expected) if len(lines) > 1 else None
                return layout, head, runs
        return None, head, runs


def _at_least(size: int, runs: Iterator[bytes]) -> bytes:
    data = b""
    while len(data) < size and (run := next(runs, None)):
        data += run
    return data


def _without_lines(data: bytes, count: int, dialect: Dialect) -> bytes:
    if not count:
        return data
    end = re.escape(dialect.line_end.encode()) if dialect.line_end else rb"\r\n|\n|\r"
    pieces = re.split(end, data, maxsplit=count)
    return pieces[count] if len(pieces) > count else b""


def _escape(part: Part, block: Block) -> str:
    """The escape character of a part that has a backslash inside quotes in this block."""
    dialect = block.dialect
    if isinstance(part, Split):
        if shown := escape_of(part.file, dialect):
            return shown
    elif has_grammar(dialect):
        escapes = ("\\", dialect.quote)
        sound = [e for e in escapes if grammar_of(replace(dialect, escape=e)).is_closed(block.data)]
        if len(sound) < 2:
            return sound[0] if sound else "\\"
    if is_job_output(part):
        return "\\"
    readings = (
        replace(block, dialect=one) for one in (doubling(dialect), replace(dialect, escape="\\"))
    )
    for first, second in zip(*(one.records for one in readings)):
        if first != second:
            name = part.file.path if isinstance(part, Split) else "The RDD"
            text = block.text(first)
            raise FormatError(
                f"{name} has a backslash inside quotes that may be text or an escape, in "
                f"{text!r:.80}. Set the option escape to {dialect.quote!r} for text, "
                "or else to '\\\\'"
            )
    return dialect.quote


def _count(options: Options, name: str, least: int) -> int | None:
    if (text := options.get(name)) is None:
        return None
    if not text.isdecimal() or int(text) < least:
        raise IllegalArgumentException(f"The option {name} is a number from {least}, not {text!r}.")
    return int(text)
