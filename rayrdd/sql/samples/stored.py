"""A sample's folder, which never changes once it is written.

    sample.json         the version, and the fields of `Manifest`
    rows/size=N/        Parquet files of the rows that size N adds to the one before
    strata.parquet      each stratum's keys and its number of rows
    values-N.parquet    all the values of column N, if it has few

Columns are named by position. The rows have the table's columns and then their span, which is
explained in `rayrdd_dataframe.approximate.drawing`.
"""

import functools
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

import pyarrow as pa

from rayrdd.sql.io.listing import Listing
from rayrdd.sql.io.options import Options
from rayrdd.sql.io.parquet import ParquetSource
from rayrdd_dataframe import types as T
from rayrdd_dataframe.approximate.nodes import Inestimable
from rayrdd_dataframe.expressions import Attribute
from rayrdd_dataframe.plan import Scan
from rayrdd_storage import durable
from rayrdd_storage.paths import File

VERSION = 1
ROWS, STRATA = "rows", "strata.parquet"
#: The files hold instants, so any zone would do.
ZONE = "UTC"
_MANIFEST = "sample.json"
_OPEN_SAMPLES = 64


@dataclass(frozen=True)
class Size:
    cap: int
    #: With those of the smaller sizes.
    rows: int
    #: How many strata are not whole in it.
    open_strata: int
    #: The files that it adds, from the sample's folder.
    files: Sequence[str]


@dataclass(frozen=True)
class Manifest:
    #: Of the table's data, by `freshness`.
    fingerprint: str
    table_rows: int
    #: How long a pass over the table took.
    pass_seconds: float
    fraction: float
    #: The positions of the columns that it is stratified by.
    strata: Sequence[int]
    strata_count: int
    #: For each column whose values are listed: its position, and how many there are.
    listed: Sequence[Sequence[int]]
    sizes: Sequence[Size]

    def write(self, folder: str) -> None:
        with durable.drafted(os.path.join(folder, _MANIFEST)) as draft, open(draft, "w") as file:
            json.dump({"version": VERSION, **asdict(self)}, file, indent=1)


def values_file(column: int) -> str:
    return f"values-{column}.parquet"


def positional(kinds: Iterable[T.DataType]) -> T.StructType:
    return T.StructType(T.StructField(f"c{at}", kind) for at, kind in enumerate(kinds))


class StoredSample:
    """Its sources are kept, so that no query has to read a Parquet footer twice."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._sources: dict[tuple[str, ...], ParquetSource] = {}
        with open(os.path.join(folder, _MANIFEST)) as file:
            fields = json.load(file)
        if (version := fields.pop("version")) > VERSION:
            raise Inestimable(
                f"it has the format version {version}, and this rayrdd reads up to {VERSION}"
            )
        self.manifest = Manifest(**fields | {"sizes": [Size(**one) for one in fields["sizes"]]})
        names = [name for size in self.manifest.sizes for name in size.files]
        names += [STRATA, *(values_file(column) for column, _ in self.manifest.listed)]
        self._files = self._measured(names)

    def check_files(self) -> None:
        if self._measured(self._files) != self._files:
            raise ValueError("a file has changed")

    def rows(self, size: int, columns: Sequence[Attribute], span: Attribute) -> Scan:
        files = [name for one in self.manifest.sizes[: size + 1] for name in one.files]
        return self._scan(files, [*columns, span])

    def strata(self, columns: Sequence[Attribute], size: Attribute) -> Scan:
        return self._scan([STRATA], [*(columns[at] for at in self.manifest.strata), size])

    def values(self, position: int, column: Attribute) -> Scan:
        return self._scan([values_file(position)], [column])

    def _scan(self, names: Sequence[str], columns: Sequence[Attribute]) -> Scan:
        if (key := tuple(names)) not in self._sources:
            listing = Listing([self._files[name] for name in names], T.StructType(), pa.table({}))
            schema = positional(one.type for one in columns)
            self._sources[key] = ParquetSource(listing, schema, Options(), ZONE, 1)
        positions = {column: at for at, column in enumerate(columns)}  # A view may repeat one.
        return Scan(self._sources[key], tuple(positions), tuple(positions.values()))

    def _measured(self, names: Iterable[str]) -> Mapping[str, File]:
        paths = {name: os.path.join(self._folder, name) for name in names}
        return {name: File(path, os.path.getsize(path)) for name, path in paths.items()}


_remembered = functools.lru_cache(_OPEN_SAMPLES)(StoredSample)


def opened(folder: str) -> StoredSample:
    try:
        (sample := _remembered(folder)).check_files()
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise Inestimable(f"it is damaged ({error}); REFRESH SAMPLE draws it again") from None
    return sample
