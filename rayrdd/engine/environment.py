"""Making a worker look like the driver: its paths, variables, added files and modules."""

import contextlib
import importlib
import logging
import os
import sys
import tempfile
from dataclasses import dataclass, field

from rayrdd.aliasing import replace_pyspark
from rayrdd.engine.shipping import Parcel, user_packages
from rayrdd.engine.variables import variables_set
from rayrdd_storage import access

_entered: "Environment | None" = None
_first_sys_path = list(sys.path)
_undo_variables = contextlib.ExitStack()


@dataclass(frozen=True)
class Environment:
    application: str
    #: The folder for scratch files on every node; None means each node's temporary folder.
    local_dir: str | None
    variables: tuple[tuple[str, str], ...]
    #: The only node that sees the driver's disk; None means that all of them do.
    driver_node: str | None
    cwd: str
    sys_path: tuple[str, ...]
    replaces_pyspark: bool
    parcels: tuple[Parcel, ...]
    #: What remote file systems need, secrets included.
    file_systems: access.Settings = field(default=(), repr=False)
    log_level: int = logging.WARNING

    def application_folder(self) -> str:
        return os.path.join(self.local_dir or tempfile.gettempdir(), f"rayrdd-{self.application}")

    def scratch_folder(self, node: str) -> str:
        return os.path.join(self.application_folder(), node[:16])

    def files_folder(self, node: str) -> str:
        """Where `SparkFiles` finds the files that were added."""
        return os.path.join(self.scratch_folder(node), "files")

    def make_folders(self, node: str) -> None:
        os.makedirs(self.application_folder(), mode=0o700, exist_ok=True)
        os.makedirs(self.files_folder(node), exist_ok=True)

    def enter(self, node: str) -> None:
        """Set this worker up. Workers outlive applications, so undo what an earlier one did."""
        global _entered
        with contextlib.suppress(OSError):  # Another machine need not have this folder.
            os.chdir(self.cwd)
        if self == _entered:
            return
        if _entered and _entered.application != self.application:
            _forget_user_modules()
        _undo_variables.close()
        _undo_variables.enter_context(variables_set(dict(self.variables)))
        access.adopt(self.file_systems)
        logging.getLogger("rayrdd").setLevel(self.log_level)
        if self.replaces_pyspark:
            replace_pyspark()
        self.make_folders(node)
        sees_driver = self.driver_node in (None, node)
        added = [
            entry
            for parcel in reversed(self.parcels)
            if not (sees_driver and parcel.copies_driver_path)
            for entry in parcel.unpack(self.files_folder(node))
        ]
        inherited = self.sys_path if sees_driver else ()
        sys.path[:] = dict.fromkeys([*added, self.files_folder(node), *inherited, *_first_sys_path])
        importlib.invalidate_caches()
        _entered = self


def _forget_user_modules() -> None:
    stale = user_packages()
    for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
        del sys.modules[name]
