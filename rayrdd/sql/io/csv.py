"""Reading CSV: strictly, as text, and only then as typed values."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, groupby
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.csv_columns import Columns, Finding
from rayrdd.sql.io.csv_tables import Tables, is_job_output
from rayrdd.sql.io.csv_totals import refusing_totals, without_last_row
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.textual import (
    Converted,
    Gathered,
    Inputs,
    Part,
    Piece,
    TextualReader,
    runs_of_small,
)
from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import unsupported
from rayrdd_dataframe.formats import values
from rayrdd_storage import delimited
from rayrdd_storage.decoding import collector_paused
from rayrdd_storage.delimited import Dialect, Record
from rayrdd_storage.delimited_blocks import Block, joined
from rayrdd_storage.delimited_grammar import LONGEST_FIELD
from rayrdd_storage.delimited_layout import Layout
from rayrdd_storage.errors import FormatError
from rayrdd_storage.splits import Split
from rayrdd_storage.text_blocks import place

_FLAT = T.StringType | T.BinaryType | T.NullType | T.BooleanType | T.NumericType | values.TIMES
_SAMPLED_STRINGS = 100


def check_columns(schema: T.StructType) -> None:
    for field in schema:
        if not isinstance(field.dataType, _FLAT | T.AnsiIntervalType):
            raise AnalysisException(
                f"A CSV file cannot hold the {field.dataType.simpleString()} column "
                f"`{field.name}`. Convert it, for one with to_json.",
                "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
            )


class _Shape(NamedTuple):
    """How a block is to be read."""

    dialect: Dialect
    width: int
    #: The field for each of the wanted columns.
    places: tuple[int, ...]
    skips_empty: bool


class _Rows(NamedTuple):
    #: The position of the part among the task's.
    owner: int
    part: Part
    block: Block
    shape: _Shape


class CsvReader(TextualReader):
    format = "csv"
    advice = (
        "Check the options header, sep and skipRows (for a title), and for a value nullValue, "
        "dateFormat, timestampFormat and decimalSeparator"
    )

    def __init__(
        self, inputs: Inputs, options: Options, given: T.StructType | None, zone: str
    ) -> None:
        super().__init__(options)
        if given is not None:
            check_columns(given)
            self._settle(given)
        self._columns = Columns(options, zone)
        self._tables = Tables(options, self._decoding, len(self._stored) == 1, self._is_tolerant)
        self._has_header = options.flag("header")
        self._null = options.text("nullValue", "")
        self._empty = options.text("emptyValue", "")
        #: Whether what is odd but loses nothing is passed over, as no mode has been asked for.
        self._forgives = self._mode is None and not self._keeps_corrupt
        self._has_totals = options.flag("totalsRow")
        self._minds_totals = self._forgives and options.get("totalsRow") is None
        if self._has_totals and inputs.strings is not None:
            raise unsupported("the option totalsRow for an RDD")
        self._by_position = options.flag("enforceSchema")
        self._checks_names = not options.flag("enforceSchema", True)
        self._skips_empty_rows = options.flag("skipEmptyRows", self._mode != "PERMISSIVE")
        stray = options.text("unescapedQuoteHandling", "").upper()
        self._takes_stray_quotes = stray != "RAISE_ERROR" and (bool(stray) or self._is_tolerant)
        self._known_places: dict[tuple[str | None, ...], tuple[int, Sequence[int]]] = {}
        first = self._first_layout(inputs)
        self._first_names = self._names(self._header(first).fields) if first else []
        if given is None:
            texts = (T.StructField(name, T.StringType()) for name in self._first_names)
            self.schema = self._stored = T.StructType(texts)
            if first and options.flag("inferSchema"):
                self._infer(inputs, first.dialect.separator)

    def can_split(self, path: str) -> bool:
        return self._decoding.can_split(path) and self._tables.can_split() and not self._has_totals

    def pieces(self, parts: Iterable[Part], columns: Sequence[int]) -> Iterator[tuple[int, Piece]]:
        for run in runs_of_small(self._rows(parts, columns), lambda rows: rows.part):
            for shape, group in groupby(run, lambda rows: rows.shape):
                alike = list(group)
                pieces = self._at_once(alike, shape) or map(self._piece, alike)
                yield from zip((rows.owner for rows in alike), pieces)

    def convert(self, records: Gathered, columns: Sequence[int]) -> Converted:
        fields = [self._stored[column] for column in columns]
        texts = list(map(self._with_nulls, records.texts))
        arrays, faults = self._columns.typed(texts, fields, mends=not self._is_tolerant)
        return Converted(arrays, faults | records.faults)

    def _infer(self, inputs: Inputs, separator: str) -> None:
        names = self._stored.names
        nothing = [self._columns.nothing] * len(names)
        findings = self._survey(inputs, range(len(names)), self._learn, _merged, nothing)
        self.schema = self._stored = self._columns.settle(names, findings, separator)

    def _learn(self, known: list[Finding], records: Gathered) -> list[Finding]:
        if records.faults and not self._is_tolerant:
            raise self._error(records, records.faults)
        return list(map(self._columns.learn, known, map(self._with_nulls, records.texts)))

    def _with_nulls(self, texts: pa.Array) -> pa.Array:
        if self._empty:
            texts = pc.if_else(pc.equal(texts, ""), self._empty, texts)
        is_null = pc.equal(texts, self._null)
        return pc.if_else(is_null, None, texts) if is_null.true_count else texts

    def _first_layout(self, inputs: Inputs) -> Layout | None:
        if inputs.strings is not None:
            layout, name = (
                self._tables.begin_strings(inputs.strings.take(_SAMPLED_STRINGS)),
                "The RDD",
            )
        else:
            layouts = ((self._tables.layout(file), file.path) for file in inputs.files)
            layout, name = next((one for one in layouts if one[0]), (None, ""))
        if layout and layout.first.fault and (self._has_header or not self._stored):
            raise _bad_quoting(f"{name}, line {layout.first.start + 1},", layout.first.fault)
        return layout

    def _rows(self, parts: Iterable[Part], columns: Sequence[int]) -> Iterator[_Rows]:
        for owner, part in enumerate(parts):
            if (opened := self._tables.open(part)) is None:
                continue
            part, layout, blocks = opened
            width, places = self._places(part, layout)
            is_saved_by_hand = not is_job_output(part)
            if self._has_totals:
                blocks = without_last_row(blocks)
            elif self._minds_totals and isinstance(part, Split) and is_saved_by_hand:
                blocks = refusing_totals(blocks, part) if part.stop == part.file.size else blocks
            wanted = tuple(places[column] for column in columns)
            skips_empty = self._skips_empty_rows and width > 1 and is_saved_by_hand
            for block in blocks:
                yield _Rows(owner, part, block, _Shape(block.dialect, width, wanted, skips_empty))

    def _at_once(self, alike: list[_Rows], shape: _Shape) -> list[Piece] | None:
        """Small files by one call of Arrow's parser, which takes longer to start than to run."""
        if len(alike) == 1:
            return None
        block, counts = joined([rows.block for rows in alike])
        # No file has more rows than lines, so each has as many if all of them together do.
        if (table := self._table(block, shape)) is None or table[0] != sum(counts):
            return None
        return [
            Piece(
                rows.part, count, [one.slice(start, count) for one in table[1]], _Source(rows.block)
            )
            for rows, count, start in zip(alike, counts, accumulate(counts, initial=0))
        ]

    def _piece(self, rows: _Rows) -> Piece:
        if (table := self._table(rows.block, rows.shape)) is not None:
            return Piece(rows.part, *table, _Source(rows.block))
        with collector_paused():
            return self._by_record(rows.part, rows.block, rows.shape)

    def _table(self, block: Block, shape: _Shape) -> tuple[int, list[pa.Array]] | None:
        """The number of rows and their texts, unless some record needs a closer look."""
        # A first column is read in any case, to count the rows by.
        width, wanted = shape.width, list(dict.fromkeys(shape.places)) or [0]
        texts = block.columns(width, wanted)
        if (
            texts is None
            and self._forgives
            and (wider := block.columns(width + 1, [*wanted, width]))
        ):
            *texts, spare = wider  # Every line may end in a separator.
            if spare.null_count < len(spare):
                return None
        if texts is None or (shape.skips_empty and _may_have_empty_rows(block, texts)):
            return None
        return len(texts[0]), [texts[wanted.index(place)] for place in shape.places]

    def _by_record(self, part: Part, block: Block, shape: _Shape) -> Piece:
        """The block's rows by the parser that takes any record, and tells what is wrong with it."""
        _, width, places, skips_empty = shape
        records = [self._unquoted(part, block, one) if one.fault else one for one in block.records]
        if skips_empty:
            records = [one for one in records if one.fields.count(None) < len(one.fields)]
        odd = [at for at, one in enumerate(records) if len(one.fields) != width]
        faults = {at: f"has {len(records[at].fields)} fields and not {width}" for at in odd}
        if self._forgives:
            # Nothing is lost with fields that are missing or empty, unless the file was cut off.
            faults = {at: why for at, why in faults.items() if any(records[at].fields[width:])}
            if odd == [len(records) - 1] and _is_cut_off(block, records[-1], width):
                faults[odd[0]] = "is too short and has no line end, as in a truncated file"
        fields = pa.array([one.fields for one in records], pa.list_(pa.string()))
        texts = self._columns.parser.fields_at(fields, places)
        return Piece(part, len(records), texts, _Source(block, records), faults)

    def _unquoted(self, part: Part, block: Block, record: Record) -> Record:
        """A line whose quotes do not pair up, split as Spark splits it if that was asked for."""
        fault, text = record.fault or "", block.text(record)
        if self._takes_stray_quotes:
            parser = self._columns.parser.separated_by(block.dialect.separator)
            return record._replace(fields=parser.fields(text))
        if not isinstance(part, Split):
            raise _bad_quoting(f"The text {text!r:.80}", fault)
        if fault == delimited.UNCLOSED and part.stop < part.file.size:
            fault += f", or starts a field of more than {LONGEST_FIELD >> 20} MB"
        raise _bad_quoting(place(part, block.line + record.start), fault)

    def _places(self, part: Part, layout: Layout) -> tuple[int, Sequence[int]]:
        """How many fields the rows have, and which of them each column is."""
        count = len(self._stored)
        if not self._has_header or self._by_position:
            return count, range(count)
        header = self._header(layout)
        if (names := tuple(header.fields)) not in self._known_places:
            name = part.file.path if isinstance(part, Split) else "The RDD"
            self._known_places[names] = self._matched(name, header)
        return self._known_places[names]

    def _header(self, layout: Layout) -> Record:
        """Without the columns that only separators at the lines' ends make, unless expected."""
        first = layout.first
        if not (self._has_header and self._forgives) or len(first.fields) == len(self._stored):
            return first
        return first._replace(fields=first.fields[: layout.filled])

    def _matched(self, name: str, header: Record) -> tuple[int, Sequence[int]]:
        """By name, or else where the first file has the column."""
        names, wanted, first = map(
            _folded, (self._names(header.fields), self._stored.names, self._first_names)
        )
        is_complete = len(names) == len(wanted) or sorted(names) == sorted(first)
        if names == wanted:
            return len(names), range(len(names))
        if self._checks_names:
            raise FormatError(
                f"{name}, line {header.start + 1}, names the columns {names}, and the schema "
                f"{wanted}. The option enforceSchema=False asks that they agree"
            )
        if set(wanted) <= set(names) and len(set(wanted)) == len(wanted) and is_complete:
            return len(names), [names.index(one) for one in wanted]
        if names == first:
            return len(wanted), range(len(wanted))
        if sorted(names) == sorted(first) and len(first) == len(wanted):
            return len(names), [names.index(one) for one in first]
        raise FormatError(
            f"{name}, line {header.start + 1}, names the columns {names}, but the first file's "
            f"header has {first}. Read such files separately and join them with unionByName, or "
            "set the option enforceSchema=True to read them by position"
        )

    def _names(self, first: list[str | None]) -> list[str]:
        if not self._has_header:
            return [f"_c{index}" for index in range(len(first))]
        uses = Counter(name.lower() for name in first if name)
        return [
            f"_c{index}"
            if not name or name == self._null
            else (f"{name}{index}" if uses[name.lower()] > 1 else name)
            for index, name in enumerate(first)
        ]


class _Source:
    """The line and the text of each row, which are looked for only when one is malformed."""

    def __init__(self, block: Block, records: list[Record] | None = None) -> None:
        self._block, self._records = block, records

    def __call__(self, row: int) -> tuple[int, str]:
        record = (self._records or self._block.records)[row]
        return self._block.line + record.start, self._block.text(record)


def _may_have_empty_rows(block: Block, texts: list[pa.Array]) -> bool:
    if not all(one.null_count for one in texts):
        return False
    is_empty = reduce(pc.and_, (one.is_null() for one in texts))
    return bool(is_empty.true_count) and block.has_bare_separators()


def _is_cut_off(block: Block, record: Record, width: int) -> bool:
    last = block.lines[record.stop - 1]
    return len(record.fields) < width and last == block.dialect.bare(last)


def _bad_quoting(where: str, fault: str) -> FormatError:
    return FormatError(
        f"{where} {fault}. Check the options sep, quote and escape; quote='' reads quotes as text"
    )


def _folded(names: list[str]) -> list[str]:
    return [name.strip().lower() for name in names]


def _merged(left: list[Finding], right: list[Finding]) -> list[Finding]:
    return list(map(Finding.merged, left, right))
