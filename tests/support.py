"""Helpers that tests use on the driver and inside tasks."""

import collections
import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
import urllib.request
from pathlib import Path

import psutil

from rayrdd import TaskContext

ROOT = Path(__file__).resolve().parents[1]
RAYRDD = [str(Path(sys.executable).with_name("rayrdd"))]


class Tally:
    """Records, in a file, every time that a step runs on a partition, whatever happens after."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def note(self, label, index):
        with open(self.path, "a") as file:
            file.write(f"{label} {index} {node_pid()} {os.getpid()}\n")

    def through(self, rdd, label):
        def noted(index, records):
            self.note(label, index)
            return records

        return rdd.mapPartitionsWithIndex(noted, preservesPartitioning=True)

    def entries(self, label):
        """(partition, node, worker) for each run, in order."""
        rows = map(str.split, self.path.read_text().splitlines())
        return [tuple(map(int, row[1:])) for row in rows if row[0] == label]

    def runs(self, label):
        return collections.Counter(index for index, _, _ in self.entries(label))

    def total(self, label):
        return len(self.entries(label))

    def on_node(self, label, node):
        return {index for index, ran_on, _ in self.entries(label) if ran_on == node}

    def first_time(self, name):
        """True for exactly one caller, in any process."""
        try:
            (self.path.parent / f"once-{name}").touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def clear(self):
        self.path.write_text("")


def partition():
    return TaskContext.get().partitionId()


def node_pid():
    """The process id of the raylet that this task runs under, which stands for its node."""
    return os.getppid()


def kill_worker():
    os.kill(os.getpid(), signal.SIGKILL)


def kill_node(pid):
    """Kill a raylet and its workers, as a power cut would."""
    raylet = psutil.Process(pid)
    assert raylet.name() == "raylet"
    for process in sorted([raylet, *raylet.children()], key=lambda one: one.pid == os.getpid()):
        with contextlib.suppress(psutil.NoSuchProcess):  # A child may have gone with its raylet.
            process.kill()


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def write_script(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source))
    return path


def run(*command, check=True, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=150, **options
    )
    assert not check or result.returncode == 0, result.stderr
    return result


def cached_partitions(rdd):
    """(partitions, memory, disk) as toDebugString prints them for `rdd` itself."""
    line = [*rdd.toDebugString().decode().splitlines(), ""][1]
    if "CachedPartitions" not in line:
        return 0, "0.0 B", "0.0 B"
    count, memory, disk = (part.split(": ")[1] for part in line.split("; "))
    return int(count), memory, disk


def fetch(sc, path, **options):
    """What the context's job page answers."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(sc.uiWebUrl + path, **options)) as response:
        return response.read().decode()


def api(sc, path):
    return json.loads(fetch(sc, f"/api/v1/applications/{sc.applicationId}/{path}"))
