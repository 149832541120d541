"""Progress bars, on a pseudo-terminal and in a real Jupyter kernel."""

import contextlib
import os
import pty
import re
import termios
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from jupyter_client.manager import KernelManager

from support import api, wait_until

ERASE = "\x1b[J"


class Terminal:
    def __init__(self, columns):
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, columns))
        self.stream = open(slave, "w", encoding="utf-8")  # noqa: SIM115
        self._received = bytearray()
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):  # Linux reports the other end's closing so.
            while data := os.read(self._master, 1 << 16):
                self._received += data

    @property
    def text(self):
        return self._received.decode(errors="replace")

    def frame_with(self, *words):
        """The lines of the first drawing that has all the words."""

        def frames():
            drawn = re.findall("\x1b7(.*?)\x1b8", self.text, re.DOTALL)
            return [frame for frame in drawn if all(word in frame for word in words)]

        wait_until(frames)
        return re.sub(r"\x1b\[[?\d]*[A-Za-z]|\r", "", frames()[0]).splitlines()[1:]

    def close(self):
        self.stream.close()
        self._reader.join()
        os.close(self._master)


@contextlib.contextmanager
def terminal(monkeypatch, columns=100):
    monkeypatch.setenv("TERM", "xterm")
    with contextlib.closing(Terminal(columns)) as opened, contextlib.redirect_stderr(opened.stream):
        yield opened


@contextlib.contextmanager
def held_jobs(sc, gate, *descriptions):
    """Jobs of two stages, each with the last of its three map tasks held until the block ends."""

    def step(number):
        wait_until(lambda: number < 2 or gate.exists(), 120)
        if number == 2:
            print("from a task")

    def job(description):
        sc.setJobDescription(description)
        return sc.range(3, numSlices=3).map(step).repartition(5).count()

    with ThreadPoolExecutor() as pool:
        results = pool.map(job, descriptions)
        try:
            yield
        finally:
            gate.touch()
        assert set(results) == {3}


def test_bars_of_two_jobs_make_way_for_prints_and_are_erased(start, monkeypatch, tmp_path):
    sc = start(master="local[3]")
    with terminal(monkeypatch) as screen, held_jobs(sc, tmp_path / "gate", "one", "two\x1b[2J\n"):
        lines = screen.frame_with("one", "two")
    assert len(lines) == 6
    assert re.fullmatch(rf"Job 0: .* \([\d.]+ s\)  {sc.uiWebUrl}/#jobs/0", lines[0])
    assert re.search(r"Stage 1  count at test_progress.py:\d+ +░+ 0/5  waiting", lines[2])
    assert "\x1b[2J" not in screen.text
    assert f"{ERASE}from a task" in screen.text
    assert screen.text.count("from a task") == 2
    assert ERASE in screen.text.rpartition("\x1b8")[2]


def test_bars_fit_a_narrow_terminal(sc, monkeypatch, tmp_path):
    with terminal(monkeypatch, 30) as screen, held_jobs(sc, tmp_path / "gate", "long " * 20):
        lines = screen.frame_with("2/3")
    assert lines[1] == "  Stage 0 █████░░░ 2/3"
    assert max(map(len, lines)) < 30


@pytest.mark.parametrize("is_terminal", [True, False])
def test_no_bars_when_turned_off_or_redirected(start, monkeypatch, tmp_path, capsys, is_terminal):
    sc = start({"spark.ui.showConsoleProgress": not is_terminal})
    place = terminal(monkeypatch) if is_terminal else contextlib.nullcontext()
    with place as screen, held_jobs(sc, tmp_path / "gate", "quiet"):
        wait_until(lambda: any(job["duration"] > 1500 for job in api(sc, "jobs")))
    assert (screen.text if screen else capsys.readouterr().err).strip() == "from a task"


def test_a_job_outlives_its_terminal(sc, monkeypatch, tmp_path, caplog):
    with terminal(monkeypatch) as screen, held_jobs(sc, tmp_path / "gate", "orphan"):
        screen.frame_with("orphan")
        screen.stream.close()
    assert sc.statusTracker().getJobInfo(0).status == "SUCCEEDED"
    assert not caplog.records


def test_a_notebook_has_bars_and_prints_in_the_cell_that_runs_the_job(tmp_path):
    gate, outputs = tmp_path / "gate", []
    kernel = KernelManager(connection_file=str(tmp_path / "kernel.json"), ip="127.0.0.1")
    kernel.start_kernel(cwd=tmp_path, env=os.environ | {"IPYTHONDIR": str(tmp_path)})

    def note(message):
        content = message["content"]
        text = content.get("text") or "".join(content.get("data", {}).values())
        outputs.append((message["msg_type"], text))
        if "<progress" in text:
            gate.touch()

    def cell(code):
        outputs.clear()
        reply = client.execute_interactive(textwrap.dedent(code), output_hook=note, timeout=120)
        assert reply["content"]["status"] == "ok", reply
        return [output for output in outputs if output[0] not in ("status", "execute_input")]

    client = kernel.client()
    try:
        client.start_channels()
        client.wait_for_ready(120)
        shown = cell("import rayrdd; sc = rayrdd.SparkContext('local[1]', '<i>'); sc")[-1][1]
        assert re.search('<a href="http://127.0.0.1:.*&lt;i&gt;', shown)
        first, *rest = cell(
            """
            import os, time

            def held(_):
                while not os.path.exists("gate"):
                    time.sleep(0.05)
                print("from a task")

            sc.setJobDescription("<b>")
            sc.range(1).foreach(held)
            """
        )
    finally:
        client.stop_channels()
        kernel.shutdown_kernel()
    assert first[0] == "display_data"
    assert re.search('Job 0: &lt;b&gt;.*<progress value="0" max="1">', first[1])
    assert ("stream", "from a task\n") in rest
    assert [text for kind, text in rest if kind == "update_display_data"][-1] == ""
