"""Running one program under either engine, and watching its memory."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

HERE = Path(__file__).resolve().parent
PYSPARK = ["pyspark==4.3.0", "numpy", "pandas", "pyarrow"]
MEGABYTE = 1 << 20


def rayrdd_command(program, *settings):
    options = [part for setting in settings for part in ("--conf", setting)]
    return [sys.executable, "-m", "rayrdd", "submit", *options, str(HERE / program)]


def peer_python(name, requirements, given=None):
    """The Python of a peer's own environment, which is made unless one is `given`."""
    folder = HERE.parents[1] / f".venv-{name}"
    python = str(folder / "bin" / "python")
    marker = folder / "installed"
    if given is None and not (marker.exists() and marker.read_text() == str(requirements)):
        print(f"Installing {' '.join(requirements)} into {folder} ...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *requirements], check=True)
        marker.write_text(str(requirements))
    return given or python


def pyspark_command(program, given=None):
    """PySpark needs Java 17."""
    python = peer_python("pyspark", PYSPARK, given)
    return ["env", f"PYSPARK_PYTHON={python}", python, str(HERE / program)]


class Program:
    """A child that runs one job for each line that it is sent, and answers with a line of JSON."""

    def __init__(self, command, preexec_fn=None):
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"},
            preexec_fn=preexec_fn,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def ask(self, job):
        print(job, file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise SystemExit(f"{job} failed under {' '.join(self.process.args)}")
        return json.loads(answer)

    def ask_watching_memory(self, job, *, whole_tree=True, every=0.05):
        """The answer, and the peak in MB. Sampling takes time, so in a timed run do it seldom."""
        peak = 0
        done = threading.Event()

        def watch():
            nonlocal peak
            while not done.wait(every):
                peak = max(peak, self.memory(whole_tree=whole_tree))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            answer = self.ask(job)
        finally:
            done.set()
            watcher.join()
        return answer, max(peak, self.memory(whole_tree=whole_tree))

    def memory(self, *, whole_tree=True):
        """MB in use, with shared pages counted once where the system can tell."""
        total = 0
        with contextlib.suppress(psutil.Error):
            driver = psutil.Process(self.process.pid)
            for process in [driver, *(driver.children(recursive=True) if whole_tree else ())]:
                with contextlib.suppress(psutil.Error):
                    # The full figures take long enough to slow the process that they are read from.
                    info = process.memory_full_info() if whole_tree else process.memory_info()
                    total += getattr(info, "pss", info.rss)
        return total // MEGABYTE


def print_table(header, rows):
    cells = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for first, *rest in cells:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


@contextlib.contextmanager
def memory_cap(limit):
    """A control group below this process's own. Gives the function that moves a child into it."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    version_1 = "memory" in groups
    parent = f"memory{groups['memory']}" if version_1 else ""
    group = Path(f"/sys/fs/cgroup/{parent}/rayrdd-bench-{os.getpid()}")
    group.mkdir()
    try:
        (group / ("memory.limit_in_bytes" if version_1 else "memory.max")).write_text(str(limit))
        yield lambda: (group / "cgroup.procs").write_text(str(os.getpid()))
        events = (group / ("memory.oom_control" if version_1 else "memory.events")).read_text()
        kills = dict(map(str.split, events.splitlines()))["oom_kill"]
        print(
            f"  capped at {limit // MEGABYTE} MB; the kernel killed {kills} processes", flush=True
        )
    finally:
        with contextlib.suppress(OSError):
            group.rmdir()
