"""The catalog at rest: one JSON document under the warehouse, which programs change in turn.

    {"version": 1, "databases": {NAME: {location, comment, properties, tables, routines, samples}}}

Each object has the fields of its class in `entries`, and types are in Spark's JSON. A location
inside the warehouse is relative to it, so that the warehouse can be moved as a whole. Secrets among
properties and options are never written, so nothing that describes an entry can show them.

A catalog that was written before there were samples has no `samples`.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from rayrdd.errors import AnalysisException
from rayrdd.sql.warehouse.entries import (
    Backfill,
    Database,
    Name,
    Routine,
    Sample,
    Scope,
    Statistics,
    Table,
    View,
)
from rayrdd_dataframe import types as T
from rayrdd_dataframe.commands import Layout
from rayrdd_dataframe.settings import DEFAULT_DATABASE
from rayrdd_dataframe.types.nested import type_from_json
from rayrdd_storage.access import recordable, without_secrets
from rayrdd_storage.claims import remove_unclaimed
from rayrdd_storage.paths import joined
from rayrdd_storage.shared_file import SharedFile

VERSION = 1


class Databases(dict[str, Database]):
    def __missing__(self, name: str) -> Database:
        raise AnalysisException(f"There is no database `{name}`.", "SCHEMA_NOT_FOUND")

    def require(self, name: str) -> Database:
        return self[name]

    def entry(self, name: Name) -> Table | View | None:
        return self[name.database].tables.get(name.name) if name.database in self else None

    def put(self, entry: Table | View) -> None:
        self[entry.name.database].tables[entry.name.name] = entry

    def tables(self) -> list[Table]:
        entries = (one for database in self.values() for one in database.tables.values())
        return [one for one in entries if isinstance(one, Table)]

    def samples(self) -> list[Sample]:
        return [one for database in self.values() for one in database.samples.values()]


class Store:
    def __init__(self, root: str) -> None:
        self.root = root
        self._file = SharedFile(os.path.join(root, ".rayrdd", "catalog.json"))
        self._samples = os.path.join(root, ".rayrdd", "samples")
        self._latest: tuple[bytes | None, Databases] = None, self._decode(None)
        #: Data files come and go under this lock too, so a listing never sees half of a write.
        self.locked = self._file.locked

    @property
    def path(self) -> str:
        return self._file.path

    def read(self) -> Databases:
        """As it is now, whichever program changed it last. The caller must not change it."""
        content, latest = self._file.read(), self._latest
        if content != latest[0]:
            latest = self._latest = content, self._decode(content)
        return latest[1]

    @contextlib.contextmanager
    def changing(self) -> Iterator[Databases]:
        """A copy that is stored unless the block raises. Nobody else changes it meanwhile."""
        with self.locked():
            databases = self._decode(self._file.read())
            yield databases
            for sample in databases.samples():
                if databases.entry(sample.table) is None:
                    del databases[sample.name.database].samples[sample.name.name]
            document = {"version": VERSION, "databases": databases}
            text = json.dumps(document, default=self._encode, indent=1)
            self._file.replace(f"{text}\n".encode())
            self.remove_unused_samples(databases)

    def folder_of(self, sample: Sample) -> str:
        return os.path.join(self._samples, sample.folder)

    def remove_unused_samples(self, databases: Databases | None = None) -> None:
        """Those that were dropped, and what a killed program left. The caller holds the lock."""
        used = {one.folder for one in (databases or self.read()).samples()}
        remove_unclaimed(self._samples, used)

    def _encode(self, value: Any) -> Any:
        if isinstance(value, T.DataType):
            return value.jsonValue()
        fields = dict(vars(value))
        fields.pop("name", None)
        if f"{fields.get('location')}/".startswith(os.path.join(self.root, "")):
            fields["location"] = os.path.relpath(fields["location"], self.root)
        for group in fields.keys() & {"properties", "options"}:
            fields[group] = {
                key: without_secrets(one) if key.lower() == "basepath" else recordable(key, one)
                for key, one in fields[group].items()
            }
        return fields

    def _decode(self, content: bytes | None) -> Databases:
        if content is None:
            return Databases({DEFAULT_DATABASE: Database(self.root, "default database")})
        try:
            document = json.loads(content)
            if document["version"] > VERSION:
                raise AnalysisException(
                    f"The catalog {self.path} has the format version {document['version']}, and "
                    f"this rayrdd reads up to {VERSION}. Upgrade rayrdd to use this warehouse."
                )
            stored = document["databases"].items()
            return Databases({name: self._database(name, fields) for name, fields in stored})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise AnalysisException(f"The catalog {self.path} is damaged: {error!r}.") from None

    def _database(self, name: str, fields: Mapping[str, Any]) -> Database:
        database = Database(self._absolute(fields), fields["comment"], fields["properties"])
        for key, one in fields["tables"].items():
            common = _with_common(Name(name, key), one)
            database.tables[key] = View(**common) if "text" in one else self._table(common)
        for key, one in fields["routines"].items():
            returns: dict[str, Any] = {"returns": type_from_json(one["returns"])}
            database.routines[key] = Routine(**_with_common(Name(name, key), one) | returns)
        for key, one in fields.get("samples", {}).items():
            decoded = {"table": Name(*one["table"]), "strata": tuple(one["strata"])}
            database.samples[key] = Sample(Name(name, key), **one | decoded)
        return database

    def _table(self, fields: dict[str, Any]) -> Table:
        layout: dict[str, Any] = {
            key: tuple(one) if isinstance(one, list) else one
            for key, one in fields["layout"].items()
        }
        decoded: dict[str, Any] = {
            "location": self._absolute(fields),
            "layout": Layout(**layout),
            "backfills": {name: Backfill(**one) for name, one in fields["backfills"].items()},
            "statistics": fields["statistics"] and Statistics(**fields["statistics"]),
        }
        return Table(**fields | decoded)

    def _absolute(self, fields: Mapping[str, Any]) -> str:
        return joined(self.root, fields["location"])


def _with_common(name: Name, fields: dict[str, Any]) -> dict[str, Any]:
    scope = {"scope": Scope(**fields["scope"])} if "scope" in fields else {}
    return fields | scope | {"name": name, "schema": T.StructType.fromJson(fields["schema"])}
