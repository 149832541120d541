"""Text files as long runs of whole lines, for readers that make no Python object of a line."""

import codecs
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd_storage import compression
from rayrdd_storage.splits import Split
from rayrdd_storage.text import BOM, Decoding, owned_bytes, undecodable

#: The first block is short, so that a look at a file's start reads little.
HEAD_BYTES = 1 << 17
_BLOCK_BYTES = 4 << 20


def read_blocks(split: Split, decoding: Decoding, line_end: str | None = None) -> Iterator[bytes]:
    """The lines that `text.read_lines` gives, with their endings, as long runs of valid UTF-8."""
    path = split.file.path
    decoder = codecs.getincrementaldecoder(decoding.encoding)(decoding.errors)
    is_ready = codecs.lookup(decoding.encoding).name == "utf-8" and decoding.errors == "strict"
    skip = b"" if split.start else BOM.encode()
    with compression.open_for_reading(path) as file:
        source = owned_bytes(file, split)
        held: list[bytes] = []
        size = HEAD_BYTES
        try:
            while data := source.read(size):
                size = _BLOCK_BYTES if len(data) == size else HEAD_BYTES
                if not is_ready:
                    data = decoder.decode(data).encode()
                elif not data.isascii() or decoder.getstate()[0]:
                    decoder.decode(data)
                data, skip = data.removeprefix(skip), b""
                if stop := _after_last_line(data, line_end):
                    yield b"".join([*held, memoryview(data)[:stop]])
                    held = []
                held.append(data[stop:])
            if rest := b"".join(held) + decoder.decode(b"", True).encode():
                yield rest
        except UnicodeError as error:
            raise undecodable(path, decoding, error) from None


def count_lines(data: bytes, line_end: str | None = None) -> int:
    """How many lines end in these bytes."""
    if line_end:
        return data.count(line_end.encode())
    # Faster than `bytes.count`.
    text = np.frombuffer(data, np.uint8)
    ends = text == ord("\n")
    if b"\r" in data:
        ends |= (text == ord("\r")) & ~np.append(ends[1:], False)
    return int(np.count_nonzero(ends))


def place(split: Split, line: int) -> str:
    """The file and the number of this line of the split, for a message. It reads what precedes."""
    if split.start:
        before = read_blocks(Split(split.file, 0, split.start), Decoding("latin-1"))
        line += sum(map(count_lines, before))
    return f"{split.file.path}, line {line},"


def lines_of(block: bytes, line_end: str | None = None) -> pa.Array:
    """The block's lines, without their endings."""
    if line_end is None:
        block = with_line_feeds(block)
    end = (line_end or "\n").encode()
    lines = pc.split_pattern(as_array(block), end).values.view(pa.string())
    return lines[:-1] if block.endswith(end) else lines


def ended_lines(block: bytes) -> pa.Array:
    """The block's lines, each with a line feed, which spares copying them."""
    block = with_line_feeds(block)
    block += b"\n" * (not block.endswith(b"\n"))
    offsets = np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1)
    buffers = pa.array(offsets, pa.int32()).buffers()[1], pa.py_buffer(block)
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def with_line_feeds(data: bytes) -> bytes:
    """With LF for each CRLF and CR."""
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def as_array(data: bytes) -> pa.Array:
    """One binary value, which is not copied."""
    offsets = pa.array([0, len(data)], pa.int32()).buffers()[1]
    return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(data)])


def _after_last_line(data: bytes, line_end: str | None) -> int:
    if line_end:
        # In a run of an ending such as `||`, only a reading from the start tells where each lies.
        if len(line_end) > 1 and line_end[0] in line_end[1:]:
            return 0
        return len(data) - len(data.rsplit(line_end.encode(), 1)[-1])
    feed = data.rfind(b"\n") + 1
    return max(feed, data.rfind(b"\r", feed, -1) + 1)  # A final CR may be half of a CRLF.
