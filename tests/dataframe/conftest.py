import pytest

from rayrdd.sql import SparkSession


@pytest.fixture(params=["plain", "partitioned"])
def spark(request, start):
    """Every query test runs twice, so that small data takes the distributed plans too."""
    forced = {"spark.rayrdd.sql.forcePartitions": 4} if request.param == "partitioned" else {}
    return SparkSession(start(forced | {"spark.sql.session.timeZone": "UTC"}))
