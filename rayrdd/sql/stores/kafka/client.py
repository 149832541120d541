"""Connecting to Kafka: the Java client's settings as librdkafka's, and errors with no secrets."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

from rayrdd.errors import IllegalArgumentException, SparkRuntimeException
from rayrdd.sql.io.options import Options
from rayrdd_dataframe.errors import unsupported
from rayrdd_storage import access

_RENAMED = {
    "fetch.max.wait.ms": "fetch.wait.max.ms",
    "max.request.size": "message.max.bytes",
    "ssl.truststore.certificates": "ssl.ca.pem",
    "ssl.truststore.location": "ssl.ca.location",
    "ssl.keystore.certificate.chain": "ssl.certificate.pem",
    "ssl.keystore.key": "ssl.key.pem",
}
# These tune the Java client, have no counterpart, and change no record.
_PASSED_OVER = """
    buffer.memory default.api.timeout.ms max.block.ms max.poll.records receive.buffer.bytes
    send.buffer.bytes ssl.keystore.type ssl.truststore.type
"""
_OURS = """
    auto.offset.reset enable.auto.commit enable.partition.eof interceptor.classes key.deserializer
    key.serializer transactional.id value.deserializer value.serializer
"""
_LOGIN = re.compile(r"""\b(username|password)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)')""")
_SECRET_SETTING = re.compile(r"password|secret|passphrase|key\.pem|oauthbearer\.config|private")
_HIDDEN = access.redacted("secret", "")
_WAIT_MILLIS = 60_000


class Client:
    """Settings, from which the driver and tasks make connections of their own."""

    def __init__(self, given: Mapping[str, str]) -> None:
        stated = {
            name.lower().removeprefix("kafka."): value
            for name, value in given.items()
            if name.lower().startswith("kafka.")
        }
        if not stated.get("bootstrap.servers"):
            raise IllegalArgumentException("Kafka needs the option kafka.bootstrap.servers.")
        self._settings = _translated(stated)
        options = Options(given)
        self._group = options.text("groupIdPrefix", "spark-kafka")
        #: How long a broker may take to answer.
        self.seconds = (options.count("kafka.default.api.timeout.ms") or _WAIT_MILLIS) / 1000

    @contextlib.contextmanager
    def consumer(self) -> Iterator[Consumer]:
        """It joins no group and commits nothing: a checkpoint has the offsets."""
        defaults = {
            "group.id": self._group,
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "isolation.level": "read_uncommitted",
            # The default rests for a second whenever its buffer is full.
            "fetch.queue.backoff.ms": 10,
            "fetch.wait.max.ms": 10,
        }
        with self._connected(Consumer, defaults) as consumer, contextlib.closing(consumer):
            yield consumer

    def producer(self, failures: list[KafkaError]) -> contextlib.AbstractContextManager[Producer]:
        """Keys go where the Java client puts them. Polling adds to `failures`."""
        defaults = {
            "on_delivery": lambda error, _: failures.append(error) if error else None,
            "partitioner": "murmur2_random",
            "enable.idempotence": self._settings.get("acks", "all") in ("all", "-1"),
            "message.timeout.ms": 120_000,
            "queue.buffering.max.kbytes": 32 << 10,
        }
        return self._connected(Producer, defaults)

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            text = str(error.args[0].str() if isinstance(error.args[0], KafkaError) else error)
            for name, value in self._settings.items():
                if value and _SECRET_SETTING.search(name):
                    text = text.replace(value, _HIDDEN)
            servers = access.masked(self._settings["bootstrap.servers"])
            raise SparkRuntimeException(f"Kafka at {servers} failed: {text}") from None

    @contextlib.contextmanager
    def _connected(self, kind: Callable[..., Any], defaults: dict[str, Any]) -> Iterator[Any]:
        with self.explained():
            yield kind({"log_level": 3, **defaults, **self._settings})


def _translated(stated: Mapping[str, str]) -> dict[str, str]:
    for name in _OURS.split():
        if name in stated:
            raise IllegalArgumentException(f"kafka.{name} cannot be set: the connector decides it.")
    if "ssl.truststore.location" in stated and stated.get("ssl.truststore.type") != "PEM":
        raise unsupported("Java's trust stores", "Name a PEM file in kafka.ssl.ca.location.")
    settings = {_RENAMED.get(k, k): v for k, v in stated.items() if k not in _PASSED_OVER.split()}
    if settings.get("ssl.endpoint.identification.algorithm") == "":
        settings["ssl.endpoint.identification.algorithm"] = "none"
    if (login := settings.pop("sasl.jaas.config", None)) is not None:
        found = {
            f"sasl.{name}": re.sub(r"\\(.)", r"\1", double) or single
            for name, double, single in _LOGIN.findall(login)
        }
        if len(found) < 2:
            raise unsupported(
                "a kafka.sasl.jaas.config with no quoted username and password",
                "Use librdkafka's sasl settings, each after the prefix kafka.",
            )
        settings |= found
    return settings
