"""The methods of `SparkContext` that make RDDs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from rayrdd.core import sources
from rayrdd.core.conf import SparkConf
from rayrdd.core.methods.base import checked_partitions
from rayrdd.core.operators.partitions import unchanged
from rayrdd.core.operators.steps import Kind
from rayrdd.core.rdd import RDD
from rayrdd.core.recipes import Collection, Empty, Files, Irreplaceable, share
from rayrdd.core.tolerance import tolerant
from rayrdd.engine import shared
from rayrdd.engine.application import Application
from rayrdd.engine.lineage import Recipe
from rayrdd.engine.settings import boolean, setting
from rayrdd_storage import binary, text
from rayrdd_storage.paths import PathLike, showable
from rayrdd_storage.text import Decoding

T = TypeVar("T")

_RECURSIVE = "spark.hadoop.mapreduce.input.fileinputformat.input.dir.recursive"


class Inputs(ABC):
    """A path is a file, a folder, a glob, or a comma-separated list of those.

    It is listed at the first action, relative to the folder that was current at the call.
    """

    _conf: SparkConf
    _batch_size: int

    @property
    @abstractmethod
    def _engine(self) -> Application: ...

    @property
    @abstractmethod
    def defaultParallelism(self) -> int: ...

    @abstractmethod
    def _rdd(self, recipe: Recipe) -> RDD[Any]: ...

    @property
    def defaultMinPartitions(self) -> int:
        """The least number of partitions that files are read into, unless you say otherwise."""
        return min(self.defaultParallelism, 2)

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        """A copy of a collection, as an RDD.

        >>> sc.parallelize("abcd", 2).glom().collect()
        [['a', 'b'], ['c', 'd']]
        """
        parallelism = self.defaultParallelism
        slices = checked_partitions(parallelism if numSlices is None else int(numSlices))
        if isinstance(c, range):
            pieces = Collection([c[share(len(c), slices, index)]] for index in range(slices))
            return self._rdd(pieces)._then(Kind.PARTITION, _only_item)
        return self._rdd(sources.collection(c, slices, self._batch_size))

    def range(
        self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None
    ) -> RDD[int]:
        """The integers of Python's `range`."""
        span = range(0, start, step) if end is None else range(start, end, step)
        return self.parallelize(span, numSlices)

    def emptyRDD(self) -> RDD[Any]:
        """An RDD with no partitions."""
        return self._rdd(Empty())

    def union(self, rdds: Sequence[RDD[T]]) -> RDD[T]:
        """The records of all the RDDs, repeats included."""
        return rdds[0]._union(rdds[1:]) if rdds else self.emptyRDD()

    def textFile(
        self,
        name: PathLike,
        minPartitions: int | None = None,
        use_unicode: bool = True,
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
    ) -> RDD[str]:
        """The lines of text files, which may be compressed; as bytes unless `use_unicode`.

        Bytes that are not valid in `encoding` are an error, unless `errors` says otherwise.
        """
        decoding = Decoding(encoding, errors) if use_unicode else None
        lines = sources.text_lines(self._list(name), self._at_least(minPartitions), decoding)
        return self._file_rdd(lines).setName(showable(name))

    def wholeTextFiles(
        self,
        path: PathLike,
        minPartitions: int | None = None,
        use_unicode: bool = True,
        *,
        encoding: str = "utf-8",
        errors: str = "strict",
    ) -> RDD[tuple[str, str]]:
        """`(path, text)` for each file. Folders inside a folder are passed over."""
        decoding = Decoding(encoding, errors) if use_unicode else None
        files = self._whole_files(path, minPartitions, partial(text.read_whole, decoding=decoding))
        return files if use_unicode else files.map(_encode_path)

    def binaryFiles(
        self, path: PathLike, minPartitions: int | None = None
    ) -> RDD[tuple[str, bytes]]:
        """`(path, bytes)` for each file, not decompressed."""
        return self._whole_files(path, minPartitions, binary.read_whole)

    def binaryRecords(self, path: PathLike, recordLength: int) -> RDD[bytes]:
        """The records of files that are made of `recordLength` bytes each."""
        return self._file_rdd(sources.fixed_records(self._list(path), recordLength))

    def pickleFile(self, name: PathLike, minPartitions: int | None = None) -> RDD[Any]:
        """What `saveAsPickleFile` or a checkpoint wrote. Read only files that you trust."""
        return self._file_rdd(
            sources.pickled_records(self._list(name), self._at_least(minPartitions))
        )

    def sharedRDD(self, name: str) -> RDD[Any]:
        """An RDD that an application on this cluster left in its memory with `RDD.publish`."""
        engine = self._engine
        published = shared.lookup(name)
        advice = f"{name!r} was published without a path, and a node that held it has died."
        stored = self._rdd(
            Irreplaceable("SharedRDD", len(published.partitions), advice)
            if published.backing is None
            else sources.saved_parts(published.backing)
        )
        engine.adopt(stored.setName(name)._dataset, published)
        # A step of its own, so that `unpersist` cannot reach the shared blocks.
        return stored._then(Kind.OPERATOR, unchanged)

    def listShared(self) -> list[str]:
        """The names of the RDDs that have been published on this cluster."""
        self._check_running()
        return shared.names()

    def dropShared(self, name: str) -> None:
        """Withdraw a published RDD. Its memory is freed when its last reader lets go of it."""
        self._check_running()
        shared.drop(name)

    def _check_running(self) -> None:
        _ = self._engine

    def _whole_files(self, path: PathLike, minPartitions: int | None, read: Any) -> RDD[Any]:
        files = sources.whole_files(self._list(path, "skip"), self._at_least(minPartitions), read)
        return self._file_rdd(files).setName(showable(path))

    def _file_rdd(self, files: Files) -> RDD[Any]:
        return self._rdd(tolerant(files, dict(self._conf.getAll())))

    def _at_least(self, partitions: int | None) -> int:
        return checked_partitions(partitions or self.defaultMinPartitions)

    def _list(self, paths: PathLike, subfolders: str = "refuse") -> sources.Listing:
        recursive = setting(dict(self._conf.getAll()), _RECURSIVE, boolean, False)
        return sources.listing(paths, "read" if recursive else subfolders)


def _only_item(records: Iterable[T]) -> T:
    return next(iter(records))


def _encode_path(pair: tuple[str, Any]) -> tuple[Any, Any]:
    return pair[0].encode(), pair[1]
