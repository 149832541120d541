"""What CSV, JSON and XML share: records as text, from files or an RDD, and the parse modes."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.records import Chunk, Owners, RecordReader, decoding
from rayrdd.sql.tables import RddSource
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.data.nesting import record_batch
from rayrdd_dataframe.formats.records import Recovery
from rayrdd_storage.batches import batches
from rayrdd_storage.documents import Documents, filled
from rayrdd_storage.errors import FormatError
from rayrdd_storage.paths import File
from rayrdd_storage.splits import Split, split_groups
from rayrdd_storage.text_blocks import HEAD_BYTES, place

_Found = TypeVar("_Found")
_Item = TypeVar("_Item")

Part = Split | list[str]
"""Some of a file, or some of an RDD's strings."""

_MODES = ("PERMISSIVE", "DROPMALFORMED", "FAILFAST")
# Converting has a cost for each column however few the rows, so small files are done together.
_GATHERED_BYTES = 4 << 20
_GATHERED_PIECES = 512


@dataclass
class Piece:
    """Consecutive records of one part, still as text."""

    part: Part
    rows: int
    #: A CSV record has one for each field, and a document just one.
    texts: list[pa.Array]
    #: A record's line within the part, and its text.
    source: Callable[[int], tuple[int, str]]
    #: The records that are known to be malformed before their values are read.
    faults: dict[int, str] = field(default_factory=dict)
    #: Why the last record, if it is malformed, shows the whole file to be damaged.
    damage: str | None = None

    def where(self, row: int) -> str:
        line, text = self.source(row)
        return place(self.part, line) if isinstance(self.part, Split) else f"The text {text!r:.80}"


class Gathered:
    """Several pieces as one."""

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self.starts = list(accumulate((piece.rows for piece in pieces), initial=0))
        self.rows = self.starts[-1]
        columns = zip(*(piece.texts for piece in pieces))
        self.texts = [pa.concat_arrays(some) if len(some) > 1 else some[0] for some in columns]

    @property
    def faults(self) -> dict[int, str]:
        placed = zip(self.starts, self.pieces)
        return {start + at: why for start, piece in placed for at, why in piece.faults.items()}

    def find(self, row: int) -> tuple[Piece, int]:
        at = int(np.searchsorted(self.starts, row, "right")) - 1
        return self.pieces[at], row - self.starts[at]


class Converted(NamedTuple):
    columns: list[pa.Array]
    #: Why a record is malformed, by its position.
    faults: dict[int, str]
    #: The position of each row's record, unless there is just a row for each.
    origins: Sequence[int] | None = None


@dataclass(frozen=True)
class Inputs:
    """The files or the strings of one read."""

    context: SparkContext
    files: Sequence[File] = ()
    strings: RDD[str] | None = None

    def parts(self, can_split: Callable[[str], bool]) -> RDD[Any]:
        if self.strings is not None:
            return self.strings.mapPartitions(batches)
        groups = split_groups(self.files, self.context.defaultParallelism, can_split)
        return self.context.parallelize(groups, max(len(groups), 1)).flatMap(iter)


