"""A job for each feature, for whatever `import pyspark` gives: width_jobs.py MASTER FOLDER.

A job's argument is made before the clock starts. If it returns a function, that is called after
the clock has stopped, and gives the answer.
"""

import csv
import gc
import re
import sys
import warnings
from collections import Counter, namedtuple
from dataclasses import dataclass
from functools import partial
from operator import add

import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from serving import serve

warnings.simplefilter("ignore", FutureWarning)
master, folder, *sizes = sys.argv[1:]
settings = {
    "spark.log.level": "ERROR",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.memory": "10g",
    "spark.driver.maxResultSize": 0,
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.shuffle.partitions": 4,
}
spark = SparkSession.builder.master(master).config(map=settings).getOrCreate()
sc = spark.sparkContext
OUTPUT = f"{folder}/output"
JOBS = {}


def events(data):
    for name in ("events", "accounts", "products"):
        spark.read.parquet(f"{data}/{name}").createOrReplaceTempView(name)
    return spark.table("events")


def cached_events(data):
    cached = events(data).select("id", "account", "kind", "cents", "score").cache()
    cached.count()
    return cached


def local_frame(data):
    return pq.read_table(f"{data}/events", columns=["kind", "cents"]).to_pandas()


def local_rows(data):
    return list(local_frame(data).itertuples(index=False, name=None))


def sales(data):
    return sc.textFile(f"{data}/sales")


def requests(data):
    return sc.textFile(f"{data}/requests")


def sales_and_regions(data):
    accounts = pq.read_table(f"{data}/accounts")[::10].to_pydict()
    return sales(data), dict(zip(accounts["account"], accounts["region"]))


def job(label, given=events):
    def register(function):
        JOBS[function.__name__] = label, given, function
        return function

    return register


def ordered(frame):
    return sorted(map(list, frame.collect()), key=repr)


def totals(frame, *columns):
    return list(frame.agg(F.count("*"), *map(F.sum, columns)).first())


# Between the driver and the cluster.


