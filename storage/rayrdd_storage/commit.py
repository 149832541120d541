"""Writing a folder of part files so that it appears whole or not at all."""

import contextlib
import enum
import errno
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from rayrdd_storage import filesystems, journal, turns, unfinished, upkeep
from rayrdd_storage.access import Url
from rayrdd_storage.errors import FormatError
from rayrdd_storage.filesystems import is_local, open_file
from rayrdd_storage.folders import has_delta_log
from rayrdd_storage.paths import as_uri
from rayrdd_storage.sink_log import SinkLog
from rayrdd_storage.systems.base import Entry

_SUCCESS = "_SUCCESS"
_STAGING = ".rayrdd-staging-"


class StagedFile(NamedTuple):
    #: From `attempt_path`.
    path: str
    #: Where it belongs under the target, or "" for the top.
    folder: str

    @property
    def name(self) -> str:
        """Its path within the target."""
        return os.path.join(self.folder, os.path.basename(self.path).partition("-")[2])


class Existing(enum.Enum):
    """What becomes of the data that a target already holds."""

    REFUSE = enum.auto()
    KEEP = enum.auto()
    REPLACE = enum.auto()
    #: Only the subfolders that receive new files are replaced.
    REPLACE_PARTITIONS = enum.auto()


@dataclass(frozen=True)
class StagedFolder:
    """A hidden folder beside `target`, where every attempt at a part writes a file of its own.

    `commit` keeps one attempt for each part, and gives them `target`'s name: on a local disk in
    one rename, and elsewhere as `unfinished` describes.
    """

    target: str
    staging: str

    @classmethod
    def beside(cls, target: str) -> Self:
        _refuse_existing(target)
        return cls(target, _make_staging(target))

    def attempt_path(self, part: int, attempt: int, suffix: str) -> str:
        """Where a task writes. It creates no folder, so a job that has ended leaves nothing."""
        if is_local(self.staging) and not os.path.isdir(self.staging):
            raise FileNotFoundError(
                f"This node cannot see the driver's {os.path.dirname(self.target)}. "
                "On a cluster, write to a file system that every node shares"
            )
        return os.path.join(self.staging, f"{attempt}-part-{part:05d}{suffix}")

    def commit(self, attempt_paths: Sequence[str]) -> list[str]:
        """Publish these attempts as the folder's parts, and return their final paths."""
        files = [StagedFile(path, "") for path in attempt_paths]
        if is_local(self.target):
            self._claim_target(self._assemble(files)[0])
        else:
            self._send(files, Existing.REFUSE)
        return [os.path.join(self.target, file.name) for file in files]

    def _send(self, files: Sequence[StagedFile], existing: Existing) -> None:
        """Commit to a remote target."""
        success = os.path.join(self.target, _SUCCESS)
        added = [(file.path, os.path.join(self.target, file.name)) for file in files]
        with turns.exclusive(self.target) as turn:
            retired = [one for one in self._retired(files, existing) if one.path != success]
            unfinished.exchange(self.target, added, retired, turn)
            open_file(success, "wb").close()

    def _retired(self, files: Sequence[StagedFile], existing: Existing) -> list[Entry]:
        """What these files replace in a remote target."""
        system = filesystems.system(self.target)
        if existing is Existing.REFUSE and any(map(_is_content, system.children(self.target))):
            raise _taken(self.target)
        if existing in (Existing.REFUSE, Existing.KEEP):
            return []
        folders = {self.target}
        if existing is Existing.REPLACE_PARTITIONS:
            folders = {os.path.join(self.target, file.folder) for file in files}
        found = (entry for folder in sorted(folders) for entry in system.descendants(folder, bool))
        return [one for one in found if _is_content(one)]

    def _assemble(self, files: Sequence[StagedFile]) -> tuple[str, list[str]]:
        """The finished folder, still hidden, and the paths of `files` within it."""
        whole = os.path.join(self.staging, "whole")
        os.mkdir(whole)
        for file in files:
            _move(file.path, os.path.join(whole, file.name))
        with open(os.path.join(whole, _SUCCESS), "wb"):
            pass
        return whole, [file.name for file in files]

    def _claim_target(self, whole: str) -> None:
        if os.path.lexists(self.target):
            raise _taken(self.target)
        try:
            os.rename(whole, self.target)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                raise _taken(self.target) from None
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not is_local(self.staging):
            # What is left is hidden, and an error here would mask the write's own outcome.
            with contextlib.suppress(OSError):
                filesystems.system(self.staging).remove_folder(self.staging)
            return
        # Moved first: a straggler that opens its file now finds no folder to leave it in.
        discarded = self.staging + "-discarded"
        os.rename(self.staging, discarded)
        shutil.rmtree(discarded, ignore_errors=True)


