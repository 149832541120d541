"""Columns, constants, orders and generators."""

from typing import TYPE_CHECKING

from rayrdd.sql.column import Column, ColumnOrName, as_column, col, invoke, lit
from rayrdd_dataframe.marks import FunctionName, SqlExpression
from rayrdd_dataframe.parser import parse_expression
from rayrdd_dataframe.settings import compiling, current

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

__all__ = [
    "Column",
    "asc",
    "asc_nulls_first",
    "asc_nulls_last",
    "broadcast",
    "call_function",
    "col",
    "column",
    "desc",
    "desc_nulls_first",
    "desc_nulls_last",
    "explode",
    "explode_outer",
    "expr",
    "inline",
    "inline_outer",
    "lit",
    "posexplode",
    "posexplode_outer",
    "stack",
]

column = col


def expr(str: SqlExpression) -> Column:
    """A SQL expression as a column."""
    with compiling(current()):
        return Column(parse_expression(str))


def call_function(funcName: FunctionName, *cols: ColumnOrName) -> Column:
    """A SQL function, by name."""
    return invoke(funcName, *cols)


def broadcast(df: "DataFrame") -> "DataFrame":
    """Mark a DataFrame as small enough to send to every task of a join."""
    return df.hint("broadcast")


def asc(col: ColumnOrName) -> Column:
    """Ascending order, with nulls first."""
    return as_column(col).asc()


def desc(col: ColumnOrName) -> Column:
    """Descending order, with nulls last."""
    return as_column(col).desc()


asc_nulls_first, desc_nulls_last = asc, desc


def asc_nulls_last(col: ColumnOrName) -> Column:
    return as_column(col).asc_nulls_last()


def desc_nulls_first(col: ColumnOrName) -> Column:
    return as_column(col).desc_nulls_first()


def explode(col: ColumnOrName) -> Column:
    """A row for each element of an array, or each entry of a map."""
    return invoke("explode", col)


def explode_outer(col: ColumnOrName) -> Column:
    """As `explode`, with a row of nulls where there is no element."""
    return invoke("explode_outer", col)


def posexplode(col: ColumnOrName) -> Column:
    """As `explode`, with each element's position."""
    return invoke("posexplode", col)


def posexplode_outer(col: ColumnOrName) -> Column:
    return invoke("posexplode_outer", col)


def inline(col: ColumnOrName) -> Column:
    """A row for each struct of an array, with its fields as columns."""
    return invoke("inline", col)


def inline_outer(col: ColumnOrName) -> Column:
    return invoke("inline_outer", col)


def stack(*cols: ColumnOrName) -> Column:
    """The values after the first, dealt into as many rows as the first says."""
    return invoke("stack", *cols)
