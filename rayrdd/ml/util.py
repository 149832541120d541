"""Saving and loading stages, users' own among them."""

import dataclasses
from collections.abc import Collection
from typing import Any, Generic, Self, TypeVar

from rayrdd.core.context import SparkContext
from rayrdd.errors import PySparkRuntimeError, PySparkTypeError
from rayrdd.ml import storing
from rayrdd.ml.param.params import Identifiable, Params
from rayrdd.sql.session import SparkSession
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage.paths import PathLike

__all__ = [
    "DefaultParamsReadable",
    "DefaultParamsReader",
    "DefaultParamsWritable",
    "DefaultParamsWriter",
    "HasTrainingSummary",
    "Identifiable",
    "MLReadable",
    "MLReader",
    "MLWritable",
    "MLWriter",
]

R = TypeVar("R")


class BaseReadWrite:
    _session: SparkSession | None = None

    def session(self, sparkSession: SparkSession) -> Self:
        self._session = sparkSession
        return self

    @property
    def sparkSession(self) -> SparkSession:
        return self._session or SparkSession.builder.getOrCreate()

    @property
    def sc(self) -> SparkContext:
        return self.sparkSession.sparkContext


class MLWriter(BaseReadWrite):
    """A subclass defines `saveImpl`. What that writes appears whole or not at all."""

    def __init__(self) -> None:
        self.shouldOverwrite = False
        self.optionMap: dict[str, str] = {}

    def overwrite(self) -> Self:
        self.shouldOverwrite = True
        return self

    def option(self, key: str, value: Any) -> Self:
        self.optionMap[key.lower()] = str(value)
        return self

    def format(self, source: str) -> Self:
        if source != "internal":
            raise unsupported(f"saving a model as {source}")
        return self

    def save(self, path: PathLike) -> None:
        with storing.staged(path, self.shouldOverwrite) as folder:
            self.saveImpl(folder)

    def saveImpl(self, path: str) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define saveImpl.")


class MLReader(BaseReadWrite, Generic[R]):
    """A subclass defines `load`."""

    def load(self, path: PathLike) -> R:
        raise NotImplementedError(f"{type(self).__name__} must define load.")


class MLWritable:
    def write(self) -> MLWriter:
        raise NotImplementedError(f"{type(self).__name__} must define write.")

    def save(self, path: PathLike) -> None:
        """To a new folder. `write().overwrite().save(path)` replaces one."""
        self.write().save(path)


class MLReadable(Generic[R]):
    @classmethod
    def read(cls) -> MLReader[Any]:
        raise NotImplementedError(f"{cls.__name__} must define read.")

    @classmethod
    def load(cls, path: PathLike) -> Self:
        loaded: Self = cls.read().load(path)
        return loaded


class DefaultParamsWriter(MLWriter):
    """Stores a stage's parameters and, for a built-in model, what it has learned."""

    def __init__(self, instance: Any) -> None:
        super().__init__()
        self.instance = instance

    def saveImpl(self, path: str) -> None:
        fields = (
            dataclasses.fields(self.instance) if dataclasses.is_dataclass(self.instance) else ()
        )
        learned = {one.name: getattr(self.instance, one.name) for one in fields}
        self.saveMetadata(self.instance, path, extraMetadata={"learned": learned})

    @staticmethod
    def saveMetadata(
        instance: Params,
        path: PathLike,
        sc: object = None,
        extraMetadata: dict[str, Any] | None = None,
        paramMap: dict[str, Any] | None = None,
    ) -> None:
        values, defaults = (
            {param.name: value for param, value in one.items()}
            for one in (instance._paramMap, instance._defaultParamMap)
        )
        contents = {
            "paramMap": values if paramMap is None else paramMap,
            "defaultParamMap": defaults,
        }
        storing.write_metadata(path, instance, contents | (extraMetadata or {}))


class DefaultParamsReader(MLReader[R]):
    def __init__(self, cls: type[R]) -> None:
        self.cls = cls

    def load(self, path: PathLike) -> R:
        cls: Any = storing.stored_class(path)
        if not issubclass(cls, self.cls):
            raise PySparkTypeError(f"{path} holds a {cls.__name__}, not a {self.cls.__name__}.")
        metadata = self.loadMetadata(path)
        instance = cls(**metadata.get("learned", {}))._resetUid(metadata["uid"])
        self.getAndSetParams(instance, metadata)
        return instance  # type: ignore[no-any-return]

    @staticmethod
    def loadMetadata(path: PathLike, sc: object = None, expectedClassName: str = "") -> Any:
        metadata = storing.read_metadata(path)
        if expectedClassName not in ("", metadata["class"]):
            raise PySparkTypeError(f"{path} holds a {metadata['class']}, not {expectedClassName}.")
        return metadata

    @staticmethod
    def getAndSetParams(
        instance: Params, metadata: dict[str, Any], skipParams: Collection[str] | None = None
    ) -> None:
        for key, assign in (("paramMap", instance._set), ("defaultParamMap", instance._setDefault)):
            assign(
                **{
                    name: one
                    for name, one in metadata[key].items()
                    if name not in (skipParams or ())
                }
            )

    @staticmethod
    def loadParamsInstance(path: PathLike, sc: object = None) -> Any:
        """Whatever stage is stored at `path`."""
        cls: Any = storing.stored_class(path)
        return cls.load(path)


class DefaultParamsWritable(MLWritable):
    """For a stage that is nothing but its parameters."""

    def write(self) -> MLWriter:
        return DefaultParamsWriter(self)


class DefaultParamsReadable(MLReadable[R]):
    """The class must be imported before it is loaded, and need no arguments."""

    @classmethod
    def read(cls) -> MLReader[Any]:
        return DefaultParamsReader(cls)


class Storable(DefaultParamsWritable, DefaultParamsReadable[Any]):
    """What every built-in stage is."""


class HasTrainingSummary(Generic[R]):
    """For a model that can tell how its training went. That is neither saved nor sent to tasks."""

    _summary: R | None = None

    @property
    def hasSummary(self) -> bool:
        return self._summary is not None

    @property
    def summary(self) -> R:
        if self._summary is None:
            raise PySparkRuntimeError(f"This {type(self).__name__} has no training summary.")
        return self._summary

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_summary": None}