@dataclass(frozen=True)
class StagedTable(StagedFolder):
    """A staged folder that may have subfolders, and may add to or replace an existing one."""

    existing: Existing = Existing.REFUSE

    @classmethod
    def at(cls, target: str, existing: Existing) -> Self:
        if existing is Existing.REFUSE:
            _refuse_existing(target)
        if is_local(target):
            # A link keeps pointing at the data, and the renames stay within one file system.
            target = os.path.realpath(target)
        entry = filesystems.info(target)
        if (
            entry
            and not entry.is_folder
            and not (existing is Existing.REPLACE and is_local(target))
        ):
            _refuse_existing(target)
        return cls(target, _make_staging(target), existing)

    def publish(self, files: Sequence[StagedFile]) -> None:
        """Make these attempts part of the target. If that fails, the target is as it was."""
        if self.existing is not Existing.REPLACE and has_delta_log(self.target):
            raise FormatError(
                f"{self.target} is a Delta table, whose readers would not see plain files. Write "
                'it with format("delta")'
            )
        if self.existing is not Existing.REPLACE and SinkLog(self.target).exists():
            raise FormatError(
                f"{self.target} is written by a stream, and its readers see only the files in that "
                "stream's log. Write to another folder"
            )
        if not is_local(self.target):
            self._send(files, self.existing)
            return
        whole, names = self._assemble(files)
        if self.existing is Existing.REPLACE_PARTITIONS:
            names = sorted({file.folder for file in files})
        with journal.exclusive(self.target) as announce:
            if self.existing is Existing.REFUSE or not os.path.lexists(self.target):
                self._claim_target(whole)
                return
            moves = list(self._moves(whole, names))
            announce(moves)
            for move in moves:
                _move(*move)
        for _, path in moves:
            if path.startswith(self.staging):
                with contextlib.suppress(OSError):
                    upkeep.remove(path)

    def _moves(self, whole: str, names: list[str]) -> Iterator[journal.Move]:
        arrivals = [(whole, self.target)]
        if self.existing is not Existing.REPLACE:
            if not os.path.exists(os.path.join(self.target, _SUCCESS)):
                names = [*names, _SUCCESS]
            arrivals = [(os.path.join(whole, one), os.path.join(self.target, one)) for one in names]
        for index, (new, place) in enumerate(arrivals):
            if os.path.lexists(place):
                # Outside the staging folder, whose removal must never take the only copy with it.
                yield place, f"{self.staging}-replaced-{index}"
            yield new, place


def is_taken(target: str) -> bool:
    if not is_local(target):
        return filesystems.info(target) is not None
    journal.recover(os.path.realpath(target))
    return os.path.lexists(target)


def _is_content(entry: Entry) -> bool:
    """Whether it is anything but what a running write has put there for its own use."""
    return not (turns.is_claim(entry) or f"/{_STAGING}" in entry.path)


def _make_staging(target: str) -> str:
    is_root = not is_local(target) and not Url.parse(target).path
    folder = target if is_root else os.path.dirname(target)
    staging = os.path.join(folder, f"{_STAGING}{uuid.uuid4().hex}")
    filesystems.system(staging).make_folder(staging)
    return staging


def _move(source: str, destination: str) -> None:
    os.makedirs(os.path.dirname(destination), exist_ok=True)
    os.rename(source, destination)


def _refuse_existing(target: str) -> None:
    if is_taken(target):
        raise _taken(target)


def _taken(target: str) -> FileExistsError:
    return FileExistsError(f"Output directory {as_uri(target)} already exists")
