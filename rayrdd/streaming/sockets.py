"""Lines of text from a TCP server, received by a thread of the driver's."""

import logging
import math
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.engine.settings import setting
from rayrdd.errors import SparkRuntimeException
from rayrdd.streaming.clock import Clock
from rayrdd.streaming.inputs import Input
from rayrdd.streaming.intake import Block, Intake
from rayrdd.streaming.listener import Listeners
from rayrdd.streaming.shelves import Log
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage.batches import Batch, Batched
from rayrdd_storage.splits import MAX_SPLIT_BYTES
from rayrdd_storage.text import Decoding, Lines

_BLOCK_BYTES = 1 << 20
_BLOCK_SECONDS = 0.05
_MAX_LINE_BYTES = 64 << 20
_CONNECT_SECONDS = 5
_RETRY_SECONDS = 2
# Less than this repays neither a task of its own nor the fixed costs of columns.
_LARGE_BYTES = 1 << 19

_log = logging.getLogger(__name__)


class Socket(Input):
    kind = "socket"

    def __init__(self, context: SparkContext, host: str, port: int, decoding: Decoding) -> None:
        super().__init__(context)
        if not decoding.is_stateless:
            raise unsupported(f"the encoding {decoding.encoding} on a socket")
        self.description = f"socket {host}:{port}"
        self._address = (host, port)
        self._decoding = decoding
        conf = dict(context.getConf().getAll())
        self._max_rate = setting(conf, "spark.streaming.receiver.maxRate", float, 0.0)
        self._closing = threading.Event()
        self._failure: Exception | None = None

    def open(self, clock: Clock, log: Log | None, settled: int, listeners: Listeners) -> None:
        self._intake = Intake(clock, log, settled)
        self._tell = partial(listeners.of_receiver, self.description)
        self._thread = threading.Thread(target=self._run, name="rayrdd-receiver", daemon=True)
        self._thread.start()

    def processed(self, tick: int, seconds: float) -> None:
        self._intake.processed(tick, seconds)

    def close(self) -> int:
        self._closing.set()
        self._intake.lift_limit()
        if self._thread is not threading.current_thread():
            self._thread.join()
        return self._intake.last_tick

    def _compute(self, tick: int) -> RDD[Any]:
        if self._failure and tick > self._intake.last_tick:
            raise self._failure
        blocks = self._intake.take(tick)
        self.records = sum(block.lines for block in blocks)
        if not blocks:
            return self.context.emptyRDD()
        size = sum(len(block.data) for block in blocks)
        wanted = max(self.context.defaultParallelism, size // MAX_SPLIT_BYTES)
        slices = max(1, min(wanted, size // _LARGE_BYTES, len(blocks)))
        stored = self.context.parallelize([block.data for block in blocks], slices)
        return stored.mapPartitions(partial(_lines, self._decoding, size >= _LARGE_BYTES))

    def _run(self) -> None:
        try:
            while not self._closing.is_set():
                for data in self._of_one_connection():
                    for part in self._paced(data):
                        self._intake.add(Block.of(part))
                self._closing.wait(_RETRY_SECONDS)
        except Exception as error:
            self._failure = error

    def _of_one_connection(self) -> Iterator[bytes]:
        try:
            with socket.create_connection(self._address, _CONNECT_SECONDS) as connection:
                self._tell("Started")
                yield from self._whole_lines(connection)
        except OSError as error:
            _log.warning("The %s failed, and will be tried again: %s", self.description, error)
            self._tell("Error", str(error))
        else:
            self._tell("Stopped")

    def _whole_lines(self, connection: socket.socket) -> Iterator[bytes]:
        """Runs of lines that each end with LF, whichever of LF, CRLF and CR they came with."""
        held = bytearray()
        is_open = True
        while is_open and not self._closing.is_set():
            try:
                is_open = _receive(connection, held)
            except OSError:
                yield from _cut_lines(held)
                raise
            if not is_open and held and not held.endswith(b"\n"):
                held += b"\n"
            yield from _cut_lines(held)
            if len(held) > _MAX_LINE_BYTES:
                raise SparkRuntimeException(
                    f"The {self.description} sent a line of over {_MAX_LINE_BYTES >> 20} MB."
                )

    def _paced(self, data: bytes) -> Iterator[bytes]:
        if self._max_rate <= 0:
            yield data
            return
        lines, step = data.splitlines(keepends=True), math.ceil(self._max_rate * _BLOCK_SECONDS)
        for start in range(0, len(lines), step):
            yield b"".join(some := lines[start : start + step])
            self._closing.wait(len(some) / self._max_rate)


def _receive(connection: socket.socket, held: bytearray) -> bool:
    """Add a block's worth, or what comes in a block's time. False once the server has closed."""
    full, deadline = len(held) + _BLOCK_BYTES, time.monotonic() + _BLOCK_SECONDS
    while len(held) < full and (left := deadline - time.monotonic()) > 0:
        connection.settimeout(left)
        try:
            data = connection.recv(full - len(held))
        except TimeoutError as error:
            if error.errno:  # The connection's own, and not the end of our wait.
                raise
            break
        if not data:
            return False
        held += data
    return True


def _cut_lines(held: bytearray) -> Iterator[bytes]:
    # A final CR may be half of a CRLF.
    end = held.rfind(b"\n") + 1 or held.rfind(b"\r", 0, -1) + 1
    data = bytes(memoryview(held)[:end])
    del held[:end]
    if data:
        yield data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _lines(decoding: Decoding, as_columns: bool, blocks: Iterable[bytes]) -> Batched[str]:
    def decoded(block: bytes) -> Batch:
        try:
            lines = Lines(block.decode(decoding.encoding, decoding.errors))
        except UnicodeDecodeError as error:
            raise ValueError(
                f"A line from the socket is not valid {decoding.encoding} ({error.reason}). Give "
                "socketTextStream its encoding, or errors='replace' to mark the bad bytes"
            ) from None
        return lines if as_columns else list(lines)

    return Batched(map(decoded, blocks))
