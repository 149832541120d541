"""The stored form of a stage: a folder of JSON and plain arrays, of which nothing is ever run.

    metadata/part-00000    the format's version, the class, the uid, the values, what was learned
    arrays.npz             the arrays that the JSON refers to
    parts/N                the stages and the DataFrames (as Parquet) that it refers to

A value that JSON lacks is an object whose "$" names its kind.
"""

import contextlib
import importlib
import io
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from rayrdd.core.sources import storage_errors
from rayrdd.errors import PySparkTypeError, PySparkValueError
from rayrdd.ml.linalg import DenseVector, Matrix, MatrixUDT, SparseVector
from rayrdd.ml.param import Param, Params
from rayrdd.sql.dataframe import DataFrame
from rayrdd.sql.session import SparkSession
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage import filesystems
from rayrdd_storage.commit import Existing, StagedFile, StagedTable, is_taken
from rayrdd_storage.paths import PathLike, resolve
from rayrdd_storage.unfinished import CommittedView

FORMAT_VERSION = 1
_VERSION_KEY = "rayrddFormat"
_METADATA, _ARRAYS, _KIND = "metadata/part-00000", "arrays.npz", "$"
_LIBRARY = "rayrdd.ml."


class _Saved(StagedFile):
    """A file that has its final name already."""

    @property
    def name(self) -> str:
        return os.path.join(self.folder, os.path.basename(self.path))


@contextlib.contextmanager
def staged(path: PathLike, overwrite: bool) -> Iterator[str]:
    """A hidden folder to write in, which takes the place of `path` whole, or not at all."""
    with storage_errors():
        existing = Existing.REPLACE if overwrite else Existing.REFUSE
        if not overwrite and is_taken(resolve(path)):
            raise FileExistsError(f"{resolve(path)} already exists. Use write().overwrite().save")
        with StagedTable.at(resolve(path), existing) as table:
            yield (root := os.path.join(table.staging, "stage"))
            found = filesystems.system(root).descendants(root, bool)
            paths = [one.path for one in found if not one.is_folder]
            table.publish([_Saved(one, os.path.dirname(one[len(root) + 1 :])) for one in paths])


def write_metadata(folder: PathLike, stage: Params, contents: dict[str, Any]) -> None:
    encoder = _Encoder(resolve(folder))
    header = {_VERSION_KEY: FORMAT_VERSION, "class": _name_of(type(stage)), "uid": stage.uid}
    encoder.write(_METADATA, json.dumps(header | encoder.encode(contents)).encode() + b"\n")
    if encoder.arrays:
        packed = io.BytesIO()
        np.savez(packed, *encoder.arrays, allow_pickle=False)
        encoder.write(_ARRAYS, packed.getvalue())


def read_metadata(folder: PathLike) -> dict[str, Any]:
    decoder = _Decoder(resolve(folder))
    return {key: decoder.decode(value) for key, value in _header(decoder.folder).items()}


def stored_class(folder: PathLike) -> type[Params]:
    """Only rayrdd's own modules are imported for it, since to import a module is to run it."""
    name = _header(resolve(folder))["class"]
    module, _, title = name.rpartition(".")
    if module.startswith(_LIBRARY):
        with contextlib.suppress(ModuleNotFoundError):
            importlib.import_module(module)
    found = getattr(sys.modules.get(module), "__dict__", {}).get(title)
    if not (isinstance(found, type) and issubclass(found, Params)):
        raise PySparkValueError(
            f"{resolve(folder)} holds a {name}, which is no stage that this program knows. Loading "
            "imports nothing, so import or define the class first."
        )
    return found


