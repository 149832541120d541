"""Reading XML."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rayrdd.errors import AnalysisException
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.textual import Converted, DocumentReader, Gathered, Inputs
from rayrdd_dataframe import types as T
from rayrdd_dataframe.formats import inference, xml_text
from rayrdd_dataframe.formats.options import Style
from rayrdd_dataframe.formats.xml_reading import XmlParser
from rayrdd_storage.decoding import collector_paused
from rayrdd_storage.documents import Documents
from rayrdd_storage.elements import declared_encoding, read_elements
from rayrdd_storage.splits import Split


def row_tag(options: Options) -> str:
    if not (tag := options.get("rowTag")):
        raise AnalysisException(
            "XML files need the option rowTag: the name of the element that is a row.",
            "XML_ROW_TAG_MISSING",
        )
    return tag


class XmlReader(DocumentReader):
    format = "xml"
    advice = "Check the options rowTag, nullValue, dateFormat and timestampFormat"

    def __init__(
        self, inputs: Inputs, options: Options, given: T.StructType | None, zone: str
    ) -> None:
        super().__init__(options)
        self._tag = row_tag(options) if inputs.strings is None else ""
        self._any_prefix = options.flag("ignoreNamespace")
        self._knows_encoding = options.get("encoding", "charset") is not None
        self._parser = XmlParser(options, Style.of(options, zone, careful=True))
        if given is None:
            nothing: T.DataType = T.StructType()
            found = self._survey(inputs, (), self._learn, self._parser.wider, nothing)
            settled = inference.settled(found)
            given = settled if isinstance(settled, T.StructType) else T.StructType()
        self._settle(given)

    def documents(self, split: Split) -> Iterator[Documents]:
        decoding = self._decoding
        if not self._knows_encoding and (declared := declared_encoding(split.file.path)):
            decoding = replace(decoding, encoding=declared)
        return read_elements(split, decoding, self._tag, self._any_prefix)

    def convert(self, records: Gathered, columns: Sequence[int]) -> Converted:
        wanted = T.StructType(self._stored[column] for column in columns)
        with collector_paused():
            rows, faults = self._parser.parse(records.texts[0], wanted)
        return Converted(rows.flatten(), faults)

    def _learn(self, known: T.DataType, records: Gathered) -> T.DataType:
        roots, faults = [], {}
        with collector_paused():
            for at, text in enumerate(records.texts[0].to_pylist()):
                try:
                    roots.append(xml_text.parse(text))
                except xml_text.Malformed as error:
                    faults[at] = str(error)
            known = self._parser.wider(known, self._parser.infer(roots))
        return self._parser.wider(known, self._corrupt_column(records, faults))
