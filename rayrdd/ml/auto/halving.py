"""Successive halving: all the candidates learn from a few rows, and the better half from more."""

import contextlib
import math
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rayrdd.core.context import SparkContext
from rayrdd.errors import PySparkException
from rayrdd.ml.base import Estimator, Transformer
from rayrdd.ml.evaluation.base import Evaluator
from rayrdd.sql.dataframe import DataFrame

_LEAST_ROWS = 2000
_GROWTH = 3
_CANCEL_EVERY_SECONDS = 0.02


class Trial(NamedTuple):
    estimator: Estimator[Any]
    model: Transformer
    rows: int
    score: float
    seconds: float


class Search:
    """`draw` names a column of `train` that is uniform from 0 to 1, and chooses the few rows."""

    def __init__(
        self, train: DataFrame, draw: str, test: DataFrame, evaluator: Evaluator, deadline: float
    ) -> None:
        self._train, self._draw, self._test = train, draw, test
        self._evaluator = evaluator
        self._deadline = deadline

    def run(self, candidates: Sequence[Estimator[Any]]) -> list[Trial]:
        """Each candidate's last trial, best first. The first has one, whatever the time."""
        rows = self._train.count()
        rounds = max(0, math.floor(math.log(max(rows, 1) / _LEAST_ROWS, _GROWTH))) + 1
        ranked: list[Trial] = []
        for left in reversed(range(rounds)):
            some = self._train.where(self._train[self._draw] < _GROWTH**-left)
            # The first round tries everything, so it gets half of the time that there is.
            now = time.monotonic()
            until = now + (self._deadline - now) / (2 if left and not ranked else 1)
            trials = self._round(candidates, some, until, is_first=not ranked)
            # A round that was cut short may lack a model that was better on fewer rows.
            is_whole = len(trials) == len(candidates)
            candidates = [one.estimator for one in trials[: math.ceil(len(trials) / 2)]]
            again = [one.estimator for one in trials]
            others = [one for one in ranked if one.estimator not in again]
            ranked = trials + others if is_whole else self._by_score(trials + others)
        return ranked

    def refitted(self, trial: Trial, everything: DataFrame) -> Transformer:
        """The trial's model, learned from all the rows if there is time for that."""
        now = time.monotonic()
        if now + trial.seconds * everything.count() / trial.rows < self._deadline:
            with _abandoned_at(self._deadline, everything.sparkSession.sparkContext):
                model: Transformer = trial.estimator.fit(everything)
                return model
        return trial.model

    def _round(
        self, candidates: Sequence[Estimator[Any]], rows: DataFrame, until: float, is_first: bool
    ) -> list[Trial]:
        count, trials = rows.count(), list[Trial]()
        for estimator in candidates:
            limit = math.inf if is_first and not trials else until
            if (start := time.monotonic()) >= limit:
                break
            with _abandoned_at(limit, rows.sparkSession.sparkContext):
                model = estimator.fit(rows)
                score = self._evaluator.evaluate(model.transform(self._test))
                trials.append(Trial(estimator, model, count, score, time.monotonic() - start))
        return self._by_score(trials)

    def _by_score(self, trials: list[Trial]) -> list[Trial]:
        sign = -1 if self._evaluator.isLargerBetter() else 1
        return sorted(trials, key=lambda one: (math.isnan(one.score), sign * one.score))


@contextlib.contextmanager
def _abandoned_at(deadline: float, context: SparkContext) -> Iterator[None]:
    """From `deadline`, cancels this thread's jobs, and leaves the block quietly if one fails."""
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
