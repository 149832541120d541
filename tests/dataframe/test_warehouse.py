"""Tables, views and the statements about them. Rows and conditions are PySpark 4.3's."""

import datetime
import os
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from rayrdd.errors import PySparkException
from rayrdd.sql import Row, SparkSession
from rayrdd.sql import functions as F


@pytest.fixture(params=[None, 3], ids=["plain", "partitioned"])
def spark(request, start, tmp_path):
    settings = {"spark.sql.warehouse.dir": str(tmp_path / "house")}
    if request.param:
        settings["spark.rayrdd.sql.forcePartitions"] = request.param
    return SparkSession(start(settings | {"spark.sql.session.timeZone": "UTC"}))


@pytest.fixture
def plain(start, tmp_path):
    """For statements whose outcome does not depend on how a query is spread."""
    return SparkSession(start({"spark.sql.warehouse.dir": str(tmp_path / "house")}))


def run(spark, script):
    for statement in script.split(";"):
        spark.sql(statement)


def rows(spark, query):
    return sorted(map(tuple, spark.sql(query).collect()), key=repr)


def listed(spark, statement):
    return [tuple(row) for row in spark.sql(statement).collect()]


def condition(spark, statement):
    with pytest.raises(PySparkException) as raised:
        spark.sql(statement).collect()
    return raised.value.getCondition()


def test_inserts_fill_defaults_and_cast(spark):
    run(
        spark,
        """
        create table t (k int, d date default '2020-01-02' not null, m decimal(5,2) default -1.5);
        insert into t (k) values (1);
        insert into t values (2.7, default, 3);
        insert into t by name select 4 m, 3L k;
        with w as (select 4) insert into t (k, m) select *, 0 from w;
        from range(2) insert into t (k) select 5 where id = 0 insert into t (k) select 6 + id
        """,
    )
    assert rows(spark, "select distinct d from t") == [(datetime.date(2020, 1, 2),)]
    assert dict(rows(spark, "select k, m from t")) == {
        **dict.fromkeys([1, 5, 6, 7], Decimal("-1.5")),
        2: 3,
        3: 4,
        4: 0,
    }


def test_char_columns_are_checked_padded_and_compared(spark):
    run(
        spark,
        """
        create table t (c char(3), v varchar(2), a array<struct<n: bigint, c: char(2)>>);
        insert into t select 'a', 'b    ', array(struct(1, 'x'), null)
        """,
    )
    assert rows(spark, "select * from t") == [("a  ", "b ", [Row(n=1, c="x "), None])]
    comparisons = "c = 'a', c = 'a     ', c in ('a', 'x'), c > 'a', c between 'a' and 'a', v = 'b'"
    assert rows(spark, f"select {comparisons} from t") == [(True, True, True, False, True, False)]
    assert spark.table("t").filter(F.col("c") == "a").count() == 1
    for values in "(c) values ('abcd')", "(a) select array(struct(1, 'abc'))":
        assert condition(spark, f"insert into t {values}") == "EXCEED_LIMIT_LENGTH"
    assert spark.table("t").count() == 1


def test_partitions_are_overwritten_as_asked(spark):
    run(
        spark,
        """
        create table t (v int) partitioned by (a string, b int);
        insert into t values (1, 'x/y=%', 1), (2, '007', 1), (3, '007', 2), (4, null, 1);
        insert overwrite t partition (a = '007', b) select 5, 3;
        insert overwrite t partition (a = 'x/y=%', b = 1) select 0 where false
        """,
    )
    assert rows(spark, "select * from t") == [(4, None, 1), (5, "007", 3)]
    assert listed(spark, "show partitions t") == [
        ("a=007/b=3",),
        ("a=__HIVE_DEFAULT_PARTITION__/b=1",),
        ("a=x%2Fy%3D%25/b=1",),
    ]
    run(
        spark,
        """
        set spark.sql.sources.partitionOverwriteMode = dynamic;
        insert overwrite t select v + 1, a, b from t where b = 3;
        alter table t partition (a = '007', b = 3) rename to partition (a = 'z', b = 3);
        alter table t rename to u
        """,
    )
    assert rows(spark, "select * from u") == [(4, None, 1), (6, "z", 3)]
    spark.sql("truncate table u partition (b = 1)")
    assert rows(spark, "select * from u") == [(6, "z", 3)]


