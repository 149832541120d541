"""Applications that join a Ray which they did not start."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml

from ray_cluster import RayCluster, has_namespaces, local_environment
from support import RAYRDD, ROOT, run, wait_until, write_script


@pytest.fixture(scope="module")
def head():
    if not has_namespaces():
        pytest.skip("a cluster with no way out takes root and Linux's namespaces")
    with RayCluster() as cluster:
        cluster.env |= {
            "RAY_health_check_period_ms": "300",
            "RAY_health_check_initial_delay_ms": "0",
        }
        cluster.add_head()
        yield cluster


@pytest.fixture
def add_node(head):
    added = []
    yield lambda **options: added.append(head.add_node(**options))
    for node in added:
        head.remove(node)
    # A node that is dead but not yet known to be would make the next test wait for it.
    check = """if True:
        import ray, time
        ray.init(log_to_driver=False)
        while sum(node["Alive"] for node in ray.nodes()) > 1:
            time.sleep(0.1)
    """
    run(*head.prefix, sys.executable, "-c", check, env=head.env | {"RAY_ADDRESS": head.address})


def submit_command(head):
    return [*head.prefix, *RAYRDD, "submit", "--master", head.address]


def submit(head, *arguments, **options):
    return run(*submit_command(head), *arguments, env=head.env, **options)


def test_code_and_files_reach_a_node_without_the_drivers_disk(head, add_node, tmp_path):
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', tmp_path]
    add_node(prefix=[*head.prefix, *hide])
    write_script(tmp_path / "app/storage.py", "WORD = 'beside'")
    write_script(tmp_path / "app/late/__init__.py", "WORD = 'late'")
    write_script(tmp_path / "app/spaced/part.py", "def word(): return 'namespace'")
    write_script(tmp_path / "elsewhere/single.py", "WORD = 'py-file'")
    write_script(tmp_path / "elsewhere/data.txt", "file")
    with zipfile.ZipFile(tmp_path / "lib.zip", "w") as archive:
        archive.writestr("zipped.py", "WORD = 'zip'")
    script = write_script(
        tmp_path / "app/job.py",
        """
        import os
        import single, storage, zipped
        from pyspark import SparkContext, SparkFiles
        from spaced.part import word

        def words(_):
            import late
            text = open(SparkFiles.get("data.txt")).read()
            return storage.WORD, late.WORD, word(), single.WORD, zipped.WORD, text

        sc = SparkContext()
        sees_script = sc.range(1).map(lambda _: os.path.exists(__file__))
        print(*sc.range(1).map(words).first(), sees_script.first())
        for job in (sc.textFile(__file__).count, lambda: sc.range(1).saveAsTextFile("out")):
            try:
                job()
            except Exception as error:
                print(str(error).splitlines()[0])
        """,
    )
    shipped = ["--py-files", "elsewhere/single.py,lib.zip", "--files", "elsewhere/data.txt"]
    words, reading, writing = submit(head, *shipped, script, cwd=tmp_path).stdout.splitlines()
    assert words == "beside late namespace py-file zip file False"
    assert f"The driver listed {script}, but this node has no such file" in reading
    assert "This node cannot see the driver's" in writing


def test_a_shared_rdd_outlives_its_application(head, add_node, tmp_path):
    add_node()
    publisher = write_script(
        tmp_path / "publish.py",
        """
        from pyspark import SparkContext
        SparkContext().range(200_000, numSlices=3).map(str).publish("numbers")
        """,
    )
    reader = write_script(
        tmp_path / "read.py",
        """
        from rayrdd import SparkContext
        sc = SparkContext()
        numbers = sc.sharedRDD("numbers")
        print(sc.listShared(), numbers.getNumPartitions(), numbers.map(int).sum())
        sc.range(3).publish("more")
        sc.dropShared("numbers")
        print(sc.listShared(), sc.master)
        """,
    )
    submit(head, publisher)
    printed = run(
        *head.prefix, sys.executable, reader, env=head.env | {"RAY_ADDRESS": head.address}
    ).stdout
    assert printed == "['numbers'] 3 19999900000\n['more'] auto\n"


def test_a_node_that_joins_mid_job_gets_work(head, add_node, tmp_path):
    add_node()
    script = write_script(
        tmp_path / "job.py",
        """
        import os, pathlib, time
        from pyspark import SparkContext
        here = pathlib.Path(__file__).parent

        def wait_for_a_second_node(_):
            (here / f"node-{os.getppid()}").touch()
            while len(list(here.glob("node-*"))) < 2:
                time.sleep(0.1)
            return os.getppid()

        print(len(set(SparkContext().range(4, numSlices=4).map(wait_for_a_second_node).collect())))
        """,
    )
    command = [*submit_command(head), script]
    with subprocess.Popen(command, env=head.env, stdout=subprocess.PIPE, text=True) as job:
        try:
            wait_until(lambda: list(tmp_path.glob("node-*")))
            add_node()
            assert job.communicate(timeout=60)[0] == "2\n"
        finally:
            job.kill()


@pytest.mark.parametrize("fault", ["missing", "different"])
def test_a_node_with_the_wrong_rayrdd_is_named(head, add_node, tmp_path, fault):
    if fault == "missing":
        write_script(tmp_path / "site/rayrdd.py", "raise ModuleNotFoundError('No module rayrdd')")
    else:
        shutil.copytree(ROOT / "rayrdd", tmp_path / "site/rayrdd")
        version = tmp_path / "site/rayrdd/version.py"
        version.write_text(version.read_text() + "__version__ = '0.0.1'\n")
    add_node(variables={"PYTHONPATH": str(tmp_path / "site")})
    result = submit(head, ROOT / "examples/log_mining.py", check=False, cwd=tmp_path)
    found = "has no usable rayrdd" if fault == "missing" else "has rayrdd 0.0.1"
    assert (result.returncode, found in result.stderr) == (1, True), result.stderr


def test_a_wrong_token_is_a_clear_error(head):
    command = [*submit_command(head), ROOT / "examples/log_mining.py"]
    result = run(*command, env=head.env | {"RAY_AUTH_TOKEN": "wrong"}, check=False)
    assert "Cannot join the Ray cluster" in result.stderr
    assert "token" in result.stderr.partition("Cannot join")[2].lower()


def test_the_callers_ray_is_joined_and_left_running(tmp_path):
    script = write_script(
        tmp_path / "job.py",
        """
        import ray, sys, tempfile
        from rayrdd import SparkContext
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            ray.init(num_cpus=2, include_dashboard=False, _temp_dir=folder)
            with SparkContext() as sc:
                words = sc.parallelize(["a", None, ("b", None)] * 20, 8).map(lambda key: (key, 1))
                print(sorted(words.reduceByKey(lambda a, b: a + b).values().collect()))
            print(ray.get(ray.remote(lambda: "still up").remote()))
            ray.shutdown()
        """,
    )
    result = run(sys.executable, script, env=local_environment(tmp_path))
    assert result.stdout == "[20, 20, 20]\nstill up\n"


@pytest.mark.parametrize("name", ["aws.yaml", "gcp.yaml"])
def test_launch_files_follow_rays_schema(name):
    schema = json.loads((Path(ray.__file__).parent / "autoscaler/ray-schema.json").read_text())
    config = yaml.safe_load((ROOT / "scripts/cluster" / name).read_text())
    jsonschema.validate(config, schema)
    assert config["head_node_type"] in config["available_node_types"]
    assert config["docker"]["image"].startswith(f"rayproject/ray:{ray.__version__}")
