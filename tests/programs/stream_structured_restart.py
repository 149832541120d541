"""A scheduled job: new files, a watermark, event-time windows, and restarts from a checkpoint."""

import json
import os
import random
import tempfile

from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = (
    SparkSession.builder.appName("incremental")
    .config("spark.sql.session.timeZone", "UTC")
    .getOrCreate()
)
tmp = tempfile.TemporaryDirectory()
inbox, table = tmp.name + "/inbox", tmp.name + "/table"
os.mkdir(inbox)
rng = random.Random(19)


def land(number, events):
    path = f"{inbox}/{number}.json"
    with open(path, "w") as f:
        for clock, gate in events:
            f.write(
                json.dumps(
                    {"ts": f"2024-05-01T{clock}:00Z", "gate": gate, "people": rng.randint(1, 9)}
                )
                + "\n"
            )
    os.utime(path, (1_700_000_000 + number,) * 2)


def windows():
    source = (
        spark.readStream.schema("ts timestamp, gate string, people int")
        .option("maxFilesPerTrigger", 1)
        .json(inbox)
    )
    return (
        source.withWatermark("ts", "10 minutes")
        .groupBy(F.window("ts", "10 minutes"), "gate")
        .agg(F.count("*").alias("scans"), F.sum("people").alias("people"))
    )


def run(label):
    query = (
        windows()
        .writeStream.queryName("gates")
        .format("parquet")
        .outputMode("append")
        .option("checkpointLocation", tmp.name + "/checkpoint")
        .trigger(availableNow=True)
        .start(table)
    )
    query.awaitTermination()
    progress = query.recentProgress
    print("==", label, "| active:", query.isActive, "| error:", query.exception())
    print("rows per batch:", [p["numInputRows"] for p in progress if p["numInputRows"]])
    if any(p["numInputRows"] for p in progress):
        print(
            "watermark:",
            progress[-1]["eventTime"]["watermark"],
            "late:",
            sum(op["numRowsDroppedByWatermark"] for p in progress for op in p["stateOperators"]),
        )
    spark.read.parquet(table).orderBy("window", "gate").show(truncate=False)
    return query


print("streaming:", windows().isStreaming)
windows().printSchema()
land(1, [("10:01", "east"), ("10:04", "west"), ("10:10", "east"), ("10:25", "east")])
land(2, [("10:03", "east"), ("10:27", "west")])  # 10:03 is behind the watermark that file 1 set
first = run("first run")
land(
    3, [("10:02", "west"), ("10:12", "east"), ("10:40", "west")]
)  # one row too late, one just in time
second = run("after a restart")
run("nothing new")
print("same query id:", first.id == second.id, "same run id:", first.runId == second.runId)

# A stray file in the output folder is not part of the table: readers follow the sink's own log.
spark.read.parquet(table).limit(1).write.parquet(tmp.name + "/stray")
for name in os.listdir(tmp.name + "/stray"):
    if name.endswith(".parquet"):
        os.rename(f"{tmp.name}/stray/{name}", f"{table}/{name}")
print("rows with a stray file present:", spark.read.parquet(table).count())

updates = []


def upsert(batch, batch_id):
    rows = batch.select(F.date_format("window.start", "HH:mm"), "gate", "scans").collect()
    if rows:
        updates.append((batch_id, sorted(map(tuple, rows))))


(
    windows()
    .writeStream.outputMode("update")
    .foreachBatch(upsert)
    .option("checkpointLocation", tmp.name + "/backfill")
    .trigger(availableNow=True)
    .start()
    .awaitTermination()
)
print("backfill in update mode:", *updates, sep="\n")
try:
    windows().count()
except AnalysisException:
    print("count() on a stream is refused")
spark.stop()
