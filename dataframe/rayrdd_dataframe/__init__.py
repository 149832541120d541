"""Spark's data model and the query compiler. It knows neither Ray nor RDDs."""
