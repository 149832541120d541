"""Successive halving: all the candidates learn from a few rows, and the better half from more."""

import contextlib
import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from rayrdd.errors import PySparkException
from rayrdd.ml.base import Estimator, Transformer
from rayrdd.ml.evaluation.base import Evaluator
from rayrdd.ml.tuning import held
from rayrdd.sql.dataframe import DataFrame

_LEAST_ROWS = 2000
_GROWTH = 3
_SURE_CANDIDATES = 2
_CANCEL_EVERY_SECONDS = 0.02


class Trial(NamedTuple):
    estimator: Estimator[Any]
    model: Transformer
    rows: int
    score: float
    seconds: float


class Search:
    """`examples` gives about that many rows to learn from, at most `rows`, ready for estimators."""

    def __init__(
        self,
        examples: Callable[[float], DataFrame],
        rows: int,
        test: DataFrame,
        evaluator: Evaluator,
        deadline: float,
    ) -> None:
        self._examples, self._rows, self._test = examples, rows, test
        self._evaluator = evaluator
        self._deadline = deadline

    def run(self, candidates: Sequence[Estimator[Any]]) -> list[Trial]:
        """Each candidate's last trial, best first. The first two have one, whatever the time."""
        rounds = max(0, math.floor(math.log(self._rows / _LEAST_ROWS, _GROWTH))) + 1
        ranked: list[Trial] = []
        for left in reversed(range(rounds)):
            with held(self._examples(self._rows / _GROWTH**left)) as examples:
                trials = self._round(candidates, examples, sure=0 if ranked else _SURE_CANDIDATES)
            again = [one.estimator for one in trials]
            others = [one for one in ranked if one.estimator not in again]
            # A round that was cut short may lack a model that was better on fewer rows.
            is_whole = len(trials) == len(candidates)
            ranked = trials + others if is_whole else self._by_score(trials + others)
            candidates = again[: math.ceil(len(again) / 2)]
        return ranked

    def refitted(self, trial: Trial, everything: DataFrame, rows: int) -> Transformer:
        """The trial's model, learned from all the rows if there is time for that."""
        if time.monotonic() + trial.seconds * rows / trial.rows < self._deadline:
            with _abandoned_at(self._deadline, everything):
                model: Transformer = trial.estimator.fit(everything)
                return model
        return trial.model

    def _round(
        self, candidates: Sequence[Estimator[Any]], examples: DataFrame, sure: int
    ) -> list[Trial]:
        trials = []
        for at, estimator in enumerate(candidates):
            start = time.monotonic()
            # One slow candidate must not take the time of all those after it.
            share = 1 if at + 1 == len(candidates) else 1 / 2
            limit = math.inf if at < sure else start + share * (self._deadline - start)
            if start < limit:
                with _abandoned_at(limit, examples):
                    model = estimator.fit(examples)
                    score = self._evaluator.evaluate(model.transform(self._test))
                    seconds = time.monotonic() - start
                    trials.append(Trial(estimator, model, examples.count(), score, seconds))
        return self._by_score(trials)

    def _by_score(self, trials: list[Trial]) -> list[Trial]:
        sign = -1 if self._evaluator.isLargerBetter() else 1
        return sorted(trials, key=lambda one: (math.isnan(one.score), sign * one.score))


@contextlib.contextmanager
def _abandoned_at(deadline: float, df: DataFrame) -> Iterator[None]:
    """From `deadline`, cancels this thread's jobs, and leaves the block quietly if one fails."""
    context = df.sparkSession.sparkContext
    tag, has_ended, is_late = f"auto-{uuid.uuid4().hex}", threading.Event(), threading.Event()

    def watch() -> None:
        wait = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
        while not has_ended.wait(wait):
            is_late.set()
            context.cancelJobsWithTag(tag)
            wait = _CANCEL_EVERY_SECONDS

    watcher = threading.Thread(target=watch, name="rayrdd-auto", daemon=True)
    context.addJobTag(tag)
    watcher.start()
    try:
        yield
    except PySparkException:
        if not is_late.is_set():
            raise
    finally:
        has_ended.set()
        watcher.join()
        context.removeJobTag(tag)