def test_views_frames_and_caches_see_later_inserts(spark):
    run(
        spark,
        """
        create table t (a int);
        insert into t values (1);
        create view kept as select * from t;
        create temp view total as select sum(a) s from kept;
        cache table total
        """,
    )
    frame = spark.table("t").filter("a > 0").cache()
    assert frame.count() == 1
    spark.sql("insert into t values (2)")
    assert (frame.count(), rows(spark, "table total")) == (2, [(3,)])
    assert frame.is_cached
    assert spark.catalog.isCached("total")
    spark.sql("alter table t add columns (b int default 7)")
    spark.sql("insert into t values (3, null)")
    assert rows(spark, "table t") == [(1, 7), (2, 7), (3, None)]
    assert rows(spark, "table kept") == [(1,), (2,), (3,)]
    run(spark, "drop table t; create table t (a bigint); insert into t values (9)")
    assert rows(spark, "table total") == [(9,)]
    assert spark.table("kept").dtypes == [("a", "int")]


def test_a_recursive_view_sees_later_inserts(plain):
    run(
        plain,
        """
        create table edge as select 1 a, 2 b;
        create view reach as with recursive r(n) as
          (select 1 union all select b from r join edge on a = n) select * from r;
        cache table reach;
        insert into edge values (2, 3)
        """,
    )
    assert rows(plain, "table reach") == [(1,), (2,), (3,)]


def test_writers(spark, tmp_path):
    numbers = spark.range(4).selectExpr("id", "id % 2 k")
    numbers.write.partitionBy("k").bucketBy(2, "id").sortBy("id").saveAsTable("t")
    numbers.limit(0).write.mode("ignore").saveAsTable("t")
    spark.sql("select 5L k, 6L id").write.partitionBy("k").mode("append").saveAsTable("t")
    writer = spark.sql("select 9, 0").write.option("partitionOverwriteMode", "dynamic")
    writer.insertInto("t", overwrite=True)
    assert rows(spark, "table t") == [(1, 1), (3, 1), (6, 5), (9, 0)]
    assert [(c.name, c.isPartition, c.isBucket) for c in spark.catalog.listColumns("t")] == [
        ("id", False, True),
        ("k", True, False),
    ]
    with pytest.raises(PySparkException, match="UNSUPPORTED_OVERWRITE"):
        spark.read.table("t").write.mode("overwrite").saveAsTable("t")
    spark.sql("select 'x' z").write.saveAsTable("t", "json", "overwrite", path=tmp_path / "out")
    assert rows(spark, "table t") == [("x",)]
    assert not (tmp_path / "house/t").exists()


def test_write_to(plain):
    numbers = plain.range(3).selectExpr("id", "id % 2 k")
    numbers.writeTo("t").using("csv").partitionedBy("k").tableProperty("a", "b").create()
    plain.sql("select 1L k, 7L id").writeTo("t").overwritePartitions()
    plain.sql("select 2L k, 8L id").writeTo("t").append()
    assert rows(plain, "table t") == [(0, 0), (2, 0), (7, 1), (8, 2)]
    assert plain.catalog.getTableProperties("t") == {"a": "b"}
    plain.range(1).writeTo("t").createOrReplace()
    assert rows(plain, "table t") == [(0,)]


def test_a_failed_write_leaves_the_table_as_it_was(plain):
    plain.range(2).write.saveAsTable("t")
    failing = plain.range(3).selectExpr("6 div (2 - id) id")
    for write in failing.write.mode("overwrite").saveAsTable, failing.write.insertInto:
        with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
            write("t")
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        failing.write.saveAsTable("u")
    assert rows(plain, "table t") == [(0,), (1,)]
    assert not plain.catalog.tableExists("u")


