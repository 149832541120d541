"""The source of the formats whose records are read in Python."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.io.files import FileSource
from rayrdd.sql.io.listing import Listing, position
from rayrdd.sql.io.options import Options
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.data.nesting import record_batch
from rayrdd_dataframe.sources import BatchSource
from rayrdd_storage.splits import Split
from rayrdd_storage.text import Decoding

_BYTES_PER_VALUE = 12
#: Opening a file takes about as long as reading so much of one.
_BYTES_PER_FILE = 32 << 10
_TASKS_PER_CORE = 4
_MOST_JOINED_BYTES = 64 << 20

Owners = NDArray[np.int64]
"""For each row, the position of the split that it is from."""
_Ranges = list[tuple[int, int, int]]


class Chunk(NamedTuple):
    rows: int
    columns: list[pa.Array]


class RecordReader(ABC):
    """Reads one format's files. It travels to the tasks."""

    format: ClassVar[str]
    #: The columns that the files themselves hold.
    schema: T.StructType

    def can_split(self, path: str) -> bool:
        return False

    @abstractmethod
    def read(self, split: Split, columns: Sequence[int]) -> Iterator[Chunk]:
        """Those columns of `schema`, in physical form."""

    def read_all(
        self, splits: Sequence[Split], columns: Sequence[int]
    ) -> Iterator[tuple[Owners, Chunk]]:
        """The chunks of one task. One may hold the rows of several small files."""
        for at, split in enumerate(splits):
            for chunk in self.read(split, columns):
                yield np.full(chunk.rows, at), chunk


class RecordSource(FileSource, BatchSource):
    def __init__(
        self, context: SparkContext, listing: Listing, reader: RecordReader, given: bool
    ) -> None:
        schema = listing.full_schema(reader.schema, given)
        super().__init__(reader.format, listing, schema, context.defaultParallelism)
        self._context = context
        self._reader = reader

    @property
    def rows(self) -> float:
        return self.size / (_BYTES_PER_VALUE * max(len(self._reader.schema), 1))

    @property
    def size(self) -> float:
        return sum(file.size for file in self._listing.files)

    def batches(self, columns: Sequence[int], parts: int | None) -> RDD[pa.RecordBatch]:
        fields = [self.schema[column] for column in columns]
        folders = dict(zip(self._partition_columns, self._listing.values.columns))
        stored = [position(self._reader.schema, field.name) for field in fields]
        wanted = [
            i for column, i in zip(columns, stored) if column not in folders and i is not None
        ]
        # Partitions that nobody sees need not be Spark's, which hold 32 small files at the most.
        packed = self._packed(evenly=parts is not None)
        packed = packed if parts is None else _joined(packed, self._cores, parts)
        groups = []
        for ranges in packed:
            splits = [Split(self._listing.files[file], start, stop) for file, start, stop in ranges]
            files = [file for file, _, _ in ranges]
            labels = [folders[one].take(files) if one in folders else None for one in columns]
            groups.append((splits, labels))
        schema = arrow_schema([field.dataType for field in fields])
        tasks = self._context.parallelize(groups, max(len(groups), 1))
        return tasks.flatMap(partial(_read_group, self._reader, wanted, schema))

    def largest_first(self) -> Self:
        """In the order in which Spark reads the files of several paths."""
        files = self._listing.files
        return self.only_files(sorted(range(len(files)), key=lambda at: -files[at].size))

    def _can_split(self, path: str) -> bool:
        return self._reader.can_split(path)


def decoding(options: Options) -> Decoding:
    try:
        encoding = options.get("encoding", "charset") or "utf-8"
        return Decoding(encoding, options.get("errors") or "strict")
    except LookupError as error:
        raise IllegalArgumentException(f"The option encoding or errors is wrong: {error}") from None


def _joined(partitions: list[_Ranges], cores: int, least: int) -> list[_Ranges]:
    """Neighbours as one, where each alone is less work than is worth a task."""
    costs = [sum(stop - start + _BYTES_PER_FILE for _, start, stop in one) for one in partitions]
    goal = min(sum(costs) / max(cores * _TASKS_PER_CORE, least), _MOST_JOINED_BYTES)
    joined: dict[float, _Ranges] = {}
    for before, ranges in zip(accumulate(costs, initial=0), partitions):
        joined.setdefault(before // goal, []).extend(ranges)
    return list(joined.values())


def _read_group(
    reader: RecordReader,
    columns: Sequence[int],
    schema: pa.Schema,
    group: tuple[list[Split], list[pa.ChunkedArray | None]],
) -> Iterator[pa.RecordBatch]:
    """The group has, for each column that is not read, its value for each split."""
    splits, labels = group
    for owners, (rows, arrays) in reader.read_all(splits, columns):
        if rows:
            read = iter(arrays)
            whole = [
                next(read) if one is None else one.take(owners).combine_chunks() for one in labels
            ]
            yield record_batch(whole, schema, rows)
