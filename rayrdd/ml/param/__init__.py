"""Parameters, and the objects that have them."""

from rayrdd.ml.param.converters import TypeConverters
from rayrdd.ml.param.declaring import Param
from rayrdd.ml.param.params import Params

__all__ = ["Param", "Params", "TypeConverters"]
