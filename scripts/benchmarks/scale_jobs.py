"""Jobs of many tasks or blocks, and what they cost the driver: scale_jobs.py MASTER COUNT."""

import resource
import sys
import time

import psutil
from pyspark import SparkContext

from serving import serve

master, count = sys.argv[1], int(sys.argv[2])
sc = SparkContext(master, "bench")
# Large enough for Ray to keep each block in its object store, as it does those of a real shuffle.
_BLOCK_BYTES = 34 << 10


def tasks(count):
    return sc.range(count, numSlices=count).count() == count


def shuffled_tasks(count):
    half = count // 2
    pairs = sc.range(half, numSlices=half).map(lambda n: (n, n))
    return pairs.partitionBy(half).count() == half


def blocks(count):
    reducers = sc.defaultParallelism
    maps = sc.range(max(count // reducers, 1), numSlices=max(count // reducers, 1))
    pairs = maps.flatMap(lambda _: [(key, bytes(_BLOCK_BYTES)) for key in range(reducers)])
    return pairs.partitionBy(reducers).count() == maps.getNumPartitions() * reducers


def measured(job):
    def measure():
        job(100)
        memory, cpu = psutil.Process().memory_info().rss, time.process_time()
        is_right = job(count)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak *= 1 if sys.platform == "darwin" else 1024
        return is_right, time.process_time() - cpu, max(peak - memory, 0)

    return measure


serve({job.__name__: measured(job) for job in (tasks, shuffled_tasks, blocks)})
sc.stop()
