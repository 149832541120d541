"""`assertDataFrameEqual` and `assertSchemaEqual`."""

from types import SimpleNamespace

import pytest

from rayrdd.testing import assertDataFrameEqual, assertSchemaEqual
from rayrdd_dataframe.errors import PySparkAssertionError
from rayrdd_dataframe.row import Row
from rayrdd_dataframe.types import parse_type


def frame(schema, *rows):
    struct = parse_type(schema)
    return SimpleNamespace(schema=struct, collect=lambda: [Row(*struct.names)(*r) for r in rows])


@pytest.mark.parametrize(
    ("expected", "option", "condition"),
    [
        (frame("b double, a int", (1.0, 1)), {"ignoreColumnOrder": True}, "DIFFERENT_SCHEMA"),
        (frame("x int, y double", (1, 1.0)), {"ignoreColumnName": True}, "DIFFERENT_SCHEMA"),
        (frame("a string, b double", ("1", 1.0)), {"ignoreColumnType": True}, "DIFFERENT_SCHEMA"),
        ([Row(a=1, b=1.01)], {"rtol": 0.1}, "DIFFERENT_ROWS"),
    ],
)
def test_each_option_forgives_its_difference(expected, option, condition):
    actual = frame("a int, b double", (1, 1.0))
    assertDataFrameEqual(actual, expected, **option)
    with pytest.raises(PySparkAssertionError, match=condition):
        assertDataFrameEqual(actual, expected)


def test_row_order_counts_only_on_request():
    rows = [Row(a=None), Row(a=float("nan")), Row(a=1.0)]
    assertDataFrameEqual(rows, rows[::-1])
    with pytest.raises(PySparkAssertionError, match="2 of 3 rows differ"):
        assertDataFrameEqual(rows, rows[::-1], checkRowOrder=True)


def test_a_missing_row_is_the_only_one_reported():
    with pytest.raises(PySparkAssertionError) as caught:
        assertDataFrameEqual([Row(a=1), Row(a=2)], [Row(a=2)], includeDiffRows=True)
    assert caught.value.data == [(Row(a=1), None)]


def test_nullability_counts_only_on_request():
    assertSchemaEqual(parse_type("a int"), parse_type("a int not null"))
    with pytest.raises(PySparkAssertionError, match="DIFFERENT_SCHEMA"):
        assertSchemaEqual(parse_type("a int"), parse_type("a int not null"), ignoreNullable=False)
