"""Writing an RDD as a folder of part files."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rayrdd.core.methods.base import Base, T_co
from rayrdd.core.operators.steps import Kind
from rayrdd.core.sources import storage_errors
from rayrdd.engine.task import current_task
from rayrdd_storage import compression, pickles, text
from rayrdd_storage.commit import StagedFolder
from rayrdd_storage.paths import PathLike, resolve

Write = Callable[[str, Iterable[Any]], None]


class Saving(Base[T_co]):
    def saveAsTextFile(self, path: PathLike, compressionCodecClass: str | None = None) -> None:
        """Write each record's `str` as a line, in a new folder that appears whole or not at all.

        The codec is Hadoop's class name for gzip or bzip2, or simply "gzip" or "bzip2".
        """
        with storage_errors():
            self._save(path, text.write_lines, compression.suffix_for(compressionCodecClass))

    def saveAsPickleFile(self, path: PathLike, batchSize: int = 10) -> None:
        """Write the records for `SparkContext.pickleFile`. Batches size themselves."""
        with storage_errors():
            self._save(path, pickles.write_records)

    def _save(self, path: PathLike, write: Write, suffix: str = "", label: str = "") -> list[str]:
        """Returns the part files, in partition order. `label` comes before each one's number."""
        self.getNumPartitions()  # A missing input should fail before any folder is made.
        with StagedFolder.beside(resolve(path)) as folder:
            parts = self._then(
                Kind.INDEXED_PARTITION, partial(_write_part, folder, write, suffix, label)
            )
            return folder.commit(parts.collect())


def _write_part(
    folder: StagedFolder, write: Write, suffix: str, label: str, index: int, records: Iterable[Any]
) -> list[str]:
    task = current_task()
    assert task
    path = folder.attempt_path(index, task.spec.info.serial, suffix)
    path = f"part-{label}".join(path.rsplit("part-", 1))
    write(path, records)
    return [path]
