"""Which partitions a read covers, and where in them it starts and ends."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaException, TopicPartition

from rayrdd.errors import IllegalArgumentException
from rayrdd.sql.io.options import Options

EARLIEST, LATEST = OFFSET_BEGINNING, OFFSET_END
_CHOOSERS = ("assign", "subscribe", "subscribePattern")


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}-{self.number}"


Offsets = dict[Partition, int]


def to_json(offsets: Offsets) -> dict[str, dict[str, int]]:
    topics: dict[str, dict[str, int]] = {}
    for (topic, number), offset in sorted(offsets.items()):
        topics.setdefault(topic, {})[str(number)] = offset
    return topics


def from_json(topics: Mapping[str, Mapping[str, int]]) -> Offsets:
    return {Partition(t, int(n)): int(at) for t, some in topics.items() for n, at in some.items()}


class Brokers(NamedTuple):
    """The questions that the driver asks."""

    consumer: Consumer
    seconds: float

    def partitions(self, topic: str | None) -> list[Partition]:
        """Those of one topic, or of all."""
        found = self.consumer.list_topics(topic, timeout=self.seconds).topics
        if topic and (error := found[topic].error):
            raise KafkaException(f"the topic {topic}: {error.str()}")
        return [Partition(name, number) for name, one in found.items() for number in one.partitions]

    def offsets_at(self, times: Offsets) -> Offsets:
        """A time is milliseconds, `EARLIEST` or `LATEST`. One after all records gives `LATEST`."""
        asked = [TopicPartition(*partition, time) for partition, time in times.items()]
        found = self.consumer.offsets_for_times(asked, timeout=self.seconds) if asked else []
        for one in found:
            if one.error:
                raise KafkaException(f"{one.topic}-{one.partition}: {one.error.str()}")
        return {Partition(one.topic, one.partition): one.offset for one in found}

    def settled(self, offsets: Offsets) -> Offsets:
        """With numbers in the place of `EARLIEST` and `LATEST`."""
        return offsets | self.offsets_at({one: at for one, at in offsets.items() if at < 0})


class Subscription:
    def __init__(self, options: Options) -> None:
        given = {name: text for name in _CHOOSERS if (text := options.get(name))}
        if len(given) != 1:
            raise IllegalArgumentException(f"Kafka needs just one of {', '.join(_CHOOSERS)}.")
        ((self._how, text),) = given.items()
        self.description = f"{self._how[0].upper()}{self._how[1:]}[{text}]"
        try:
            self._assigned = _assigned(json.loads(text)) if self._how == "assign" else []
            self._pattern = re.compile(text) if self._how == "subscribePattern" else None
        except (AttributeError, TypeError, ValueError, re.error):
            raise IllegalArgumentException(f"The option {self._how} cannot be {text!r}.") from None
        self._topics = {topic.strip() for topic in text.split(",")} - {""}

    def partitions(self, brokers: Brokers) -> list[Partition]:
        if pattern := self._pattern:
            every = (one for one in brokers.partitions(None) if not one.topic.startswith("__"))
            return sorted(one for one in every if pattern.fullmatch(one.topic))
        if self._how == "assign":
            return self._assigned
        return sorted(one for topic in self._topics for one in brokers.partitions(topic))


class Bound:
    """Where a read starts or ends, by the first of its three options that is set."""

    def __init__(self, options: Options, side: str, default: str) -> None:
        names = (f"{side}Timestamp", f"{side}OffsetsByTimestamp", f"{side}Offsets")
        self.name = next((name for name in names if options.get(name)), names[-1])
        self._is_time = self.name != names[-1]
        strategy = options.text("startingOffsetsByTimestampStrategy", "error").lower()
        self._may_be_late = side == "ending" or strategy == "latest"
        text = options.text(self.name, default).strip()
        self.place: int | Offsets
        try:
            if self.name == names[0]:
                self.place = int(text)
            else:
                named = {"earliest": EARLIEST, "latest": LATEST}.get(text.lower())
                self.place = named or from_json(json.loads(text))
        except (AttributeError, TypeError, ValueError):
            raise IllegalArgumentException(f"The option {self.name} cannot be {text!r}.") from None

    def mentions(self, place: int) -> bool:
        return place in (self.place.values() if isinstance(self.place, dict) else [self.place])

    def offsets(self, brokers: Brokers, partitions: Iterable[Partition]) -> Offsets:
        places = self.place
        if isinstance(places, int):
            places = dict.fromkeys(partitions, places)
        elif unmatched := places.keys() ^ set(partitions):
            raise IllegalArgumentException(
                f"{self.name} must name all partitions that are read and no others, but differs "
                f"in {', '.join(map(str, sorted(unmatched)))}."
            )
        if self._is_time:
            places = brokers.offsets_at(places)
            if not self._may_be_late and (late := [p for p, at in places.items() if at == LATEST]):
                raise IllegalArgumentException(
                    f"{late[0]} has no record as late as {self.name}. To start at its end, set "
                    "startingOffsetsByTimestampStrategy to latest."
                )
        return brokers.settled(places)


def _assigned(topics: Mapping[str, Iterable[Any]]) -> list[Partition]:
    return sorted({Partition(topic, int(n)) for topic, numbers in topics.items() for n in numbers})
