"""Settling names and types by Spark's rules, one call at a time, reading no data."""
