"""Date and time functions through the Python API. Spark's recorded answers cover their edges."""

import random
from datetime import date, datetime, timedelta

import pytest

from rayrdd.errors import PySparkException, PySparkNotImplementedError, PySparkValueError
from rayrdd.sql import Column, SparkSession
from rayrdd.sql import functions as F
from rayrdd_dataframe.functions.java_time import format_time, parse_clock, parse_time

NEW_YORK = "America/New_York"
STAMP = F.expr("TIMESTAMP '2021-03-04 05:06:07.089123'")
FIELDS = [F.lit(one) for one in (2021, 3, 4, 5, 6, 7.5)]
CALLS = [
    (F.monthname(STAMP), "Mar"),
    (F.dayname(STAMP), "Thu"),
    (F.date_format(STAMP, "d/M/yy h:mm a"), "4/3/21 5:06 AM"),
    (F.unix_date(F.lit(date(1970, 1, 3))), "2"),
    (F.date_from_unix_date("two"), "1970-01-03"),
    (F.unix_millis(STAMP), "1614834367089"),
    (F.unix_micros(STAMP), "1614834367089123"),
    (F.timestamp_millis("two"), "1970-01-01 00:00:00.002"),
    (F.timestamp_micros("two"), "1970-01-01 00:00:00.000002"),
    (F.try_to_date("text", "dd/MM/yyyy"), "2021-03-04"),
    (F.try_to_date("text"), None),
    (F.to_unix_timestamp("text", "pattern"), "1614816000"),
    (F.to_timestamp_ltz("text", "pattern"), "2021-03-04 00:00:00"),
    (F.to_timestamp_ntz("text", "pattern"), "2021-03-04 00:00:00"),
    (F.timestamp_add("Quarter", "two", STAMP), "2021-09-04 05:06:07.089123"),
    (F.timestamp_diff("week", F.lit("2021-02-01"), STAMP), "4"),
    (F.time_bucket(F.lit(timedelta(minutes=15)), STAMP), "2021-03-04 05:00:00"),
    (F.convert_timezone(None, F.lit(NEW_YORK), STAMP), "2021-03-04 00:06:07.089123"),
    (F.current_timezone(), "UTC"),
    (F.localtimestamp() == F.now(), "true"),
    (F.make_ym_interval(months="two"), "INTERVAL '0-2' YEAR TO MONTH"),
    (F.make_dt_interval(mins="two"), "INTERVAL '0 00:02:00' DAY TO SECOND"),
    (F.make_interval(weeks="two", secs=F.lit(1.5)), "14 days 1.5 seconds"),
    (F.try_make_interval(F.lit(2**31 - 1)), None),
    (F.make_timestamp(*FIELDS, timezone=F.lit(NEW_YORK)), "2021-03-04 10:06:07.5"),
    (F.make_timestamp_ltz(*FIELDS), "2021-03-04 05:06:07.5"),
    (F.make_timestamp_ntz(*FIELDS), "2021-03-04 05:06:07.5"),
    (F.try_make_timestamp(*FIELDS[:5], F.lit(61)), None),
    (F.try_make_timestamp_ltz(*FIELDS[:5], F.lit(61)), None),
    (F.try_make_timestamp_ntz(*FIELDS[:5], F.lit(61)), None),
]
PATTERNS = [
    "yyyy-MM-dd HH:mm:ss.SSSSSSSSS",
    "yyyy-MM-dd'T'HH:mm[:ss][.SSS][XXX]",
    "MMM d[,] yyyy h:mm a",
    "yyyyMMdd[HHmm]",
    "ddMMyy H.m.s.S",
    "d MMMM yyyy HH X",
    "dd/MMM/yyyy:HH:mm:ss Z",
    "[dd.]MM[.yyyy] HH",
]


def test_wrappers(spark: SparkSession) -> None:
    frame = spark.createDataFrame(
        [(2, "04/03/2021", "dd/MM/y")], "two int, text string, pattern string"
    )
    row = frame.select(*[call.cast("string") for call, _ in CALLS]).first()
    assert list(row) == [expected for _, expected in CALLS]


def test_fields_and_a_whole_date_exclude_each_other() -> None:
    with pytest.raises(PySparkValueError, match="CANNOT_SET_TOGETHER"):
        F.make_timestamp(*FIELDS, date="day")


def test_a_text_that_does_not_fit_is_shown(spark: SparkSession) -> None:
    frame = spark.createDataFrame([("31/04/2021",)], "text string")
    with pytest.raises(PySparkException, match=r"CANNOT_PARSE_TIMESTAMP.*31/04/2021.*dd/MM/yyyy"):
        frame.select(F.to_date("text", "dd/MM/yyyy")).collect()


