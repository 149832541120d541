"""The Spark settings that the engine obeys, parsed and checked once."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from rayrdd.errors import IllegalArgumentException

T = TypeVar("T")

_QUANTITY = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([a-z]*)\s*")
_BYTE_UNITS = {"b": 1} | {
    letter + ending: 1024**power
    for power, letter in enumerate("kmgtp", 1)
    for ending in ("", "b", "ib")
}
_TIME_UNITS = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Settings:
    """None stands for a default that depends on the master or on a node's size."""

    max_failures: int | None
    task_cpus: int
    max_result_size: int
    locality_wait: float
    speculation: bool
    speculation_quantile: float
    speculation_multiplier: float
    memory: int | None
    cache_memory: int | None
    operator_memory: int | None
    local_dir: str | None

    @classmethod
    def parse(cls, conf: Mapping[str, str]) -> "Settings":
        return cls(
            max_failures=setting(conf, "spark.task.maxFailures", positive, None),
            task_cpus=setting(conf, "spark.task.cpus", positive, 1),
            max_result_size=setting(conf, "spark.driver.maxResultSize", byte_count, 1 << 30),
            locality_wait=setting(conf, "spark.locality.wait", seconds, 3.0),
            speculation=setting(conf, "spark.speculation", boolean, False),
            speculation_quantile=setting(conf, "spark.speculation.quantile", float, 0.75),
            speculation_multiplier=setting(conf, "spark.speculation.multiplier", float, 3.0),
            memory=setting(conf, "spark.rayrdd.memory", _mebibytes, None),
            cache_memory=setting(conf, "spark.rayrdd.cache.memory", byte_count, None),
            operator_memory=setting(conf, "spark.python.worker.memory", _mebibytes, None),
            local_dir=setting(conf, "spark.local.dir", _first_folder, None),
        )


def setting(conf: Mapping[str, str], key: str, parse: Callable[[str], T], default: T) -> T:
    """The parsed value of `key`, or an error that names the key."""
    try:
        return parse(conf[key]) if key in conf else default
    except ValueError as error:
        raise IllegalArgumentException(f"{key} cannot be {conf[key]!r}: {error}") from None


def boolean(text: str) -> bool:
    if text.strip().lower() not in ("true", "false"):
        raise ValueError("use true or false")
    return text.strip().lower() == "true"


def positive(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise ValueError("use a whole number of at least 1")
    return int(text)


def _quantity(text: str, units: Mapping[str, float], default_unit: str, example: str) -> float:
    match = _QUANTITY.fullmatch(text.lower())
    if not match or (match[2] or default_unit) not in units:
        raise ValueError(f"use a number and a unit, such as {example}")
    return float(match[1]) * units[match[2] or default_unit]


def byte_count(text: str) -> int:
    return int(_quantity(text, _BYTE_UNITS, "b", "512m"))


def _mebibytes(text: str) -> int:
    return int(_quantity(text, _BYTE_UNITS, "m", "512m"))


def seconds(text: str) -> float:
    return _quantity(text, _TIME_UNITS, "ms", "3s")


def _first_folder(text: str) -> str:
    return os.path.abspath(text.split(",")[0])
