"""The checks that PySpark programs make before they use pandas or Arrow."""


def require_minimum_pandas_version() -> None:
    """Always passes: rayrdd cannot be installed without a pandas that suits it."""


def require_minimum_pyarrow_version() -> None:
    """Always passes: rayrdd cannot be installed without a pyarrow that suits it."""
