"""Making `import pyspark` give rayrdd, `import delta` its `delta` and `graphframes` its `graph`."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from rayrdd.errors import PySparkException
from rayrdd.version import SPARK_VERSION
from rayrdd_dataframe.errors import unsupported

_REPLACED = ("pyspark", "py4j", "graphframes")
_OWN_NAMES = {"pyspark": "rayrdd", "delta": "rayrdd.delta", "graphframes": "rayrdd.graph"}
# Modules that cannot simply be rayrdd's own: what they forward to, and what they add.
_STAND_INS: dict[str, tuple[str | None, dict[str, object]]] = {
    "pyspark": ("rayrdd", {"__version__": SPARK_VERSION}),
    "pyspark.version": (None, {"__version__": SPARK_VERSION}),
    "pyspark.cloudpickle": ("cloudpickle", {}),
    "pyspark.errors": ("rayrdd.errors", {}),
    "pyspark.errors.exceptions": (None, {}),
    "pyspark.errors.exceptions.base": ("rayrdd.errors", {}),
    "pyspark.errors.exceptions.captured": ("rayrdd.errors", {}),
    "pyspark.sql.utils": ("rayrdd.errors", {}),
    "py4j": (None, {}),
    # PySpark programs catch a failed job under these names.
    "py4j.protocol": (None, {"Py4JJavaError": PySparkException, "Py4JError": PySparkException}),
}
# Advice for a module that turns out to be missing, by the start of its name.
_INSTEAD = {
    "graphframes": "Build a GraphFrame of one DataFrame of vertices and one of edges.",
    "py4j": "There is no JVM to call: use Python's own libraries.",
    "pyspark.ml.connect": "Use pyspark.ml.",
    "pyspark.ml.deepspeed": "Train with Ray Train, and apply the model with predict_batch_udf.",
    "pyspark.ml.fpm": "Explode the baskets, join them to themselves and count with groupBy.",
    "pyspark.ml.image": "Read files with format('binaryFile'), and decode them in a UDF.",
    "pyspark.ml.torch": "Train with Ray Train, and apply the model with predict_batch_udf.",
    "pyspark.ml.wrapper": "There is no JVM: derive from pyspark.ml's Transformer or Estimator.",
    "pyspark.mllib": "Train with pyspark.ml, which has vectors, statistics and evaluators too.",
    "pyspark.pandas": "Use DataFrames, with toPandas, mapInPandas or applyInPandas.",
    "pyspark.resource": "Set spark.task.cpus.",
    "pyspark.sql.avro": "Read files with format('avro'), or decode values in a UDF.",
    "pyspark.sql.connect": "Use pyspark.sql.",
    "pyspark.sql.protobuf": "Decode the values in a UDF.",
    "pyspark.sql.streaming": "Keep state with applyInPandasWithState.",
    "pyspark.streaming.kinesis": "Have Kinesis deliver files, and stream those.",
}


class _Redirect(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not is_replaced(name):
            return None
        if name in _STAND_INS or (not name.startswith("py4j.") and _exists(_own_name(name))):
            return ModuleSpec(name, self, is_package=True)
        instead = (text for start, text in _INSTEAD.items() if name.startswith(start))
        error = unsupported(f"the module {name}", next(instead, ""))
        raise ModuleNotFoundError(error.args[0], name=name)

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name not in _STAND_INS:
            # The import system hands out what it finds here, so classes keep one identity.
            sys.modules[name] = importlib.import_module(_own_name(name))
            return
        forwarded, additions = _STAND_INS[name]
        if forwarded:
            own = importlib.import_module(forwarded)
            vars(module).update({key: getattr(own, key) for key in own.__all__})
            vars(module).update(__all__=own.__all__, __file__=own.__file__)
            vars(module)["__getattr__"] = lambda key: getattr(own, key)
        vars(module).update(additions)


_REDIRECT = _Redirect()


def replace_pyspark() -> None:
    """Make `import pyspark...` give rayrdd from now on, here and in every task.

    Call it before the code that imports PySpark: in a notebook's first cell, or in `conftest.py`.
    """
    if is_pyspark_replaced():
        return
    for name in [name for name in sys.modules if is_replaced(name)]:
        del sys.modules[name]
    sys.meta_path.insert(0, _REDIRECT)


def is_pyspark_replaced() -> bool:
    return _REDIRECT in sys.meta_path


def is_replaced(name: str) -> bool:
    """Whether `replace_pyspark` answers for the module of this name."""
    package = name.partition(".")[0]
    return package in _REPLACED or (package == "delta" and not _has_own_delta())


def _has_own_delta() -> bool:
    """Whether `delta` is a module of the user's, and not delta-spark or a folder of tables."""
    spec = PathFinder.find_spec("delta")
    if spec is None or spec.origin is None:
        return False
    return not os.path.exists(os.path.join(os.path.dirname(spec.origin), "pip_utils.py"))


def _own_name(name: str) -> str:
    package = name.partition(".")[0]
    return _OWN_NAMES[package] + name.removeprefix(package)


def _exists(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:
        return False
