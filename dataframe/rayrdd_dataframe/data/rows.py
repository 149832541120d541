"""Python rows to batches in the engine's layout, and back."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.decoding import decode_rows
from rayrdd_dataframe.data.encoding import encode_fields
from rayrdd_dataframe.data.inference import infer_schema, renamed
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.data.nesting import record_batch
from rayrdd_dataframe.row import Row
from rayrdd_storage.decoding import collector_paused


def to_batch(rows: Sequence[Any], schema: T.StructType, verify: bool = True) -> pa.RecordBatch:
    """Convert tuples, lists and Rows by position, and dicts and objects by name.

    A value that does not fit its type raises, with or without `verify`.
    """
    layout = arrow_schema([field.dataType for field in schema])
    return record_batch(encode_fields(rows, schema, verify), layout, len(rows))


def from_rows(
    rows: Sequence[Any], names: Sequence[str] | None = None
) -> tuple[T.StructType, pa.RecordBatch]:
    """Infer the schema of `rows` and convert them; `names` rename the first columns."""
    schema = infer_schema(rows)
    return renamed(schema, names or ()), to_batch(rows, schema)


def to_rows(data: pa.RecordBatch | pa.Table, schema: T.StructType) -> list[Row]:
    """The rows of a batch or table, whose columns are matched to `schema` by position."""
    rows: list[Row] = []
    with collector_paused():
        for batch in data.to_batches() if isinstance(data, pa.Table) else [data]:
            rows += decode_rows(batch.columns, schema, batch.num_rows)
    return rows