@pytest.mark.parametrize(
    "call",
    [
        F.call_function("unix_nanos", STAMP),
        F.date_format(STAMP, "v"),
        F.try_to_timestamp(F.lit("05 IST"), F.lit("HH z")),
        F.make_timestamp(date=F.current_date(), time=F.lit("05:06")),
    ],
)
def test_what_is_not_supported_says_so(spark: SparkSession, call: Column) -> None:
    with pytest.raises(PySparkNotImplementedError):
        spark.range(1).select(call).collect()


@pytest.fixture
def legacy(start) -> SparkSession:
    settings = {"spark.sql.legacy.timeParserPolicy": "LEGACY", "spark.sql.ansi.enabled": "false"}
    return SparkSession(start(settings | {"spark.sql.session.timeZone": "UTC"}))


def test_the_legacy_parser_refuses_rare_patterns(legacy: SparkSession) -> None:
    for text, pattern in ("2021 9", "YYYY w"), ("2021 Mon", "yyyy EEE"), ("5 PST", "H z"):
        with pytest.raises(PySparkNotImplementedError, match="LEGACY"):
            legacy.range(1).select(F.to_date(F.lit(text), pattern)).collect()


#: A text, its pattern, and what Spark's functions and its readers of files make of them.
LEGACY_TIMES = [
    ("2021-3-4 and so on", "yyyy-MM-dd", "2021-03-04 00:00:00", "2021-03-04 00:00:00"),
    ("2021-02-30", "yyyy-MM-dd", None, "2021-03-02 00:00:00"),
    ("1500-02-29", "yyyy-MM-dd", "1500-03-01 00:00:00", "1500-03-01 00:00:00"),
    ("3/4/21", "MM/dd/yyyy", "0021-03-04 00:00:00", "0021-03-04 00:00:00"),
    ("3/4/99", "M/d/yy", "1999-03-04 00:00:00", "1999-03-04 00:00:00"),
    ("3/4/2021", "M/d/yy", "2021-03-04 00:00:00", "2021-03-04 00:00:00"),
    ("2021034", "yyyyMMdd", "2021-03-04 00:00:00", "2021-03-04 00:00:00"),
    ("4-MARCH-2021", "dd-MMM-yyyy", "2021-03-04 00:00:00", "2021-03-04 00:00:00"),
    ("Fri 4 Mar 2021", "EEE d MMM yyyy", None, "2021-03-04 00:00:00"),
    ("12:06 am", "hh:mm aa", "1970-01-01 00:06:00", "1970-01-01 00:06:00"),
    ("5:06 +0530", "H:mm Z", "1969-12-31 23:36:00", "1969-12-31 23:36:00"),
    ("07.8", "ss.SSS", "1970-01-01 00:00:07.008", "1970-01-01 00:00:07.008"),
    ("07.891234", "ss.SSSSSS", None, "1970-01-01 00:00:07.891234"),
]


def test_the_legacy_parser_reads_as_spark_2_did(legacy: SparkSession) -> None:
    calls = []
    for text, pattern, _, _ in LEGACY_TIMES:
        in_file = F.from_csv(F.lit(text), "t timestamp", {"timestampFormat": pattern}).t
        calls += [F.to_timestamp(F.lit(text), pattern), in_file]
    row = legacy.range(1).select([one.cast("string") for one in calls]).first()
    assert list(row) == [time for case in LEGACY_TIMES for time in case[2:]]


def test_the_legacy_parser_takes_the_later_of_two_instants(legacy: SparkSession) -> None:
    legacy.conf.set("spark.sql.session.timeZone", NEW_YORK)
    texts = ["2021-11-07 01:30:00", " 2021-11-07 01:30:00", "2021-03-14 02:30:00"]
    seconds = legacy.createDataFrame(zip(texts), "t string").select(F.unix_timestamp("t"))
    assert seconds.collect() == [(1636266600,), (1636266600,), (None,)]


def test_the_legacy_rules_reach_files(legacy: SparkSession, tmp_path) -> None:
    (tmp_path / "in.csv").write_text("3/4/2021 x\n")
    df = legacy.read.csv(str(tmp_path / "in.csv"), "day date", dateFormat="MM/dd/yyyy")
    df.write.csv(str(tmp_path / "out"), dateFormat="YYYY w u")
    assert legacy.read.text(str(tmp_path / "out")).collect() == [("2021 10 4",)]


def test_the_legacy_calendar_is_julian_before_1582(legacy: SparkSession) -> None:
    df = legacy.sql("values (date'1500-03-01'), (date'1582-10-10'), (date'2020-12-27') t(day)")
    written = df.select(F.date_format("day", "EEE D MM-dd"), F.date_format("day", "YYYY"))
    assert written.collect() == [
        ("Sun 61 03-01", "1500"),
        ("Fri 278 10-15", "1582"),
        ("Sun 362 12-27", "2021"),
    ]


