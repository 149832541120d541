"""Runs on a local cluster whose workers and nodes are killed at random."""

import contextlib
import random
import tempfile
import threading
import time
from pathlib import Path

import psutil

import workload
from rayrdd import SparkConf, SparkContext
from support import is_gone, kill_node

MASTER = "local-cluster[3,1,1024]"
WORKERS = ("ray::IDLE", "ray::run_tasks")


def run(seed):
    conf = SparkConf().set("spark.log.level", "ERROR").set("spark.locality.wait", "100ms")
    done, killed = threading.Event(), []
    with SparkContext(MASTER, conf=conf) as sc, tempfile.TemporaryDirectory() as folder:
        sc.range(3, numSlices=3).count()
        killer = threading.Thread(target=_kill_at_random, args=(random.Random(-seed), done, killed))
        started = time.monotonic()
        killer.start()
        try:
            workload.check(sc, seed, Path(folder))
        except Exception as error:
            error.add_note(f"seed {seed}; killed {', '.join(killed)}")
            raise
        finally:
            done.set()
            killer.join()
    seconds = time.monotonic() - started
    print(f"seed {seed}: exact in {seconds:.1f} s; killed {', '.join(killed)}", flush=True)


def _kill_at_random(chance, done, killed):
    """Up to three kills, of which two may be whole nodes."""
    for turn in range(3):
        if done.wait(chance.uniform(0.05, 1.0 if turn == 0 else 2.0)):
            return
        with contextlib.suppress(psutil.Error):
            node = chance.choice(worker_nodes())
            workers = [one for one in node.children() if one.name().startswith(WORKERS)]
            if workers and (killed.count("node") == 2 or chance.random() < 0.5):
                chance.choice(workers).kill()
                killed.append("worker")
            elif killed.count("node") < 2:
                kill_node(node.pid)
                killed.append("node")


def worker_nodes():
    """This process's own raylets, apart from the head's, which the driver cannot do without."""
    children = [child for child in psutil.Process().children() if not is_gone(child.pid)]
    return [one for one in children if one.name() == "raylet" and "--head" not in one.cmdline()]