def _header(folder: str) -> dict[str, Any]:
    with storage_errors():
        CommittedView().settle(folder)
        found = filesystems.system(folder).children(os.path.join(folder, "metadata"))
        if not found:
            raise FileNotFoundError(f"{folder} holds no saved model or stage")
    path = os.path.join(folder, _METADATA)
    header: dict[str, Any] = json.loads(_read(path)) if filesystems.info(path) else {}
    if _VERSION_KEY not in header:
        raise unsupported(f"models that Spark saved, as {folder} is", "Fit the model again.")
    if header[_VERSION_KEY] > FORMAT_VERSION:
        version = header[_VERSION_KEY]
        raise unsupported(f"version {version} of saved models, as {folder} is", "Upgrade rayrdd.")
    return header


def _read(path: str) -> bytes:
    with storage_errors(), filesystems.open_file(path) as file:
        return file.read()


def _name_of(cls: type) -> str:
    """A built-in class goes by its public module, so that the private ones are free to change."""
    module = cls.__module__
    if module.startswith(_LIBRARY):
        module = _LIBRARY + module.removeprefix(_LIBRARY).partition(".")[0]
    return f"{module}.{cls.__name__}"


class _Encoder:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._parts = 0
        self.arrays: list[Any] = []

    def write(self, name: str, data: bytes) -> None:
        path = os.path.join(self._folder, name)
        filesystems.system(path).make_folder(os.path.dirname(path))
        with filesystems.open_file(path, "wb") as file:
            file.write(data)

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case list() | tuple():
                return list(map(self.encode, value))
            case dict() if _KIND not in value and all(isinstance(key, str) for key in value):
                return {key: self.encode(one) for key, one in value.items()}
        kind, *parts = self._taken_apart(value)
        return {_KIND: kind, "of": self.encode(parts)}

    def _taken_apart(self, value: Any) -> tuple[Any, ...]:
        match value:
            case dict():
                return "map", *value.items()
            case np.ndarray():
                self.arrays.append(value)
                return "array", len(self.arrays) - 1
            case DenseVector():
                return "dense", value.values
            case SparseVector():
                return "sparse", value.size, value.indices, value.values
            case Matrix():
                parts = MatrixUDT().serialize(value)
                return "matrix", *(np.array(one) if type(one) is list else one for one in parts)
            case Param():
                return "param", value.parent, value.name, value.doc
            case DataFrame():
                value.write.parquet(self._next_part())
                return "table", self._parts
            case Params() if hasattr(value, "write"):
                value.write().saveImpl(self._next_part())
                return "stage", self._parts
        advice = " Derive it from DefaultParamsWritable." if isinstance(value, Params) else ""
        raise PySparkTypeError(f"{value!r:.100} cannot be saved.{advice}")

    def _next_part(self) -> str:
        self._parts += 1
        return _part(self._folder, self._parts)


class _Decoder:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._arrays: Any = None

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self.decode, value))
        if not isinstance(value, dict):
            return value
        if _KIND not in value:
            return {key: self.decode(one) for key, one in value.items()}
        return self._put_together(value[_KIND], self.decode(value["of"]))

    def _put_together(self, kind: str, parts: list[Any]) -> Any:
        match kind:
            case "map":
                return {tuple(key) if isinstance(key, list) else key: one for key, one in parts}
            case "array":
                if self._arrays is None:
                    packed = io.BytesIO(_read(os.path.join(self.folder, _ARRAYS)))
                    self._arrays = np.load(packed, allow_pickle=False)
                return self._arrays[f"arr_{parts[0]}"]
            case "dense":
                return DenseVector(*parts)
            case "sparse":
                return SparseVector(*parts)
            case "matrix":
                return MatrixUDT().deserialize(parts)
            case "param":
                return Param(None, *parts[1:])._changed(parent=parts[0])
            case "table":
                # Taken in now, so that the model outlives its files.
                stored = SparkSession.active().read.parquet(_part(self.folder, parts[0]))
                return stored.localCheckpoint()
            case "stage":
                cls: Any = stored_class(path := _part(self.folder, parts[0]))
                return cls.read().load(path)
        raise PySparkValueError(f"{self.folder} holds a value of the unknown kind {kind!r}.")


def _part(folder: str, number: int) -> str:
    return os.path.join(folder, "parts", f"{number:d}")
