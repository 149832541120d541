"""What the sources of every file format share."""

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self
from urllib.parse import quote

import pyarrow as pa

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.listing import Listing, position
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.origins import hidden_columns
from rayrdd_dataframe.sources import Source
from rayrdd_storage.filesystems import existing, is_local
from rayrdd_storage.paths import File, as_uri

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
        folder = os.path.commonpath(paths).replace(":/", "://", not is_local(paths[0]))
        return f"{self._format} {folder} ({len(paths)} files)"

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

    def with_origins(self) -> Self:
        """What tells a row's file is constant within the file, as a partition folder's value is."""
        hidden = hidden_columns(self.schema, self._format)
        origins = [_origin(file) for file in self._listing.files]
        columns = list(self._listing.values.columns)
        for at, field in enumerate(hidden):
            layout = arrow_type(field.dataType)
            columns.append(pa.array([one[at][: layout.num_fields] for one in origins], layout))
        wider = copy.copy(self)
        wider.schema = T.StructType([*self.schema, *hidden])
        wider._partition_columns = [
            *self._partition_columns,
            len(self.schema),
            len(self.schema) + 1,
        ]
        values = pa.table(columns, names=[f"c{at}" for at in range(len(columns))])
        wider._listing = replace(self._listing, values=values)
        return wider

    def _can_split(self, path: str) -> bool:
        return True

    def _packed(self, evenly: bool = False) -> list[list[tuple[int, int, int]]]:
        """For each partition, byte ranges as (the file's position, start, stop), in order.

        They are Spark's, which may leave cores idle in the last wave, unless cut `evenly`.
        """
        files = self._listing.files
        per_core = sum(file.size + _OPEN_COST_BYTES for file in files) // self._cores
        if evenly:
            per_core = per_core // (per_core // _MAX_PARTITION_BYTES + 1)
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


def modified_at(path: str) -> int:
    """Microseconds since the epoch, to the millisecond; 0 where the file system does not say."""
    return int((existing(path).modified or 0) * 1000) * 1000


def _origin(file: File) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The file's values for the two hidden columns. The last stands in for a row's index."""
    path = quote(file.path, "/:@!$&'()*+,;=")
    uri = f"file://{path}" if is_local(path) else path
    facts = (as_uri(path), path.rpartition("/")[2], file.size, 0, file.size, modified_at(file.path))
    return (uri, 0, file.size), (*facts, 0)


def nothing_to_infer_from(format: str) -> AnalysisException:
    return AnalysisException(
        f"There is no {format} data here to take a schema from. Give one with `schema`.",
        "UNABLE_TO_INFER_SCHEMA",
    )
