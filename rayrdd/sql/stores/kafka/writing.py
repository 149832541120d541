"""Writing rows as records. A task ends only when Kafka has acknowledged all of its own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from confluent_kafka import KafkaError, KafkaException, Producer

from rayrdd.errors import AnalysisException, SparkRuntimeException
from rayrdd.sql.io.options import Options
from rayrdd.sql.stores.kafka.client import Client
from rayrdd.sql.stores.kafka.reading import HEADERS
from rayrdd_dataframe import types as T

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame

_TYPES = {
    "topic": ("string",),
    "value": ("string", "binary"),
    "key": ("string", "binary"),
    "partition": ("int",),
    "headers": (HEADERS.simpleString(),),
}
_ANY_PARTITION = -1
_POLL_SECONDS = 0.05


class Writer:
    def __init__(
        self, options: Mapping[str, str], schema: T.StructType, partition_by: Sequence[str]
    ) -> None:
        if partition_by:
            raise AnalysisException("Kafka takes no partitionBy. Add a column named partition.")
        self._client = Client(options)
        self.topic = Options(options).text("topic", "").strip()
        names = [name.lower() for name in schema.names]
        used = [name for name in _TYPES if name in names and not (name == "topic" and self.topic)]
        if "value" not in used or not (self.topic or "topic" in used):
            raise AnalysisException(
                "Kafka needs a column named value, and the option topic or a column of that name."
            )
        self._positions = {name: names.index(name) for name in used}
        for name, at in self._positions.items():
            if names.count(name) > 1:
                raise AnalysisException(f"Several columns are named {name}.", "AMBIGUOUS_REFERENCE")
            if (kind := schema[at].dataType.simpleString()) not in _TYPES[name]:
                raise AnalysisException(
                    f"Kafka needs {name} to be {' or '.join(_TYPES[name])}, but it is {kind}."
                )

    def write(self, frame: "DataFrame") -> int:
        """Gives the number of rows."""
        return int(frame._batches().mapPartitions(self._send).sum())

    def _send(self, batches: Iterable[Any]) -> list[int]:
        failures: list[KafkaError] = []
        count = 0
        with self._client.producer(failures) as producer:
            for batch in batches:
                for record in self._records(batch):
                    _produce(producer, record)
                producer.poll(0)
                count += batch.num_rows
                if failures:
                    break
            else:
                producer.flush()
            if failures:
                raise KafkaException(failures[0])
        return [count]

    def _records(self, batch: Any) -> Iterator[tuple[Any, ...]]:
        columns = {name: batch.column(at).to_pylist() for name, at in self._positions.items()}
        absent = [None] * batch.num_rows
        for topic, value, key, partition, headers in zip(*(columns.get(n, absent) for n in _TYPES)):
            if not (topic := self.topic or topic):
                raise SparkRuntimeException("A row has no topic, and the option topic is not set.")
            pairs = headers and [tuple(header.values()) for header in headers]
            yield topic, value, key, _ANY_PARTITION if partition is None else partition, pairs


def _produce(producer: Producer, record: tuple[Any, ...]) -> None:
    topic, value, key, partition, headers = record
    while True:
        try:
            return producer.produce(topic, value, key, partition, headers=headers)
        except BufferError:
            producer.poll(_POLL_SECONDS)
