"""The recipes of RDDs that have no parent: files, and collections of the driver's."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from rayrdd.core.recipes import Collection, Files, share
from rayrdd.errors import (
    AnalysisException,
    PySparkNotImplementedError,
    PySparkValueError,
)
from rayrdd_storage import binary, filesystems, pickles, splits, text
from rayrdd_storage.batches import Batch
from rayrdd_storage.errors import UnsupportedError
from rayrdd_storage.paths import File, PathLike, as_uri, list_files, showable
from rayrdd_storage.splits import Split
from rayrdd_storage.text import Decoding

Listing = Callable[[], list[File]]

_MAX_SLICE_UNIT = 1024


class PathNotFound(AnalysisException, FileNotFoundError):
    """An input does not exist."""


class PathExists(AnalysisException, FileExistsError):
    """An output exists already."""


@contextlib.contextmanager
def storage_errors() -> Iterator[None]:
    """Give what the storage layer raises on the driver its class in `rayrdd.errors`."""
    try:
        yield
    except FileNotFoundError as error:
        raise PathNotFound(str(error), "PATH_NOT_FOUND") from None
    except FileExistsError as error:
        raise PathExists(str(error), "PATH_ALREADY_EXISTS") from None
    except IsADirectoryError as error:
        raise AnalysisException(str(error)) from None
    except UnsupportedError as error:
        raise PySparkNotImplementedError(str(error), "NOT_IMPLEMENTED") from None


def listing(paths: PathLike, subfolders: str) -> Listing:
    """Lists `paths` when it is called, from the folder that is the current one now."""
    with storage_errors():
        return partial(list_files, showable(paths), os.getcwd(), subfolders=subfolders)


def byte_ranges(
    files: Listing,
    at_least: int,
    can_split: Callable[[str], bool],
    read: Callable[[Split], Iterable[Batch]],
) -> Files:
    return _files(lambda: splits.byte_ranges(files(), at_least, can_split), read)


def text_lines(files: Listing, at_least: int, decoding: Decoding | None) -> Files:
    can_split = (decoding or Decoding()).can_split
    read = partial(text.read_lines, decoding=decoding)
    return byte_ranges(files, at_least, can_split, read)


def pickled_records(files: Listing, at_least: int) -> Files:
    return _files(lambda: splits.byte_ranges(files(), at_least, bool), pickles.read_records)


def saved_parts(paths: Sequence[str]) -> Files:
    """Pickle files as they were saved: one partition each."""
    files = [File(path, filesystems.existing(path).size) for path in paths]
    return _files(lambda: [Split(file, 0, file.size) for file in files], pickles.read_records)


def fixed_records(files: Listing, length: int) -> Files:
    if length < 1:
        raise PySparkValueError(f"recordLength must be positive, not {length}.")
    read = partial(binary.read_records, length=length)
    return _files(lambda: splits.byte_ranges(files(), 1, binary.can_split), read)


def whole_files(files: Listing, at_least: int, read: Callable[[str], Any]) -> Files:
    return _files(lambda: splits.whole_file_groups(files(), at_least), partial(_read_each, read))


def collection(items: Iterable[Any], slices: int, batch_size: int) -> Collection:
    """Slices that are cut at whole batches, as PySpark cuts them, so that partitions agree."""
    listed = items if type(items) is list else list(items)
    unit = max(1, min(len(listed) // slices, batch_size or _MAX_SLICE_UNIT))
    units = -(-len(listed) // unit)
    runs = (share(units, slices, index) for index in range(slices))
    return Collection(listed[run.start * unit : run.stop * unit] for run in runs)


def _files(plan: Callable[[], Sequence[Any]], read: Callable[[Any], Iterable[Batch]]) -> Files:
    return Files(storage_errors()(plan), read)


def _read_each(read: Callable[[str], Any], files: Sequence[File]) -> Iterator[list[Any]]:
    return ([(as_uri(file.path), read(file.path))] for file in files)
