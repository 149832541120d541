"""Files that are added to an application, and reach every node."""

import importlib
import os
import sys
from typing import ClassVar

from rayrdd.engine.application import Application
from rayrdd.engine.shipping import Parcel, Use
from rayrdd.engine.task import current_task, workspace
from rayrdd.errors import IllegalArgumentException, PySparkRuntimeError
from rayrdd_storage.paths import PathLike, as_uri, resolve


class SparkFiles:
    """Finds the files that `SparkContext.addFile` added, on the driver or in a task."""

    _driver_folder: ClassVar[str | None] = None

    @classmethod
    def get(cls, filename: str) -> str:
        """The absolute path of this node's copy."""
        return os.path.abspath(os.path.join(cls.getRootDirectory(), filename))

    @classmethod
    def getRootDirectory(cls) -> str:
        """The folder that holds this node's copies."""
        if current_task():
            return os.path.join(workspace().folder, "files")
        if cls._driver_folder is None:
            raise PySparkRuntimeError("SparkFiles needs a running SparkContext.")
        return cls._driver_folder


class AddedFiles:
    """The driver's record of what was added, and of the `sys.path` entries that came with it."""

    def __init__(self, application: Application) -> None:
        self._application = application
        self._added: dict[str, tuple[str, Use]] = {}
        self._path_entries: list[str] = []
        SparkFiles._driver_folder = application.files_folder
        self._make_importable([application.files_folder])

    def add(self, path: PathLike, use: Use, *, recursive: bool = False) -> None:
        """`path` may end in `#name`, to be known by that name."""
        source, alias = resolve(path), ""
        if not os.path.exists(source) and "#" in os.path.basename(source):
            source, _, alias = source.rpartition("#")
        if not os.path.exists(source):
            raise FileNotFoundError(f"Cannot add {as_uri(source)}: it does not exist")
        if os.path.isdir(source) and not recursive:
            raise IsADirectoryError(f"{source} is a folder; add it with recursive=True")
        name = alias or os.path.basename(source)
        earlier, _ = self._added.get(name, (None, None))
        if earlier is None:
            self._make_importable(self._application.ship(Parcel.of(name, use, {name: source})))
            self._added[name] = (source, use)
        elif earlier != source:
            raise IllegalArgumentException(f"Cannot add {source}: {earlier} has that name already.")
        elif use is Use.IMPORTABLE:
            self._make_importable(self._application.ship(Parcel(name, use, [])))

    def uris(self, *, archives: bool) -> list[str]:
        added = self._added.values()
        return [as_uri(path) for path, use in added if (use is Use.ARCHIVE) == archives]

    def close(self) -> None:
        SparkFiles._driver_folder = None
        sys.path[:] = [entry for entry in sys.path if entry not in self._path_entries]

    def _make_importable(self, entries: list[str]) -> None:
        self._path_entries += entries
        sys.path[1:1] = entries
        importlib.invalidate_caches()
