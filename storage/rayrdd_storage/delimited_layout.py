"""What a CSV file's first lines show: its separator, and where its header and its rows start."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from rayrdd_storage import delimited
from rayrdd_storage.delimited import Dialect, Record
from rayrdd_storage.delimited_blocks import doubling
from rayrdd_storage.errors import FormatError

_SAMPLED_RECORDS = 30
_OTHER_SEPARATORS = ";\t|"
_SEPARATOR_LINE = re.compile(r'(?i)"?sep=(.)"?[,;\t]*')
_FIGURE = re.compile(r"\s*[-+]?\.?\d[\d.,:/ T-]*([eE][-+]?\d+)?\s*")
_MISSING = {"", "na", "n/a", "nan", "null", "none", "nil", "unknown", "missing", "-", "?", "\\n"}


class Layout(NamedTuple):
    dialect: Dialect
    #: The header, or else the first row.
    first: Record
    #: How many lines precede the rows.
    skipped: int
    #: How many columns there are, less those at the end that are empty in all the first records.
    filled: int


@dataclass(frozen=True)
class Expectation:
    """What the user has said of the files. None leaves a matter to each file."""

    dialect: Dialect
    has_header: bool
    knows_separator: bool
    knows_spacing: bool
    skip_rows: int | None
    header_rows: int | None
    null: str

    def layout(self, lines: list[str], name: str) -> Layout | None:
        """None if these lines, which start the file, hold no record."""
        dialect, start = self.dialect, self.skip_rows or 0
        if lines and lines[0].startswith("```") and not (start or dialect.skips(lines[0])):
            raise FormatError(
                f"{name}, line 1, is a Markdown code fence. Remove both fences, or set the option "
                "comment='`'"
            )
        stated = lines and _SEPARATOR_LINE.fullmatch(dialect.bare(lines[0]))
        if stated and self.skip_rows is None:
            start = 1
            dialect = dialect if self.knows_separator else replace(dialect, separator=stated[1])
        elif not self.knows_separator:
            dialect = self._separated(lines, start, name)
        records = self._table(lines, start, dialect)
        if not records:
            return None
        if not self.knows_spacing and _is_spaced(records, lines, dialect):
            dialect = replace(dialect, trims_start=True)
            records = self._table(lines, start, dialect)
        first = records[0]
        used = (at for one in records for at, text in enumerate(one.fields, 1) if text is not None)
        filled = max(used, default=len(first.fields))
        if not self.has_header:
            return Layout(dialect, first, start, filled)
        if self.header_rows is None and self.skip_rows is None and self._has_two_headers(records):
            raise FormatError(
                f"{name}, lines {first.start + 1} and {records[1].start + 1}, both look like "
                f"headers. Set the option skipRows={records[1].start} to take the names from the "
                "second, headerRows=2 to take them from the first, or headerRows=1 if the second "
                "is data"
            )
        return Layout(dialect, first, records[: self.header_rows or 1][-1].stop, filled)

    def _table(self, lines: list[str], start: int, dialect: Dialect) -> list[Record]:
        """The first records, from the header on."""
        records = _sample(lines, start, dialect)
        if not self.has_header or self.skip_rows is not None:
            return records
        filled = [record for record in records if any(record.fields) or record.fault] or records
        return filled[_titles(filled, lines) :]

    def _separated(self, lines: list[str], start: int, name: str) -> Dialect:
        text = "".join(lines[start : start + _SAMPLED_RECORDS])
        others = [replace(self.dialect, separator=one) for one in _OTHER_SEPARATORS if one in text]
        if not others:
            return self.dialect
        fits = {one: self._fit(lines, start, one) for one in (self.dialect, *others)}
        best = max(others, key=fits.__getitem__)
        (share, width), (comma_share, comma_width) = fits[best], fits[self.dialect]
        if not share or share < comma_share:
            return self.dialect
        if share > comma_share:
            return best
        may_be_decimal = not re.search(r"\D,|,\D", text)
        if best.separator == "|" or (width < comma_width and not may_be_decimal):
            return self.dialect
        raise FormatError(
            f"{name}, line {start + 1}, may be separated by {best.separator!r} or by commas. "
            "Set the option sep to the one that is meant"
        )

    def _fit(self, lines: list[str], start: int, dialect: Dialect) -> tuple[float, int]:
        """The share of the rows that are as wide as the first, and that width."""
        widths = [len(record.fields) for record in self._table(lines, start, dialect)]
        # With no header to go by, one column of prose could pass for a table.
        needed = widths[:1] if self.has_header or dialect.separator == "," else widths
        if min(needed, default=0) < 2:
            return 0, 1
        return widths.count(widths[0]) / len(widths), widths[0]

    def _has_two_headers(self, records: list[Record]) -> bool:
        """Whether the second row has words where all the later ones have figures, and no figure."""
        if len(records) < 3 or any(map(_is_figure, records[1].fields)):
            return False
        upper, lower = records[0].fields, records[1].fields
        filled = {at for at, text in enumerate(lower) if text}
        words = {at for at in filled if not self._is_missing(lower[at])}
        figures = _columns_of_figures(records[2:])
        if not figures & words:
            return False
        is_grouping = len(set(filter(None, upper))) < len(upper) - (not upper[0])
        is_units = filled <= figures and len(filled) < len(lower)
        is_naming = len(figures & words) > 1 and len(records) > 3
        return (is_grouping and len(words) == len(lower)) or is_units or is_naming

    def _is_missing(self, text: str | None) -> bool:
        return text == self.null or (text or "").strip().lower() in _MISSING


def _sample(lines: list[str], start: int, dialect: Dialect) -> list[Record]:
    """Where the escape is open, by the one that reads more of them."""
    readings = [doubling(dialect)]
    if dialect.escape is None and any("\\" in line for line in lines[:_SAMPLED_RECORDS]):
        readings.append(replace(dialect, escape="\\"))
    samples = (
        list(islice(delimited.parse(lines, one, start), _SAMPLED_RECORDS)) for one in readings
    )
    return min(samples, key=lambda records: sum(bool(record.fault) for record in records))


def _is_spaced(records: list[Record], lines: list[str], dialect: Dialect) -> bool:
    """Whether a space stands before every field but each line's first, or else a quote does."""
    quote, separator = map(re.escape, (dialect.quote or "\0", dialect.separator))
    texts = ("".join(lines[record.start : record.stop]) for record in records)
    bare = [re.sub(f"{quote}[^{quote}]*{quote}", "\n", text) for text in texts]
    if len(bare) < 2 or not all(f"{dialect.separator} " in text for text in bare[:2]):
        return False
    return not any(re.search(rf"{separator}(?!\s|{separator}|$)", text) for text in bare)


