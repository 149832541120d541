"""The page's socket, which is all of the server that exists before its first visitor."""

import contextlib
import selectors
import socket
import threading
from collections.abc import Callable, Sequence

HOST = "127.0.0.1"
_MAX_VISITORS = 16


class Listener:
    """Calls `serve` with each connection, on a thread of its own."""

    def __init__(self, ports: Sequence[int], serve: Callable[[socket.socket], None]) -> None:
        self._serve = serve
        self._socket = _bound(ports)
        self._socket.setblocking(False)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}"
        self._bell, self._button = socket.socketpair()
        self._seats = threading.Semaphore(_MAX_VISITORS)
        self._thread = threading.Thread(target=self._accept, name="rayrdd-page", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._button.send(b"!")
        self._thread.join()
        for one in (self._socket, self._bell, self._button):
            one.close()

    def _accept(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            selector.register(self._bell, selectors.EVENT_READ)
            while all(key.fileobj is self._socket for key, _ in selector.select()):
                with contextlib.suppress(OSError):  # The visitor has left already.
                    connection, _ = self._socket.accept()
                    if self._seats.acquire(blocking=False):
                        threading.Thread(target=self._host, args=[connection], daemon=True).start()
                    else:
                        connection.close()

    def _host(self, connection: socket.socket) -> None:
        try:
            with connection, contextlib.suppress(OSError):
                self._serve(connection)
        finally:
            self._seats.release()


def _bound(ports: Sequence[int]) -> socket.socket:
    for port in ports[:-1]:
        with contextlib.suppress(OSError):
            return socket.create_server((HOST, port))
    return socket.create_server((HOST, ports[-1]))