def test_dropping_deletes_only_what_a_table_owns(plain, tmp_path):
    places = ["outside", "moved", "part", "house/m/guest", "db/mine"]
    for place in places[:3]:
        plain.sql("select 1 v").write.parquet(str(tmp_path / place))
    run(
        plain,
        f"""
        create table e using parquet location '{tmp_path}/outside';
        create table s (v int);
        alter table s set location '{tmp_path}/moved';
        create table m (v int) partitioned by (p int);
        insert into m values (2, 2);
        alter table m add partition (p = 1) location '{tmp_path}/part';
        create table guest using parquet location '{tmp_path}/house/m/guest' as select 1 v;
        create database d location '{tmp_path}/db';
        create table d.t as select 1 v;
        insert overwrite directory '{tmp_path}/db/mine' using parquet select 1 v
        """,
    )
    assert rows(plain, "table m") == [(1, 1), (2, 2)]
    with pytest.raises(PySparkException, match="would delete"):
        plain.sql(f"insert overwrite directory '{tmp_path}' using csv select 1")
    run(plain, "drop table e; drop table s; drop table m; drop database d cascade")
    assert [plain.read.parquet(str(tmp_path / place)).count() for place in places] == [1] * 5
    assert not (tmp_path / "house/m/p=2").exists()
    assert not (tmp_path / "db/t").exists()
    assert condition(plain, "create table m (v int)") == "LOCATION_ALREADY_EXISTS"


def test_folders_of_another_program(plain, tmp_path):
    for month in "01", "2":
        (tmp_path / f"log/month={month}").mkdir(parents=True)
        (tmp_path / f"log/month={month}/data.txt").write_text('1,"a\n2,\\N\n')
    plain.sql(
        "create external table log (n int, s string) partitioned by (month int) row format "
        "delimited fields terminated by ',' stored as textfile location :place",
        {"place": str(tmp_path / "log")},
    )
    assert rows(plain, "table log") == []
    run(plain, "msck repair table log; insert into log values (3, 'c', 1)")
    assert rows(plain, "select n, s from log where month = 1") == [(1, '"a'), (2, None), (3, "c")]
    assert sorted(one.name for one in (tmp_path / "log").glob("month=*")) == ["month=01", "month=2"]
    plain.sql("insert overwrite log values (4, 'd', 2)")
    assert rows(plain, "select month, count(*) from log group by 1") == [(1, 3), (2, 1)]


def test_refresh_lists_a_views_files_again(plain, tmp_path):
    plain.range(2).write.parquet(str(tmp_path / "p"))
    plain.sql(f"create temporary view v using parquet options (path '{tmp_path}/p')")
    plain.range(1).write.parquet(str(tmp_path / "p"), "append")
    assert plain.table("v").count() == 2
    plain.sql("refresh table v")
    assert plain.table("v").count() == 3
    plain.sql("insert into v values (9)")
    assert plain.table("v").count() == 4


def test_descriptions(plain):
    run(
        plain,
        """
        create table T (p string, a int comment 'it''s', c char(2) default 'x') using csv
          options ('header' 'true') partitioned by (p) comment 'about' tblproperties (n = 1);
        insert into t (a, p) values (4, 'k'), (null, 'k');
        analyze table t compute statistics for columns a
        """,
    )
    assert listed(plain, "describe t") == [
        ("a", "int", "it's"),
        ("c", "char(2)", None),
        ("p", "string", None),
        ("# Partition Information", "", ""),
        ("# col_name", "data_type", "comment"),
        ("p", "string", None),
        ("", "", ""),
        ("# Column Default Values", "", ""),
        ("c", "char(2)", "'x'"),
    ]
    details = {name: value for name, value, _ in listed(plain, "describe extended t")}
    assert (details["Type"], details["Comment"]) == ("MANAGED", "about")
    assert details["Statistics"].endswith("bytes, 2 rows")
    column = dict(listed(plain, "describe extended t a"))
    assert (column["max"], column["num_nulls"], column["distinct_count"]) == ("4", "1", "1")
    assert listed(plain, "show tblproperties t") == [("n", "1"), ("option.header", "true")]
    assert listed(plain, "show tables like 'x|t*'") == [("default", "t", False)]
    definition = plain.catalog.getCreateTableString("t")
    plain.sql("drop table t")
    plain.sql(definition)
    assert listed(plain, "show create table t") == [(definition,)]
    assert "Optimized Logical Plan" in plain.sql("explain extended table t").first().plan


