import contextlib
import functools
import importlib
import traceback
from datetime import date, datetime
from decimal import Decimal
from urllib.parse import quote

import databases
import pytest
from databases import PASSWORD

from rayrdd import SparkConf, SparkContext
from rayrdd.errors import (
    AnalysisException,
    IllegalArgumentException,
    PySparkException,
    PySparkNotImplementedError,
)
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F
from support import kill_worker

only = functools.partial(pytest.mark.parametrize, "db", indirect=True)
SERVERS = ["postgres", "mysql"]


@pytest.fixture(scope="module")
def spark():
    conf = SparkConf().set("spark.sql.session.timeZone", "UTC")
    with SparkSession(SparkContext("local[2,3]", "test", conf=conf)) as session:
        yield session


@pytest.fixture(scope="module")
def started():
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda kind: stack.enter_context(getattr(databases, kind)()))


@pytest.fixture(params=[*SERVERS, "sqlite"])
def db(request, started, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    database = started(request.param)
    database.clear()
    return database


def rows(frame):
    return sorted(map(tuple, frame.collect()), key=repr)


def ids(db, table="t"):
    return [one for (one,) in db.run(f"SELECT id FROM {table} ORDER BY id")]


def texts(frame):
    return list(frame.select([frame[name].cast("string") for name in frame.columns]).first())


def plan(frame, capsys):
    frame.explain(True)
    return capsys.readouterr().out


def test_values_come_back_as_written(spark, db):
    schema = (
        "b boolean, i int, l long, f float, d double, m decimal(38,10), p decimal(5,2), s string, "
        "day date, at timestamp"
    )
    moment = datetime(2021, 3, 4, 5, 6, 7, 123456)
    big = Decimal("1234567890123456789012345678.0123456789")
    awkward = 'it\'s "x", \\N %s ? \t\r\n\\.\n😀 '
    numbers = (-(2**31), 2**63 - 1, 1.2345678, 0.1 + 0.2, big, Decimal("1.10"))
    data = [
        (True, *numbers, awkward, date(1, 1, 1), moment),
        (False, 0, 0, 0.0, 1e-300, Decimal(0), Decimal("-999.99"), "", date(9999, 12, 31), moment),
        (None,) * 10,
    ]
    frame = spark.createDataFrame(data, schema)
    with_bytes = frame.withColumn("raw", F.unhex(F.when(frame.b, "00ff5c27")))
    for table, written in [("t", frame), ("u", with_bytes)]:
        db.write(written, table)
        read = db.read(spark, table)
        assert rows(read) == rows(written)
        widened = {"i": "bigint", "f": "double"} if db.kind == "sqlite" else {}
        assert dict(read.dtypes) == dict(written.dtypes) | widened
    assert db.tables() == ["t", "u"]


TYPES = {
    "postgres": [
        ("smallint", "1", "smallint", "1"),
        ("numeric", "1.5", "decimal(38,18)", "1.500000000000000000"),
        ("numeric(40,4)", "1.005", "decimal(38,2)", "1.01"),
        ("numeric(2,-2)", "1200", "decimal(4,0)", "1200"),
        ("char(3)", "'a'", "string", "a  "),
        ("jsonb", """'{"a":1}'""", "string", '{"a": 1}'),
        ("inet", "'10.0.0.1'", "string", "10.0.0.1"),
        ("interval", "'1 month'", "string", "1 mon"),
        ("bit(1)", "'1'", "boolean", "true"),
        ("bit(3)", "'101'", "binary", "101"),
        ("time", "'01:02:03'", "timestamp", "1970-01-01 01:02:03"),
        ("timetz", "'05:00+02'", "timestamp", "1970-01-01 03:00:00"),
        ("date", "'infinity'", "date", "9999-12-31"),
        ("timestamptz", "'-infinity'", "timestamp", "0001-01-01 00:00:00"),
        ("int[]", "'{1,NULL}'", "array<int>", "[1, null]"),
        ("text[][]", "'{{a},{b}}'", "array<array<string>>", "[[a], [b]]"),
        ("timestamptz[]", "'{2020-01-01 02:00+02}'", "array<timestamp>", "[2020-01-01 00:00:00]"),
        ("mood", "'ok'", "string", "ok"),
        ("mood[]", "'{ok}'", "array<string>", "[ok]"),
    ],
    "mysql": [
        ("tinyint(1)", "1", "boolean", "true"),
        ("tinyint", "-1", "tinyint", "-1"),
        ("tinyint unsigned", "255", "smallint", "255"),
        ("mediumint unsigned", "1", "int", "1"),
        ("int unsigned", "4294967295", "bigint", "4294967295"),
        ("bigint unsigned", "18446744073709551615", "decimal(20,0)", "18446744073709551615"),
        ("decimal(6,2) unsigned", "1.5", "decimal(6,2)", "1.50"),
        ("bit(8)", "65", "binary", "A"),
        ("year", "2020", "date", "2020-01-01"),
        ("time", "'01:02:03'", "timestamp", "1970-01-01 01:02:03"),
        ("enum('a','b')", "'b'", "string", "b"),
        ("json", "'[1]'", "string", "[1]"),
        ("varchar(3) collate utf8mb4_bin", "'a'", "string", "a"),
        ("varbinary(3)", "'a'", "binary", "a"),
    ],
    "sqlite": [
        ("int", "5000000000", "bigint", "5000000000"),
        ("", "1.5", "double", "1.5"),
        ("numeric", "2", "bigint", "2"),
        ("decimal(4,2)", "1.1", "decimal(4,2)", "1.10"),
        ("datetime", "86400000", "timestamp", "1970-01-02 00:00:00"),
        ("timestamp", "'2020-01-01T02:00:00+02:00'", "timestamp", "2020-01-01 00:00:00"),
        ("date", "'2020-01-02'", "date", "2020-01-02"),
    ],
}


def test_the_databases_own_types(spark, db):
    declared, values, kinds, expected = zip(*TYPES[db.kind])
    columns = ", ".join(f"c{at} {kind}" for at, kind in enumerate(declared))
    enum = ["CREATE TYPE mood AS ENUM ('ok')"] if db.kind == "postgres" else []
    db.run(*enum, f"CREATE TABLE t ({columns})", f"INSERT INTO t VALUES ({', '.join(values)})")
    frame = db.read(spark, "t")
    assert [kind for _, kind in frame.dtypes] == list(kinds)
    assert texts(frame) == list(expected)


@only(["postgres"])
def test_values_take_the_types_of_an_existing_table(spark, db):
    db.run("CREATE TABLE t (id serial, doc jsonb, n int, m int, tags text[], at timestamptz[])")
    frame = spark.sql(
        """SELECT '{"a": 1}' AS DOC, 2.0d AS n, 2.5 AS m, array('a,"', NULL, 'NULL') AS tags,
        array(timestamp'2020-01-01') AS at"""
    )
    db.write(frame, "t", "append")
    assert db.run("SELECT id, doc, n, m, tags, at[1] = '2020-01-01Z' FROM t") == [
        (1, {"a": 1}, 2, 3, ['a,"', None, "NULL"], True)
    ]


def test_timestamps_without_a_zone_are_in_the_programs(spark, db, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    db.run(f"CREATE TABLE t (at {'datetime' if db.kind == 'mysql' else 'timestamp'})")
    db.write(spark.sql("SELECT timestamp'2020-01-01 00:00:00' AS at"), "t", "append")
    assert str(db.run("SELECT at FROM t")[0][0]) == "2020-01-01 09:00:00"
    assert texts(db.read(spark, "t").where("at <= '2020-01-01'")) == ["2020-01-01 00:00:00"]
    assert texts(db.read(spark, "t", preferTimestampNTZ=True)) == ["2020-01-01 09:00:00"]


def test_names_stay_names(spark, db):
    names = ["select", 'a"b`c', "100% ?", "x.y {0}", "'); DROP TABLE t; --"]
    frame = spark.createDataFrame([(1, 2, 3, 4, "it's \\")]).toDF(*names)
    table = db.quoted("odd %s. table")
    for mode in ("error", "overwrite", "append"):
        db.write(frame, table, mode)
    read = db.read(spark, table)
    assert read.columns == names
    assert rows(read.where(read[4] == "it's \\")) == rows(frame) * 2
    with pytest.raises(IllegalArgumentException, match="table's name"):
        db.write(frame, "t; DROP TABLE u")


def test_partitions_hold_each_row_once(spark, db):
    frame = spark.range(-5, 25).selectExpr(
        "nullif(id, 24) AS id",
        "date'2020-01-01' + int(id) AS day",
        "timestamp_seconds(1600000000 + id) AS at",
        "decimal(id) * 1.0000000000 AS amount",
    )
    db.write(frame, "t")

    def sizes(frame):
        return frame.rdd.glom().map(len).collect()

    def ranged(*arguments):
        return spark.read.jdbc(db.url, "t", *arguments, properties=db.login)

    assert sizes(ranged("ID", 0, 10, 4)) == [9, 2, 2, 17]
    assert sizes(ranged("amount", 0, 20, 4)) == [10, 5, 5, 10]
    assert sizes(ranged("day", "2020-01-01", "2020-01-11", 3)) == [9, 3, 18]
    assert sizes(ranged("at", "2020-09-13 12:26:40", "2020-09-13 12:26:50", 2)) == [10, 20]
    predicates = ["id % 2 = 0 OR id = 1", "id = 3 -- three"]
    chosen = spark.read.jdbc(db.url, "t", predicates=predicates, properties=db.login)
    assert sizes(chosen.where("id > 0")) == [12, 1]


CONDITIONS = [
    "s = 'a'", "s <> 'a'", "s > 'B'", "s IN ('A', '😀')", "s NOT IN ('a')", "s IS NULL", "c = 'a'",
    "id >= 2 AND 4 > id", "id NOT IN (1, 2)", "id IN (1, NULL)", "id <=> 2", "NOT id <=> 2",
    "id = 1 OR s = 'b'", "f = float(0.1)", "d = 0.1d", "d < double('nan')", "day > '2020-01-01'",
]  # fmt: skip


def test_pushdown_changes_no_answer(spark, db):
    text = {"mysql": "CHARACTER SET latin1", "sqlite": "COLLATE NOCASE"}.get(db.kind, "")
    db.run(
        f"CREATE TABLE t (id int, s varchar(9) {text}, c char(3), f float4, d float8, day date)",
        """INSERT INTO t VALUES (1, 'A', 'a', 0.1, 0.1, '2020-01-01'),
        (2, 'a ', 'b', 1, 1, '2020-01-02'), (3, 'a', 'c', 2, 2, NULL), (4, 'b', 'd', 3, 3, NULL),
        (NULL, NULL, NULL, NULL, NULL, NULL)""",
    )

    def answers(frame):
        each = [frame.where(one).select(F.lit(one), "id") for one in CONDITIONS]
        return rows(functools.reduce(type(frame).union, each))

    frame = db.read(spark, "t")
    assert answers(frame) == answers(db.read(spark, "t", pushDownPredicate=False))
    assert rows(frame.where("s = 'a'").select("id").limit(1)) == [(3,)]
    assert rows(frame.where("c = 'a'").select("id")) == [(1,)]
    assert rows(frame.where("id % 4 = 0").select("id").limit(1)) == [(4,)]


@only(["postgres"])
def test_columns_filters_and_limits_reach_the_database(spark, db):
    table = """(SELECT id, date '2020-01-01' + id AS day, 1 / (3 - id) AS risky
        FROM generate_series(1, 3) AS id) AS t"""
    frame = db.read(spark, table)
    with pytest.raises(Exception, match="division by zero"):
        frame.collect()
    assert rows(frame.select("id")) == [(1,), (2,), (3,)]
    assert len(frame.where("id < 3").collect()) == 2
    assert len(frame.where("day < date_add('2020-01-01', 3)").collect()) == 2
    assert len(frame.where("id > 0").take(2)) == 2


def test_a_read_stops_when_enough_rows_have_come(spark, db):
    db.write(spark.range(1000), "t")
    billion = db.read(spark, "(SELECT a.id FROM t a, t b, t c) AS many", pushDownLimit=False)
    assert len(billion.take(3)) == 3


def test_queries_custom_types_and_session_statements(spark, db):
    db.run("CREATE TABLE t (id int, s text)", "INSERT INTO t VALUES (1, '12'), (2, 'x')")
    reader = spark.read.format("jdbc").options(url=db.url, fetchsize=1, **db.login)
    query = "SELECT id, s, id + 1 AS n FROM t WHERE s LIKE '1%';"
    frame = reader.load(query=query, customSchema="ID string, s decimal(4,1), n double")
    assert rows(frame) == [("1", Decimal("12.0"), 2.0)]
    with pytest.raises(Exception, match="`s` is read as INT, but holds 'x'"):
        db.read(spark, "t", customSchema="s int").collect()
    setup = "CREATE TEMPORARY TABLE mine AS SELECT 7 AS id"
    assert rows(db.read(spark, "mine", sessionInitStatement=setup)) == [(7,)]


@only(["sqlite"])
def test_a_temporary_view_in_sql(spark, db):
    db.write(spark.range(3), "t")
    options = f"url '{db.url}', dbtable 't'"
    spark.sql(f"CREATE TEMPORARY VIEW v USING org.apache.spark.sql.jdbc OPTIONS ({options})")
    assert rows(spark.sql("SELECT sum(id) FROM v")) == [(3,)]
    spark.sql("CACHE TABLE v")
    spark.sql("INSERT OVERWRITE v SELECT * FROM v WHERE id = 2")
    spark.sql("INSERT INTO v (id) VALUES (7), (NULL)")
    assert rows(spark.sql("SELECT sum(id), count(*) FROM v")) == [(9, 3)]
    spark.sql("DROP VIEW v")


def test_save_modes(spark, db):
    db.write(spark.range(2), "t", "append", batchsize=1)
    with pytest.raises(AnalysisException, match="already exists"):
        db.write(spark.range(9), "t")
    db.write(spark.range(9), "t", "ignore")
    db.write(spark.range(2, 3), "t", "append", numPartitions=1)
    assert ids(db) == [0, 1, 2]
    with pytest.raises(AnalysisException, match="no column `other`"):
        db.write(spark.range(1).toDF("other"), "t", "append")
    db.write(
        db.read(spark, "t").selectExpr("id + 10 AS id", "if(id >= 0, 'x', NULL) AS s"),
        "t",
        "overwrite",
    )
    assert db.run("SELECT * FROM t ORDER BY id") == [(10, "x"), (11, "x"), (12, "x")]
    db.write(db.read(spark, "t").select("id").where("id = 11"), "t", "overwrite", truncate=True)
    assert db.run("SELECT * FROM t") == [(11, None)]
    db.write(spark.range(0), "t", "overwrite")
    assert (ids(db), db.tables()) == ([], ["t"])


@only(SERVERS)
def test_a_new_table_takes_the_stated_types_and_options(spark, db):
    extra, look = {
        "postgres": ("WITH (fillfactor = 70)", "SELECT reloptions FROM pg_class WHERE relname='t'"),
        "mysql": ("COMMENT 'fillfactor'", "SHOW CREATE TABLE t"),
    }[db.kind]
    stated = {"createTableColumnTypes": "S varchar(3)", "createTableOptions": extra}
    db.write(spark.sql("SELECT 'abc' AS s"), "t", **stated)
    assert "fillfactor" in str(db.run(look))
    with pytest.raises(Exception, match="too long"):
        db.write(spark.sql("SELECT 'abcd' AS s"), "t", "append")
    assert db.run("SELECT * FROM t") == [("abc",)]


def test_a_failed_write_leaves_the_old_rows(spark, db):
    db.run("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (100)")
    twice = spark.range(4).selectExpr("id % 3 AS id")
    for frame, mode, options in [
        (spark.range(4).selectExpr("6 div (3 - id) AS id"), "overwrite", {}),
        (twice, "append", {}),
        (twice, "overwrite", {"truncate": True}),
        (twice, "overwrite", {"createTableOptions": "NO SUCH OPTION"}),
    ]:
        with pytest.raises(Exception, match=r"(?i)zero|duplicate|unique|syntax"):
            db.write(frame, "t", mode, **options)
        assert (ids(db), db.tables()) == ([100], ["t"])


@only(SERVERS)
def test_an_overwrite_spares_the_tables_that_refer_to_it(spark, db):
    db.run(
        "CREATE TABLE t (id int PRIMARY KEY)",
        "CREATE TABLE u (id int, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)",
        "INSERT INTO t VALUES (5)",
        "INSERT INTO u VALUES (5)",
    )
    for truncate in (False, True):
        with pytest.raises(PySparkException, match=r"foreign key|depend"):
            db.write(spark.range(1), "t", "overwrite", truncate=truncate)
    assert (ids(db), ids(db, "u"), db.tables()) == ([5], [5], ["t", "u"])


def test_a_retried_task_adds_its_rows_once(spark, db, tally):
    def dying(batches):
        yield from batches
        if tally.first_time("midway"):
            raise OSError("the first attempt fails with its rows sent")

    db.write(spark.range(0, 100, 1, 2).mapInArrow(dying, "id long"), "t")
    assert not tally.first_time("midway")
    assert ids(db) == list(range(100))


@only(SERVERS)
def test_a_task_that_dies_after_its_commit_adds_its_rows_once(spark, db, tally):
    driver = {"postgres": "psycopg", "mysql": "pymysql"}[db.kind]

    def dying(batches):
        if tally.first_time("late"):
            # A task closes its connection after it commits, and before it reports.
            connections = importlib.import_module(driver).Connection
            connections.close = lambda _: kill_worker() if tally.first_time("killed") else None
        yield from batches

    db.write(spark.range(0, 100, 1, 2).mapInArrow(dying, "id long"), "t")
    assert not tally.first_time("killed")
    assert ids(db) == list(range(100))


@only(SERVERS)
def test_a_user_who_may_not_make_tables_can_append(spark, db):
    clerk, how = {
        "postgres": ("clerk", "PASSWORD"),
        "mysql": ("clerk@'127.0.0.1'", "IDENTIFIED BY"),
    }[db.kind]
    db.run(
        "CREATE TABLE t (id int)",
        f"CREATE USER {clerk} {how} 'pw'",
        f"GRANT SELECT, INSERT ON t TO {clerk}",
    )
    db.write(spark.range(5), "t", "append", user="clerk", password="pw")
    assert ids(db) == list(range(5))


@only(SERVERS)
def test_no_plan_or_error_holds_the_password(spark, db, capsys):
    db.run("CREATE TABLE t (id int)")
    url = f"{db.url}?user=tester&password={quote(PASSWORD)}"
    frame = spark.read.jdbc(url, "t")
    shown = plan(frame.where("id > 1"), capsys)
    assert "JDBCRelation(t)" in shown
    for failing in [
        lambda: spark.read.jdbc(url, "missing"),
        lambda: spark.read.jdbc(url + "x", "t"),
        lambda: spark.read.jdbc(url.replace("?", ";"), "t"),
        lambda: spark.read.jdbc(url.replace("&", ";"), "t"),
        lambda: spark.read.jdbc(url.replace("jdbc:", "jdbc:oracle:"), "t"),
        lambda: db.run("DROP TABLE t") or frame.collect(),
    ]:
        with pytest.raises(Exception) as caught:
            failing()
        shown += "".join(traceback.format_exception(caught.value))
    assert "s3cret" not in shown + "".join(capsys.readouterr())


@only(SERVERS)
def test_a_url_that_requires_ssl_gets_no_plain_connection(spark, db):
    wanted = {"postgres": "sslmode=require", "mysql": "useSSL=true&requireSSL=true"}[db.kind]
    with pytest.raises(PySparkException, match="SSL"):
        spark.read.jdbc(f"{db.url}?{wanted}", "(SELECT 1 AS id) t", properties=db.login)


@only(["sqlite"])
def test_what_cannot_be_done_is_named(spark, db):
    db.run("CREATE TABLE t (id int, s text)", "INSERT INTO t VALUES (1.5, '')")
    with pytest.raises(Exception, match=r"`id` is read as BIGINT, but holds 1\.5"):
        db.read(spark, "t").collect()
    with pytest.raises(IllegalArgumentException, match="NaN"):
        db.write(spark.sql("SELECT double('nan') AS d"), "u")
    with pytest.raises(IllegalArgumentException, match="array<int>"):
        db.write(spark.sql("SELECT array(1) AS a"), "u")
    with pytest.raises(IllegalArgumentException, match="together"):
        db.read(spark, "t", partitionColumn="id")
    with pytest.raises(PySparkNotImplementedError, match="jdbc:oracle"):
        spark.read.jdbc("jdbc:oracle:thin:@somewhere", "t")
    with pytest.raises(PySparkNotImplementedError, match=r"org\.h2\.Driver"):
        db.read(spark, "t", driver="org.h2.Driver")
    with pytest.raises(IllegalArgumentException, match="no SQLite database"):
        spark.read.jdbc(db.url + ".typo", "t")
    assert db.tables() == ["t"]
