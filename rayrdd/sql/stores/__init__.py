"""The formats that are not a folder of our own files: databases, Delta, and users' sources."""

import importlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from rayrdd_dataframe import types as T

if TYPE_CHECKING:
    from rayrdd.sql.column import Column
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

_BUILT_IN = ("delta", "jdbc", "kafka", "mongodb", "noop")


class Writing(NamedTuple):
    #: "error", "ignore", "append" or "overwrite".
    mode: str
    partition_by: Sequence[str]
    #: The rows that an overwrite of a Delta table replaces, if not all.
    where: "Column | None" = None


class Store(Protocol):
    """Options are as the user spelled them. A path is the option `path`, and several `paths`."""

    def load(
        self, session: "SparkSession", options: Mapping[str, str], schema: T.StructType | None
    ) -> "DataFrame": ...

    def save(self, frame: "DataFrame", options: Mapping[str, str], writing: Writing) -> None: ...


def find(session: "SparkSession", format: str) -> Store | None:
    """A store that the session has registered, or else the module here of that name."""
    name = _short(format)
    if name in _BUILT_IN and name not in session._stores:
        return cast(Store, importlib.import_module(f"{__name__}.{name}"))
    return session._stores.get(name)


def is_built_in(format: str) -> bool:
    return _short(format) in _BUILT_IN


def _short(format: str) -> str:
    return format.lower().removeprefix("org.apache.spark.sql.")
