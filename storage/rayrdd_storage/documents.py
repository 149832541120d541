"""JSON files as documents, whether they hold one a line or spread them over several."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rayrdd_storage.errors import FormatError
from rayrdd_storage.paths import File
from rayrdd_storage.splits import Split
from rayrdd_storage.text import Decoding, read_lines


class Fraction(str):
    """A number that is not an integer, as it was written, so that no digit is lost."""


class VerbatimObject(dict[str, Any]):
    text: str


class VerbatimArray(list[Any]):
    text: str


class Document(NamedTuple):
    line: int
    text: str
    value: Any


_DECODER = json.JSONDecoder(parse_float=Fraction, parse_constant=Fraction)
_TOKEN = re.compile(r"[^\s,:]")
_NOT_SPACE = re.compile(r"\S")


def read_documents(file: File, decoding: Decoding, multi_line: bool) -> Iterator[Document]:
    """Documents may span lines if `multi_line` says so, or if the file's first one does."""
    lines = itertools.chain.from_iterable(read_lines(Split(file, 0, file.size), decoding))
    may_span = True
    for number, line in enumerate(lines, 1):
        if not line or line.isspace():
            continue
        try:
            yield Document(number, line, _DECODER.decode(line))
        except json.JSONDecodeError as error:
            if not may_span:
                advice = ". If a record spans lines, set the option multiLine"
                raise FormatError(_fault(file, number, error) + advice) from None
            yield from _consecutive(file, number, "\n".join([line, *lines]))
        may_span = multi_line


def verbatim(text: str, start: int = 0) -> tuple[Any, int]:
    """A valid document whose objects and arrays know their own text, and where it ends."""
    start = _next_token(text, start)
    if text[start] not in "{[":
        return _DECODER.raw_decode(text, start)
    items, stop = [], start + 1
    while text[stop := _next_token(text, stop)] not in "}]":
        item, stop = verbatim(text, stop)
        items.append(item)
    is_object = text[start] == "{"
    value = VerbatimObject(zip(items[::2], items[1::2])) if is_object else VerbatimArray(items)
    value.text = text[start : stop + 1]
    return value, stop + 1


def _next_token(text: str, position: int) -> int:
    token = _TOKEN.search(text, position)
    assert token
    return token.start()


def _consecutive(file: File, first_line: int, text: str) -> Iterator[Document]:
    line, start, stop = first_line, 0, 0
    while token := _NOT_SPACE.search(text, stop):
        line += text.count("\n", start, token.start())
        start = token.start()
        try:
            value, stop = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise FormatError(_fault(file, first_line + error.lineno - 1, error)) from None
        yield Document(line, text[start:stop], value)


def _fault(file: File, line: int, error: json.JSONDecodeError) -> str:
    return f"{file.path}, line {line}, is not valid JSON ({error.msg}: column {error.colno})"
