"""Reading ranges of offsets as record batches, one range in each task."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import pyarrow as pa
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from rayrdd.core.context import SparkContext
from rayrdd.core.rdd import RDD
from rayrdd.core.recipes import share
from rayrdd.errors import AnalysisException, IllegalArgumentException, SparkRuntimeException
from rayrdd.sql.io.options import Options
from rayrdd.sql.stores.kafka.client import Client
from rayrdd.sql.stores.kafka.offsets import (
    EARLIEST,
    LATEST,
    Bound,
    Brokers,
    Offsets,
    Partition,
    Subscription,
)
from rayrdd.sql.tables import Unmeasured
from rayrdd_dataframe import types as T
from rayrdd_dataframe.data.layout import arrow_schema
from rayrdd_dataframe.data.nesting import record_batch

HEADERS = T.ArrayType(
    T.StructType([T.StructField("key", T.StringType()), T.StructField("value", T.BinaryType())])
)
_COLUMNS: dict[str, tuple[T.DataType, Callable[[Any], Any]]] = {
    "key": (T.BinaryType(), Message.key),
    "value": (T.BinaryType(), Message.value),
    "topic": (T.StringType(), Message.topic),
    "partition": (T.IntegerType(), Message.partition),
    "offset": (T.LongType(), Message.offset),
    "timestamp": (T.TimestampType(), lambda message: message.timestamp()[1] * 1000),
    # Java numbers the kinds from -1, and librdkafka from 0.
    "timestampType": (T.IntegerType(), lambda message: message.timestamp()[0] - 1),
    "headers": (HEADERS, lambda message: message.headers() or None),
}
_BATCH_MESSAGES = 10_000
_POLL_SECONDS = 0.05

_log = logging.getLogger(__name__)


class Range(NamedTuple):
    partition: Partition
    start: int
    stop: int


class Reader:
    """The options of a read, and what a task does with them."""

    def __init__(self, given: Mapping[str, str], schema: T.StructType | None) -> None:
        if schema is not None:
            raise AnalysisException("Kafka's columns are fixed, so it takes no schema.")
        self.options = options = Options(given)
        self.client = Client(given)
        self.subscription = Subscription(options)
        names = list(_COLUMNS)[: None if options.flag("includeHeaders") else -1]
        self.schema = T.StructType([T.StructField(name, _COLUMNS[name][0]) for name in names])
        self._fails_on_loss = options.flag("failOnDataLoss", True)
        self._least_ranges = options.count("minPartitions") or 1
        self._most_records = options.count("maxRecordsPerPartition") or math.inf
        patience = options.count("kafkaConsumer.pollTimeoutMs")
        self._patience = patience / 1000 if patience else 2 * self.client.seconds

    def ranges(self, starts: Offsets, stops: Offsets) -> list[Range]:
        """One for each partition, or more if `minPartitions` or `maxRecordsPerPartition` say so."""
        sizes = {one: max(stop - starts[one], 0) for one, stop in sorted(stops.items())}
        total = sum(sizes.values()) or 1
        ranges = []
        for partition, size in sizes.items():
            wanted = size * self._least_ranges / total if self._least_ranges > len(sizes) else 1
            count = max(min(math.ceil(max(wanted, size / self._most_records)), size), 1)
            start, runs = starts[partition], (share(size, count, at) for at in range(count))
            ranges += [Range(partition, start + run.start, start + run.stop) for run in runs]
        return ranges

    def report_loss(self, what: str) -> None:
        if self._fails_on_loss:
            raise SparkRuntimeException(
                f"Records are lost: {what}. Kafka may have deleted them for their age, or the "
                "topic was made anew. To go on without them, set failOnDataLoss to false."
            )
        _log.warning("Going on without lost records: %s", what)

    def read(self, columns: Sequence[int], ranges: Iterable[Range]) -> Iterator[Any]:
        chosen = [_COLUMNS[self.schema[at].name] for at in columns]
        schema = arrow_schema([kind for kind, _ in chosen])
        for wanted in (one for one in ranges if one.start < one.stop):
            with self.client.consumer() as consumer:
                for messages in self._messages(consumer, wanted):
                    arrays = [
                        pa.array(list(map(value_of, messages)), field.type)
                        for (_, value_of), field in zip(chosen, schema)
                    ]
                    yield record_batch(arrays, schema, len(messages))

    def _messages(self, consumer: Consumer, wanted: Range) -> Iterator[list[Any]]:
        """Compaction and transactions leave gaps between offsets, which are no loss."""
        partition, position, stop = wanted
        consumer.assign([TopicPartition(*partition, position)])
        heard = time.monotonic()
        while position < stop:
            polled: list[Any] = consumer.consume(
                min(_BATCH_MESSAGES, stop - position), _POLL_SECONDS
            )
            notice = next(filter(Message.error, polled), None)
            messages = polled if notice is None else polled[: polled.index(notice)]
            if messages:
                if (position := messages[-1].offset() + 1) > stop:
                    messages = [one for one in messages if one.offset() < stop]
                yield messages
                heard = time.monotonic()
            if notice is not None and position < stop:
                position = self._resumed(consumer, Range(partition, position, stop), notice)
            elif time.monotonic() - heard > self._patience:
                raise KafkaException(f"{partition} gave no record in {self._patience:g} seconds")

    def _resumed(self, consumer: Consumer, rest: Range, notice: Any) -> int:
        """Where to go on from, after the partition's end or an error."""
        partition, position, stop = rest
        if notice.error().code() == KafkaError._PARTITION_EOF:
            if notice.offset() < stop:
                self.report_loss(f"{partition} ends at {notice.offset()}, before {stop}")
            return stop
        if notice.error().code() != KafkaError._AUTO_OFFSET_RESET:
            raise KafkaException(notice.error())
        self.report_loss(f"{partition} has no offset {position}")
        earliest = Brokers(consumer, self.client.seconds).settled({partition: EARLIEST})[partition]
        consumer.assign([TopicPartition(*partition, earliest)])
        return earliest if earliest > position else stop


