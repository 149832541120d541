"""A TCP server on loopback that sends what a test gives it."""

import socket
from functools import cached_property


class Feed:
    def __init__(self, port=0):
        self._server = socket.create_server(("127.0.0.1", port))
        self._server.settimeout(60)
        self.address = self._server.getsockname()

    @cached_property
    def connection(self):
        return self._server.accept()[0]

    def send(self, data):
        self.connection.sendall(data)

    def hang_up(self):
        if connection := vars(self).pop("connection", None):
            connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()
        self._server.close()
