"""The names of `pyspark.ml`. They load on first use, so that a vector column costs no SciPy."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rayrdd.ml import (
        classification,
        clustering,
        evaluation,
        feature,
        linalg,
        param,
        recommendation,
        regression,
        stat,
        tuning,
        util,
    )
    from rayrdd.ml.base import (
        Estimator,
        Model,
        PredictionModel,
        Predictor,
        Transformer,
        UnaryTransformer,
    )
    from rayrdd.ml.pipeline import Pipeline, PipelineModel

__all__ = [
    "Estimator",
    "Model",
    "Pipeline",
    "PipelineModel",
    "PredictionModel",
    "Predictor",
    "Transformer",
    "UnaryTransformer",
    "classification",
    "clustering",
    "evaluation",
    "feature",
    "linalg",
    "param",
    "recommendation",
    "regression",
    "stat",
    "tuning",
    "util",
]


def __getattr__(name: str) -> Any:
    if name in __all__ and not name.islower():
        module = "pipeline" if name.startswith("Pipeline") else "base"
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    if name in (*__all__, "auto", "functions"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
