"""Writing a folder of part files so that it appears whole or not at all."""

import enum
import errno
import os
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from rayrdd_storage.paths import as_uri

_SUCCESS = "_SUCCESS"


class StagedFile(NamedTuple):
    #: From `attempt_path`.
    path: str
    #: Where it belongs under the target, or "" for the top.
    folder: str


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

    `commit` keeps one attempt for each part, and gives them `target`'s name in one rename.
    """

    target: str
    staging: str

    @classmethod
    def beside(cls, target: str) -> Self:
        _refuse_existing(target)
        return cls(target, _make_staging(target))

    def attempt_path(self, part: int, attempt: int, suffix: str) -> str:
        """Where a task writes. It creates no folder, so a job that has ended leaves nothing."""
        if not os.path.isdir(self.staging):
            raise FileNotFoundError(
                f"This node cannot see the driver's {os.path.dirname(self.target)}. "
                "On a cluster, write to a file system that every node shares"
            )
        return os.path.join(self.staging, f"{attempt}-part-{part:05d}{suffix}")

    def commit(self, attempt_paths: Sequence[str]) -> list[str]:
        """Publish these attempts as the folder's parts, and return their final paths."""
        whole, names = self._assemble([StagedFile(path, "") for path in attempt_paths])
        self._claim_target(whole)
        return [os.path.join(self.target, name) for name in names]

    def _assemble(self, files: Sequence[StagedFile]) -> tuple[str, list[str]]:
        """The finished folder, still hidden, and the paths of `files` within it."""
        whole = os.path.join(self.staging, "whole")
        os.mkdir(whole)
        names = []
        for path, folder in files:
            names.append(os.path.join(folder, os.path.basename(path).partition("-")[2]))
            _move(path, os.path.join(whole, names[-1]))
        with open(os.path.join(whole, _SUCCESS), "wb"):
            pass
        return whole, names

    def _claim_target(self, whole: str) -> None:
        _refuse_existing(self.target)
        try:
            os.rename(whole, self.target)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                _refuse_existing(self.target)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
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
        # A link keeps pointing at the data, and the renames stay within one file system.
        target = os.path.realpath(target)
        if existing is not Existing.REPLACE and os.path.isfile(target):
            _refuse_existing(target)
        return cls(target, _make_staging(target), existing)

    def publish(self, files: Sequence[StagedFile]) -> None:
        """Make these attempts part of the target. If that fails, the target is as it was."""
        whole, names = self._assemble(files)
        if self.existing is Existing.REFUSE or not os.path.lexists(self.target):
            try:
                self._claim_target(whole)
                return
            except FileExistsError:
                if self.existing is Existing.REFUSE:
                    raise
        if self.existing is Existing.REPLACE:
            self._move_in([(whole, self.target)])
            return
        if self.existing is Existing.REPLACE_PARTITIONS:
            names = sorted({file.folder for file in files})
        if not os.path.exists(os.path.join(self.target, _SUCCESS)):
            names.append(_SUCCESS)
        self._move_in([(os.path.join(whole, one), os.path.join(self.target, one)) for one in names])

    def _move_in(self, moves: Sequence[tuple[str, str]]) -> None:
        """Make all these moves or none. What they displace is deleted only after the last."""
        # Outside the staging folder, whose removal must never take the only copy with it.
        displaced = self.staging + "-replaced"
        begun = []
        try:
            for index, (new, place) in enumerate(moves):
                aside = [(place, os.path.join(displaced, str(index)))] * os.path.lexists(place)
                for move in [*aside, (new, place)]:
                    begun.append(move)
                    _move(*move)
        except BaseException:
            for source, destination in reversed(begun):
                if not os.path.lexists(source):
                    os.rename(destination, source)
            shutil.rmtree(displaced, ignore_errors=True)
            raise
        shutil.rmtree(displaced, ignore_errors=True)


def _make_staging(target: str) -> str:
    staging = os.path.join(os.path.dirname(target), f".rayrdd-staging-{uuid.uuid4().hex}")
    os.makedirs(staging)
    return staging


def _move(source: str, destination: str) -> None:
    os.makedirs(os.path.dirname(destination), exist_ok=True)
    os.rename(source, destination)


def _refuse_existing(target: str) -> None:
    if os.path.lexists(target):
        raise FileExistsError(f"Output directory {as_uri(target)} already exists")
