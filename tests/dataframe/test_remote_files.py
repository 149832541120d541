import gzip
import threading
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

import remote_servers
from rayrdd import SparkFiles
from rayrdd.errors import AnalysisException, PySparkException, PySparkNotImplementedError
from rayrdd.sql import SparkSession
from rayrdd.streaming import StreamingContext
from rayrdd_storage import turns
from rayrdd_storage.systems.arrow import ObjectStore
from remote_servers import ACCESS_KEY, QUOTED_PASSWORD, SECRET_KEY


@pytest.fixture(scope="module")
def s3():
    """The server's port, and a client that is independent of rayrdd."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in remote_servers.NO_METADATA.items():
            patch.setenv(name, value)
        with remote_servers.s3() as port:
            client = fs.S3FileSystem(
                access_key=ACCESS_KEY,
                secret_key=SECRET_KEY,
                region="us-east-1",
                endpoint_override=f"http://127.0.0.1:{port}",
                allow_bucket_creation=True,
            )
            client.create_dir("bucket")
            yield port, client


@pytest.fixture
def spark(start, s3, tmp_path):
    warehouse = {"spark.sql.warehouse.dir": tmp_path / "warehouse"}
    return SparkSession(start(remote_servers.s3_settings(s3[0]) | warehouse))


@pytest.fixture(scope="module")
def ftp(tmp_path_factory):
    with remote_servers.ftp(tmp_path_factory.mktemp("ftp")) as port:
        yield f"ftp://ann:{QUOTED_PASSWORD}@127.0.0.1:{port}"


@pytest.fixture
def bucket():
    return f"s3a://bucket/{uuid.uuid4().hex}"


@pytest.fixture(params=["s3", "ftp"])
def root(request, bucket, ftp):
    return bucket if request.param == "s3" else f"{ftp}/{uuid.uuid4().hex}"


@pytest.fixture
def web(tmp_path):
    with remote_servers.web(tmp_path) as port:
        yield f"127.0.0.1:{port}"


def rows(df):
    return sorted(map(tuple, df.collect()))


def keys(s3, folder):
    found = s3[1].get_file_info(fs.FileSelector(folder.removeprefix("s3a://"), recursive=True))
    return sorted(one.base_name for one in found if one.is_file)


def test_rdds_are_saved_and_read(spark, root):
    sc, lines = spark.sparkContext, [f"line {number}" for number in range(500)]
    sc.parallelize(lines, 2).saveAsTextFile(f"{root}/a b")
    sc.parallelize(lines, 1).saveAsTextFile(f"{root}/zipped", "gzip")
    sc.parallelize(lines, 2).saveAsPickleFile(f"{root}/pickles")
    assert sc.textFile(f"{root}/a b", 5).collect() == lines
    assert sc.textFile(f"{root}/z*/part-{{00000,9}}.gz,{root}/a b").collect() == lines * 2
    assert sc.pickleFile(f"{root}/pickles", 3).collect() == lines
    assert gzip.decompress(sc.binaryFiles(f"{root}/zipped").first()[1]).startswith(b"line 0\n")
    with pytest.raises(FileExistsError):
        sc.parallelize(lines).saveAsTextFile(f"{root}/a b")
    with pytest.raises(FileNotFoundError):
        sc.textFile(f"{root}/absent").count()
    sc.setCheckpointDir(f"{root}/checkpoints")
    (kept := sc.range(9).map(str)).checkpoint()
    assert kept.count() == 9 and kept.isCheckpointed() and kept.first() == "0"


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_partition_values_come_back_as_written(spark, root, format):
    written = [(1, "007"), (2, "a/b [c]*%41 #?"), (3, None)]
    df = spark.createDataFrame(written, "n long, k string").coalesce(1)
    df.write.save(root, format, partitionBy="k")
    assert rows(spark.read.load(root, format, "n long")) == written


@pytest.mark.parametrize("format", ["orc", "avro", "xml"])
def test_the_other_formats(spark, bucket, format):
    options = {"rowTag": "row"} if format == "xml" else {}
    spark.range(0, 2, 1, 1).write.save(bucket, format, **options)
    assert rows(spark.read.load(bucket, format, **options)) == [(0,), (1,)]
    assert spark.read.load(bucket, "binaryFile").first().path.startswith(f"{bucket}/part-")


def test_every_save_mode(spark, root):
    def write(mode, *values, **options):
        df = spark.createDataFrame(values, "n int, k int").coalesce(1)
        df.write.save(root, mode=mode, partitionBy="k", **options)
        return rows(spark.read.parquet(root))

    assert write("ignore", (1, 1), (2, 2)) == write("ignore", (9, 9)) == [(1, 1), (2, 2)]
    assert write("append", (3, 2)) == [(1, 1), (2, 2), (3, 2)]
    assert write("overwrite", (4, 2), partitionOverwriteMode="dynamic") == [(1, 1), (4, 2)]
    with pytest.raises(PySparkException, match="DIVIDE_BY_ZERO"):
        spark.range(1).selectExpr("1 / id").write.parquet(root, "overwrite")
    spark.read.parquet(root).where("k = 2").write.parquet(root, "overwrite")
    assert rows(spark.read.parquet(root)) == [(4, 2)]


def test_row_groups_are_read_by_several_threads(spark, s3, bucket):
    table = pa.table({"n": range(300_000)})
    pq.write_table(table, f"{bucket[6:]}/t.parquet", filesystem=s3[1], row_group_size=30_000)
    df = spark.read.parquet(bucket.replace("s3a", "s3", 1))
    assert df.selectExpr("sum(n)").first()[0] == sum(range(300_000))
    assert df.inputFiles() == [f"s3{bucket[3:]}/t.parquet"]


def test_a_listing_of_several_pages(spark):
    assert len(spark.read.text("s3a://crowd").inputFiles()) == 1010
    assert spark.sparkContext.textFile("s3a://crowd/100[89].txt").collect() == ["1008", "1009"]


@pytest.mark.parametrize("step", ["place", "remove_file"])
def test_an_interrupted_commit_shows_the_old_rows_or_the_new(spark, s3, bucket, monkeypatch, step):
    def write(*values):
        df = spark.createDataFrame(values, "n int, k int").coalesce(1)
        df.write.parquet(bucket, "overwrite", "k")

    def interrupted(*arguments, real=getattr(ObjectStore, step)):  # noqa: B008
        if step == "place" or "k=" not in arguments[-1]:
            real(*arguments)
        if "k=1" in arguments[-1]:
            raise KeyboardInterrupt

    write((1, 1), (2, 2))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ObjectStore, step, interrupted)
        write((3, 1), (4, 2))
    expected = [(1, 1), (2, 2)] if step == "place" else [(3, 1), (4, 2)]
    assert sum(name.endswith(".parquet") for name in keys(s3, bucket)) > 2
    assert rows(spark.read.parquet(bucket)) == expected
    assert rows(spark.read.parquet(f"{bucket}/*/*.parquet")) == [row[:1] for row in expected]
    assert rows(spark.read.parquet(f"{bucket}/k=2")) == [expected[1][:1]]
    write((5, 5))
    assert [name[:5] for name in keys(s3, bucket)] == ["_SUCC", "part-"]


def test_appends_at_once(spark, root):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: spark.range(n, n + 1, 1, 1).write.json(root, "append"), range(3)))
    assert rows(spark.read.json(root)) == [(0,), (1,), (2,)]


def write_pairs(spark, path, mode, *values):
    spark.createDataFrame(values, "n int, k int").coalesce(1).write.json(
        path, mode, partitionBy="k"
    )


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        ("append", "overwrite", [3, 4]),
        ("overwrite", "overwrite", [3, 4]),
        ("error", "error", [1, 2]),
    ],
)
def test_a_commit_waits_for_one_that_is_half_done(spark, bucket, monkeypatch, first, second, left):
    """The second job starts first, so it has found no target yet."""
    arrived, half_done, met = threading.Event(), threading.Event(), threading.Event()

    def children(self, folder, real=ObjectStore.children):
        found = real(self, folder)
        if sum(map(turns.is_claim, found)) > 1:
            met.set()
        return found

    def place(self, source, destination, real=ObjectStore.place):
        if "k=2" in destination:
            half_done.set()
            assert met.wait(60)
        real(self, source, destination)

    def make_folder(self, folder):
        if folder == bucket and not arrived.is_set():
            arrived.set()
            assert half_done.wait(60)

    for patch in children, place, make_folder:
        monkeypatch.setattr(ObjectStore, patch.__name__, patch)
    with ThreadPoolExecutor(1) as pool:
        later = pool.submit(write_pairs, spark, bucket, second, (3, 3), (4, 4))
        assert arrived.wait(60)
        write_pairs(spark, bucket, first, (1, 1), (2, 2))
        assert ("already exists" in str(later.exception())) == (second == "error")
    assert [n for n, _ in rows(spark.read.json(bucket))] == left


def test_overwrites_at_once_leave_the_rows_of_one(spark, root):
    versions = [[(n, n), (n, 9)] for n in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda one: write_pairs(spark, root, "overwrite", *one), versions))
    assert rows(spark.read.json(root)) in versions


def test_a_stalled_commit_fails_and_a_killed_one_is_outwaited(spark, s3, bucket, monkeypatch):
    s3[1].open_output_stream(f"{bucket[6:]}/_rayrdd-turn-killed").close()
    with pytest.raises(AnalysisException, match="has not finished"):
        spark.read.json(bucket, "n int")
    monkeypatch.setattr(turns, "LEASE_SECONDS", 0)
    with pytest.raises(TimeoutError, match="Nothing was written"):
        write_pairs(spark, bucket, "append", (1, 1))
    assert keys(s3, bucket) == []


def test_a_table_with_a_remote_location(spark, bucket):
    spark.sql(f"CREATE TABLE t (n INT, k INT) USING parquet PARTITIONED BY (k) LOCATION '{bucket}'")
    spark.sql("INSERT INTO t VALUES (1, 1), (2, 2)")
    assert rows(spark.table("t")) == [(1, 1), (2, 2)]
    spark.sql("INSERT OVERWRITE t VALUES (3, 2)")
    assert rows(spark.table("t")) == rows(spark.read.parquet(bucket)) == [(3, 2)]


def test_a_delta_table_on_s3_is_read_but_not_changed(spark, s3, bucket, tmp_path):
    local, remote = str(tmp_path / "delta"), f"{bucket}/a table"
    for n in 1, 2:
        spark.sql(f"SELECT {n} n, 'a/b %' k").write.save(local, "delta", "overwrite", "k")
    fs.copy_files(local, remote[6:], destination_filesystem=s3[1])
    spark.sql(f"CREATE TABLE t USING delta LOCATION '{remote}'")
    assert rows(spark.table("t")) == [(2, "a/b %")]
    assert rows(spark.read.load(remote, "delta", versionAsOf=0)) == [(1, "a/b %")]
    assert spark.sql("DESCRIBE HISTORY t").count() == 2
    for statement in "INSERT INTO t VALUES (3, 'c')", "DELETE FROM t", "VACUUM t":
        with pytest.raises(PySparkNotImplementedError, match="Delta tables on S3"):
            spark.sql(statement)


def test_settings_of_the_session_and_of_a_bucket_reach_the_tasks(spark, s3, bucket, web):
    spark.conf.set("fs.s3a.bucket.bucket.endpoint", f"http://127.0.0.1:{s3[0]}")
    spark.conf.set("fs.s3a.endpoint", web)
    spark.range(2).write.json(bucket)
    assert rows(spark.read.json(bucket)) == [(0,), (1,)]
    with pytest.raises(PySparkNotImplementedError, match=r"fs\.s3a\.secret\.key"):
        spark.read.option("fs.s3a.secret.key", "other").json(bucket)
    spark.conf.set("fs.s3a.encryption.algorithm", "SSE-KMS")
    with pytest.raises(PySparkNotImplementedError, match=r"encryption\.algorithm"):
        spark.range(2).write.json(f"{bucket}/encrypted")


def test_secrets_are_shown_nowhere(spark, ftp, capfd):
    sc, path = spark.sparkContext, f"{ftp}/secrets"
    spark.range(2).write.parquet(path)
    df, files = spark.read.parquet(path), sc.binaryFiles(path)
    df.explain(True)
    shown = [df.inputFiles(), files.keys().collect(), files.name(), files.toDebugString()]
    shown += [spark.sql("SET").collect(), sc.getConf().toDebugString(), capfd.readouterr()]
    for fail in (
        lambda: spark.read.csv(f"{path}/absent"),
        lambda: spark.range(1).write.csv(path),
        lambda: spark.sql(f"SELECT absent FROM parquet.`{path}`"),
        lambda: sc.textFile(path).collect(),
        lambda: sc.textFile(path.replace("%2F", "/")),
        lambda: sc.textFile(f"s3a://{ACCESS_KEY}:{SECRET_KEY}@bucket/key"),
    ):
        with pytest.raises((PySparkException, ValueError)) as raised:
            fail()
        shown.append(traceback.format_exception(raised.value))
    assert "ftp://ann@127.0.0.1" in shown[0][0]
    assert not [secret for secret in ("ss,w", SECRET_KEY, ACCESS_KEY) if secret in str(shown)]


def test_secrets_in_sql_are_neither_shown_nor_stored(spark, ftp, tmp_path):
    spark.range(2).write.parquet(path := f"{ftp}/in sql")
    notes = "('db.password' = 'hush', 'from' = 'jdbc:mysql://db/a?password=hush', 'see' = 'http://a/?b')"
    shown = []
    for statement in (
        f"CREATE VIEW v TBLPROPERTIES {notes} AS SELECT id FROM parquet.`{path}` WHERE id > 0",
        f"CREATE FUNCTION f() RETURN SELECT max(id) FROM parquet.`{path}`",
        f"CREATE TABLE t USING parquet OPTIONS (basePath '{path}', token 'hush') LOCATION '{path}'",
        f"ALTER TABLE t SET TBLPROPERTIES {notes}",
        f"CREATE DATABASE d WITH DBPROPERTIES {notes}",
        "SET source = jdbc:postgresql://db/shop?user=ann&password=hush",
        "SET other = mongodb://ann:a/hush@db/shop",
        *(f"DESCRIBE {one}" for one in ("EXTENDED v", "EXTENDED t", "FUNCTION EXTENDED f")),
        *(f"SHOW {one}" for one in ("CREATE TABLE v", "CREATE TABLE t", "TBLPROPERTIES t")),
        "DESCRIBE DATABASE EXTENDED d",
    ):
        shown.append(spark.sql(statement).collect())
    assert rows(spark.sql("SELECT v.id, t.id, f() FROM v JOIN t ON v.id = t.id")) == [(1, 1, 1)]
    assert spark.catalog.getTableProperties("t")["see"] == "http://a/?b"
    for mistake in (
        "CREATE TEMP VIEW j USING jdbc OPTIONS (password 'hush' user 'ann')",
        "CREATE TEMP VIEW j USING jdbc OPTIONS (password hush)",
        "CREATE TEMP VIEW j USING jdbc OPTIONS ('password' = 'it's hush')",
        "CREATE TEMP VIEW j USING jdbc OPTIONS (url 'jdbc:mysql://db/a?pwd=hush)",
        "CREATE TABLE j USING jdbc OPTIONS (url 'jdbc:mysql://ann:hush@db/a')",
        f"SELECT * FROM parquet.`{path}` WHERE",
        f"DROP TABLE parquet.`{path}`",
        f"CREATE TABLE default.`{path}` (n INT)",
    ):
        with pytest.raises(PySparkException) as raised:
            spark.sql(mistake)
        shown.append(traceback.format_exception(raised.value))
    shown.append((tmp_path / "warehouse/.rayrdd/catalog.json").read_text())
    assert not [one for one in shown if "ss,w" in str(one) or "hush" in str(one)]


@pytest.mark.parametrize("kind", ["ranged", "whole", "unsized"])
def test_web_files(spark, web, tmp_path, kind):
    lines = [f"{number},x" for number in range(1000)]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    pq.write_table(pa.table({"n": [1, 2]}), tmp_path / "t.parquet")
    assert spark.sparkContext.textFile(f"http://{web}/{kind}/t.csv", 3).collect() == lines
    assert spark.read.csv(f"http://{web}/{kind}/t.csv").count() == 1000
    assert rows(spark.read.parquet(f"http://{web}/{kind}/t.parquet")) == [(1,), (2,)]


def test_web_queries_logins_and_failures(spark, web, tmp_path):
    sc = spark.sparkContext
    for name in "ab":
        (tmp_path / name).write_bytes(gzip.compress(name.encode()))
    (tmp_path / "c").write_text("c\n" * 9)
    df = spark.read.text([f"http://{web}/signed/t.gz?file={name}&sig=hush" for name in "ab"])
    assert rows(df) == [("a",), ("b",)] and "hush" not in str(df.inputFiles())
    assert sc.textFile(f"http://ann:hush@{web}/private/c").count() == 9
    sc.addFile(f"http://{web}/whole/c#named")
    assert sc.range(1).map(lambda _: Path(SparkFiles.get("named")).read_text()).first() == "c\n" * 9
    with pytest.raises(PermissionError, match="401"):
        spark.read.text(f"http://{web}/private/c")
    with pytest.raises(AnalysisException, match="does not exist"):
        spark.read.text(f"http://{web}/whole/absent")
    with pytest.raises(PySparkException, match="ended before"):
        sc.textFile(f"http://{web}/cut/c").count()
    with pytest.raises(PySparkNotImplementedError, match="Writing to http://"):
        df.write.text(f"http://{web}/whole/out")


def test_a_dstream_restarts_from_a_remote_checkpoint(spark, root):
    sc, seen = spark.sparkContext, []

    def setup():
        ssc = StreamingContext(sc, 0.1)
        ones = ssc.queueStream([], default=[("n", 1)])
        totals = ones.updateStateByKey(lambda new, old: sum(new) + (old or 0), 1).checkpoint(0.1)
        totals.foreachRDD(lambda rdd: seen.extend(rdd.values().collect()))
        totals.window(0.1, 0.2).foreachRDD(lambda _: ssc.stop(stopSparkContext=False))
        return ssc

    for _ in range(2):
        ssc = StreamingContext.getOrCreate(root, setup, rebuild=True)
        ssc.start()
        assert ssc.awaitTerminationOrTimeout(120)
    assert seen == [1, 2, 3, 4]


def test_a_stream_with_its_checkpoint_and_files_elsewhere(spark, root, monkeypatch):
    monkeypatch.setattr(turns, "LEASE_SECONDS", 6.0)
    writer = spark.readStream.schema("id long").parquet(f"{root}/in/*").distinct().writeStream
    writer.option("checkpointLocation", f"{root}/checkpoint")
    for last in (2, 3):
        spark.range(0, last, 1, 1).write.parquet(f"{root}/in/{last}")
        query = writer.start(f"{root}/out")
        query.processAllAvailable()
        if last == 3:
            # By default the same query would take the place of its earlier run.
            spark.conf.set("spark.sql.streaming.stopActiveRunOnRestart", "false")
            with pytest.raises(AnalysisException, match="held by a running query"):
                writer.start(f"{root}/out")
        query.stop()
    assert sorted(spark.read.parquet(f"{root}/out").collect()) == [(0,), (1,), (2,)]
