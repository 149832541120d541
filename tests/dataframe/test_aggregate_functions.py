"""Aggregate and window functions. The expected values are those of PySpark 4.3."""

import math
from datetime import date
from decimal import Decimal
from typing import Any

import duckdb
import pytest
from sample_table import evaluate, evaluate_in_parts, resolve

from rayrdd_dataframe.errors import AnalysisException, PySparkNotImplementedError
from rayrdd_dataframe.types import DoubleType

WITH_NAN = "CASE WHEN i = 2 THEN double('nan') ELSE d END"
AHEAD = "OVER (ORDER BY i ROWS BETWEEN 1 FOLLOWING AND 3 FOLLOWING)"

AGGREGATES = [
    ("count(1)", "bigint", 5),
    ("count(n, s)", "bigint", 2),
    ("count(DISTINCT n, s)", "bigint", 2),
    ("count_if(n > 5)", "bigint", 2),
    ("sum(n)", "bigint", 19),
    ("sum(l)", "bigint", 90),
    ("sum(m)", "decimal(13,2)", Decimal("11.53")),
    ("sum(d)", "double", 17.0),
    ("avg(m)", "decimal(7,6)", Decimal("2.882500")),
    ("mean(n)", "double", 6.333333333333333),
    ("avg(l)", "double", 22.5),
    ("avg(DISTINCT n)", "double", 6.0),
    ("min(s)", "string", "a"),
    ("min(array(n, i))", "array<int>", [None, 1]),
    ("first(n)", "int", None),
    ("first(n, true)", "int", 5),
    ("last(n)", "int", None),
    ("any_value(n, true)", "int", 5),
    ("min_by(n, i)", "int", None),
    ("max_by(s, d)", "string", "b"),
    ("collect_list(n)", "array<int>", [5, 7, 7]),
    ("array_agg(s)", "array<string>", ["a", "b", "b", "c"]),
    ("collect_set(n)", "array<int>", [5, 7]),
    ("stddev(d)", "double", 3.662876829305985),
    ("std(d)", "double", 3.662876829305985),
    ("stddev_pop(d)", "double", 3.17214438511238),
    ("variance(m)", "double", 11.650091666666663),
    ("var_pop(n)", "double", 0.888888888888889),
    ("skewness(d)", "double", 0.8811172243666964),
    ("kurtosis(d)", "double", -0.9197947610045909),
    ("skewness(1)", "double", None),
    ("skewness(d + 1e9)", "double", 0.8811172243666964),
    ("corr(i, d)", "double", 0.3330374315143978),
    ("corr(i, 1)", "double", None),
    ("corr(i, d) FILTER (WHERE i = 1)", "double", None),
    ("covar_samp(i, d)", "double", 2.0833333333333335),
    ("covar_pop(i, d)", "double", 1.5625),
    ("median(m)", "double", 1.875),
    ("median(n)", "double", 7.0),
    ("percentile(d, 0.3)", "double", 1.95),
    ("percentile(i, array(0.1, 0.7))", "array<double>", [1.4, 3.8]),
    ("percentile_approx(i, 0.5)", "int", 3),
    (
        "approx_percentile(m, array(0.25, 0.5, 0.51), 100)",
        "array<decimal(3,2)>",
        [Decimal("0.01"), Decimal("1.25"), Decimal("2.50")],
    ),
    ("approx_count_distinct(n)", "bigint", 2),
    ("approx_count_distinct(n, 0.1)", "bigint", 2),
    ("mode(n)", "int", 7),
    ("mode(i, true)", "int", 1),
    ("every(n > 5)", "boolean", False),
    ("any(n > 5)", "boolean", True),
    ("bit_and(n)", "int", 5),
    ("bit_xor(l)", "bigint", 30),
    ("percentile_approx(DATE'2020-01-01', 0.5)", "date", date(2020, 1, 1)),
    ("sum(NULL)", "double", None),
    (f"stddev({WITH_NAN})", "double", math.nan),
    ("stddev(CASE WHEN i < 3 THEN d ELSE double('inf') END)", "double", math.nan),
    (f"skewness({WITH_NAN})", "double", math.nan),
    ("kurtosis(CASE WHEN i < 3 THEN d ELSE double('inf') END)", "double", math.nan),
    (f"corr(i, {WITH_NAN})", "double", math.nan),
    ("covar_pop(i, CASE WHEN i < 3 THEN d ELSE double('inf') END)", "double", math.nan),
    (f"max({WITH_NAN})", "double", math.nan),
    (f"min({WITH_NAN})", "double", 1.5),
    (f"median({WITH_NAN})", "double", 4.0),
    ("percentile(CASE WHEN i < 3 THEN d ELSE double('inf') END, 0.9)", "double", math.inf),
    ("percentile(CASE WHEN i < 3 THEN d ELSE double('inf') END, 0.1)", "double", math.inf),
    ("avg(CASE WHEN i < 3 THEN d ELSE double('inf') END)", "double", math.inf),
    ("sum(CAST(d AS FLOAT))", "double", 17.0),
    ("skewness(0.1D)", "double", None),
    ("kurtosis(0.1D)", "double", None),
    ("stddev(0.1D)", "double", 0.0),
    ("corr(i, 0.1D)", "double", None),
    ("collect_set(CASE WHEN i > 2 THEN -0.0D ELSE 0D END)", "array<double>", [0.0]),
    ("min(i > 2)", "boolean", False),
    ("max_by(s, array(n, i))", "string", "b"),
    ("min_by(s, n)", "string", "b"),
    ("bit_or(CAST(i AS BYTE))", "tinyint", 7),
    ("percentile_approx(d, array(0, 0.5, 1))", "array<double>", [1.5, 2.0, 9.5]),
    ("percentile_approx(s, 0.5) FILTER (WHERE i = 0)", "double", None),
    ("mode(s)", "string", "b"),
    ("count(DISTINCT n, l)", "bigint", 2),
    ("sum(DISTINCT l)", "bigint", 60),
    ("count_if(DISTINCT n > 0)", "bigint", 1),
    ("first(s) FILTER (WHERE i > 2)", "string", None),
    ("last(s) FILTER (WHERE i < 4)", "string", None),
    ("max(NULL)", "void", None),
    ("count(NULL)", "bigint", 0),
    ("collect_list(NULL)", "array<void>", []),
    ("avg(m) FILTER (WHERE i = 3)", "decimal(7,6)", None),
    ("skewness(DISTINCT l)", "double", 0.0),
    ("max(CAST(s AS BINARY))", "binary", b"c"),
    ("collect_list(array(n))", "array<array<int>>", [[None], [5], [7], [7], [None]]),
]
WINDOWS = [
    ("row_number() OVER (ORDER BY i)", "int", [1, 2, 3, 4, 5]),
    ("rank() OVER (ORDER BY i)", "int", [1, 2, 3, 4, 5]),
    ("dense_rank() OVER (ORDER BY i)", "int", [1, 2, 3, 4, 5]),
    ("percent_rank() OVER (ORDER BY i)", "double", [0.0, 0.25, 0.5, 0.75, 1.0]),
    ("cume_dist() OVER (ORDER BY i)", "double", [0.2, 0.4, 0.6, 0.8, 1.0]),
    ("ntile(2) OVER (ORDER BY i)", "int", [1, 1, 1, 2, 2]),
    ("ntile() OVER (ORDER BY i)", "int", [1, 1, 1, 1, 1]),
    ("lag(i) OVER (ORDER BY i)", "int", [None, 1, 2, 3, 4]),
    ("lag(i, 2, 0) OVER (ORDER BY i)", "int", [0, 0, 1, 2, 3]),
    ("lead(n, 1, -1) OVER (ORDER BY i)", "int", [5, 7, 7, None, -1]),
    ("lag(s, 1, 5) OVER (ORDER BY i)", "string", ["5", "a", "b", None, "b"]),
    ("lag(i, 1, 2.5) OVER (ORDER BY i)", "int", [2, 1, 2, 3, 4]),
    ("lag(i, 1, n) OVER (ORDER BY i)", "int", [None, 1, 2, 3, 4]),
    ("lead(i, -1) OVER (ORDER BY i)", "int", [None, 1, 2, 3, 4]),
    ("lag(n, 1) IGNORE NULLS OVER (ORDER BY i)", "int", [None, None, 5, 7, 7]),
    ("lag(n, 0) IGNORE NULLS OVER (ORDER BY i)", "int", [None, 5, 7, 7, None]),
    ("nth_value(n, 2) OVER (ORDER BY i)", "int", [None, 5, 5, 5, 5]),
    ("nth_value(n, 2) IGNORE NULLS OVER (ORDER BY i)", "int", [None, None, 7, 7, 7]),
    ("last(n, true) OVER (ORDER BY i)", "int", [None, 5, 7, 7, 7]),
    ("first(n, true) OVER (ORDER BY i)", "int", [None, 5, 5, 5, 5]),
    ("first(n) OVER (ORDER BY i)", "int", [None, None, None, None, None]),
    ("last(n) OVER (ORDER BY i)", "int", [None, 5, 7, 7, None]),
    ("count(1) OVER (ORDER BY i)", "bigint", [1, 2, 3, 4, 5]),
    (f"first(n) {AHEAD}", "int", [5, 7, 7, None, None]),
    (f"last(n) {AHEAD}", "int", [7, None, None, None, None]),
    (f"last(n, true) {AHEAD}", "int", [7, 7, 7, None, None]),
    (f"first(n, true) {AHEAD}", "int", [5, 7, 7, None, None]),
    (f"collect_list(n) {AHEAD}", "array<int>", [[5, 7, 7], [7, 7], [7], [], []]),
    (f"sum(l) {AHEAD}", "bigint", [80, 60, 30, None, None]),
    (
        f"avg(m) {AHEAD}",
        "decimal(7,6)",
        [Decimal("1.255000"), Decimal("3.890000"), Decimal("3.890000"), Decimal("7.770000"), None],
    ),
    (f"max_by(i, d) {AHEAD}", "int", [4, 4, 4, 5, None]),
    (
        f"stddev(d) {AHEAD}",
        "double",
        [3.8890872965260113, 3.8837267325770144, 5.303300858899107, None, None],
    ),
    (f"skewness(d) {AHEAD}", "double", [0.0, 0.5020675274544663, 0.0, None, None]),
    (f"count(n) {AHEAD}", "bigint", [3, 2, 1, 0, 0]),
    (f"nth_value(n, 2) {AHEAD}", "int", [7, 7, None, None, None]),
]
MISTAKES = [
    ("percentile(i, 1.5)", "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE"),
    ("sum(true)", "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE"),
    ("max(map(1, 2))", "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE"),
    ("ntile(0) OVER (ORDER BY i)", "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE"),
    ("lag(i, i) OVER (ORDER BY i)", "DATATYPE_MISMATCH.NON_FOLDABLE_INPUT"),
    ("nth_value(n, 0) OVER (ORDER BY i)", "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE"),
]


