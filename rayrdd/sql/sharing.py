"""DataFrames in the cache that applications share: an RDD of batches, after one of its schema."""

import json
from typing import Any

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.errors import PySparkValueError
from rayrdd.sql.tables import RddSource
from rayrdd_dataframe import types as T

_SCHEMA = "rayrdd DataFrame, version 1"


def with_schema(batches: RDD[Any], schema: T.StructType) -> RDD[Any]:
    return batches.context.parallelize([{_SCHEMA: schema.json()}], 1).union(batches)


def open_shared(context: SparkContext, name: str) -> RddSource:
    records = context.sharedRDD(name)
    match records.take(1):
        case [dict(header)] if _SCHEMA in header:
            schema = T.StructType.fromJson(json.loads(header[_SCHEMA]))
            return RddSource(schema, lambda: records.filter(_is_batch), records.getNumPartitions())
    raise PySparkValueError(f"{name!r} was not published from a DataFrame. Use sharedRDD.")


def _is_batch(record: object) -> bool:
    return not isinstance(record, dict)
