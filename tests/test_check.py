"""`rayrdd check`. A line that must be a finding ends in `!! ` and a part of the message."""

import inspect
import json
import re
import textwrap

import rayrdd.sql.functions
from support import RAYRDD, ROOT, run, write_script

LACKING = {
    "imports.py": """
        import pyspark.pandas as ps  # !! module pyspark.pandas. Use DataFrames
        from py4j.java_gateway import java_import  # !! no JVM
        from pyspark.sql import (
            SparkSession,
            Geometry,  # !! no pyspark.sql.Geometry
        )
        from pyspark.sql.functions import *
        import pyspark

        pyspark.resource.ResourceProfile  # !! spark.task.cpus
        hll_sketch_agg("a")  # !! approx_count_distinct
        pyspark.sql.functions.colum("a")  # !! nearest that it has: column
    """,
    "models.py": """
        from pyspark.ml import *
        from pyspark.ml.clustering import *
        from pyspark.ml.fpm import FPGrowth  # !! module pyspark.ml.fpm. Explode the baskets

        KMeans(k=3).getK()
        LDA(k=3)  # !! LDA. Group the documents
        feature.RFormulaModel.load("model")  # !! RFormulaModel. Use StringIndexer
        KMeans()._java_obj  # !! access to the JVM
    """,
    "calls.py": """
        from pyspark.sql import DataFrame, SparkSession, functions as F

        session = SparkSession.builder.config("spark.sql.caseSensitive", True)  # !! caseSensitive
        session = session.getOrCreate()
        frame = (
            session.read
            .format("cassandra")  # !! format cassandra
            .load()
            .pandas_api()  # !! DataFrame.pandas_api. Use toPandas
        )
        frame = session.range(3)
        frame.iterrows()  # !! no DataFrame.iterrows
        frame.show(colour=True)  # !! keyword argument 'colour'
        frame.rdd.map(str).cache().fly()  # !! no RDD.fly
        frame.rdd.toDF().pandas_api()  # !! pandas_api
        session.read.option("fs.s3a.access.key", "a")  # !! Give it to spark.conf.set
        frame.write.save("out", format="iceberg")  # !! format iceberg
        session.udf.registerJavaFunction("f", "a.B")  # !! Register a Python UDF
        session.sparkContext._jsc.hadoopConfiguration()  # !! JVM
        session.sparkContext.hadoopFile("p", "a.Format", "k", "v")  # !! Hadoop format a.Format

        def untyped(anything, spark):
            anything._jdf  # !! JVM
            spark.profile  # !! SparkSession.profile

        def typed(frame: "DataFrame"):
            frame.mergeInto("t")  # !! DeltaTable.merge

        def step(rows):
            return rows.mergeInto("t")  # !! DeltaTable.merge

        frame.transform(step)
    """,
    "texts.py": """
        from pyspark.sql.functions import call_function, expr
        from shop.queries import NIGHTLY, Job, start

        def report(table, limit):
            start().sql(f'''
                SELECT a,
                    st_srid(b)  -- !! geospatial
                FROM {table} LIMIT {limit}
            ''')

        frame = start().sql(NIGHTLY)
        frame.selectExpr("a", "unknown(a)")  # !! no function `unknown`
        frame.where("reflect('a', 'b') = %s" % 1)  # !! JVM reflection
        frame.select(expr("1 +* 2"))  # !! Syntax error
        call_function("nowhere")  # !! no function `nowhere`
        start().sql("LOAD DATA INPATH '{}' INTO TABLE t".format("a"))  # !! LOAD
        Job(start()).run()
    """,
    "shop/queries.py": """
        import pyspark.sql

        NIGHTLY = "SELECT java_method('a', 'b') FROM t"  # !! JVM reflection

        def start():
            return pyspark.sql.SparkSession.builder.getOrCreate()

        class Job:
            def run(self):
                self.rows.pandas_api()  # !! pandas_api

            def __init__(self, session):
                self.rows = session.table("t")
    """,
    "load.sql": """
        SELECT 1;
        -- A comment; and more.
        FROM t |> SELECT a;  -- !! pipe syntax
        CREATE VIEW v AS
        SELECT st_srid(a) FROM ${table};  -- !! geospatial
        CREATE TABLE t (a INT) USING cassandra;  -- !! format cassandra
    """,
}

