"""JSON files as the texts of documents, each on a line or spread over several."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_storage.batches import batches
from rayrdd_storage.splits import Split
from rayrdd_storage.text import Decoding
from rayrdd_storage.text_blocks import HEAD_BYTES, ended_lines, lines_of, read_blocks

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_NOT_SPACE = re.compile(r"\S")
_FIRST_LINE = re.compile(r"\s*([^\r\n]*)")


class Documents(NamedTuple):
    #: Any of them may be malformed.
    texts: pa.Array
    #: The number of each one's line in the split.
    lines: Sequence[int]
    #: Why the last, if it proves malformed, shows the file to be damaged.
    damage: str | None = None
    #: What each text ends in that is no part of its document.
    ending: str = ""

    def source(self, at: int) -> tuple[int, str]:
        return self.lines[at], self.texts[at].as_py().removesuffix(self.ending)


def read_documents(
    split: Split, decoding: Decoding, multi_line: bool, line_end: str | None
) -> Iterator[Documents]:
    """Documents may span lines if `multi_line` says so, or if the file's first one does."""
    whole = Split(split.file, 0, split.file.size)
    blocks = read_blocks(whole, decoding, line_end)
    head = next(blocks, b"")
    if multi_line or (not line_end and _spans_lines(head.decode(), split.file.size > HEAD_BYTES)):
        if not split.start:
            yield from _consecutive(b"".join([head, *blocks]).decode())
        return
    line = 1
    for block in chain([head], blocks) if split == whole else read_blocks(split, decoding):
        texts = lines_of(block, line_end) if line_end else ended_lines(block)
        documents = filled(texts, line)._replace(ending="" if line_end else "\n")
        line += len(texts)
        is_ended = block.endswith((b"\n", b"\r", (line_end or "\n").encode()))
        last = texts[-1].as_py().strip()
        is_cut = not is_ended and last.startswith("{") and not last.endswith("}")
        yield documents._replace(damage="ends in the middle of a record" if is_cut else None)


def filled(texts: pa.Array, line: int = 1) -> Documents:
    """The texts that are not blank."""
    if pc.all(pc.starts_with(texts, "{"), skip_nulls=False).as_py():
        return Documents(texts, range(line, line + len(texts)))
    kept = pc.indices_nonzero(pc.binary_length(pc.utf8_trim_whitespace(texts)))
    return Documents(texts.take(kept), np.add(kept.to_numpy(), line).tolist())


def _spans_lines(head: str, goes_on: bool) -> bool:
    """Whether the first line is less or more than a document, and not just a malformed one."""
    first = _FIRST_LINE.match(head)
    assert first
    if first[1].strip() in ("{", "[", "[{"):
        return True
    try:
        stop = _DECODER.raw_decode(head, first.start(1))[1]
    except json.JSONDecodeError as error:
        return error.pos >= len(head.rstrip()) and (goes_on or first[1].startswith("["))
    except RecursionError:
        return False
    return stop > first.end() or head[stop : first.end()].lstrip().startswith("{")


def _consecutive(text: str) -> Iterator[Documents]:
    damage = None

    def found() -> Iterator[tuple[int, str]]:
        nonlocal damage
        line, start, stop = 1, 0, 0
        while token := _NOT_SPACE.search(text, stop):
            line += text.count("\n", start, token.start())
            start = token.start()
            try:
                stop = _DECODER.raw_decode(text, start)[1]
            except json.JSONDecodeError as error:
                # The options may allow what the standard does not, so the parser gets the rest.
                stop, damage = len(text), f"is not valid JSON ({error})"
            except RecursionError:
                stop, damage = len(text), "nests too deeply"
            yield line, text[start:stop]

    for batch in batches(found()):
        lines, texts = zip(*batch)
        yield Documents(pa.array(texts, pa.string()), lines, damage)
