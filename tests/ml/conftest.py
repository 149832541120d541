import pytest

from rayrdd.sql import SparkSession


@pytest.fixture
def spark(start):
    return SparkSession(start())
