"""Tables as folders of files, whose `column=value` subfolders hold columns of their own."""

import functools
import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from rayrdd_storage import filesystems
from rayrdd_storage.errors import FormatError
from rayrdd_storage.paths import File, matches, resolve
from rayrdd_storage.systems.base import Entry
from rayrdd_storage.unfinished import CommittedView

NULL_FOLDER = "__HIVE_DEFAULT_PARTITION__"
DELTA_LOG = "_delta_log"
_ESCAPED = re.compile(r"""[\x00-\x1f\x7f"#%'*/:=?\\{\[\]^]""")

Labels = tuple[tuple[str, str | None], ...]


class TableFile(NamedTuple):
    file: File
    #: The column and the value of each partition folder above the file, outermost first.
    labels: Labels


def folder_name(column: str, value: str | None) -> str:
    return f"{_escape(column)}={NULL_FOLDER if value is None else _escape(value)}"


def partition_labels(name: str) -> Sequence[str | None]:
    """The text of each value in a partition's name, such as `year=2024/month=5`."""
    return [_value(step.partition("=")[2]) for step in name.split("/") if step]


def has_delta_log(folder: str) -> bool:
    return filesystems.info(os.path.join(folder, DELTA_LOG)) is not None


def list_table(
    paths: Sequence[str],
    base_path: str | None,
    recursive: bool,
    wanted: Callable[[Entry], bool] = bool,
) -> list[TableFile]:
    """The `wanted` data files that these files, folders and globs mean, in a fixed order.

    Partition folders count from `base_path`, or else from each path. With `recursive`, every
    subfolder is read and none is a partition.
    """
    base = resolve(base_path) if base_path else None
    view, here = CommittedView(), os.getcwd()
    labels = functools.cache(_labels)
    found = []
    for root in (match for path in paths for match in matches(path, here, view)):
        if base and not f"{root.path}/".startswith(os.path.join(base, "")):
            raise FormatError(f"{root.path} does not lie under the basePath {base}")
        if root.is_folder and has_delta_log(root.path):
            raise FormatError(
                f"{root.path} is a Delta table, whose files hold the rows of old versions too. "
                'Read it with format("delta"), or choose the files with a glob'
            )
        top = root.path if root.is_folder else os.path.dirname(root.path)
        for entry in view.contents(top, is_visible, deep=True) if root.is_folder else [root]:
            if not entry.is_folder and wanted(entry):
                above = () if recursive else labels(os.path.dirname(entry.path), top, base or top)
                found.append(TableFile(File(entry.path, entry.size), above))
    view.check_found(found)
    _refuse_mixed_columns(found)
    return found


def _escape(text: str) -> str:
    return _ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", text)


def is_visible(name: str) -> bool:
    hidden = name.startswith(".") or (name.startswith("_") and "=" not in name)
    return not hidden and not name.endswith("._COPYING_")


def _steps(folder: str, top: str) -> list[str]:
    return [step for step in folder.removeprefix(top).split(os.sep) if step]


def _labels(folder: str, top: str, base: str) -> Labels:
    _refuse_plain_subfolder(folder, top)
    pairs = (step.split("=", 1) for step in _steps(folder, base) if "=" in step)
    return tuple((unquote(name), _value(value)) for name, value in pairs)


def _value(text: str) -> str | None:
    return None if text == NULL_FOLDER else unquote(text)


def _refuse_plain_subfolder(folder: str, top: str) -> None:
    # Spark passes over such files in silence.
    if any("=" not in step for step in _steps(folder, top)):
        raise IsADirectoryError(
            f"{top} has files in {folder}, which is not a partition folder. Set the option "
            "recursiveFileLookup to read them too, or choose the files with a glob"
        )


def _refuse_mixed_columns(files: Sequence[TableFile]) -> None:
    examples = {tuple(name.lower() for name, _ in one.labels): one.file.path for one in files}
    if len(examples) > 1:
        first, second, *_ = examples.values()
        raise FormatError(
            f"{first} and {second} lie under different partition columns. Read them separately, "
            "or set the option recursiveFileLookup to ignore the folders' names"
        )
