"""What the sources of every file format share."""

import copy
import os
from collections.abc import Sequence
from typing import Any, Self

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.listing import Listing, position
from rayrdd_dataframe import types as T
from rayrdd_dataframe.sources import Source

_MAX_PARTITION_BYTES = 128 << 20
# What opening a file is taken to cost, so that many small files still spread over the cores.
_OPEN_COST_BYTES = 4 << 20


class FileSource(Source):
    """Files of one format, with the columns of their partition folders."""

    def __init__(self, format: str, listing: Listing, schema: T.StructType, cores: int) -> None:
        self.schema = schema
        self._format = format
        self._listing = listing
        self._cores = cores
        places = (position(schema, name) for name in listing.partition_schema.names)
        self._partition_columns = [place for place in places if place is not None]

    @property
    def description(self) -> str:
        paths = [file.path for file in self._listing.files]
        if len(paths) < 2:
            return f"{self._format} {paths[0] if paths else '(no files)'}"
        return f"{self._format} {os.path.commonpath(paths)} ({len(paths)} files)"

    @property
    def partitions(self) -> int:
        return max(1, len(self._packed()))

    def files(self) -> list[str]:
        return [file.path for file in self._listing.files]

    def partition_values(self) -> tuple[Sequence[int], Any] | None:
        return (self._partition_columns, self._listing.values) if self._partition_columns else None

    def only_files(self, kept: Sequence[int]) -> Self:
        narrowed = copy.copy(self)
        narrowed._listing = self._listing.only(kept)
        return narrowed

    def _can_split(self, path: str) -> bool:
        return True

    def _packed(self) -> list[list[tuple[int, int, int]]]:
        """For each partition, byte ranges as (the file's position, start, stop), in order."""
        files = self._listing.files
        per_core = sum(file.size + _OPEN_COST_BYTES for file in files) // self._cores
        limit = min(_MAX_PARTITION_BYTES, max(_OPEN_COST_BYTES, per_core))
        groups: list[list[tuple[int, int, int]]] = []
        held = 0
        for index, file in enumerate(files):
            step = limit if self._can_split(file.path) else max(file.size, 1)
            for start in range(0, file.size, step):
                stop = min(start + step, file.size)
                if not groups or held + stop - start > limit:
                    groups.append([])
                    held = 0
                groups[-1].append((index, start, stop))
                held += stop - start + _OPEN_COST_BYTES
        return groups


def nothing_to_infer_from(format: str) -> AnalysisException:
    return AnalysisException(
        f"There is no {format} data here to take a schema from. Give one with `schema`.",
        "UNABLE_TO_INFER_SCHEMA",
    )
