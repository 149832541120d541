"""What an application says of itself: the status tracker, the JSON, the log and analyzed plans."""

import gc
import json
import logging
import re
import socket
import urllib.error
import weakref
from concurrent.futures import ThreadPoolExecutor
from operator import add

import psutil
import pyarrow as pa
import pytest

import servers
from rayrdd import TaskContext
from rayrdd.errors import IllegalArgumentException, PySparkException, PythonException
from rayrdd.sql import SparkSession
from rayrdd.sql import functions as F
from rayrdd.status import SparkJobInfo
from support import api, fetch, wait_until


def refusal(call, *arguments, **options):
    with pytest.raises(urllib.error.HTTPError) as raised:
        call(*arguments, **options)
    with raised.value as response:
        return response.code


def picked(entry, *names):
    return tuple(entry[name] for name in names)


def totals(sc):
    return sc.parallelize(range(100), 2).keyBy(lambda n: n % 3).reduceByKey(add)


def test_the_tracker_knows_jobs_groups_and_reused_stages(sc):
    tracker, sums = sc.statusTracker(), totals(sc).cache()
    assert sums.map(lambda _: TaskContext.get().stageId()).collect() == [1, 1, 1]
    sc.setJobGroup("nightly", "the totals")
    totals(sc).take(1)
    with pytest.raises(PythonException):
        sc.parallelize([0], 1).map(lambda n: 1 / n).collect()
    assert (tracker.getJobIdsForGroup(), tracker.getJobIdsForGroup("nightly")) == ([0], [2, 1])
    assert tracker.getJobInfo(0) == SparkJobInfo(0, [0, 1], "SUCCEEDED")
    assert tracker.getJobInfo(2) == SparkJobInfo(2, [4], "FAILED")
    assert (tracker.getJobInfo(9), tracker.getStageInfo(9)) == (None, None)
    stages = [tracker.getStageInfo(id) for id in range(5)]
    names = [stage.name.split()[0] for stage in stages]
    assert names == ["reduceByKey", "collect", "reduceByKey", "take", "collect"]
    assert [stage[3:] for stage in stages[2:]] == [(2, 0, 2, 0), (1, 0, 1, 0), (1, 0, 0, 1)]
    (node,) = tracker.getExecutorInfos()
    assert 0 < node.cacheSize < node.totalOnHeapStorageMemory


def test_the_tracker_follows_a_running_job_and_its_cancelling(sc):
    tracker = sc.statusTracker()
    stuck = sc.range(3, numSlices=3).map(lambda n: wait_until(lambda: n == 0, 120)).repartition(1)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(stuck.count)
        try:
            wait_until(lambda: (stage := tracker.getStageInfo(0)) and stage[3:] == (3, 2, 1, 0))
            assert (tracker.getActiveJobsIds(), tracker.getActiveStageIds()) == ([0], [0])
            assert [stage["status"] for stage in api(sc, "stages")] == ["PENDING", "ACTIVE"]
            assert tracker.getExecutorInfos()[0].numRunningTasks == 2
        finally:
            sc.cancelAllJobs()
        assert "cancelled" in str(result.exception())
    assert (tracker.getActiveJobsIds(), tracker.getActiveStageIds()) == ([], [])
    assert [stage["status"] for stage in api(sc, "stages")] == ["SKIPPED", "FAILED"]


def test_how_a_job_ends_on_the_driver(start):
    sc = start({"spark.driver.maxResultSize": "30k"})
    rows = sc.range(4, numSlices=4).map(lambda n: str(n) * 20_000).toLocalIterator()
    next(rows)
    del rows
    sc.emptyRDD().collect()
    with pytest.raises(PySparkException, match="maxResultSize"):
        sc.range(2).map(lambda n: str(n) * 20_000).collect()
    wait_until(lambda: not sc.statusTracker().getActiveJobsIds())
    assert [job["status"] for job in api(sc, "jobs")] == ["FAILED", "SUCCEEDED", "SUCCEEDED"]
    assert "maxResultSize" in api(sc, "jobs/2")["failureReason"]


