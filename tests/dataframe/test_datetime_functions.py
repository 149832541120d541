"""Date and time functions at their edges. Expected values and conditions are real Spark's."""

from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest
from scalar_calls import evaluate

from rayrdd_dataframe import types as T
from rayrdd_dataframe.errors import PySparkException, PySparkNotImplementedError
from rayrdd_dataframe.expressions import Literal

VALUES = [
    ("year", (datetime(2021, 3, 4, 0, 6, 7, 89123),), 2021),
    ("dayofweek", (date(2021, 1, 3),), 1),
    ("weekday", (date(2021, 1, 3),), 6),
    ("weekofyear", (date(2021, 1, 3),), 53),
    ("second", (datetime(1960, 1, 3, 23, 59, 59, 500000),), 59),
    ("extract", ("SECOND", datetime(1960, 1, 3, 23, 59, 59, 500000)), Decimal("59.500000")),
    ("extract", ("yearofweek", date(2021, 1, 3)), 2020),
    ("date_add", ("2020-02-28", 1), date(2020, 2, 29)),
    ("date_sub", (datetime(2021, 3, 4, 0, 6, 7, 89123), None), None),
    ("datediff", (date(2024, 2, 29), datetime(2021, 3, 4, 0, 6, 7, 89123)), 1092),
    ("add_months", (date(2024, 1, 31), 1), date(2024, 2, 29)),
    ("add_months", (date(2023, 2, 28), 1), date(2023, 3, 28)),
    ("last_day", (datetime(2021, 3, 4, 0, 6, 7, 89123),), date(2021, 3, 31)),
    ("months_between", (date(2024, 2, 29), date(2023, 11, 30)), 3.0),
    ("months_between", (date(2024, 2, 29), datetime(2021, 3, 4, 0, 6, 7, 89123)), 35.80631459),
    ("next_day", (date(2021, 1, 3), "su"), date(2021, 1, 10)),
    ("trunc", (date(2021, 5, 9), "QUARTER"), date(2021, 4, 1)),
    ("trunc", (date(2021, 5, 9), "day"), None),
    ("date_trunc", ("week", datetime(2021, 3, 4, 0, 6, 7, 89123)), datetime(2021, 3, 1, 0, 0)),
    (
        "date_trunc",
        ("second", datetime(1960, 1, 3, 23, 59, 59, 500000)),
        datetime(1960, 1, 3, 23, 59, 59),
    ),
    ("make_date", (2020, 2, 29), date(2020, 2, 29)),
    (
        "from_utc_timestamp",
        (datetime(2021, 3, 4, 0, 6, 7, 89123), "UTC+05:30"),
        datetime(2021, 3, 4, 5, 36, 7, 89123),
    ),
    (
        "to_utc_timestamp",
        (datetime(2021, 3, 4, 0, 6, 7, 89123), "Asia/Tokyo"),
        datetime(2021, 3, 3, 15, 6, 7, 89123),
    ),
    ("unix_seconds", (datetime(1960, 1, 3, 23, 59, 59, 500000),), -315360001),
    ("timestamp_seconds", (-1.5,), datetime(1969, 12, 31, 23, 59, 58, 500000)),
    ("timestamp_seconds", (float("inf"),), None),
    ("timestamp_seconds", (Decimal("1.5"),), datetime(1970, 1, 1, 0, 0, 1, 500000)),
]
WITH_PATTERNS = [
    ("date_format", (datetime(2021, 3, 4, 0, 6, 7, 89123), "d/M/yy h:mm a"), "4/3/21 12:06 AM"),
    (
        "date_format",
        (datetime(2021, 3, 4, 0, 6, 7, 89123), "EEE, dd MMMM yyyy"),
        "Thu, 04 March 2021",
    ),
    (
        "date_format",
        (datetime(2021, 3, 4, 0, 6, 7, 89123), "DDD'T'HH:mm:ss.SSSXXX"),
        "063T00:06:07.089Z",
    ),
    ("date_format", (datetime(2021, 3, 4, 0, 6, 7, 89123), "QQQ kk 'o''c' %d"), "Q1 24 o'c %4"),
    ("date_format", (None, "-"), None),
    ("from_unixtime", (1600000000000,), "+52671-12-25 12:26:40"),
    ("unix_timestamp", (datetime(1960, 1, 3, 23, 59, 59, 500000),), -315360000),
    ("unix_timestamp", ("2021-03-04 05:06:07",), 1614834367),
    ("to_date", ("20210304", "yyyyMMdd"), date(2021, 3, 4)),
    ("to_date", (None, "yyyy"), None),
    (
        "to_timestamp",
        ("04.03.85 05:06:07.5", "dd.MM.yy HH:mm:ss.SSS"),
        datetime(2085, 3, 4, 5, 6, 7, 500000),
    ),
    ("to_timestamp", ("mar 4, 2021 12:06 am", "MMM d, y h:mm a"), datetime(2021, 3, 4, 0, 6)),
    ("to_timestamp", ("1995 00:01 -0430", "yyyy HH:mm Z"), datetime(1995, 1, 1, 4, 31)),
    ("to_timestamp", ("2020-02", "yyyy[-MM[-dd]]"), datetime(2020, 2, 1, 0, 0)),
    ("try_to_timestamp", ("2021-3-4", "yyyy-MM-dd"), None),
    ("try_to_timestamp", ("2021-03-04 ", "yyyy-MM-dd"), None),
    ("try_to_timestamp", ("24:00", "HH:mm"), None),
    ("try_to_timestamp", ("2021-366", "yyyy-DDD"), None),
    ("try_to_timestamp", ("x",), None),
]
IN_NEW_YORK = [
    ("day", (datetime(2021, 3, 4, 0, 6, 7, 89123),), 3),
    ("hour", (datetime(2021, 11, 7, 6, 30),), 1),
    ("date_trunc", ("hour", datetime(2021, 11, 7, 5, 30)), datetime(2021, 11, 7, 5, 0)),
    ("date_trunc", ("hour", datetime(2021, 11, 7, 6, 30)), datetime(2021, 11, 7, 6, 0)),
    ("date_trunc", ("day", datetime(2021, 11, 7, 6, 30)), datetime(2021, 11, 7, 4, 0)),
    ("date_format", (datetime(2021, 11, 7, 6, 30), "HH:mm XXX"), "01:30 -05:00"),
    ("to_timestamp", ("2021-11-07 01:30", "yyyy-MM-dd HH:mm"), datetime(2021, 11, 7, 5, 30)),
    ("to_timestamp", ("2021-03-14 02:30", "yyyy-MM-dd HH:mm"), datetime(2021, 3, 14, 7, 30)),
    (
        "months_between",
        (datetime(2021, 11, 7, 20, 0), datetime(2021, 3, 4, 0, 6, 7, 89123)),
        8.12486298,
    ),
]
ERRORS = [
    (
        "date_add",
        (datetime(2021, 3, 4, 0, 6, 7, 89123), 2147483648),
        "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE",
    ),
    ("next_day", (date(2021, 1, 3), "x"), "ILLEGAL_DAY_OF_WEEK"),
    ("make_date", (2021, 2, 29), "DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION"),
    ("to_date", ("31/04/2021", "dd/MM/yyyy"), "CANNOT_PARSE_TIMESTAMP"),
]


