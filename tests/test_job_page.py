"""The job page in a real browser. Screenshots are left in each test's temporary folder."""

from concurrent.futures import ThreadPoolExecutor
from operator import add

import pytest
import ray

import servers
from browser import chromium
from feed import Feed
from rayrdd import RDD
from rayrdd.errors import PythonException, StreamingQueryException
from rayrdd.sql import SparkSession
from rayrdd.streaming import StreamingContext
from support import RAYRDD, kill_node, kill_worker, node_pid, run, wait_until, write_script

MARKUP = "</script><img src=x onerror=document.title='run'><b>&amp;"


@pytest.fixture(scope="module")
def browser():
    with chromium(servers.program("chromium")) as tab:
        yield tab


@pytest.fixture
def tab(browser, tmp_path):
    browser.open("about:blank")
    browser.requested.clear()
    browser.keep = lambda name: (tmp_path / f"{name}.png").write_bytes(browser.screenshot())
    yield browser
    assert not browser.texts("img")
    assert not browser.errors
    own = ("http://127.0.0.1:", "file://", "data:", "about:")
    assert all(url.startswith(own) for url in browser.requested)


def test_a_running_job_is_followed_to_its_end(start, tab, tmp_path):
    sc = start({"spark.shop.password": "opensesame"})
    gate = tmp_path / "gate"
    words = sc.parallelize(range(600), 3).keyBy(lambda n: n % 20).setName(MARKUP).cache()

    def held(index, pairs):
        wait_until(lambda: index < 2 or gate.exists(), 120)
        return pairs

    def job():
        sc.setJobDescription(MARKUP)
        return words.reduceByKey(add, 4).mapPartitionsWithIndex(held).count()

    tab.open(sc.uiWebUrl)
    tab.wait_for("No job has run")
    with ThreadPoolExecutor() as pool:
        try:
            result = pool.submit(job)
            tab.wait_for("5 / 7", "#jobs tr")
            tab.click(MARKUP)
            assert tab.wait_for("Job 0", "h1") == f"Job 0: {MARKUP}"
            assert "Running" in tab.wait_for("2 / 4 tasks", ".stage")
            assert "60 rows out" in tab.wait_for("Stage 0", ".stage")
            assert len(tab.texts(".graph path")) == 1
            assert len(tab.texts(".timeline rect.SUCCESS")) == 5
            assert len(tab.texts(".timeline rect.RUNNING")) == 2
            tab.keep("running")
        finally:
            gate.touch()
        assert result.result() == 20
    tab.wait_for("Succeeded")
    tab.click("Stage 1")
    assert len(tab.texts("#tasks tbody tr")) == 4
    tab.keep("stage")
    tab.click("Cache")
    assert "3 partitions" in tab.wait_for(MARKUP, "#cache tr")
    tab.keep("cache")
    tab.click("Settings")
    assert "redacted" in tab.wait_for("spark.shop.password", "tr")
    sc.stop()
    tab.wait_for("The application has ended", "header")
    assert "spark.shop.password" in tab.wait_for("Settings")


def test_a_failed_job_and_a_query(sc, tab):
    def share(pair):
        return pair[1] / pair[0]

    with pytest.raises(PythonException):
        sc.range(100).keyBy(lambda n: n % 4).reduceByKey(add).map(share).sortBy(abs).collect()
    spark = SparkSession(sc)
    spark.conf.set("spark.rayrdd.sql.forcePartitions", 2)
    spark.range(1000).selectExpr("id % 7 AS day").groupBy("day").count().collect()
    tab.open(sc.uiWebUrl)
    assert "ZeroDivisionError" in tab.wait_for("Failed", "#jobs tr")
    tab.keep("jobs")
    tab.click("Job 0")
    assert "return pair[1] / pair[0]" in tab.wait_for("Why it failed", "section")
    assert len(tab.texts(".timeline rect.FAILED")) == 1
    tab.keep("failed")
    tab.click("Queries")
    tab.click("Query 0")
    plan = tab.wait_for("Aggregate", "pre")
    assert "14 rows in, 7 rows out" in plan
    assert len(tab.texts(".stage")) == 2
    tab.keep("query")
    tab.open(f"{sc.uiWebUrl}/#jobs/99")
    tab.wait_for("There is no job 99")


