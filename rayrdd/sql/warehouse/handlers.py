"""`carry_out`, with every module loaded that adds statements to it."""

from rayrdd.sql.warehouse import (  # noqa: F401
    altering,
    changing,
    configuring,
    creating,
    databases,
    describing,
    inserting,
    partitions,
    routines,
    sampling,
    showing,
    statistics,
    variables,
    views,
)
from rayrdd.sql.warehouse.dispatch import carry_out

__all__ = ["carry_out"]
