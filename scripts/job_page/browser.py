"""Headless Chromium, driven over its debugging pipe. It can reach nothing but 127.0.0.1."""

import base64
import contextlib
import itertools
import json
import os
import subprocess
import tempfile
import time

_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--hide-scrollbars",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_WAIT_SECONDS = 30


@contextlib.contextmanager
def chromium(program, width=1280, height=600):
    """A `Tab` of a new browser, which ends with the block."""
    # It refuses to start as root with its sandbox.
    flags = _FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # It reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([*command, *flags, f"--user-data-dir={profile}"], **pipes) as process:
            try:
                yield Tab(process, width, height)
            finally:
                process.terminate()


class Tab:
    def __init__(self, process, width, height):
        self._process = process
        self._numbers = itertools.count(1)
        self._unread = b""
        self._session = {}
        #: Uncaught exceptions, and whatever the page's security policy refused.
        self.errors = []
        self.requested = []
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network"):
            self._call(f"{domain}.enable")
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, url):
        self._call("Page.navigate", url=url)

    def evaluate(self, expression):
        answer = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"{_all(selector)}.map(one => one.innerText ?? one.textContent)") or []

    def wait_for(self, text, selector="main"):
        """The text of the first such element that has `text` in it, once one does."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while not (found := [one for one in self.texts(selector) if text in one]):
            if time.monotonic() > deadline:
                raise TimeoutError(f"No {text!r} in {self.texts(selector)}. Errors: {self.errors}")
            time.sleep(0.05)
        return found[0]

    def click(self, text, selector="a"):
        """Follow a link, and wait for the view that it leads to."""
        self.wait_for(text, selector)
        link = f"{_all(selector)}.find(one => one.innerText.includes({json.dumps(text)}))"
        view = self.evaluate(f"(link => (link.click(), link.hash.slice(1)))({link})")
        self.wait_for("", f"main[data-view={json.dumps(view)}]")

    def screenshot(self):
        """The whole page, as a PNG."""
        size = self._call("Page.getLayoutMetrics")["cssContentSize"]
        clip = size | {"scale": 1}
        shot = self._call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(shot["data"])

    def _call(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != number:
            self._note(answer.get("method"), answer.get("params"))
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            if not (more := self._process.stdout.read1(1 << 20)):
                raise EOFError("Chromium has ended.")
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def _note(self, event, details):
        if event == "Runtime.exceptionThrown":
            self.errors.append(details["exceptionDetails"]["exception"]["description"])
        elif event == "Log.entryAdded" and details["entry"]["source"] == "security":
            self.errors.append(details["entry"]["text"])
        elif event == "Network.requestWillBeSent":
            self.requested.append(details["request"]["url"])


def _all(selector):
    return f"[...document.querySelectorAll({json.dumps(selector)})]"
