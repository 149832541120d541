"""What every evaluator is."""

from abc import ABC, abstractmethod

from rayrdd.ml.param import Params, TypeConverters
from rayrdd.ml.param.declaring import Declared, OneOf
from rayrdd.ml.param.params import ParamMap
from rayrdd.sql.dataframe import DataFrame


class Evaluator(Params, ABC):
    """One number that says how good predictions are. A subclass defines `_evaluate`."""

    def evaluate(self, dataset: DataFrame, params: ParamMap | None = None) -> float:
        """`params` override this evaluator's own, for this call."""
        return self._checked(params)._evaluate(dataset)

    def isLargerBetter(self) -> bool:
        return True

    @abstractmethod
    def _evaluate(self, dataset: DataFrame) -> float: ...


def metric_name(default: str, *others: str) -> Declared[str]:
    doc = f"What is measured: {', '.join((default, *others))}."
    return Declared(doc, TypeConverters.toString, default, OneOf(default, *others))
