"""A folder as a stream. An offset is the number of an entry in a log of the files that were taken.

    N           JSON: the `files` of one step, and the names that are `gone` from the folder
    N.known     JSON: all the files that count as taken, up to and with entry N

Files are kept as an object, from each one's name to the time of its last change.
"""

import math
import os
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from rayrdd.engine.settings import seconds, setting
from rayrdd.errors import AnalysisException, IllegalArgumentException
from rayrdd.sql.io.choosing import file_filter, ignores
from rayrdd.sql.io.formats import as_options, open_source
from rayrdd.sql.io.listing import Listing, file_errors, folder_zone
from rayrdd.sql.streaming.connectors import Cursor, Offset, Stream
from rayrdd_dataframe import types as T
from rayrdd_dataframe.analyzer.relation import Field, Relation
from rayrdd_dataframe.expressions import Attribute
from rayrdd_dataframe.origins import hidden_columns
from rayrdd_dataframe.plan import Scan
from rayrdd_dataframe.sources import Source
from rayrdd_storage import durable, filesystems, upkeep
from rayrdd_storage.folders import list_table
from rayrdd_storage.paths import as_uri, is_pattern, resolve
from rayrdd_storage.sink_log import SinkLog
from rayrdd_storage.systems.base import Entry

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

_INFERS = "spark.sql.streaming.schemaInference"
_POSITION, _KNOWN = "logOffset", ".known"
_ENTRIES_PER_SUMMARY = 100

Files = dict[str, float | None]


def load(
    session: "SparkSession", format: str, options: Mapping[str, str], given: T.StructType | None
) -> "DataFrame":
    with file_errors():
        stream = FileStream(session, format, options, given)
    shown = Relation.of(stream)
    hidden = [
        Attribute(f.name, f.dataType, f.nullable) for f in hidden_columns(stream.schema, format)
    ]
    columns = (*shown.attributes, *hidden)
    scan = Scan(stream, columns, tuple(range(len(columns))))
    return session._frame(Relation(scan, shown.fields, scanned=tuple(map(Field, hidden))))


class FileStream(Stream):
    def __init__(
        self,
        session: "SparkSession",
        format: str,
        stated: Mapping[str, str],
        given: T.StructType | None,
    ) -> None:
        self._session, self._format, self.options = session, format, as_options(stated)
        options = self.options
        options.refuse("modifiedAfter", "modifiedBefore")
        if (path := options.get("path")) is None:
            raise IllegalArgumentException("There is no path to read from.")
        if given is None and format != "text" and not session.conf.flag(_INFERS, False):
            raise IllegalArgumentException(
                f"Files that have yet to come need a schema. Give one, or set {_INFERS}=true."
            )
        self.path = resolve(path)
        self._is_pattern = is_pattern(self.path) and not filesystems.info(self.path)
        if not self._is_pattern:
            if not filesystems.existing(self.path).is_folder:
                raise AnalysisException(f"A stream reads a folder or a glob, not the file {path}.")
            self.options = options.with_default("basePath", self.path)
        self.most_files = options.count("maxFilesPerTrigger") or sys.maxsize
        self.most_bytes = options.count("maxBytesPerTrigger") or sys.maxsize
        self.most_age = self._most_age()
        self.cleaning = self._cleaning()
        self.schema = self._open([file.path for file in self.listed()], given).schema

    @property
    def identity(self) -> str:
        return f"{self._format} files in {self.path}"

    @property
    def description(self) -> str:
        return f"FileStreamSource[{as_uri(self.path)}]"

    def with_origins(self) -> Self:
        return self

    def open(self, folder: str) -> Cursor:
        return _FileCursor(self, folder)

    def listed(self) -> list[Entry]:
        zone = folder_zone(self.options, self._session._settings.time_zone)
        fits, found = file_filter(self.options, zone), []

        def wanted(entry: Entry) -> bool:
            if is_wanted := fits(entry):
                found.append(entry)  # The table's own files do not tell their age.
            return is_wanted

        is_recursive = self.options.flag("recursiveFileLookup")
        try:
            list_table([self.path], None, is_recursive, wanted)
        except FileNotFoundError:
            if not self._is_pattern:  # A glob may well match nothing yet.
                raise
        return found

    def read(self, paths: Sequence[str]) -> Source:
        if ignores(self._session, self.options, "ignoreMissingFiles"):
            paths = list(filter(filesystems.info, paths))
        with file_errors():
            source = self._open(paths, self.schema)
        if added := {*map(str.lower, source.schema.names)} - {*map(str.lower, self.schema.names)}:
            raise AnalysisException(
                f"{self.path} now has the partitions {sorted(added)}. Add them to the schema."
            )
        return source

    def clean(self, files: Files) -> None:
        for path, modified in files.items():
            if (entry := filesystems.info(path)) and entry.modified == modified:
                if self.cleaning == "archive":
                    archive = resolve(self.options.text("sourceArchiveDir", ""))
                    archived = f"{archive}/{path.rpartition('://')[2].lstrip('/')}"
                    upkeep.make(os.path.dirname(archived))
                    filesystems.system(path).place(path, archived)
                filesystems.discard(path)

    def _open(self, paths: Sequence[str], given: T.StructType | None) -> Source:
        listing = Listing.of(paths, self.options, given, self._session._settings.time_zone)
        return open_source(self._session, self._format, listing, self.options, given)

    def _most_age(self) -> float:
        stated = self.options.get("maxFileAge")
        age = setting({"maxFileAge": stated} if stated else {}, "maxFileAge", seconds, math.inf)
        # The newest files would then make those that wait behind them too old.
        is_bounded = min(self.most_files, self.most_bytes) < sys.maxsize
        return math.inf if is_bounded and self.options.flag("latestFirst") else age

    def _cleaning(self) -> str:
        how = self.options.text("cleanSource", "off").lower()
        archive = self.options.get("sourceArchiveDir")
        if how not in ("off", "delete", "archive") or (how == "archive" and not archive):
            raise IllegalArgumentException(
                "cleanSource is off, delete, or archive with the option sourceArchiveDir."
            )
        if how == "archive" and upkeep.contains(self.path, resolve(str(archive))):
            raise IllegalArgumentException("sourceArchiveDir cannot lie in the stream's folder.")
        if how != "off" and not self._is_pattern and SinkLog(self.path).exists():
            raise IllegalArgumentException("cleanSource cannot remove another stream's output.")
        return how


