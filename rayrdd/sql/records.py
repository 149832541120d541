"""Between a query's record batches and an RDD's records, which stay columns if they are many."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from rayrdd.core.lowering.rows import Rows
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data import rows
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.data.vectors import from_vector, to_vector
from rayrdd_dataframe.row import Row
from rayrdd_storage.batches import Batched, rebatched
from rayrdd_storage.decoding import collector_paused
from rayrdd_storage.vectors import Tuples

_MIN_VECTOR_ROWS = 2048


def to_records(schema: T.StructType, batches: Iterable[pa.RecordBatch]) -> Batched[Row]:
    return Batched(_records_of(batch, schema) for batch in batches)


def to_batches(schema: T.StructType, verify: bool, records: Iterable[Any]) -> Iterator[Any]:
    for some in rebatched(records):
        if isinstance(some, Tuples | Rows) and len(some.fields) == len(schema):
            columns = [from_vector(*pair, verify) for pair in zip(some.fields, schema)]
            yield pa.record_batch(columns, arrow_schema([field.dataType for field in schema]))
        else:
            yield rows.to_batch(list(some), schema, verify)


def _records_of(batch: pa.RecordBatch, schema: T.StructType) -> Iterable[Row]:
    if not schema.fields or batch.num_rows < _MIN_VECTOR_ROWS:
        return rows.to_rows(batch.select(range(len(schema))), schema)
    with collector_paused():
        fields = [to_vector(column, field.dataType) for column, field in zip(batch.columns, schema)]
    return Rows(schema.fieldNames(), *fields)
