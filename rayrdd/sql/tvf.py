"""Generators as tables."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from rayrdd.sql.column import Column, invoke
from rayrdd.sql.dataframe import DataFrame
from rayrdd_dataframe.analyzer.sql import one_row
from rayrdd_dataframe.marks import Unsupported

if TYPE_CHECKING:
    from rayrdd.sql.session import SparkSession


def _generator(name: str) -> Callable[..., DataFrame]:
    def table(self: "TableValuedFunction", *arguments: Column) -> DataFrame:
        return DataFrame(one_row(), self._session).select(invoke(name, *arguments))

    return table


class TableValuedFunction:
    """`spark.tvf`: `range`, and each generator of `functions`."""

    def __init__(self, session: "SparkSession") -> None:
        self._session = session
        self.range = session.range

    explode, explode_outer = map(_generator, ("explode", "explode_outer"))
    inline, inline_outer = map(_generator, ("inline", "inline_outer"))
    posexplode, posexplode_outer = map(_generator, ("posexplode", "posexplode_outer"))
    variant_explode = _generator("variant_explode")
    variant_explode_outer = _generator("variant_explode_outer")
    json_tuple, stack = map(_generator, ("json_tuple", "stack"))
    collations = Unsupported("Text is always compared as UTF8_BINARY.")
    sql_keywords = Unsupported("Put a name in backticks, and it cannot be taken for one.")
    python_worker_logs = Unsupported("What a task prints reaches the driver.")
