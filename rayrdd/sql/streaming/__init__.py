"""Structured Streaming: a query that runs again for each batch of new rows."""
