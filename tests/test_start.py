"""What a new process loads and starts, and what is left when its start goes wrong."""

import os
import signal
import subprocess
import sys

import psutil
import pytest
import ray

from support import RAYRDD, is_gone, run, wait_until, write_script

_CONTEXTS = [
    "from pyspark import SparkContext; sc = SparkContext('local[1]')",
    "from pyspark.sql import SparkSession;"
    "sc = SparkSession.builder.master('local[1]').getOrCreate().sparkContext",
]


@pytest.mark.parametrize("start", _CONTEXTS, ids=["context", "session"])
def test_a_program_of_rdds_loads_no_library_of_queries(tmp_path, start):
    (tmp_path / "lines").write_text("".join(f"w{n % 50} {n}\n" for n in range(100_000)))
    script = write_script(
        tmp_path / "job.py",
        f"""
        import sys
        {start}
        def loaded(_):
            watched = ("duckdb", "pandas", "sqlglot", "rayrdd.core.lowering.keyed")
            return [name for name in watched if name in sys.modules]
        cells = sc.textFile("lines").filter(lambda line: line.startswith("w")).map(str.split)
        pairs = cells.map(lambda cell: (cell[0], int(cell[1]))).cache()
        sums = pairs.reduceByKey(lambda a, b: a + b, 2)
        print(sums.join(pairs.groupByKey()).count(), pairs.sortBy(lambda p: -p[1]).first())
        print(sc.range(1).flatMap(loaded).collect(), [one for one in loaded(0) if "." not in one])
        """,
    )
    printed = run(*RAYRDD, "submit", script, cwd=tmp_path).stdout
    assert printed == "50 ('w49', 99999)\n['rayrdd.core.lowering.keyed'] []\n"


def test_the_programs_own_ray_tasks_can_have_a_runtime_env(sc):
    @ray.remote(runtime_env={"env_vars": {"FLAVOUR": "mint"}})
    def flavour():
        return os.environ["FLAVOUR"]

    assert ray.get(flavour.remote(), timeout=60) == "mint"
    assert sc.range(4).sum() == 6


@pytest.fixture
def program(tmp_path):
    """Starts Python on some code. Nothing that it started or wrote may be left afterwards."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    mark = {"STARTED_BY": str(tmp_path)}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    env = os.environ | mark | {"TMPDIR": str(scratch)}

    def family():
        processes = psutil.process_iter(["environ"])
        marked = (one for one in processes if mark.items() <= (one.info["environ"] or {}).items())
        return [one for one in marked if not is_gone(one.pid)]

    def start(code):
        return subprocess.Popen([sys.executable, "-c", code], env=env, text=True, **pipes)

    yield start
    wait_until(lambda: not family(), 10)
    assert not list(scratch.iterdir())


def _has_child(job, word):
    try:
        children = psutil.Process(job.pid).children(recursive=True)
        return any(word in part for child in children for part in child.cmdline()[:2])
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("ending", "during"), [(signal.SIGINT, "gcs_server"), (signal.SIGKILL, "worker.py")]
)
def test_a_program_that_is_ended_as_it_starts_leaves_nothing(program, ending, during):
    with program("import rayrdd; rayrdd.SparkContext('local[1]'); input()") as job:
        wait_until(lambda: _has_child(job, during))
        job.send_signal(ending)
        assert job.wait(30) == -ending


def test_a_fork_and_an_exit_right_after_the_start_are_quiet(program):
    code = """if True:
        import os, rayrdd
        rayrdd.SparkContext("local[1]")
        if not os.fork():
            os._exit(0)
        print(os.wait()[1])
    """
    with program(code) as job:
        assert job.communicate(timeout=60) == ("0\n", "")


def test_a_ray_that_cannot_start_says_why(program):
    code = """if True:
        import os, rayrdd
        os.environ["RAY_gcs_storage"] = "papyrus"
        rayrdd.SparkContext("local[1]")
    """
    with program(code) as job:
        errors = job.communicate(timeout=60)[1]
    assert "did not start" in errors
    assert "papyrus" in errors
