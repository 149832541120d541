"""The warehouse on disk: between programs, beside another program, and across versions."""

import json
import shutil
import subprocess
import sys

import pytest

from rayrdd.errors import AnalysisException
from rayrdd.sql import SparkSession
from support import ROOT, run, write_script


@pytest.fixture
def house(tmp_path):
    return tmp_path / "house"


@pytest.fixture
def spark(start, house):
    return SparkSession(start({"spark.sql.warehouse.dir": str(house)}))


def test_nothing_is_made_until_something_is_stored(spark, house):
    for statement in (
        "show tables",
        "drop table if exists t",
        "drop database if exists d",
        "drop function if exists f",
        "create database if not exists default",
        "create temp view v as select 1",
        "create temporary function f() return 1",
        "describe database default",
    ):
        spark.sql(statement).collect()
    for mistake in "create table t (a int, a int)", "create view v2 as table nope":
        with pytest.raises(AnalysisException):
            spark.sql(mistake)
    assert not house.exists()


def test_a_warehouse_of_version_1_opens(spark, house):
    shutil.copytree(ROOT / "tests/stored/warehouse-1", house)
    assert [(one.name, one.tableType) for one in spark.catalog.listTables("shop")] == [
        ("sales", "MANAGED"),
        ("totals", "VIEW"),
    ]
    spark.sql("insert into shop.sales (item, price, day) values ('c', 1, 'tue')")
    assert spark.sql("select * from shop.sales order by item").collect() == [
        ("a ", 10, "none", "mon"),
        ("b ", 20, "none", "tue"),
        ("c ", 1, "none", "tue"),
    ]
    assert sorted(spark.table("shop.totals").collect()) == [("mon", 20), ("tue", 42)]
    assert spark.catalog.getTable("shop.sales").description == "what was sold"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(json.dumps({"version": 2}), "format version 2.*Upgrade"), ('{"version": 1, "d', "damaged")],
)
def test_a_catalog_that_cannot_be_read_is_left_alone(spark, house, content, complaint):
    catalog = house / ".rayrdd/catalog.json"
    catalog.parent.mkdir(parents=True)
    catalog.write_text(content)
    with pytest.raises(AnalysisException, match=complaint):
        spark.sql("create table t (a int)")
    assert catalog.read_text() == content


def test_two_programs_at_once(spark, house, tmp_path):
    script = write_script(
        tmp_path / "load.py",
        """
        import sys
        from rayrdd.sql import SparkSession

        house, me = sys.argv[1:]
        builder = SparkSession.builder.master("local[1]").config("spark.sql.warehouse.dir", house)
        spark = builder.getOrCreate()
        spark.range(1, numPartitions=1).rdd.count()
        print("ready", flush=True)
        sys.stdin.readline()
        for turn in range(4):
            rows = spark.range(2).selectExpr(f"'{me}' who", f"{turn} turn", "id")
            rows.write.mode("append").partitionBy("turn", "id").saveAsTable("log")
            rows.write.mode("overwrite").saveAsTable("latest")
            spark.sql(f"create table {me}{turn} (a int)")
            assert spark.table("log").count() % 2 == 0
        """,
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, script, house, "a"], **pipes) as first,
        subprocess.Popen([sys.executable, script, house, "b"], **pipes) as second,
    ):
        assert [one.stdout.readline() for one in (first, second)] == ["ready\n"] * 2
        for program in first, second:
            program.stdin.close()
    assert (first.returncode, second.returncode) == (0, 0)
    expected = [(who, turn, id) for who in "ab" for turn in range(4) for id in range(2)]
    assert sorted(spark.table("log").collect()) == expected
    assert sorted(spark.table("latest").collect()) in (expected[6:8], expected[14:])
    assert len(spark.catalog.listTables()) == 10


def test_a_program_of_rdds_loads_no_compiler(tmp_path):
    script = write_script(
        tmp_path / "job.py",
        """
        import sys
        from rayrdd.sql import SparkSession

        spark = SparkSession.builder.config("spark.sql.warehouse.dir", "house").getOrCreate()
        spark.conf.set("spark.sql.session.timeZone", "UTC")
        assert not {"duckdb", "pandas", "sqlglot"} & sys.modules.keys()
        """,
    )
    run(sys.executable, script, cwd=tmp_path)
    assert not (tmp_path / "house").exists()
