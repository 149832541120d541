import os

import pytest
from hypothesis import HealthCheck, settings

from rayrdd import SparkConf, SparkContext
from support import Tally

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
os.environ.pop("RAY_ADDRESS", None)


@pytest.fixture
def start():
    """Starts a context with settings given as a dict. It is stopped after the test."""
    started = []

    def start(conf=None, master="local[2]"):
        started.append(SparkContext(master, "test", conf=SparkConf().setAll((conf or {}).items())))
        return started[-1]

    yield start
    for context in started:
        context.stop()


@pytest.fixture
def sc(start):
    return start()


@pytest.fixture
def tally(tmp_path):
    return Tally(tmp_path / "tally")