@job("`collect`")
def collect(events):
    rows = events.select("account", "cents").collect()
    return lambda: [len(rows), rows[:: len(rows) // 50]]


@job("`toLocalIterator`")
def to_local_iterator(events):
    return sum(row.cents for row in events.select("cents").toLocalIterator())


@job("`toPandas`")
def to_pandas(events):
    frame = events.select("id", "account", "kind", "score", "at").toPandas()
    return lambda: [str(frame.dtypes), *map(str, frame.max()), *frame.count().tolist()]


@job("`toArrow`, nested")
def to_arrow(events):
    table = events.select("id", "score", "tags", "place").toArrow()
    return lambda: [table.num_rows, pc.max(pc.list_flatten(table["tags"])).as_py()]


@job("`createDataFrame` of a list", local_rows)
def from_list(rows):
    frame = spark.createDataFrame(rows, "kind string, cents long")
    return ordered(frame.groupBy("kind").sum())


@job("`createDataFrame` of pandas", local_frame)
def from_pandas(frame):
    return ordered(spark.createDataFrame(frame).groupBy("kind").sum())


@job("`df.rdd`")
def frame_to_rdd(events):
    pairs = events.select("kind", "cents").rdd.map(lambda row: (row.kind, row.cents))
    return sorted(pairs.reduceByKey(add).collect())


@job("`toDF`", sales)
def rdd_to_frame(lines):
    rows = lines.map(lambda line: line.split(",")).map(lambda cells: (cells[1], int(cells[3])))
    return totals(rows.toDF(["account", "cents"]), F.length("account"), "cents")


# DataFrames.


@job("`pivot`")
def pivot(events):
    return ordered(events.groupBy("place.floor").pivot("kind").agg(F.sum("cents"), F.max("score")))


@job("`cache`, filling it")
def fill_cache(events):
    cached = events.select("id", "account", "kind", "cents", "score").cache()
    count = cached.count()
    return lambda: cached.unpersist(blocking=True) and count


@job("A query of a cache", cached_events)
def query_cache(cached):
    chosen = cached.where("score > 0.5").groupBy("kind")
    return ordered(chosen.agg(F.sum("cents"), F.max("account")))


@job("Broadcast join, skewed key")
def broadcast_join(events):
    joined = events.join(F.broadcast(spark.table("products")), "product")
    return ordered(joined.groupBy("aisle").sum("cents"))


@job("`distinct`, many keys")
def distinct(events):
    return events.select("account", "kind").distinct().count()


@job("`explode`")
def explode(events):
    return ordered(events.select(F.explode("tags").alias("tag"), "cents").groupBy("tag").sum())


@job("`describe`")
def describe(events):
    rows = events.describe("cents", "score", "m1", "m2").collect()
    return [[name, *(f"{float(figure):.9g}" for figure in figures)] for name, *figures in rows]


@job("`approxQuantile`")
def approx_quantile(events):
    shares, error = [0.25, 0.5, 0.99], 0.01
    found = events.approxQuantile("cents", shares, error)

    def are_within_error():
        count, *ranks = totals(events, *((F.col("cents") <= one).cast("int") for one in found))
        return [
            abs(rank - count * share) <= count * error + 1 for rank, share in zip(ranks, shares)
        ]

    return are_within_error


@job("`sample`")
def sample(events):
    count, _ = totals(events.sample(0.1, seed=7), F.length("account"))
    # Which rows are drawn depends on how an engine splits the file.
    return lambda: abs(count - events.count() / 10) < 5 * count**0.5


@job("`repartition`, long strings")
def repartition(events):
    parts = events.select("id", "note").repartition(8).groupBy(F.spark_partition_id())
    lengths = parts.agg(F.sum(F.octet_length("note"))).collect()
    return len(lengths), sum(length for _, length in lengths)


@job("Sort, and write Parquet")
def sort(events):
    events.select("account", "id", "cents").orderBy("account", "id").write.parquet(OUTPUT)
    return {"written": "parquet", "ordered": True}


@job("Write Parquet, wide rows")
def write_wide(events):
    events.drop("note", "tags", "place").write.parquet(OUTPUT)
    return {"written": "parquet"}


@job("Write partitioned JSON, nested")
def write_nested(events):
    events.select("id", "kind", "tags", "place").write.partitionBy("kind").json(OUTPUT)
    return {"written": "lines"}


# SQL.


def query(name, label, text):
    JOBS[name] = label, events, lambda _: ordered(spark.sql(text))


query(
    "window_running",
    "SQL window: running total, skewed key",
    """SELECT max(total), sum(gap) FROM (
        SELECT sum(cents) OVER history AS total, id - lag(id) OVER history AS gap
        FROM events WINDOW history AS (PARTITION BY product ORDER BY id))""",
)
query(
    "join",
    "SQL join, many text keys",
    "SELECT region, count(*), sum(cents) FROM events JOIN accounts USING (account) GROUP BY 1",
)
query(
    "long_strings",
    "SQL on long strings",
    """SELECT upper(substring_index(note, ' ', 1)), max(length(note)), count_if(note RLIKE 'a.f ')
    FROM events WHERE note NOT LIKE '%abc%' GROUP BY 1""",
)


# RDDs.


def fields(lines):
    return lines.map(lambda line: line.split(","))


@job("RDD `parallelize`", local_rows)
def parallelize(rows):
    return sc.parallelize(rows).map(lambda row: row[1]).sum()


@job("RDD `collect`", sales)
def rdd_collect(lines):
    pairs = fields(lines).map(lambda cells: (int(cells[0]), cells[1])).collect()
    return lambda: [len(pairs), pairs[:: len(pairs) // 20]]


@job("RDD `stats`", sales)
def stats(lines):
    found = fields(lines).map(lambda cells: float(cells[3])).stats()
    return [f"{figure:.9g}" for figure in found.asDict().values()]


@job("RDD `zipWithIndex`", requests)
def zip_with_index(lines):
    return lines.zipWithIndex().filter(lambda pair: pair[1] % 100_000 == 7).collect()


@job("RDD `sample`", requests)
def rdd_sample(lines):
    count = lines.sample(False, 0.1, seed=7).count()
    return lambda: abs(count - lines.count() / 10) < 5 * count**0.5


@job("RDD `repartition`", requests)
def rdd_repartition(lines):
    return lines.repartition(8).map(len).sum()


@job("RDD `saveAsTextFile`", sales)
def save_text(lines):
    fields(lines).map(lambda cells: f"{cells[1]}\t{cells[3]}").saveAsTextFile(OUTPUT)
    return {"written": "lines"}


@job("RDD broadcast variable", sales_and_regions)
def broadcast_variable(given):
    lines, regions = given
    shared = sc.broadcast(regions)
    counts = fields(lines).map(lambda cells: shared.value.get(cells[1], -1)).countByValue()
    shared.destroy()
    return sorted(counts.items())


Request = namedtuple("Request", "address time path status size")
REQUEST = re.compile(r'(\S+) \[(\d+)\] "GET (\S+)" (\d{3}) (\d+)')


def parse_request(line):
    address, time, path, status, size = REQUEST.match(line).groups()
    return Request(address, int(time), path, int(status), int(size))


@job("RDD regex into a namedtuple", requests)
def regex_parser(lines):
    served = lines.map(parse_request).filter(lambda request: request.status == 200)
    sizes = served.map(lambda request: (request.path, request.size)).reduceByKey(add)
    return sizes.top(10, key=lambda pair: pair[::-1])


@dataclass
class Sale:
    account: str
    product: int
    cents: int


def count_large_sales(lines):
    found = (Sale(row[1], int(row[2]), int(row[3])) for row in csv.reader(lines))
    return Counter(sale.product for sale in found if sale.cents > 50_000).items()


@job("RDD `mapPartitions` into a dataclass", sales)
def map_partitions(lines):
    return lines.mapPartitions(count_large_sales).reduceByKey(add).takeOrdered(10)


def prepare(name, rows):
    """Make `name` the job that the command "run" runs."""
    _, given, function = JOBS[name]
    del commands["run"]
    spark.catalog.clearCache()
    commands["run"] = partial(function, given(f"{folder}/{rows}"))
    gc.collect()


commands = {
    "run": None,
    "labels": lambda: {name: label for name, (label, _, _) in JOBS.items()},
    **{f"prepare {name} {rows}": partial(prepare, name, rows) for name in JOBS for rows in sizes},
}
serve(commands, lambda answer: answer() if callable(answer) else answer)
spark.stop()
