"""Kafka over its real protocol, against librdkafka's mock cluster on loopback."""

import json
import uuid
from datetime import UTC, datetime

import pytest
from confluent_kafka import Producer

from rayrdd.errors import AnalysisException, IllegalArgumentException, PySparkException
from rayrdd.sql import SparkSession
from support import api, wait_until

SECRET = "opensesame"


@pytest.fixture(scope="module")
def spark():
    session = SparkSession.builder.master("local[2]").getOrCreate()
    yield session
    session.stop()


class Topic:
    """A new topic. The mock gives it four partitions."""

    def __init__(self, cluster):
        self._cluster = cluster
        self.name = f"t{uuid.uuid4().hex}"
        (broker,) = cluster.list_topics(self.name, timeout=30).brokers.values()
        self.servers = {"kafka.bootstrap.servers": f"{broker.host}:{broker.port}"}

    def send(self, *values, **fields):
        for value in values:
            self._cluster.produce(self.name, value, **fields)
        assert self._cluster.flush(30) == 0

    def load(self, reader, **options):
        chosen = {} if {"assign", "subscribePattern"} & options.keys() else {"subscribe": self.name}
        return reader.format("kafka").options(**self.servers, **chosen, **options).load()

    def to(self, writer, **options):
        return writer.format("kafka").options(**self.servers, topic=self.name, **options)

    def offsets(self, *offsets):
        return json.dumps({self.name: dict(enumerate(offsets))})


@pytest.fixture(scope="module")
def cluster():
    return Producer({"test.mock.num.brokers": 1, "log_level": 0})


@pytest.fixture
def topic(cluster):
    return Topic(cluster)


def values(frame):
    return sorted(row[0] for row in frame.selectExpr("string(value)").collect())


def test_records_have_sparks_columns(spark, topic):
    topic.send(b"\xff", key="k", partition=2, timestamp=1_700_000_000_123, headers=[("h", b"1")])
    topic.send(None, partition=2)
    frame = topic.load(spark.read, includeHeaders=True)
    assert frame.schema.simpleString() == (
        "struct<key:binary,value:binary,topic:string,partition:int,offset:bigint,"
        "timestamp:timestamp,timestampType:int,headers:array<struct<key:string,value:binary>>>"
    )
    first, second = frame.orderBy("offset").collect()
    sent = datetime(2023, 11, 14, 22, 13, 20, 123000, UTC).astimezone().replace(tzinfo=None)
    assert first == (b"k", b"\xff", topic.name, 2, 0, sent, 0, [("h", b"1")])
    assert (second.key, second.value, second.headers) == (None, None, None)
    topic.send("later")
    assert frame.count() == 3


def test_options_choose_partitions_and_offsets(spark, topic):
    topic.send(*"abcd", partition=0)
    topic.send(*"xy", partition=1)
    bounds = {
        "startingOffsets": topic.offsets(1, -2, 0, 0),
        "endingOffsets": topic.offsets(3, -1, -1, -1),
    }
    assert values(topic.load(spark.read, **bounds)) == list("bcxy")
    assert values(topic.load(spark.read, assign=json.dumps({topic.name: [1]}))) == list("xy")
    split = topic.load(spark.read, subscribePattern=f"{topic.name[:9]}.*", minPartitions=6)
    assert values(split) == list("abcdxy")
    assert split.rdd.getNumPartitions() >= 6
    with pytest.raises(IllegalArgumentException, match="must name all partitions"):
        topic.load(spark.read, startingOffsets=topic.offsets(0)).count()
    with pytest.raises(IllegalArgumentException, match="latest"):
        topic.load(spark.read, startingOffsets="latest")


def test_lost_records_are_an_error_unless_allowed(spark, topic):
    # The mock keeps 5 MB of a partition.
    for _ in range(8):
        topic.send(b"x" * 900_000, partition=0)
    start = topic.offsets(0, 0, 0, 0)
    with pytest.raises(PySparkException, match="failOnDataLoss"):
        topic.load(spark.read, startingOffsets=start).count()
    left = topic.load(spark.read, startingOffsets=start, failOnDataLoss=False).select("offset")
    offsets = sorted(row.offset for row in left.collect())
    assert offsets == list(range(offsets[0], 8))


def test_rows_are_written_where_the_java_client_puts_them(spark, topic):
    rows = [("21", "a", None, [("h", b"1")]), ("foobar", "b", None, None), (None, None, 3, [])]
    columns = (
        "key string, VALUE string, partition int, headers array<struct<key:string,value:binary>>"
    )
    topic.to(spark.createDataFrame(rows, columns).write).save()
    read = topic.load(spark.read, includeHeaders=True).orderBy("partition")
    # By the murmur2 hashes of the keys, -973932308 and -790332482.
    assert read.select("key", "value", "partition", "headers").collect() == [
        (b"21", b"a", 0, [("h", b"1")]),
        (b"foobar", b"b", 2, None),
        (None, None, 3, None),
    ]


def test_a_write_that_cannot_be_done_fails(spark, topic):
    with pytest.raises(AnalysisException, match="string or binary"):
        topic.to(spark.sql("SELECT 1 AS value").write).save()
    with pytest.raises(AnalysisException, match="overwrite"):
        topic.to(spark.sql("SELECT 'a' AS value").write).mode("overwrite").save()
    with pytest.raises(PySparkException, match="Unknown partition"):
        topic.to(spark.sql("SELECT 'a' AS value, 9 AS partition").write).save()


def test_credentials_are_never_shown(spark, topic, capfd):
    login = {
        "kafka.sasl.jaas.config": f'PlainLoginModule required username="u" password="{SECRET}";'
    }
    frame = topic.load(spark.read, **login)
    assert frame.count() == 0
    frame.explain(True)
    with pytest.raises(PySparkException, match=r"security\.protocol") as raised:
        topic.load(spark.read, **login, **{"kafka.security.protocol": SECRET}).count()
    shown = [raised.value, *capfd.readouterr(), api(spark.sparkContext, "sql")]
    assert SECRET not in str(shown)


def test_a_stream_goes_on_from_its_checkpoint(spark, cluster, topic, tmp_path):
    out = Topic(cluster)

    def run_until_caught_up():
        source = topic.load(spark.readStream, startingOffsets="earliest", maxOffsetsPerTrigger=2)
        writer = source.selectExpr("upper(string(value)) AS value").writeStream
        query = out.to(writer, checkpointLocation=str(tmp_path)).trigger(availableNow=True).start()
        query.awaitTermination()
        return [one["numInputRows"] for one in query.recentProgress if one["numInputRows"]]

    topic.send(*"abc", partition=0)
    assert run_until_caught_up() == [2, 1]
    topic.send("d", partition=1)
    assert run_until_caught_up() == [1]
    assert values(out.load(spark.read)) == list("ABCD")


def test_a_stream_starts_at_the_latest_records(spark, topic):
    topic.send("old")
    query = topic.load(spark.readStream).writeStream.format("memory").queryName("fresh").start()
    try:
        query.processAllAvailable()
        topic.send("new")
        wait_until(lambda: values(spark.table("fresh")) == ["new"])
    finally:
        query.stop()
    shown = api(spark.sparkContext, "streams")[0]
    assert (shown["name"], shown["status"], shown["numInputRows"]) == ("fresh", "STOPPED", 1)
