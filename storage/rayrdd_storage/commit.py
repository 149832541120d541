"""Writing a folder of part files so that it appears whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rayrdd_storage.paths import as_uri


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
        staging = os.path.join(os.path.dirname(target), f".rayrdd-staging-{uuid.uuid4().hex}")
        os.makedirs(staging)
        return cls(target, staging)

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
        whole = os.path.join(self.staging, "whole")
        os.mkdir(whole)
        names = [os.path.basename(path).partition("-")[2] for path in attempt_paths]
        for path, name in zip(attempt_paths, names):
            os.rename(path, os.path.join(whole, name))
        with open(os.path.join(whole, "_SUCCESS"), "wb"):
            pass
        _refuse_existing(self.target)
        try:
            os.rename(whole, self.target)
        except OSError as error:
            if error.errno in (errno.EEXIST, errno.ENOTEMPTY):
                _refuse_existing(self.target)
            raise
        return [os.path.join(self.target, name) for name in names]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # Moved first: a straggler that opens its file now finds no folder to leave it in.
        discarded = self.staging + "-discarded"
        os.rename(self.staging, discarded)
        shutil.rmtree(discarded, ignore_errors=True)


def _refuse_existing(target: str) -> None:
    if os.path.lexists(target):
        raise FileExistsError(f"Output directory {as_uri(target)} already exists")