@pytest.mark.parametrize(("name", "arguments", "expected"), VALUES)
def test_values(name: str, arguments: tuple[object, ...], expected: object) -> None:
    for columns in (0, 0 if name == "extract" else len(arguments)):
        assert evaluate(name, *arguments, columns=columns) == expected


@pytest.mark.parametrize(("name", "arguments", "expected"), WITH_PATTERNS)
def test_patterns(name: str, arguments: tuple[object, ...], expected: object) -> None:
    assert evaluate(name, *arguments, columns=1) == expected


@pytest.mark.parametrize(("name", "arguments", "expected"), IN_NEW_YORK)
def test_the_time_zone_applies(name: str, arguments: tuple[object, ...], expected: object) -> None:
    assert evaluate(name, *arguments, zone="America/New_York") == expected


@pytest.mark.parametrize(("name", "arguments", "condition"), ERRORS)
def test_errors(name: str, arguments: tuple[object, ...], condition: str) -> None:
    with pytest.raises((PySparkException, duckdb.Error), match=condition):
        evaluate(name, *arguments, columns=1)


def test_fields_of_an_interval_keep_its_sign() -> None:
    span = Literal(-(26 * 3600 + 184) * 10**6 - 500_000, T.DayTimeIntervalType())
    fields = [evaluate("extract", field, span) for field in ("day", "hour", "minute", "second")]
    assert fields == [-1, -2, -3, Decimal("-4.5")]
    months = Literal(-14, T.YearMonthIntervalType())
    assert [evaluate("extract", field, months) for field in ("year", "month")] == [-1, -2]
    with pytest.raises(PySparkException, match="INVALID_EXTRACT_FIELD"):
        evaluate("extract", "year", Literal(14, T.YearMonthIntervalType(1, 1)))


@pytest.mark.parametrize(
    ("name", "pattern"), [("date_format", "YYYY-ww"), ("to_date", "HH z"), ("to_date", "yMd")]
)
def test_a_pattern_with_no_exact_translation_is_refused(name: str, pattern: str) -> None:
    with pytest.raises(PySparkNotImplementedError):
        evaluate(name, "2021", pattern)
