"""The row of totals that a spreadsheet or a report ends in, which would double every sum."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_dataframe.formats import habits, values
from rayrdd_dataframe.formats.options import Style
from rayrdd_storage.delimited import Record
from rayrdd_storage.delimited_blocks import Block
from rayrdd_storage.errors import FormatError
from rayrdd_storage.splits import Split
from rayrdd_storage.text_blocks import place

_LABEL = r"(?i:(?:grand )?(?:total[es]?|totaal|sum(?:me|ma)?|gesamt(?:summe)?))"
_LABELLED_LINE = re.compile(rf"\W*{_LABEL}".encode())
_LONGEST_LINE = 4096


def without_last_row(blocks: Iterable[Block]) -> Iterator[Block]:
    for block, is_last in _with_ending(blocks):
        if is_last and (rows := _filled(block)):
            block = replace(block, data="".join(block.lines[: rows[-1].start]).encode())
        if block.data:
            yield block


def refusing_totals(blocks: Iterable[Block], split: Split) -> Iterator[Block]:
    """The same blocks. The split is its file's last."""
    for at, (block, is_last) in enumerate(_with_ending(blocks)):
        if is_last and _ends_in_totals(block, has_all_rows=not (at or split.start)):
            where = place(split, block.line + _filled(block)[-1].start)
            raise FormatError(
                f"{where} looks like a row of totals. Set the option totalsRow=True to leave it "
                "out, or totalsRow=False if it is data"
            )
        yield block


def _with_ending(blocks: Iterable[Block]) -> Iterator[tuple[Block, bool]]:
    """Each block that is not blank, and whether it is the last."""
    held = None
    for block in blocks:
        if re.search(rb"[^ \r\n]", block.data):
            if held:
                yield held, False
            held = block
    if held:
        yield held, True


def _filled(block: Block) -> list[Record]:
    return [record for record in block.records if any(record.fields) or record.fault]


def _ends_in_totals(block: Block, has_all_rows: bool) -> bool:
    """It takes both a label and a sum, since `Total` may as well be a name."""
    ending = block.data[-_LONGEST_LINE:].rstrip(b" \r\n" + block.dialect.separator.encode())
    if not _LABELLED_LINE.match(ending, max(map(ending.rfind, b"\r\n")) + 1):
        return False
    *rows, totals = [record.fields for record in _filled(block)] or [[]]
    if not re.fullmatch(rf"{_LABEL} ?:?", next(filter(None, totals), "").strip()):
        return False
    for at, total in enumerate(totals):
        column = [total, *(row[at] for row in rows if at < len(row))]
        texts = habits.with_leading_minus(pa.array(column, pa.string()))
        for habit in habits.NUMBERS:
            numbers = values.parse(habit.standard(texts), habit.kind, Style("UTC"))
            stated, found = numbers[0].as_py(), pc.sum(numbers[1:], min_count=2).as_py()
            if stated and found and _is_sum(stated, found, has_all_rows):
                return True
    return False


def _is_sum(stated: float, found: float, has_all_rows: bool) -> bool:
    # The figures above may have been rounded.
    return math.isclose(stated, found, rel_tol=1e-3) or (not has_all_rows and stated / found > 1)
