"""Average fares by city from a sample, with error bounds, and a query that no sample can answer."""

import tempfile

from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F

with tempfile.TemporaryDirectory() as folder:
    builder = SparkSession.builder.appName("fares").config("spark.sql.warehouse.dir", folder)
    with builder.getOrCreate() as spark:
        spark.sql(
            """CREATE TABLE trips AS SELECT
                 if(id < 40, 'Moss', if(id % 4 = 0, 'Bergen', 'Oslo')) AS city,
                 round(10 * exp(randn(1)), 2) AS fare
               FROM range(300000)"""
        )
        # Stratified, so that it keeps all 40 trips of Moss.
        spark.sql("CREATE SAMPLE by_city ON trips STRATIFIED BY (city) FRACTION 0.1 SEED 7")
        spark.sql("SHOW SAMPLES").show()

        fares = spark.sql(
            """SELECT city, count(*) AS trips, round(avg(fare), 2) AS fare FROM trips
               GROUP BY city ORDER BY city ERROR WITHIN 5% AT CONFIDENCE 95%"""
        )
        fares.show()
        fares.explain()

        trips = spark.table("trips")
        trips.agg(F.median("fare").alias("fare")).approximate(seconds=2).show()
        trips.agg(F.max("fare")).approximate(error=0.05).explain()