def test_jobs_and_stages_as_json(sc, tmp_path):
    (tmp_path / "lines").write_text("a\nb\nb\n" * 100)
    counts = sc.textFile(tmp_path / "lines", 2).map(lambda line: (line, 1)).reduceByKey(add, 3)
    counts.collect()
    sc.setJobGroup("group", "again")
    sc.addJobTag("tag")
    counts.collect()
    assert [one["id"] for one in json.loads(fetch(sc, "/api/v1/applications"))] == [
        sc.applicationId
    ]
    again, _ = api(sc, "jobs")
    assert picked(again, "jobGroup", "description", "jobTags") == ("group", "again", ["tag"])
    assert picked(again, "numTasks", "numCompletedTasks", "numSkippedTasks") == (5, 3, 2)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}GMT", again["completionTime"])
    _, reduce, map = api(sc, "stages?status=complete")
    assert picked(map, "inputRecords", "inputBytes", "shuffleWriteRecords") == (300, 600, 4)
    assert picked(reduce, "shuffleReadRecords", "resultRecords") == (4, 2)
    assert reduce["shuffleReadBytes"] == map["shuffleWriteBytes"] > 0
    tasks = api(sc, "stages/0/0/taskList")
    assert tasks == list(api(sc, "stages/0")[0]["tasks"].values())
    assert sum(task["taskMetrics"]["inputMetrics"]["recordsRead"] for task in tasks) == 300
    assert api(sc, "stages/0/0/taskList?offset=1&length=5") == tasks[1:]
    assert api(sc, "jobs?status=failed&status=running") == []
    for missing in ("jobs/2", "jobs/x", "stages/0/1", "sql/0", "streaming"):
        assert refusal(api, sc, missing) == 404
    assert refusal(api, sc, "stages/0/0/taskList?sortBy=runtime") == 400


def test_a_wide_shuffle_counts_its_rows_in_both_steps(sc):
    assert sc.range(700, numSlices=70).keyBy(int).partitionBy(70).count() == 700
    last, merge, first = api(sc, "stages")
    assert first["shuffleWriteRecords"] == merge["shuffleWriteRecords"] == 700
    assert last["shuffleReadRecords"] == merge["shuffleReadRecords"] == 700