class _FileCursor(Cursor):
    """A name is forgotten once its file has gone, so the log is never larger than the folder."""

    def __init__(self, stream: FileStream, folder: str) -> None:
        self._stream, self._folder = stream, folder
        self._name = os.path.basename if stream.options.flag("fileNameOnly") else str
        self._summary = max(durable.numbered(folder, _KNOWN), default=-1)
        self._known: Files = self._read(f"{self._summary}{_KNOWN}") if self._summary >= 0 else {}
        entries = durable.numbered(folder)
        self._logged = max([self._summary, *entries])
        for number in range(self._summary + 1, self._logged + 1):
            self._apply(self._read(number))
        self._released = self._cleaned = min(entries, default=self._logged + 1) - 1
        #: The entries that the last listing has given, and that no batch has taken yet.
        self._waiting: deque[dict[str, Any]] = deque()

    def first(self) -> Offset:
        return {_POSITION: -1}

    def latest(self, start: Offset) -> Offset:
        if not self._waiting:
            self._waiting.extend(self._new_entries())
        return {_POSITION: self._logged + len(self._waiting)}

    def bounded(self, start: Offset, end: Offset) -> Offset:
        if (number := start[_POSITION] + 1) > self._logged:
            durable.write_json(f"{self._folder}/{number}", entry := self._waiting.popleft())
            self._apply(entry)
            self._logged = number
        return {_POSITION: number}

    def read(self, start: Offset, end: Offset) -> Source:
        numbers = range(start[_POSITION] + 1, end[_POSITION] + 1)
        return self._stream.read([path for at in numbers for path in self._read(at)["files"]])

    def commit(self, end: Offset) -> None:
        if self._logged - self._summary >= _ENTRIES_PER_SUMMARY:
            durable.write_json(f"{self._folder}/{self._logged}{_KNOWN}", self._known)
            self._summary = self._logged
            for number in durable.numbered(self._folder, _KNOWN)[:-1]:
                filesystems.discard(f"{self._folder}/{number}{_KNOWN}")
        while self._stream.cleaning != "off" and self._cleaned < end[_POSITION]:
            self._cleaned += 1
            self._stream.clean(self._read(self._cleaned)["files"])
        for number in range(self._released + 1, min(end[_POSITION], self._summary) + 1):
            filesystems.discard(f"{self._folder}/{number}")
            self._released = number

    def _new_entries(self) -> Iterator[dict[str, Any]]:
        stream, files = self._stream, self._stream.listed()
        present = {self._name(file.path): file for file in files}
        oldest = max(filter(None, self._known.values()), default=0) - stream.most_age
        new = [file for name, file in present.items() if self._is_new(name, file)]
        new = [file for file in new if file.modified is None or file.modified >= oldest]
        new.sort(
            key=lambda file: (file.modified or 0, file.path),
            reverse=stream.options.flag("latestFirst"),
        )
        # Only a listing with new files is believed: an empty one may be a disk that is not mounted.
        gone = sorted(self._known.keys() - present.keys())
        paths: Files = {}
        size = 0
        for file in new:
            if paths and (len(paths) == stream.most_files or size + file.size > stream.most_bytes):
                yield {"files": paths, "gone": gone}
                paths, size, gone = {}, 0, []
            paths[file.path] = file.modified
            size += file.size
        if paths:
            yield {"files": paths, "gone": gone}

    def _apply(self, entry: Mapping[str, Any]) -> None:
        for name in entry["gone"]:
            self._known.pop(name, None)
        self._known.update((self._name(path), time) for path, time in entry["files"].items())

    def _is_new(self, name: str, file: Entry) -> bool:
        """Where files are removed once they are read, another may come under the same name."""
        may_return = self._stream.cleaning != "off"
        return name not in self._known or (may_return and self._known[name] != file.modified)

    def _read(self, name: object) -> Any:
        return durable.read_json(f"{self._folder}/{name}")
