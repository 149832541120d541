"""Queries, for any engine: query_jobs.py ENGINE MASTER DATA_FOLDER QUERY_FOLDER.

ENGINE is `spark` for whatever `import pyspark` gives, `sail`, `daft` or `duckdb`.
"""

import functools
import re
import sys
from pathlib import Path

from serving import serve

engine, master, data, queries = sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4])
tables = {path.name.removesuffix(".parquet"): str(path) for path in data.glob("*.parquet")}

if engine == "duckdb":
    import duckdb

    connection = duckdb.connect()
    for name, path in tables.items():
        connection.read_parquet(path).create_view(name)

    def rows_of(statement):
        return "", connection.execute(statement).fetchall()

elif engine == "daft":
    import daft
    import ray

    ray.init(num_cpus=int(master), include_dashboard=False, log_to_driver=False)
    daft.set_runner_ray()
    frames = {name: daft.read_parquet(path) for name, path in tables.items()}

    def rows_of(statement):
        return "", [row.values() for row in daft.sql(statement, **frames).to_pylist()]

else:
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as F

    builder = SparkSession.builder
    if engine == "sail":
        from pysail.spark import SparkConnectServer

        server = SparkConnectServer("127.0.0.1", 0)
        server.start()
        builder = builder.remote("sc://{}:{}".format(*server.listening_address))
    else:
        quiet = {"spark.log.level": "ERROR", "spark.ui.showConsoleProgress": "false"}
        builder = builder.master(master).config(map=quiet | {"spark.driver.memory": "8g"})
    spark = builder.getOrCreate()
    for name, path in tables.items():
        spark.read.parquet(path).createOrReplaceTempView(name)

    def rows_of(statement):
        frame = spark.sql(statement)
        return frame.schema.simpleString(), frame.collect()


def query(number):
    text = (queries / f"q{number}.sql").read_text().replace("create view", "create temp view")
    schemas, rows = [], []
    for statement in filter(str.strip, re.sub("(?m)^--.*", "", text).split(";")):
        try:
            schema, own = rows_of(statement)
        except Exception:
            if engine == "spark":
                raise
            return None, []  # A peer is compared on the queries that it runs.
        if "drop view" not in statement and "create temp view" not in statement:
            schemas.append(schema)
            rows += own
    return " ".join(schemas), rows


def as_text(result):
    """Doubles are cut to twelve digits, since each engine adds them in an order of its own."""
    schema, rows = result
    return schema, [repr([f"{v:.12g}" if isinstance(v, float) else v for v in row]) for row in rows]


def three_rows():
    frame = spark.createDataFrame([("a", 1), ("b", 2), ("a", 3)], ["key", "value"])
    return "", sorted(frame.groupBy("key").sum().collect())


def chained_columns():
    frame = spark.range(1000).withColumn("c0", F.col("id"))
    for number in range(500):
        frame = frame.withColumn(f"c{number + 1}", F.col(f"c{number}") + 1)
    return "", frame.collect()[-1:]


def wide_select():
    columns = [(F.col("id") + number).alias(f"c{number}") for number in range(2000)]
    return "", spark.range(100).select(columns).collect()[-1:]


serve({f"q{n}": functools.partial(query, n) for n in range(1, 100)} | globals(), as_text)