def assert_gives(text: str, kind: str, expected: list[Any]) -> None:
    expression = resolve(text)
    assert expression.type.simpleString() == kind
    if expression.type == DoubleType():
        # The last digit depends on the order of operations.
        expected = [one and pytest.approx(one, rel=1e-14, nan_ok=True) for one in expected]
    assert evaluate(expression) == expected


@pytest.mark.parametrize(("text", "kind", "expected"), AGGREGATES)
def test_aggregate(text: str, kind: str, expected: Any) -> None:
    assert_gives(text, kind, [expected])


@pytest.mark.parametrize(("text", "kind", "expected"), WINDOWS)
def test_window(text: str, kind: str, expected: list[Any]) -> None:
    assert_gives(text, kind, expected)


def test_a_null_field_is_the_least() -> None:
    assert evaluate(resolve("max(named_struct('a', n, 'b', i))")) == [{"f0": 7, "f1": 4}]
    assert evaluate(resolve("min(named_struct('a', n, 'b', i))")) == [{"f0": None, "f1": 1}]


@pytest.mark.parametrize(
    "text",
    [
        "count(*)",
        "count(n, s)",
        "sum(l)",
        "avg(m)",
        "avg(n)",
        "product(d)",
        "bit_xor(l)",
        "min(array(n, i))",
        "min_by(n, i)",
        "max_by(s, d)",
        "first(n)",
        "first(n, true)",
        "last(n)",
        "last(s)",
        "collect_list(n)",
        "skewness(d)",
        "every(n > 5)",
    ],
)
def test_partial_results_merge_to_the_whole(text: str) -> None:
    expression = resolve(text)
    assert evaluate_in_parts(expression) == evaluate(expression)


@pytest.mark.parametrize(("text", "condition"), MISTAKES)
def test_mistake(text: str, condition: str) -> None:
    with pytest.raises(AnalysisException) as raised:
        resolve(text)
    assert raised.value.getCondition() == condition


def test_a_sum_that_overflows_raises() -> None:
    with pytest.raises(duckdb.Error, match=r"^[^\n]*\[ARITHMETIC_OVERFLOW\]"):
        evaluate(resolve("sum(9223372036854775807L)"))


@pytest.mark.parametrize("text", ["percentile(i, 0.5, i)", "median(INTERVAL 1 DAY)"])
def test_what_cannot_be_exact_is_refused(text: str) -> None:
    with pytest.raises(PySparkNotImplementedError):
        resolve(text)


def test_last_that_ignores_nulls() -> None:
    assert_gives("last(n, true)", "int", [7])


def test_a_set_over_a_window() -> None:
    assert_gives("collect_set(n) OVER (ORDER BY i)", "array<int>", [[], [5], *[[5, 7]] * 3])
