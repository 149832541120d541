"""Assertions about DataFrames and schemas, for users' tests."""

import difflib
import math
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import islice, zip_longest
from typing import Any

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import PySparkAssertionError, PySparkTypeError, unsupported
from rayrdd_dataframe.row import Row, named_row

_Pair = tuple[Row | None, Row | None]


def assertSchemaEqual(
    actual: T.StructType,
    expected: T.StructType,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
) -> None:
    """Raise `PySparkAssertionError` unless the schemas match. Metadata counts with nullability."""
    schemas = []
    for parameter, schema in (("actual", actual), ("expected", expected)):
        if not isinstance(schema, T.StructType):
            raise PySparkTypeError(
                f"`{parameter}` must be a StructType, not {type(schema).__name__}.",
                "NOT_EXPECTED_TYPE",
            )
        fields = sorted(schema, key=lambda f: f.name) if ignoreColumnOrder else schema.fields
        if ignoreColumnName:
            fields = [T.StructField(str(i), f.dataType, f.nullable) for i, f in enumerate(fields)]
        schemas.append(T.StructType(fields))
    left, right = map(_bare, schemas) if ignoreNullable else schemas
    if left != right:
        lines = difflib.ndiff(list(map(_describe, schemas[0])), list(map(_describe, schemas[1])))
        raise PySparkAssertionError(
            "The schemas differ (- actual, + expected):\n" + "\n".join(map(str.rstrip, lines)),
            "DIFFERENT_SCHEMA",
        )


def assertDataFrameEqual(
    actual: Any,
    expected: Any,
    checkRowOrder: bool = False,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    ignoreNullable: bool = True,
    ignoreColumnOrder: bool = False,
    ignoreColumnName: bool = False,
    ignoreColumnType: bool = False,
    maxErrors: int | None = None,
    showOnlyDiff: bool = False,
    includeDiffRows: bool = False,
) -> None:
    """Raise `PySparkAssertionError` unless two DataFrames, or lists of Rows, hold the same rows.

    Fractional numbers match within `atol + rtol * abs(expected)`, and NaN matches only NaN.
    With `includeDiffRows`, the error's `data` lists the differing (actual, expected) pairs.
    """
    if actual is None and expected is None:
        return
    _check_argument("actual", actual)
    _check_argument("expected", expected)
    if not isinstance(actual, list) and not isinstance(expected, list):
        schemas = [frame.schema for frame in (actual, expected)]
        if ignoreColumnType:
            schemas = list(map(_with_text_columns, schemas))
        assertSchemaEqual(
            schemas[0], schemas[1], ignoreNullable, ignoreColumnOrder, ignoreColumnName
        )
    left, right = (_rows(side, ignoreColumnOrder, ignoreColumnType) for side in (actual, expected))

    def same(first: Any, second: Any) -> bool:
        return _close(first, second, rtol, atol)

    if not checkRowOrder:
        left, right = sorted(left, key=_order), sorted(right, key=_order)
    in_step = checkRowOrder or len(left) == len(right)
    pairs = list(zip_longest(left, right) if in_step else _align(left, right, same))
    differing = [index for index, pair in enumerate(pairs) if not same(*pair)]
    if not differing:
        return
    reported = list(islice(differing, maxErrors or None))
    shown = reported if showOnlyDiff else range(reported[-1] + 1 if maxErrors else len(pairs))
    error = PySparkAssertionError(
        f"{len(differing)} of {len(pairs)} rows differ (- actual, + expected):\n"
        + "\n".join(line for index in shown for line in _diff_lines(pairs[index], same)),
        "DIFFERENT_ROWS",
    )
    vars(error)["data"] = [pairs[index] for index in reported] if includeDiffRows else None
    raise error


def _check_argument(parameter: str, value: Any) -> None:
    if type(value).__module__.partition(".")[0] == "pandas":
        raise unsupported("pandas frames in assertDataFrameEqual", "Use pandas.testing.")
    if not isinstance(value, list) and not isinstance(getattr(value, "schema", None), T.StructType):
        raise PySparkAssertionError(
            f"`{parameter}` must be a DataFrame or a list of Rows, not {type(value).__name__}.",
            "INVALID_TYPE_DF_EQUALITY_ARG",
        )


def _describe(field: T.StructField) -> str:
    return f"{field!r} {field.metadata or ''}".rstrip()


def _bare(data_type: T.DataType) -> T.DataType:
    match data_type:
        case T.ArrayType():
            return T.ArrayType(_bare(data_type.elementType))
        case T.MapType():
            return T.MapType(_bare(data_type.keyType), _bare(data_type.valueType))
        case T.StructType():
            return T.StructType(T.StructField(f.name, _bare(f.dataType)) for f in data_type)
    return data_type


def _with_text_columns(schema: T.StructType) -> T.StructType:
    return T.StructType(T.StructField(f.name, T.StringType(), f.nullable) for f in schema)


def _rows(source: Any, sort_columns: bool, as_text: bool) -> list[Row]:
    rows: list[Row] = source if isinstance(source, list) else source.collect()
    if not (sort_columns or as_text):
        return rows
    adjusted = []
    for row in rows:
        names = getattr(row, "__fields__", None)
        if names is None:
            adjusted.append(Row(*map(_text, row)) if as_text else row)
            continue
        fields = list(zip(names, map(_text, row) if as_text else row))
        if sort_columns:
            fields.sort(key=lambda field: field[0])
        adjusted.append(named_row([name for name, _ in fields], [value for _, value in fields]))
    return adjusted


def _text(value: Any) -> str | None:
    if value is None:
        return None
    return str(value).lower() if isinstance(value, bool) else str(value)


def _order(value: Any) -> tuple[Any, ...]:
    """A sort key for any value. Numbers go by size, so that close ones end up paired."""
    if isinstance(value, int | float | Decimal) and value == value:
        return (0, value)
    if isinstance(value, tuple | list):
        return (1, list(map(_order, value)))
    if isinstance(value, dict):
        return (2, sorted(map(_order, value.items())))
    return (3, repr(bytes(value) if isinstance(value, bytearray) else value))


def _align(
    left: Sequence[Row], right: Sequence[Row], same: Callable[[Any, Any], bool]
) -> Iterator[_Pair]:
    """Pair sorted rows, so that a missing one does not shift all that follow."""
    i = j = 0
    while i < len(left) and j < len(right):
        if same(left[i], right[j]):
            yield left[i], right[j]
            i, j = i + 1, j + 1
        elif _order(left[i]) < _order(right[j]):
            yield left[i], None
            i += 1
        else:
            yield None, right[j]
            j += 1
    yield from zip_longest(left[i:], right[j:])


def _close(left: Any, right: Any, rtol: float, atol: float) -> bool:
    if isinstance(left, tuple | list) and isinstance(right, tuple | list):
        return len(left) == len(right) and all(
            _close(first, second, rtol, atol) for first, second in zip(left, right)
        )
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            _close(left[key], right[key], rtol, atol) for key in left
        )
    if isinstance(left, float) and isinstance(right, float):
        if not (math.isfinite(left) and math.isfinite(right)):
            return left == right or (math.isnan(left) and math.isnan(right))
        return abs(left - right) <= atol + rtol * abs(right)
    if isinstance(left, Decimal) and isinstance(right, Decimal):
        return abs(left - right) <= Decimal(atol) + Decimal(rtol) * abs(right)
    return bool(left == right)


def _diff_lines(pair: _Pair, same: Callable[[Any, Any], bool]) -> list[str]:
    if same(*pair):
        return [f"  {pair[0]!r}"]
    return [f"{sign} {row!r}" for sign, row in zip("-+", pair) if row is not None]
