"""The files of one read, and the typed columns that their partition folders add."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import pyarrow as pa

from rayrdd.core.sources import storage_errors
from rayrdd.errors import AnalysisException
from rayrdd.sql.io.options import Options
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_type
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage.errors import FormatError
from rayrdd_storage.folders import list_table
from rayrdd_storage.paths import File

_WHOLE_DIGITS = 38


@contextlib.contextmanager
def file_errors() -> Iterator[None]:
    """`storage_errors`, and a class for files that cannot be read as asked."""
    try:
        with storage_errors():
            yield
    except FormatError as error:
        raise AnalysisException(str(error), "FAILED_READ_FILE") from None


def position(schema: T.StructType, name: str) -> int | None:
    """Where the field of this name is. Case matters only between fields that it alone tells apart."""
    if name in schema.names:
        return schema.names.index(name)
    return next((i for i, other in enumerate(schema.names) if other.lower() == name.lower()), None)


@dataclass(frozen=True)
class Listing:
    files: Sequence[File]
    partition_schema: T.StructType
    #: Physical values: a row for each file, and a column for each field of `partition_schema`.
    values: pa.Table

    @classmethod
    def of(
        cls, paths: Sequence[str], options: Options, given: T.StructType | None, time_zone: str
    ) -> Self:
        found = list_table(paths, options.get("basePath"), options.flag("recursiveFileLookup"))
        fields, columns = [], []
        for index, (name, _) in enumerate(found[0].labels if found else ()):
            texts = [one.labels[index][1] for one in found]
            stated = position(given, name) if given else None
            if given and stated is not None:
                field = given[stated].toNullable()
            else:
                field = T.StructField(name, _infer({text for text in texts if text is not None}))
            fields.append(field)
            columns.append(_typed(texts, field, time_zone))
        values = pa.table(columns, names=[f"c{index}" for index in range(len(columns))])
        return cls([one.file for one in found], T.StructType(fields), values)

    def only(self, kept: Sequence[int]) -> Self:
        values = (
            self.values.take(pa.array(kept, pa.int64())) if self.values.columns else self.values
        )
        return replace(self, files=[self.files[index] for index in kept], values=values)

    def full_schema(self, stored: T.StructType, given: bool) -> T.StructType:
        """The files' columns and then the folders'. An inferred column keeps its place."""
        fields: list[T.StructField | None] = list(stored.toNullable())
        for field in self.partition_schema:
            index = position(stored, field.name)
            if index is not None:
                fields[index] = None if given else field
            if index is None or given:
                fields.append(field)
        return T.StructType(field for field in fields if field is not None)


def _infer(texts: set[str]) -> T.DataType:
    """A type only if it would print every value as it stands, so that `007` stays text."""
    if not texts:
        return T.StringType()
    if _all_survive(texts, int):
        bits = max(max(number, ~number).bit_length() for number in map(int, texts))
        digits = max(len(text.lstrip("-")) for text in texts)
        if bits < 64:
            return T.IntegerType() if bits < 32 else T.LongType()
        return T.DecimalType(digits, 0) if digits <= _WHOLE_DIGITS else T.StringType()
    if _all_survive(texts, _number):
        return T.DoubleType()
    if _all_survive(texts, datetime.date.fromisoformat):
        return T.DateType()
    if _all_survive(texts, _second):
        return T.TimestampType()
    return T.StringType()


def _number(text: str) -> float:
    if not Decimal(text).is_finite():
        raise ValueError(text)
    return int(text) if text.lstrip("-").isdigit() and len(text) < 16 else float(text)


def _second(text: str) -> datetime.datetime:
    return datetime.datetime.strptime(text, "%Y-%m-%d %H:%M:%S")


def _all_survive(texts: set[str], parse: Any) -> bool:
    try:
        return all(str(parse(text)) == text for text in texts)
    except (ValueError, ArithmeticError):
        return False


def _typed(texts: list[str | None], field: T.StructField, time_zone: str) -> pa.Array:
    kind = field.dataType
    if not isinstance(kind, T.AtomicType) or isinstance(kind, T.AnsiIntervalType):
        raise unsupported(f"partition columns of type {kind.simpleString()}")
    try:
        values = pa.array(texts, pa.string()).cast(arrow_type(kind))
    except pa.ArrowInvalid as error:
        raise FormatError(
            f"A folder of the partition column {field.name} is no {kind.simpleString()}: {error}"
        ) from None
    if isinstance(kind, T.TimestampType):
        import pyarrow.compute as pc

        zoned = pc.assume_timezone(values, time_zone, ambiguous="earliest", nonexistent="latest")
        return zoned.cast(values.type)
    return values