def test_a_view_keeps_the_meaning_that_it_was_made_with(plain):
    run(
        plain,
        """
        create table t as select 'x' s;
        set spark.sql.ansi.enabled = false;
        create view v as select cast(s as int) n, current_database() d from t;
        reset;
        create temp view t as select '1' s;
        create database other;
        use other
        """,
    )
    assert rows(plain, "select default.v.n, d from default.v") == [(None, "other")]
    plain.range(1).createTempView("source")
    plain.sql("create temp view over_it as select count(*) from source")
    plain.range(3).createOrReplaceTempView("source")
    assert rows(plain, "table over_it") == [(3,)]


def test_sql_functions(spark):
    run(
        spark,
        """
        create table t as select * from values (3), (11) v(a);
        create function scaled(x int, k double default 2) returns string return x * k;
        create function known(v int) return exists(select 1 from t where a = known.v);
        create function above(v int) returns table (n bigint) return select a from t where a > v;
        create temporary function shifted(xs array<int>, k int) return transform(xs, x -> x + k);
        create view doubled as select scaled(4) s
        """,
    )
    assert rows(spark, "select scaled(1), scaled(k => 3, x => '2')") == [("2.0", "6.0")]
    assert spark.sql("select scaled(1)").columns == ["spark_catalog.default.scaled(1)"]
    assert rows(spark, "select id, known(id) from range(2, 4)") == [(2, False), (3, True)]
    assert rows(spark, "select id, n from range(3, 4), lateral above(id)") == [(3, 11)]
    nested = "select transform(array(10, 20), x -> shifted(array(1), x))"
    assert rows(spark, nested) == [([[11], [21]],)]
    spark.sql("create or replace function scaled(x int) returns string return -x")
    assert rows(spark, "table doubled") == [("-4",)]
    assert listed(spark, "show user functions like 's*'") == [
        ("shifted",),
        ("spark_catalog.default.scaled",),
    ]
    spark.sql("drop temporary function shifted")
    assert not spark.catalog.functionExists("shifted")


def test_variables_and_settings(plain):
    run(
        plain,
        """
        declare n int default 5;
        declare m = map('a', array(1.5, null));
        declare name = 'made';
        set var n = (select max(id) from range(4));
        create table identifier(name || '_up') as select n;
        set hivevar:step = 10;
        execute immediate 'select :a + n from made_up' into n using ${step} as a
        """,
    )
    assert rows(plain, "select session.n, m") == [(13, {"a": [Decimal("1.5"), None]})]
    plain.sql("set variable n = default")
    assert rows(plain, "execute immediate 'select ? * 2, \"${unset}\"' using n") == [
        (10, "${unset}")
    ]
    assert listed(plain, "set time zone interval 2 hours") == [
        ("spark.sql.session.timeZone", "+02:00")
    ]
    assert listed(plain, "set a.b = it's so ;") == [("a.b", "it's so")]
    plain.sql("reset a.b")
    assert listed(plain, "set a.b") == [("a.b", "<undefined>")]
    facts = plain.range(1).select(F.current_catalog(), F.current_database(), F.version()).first()
    assert (*facts[:2], facts[2].split()[0]) == ("spark_catalog", "default", "4.3.0")


