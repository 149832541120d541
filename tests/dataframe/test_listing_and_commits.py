import gzip
import os
import signal
import subprocess
import sys

import pytest

from rayrdd.errors import AnalysisException, PySparkException
from rayrdd.sql import SparkSession

NEW_YEAR_2020 = 1_577_836_800
# Commits one line to each of two partitions, and dies instead of making a chosen rename.
WRITER = """
import os, signal, sys
from rayrdd_storage.commit import Existing, StagedFile, StagedTable

target, existing, line, fatal = sys.argv[1:]
renames, rename = [], os.rename

def counted(source, destination):
    renames.extend(one for one in (source, destination) if one.startswith(target))
    if len(renames) == int(fatal):
        os.kill(os.getpid(), signal.SIGKILL)
    rename(source, destination)

os.rename = counted
with StagedTable.at(target, Existing[existing]) as table:
    files = [StagedFile(table.attempt_path(k, 0, line), f"k={k}") for k in (1, 2)]
    for one in files:
        with open(one.path, "w") as file:
            file.write(line)
    table.publish(files)
"""


@pytest.fixture
def spark(start):
    return SparkSession(start({"spark.sql.session.timeZone": "UTC"}))


def rows(df):
    return sorted(map(tuple, df.collect()))


def writer(*arguments):
    return subprocess.Popen([sys.executable, "-c", WRITER, *map(str, arguments)])


@pytest.mark.parametrize(
    ("existing", "fatal"),
    [("REPLACE", 2), ("KEEP", 2), ("REPLACE_PARTITIONS", 3), ("REPLACE_PARTITIONS", 4)],
)
def test_a_commit_that_is_killed_leaves_the_old_rows(spark, tmp_path, existing, fatal):
    out = tmp_path / "out"
    assert writer(out, "REFUSE", "old", -1).wait() == 0
    assert writer(out, existing, "new", fatal).wait() == -signal.SIGKILL
    assert rows(spark.read.text(f"{out}/k=*")) == [("old",), ("old",)]
    assert rows(spark.read.text(out)) == [("old", 1), ("old", 2)]


@pytest.mark.parametrize("pattern", ["", "*", "*/*/*"])
def test_a_killed_overwrite_is_undone_by_a_read_from_above(spark, tmp_path, pattern):
    assert writer(tmp_path / "day=1", "REFUSE", "old", -1).wait() == 0
    assert writer(tmp_path / "day=1", "REPLACE", "new", 2).wait() == -signal.SIGKILL
    assert rows(spark.read.text(tmp_path / pattern).select("value")) == [("old",), ("old",)]


def test_several_programs_append_to_a_new_folder(spark, tmp_path):
    programs = [writer(tmp_path / "out", "KEEP", line, -1) for line in "abcd"]
    assert [program.wait() for program in programs] == [0] * 4
    assert rows(spark.read.text(tmp_path / "out")) == [(line, k) for line in "abcd" for k in (1, 2)]
    assert os.listdir(tmp_path) == ["out"]


def test_files_have_at_most_max_records(spark, tmp_path):
    def lengths(folder):
        return [len(path.read_text().splitlines()) for path in sorted(folder.glob("part-*"))]

    df = spark.range(0, 7, 1, 1).selectExpr("id", "id % 2 AS k")
    df.write.option("maxRecordsPerFile", 2).csv(tmp_path / "a", header=True, partitionBy="k")
    assert (lengths(tmp_path / "a/k=0"), lengths(tmp_path / "a/k=1")) == ([3, 3], [3, 2])
    spark.conf.set("spark.sql.files.maxRecordsPerFile", 3)
    df.write.json(tmp_path / "b")
    df.write.option("maxRecordsPerFile", -1).json(tmp_path / "c")
    assert (lengths(tmp_path / "b"), lengths(tmp_path / "c")) == ([3, 3, 1], [7])


def test_files_are_chosen_by_name_and_age(spark, tmp_path):
    def read(path=tmp_path, **options):
        return [row.value for row in spark.read.options(**options).text(path).collect()]

    for age, name in enumerate(["a.txt", "b.csv", "_c.txt"]):
        (tmp_path / name).write_text(name)
        os.utime(tmp_path / name, (0, NEW_YEAR_2020 + age))
    assert read(pathGlobFilter="*.{txt,x}") == ["a.txt"]
    assert read(tmp_path / "b.csv", pathGlobFilter="*.txt") == []
    assert read(modifiedAfter="2020-01-01T00:00:00") == ["b.csv"]
    assert read(modifiedBefore="2020-01-01T00:00:01") == ["a.txt"]
    assert read(modifiedAfter="2020-01-01T01:00:00", timeZone="Europe/Oslo") == ["b.csv"]
    assert read(modifiedAfter="2019-01-01") == ["a.txt", "b.csv"]
    with pytest.raises(AnalysisException, match="modifiedAfter"):
        read(modifiedAfter="x")


@pytest.mark.parametrize("format", ["parquet", "json"])
def test_missing_files_are_passed_over_when_asked(spark, tmp_path, format):
    spark.range(0, 2, 1, 2).write.save(tmp_path / "t", format)
    strict = spark.read.load(tmp_path / "t", format)
    lenient = spark.read.load(tmp_path / "t", format, ignoreMissingFiles=True)
    next(tmp_path.glob("t/part-00000*")).unlink()
    assert rows(lenient) == [(1,)]
    with pytest.raises(PySparkException, match="part-00000"):
        strict.collect()
    spark.conf.set("spark.sql.files.ignoreMissingFiles", True)
    assert rows(strict) == [(1,)]


@pytest.mark.parametrize("format", ["parquet", "json", "orc", "avro"])
def test_corrupt_files_are_passed_over_when_asked(spark, tmp_path, format):
    spark.range(2).write.save(tmp_path / "t", format)
    name = "cut.avro" if format == "avro" else "cut.gz"
    (tmp_path / "t" / name).write_bytes(gzip.compress(b'{"id": 7}\n' * 99)[:20])
    with pytest.raises(PySparkException, match=name):
        spark.read.load(tmp_path / "t", format).collect()
    assert rows(spark.read.load(tmp_path / "t", format, ignoreCorruptFiles=True)) == [(0,), (1,)]


def test_rdds_pass_over_missing_and_corrupt_files_when_asked(start, tmp_path):
    sc = start({"spark.files.ignoreMissingFiles": True, "spark.files.ignoreCorruptFiles": True})
    for name in "ab":
        (tmp_path / name).write_text(name)
    (tmp_path / "cut.gz").write_bytes(gzip.compress(b"c")[:11])
    lines, texts = sc.textFile(tmp_path), sc.wholeTextFiles(tmp_path, 1).values()
    assert lines.collect() == texts.collect() == ["a", "b"]
    (tmp_path / "a").unlink()
    assert lines.collect() == texts.collect() == ["b"]
    (tmp_path / "b").write_bytes(b"\xe9")
    with pytest.raises(PySparkException, match="encoding"):
        lines.collect()


def test_hidden_files_are_read_only_by_their_paths(spark, tmp_path):
    (tmp_path / "_hidden").write_text("a")
    with pytest.raises(NotImplementedError, match="ignoredPathSegmentRegex"):
        spark.read.text(tmp_path, ignoredPathSegmentRegex="")
    assert spark.read.text(tmp_path / "_hidden").collect() == [("a",)]