def test_spill_and_skew(start):
    sc = start({"spark.python.worker.memory": "1m"})
    pairs = sc.range(60_000).map(lambda n: (0 if n % 10 else n // 10, f"{n:050}"))
    assert pairs.groupByKey(4).count() == 6000
    reduce, map = api(sc, "stages")
    assert reduce["diskBytesSpilled"] > 1 << 20
    assert map["diskBytesSpilled"] == 0
    assert reduce["skew"]["maxBytes"] > 20 * reduce["skew"]["medianBytes"]


def test_a_query_that_spills(start):
    spark = SparkSession(start({"spark.python.worker.memory": "1m"}, "local[1]"))
    rows = spark.range(400_000).select(F.repeat(F.col("id").cast("string"), 170).alias("text"))
    rows.orderBy("text").write.format("noop").mode("overwrite").save()
    assert max(stage["diskBytesSpilled"] for stage in api(spark.sparkContext, "stages")) > 1 << 20


def test_the_history_is_bounded(start):
    sc = start(
        {"spark.ui.retainedJobs": 3, "spark.ui.retainedStages": 5, "spark.ui.retainedTasks": 4}
    )
    for _ in range(5):
        sc.range(10, numSlices=10).count()
    assert [job["jobId"] for job in api(sc, "jobs")] == [4, 3, 2]
    (stage,) = api(sc, "stages/4")
    assert (stage["numCompleteTasks"], stage["resultRecords"], len(stage["tasks"])) == (10, 10, 4)
    for _ in range(3):
        totals(sc).count()
    assert [job["jobId"] for job in api(sc, "jobs")] == [7, 6]
    assert len(api(sc, "stages")) == 4
    sc.stop()
    spark = SparkSession(start({"spark.sql.ui.retainedExecutions": 2}))
    for _ in range(3):
        spark.sql("SELECT 1").collect()
    assert [query["id"] for query in api(spark.sparkContext, "sql")] == [1, 2]


def test_the_history_keeps_no_data_alive(sc):
    spark = SparkSession(sc)
    spark.conf.set("spark.rayrdd.sql.forcePartitions", 2)
    frame = spark.createDataFrame(pa.table({"n": [1, 1, 2]}))
    frame.groupBy("n").count().collect()
    cached = totals(sc).cache()
    cached.count()
    assert [one["numCachedPartitions"] for one in api(sc, "storage/rdd")] == [2]
    source = weakref.ref(frame._relation.plan.source)
    del frame, cached
    gc.collect()
    wait_until(lambda: not api(sc, "storage/rdd"))
    assert source() is None
    assert "Scan local table" in api(sc, "sql/0")["planDescription"]


def test_secrets_are_hidden_everywhere(start, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hush-variable")
    sc = start(
        {
            "spark.shop.password": "hush-setting",
            "spark.shop.url": "jdbc:postgresql://shop/db?user=ada&password=hush-url&ssl=true",
            "spark.executorEnv.SHOP": "hush-executor",
            "spark.redaction.regex": "pin$",
            "spark.redaction.string.regex": r"[h]ush-\d+",
            "spark.shop.pin": "hush-pin",
        }
    )
    spark = SparkSession(sc)
    spark.conf.set("spark.shop.secret", "hush-session")
    sc.setJobGroup("ftp://ada:hush-login@shop/x", "https://shop/x?sig=hush-query and hush-42")

    def log_in(_):
        raise ValueError(
            {"password": "token=a hush-code"}, "hush-setting hush-variable hush-session"
        )

    with pytest.raises(PythonException, match="hush-setting"):
        sc.range(1).setName("hush-pin").foreach(log_in)
    key = F.lit("hush-cipher-0123")
    spark.range(1).select(F.aes_encrypt(F.col("id").cast("string"), key)).limit(1).collect()
    spark.range(1).where(F.col("id").cast("string") == "hush-setting").collect()
    paths = ("environment", "jobs", "jobs/0/stages", "stages", "sql")
    shown = json.dumps([api(sc, path) for path in paths])
    assert not re.findall("hush.{10}", shown)
    assert all(word in shown for word in ("user=ada", "log_in", "spark.shop.secret"))


def test_the_page_is_read_only_on_loopback_and_under_its_own_name(start):
    port = servers.free_port()
    sc = start({"spark.ui.port": port})
    assert sc.uiWebUrl == f"http://127.0.0.1:{port}"
    listening = [one.laddr for one in psutil.Process().net_connections() if one.status == "LISTEN"]
    assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]
    assert "<html" in fetch(sc, "/", headers={"Host": "localhost:9999"})
    for host in ("shop.example", "localhost.shop.example", ""):
        assert refusal(fetch, sc, "/api/v1/applications", headers={"Host": host}) == 403
    assert refusal(fetch, sc, "/", method="POST") == 501
    assert refusal(fetch, sc, "/assets/page.css") == 404
    assert f'href="{sc.uiWebUrl}"' in SparkSession(sc)._repr_html_()
    sc.stop()
    assert not servers.listens(port)
    assert "href" not in sc._repr_html_()


def test_a_port_that_is_taken_is_passed_over(start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        sc = start({"spark.ui.port": port, "spark.port.maxRetries": 0})
        assert sc.uiWebUrl != f"http://127.0.0.1:{port}"
        assert api(sc, "jobs") == []


def test_without_a_page(start):
    with pytest.raises(IllegalArgumentException, match=r"spark\.ui\.port cannot be"):
        start({"spark.ui.port": 70000})
    sc = start({"spark.ui.enabled": "false"})
    sc.range(1).count()
    assert sc.uiWebUrl is None
    assert sc.statusTracker().getJobInfo(0).status == "SUCCEEDED"


def test_log_levels_hold_on_the_driver_and_in_tasks(sc, capsys, monkeypatch):
    def logged(level):
        sc.setLogLevel(level)
        sc.range(1, numSlices=1).foreach(lambda _: logging.getLogger("rayrdd").warning("careful"))
        return capsys.readouterr().err

    with monkeypatch.context() as patch:
        patch.setattr(logging.root, "handlers", [])
        assert logged("WARN") == "careful\n"
        assert "INFO Job 1 succeeded" in (info := logged("info"))
        assert "DEBUG" not in info
        assert "DEBUG Partition 0 of stage 2" in logged("DEBUG")
        assert logged("OFF") == ""
    assert logged("INFO") == "careful\n"  # The lines go to the handlers that the program has.


def test_analyze_runs_the_query_and_gives_each_stage_its_rows(start, capsys):
    spark = SparkSession(start({"spark.ui.retainedJobs": 1, "spark.driver.maxResultSize": "2k"}))
    spark.conf.set("spark.rayrdd.sql.forcePartitions", 2)
    rows = spark.createDataFrame(pa.table({"n": range(9000)})).where("n >= 1000")
    rows.groupBy((F.col("n") / 2).cast("int")).count().explain("analyze")
    plan = capsys.readouterr().out
    stages = re.findall(r"(?m)^Stage (\d+): (.* out)(?:, .* shuffled)?, [\d.]+ m?s$", plan)
    assert stages == [
        ("2", "2 tasks, 4,000 rows in, 4,000 rows out"),
        ("0", "2 tasks, 9,000 rows in, 4,000 rows out"),
    ]
    assert re.search(r"Exchange hash.* from stage 0 (?s:.*)Filter", plan)


def test_a_write_belongs_to_its_query_and_a_long_plan_is_cut(sc, tmp_path):
    spark = SparkSession(sc)
    spark.range(5).where(F.col("id").isin(list(range(1, 2000)))).write.parquet(str(tmp_path / "t"))
    with pytest.raises(PySparkException):
        spark.range(5).selectExpr("1 / id").collect()
    written, failed = api(sc, "sql")
    assert picked(written, "status", "successJobIds") == ("COMPLETED", [0])
    assert written["description"].startswith(f"parquet at {__file__}")
    assert "4 rows out" in written["planDescription"]
    assert len(written["planDescription"]) < 1000
    assert picked(failed, "status", "failedJobIds") == ("FAILED", [1])
    assert "DIVIDE_BY_ZERO" in failed["errorMessage"]
