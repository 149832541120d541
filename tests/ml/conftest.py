import pytest

from rayrdd.sql import SparkSession


@pytest.fixture
def spark(start):
    return SparkSession(start())


@pytest.fixture(scope="module")
def lasting_spark():
    """For a module whose tests share cached tables."""
    session = SparkSession.builder.master("local[2]").getOrCreate()
    yield session
    session.stop()
