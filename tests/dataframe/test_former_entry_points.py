from unittest import mock

import pytest

from rayrdd.sql import HiveContext, SparkSession, SQLContext


def test_a_sql_context_works_on_the_session(sc):
    context = HiveContext(sc)
    context.setConf("colour", "green")
    context.registerFunction("twice", lambda n: n * 2, "long")
    context.registerDataFrameAsTable(context.range(3), "numbers")
    assert context.sql("SELECT sum(twice(id)) FROM numbers").first()[0] == 6
    assert SQLContext.getOrCreate(sc).tableNames() == ["numbers"]
    assert (context.getConf("colour"), context.getConf("size", "none")) == ("green", "none")
    context.dropTempTable("numbers")
    assert context.tableNames() == []


def test_what_is_lacking_raises_by_name_and_can_still_be_probed(sc):
    spark = SparkSession(sc)
    frame = spark.range(1)
    for name, use in {
        "DataFrame.mergeInto": lambda: frame.mergeInto("t", frame.id > 0),
        "JVM": lambda: frame._jdf,
        "access to the JVM": lambda: frame.id._jc,
        "SparkSession.profile": lambda: spark.profile,
    }.items():
        with pytest.raises(NotImplementedError, match=name):
            use()
    assert not hasattr(frame, "_jdf")
    assert isinstance(mock.Mock(spec=spark), SparkSession)