MISTAKES = {
    "create database d": "SCHEMA_ALREADY_EXISTS",
    "create database `../d`": "INVALID_SCHEMA_OR_RELATION_NAME",
    "drop database d": "SCHEMA_NOT_EMPTY",
    "use nope": "SCHEMA_NOT_FOUND",
    "create table `../t` (a int)": "INVALID_SCHEMA_OR_RELATION_NAME",
    "create table t (a int)": "TABLE_OR_VIEW_ALREADY_EXISTS",
    "create table u (a int, A int)": "COLUMN_ALREADY_EXISTS",
    "create table u (a int) partitioned by (b)": "COLUMN_NOT_DEFINED_IN_TABLE",
    "create table u (a int default 'x')": "INVALID_DEFAULT_VALUE.DATA_TYPE",
    "create table u (a int) using jdbc": "NOT_IMPLEMENTED",
    "insert into t values (1)": "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
    "insert into t values ('1', 1)": "INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
    "insert into t values (1, 1000)": "CAST_OVERFLOW_IN_TABLE_INSERT",
    "insert into t by name select 1 z": "INCOMPATIBLE_DATA_FOR_TABLE.EXTRA_COLUMNS",
    "insert overwrite t table t": "UNSUPPORTED_OVERWRITE.TABLE",
    "insert into v values (1)": "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE",
    "alter table t drop column a": "UNSUPPORTED_FEATURE.TABLE_OPERATION",
    "alter table t alter column a type bigint": "NOT_SUPPORTED_CHANGE_COLUMN",
    "delete from t": "UNSUPPORTED_FEATURE.TABLE_OPERATION",
    "drop view t": "WRONG_COMMAND_FOR_OBJECT_TYPE",
    "drop table nope": "TABLE_OR_VIEW_NOT_FOUND",
    "create view w as table v": "INVALID_TEMP_OBJ_REFERENCE",
    "create or replace temp view v as table v": "RECURSIVE_VIEW",
    "drop temporary function abs": "FORBIDDEN_OPERATION",
    "set var nope = 1": "UNRESOLVED_VARIABLE",
    "set spark.sql.ansi.enabled = maybe": "INVALID_CONF_VALUE.TYPE_MISMATCH",
    "set spark.sql.warehouse.dir = /x": "CANNOT_MODIFY_STATIC_CONFIG",
}


def test_mistakes(plain):
    run(
        plain,
        """
        create database d;
        create table d.t (a int);
        create table t (a int, b tinyint);
        create temp view v as select 1 a
        """,
    )
    assert {statement: condition(plain, statement) for statement in MISTAKES} == MISTAKES
    assert rows(plain, "table t") == []


def test_an_overwrite_replaces_folders_that_the_catalog_does_not_list(plain, tmp_path):
    run(
        plain,
        f"""
        create table e (v int, k int) using parquet partitioned by (k) location '{tmp_path}/e';
        insert into e values (1, 1), (2, 2), (3, 3);
        alter table e drop partition (k=1), partition (k=2);
        insert overwrite e partition (k=2) select 9 where false;
        msck repair table e""",
    )
    assert rows(plain, "table e") == [(1, 1), (3, 3)]
    run(plain, "alter table e drop partition (k=1); insert overwrite e values (7, 7)")
    run(plain, "msck repair table e")
    assert rows(plain, "table e") == [(7, 7)]


def test_a_table_that_is_replaced_through_a_link_keeps_its_new_rows(plain, tmp_path):
    plain.range(1).write.saveAsTable("t")
    (tmp_path / "link").symlink_to(tmp_path / "house")
    plain.range(5, 6).write.saveAsTable("t", mode="overwrite", path=str(tmp_path / "link" / "t"))
    assert rows(plain, "table t") == [(5,)]


def test_if_not_exists_spares_a_partition_that_is_made_meanwhile(plain, tmp_path):
    started, added = tmp_path / "started", tmp_path / "added"
    os.mkfifo(started)
    os.mkfifo(added)

    def slow(n):
        started.write_text("")
        added.read_text()
        return n

    plain.udf.register("slow", slow, "int")
    run(plain, "create table t (v int, k int) using parquet partitioned by (k)")
    with ThreadPoolExecutor() as pool:
        late = pool.submit(
            plain.sql, "insert overwrite t partition (k=1) if not exists select slow(2)"
        )
        started.read_text()
        try:
            run(plain, "alter table t add partition (k=1)")
        finally:
            added.write_text("")
        late.result()
    assert rows(plain, "table t") == []
