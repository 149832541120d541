import os
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import ray

from rayrdd import (
    AccumulatorParam,
    BarrierTaskContext,
    SparkConf,
    SparkContext,
    SparkFiles,
    TaskContext,
)
from rayrdd.errors import (
    IllegalArgumentException,
    PySparkNotImplementedError,
    PythonException,
    SparkRuntimeException,
)
from rayrdd.sql import SparkSession


def test_one_context_at_a_time_and_ray_is_reused(start):
    first = start()
    node = ray.get_runtime_context().get_node_id()
    assert SparkContext.getOrCreate() is first
    with pytest.raises(ValueError, match="multiple SparkContexts"):
        start()
    first.stop()
    second = start(master="local")
    assert (second.defaultParallelism, second.range(4).sum()) == (1, 6)
    assert ray.get_runtime_context().get_node_id() == node


def test_session():
    builder = SparkSession.builder.master("local[2]").appName("nightly")
    with builder.config("spark.custom", True).getOrCreate() as spark:
        assert SparkSession.builder.config(map={"b": 2}).getOrCreate() is spark
        assert (spark.conf.get("spark.custom"), spark.conf.get("b")) == ("true", "2")
        assert (spark.sparkContext.appName, spark.version) == ("nightly", "4.3.0")
        assert spark.sparkContext.range(4).sum() == 6
    assert SparkSession.getActiveSession() is None


def test_conf():
    conf = SparkConf().setAppName("a").setIfMissing("spark.app.name", "b").setExecutorEnv("K", "v")
    assert conf.toDebugString() == "spark.app.name=a\nspark.executorEnv.K=v"
    assert (conf.get("absent"), conf.get("absent", "x")) == (None, "x")


@pytest.mark.parametrize(
    ("conf", "master", "error", "named"),
    [
        ({}, "yarn", PySparkNotImplementedError, "yarn"),
        ({}, "spark://host:7077", PySparkNotImplementedError, "spark://"),
        ({}, "local[0]", IllegalArgumentException, r"local\[0\]"),
        ({}, "local[99999]", IllegalArgumentException, "up to 1024"),
        ({"spark.task.maxFailures": "many"}, "local", IllegalArgumentException, "maxFailures"),
        ({"spark.rayrdd.memory": "2 bananas"}, "local", IllegalArgumentException, "rayrdd.memory"),
        (
            {"spark.hadoop.textinputformat.record.delimiter": "|"},
            "local",
            PySparkNotImplementedError,
            "delimiter",
        ),
    ],
)
def test_bad_settings_are_named(start, conf, master, error, named):
    with pytest.raises(error, match=named):
        start(conf, master)


def test_executor_variables_last_as_long_as_their_context(start):
    def seen(sc):
        return set(sc.range(8, numSlices=8).map(lambda _: os.environ.get("FLAVOUR")).collect())

    with start({"spark.executorEnv.FLAVOUR": "mint"}) as sc:
        assert seen(sc) == {"mint"}
    assert seen(start()) == {None}


def test_task_context(sc):
    assert TaskContext.get() is None
    contexts = sc.range(3, numSlices=3).map(lambda _: TaskContext.get()).collect()
    assert [(c.partitionId(), c.attemptNumber(), c.cpus()) for c in contexts] == [
        (index, 0, 1) for index in range(3)
    ]
    assert len({context.taskAttemptId() for context in contexts}) == 3


def test_what_a_task_prints_goes_to_standard_error(sc, capsys):
    sc.parallelize(["hello"]).foreach(print)
    assert capsys.readouterr() == ("", "hello\n")


def test_broadcast(sc):
    source = {"big": list(range(100_000))}
    inner = sc.broadcast(source)
    outer = sc.broadcast([inner])
    source["big"] = None
    lengths = sc.range(4, numSlices=4).map(lambda _: len(outer.value[0].value["big"]))
    assert lengths.collect() == [100_000] * 4
    inner.unpersist()
    assert sc.parallelize([inner]).map(lambda one: len(one.value)).collect() == [1]
    inner.destroy()
    with pytest.raises(PythonException, match="destroyed"):
        sc.range(1).map(lambda _: inner.value).collect()


