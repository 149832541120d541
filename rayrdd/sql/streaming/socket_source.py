"""Lines from a TCP server. They are logged in the checkpoint before a batch takes them."""

import contextlib
import socket
import threading
import time
from typing import Any

import numpy as np
import pyarrow as pa

from rayrdd.core.context import SparkContext
from rayrdd.errors import AnalysisException, SparkRuntimeException
from rayrdd.sql.io.options import Options
from rayrdd.sql.streaming.connectors import Cursor, Offset, Stream
from rayrdd.sql.tables import LocalTable
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.sources import Source
from rayrdd_storage import durable, filesystems
from rayrdd_storage.text_blocks import lines_of

_CONNECT_SECONDS = 30
_READ_BYTES = 1 << 20
#: With this much waiting, nothing more is read, and TCP then holds the sender back.
_MOST_WAITING_BYTES = 64 << 20
_LAYOUT = arrow_schema([T.StringType(), T.TimestampType()])


class Socket(Stream):
    def __init__(self, context: SparkContext, options: Options) -> None:
        host, port = options.get("host"), options.count("port")
        if not (host and port):
            raise AnalysisException("The socket source needs the options host and port.")
        self.context, self.address = context, (host, port)
        self.schema = T.StructType().add("value", T.StringType())
        if options.flag("includeTimestamp"):
            self.schema.add("timestamp", T.TimestampType())

    @property
    def identity(self) -> str:
        return "a socket"

    @property
    def description(self) -> str:
        return "TextSocket[host: {}, port: {}]".format(*self.address)

    def open(self, folder: str) -> Cursor:
        return _LoggedLines(self, folder)


class _Receiver(threading.Thread):
    def __init__(self, address: tuple[str, int]) -> None:
        super().__init__(name="socket source", daemon=True)
        try:
            self._socket = socket.create_connection(address, _CONNECT_SECONDS)
        except OSError as error:
            raise SparkRuntimeException(f"Cannot connect to {address}: {error}") from None
        self._socket.settimeout(None)
        self._taken = threading.Condition()
        self._waiting: list[Any] = []
        self._size = 0
        self._is_closed = False
        self._error: Exception | None = None

    def run(self) -> None:
        rest = b""
        try:
            while data := self._socket.recv(_READ_BYTES):
                whole, newline, rest = (rest + data).rpartition(b"\n")
                if len(rest) > _MOST_WAITING_BYTES:
                    raise ValueError(f"a line is longer than {_MOST_WAITING_BYTES >> 20} MB")
                self._add(whole + newline)
            self._add(rest)
        except (OSError, ValueError) as error:
            self._error = error

    def take(self) -> list[Any]:
        """The batches that have come. A failure is raised once those before it are taken."""
        error = self._error
        with self._taken:
            batches, self._waiting, self._size = self._waiting, [], 0
            self._taken.notify()
        if error and not batches:
            raise SparkRuntimeException(f"The socket cannot be read: {error}")
        return batches

    def close(self) -> None:
        with self._taken:
            self._is_closed = True
            self._taken.notify()
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self.join()
        self._socket.close()

    def _add(self, text: bytes) -> None:
        if not text:
            return
        text.decode()  # It raises unless this is UTF-8.
        lines = lines_of(text, None)
        times = np.full(len(lines), time.time_ns() // 10**6 * 1000, "datetime64[us]")
        batch = pa.record_batch([lines, times], schema=_LAYOUT)
        with self._taken:
            self._taken.wait_for(lambda: self._size < _MOST_WAITING_BYTES or self._is_closed)
            self._waiting.append(batch)
            self._size += batch.nbytes


class _LoggedLines(Cursor):
    """An offset is the number of a file, an Arrow stream of lines and their times."""

    def __init__(self, stream: Socket, folder: str) -> None:
        self._stream, self._folder = stream, folder
        self._logged = durable.numbered(folder)
        self._receiver = _Receiver(stream.address)
        self._receiver.start()
        self._rows = 0

    def first(self) -> Offset:
        return -1

    def latest(self, start: Offset) -> Offset:
        if start + 1 in self._logged:  # A crash came between its logging and its batch.
            return start + 1
        if not (batches := self._receiver.take()):
            return start
        content = pa.BufferOutputStream()
        with pa.ipc.new_stream(content, _LAYOUT) as writer:
            writer.write_table(pa.Table.from_batches(batches).combine_chunks())
        durable.write(f"{self._folder}/{start + 1}", content.getvalue())
        self._logged.append(start + 1)
        return start + 1

    def read(self, start: Offset, end: Offset) -> Source:
        with filesystems.open_file(f"{self._folder}/{end}") as file:
            table = pa.ipc.open_stream(file).read_all()
        self._rows = table.num_rows
        return LocalTable(self._stream.context, self._stream.schema, table)

    def count(self, start: Offset, end: Offset) -> int:
        return self._rows

    def commit(self, end: Offset) -> None:
        while self._logged and self._logged[0] <= end:
            filesystems.discard(f"{self._folder}/{self._logged.pop(0)}")

    def close(self) -> None:
        self._receiver.close()
