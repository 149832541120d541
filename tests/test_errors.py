import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import ray

from rayrdd import InheritableThread, TaskContext, inheritable_thread_target
from rayrdd.errors import PythonException, SparkRuntimeException
from support import is_gone, wait_until


class Awkward(Exception):
    def __init__(self, code, lock):
        super().__init__(f"code {code}")
        self.lock = lock


def check_amount(number):
    if number == 7:
        raise Awkward(number, threading.Lock())
    return number


def test_a_users_exception_keeps_its_name_lines_and_partition(sc):
    with pytest.raises(PythonException) as caught:
        sc.range(8, numSlices=4).map(lambda n: check_amount(n)).keyBy(int).groupByKey().count()
    message = str(caught.value)
    assert message.startswith("test_errors.Awkward: code 7\n  in partition 3 of stage")
    assert "raise Awkward(number, threading.Lock())" in message
    assert message.count('  File "') == message.count(f'  File "{__file__}"') == 2
    assert str(pickle.loads(pickle.dumps(caught.value))) == message


def test_the_cause_of_an_exception_comes_along(sc):
    def parse(text):
        try:
            return int(text)
        except ValueError as error:
            raise KeyError("bad row") from error

    with pytest.raises(PythonException, match=r"(?s)invalid literal.*KeyError: 'bad row'"):
        sc.parallelize(["x"]).map(parse).collect()


def test_exit_in_a_task_is_an_error_and_not_a_crash(sc):
    with pytest.raises(PythonException, match="SystemExit: 3"):
        sc.range(1).foreach(lambda _: exit(3))


def test_an_unpicklable_closure_names_the_variable(sc):
    guard = threading.Lock()
    other = sc.range(1)

    class Loader:
        def __init__(self):
            self.pools = {"main": guard}

        def load(self, number):
            return self.pools

    def helper():
        return guard

    for function, name in [
        (lambda _: guard, "`guard`, of type lock"),
        (lambda _: helper(), "helper .* `guard`"),
        (Loader().load, r"`self.pools\['main'\]`"),
        (lambda _: other.count(), "`other`, of type RDD.*only on the driver"),
        (lambda _: sc.range(1), "`sc`, of type SparkContext"),
    ]:
        with pytest.raises(pickle.PicklingError, match=name):
            sc.range(1).map(function).count()


def test_an_unpicklable_result_is_an_error(sc):
    with pytest.raises(PythonException, match="cannot pickle 'generator'"):
        sc.range(1).map(lambda _: (n for n in ())).collect()


def sleeper(sc, tally, label="sleep", tasks=2):
    return tally.through(sc.range(tasks, numSlices=tasks), label).map(lambda _: time.sleep(120))


def test_ctrl_c_stops_the_tasks_and_leaves_the_context_usable(sc, tally):
    def interrupt():
        wait_until(lambda: tally.total("sleep") == 2)
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        sleeper(sc, tally, tasks=6).count()
    signal.signal(signal.SIGINT, previous)
    assert sc.range(10).sum() == 45
    wait_until(lambda: all(is_gone(worker) for _, _, worker in tally.entries("sleep")))
    assert tally.total("sleep") == 2


@pytest.mark.parametrize(
    ("label", "cancel"),
    [
        (lambda sc: sc.setJobGroup("slow", "a slow job"), lambda sc: sc.cancelJobGroup("slow")),
        (lambda sc: sc.addJobTag("slow"), lambda sc: sc.cancelJobsWithTag("slow")),
    ],
)
def test_cancelling_stops_only_the_chosen_jobs(sc, tally, tmp_path, label, cancel):
    def labelled():
        label(sc)
        return sleeper(sc, tally, tasks=1).count()

    patient = tally.through(sc.range(1, numSlices=1), "patient")
    with ThreadPoolExecutor(2) as pool:
        doomed = pool.submit(labelled)
        spared = pool.submit(patient.map(lambda _: wait_until((tmp_path / "go").exists)).count)
        wait_until(lambda: tally.total("sleep") and tally.total("patient"))
        cancel(sc)
        with pytest.raises(SparkRuntimeException, match=r"cancelled.*slow"):
            doomed.result()
        (tmp_path / "go").touch()
        assert spared.result() == 1


def test_stopping_the_context_ends_its_jobs(sc, tally):
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(sleeper(sc, tally).count)
        wait_until(lambda: tally.total("sleep"))
        sc.stop()
        with pytest.raises(SparkRuntimeException, match="stopped"):
            job.result()
    with pytest.raises(RuntimeError, match="stopped"):
        sc.range(1)


def test_threads_run_jobs_at_once_and_share_a_shuffle(sc, tally):
    groups = tally.through(sc.range(100, numSlices=4), "map").groupBy(lambda n: n % 8)
    with ThreadPoolExecutor(8) as pool:
        sums = pool.map(lambda key: groups.mapValues(sum).lookup(key), range(8))
    assert list(sums) == [[sum(range(key, 100, 8))] for key in range(8)]
    assert tally.runs("map") == dict.fromkeys(range(4), 1)


def test_local_properties_belong_to_a_thread_unless_inherited(sc):
    seen = []
    read = sc.range(1).map(lambda _: TaskContext.get().getLocalProperty("who"))
    sc.setLocalProperty("who", "main")

    def look():
        seen.append(read.first())

    for thread in (
        threading.Thread(target=look),
        InheritableThread(target=look),
        threading.Thread(target=inheritable_thread_target(look)),
    ):
        thread.start()
        thread.join()
    assert seen == [None, "main", "main"]


def test_an_oversized_result_is_refused(start):
    sc = start({"spark.driver.maxResultSize": "1m"})
    rows = sc.range(3000, numSlices=6).map(lambda n: f"{n:01000}")
    for job in (rows.collect, rows.coalesce(1).collect):
        with pytest.raises(SparkRuntimeException, match=r"spark\.driver\.maxResultSize"):
            job()
    assert sum(1 for _ in rows.toLocalIterator()) == rows.count() == 3000


def test_a_task_that_ends_as_it_is_cancelled_harms_no_later_job(sc):
    # A failed job's other tasks are killed after a fifth of a second.
    for seconds in (0.2, 0.205, 0.21, 0.22):
        with pytest.raises(PythonException, match="ZeroDivisionError"):
            sc.parallelize([0, seconds], 2).map(
                lambda wait: 1 / wait and time.sleep(wait)
            ).collect()
        assert sc.parallelize([1, 2], 2).sum() == 3


def test_a_task_is_cancelled_on_the_thread_that_takes_rays_replies(sc, monkeypatch):
    # From any other, Ray aborts the driver if the task ends at that very moment.
    threads, cancel = [], ray.cancel

    def noted(*arguments, **options):
        threads.append(Path(f"/proc/self/task/{threading.get_native_id()}/comm").read_text())
        cancel(*arguments, **options)

    monkeypatch.setattr(ray, "cancel", noted)
    with pytest.raises(PythonException, match="ZeroDivisionError"):
        sc.parallelize([0, 120], 2).map(lambda wait: 1 / wait and time.sleep(wait)).collect()
    wait_until(lambda: threads)
    assert threads == ["worker.io\n"]