class TextualReader(RecordReader):
    #: What to check when a record is malformed.
    advice: str

    def __init__(self, options: Options) -> None:
        self._mode = (options.get("mode") or "").upper() or None
        if self._mode not in (None, *_MODES):
            raise IllegalArgumentException(f"The modes are {', '.join(_MODES)}; not {self._mode}.")
        self._recovery = Recovery.of(options)
        self._decoding = decoding(options)
        self._keeps_corrupt = False
        self._stored = T.StructType()

    @abstractmethod
    def pieces(self, parts: Iterable[Part], columns: Sequence[int]) -> Iterator[tuple[int, Piece]]:
        """Each after its part's position, with the texts that those stored columns need."""

    @abstractmethod
    def convert(self, records: Gathered, columns: Sequence[int]) -> Converted: ...

    def read(self, split: Split, columns: Sequence[int]) -> Iterator[Chunk]:
        return (chunk for _, chunk in self.read_all([split], columns))

    def read_all(
        self, splits: Iterable[Part], columns: Sequence[int]
    ) -> Iterator[tuple[Owners, Chunk]]:
        corrupt = self.schema.names.index(self._recovery.column) if self._keeps_corrupt else None
        stored = [at for at in range(len(self.schema)) if at != corrupt]
        # Any field can make a record malformed, so which rows there are never depends on a query.
        needs_all = corrupt in columns or self._mode == "DROPMALFORMED"
        wanted = stored if needs_all else list(columns)
        places = [stored.index(at) for at in wanted]
        for owners, records in self._gathered(splits, places):
            arrays, faults, origins = self.convert(records, places)
            found = dict(zip(wanted, arrays))
            rows = np.arange(records.rows) if origins is None else np.array(origins, np.int64)
            if faults and not self._is_tolerant:
                raise self._error(records, faults)
            if corrupt is not None and corrupt in columns:
                found[corrupt] = _originals(records, faults).take(rows)
            arrays = [found[at] for at in columns]
            if faults and self._mode == "DROPMALFORMED":
                is_kept = ~np.isin(rows, list(faults))
                arrays, rows = [one.filter(is_kept) for one in arrays], rows[is_kept]
            counts = np.diff(np.searchsorted(rows, records.starts))
            yield np.repeat(owners, counts), Chunk(len(rows), arrays)

    def as_source(self, strings: RDD[str]) -> RddSource:
        made = partial(strings.mapPartitions, self._batches_of)
        return RddSource(self.schema.toNullable(), made, max(strings.getNumPartitions(), 1))

    @property
    def _is_tolerant(self) -> bool:
        """Whether the user has a way to learn of malformed records, or has asked not to."""
        return self._mode != "FAILFAST" and (self._mode is not None or self._keeps_corrupt)

    def _settle(self, schema: T.StructType) -> None:
        self.schema = schema
        self._stored = self._recovery.stored(schema)
        self._keeps_corrupt = len(self._stored) < len(schema)

    def _survey(
        self,
        inputs: Inputs,
        columns: Sequence[int],
        learn: Callable[[_Found, Gathered], _Found],
        merge: Callable[[_Found, _Found], _Found],
        nothing: _Found,
    ) -> _Found:
        """What a job learns from all the records."""

        def learned(parts: Iterable[Part]) -> list[_Found]:
            return [reduce(learn, (some for _, some in self._gathered(parts, columns)), nothing)]

        return reduce(merge, inputs.parts(self.can_split).mapPartitions(learned).collect(), nothing)

    def _corrupt_column(self, records: Gathered, faults: dict[int, str]) -> T.StructType:
        """What these malformed records add to an inferred schema."""
        if faults and self._mode == "FAILFAST":
            raise self._error(records, faults)
        if faults and self._mode is None:
            for stop, piece in zip(records.starts[1:], records.pieces):
                if piece.damage and stop - 1 in faults:
                    raise self._error(records, {stop - 1: piece.damage})
        is_needed = bool(faults) and self._mode != "DROPMALFORMED"
        return T.StructType([T.StructField(self._recovery.column, T.StringType())] * is_needed)

    def _error(self, records: Gathered, faults: dict[int, str]) -> FormatError:
        piece, row = records.find(min(faults))
        cause = (row == piece.rows - 1 and piece.damage) or faults[min(faults)]
        return FormatError(
            f"{piece.where(row)} {cause}. {self.advice}; mode='PERMISSIVE' reads what does not fit "
            "as null"
        )

    def _gathered(
        self, parts: Iterable[Part], columns: Sequence[int]
    ) -> Iterator[tuple[list[int], Gathered]]:
        """With the position of each piece's part."""
        pieces = (one for one in self.pieces(parts, columns) if one[1].rows)
        for run in runs_of_small(pieces, lambda one: one[1].part):
            yield [owner for owner, _ in run], Gathered([piece for _, piece in run])

    def _batches_of(self, strings: Iterable[str]) -> Iterator[pa.RecordBatch]:
        schema = arrow_schema([one.dataType for one in self.schema])
        for _, (rows, arrays) in self.read_all(batches(strings), range(len(self.schema))):
            if rows:
                yield record_batch(arrays, schema, rows)


class DocumentReader(TextualReader):
    """For the formats in which a record is one text."""

    @abstractmethod
    def documents(self, split: Split) -> Iterator[Documents]: ...

    def pieces(self, parts: Iterable[Part], columns: Sequence[int]) -> Iterator[tuple[int, Piece]]:
        for at, part in enumerate(parts):
            for some in self._documents_in(part):
                yield at, Piece(part, len(some.texts), [some.texts], some.source, {}, some.damage)

    def _documents_in(self, part: Part) -> Iterable[Documents]:
        if isinstance(part, Split):
            return self.documents(part)
        return [filled(pa.array(part, pa.string()))]


def runs_of_small(
    items: Iterable[_Item], part_of: Callable[[_Item], Part]
) -> Iterator[list[_Item]]:
    """Those of small files in lists, and each of the others by itself."""
    held: list[_Item] = []
    size = 0
    for item in items:
        held.append(item)
        part = part_of(item)
        own = part.file.size if isinstance(part, Split) else _GATHERED_BYTES
        size += own if own < HEAD_BYTES else _GATHERED_BYTES
        if size >= _GATHERED_BYTES or len(held) >= _GATHERED_PIECES:
            yield held
            held, size = [], 0
    if held:
        yield held


def as_string(element: object) -> str:
    """An RDD's element as a record's text."""
    return element.decode() if isinstance(element, bytes) else str(element)


def _originals(records: Gathered, faults: dict[int, str]) -> pa.Array:
    """The text of each malformed record, and null for the others."""
    is_faulty = np.zeros(records.rows, bool)
    is_faulty[list(faults)] = True
    texts = [piece.source(at)[1] for piece, at in map(records.find, sorted(faults))]
    nulls = pa.nulls(records.rows, pa.string())
    return pc.replace_with_mask(nulls, pa.array(is_faulty), pa.array(texts, pa.string()))
