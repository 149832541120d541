"""Kafka, in batches and as a stream, with the options and columns of Spark's connector."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rayrdd.errors import AnalysisException
from rayrdd.sql.stores import Writing
from rayrdd.sql.streaming.connectors import Destination
from rayrdd_dataframe import types as T
from rayrdd_dataframe.extras import optional

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame
    from rayrdd.sql.session import SparkSession

# The modules here import the client at their top, so its absence has to be explained first.
optional("confluent_kafka", "kafka")

from rayrdd.sql.stores.kafka.reading import Reader, batch_source  # noqa: E402
from rayrdd.sql.stores.kafka.streaming import KafkaSink, KafkaStream  # noqa: E402
from rayrdd.sql.stores.kafka.writing import Writer  # noqa: E402


def load(
    session: "SparkSession", options: Mapping[str, str], schema: T.StructType | None
) -> "DataFrame":
    return session._from_source(batch_source(session.sparkContext, Reader(options, schema)))


def stream(
    session: "SparkSession", options: Mapping[str, str], schema: T.StructType | None
) -> KafkaStream:
    return KafkaStream(session.sparkContext, Reader(options, schema))


def save(frame: "DataFrame", options: Mapping[str, str], writing: Writing) -> None:
    if writing.mode not in ("append", "error"):
        raise AnalysisException(
            f"Kafka can only be appended to, so the mode is not {writing.mode}."
        )
    Writer(options, frame.schema, writing.partition_by).write(frame)


def sink(session: "SparkSession", destination: Destination) -> KafkaSink:
    return KafkaSink(Writer(destination.options, destination.schema, destination.partition_by))