def test_a_job_that_recovers_from_a_lost_node_and_worker(start, tab, tally):
    sc = start(master="local-cluster[2,1,1024]")
    # Large enough that its blocks are on the nodes.
    pairs = sc.range(24_000, numSlices=4).map(lambda n: (n % 600, f"{n:0200}"))
    shuffled = tally.through(pairs, "map").partitionBy(4)
    assert shuffled.count() == 24_000

    def deadly(index, records):
        if index == 1 and tally.first_time("node"):
            tally.note("death", index)
            kill_node(node_pid())
        if index == 3 and tally.first_time("worker"):
            kill_worker()
        return records

    assert shuffled.mapPartitionsWithIndex(deadly).count() == 24_000
    rebuilt = tally.total("map") - 4
    assert rebuilt and sum(not node["Alive"] for node in ray.nodes()) == 1
    tab.open(f"{sc.uiWebUrl}/#jobs/1")
    assert f"{rebuilt} lost partition" in tab.wait_for("Recovered", "section")
    assert len(tab.texts(".timeline rect.REBUILT")) == rebuilt
    assert tab.texts(".timeline text.lost") == ["node lost"]
    tab.wait_for("Stage 0, run 2", ".stage")
    tab.wait_for("Its worker crashed")
    tab.keep("recovered")
    tab.click("Nodes")
    tab.wait_for("Lost at", "#nodes")
    tab.keep("nodes")


def test_the_report_of_a_program_that_fails(tab, tmp_path):
    script = write_script(
        tmp_path / "job.py",
        f"""
        from pyspark import SparkContext

        with SparkContext("local[1]", {MARKUP!r}) as sc:
            numbers = sc.range(10).setName("kept").cache()
            numbers.count()
            numbers.map(lambda n: 1 / n).sum()
        """,
    )
    report = tmp_path / "report.html"
    options = ["--report", report, "--conf", "spark.ui.enabled=false", "-c", "spark.a.token=abc123"]
    assert run(*RAYRDD, "submit", *options, script, check=False).returncode == 1
    assert "abc123" not in report.read_text()
    tab.open(report.as_uri())
    assert "1 / n" in tab.wait_for("The program failed", "section")
    assert tab.evaluate("document.title") == f"{MARKUP} · rayrdd"
    tab.keep("report")
    tab.click("Job 1")
    tab.wait_for("from the cache: kept", ".stage")
    tab.click("Cache")
    tab.wait_for("kept", "#cache")
    assert not [url for url in tab.requested if url.startswith("http")]


@pytest.mark.parametrize("name", ["missing/report.html", "job.py"])
def test_a_report_that_cannot_be_saved_stops_the_job_before_it_starts(tmp_path, name):
    script = write_script(tmp_path / "job.py", "print('started')")
    result = run(*RAYRDD, "submit", "--report", tmp_path / name, script, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert script.read_text() == "print('started')"


def test_streams_of_both_kinds_are_shown(sc, tab, tmp_path):
    ssc = StreamingContext(sc, 0.1)
    ssc.checkpoint(tmp_path / "checkpoint")
    (inbox := tmp_path / "inbox").mkdir()
    (inbox / "words").write_text("a\nb\na\n")
    counts = SparkSession(sc).readStream.text(str(inbox)).groupBy("value").count()
    writer = counts.writeStream.format("noop").outputMode("update").queryName(MARKUP)
    writer.trigger(availableNow=True).start().awaitTermination()
    with Feed() as feed:
        numbers = ssc.socketTextStream(*feed.address).map(lambda line: (int(line), 1))
        numbers.updateStateByKey(lambda new, old: 1).foreachRDD(RDD.count)
        ssc.start()
        try:
            feed.send(b"1\n2\n3\n")
            tab.open(f"{sc.uiWebUrl}/#streams")
            assert "2 rows" in tab.wait_for(MARKUP, "#streams tr")
            tab.wait_for("3 rows", "#streams tr:has(.busy) td:last-child")
            tab.keep("streams")
            feed.send(b"four\n")
            with pytest.raises(StreamingQueryException):
                ssc.awaitTermination(60)
        finally:
            ssc.stop(stopSparkContext=False)
    tab.click("Stream 1")
    assert "'four'" in tab.wait_for("Why it failed", "section")
    assert tab.texts(".charts h2") == ["Input rate", "Batch time", "Delay", "State"]
    tab.keep("stream")
