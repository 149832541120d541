"""The columns that a graph has, and the ways in which its parts name the user's."""

from collections.abc import Iterable

from rayrdd.errors import PySparkTypeError
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd_dataframe.marks import SqlExpression
from rayrdd_dataframe.syntax import quoted

ID, SRC, DST, EDGE, WEIGHT = "id", "src", "dst", "edge", "weight"

Expression = Column | SqlExpression


def as_expression(value: Expression) -> Column:
    if not isinstance(value, Column | str):
        raise PySparkTypeError(
            f"Expected a Column or SQL text, but got {value!r}.", "NOT_COLUMN_OR_STR"
        )
    return F.expr(value) if isinstance(value, str) else value


def named(names: Iterable[str]) -> list[Column]:
    """The columns of exactly these names, whatever dots or backticks are in them."""
    return [F.col(quoted(name)) for name in names]
