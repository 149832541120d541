"""Reading JSON."""

from collections.abc import Iterator, Sequence
from itertools import product

from rayrdd.sql.io.options import Options
from rayrdd.sql.io.text import record_separator
from rayrdd.sql.io.textual import Converted, DocumentReader, Gathered, Inputs
from rayrdd_dataframe import types as T
from rayrdd_dataframe.formats import inference, json_shapes
from rayrdd_dataframe.formats.json_reading import JsonParser
from rayrdd_dataframe.formats.options import Style
from rayrdd_storage.decoding import collector_paused
from rayrdd_storage.documents import Documents, read_documents
from rayrdd_storage.errors import FormatError
from rayrdd_storage.splits import Split

_FIRST_LOOK = 256


class JsonReader(DocumentReader):
    format = "json"
    advice = "Set the option multiLine if a record spans lines, or dateFormat or timestampFormat"

    def __init__(
        self, inputs: Inputs, options: Options, given: T.StructType | None, zone: str
    ) -> None:
        super().__init__(options)
        self._parser = JsonParser(options, Style.of(options, zone, not self._mode), in_files=True)
        self._multi_line = options.flag("multiLine")
        self._line_end = record_separator(options)
        if given is None:
            nothing: T.DataType = T.StructType()
            found = self._survey(inputs, (), self._learn, inference.wider, nothing)
            settled = inference.settled(found, self._parser.drops_null_fields)
            given = settled if isinstance(settled, T.StructType) else T.StructType()
        self._settle(given)

    def can_split(self, path: str) -> bool:
        return self._decoding.can_split(path) and not self._multi_line and not self._line_end

    def documents(self, split: Split) -> Iterator[Documents]:
        return read_documents(split, self._decoding, self._multi_line, self._line_end)

    def convert(self, records: Gathered, columns: Sequence[int]) -> Converted:
        wanted = T.StructType(self._stored[column] for column in columns)
        with collector_paused():
            (rows, faults), origins = self._parser.parse_rows(records.texts[0], wanted)
        if origins is not None:
            faults = {origins[at]: fault for at, fault in faults.items()}
        arrays = rows.flatten()
        if self._mode is None and not self._keeps_corrupt and not faults:
            absent = (name for name, one in zip(wanted.names, arrays) if one.null_count == len(one))
            self._refuse_other_case(records, list(absent))
        return Converted(arrays, faults, origins)

    def _refuse_other_case(self, records: Gathered, absent: list[str]) -> None:
        """Keys match in their exact case, so `ID` would leave a column `id` all null."""
        if not absent:
            return
        first, _ = self._parser.infer_rows(records.texts[0][:1].to_pylist())
        keys = first.names if isinstance(first, T.StructType) else []
        for name, key in product(absent, keys):
            if key.lower() == name.lower() and name not in keys and key not in self.schema.names:
                raise FormatError(
                    f"{records.pieces[0].where(0)} has the key `{key}`, which is not the schema's "
                    f"`{name}`. Spell it so in the schema; mode='PERMISSIVE' reads `{name}` as null"
                )

    def _learn(self, known: T.DataType, records: Gathered) -> T.DataType:
        texts = records.texts[0]
        left = json_shapes.unfamiliar(texts, known)
        look = _FIRST_LOOK
        while len(left):
            some, left = left[:look], left[look:]
            with collector_paused():
                kind, faults = self._parser.infer_rows(texts.take(some).to_pylist())
            faults = {some[at].as_py(): fault for at, fault in faults.items()}
            known = inference.widest([known, kind, self._corrupt_column(records, faults)])
            left, look = left.take(json_shapes.unfamiliar(texts.take(left), known)), 8 * look
        return known
