"""Count the people at each gate in ten-minute windows, as files arrive, in runs on a schedule.

Each run reads only the new files, and adds the windows that can no longer change.
"""

import tempfile
from pathlib import Path

from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F

ARRIVALS = [
    ["10:01,east,2", "10:04,west,1", "10:16,east,3"],
    ["10:12,east,4", "10:31,west,5"],  # The first is out of order, but within the delay.
]


def run(spark, folder):
    scans = spark.readStream.schema("clock string, gate string, people int").csv(folder / "inbox")
    timed = scans.withColumn("at", F.to_timestamp("clock", "HH:mm")).withWatermark(
        "at", "5 minutes"
    )
    totals = timed.groupBy(F.window("at", "10 minutes"), "gate").agg(
        F.sum("people").alias("people")
    )
    rows = totals.select(F.date_format("window.start", "HH:mm").alias("since"), "gate", "people")
    writer = rows.writeStream.option("checkpointLocation", folder / "checkpoint")
    writer.trigger(availableNow=True).start(folder / "totals").awaitTermination()


with (
    SparkSession.builder.appName("gates").getOrCreate() as spark,
    tempfile.TemporaryDirectory() as name,
):
    folder = Path(name)
    (folder / "inbox").mkdir()
    for number, lines in enumerate(ARRIVALS):
        (folder / "inbox" / f"{number}.csv").write_text("\n".join(lines))
        run(spark, folder)
    for row in spark.read.parquet(folder / "totals").sort("since", "gate").collect():
        print(*row)