def test_the_legacy_parser_writes_what_both_rules_agree_on(legacy: SparkSession, tmp_path) -> None:
    df = legacy.sql("select timestamp'2021-03-04 05:06:07.089' t")
    df.write.csv(str(tmp_path / "csv"))
    df.write.json(str(tmp_path / "json"))
    assert legacy.read.text([str(tmp_path / "csv")]).collect() == [("2021-03-04T05:06:07.089Z",)]
    assert legacy.read.json(str(tmp_path / "json"), "t timestamp").collect() == df.collect()
    written = df.select(F.date_format("t", "EEE d MMM yyyy 'at' h a"), F.from_unixtime(F.lit(61)))
    assert written.collect() == [("Thu 4 Mar 2021 at 5 AM", "1970-01-01 00:01:01")]


def test_the_legacy_parser_reads_the_usual_pattern_roughly(legacy: SparkSession) -> None:
    texts = ["1970-01-01 00:01:01", " 1970-1-1  0:1:001.5 x", "1970-01-01", "1970-02-30 00:00:00"]
    df = legacy.createDataFrame(zip(texts), "t string")
    assert [row[0] for row in df.select(F.unix_timestamp("t")).collect()] == [61, 61, None, None]


def test_a_formatted_expression_can_be_grouped_by(spark: SparkSession) -> None:
    month = "date_format(timestamp_seconds(id * 86400) + INTERVAL 1 MONTH, 'yyyy-MM')"
    rows = spark.sql(
        f"SELECT {month}, count(*) FROM range(40) GROUP BY {month} ORDER BY 1"
    ).collect()
    assert rows == [("1970-02", 31), ("1970-03", 9)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT date_format(max(t), 'dd HH') FROM times", ["03 19"]),
        ("SELECT date_format(lag(t) OVER (ORDER BY t), 'dd') FROM times", [None, "01", "02"]),
        ("SELECT date_format((SELECT min(t) FROM times) + INTERVAL 1 DAY, 'dd')", ["02"]),
        ("SELECT max(date_format(date_trunc('day', t), 'dd HH')) FROM times", ["03 00"]),
        (
            "SELECT transform(array(t), x -> date_format(x + make_interval(0, 1), 'MM'))[0] "
            "FROM times WHERE to_date(date_format(t, 'd/M/y'), 'd/M/y') = '1970-01-02'",
            ["02"],
        ),
        (
            "SELECT count(*) FROM times a JOIN times b "
            "ON date_format(a.t + INTERVAL 1 DAY, 'dd') = date_format(b.t, 'dd')",
            [2],
        ),
        (
            "SELECT date_format(date_trunc('day', t), 'yyyy') FROM times "
            "GROUP BY date_trunc('day', t) HAVING date_trunc('day', t) > '1970-01-02'",
            ["1970"],
        ),
    ],
)
def test_calls_combine_with_other_clauses(
    spark: SparkSession, query: str, expected: list[object]
) -> None:
    spark.conf.set("spark.sql.session.timeZone", NEW_YORK)
    try:
        times = "WITH times AS (SELECT timestamp_seconds(id * 86400) t FROM range(1, 4))"
        assert [value for (value,) in spark.sql(f"{times} {query}").collect()] == expected
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_kernel_agrees_with_python(spark: SparkSession, pattern: str) -> None:
    draw = random.Random(pattern)
    rows = []
    for _ in range(1000):
        instant = draw.randrange(10**14, 2 * 10**15)
        written = format_time(instant, pattern, draw.choice([NEW_YORK, "UTC", "+05:30"]))
        at = draw.randrange(1, len(written) + 1)
        put = draw.choice(["", "", *"0123569 .:-+Z"])
        rows.append(
            (instant, written[:at] + put + written[at + draw.choice([0, 0, 1, 3, 4, 99]) :])
        )
    spark.conf.set("spark.sql.session.timeZone", NEW_YORK)
    try:
        found = (
            spark.createDataFrame(rows, "instant long, text string")
            .select(
                F.date_format(F.timestamp_micros("instant"), pattern),
                F.unix_micros(F.try_to_timestamp("text", F.lit(pattern))),
            )
            .collect()
        )
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
    assert found == [
        (format_time(instant, pattern, NEW_YORK), parse_time(text, pattern, NEW_YORK))
        for instant, text in rows
    ]
    assert any(parsed for _, parsed in found)


def test_a_clock_is_read_whatever_its_zone() -> None:
    micros = parse_clock("2021-03-04 05:06 +09:00", "yyyy-MM-dd HH:mm XXX")
    assert micros == (datetime(2021, 3, 4, 5, 6) - datetime(1970, 1, 1)) // timedelta(
        microseconds=1
    )
