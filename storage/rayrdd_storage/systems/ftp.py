"""FTP servers. Each operation has a connection of its own, so threads share nothing."""

import contextlib
import ftplib
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from rayrdd_storage import access
from rayrdd_storage.access import Url
from rayrdd_storage.systems.base import TIMEOUT_SECONDS, Entry, RemoteFileSystem


class FtpFileSystem(RemoteFileSystem):
    def __init__(self, url: Url) -> None:
        self._url = url

    def info(self, path: str) -> Entry | None:
        with self._errors(path), self._connected() as server:
            return self._describe(server, path)

    def children(self, folder: str) -> list[Entry]:
        with self._errors(folder), self._connected() as server:
            names = self._names(server, folder)
            found = {name: self._describe(server, f"{folder}/{name}") for name in names}
            missed = {name for name in names if not (found[name] or name.startswith(("_", ".")))}
            # The server gives one answer for a file that is forbidden and one that has just gone.
            if missed and (missed := missed & self._names(server, folder)):
                raise ftplib.error_perm(f"{min(missed)} is listed, but cannot be read")
        return [entry for entry in found.values() if entry]

    def make_folder(self, folder: str) -> None:
        with self._errors(folder), self._connected() as server:
            self._make(server, folder)

    def place(self, source: str, destination: str) -> None:
        with self._errors(destination), self._connected() as server:
            server.rename(self._inner(source), self._inner(destination))

    def remove_file(self, path: str) -> None:
        with self._errors(path), self._connected() as server:
            server.delete(self._inner(path))

    def remove_folder(self, folder: str) -> None:
        entries = [Entry(folder, True), *self.descendants(folder, bool)]
        with self._errors(folder), self._connected() as server:
            for entry in reversed(entries):
                (server.rmd if entry.is_folder else server.delete)(self._inner(entry.path))

    @contextlib.contextmanager
    def _stream_from(self, path: str, offset: int) -> Iterator[Any]:
        with (
            self._connected() as server,
            server.transfercmd(f"RETR {self._inner(path)}", offset or None) as channel,
            channel.makefile("rb") as stream,
        ):
            yield stream

    @contextlib.contextmanager
    def _stream_to(self, path: str) -> Iterator[Any]:
        with self._connected() as server:
            with (
                server.transfercmd(f"STOR {self._inner(path)}") as channel,
                channel.makefile("wb") as stream,
            ):
                yield stream
            server.voidresp()

    @contextlib.contextmanager
    def _errors(self, path: str) -> Iterator[None]:
        try:
            yield
        except ftplib.error_perm as error:
            raise PermissionError(f"{path}: {error}") from None
        except ftplib.all_errors as error:
            raise ConnectionError(f"{path}: {error!r}") from None

    @contextlib.contextmanager
    def _connected(self) -> Iterator[ftplib.FTP]:
        host, settings = self._url.host, access.under("fs.ftp.")
        user, password = self._url.login
        with contextlib.closing(ftplib.FTP(timeout=TIMEOUT_SECONDS)) as server:
            server.connect(host.strip("[]"), self._url.port or int(settings.get("host.port", 21)))
            server.login(
                user or settings.get(f"user.{host}", ""),
                password or settings.get(f"password.{host}", ""),
            )
            server.voidcmd("TYPE I")
            yield server

    def _names(self, server: ftplib.FTP, folder: str) -> set[str]:
        if not self._enter(server, folder):
            return set()
        # Many servers lack MLSD, and LIST has no fixed form.
        names = set(map(os.path.basename, server.nlst())) - {".", ".."}
        server.voidcmd("TYPE I")
        return names

    def _describe(self, server: ftplib.FTP, path: str) -> Entry | None:
        if self._enter(server, path):
            return Entry(path, True)
        try:
            size = server.size(self._inner(path)) or 0
        except ftplib.error_perm:
            return None
        try:
            stamp = server.voidcmd(f"MDTM {self._inner(path)}")[4:18]
        except ftplib.error_perm:
            return Entry(path, False, size)
        modified = datetime.strptime(stamp, "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        return Entry(path, False, size, modified.timestamp())

    def _enter(self, server: ftplib.FTP, folder: str) -> bool:
        try:
            server.cwd(self._inner(folder))
        except ftplib.error_perm:
            return False
        return True

    def _make(self, server: ftplib.FTP, folder: str) -> None:
        if folder == self._url.origin or self._enter(server, folder):
            return
        self._make(server, os.path.dirname(folder))
        try:
            server.mkd(self._inner(folder))
        except ftplib.error_perm:
            if not self._enter(server, folder):  # Else another writer was first.
                raise

    def _inner(self, path: str) -> str:
        return path.removeprefix(self._url.origin) or "/"
