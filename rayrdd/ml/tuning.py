"""Choosing parameters by how their models do on rows that they were not fitted to."""

import contextlib
import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import field
from typing import Any, Self, TypeVar

import numpy as np

from rayrdd.core.properties import inheritable_thread_target
from rayrdd.errors import IllegalArgumentException
from rayrdd.ml import columns
from rayrdd.ml.base import Estimator, Fitted, Transformer
from rayrdd.ml.entries import invalid
from rayrdd.ml.evaluation.base import Evaluator
from rayrdd.ml.param import Param, TypeConverters
from rayrdd.ml.param.declaring import Between, Declared
from rayrdd.ml.param.params import ParamMap
from rayrdd.ml.param.shared import HasCollectSubModels, HasParallelism, HasSeed
from rayrdd.ml.util import DefaultParamsWriter, MLWriter, Storable
from rayrdd.sql import functions as F
from rayrdd.sql.column import Column
from rayrdd.sql.dataframe import DataFrame

__all__ = [
    "CrossValidator",
    "CrossValidatorModel",
    "ParamGridBuilder",
    "TrainValidationSplit",
    "TrainValidationSplitModel",
]

M = TypeVar("M", bound=Transformer)

_MARK = "rayrdd_held_out"


class ParamGridBuilder:
    """Every combination of some parameters' values.

    >>> ParamGridBuilder().addGrid(trees.maxDepth, [4, 8]).addGrid(trees.seed, [1, 2]).build()
    """

    def __init__(self) -> None:
        self._choices: dict[Param[Any], list[Any]] = {}

    def addGrid(self, param: Param[Any], values: Iterable[Any]) -> Self:
        if not isinstance(param, Param):
            raise TypeError(f"Expected a Param, such as model.maxIter, not {param!r:.100}.")
        self._choices[param] = list(map(param.typeConverter, values))
        return self

    def baseOn(self, *args: Any) -> Self:
        """Values that every combination has: a dict of them, or pairs."""
        for param, value in args[0].items() if isinstance(args[0], Mapping) else args:
            self.addGrid(param, [value])
        return self

    def build(self) -> list[dict[Param[Any], Any]]:
        combinations = itertools.product(*self._choices.values())
        return [dict(zip(self._choices, values)) for values in combinations]


class _SearchParams(HasSeed):
    estimator = Declared[Estimator[Any]]("What is fitted.", TypeConverters.identity)
    estimatorParamMaps = Declared("The sets of parameters to try.", TypeConverters.toList)
    evaluator = Declared[Evaluator]("What scores each model.", TypeConverters.identity)

    def copy(self, extra: ParamMap | None = None) -> Self:
        other = super().copy(extra)
        for name in ("estimator", "evaluator"):
            if other.isSet(name):
                other._set(**{name: other.getOrDefault(name).copy(extra)})
        return other


class _Search(Estimator[M], _SearchParams, HasParallelism, HasCollectSubModels, Storable):
    @abstractmethod
    def _mark(self, dataset: DataFrame) -> Column:
        """Each row's fold, from 0. A row of no fold is never held out."""

    def _search(self, dataset: DataFrame, folds: int) -> tuple[Transformer, Any, Any]:
        """The best model, fitted to all the rows; and by fold, the scores and the kept models."""
        maps = self._get(self.estimatorParamMaps)
        if not maps:
            raise IllegalArgumentException(f"{self.uid} has no estimatorParamMaps to try.")
        with held(dataset.withColumn(_MARK, self._mark(dataset))) as marked:
            scores, models = zip(*(self._try_on(marked, fold) for fold in range(folds)))
        means = np.mean(scores, axis=0)
        if np.isnan(means).all():
            raise IllegalArgumentException(
                "Every model scored NaN, so none is best. For ALS, set coldStartStrategy to drop."
            )
        choose = np.nanargmax if self._get(self.evaluator).isLargerBetter() else np.nanargmin
        best = self._get(self.estimator).fit(dataset, maps[choose(means)])
        return best, scores, list(models) if self._get(self.collectSubModels) else None

    def _try_on(self, marked: DataFrame, fold: int) -> tuple[list[float], list[Any]]:
        train, test = (marked.where(f"{_MARK} {is_in} {fold}").drop(_MARK) for is_in in ("!=", "="))
        maps, keeps_models = self._get(self.estimatorParamMaps), self._get(self.collectSubModels)
        fits = self._get(self.estimator).fitMultiple(train, maps)

        def try_next(_: object) -> tuple[int, float, Any]:
            at, model = next(fits)
            score = self._get(self.evaluator).evaluate(model.transform(test, maps[at]))
            return at, score, model if keeps_models else None

        if (threads := self._get(self.parallelism)) == 1:
            tried = sorted(map(try_next, maps))
        else:
            with ThreadPoolExecutor(threads) as pool:
                tried = sorted(pool.map(inheritable_thread_target(try_next), maps))
        return [score for _, score, _ in tried], [model for _, _, model in tried]