def test_a_broadcast_is_unpickled_once_in_each_worker(sc):
    shared = sc.broadcast([0])
    places = sc.range(20, numSlices=20).map(lambda _: (os.getpid(), id(shared.value))).distinct()
    assert set(places.countByKey().values()) == {1}


class Union(AccumulatorParam):
    def zero(self, value):
        return set()

    def addInPlace(self, value1, value2):
        value1 |= value2
        return value1


def test_accumulators(sc):
    total, seen = sc.accumulator(0.5), sc.accumulator({-1}, Union())
    noted = sc.range(4, numSlices=4).map(lambda n: (total.add(n), seen.add({n})))
    noted.count()
    assert (total.value, seen.value) == (6.5, {-1, 0, 1, 2, 3})
    noted.count()
    assert total.value == 12.5  # As in Spark, an uncached step counts in every action.
    with pytest.raises(PythonException, match="only add"):
        sc.range(1).map(lambda _: total.value).count()
    with pytest.raises(TypeError, match="AccumulatorParam"):
        sc.accumulator("text")


def test_an_accumulators_method_can_be_the_function(sc):
    total = sc.accumulator(0)
    sc.range(4).foreach(total.add)
    assert total.value == 6
    assert not hasattr(sc, "_jvm")


def test_added_files_are_copies(sc, tmp_path):
    (tmp_path / "tree/deep").mkdir(parents=True)
    for name in ("rates", "tree/deep/leaf", "tree/rates"):
        (tmp_path / name).write_text(name)
    with tarfile.open(tmp_path / "pack.tgz", "w:gz") as archive:
        archive.add(tmp_path / "rates", "inside")
    sc.addFile(tmp_path / "rates")
    sc.addFile(tmp_path / "tree", recursive=True)
    sc.addArchive(f"{tmp_path}/pack.tgz#unpacked")
    (tmp_path / "rates").unlink()

    def read(name):
        return Path(SparkFiles.get(name)).read_text()

    names = ["rates", "tree/deep/leaf", "unpacked/inside"]
    assert sc.parallelize(names).map(read).collect() == ["rates", "tree/deep/leaf", "rates"]
    assert read("rates") == "rates"
    with pytest.raises(IllegalArgumentException, match="has that name"):
        sc.addFile(tmp_path / "tree/rates")


@pytest.mark.parametrize("answer", [1, 2])
def test_added_modules_do_not_outlive_their_context(sc, tmp_path, answer):
    (tmp_path / "added_plain.py").write_text(f"ANSWER = {answer}")
    with zipfile.ZipFile(tmp_path / "lib.zip", "w") as archive:
        archive.writestr("added_zipped/__init__.py", f"ANSWER = {answer}")
    sc.addPyFile(tmp_path / "added_plain.py")
    sc.addPyFile(tmp_path / "lib.zip")

    def answers(_):
        import added_plain
        import added_zipped

        return added_plain.ANSWER, added_zipped.ANSWER

    assert set(sc.range(8, numSlices=8).map(answers).collect()) == {(answer, answer)}
    sc.stop()
    assert not any("lib.zip" in entry for entry in sys.path)


def test_barrier_tasks_meet(sc):
    def exchange(numbers):
        context = BarrierTaskContext.get()
        context.barrier()
        yield context.allGather(str(sum(numbers))), len(context.getTaskInfos())

    met = sc.range(4).keyBy(int).partitionBy(2).values().barrier().mapPartitions(exchange)
    assert met.first() == (["2", "4"], 2)
    assert met.count() == 2


def test_barrier_mistakes_are_errors_and_not_hangs(sc):
    with pytest.raises(SparkRuntimeException, match="needs 3 tasks at once"):
        sc.range(3, numSlices=3).barrier().mapPartitions(list).count()
    lopsided = (
        sc.range(2)
        .barrier()
        .mapPartitionsWithIndex(
            lambda index, _: BarrierTaskContext.get().allGather() if index else []
        )
    )
    with pytest.raises(PythonException, match="without reaching the barrier"):
        lopsided.count()
    with pytest.raises(PythonException, match="not in a barrier stage"):
        sc.range(1).map(lambda _: BarrierTaskContext.get()).count()
