"""The options of one read or write."""

from collections.abc import Collection, Mapping

from rayrdd.errors import IllegalArgumentException
from rayrdd_dataframe.errors import unsupported

# Spark passes over a name that a format does not know, and programs rely on it: `header` is often
# set on a Parquet read. So only the names that Spark would act on are refused.
_FOR_EVERY_FORMAT = """
    ignoreCorruptFiles ignoreMissingFiles modifiedAfter modifiedBefore pathGlobFilter timeZone
    maxRecordsPerFile
"""
_FOR_RECORDS = """
    columnNameOfCorruptRecord dateFormat enableDateTimeParsingFallback locale mode lineSep
    preferDate samplingRatio singleVariantColumn timestampFormat timestampNTZFormat compression
"""
_KNOWN_TO_SPARK = {
    "parquet": "datetimeRebaseMode int96RebaseMode",
    "text": "",
    "csv": f"""{_FOR_RECORDS}
        charToEscapeQuoteEscaping comment emptyValue enforceSchema escapeQuotes extension
        ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace nanValue negativeInf positiveInf quoteAll
        unescapedQuoteHandling
    """,
    "json": f"""{_FOR_RECORDS}
        allowBackslashEscapingAnyCharacter allowComments allowNonNumericNumbers
        allowNumericLeadingZeros allowSingleQuotes allowUnquotedControlChars allowUnquotedFieldNames
        dropFieldIfAllNull ignoreNullFields inferTimestamp prefersDecimal pretty primitivesAsString
    """,
}


class Options:
    """Values as text, under names whose case does not matter."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def update(self, values: Mapping[str, object]) -> None:
        """Set these options. None leaves an option as it is."""
        for name, value in values.items():
            if value is not None:
                self._values[name.lower()] = (
                    str(value).lower() if isinstance(value, bool) else str(value)
                )

    def with_default(self, name: str, value: str | None) -> "Options":
        """A copy in which `name` has this value, unless it is set."""
        combined = Options()
        combined.update({name: value})
        combined.update(self._values)
        return combined

    def get(self, *names: str) -> str | None:
        """The value under the first of these synonyms that is set."""
        return next((self._values[n.lower()] for n in names if n.lower() in self._values), None)

    def flag(self, name: str, default: bool = False) -> bool:
        value = self._values.get(name.lower(), str(default)).lower()
        if value not in ("true", "false"):
            raise IllegalArgumentException(f"The option {name} is true or false, not {value!r}.")
        return value == "true"

    def refuse_others(self, format: str, handled: Collection[str] = ()) -> None:
        """Raise for an option that Spark would act on, unless it is among `handled`."""
        for name in f"{_FOR_EVERY_FORMAT} {_KNOWN_TO_SPARK[format]}".split():
            if name.lower() in self._values and name not in handled:
                raise unsupported(f"the option {name} for {format} files")
