"""The DataFrame. Its methods are in `rayrdd.sql.frame`, one module for each family."""

from collections.abc import Callable
from typing import Any

from rayrdd.sql.frame.columns import Columns
from rayrdd.sql.frame.combining import Combining
from rayrdd.sql.frame.mapping import Mapping
from rayrdd.sql.frame.missing import DataFrameNaFunctions, Missing
from rayrdd.sql.frame.persistence import Persistence
from rayrdd.sql.frame.reshaping import Reshaping
from rayrdd.sql.frame.rows import Rows
from rayrdd.sql.frame.statistics import DataFrameStatFunctions, Statistics

__all__ = ["DataFrame", "DataFrameNaFunctions", "DataFrameStatFunctions"]


class DataFrame(Columns, Rows, Combining, Reshaping, Missing, Statistics, Persistence, Mapping):
    """A table with named, typed columns. Each call is checked at once, and run at an action.

    >>> spark.range(10).filter("id % 2 = 0").groupBy().sum().first()
    Row(sum(id)=20)
    """

    def transform(self, func: Callable[..., "DataFrame"], *args: Any, **kwargs: Any) -> "DataFrame":
        """`func(self, ...)`, so that your own steps can be chained."""
        return func(self, *args, **kwargs)
