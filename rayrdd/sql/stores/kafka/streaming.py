"""Kafka as a stream's source and sink. An offset is `{topic: {partition: next offset}}`."""

import contextlib
from typing import TYPE_CHECKING

from rayrdd.core.context import SparkContext
from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.stores.kafka.offsets import (
    EARLIEST,
    LATEST,
    Bound,
    Brokers,
    Offsets,
    from_json,
    to_json,
)
from rayrdd.sql.stores.kafka.reading import KafkaSource, Reader
from rayrdd.sql.stores.kafka.writing import Writer
from rayrdd.sql.streaming.connectors import Cursor, Offset, Sink, Stream

if TYPE_CHECKING:
    from rayrdd.sql.dataframe import DataFrame


class KafkaStream(Stream):
    def __init__(self, context: SparkContext, reader: Reader) -> None:
        options = reader.options
        options.refuse("minOffsetsPerTrigger")
        if options.get("endingOffsets", "endingTimestamp", "endingOffsetsByTimestamp"):
            raise IllegalArgumentException("A stream has no end, so it takes no ending option.")
        self.schema = reader.schema
        self.context = context
        self.reader = reader
        self.start = Bound(options, "starting", "latest")
        self.most = options.count("maxOffsetsPerTrigger")

    @property
    def description(self) -> str:
        return f"KafkaV2[{self.reader.subscription.description}]"

    @property
    def identity(self) -> str:
        """Offsets name their topics, so the subscription may change between runs."""
        return "kafka"

    def open(self, folder: str) -> Cursor:
        return _Cursor(self)


class _Cursor(Cursor):
    def __init__(self, stream: KafkaStream) -> None:
        self._stream = stream
        self._reader = reader = stream.reader
        self._open = contextlib.ExitStack()
        consumer = self._open.enter_context(reader.client.consumer())
        self._brokers = Brokers(consumer, reader.client.seconds)

    def first(self) -> Offset:
        with self._reader.client.explained():
            partitions = self._reader.subscription.partitions(self._brokers)
            return to_json(self._stream.start.offsets(self._brokers, partitions))

    def latest(self, start: Offset) -> Offset:
        with self._reader.client.explained():
            self._brokers.consumer.poll(0)  # Else the client's notices would pile up.
            partitions = self._reader.subscription.partitions(self._brokers)
            ends = self._brokers.settled(dict.fromkeys(partitions, LATEST))
        for partition, offset in from_json(start).items():
            if ends.get(partition, -1) < offset:
                self._reader.report_loss(f"{partition} is gone, or ends before offset {offset}")
        return to_json(ends)

    def bounded(self, start: Offset, end: Offset) -> Offset:
        """Each partition gets its share of `maxOffsetsPerTrigger`, and at least one."""
        if not (most := self._stream.most):
            return end
        ends = from_json(end)
        starts = self._starts(start, ends)
        sizes = {partition: stop - starts[partition] for partition, stop in ends.items()}
        if (total := sum(sizes.values())) <= most:
            return end
        shares = {one: min(size, max(size * most // total, 1)) for one, size in sizes.items()}
        return to_json({one: starts[one] + size for one, size in shares.items()})

    def read(self, start: Offset, end: Offset) -> KafkaSource:
        ends = from_json(end)
        ranges = self._reader.ranges(self._starts(start, ends), ends)
        filled = [one for one in ranges if one.start < one.stop]
        return KafkaSource(self._stream.context, self._reader, lambda: filled)

    def close(self) -> None:
        self._open.close()

    def _starts(self, start: Offset, ends: Offsets) -> Offsets:
        """A partition that is new, or was made anew, is read from its beginning."""
        known = {one: at for one, at in from_json(start).items() if at <= ends.get(one, -1)}
        with self._reader.client.explained():
            starts = self._brokers.settled({one: known.get(one, EARLIEST) for one in ends})
        return {one: min(at, ends[one]) for one, at in starts.items()}


class KafkaSink(Sink):
    """At least once: a batch that is run again after a crash is sent again."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.description = f"Kafka[{writer.topic}]"

    def write(self, batch: int, rows: "DataFrame") -> int:
        return self._writer.write(rows)
