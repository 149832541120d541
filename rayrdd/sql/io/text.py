"""Reading plain text."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from rayrdd.errors import AnalysisException, IllegalArgumentException
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.records import Chunk, RecordReader, decoding
from rayrdd_dataframe import types as T
from rayrdd_storage import text
from rayrdd_storage.batches import batches
from rayrdd_storage.splits import Split


class TextReader(RecordReader):
    format = "text"

    def __init__(self, options: Options, given: T.StructType | None) -> None:
        options.refuse_others("text")
        self.schema = T.StructType().add("value", T.StringType()) if given is None else given
        check_one_string(self.schema)
        self._decoding = decoding(options)
        self._whole = options.flag("wholetext")
        self._separator = line_separator(options)

    def can_split(self, path: str) -> bool:
        return self._decoding.can_split(path) and not self._whole and not self._separator

    def read(self, split: Split, columns: Sequence[int]) -> Iterator[Chunk]:
        for lines in self._lines(split):
            yield Chunk(len(lines), [pa.array(lines, pa.string()) for _ in columns])

    def _lines(self, split: Split) -> Iterator[list[str]]:
        if not self._whole and not self._separator:
            return text.read_lines(split, self._decoding)
        whole = text.read_whole(split.file.path, self._decoding)
        assert isinstance(whole, str)
        lines = [whole] if self._whole else whole.split(self._separator)
        return batches(lines if lines[-1] else lines[:-1])


def check_one_string(schema: T.StructType) -> None:
    if [field.dataType for field in schema] != [T.StringType()]:
        raise AnalysisException(
            f"A text file holds one string column, not {schema.simpleString()}.",
            "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
        )


def line_separator(options: Options) -> str | None:
    if (separator := options.get("lineSep")) == "":
        raise IllegalArgumentException("The option lineSep cannot be empty.")
    return separator