def _titles(records: list[Record], lines: list[str]) -> int:
    """How many of the records stand above the header."""
    widths = Counter(len(record.fields) for record in reversed(records))
    width = max(widths, key=lambda one: (widths[one] > 1 and one > 1, widths[one]), default=0)

    def is_note(record: Record) -> bool:
        return lines[record.start].startswith("#") and len(record.fields) != width

    def is_sparse(record: Record) -> bool:
        return 2 * _filled(record) <= width or is_note(record)

    count = next((at for at, record in enumerate(records) if not is_sparse(record)), 0)
    if not count:
        return 0
    above, header = records[:count], records[count]
    if len(header.fields) != width or any(map(_is_figure, header.fields[:1])):
        return 0
    if any(len(one.fields) == width and all(one.fields[1:]) for one in above):
        return 0  # Only the column of row labels lacks a name.
    if header.start > above[-1].stop or all(map(is_note, above)):
        return count
    if any(_filled(one) > 1 for one in above) or any(map(_is_figure, header.fields)):
        return 0
    is_padded = all(len(one.fields) == width > 2 and one.fields[0] for one in above)
    return count if is_padded or _columns_of_figures(records[count + 1 :]) else 0


def _columns_of_figures(records: list[Record]) -> set[int]:
    cells = [(at, text) for record in records for at, text in enumerate(record.fields) if text]
    return {at for at, _ in cells} - {at for at, text in cells if not _is_figure(text)}


def _filled(record: Record) -> int:
    return sum(map(bool, record.fields))


def _is_figure(text: str | None) -> bool:
    return bool(text and _FIGURE.fullmatch(text))
