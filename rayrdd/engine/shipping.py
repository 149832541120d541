"""Sending files and the user's own modules to nodes that do not share the driver's disk."""

import glob
import io
import os
import shutil
import site
import sys
import sysconfig
import tarfile
import tempfile
import uuid
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache

from rayrdd.engine import blocks
from rayrdd.engine.tracebacks import is_own_file
from rayrdd.errors import IllegalArgumentException

MAX_MODULE_BYTES = 256 << 20


class Use(Enum):
    FILE = auto()
    ARCHIVE = auto()
    IMPORTABLE = auto()
    DRIVER_MODULES = auto()


@dataclass(frozen=True)
class Parcel:
    """A file or folder, packed as a tar archive, that appears as `name` on every node."""

    name: str
    use: Use
    contents: list[blocks.Block] = field(compare=False)

    @classmethod
    def of(cls, name: str, use: Use, members: Mapping[str, str]) -> "Parcel":
        """Pack local paths, which `members` gives by their names in the parcel."""
        with tempfile.TemporaryFile() as packed:
            with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
                for member, path in members.items():
                    archive.add(path, member)
            packed.seek(0)
            return cls(name, use, blocks.put(iter(lambda: packed.read(blocks.BLOCK_BYTES), b"")))

    @property
    def copies_driver_path(self) -> bool:
        return self.use is Use.DRIVER_MODULES

    def unpack(self, folder: str) -> list[str]:
        """Put the parcel into `folder` unless it is there, and return its `sys.path` entries."""
        target = os.path.join(folder, self.name)
        if not os.path.exists(target):
            with tempfile.TemporaryDirectory(dir=os.path.dirname(folder)) as staging:
                with tarfile.open(fileobj=io.BytesIO(blocks.get_bytes(self.contents))) as archive:
                    archive.extractall(staging, filter="data")
                unpacked = os.path.join(staging, self.name)
                if self.use is Use.ARCHIVE:
                    unpacked = _extract(unpacked)
                try:
                    os.rename(unpacked, target)
                except OSError:
                    if not os.path.exists(target):  # Or else another worker was first.
                        raise
        return [target] if self.use in (Use.IMPORTABLE, Use.DRIVER_MODULES) else []


class DriverModules:
    """The source of the modules beside the script, and of any others that are not installed."""

    def __init__(self) -> None:
        self._modules_seen = 0
        self._roots: dict[str, str] = {}
        self._parcels: tuple[Parcel, ...] = ()

    def parcels(self) -> tuple[Parcel, ...]:
        if self._modules_seen != len(sys.modules):
            self._modules_seen = len(sys.modules)
            roots = _beside_script() | user_packages()
            if roots != self._roots:
                self._parcels = (_pack_sources(roots),) if roots else ()
                self._roots = roots
        return self._parcels


def user_packages() -> dict[str, str]:
    """The file or folder of each loaded top-level module that is pure Python and not installed."""
    found: dict[str, str] = {}
    compiled = {"__main__", "__mp_main__", "pyspark"}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(file, str) or file.startswith(_installed()) or is_own_file(file):
            continue
        top = name.partition(".")[0]
        if not file.endswith(".py"):
            compiled.add(top)
        elif top in sys.modules:
            folders = list(getattr(sys.modules[top], "__path__", ()))
            found[top] = folders[0] if folders else file
    return {
        name: path
        for name, path in found.items()
        if name not in compiled and not path.startswith(_installed())
    }


def user_sys_path() -> tuple[str, ...]:
    """The entries of `sys.path` that this Python's installation did not put there."""
    entries = (os.path.abspath(entry) for entry in sys.path)
    return tuple(entry for entry in entries if not (entry + os.sep).startswith(_installed()))


@cache
def _installed() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(folder + os.sep for folder in folders)


def _beside_script() -> dict[str, str]:
    """What a task could import late, inside a function, without the driver ever loading it."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    folder = os.path.dirname(os.path.abspath(script)) if script else os.getcwd()
    if (folder + os.sep).startswith(_installed()):
        return {}
    pattern = glob.escape(folder)
    modules = glob.glob(os.path.join(pattern, "*.py"))
    packages = map(os.path.dirname, glob.glob(os.path.join(pattern, "*", "__init__.py")))
    return {
        os.path.basename(path).removesuffix(".py"): path
        for path in sorted([*modules, *packages])
        if not is_own_file(path + os.sep)
    }


def _pack_sources(roots: Mapping[str, str]) -> Parcel:
    name = f".modules-{uuid.uuid4().hex}"
    members = {os.path.join(name, member): path for member, path in _sources(roots)}
    if sum(map(os.path.getsize, members.values())) > MAX_MODULE_BYTES:
        raise IllegalArgumentException(
            f"The Python files beside the script exceed {MAX_MODULE_BYTES >> 20} MB, which is too "
            "much to send to the cluster. Move the script into a folder of its own."
        )
    return Parcel.of(name, Use.DRIVER_MODULES, members)


def _sources(roots: Mapping[str, str]) -> Iterable[tuple[str, str]]:
    for name, root in roots.items():
        if os.path.isfile(root):
            yield f"{name}.py", root
        for file in glob.glob(os.path.join("**", "*.py"), root_dir=root, recursive=True):
            yield os.path.join(name, file), os.path.join(root, file)


def _extract(archive: str) -> str:
    folder = archive + ".extracted"
    os.mkdir(folder)
    if zipfile.is_zipfile(archive):
        shutil.unpack_archive(archive, folder, "zip")
    else:
        shutil.unpack_archive(archive, folder, "tar", filter="data")
    return folder