class KafkaSource(Unmeasured):
    """`plan` is asked again for each query, so that "latest" means the time of that query."""

    def __init__(
        self, context: SparkContext, reader: Reader, plan: Callable[[], list[Range]]
    ) -> None:
        self.schema = reader.schema
        self._context = context
        self._reader = reader
        self._plan = plan

    @property
    def description(self) -> str:
        return f"Kafka[{self._reader.subscription.description}]"

    @property
    def rows(self) -> float:
        return sum(one.stop - one.start for one in self._first_plan)

    @property
    def partitions(self) -> int:
        return max(len(self._first_plan), 1)

    def batches(self, columns: Sequence[int], parts: int | None) -> RDD[Any]:
        ranges = self._plan()
        slices = self._context.parallelize(ranges, max(len(ranges), 1))
        return slices.mapPartitions(partial(self._reader.read, columns))

    @cached_property
    def _first_plan(self) -> list[Range]:
        return self._plan()


def batch_source(context: SparkContext, reader: Reader) -> KafkaSource:
    start = Bound(reader.options, "starting", "earliest")
    end = Bound(reader.options, "ending", "latest")
    if start.mentions(LATEST) or end.mentions(EARLIEST):
        raise IllegalArgumentException("A batch neither starts at latest nor ends at earliest.")

    def plan() -> list[Range]:
        with reader.client.consumer() as consumer:
            brokers = Brokers(consumer, reader.client.seconds)
            partitions = reader.subscription.partitions(brokers)
            starts, stops = start.offsets(brokers, partitions), end.offsets(brokers, partitions)
        for partition in (one for one in partitions if starts[one] > stops[one]):
            reader.report_loss(f"{partition} is to start at {starts[partition]}, after its end")
        return reader.ranges(starts, stops)

    return KafkaSource(context, reader, plan)
