"""Text files. A line ends at LF, CRLF or CR, and at nothing else."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, BinaryIO

from rayrdd_storage import compression
from rayrdd_storage.batches import Batch, Columnar, batches
from rayrdd_storage.errors import FormatError
from rayrdd_storage.splits import Split

if TYPE_CHECKING:
    from rayrdd_storage.vectors import Vector

# Small enough to stay in the processor's cache, and for `first()` to read little.
_READ_CHARACTERS = 1 << 16
# A vector must be larger to repay its fixed costs, so a smaller split has none.
_VECTOR_CHARACTERS = 1 << 19
_LINE_END = re.compile(rb"\r\n|\n|\r(?=[^\n])")
_UNDECODED = re.compile("[\udc80-\udcff]")
BOM = "\ufeff"
_STATELESS = re.compile(r"utf-8$|ascii$|iso8859-|cp125\d$")


@dataclass(frozen=True)
class Decoding:
    """How bytes become text; `encoding` and `errors` mean what they mean to `open`."""

    encoding: str = "utf-8"
    errors: str = "strict"

    def __post_init__(self) -> None:
        codecs.lookup(self.encoding)
        codecs.lookup_error(self.errors)

    @property
    def is_stateless(self) -> bool:
        """Whether a line's end can be told from its own bytes."""
        return bool(_STATELESS.match(codecs.lookup(self.encoding).name))

    def can_split(self, path: str) -> bool:
        """Whether a reader can find a line's start from any byte of this file."""
        return not compression.is_compressed(path) and self.is_stateless


class Lines(Columnar):
    """Lines that are still one text, in which each ends with a newline."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.nbytes = len(text)
        self._count = 0

    def __len__(self) -> int:
        self._count = self._count or self._text.count("\n")
        return self._count

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._lists())

    def _lists(self) -> Iterator[list[str]]:
        text, start, count = self._text, 0, 0
        while start < len(text):
            end = text.find("\n", min(start + _READ_CHARACTERS, len(text) - 1))
            yield (lines := text[start:end].split("\n"))
            start, count = end + 1, count + len(lines)
        self._count = count

    def vector(self) -> "Vector":
        from rayrdd_storage.vectors import Objects, Texts

        try:
            vector = Texts.of_lines(self._text)
        except UnicodeEncodeError:  # Bad bytes were let through as surrogates.
            vector = Objects.of(list(iter(self)))
        self._count = len(vector)
        return vector


def read_lines(split: Split, decoding: Decoding | None) -> Iterator[Batch]:
    """Batches of the lines that start after `split.start` and no later than `split.stop`.

    The file's first line belongs to its first split. With no `decoding`, lines are bytes.
    """
    if decoding:
        lines = _decoded_lines(split, decoding, BOM)
        yield from lines if split.stop - split.start >= _VECTOR_CHARACTERS else map(list, lines)
        return
    for some in _decoded_lines(split, Decoding("latin-1"), BOM.encode().decode("latin-1")):
        yield [line.encode("latin-1") for line in some]


def owned_bytes(file: BinaryIO, split: Split) -> BinaryIO:
    whole = split.start == 0 and split.stop == split.file.size
    return file if whole else io.BufferedReader(_OwnedLines(file, split))


def read_whole(path: str, decoding: Decoding | None) -> str | bytes:
    """A file's text, with its line endings as they are."""
    with compression.open_for_reading(path) as file:
        data = file.read()
    if not decoding:
        return data
    try:
        return data.decode(decoding.encoding, decoding.errors).removeprefix(BOM)
    except UnicodeError as error:
        raise undecodable(path, decoding, error) from None


def write_lines(path: str, records: Iterable[object]) -> None:
    """Write one line a record: bytes as they are, anything else as its `str` in UTF-8."""
    with compression.open_for_writing(path) as file:
        for batch in batches(records):
            file.write(_joined(batch))
            file.write(b"\n")


def _joined(records: list[Any]) -> bytes:
    kinds = set(map(type, records))
    if not any(issubclass(kind, str | bytes) for kind in kinds):
        return "\n".join(map(str, records)).encode()
    if kinds == {str}:
        return "\n".join(records).encode()
    return b"\n".join(map(_as_bytes, records))


def _as_bytes(record: object) -> bytes:
    if isinstance(record, bytes):
        return record
    return (record if isinstance(record, str) else str(record)).encode()


def _decoded_lines(split: Split, decoding: Decoding, bom: str) -> Iterator[Lines]:
    path = split.file.path
    with compression.open_for_reading(path) as file:
        source = owned_bytes(file, split)
        reader = io.TextIOWrapper(source, decoding.encoding, decoding.errors, newline=None)
        reader._CHUNK_SIZE = _READ_CHARACTERS  # type: ignore[attr-defined]
        skip = bom if split.start == 0 else ""
        wanted = _READ_CHARACTERS
        try:
            while text := reader.read(wanted):
                if text := (text + reader.readline()).removeprefix(skip):
                    yield Lines(text if text.endswith("\n") else text + "\n")
                skip, wanted = "", _VECTOR_CHARACTERS
        except UnicodeError as error:
            raise undecodable(path, decoding, error) from None


class _OwnedLines(io.RawIOBase):
    """The bytes of the lines that a split owns."""

    def __init__(self, file: BinaryIO, split: Split) -> None:
        start = next_line(file, split.start) if split.start else 0
        self._left = next_line(file, split.stop) - start
        self._file = file
        file.seek(start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._file.readinto(memoryview(buffer)[: self._left])  # type: ignore[attr-defined]
        self._left -= count
        return count


def next_line(file: BinaryIO, position: int) -> int:
    """Where the first line that starts after `position` starts, or else the file's end."""
    while True:
        file.seek(position)
        window = file.read(_READ_CHARACTERS)
        if end := _LINE_END.search(window):
            return position + end.end()
        if len(window) < _READ_CHARACTERS:
            return position + len(window)
        position += len(window) - 1  # A final CR may be half of a CRLF.


def undecodable(path: str, decoding: Decoding, error: UnicodeError) -> FormatError:
    where = path
    if decoding.is_stateless:
        with compression.open_for_reading(path) as file:
            lines = io.TextIOWrapper(file, decoding.encoding, "surrogateescape")
            number = next((n for n, line in enumerate(lines, 1) if _UNDECODED.search(line)), None)
        where = f"{path}, line {number},"
    return FormatError(
        f"{where} is not valid {decoding.encoding} ({getattr(error, 'reason', error)}). Name the "
        "file's encoding, as in encoding='cp1252' or 'utf-16', or pass errors='replace' to mark "
        "the bad bytes"
    )
