"""Dividing files among tasks."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rayrdd_storage.paths import File

MAX_SPLIT_BYTES = 32 << 20
# A file's last split may run this far over, so that no task is left with a sliver.
_SLACK = 1.1


class Split(NamedTuple):
    """The bytes from `start` up to `stop`. Each format says which records those own."""

    file: File
    start: int
    stop: int


def byte_ranges(
    files: Sequence[File], at_least: int, can_split: Callable[[str], bool]
) -> list[Split]:
    """Splits that cover `files`, cut where Spark cuts them, so that partitions agree with its."""
    goal = sum(file.size for file in files) // max(at_least, 1)
    length = max(1, min(goal, MAX_SPLIT_BYTES))
    return [
        split
        for file in files
        for split in (_cut(file, length) if can_split(file.path) else [Split(file, 0, file.size)])
    ]


def _cut(file: File, length: int) -> Iterator[Split]:
    start = 0
    while file.size - start > _SLACK * length:
        yield Split(file, start, start + length)
        start += length
    yield Split(file, start, file.size)


def whole_file_groups(files: Sequence[File], at_least: int) -> list[list[File]]:
    """Runs of whole files of about equal size."""
    goal = min(-(-sum(file.size for file in files) // max(at_least, 1)), MAX_SPLIT_BYTES)
    groups: list[list[File]] = []
    held = 0
    for file in files:
        if not groups or held >= max(goal, 1):
            groups.append([])
            held = 0
        groups[-1].append(file)
        held += file.size
    return groups
