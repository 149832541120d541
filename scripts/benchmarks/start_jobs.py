"""Whole programs that do one small thing. Both engines run: start_jobs.py JOB MASTER FOLDER."""

import json
import sys

from pyspark.sql import SparkSession

job, master, folder = sys.argv[1:]
quiet = {"spark.log.level": "ERROR", "spark.ui.showConsoleProgress": "false"}


def session():
    return SparkSession.builder.master(master).config(map=quiet).getOrCreate()


def rdd():
    return session().sparkContext.parallelize(range(100)).map(lambda n: n * n).sum()


def frame():
    from pyspark.sql import functions as F

    rows = session().createDataFrame([(n % 3, n) for n in range(100)], ["key", "n"])
    return sorted(rows.groupBy("key").agg(F.sum("n")).collect())


def file():
    spark = session()
    spark.read.csv(f"{folder}/rows.csv", header=True, inferSchema=True).createTempView("rows")
    return spark.sql("SELECT key, sum(n) FROM rows GROUP BY key ORDER BY key").collect()


print(json.dumps(globals()[job]()), flush=True)
SparkSession.active().stop()
