"""Evaluates one call of a registered function in DuckDB, with no session and no plan."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any

import duckdb

from rayrdd_dataframe import settings
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import duckdb_type
from rayrdd_dataframe.expressions import Attribute, Call, Expr, Literal
from rayrdd_dataframe.functions.registry import apply
from rayrdd_dataframe.kernel.rendering import column, render

_TYPES: dict[type, T.DataType] = {
    type(None): T.NullType(),
    bool: T.BooleanType(),
    int: T.IntegerType(),
    float: T.DoubleType(),
    Decimal: T.DecimalType(20, 8),
    str: T.StringType(),
    bytes: T.BinaryType(),
    date: T.DateType(),
    datetime: T.TimestampType(),
}
_connection = duckdb.connect(config={"threads": 1})
_registered: set[str] = set()


def constant(value: object) -> Expr:
    """A Python value as an expression. A `datetime` is an instant in UTC."""
    if isinstance(value, Expr):
        return value
    if isinstance(value, list):
        return apply("array", *map(constant, value))
    is_long = isinstance(value, int) and abs(value) >= 2**31
    return Literal(value, T.LongType() if is_long else _TYPES[type(value)])


def evaluate(name: str, *values: object, columns: int = 0, zone: str = "UTC") -> Any:
    """The call's value. Its first `columns` arguments come from a row; the rest are constants."""
    constants = list(map(constant, values))
    row = {Attribute("value", one.type): one for one in constants[:columns]}
    with settings.compiling(settings.Settings(time_zone=zone)):
        result = apply(name, *row, *constants[columns:])
    _register_python_functions(result)
    cells = ", ".join(f"unnest([{render(value)}]) AS {column(one)}" for one, value in row.items())
    answer = _connection.sql(f"SELECT {render(result)} FROM (SELECT {cells or 1})")
    assert answer.types[0] == _connection.sqltype(duckdb_type(result.type))
    return answer.fetchall()[0][0]


def _register_python_functions(expression: Expr) -> None:
    for needed in [
        one for node in expression.walk() if isinstance(node, Call) for one in node.needs
    ]:
        if needed.name not in _registered:
            _registered.add(needed.name)
            *parameters, result = (
                _connection.sqltype(duckdb_type(kind))
                for kind in (*needed.parameters, needed.result)
            )
            options: Any = {"type": "arrow", "null_handling": "special"}
            _connection.create_function(needed.name, needed.function, parameters, result, **options)
