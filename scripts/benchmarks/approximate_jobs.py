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

POPULATION = 100_000
VALUES = {
    "uniform": "uniform",
    "skewed": "lognormal",
    "heavy-tailed": "pareto",
    # No column has this tail, so drawing a sample cannot provide for it.
    "heavy-tailed, computed": "pow(uniform, -1 / 1.5)",
}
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


def aggregates(value, clause=""):
    items = ", ".join(one.format(value) for one in AGGREGATES.values())
    return spark.sql(f"SELECT {items} FROM population WHERE id % 5 < 3 {clause}").collect()[0]


def populate():
    draw = np.random.default_rng(next(seeds))
    columns = {
        "id": np.arange(POPULATION),
        "uniform": draw.random(POPULATION),
        "lognormal": draw.lognormal(sigma=1.0, size=POPULATION),
        "pareto": 1 + draw.pareto(1.2, POPULATION),
    }
    spark.createDataFrame(pa.table(columns)).coalesce(1).write.saveAsTable("population")
    truths.update({name: aggregates(value) for name, value in VALUES.items()})
    return list(AGGREGATES)


def trial():
    """For each kind of data, whether each interval holds, or None if the query ran exactly."""
    spark.sql(f"CREATE OR REPLACE SAMPLE drawn ON population FRACTION 0.2 SEED {next(seeds)}")
    outcomes = {}
    for name, value in VALUES.items():
        row = aggregates(value, "ERROR WITHIN 8% AT CONFIDENCE 95%")
        ends = zip(row[1::3], truths[name], row[2::3])
        is_estimated = row[1] < row[2]
        outcomes[name] = (
            [low <= truth <= high for low, truth, high in ends] if is_estimated else None
        )
    return outcomes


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
        "trial": trial,
        "sample": sample_lineitem,
        "exact": average,
        "approximate": partial(average, "ERROR WITHIN 1% AT CONFIDENCE 95%"),
    }
)
spark.stop()
