"""Join a table of sales to its dimensions, with DataFrames and then in SQL."""

import tempfile

from rayrdd.sql import SparkSession, Window
from rayrdd.sql import functions as F

with SparkSession.builder.appName("star schema").getOrCreate() as spark:
    stores = spark.createDataFrame(
        [(0, "Oslo", "north"), (1, "Bergen", "north"), (2, "Lima", "south")],
        "store_id int, city string, region string",
    )
    products = spark.sql(
        "VALUES (0, 'tea', 3.50), (1, 'coffee', 4.25) AS t(product_id, product, price)"
    )
    generated = spark.range(100_000).select(
        (F.col("id") % 3).alias("store_id"),
        (F.col("id") % 7 % 2).alias("product_id"),
        (F.col("id") % 5 + 1).alias("units"),
        (2024 + F.col("id") % 2).alias("year"),
    )

    with tempfile.TemporaryDirectory() as folder:
        generated.write.partitionBy("year").parquet(f"{folder}/sales")
        # The filter means that only one year's folder is read.
        sales = spark.read.parquet(f"{folder}/sales").filter("year = 2025")
        revenue = (
            sales.join(stores, "store_id")
            .join(products, "product_id")
            .groupBy("region", "product")
            .agg(F.sum(F.col("units") * F.col("price")).alias("revenue"))
            .cache()
        )
        place = F.rank().over(Window.partitionBy("region").orderBy(F.desc("revenue")))
        revenue.withColumn("place", place).orderBy("region", "place").show()

        revenue.createOrReplaceTempView("revenue")
        spark.sql(
            """SELECT coalesce(region, 'all') AS region, sum(revenue) AS revenue
               FROM revenue GROUP BY ROLLUP (region) ORDER BY 2"""
        ).show()
