"""A run across hosts in separate network namespaces, one of which is cut off mid-job.

Run as a script, this file is the driver: hosts.py FOLDER COMMAND_THAT_CUTS_A_HOST_OFF...
"""

import random
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import workload
from ray_cluster import RayCluster
from rayrdd import SparkContext
from support import Tally, wait_until

HEAD = "10.77.0.1"


def run():
    with RayCluster(HEAD) as cluster, tempfile.TemporaryDirectory() as folder:
        _ip(cluster.prefix, "link add switch type bridge", f"addr add {HEAD}/24 dev switch")
        _ip(cluster.prefix, "link set switch up")
        cluster.add_head()
        for number in (2, 3, 4):
            host = cluster.add_host()
            wire = f"link add host{number} type veth peer name wire netns {host[-1]}"
            _ip(cluster.prefix, wire, f"link set host{number} master switch up")
            _ip(host, f"addr add 10.77.0.{number}/24 dev wire", "link set wire up")
            cluster.add_node(f"10.77.0.{number}", host)
        # Off the bridge, the host's packets vanish, and nobody is told.
        cut = ["ip", "link", "set", "host3", "nomaster"]
        driver = [*cluster.prefix, sys.executable, __file__, folder, *cut]
        env = cluster.env | {"RAY_ADDRESS": cluster.address}
        subprocess.run(driver, env=env, check=True, timeout=600)


def _ip(host, *commands):
    for command in commands:
        subprocess.run([*host, "ip", *command.split()], check=True)


def drive(folder, cut):
    tally = Tally(folder / "tally")

    def cut_off_mid_job():
        wait_until(lambda: tally.total("reduce") >= 4, 120)
        subprocess.run(cut, check=True)

    with SparkContext() as sc:
        rows = tally.through(sc.range(workload.ROWS, numSlices=12).map(workload.row), "map")
        paced = rows.mapPartitions(lambda records: time.sleep(0.3) or records).cache()
        shuffled = paced.keyBy(lambda _: random.random()).partitionBy(12).values()
        slow = tally.through(shuffled, "reduce").mapPartitions(lambda r: time.sleep(0.5) or r)
        threading.Thread(target=cut_off_mid_job, daemon=True).start()
        started = time.monotonic()
        assert sorted(slow.collect()) == sorted(map(workload.row, range(workload.ROWS)))
        seconds, rebuilt = time.monotonic() - started, tally.total("map") - 12
        assert 0 < rebuilt < 12
        (folder / "after").mkdir()
        workload.check(sc, 0, folder / "after")
    print(f"hosts: exact in {seconds:.0f} s; {rebuilt} of 12 cached partitions were rebuilt")


if __name__ == "__main__":
    drive(Path(sys.argv[1]), sys.argv[2:])
