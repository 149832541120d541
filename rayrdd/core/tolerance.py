"""`spark.files.ignoreMissingFiles` and `spark.files.ignoreCorruptFiles`, which are for RDDs."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from rayrdd.core.recipes import Files
from rayrdd.engine.settings import boolean, setting
from rayrdd_storage import damage
from rayrdd_storage.batches import Batch
from rayrdd_storage.errors import DamageError, FormatError
from rayrdd_storage.splits import Split

_log = logging.getLogger(__name__)


def tolerant(files: Files, conf: Mapping[str, str]) -> Files:
    missing = setting(conf, "spark.files.ignoreMissingFiles", boolean, False)
    corrupt = setting(conf, "spark.files.ignoreCorruptFiles", boolean, False)
    if not (missing or corrupt):
        return files
    return Files(files.plan, partial(_read, files.read, missing, corrupt))


def _read(
    read: Callable[[Any], Iterable[Batch]], missing: bool, corrupt: bool, share: Any
) -> Iterator[Batch]:
    """`share` is a split, or a list of whole files."""
    is_split = isinstance(share, Split)
    for file in [share.file] if is_split else share:
        try:
            yield from read(share if is_split else [file])
        except FileNotFoundError:
            if not missing:
                raise
            _log.warning("Passing over the missing file %s", file.path)
        except FormatError as error:
            # Text in another encoding is not damage, and to pass over it would lose good rows.
            if not (corrupt and (isinstance(error, DamageError) or damage.find("text", file.path))):
                raise
            _log.warning("Passing over the rest of a corrupt file: %s", error)
