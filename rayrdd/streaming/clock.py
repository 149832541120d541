"""Time in a stream. Batches are numbered from 1, and a batch's number is its tick."""

import time
from datetime import datetime
from typing import NamedTuple, Self

from rayrdd.errors import PySparkValueError


class Clock(NamedTuple):
    """Batch `n` holds what arrives in the `n`th interval after `zero`. Times are milliseconds."""

    zero: int
    interval: int

    @classmethod
    def starting_now(cls, interval: int) -> Self:
        return cls(now() // interval * interval, interval)

    def time_of(self, tick: int) -> int:
        """When the batch closes."""
        return self.zero + tick * self.interval

    def datetime_of(self, tick: int) -> datetime:
        return datetime.fromtimestamp(self.time_of(tick) / 1000)

    def tick_at(self, moment: datetime | float) -> int:
        """The last batch to have closed by a datetime, or by a number of seconds since 1970."""
        seconds = moment.timestamp() if isinstance(moment, datetime) else moment
        return (millis(seconds) - self.zero) // self.interval

    def open_tick(self) -> int:
        """The batch that is filling now."""
        return self.tick_at(time.time()) + 1

    def seconds_until(self, tick: int) -> float:
        return self.time_of(tick) / 1000 - time.time()


def now() -> int:
    return millis(time.time())


def millis(seconds: float) -> int:
    return round(seconds * 1000)


def ticks_in(seconds: float, interval: int, slide: int, name: str) -> int:
    """A duration in ticks. It must be a whole number of slides, of `slide` ticks each."""
    if millis(seconds) <= 0 or millis(seconds) % (slide * interval):
        raise PySparkValueError(
            f"{name} must be a positive multiple of the {slide * interval} ms between this "
            f"stream's batches, which {millis(seconds)} ms is not."
        )
    return millis(seconds) // interval


def rounded_up(tick: int, slide: int) -> int:
    return -(-tick // slide) * slide
