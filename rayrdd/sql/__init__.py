"""The names of `pyspark.sql`. Most load on first use, so that a program of RDDs starts quickly."""

import importlib
from typing import TYPE_CHECKING, Any

from rayrdd.sql.context import HiveContext, SQLContext
from rayrdd.sql.observation import Observation
from rayrdd.sql.session import SparkSession
from rayrdd.sql.types import Row, VariantVal

if TYPE_CHECKING:
    from rayrdd.sql.catalog import Catalog
    from rayrdd.sql.column import Column
    from rayrdd.sql.dataframe import DataFrame, DataFrameNaFunctions, DataFrameStatFunctions
    from rayrdd.sql.group import GroupedData
    from rayrdd.sql.pandas.group_ops import PandasCogroupedOps
    from rayrdd.sql.readwriter import DataFrameReader, DataFrameWriter, DataFrameWriterV2
    from rayrdd.sql.udf import UDFRegistration
    from rayrdd.sql.udtf import UDTFRegistration
    from rayrdd.sql.window import Window, WindowSpec

_MODULE_OF = {
    "Catalog": "catalog",
    "Column": "column",
    "DataFrame": "dataframe",
    "DataFrameNaFunctions": "dataframe",
    "DataFrameReader": "readwriter",
    "DataFrameStatFunctions": "dataframe",
    "DataFrameWriter": "readwriter",
    "GroupedData": "group",
    "DataFrameWriterV2": "readwriter",
    "PandasCogroupedOps": "pandas.group_ops",
    "UDFRegistration": "udf",
    "UDTFRegistration": "udtf",
    "Window": "window",
    "WindowSpec": "window",
}

__all__ = [
    "Catalog",
    "Column",
    "DataFrame",
    "DataFrameNaFunctions",
    "DataFrameReader",
    "DataFrameStatFunctions",
    "DataFrameWriter",
    "DataFrameWriterV2",
    "GroupedData",
    "HiveContext",
    "Observation",
    "PandasCogroupedOps",
    "Row",
    "SQLContext",
    "SparkSession",
    "UDFRegistration",
    "UDTFRegistration",
    "VariantVal",
    "Window",
    "WindowSpec",
]


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    if name in ("functions", *_MODULE_OF.values()):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
