"""Structured Streaming: a query that runs again for each batch of new rows."""

from rayrdd.errors import StreamingQueryException
from rayrdd.sql.streaming.listener import StreamingQueryListener
from rayrdd.sql.streaming.query import StreamingQuery, StreamingQueryManager
from rayrdd.sql.streaming.readwriter import DataStreamReader, DataStreamWriter

__all__ = [
    "DataStreamReader",
    "DataStreamWriter",
    "StreamingQuery",
    "StreamingQueryException",
    "StreamingQueryListener",
    "StreamingQueryManager",
]
