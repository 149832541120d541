"""A cluster made by `ray start`, with a token, in a network of its own."""

import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from support import wait_until

RAY = str(Path(sys.executable).with_name("ray"))


def local_environment(home):
    # Ray's dashboard asks the cloud's metadata address where it is, unless this file tells it.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
    return os.environ | {
        "HOME": str(home),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(16),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def has_namespaces():
    """Whether this user can make networks and mounts of their own, as root can on Linux."""
    if not all(map(shutil.which, ["ip", "nsenter", "unshare"])):
        return False
    return subprocess.run(["unshare", "--net", "--mount", "true"]).returncode == 0


class RayCluster:
    """A `prefix` is a command that runs another on one of the hosts, such as `self.prefix`."""

    def __init__(self, ip="127.0.0.2"):
        self.folder = tempfile.mkdtemp(prefix="ray-", dir="/tmp")  # Short, for Ray's sockets.
        # `ray start` joins no cluster with this off. The network has no way out in any case.
        self.env = local_environment(self.folder) | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}
        self.ip = ip
        self.address = f"{ip}:6379"
        self._nodes = []
        self.prefix = self.add_host()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        while self._nodes:
            self.remove(self._nodes[-1])
        shutil.rmtree(self.folder, ignore_errors=True)

    def add_host(self):
        """A network namespace with a loopback device alone. Its prefix ends with its process id."""
        holder = subprocess.Popen(
            ["unshare", "--net", "sh", "-c", "ip link set lo up; echo; read _"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        holder.stdout.readline()
        self._nodes.append(holder)
        return ["nsenter", "--net", "--target", str(holder.pid)]

    def add_head(self):
        options = ["--head", "--num-cpus=0", "--include-dashboard=false"]
        return self._start([*options, f"--temp-dir={self.folder}"], self.ip, self.prefix, {})

    def add_node(self, ip=None, prefix=None, variables=None):
        options = [f"--address={self.address}", "--num-cpus=1"]
        return self._start(options, ip or self.ip, prefix or self.prefix, variables)

    def remove(self, node):
        self._nodes.remove(node)
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in psutil.Process(node.pid).children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        node.kill()
        node.communicate()

    def _start(self, options, ip, prefix, variables):
        options = [*options, f"--node-ip-address={ip}"]
        log = Path(self.folder, f"node-{secrets.token_hex(4)}.log")
        sizes = ["--object-store-memory=200000000", "--min-worker-port=0", "--max-worker-port=0"]
        with log.open("w") as output:
            node = subprocess.Popen(
                [*prefix, RAY, "start", "--block", "--disable-usage-stats", *sizes, *options],
                env=self.env | {"PYTHONUNBUFFERED": "1"} | (variables or {}),
                cwd=self.folder,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self._nodes.append(node)
        wait_until(lambda: node.poll() is not None or "--block" in log.read_text(), 90)
        assert node.poll() is None, log.read_text()
        return node
