"""The boundary with DuckDB: plans as SQL, and running that SQL on one partition."""