class _SearchWriter(DefaultParamsWriter):
    def saveImpl(self, path: str) -> None:
        model = self.instance.copy()
        if self.optionMap.get("persistsubmodels", "").lower() == "false":
            model.subModels = None
        DefaultParamsWriter(model).saveImpl(path)


class _Searched(Fitted, _SearchParams):
    bestModel: Transformer

    def write(self) -> MLWriter:
        """Its option `persistSubModels` can be false."""
        return _SearchWriter(self)

    def copy(self, extra: ParamMap | None = None) -> Self:
        other = super().copy(extra)
        other.bestModel = self.bestModel.copy(extra)
        return other

    def __repr__(self) -> str:
        return self.uid

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.bestModel.transform(dataset)


class _FoldParams(_SearchParams):
    numFolds = Declared("How many folds there are.", TypeConverters.toInt, 3, Between(2))
    foldCol = Declared(
        "The column of each row's fold, from 0. Without it, folds are drawn at random.",
        TypeConverters.toString,
        "",
    )


class CrossValidatorModel(_Searched, _FoldParams):
    """`bestModel`, with the scores of all the maps of parameters, in their order."""

    avgMetrics: list[float] = field(default_factory=list)
    #: By fold, and then by map.
    subModels: list[list[Transformer]] | None = None
    stdMetrics: list[float] = field(default_factory=list)


class CrossValidator(_Search[CrossValidatorModel], _FoldParams):
    """Scores each map of parameters on every fold in turn, and fits the best to all the rows.

    >>> CrossValidator(estimator=forest, estimatorParamMaps=grid, evaluator=accuracy).fit(df)
    """

    def _fit(self, dataset: DataFrame) -> CrossValidatorModel:
        best, scores, models = self._search(dataset, self._get(self.numFolds))
        means, deviations = list(np.mean(scores, axis=0)), list(np.std(scores, axis=0))
        return self._copyValues(CrossValidatorModel(best, means, models, deviations))

    def _mark(self, dataset: DataFrame) -> Column:
        count, name = self._get(self.numFolds), self._get(self.foldCol)
        if not name:
            return F.floor(F.rand(self._get(self.seed)) * count)
        folds = columns.numbers(dataset, name)
        found = {row[0] for row in dataset.select(folds).distinct().limit(count + 1).collect()}
        if found != set(range(count)):
            raise invalid(name, f"must hold each of the folds 0 to {count - 1}, but holds {found}")
        return folds


class _SplitParams(_SearchParams):
    trainRatio = Declared(
        "The share of the rows that models are fitted to.",
        TypeConverters.toFloat,
        0.75,
        Between(0, 1, "()"),
    )


class TrainValidationSplitModel(_Searched, _SplitParams):
    """`bestModel`, with the scores of all the maps of parameters, in their order."""

    validationMetrics: list[float] = field(default_factory=list)
    subModels: list[Transformer] | None = None


class TrainValidationSplit(_Search[TrainValidationSplitModel], _SplitParams):
    """As `CrossValidator`, with only one part of the rows held out."""

    def _fit(self, dataset: DataFrame) -> TrainValidationSplitModel:
        best, scores, models = self._search(dataset, 1)
        return self._copyValues(TrainValidationSplitModel(best, scores[0], models and models[0]))

    def _mark(self, dataset: DataFrame) -> Column:
        is_learned_from: Column = F.rand(self._get(self.seed)) < self._get(self.trainRatio)
        return is_learned_from.cast("int")


@contextlib.contextmanager
def held(df: DataFrame) -> Iterator[DataFrame]:
    """`df`, cached for a while, which also fixes its random draws."""
    try:
        yield df.cache()
    finally:
        df.unpersist()
