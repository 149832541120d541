"""Random samples. For a given seed they draw as PySpark does, and so pick the same rows."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import TypeVar

T = TypeVar("T")

_WARM_UP_DRAWS = 10
_LARGE_MEAN = 20


def between(low: float, high: float, seed: int, index: int, records: Iterable[T]) -> Iterator[T]:
    """The records whose uniform draw falls in a range. Disjoint ranges split a partition."""
    draw = _generator(seed, index).random
    return (record for record in records if low <= draw() < high)


def at_rates(
    rate_of: Callable[[T], float], repeats: bool, seed: int, index: int, records: Iterable[T]
) -> Iterator[T]:
    """Each record as often, on average, as its rate says."""
    chance = _generator(seed, index)
    for record in records:
        if repeats:
            yield from repeat(record, _poisson(chance, rate_of(record)))
        elif chance.random() < rate_of(record):
            yield record


def _generator(seed: int, index: int) -> random.Random:
    chance = random.Random(seed ^ index)
    for _ in range(_WARM_UP_DRAWS):
        chance.randrange(2)
    return chance


def _poisson(chance: random.Random, mean: float) -> int:
    """The number of arrivals in one unit of time."""
    arrivals = 0
    if mean < _LARGE_MEAN:
        product, floor = 1.0, math.exp(-mean)
        while (product := product * chance.random()) > floor:
            arrivals += 1
    else:  # The product would underflow.
        elapsed = 0.0
        while (elapsed := elapsed + chance.expovariate(mean)) < 1:
            arrivals += 1
    return arrivals
