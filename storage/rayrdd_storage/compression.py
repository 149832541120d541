"""Compressed files, told by their suffix as Hadoop tells them."""

import bz2
import contextlib
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from rayrdd_storage.errors import FormatError, UnsupportedError

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UNREADABLE = (".deflate", ".lz4", ".lzo", ".snappy", ".zip", ".zst")
_SUFFIX_OF_CODEC = {"gzip": ".gz", "bzip2": ".bz2"}


def is_compressed(path: str) -> bool:
    suffix = _suffix(path)
    if suffix in _UNREADABLE:
        raise UnsupportedError(f"{suffix} compression is not supported: {path}")
    return suffix in _OPENERS


def suffix_for(codec: str | None) -> str:
    """The file suffix for a codec's short name or Hadoop class name."""
    if not codec:
        return ""
    name = codec.removeprefix("org.apache.hadoop.io.compress.").removesuffix("Codec").lower()
    if name not in _SUFFIX_OF_CODEC:
        raise UnsupportedError(f"The codec {codec} is not supported; use GzipCodec or BZip2Codec")
    return _SUFFIX_OF_CODEC[name]


@contextlib.contextmanager
def open_for_reading(path: str) -> Iterator[BinaryIO]:
    """The file's bytes, decompressed. Damage met inside the block is reported with the path."""
    compressed = is_compressed(path)
    with (_OPENERS[_suffix(path)] if compressed else open)(path, "rb") as file:
        try:
            yield file
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            if not compressed:
                raise
            raise FormatError(f"{path} is truncated or corrupt: {error}") from None


def open_for_writing(path: str) -> BinaryIO:
    file: Any
    if _suffix(path) == ".gz":
        # Level 6 is zlib's own default; Python's 9 costs several times as much for little.
        file = gzip.GzipFile(path, "wb", compresslevel=6, mtime=0)
    else:
        file = _OPENERS.get(_suffix(path), open)(path, "wb")
    return file  # type: ignore[no-any-return]


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()
