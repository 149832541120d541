"""Graphs as two DataFrames, under the names of GraphFrames. `import graphframes` gives this."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rayrdd.graph.graphframe import GraphFrame

__all__ = ["GraphFrame"]


def __getattr__(name: str) -> Any:
    # Loaded late, because a worker needs only `programs`, and none of the query compiler.
    if name == "GraphFrame":
        return importlib.import_module(f"{__name__}.graphframe").GraphFrame
    if name in ("examples", "graphframe", "lib"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