SUPPORTED = {
    "job.py": """
        from typing import TYPE_CHECKING
        import pandas
        from py4j.protocol import Py4JJavaError
        from pyspark.errors.exceptions.captured import AnalysisException
        from pyspark.sql import DataFrame, SparkSession
        from pyspark.sql.functions import st_srid

        if TYPE_CHECKING:
            from pyspark.sql._typing import ColumnOrName

        open("ran", "w")
        spark = SparkSession.builder.getOrCreate()
        frame = spark.read.format("Orchard").load()
        frame.amount.isNull(), frame.schema["a"].dataType.elementType, spark.sparkContext.master
        frame.tidy().toPandas().iterrows()
        frame.selectExpr("twice(a)", "thrice(a)", "struct(a)", "grouping(a)")
        spark.sql("SELECT /*+ BROADCAST(t) */ * FROM range(3) t, {other}", other=frame)
        spark.sql(f"SELECT a FROM t {pandas.clause} ORDER BY a")
        spark.profile  # rayrdd: ignore
        [frame.iterrows() for frame in pandas.frames]

        def size(rows):
            return rows.memory_usage() if isinstance(rows, pandas.DataFrame) else rows.count()

        size(frame)
        if pandas.is_small:
            frame = frame.toPandas()
        frame.iterrows()

        def load(format, condition):
            rows = pandas.load() if format == "excel" else spark.read.format(format).load()
            return spark.table("t").where(condition) if condition else rows

        load("excel", "")
        query = "SELECT "
        for name in pandas.names:
            query += name
        spark.sql(query)

        class Mine:
            _jvm = None

            def sql(self, text):
                return self._jvm

        def use(mine, sc):
            mine.pandas_api(), mine._jvm, mine.format("cassandra"), sc.fit_transform()
            spark = Mine()
            spark.sql("not SQL")
    """,
    "setup.py": """
        from pyspark.sql import DataFrame
        from pyspark.sql.datasource import DataSource

        class Trees(DataSource):
            @classmethod
            def name(cls):
                return "orchard"

        DataFrame.tidy = lambda self: self
        spark.udf.register("twice", lambda a: a * 2)
        for statement in "SELECT 1; CREATE FUNCTION thrice(a INT) RETURN a * 3;".split(";"):
            spark.sql(statement)
    """,
    "env/pyvenv.cfg": "",
    "env/lib/module.py": "import pyspark.pandas",
}


def check(folder, sources):
    for name, source in sources.items():
        write_script(folder / name, source)
    result = run(*RAYRDD, "check", ".", cwd=folder, check=False)
    assert not result.stderr
    *findings, summary = result.stdout.splitlines()
    return result.returncode, [tuple(one.split(": ", 1)) for one in findings], summary


def test_what_is_lacking_is_found_on_its_line(tmp_path):
    expected = {
        f"{name}:{number}": line.partition("!! ")[2]
        for name, source in LACKING.items()
        for number, line in enumerate(textwrap.dedent(source).split("\n"), 1)
        if "!! " in line
    }
    status, findings, _ = check(tmp_path, LACKING)
    assert (status, sorted(place for place, _ in findings)) == (1, sorted(expected))
    assert [(place, text) for place, text in findings if expected[place] not in text] == []


def test_supported_code_and_the_users_own_pass_without_being_run(tmp_path):
    examples = {f"examples/{one.name}": one.read_text() for one in ROOT.glob("examples/*.py")}
    status, findings, summary = check(tmp_path, SUPPORTED | examples)
    assert (status, findings) == (0, [])
    assert summary.startswith(f"Files read: {2 + len(examples)}.")
    assert not (tmp_path / "ran").exists()


def test_every_public_call_can_be_looked_at(tmp_path):
    """The annotations are read as it runs, and those of a new call must resolve too."""
    lines = ["import rayrdd.sql.functions"]
    for module in (rayrdd, rayrdd.sql, rayrdd.sql.functions, rayrdd.sql.types):
        for name in module.__all__:
            lines.append(f"made = {module.__name__}.{name}()")
            if inspect.isclass(cls := getattr(module, name)):
                lines += [f"made.{one}()" for one in [*dir(cls), "absent"] if one[0] != "_"]
    _, findings, _ = check(tmp_path, {"everything.py": "\n".join(lines)})
    missing = [text for _, text in findings if "does not support" not in text]
    assert "rayrdd has no RDD.absent." in missing
    assert [text for text in missing if ".absent." not in text] == []


def test_notebooks_and_files_that_cannot_be_read(tmp_path):
    cells = [
        ("markdown", "frame.pandas_api()"),
        ("code", ["%pip install tqdm\n", "!ls\n", "frame = spark.range(3)"]),
        ("code", "%%bash\necho $("),
        ("code", "def broken(:"),
        ("code", "%%time\nframe.pandas_api()"),
        ("code", "%%sql\nSELECT st_srid(a) FROM t"),
    ]
    notebook = {"cells": [{"cell_type": kind, "source": source} for kind, source in cells]}
    (tmp_path / "latin.py").write_bytes(b"\n\nname = '\xe9'")
    (tmp_path / "gone.py").symlink_to("nowhere")
    sources = {
        "book.ipynb": json.dumps(notebook),
        "cut.ipynb": '{"cells": [',
        "deep.py": "x = " + "+".join("1" * 100_000),
        "old.py": "print 'hello'",
    }
    status, findings, _ = check(tmp_path, sources)
    assert status == 1
    assert [(place, re.split("[:.`] ", text)[0]) for place, text in findings] == [
        ("book.ipynb:cell 4:1", "Cannot be parsed as Python"),
        ("book.ipynb:cell 5:2", "rayrdd does not support DataFrame.pandas_api"),
        ("book.ipynb:cell 6:2", "rayrdd does not support the geospatial function `st_srid`"),
        ("cut.ipynb", "Cannot be read"),
        ("deep.py", "Cannot be parsed as Python"),
        ("gone.py", "Cannot be read"),
        ("latin.py", "Cannot be read"),
        ("old.py:1", "Cannot be parsed as Python"),
    ]
