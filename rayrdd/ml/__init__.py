"""The names of `pyspark.ml`. They load on first use, so that a vector column costs no SciPy."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rayrdd.ml.base import (
        Estimator,
        Model,
        PredictionModel,
        Predictor,
        Transformer,
        UnaryTransformer,
    )
    from rayrdd.ml.pipeline import Pipeline, PipelineModel

_SUBMODULES = (
    *("auto", "classification", "clustering", "evaluation", "feature", "functions", "linalg"),
    *("param", "recommendation", "regression", "stat", "tuning", "util"),
)

__all__ = [
    "Estimator",
    "Model",
    "Pipeline",
    "PipelineModel",
    "PredictionModel",
    "Predictor",
    "Transformer",
    "UnaryTransformer",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        module = "pipeline" if name.startswith("Pipeline") else "base"
        return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
