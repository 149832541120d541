"""Approximate queries, and the exact ones beside them: approximate_jobs.py MASTER FOLDER TPC."""

import sys
from functools import partial

import numpy as np
import pyarrow as pa

from rayrdd.sql import SparkSession
from serving import serve

master, folder, tpc, first_seed = sys.argv[1:]
settings = {"spark.sql.warehouse.dir": folder, "spark.ui.showConsoleProgress": "false"}
spark = SparkSession.builder.master(master).config(map=settings).getOrCreate()

POPULATION = 40_000
# Strata are drawn independently, so one sample of this many copies of it serves as many trials.
COPIES = 5
VALUES = {
    "uniform": "uniform",
    "skewed": "lognormal",
    "heavy-tailed": "pareto",
}
# No column has this tail, so drawing a sample cannot provide for it.
COMPUTED = {"heavy-tailed, computed": "pow(uniform, -1 / 1.5)"}
AGGREGATES = {
    "count": "count({})",
    "sum": "sum({})",
    "avg": "avg({})",
    "median": "median({})",
    "90th percentile": "percentile({}, 0.9)",
}
AVERAGE = "SELECT l_returnflag, l_linestatus, avg(l_extendedprice) FROM lineitem GROUP BY 1, 2"
seeds = iter(range(int(first_seed), sys.maxsize))
truths = {}


def aggregates(value, copy=0, clause=""):
    items = ", ".join(one.format(value) for one in AGGREGATES.values())
    rows = f"population WHERE copy = {copy} AND id % 5 < 3"
    return spark.sql(f"SELECT {items} FROM {rows} {clause}").collect()[0]


def populate():
    draw = np.random.default_rng(next(seeds))
    columns = {
        "id": np.arange(POPULATION),
        "uniform": draw.random(POPULATION),
        "lognormal": draw.lognormal(sigma=1.0, size=POPULATION),
        "pareto": 1 + draw.pareto(1.2, POPULATION),
    }
    copies = spark.createDataFrame(pa.table(columns)).crossJoin(spark.range(COPIES).toDF("copy"))
    copies.orderBy("copy", "id").coalesce(1).write.saveAsTable("population")
    truths.update({name: aggregates(value) for name, value in (VALUES | COMPUTED).items()})
    return list(AGGREGATES)


def trials():
    """Queries of one new sample. The computed tail, which mostly runs exactly, gets only one."""
    clauses = f"STRATIFIED BY (copy) FRACTION 0.2 SEED {next(seeds)}"
    spark.sql(f"CREATE OR REPLACE SAMPLE drawn ON population {clauses}")
    return {
        name: [trial(name, value, copy) for copy in range(COPIES if name in VALUES else 1)]
        for name, value in (VALUES | COMPUTED).items()
    }


def trial(name, value, copy):
    """Whether each interval holds, or None if the query ran exactly."""
    row = aggregates(value, copy, "ERROR WITHIN 10% AT CONFIDENCE 95%")
    held = [low <= truth <= high for low, truth, high in zip(row[1::3], truths[name], row[2::3])]
    return held if row[1] < row[2] else None


def sample_lineitem():
    path = f"{tpc}/lineitem.parquet"
    spark.sql("CREATE TABLE lineitem USING parquet LOCATION :path", {"path": path})
    strata = "STRATIFIED BY (l_returnflag, l_linestatus)"
    spark.sql(f"CREATE SAMPLE by_status ON lineitem {strata} SEED {first_seed}")


def average(clause=""):
    rows = spark.sql(f"{AVERAGE} {clause}").collect()
    return {flag + status: list(map(float, figures)) for flag, status, *figures in rows}


serve(
    {
        "populate": populate,
        "trials": trials,
        "sample": sample_lineitem,
        "exact": average,
        "approximate": partial(average, "ERROR WITHIN 1% AT CONFIDENCE 95%"),
    }
)
spark.stop()
