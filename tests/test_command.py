"""The `rayrdd` command, `replace_pyspark`, and the embedded Ray as a whole process sees it."""

import ipaddress
import os
import signal
import subprocess
import sys

import psutil
import pytest

from support import RAYRDD, ROOT, is_gone, run, wait_until, write_script


@pytest.fixture
def real_pyspark(tmp_path):
    """An environment in which another `pyspark` is importable."""
    write_script(tmp_path / "site/pyspark/__init__.py", "REAL = True")
    return os.environ | {"PYTHONPATH": str(tmp_path / "site")}


def test_submit_runs_an_unchanged_script(tmp_path, real_pyspark):
    write_script(
        tmp_path / "app/helper.py",
        """
        from pyspark import TaskContext
        def where(_):
            return TaskContext.__module__
        """,
    )
    script = write_script(
        tmp_path / "app/job.py",
        """
        import sys
        import pyspark.sql
        from helper import where
        from py4j.protocol import Py4JJavaError
        from pyspark.storagelevel import StorageLevel

        if __name__ == "__main__":
            sc = pyspark.sql.SparkSession.builder.getOrCreate().sparkContext
            conf = sc.getConf()
            print(sys.argv[1:], pyspark.__version__, StorageLevel is pyspark.StorageLevel)
            print(sc.master, sc.appName, *map(conf.get, ["spark.a", "spark.b", "spark.c"]))
            print(sc.range(1).map(where).first())
            try:
                sc.range(1).map(lambda n: 1 / n).count()
            except Py4JJavaError:
                print("caught")
            sys.exit(3)
        """,
    )
    (tmp_path / "defaults.conf").write_bytes(
        b"\xef\xbb\xbf# note \\\r\nspark.a  file\r\n"
        b"spark.b = one \\\r\n  two \r\n\r\nspark.c:C\\:\\u00e9"
    )
    result = run(
        *RAYRDD,
        "submit",
        *("--master", "local[1]", "--name", "nightly", "--conf", "spark.a=x=y"),
        *("--properties-file", tmp_path / "defaults.conf", "--driver-memory", "4g", "--verbose"),
        *("--driver-java-options", "-Dlog=1", "--jars=a.jar", "--deploy-mode", "client"),
        *(script, "--master", "--", "-h"),
        env=real_pyspark,
        check=False,
    )
    assert (result.returncode, result.stderr) == (3, "")
    assert result.stdout.splitlines() == [
        "['--master', '--', '-h'] 4.3.0 True",
        "local[1] nightly x=y one two C:é",
        "rayrdd.core.taskcontext",
        "caught",
    ]


def test_a_failed_script_shows_only_the_users_lines(tmp_path):
    script = write_script(
        tmp_path / "job.py",
        """
        from pyspark import SparkContext
        SparkContext().parallelize(["1", "x"], 2).map(lambda text: int(text)).sum()
        """,
    )
    result = run(*RAYRDD, "submit", script, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.count('File "') == result.stderr.count(f'File "{script}", line 3') == 2
    assert "ValueError: invalid literal for int() with base 10: 'x'" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["absent.py"], "no script absent.py"), (["--conf", "oops", "job.py"], "KEY=VALUE")],
)
def test_usage_errors(arguments, message):
    result = run(*RAYRDD, "submit", *arguments, check=False)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_replace_pyspark_after_the_real_one_was_imported(real_pyspark):
    code = """if True:
        import pyspark, rayrdd
        assert pyspark.REAL
        rayrdd.replace_pyspark()
        import pyspark.rdd
        assert pyspark.rdd.RDD is rayrdd.RDD and rayrdd.rdd.__name__ == "rayrdd.rdd"
        one = pyspark.SparkContext().range(1)
        print(one.map(lambda _: __import__("pyspark").__version__).first())
        try:
            import pyspark.mllib
        except ImportError as error:
            print(error)
    """
    printed = run(sys.executable, "-c", code, env=real_pyspark).stdout
    assert printed.startswith("4.3.0\nrayrdd does not support the module pyspark.mllib. Train ")


def test_shell():
    typed = "double = lambda n: 2 * n\nprint(sc.range(4).map(lambda n: double(n)).sum())\n"
    assert "12\n" in run(*RAYRDD, "shell", "--master", "local[1]", input=typed).stdout


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_the_embedded_ray_is_local_and_leaves_nothing(tmp_path, ending):
    script = write_script(
        tmp_path / "job.py",
        """
        import os, sys, threading
        from pyspark import SparkContext, StorageLevel
        starter = threading.Thread(target=SparkContext)
        starter.start(), starter.join()
        sc = SparkContext.getOrCreate()
        sc.range(1).foreach(lambda _: os.path.exists("died") or (open("died", "w"), os._exit(1)))
        print(sc.range(9).persist(StorageLevel.DISK_ONLY).sum(), flush=True)
        sys.stdin.read()
        """,
    )
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    home.mkdir(), scratch.mkdir()
    bare = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    env = bare | {"HOME": str(home), "TMPDIR": str(scratch)}
    with subprocess.Popen([*RAYRDD, "submit", script], env=env, cwd=tmp_path, **pipes) as job:
        assert job.stdout.readline() == b"36\n"
        family = [psutil.Process(job.pid), *psutil.Process(job.pid).children(recursive=True)]
        family = [process for process in family if not is_gone(process.pid)]
        commands = [process.cmdline() for process in family]
        for process in family:
            for link in process.net_connections():
                for end in filter(None, [link.laddr, link.raddr]):
                    assert ipaddress.ip_address(end.ip.removeprefix("::ffff:")).is_loopback
        if ending:
            job.send_signal(ending)
        assert job.communicate(timeout=60) == (b"", b"")
    assert not any("dashboard.py" in word for command in commands for word in command)
    (folders,) = (command[4:] for command in commands if "rayrdd-janitor" in command)
    if ending == signal.SIGKILL:
        wait_until(lambda: all(is_gone(process.pid) for process in family), 90)
    assert all(is_gone(process.pid) for process in family)
    assert not [*home.iterdir(), *scratch.iterdir(), *filter(os.path.exists, folders)]


@pytest.mark.parametrize(
    ("example", "printed"),
    [
        (["word_count.py", ROOT / "LICENSE", 2], "the 100\nor 69\n"),
        (["log_mining.py"], "errors: 40000\ntimeout: 20000\nhost-3: 5714\n"),
        (["pagerank.py"], "home 1.717\ndocs 1.254\nblog 0.880\nshop 0.150\n"),
        (["error_rates.py"], "[('disk', 1), ('net', 1)]\n" + "[('disk', 2), ('net', 1)]\n" * 2),
        (["gate_counts.py"], "10:00 east 2\n10:00 west 1\n10:10 east 7\n"),
        (
            ["ferry_network.py"],
            "2 networks; the busiest port is Oslo\nCopenhagen 17\nKiel 20\nGothenburg 26\n",
        ),
        (["late_parcels.py"], "held-out area under ROC: 0.9\n"),
        (["logistic_regression.py"], "weights: 2.0 -1.0 0.5\n"),
    ],
)
def test_examples(example, printed):
    assert run(sys.executable, ROOT / "examples" / example[0], *example[1:]).stdout == printed
