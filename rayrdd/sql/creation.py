"""`createDataFrame`: a source for a list, an RDD, a pandas frame or an Arrow table."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from rayrdd.core.context import SparkContext
from rayrdd.core.operators.steps import Kind
from rayrdd.core.rdd import RDD
from rayrdd.errors import PySparkTypeError, PySparkValueError
from rayrdd.sql.records import to_batches
from rayrdd.sql.tables import LocalTable, RddSource
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data import inference, interop, rows
from rayrdd_dataframe.sources import Source

_ROWS_FOR_INFERENCE = 100


def source_of(
    context: SparkContext,
    data: Any,
    schema: Any,
    sampling_ratio: float | None,
    verify: bool,
    zone: str,
) -> Source:
    if hasattr(type(data), "printSchema"):
        raise PySparkTypeError("The data is a DataFrame already.", "INVALID_TYPE")
    schema = T.parse_type(schema) if isinstance(schema, str) else schema
    names = None if schema is None or isinstance(schema, T.DataType) else list(schema)
    library = type(data).__module__.partition(".")[0]
    if library == "numpy":
        import pandas

        width = 1 if data.ndim == 1 else data.shape[1]
        labels = ["value"] if width == 1 else [f"_{at}" for at in range(1, width + 1)]
        data, library = pandas.DataFrame(data, columns=labels), "pandas"
    if library == "pandas":
        return LocalTable(context, *interop.from_pandas(data, names or schema, zone))
    if isinstance(data, pa.Table | pa.RecordBatch):
        found, table = interop.from_arrow(pa.table(data), None if names else schema, zone)
        return LocalTable(context, inference.renamed(found, names or []), table)

    if isinstance(schema, T.DataType) and not isinstance(schema, T.StructType):
        schema = T.StructType([T.StructField("value", schema)])
        data = data.map(_alone) if isinstance(data, RDD) else map(_alone, data)
    if isinstance(data, RDD):
        # Rows are read by the names that they have, and only then given the ones asked for.
        read_as = schema if isinstance(schema, T.StructType) else _infer(data, sampling_ratio)
        batches = data._then(Kind.OPERATOR, partial(to_batches, read_as, verify))
        batches._seal()
        return RddSource(
            inference.renamed(read_as, names or []), lambda: batches, data.getNumPartitions()
        )
    listed: Sequence[Any] = data if isinstance(data, list) else list(data)
    if isinstance(schema, T.StructType):
        batch = rows.to_batch(listed, schema, verify)
    else:
        schema, batch = rows.from_rows(listed, names)
    return LocalTable(context, schema, pa.Table.from_batches([batch]))


def _infer(rdd: RDD[Any], sampling_ratio: float | None) -> T.StructType:
    sample = rdd.sample(False, sampling_ratio).collect() if sampling_ratio else []
    if not (sample := sample or rdd.take(_ROWS_FOR_INFERENCE)):
        raise PySparkValueError(
            "An empty RDD has no schema to infer; give one.", "CANNOT_INFER_EMPTY_SCHEMA"
        )
    return inference.infer_schema(sample)


def _alone(value: Any) -> tuple[Any]:
    return (value,)
