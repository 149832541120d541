"""Answering one visitor of the job page."""

import json
import re
import socket
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qs

from rayrdd.errors import SparkRuntimeException
from rayrdd.ui import page
from rayrdd.ui.monitor import Monitor
from rayrdd.ui.routes import Refusal, answer

# Any other name is a web site that has pointed itself at this machine. A tunnel changes the port.
_OWN_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)


def serve(connection: socket.socket, monitor: Monitor) -> None:
    _Handler(connection, monitor)


class _Handler(BaseHTTPRequestHandler):
    """It has no method but GET, since nothing here changes anything."""

    timeout = 10
    server_version, sys_version = "rayrdd", ""

    def __init__(self, connection: socket.socket, monitor: Monitor) -> None:
        self._monitor = monitor
        super().__init__(connection, connection.getpeername(), None)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        try:
            self._send(200, *self._content())
        except Refusal as refusal:
            self._send(refusal.status, "text/plain", refusal.reason)
        except SparkRuntimeException as stopped:
            self._send(503, "text/plain", str(stopped))

    def log_message(self, format: str, *args: Any) -> None:
        """Standard error belongs to the job."""

    def _content(self) -> tuple[str, str]:
        if not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            raise Refusal(403, "This page answers only to localhost and 127.0.0.1.")
        path, _, query = self.path.partition("?")
        match [word for word in path.split("/") if word]:
            case []:
                return "text/html", page.live()
            case ["api", "v1", *rest]:
                return "application/json", json.dumps(answer(self._monitor, rest, parse_qs(query)))
        raise Refusal(404, "The job page is at /, and its data under /api/v1/applications.")

    def _send(self, status: int, kind: str, text: str) -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("X-Frame-Options", "SAMEORIGIN")
        self.end_headers()
        self.wfile.write(body)
