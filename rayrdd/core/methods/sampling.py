"""Samples and random splits. The same seed picks the same rows as it does in PySpark."""

import math
import random
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

from rayrdd.core.methods.base import T_co
from rayrdd.core.methods.transformations import Transformations
from rayrdd.core.operators import sampling
from rayrdd.core.operators.steps import Kind
from rayrdd.errors import PySparkValueError

if TYPE_CHECKING:
    from rayrdd.core.rdd import RDD

K = TypeVar("K")
V = TypeVar("V")

_MAX_SAMPLE = sys.maxsize - 10 * math.isqrt(sys.maxsize)
_CHANCE_OF_TOO_FEW = 5e-5


class Sampling(Transformations[T_co]):
    def sample(
        self, withReplacement: bool, fraction: float, seed: int | None = None
    ) -> "RDD[T_co]":
        """Each record with probability `fraction`, or that often on average `withReplacement`."""
        _check_rates([fraction])
        if withReplacement:
            return self._sampled(partial(sampling.at_rates, lambda _: fraction, True), seed)
        return self._sampled(partial(sampling.between, 0.0, fraction), seed)

    def sampleByKey(
        self: "Sampling[tuple[K, V]]",
        withReplacement: bool,
        fractions: Mapping[K, float],
        seed: int | None = None,
    ) -> "RDD[tuple[K, V]]":
        """As `sample`, with a fraction for each key."""
        _check_rates(fractions.values())
        rates = partial(sampling.at_rates, lambda pair: fractions[pair[0]], withReplacement)
        return self._sampled(rates, seed)

    def randomSplit(self, weights: Iterable[float], seed: int | None = None) -> "list[RDD[T_co]]":
        """RDDs that share the records out at random, in proportion to `weights`."""
        weights = list(weights)
        _check_rates(weights)
        if not (total := sum(weights)) > 0:
            raise PySparkValueError("The weights must add up to more than zero.")
        edges = [0.0, *accumulate(weight / total for weight in weights[:-1]), 1.0]
        seed = _seed_or_random(seed)
        return [self._sampled(partial(sampling.between, *span), seed) for span in pairwise(edges)]

    def takeSample(self, withReplacement: bool, num: int, seed: int | None = None) -> list[T_co]:
        """`num` random records in random order; fewer only if the RDD runs out of them."""
        if num < 0:
            raise ValueError("Sample size cannot be negative.")
        if num > _MAX_SAMPLE:
            raise ValueError(f"Sample size cannot be greater than {_MAX_SAMPLE}.")
        population = self._then(Kind.OPERATOR, iter)
        size = population.count() if num else 0
        if not size:
            return []
        chance = random.Random(seed)
        if num >= size and not withReplacement:
            drawn = population.collect()
        else:
            rate = _ample_rate(num, size, withReplacement)
            while len(drawn := self.sample(withReplacement, rate, seed).collect()) < num:
                seed = chance.randint(0, sys.maxsize)
        chance.shuffle(drawn)
        return drawn[:num]

    def _sampled(self, sampler: Any, seed: int | None) -> "RDD[T_co]":
        seeded = partial(sampler, _seed_or_random(seed))
        return self._then(Kind.INDEXED_PARTITION, seeded, keeps_keys=True)


def _seed_or_random(seed: int | None) -> int:
    # Drawn once, here, so that a rebuilt partition holds the same sample.
    return random.randint(0, sys.maxsize) if seed is None else int(seed)


def _check_rates(rates: Iterable[float]) -> None:
    for rate in rates:
        if not 0 <= rate < math.inf:
            raise PySparkValueError(f"Fractions and weights must be nonnegative, not {rate}.")


def _ample_rate(wanted: int, size: int, repeats: bool) -> float:
    """A rate at which one pass almost surely draws at least `wanted` of `size` records."""
    rate = wanted / size
    if repeats:
        return rate + (9 if wanted < 12 else 5) * math.sqrt(rate / size)
    margin = -math.log(_CHANCE_OF_TOO_FEW) / size
    return min(1.0, rate + margin + math.sqrt(margin * margin + 2 * margin * rate))
