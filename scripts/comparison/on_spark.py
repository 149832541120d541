"""Runs under real PySpark, to record its answers to probes. `main.py` starts it."""

import json
import logging
import sys
from pathlib import Path

from pyspark.sql import SparkSession

import family
from probes import answers_to

# Thousands of tiny queries: whatever prepares for large ones only costs time.
_SETTINGS = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.log.level": "OFF",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.shuffle.partitions": "1",
}


def session(master="local[1]"):
    return SparkSession.builder.master(master).config(map=_SETTINGS).getOrCreate()


def record(names, pattern, seed, folder):
    logging.disable()
    spark = None
    for name in names:
        own = family.load(name)
        path = Path(folder) / own.path.name if folder else own.path
        known = own.read(path)
        missing = [one for one in own.chosen(pattern, seed) if one.key not in known]
        print(f"{name}: asking Spark {len(missing)} probes", flush=True)
        try:
            for probe in missing:
                spark = spark or session()
                known[probe.key] = answers_to(probe, spark)
        finally:
            keys = (one.key for one in own.chosen(seed=seed))
            own.write({key: known[key] for key in keys if key in known}, path)


if __name__ == "__main__":
    record(*json.loads(sys.argv[1]))
